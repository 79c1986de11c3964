// Hands work to the trigger function, through the outbox.
import { randomUUID } from 'node:crypto';
import { parseMessage } from '../model/messages.ts';
import { TRIGGERS_QUEUE } from '../model/topology.ts';
import { type TriggerMessage, TriggerMessageSchema } from '../model/triggers.ts';
import { Outbox } from '../store/outbox.ts';
import type { RunEnd, RunHead } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import type { Services } from './services.ts';

const MAX_EVENT_AGE_MS = 14 * 24 * 60 * 60_000;

/** A person's preview is nobody else's news, but a drift check is. */
function isNews(run: RunHead): boolean {
  return !run.readOnly || run.cause !== undefined || run.kind === 'refresh';
}

/** Call once the stack's pointer has moved, and before the run's active row is deleted. Safe to repeat. */
export async function announceEnd(store: Store, run: RunHead, end: RunEnd): Promise<void> {
  if (!isNews(run)) return;
  const outbox = store.open(Outbox);
  await outbox.announce([await outbox.put(end.result.atMs, `run#${run.id}`, { kind: 'run', runId: run.id })]);
}

/** Has the triggers of these stacks look at how things stand now. */
export async function nudgeTriggers(store: Store, stackIds: string[], nowMs: number): Promise<void> {
  const outbox = store.open(Outbox);
  // Each has a row of its own, since one that is being worked on may already have looked.
  const put = (stackId: string): Promise<string> =>
    outbox.put(nowMs, `stack#${stackId}#${randomUUID()}`, { kind: 'stack', stackId });
  await outbox.announce(await Promise.all(stackIds.map(put)));
}

/** The sweeper's part. It is also the clock of schedules, so the trigger function sleeps while nothing is due. */
export async function ringOverdue(store: Store, nowMs: number): Promise<void> {
  const outbox = store.open(Outbox);
  await outbox.announce(await outbox.overdue(nowMs));
}

/**
 * An event exists nowhere but in its message, so one that has become a dead letter goes round again.
 * False if this is no message of the trigger function's.
 */
export async function reviveEvent(
  { store, clock, observer }: Services,
  body: string,
  sentAtMs: number,
): Promise<boolean> {
  let message: TriggerMessage;
  try {
    message = parseMessage(TriggerMessageSchema, body);
  } catch {
    return false;
  }
  // A task still has its row.
  if (message.kind === 'task') return true;
  const { stackId, receivedAtMs = sentAtMs } = message;
  const ageMs = clock.nowMs() - receivedAtMs;
  const revives = ageMs < MAX_EVENT_AGE_MS;
  observer.log('warn', revives ? 'an event will be tried again' : 'giving up on an event', { runId: '', stackId });
  if (revives) await store.queues.send(TRIGGERS_QUEUE, [JSON.stringify({ ...message, receivedAtMs })], ageMs / 1000);
  return true;
}
