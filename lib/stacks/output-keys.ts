// The keys of a stack's outputs, at any depth, so that one which has gone can be told from one whose value changed.
import { formatPath } from '../model/paths.ts';
import { isMap, isSecret, isUnknown, own, type Value, type ValueMap } from '../model/values.ts';

/** An output's name, and then keys inside it. A list is one value. */
export type KeyPath = string[];

export interface OutputKey {
  path: KeyPath;
  /** It is inside a secret, so it must not be stored or shown. */
  secret: boolean;
}

/** Every key that has a value other than null, each before those inside it. */
export function keysIn(outputs: ValueMap): OutputKey[] {
  const keys: OutputKey[] = [];
  const visit = (value: Value, path: KeyPath, secret: boolean): void => {
    const opened = isSecret(value) ? value.value : value;
    if (opened === null) return;
    if (path.length > 0) keys.push({ path, secret });
    for (const [key, item] of isMap(opened) ? Object.entries(opened as ValueMap) : [])
      visit(item, [...path, key], secret || isSecret(value));
  };
  visit(outputs, [], false);
  return keys;
}

/** The path as far as its first key that is missing or null. An unknown may hold anything, and so may a `masked` secret. */
export function missingPart(outputs: ValueMap, path: KeyPath, masked = false): KeyPath | undefined {
  let value: Value = outputs;
  for (const [index, key] of path.entries()) {
    const next: Value = (isMap(value) ? own(value as ValueMap, key) : undefined) ?? null;
    value = isSecret(next) ? next.value : next;
    if (isUnknown(value) || (masked && isSecret(next))) return undefined;
    if (value === null) return path.slice(0, index + 1);
  }
  return undefined;
}

/** Those of the keys that the outputs lack, as people write them. */
export function lostKeys(keys: KeyPath[], outputs: ValueMap, masked = false): string[] {
  const parts = keys.map((path) => missingPart(outputs, path, masked));
  return [...new Set(parts.flatMap((part) => (part ? formatPath(part) : [])))];
}
