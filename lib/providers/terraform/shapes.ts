// Terraform's types in the neutral terms that the type checker reads.
import type { Properties, Property, Shape, TypeKind, TypeSchema } from '../../model/schemas.ts';
import { type Field, isSettable, type ObjectType, type Type } from './types.ts';

/**
 * Terraform has no recursive types, so providers unroll them into megabytes of repetition. To keep the shapes small, an
 * object whose JSON is longer than this is stored once, as a definition.
 */
const MAX_INLINE_LENGTH = 400;

/** Whether inputs or outputs are being described, and the definitions that both share. */
interface Side {
  isInput: boolean;
  /** The name of each definition, by its JSON. */
  names: Map<string, string>;
}

export function typeSchemaOf(kind: TypeKind, token: string, type: ObjectType): TypeSchema {
  const names = new Map<string, string>();
  const inputs = propertiesOf(type, { isInput: true, names });
  const outputs = kind === 'provider' ? {} : propertiesOf(type, { isInput: false, names });
  const definitions = Object.fromEntries([...names].map(([json, name]) => [name, JSON.parse(json)]));
  return { token, inputs, outputs, ...(names.size > 0 ? { definitions } : {}) };
}

function propertiesOf(type: ObjectType, side: Side): Properties {
  const fields = Object.entries(type.fields).filter(([, field]) =>
    side.isInput ? isSettable(field) : !field.writeOnly,
  );
  return Object.fromEntries(fields.map(([name, field]) => [name, propertyOf(field, side)]));
}

function propertyOf(field: Field, side: Side): Property {
  const shape = shapeOf(field.type, side);
  const single = side.isInput && field.single;
  return {
    shape: single ? { kind: 'list', item: shape.kind === 'list' ? shape.item : shape, single } : shape,
    ...(field.required ? { required: true } : {}),
    ...(field.sensitive || field.writeOnly ? { secret: true } : {}),
  };
}

function shapeOf(type: Type, side: Side): Shape {
  switch (type.kind) {
    case 'string':
      return side.isInput ? { kind: 'string', takesAssets: true } : { kind: 'string' };
    case 'number':
      return { kind: 'number' };
    case 'bool':
      return { kind: 'boolean' };
    case 'dynamic':
      return { kind: 'any' };
    case 'tuple':
      return { kind: 'list', item: { kind: 'any' } };
    case 'object':
      return shared({ kind: 'object', properties: propertiesOf(type, side) }, side.names);
    default:
      return { kind: type.kind === 'map' ? 'map' : 'list', item: shapeOf(type.item, side) };
  }
}

function shared(shape: Shape, names: Map<string, string>): Shape {
  const json = JSON.stringify(shape);
  if (json.length <= MAX_INLINE_LENGTH) return shape;
  const name = names.get(json) ?? `object${names.size + 1}`;
  names.set(json, name);
  return { kind: 'ref', name };
}
