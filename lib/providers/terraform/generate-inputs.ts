// Generates inputs for an object that was imported rather than created, as `tofu plan -generate-config-out` does.
import { isDeepStrictEqual } from 'node:util';
import type { Path } from '../../model/paths.ts';
import { isMap, type Value, type ValueMap } from '../../model/values.ts';
import type { Exchange } from './exchange.ts';
import { settablePart } from './ignore-changes.ts';
import type { WireDiagnostic } from './protocol.ts';
import { isError, pathFrom } from './protocol.ts';
import { absentValue, type Child, childOf, childrenOf, isBlock, isEmpty, mapTyped, type Type } from './types.ts';

/** Drops the attributes that are not set, from a value whose dynamic parts are bare. */
export function withoutUnset(type: Type, value: Value): Value {
  if (Array.isArray(value) && 'item' in type) return value.map((item) => withoutUnset(type.item, item));
  if (!isMap(value) || (type.kind !== 'object' && type.kind !== 'map')) return value;
  const entries = Object.entries(value).flatMap(([name, child]) => {
    if (type.kind !== 'object') return [[name, withoutUnset(type.item, child)]];
    const field = type.fields[name];
    if (!field || child === null || (isBlock(field) && field.type.kind !== 'object' && isEmpty(child))) return [];
    return [[name, withoutUnset(field.type, child)]];
  });
  return Object.fromEntries(entries);
}

/** Unsets each optional attribute for which `test` is true. */
function unset(type: Type, value: Value, test: (child: Child, path: Path) => boolean, path: Path = []): Value {
  return mapTyped(type, value, (child) => {
    const here = [...path, child.key];
    return child.field?.optional && test(child, here)
      ? absentValue(child.field)
      : unset(child.type, child.value, test, here);
  });
}

/** Providers derive these two from other attributes, although their schemas let a configuration set them. */
const isDerived = (path: Path): boolean => isDeepStrictEqual(path, ['id']) || path.at(-1) === 'tags_all';

/** Whether an attribute is better left out, because the provider would compute it again. */
function isNeedless({ field, value }: Child, path: Path): boolean {
  return Boolean(field?.computed && (field.deprecated || isEmpty(value) || isDerived(path)));
}

/** Whether a value holds anything but zero values, with which the legacy SDK fills unset attributes. */
export function hasContent(value: Value): boolean {
  return Array.isArray(value) || isMap(value) ? Object.values(value).some(hasContent) : Boolean(value);
}

/**
 * Drops the blocks that the legacy SDK reads for an absent block: they hold only zero values, and lack required ones.
 */
function withoutZeroedBlocks(type: Type, value: Value): Value {
  const kept = mapTyped(type, value, (child) => withoutZeroedBlocks(child.type, child.value));
  if (!Array.isArray(kept) || !('item' in type)) return kept;
  return kept.filter((item) => hasContent(item) || missingIn(type.item, item).length === 0);
}

/** The paths of the required attributes that are null. */
function missingIn(type: Type, value: Value, path: Path = []): Path[] {
  return childrenOf(type, value).flatMap((child) => {
    const here = [...path, child.key];
    return child.field?.required && child.value === null ? [here] : missingIn(child.type, child.value, here);
  });
}

/** The paths of the attributes that have content in `whole` and are unset in `config`. */
function leftOutOf(type: Type, whole: Value, config: Value, path: Path = []): Path[] {
  return childrenOf(type, whole).flatMap(({ key, type, value, field }) => {
    const [here, kept] = [[...path, key], childOf(config, key)];
    if (!hasContent(value) || isDerived(here)) return [];
    if (field && isEmpty(kept)) return [here];
    return leftOutOf(type, value, kept, here);
  });
}

export interface GeneratedInputs {
  inputs: ValueMap;
  /** The validation errors that the provider still reports for these inputs. */
  objections: WireDiagnostic[];
  /** The required attributes that the provider did not read, which the user must fill in. */
  missing: Path[];
  /** The attributes that the object has and the inputs omit. */
  leftOut: Path[];
}

async function objectionsTo(exchange: Exchange, config: Value): Promise<WireDiagnostic[]> {
  const { diagnostics = [] } = await exchange.send('validate', { config: exchange.pack(config) });
  return diagnostics.filter(isError);
}

/**
 * A state holds values that are not valid in a configuration: zero values that stand for "unset", and both of two
 * attributes that conflict. So we validate, remove one attribute that the provider objects to, and repeat. Attributes
 * with zero values go first.
 */
export async function generateInputs(exchange: Exchange, state: ValueMap): Promise<GeneratedInputs> {
  const { type } = exchange.schema;
  const whole = withoutZeroedBlocks(type, settablePart(type, state));
  for (let config = unset(type, whole, isNeedless); ; ) {
    const objections = await objectionsTo(exchange, config);
    const faults = objections.map((each) => pathFrom(each.path));
    const next = withoutOneOf(type, config, faults);
    if (!next) {
      const inputs = withoutUnset(type, exchange.bare(config as ValueMap)) as ValueMap;
      return { inputs, objections, missing: missingIn(type, config), leftOut: leftOutOf(type, whole, config) };
    }
    config = next;
  }
}

/** Unsets the first of `faults` that can be unset. Returns undefined if none can. */
function withoutOneOf(type: Type, config: Value, faults: Path[]): Value | undefined {
  const isZero = (path: Path): boolean => {
    const value = path.reduce<Value>(childOf, config);
    return !value || isEmpty(value);
  };
  for (const fault of [...faults.filter(isZero), ...faults]) {
    // A diagnostic about part of a set names the whole set. The cause is most often an empty string inside it, so we
    // first try to unset only those.
    const isBlankInside = ({ value }: Child, path: Path): boolean =>
      value === '' && fault.length > 0 && isDeepStrictEqual(path.slice(0, fault.length), fault);
    const attempts = [
      unset(type, config, isBlankInside),
      unset(type, config, (_, path) => isDeepStrictEqual(path, fault)),
    ];
    const next = attempts.find((each) => !isDeepStrictEqual(each, config));
    if (next) return next;
  }
  return undefined;
}
