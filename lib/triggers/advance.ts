// Moves a stack's triggers on from wherever they stand: look, decide, write the decision, then act on it.
// Whoever calls this holds a message or an outbox row until it returns, so a crash anywhere has it called again.
import { isDeepStrictEqual } from 'node:util';
import { Outbox } from '../store/outbox.ts';
import type { RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import { type Automation, TriggerStore } from '../store/triggers.ts';
import { dispatch, land } from './dispatch.ts';
import { takeStandingDemands, turnDown } from './intake.ts';
import { holdOwedValues, submitLaunch } from './launch.ts';
import { dismantle } from './manage.ts';
import { followProject } from './project-move.ts';
import { wouldUndoRollback } from './rollbacks.ts';
import type { TriggerServices } from './services.ts';
import { ancestryOf, currentReads } from './upstreams.ts';

export interface News {
  ended?: RunRecord;
  /** Takes an event in. It may meet its own earlier result. */
  take?(automation: Automation, nowMs: number): Automation;
}

/** As stored: a field that is undefined is absent. */
const asStored = (value: unknown): unknown => JSON.parse(JSON.stringify(value));

async function decide(
  services: TriggerServices,
  stack: StackRecord,
  before: Automation,
  { ended, take }: News,
): Promise<Automation> {
  const { store, clock, pace, ambient } = services;
  const reads = await currentReads(services, stack, before.reads, ended);
  const nowMs = clock.nowMs();
  const known = { ...followProject(before, stack.name.project), reads };
  const automation = takeStandingDemands(take?.(known, nowMs) ?? known, nowMs);
  const follows = automation.triggers.some(
    ({ name, spec }) => spec.on === 'upstream' && automation.waiting.some((each) => each.trigger === name),
  );
  const ancestry = follows && !automation.launch ? await ancestryOf(store, stack, reads) : {};
  const mayLaunch = automation.waiting.length > 0 && !automation.launch;
  const undoesRollback = mayLaunch && (await wouldUndoRollback(store, stack, automation));
  return dispatch(automation, { stack, ancestry, undoesRollback, ambient, nowMs, quietMs: pace.quietMs });
}

/** Undefined for a removed stack. */
async function recordDecision(
  services: TriggerServices,
  stackId: string,
  news: News,
): Promise<{ stack: StackRecord; before: Automation; after: Automation } | undefined> {
  const { store } = services;
  const automations = store.open(TriggerStore);
  for (;;) {
    const before = await automations.get(stackId);
    // In this order, a run that has ended and is not in the queue has moved the stack's pointer.
    const run = before.launch && (await store.runs.get(before.launch.runId));
    const stack = await store.stacks.get(stackId);
    if (stack.removed) return void (await dismantle(store, stackId, before));
    const landed = run?.end && !stack.queue.includes(run.id) ? land(before, run.end.result) : before;
    const decided = await decide(services, stack, landed, news);
    const needsNoRecord = before.revision === 0 && decided.reads.upstreams.length === 0;
    if (needsNoRecord || isDeepStrictEqual(asStored(decided), asStored(before)))
      return { stack, before, after: before };
    const after = await automations.replace(stackId, decided);
    if (after) return { stack, before, after };
  }
}

/** A time that is further off is left to the sweeper. */
async function setTimer(
  { store, clock, pace }: TriggerServices,
  stackId: string,
  atMs: number,
  isNew: boolean,
): Promise<void> {
  const outbox = store.open(Outbox);
  const key = await outbox.put(atMs, `stack#${stackId}`, { kind: 'stack', stackId });
  const delayMs = atMs - clock.nowMs();
  if (isNew && delayMs <= pace.sweepMs + pace.quietMs) await outbox.ring([key], delayMs);
}

/** True if that leaves more to decide. */
async function act(
  { store, clock, observer }: TriggerServices,
  stack: StackRecord,
  decided: Automation,
): Promise<boolean> {
  const automations = store.open(TriggerStore);
  if (decided.values.some((each) => each.owed)) await holdOwedValues(store, stack.id);
  const { launch } = decided;
  if (!launch || launch.submitted) return false;
  const outcome = await submitLaunch(store, stack, launch, clock.nowMs());
  observer.log('info', 'a trigger has asked for a run', { runId: launch.runId, stackId: stack.id, outcome });
  if (outcome === 'busy' && !(await store.stacks.get(stack.id)).freeze)
    throw new Error('the stack cannot take the run');
  await automations.change(stack.id, (automation) => {
    if (automation.launch?.runId !== launch.runId || automation.launch.submitted) return undefined;
    if (outcome === 'submitted') return { ...automation, launch: { ...launch, submitted: true } };
    if (outcome === 'busy') return land(automation, { status: 'refused' });
    const failed = land(automation, { status: 'failed' });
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
}
