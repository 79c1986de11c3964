// The timing of a turn: how often the coordinator polls its tickets, and when it must leave a run that is still moving.

import type { RemainingMs } from '../runs/services.ts';
import type { CoordinatorServices } from './context.ts';

const MIN_GAP_MS = 2;
const MAX_GAP_MS = 200;
/** One slow step says little about the next, so the first poll of a wait never comes later than this. */
const MAX_FIRST_GAP_MS = 60;
/** The first poll comes at this share of the usual wait. Being a little early, it notices a run that speeds up. */
const EARLINESS = 0.85;
/** Each further gap is this share of the time waited so far, which bounds how late news is heard. */
const LATENESS = 0.3;

/** Learns how long news usually takes. A poll that finds nothing is a wasted read, and a late poll holds up the run. */
export class PollPace {
  #usualWaitMs = 10;

  /** How long to sleep before the next poll. The first poll of a wait passes no `waitedMs`. */
  gapMs(waitedMs?: number): number {
    const gapMs = waitedMs === undefined ? this.#usualWaitMs * EARLINESS : waitedMs * LATENESS;
    return Math.min(Math.max(gapMs, MIN_GAP_MS), MAX_GAP_MS);
  }

  /** Notes that a poll which began after this long found news. */
  heard(waitedMs: number): void {
    // The sample is capped, so that one slow step cannot move the estimate far.
    const boundedMs = Math.min(Math.max(waitedMs, MIN_GAP_MS), 2 * this.#usualWaitMs, MAX_FIRST_GAP_MS);
    this.#usualWaitMs = (this.#usualWaitMs + boundedMs) / 2;
  }
}

/** Call this as an invocation starts. The function that it returns says when the time limit is too near to go on. */
export function handOverRule(remainingMs: RemainingMs): () => boolean {
  const marginMs = Math.min(30_000, remainingMs() * 0.3);
  return () => remainingMs() < marginMs;
}

const LEAST_TURN_MS = 5_000;
/** A big run is slow to load, so its turns are longer. Loading then takes about a tenth of the time. */
const TURN_TO_START_RATIO = 10;

/**
 * A coordinator stays with its run for as long as news keeps coming, so a few busy runs could keep every coordinator
 * from the other runs. The function that this returns says when to leave and go to the back of the runs queue: once the
 * turn has lasted a while, if there are more active runs than coordinators.
 *
 * Call this after the turn's first decision. The time since `sinceMs` is taken as the cost of loading the run.
 */
export function giveWayRule(
  { store, clock, coordinators }: CoordinatorServices,
  sinceMs: number,
): () => Promise<boolean> {
  const turnMs = Math.max(LEAST_TURN_MS, TURN_TO_START_RATIO * (clock.nowMs() - sinceMs));
  let dueAtMs = clock.nowMs() + turnMs;
  return async () => {
    if (coordinators === undefined || clock.nowMs() < dueAtMs) return false;
    dueAtMs = clock.nowMs() + LEAST_TURN_MS;
    return (await store.runs.activeIds()).length > coordinators;
  };
}
