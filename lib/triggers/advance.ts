// Moves one stack's triggers on from wherever they stand: it reads the facts, decides, writes the decision to the
// trigger record, and only then acts on it. The caller holds a queue message or an outbox row until `advance` returns,
// so after a crash at any point it is called again.
import { isDeepStrictEqual } from 'node:util';
import { UserError } from '../model/diagnostics.ts';
import { own } from '../model/values.ts';
import { loadRequest } from '../runs/requests.ts';
import { stackCipher } from '../stacks/stack.ts';
import { Outbox } from '../store/outbox.ts';
import type { RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { type TriggerRecord, TriggerStore } from '../store/triggers.ts';
import { followProject, isWaiting, takeStandingDemands, turnDown } from './demands.ts';
import { dispatch, endLaunch } from './dispatch.ts';
import { removeIfExpired } from './expiry.ts';
import { holdOwedValues, submitLaunch } from './launch.ts';
import { dismantle } from './manage.ts';
import type { TriggerServices } from './services.ts';
import { ancestryOf, currentReads } from './upstream/graph.ts';

export interface News {
  ended?: RunRecord;
  /** Takes an event into the record. It may be given its own earlier result, so it must be safe to repeat. */
  take?(record: TriggerRecord, nowMs: number): TriggerRecord;
}

/** Drops the fields that are undefined, as storing does, so that a record compares equal to its stored form. */
const asStored = (value: unknown): unknown => JSON.parse(JSON.stringify(value));

/**
 * Whether the last deployment was a rollback, and a different value that arrived before it still waits for its run. A
 * rollback can overtake a waiting value in this way while the stack is frozen, for example.
 */
async function wouldUndoRollback(store: Store, stack: StackRecord, { values, reads }: TriggerRecord): Promise<boolean> {
  const waiting = values.filter(isWaiting);
  const run = waiting.length > 0 && stack.deployed && (await store.runs.get(stack.deployed.runId));
  if (!run || run.createdAtMs < reads.deployedAtMs) return false;
  const older = waiting.filter(({ receivedAtMs }) => receivedAtMs <= run.createdAtMs);
  if (older.length === 0) return false;
  try {
    const { ignoreOverrides = false, config } = await loadRequest(store, await stackCipher(store, stack), run);
    return ignoreOverrides && older.some(({ key, value }) => !isDeepStrictEqual(own(config, key), value));
  } catch (error) {
    // The launch needs the same request, and will report what is wrong with it.
    if (error instanceof UserError) return false;
    throw error;
  }
}

async function decide(
  services: TriggerServices,
  stack: StackRecord,
  before: TriggerRecord,
  { ended, take }: News,
): Promise<TriggerRecord> {
  const { store, clock, pace, ambient } = services;
  const reads = await currentReads(services, stack, before.reads, ended);
  const nowMs = clock.nowMs();
  const known = { ...followProject(before, stack.name.project), reads };
  const record = takeStandingDemands(take?.(known, nowMs) ?? known, nowMs);
  const follows = record.triggers.some(
    ({ name, spec }) => spec.on === 'upstream' && record.waiting.some((each) => each.trigger === name),
  );
  const ancestry = follows && !record.launch ? await ancestryOf(store, stack, reads) : {};
  const mayLaunch = record.waiting.length > 0 && !record.launch;
  const undoesRollback = mayLaunch && (await wouldUndoRollback(store, stack, record));
  return dispatch(record, { stack, ancestry, undoesRollback, ambient, nowMs, quietMs: pace.quietMs });
}

/** Decides and writes the decision, starting over after a conflict. Returns undefined for a removed stack. */
async function recordDecision(
  services: TriggerServices,
  stackId: string,
  news: News,
): Promise<{ stack: StackRecord; before: TriggerRecord; after: TriggerRecord } | undefined> {
  const { store } = services;
  const records = store.open(TriggerStore);
  for (;;) {
    const before = await records.get(stackId);
    // The run is read before the stack. So if the run has ended and is no longer in the queue, the stack's record
    // already shows what the run committed.
    const run = before.launch && (await store.runs.get(before.launch.runId));
    const stack = await store.stacks.get(stackId);
    if (stack.removed) return void (await dismantle(store, stackId, before));
    const current = run?.end && !stack.queue.includes(run.id) ? endLaunch(before, run.end.result) : before;
    const decided = await decide(services, stack, current, news);
    const needsNoRecord = before.revision === 0 && decided.reads.upstreams.length === 0;
    if (needsNoRecord || isDeepStrictEqual(asStored(decided), asStored(before)))
      return { stack, before, after: before };
    const after = await records.replace(stackId, decided);
    if (after) return { stack, before, after };
  }
}

/**
 * Has the stack looked at again at `atMs`. Only a time that is near gets a delayed message. The sweeper finds the rest.
 */
async function setTimer(
  { store, clock, pace }: TriggerServices,
  stackId: string,
  atMs: number,
  isNew: boolean,
): Promise<void> {
  const outbox = store.open(Outbox);
  const key = await outbox.put(atMs, `stack#${stackId}`, { kind: 'stack', stackId });
  const delayMs = atMs - clock.nowMs();
  if (isNew && delayMs <= pace.sweepMs + pace.quietMs) await outbox.announce([key], delayMs);
}

/** Carries out a decision. Returns true if the launch could not be submitted, which leaves more to decide. */
async function act(
  { store, clock, observer }: TriggerServices,
  stack: StackRecord,
  decided: TriggerRecord,
): Promise<boolean> {
  const records = store.open(TriggerStore);
  if (decided.values.some((each) => each.owed)) await holdOwedValues(store, stack.id);
  const { launch } = decided;
  if (!launch || launch.submitted) return false;
  const outcome = await submitLaunch(store, stack, launch, clock.nowMs());
  observer.log('info', 'a trigger has asked for a run', { runId: launch.runId, stackId: stack.id, outcome });
  if (outcome === 'busy' && !(await store.stacks.get(stack.id)).freeze)
    throw new Error('the stack cannot take the run');
  await records.change(stack.id, (record) => {
    if (record.launch?.runId !== launch.runId || record.launch.submitted) return undefined;
    if (outcome === 'submitted') return { ...record, launch: { ...launch, submitted: true } };
    if (outcome === 'busy') return endLaunch(record, { status: 'refused' });
    const failed = endLaunch(record, { status: 'failed' });
    return launch.demands.reduce((next, each) => turnDown(next, each.trigger, outcome.problem, clock.nowMs()), failed);
  });
  return outcome !== 'submitted';
}

export async function advance(services: TriggerServices, stackId: string, news: News = {}): Promise<void> {
  const decision = await recordDecision(services, stackId, news);
  if (!decision) return;
  const { stack, before, after } = decision;
  if (after.timerAtMs !== undefined)
    await setTimer(services, stackId, after.timerAtMs, after.timerAtMs !== before.timerAtMs);
  const unread = before.reads.upstreams.filter(
    (old) => !after.reads.upstreams.some((each) => each.stack === old.stack),
  );
  await services.store.open(TriggerStore).dropReader(
    unread.map((each) => each.stack),
    stackId,
  );
  if (await act(services, stack, after)) await advance(services, stackId);
  else await removeIfExpired(services.store, stack, after, services.clock.nowMs());
}
