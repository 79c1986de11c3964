// Marshals updraft's values to the property values of Pulumi's protocol, and back, and marks those that are secret.
import { errorDiagnostic } from '../../model/diagnostics.ts';
import { formatPath, type Path } from '../../model/paths.ts';
import { ProviderError } from '../../model/provider.ts';
import type { Properties, Shape, TypeSchema } from '../../model/schemas.ts';
import {
  ARCHIVE_TAG,
  ASSET_TAG,
  isBigNumber,
  isMap,
  isReference,
  isSecret,
  isUnknown,
  mapValues,
  own,
  REFERENCE_TAG,
  SECRET_TAG,
  SIGNATURE,
  secret,
  UNKNOWN,
  type Value,
  type ValueMap,
} from '../../model/values.ts';
import type { Capabilities } from './protocol.ts';
import type { Json, JsonObject } from './struct.ts';

export const UNKNOWN_STRING = '04da6b54-80e4-46f7-96ec-b56ff0331ba9';
/** Go plugins have a sentinel for each type of unknown: string, boolean, number, list, asset, archive and object. */
const UNKNOWN_MARKERS = new Set([
  UNKNOWN_STRING,
  '1c4a061d-8072-4f0a-a4cb-0ff528b18fe7',
  '3eeb2bf0-c639-47a8-9e75-3b44932eb421',
  '6a19a0b0-7e62-4c92-b797-7f8e31da9cc2',
  '030794c1-ac77-496b-92df-f27374a8bd58',
  'e48ece36-62e2-4504-bad9-02848725956a',
  'dd056dcd-154b-4c76-9bd3-c8f88648b5ff',
]);
export const OUTPUT_TAG = 'd0e6a833031e9bbcd3f4e8bde6ca49a4';

export function toWire(values: ValueMap, capabilities: Capabilities): JsonObject {
  const convert = (value: Value, path: Path, hidden: boolean): Json => {
    if (isUnknown(value)) return UNKNOWN_STRING;
    if (isBigNumber(value)) throw tooPrecise(path);
    if (isSecret(value)) {
      const inner = convert(value.value, path, true);
      return capabilities.acceptSecrets ? { [SIGNATURE]: SECRET_TAG, value: inner } : inner;
    }
    if (isReference(value) && !capabilities.acceptResources)
      return value.id === '' ? UNKNOWN_STRING : (value.id ?? value.urn);
    // The keys inside a secret are secret too, so errors point no deeper than the secret itself.
    const child = (item: Value, key: string | number): Json => convert(item, hidden ? path : [...path, key], hidden);
    if (Array.isArray(value)) return value.map(child);
    // Assets, archives and resource references have the same form on both sides.
    return isMap(value) ? mapValues(value, child) : (value as Json);
  };
  return mapValues(values, (value, key) => convert(value, [key], false));
}

function tooPrecise(path: Path): ProviderError {
  return new ProviderError([
    errorDiagnostic(
      `The number at ${formatPath(path)} has more digits than a Pulumi plugin can receive`,
      'Its protocol carries only 64-bit floats, which would round it. Quote it to send it as a string.',
    ),
  ]);
}

export const fromWire = (object: JsonObject): ValueMap => mapValues(object, readValue);

function readValue(json: Json): Value {
  if (typeof json === 'string') return UNKNOWN_MARKERS.has(json) ? UNKNOWN : json;
  // The state is JSON, which has no NaN or Infinity.
  if (typeof json === 'number') return Number.isFinite(json) ? json : String(json);
  if (json === null || typeof json === 'boolean') return json;
  if (Array.isArray(json)) return json.map(readValue);
  const { [SIGNATURE]: tag, ...rest } = json;
  switch (tag) {
    case SECRET_TAG:
      return secret(readValue(rest.value ?? null));
    case OUTPUT_TAG: {
      const value = rest.value === undefined ? UNKNOWN : readValue(rest.value);
      return rest.secret === true ? secret(value) : value;
    }
    case REFERENCE_TAG:
      return json as Value;
    case ASSET_TAG:
    case ARCHIVE_TAG:
      return readAsset(tag, rest);
    default:
      return fromWire(rest);
  }
}

/** Some plugins send an empty string for each source that an asset does not have. Those fields are dropped. */
function readAsset(tag: typeof ASSET_TAG | typeof ARCHIVE_TAG, fields: JsonObject): Value {
  const given = fromWire(Object.fromEntries(Object.entries(fields).filter(([, field]) => field)));
  const empty = tag === ASSET_TAG ? { text: '' } : { assets: {} };
  return { [SIGNATURE]: tag, ...(given.path || given.uri ? {} : empty), ...given } as Value;
}

/** Marks each property that the schema calls secret, at any depth, whether or not the plugin has marked it. */
export function markBySchema(values: ValueMap, schema: TypeSchema | undefined, side: 'inputs' | 'outputs'): ValueMap {
  const markObject = (object: ValueMap, properties: Properties): ValueMap =>
    mapValues(object, (value, key) => {
      const property = own(properties, key);
      if (!property || value === null) return value;
      return property.secret ? secret(value) : mark(value, property.shape);
    });
  const mark = (value: Value, shape: Shape | undefined): Value => {
    switch (shape?.kind) {
      case 'ref':
        return mark(value, own(schema?.definitions, shape.name));
      case 'union':
        return shape.options.reduce(mark, value);
      case 'list':
        return Array.isArray(value) ? value.map((item) => mark(item, shape.item)) : value;
      case 'map':
        return isMap(value) ? mapValues(value, (item) => mark(item, shape.item)) : value;
      case 'object':
        return isMap(value) ? markObject(value, shape.properties) : value;
      default:
        return value;
    }
  };
  return schema ? markObject(values, schema[side]) : values;
}
