// Values on the wire carry no secrecy: only the schema says what is sensitive.

import { isMap, mapValues, own, secret, type Value, type ValueMap } from '../../model/values.ts';
import { SecretTexts } from '../../secrets/secret-texts.ts';
import type { ObjectType, Type } from './types.ts';

/**
 * Marks as secret what the schema calls sensitive or write-only, since values on the wire carry no marks. `values` are
 * attributes, or inputs as the program wrote them.
 */
export const markSensitive = (type: ObjectType, values: ValueMap): ValueMap => mark(type, values) as ValueMap;

function mark(type: Type, value: Value): Value {
  // A block that allows one item may be written bare or as a list, so we look at the value before the type.
  if (Array.isArray(value)) return value.map((item) => mark('item' in type ? type.item : type, item));
  if (!isMap(value)) return value;
  if (type.kind === 'list' || type.kind === 'set') return mark(type.item, value);
  if (type.kind === 'map') return mapValues(value, (item) => mark(type.item, item));
  if (type.kind !== 'object') return value;
  return mapValues(value, (child, name) => {
    const field = own(type.fields, name);
    if (!field || child === null) return child;
    return field.sensitive || field.writeOnly ? secret(child) : mark(field.type, child);
  });
}

/** Takes out of a provider's message every secret that `values` hold. */
export function hideSecrets(text: string, values: Value): string {
  return new SecretTexts(values).hide(text);
}
