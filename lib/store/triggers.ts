// Everything that the service keeps in order to run a stack by itself. It is one record for each stack, the trigger
// record, so that an event is taken in, merged with others and turned into a run by conditional writes of a single
// item. Beside it are rows for the stack's drift, the events that it has seen, and the stacks that read its outputs.

import { z } from 'zod';
import { type DriftCheck, DriftCheckSchema } from '../contract/statuses.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { ExpectedOutputsSchema } from '../model/runs.ts';
import { PARTITIONS } from '../model/topology.ts';
import {
  EventValuesSchema,
  FiringSchema,
  LastFiringSchema,
  ScalarSchema,
  TriggerActionSchema,
  TriggerSpecSchema,
} from '../model/triggers.ts';
import { erasePartition } from './erasing.ts';
import type { Aws, Condition, Item, Key, Table } from './ports.ts';

const TriggerSchema = z.object({
  /** New each time that a trigger is added or replaced. */
  id: z.string(),
  name: z.string(),
  spec: TriggerSpecSchema,
  author: z.string(),
  /** If a CI job added the trigger, the people behind that job. */
  coauthors: z.array(z.string()).optional(),
  /** The token that added the trigger. */
  tokenId: z.string().optional(),
  createdAtMs: z.number(),
  /** The secret of a webhook trigger, encrypted with the stack's key. */
  secret: z.string().optional(),
  /** When a schedule or a time to live is next due. */
  nextAtMs: z.number().optional(),
  /**
   * A digest of the upstream values that the trigger last fired for, so that a failing run is not repeated for ever.
   */
  firedFor: z.string().optional(),
  last: LastFiringSchema.optional(),
});
export type Trigger = z.infer<typeof TriggerSchema>;

/** A demand records that a trigger has fired, once or many times, and wants a run. */
const DemandSchema = z.object({
  trigger: z.string(),
  /** The cause of the newest firing, in words. */
  what: z.string(),
  count: z.int(),
  author: z.string(),
  /** Includes the authors of the earlier firings that were merged into this demand. */
  coauthors: z.array(z.string()).optional(),
  sinceMs: z.number(),
  /** The event came soon after another one, so the demand waits for the events to stop. */
  inBurst: z.boolean().optional(),
  /** How many runs for this demand were turned away before they began. */
  refusals: z.int().optional(),
  /** Why the demand is waiting, in words. */
  reason: z.string().optional(),
});
export type Demand = z.infer<typeof DemandSchema>;

/**
 * A launch is the decision to start a run. It is written before the run is submitted, and holds everything that the
 * request is made from, so a repeated submission makes the same run.
 */
const LaunchSchema = z.object({
  runId: z.string(),
  action: TriggerActionSchema,
  /** The run whose program, config and pins are repeated. */
  basedOn: z.string(),
  askApproval: z.boolean(),
  /** Which upstream outputs have gone, in words. */
  losses: z.string().optional(),
  expectedOutputs: ExpectedOutputsSchema.optional(),
  demands: z.array(DemandSchema),
  eventValues: EventValuesSchema.optional(),
  /** A proposal that this run takes the place of. */
  supersedes: z.string().optional(),
  submitted: z.boolean(),
});
export type Launch = z.infer<typeof LaunchSchema>;

/**
 * The newest value that an event has brought for a config key. It keeps older events out, whether or not it ever
 * reached the stack's held config.
 */
const HeldValueSchema = z
  .object({
    key: z.string(),
    value: ScalarSchema,
    trigger: z.string(),
    atMs: z.number(),
    sequence: FiringSchema.shape.sequence,
    receivedAtMs: z.number(),
    needsApproval: z.boolean(),
    /**
     * The run that took the value up, or the empty string if none ever will. Absent while the value waits for a run.
     */
    takenBy: z.string().optional(),
    /** The value is to be held without a run, and may not have been copied to the stack's `overrides` yet. */
    owed: z.boolean().optional(),
    /** Release 0.1.0 wrote this in place of `takenBy`. */
    inForceSinceMs: z.number().optional(),
  })
  .transform(({ inForceSinceMs, ...value }) => (inForceSinceMs === undefined ? value : { ...value, takenBy: '' }));
export type HeldValue = z.infer<typeof HeldValueSchema>;

/** Which of a stack's outputs a reader is given. */
const SightSchema = z.enum(['none', 'plain', 'all']);
export type Sight = z.infer<typeof SightSchema>;

/**
 * What a stack (the reader) read from one other stack. Values are stored as digests keyed with the reader's data key,
 * so they give nothing away.
 */
const UpstreamSchema = z.object({
  stack: z.string(),
  /** The names of the outputs that are read. Absent means all of them. */
  outputs: z.array(z.string()).optional(),
  /** The values that the reader was deployed with: a digest for each of `outputs`, or one for all. */
  seen: z.array(z.string()),
  /** Digests of the values that the upstream stack has at the version that `checked` names. */
  current: z.array(z.string()),
  checked: z.string().optional(),
  /** What the reader was allowed to see at that check. */
  sight: SightSchema.optional(),
  /** The reader's secrets are not under the service's key, so secrets are left out of the digests. */
  masked: z.boolean().optional(),
  /** The upstream stack was destroyed, removed or renamed. */
  gone: z.boolean(),
  /** The outputs that the reader was deployed with, and the keys inside them. Absent if they are too many. */
  keys: z.array(z.array(z.string())).optional(),
  /** Digests of the keys that are inside a secret. */
  secretKeys: z.array(z.string()).optional(),
  /** Some of the keys that are missing or null in the upstream stack at `checked`. Absent until the first check. */
  lost: z.array(z.string()).optional(),
});
export type Upstream = z.infer<typeof UpstreamSchema>;

const ReadsSchema = z.object({
  /** The last run that these reads were learnt from. */
  lastRun: z.string().optional(),
  /** When the last run that deployed the whole program was submitted. */
  deployedAtMs: z.number(),
  /** In local mode: a digest of the AWS settings that plugins inherited in the last `up`. */
  ambient: z.string().optional(),
  upstreams: z.array(UpstreamSchema),
});
export type Reads = z.infer<typeof ReadsSchema>;

const TriggerRecordSchema = z.object({
  v: FormatVersion,
  /** Raised by every write. The value 0 stands for a stack that has no record yet. */
  revision: z.int(),
  triggers: z.array(TriggerSchema),
  reads: ReadsSchema,
  values: z.array(HeldValueSchema),
  /** The project whose config keys `triggers` and `values` are spelt with. */
  project: z.string().optional(),
  waiting: z.array(DemandSchema),
  launch: LaunchSchema.optional(),
  /** By action, the last run that was left waiting for approval. */
  proposals: z.partialRecord(TriggerActionSchema, z.string()),
  lastEventAtMs: z.number(),
  /** The keys of the newest events, which may not have a "seen" row of their own yet. */
  recent: z.array(z.string()),
  /** When the outbox will next have the trigger function look at this record. */
  timerAtMs: z.number().optional(),
});
export type TriggerRecord = z.infer<typeof TriggerRecordSchema>;

const blank = (): TriggerRecord => ({
  v: FORMAT_VERSION,
  revision: 0,
  triggers: [],
  reads: { deployedAtMs: 0, upstreams: [] },
  values: [],
  waiting: [],
  proposals: {},
  lastEventAtMs: 0,
  recent: [],
});

const DriftRowSchema = DriftCheckSchema.extend({ v: FormatVersion });

const recordKey = (stackId: string): Key => ({ pk: `${PARTITIONS.trigger}stack#${stackId}`, sk: 'automation' });
const driftKey = (stackId: string): Key => ({ ...recordKey(stackId), sk: 'drift' });
const failedCheckKey = (stackId: string): Key => ({ ...recordKey(stackId), sk: 'failed-check' });
const seenKey = (stackId: string, event: string): Key => ({ pk: `${PARTITIONS.trigger}seen#${stackId}`, sk: event });
/** Readers are listed under the upstream stack's name and not its id, because stack references go by name. */
const readersOf = (stackName: string): string => `${PARTITIONS.trigger}readers#${stackName}`;

const fromItem = (item: Item | undefined): TriggerRecord =>
  item ? parseVersioned(TriggerRecordSchema, 'record of triggers', JSON.parse(String(item.data))) : blank();

export class TriggerStore {
  readonly #table: Table;

  constructor({ table }: Aws) {
    this.#table = table;
  }

  async get(stackId: string): Promise<TriggerRecord> {
    return fromItem(await this.#table.get(recordKey(stackId)));
  }

  async getMany(stackIds: string[]): Promise<TriggerRecord[]> {
    return (await this.#table.getMany(stackIds.map(recordKey))).map(fromItem);
  }

  /**
   * Returns undefined if the record has changed since `edited` was read. The change may have been this very write, if
   * its first attempt succeeded and it was retried.
   */
  async replace(stackId: string, edited: TriggerRecord): Promise<TriggerRecord | undefined> {
    const next = { ...edited, revision: edited.revision + 1 };
    const item = { ...recordKey(stackId), v: FORMAT_VERSION, revision: next.revision, data: JSON.stringify(next) };
    const unchanged: Condition = edited.revision === 0 ? { absent: 'pk' } : { equals: ['revision', edited.revision] };
    return (await this.#table.put(item, unchanged)) ? next : undefined;
  }

  /**
   * Edits the record, and starts over after a conflict. `edit` may be given the result of its own earlier call, so it
   * must be safe to repeat. If it returns undefined, nothing is written.
   */
  async change(
    stackId: string,
    edit: (record: TriggerRecord) => Promise<TriggerRecord | undefined> | TriggerRecord | undefined,
  ): Promise<TriggerRecord> {
    for (;;) {
      const record = await this.get(stackId);
      const edited = await edit(record);
      const written = edited ? await this.replace(stackId, edited) : record;
      if (written) return written;
    }
  }

  /**
   * Removes a stack's triggers and demands. The values stay, to keep older events out, but none of them waits for a run
   * any more. The revision keeps rising, because run ids are made from it and the stack may be restored.
   */
  async empty(stackId: string): Promise<void> {
    await this.change(stackId, ({ revision, project, values }) =>
      revision > 0
        ? { ...blank(), revision, project, values: values.map((each) => ({ takenBy: '', ...each })) }
        : undefined,
    );
  }

  /** Erases the trigger record, the drift and the seen events of a stack that has been erased. */
  async erase(stackId: string): Promise<void> {
    for (const { pk } of [seenKey(stackId, ''), recordKey(stackId)]) await erasePartition(this.#table, pk);
  }

  async haveSeen(stackId: string, events: string[]): Promise<boolean[]> {
    return (await this.#table.getMany(events.map((event) => seenKey(stackId, event)))).map(Boolean);
  }

  /**
   * The row is kept as long as the stack, because a webhook from GitHub carries no time and can be replayed at any
   * point.
   */
  async markSeen(stackId: string, event: string): Promise<void> {
    await this.#table.put({ ...seenKey(stackId, event), v: FORMAT_VERSION });
  }

  async addReader(stackName: string, readerId: string): Promise<void> {
    await this.#table.put({ pk: readersOf(stackName), sk: readerId, v: FORMAT_VERSION });
  }

  async dropReader(stackNames: string[], readerId: string): Promise<void> {
    if (stackNames.length > 0)
      await this.#table.deleteMany(stackNames.map((name) => ({ pk: readersOf(name), sk: readerId })));
  }

  async readerIds(stackName: string): Promise<string[]> {
    const ids: string[] = [];
    for await (const row of this.#table.query({ pk: readersOf(stackName) })) ids.push(row.sk);
    return ids;
  }

  /**
   * Keeps the latest that is known of a stack's drift. It needs a row of its own, because a drift check takes no lock
   * and so is not in the stack's history. An earlier check that is reported late changes nothing.
   */
  recordDrift(stackId: string, check: DriftCheck): Promise<void> {
    return this.#keepLatest(driftKey(stackId), check);
  }

  driftOf(stackIds: string[]): Promise<(DriftCheck | undefined)[]> {
    return this.#readChecks(stackIds.map(driftKey));
  }

  /** Keeps the latest drift check that failed, beside what is known of the drift. */
  recordFailedCheck(stackId: string, check: DriftCheck): Promise<void> {
    return this.#keepLatest(failedCheckKey(stackId), check);
  }

  failedChecksOf(stackIds: string[]): Promise<(DriftCheck | undefined)[]> {
    return this.#readChecks(stackIds.map(failedCheckKey));
  }

  async #keepLatest(key: Key, check: DriftCheck): Promise<void> {
    const item = { ...key, v: FORMAT_VERSION, ...check };
    await this.#table.put(item, { any: [{ absent: 'pk' }, { below: ['atMs', check.atMs] }] });
  }

  async #readChecks(keys: Key[]): Promise<(DriftCheck | undefined)[]> {
    const items = await this.#table.getMany(keys);
    return items.map((item) => item && DriftCheckSchema.parse(parseVersioned(DriftRowSchema, 'record of drift', item)));
  }
}
