// The entry point of the trigger function, which handles one message of the triggers queue at a time.
//
// A message is either an event or the key of a job in the outbox. Both lead to `advance`, which moves one stack's
// triggers on through these steps:
//
// - sources/ turns an event or a webhook into a firing, and upstream/ finds changed outputs of other stacks.
// - demands.ts merges firings into at most one demand for each trigger.
// - dispatch.ts decides which demands become a launch now.
// - launch.ts submits the launch as a run.
//
// When a run ends, a job brings the news back here, and notices.ts passes it on.
import { UserError } from '../model/diagnostics.ts';
import { NewerFormatError } from '../model/formats.ts';
import { parseMessage } from '../model/messages.ts';
import { formatStackName, isTerraformPackage } from '../model/names.ts';
import type { RunResult } from '../model/runs.ts';
import { type Firing, type TriggerMessage, TriggerMessageSchema } from '../model/triggers.ts';
import { nudgeTriggers } from '../runs/outbox.ts';
import { loadRequest } from '../runs/requests.ts';
import { stackCipher } from '../stacks/stack.ts';
import { dueAtMsOf, Outbox, type OutboxJob } from '../store/outbox.ts';
import type { RunRecord } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { type TriggerRecord, TriggerStore } from '../store/triggers.ts';
import { advance } from './advance.ts';
import { prolongBurst, takeFiring, turnDown } from './demands.ts';
import { deliver, publishEnd } from './notices.ts';
import { DELIVERY_TIMEOUT_MS } from './outgoing-webhooks.ts';
import type { TriggerServices } from './services.ts';
import { eventFiring, parseBusEvent } from './sources/firings.ts';

/** A copy of an event prolongs a burst only if this much time has passed, which saves a write for most copies. */
const BURST_PRECISION_MS = 500;

const isUsersFault = (error: unknown): error is UserError =>
  error instanceof UserError && !(error instanceof NewerFormatError);

/**
 * Records what an ended run says about its stack's drift. A drift check gives the number of drifted resources. A run
 * that read every resource and then recorded, repaired or destroyed it leaves no drift. A check that failed is kept apart,
 * since it may have missed some. Other runs say nothing.
 */
export async function noteDrift(store: Store, run: RunRecord, { status, counts, atMs }: RunResult): Promise<void> {
  const isCheck = run.readOnly && run.kind === 'refresh';
  const drifted = isCheck ? (counts.update ?? 0) + (counts.delete ?? 0) : 0;
  if (isCheck && status === 'failed')
    return store.open(TriggerStore).recordFailedCheck(run.stackId, { run: run.id, atMs: run.createdAtMs, drifted });
  if (status !== 'succeeded' || (run.readOnly && !isCheck)) return;
  // A check is dated by its start, because the drift that it saw may have been repaired before it ended.
  let readAtMs = isCheck ? run.createdAtMs : atMs;
  if (drifted === 0) {
    const stack = await store.stacks.get(run.stackId);
    const { work } = await loadRequest(store, await stackCipher(store, stack), run);
    if (!('options' in work) || work.options.targets?.length || work.options.excludes?.length) return;
    const packages = stack.state?.plugins.map((each) => each.package) ?? [];
    // Under the rule `all`, an `up` that nobody has approved records none of the drift that it has read unasked.
    const isUnrecorded = stack.settings.approval === 'all' && run.approvedBy === undefined;
    const clearsByDefault = packages.length > 0 && packages.every(isTerraformPackage) && !isUnrecorded;
    if (work.kind === 'up' && !(work.options.refresh ?? clearsByDefault)) return;
    // An `up` that follows a saved plan knows only what that plan has read, unless it has had to plan again.
    if (work.kind === 'up' && work.plan && !work.options.refresh) {
      const planner = await store.runs.get(work.plan);
      if (!planner?.previewOnly) readAtMs = planner?.createdAtMs ?? 0;
    }
  }
  const finding = { run: run.id, atMs: readAtMs, drifted };
  await store.open(TriggerStore).recordDrift(run.stackId, finding);
}

async function afterRun(services: TriggerServices, run: RunRecord): Promise<void> {
  const { store, clock, observer } = services;
  if (!run.end) return;
  const { commit, result } = run.end;
  // A failure in this stack's own triggers must not hold back the news for its readers and webhooks.
  await advance(services, run.stackId, { ended: run }).catch((error) => {
    observer.log('warn', "the stack's triggers will be looked at again", { runId: run.id, error });
    return nudgeTriggers(store, [run.stackId], clock.nowMs());
  });
  const records = store.open(TriggerStore);
  // Readers are told even if the run changed nothing, because they may be waiting for it to end.
  for (const name of run.readOnly ? [] : [run.stack, ...(commit?.rename ? [commit.rename] : [])])
    await nudgeTriggers(store, await records.readerIds(formatStackName(name)), clock.nowMs());
  await publishEnd(services, run, result);
  await noteDrift(store, run, result).catch((error) => {
    if (!isUsersFault(error)) throw error;
    observer.log('warn', 'what the run found of drift is not recorded', { runId: run.id, error });
  });
}

async function perform(services: TriggerServices, job: OutboxJob, dueAtMs: number): Promise<void> {
  if (job.kind === 'stack') return advance(services, job.stackId);
  const run = await services.store.runs.get(job.runId);
  // The run has been erased along with its stack.
  if (!run) return;
  return job.kind === 'run' ? afterRun(services, run) : deliver(services, run, job, dueAtMs);
}

async function doJob(services: TriggerServices, key: string): Promise<void> {
  const { store, clock, pace } = services;
  const [outbox, dueAtMs] = [store.open(Outbox), dueAtMsOf(key)];
  // The message is early by this machine's clock, and would find nothing due. So it is sent again for later.
  if (dueAtMs > clock.nowMs()) return outbox.announce([key], dueAtMs - clock.nowMs());
  // A notice is reserved for longer, because its receiver may be slow to answer.
  const reservedMs = pace.leaseMs + (key.includes('#notice#') ? DELIVERY_TIMEOUT_MS : 0);
  const job = await outbox.reserve(key, clock.nowMs(), reservedMs);
  if (!job) return;
  await perform(services, job, dueAtMs);
  await outbox.remove(key);
}

async function takeEvent(
  services: TriggerServices,
  message: Exclude<TriggerMessage, { kind: 'task' }>,
  sentAtMs: number,
): Promise<void> {
  const { store, clock, pace, observer } = services;
  const { stackId, triggerId, receivedAtMs = sentAtMs } = message;
  const records = store.open(TriggerStore);
  const { triggers, lastEventAtMs } = await records.get(stackId);
  const trigger = triggers.find(({ id }) => id === triggerId);
  if (!trigger)
    return observer.log('info', 'dropping an event whose trigger is gone', { runId: '', stackId, triggerId });
  let firing: Firing;
  try {
    firing = message.kind === 'event' ? eventFiring(trigger, parseBusEvent(message.event)) : message.firing;
  } catch (error) {
    if (!isUsersFault(error)) throw error;
    const problem = error.diagnostics[0]?.summary ?? error.message;
    observer.log('warn', 'an event starts nothing', { runId: '', stackId, trigger: trigger.name, problem });
    return void (await records.change(stackId, (each) => turnDown(each, trigger.name, problem, clock.nowMs())));
  }
  const [isCopy] = await records.haveSeen(stackId, [firing.key]);
  if (isCopy) {
    const sinceMs = clock.nowMs() - lastEventAtMs;
    if (sinceMs < BURST_PRECISION_MS || sinceMs > pace.quietMs) return;
    return void (await records.change(stackId, (each) => prolongBurst(each, clock.nowMs())));
  }
  const take = (record: TriggerRecord, nowMs: number): TriggerRecord =>
    record.triggers.some(({ id }) => id === triggerId)
      ? takeFiring(record, { trigger, firing, receivedAtMs }, nowMs, pace.quietMs)
      : record;
  await advance(services, stackId, { take });
  // The event is marked only after it has been taken in, so a crash cannot lose it. Until then `recent` stops a copy.
  await records.markSeen(stackId, firing.key);
}

/** Throws only if delivering the message again may help. */
export async function handleMessage(services: TriggerServices, body: string, sentAtMs: number): Promise<void> {
  let message: TriggerMessage;
  try {
    message = parseMessage(TriggerMessageSchema, body);
  } catch (error) {
    if (!isUsersFault(error)) throw error;
    return services.observer.log('warn', 'dropping a message that cannot be read', { runId: '', error });
  }
  return message.kind === 'task' ? doJob(services, message.key) : takeEvent(services, message, sentAtMs);
}
