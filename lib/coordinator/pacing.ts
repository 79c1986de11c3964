// The length of a turn: when the coordinator must leave a run that is still moving.

import type { RemainingMs } from '../runs/services.ts';
import type { CoordinatorServices } from './context.ts';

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
