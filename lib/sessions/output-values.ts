// Output values: the form in which an SDK is given a value that it should see as an `Output`, with its dependencies.
import type { Urn } from '../model/names.ts';
import { mapValues, SECRET_TAG, SIGNATURE } from '../model/values.ts';
import type { Json, JsonObject } from '../providers/pulumi/struct.ts';
import { OUTPUT_TAG, UNKNOWN_STRING } from '../providers/pulumi/values.ts';

const isObject = (json: Json): json is JsonObject => typeof json === 'object' && json !== null && !Array.isArray(json);

/** Wraps each secret and each unknown. An SDK would show them to a transform as its own markers, or as missing. */
export function withOutputValues(json: Json): Json {
  if (json === UNKNOWN_STRING) return { [SIGNATURE]: OUTPUT_TAG };
  if (Array.isArray(json)) return json.map(withOutputValues);
  if (!isObject(json)) return json;
  if (!json[SIGNATURE]) return mapValues(json, withOutputValues);
  const isSecret = json[SIGNATURE] === SECRET_TAG;
  if (!isSecret && json[SIGNATURE] !== OUTPUT_TAG) return json;
  const { value, ...rest } = json;
  return {
    ...rest,
    [SIGNATURE]: OUTPUT_TAG,
    ...(isSecret && { secret: true }),
    ...(value !== undefined && value !== UNKNOWN_STRING && { value: withOutputValues(value) }),
  };
}

/** The dependencies of the output values in a value, at any depth. */
export function dependenciesIn(json: Json): Urn[] {
  if (Array.isArray(json)) return json.flatMap(dependenciesIn);
  if (!isObject(json)) return [];
  if (json[SIGNATURE] !== OUTPUT_TAG) return Object.values(json).flatMap(dependenciesIn);
  const listed = Array.isArray(json.dependencies) ? json.dependencies.map(String) : [];
  return [...listed, ...dependenciesIn(json.value ?? null)];
}

/** Makes a value an output that has these dependencies, unless it holds them all already. */
export function dependingOn(json: Json, urns: Urn[]): Json {
  const held = new Set(dependenciesIn(json));
  if (urns.every((urn) => held.has(urn))) return json;
  const output = isObject(json) && json[SIGNATURE] === OUTPUT_TAG ? json : { [SIGNATURE]: OUTPUT_TAG, value: json };
  return { ...output, dependencies: [...new Set([...urns, ...held])] };
}
