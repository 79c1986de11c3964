// Follows a reference's keys and indexes into a value.
import { isTerraformPackage, STACK_REFERENCE_TYPE } from '../../model/names.ts';
import type { Answer } from '../../model/program.ts';
import type { Property } from '../../model/schemas.ts';
import { isReference, isSecret, own } from '../../model/values.ts';
import { Absent, asSecret, type Datum, type DatumMap, describe, isDatumMap, Later, Marks, Resource } from './data.ts';
import { EVERY, type Step } from './interpolation.ts';
import { noteOrigins, noteStackOutputs, origins } from './origins.ts';
import { ANY, listOf, STRING } from './shapes.ts';
import { quote, suggest, suggestAndList } from './suggestions.ts';

export type Answers = ReadonlyMap<string, Answer>;

/** A step that leads nowhere. The message completes "${reference}: ...". */
export class AccessError extends Error {
  readonly detail: string | undefined;

  constructor(message: string, detail?: string) {
    super(message);
    this.detail = detail;
  }
}

/** The value is not there, which `fn::default` allows. */
export class MissingError extends AccessError {}

/** If `optional`, what is missing is null. */
export function access(datum: Datum, steps: readonly Step[], answers: Answers, optional = false): Datum {
  const marks = new Marks();
  let current = datum;
  try {
    for (const [index, step] of steps.entries()) {
      const opened = marks.open(current);
      if (step === EVERY) return marks.on(accessEvery(opened, steps.slice(index + 1), answers, optional));
      current = accessOne(opened, step, answers, marks.secret);
    }
    refuseEmptyStack(new Marks().open(current));
  } catch (error) {
    if (optional && error instanceof MissingError) return marks.on(null);
    throw error;
  }
  return marks.on(current);
}

/** Otherwise a `forEach` over the outputs of a destroyed stack would delete all of its resources. */
function refuseEmptyStack(datum: Datum): void {
  const stack = isDatumMap(datum) ? origins.get(datum)?.stack : undefined;
  if (stack !== undefined && Object.keys(datum ?? {}).length === 0)
    throw new MissingError(`the stack ${stack} has no outputs`, 'It may be new, or have been destroyed.');
}

/** A map's items come in the order of its keys. */
function accessEvery(datum: Datum, rest: readonly Step[], answers: Answers, optional: boolean): Datum {
  if (datum instanceof Absent) return [];
  if (datum === null) throw new MissingError('[*] needs a list or a map, and this is null');
  refuseEmptyStack(datum);
  if (datum instanceof Later && ['any', 'union', 'list', 'map'].includes(datum.shape.kind)) {
    const marks = new Marks();
    const item = marks.open(access(itemOf(datum), rest, answers, optional));
    if (item instanceof Resource) return marks.on(new Later(listOf(ANY), undefined, item));
    return marks.on(item instanceof Later ? new Later(listOf(item.shape), item.definitions) : new Later(listOf(ANY)));
  }
  const items = Array.isArray(datum)
    ? datum
    : isDatumMap(datum)
      ? sortedEntries(datum).map(([, item]) => item)
      : undefined;
  if (!items) throw new AccessError(`[*] needs a list or a map, and this is ${describe(datum)}`);
  return items.map((item) => access(item, rest, answers, optional));
}

export function sortedEntries<T>(map: Record<string, T>): [string, T][] {
  return Object.entries(map).sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
}

export function itemOf(later: Later): Datum {
  return later.item ?? new Later('item' in later.shape ? later.shape.item : ANY, later.definitions);
}

/** `datum` has been opened. If it was `hidden`, no message shows its keys. */
export function accessOne(datum: Datum, step: Exclude<Step, typeof EVERY>, answers: Answers, hidden: boolean): Datum {
  if (datum instanceof Absent) {
    if (datum.like && typeof step === 'object') outputOf(datum.like, step.key, answers);
    return new Absent();
  }
  if (datum instanceof Later) return accessLater(datum, step);
  if (datum === null)
    throw new MissingError(`null has no ${typeof step === 'number' ? `item ${step}` : `key ${quote(step.key)}`}`);
  if (typeof step === 'number') {
    if (!Array.isArray(datum)) throw new AccessError(`[${step}] needs a list, and this is ${describe(datum)}`);
    const item = datum[step];
    if (item === undefined)
      throw new MissingError(`the list has no item ${step}`, hidden ? undefined : `Its length is ${datum.length}.`);
    return item;
  }
  if (datum instanceof Resource) return outputOf(datum, step.key, answers);
  if (isReference(datum) && (step.key === 'id' || step.key === 'urn')) return datum[step.key] ?? null;
  if (!isDatumMap(datum)) throw noKeys(datum, step.key);
  return entryOf(datum, step.key, hidden);
}

export function entryOf(map: DatumMap, key: string, hidden: boolean): Datum {
  const item = own(map, key);
  if (item !== undefined) return item;
  const { optional, partial, stack } = origins.get(map) ?? {};
  if (optional && Object.hasOwn(optional, key)) return null;
  if (partial) return new Later();
  refuseEmptyStack(map);
  const keys = Object.keys({ ...optional, ...map });
  if (stack === undefined)
    throw new MissingError(`there is no key ${quote(key)}`, hidden ? undefined : suggest(key, keys, 'keys'));
  throw new MissingError(`the stack ${stack} has no output ${quote(key)}`, suggestAndList(key, keys.sort(), 'outputs'));
}

function noKeys(datum: Datum, key: string): AccessError {
  const detail = describe(datum).startsWith('a list') ? 'Pick an item first, with [0] or [*].' : undefined;
  return new AccessError(`${describe(datum)} has no key ${quote(key)}`, detail);
}

function accessLater(later: Later, step: Exclude<Step, typeof EVERY>): Datum {
  const { shape, definitions } = later;
  if (shape.kind === 'any' || shape.kind === 'union') return new Later();
  if (typeof step === 'number') {
    if (shape.kind === 'list') return itemOf(later);
    throw new AccessError(`[${step}] needs a list, and this is ${describe(later)}`);
  }
  if (shape.kind === 'map') return itemOf(later);
  if (shape.kind !== 'object') throw noKeys(later, step.key);
  const property = own(shape.properties, step.key);
  if (property) return laterOf(property, definitions);
  throw new AccessError(`there is no key ${quote(step.key)}`, suggest(step.key, Object.keys(shape.properties), 'keys'));
}

function laterOf(property: Property, definitions: Later['definitions']): Datum {
  const later = new Later(property.shape, definitions);
  return property.secret ? asSecret(later) : later;
}

export function outputOf(resource: Resource, key: string, answers: Answers): Datum {
  const marks = new Marks();
  marks.sources.add(resource);
  return marks.on(readOutput(resource, key, answers));
}

/** What stands for a resource where a string is wanted. */
export const idOf = (resource: Resource, answers: Answers): Datum =>
  outputOf(resource, resource.isComponent ? 'urn' : 'id', answers);

function readOutput(resource: Resource, key: string, answers: Answers): Datum {
  const { schema, declaration, urn } = resource;
  const found = urn === undefined ? undefined : answers.get(urn);
  const answer = found?.status === 'ok' ? found : undefined;
  const property = own(schema.outputs, key);
  // A few Terraform types have an attribute of this name, and their docs mean that one.
  if (key === 'urn' && !(property && isTerraformPackage(schema.token))) return urn ?? new Later(STRING);
  if (key === 'id' && !resource.isComponent) {
    const output = own(answer?.outputs, 'id');
    return isSecret(output) ? output : (answer?.id ?? new Later(STRING));
  }
  if (key.startsWith('__') || !(property || schema.open)) {
    const names = new Set([...Object.keys(schema.outputs), ...(resource.isComponent ? [] : ['id']), 'urn']);
    const detail = suggest(
      key,
      [...names].filter((name) => !name.startsWith('__')),
      'outputs',
    );
    throw new AccessError(`${declaration.type.written} has no output ${quote(key)}`, detail);
  }
  const value = own(answer?.outputs, key);
  if (value === undefined && (!answer || answer.partial))
    return laterOf(property ?? { shape: ANY }, schema.definitions);
  if (value === undefined && !property) {
    const names = Object.keys(answer?.outputs ?? {}).filter((name) => !name.startsWith('__'));
    throw new MissingError(`${declaration.type.written} has no output ${quote(key)}`, suggest(key, names, 'outputs'));
  }
  if (value === undefined || value === null) return null;
  if (schema.token === STACK_REFERENCE_TYPE) noteStackOutputs(value, own(answer?.outputs, 'name'));
  else noteOrigins(value, property?.shape ?? ANY, schema.definitions, answer?.partial);
  return property?.secret ? asSecret(value) : value;
}
