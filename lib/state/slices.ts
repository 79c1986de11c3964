// Work on a big state comes in slices. A coordinator that did seconds of it at once would not renew its lease,
// and others would take the run over and start the same work again.
import { setImmediate as nextTurn } from 'node:timers/promises';

/** Work that yields every few tens of milliseconds. */
export type Sliced<T> = Generator<void, T>;

/** An ordinary state is done within this many slices, and so never waits for the event loop. */
const SLICES_AT_ONCE = 8;

export function atOnce<T>(work: Sliced<T>): T {
  for (let step = work.next(); ; step = work.next()) if (step.done) return step.value;
}

/** Lets timers and the network run between slices. */
export async function inTurns<T>(work: Sliced<T>): Promise<T> {
  for (let slices = 1, step = work.next(); ; slices++, step = work.next()) {
    if (step.done) return step.value;
    if (slices >= SLICES_AT_ONCE) await nextTurn();
  }
}
