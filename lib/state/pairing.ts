// Which item of an old list or set is which item of a new one.
import { diffArrays } from 'diff';
import { isArchive, isAsset, isBigNumber, isMap, isSecret, type Value, type ValueMap } from '../model/values.ts';

/** Past this many edits, lining two lists up is slow, and they are compared place by place. */
const MAX_EDITS = 500;

/** An item's index before and after. An item that was added or removed has only one of the two. */
export type Pair = [before: number | undefined, after: number | undefined];

/** Values have the same key if they have the same content, whether or not they are secret. */
export function contentKey(value: Value): string {
  if (isSecret(value)) return contentKey(value.value);
  if ((isAsset(value) || isArchive(value)) && value.hash) return `#${value.hash}`;
  if (Array.isArray(value)) return `[${value.map(contentKey)}]`;
  if (!isMap(value)) return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([key, item]) => `${JSON.stringify(key)}:${contentKey(item)}`)
    .sort()}}`;
}

/** This key also ignores order and empty values, both of which can change when an item is merely read again. */
function looseKey(value: Value): string {
  if (isSecret(value)) return looseKey(value.value);
  if (isBigNumber(value)) return contentKey(value.digits);
  if (value === null || value === '') return '';
  if (!Array.isArray(value) && !isMap(value)) return contentKey(value);
  const parts = Object.entries(value).flatMap(([name, item]) => {
    const key = looseKey(item);
    return key === '' ? [] : [Array.isArray(value) ? key : `${JSON.stringify(name)}:${key}`];
  });
  return parts.length === 0 ? '' : `(${parts.sort()})`;
}

/** What any of several items holds under each key. */
export function valuesByKey(items: ValueMap[]): Map<string, Value[]> {
  const byKey = new Map<string, Value[]>();
  for (const [key, value] of items.flatMap((item) => Object.entries(item))) {
    if (!byKey.get(key)?.push(value)) byKey.set(key, [value]);
  }
  return byKey;
}

export interface Matches {
  /** From an item's new index to its old index. */
  partners: Map<number, number>;
  removed: number[];
  added: number[];
}

/** Finds the items that both sides have, wherever they are. */
export function matchItems(before: Value[], after: Value[]): Matches {
  const partners = new Map<number, number>();
  const [removed, added] = [new Set(before.keys()), new Set(after.keys())];
  for (const keyOf of [contentKey, looseKey]) {
    const waiting = new Map<string, number[]>();
    for (const from of [...removed].reverse()) {
      const key = keyOf(before[from] ?? null);
      if (!waiting.get(key)?.push(from)) waiting.set(key, [from]);
    }
    for (const to of added) {
      const from = waiting.get(keyOf(after[to] ?? null))?.pop();
      if (from === undefined) continue;
      partners.set(to, from);
      removed.delete(from);
      added.delete(to);
    }
  }
  return { partners, removed: [...removed], added: [...added] };
}

export const inOrder = (before: number[], after: number[]): Pair[] =>
  Array.from({ length: Math.max(before.length, after.length) }, (_, at) => [before[at], after[at]]);

/** A changed item of a set shows as one item removed and another added, unless `asEdits` pairs what is left over. */
export function pairAsSet(before: Value[], after: Value[], asEdits: boolean): Pair[] {
  const { partners, removed, added } = matchItems(before, after);
  const rest = asEdits ? inOrder(removed, added) : [...inOrder(removed, []), ...inOrder([], added)];
  return [...[...partners].map(([to, from]): Pair => [from, to]), ...rest];
}

/** Keeps the longest run of items that stay. Between two of those, what went and what came are paired in order. */
export function pairAsList(before: Value[], after: Value[]): Pair[] {
  const byPlace = inOrder([...before.keys()], [...after.keys()]);
  const [old, now] = [before.map(looseKey), after.map(looseKey)];
  const hunks = diffArrays(old, now, { maxEditLength: MAX_EDITS });
  if (!hunks) return byPlace;
  const gaps: { went: number[]; came: number[] }[] = [];
  let [from, to, wasEdit] = [0, 0, false];
  for (const { added, removed, count } of hunks) {
    const isEdit = added || removed;
    if (!(isEdit && wasEdit)) gaps.push({ went: [], came: [] });
    for (let step = 0; step < count; step++) {
      if (!added) gaps.at(-1)?.went.push(from++);
      if (!removed) gaps.at(-1)?.came.push(to++);
    }
    wasEdit = isEdit;
  }
  const linedUp = gaps.flatMap(({ went, came }) => inOrder(went, came));
  const cost = (pairs: Pair[]): number => pairs.filter(([a = -1, b = -1]) => old[a] !== now[b]).length;
  // Among repeated items, lining up can find a match that explains the change no better than pairing by index does.
  return cost(linedUp) < cost(byPlace) ? linedUp : byPlace;
}
