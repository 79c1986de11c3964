// The loop of one turn: the engine decides, the decision is appended to the journal, its tickets are sent, and the
// coordinator waits for news of them. The loop goes on until the run ends, the news dries up, or it is time to leave.

import type { Decider, News } from '../engine/engine.ts';
import { type TicketNews, ticketKey } from '../engine/tickets/dispatcher.ts';
import { keysTable } from '../runs/journal/setup.ts';
import { PollPace } from '../runs/tickets/poll-pace.ts';
import type { RunEnd } from '../store/runs.ts';
import type { CoordinatorServices, Turn } from './context.ts';
import { RunFiles } from './files/run-files.ts';
import { ManagedImports } from './managed-imports.ts';
import { giveWayRule } from './pacing.ts';
import { decide, judgeEdit, judgeOf } from './policies.ts';
import { prepareEnd } from './prepare-end.ts';
import { startEngine } from './start-engine.ts';
import { TicketPoller } from './tickets/poller.ts';
import { TicketSender } from './tickets/sender.ts';

/**
 * News that is only claims waits this long for a result with which to share a journal entry. That is safe, because the
 * claim is already stored in its ticket, and it costs nothing, because no step can start on the strength of a claim.
 */
const CLAIM_HOLD_MS = 100;

/** Returns the run's end if this turn reached it. Otherwise the lease has been released. */
export async function drive(services: CoordinatorServices, turn: Turn): Promise<RunEnd | undefined> {
  const { store, clock } = services;
  const { run, journal, lease } = turn;
  const files = new RunFiles(store, turn, journal.ledger);
  const { engine, diagnostics } = await startEngine(services, turn, files);
  const keys = keysTable(journal.ledger);
  const sender = new TicketSender(services, turn, keys, files);
  const poller = new TicketPoller(services, turn, engine, keys);
  const imports = new ManagedImports(services, turn);
  const pollPace = new PollPace();
  const judge = turn.setup.policies && judgeOf(services, turn, turn.setup.policies);
  // The first decision includes the news that is already waiting, so that even the shortest turn moves the run on. But
  // a run on which coordinators keep failing is stopped first, since reading its tickets may be what fails.
  const waiting = engine.status && (turn.recourse === 'go on' || engine.status.stop) ? await poller.poll() : {};
  let news: News | undefined = { ...waiting, nowMs: clock.nowMs(), diagnostics, cancel: run.cancel !== undefined };
  /** The tickets that the engine has been offered, and has given nothing. They are no reason to ask it again. */
  let declined = new Set<string>();
  let movedAtMs: number | undefined;
  let mustGiveWay: (() => Promise<boolean>) | undefined;
  while (news) {
    // A worker may hear of a cancel first. The steps that it then stops must not make the run a failed one.
    if (!news.cancel && !engine.status?.stop && news.tickets?.some(hasFailure))
      news.cancel = (await store.runs.require(run.id)).cancel === 'now';
    // The written files may be what earlier coordinators have failed on.
    const { tickets, events } = await decide(
      engine,
      turn.recourse === 'go on' ? await files.complete(await imports.check(news)) : news,
      judge,
    );
    const result = engine.status?.result;
    if (result) {
      const judged = await judgeEdit(services, turn, result, events);
      const end =
        judged.end ??
        (await prepareEnd(services, {
          ...turn,
          ledger: journal.ledger,
          result,
          files: turn.recourse === 'go on' ? files : undefined,
        }));
      await journal.append(lease.owner, judged.events, end);
      return end;
    }
    declined = new Set(news.ready);
    for (const ticket of tickets) declined.delete(ticketKey(ticket));
    const entries = journal.length;
    // Write ahead: no worker may hear of a ticket that the journal does not hold.
    await sender.makeKeys(tickets);
    await files.passOn(tickets);
    await journal.append(lease.owner, events);
    await sender.send(tickets, poller.takers);
    await journal.snapshotIfDue();
    // The coordinator lingers for more news only while the run is moving, so news counts only if it led to a journal
    // entry.
    const heardSomethingNew = Boolean(news.tickets?.length) && journal.length > entries;
    if (tickets.some(({ resent }) => !resent) || events.length > 0 || heardSomethingNew) movedAtMs = clock.nowMs();
    mustGiveWay ??= giveWayRule(services, turn.startedAtMs);
    if (turn.mustHandOver() || (await mustGiveWay())) break;
    news = await awaitNews(services, turn, { engine, poller, declined }, pollPace, movedAtMs);
  }
  await leave(services, turn, { engine, poller, declined });
  return undefined;
}

interface Watch {
  engine: Decider;
  poller: TicketPoller;
  declined: ReadonlySet<string>;
}

const isOnlyClaims = ({ results, letters, closed, open, claims }: TicketNews): boolean =>
  results.length === 0 && letters?.length === 0 && !closed && (open || claims.length > 0);

const hasFailure = ({ results }: TicketNews): boolean =>
  results.some(({ outcome }) => outcome.status === 'failed' || outcome.status === 'lost');

/** Whether a ticket has become ready for steps that are waiting. */
const hasNewRoom = ({ engine, declined }: Watch, ready: string[]): boolean =>
  engine.hasQueuedSteps && ready.some((key) => !declined.has(key));

/**
 * Polls the tickets until there is something for the engine to decide. Returns undefined if nothing comes for a
 * while, or if this coordinator has to leave. If the run has not moved in this turn, it polls just once, at once.
 */
async function awaitNews(
  { clock, pace }: CoordinatorServices,
  turn: Turn,
  watch: Watch,
  pollPace: PollPace,
  movedAtMs: number | undefined,
): Promise<News | undefined> {
  const { engine, poller } = watch;
  const sinceMs = movedAtMs ?? clock.nowMs();
  const tickets: TicketNews[] = [];
  const wanted: string[] = [];
  let gapMs = movedAtMs === undefined ? 0 : pollPace.gapMs();
  while (!turn.lease.lost) {
    if (gapMs) await clock.sleep(gapMs);
    const waitedMs = clock.nowMs() - sinceMs;
    const { resend, ready, ...fresh } = await poller.poll();
    tickets.push(...fresh.tickets);
    wanted.push(...fresh.wanted);
    const nowMs = clock.nowMs();
    const cancel = turn.lease.run.cancel !== undefined && !engine.status?.stop;
    const isLastPoll = movedAtMs === undefined || nowMs - sinceMs >= pace.lingerMs || turn.mustHandOver();
    const mayHoldClaims = !isLastPoll && waitedMs < CLAIM_HOLD_MS && tickets.every(isOnlyClaims);
    if ((tickets.length > 0 && !mayHoldClaims) || resend.length > 0 || cancel || hasNewRoom(watch, ready)) {
      if (tickets.length > 0) pollPace.heard(waitedMs);
      return { nowMs, tickets, resend, ready, wanted, cancel };
    }
    if (isLastPoll) break;
    // The clock may have been set back.
    gapMs = pollPace.gapMs(Math.abs(clock.nowMs() - sinceMs));
  }
  return undefined;
}

/**
 * Ends a turn that has not ended the run. A worker wakes nobody while a lease is held, so the tickets are polled once
 * more after the release. The timer brings a coordinator back even if no worker ever reports.
 */
async function leave({ store, pace }: CoordinatorServices, { run, lease }: Turn, watch: Watch): Promise<void> {
  const { engine, poller } = watch;
  const id = await lease.release();
  const [{ tickets, ready }, { cancel }] = await Promise.all([poller.poll(), store.runs.require(run.id)]);
  if (tickets.length > 0 || hasNewRoom(watch, ready) || (cancel && !engine.status?.stop)) await store.wake(run.id);
  await lease.setTimer({ id, beats: poller.beats() });
  // As a timer, this is dropped if another turn comes first, so such wake-ups never multiply.
  if (poller.longPool.awaitsJob) await store.wake(run.id, { id, beats: [] }, Math.ceil(pace.heartbeatMs / 1000));
}
