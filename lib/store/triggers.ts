// All that the service keeps to run a stack by itself: one record, so that an event is taken in, merged with
// others and turned into a run by conditional writes of one item. Beside it, who reads whom, and the events seen.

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
import type { Aws, Item, Key, Table } from './ports.ts';

const TriggerSchema = z.object({
  /** New each time that a trigger is added or replaced. */
  id: z.string(),
  name: z.string(),
  spec: TriggerSpecSchema,
  author: z.string(),
  /** The people behind the CI job that added it. */
  coauthors: z.array(z.string()).optional(),
  /** The token that added it. */
  tokenId: z.string().optional(),
  createdAtMs: z.number(),
  /** A webhook's, encrypted with the stack's key. */
  secret: z.string().optional(),
  nextAtMs: z.number().optional(),
  /** A digest of the upstream values that it last fired for, so that a run that fails is not repeated for ever. */
  firedFor: z.string().optional(),
  last: LastFiringSchema.optional(),
});
export type Trigger = z.infer<typeof TriggerSchema>;

/** A trigger has fired, once or many times, and wants a run. */
const DemandSchema = z.object({
  trigger: z.string(),
  what: z.string(),
  count: z.int(),
  author: z.string(),
  /** Also the authors of the firings that were merged into it. */
  coauthors: z.array(z.string()).optional(),
  sinceMs: z.number(),
  /** It came close on another event, so it waits for the events to stop. */
  inBurst: z.boolean().optional(),
  /** How many of its runs were turned away before they began. */
  refusals: z.int().optional(),
  /** Why it waits. */
  reason: z.string().optional(),
});
export type Demand = z.infer<typeof DemandSchema>;

/** Written before the run is submitted, and holds all that its request is made from. */
const LaunchSchema = z.object({
  runId: z.string(),
  action: TriggerActionSchema,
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

/** The newest value that an event has brought for a key. It keeps older events out, whether or not it came to hold. */
const HeldValueSchema = z
  .object({
    key: z.string(),
    value: ScalarSchema,
    trigger: z.string(),
    atMs: z.number(),
    sequence: FiringSchema.shape.sequence,
    receivedAtMs: z.number(),
    needsApproval: z.boolean(),
    /** The run that took it up, or the empty text if it will have none. Absent while it waits for one. */
    takenBy: z.string().optional(),
    /** It is to hold without a run, and may not have reached the stack's `overrides` yet. */
    owed: z.boolean().optional(),
    /** Release 0.1.0 wrote this in place of `takenBy`. */
    inForceSinceMs: z.number().optional(),
  })
  .transform(({ inForceSinceMs, ...value }) => (inForceSinceMs === undefined ? value : { ...value, takenBy: '' }));
export type HeldValue = z.infer<typeof HeldValueSchema>;

/** Digests are keyed with the reader's data key, so they give nothing away. */
const UpstreamSchema = z.object({
  stack: z.string(),
  /** Absent means all. */
  outputs: z.array(z.string()).optional(),
  /** The values that the reader was deployed with: a digest for each of `outputs`, or one for all. */
  seen: z.array(z.string()),
  /** The values that the upstream stack has now, at the version that `checked` names. */
  current: z.array(z.string()),
  checked: z.string().optional(),
  /** The reader's secrets are not under the service's key, so secrets are left out of the digests. */
  masked: z.boolean().optional(),
  /** It was destroyed, removed or renamed. */
  gone: z.boolean(),
  /** The outputs that the reader was deployed with, and the keys inside them. Absent if they are too many. */
  keys: z.array(z.array(z.string())).optional(),
  /** Digests of the keys that are inside a secret. */
  secretKeys: z.array(z.string()).optional(),
  /** Some of those that the upstream stack lacks at that version, or that are null. Absent until it has been checked. */
  lost: z.array(z.string()).optional(),
});
export type Upstream = z.infer<typeof UpstreamSchema>;

const ReadsSchema = z.object({
  /** The last run that this was learnt from. */
  lastRun: z.string().optional(),
  /** When the last run that deployed the whole program was submitted. */
  deployedAtMs: z.number(),
  /** The AWS settings that plugins inherited in the last `up`. */
  ambient: z.string().optional(),
  upstreams: z.array(UpstreamSchema),
});
export type Reads = z.infer<typeof ReadsSchema>;

const TriggerRecordSchema = z.object({
  v: FormatVersion,
  /** Raised by every write. 0 stands for a stack that has no record. */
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
  /** The newest events, which may have no row of their own yet. */
  recent: z.array(z.string()),
  /** When the outbox will have this record looked at again. */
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
const seenKey = (stackId: string, event: string): Key => ({ pk: `${PARTITIONS.trigger}seen#${stackId}`, sk: event });
/** By name, as stack references are. */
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

  /** Undefined if the record has changed since `edited` was read, which may be by this very write. */
  async replace(stackId: string, edited: TriggerRecord): Promise<TriggerRecord | undefined> {
    const next = { ...edited, revision: edited.revision + 1 };
    const item = { ...recordKey(stackId), v: FORMAT_VERSION, revision: next.revision, data: JSON.stringify(next) };
    const unchanged =
      edited.revision === 0 ? { absent: 'pk' } : { equals: ['revision', edited.revision] as [string, number] };
    return (await this.#table.put(item, unchanged)) ? next : undefined;
  }

  /** `edit` may meet its own earlier result. Undefined writes nothing. */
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

  /** Keeps the order of events, and drops the values that wait. The revision goes on rising, since run ids are made from it and the stack may be restored. */
  async empty(stackId: string): Promise<void> {
    await this.change(stackId, ({ revision, project, values }) =>
      revision > 0
        ? { ...blank(), revision, project, values: values.map((each) => ({ takenBy: '', ...each })) }
        : undefined,
    );
  }

  /** For a stack that has been erased. Its drift goes too, which is kept beside the record. */
  async erase(stackId: string): Promise<void> {
    for (const { pk } of [seenKey(stackId, ''), recordKey(stackId)]) await erasePartition(this.#table, pk);
  }

  async haveSeen(stackId: string, events: string[]): Promise<boolean[]> {
    return (await this.#table.getMany(events.map((event) => seenKey(stackId, event)))).map(Boolean);
  }

  /** Kept as long as the stack: a webhook from GitHub has no time in it, and could be replayed at any later one. */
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
   * Keeps the latest that is known of a stack's drift. It needs a row of its own, because a drift check takes no lock and
   * so is not in the stack's history. An earlier check that is reported late changes nothing.
   */
  async recordDrift(stackId: string, check: DriftCheck): Promise<void> {
    const item = { ...driftKey(stackId), v: FORMAT_VERSION, ...check };
    await this.#table.put(item, { any: [{ absent: 'pk' }, { below: ['atMs', check.atMs] }] });
  }

  async driftOf(stackIds: string[]): Promise<(DriftCheck | undefined)[]> {
    const items = await this.#table.getMany(stackIds.map(driftKey));
    return items.map((item) => item && DriftCheckSchema.parse(parseVersioned(DriftRowSchema, 'record of drift', item)));
  }
}
