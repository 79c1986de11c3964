// Pulumi's type specs as updraft's shapes.
import { unescape as unescapeUrl } from 'node:querystring';
import type { Properties, Property, Shape } from '../../model/schemas.ts';
import { mapValues } from '../../model/values.ts';
import type { NamedTypeSpec, PropertiesSpec, TypeSpec } from './package-spec.ts';

const ANY: Shape = { kind: 'any' };
const LOCAL_TYPE = '#/types/';

export function propertiesOf(specs: PropertiesSpec, required?: string[] | null): Properties {
  return mapValues(specs ?? {}, (spec, name) => {
    const property: Property = { shape: shapeOf(spec) };
    const hasDefault = [spec.default, spec.defaultInfo, spec.const].some((each) => each !== undefined);
    if (required?.includes(name) && !hasDefault) property.required = true;
    if (spec.secret) property.secret = true;
    if (spec.const !== undefined) property.constant = spec.const;
    return property;
  });
}

export function namedShapeOf(spec: NamedTypeSpec): Shape {
  if (!spec.enum) return { kind: 'object', properties: propertiesOf(spec.properties, spec.required) };
  if (spec.type !== 'string' && spec.type !== 'number' && spec.type !== 'integer') return shapeOf({ type: spec.type });
  const allowed = spec.enum
    .map(({ value }) => value)
    .filter((value) => typeof value === 'string' || typeof value === 'number');
  return { kind: spec.type, allowed };
}

/** A `$ref` or a `oneOf` often comes with a `type` too, which is only a fallback. */
function shapeOf(spec: TypeSpec | undefined): Shape {
  if (spec?.$ref !== undefined) return referenceShape(spec.$ref);
  if (spec?.oneOf?.length) return { kind: 'union', options: spec.oneOf.map(shapeOf) };
  switch (spec?.type) {
    case 'boolean':
    case 'string':
    case 'number':
    case 'integer':
      return { kind: spec.type };
    case 'array':
      return { kind: 'list', item: shapeOf(spec.items) };
    case 'object':
      return { kind: 'map', item: shapeOf(spec.additionalProperties) };
    default:
      return ANY;
  }
}

/** A reference to a resource, or to a type of another package, accepts any value. */
function referenceShape(reference: string): Shape {
  if (reference === 'pulumi.json#/Asset') return { kind: 'asset' };
  if (reference === 'pulumi.json#/Archive') return { kind: 'archive' };
  return reference.startsWith(LOCAL_TYPE)
    ? { kind: 'ref', name: unescapeUrl(reference.slice(LOCAL_TYPE.length)) }
    : ANY;
}

/** The names of the definitions that a shape refers to directly. */
export function referencesIn(shape: Shape): string[] {
  switch (shape.kind) {
    case 'ref':
      return [shape.name];
    case 'list':
    case 'map':
      return referencesIn(shape.item);
    case 'union':
      return shape.options.flatMap(referencesIn);
    case 'object':
      return Object.values(shape.properties).flatMap((property) => referencesIn(property.shape));
    default:
      return [];
  }
}
