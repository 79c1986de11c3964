// A stack's record, its history, and the notes of its removal. A stack's id never changes and its name only points to
// the id, so keys and history survive a rename.
import { z } from 'zod';
import { BackendClaimSchema } from '../model/backend-addresses.ts';
import { ConfigSchema } from '../model/config.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { formatStackName, type StackName, StackNameSchema } from '../model/names.ts';
import { StackGrantsSchema } from '../model/stack-grants.ts';
import {
  DeployedSchema,
  FreezeSchema,
  OutcomeSchema,
  StackSettingsSchema,
  StateSummarySchema,
} from '../model/stacks.ts';
import { WatchedTicketSchema } from '../model/steps.ts';
import { PARTITIONS } from '../model/topology.ts';
import { mapOf } from '../model/values.ts';
import { StoredVariableSchema } from '../model/variables.ts';
import type { Item, Key, Table } from './ports.ts';
import { bearsName, StackNames } from './stack-names.ts';

/** A stack as release 0.1.0 left it. runs/upgrade makes its grants, and those of the stacks that it read, from this. */
const BeforeGrantsSchema = z.object({
  name: StackNameSchema,
  version: z.int(),
  checkpoint: z.string().optional(),
  deployed: DeployedSchema.optional(),
  lastRun: z.string().optional(),
  /** The run that held the lock. */
  running: z.string().optional(),
  /** The pools that its settings named. */
  pools: z.array(z.string()),
  /** The upgrade has made this stack's grants. */
  isGranted: z.literal(true).optional(),
});

const StackRecordSchema = z.object({
  v: FormatVersion,
  id: z.string(),
  name: StackNameSchema,
  /** Raised by every write, and the condition of the next one. */
  revision: z.int(),
  /** Raised by every committed checkpoint. */
  version: z.int(),
  /**
   * Raised by every change to the other things that decide what a run does: variables, roles, pools and held config.
   */
  settingsVersion: z.int().optional(),
  /** The S3 key of the committed checkpoint. */
  checkpoint: z.string().optional(),
  state: StateSummarySchema.optional(),
  /** Tells which objects that version of the state may manage: see state/managed-filter.ts. */
  managed: z.object({ version: z.int(), filter: z.string() }).optional(),
  /** What the run that holds the lock is importing, as uploaded states and their filters: see stacks/managers.ts. */
  importing: z.array(z.object({ upload: z.string(), filter: z.string() })).optional(),
  /** The stack's data key, encrypted by KMS. */
  wrappedKey: z.base64(),
  /** The ids of the runs that want to change the stack. The first run in the queue holds the lock. */
  queue: z.array(z.string()),
  lastRun: z.string().optional(),
  /** Null means none. If it is absent, only the history can tell: see stacks/outcome.ts. */
  outcome: OutcomeSchema.nullish(),
  /** Tickets of ended runs whose workers may still report a result. */
  watched: z.array(WatchedTicketSchema),
  freeze: FreezeSchema.optional(),
  /** Release 0.1.0 refuses an unknown setting, so a function of it that still runs cannot write the grants away. */
  settings: StackSettingsSchema.extend({ grants: StackGrantsSchema.optional() }),
  /** Null for a stack that was made since there are grants. */
  beforeGrants: BeforeGrantsSchema.nullish(),
  /** Variables for the stack's plugins, each encrypted with the stack's key. */
  environment: z.array(StoredVariableSchema),
  tags: mapOf(z.string()).optional(),
  /** Where the stack's state was in Terraform. backend-claims.ts leads from there to the stack. */
  backend: BackendClaimSchema.optional(),
  /** The run whose program describes the state, which triggers repeat. */
  deployed: DeployedSchema.optional(),
  /** The resources whose drift a `refresh` has recorded since the last whole `up`, as `noteRecordedDrift` lists them. */
  recordedDrift: z.array(z.string()).optional(),
  /** The run that has the files which the stack's steps have written in the project. */
  files: z.string().optional(),
  /** Held config: values that events have set. They are laid over every run's own config. */
  overrides: ConfigSchema.optional(),
  /** Which trigger set each held value, and when. A value with no entry is not known to have been deployed. */
  overrideOrigins: mapOf(z.object({ trigger: z.string(), atMs: z.number() }).partial()).optional(),
  /** Runs that wait for approval, oldest first. */
  proposals: z.array(z.string()).optional(),
  removed: z.object({ atMs: z.number(), by: z.string() }).optional(),
  /** Versions below this one are past retention. The number is raised before they are erased, and is never lowered. */
  oldestVersion: z.int().optional(),
  /** The stack was removed and then erased. Its id and name stay, so that late messages about it can be answered. */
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

/** The partition of removal notes. It is ordered by time, so reading the recent notes never has to skip old ones. */
const REMOVALS = `${PARTITIONS.names}removed`;
const FIRST_HISTORY_ROWS = 32;

const stackKey = (id: string): Key => ({ pk: PARTITIONS.stack + id, sk: 'stack' });
const toItem = (stack: StackRecord): Item => ({
  ...stackKey(stack.id),
  v: FORMAT_VERSION,
  revision: stack.revision,
  data: JSON.stringify(stack),
});

/** A record of release 0.1.0 gains its `beforeGrants` as it is read, so the first write of this release preserves that. */
function fromItem(item: Item): StackRecord {
  const stack = parseVersioned(StackRecordSchema, 'stack record', JSON.parse(String(item.data)));
  if (stack.beforeGrants !== undefined) return stack;
  const { name, version, checkpoint, deployed, lastRun, queue, settings } = stack;
  const pools = [...new Set(Object.values(settings.pools ?? {}))];
  return { ...stack, beforeGrants: { name, version, checkpoint, deployed, lastRun, running: queue[0], pools } };
}

export class StackStore {
  readonly #table: Table;
  readonly #names: StackNames;

  constructor(table: Table) {
    this.#table = table;
    this.#names = new StackNames(table, (id) => this.read(id));
  }

  /** Returns false if the name is taken. */
  async create(stack: StackRecord): Promise<boolean> {
    await this.#table.put(toItem(stack), { absent: 'pk' });
    if (await this.#names.reserve(stack.name, stack.id)) return true;
    await this.#table.deleteIf(stackKey(stack.id), { equals: ['revision', 0] });
    return false;
  }

  /** Use this where the id may be unknown, as when it comes from a request or from an S3 key. */
  async read(id: string): Promise<StackRecord | undefined> {
    const item = await this.#table.get(stackKey(id));
    return item && fromItem(item);
  }

  async get(id: string): Promise<StackRecord> {
    const stack = await this.read(id);
    if (!stack) throw new Error(`the record of stack ${id} is missing`);
    return stack;
  }

  async readMany(ids: string[]): Promise<(StackRecord | undefined)[]> {
    return (await this.#table.getMany(ids.map(stackKey))).map((item) => item && fromItem(item));
  }

  async find(name: StackName): Promise<StackRecord | undefined> {
    const row = await this.#names.get(name);
    const stack = row && (await this.read(row.id));
    return stack && bearsName(stack, formatStackName(name)) ? stack : undefined;
  }

  /** Lists the stacks whose full name starts with `prefix`, in order, beginning after the full name `after`. */
  async list(page: { prefix: string; after?: string; limit: number }): Promise<StackRecord[]> {
    const stacks: StackRecord[] = [];
    const rows: { sk: string; id: string }[] = [];
    const readRows = async (): Promise<void> => {
      const batch = rows.splice(0);
      const records = await this.readMany(batch.map(({ id }) => id));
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
   * Reads the record, edits it, and writes it back unless it has changed meanwhile, in which case it starts over. A
   * write can succeed and still be reported as a conflict, so `edit` may be given the result of its own earlier call
   * and must be safe to repeat. If it returns undefined, nothing is written.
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

  /**
   * Reserves a name for a run in the stack's queue, until that run leaves the queue. Returns false if the name is
   * taken.
   */
  reserveName(name: StackName, stackId: string, runId: string): Promise<boolean> {
    return this.#names.reserve(name, stackId, runId);
  }

  /**
   * Deletes the row of a name that a stack has given up by a rename or a removal. It checks the stack's record afresh,
   * so it is safe to call any number of times and however late.
   */
  releaseName(formerName: StackName): Promise<void> {
    return this.#names.dropIfLapsed(formerName);
  }

  /**
   * The note is written before the removal, so that a removed stack can always be found. The removal may then fail, so
   * readers must check the stack's record.
   */
  async noteRemoval({ id, name }: StackRecord, atMs: number): Promise<void> {
    const sk = `${new Date(atMs).toISOString()}#${id}`;
    await this.#table.put({ pk: REMOVALS, sk, v: FORMAT_VERSION, id, name: formatStackName(name) });
  }

  /**
   * Lists the stacks that are removed but not erased, among those noted since `sinceMs` whose name starts with
   * `prefix`.
   */
  async listRemoved(prefix: string, sinceMs: number): Promise<StackRecord[]> {
    const ids = new Set<string>();
    for await (const item of this.#table.query({ pk: REMOVALS, from: new Date(sinceMs).toISOString() })) {
      const { id, name } = parseVersioned(RemovalItemSchema, 'stack removal record', item);
      if (name.startsWith(prefix)) ids.add(id);
    }
    return (await this.readMany([...ids])).flatMap((stack) =>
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

  /** Adds the row of a run that has held the lock. The key depends only on the run, so writing it twice is harmless. */
  async recordHistory(stackId: string, run: { id: string; endedAtMs: number }, checkpoint?: string): Promise<void> {
    const { position: sk, runId } = historyRow(run);
    const row = { pk: PARTITIONS.history + stackId, sk, v: FORMAT_VERSION, runId };
    await this.#table.put(checkpoint ? { ...row, checkpoint } : row);
  }

  /**
   * Lists history rows newest first, beginning just before the position `after`. Most readers stop after a few rows, so
   * the first query is small and each later one is larger.
   */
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
