// The program function: runs one session, and ends it in good time. A session changes nothing itself, so it may be
// cut off at any moment.
import { type Diagnostic, errorDiagnostic, messageOf, UserError } from '../model/diagnostics.ts';
import type { TicketMessage } from '../model/messages.ts';
import { MAX_QUIET_MS, MAX_STALLS, type SessionStep } from '../model/sessions.ts';
import type { TicketPayload } from '../model/steps.ts';
import { every, type RemainingMs, type Services } from '../runs/services.ts';
import { poolCipher, readPayload } from '../runs/tickets/reader.ts';
import { TicketWriter } from '../runs/tickets/writer.ts';
import { cutOff, type Ending, failure, HANDED_OVER, Line } from './line.ts';

export interface Job {
  runId: string;
  step: SessionStep;
  payload: TicketPayload;
  line: Line;
}

/** Runs the job's code until that ends, or until its line's signal aborts. */
export type RunTask = (job: Job) => Promise<Ending>;

export interface SessionServices extends Services {
  runTask: RunTask;
}

const WATCH_MS = 100;
/** A replay that holds new resources back waits at most this long for the old ones. */
const MAX_PATIENCE_MS = 5 * 60_000;

function hang(howLong: string): Diagnostic {
  return errorDiagnostic(
    `The program hangs: ${howLong} it has neither ended nor asked for anything new`,
    'Look for an endless loop, or a timer, server or connection that keeps it alive. Slow work belongs in a resource.',
  );
}

/** A program that had nothing to wait for, and still got no further, would do no better the next time. */
function atDeadline(line: Line): Ending {
  if (!line.recap) return cutOff('No coordinator answered it');
  if (line.gotFurther || line.isOwed) return HANDED_OVER;
  if (line.recap.stalls + 1 < MAX_STALLS) {
    line.note({ kind: 'stalled' });
    return HANDED_OVER;
  }
  const shortfall = line.replay?.isHolding ? line.replay.shortfall() : undefined;
  return failure(shortfall ?? hang(`${MAX_STALLS} times, up to its function's time limit,`));
}

function whenQuiet({ clock, pace }: Services, line: Line): Ending | undefined {
  if (!line.recap || line.isOwed) return undefined;
  const quietMs = clock.nowMs() - line.activeAtMs;
  const patienceMs = pace.silenceMs + Math.min(line.recap.longestMs, MAX_PATIENCE_MS);
  const shortfall = line.replay?.isHolding && quietMs > patienceMs ? line.replay.shortfall() : undefined;
  if (shortfall) return failure(shortfall);
  return quietMs > MAX_QUIET_MS ? failure(hang(`for ${MAX_QUIET_MS / 60_000} minutes`)) : undefined;
}

async function runToEnd({ runTask }: SessionServices, job: Job): Promise<void> {
  const { line } = job;
  try {
    const ending = await runTask(job);
    const shortfall = ending.outcome.status === 'answered' ? line.replay?.shortfall() : undefined;
    line.end(shortfall ? failure(shortfall) : ending);
  } catch (error) {
    line.end(error instanceof UserError ? failure(...error.diagnostics) : cutOff(messageOf(error)));
  }
}

export async function workSession(
  services: SessionServices,
  message: TicketMessage,
  remainingMs: RemainingMs,
): Promise<void> {
  const { store, clock, pace, observer } = services;
  const address = { pool: message.pool, runId: message.runId, ticket: message.ticket };
  const [marginMs, startedAtMs] = [Math.min(10_000, remainingMs() * 0.15), clock.nowMs()];
  const isOver = async (): Promise<boolean> => Boolean((await store.runs.get(address.runId))?.end ?? false);
  const [record, over] = await Promise.all([store.tickets.get(address), isOver()]);
  if (record || over) return;
  const cipher = await poolCipher(store, address, message.wrappedKey);
  const payload = await readPayload(store, message, cipher);
  const [{ id, step } = {}] = payload.steps;
  if (id === undefined || step?.kind !== 'session') throw new UserError('The ticket holds no session');
  const writer = new TicketWriter(services, { address, cipher, steps: 1 }, remainingMs);
  const line = new Line(services, { address, cipher, writer });
  if (!(await line.open())) return;
  observer.log('info', 'running a session', { ...address, task: step.task.kind });

  const timers = [
    every(clock, pace.heartbeatMs, () => writer.heartbeat()),
    every(clock, pace.silenceMs, async () => ((await isOver()) ? line.end(HANDED_OVER) : undefined)),
    every(clock, WATCH_MS, () => {
      const ending = line.signal.aborted
        ? undefined
        : remainingMs() < marginMs
          ? atDeadline(line)
          : whenQuiet(services, line);
      if (ending) line.end(ending);
    }),
  ];
  const running = runToEnd(services, { runId: address.runId, step, payload, line });
  await line.listen();
  // Its processes go at once. Only unpacking cannot be stopped, and the next session is glad of it.
  const grace = new AbortController();
  await Promise.race([running, clock.sleep(marginMs / 3, grace.signal)]);
  grace.abort();
  const ending: Ending = (await line.flushed()) ? line.signal.reason : cutOff('It could not write to its ticket');
  writer.report({ step: id, ...ending, elapsedMs: clock.nowMs() - startedAtMs });
  await writer.flushed();
  await Promise.all(timers.map((stop) => stop()));
}
