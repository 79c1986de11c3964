// A provider knows nothing of secrets, and returns every value in clear. This file puts the secret marks back.
import { isDeepStrictEqual } from 'node:util';
import type { ResourceState } from '../model/provider.ts';
import {
  containsSecret,
  isMap,
  isSecret,
  mapValues,
  mask,
  own,
  reveal,
  sameValue,
  secret,
  type Value,
  type ValueMap,
} from '../model/values.ts';
import { markSecrets, type SecretFinder } from '../secrets/secret-marks.ts';
import { MASK, type SecretTexts } from '../secrets/secret-texts.ts';
import { contentKey, valuesByKey } from './pairing.ts';

/** Where the real id is kept when it holds a secret. */
const SECRET_ID = '__id';
/** This output keeps the secrets of an update that has not reported, since a later read of the resource may return them. */
const SECRETS_SENT = '__sent';

/** A value that was secret stays secret for as long as it does not change, even if its source is no longer known. */
const keepMarks = (value: Value, old: Value = null): Value => markerOf([old])(value);

/** The items of a list can move, so `olds` are the values that any old item held at one path. */
function markerOf(olds: Value[]): (value: Value) => Value {
  const hiding = olds.filter(containsSecret);
  if (hiding.length === 0) return (value) => value;
  const known = new Set(hiding.filter(isSecret).map(contentKey));
  const markItem = markerOf(hiding.filter(Array.isArray).flat());
  const markers = new Map([...valuesByKey(hiding.filter(isMap))].map(([key, items]) => [key, markerOf(items)]));
  return (value) => {
    if (value === null || isSecret(value)) return value;
    if (known.size > 0 && known.has(contentKey(value))) return secret(value);
    if (Array.isArray(value)) return value.map(markItem);
    return isMap(value) ? mapValues(value, (item, key) => markers.get(key)?.(item) ?? item) : value;
  };
}

/**
 * The secrets of an old state that a provider may still echo. Its other marks are left out: most were derived,
 * and looking for their text in turn would spread secrecy over everything.
 */
export function lingeringSecrets({ inputs, outputs }: ResourceState, next: ValueMap): Value[] {
  const withdrawn = Object.entries(inputs).filter(([key, value]) => !sameValue(value, own(next, key)));
  return [outputs[SECRET_ID] ?? null, outputs[SECRETS_SENT] ?? null, ...withdrawn.map(([, value]) => value)];
}

export interface Given {
  inputs: ValueMap;
  texts: SecretTexts;
  /** Outputs that the program calls secret. */
  named?: string[];
  old?: ResourceState;
}

/** Marks the secrets in a provider's answer, so that it may be stored. */
export function markState(state: ResourceState, { inputs, named = [], old, ...given }: Given): ResourceState {
  const texts = given.texts.with(named.map((key) => secret(own(state.outputs, key) ?? null)));
  const checked = keepMarks(markSecrets(state.inputs, inputs, texts), old?.inputs) as ValueMap;
  const outputs = keepMarks(markSecrets(state.outputs, checked, texts, named), old?.outputs) as ValueMap;
  return withSecretId({ ...state, inputs: checked, outputs }, texts);
}

/** An id cannot be marked as secret, so an id that holds a secret is masked, and kept among the outputs. */
export function withSecretId(state: ResourceState, texts: SecretFinder): ResourceState {
  if (state.id === MASK || !texts.isIn(state.id)) return state;
  return { ...state, id: MASK, outputs: { ...state.outputs, [SECRET_ID]: secret(state.id) } };
}

/** Undoes our own additions to a stored state, before it is given to its provider. */
export function withRealId(state: ResourceState): ResourceState {
  const { [SECRET_ID]: id, [SECRETS_SENT]: _sent, ...outputs } = state.outputs;
  return { ...state, id: String(reveal(id ?? state.id)), outputs };
}

export const secretsSent = (outputs: ValueMap = {}): Value[] => [outputs[SECRETS_SENT] ?? []].flat();

/** A resource's outputs once an update with these inputs has begun. */
export function withSecretsSent(outputs: ValueMap, inputs: ValueMap): ValueMap {
  const earlier = secretsSent(outputs);
  const sent = Object.values(inputs).filter(
    (value) => containsSecret(value) && !earlier.some((each) => isDeepStrictEqual(each, value)),
  );
  return sent.length === 0 ? outputs : { ...outputs, [SECRETS_SENT]: [...earlier, ...sent] };
}

/** The same outputs with only the first `count` of those secrets, for an update that was never sent after all. */
export function withSecretsUnsent(outputs: ValueMap, count: number): ValueMap {
  const { [SECRETS_SENT]: _sent, ...others } = outputs;
  return count === 0 ? others : { ...others, [SECRETS_SENT]: secretsSent(outputs).slice(0, count) };
}

/** The id as a program sees it. */
export function idValue(state: Pick<ResourceState, 'id' | 'outputs'>): Value {
  return state.outputs[SECRET_ID] ?? state.id;
}

export const visibleId = (state: ResourceState): Value => mask(idValue(state));
