// A provider's configuration. Stack config is text, so it is converted to the types in the plugin's schema.
import { isSafeNumber, parse } from 'lossless-json';
import { errorDiagnostic } from '../../model/diagnostics.ts';
import { ProviderError } from '../../model/provider.ts';
import type { Shape, TypeSchema } from '../../model/schemas.ts';
import {
  bigNumber,
  isBigNumber,
  isMap,
  isSecret,
  mapValues,
  own,
  secret,
  type Value,
  type ValueMap,
  ValueSchema,
} from '../../model/values.ts';
import type { JsonObject } from './struct.ts';
import { markBySchema } from './values.ts';

/** The kinds that a string can be parsed into, each with its name for messages and a test of the parsed value. */
const PARSED_KINDS: Partial<Record<Shape['kind'], [name: string, fits: (value: Value) => boolean]>> = {
  boolean: ['true or false', (value) => typeof value === 'boolean'],
  number: ['a number', (value) => typeof value === 'number' || isBigNumber(value)],
  integer: ['a whole number', (value) => Number.isInteger(value) || isBigNumber(value)],
  list: ['a list', Array.isArray],
  map: ['a map', isMap],
  object: ['a map', isMap],
};

/** Converts each setting to the type that the schema gives it, and marks those that the schema calls secret. */
export function typedConfig(packageName: string, config: ValueMap, schema: TypeSchema | undefined): ValueMap {
  const convert = (key: string, value: Value, shape: Shape | undefined): Value => {
    if (shape === undefined) return value;
    if (shape.kind === 'ref') return convert(key, value, own(schema?.definitions, shape.name));
    if (isSecret(value)) return secret(convert(key, value.value, shape));
    if (shape.kind === 'string') return asText(value);
    const typed = typeof value === 'string' ? parseAs(`${packageName}:${key}`, value, shape) : value;
    if (shape.kind === 'list' && Array.isArray(typed)) return typed.map((item) => convert(key, item, shape.item));
    if (shape.kind === 'map' && isMap(typed)) return mapValues(typed, (item) => convert(key, item, shape.item));
    if (shape.kind !== 'object' || !isMap(typed)) return typed;
    return mapValues(typed, (item, name) => convert(key, item, own(shape.properties, name)?.shape));
  };
  const typed = mapValues(config, (value, key) => convert(key, value, own(schema?.inputs, key)?.shape));
  return markBySchema(typed, schema, 'inputs');
}

function asText(value: Value): Value {
  if (isBigNumber(value)) return value.digits;
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : value;
}

function parseAs(key: string, text: string, shape: Shape): Value {
  const kind = PARSED_KINDS[shape.kind];
  if (!kind) return text;
  const [name, fits] = kind;
  const parsed = parseJson(text);
  if (parsed !== undefined && fits(parsed)) return parsed;
  // The value is not shown: it may be a secret.
  throw new ProviderError([
    errorDiagnostic(
      `The provider's setting ${key} has a value where ${name} is needed`,
      'Correct it in the stack config or the provider resource.',
    ),
  ]);
}

function parseJson(text: string): Value | undefined {
  try {
    return ValueSchema.parse(
      parse(text, null, (digits) => (isSafeNumber(digits) ? Number(digits) : bigNumber(digits))),
    );
  } catch {
    return undefined;
  }
}

/** Configure's older `variables` field, which many plugins still read. Its values are strings, or else JSON. */
export function legacyVariables(packageName: string, config: JsonObject): Record<string, string> {
  return Object.fromEntries(
    Object.entries(config)
      .filter(([, value]) => value !== null)
      .map(([key, value]) => [
        `${packageName}:config:${key}`,
        typeof value === 'string' ? value : JSON.stringify(value),
      ]),
  );
}
