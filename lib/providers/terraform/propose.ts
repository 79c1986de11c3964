// What the provider is asked to plan: the configuration, with the computed values that the resource has already.
import { isDeepStrictEqual } from 'node:util';
import type { Value } from '../../model/values.ts';
import { asSet, childOf, childrenOf, type Field, isOpaque, mapTyped, type Type } from './types.ts';

/**
 * The proposed new state, which the provider is asked to plan: the configuration, with the computed values of the prior
 * state filled in. `type` is an object with a schema, or a collection of such objects.
 */
export function propose(type: Type, prior: Value, config: Value): Value {
  if (type.kind === 'set' && !isOpaque(config)) {
    return proposeSet(type.item, Array.isArray(prior) ? prior : [], config as Value[]);
  }
  return mapTyped(type, config, ({ key, type, value, field }) => {
    return field ? proposeField(field, childOf(prior, key), value) : propose(type, childOf(prior, key), value);
  });
}

function proposeField(field: Field, prior: Value, config: Value): Value {
  if (field.writeOnly) return null;
  if (field.computed && config === null) {
    // If the prior value holds anything that is not computed, a configuration must have set it. The attribute has now
    // been removed from the configuration, so it becomes null instead of keeping that value.
    return field.optional && field.nested && holdsConfigured(field.type, prior) ? null : prior;
  }
  return field.nested ? propose(field.type, prior, config) : config;
}

function holdsConfigured(type: Type, value: Value): boolean {
  return childrenOf(type, value).some(({ type, value, field }) => {
    if (value === null) return false;
    if (field && !field.computed) return true;
    return (!field || field.nested !== undefined) && holdsConfigured(type, value);
  });
}

/**
 * The elements of a set have no key. A prior element is taken to be the same as a configured one if they differ only in
 * computed attributes.
 */
function proposeSet(item: Type, prior: Value[], config: Value[]): Value[] {
  const unpaired = [...prior];
  const proposed = config.map((wanted) => {
    const at = unpaired.findIndex((old) => isDeepStrictEqual(propose(item, old, wanted), old));
    return at < 0 ? propose(item, null, wanted) : (unpaired.splice(at, 1)[0] as Value);
  });
  return asSet(proposed);
}
