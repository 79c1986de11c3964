// Marks the parts of a value that must be secret: those at the same path as a secret input, and those that hold a
// secret's text. Providers, sessions and the engine all use these rules.

import {
  childValues,
  containsSecret,
  isArchive,
  isAsset,
  isBigNumber,
  isMap,
  isSecret,
  mapValues,
  own,
  sameValue,
  secret,
  type Value,
  type ValueMap,
} from '../model/values.ts';
import { MIN_EMBEDDED_LENGTH } from './secret-texts.ts';

export interface SecretFinder {
  isIn(text: string): boolean;
}

/** A number with fewer digits is probably a port, a count or a size, even if it happens to equal a secret. */
const MIN_NUMBER_LENGTH = 6;

/** Whether a value holds a secret's text in a place that cannot be marked by itself, such as a key of a map. */
function holdsText(value: Value, texts: SecretFinder): boolean {
  if (typeof value === 'string') return texts.isIn(value);
  if (typeof value === 'number') return String(value).length >= MIN_NUMBER_LENGTH && texts.isIn(String(value));
  if (isBigNumber(value)) return texts.isIn(value.digits);
  if (isAsset(value)) return holdsText(value.text ?? value.uri ?? null, texts);
  if (isArchive(value))
    return [value.uri ?? null, ...Object.values(value.assets ?? {})].some((each) => holdsText(each, texts));
  return isMap(value) && Object.keys(value).some((key) => key.length >= MIN_EMBEDDED_LENGTH && texts.isIn(key));
}

/** Marks what is secret at the same place in `input`, and whatever holds a secret's text. */
export function markValue(value: Value, input: Value | undefined, texts: SecretFinder): Value {
  if (value === null || isSecret(value)) return value;
  if (isSecret(input) || holdsText(value, texts)) return secret(value);
  if (isMap(value) && (isMap(input) || !containsSecret(input ?? null))) {
    return mapValues(value, (item, key) => markValue(item, isMap(input) ? own(input, key) : undefined, texts));
  }
  const hadSecret = containsSecret(input ?? null);
  if (!Array.isArray(value)) return hadSecret ? secret(value) : value;
  // A provider may reorder a list, so items are paired by index only where that cannot have happened. Otherwise each
  // secret of the input must be found by its text, or else the whole list is marked.
  const inPlace = Array.isArray(input) && (sameValue(value, input) || (value.length === 1 && input.length === 1));
  const marked = value.map((item, index) => markValue(item, inPlace ? input[index] : undefined, texts));
  if (inPlace || !hadSecret) return marked;
  const found = new Set(secretsIn(marked));
  return secretsIn(input ?? null).every((each) => found.has(each)) ? marked : secret(value);
}

/** The secrets in a value, each as JSON. */
function secretsIn(value: Value): string[] {
  if (isSecret(value)) return [JSON.stringify(value.value)];
  return childValues(value).flatMap(secretsIn);
}

/** The keys in `named` are marked secret whatever their values hold. */
export function markSecrets(values: ValueMap, inputs: ValueMap, texts: SecretFinder, named: string[] = []): ValueMap {
  return mapValues(values, (value, key) =>
    named.includes(key) && value !== null ? secret(value) : markValue(value, own(inputs, key), texts),
  );
}

/** Marks each value that is secret at the same path in one of `sources`. */
export function markLike(values: ValueMap, ...sources: ValueMap[]): ValueMap {
  return sources.reduce((marked, source) => markSecrets(marked, source, { isIn: () => false }), values);
}
