// The order in which the stacks of a walk take their turns.
import type { Stop } from '../store/walks.ts';

/** Sorts the stacks so that each comes after those that it reads, but for the one edge that closes each cycle. */
export function fromTheTop(starts: string[], readersOf: (id: string) => string[]): string[] {
  const [seen, finished] = [new Set<string>(), [] as string[]];
  const visit = (id: string): void => {
    if (seen.has(id)) return;
    seen.add(id);
    for (const reader of readersOf(id).toReversed()) visit(reader);
    finished.push(id);
  };
  for (const id of starts) visit(id);
  return finished.reverse();
}

export const isRunning = ({ stage }: Stop): boolean => stage === 'preview' || stage === 'baseline';

/** Gives a function that lists the stacks whose turn has come. The stops may change between calls, but not their edges. */
export function turnsIn(stops: Stop[]): () => Stop[] {
  const ancestors = stops.map(({ above }) => {
    const found = new Set(above);
    for (const at of found) for (const next of stops[at]?.above ?? []) found.add(next);
    return found;
  });
  // A stack waits until nothing above it can change any more, so one below a diamond is previewed once. The stacks of
  // a cycle are all above each other. They go one at a time, and each has its turn before any has another.
  const waitsFor = (stop: Stop, at: number, other: Stop, otherAt: number): boolean => {
    if (other.stage === 'rest' || otherAt === at || !ancestors[at]?.has(otherAt)) return false;
    if (isRunning(other) || !ancestors[otherAt]?.has(at)) return true;
    return (other.rounds - stop.rounds || otherAt - at) < 0;
  };
  return () =>
    stops.filter(
      (stop, at) => stop.stage === 'due' && !stops.some((other, otherAt) => waitsFor(stop, at, other, otherAt)),
    );
}
