// Finds the stacks that a preview's change may reach, from what each stack read when it was last deployed.
import { formatStackName, type StackName } from '../model/names.ts';
import { MAX_DOWNSTREAM_STACKS } from '../model/runs.ts';
import { plannedOutputsOf } from '../runs/assumed-plans.ts';
import { sightOf } from '../runs/references.ts';
import type { RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { TriggerStore, type Upstream } from '../store/triggers.ts';
import type { Stop, Walk } from '../store/walks.ts';
import { changedFor, type Reading } from './changes.ts';
import { fromTheTop } from './order.ts';

interface Reader {
  stack: StackRecord;
  upstream: Upstream;
}

/** `isChanged` says that the reader's program is not the one that `upstream` was learnt from. */
export async function readingOf(
  store: Store,
  { stack, upstream }: { stack: StackRecord; upstream?: Upstream },
  read: StackRecord,
  isChanged: boolean,
): Promise<Reading> {
  // The part of a program that was never applied may read other outputs.
  const names = isChanged || stack.deployed?.partial ? undefined : upstream?.outputs;
  return { sight: await sightOf(store, stack, read), names };
}

async function readersOf(store: Store, read: StackRecord): Promise<Reader[]> {
  const [records, name] = [store.open(TriggerStore), formatStackName(read.name)];
  const ids = (await records.readerIds(name)).filter((id) => id !== read.id);
  const [stacks, theirs] = await Promise.all([store.stacks.readMany(ids), records.getMany(ids)]);
  const readers = stacks.flatMap((stack, at) => {
    const upstream = theirs[at]?.reads.upstreams.find((each) => each.stack === name);
    return stack && !stack.removed && upstream ? [{ stack, upstream }] : [];
  });
  return readers.sort((left, right) => (formatStackName(left.stack.name) < formatStackName(right.stack.name) ? -1 : 1));
}

/**
 * Lays out the walk that begins at these previews. It goes no further than a stack that the caller may not preview, and
 * leaves out the readers that are known already to be untouched, since a stack can have thousands.
 */
export async function findStops(
  store: Store,
  sources: RunRecord[],
  mayPreview: (stack: StackName) => boolean,
): Promise<Pick<Walk, 'stops' | 'truncated'>> {
  const sourceOf = new Map(sources.map((run) => [run.stackId, run]));
  const found = new Map<string, StackRecord>();
  const readers = new Map<string, Reader[]>();
  let truncated: true | undefined;
  let next: StackRecord[] = [];
  const reached = new Set<string>();
  const reach = (stack: StackRecord): void => {
    if (reached.has(stack.id)) return;
    if (!found.has(stack.id) && found.size > MAX_DOWNSTREAM_STACKS) truncated = true;
    else {
      found.set(stack.id, stack);
      reached.add(stack.id);
      if (mayPreview(stack.name)) next.push(stack);
    }
  };

  for (const run of sources) found.set(run.stackId, await store.stacks.get(run.stackId));
  for (const run of sources) {
    const source = found.get(run.stackId) as StackRecord;
    const [{ before, after }, below] = await Promise.all([plannedOutputsOf(store, run), readersOf(store, source)]);
    readers.set(source.id, below);
    for (const reader of below) {
      const reading = await readingOf(store, reader, source, sourceOf.has(reader.stack.id));
      if (changedFor(reading, before, after).length > 0) reach(reader.stack);
    }
  }
  while (next.length > 0) {
    const level = next;
    next = [];
    const below = await Promise.all(level.map((stack) => readers.get(stack.id) ?? readersOf(store, stack)));
    for (const [at, { id }] of level.entries()) readers.set(id, below[at] ?? []);
    for (const { stack } of below.flat()) reach(stack);
  }

  const edges = new Map(
    [...readers].map(([id, below]) => [id, below.map(({ stack }) => stack.id).filter((each) => found.has(each))]),
  );
  const order = fromTheTop([...sourceOf.keys()], (id) => edges.get(id) ?? []);
  const stops = order.map((id): Stop => {
    const source = sourceOf.get(id);
    return {
      stackId: id,
      name: formatStackName((found.get(id) as StackRecord).name),
      above: order.flatMap((other, at) => (edges.get(other)?.includes(id) ? at : [])),
      source: source?.id,
      stage: 'due',
      rounds: source ? 1 : 0,
    };
  });
  return { stops, truncated };
}
