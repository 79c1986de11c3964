// Whether what a provider has read is the object that a record stands for. An id alone rarely says so: many are
// names, which another account or region can have too.
import type { ResourceState } from '../model/provider.ts';
import type { ChangeKind, Sighting } from '../model/steps.ts';
import { isMap, reveal, sameValue, type ValueMap } from '../model/values.ts';
import { driftBetween, sidesOf } from './drift.ts';
import { snakeCase } from './provider-changes.ts';
import { idValue } from './secrecy.ts';

/** Outputs that name an object in full, with its account or project. */
const ADDRESS = /^(arn|self_link)$/;
const OWNER = /^(owner|account|tenant|subscription)_id$/;
/** Outputs that an object is given when it is made, and never changes. */
const BIRTHMARK = /^(uu?id|guid|(unique|node)_id|creat(e|ed|ion)(_at|_on|_date|_time|_timestamp))$/;

export const isMark = (key: string): boolean => [ADDRESS, OWNER, BIRTHMARK].some((names) => names.test(snakeCase(key)));

function marksOf({ inputs, outputs }: ResourceState, names: RegExp): Map<string, string> {
  // Kubernetes keeps these under `metadata`, which Terraform makes a list of one.
  const [metadata] = [reveal(outputs.metadata ?? null)].flat();
  const entries = Object.entries({ ...outputs, ...(isMap(metadata) && metadata) });
  return new Map(
    entries.flatMap(([key, value]): [string, string][] => {
      const counts = names.test(snakeCase(key)) && (names === ADDRESS || !Object.hasOwn(inputs, key));
      const text = counts && reveal(value);
      return typeof text === 'string' && text !== '' ? [[key, text]] : [];
    }),
  );
}

export const addressOf = (state: ResourceState): string | undefined => [...marksOf(state, ADDRESS).values()][0];

export const idText = (state: ResourceState): string => String(reveal(idValue(state)));

/** The words of an id that its resource's inputs do not hold. With none, the id is a name that the program chose. */
export function generatedWords(id: string, inputs: ValueMap): string[] {
  const given = JSON.stringify(reveal(inputs));
  return (id.match(/[a-z\d]+/gi) ?? []).filter((word) => !given.includes(word));
}

/** Judges what a read has found: surely the recorded object, one of its name, nothing, or an object somewhere else. */
export function sight(record: ResourceState, live: ResourceState | undefined): Sighting {
  if (!live) return 'missing';
  const compare = (names: RegExp): boolean[] => {
    const now = marksOf(live, names);
    return [...marksOf(record, names)].flatMap(([key, text]) => (now.has(key) ? [now.get(key) === text] : []));
  };
  const [addresses, birthmarks] = [compare(ADDRESS), compare(BIRTHMARK)];
  if ([...addresses, ...compare(OWNER)].includes(false)) return 'other';
  // Someone may have deleted the object by hand, and made another in the same place.
  if (birthmarks.includes(false) || !sameValue(idValue(record), idValue(live))) return 'missing';
  if (addresses.length + birthmarks.length > 0) return 'proven';
  const numbers = generatedWords(idText(record), record.inputs).filter((word) => /\d/.test(word));
  // A short number may be a row's id, which another server may have given to something else.
  const isUnique = numbers.join('').length >= 8 || driftBetween(sidesOf(record, live)).length === 0;
  return numbers.length > 0 && isUnique ? 'proven' : 'found';
}

/** Whether two states of one id have something in common that no other object can have: a birthmark, or a random id. */
export function hasUniqueMark(left: ResourceState, right: ResourceState): boolean {
  const theirs = marksOf(right, BIRTHMARK);
  // Objects of one name can be made in two accounts within the same second, so a time is not enough.
  if ([...marksOf(left, BIRTHMARK)].some(([key, text]) => /id$/i.test(key) && theirs.get(key) === text)) return true;
  const given = { ours: left.inputs, theirs: right.inputs, name: left.outputs.name ?? null };
  return (
    generatedWords(idText(left), given)
      .filter((word) => /\d/.test(word))
      .join('').length >= 8
  );
}

export interface Witness {
  state: ResourceState;
  sighting: Sighting;
}

function arnOf(state: ResourceState): { region: string; account: string } | undefined {
  const [, region = '', account] = /^arn:[^:]*:[^:]*:([^:]*):(\d+):/.exec(addressOf(state) ?? '') ?? [];
  return account ? { region, account } : undefined;
}

/**
 * A witness is a resource that a changed provider has read. This gives the first which suggests that the provider looks
 * elsewhere. A missing resource does not count if the others show that it was simply deleted by hand.
 */
export function firstDoubtful<Each extends Witness>(kind: ChangeKind, witnesses: Each[]): Each | undefined {
  const proven = witnesses.filter(({ sighting }) => sighting === 'proven');
  const seen = new Set(
    proven.flatMap(({ state }) => {
      const arn = arnOf(state);
      // An object that is looked up by its full name, as a queue is, can be readable from another account too.
      if (!arn || idText(state).includes(arn.account)) return [];
      return [`${arn.account} `, `${arn.account} ${arn.region}`];
    }),
  );
  const isAnyFound = witnesses.some(({ sighting }) => sighting !== 'missing');
  const isDeletedByHand = ({ state }: Witness): boolean => {
    const arn = arnOf(state);
    if (arn) return seen.has(`${arn.account} ${kind === 'indirect' ? '' : arn.region}`);
    return (kind === 'indirect' || kind === 'credential') && isAnyFound;
  };
  return (
    witnesses.find(({ sighting }) => sighting === 'other') ??
    witnesses.find((each) => each.sighting === 'missing' && !isDeletedByHand(each)) ??
    (kind === 'place' && proven.length === 0 ? witnesses[0] : undefined)
  );
}
