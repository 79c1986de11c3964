// How often one end of a ticket polls its record for what the other end has written.

const MIN_GAP_MS = 1;
/** Gaps stop growing at the first of these. After some seconds of waiting they grow on, slowly, to the second. */
const STEADY_GAP_MS = 100;
const MAX_GAP_MS = 500;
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
    return Math.min(Math.max(gapMs, MIN_GAP_MS), Math.max(STEADY_GAP_MS, (waitedMs ?? 0) / 50), MAX_GAP_MS);
  }

  /** Notes that a poll which began after this long found news. */
  heard(waitedMs: number): void {
    // The sample is capped, so that one slow step cannot move the estimate far.
    const boundedMs = Math.min(Math.max(waitedMs, MIN_GAP_MS), 2 * this.#usualWaitMs, MAX_FIRST_GAP_MS);
    this.#usualWaitMs = (this.#usualWaitMs + boundedMs) / 2;
  }
}
