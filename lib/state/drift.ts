// What counts as drift, and which of it has a part in a planned change.

import { bigNumbersAsText } from '../model/checkpoint.ts';
import type { PropertyChange } from '../model/events.ts';
import { type Path, pathsOverlap } from '../model/paths.ts';
import type { ResourceState } from '../model/provider.ts';
import {
  containsSecret,
  containsUnknown,
  isMap,
  isSecret,
  isUnknown,
  own,
  reveal,
  sameValue,
  type Value,
  type ValueMap,
} from '../model/values.ts';
import { differencesBetween } from './diff.ts';
import { idValue } from './secrecy.ts';

/** A resource before and after a read, each as one map. */
export interface Sides {
  before: ValueMap;
  after: ValueMap;
}

/** The outputs describe the live resource, so an input counts only where there is no output of its name. */
export function sidesOf(old: ResourceState, live: ResourceState): Sides {
  const isOutput = (key: string): boolean => Object.hasOwn(old.outputs, key) || Object.hasOwn(live.outputs, key);
  const flatten = (state: ResourceState): ValueMap => ({
    id: idValue(state),
    ...Object.fromEntries(Object.entries(state.inputs).filter(([key]) => !isOutput(key))),
    ...state.outputs,
  });
  const [before, after] = [flatten(old), flatten(live)];
  // A bridged plugin records a write-only value as a secret, under a name such as `passwordWo`, and cannot read it back.
  const writeOnly = Object.entries(before).filter(
    ([key, value]) => key.endsWith('Wo') && isSecret(value) && reveal(own(after, key) ?? null) === null,
  );
  return { before, after: { ...after, ...Object.fromEntries(writeOnly) } };
}

function valueAt(value: Value | undefined, [key, ...rest]: Path): Value | undefined {
  if (isSecret(value)) return valueAt(value.value, key === undefined ? [] : [key, ...rest]);
  if (key === undefined) return value;
  if (Array.isArray(value)) return valueAt(value[Number(key)], rest);
  return isMap(value) ? valueAt(own(value, String(key)), rest) : undefined;
}

/** Undefined stands for a missing key. A new key is a change even if its text is empty, as with an empty tag. */
function meansTheSame(left: Value | undefined, right: Value | undefined): boolean {
  const isUnset = (value: Value | undefined): value is null | undefined => value === undefined || value === null;
  if (left === '' || right === '') return [left, right].every((side) => side === '' || side === null);
  const [a, b] = [left, right].map((side) => (Array.isArray(side) && side.length === 0 ? null : side));
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => meansTheSame(item, b[index]));
  if (!(isUnset(a) || isMap(a)) || !(isUnset(b) || isMap(b))) return sameValue(a, b);
  return Object.keys({ ...a, ...b }).every((key) => meansTheSame(own(a ?? {}, key), own(b ?? {}, key)));
}

/** The changes are masked. A read often turns what was unset into something empty, or the reverse, and that is left out. */
export function driftBetween(sides: Sides, sets?: Path[]): PropertyChange[] {
  return differencesBetween(sides.before, sides.after, { sets }).flatMap(({ change, before, after }) => {
    const [old, now] = [before, after].map((value) =>
      value === undefined ? (change.path.length === 1 ? null : undefined) : bigNumbersAsText(reveal(value)),
    );
    return meansTheSame(old, now) ? [] : [change];
  });
}

/** Whether a resource's own plan, which was made for these `inputs`, undoes or overwrites what drifted at `path`. */
export function isPlannedAt(path: Path, planned: PropertyChange[], inputs: ValueMap): boolean {
  // Indexes are ignored, because the list may be a set, which a plan and a read can order differently.
  const listAt = path.findIndex((segment) => typeof segment === 'number');
  const stem = listAt < 0 ? path : path.slice(0, listAt);
  // What turns unknown is only an effect of the change, unless it is the program that gives the unknown.
  const isGiven = containsUnknown(own(inputs, String(path[0])) ?? null);
  return planned.some((change) => pathsOverlap(stem, change.path) && (isGiven || !isUnknown(change.after)));
}

function textsIn(value: Value | undefined): string[] {
  if (value === undefined || value === null || value === '' || isUnknown(value)) return [];
  const open = bigNumbersAsText(reveal(value));
  return typeof open === 'object' ? Object.values(open as ValueMap).flatMap(textsIn) : [String(open)];
}

export type DriftTest = (drifted: PropertyChange, sides: Sides) => boolean;

/**
 * Tells whether a value that changes from `old` to `now` follows what drifted at a path. A program says which
 * resources an input rests on and not which of their attributes, so this goes by the text that the two have in common.
 */
export function followsDrift(old: Value | undefined, now: Value | undefined): DriftTest {
  if (sameValue(old, now)) return () => false;
  const [oldText = '', newText = ''] = [old, now].map((value) => textsIn(value).join('\0'));
  return (drifted, sides) => {
    // An index in the path is right for only one side, so the path is followed only where the change is masked.
    const [lost = [], gained = []] = (['before', 'after'] as const).map((side) =>
      textsIn(containsSecret(drifted[side] ?? null) ? valueAt(sides[side], drifted.path) : drifted[side]),
    );
    const hadOld = lost.some((text) => oldText.includes(text));
    if (gained.length === 0) return hadOld;
    return gained.some((text) => newText.includes(text)) && (hadOld || old === undefined || lost.length === 0);
  };
}
