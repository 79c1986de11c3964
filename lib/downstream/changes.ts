// Which of another stack's outputs change for a reader.
import { bigNumbersAsText } from '../model/checkpoint.ts';
import type { ChangedOutput, ChangedRead } from '../model/downstream.ts';
import {
  containsSecret,
  containsUnknown,
  isUnknown,
  mapChildren,
  own,
  reveal,
  sameValue,
  type Value,
  type ValueMap,
} from '../model/values.ts';
import { share } from '../runs/references.ts';
import type { Sight } from '../store/triggers.ts';

/** The room for the names of one reader's changed outputs, which keeps a walk within one item. */
const MAX_NAMED_CHARACTERS = 1_200;
/** What each name costs besides its letters. */
const ENTRY_CHARACTERS = 20;
const GRAVEST_FIRST: ChangedOutput['change'][] = ['removed', 'withheld', 'unknown', 'changed', 'added'];

/** How a stack reads another. Without `names` it may read any output. */
export interface Reading {
  sight: Sight;
  names?: string[];
}

const withUnknownsAlike = (value: Value): Value =>
  isUnknown(value) ? '\0unknown' : mapChildren(value, withUnknownsAlike);

/** Whether a value is secret counts too, because secrecy spreads to whatever uses the value. */
function isSame(old: Value, now: Value, unknownsAlike: boolean): boolean {
  const [left, right] = [old, now].map((value) => bigNumbersAsText(reveal(value)));
  if (containsSecret(old) !== containsSecret(now)) return false;
  return unknownsAlike
    ? sameValue(withUnknownsAlike(left ?? null), withUnknownsAlike(right ?? null))
    : sameValue(left, right);
}

/** An unknown may turn out to be anything, so it counts as a change unless `unknownsAlike` is set. */
export function changedFor(
  { sight, names }: Reading,
  before: ValueMap,
  after: ValueMap,
  { unknownsAlike = false } = {},
): ChangedOutput[] {
  if (sight === 'none') return [];
  const [was, is] = [share(before, sight), share(after, sight)];
  const read = names ?? [...new Set([was, is].flatMap(({ outputs }) => Object.keys(outputs)))].sort();
  return read.flatMap((name): ChangedOutput[] => {
    const [old, now] = [own(was.outputs, name), own(is.outputs, name)];
    if (now === undefined)
      return old === undefined ? [] : [{ name, change: is.withheld?.includes(name) ? 'withheld' : 'removed' }];
    if (old !== undefined && isSame(old, now, unknownsAlike)) return [];
    if (containsUnknown(now)) return [{ name, change: 'unknown' }];
    return [{ name, change: old === undefined ? 'added' : 'changed' }];
  });
}

/** Keeps the names that fit, and counts the others. */
export function cutToRoom(reads: ChangedRead[]): ChangedRead[] {
  const rank = ({ change }: ChangedOutput): number => GRAVEST_FIRST.indexOf(change);
  return reads.map((read) => {
    let room = MAX_NAMED_CHARACTERS / reads.length;
    const fits = ({ name }: ChangedOutput): boolean => {
      room -= name.length + ENTRY_CHARACTERS;
      return room >= 0;
    };
    const outputs = read.outputs.toSorted((left, right) => rank(left) - rank(right)).filter(fits);
    return { ...read, outputs, more: read.outputs.length - outputs.length || undefined };
  });
}
