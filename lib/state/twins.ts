// Whether two records may stand for one object in the world. engine/resource/twins.ts acts on what is found here.
import { posix } from 'node:path';
import { sha256Of } from '../encoding/hashes.ts';
import type { Resource } from '../model/checkpoint.ts';
import { localPackageName, packageOf } from '../model/names.ts';
import type { ResourceState } from '../model/provider.ts';
import { containsUnknown, isMap, mapChildren, own, reveal, sameValue, type Value } from '../model/values.ts';
import { driftBetween, sidesOf } from './drift.ts';
import { addressOf, generatedWords, idText } from './identity.ts';
import { snakeCase } from './provider-changes.ts';
import { isSameResource, stateOf } from './records.ts';

const NAMING_INPUT = /(^|_)(name|filename|file|path|key|destination)$/;

/** Sorts keys and drops what is unset, so that equal values give equal JSON. */
function canonical(value: Value): Value {
  if (!isMap(value)) return mapChildren(value, canonical);
  const entries = Object.entries(value).filter(([key, item]) => item !== null && !key.startsWith('__'));
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)).map(([key, item]) => [key, canonical(item)]));
}

/** What a record may have in common with its twin. All but the address are hashes. */
interface Traits {
  /** A full name such as an ARN. Records with different addresses are different objects. */
  address?: string;
  name?: string;
  id: string;
  inputs: string;
}

export function traitsOf(resource: Resource): Traits {
  const state = stateOf(resource);
  // Types that were renamed or split keep their last word, as `local_file` and `local_sensitive_file` do.
  const word = snakeCase(resource.type)
    .replace(/_?v\d+$/, '')
    .replace(/.*[_:]/, '');
  const trait = (name: string, value: Value): string =>
    sha256Of(JSON.stringify([localPackageName(packageOf(resource.type)), word, name, canonical(reveal(value))]));
  const names = Object.entries(state.inputs).flatMap(([key, value]) => {
    const text = NAMING_INPUT.test(snakeCase(key)) && reveal(value);
    return typeof text === 'string' ? [[snakeCase(key), posix.normalize(text)]] : [];
  });
  return {
    address: addressOf(state),
    name: names.length > 0 ? trait('name', Object.fromEntries(names)) : undefined,
    id: trait('id', idText(state)),
    inputs: trait('inputs', state.inputs),
  };
}

export const hasUnknownName = ({ inputs = {} }: Resource): boolean =>
  Object.entries(inputs).some(([key, value]) => NAMING_INPUT.test(snakeCase(key)) && containsUnknown(value));

/** The records that stay, indexed by their traits, so that a record which goes need not be compared with each. */
export class Survivors<Place> {
  readonly #groups = new Map<string, Place[]>();
  readonly #placeOf: (provider: string | undefined) => string;

  /** `placeOf` gives the same text for providers that look in the same place. */
  constructor(placeOf: (provider: string | undefined) => string) {
    this.#placeOf = placeOf;
  }

  add(place: Place, resource: Resource): void {
    const traits = traitsOf(resource);
    const { address = '', name, id, inputs } = traits;
    const loose = [name, id, inputs].flatMap((trait) => (trait ? [`${address} ${trait}`, `* ${trait}`] : []));
    for (const key of [...loose, this.#closeKey(resource, traits)])
      if (!this.#groups.get(key)?.push(place)) this.#groups.set(key, [place]);
  }

  /** The groups of survivors that share one of the traits, except those whose address shows them to be other objects. */
  sharing({ address }: Traits, ...traits: (string | undefined)[]): Place[][] {
    const prefixes = address ? [address, ''] : ['*'];
    const groups = traits.flatMap((trait) => prefixes.map((prefix) => this.#groups.get(`${prefix} ${trait}`)));
    return groups.filter((group) => group !== undefined);
  }

  /** A survivor that has the same id, and either the same address, or the same name, type and provider. */
  closest(resource: Resource, traits: Traits): Place | undefined {
    return this.#groups.get(this.#closeKey(resource, traits))?.[0];
  }

  #closeKey({ type, provider }: Resource, { address, name, id }: Traits): string {
    return JSON.stringify([id, address ?? [name, type, this.#placeOf(provider)]]);
  }
}

/** Whether the object that `record` leads to, which reads as `live`, looks like the survivor's. */
export function readsAs(record: ResourceState, live: ResourceState, survivor: ResourceState): boolean {
  const isInput = (key: unknown): boolean =>
    [record, survivor].some(({ inputs }) => own(inputs, String(key)) !== undefined);
  // A provider does not read every input back, so only what it works out itself has to agree.
  if (!isSameResource(live, survivor) || driftBetween(sidesOf(live, survivor)).some(({ path }) => !isInput(path[0])))
    return false;
  const isOverwritten = driftBetween(sidesOf(record, live)).length > 0;
  const isNamedByInputs = generatedWords(idText(record), record.inputs).length === 0;
  return isOverwritten || isNamedByInputs || sameValue(record.inputs, survivor.inputs);
}
