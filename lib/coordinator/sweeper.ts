// The sweeper makes sure that every run ends although messages get lost. On a schedule it wakes the active runs that
// nothing else will wake. It also reads the dead-letter queue, and fails the tickets that it finds there.

import { UserError } from '../model/diagnostics.ts';
import { MessageSchema, parseMessage } from '../model/messages.ts';
import { MAX_RECEIVE_COUNT } from '../model/topology.ts';
import type { Services } from '../runs/services.ts';
import { leaseIsLive, type RunRecord } from '../store/runs.ts';

function isStalled(run: RunRecord, nowMs: number): boolean {
  // A run that has ended and is still on the active list was cut off in the middle of `commitEnd`.
  if (run.end) return true;
  return run.leaseOwner === undefined ? run.dueAtMs < nowMs : !leaseIsLive(run, nowMs);
}

export async function sweep({ store, clock, observer }: Services): Promise<void> {
  const ids = await store.runs.activeIds();
  const runs = ids.length > 0 ? await store.runs.getMany(ids) : [];
  for (const run of runs.filter((each) => isStalled(each, clock.nowMs()))) {
    observer.log('info', 'waking a stalled run', { runId: run.id });
    await store.wake(run.id);
  }
}

/**
 * Fails the ticket of a message that workers could not handle. A dead wake-up is only logged: `sweep` will wake its
 * run.
 */
export async function buryDeadLetter({ store, observer }: Services, body: string): Promise<void> {
  try {
    const message = parseMessage(MessageSchema, body);
    observer.log('warn', 'a message could not be handled', { runId: message.runId, kind: message.kind });
    if (message.kind !== 'ticket' || (await store.runs.get(message.runId))?.end) return;
    const reason = `Workers of the pool ${message.pool} failed ${MAX_RECEIVE_COUNT} times before they could begin the step. Their log says why, under the run id ${message.runId}`;
    await store.tickets.fail(message, reason);
    await store.wake(message.runId);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    observer.log('warn', 'dropping a dead letter that cannot be read', { runId: '', error });
  }
}
