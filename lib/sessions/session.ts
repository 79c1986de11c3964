// Runs one session, in the program function or in a pool, and ends it before its time is up. A session changes nothing
// itself, so it may be cut off at any moment.

import { type Diagnostic, errorDiagnostic, messageOf, UserError } from '../model/diagnostics.ts';
import { MAX_QUIET_MS, MAX_STALLS, type SessionStep } from '../model/sessions.ts';
import type { TicketPayload } from '../model/steps.ts';
import type { CloudRole, WrittenAccess } from '../providers/plugin.ts';
import { every, type RemainingMs, type Services } from '../runs/services.ts';
import { type AssignedTicket, readPayload } from '../runs/tickets/assigned.ts';
import { parcelPost } from '../runs/tickets/parcel-post.ts';
import { TicketWriter } from '../runs/tickets/writer.ts';
import type { WorkerStore } from '../store/worker-store.ts';
import { cutOff, type Ending, EngineChannel, failure, HANDED_OVER } from './channel.ts';

export interface Session {
  runId: string;
  step: SessionStep;
  payload: TicketPayload;
  role?: CloudRole;
  written?: WrittenAccess;
  channel: EngineChannel;
}

/** Runs a session's workload until that ends, or until the signal of the session's channel aborts. */
export type RunWorkload = (session: Session) => Promise<Ending>;

export interface SessionServices extends Services<WorkerStore> {
  runWorkload: RunWorkload;
  /** Once this aborts, the session hands over. */
  drain?: AbortSignal;
}

const WATCH_MS = 100;
/** No hook is begun with less of the function's time left. */
const LATE_MS = 2 * 60_000;
/** While a replay holds new resources back, it waits at most this long for the old ones. */
const MAX_PATIENCE_MS = 5 * 60_000;

function hang(howLong: string): Diagnostic {
  return errorDiagnostic(
    `The program hangs: ${howLong} it has neither ended nor asked for anything new`,
    'Look for an endless loop, or a timer, server or connection that keeps it alive. Slow work belongs in a resource.',
  );
}

/**
 * Decides how a session ends at the function's time limit. A program that had nothing to wait for, and still got no
 * further, has stalled. After several stalls in a row it is taken to hang.
 */
function atDeadline(channel: EngineChannel): Ending {
  if (!channel.recap) return cutOff('No coordinator answered it');
  if (channel.gotFurther || channel.isWaiting) return HANDED_OVER;
  if (channel.recap.stalls + 1 < MAX_STALLS) {
    channel.note({ kind: 'stalled' });
    return HANDED_OVER;
  }
  const shortfall = channel.replay?.isHolding ? channel.replay.shortfall() : undefined;
  return failure(shortfall ?? hang(`${MAX_STALLS} times, up to its function's time limit,`));
}

function whenQuiet({ clock, pace }: SessionServices, channel: EngineChannel): Ending | undefined {
  if (!channel.recap || channel.isWaiting) return undefined;
  const quietMs = clock.nowMs() - channel.activeAtMs;
  const patienceMs = pace.silenceMs + Math.min(channel.recap.longestMs, MAX_PATIENCE_MS);
  const shortfall = channel.replay?.isHolding && quietMs > patienceMs ? channel.replay.shortfall() : undefined;
  if (shortfall) return failure(shortfall);
  return quietMs > MAX_QUIET_MS ? failure(hang(`for ${MAX_QUIET_MS / 60_000} minutes`)) : undefined;
}

async function runToEnd({ runWorkload }: SessionServices, session: Session): Promise<void> {
  const { channel } = session;
  try {
    const ending = await runWorkload(session);
    const shortfall = ending.outcome.status === 'answered' ? channel.replay?.shortfall() : undefined;
    channel.end(shortfall ? failure(shortfall) : ending);
  } catch (error) {
    channel.end(error instanceof UserError ? failure(...error.diagnostics) : cutOff(messageOf(error)));
  }
}

/** `read` is the ticket's payload, if the caller has it. */
export async function workSession(
  services: SessionServices,
  ticket: AssignedTicket,
  remainingMs: RemainingMs,
  read?: TicketPayload,
): Promise<void> {
  const { store, clock, pace, observer, drain } = services;
  const { address, cipher, role } = ticket;
  const [marginMs, startedAtMs] = [Math.min(10_000, remainingMs() * 0.15), clock.nowMs()];
  const lateMs = Math.min(LATE_MS, remainingMs() * 0.25);
  const isOver = async (): Promise<boolean> => Boolean((await store.runs.get(address.runId))?.end);
  const payload = read ?? (await readPayload(services, ticket));
  if (!payload) return;
  const [{ id, step } = {}] = payload.steps;
  if (id === undefined || step?.kind !== 'session') throw new UserError('The ticket holds no session');
  const writer = new TicketWriter(services, ticket, remainingMs);
  const channel = new EngineChannel(services, { address, cipher, writer });
  if (!(await channel.open())) return;
  observer.log('info', 'running a session', { ...address, task: step.task.kind });

  const timers = [
    every(clock, pace.heartbeatMs, () => writer.heartbeat()),
    every(clock, pace.silenceMs, async () => ((await isOver()) ? channel.end(HANDED_OVER) : undefined)),
    every(clock, WATCH_MS, () => {
      if (drain?.aborted) channel.end(HANDED_OVER);
      if (channel.signal.aborted) return;
      channel.isLate = remainingMs() < lateMs;
      const ending = remainingMs() < marginMs ? atDeadline(channel) : whenQuiet(services, channel);
      if (ending) channel.end(ending);
    }),
  ];
  const written = payload.written && { ...payload.written, post: parcelPost(store, ticket, 'ask'), isOnlyRead: true };
  const running = runToEnd(services, { runId: address.runId, step, payload, role, written, channel });
  await channel.listen();
  // The session's processes end at once. Only the unpacking of a bundle cannot be stopped, and it gets a little time
  // because the next session can use the result.
  const grace = new AbortController();
  await Promise.race([running, clock.sleep(marginMs / 3, grace.signal)]);
  grace.abort();
  const ending: Ending = (await channel.flushed()) ? channel.signal.reason : cutOff('It could not write to its ticket');
  writer.report({ step: id, ...ending, elapsedMs: clock.nowMs() - startedAtMs });
  await writer.flushed();
  await Promise.all(timers.map((stop) => stop()));
}
