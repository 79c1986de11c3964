// `count`, `for_each` and `enabled`: which instances a block has, and the value that they make together.

import type { InstanceKey } from '../../../model/addresses.ts';
import { NOT_KNOWN_YET } from '../../../model/diagnostics.ts';
import type { Place } from '../../project/places.ts';
import type { Repetition } from '../config/declarations.ts';
import { evaluate } from '../expressions/evaluate.ts';
import { Mistake, type Scope } from '../expressions/scope.ts';
import { isWhollyKnown } from '../values/compare.ts';
import { describeType } from '../values/notation.ts';
import { toBigInt } from '../values/numbers.ts';
import { BOOL, DYNAMIC, NUMBER, STRING } from '../values/types.ts';
import {
  EPHEMERAL,
  entriesOf,
  isKnown,
  isNull,
  itemsOf,
  nullVal,
  numberVal,
  numOf,
  objectVal,
  SECRET,
  SENSITIVE,
  stringVal,
  textOf,
  tupleVal,
  unknownVal,
  type Val,
} from '../values/value.ts';
import { convertFor } from './bodies.ts';
import type { Evaluation } from './evaluation.ts';
import { type Names, NO_NAMES } from './instances.ts';

type Keys = Map<InstanceKey, Names>;

const counted = (index: Val): Names => new Map([['count', objectVal([['index', index]])]]);
export const keyed = (key: Val, value: Val): Names => new Map([['each', objectVal(Object.entries({ key, value }))]]);

const PLACEHOLDERS: Record<Repetition['kind'], Names> = {
  count: counted(unknownVal(NUMBER)),
  for_each: keyed(unknownVal(STRING), unknownVal(DYNAMIC)),
  enabled: NO_NAMES,
};

/** The key of each instance, with the names that its block sees. Only an ephemeral block may have an ephemeral count. */
export function keysOf(
  repetition: Repetition | undefined,
  place: Place,
  scope: Scope,
  evaluation: Evaluation,
  { isEphemeral = false } = {},
): Keys {
  const keys = repetition ? readKeys(repetition, scope, evaluation, isEphemeral) : new Map([[undefined, NO_NAMES]]);
  if (evaluation.mode === 'check') return new Map([[undefined, repetition ? PLACEHOLDERS[repetition.kind] : NO_NAMES]]);
  if (keys) {
    evaluation.countInstances(repetition?.kind === 'count' ? 0 : keys.size, place);
    return keys;
  }
  throw new Mistake(
    `The ${repetition?.kind} ${NOT_KNOWN_YET} other resources have been deployed`,
    'The plan must know which instances there are. Make it rest on values that the program gives, as a map with fixed keys does, or first deploy what it rests on with --target.',
    repetition?.value,
  );
}

/** Undefined if the keys are not known. */
function readKeys(
  { kind, value: expression }: Repetition,
  scope: Scope,
  evaluation: Evaluation,
  isEphemeral: boolean,
): Keys | undefined {
  const given = evaluate(expression, scope);
  const refuse = (what: string, detail?: string): never => {
    throw new Mistake(`The ${kind} cannot be ${what}`, detail, expression);
  };
  if (given.marks & EPHEMERAL && !(isEphemeral && kind === 'count'))
    refuse('ephemeral', 'Which instances there are is kept from the plan to its apply.');
  if (isNull(given))
    refuse('null', { count: 'Give 0 for none.', for_each: 'Give {} for none.', enabled: 'Give true or false.' }[kind]);
  if (kind === 'for_each') {
    const keys = forEachKeys(given, refuse);
    const { showsSecret } = evaluation.setting.context.run;
    if ([...(keys?.keys() ?? [])].some((key) => showsSecret(String(key)))) refuse('made of a secret', KEYS_ARE_SHOWN);
    return keys;
  }
  const value = convertFor(kind, given, kind === 'count' ? NUMBER : BOOL, expression);
  if (kind === 'enabled' && value.marks & SENSITIVE) refuse('sensitive', 'The plan shows whether the instance exists.');
  if (!isKnown(value)) return undefined;
  if (kind === 'enabled') return new Map(value.data ? [[undefined, NO_NAMES]] : []);
  const count = toBigInt(numOf(value)) ?? refuse('a fraction', 'Give a whole number.');
  if (count < 0) refuse('negative', 'Give 0 for none.');
  if (evaluation.mode === 'check') return undefined;
  evaluation.countInstances(Number(count), expression);
  return new Map(Array.from({ length: Number(count) }, (_, index) => [index, counted(numberVal(index))]));
}

const KEYS_ARE_SHOWN =
  'Its keys become addresses, which are shown and stored in clear. If they may be, use nonsensitive().';

function forEachKeys(given: Val, refuse: (what: string, detail?: string) => never): Keys | undefined {
  const { type, marks } = given;
  if (marks & (SENSITIVE | SECRET)) refuse(marks & SENSITIVE ? 'sensitive' : 'made of a secret', KEYS_ARE_SHOWN);
  if (type.kind === 'dynamic') return undefined;
  if (type.kind === 'map' || type.kind === 'object')
    return isKnown(given)
      ? new Map([...entriesOf(given)].map(([key, item]) => [key, keyed(stringVal(key), item)]))
      : undefined;
  const advice = type.kind === 'list' || type.kind === 'tuple' ? ' toset() makes a set of a list.' : '';
  if (type.kind !== 'set') return refuse(describeType(type), `Give a map, or a set of strings.${advice}`);
  if (!isWhollyKnown(given)) return undefined;
  const items = itemsOf(given);
  if (items.length > 0 && type.item.kind !== 'string') refuse(describeType(type), 'Give a map, or a set of strings.');
  if (items.some(isNull)) refuse('a set that holds null', 'Leave the null out, as compact() does.');
  return new Map(items.map((item) => [textOf(item), keyed(item, item)]));
}

/** The value of a repeated block, from those of its instances. */
export function together(repetition: Repetition | undefined, values: [InstanceKey, Val][], { mode }: Evaluation): Val {
  if (!repetition) return values[0]?.[1] ?? unknownVal(DYNAMIC);
  if (mode === 'check') return unknownVal(DYNAMIC);
  if (repetition.kind === 'enabled') return values[0]?.[1] ?? nullVal(DYNAMIC);
  if (repetition.kind === 'count') return tupleVal(values.map(([, value]) => value));
  return objectVal(values.map(([key, value]) => [String(key), value]));
}
