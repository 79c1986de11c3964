// Whether an output that a stack was deployed with has gone since. A program may take that for null or for its
// default, and replace or delete what rested on it, so no trigger applies it without approval.
import type { ValueMap } from '../../model/values.ts';
import { type KeyPath, keysIn, lostKeys, type OutputKey } from '../../stacks/output-keys.ts';
import type { Reads, Upstream } from '../../store/triggers.ts';
import type { Digester } from './digests.ts';

/** For all of a stack's upstreams together. It keeps the record small. */
const MAX_KEY_CHARACTERS = 50_000;
const MAX_NAMED = 10;

type Keys = Pick<Upstream, 'keys' | 'secretKeys'>;

const digestsOf = (keys: OutputKey[], digest: Digester): string[] =>
  digest(
    {},
    keys.map(({ path }) => JSON.stringify(path)),
  );

/** The keys on the way to a path that the program reads, and inside it. Without `paths` it may read any. */
export function keysRead(values: ValueMap, paths: KeyPath[] | undefined): OutputKey[] {
  if (!paths) return keysIn(values);
  const prefixesOf = (path: KeyPath): string[] => path.map((_, at) => JSON.stringify(path.slice(0, at + 1)));
  const [onTheWay, read] = [new Set(paths.flatMap(prefixesOf)), new Set(paths.map((path) => JSON.stringify(path)))];
  return keysIn(values).filter(
    ({ path }) => onTheWay.has(JSON.stringify(path)) || prefixesOf(path).some((prefix) => read.has(prefix)),
  );
}

/** What does not fit into one of `shares` of the room is left out, the deepest keys first. */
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

/** With no keys on record, any change may be a loss. */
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

/** Undefined if nothing has gone. */
export function describeLosses({ upstreams }: Reads): string | undefined {
  const losses = upstreams.flatMap(({ stack, lost = [] }) =>
    lost.length > 0 ? `${lost.join(', ')} of ${stack} ${lost.length > 1 ? 'have' : 'has'} gone` : [],
  );
  return losses.join(' and ').slice(0, 300) || undefined;
}
