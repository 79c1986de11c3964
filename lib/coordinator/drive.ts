// One coordinator's turn at a run: decide, append, send, and wait for news, until the run ends or it is time to go.
import type { TicketNews } from '../engine/dispatch.ts';
import { type Decider, Engine, type News } from '../engine/engine.ts';
import { heldToItsPlan } from '../engine/gate.ts';
import { secretsOfConfig } from '../engine/run-secrets.ts';
import { Salvage } from '../engine/salvage.ts';
import { ONLY, openTables } from '../engine/tables.ts';
import { type Diagnostic, errorDiagnostic, UserError } from '../model/diagnostics.ts';
import { MAX_RUN_HOPS, MAX_RUN_MS } from '../model/limits.ts';
import type { WakeMessage } from '../model/messages.ts';
import type { RunJournal } from '../runs/journal/journal.ts';
import { type Base, keysTable, type Setup } from '../runs/journal/setup.ts';
import type { RemainingMs } from '../runs/services.ts';
import type { RunEnd } from '../store/runs.ts';
import { pinsOfRun } from './borrowed-plugins.ts';
import { failureDiagnostic, type Recourse } from './failures.ts';
import type { Lease } from './lease.ts';
import { givingWayRule, PollPace } from './pacing.ts';
import { prepareEnd } from './prepare-end.ts';
import { blankProgram } from './queued-checks.ts';
import { type CoordinatorServices, configOf, loadIntent, type OpenRun, runEnvironment } from './start-engine.ts';
import { TicketSender } from './tickets/sender.ts';
import { TicketWatch } from './tickets/watch.ts';

/** A claim is safe in its ticket, and frees no step. So it waits this long for a result to share an entry with. */
const CLAIM_HOLD_MS = 100;

export interface Turn extends OpenRun, Base {
  setup: Setup;
  recourse: Recourse;
  journal: RunJournal;
  lease: Lease;
  wake: WakeMessage;
  startedAtMs: number;
  /** Whether the invocation is near enough to its time limit to hand over. */
  mustHandOver(): boolean;
}

export function handOverRule(remainingMs: RemainingMs): () => boolean {
  const marginMs = Math.min(30_000, remainingMs() * 0.3);
  return () => remainingMs() < marginMs;
}

function brakes(turn: Turn, nowMs: number): Diagnostic[] {
  const { run, setup } = turn;
  const rest = 'What was done is recorded. Run the command again to go on.';
  if (nowMs - setup.startedAtMs > MAX_RUN_MS)
    return [errorDiagnostic(`The run has outlasted its limit of ${MAX_RUN_MS / 3_600_000} hours`, rest)];
  if (run.hops > MAX_RUN_HOPS)
    return [errorDiagnostic(`The run has used up its ${MAX_RUN_HOPS} coordinator invocations`, rest)];
  return turn.recourse === 'go on' ? [] : [failureDiagnostic(run, rest)];
}

/** A run that only winds down has no program, and must still know them for the results that come in. */
function secretsOf(turn: Turn): string[] {
  const { setup, cipher } = turn;
  const variables = setup.environment
    .filter(({ secret }) => secret)
    .map(({ ciphertext }) => cipher.decryptText(ciphertext));
  try {
    return [...variables, ...Object.values(configOf(turn, setup)).flatMap(secretsOfConfig)];
  } catch (error) {
    // The loading of the program reports a secret that cannot be opened.
    if (error instanceof UserError) return variables;
    throw error;
  }
}

async function startEngine(
  services: CoordinatorServices,
  turn: Turn,
): Promise<{ engine: Decider; diagnostics: Diagnostic[] }> {
  const { run, request, setup, base, journal } = turn;
  const stops = brakes(turn, services.clock.nowMs());
  // Without this a call that hangs, under a worker that still beats, would hold the lock for ever.
  if (stops.length > 0 && turn.recourse === 'go on' && run.cancel !== 'now')
    await services.store.runs.cancel(run.id, 'now');
  const windingDown = stops.length > 0 || run.cancel || openTables(journal.ledger).status.get(ONLY)?.stop;
  const loaded = windingDown ? undefined : await loadIntent(services, turn);
  const blank = blankProgram(request, loaded?.program?.source, base);
  const { problems, ...intent } = blank ? { problems: [blank] } : (loaded ?? { problems: stops });
  const pools = { ...services.pools, routes: setup.settings.pools ?? {} };
  const inputs = {
    runId: run.id,
    stack: run.stack,
    work: setup.gate ? heldToItsPlan(request.work) : request.work,
    gate: setup.gate,
    pins: pinsOfRun(request, setup.borrowed),
    seed: setup.seed,
    secrets: secretsOf(turn),
    base,
    pools,
    environment: runEnvironment(turn, setup, services.ambientSettings),
    ...intent,
  };
  const engine = new (turn.recourse === 'salvage' ? Salvage : Engine)(inputs, journal.ledger);
  return { engine, diagnostics: [...turn.notes, ...problems] };
}

const isOnlyClaims = ({ results, letters, closed }: TicketNews): boolean =>
  results.length === 0 && letters?.length === 0 && !closed;

/** Undefined once there has been none for a while, or when this coordinator has to go. */
async function awaitNews(
  { clock, pace }: CoordinatorServices,
  turn: Turn,
  engine: Decider,
  watch: TicketWatch,
  /** Without it there is one look, at once. */
  polls: PollPace | undefined,
): Promise<News | undefined> {
  const sinceMs = clock.nowMs();
  const tickets: TicketNews[] = [];
  for (let gapMs = polls?.gapMs(); !turn.lease.lost; gapMs = polls?.gapMs(Math.abs(clock.nowMs() - sinceMs))) {
    if (gapMs) await clock.sleep(gapMs);
    const waitedMs = clock.nowMs() - sinceMs;
    const { tickets: fresh, resend } = await watch.poll();
    tickets.push(...fresh);
    const nowMs = clock.nowMs();
    const cancel = turn.lease.run.cancel !== undefined && !engine.status?.stop;
    const isLast = !polls || nowMs - sinceMs >= pace.lingerMs || turn.mustHandOver();
    const mayHold = !isLast && waitedMs < CLAIM_HOLD_MS && tickets.every(isOnlyClaims);
    if ((tickets.length > 0 && !mayHold) || resend.length > 0 || cancel) {
      polls?.heard(waitedMs);
      return { nowMs, tickets, resend, cancel };
    }
    if (isLast) break;
  }
  return undefined;
}

/** Gives up the lease, then looks once more: a result that came just before would have woken nobody. */
async function leave(
  { store }: CoordinatorServices,
  { run, lease }: Turn,
  engine: Decider,
  watch: TicketWatch,
): Promise<void> {
  const id = await lease.release();
  const [{ tickets }, { cancel }] = await Promise.all([watch.poll(), store.runs.require(run.id)]);
  if (tickets.length > 0 || (cancel && !engine.status?.stop)) await store.wake(run.id);
  await lease.setTimer({ id, beats: watch.beats() });
}

/** Returns the run's end, if this turn reached it. */
export async function drive(services: CoordinatorServices, turn: Turn): Promise<RunEnd | undefined> {
  const { store, clock } = services;
  const { run, journal, lease, wake } = turn;
  const { engine, diagnostics } = await startEngine(services, turn);
  const keys = keysTable(journal.ledger);
  const sender = new TicketSender(store, turn, turn.setup, keys);
  const watch = new TicketWatch(services, turn, { engine, keys, silent: wake.timer?.beats ?? [] });
  const polls = new PollPace();
  // The first decision comes with what is waiting, so that even the shortest turn moves the run on.
  // One that keeps failing is stopped first, since reading its tickets may be what fails.
  const waiting = engine.status && (turn.recourse === 'go on' || engine.status.stop) ? await watch.poll() : {};
  let news: News | undefined = { ...waiting, nowMs: clock.nowMs(), diagnostics, cancel: run.cancel !== undefined };
  let mustGiveWay: (() => Promise<boolean>) | undefined;
  while (news) {
    const { tickets, events } = engine.advance(news);
    const result = engine.status?.result;
    if (result) {
      const end = await prepareEnd(services, { ...turn, ledger: journal.ledger, result });
      await journal.append(lease.owner, events, end);
      return end;
    }
    const entries = journal.length;
    await sender.makeKeys(tickets);
    await journal.append(lease.owner, events);
    await sender.send(tickets);
    await journal.snapshotIfDue();
    // Each new coordinator reads a slow step's claim again. That changes nothing, and is no reason to stay.
    const heardSomethingNew = Boolean(news.tickets?.length) && journal.length > entries;
    const linger: boolean = tickets.some(({ resent }) => !resent) || events.length > 0 || heardSomethingNew;
    mustGiveWay ??= givingWayRule(services, turn.startedAtMs);
    if (turn.mustHandOver() || (await mustGiveWay())) break;
    news = await awaitNews(services, turn, engine, watch, linger ? polls : undefined);
  }
  await leave(services, turn, engine, watch);
  return undefined;
}
