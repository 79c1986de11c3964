// A provider is not taken at its word: a plan must honour the configuration, and a result must honour the plan.
// These take values with their dynamic parts bare, and return the paths at fault.
import { isDeepStrictEqual } from 'node:util';
import type { Path } from '../../model/paths.ts';
import { containsUnknown, isMap, isUnknown, type Value } from '../../model/values.ts';
import { childOf, childrenOf, type Field, isBlock, isNullOrUnknown, type Type } from './types.ts';

interface Planning {
  prior: Value;
  config: Value;
  planned: Value;
}

function keysOf(value: Value): Path | undefined {
  if (Array.isArray(value)) return [...value.keys()];
  return isMap(value) ? Object.keys(value).sort() : undefined;
}

/** `type` is an object with a schema, or a collection of such objects. */
export function invalidPlanPaths(type: Type, { prior, config, planned }: Planning, path: Path = []): Path[] {
  if (isNullOrUnknown(config) || isNullOrUnknown(planned)) return isDeepStrictEqual(config, planned) ? [] : [path];
  // The items of a set cannot be paired once the provider has filled them in.
  if (type.kind === 'set') return [];
  if (!isDeepStrictEqual(keysOf(config), keysOf(planned))) return [path];
  return childrenOf(type, config).flatMap(({ key, type, value, field }) => {
    const child = { prior: childOf(prior, key), config: value, planned: childOf(planned, key) };
    if (field && isAllowed(field, child)) return [];
    return field && !field.nested ? [[...path, key]] : invalidPlanPaths(type, child, [...path, key]);
  });
}

function isAllowed(field: Field, { prior, config, planned }: Planning): boolean {
  if (field.writeOnly || (field.computed && config === null) || isDeepStrictEqual(planned, config)) return true;
  // Keeping the old value is how a provider says that the new one means the same.
  return !isBlock(field) && config !== null && prior !== null && isDeepStrictEqual(planned, prior);
}

export function inconsistentPaths(type: Type, planned: Value, actual: Value, path: Path = []): Path[] {
  if (isUnknown(planned) || isDeepStrictEqual(planned, actual)) return [];
  if (type.kind === 'set' && Array.isArray(planned) && Array.isArray(actual)) {
    const foreseen = (item: Value): boolean => planned.some((each) => fits(type.item, each, item));
    const present = (item: Value): boolean => actual.some((each) => fits(type.item, item, each));
    return actual.every(foreseen) && planned.every(present) ? [] : [path];
  }
  // A dynamic value may be a set, whose order changes as its items become known.
  if (type.kind === 'dynamic') return containsUnknown(planned) ? [] : [path];
  const keys = keysOf(planned);
  if (!keys || !isDeepStrictEqual(keys, keysOf(actual))) return [path];
  return childrenOf(type, planned).flatMap(({ key, type, value }) =>
    inconsistentPaths(type, value, childOf(actual, key), [...path, key]),
  );
}

const fits = (type: Type, planned: Value, actual: Value): boolean =>
  inconsistentPaths(type, planned, actual).length === 0;
