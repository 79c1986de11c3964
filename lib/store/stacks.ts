// Stack records. A name points to an id that never changes, so that keys and history survive a rename.
import { z } from 'zod';
import { ConfigSchema } from '../model/config.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { formatStackName, type StackName, StackNameSchema } from '../model/names.ts';
import { DeployedSchema, FreezeSchema, StackSettingsSchema, StateSummarySchema } from '../model/stacks.ts';
import { WatchedTicketSchema } from '../model/steps.ts';
import { PARTITIONS } from '../model/topology.ts';
import { mapOf } from '../model/values.ts';
import type { Item, Key, Table } from './ports.ts';
import { bearsName, StackNames } from './stack-names.ts';

const StackRecordSchema = z.object({
  v: FormatVersion,
  id: z.string(),
  name: StackNameSchema,
  /** Raised by every write. */
  revision: z.int(),
  /** Raised by every committed checkpoint. */
  version: z.int(),
  /** Raised by every change to what else decides what a run does: variables, roles, pools and held config. */
  settingsVersion: z.int().optional(),
  /** The S3 key of the committed checkpoint. */
  checkpoint: z.string().optional(),
  state: StateSummarySchema.optional(),
  wrappedKey: z.base64(),
  /** Run ids. The first holds the lock. */
  queue: z.array(z.string()),
  lastRun: z.string().optional(),
  watched: z.array(WatchedTicketSchema),
  freeze: FreezeSchema.optional(),
  settings: StackSettingsSchema,
  /** Variables for the stack's plugins, each encrypted with the stack's key. */
  environment: z.array(z.object({ name: z.string(), secret: z.boolean(), ciphertext: z.string() })),
  tags: mapOf(z.string()).optional(),
  deployed: DeployedSchema.optional(),
  /** Config that events have set. It is laid over every run's own. */
  overrides: ConfigSchema.optional(),
  /** Where each of those came from. One that has no entry is not known to have been deployed. */
  overrideOrigins: mapOf(z.object({ trigger: z.string(), atMs: z.number() }).partial()).optional(),
  /** Runs that wait for approval, oldest first. */
  proposals: z.array(z.string()).optional(),
  removed: z.object({ atMs: z.number(), by: z.string() }).optional(),
  /** Earlier versions are past retention. It is raised before they are erased, and never lowered. */
  oldestVersion: z.int().optional(),
  /** It was removed and then erased. Only its id and name stay, so that late messages about it can be answered. */
  erased: z.literal(true).optional(),
});
export type StackRecord = z.infer<typeof StackRecordSchema>;

const HistoryItemSchema = z.object({
  v: FormatVersion,
  sk: z.string(),
  runId: z.string(),
  checkpoint: z.string().optional(),
});
const RemovalItemSchema = z.object({ v: FormatVersion, id: z.string(), name: z.string() });

export interface HistoryRow {
  /** Orders the rows by time. */
  position: string;
  runId: string;
  checkpoint?: string;
}

export function historyRow(run: { id: string; endedAtMs: number }, checkpoint?: string): HistoryRow {
  return { position: `${new Date(run.endedAtMs).toISOString()}#${run.id}`, runId: run.id, checkpoint };
}

/** Ordered by time, so that reading the recent ones never passes over the old. */
const REMOVALS = `${PARTITIONS.names}removed`;
const FIRST_HISTORY_ROWS = 32;

const stackKey = (id: string): Key => ({ pk: PARTITIONS.stack + id, sk: 'stack' });
const toItem = (stack: StackRecord): Item => ({
  ...stackKey(stack.id),
  v: FORMAT_VERSION,
  revision: stack.revision,
  data: JSON.stringify(stack),
});
const fromItem = (item: Item): StackRecord =>
  parseVersioned(StackRecordSchema, 'stack record', JSON.parse(String(item.data)));

export class StackStore {
  readonly #table: Table;
  readonly #names: StackNames;

  constructor(table: Table) {
    this.#table = table;
    this.#names = new StackNames(table, (id) => this.read(id));
  }

  /** False if the name is taken. */
  async create(stack: StackRecord): Promise<boolean> {
    await this.#table.put(toItem(stack), { absent: 'pk' });
    if (await this.#names.reserve(stack.name, stack.id)) return true;
    await this.#table.deleteIf(stackKey(stack.id), { equals: ['revision', 0] });
    return false;
  }

  /** For an id that comes from outside. */
  async read(id: string): Promise<StackRecord | undefined> {
    const item = await this.#table.get(stackKey(id));
    return item && fromItem(item);
  }

  async get(id: string): Promise<StackRecord> {
    const stack = await this.read(id);
    if (!stack) throw new Error(`the record of stack ${id} is missing`);
    return stack;
  }

  async #readMany(ids: string[]): Promise<(StackRecord | undefined)[]> {
    return (await this.#table.getMany(ids.map(stackKey))).map((item) => item && fromItem(item));
  }

  async find(name: StackName): Promise<StackRecord | undefined> {
    const row = await this.#names.get(name);
    const stack = row && (await this.read(row.id));
    return stack && bearsName(stack, formatStackName(name)) ? stack : undefined;
  }

  /** Stacks whose full name starts with `prefix`, in order, beginning after the full name `after`. */
  async list(page: { prefix: string; after?: string; limit: number }): Promise<StackRecord[]> {
    const stacks: StackRecord[] = [];
    const rows: { sk: string; id: string }[] = [];
    const readRows = async (): Promise<void> => {
      const batch = rows.splice(0);
      const records = await this.#readMany(batch.map(({ id }) => id));
      for (const [index, { sk }] of batch.entries()) {
        const stack = records[index];
        if (stack && bearsName(stack, sk)) stacks.push(stack);
      }
    };
    for await (const row of this.#names.list(page.prefix, page.after)) {
      if (stacks.length + rows.push(row) === page.limit) await readRows();
      if (stacks.length === page.limit) return stacks;
    }
    await readRows();
    return stacks;
  }

  /**
   * Reads the record, edits it and writes it back unless it has changed meanwhile; then it starts over.
   * `edit` may meet its own earlier result, so it must be safe to repeat. Undefined writes nothing.
   */
  async change(
    id: string,
    edit: (stack: StackRecord) => Promise<StackRecord | undefined> | StackRecord | undefined,
  ): Promise<StackRecord> {
    for (;;) {
      const stack = await this.get(id);
      const edited = await edit(stack);
      if (!edited) return stack;
      const next = { ...edited, revision: stack.revision + 1 };
      if (await this.#table.put(toItem(next), { equals: ['revision', stack.revision] })) return next;
    }
  }

  /** Holds a name for a run in the stack's queue, until that run has left it. False if the name is taken. */
  reserveName(name: StackName, stackId: string, runId: string): Promise<boolean> {
    return this.#names.reserve(name, stackId, runId);
  }

  /** Follows a rename or a removal, any number of times and however late. It reads the record afresh. */
  releaseName(formerName: StackName): Promise<void> {
    return this.#names.dropIfLapsed(formerName);
  }

  /** Written ahead of a removal, which may then not happen, so that a removed stack can always be found. */
  async noteRemoval({ id, name }: StackRecord, atMs: number): Promise<void> {
    const sk = `${new Date(atMs).toISOString()}#${id}`;
    await this.#table.put({ pk: REMOVALS, sk, v: FORMAT_VERSION, id, name: formatStackName(name) });
  }

  /** Stacks that are removed and not erased, of those whose removal was noted since then under the name's `prefix`. */
  async listRemoved(prefix: string, sinceMs: number): Promise<StackRecord[]> {
    const ids = new Set<string>();
    for await (const item of this.#table.query({ pk: REMOVALS, from: new Date(sinceMs).toISOString() })) {
      const { id, name } = parseVersioned(RemovalItemSchema, 'stack removal record', item);
      if (name.startsWith(prefix)) ids.add(id);
    }
    return (await this.#readMany([...ids])).flatMap((stack) =>
      stack?.removed && !stack.erased && formatStackName(stack.name).startsWith(prefix) ? [stack] : [],
    );
  }

  /** The notes of removals, oldest first, from the position `from` on. */
  async *removals(from?: string, limit?: number): AsyncIterable<{ position: string; id: string; atMs: number }> {
    for await (const item of this.#table.query({ pk: REMOVALS, from, limit })) {
      const { id } = parseVersioned(RemovalItemSchema, 'stack removal record', item);
      yield { position: item.sk, id, atMs: Date.parse(item.sk.slice(0, item.sk.indexOf('#'))) };
    }
  }

  dropRemoval(position: string): Promise<void> {
    return this.#table.deleteMany([{ pk: REMOVALS, sk: position }]);
  }

  dropHistory(stackId: string, run: { id: string; endedAtMs: number }): Promise<void> {
    return this.#table.deleteMany([{ pk: PARTITIONS.history + stackId, sk: historyRow(run).position }]);
  }

  /** One row for each run that has held the lock, under a key that makes writing it twice harmless. */
  async recordHistory(stackId: string, run: { id: string; endedAtMs: number }, checkpoint?: string): Promise<void> {
    const { position: sk, runId } = historyRow(run);
    const row = { pk: PARTITIONS.history + stackId, sk, v: FORMAT_VERSION, runId };
    await this.#table.put(checkpoint ? { ...row, checkpoint } : row);
  }

  /** Newest first, from just before the position `after`. Most readers want few rows, so it asks for more by steps. */
  async *history(stackId: string, after?: string): AsyncIterable<HistoryRow> {
    for (let [from, limit] = [after, FIRST_HISTORY_ROWS]; ; limit *= 4) {
      let count = 0;
      for await (const item of this.#table.query({ pk: PARTITIONS.history + stackId, reverse: true, from, limit })) {
        const { sk: position, runId, checkpoint } = parseVersioned(HistoryItemSchema, 'history record', item);
        count++;
        if (position !== from) yield { position, runId, checkpoint };
        from = position;
      }
      if (count < limit) return;
    }
  }
}
