// The SHA-256 hashes by which things are named and compared.
import { hash } from 'node:crypto';
import { isMap } from '../model/values.ts';

/** In hexadecimal. */
export const sha256Of = (data: string | Uint8Array): string => hash('sha256', data);

/** Equal values have the same hash, whatever the order of their keys. */
export function hashOfJson(value: unknown): string {
  const sortKeys = (_key: string, each: unknown): unknown =>
    isMap(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each;
  return sha256Of(JSON.stringify(value, sortKeys));
}

/** An id in the form of a UUID. The same seed always gives the same id. */
export const uuidFrom = (seed: string): string =>
  sha256Of(seed).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');

/** Makes an id of 22 characters that is the same whenever its parts are. The hash is not keyed, so no part may be a secret. */
export const stableId = (...parts: (string | number)[]): string => sha256Of(JSON.stringify(parts)).slice(0, 22);
