// Translates items, conditions and updates into DynamoDB's wire format and expression language.
import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import type { Attribute, Condition, Item, Update } from '../ports.ts';

export type WireItem = Record<string, AttributeValue>;

function toWireValue(value: Attribute): AttributeValue {
  if (typeof value === 'string') return { S: value };
  if (typeof value === 'number') return { N: String(value) };
  return typeof value === 'boolean' ? { BOOL: value } : { B: value };
}

function fromWireValue(name: string, wire: AttributeValue): Attribute {
  const value = wire.N === undefined ? (wire.S ?? wire.B ?? wire.BOOL) : Number(wire.N);
  if (value === undefined) throw new Error(`The stored attribute "${name}" has a type that updraft never writes`);
  return value;
}

export function toWire(item: Record<string, Attribute>): WireItem {
  return Object.fromEntries(Object.entries(item).map(([name, value]) => [name, toWireValue(value)]));
}

export function fromWire(item: WireItem): Item {
  return Object.fromEntries(Object.entries(item).map(([name, wire]) => [name, fromWireValue(name, wire)])) as Item;
}

const LONGEST_NUMBER_BYTES = 21;

/**
 * An upper bound on an item's size as DynamoDB counts it, which includes attribute names and measures text in UTF-8.
 */
export function itemBytes(item: Record<string, Attribute>): number {
  let bytes = 0;
  for (const [name, value] of Object.entries(item)) {
    bytes += Buffer.byteLength(name);
    if (typeof value === 'number') bytes += LONGEST_NUMBER_BYTES;
    else bytes += typeof value === 'boolean' ? 1 : Buffer.byteLength(value);
  }
  return bytes;
}

/** Builds the expressions of one request. Every name and value becomes a placeholder, so none can be read as syntax. */
export class Expressions {
  readonly #names = new Map<string, string>();
  readonly #values: [string, AttributeValue][] = [];

  condition(condition: Condition, inAnd = false): string {
    if ('absent' in condition) return `attribute_not_exists(${this.#name(condition.absent)})`;
    if ('present' in condition) return `attribute_exists(${this.#name(condition.present)})`;
    if ('equals' in condition) return `${this.#name(condition.equals[0])} = ${this.#value(condition.equals[1])}`;
    if ('below' in condition) return `${this.#name(condition.below[0])} < ${this.#value(condition.below[1])}`;
    return 'all' in condition ? this.#join(condition.all, 'AND', inAnd) : this.#join(condition.any, 'OR', inAnd);
  }

  update({ set = {}, remove = [] }: Update): string {
    const sets = Object.entries(set).map(([name, value]) => `${this.#name(name)} = ${this.#value(value)}`);
    const removals = remove.map((name) => this.#name(name));
    const clauses = [sets.length && `SET ${sets.join(', ')}`, removals.length && `REMOVE ${removals.join(', ')}`];
    // DynamoDB refuses an empty expression, so an update that changes nothing removes an attribute that never exists.
    return clauses.filter(Boolean).join(' ') || `REMOVE ${this.#name('(nothing)')}`;
  }

  /** Call this after the expressions are built. An empty map is left out, because DynamoDB refuses one. */
  placeholders(): { ExpressionAttributeNames?: Record<string, string>; ExpressionAttributeValues?: WireItem } {
    const names = [...this.#names].map(([name, placeholder]) => [placeholder, name]);
    return {
      ExpressionAttributeNames: names.length > 0 ? Object.fromEntries(names) : undefined,
      ExpressionAttributeValues: this.#values.length > 0 ? Object.fromEntries(this.#values) : undefined,
    };
  }

  #join(parts: Condition[], operator: 'AND' | 'OR', inAnd: boolean): string {
    // DynamoDB has no literal for true or false. An empty `all` must always hold and an empty `any` must never hold, so
    // they are written as "present or absent" and "present and absent".
    if (parts.length === 0)
      return this.#join([{ present: 'pk' }, { absent: 'pk' }], operator === 'AND' ? 'OR' : 'AND', inAnd);
    const joined = parts
      .map((part) => this.condition(part, parts.length === 1 ? inAnd : operator === 'AND'))
      .join(` ${operator} `);
    // AND binds tighter than OR, so only an OR inside an AND needs parentheses. No others are added, because DynamoDB
    // refuses doubled parentheses and dynalite gets slower with every level.
    return inAnd && operator === 'OR' && parts.length > 1 ? `(${joined})` : joined;
  }

  #name(name: string): string {
    const placeholder = this.#names.get(name) ?? `#n${this.#names.size}`;
    this.#names.set(name, placeholder);
    return placeholder;
  }

  #value(value: Attribute): string {
    const placeholder = `:v${this.#values.length}`;
    this.#values.push([placeholder, toWireValue(value)]);
    return placeholder;
  }
}
