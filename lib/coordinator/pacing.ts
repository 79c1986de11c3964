// When a coordinator looks at its tickets. A look that finds nothing is a wasted read, and a late one holds up the run.
import type { Services } from '../runs/services.ts';

const MIN_GAP_MS = 2;
const MAX_GAP_MS = 200;
/** A slow step says little about the next, so the first look comes no later than this. */
const MAX_FIRST_GAP_MS = 60;
/** The first look comes a little before news is expected, so that a run which speeds up is noticed. */
const EARLINESS = 0.85;
/** After that, news is heard at most this share of its wait late. */
const LATENESS = 0.3;

export class PollPace {
  #usualWaitMs = 10;

  /** How long to sleep before the next look. The first of a wait has no `waitedMs`. */
  gapMs(waitedMs?: number): number {
    const gapMs = waitedMs === undefined ? this.#usualWaitMs * EARLINESS : waitedMs * LATENESS;
    return Math.min(Math.max(gapMs, MIN_GAP_MS), MAX_GAP_MS);
  }

  /** A look that began after this long found news. */
  heard(waitedMs: number): void {
    // One slow step moves it only so far.
    const boundedMs = Math.min(Math.max(waitedMs, MIN_GAP_MS), 2 * this.#usualWaitMs, MAX_FIRST_GAP_MS);
    this.#usualWaitMs = (this.#usualWaitMs + boundedMs) / 2;
  }
}

// A coordinator stays with its run for as long as news keeps coming. So that a few busy runs cannot keep all the
// coordinators from the rest, it goes to the back of the queue now and then when there are more runs than coordinators.

const LEAST_TURN_MS = 5_000;
/** Taking a big run up again is slow, so its turns are longer: changing over costs about a tenth of the time. */
const TURN_TO_START_RATIO = 10;

/** Call once the run has been taken up, which began at `sinceMs`. */
export function givingWayRule(
  { store, clock, coordinators }: Services & { coordinators?: number },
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
