// The trigger function's work: one message of the triggers queue at a time.
import { UserError } from '../model/diagnostics.ts';
import { NewerFormatError } from '../model/formats.ts';
import { parseMessage } from '../model/messages.ts';
import { formatStackName } from '../model/names.ts';
import { type Firing, type TriggerMessage, TriggerMessageSchema } from '../model/triggers.ts';
import { nudgeTriggers } from '../runs/outbox.ts';
import { dueAtMsOf, Outbox, type Task } from '../store/outbox.ts';
import type { RunRecord } from '../store/runs.ts';
import { type Automation, TriggerStore } from '../store/triggers.ts';
import { advance } from './advance.ts';
import { noteDrift } from './drift.ts';
import { eventFiring, parseBusEvent } from './firings.ts';
import { prolongBurst, takeFiring, turnDown } from './intake.ts';
import { deliver, publishEnd } from './notices.ts';
import type { TriggerServices } from './services.ts';
import { DELIVERY_TIMEOUT_MS } from './webhooks.ts';

/** How closely copies of an event keep a burst's end up to date. */
const BURST_PRECISION_MS = 500;

const isUsersFault = (error: unknown): error is UserError =>
  error instanceof UserError && !(error instanceof NewerFormatError);

async function afterRun(services: TriggerServices, run: RunRecord): Promise<void> {
  const { store, clock, observer } = services;
  if (!run.end) return;
  const { commit, result } = run.end;
  // A stack whose triggers are in trouble must not keep back the news of it.
  await advance(services, run.stackId, { ended: run }).catch((error) => {
    observer.log('warn', "the stack's triggers will be looked at again", { runId: run.id, error });
    return nudgeTriggers(store, [run.stackId], clock.nowMs());
  });
  const automations = store.open(TriggerStore);
  // A run that changed nothing may still be what its readers wait for.
  for (const name of run.readOnly ? [] : [run.stack, ...(commit?.rename ? [commit.rename] : [])])
    await nudgeTriggers(store, await automations.readerIds(formatStackName(name)), clock.nowMs());
  await publishEnd(services, run, result);
  await noteDrift(store, run, result).catch((error) => {
    if (!isUsersFault(error)) throw error;
    observer.log('warn', 'what the run found of drift is not recorded', { runId: run.id, error });
  });
}

async function perform(services: TriggerServices, task: Task, dueAtMs: number): Promise<void> {
  if (task.kind === 'stack') return advance(services, task.stackId);
  const run = await services.store.runs.get(task.runId);
  // It has been erased with its stack.
  if (!run) return;
  return task.kind === 'run' ? afterRun(services, run) : deliver(services, run, task, dueAtMs);
}

async function doTask(services: TriggerServices, key: string): Promise<void> {
  const { store, clock, pace } = services;
  const [outbox, dueAtMs] = [store.open(Outbox), dueAtMsOf(key)];
  // By this machine's clock it is early, and a timer that went off now would find nothing due.
  if (dueAtMs > clock.nowMs()) return outbox.ring([key], dueAtMs - clock.nowMs());
  const task = await outbox.claim(
    key,
    clock.nowMs(),
    pace.leaseMs + (key.includes('#notice#') ? DELIVERY_TIMEOUT_MS : 0),
  );
  if (!task) return;
  await perform(services, task, dueAtMs);
  await outbox.remove(key);
}

async function takeEvent(
  services: TriggerServices,
  message: Exclude<TriggerMessage, { kind: 'task' }>,
  sentAtMs: number,
): Promise<void> {
  const { store, clock, pace, observer } = services;
  const { stackId, triggerId, receivedAtMs = sentAtMs } = message;
  const automations = store.open(TriggerStore);
  const { triggers, lastEventAtMs } = await automations.get(stackId);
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
    return void (await automations.change(stackId, (each) => turnDown(each, trigger.name, problem, clock.nowMs())));
  }
  const [isCopy] = await automations.haveSeen(stackId, [firing.key]);
  if (isCopy) {
    const sinceMs = clock.nowMs() - lastEventAtMs;
    if (sinceMs < BURST_PRECISION_MS || sinceMs > pace.quietMs) return;
    return void (await automations.change(stackId, (each) => prolongBurst(each, clock.nowMs())));
  }
  const take = (automation: Automation, nowMs: number): Automation =>
    automation.triggers.some(({ id }) => id === triggerId)
      ? takeFiring(automation, { trigger, firing, receivedAtMs }, nowMs, pace.quietMs)
      : automation;
  await advance(services, stackId, { take });
  await automations.markSeen(stackId, firing.key);
}

/** Throws only if trying again may help. */
export async function handleMessage(services: TriggerServices, body: string, sentAtMs: number): Promise<void> {
  let message: TriggerMessage;
  try {
    message = parseMessage(TriggerMessageSchema, body);
  } catch (error) {
    if (!isUsersFault(error)) throw error;
    return services.observer.log('warn', 'dropping a message that cannot be read', { runId: '', error });
  }
  return message.kind === 'task' ? doTask(services, message.key) : takeEvent(services, message, sentAtMs);
}
