// What differs between two sets of properties, by path, with secrets masked.
import type { BeforeAndAfter, PropertyChange } from '../model/events.ts';
import { type Path, parsePath, pathsOverlap, WILDCARD } from '../model/paths.ts';
import {
  containsSecret,
  isMap,
  isSecret,
  isUnknown,
  mapValues,
  mask,
  own,
  sameValue,
  secret,
  UNKNOWN,
  type Value,
  type ValueMap,
} from '../model/values.ts';
import { inOrder, matchItems, type Pair, pairAsList, pairAsSet, valuesByKey } from './pairing.ts';

const isAbsent = (value: Value | undefined): value is null | undefined => value === undefined || value === null;
const isBlank = (value: Value | undefined): boolean =>
  isAbsent(value) || (Array.isArray(value) ? value.length === 0 : isMap(value) && Object.keys(value).length === 0);

/** Builds a pattern that has a secret at each path where any of these values has one, and nothing else. */
function secrecyOf(values: Value[]): Value {
  const hiding = values.filter(containsSecret);
  if (hiding.length === 0) return null;
  if (hiding.every(Array.isArray)) return [secrecyOf(hiding.flat())];
  if (!hiding.every(isMap)) return secret(UNKNOWN);
  return Object.fromEntries([...valuesByKey(hiding)].map(([key, items]) => [key, secrecyOf(items)]));
}

/** Items of a list can move. An item with no partner is therefore masked against every item that the other side has left over. */
function maskItems(items: Value[], others: Value[]): Value[] {
  const { partners, removed } = matchItems(others, items);
  const strangers = secrecyOf(removed.map((at) => others[at] ?? null));
  return items.map((item, at) =>
    maskAgainst(item, others[partners.get(at) ?? -1] ?? (partners.has(at) ? null : strangers)),
  );
}

/** Masks a value, also wherever `other` is secret: the value there may be the same secret, or an earlier version of it. */
export function maskAgainst(value: Value, other: Value | undefined): Value {
  if (isUnknown(value) || !containsSecret(other ?? null)) return mask(value);
  if (isMap(value) && isMap(other)) return mapValues(value, (item, key) => maskAgainst(item, own(other, key)));
  return Array.isArray(value) && Array.isArray(other) && containsSecret(value) ? maskItems(value, other) : secret(null);
}

export function maskBothSides(before: ValueMap, after: ValueMap): BeforeAndAfter {
  const show = (side: ValueMap, other: ValueMap): ValueMap =>
    Object.fromEntries(Object.entries(maskAgainst(side, other) as ValueMap).filter(([key]) => !key.startsWith('__')));
  return { before: show(before, after), after: show(after, before) };
}

/** What a plan shows of a change to one resource. */
/** Marks the changes that lie at or inside a path of the option `hideDiffs`. */
export function markHidden(changes: PropertyChange[], hideDiffs: string[] = []): PropertyChange[] {
  const patterns = hideDiffs.map(parsePath);
  return changes.map((change) => {
    const pattern = patterns.find((each) => each.length <= change.path.length && pathsOverlap(each, change.path));
    return pattern ? { ...change, hiddenUnder: change.path.slice(0, pattern.length) } : change;
  });
}

export interface ShownChange {
  changes: PropertyChange[];
  values?: BeforeAndAfter;
}

/** Both sides of a change. If no property changes, both are the stored inputs. What the record keeps secret is masked too. */
export function valuesToShow(
  record: { inputs?: ValueMap; outputs?: ValueMap } | undefined,
  inputs: ValueMap,
  { changes, values }: ShownChange,
): BeforeAndAfter | undefined {
  if (!record || (!values && changes.length > 0)) return undefined;
  const stored = maskBothSides(record.inputs ?? {}, inputs).before;
  const hide = (side: ValueMap): ValueMap => maskAgainst(side, record.outputs) as ValueMap;
  return { before: hide(values?.before ?? stored), after: hide(values?.after ?? stored) };
}

/** A masked change, with the real values beside it. */
export interface Difference {
  change: PropertyChange;
  before: Value | undefined;
  after: Value | undefined;
}

export interface Comparison {
  /** The paths of the lists that are really sets. A wildcard stands for any item or key. */
  sets?: Path[];
  /** Pairs items by their place, so that a change shows inside an item. The paths that users write count items so. */
  asEdits?: boolean;
}

const isSetAt = (sets: Path[], path: Path): boolean =>
  sets.some((set) => set.length === path.length && pathsOverlap(set, path));

function pairItems(
  path: Path,
  before: Value[],
  after: Value[],
  { sets = [], asEdits = false }: Comparison,
): Pair[] | undefined {
  if (isSetAt(sets, path)) return pairAsSet(before, after, asEdits);
  if (containsSecret(before) !== containsSecret(after)) return undefined;
  return asEdits ? inOrder([...before.keys()], [...after.keys()]) : pairAsList(before, after);
}

/** The path of an item has its new index, or its old index if the item was removed. */
export function differencesBetween(old: ValueMap, now: ValueMap, comparison: Comparison = {}): Difference[] {
  const found: Difference[] = [];
  type Side = Value | undefined;
  /** `shown` are the two values as they may be shown, once a list has been masked as a whole. */
  function collect(path: Path, before: Side, after: Side, shown: [Side, Side]): void {
    if ((isBlank(before) && isBlank(after)) || sameValue(before, after)) return;
    const part = (side: Side, key: Path[number] | undefined): Side =>
      key === undefined || isAbsent(side) ? undefined : isSecret(side) ? side : own(side as ValueMap, String(key));
    const into = (from: Path[number] | undefined, to: Path[number] | undefined, masked: [Side, Side]): void =>
      collect([...path, to ?? from ?? 0], part(before, from), part(after, to), [
        part(masked[0], from),
        part(masked[1], to),
      ]);
    if (isMap(before) && isMap(after)) {
      const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])].sort();
      for (const key of keys) if (path.length > 0 || !key.startsWith('__')) into(key, key, shown);
      return;
    }
    const [was, is] = [shown[0] ?? before, shown[1] ?? after];
    if (Array.isArray(before) && Array.isArray(after)) {
      const pairs = pairItems(path, before, after, comparison);
      if (pairs) {
        const masked: [Side, Side] = [shown[0] ?? maskItems(before, after), shown[1] ?? maskItems(after, before)];
        for (const [from, to] of pairs) into(from, to, masked);
        return;
      }
    }
    const change = {
      path,
      ...(isAbsent(before) ? {} : { before: maskAgainst(was ?? null, after) }),
      ...(isAbsent(after) ? {} : { after: maskAgainst(is ?? null, before) }),
    };
    found.push({ change, before, after });
  }
  collect([], old, now, [undefined, undefined]);
  return found;
}

/** Marks the changes that force a replacement. `paths` come from the provider, which counts the items of a list by index. */
export function markForcing(changes: PropertyChange[], paths: Path[], sets: Path[] = []): PropertyChange[] {
  const forcing = new Set<PropertyChange>();
  for (const whole of paths) {
    // The items of a set have no index, so a path into a set means the whole set.
    const setAt = whole.findIndex((_, length) => isSetAt(sets, whole.slice(0, length)));
    const path = setAt < 0 ? whole : whole.slice(0, setAt);
    const direct = changes.filter((change) => pathsOverlap(path, change.path));
    // If nothing has changed at the path itself, its item has shifted because another came or went before it.
    const shifting = ({ path: at, before, after }: PropertyChange): boolean =>
      (before === undefined || after === undefined) &&
      typeof at.at(-1) === 'number' &&
      pathsOverlap(at.slice(0, -1), path);
    for (const change of direct.length > 0 ? direct : changes.filter(shifting)) forcing.add(change);
  }
  return changes.map((change) => (forcing.has(change) ? { ...change, forcesReplacement: true } : change));
}

export function diffProperties(
  before: ValueMap,
  after: ValueMap,
  replacePaths: Path[] = [],
  comparison: Comparison = {},
): PropertyChange[] {
  const changes = differencesBetween(before, after, comparison).map(({ change }) => change);
  // Null against empty is no change worth showing, unless it is what forces the replacement.
  for (const path of replacePaths.filter(
    (each) => each.length === 1 && !changes.some((change) => pathsOverlap(each, change.path)),
  )) {
    const [old = null, now = null] = [before, after].map((side) => own(side, String(path[0])));
    if (!sameValue(old, now) && isBlank(old) && isBlank(now)) changes.push({ path, before: old, after: now });
  }
  return markForcing(changes, replacePaths, comparison.sets);
}

function keepOld(path: Path, value: Value | undefined, old: Value | undefined): Value | undefined {
  const [segment, ...rest] = path;
  if (segment === undefined) return old;
  if (isSecret(value) || isSecret(old)) {
    const kept = keepOld(path, isSecret(value) ? value.value : value, isSecret(old) ? old.value : old);
    return kept === undefined ? kept : secret(kept);
  }
  if (Array.isArray(value) && Array.isArray(old)) {
    if (segment === WILDCARD && rest.length === 0) return old;
    const covers = (index: number): boolean => index < old.length && (segment === WILDCARD || segment === index);
    return value.map((item, index) => (covers(index) ? (keepOld(rest, item, old[index]) ?? null) : item));
  }
  const [now, then] = [value ?? {}, old ?? {}];
  if (!isMap(now) || !isMap(then) || typeof segment === 'number') return value;
  const entries = [...new Set([...Object.keys(now), ...Object.keys(then)])].flatMap((key): [string, Value][] => {
    const item = segment === WILDCARD || segment === key ? keepOld(rest, own(now, key), own(then, key)) : own(now, key);
    return item === undefined ? [] : [[key, item]];
  });
  return isAbsent(value) && entries.length === 0 ? value : Object.fromEntries(entries);
}

/** New inputs, with what is at each ignored path put back as it was. */
export function ignoreChanges(inputs: ValueMap, old: ValueMap, paths: string[] = []): ValueMap {
  return paths.reduce((kept, path) => keepOld(parsePath(path), kept, old) as ValueMap, inputs);
}
