// Finds upstream outputs that a stack was deployed with and that have since gone. A program may read a missing output
// as null or fall back on a default, and then replace or delete the resources that used it. So no trigger applies such
// a change without approval.
import type { ValueMap } from '../../model/values.ts';
import { type KeyPath, keysIn, lostKeys, type OutputKey } from '../../stacks/output-keys.ts';
import type { Reads, Upstream } from '../../store/triggers.ts';
import type { Digester } from './digests.ts';

/** The room for the keys of all of a stack's upstreams together, which keeps the trigger record small. */
const MAX_KEY_CHARACTERS = 50_000;
const MAX_NAMED = 10;

type Keys = Pick<Upstream, 'keys' | 'secretKeys'>;

const digestsOf = (keys: OutputKey[], digest: Digester): string[] =>
  digest(
    {},
    keys.map(({ path }) => JSON.stringify(path)),
  );

/**
 * Returns the keys that lead to a path which the program reads, or lie inside one. Without `paths`, it returns all
 * keys.
 */
export function keysRead(values: ValueMap, paths: KeyPath[] | undefined): OutputKey[] {
  if (!paths) return keysIn(values);
  const prefixesOf = (path: KeyPath): string[] => path.map((_, at) => JSON.stringify(path.slice(0, at + 1)));
  const [onTheWay, read] = [new Set(paths.flatMap(prefixesOf)), new Set(paths.map((path) => JSON.stringify(path)))];
  return keysIn(values).filter(
    ({ path }) => onTheWay.has(JSON.stringify(path)) || prefixesOf(path).some((prefix) => read.has(prefix)),
  );
}

/**
 * Prepares one upstream's keys for the record, whose room is split into `shares` equal parts. Keys that do not fit are
 * left out, the deepest first. A key inside a secret is stored only as a digest.
 */
export function recordKeys(found: OutputKey[], digest: Digester, shares: number): Keys {
  let kept = [...new Map(found.map((key) => [JSON.stringify(key.path), key])).values()];
  for (let depth = kept.reduce((most, { path }) => Math.max(most, path.length), 1); depth > 0; depth--) {
    kept = kept.filter(({ path }) => path.length <= depth);
    const secretKeys = digestsOf(
      kept.filter(({ secret }) => secret),
      digest,
    );
    const record = { keys: kept.flatMap(({ path, secret }) => (secret ? [] : [path])), secretKeys };
    if (JSON.stringify(record).length <= MAX_KEY_CHARACTERS / shares) return record;
  }
  return {};
}

/** Describes the recorded keys that the outputs now lack. With no keys on record, any change may be a loss. */
export function lostFrom(
  { keys, secretKeys = [] }: Keys,
  outputs: ValueMap,
  digest: Digester,
  changed: boolean,
): string[] {
  if (!keys) return changed ? ['perhaps an output'] : [];
  const lost = lostKeys(keys, outputs).slice(0, MAX_NAMED);
  if (lost.length > 0 || secretKeys.length === 0) return lost;
  const present = new Set(digestsOf(keysIn(outputs), digest));
  return secretKeys.every((each) => present.has(each)) ? [] : ['a key inside a secret output'];
}

/** Returns undefined if nothing has gone. */
export function describeLosses({ upstreams }: Reads): string | undefined {
  const losses = upstreams.flatMap(({ stack, lost = [] }) =>
    lost.length > 0 ? `${lost.join(', ')} of ${stack} ${lost.length > 1 ? 'have' : 'has'} gone` : [],
  );
  return losses.join(' and ').slice(0, 300) || undefined;
}
