// One type for everything that flows between programs, providers and the state. It is plain JSON:
// a special value is an object tagged under Pulumi's signature key, so it crosses any wire unchanged.
import { z } from 'zod';
import { MAX_VALUE_DEPTH } from './limits.ts';

export const SIGNATURE = '4dabf18193072939515e22adb298388d';
export const SECRET_TAG = '1b47061264138c4ac30d75fd1eb44270';
export const ASSET_TAG = 'c44067f5952c0a294b673a41bacd8c17';
export const ARCHIVE_TAG = '0def7320c3a5731c473e5ecbe6d01bc7';
export const REFERENCE_TAG = '5cf8f73096256a8f31e491e813e4eb8e';

export type Secret = { [SIGNATURE]: typeof SECRET_TAG; value: Value };
export type Unknown = { [SIGNATURE]: 'unknown' };
/** A number that a double cannot hold exactly. */
export type BigNumber = { [SIGNATURE]: 'number'; digits: string };
/** An asset has one of `text`, `path` (relative to the bundle's root) and `uri`. */
export type Asset = { [SIGNATURE]: typeof ASSET_TAG; hash?: string; text?: string; path?: string; uri?: string };
/** An archive has one of `assets`, `path` (relative to the bundle's root) and `uri`. */
export type Archive = {
  [SIGNATURE]: typeof ARCHIVE_TAG;
  hash?: string;
  assets?: { [name: string]: Asset | Archive };
  path?: string;
  uri?: string;
};
export type ResourceReference = { [SIGNATURE]: typeof REFERENCE_TAG; urn: string; id?: string };

export type ValueMap = { [key: string]: Value };
type Special = Secret | Unknown | BigNumber | Asset | Archive | ResourceReference;
export type Value = null | boolean | number | string | Special | Value[] | ValueMap;

export const UNKNOWN: Unknown = Object.freeze({ [SIGNATURE]: 'unknown' });

function tagOf(value: unknown): unknown {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>)[SIGNATURE] : undefined;
}

export const isSecret = (value: unknown): value is Secret => tagOf(value) === SECRET_TAG;
export const isUnknown = (value: unknown): value is Unknown => tagOf(value) === 'unknown';
export const isBigNumber = (value: unknown): value is BigNumber => tagOf(value) === 'number';
export const isAsset = (value: unknown): value is Asset => tagOf(value) === ASSET_TAG;
export const isArchive = (value: unknown): value is Archive => tagOf(value) === ARCHIVE_TAG;
export const isReference = (value: unknown): value is ResourceReference => tagOf(value) === REFERENCE_TAG;

export function isMap(value: unknown): value is ValueMap {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && tagOf(value) === undefined;
}

export const bigNumber = (digits: string): BigNumber => ({ [SIGNATURE]: 'number', digits });

/** Marks a whole value secret. Marks inside it are dropped, so secrets never nest. */
export const secret = (value: Value): Secret => ({ [SIGNATURE]: SECRET_TAG, value: reveal(value) });

/**
 * Reads a key that a user chose. Inherited properties are ignored, so `constructor` and `__proto__` are ordinary keys.
 */
export function own<T>(map: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return map && Object.hasOwn(map, key) ? map[key] : undefined;
}

export function mapValues<T, U>(
  map: Readonly<Record<string, T>>,
  change: (value: T, key: string) => U,
): Record<string, U> {
  // Assignment is several times quicker than `fromEntries`, but assigning to `__proto__` would set the prototype.
  if (Object.hasOwn(map, '__proto__'))
    return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
  const changed: Record<string, U> = {};
  for (const key of Object.keys(map)) changed[key] = change(map[key] as T, key);
  return changed;
}

/** The items of a list or the values of a map. Any other value has no children. */
export function childValues(value: Value): Value[] {
  if (Array.isArray(value)) return value;
  return isMap(value) ? Object.values(value) : [];
}

/** Rebuilds a list or map with each child changed. Any other value is returned as it is. */
export function mapChildren(value: Value, change: (child: Value) => Value): Value {
  if (Array.isArray(value)) return value.map((child) => change(child));
  return isMap(value) ? mapValues(value, (child) => change(child)) : value;
}

/** Removes every secret mark. */
export function reveal(value: Value): Value {
  return isSecret(value) ? reveal(value.value) : mapChildren(value, reveal);
}

/** Empties every secret and keeps its mark, for events and displays. */
export function mask(value: Value): Value {
  return isSecret(value) ? secret(null) : mapChildren(value, mask);
}

/**
 * Makes each unknown null. A provider may wrongly leave one after a change, and the resource must still be recorded.
 */
export function withoutUnknowns(values: ValueMap): ValueMap {
  const settle = (value: Value): Value => {
    if (isUnknown(value)) return null;
    return isSecret(value) ? secret(settle(value.value)) : mapChildren(value, settle);
  };
  return mapValues(values, settle);
}

function contains(value: Value, test: (value: Value) => boolean): boolean {
  if (test(value)) return true;
  if (isSecret(value)) return contains(value.value, test);
  return childValues(value).some((child) => contains(child, test));
}

export const containsSecret = (value: Value): boolean => contains(value, isSecret);
export const containsUnknown = (value: Value): boolean => contains(value, isUnknown);

/**
 * Compares content. Key order and secret marks are ignored, assets are compared by hash, and an unknown equals nothing.
 */
export function sameValue(left: Value | undefined, right: Value | undefined): boolean {
  if (isSecret(left)) return sameValue(left.value, right);
  if (isSecret(right)) return sameValue(left, right.value);
  // A BigNumber whose digits are how some double prints is read back from a checkpoint as that double.
  if (isBigNumber(left) && typeof right === 'number') return left.digits === String(right);
  if (isBigNumber(right) && typeof left === 'number') return right.digits === String(left);
  if (typeof left !== 'object' || typeof right !== 'object' || left === null || right === null) return left === right;
  if (isUnknown(left) || tagOf(left) !== tagOf(right) || Array.isArray(left) !== Array.isArray(right)) return false;
  const [a, b] = [left as ValueMap, right as ValueMap];
  if ((isAsset(left) || isArchive(left)) && a.hash && b.hash) return a.hash === b.hash;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => sameValue(a[key], own(b, key)));
}

function isValue(value: unknown, depth: number, stored = false): boolean {
  if (typeof value !== 'object') return ['string', 'boolean'].includes(typeof value) || Number.isFinite(value);
  if (value === null) return true;
  if (stored && isSecret(value) && typeof (value as ValueMap).ciphertext === 'string') return true;
  // Making a value secret does not make it deeper.
  if (isSecret(value) && !isSecret(value.value)) return isValue(value.value, depth);
  if (isBigNumber(value)) return typeof value.digits === 'string';
  if (depth > MAX_VALUE_DEPTH) return false;
  if (isSecret(value)) return isValue(value.value, depth + 1);
  return Object.values(value).every((child) => isValue(child, depth + 1, stored));
}

const notAValue = `expected JSON nested at most ${MAX_VALUE_DEPTH} levels deep`;
export const ValueSchema = z.custom<Value>((value) => isValue(value, 0), notAValue);
export const ValueMapSchema = z.custom<ValueMap>((value) => isMap(value) && isValue(value, 0), notAValue);
/** In a stored checkpoint a secret holds `ciphertext` in place of its value. */
export const StoredValueSchema = z.custom<Value>((value) => isValue(value, 0, true), notAValue);
export const StoredValueMapSchema = z.custom<ValueMap>((value) => isMap(value) && isValue(value, 0, true), notAValue);

/** Maps the first check of each `mapOf` to the schema of its items, which is needed to generate a JSON Schema. */
export const MAP_ITEMS = new WeakMap<object, z.ZodType>();

/** The schema of a map whose keys users choose. z.record would drop a key named `__proto__`. */
export function mapOf<T>(item: z.ZodType<T>): z.ZodType<Record<string, T>> {
  const isObject = z.custom<object>(
    (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
    'expected a map',
  );
  MAP_ITEMS.set(isObject, item);
  return isObject
    .transform((map) => Object.entries(map))
    .pipe(z.array(z.tuple([z.string(), item])))
    .transform((entries) => Object.fromEntries(entries));
}
