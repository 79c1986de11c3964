// Describes and compares shapes, which are the types in a provider's schema.
import type { Properties, Shape, TypeSchema } from '../../model/schemas.ts';
import { own } from '../../model/values.ts';

export type Definitions = TypeSchema['definitions'];

export const ANY: Shape = { kind: 'any' };
export const STRING: Shape = { kind: 'string' };
export const INTEGER: Shape = { kind: 'integer' };
export const BOOLEAN: Shape = { kind: 'boolean' };
export const listOf = (item: Shape): Shape => ({ kind: 'list', item });
export const objectOf = (properties: Properties): Shape => ({ kind: 'object', properties });

/** Recursive types are compared only this deep. */
const COMPARED_DEPTH = 6;

export interface Typed {
  shape: Shape;
  definitions?: Definitions;
}

export function resolve(shape: Shape, definitions: Definitions): Shape {
  let resolved = shape;
  for (let hops = 0; resolved.kind === 'ref'; hops++) {
    resolved = (hops < COMPARED_DEPTH && own(definitions, resolved.name)) || ANY;
  }
  return resolved;
}

export function describeShape(shape: Shape, definitions?: Definitions, depth = 0): string {
  const resolved = resolve(shape, definitions);
  if (resolved.kind === 'union' && depth < COMPARED_DEPTH) {
    return [...new Set(resolved.options.map((option) => describeShape(option, definitions, depth + 1)))].join(' or ');
  }
  if (resolved.kind === 'any') return 'a value';
  const name = `${/^[aeiou]/.test(resolved.kind) ? 'an' : 'a'} ${resolved.kind}`;
  const item = resolved.kind === 'list' || resolved.kind === 'map' ? resolve(resolved.item, definitions) : ANY;
  return item.kind === 'any' || item.kind === 'union' ? name : `${name} of ${item.kind}s`;
}

/** Whether a value of the given shape may do where the other shape is wanted. */
export function fits(given: Typed, wanted: Typed, depth = 0): boolean {
  const [from, to] = [resolve(given.shape, given.definitions), resolve(wanted.shape, wanted.definitions)];
  const inner = (a: Shape, b: Shape): boolean => fits({ ...given, shape: a }, { ...wanted, shape: b }, depth + 1);
  if (from.kind === 'any' || to.kind === 'any' || depth > COMPARED_DEPTH) return true;
  if (from.kind === 'union') return from.options.some((option) => inner(option, to));
  switch (to.kind) {
    case 'union':
      return to.options.some((option) => inner(from, option));
    case 'string':
      if (from.kind === 'asset' || from.kind === 'archive') return to.takesAssets === true;
      return ['string', 'number', 'integer', 'boolean'].includes(from.kind);
    case 'number':
    case 'integer':
      return from.kind === 'number' || from.kind === 'integer';
    case 'asset':
      return from.kind === 'asset' || from.kind === 'archive';
    case 'list':
      return from.kind === 'list' ? inner(from.item, to.item) : to.single === true && inner(from, to.item);
    case 'map':
      if (from.kind === 'object') return Object.values(from.properties).every(({ shape }) => inner(shape, to.item));
      return from.kind === 'map' && inner(from.item, to.item);
    case 'object':
      if (from.kind !== 'object') return from.kind === 'map';
      return Object.entries(to.properties).every(([name, { shape, required }]) => {
        const property = own(from.properties, name);
        return property ? inner(property.shape, shape) : !required;
      });
    default:
      return from.kind === to.kind;
  }
}
