// The loop of one turn: the engine decides, the decision is appended to the journal, its tickets are sent, and the
// coordinator waits for news of them. The loop goes on until the run ends, the news dries up, or it is time to leave.

import type { Decider, News } from '../engine/engine.ts';
import type { TicketNews } from '../engine/tickets/dispatcher.ts';
import { keysTable } from '../runs/journal/setup.ts';
import type { RunEnd } from '../store/runs.ts';
import type { CoordinatorServices, Turn } from './context.ts';
import { giveWayRule, PollPace } from './pacing.ts';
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
  const { engine, diagnostics } = await startEngine(services, turn);
  const keys = keysTable(journal.ledger);
  const sender = new TicketSender(store, turn, keys);
  const poller = new TicketPoller(services, turn, engine, keys);
  const pollPace = new PollPace();
  // The first decision includes the news that is already waiting, so that even the shortest turn moves the run on. But
  // a run on which coordinators keep failing is stopped first, since reading its tickets may be what fails.
  const waiting = engine.status && (turn.recourse === 'go on' || engine.status.stop) ? await poller.poll() : {};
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
    // Write ahead: no worker may hear of a ticket that the journal does not hold.
    await sender.makeKeys(tickets);
    await journal.append(lease.owner, events);
    await sender.send(tickets);
    await journal.snapshotIfDue();
    // The coordinator lingers for more news only while the run is moving. Every new turn reads a slow step's claim
    // again, so news counts only if it led to a journal entry.
    const heardSomethingNew = Boolean(news.tickets?.length) && journal.length > entries;
    const linger: boolean = tickets.some(({ resent }) => !resent) || events.length > 0 || heardSomethingNew;
    mustGiveWay ??= giveWayRule(services, turn.startedAtMs);
    if (turn.mustHandOver() || (await mustGiveWay())) break;
    news = await awaitNews(services, turn, engine, poller, linger ? pollPace : undefined);
  }
  await leave(services, turn, engine, poller);
  return undefined;
}

const isOnlyClaims = ({ results, letters, closed }: TicketNews): boolean =>
  results.length === 0 && letters?.length === 0 && !closed;

/**
 * Polls the open tickets until there is something for the engine to decide. Returns undefined if nothing comes for a
 * while, or if this coordinator has to leave. Without a `pollPace` it polls just once, at once.
 */
async function awaitNews(
  { clock, pace }: CoordinatorServices,
  turn: Turn,
  engine: Decider,
  poller: TicketPoller,
  pollPace: PollPace | undefined,
): Promise<News | undefined> {
  const sinceMs = clock.nowMs();
  const tickets: TicketNews[] = [];
  let gapMs = pollPace?.gapMs();
  while (!turn.lease.lost) {
    if (gapMs) await clock.sleep(gapMs);
    const waitedMs = clock.nowMs() - sinceMs;
    const { tickets: fresh, resend } = await poller.poll();
    tickets.push(...fresh);
    const nowMs = clock.nowMs();
    const cancel = turn.lease.run.cancel !== undefined && !engine.status?.stop;
    const isLastPoll = !pollPace || nowMs - sinceMs >= pace.lingerMs || turn.mustHandOver();
    const mayHoldClaims = !isLastPoll && waitedMs < CLAIM_HOLD_MS && tickets.every(isOnlyClaims);
    if ((tickets.length > 0 && !mayHoldClaims) || resend.length > 0 || cancel) {
      pollPace?.heard(waitedMs);
      return { nowMs, tickets, resend, cancel };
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
async function leave(
  { store }: CoordinatorServices,
  { run, lease }: Turn,
  engine: Decider,
  poller: TicketPoller,
): Promise<void> {
  const id = await lease.release();
  const [{ tickets }, { cancel }] = await Promise.all([poller.poll(), store.runs.require(run.id)]);
  if (tickets.length > 0 || (cancel && !engine.status?.stop)) await store.wake(run.id);
  await lease.setTimer({ id, beats: poller.beats() });
}
