// A coordinator stays with its run for as long as news keeps coming. So that a few busy runs cannot keep all the
// coordinators from the rest, it goes to the back of the queue now and then when there are more runs than coordinators.
import type { Services } from '../runs/services.ts';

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
