// Lists the keys of a stack's outputs at every depth, so that an output that has gone can be told from one whose value
// has only changed.
import { formatPath } from '../model/paths.ts';
import { isMap, isSecret, isUnknown, own, type Value, type ValueMap } from '../model/values.ts';

/** An output's name, followed by the keys that lead into it. A list counts as one value. */
export type KeyPath = string[];

export interface OutputKey {
  path: KeyPath;
  /** The key is inside a secret, so it must not be stored or shown. */
  secret: boolean;
}

/** Lists every key whose value is not null. A key comes before the keys inside it. */
export function keysIn(outputs: ValueMap): OutputKey[] {
  const keys: OutputKey[] = [];
  const visit = (value: Value, path: KeyPath, secret: boolean): void => {
    const opened = isSecret(value) ? value.value : value;
    if (opened === null) return;
    if (path.length > 0) keys.push({ path, secret });
    for (const [key, item] of isMap(opened) ? Object.entries(opened) : [])
      visit(item, [...path, key], secret || isSecret(value));
  };
  visit(outputs, [], false);
  return keys;
}

/**
 * Returns the path up to its first key that is missing or null, or undefined if there is no such key. An unknown value
 * may hold anything, so nothing is missing from it. With `masked`, the same goes for a secret.
 */
export function missingPart(outputs: ValueMap, path: KeyPath, masked = false): KeyPath | undefined {
  let value: Value = outputs;
  for (const [index, key] of path.entries()) {
    const next: Value = (isMap(value) ? own(value, key) : undefined) ?? null;
    value = isSecret(next) ? next.value : next;
    if (isUnknown(value) || (masked && isSecret(next))) return undefined;
    if (value === null) return path.slice(0, index + 1);
  }
  return undefined;
}

/** Returns the keys that the outputs lack, written as property paths. */
export function lostKeys(keys: KeyPath[], outputs: ValueMap, masked = false): string[] {
  const parts = keys.map((path) => missingPart(outputs, path, masked));
  return [...new Set(parts.flatMap((part) => (part ? formatPath(part) : [])))];
}
