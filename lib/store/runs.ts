// Run records, the coordinator's lease on them, and the sweeper's list of active runs.

import { z } from 'zod';
import { ConfigSchema } from '../model/config.ts';
import { DiagnosticSchema, UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { AccessSchema, type Permit, PermitSchema } from '../model/isolation.ts';
import { StackNameSchema } from '../model/names.ts';
import { noSuchRun } from '../model/retention.ts';
import {
  type AppliedBy,
  AppliedBySchema,
  type Cancel,
  CancelSchema,
  type Decision,
  DecisionSchema,
  RunOriginSchema,
  RunResultSchema,
} from '../model/runs.ts';
import { SharedBasisSchema } from '../model/shared.ts';
import { DeployedSchema, StateSummarySchema } from '../model/stacks.ts';
import { WatchedTicketSchema } from '../model/steps.ts';
import { PARTITIONS } from '../model/topology.ts';
import { EventValuesSchema } from '../model/triggers.ts';
import type { Condition, Item, Key, Table, Update } from './ports.ts';

/** The part of a run that is fixed when it is submitted. Workers can read it, so it holds nothing secret. */
const RunHeadSchema = z.object({
  id: z.string(),
  stackId: z.string(),
  stack: StackNameSchema,
  kind: z.string(),
  readOnly: z.boolean(),
  noWait: z.boolean(),
  author: z.string(),
  createdAtMs: z.number(),
  /** Names the sealed request in S3. */
  requestHash: z.string(),
  /** For an approved run: the stack's `settingsVersion` at the time when the proposal was made. */
  settingsVersion: z.int().optional(),
  /** For an approved run: the digest of the shared values that its proposal had. */
  sharedDigest: z.string().optional(),
  /** In local mode: a keyed digest of the AWS settings that its plugins inherit. */
  ambient: z.string().optional(),
  /** The token that asked for the run may not deploy. Release 0.1.0 did not say either way. */
  previewOnly: z.boolean().optional(),
  /** The run leaves a part of the stack out. Earlier releases did not say either way. */
  targeted: z.literal(true).optional(),
  /** The least access among the previews whose planned outputs the run reads. */
  maxAccess: AccessSchema.optional(),
  /** For either run of a `state move`: the other one, and its stack. See runs/moves.ts. */
  move: z.object({ stackId: z.string(), runId: z.string(), isArrival: z.literal(true).optional() }).optional(),
  ...RunOriginSchema.shape,
});
export type RunHead = z.infer<typeof RunHeadSchema>;

/** What a deployment does to the config that events have set. */
const HeldChangeSchema = z.object({
  /** The held values that the run deployed with. */
  deployed: ConfigSchema,
  added: EventValuesSchema.optional(),
  isRollback: z.boolean().optional(),
});
export type HeldChange = z.infer<typeof HeldChangeSchema>;

const OwnEndSchema = z.object({
  result: RunResultSchema,
  /** Present if the run held the lock and looked at the state. */
  commit: z
    .object({
      checkpoint: z
        .object({ key: z.string(), version: z.int(), state: StateSummarySchema, managed: z.string().optional() })
        .optional(),
      watched: z.array(WatchedTicketSchema),
      rename: StackNameSchema.optional(),
      remove: z.literal(true).optional(),
      /** Null means that no program is known to describe the state any more. Absent means no change. */
      deployed: DeployedSchema.nullable().optional(),
      held: HeldChangeSchema.optional(),
      /** The stack's next `recordedDrift`. Absent means no change. */
      recordedDrift: z.array(z.string()).optional(),
      /** The stack's next `files`. Null means none, and absent means no change. */
      files: z.string().nullable().optional(),
    })
    .optional(),
  /** Present if the run waits for approval: the stack's versions at the time, and the run that saved the plan. */
  proposal: z
    .object({
      version: z.int(),
      settingsVersion: z.int().optional(),
      sharedBasis: SharedBasisSchema.optional(),
      plan: z.string().optional(),
    })
    .optional(),
  /** How many tickets the run sent to each pool. Tickets are numbered from 1, so this is enough to find them all. */
  ticketCounts: z.record(z.string(), z.int()),
});

/** Everything that is needed to finish a run, so that anyone can finish it, any number of times. */
export const RunEndSchema = OwnEndSchema.extend({
  /** For a `state move`: the end of its run on the destination, and what that run says. */
  arrival: OwnEndSchema.extend({ notes: z.array(DiagnosticSchema) }).optional(),
});
export type RunEnd = z.infer<typeof RunEndSchema>;

const json = <T>(schema: z.ZodType<T>): z.ZodType<T> =>
  z.preprocess((text) => (typeof text === 'string' ? JSON.parse(text) : text), schema);

/** Why the last coordinator gave the run up, and how many in a row have done so. The cause never quotes a value. */
const RunFailureSchema = z.object({ cause: z.string(), outage: z.boolean(), count: z.int() });
export type RunFailure = z.infer<typeof RunFailureSchema>;

const RunItemSchema = z.object({
  v: FormatVersion,
  head: json(RunHeadSchema),
  /** It is written before the run's first ticket is sent. */
  permit: json(PermitSchema).optional(),
  cancel: CancelSchema.optional(),
  leaseOwner: z.string().optional(),
  leaseUntilMs: z.number().optional(),
  /** The id of the newest delayed wake-up. */
  timer: z.string().optional(),
  /** When the sweeper should wake the run, if nothing else has. */
  dueAtMs: z.number(),
  /** How many times a coordinator has taken the run up. */
  hops: z.int(),
  /** How many coordinators in a row have died while they held the run. */
  crashes: z.int(),
  failure: json(RunFailureSchema).optional(),
  /** The newest snapshot covers the journal entries before this position. */
  snapshot: z.int().optional(),
  end: json(RunEndSchema).optional(),
  decision: json(DecisionSchema).optional(),
  /** The last run that has followed this run's plan to an end. */
  appliedBy: json(AppliedBySchema).optional(),
  /** When another run last set out to follow this run's plan. */
  followedAtMs: z.number().optional(),
  /** The stack's version at the last time when a run that follows this run's plan began to wait for approval. */
  awaitedAtVersion: z.int().optional(),
  /** For a downstream preview: about when a client last asked after it. */
  watchedAtMs: z.number().optional(),
  /** Clean-up has begun to erase the run. From then on, everyone else treats the run as missing. */
  condemned: z.literal(true).optional(),
});
export type RunRecord = RunHead & Omit<z.infer<typeof RunItemSchema>, 'head'>;

/** A row of the sweeper's list. */
interface ActiveRun {
  id: string;
  /** The pools for whose workers the run had long been waiting, and when it last said so. */
  waitingFor: string[];
  waitingAtMs: number;
}

const ACTIVE_PARTITIONS = 4;
export const runKey = (id: string): Key => ({ pk: PARTITIONS.run + id, sk: 'run' });
const activeKey = (id: string): Key => ({
  pk: PARTITIONS.active + (id.charCodeAt(id.length - 1) % ACTIVE_PARTITIONS),
  sk: id,
});
const exists: Condition = { present: 'pk' };
const leasedBy = (owner: string): Condition => ({ equals: ['leaseOwner', owner] });

function fromItem(item: Item): RunRecord {
  const { head, ...rest } = parseVersioned(RunItemSchema, 'run record', item);
  return { ...head, ...rest };
}

export const leaseIsLive = (run: RunRecord, nowMs: number): boolean => (run.leaseUntilMs ?? 0) > nowMs;

export class RunStore {
  readonly #table: Table;

  constructor(table: Table) {
    this.#table = table;
  }

  /** Returns the run that has this id. If the client is retrying, that is the run from its earlier attempt. */
  async create(head: RunHead, dueAtMs: number): Promise<RunRecord> {
    const item = { ...runKey(head.id), v: FORMAT_VERSION, head: JSON.stringify(head), dueAtMs, hops: 0, crashes: 0 };
    return (await this.#table.put(item, { absent: 'pk' })) ? fromItem(item) : this.require(head.id);
  }

  async get(id: string): Promise<RunRecord | undefined> {
    const item = await this.#table.get(runKey(id));
    return item && !item.condemned ? fromItem(item) : undefined;
  }

  async require(id: string): Promise<RunRecord> {
    const run = await this.get(id);
    if (!run) throw new UserError(noSuchRun(id));
    return run;
  }

  async getMany(ids: string[]): Promise<RunRecord[]> {
    return (await this.getManyWithCondemned(ids)).filter((run) => !run.condemned);
  }

  async getManyWithCondemned(ids: string[]): Promise<RunRecord[]> {
    return (await this.#table.getMany(ids.map(runKey))).flatMap((item) => (item ? [fromItem(item)] : []));
  }

  /** A cancel of `now` replaces an earlier `finish`, but never the other way round. An ended run is left alone. */
  async cancel(id: string, cancel: Cancel): Promise<void> {
    const open: Condition[] = [exists, { absent: 'end' }];
    await this.#table.update(
      runKey(id),
      { set: { cancel } },
      { all: cancel === 'now' ? open : [...open, { absent: 'cancel' }] },
    );
  }

  /**
   * Returns undefined if another coordinator holds the lease. An owner that is still on record never released the
   * lease, so that counts as a crash.
   */
  async takeLease(run: RunRecord, owner: string, nowMs: number, leaseMs: number): Promise<RunRecord | undefined> {
    const crashes = run.leaseOwner === undefined ? run.crashes : run.crashes + 1;
    const free: Condition = { any: [{ absent: 'leaseOwner' }, { below: ['leaseUntilMs', nowMs] }, leasedBy(owner)] };
    const set = { leaseOwner: owner, leaseUntilMs: nowMs + leaseMs, hops: run.hops + 1, crashes };
    const item = await this.#table.update(runKey(run.id), { set }, { all: [exists, free] });
    return item && fromItem(item);
  }

  /** Returns undefined if the lease has passed to another coordinator. */
  async renewLease(id: string, owner: string, leaseUntilMs: number): Promise<RunRecord | undefined> {
    const item = await this.#table.update(runKey(id), { set: { leaseUntilMs } }, leasedBy(owner));
    return item && fromItem(item);
  }

  /**
   * Makes the lease lapse at once, but leaves its owner on record, so the next coordinator adds one to `crashes`.
   * Without a `failure` the run is making progress, and any earlier failure is cleared.
   */
  async abandonLease(
    id: string,
    owner: string,
    { crashes, failure }: Pick<RunRecord, 'crashes' | 'failure'>,
  ): Promise<void> {
    const set = { leaseUntilMs: 0, crashes };
    const update: Update = failure
      ? { set: { ...set, failure: JSON.stringify(failure) } }
      : { set, remove: ['failure'] };
    await this.#table.update(runKey(id), update, leasedBy(owner));
  }

  async releaseLease(id: string, owner: string, next: { dueAtMs: number; timer: string }): Promise<void> {
    const update = { set: { ...next, crashes: 0 }, remove: ['leaseOwner', 'leaseUntilMs', 'failure'] };
    await this.#table.update(runKey(id), update, leasedBy(owner));
  }

  /** Keeps the sweeper from waking the run until then. */
  async postpone(id: string, dueAtMs: number): Promise<void> {
    await this.#table.update(runKey(id), { set: { dueAtMs } }, exists);
  }

  async noteWatched(id: string, watchedAtMs: number): Promise<void> {
    await this.#table.update(runKey(id), { set: { watchedAtMs } }, exists);
  }

  async noteSnapshot(id: string, position: number): Promise<void> {
    const newer: Condition = { any: [{ absent: 'snapshot' }, { below: ['snapshot', position] }] };
    await this.#table.update(runKey(id), { set: { snapshot: position } }, { all: [exists, newer] });
  }

  /** The write needs no fence: the permit follows from the journal's first entry. */
  async setPermit(id: string, permit: Permit): Promise<void> {
    await this.#table.update(runKey(id), { set: { permit: JSON.stringify(permit) } }, exists);
  }

  /** The write needs no fence: the end comes from the journal's last entry, so every writer writes the same value. */
  async setEnd(id: string, end: RunEnd): Promise<void> {
    await this.#table.update(runKey(id), { set: { end: JSON.stringify(end) } }, exists);
  }

  /** Only the first decision on a proposal is stored. Returns the decision that stands. */
  async decide(id: string, decision: Decision): Promise<Decision> {
    const undecided: Condition = { all: [exists, { absent: 'decision' }] };
    await this.#table.update(runKey(id), { set: { decision: JSON.stringify(decision) } }, undecided);
    return (await this.require(id)).decision ?? decision;
  }

  async noteApplied(id: string, appliedBy: AppliedBy): Promise<void> {
    await this.#table.update(runKey(id), { set: { appliedBy: JSON.stringify(appliedBy) } }, exists);
  }

  /**
   * Protects a run from clean-up because another run needs its plan. This write races with `condemn`, and whichever
   * comes second fails. Returns false if the run is missing or condemned.
   */
  async holdPlan(id: string, set: { followedAtMs: number } | { awaitedAtVersion: number }): Promise<boolean> {
    return (await this.#table.update(runKey(id), { set }, { all: [exists, { absent: 'condemned' }] })) !== undefined;
  }

  /**
   * Marks a run for erasure. Returns false if, since the record was read, the run has been approved or rejected or
   * `holdPlan` has been called on it.
   */
  async condemn({ id, followedAtMs, awaitedAtVersion, decision }: RunRecord): Promise<boolean> {
    const unchanged = Object.entries({ followedAtMs, awaitedAtVersion }).map(
      ([name, value]): Condition => (value === undefined ? { absent: name } : { equals: [name, value] }),
    );
    const all = [exists, ...unchanged, ...(decision ? [] : [{ absent: 'decision' }])];
    return (await this.#table.update(runKey(id), { set: { condemned: true } }, { all })) !== undefined;
  }

  /** Deletes the record only if it is condemned, so a delayed delete spares a later run that was given the same id. */
  erase(id: string): Promise<void> {
    return this.#table.deleteIf(runKey(id), { present: 'condemned' });
  }

  /** Puts the run on the sweeper's list. */
  async activate(id: string): Promise<void> {
    await this.#table.put({ ...activeKey(id), v: FORMAT_VERSION });
  }

  async deactivate(id: string): Promise<void> {
    await this.#table.deleteMany([activeKey(id)]);
  }

  /** Tells the other runs that this one has long been waiting for a worker of these pools. */
  async noteWaitingForWorker(id: string, pools: string[], waitingAtMs: number): Promise<void> {
    await this.#table.update(activeKey(id), { set: { waitingFor: pools.join(','), waitingAtMs } }, exists);
  }

  async active(): Promise<ActiveRun[]> {
    const runs: ActiveRun[] = [];
    for (let partition = 0; partition < ACTIVE_PARTITIONS; partition++) {
      for await (const { sk: id, waitingFor, waitingAtMs = 0 } of this.#table.query({
        pk: PARTITIONS.active + partition,
      }))
        runs.push({
          id,
          waitingFor: waitingFor ? String(waitingFor).split(',') : [],
          waitingAtMs: Number(waitingAtMs),
        });
    }
    return runs;
  }

  async activeIds(): Promise<string[]> {
    return (await this.active()).map(({ id }) => id);
  }
}
