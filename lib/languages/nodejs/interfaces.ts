// Turns the schema of one resource, data source or provider into TypeScript interfaces, which share a namespace with
// its class or function. Any text in a schema ends up as an identifier, a string or a comment, escaped for its place.

import { plain } from '../../display/terminal/text.ts';
import { indent, toJson } from '../../display/text.ts';
import type { WireBlock } from '../../providers/terraform/protocol.ts';
import { type Field, isBlock, isSettable, type ObjectType, type Type } from '../../providers/terraform/types.ts';

/**
 * An `input` value may hold outputs of other resources, and a `plain` one may not. An `output` is what a provider
 * gives.
 */
export type Side = 'input' | 'plain' | 'output';

/**
 * The part of a schema that holds the descriptions of an object's fields. A plain object type has no such part, and its
 * schema does not say which fields may be null.
 */
export type Notes = Partial<Pick<WireBlock, 'attributes' | 'blocks'>> | undefined;

export interface Member {
  name: string;
  doc: string[];
  optional: boolean;
  type: string;
}

const SUFFIXES: Record<Side, string> = { input: 'Args', plain: 'PlainArgs', output: '' };

export class Interfaces {
  readonly #namespace: string;
  readonly #scope = new Scope(['Args', 'OutputArgs', 'Result']);
  /**
   * The name of each interface, by its body. Terraform has no recursive types, so providers repeat the same body at
   * many depths, and each distinct body is declared only once.
   */
  readonly #names = new Map<string, string>();
  readonly #lines: string[] = [];

  constructor(namespace: string) {
    this.#namespace = namespace;
  }

  get lines(): string[] {
    return [`export declare namespace ${this.#namespace} {`, ...indent(this.#lines, 2), '}'];
  }

  declare(name: string, members: Member[]): void {
    const body = members.flatMap(({ name, doc, optional, type }) => [
      ...doc,
      // Every object inherits a `constructor`, which the compiler must not take for a wrong value of a field of that
      // name.
      `${propertyName(name)}${optional ? '?' : ''}: ${type}${optional && name === 'constructor' ? ' | globalThis.Function' : ''};`,
    ]);
    // An empty interface would accept any property.
    this.#lines.push(`interface ${name} {`, ...indent(body.length > 0 ? body : ['[key: string]: never;'], 2), '}');
  }

  membersOf({ fields }: ObjectType, notes: Notes, side: Side): Member[] {
    const attributes = new Map(notes?.attributes?.map((each) => [each.name, each]));
    const blocks = new Map(notes?.blocks?.map(({ name, block }) => [name, block]));
    return Object.entries(fields).flatMap(([name, field]) => {
      if (side === 'output' ? field.writeOnly : !isSettable(field)) return [];
      const [attribute, block] = [attributes.get(name), blocks.get(name)];
      const type = this.#typeOf(field.type, name, block ?? attribute?.nested ?? undefined, side);
      const doc = docComment((attribute ?? block)?.description, field.deprecated ?? block?.deprecated);
      if (side === 'output')
        return { name, doc, optional: false, type: notes && mayBeNull(field) ? `${type} | null` : type };
      // The type is derived from the list's text. Blocks nest deeply, so walking each one twice would take exponential
      // time.
      const either = field.single && 'item' in field.type ? type.replace(/^\$List/, () => '$OneOrList') : type;
      const choices = field.required ? either : `${either} | null | undefined`;
      return { name, doc, optional: !field.required, type: wrap(choices, side) };
    });
  }

  #typeOf(type: Type, name: string, notes: Notes, side: Side): string {
    const inner = (item: Type): string => wrap(this.#typeOf(item, name, notes, side), side);
    switch (type.kind) {
      case 'string':
        return side === 'output' ? 'string' : '$Text';
      case 'number':
        return 'number';
      case 'bool':
        return 'boolean';
      case 'dynamic':
        return 'any';
      case 'tuple':
        return `[${type.items.map(inner).join(', ')}]`;
      case 'map':
        return `{ [key: string]: ${inner(type.item)} }`;
      case 'object':
        return this.#named(pascalCase(name) + SUFFIXES[side], this.membersOf(type, notes, side));
      default:
        return side === 'output' ? `${inner(type.item)}[]` : `$List<${inner(type.item)}>`;
    }
  }

  #named(wanted: string, members: Member[]): string {
    const key = JSON.stringify(members);
    let name = this.#names.get(key);
    if (name === undefined) {
      name = this.#scope.reserve(wanted);
      this.#names.set(key, name);
      this.declare(name, members);
    }
    return `${this.#namespace}.${name}`;
  }
}

const wrap = (type: string, side: Side): string => (side === 'input' ? `pulumi.Input<${type}>` : type);

function mayBeNull(field: Field): boolean {
  if (field.required || field.computed) return false;
  return !isBlock(field) || (field.nested === 'block' && field.type.kind === 'object');
}

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16)}`;

/** Writes a string literal. Line separators are escaped, because before ES2019 they ended a string. */
export const literal = (value: string | string[]): string => toJson(value).replace(/[\u2028\u2029]/g, escaped);

export const propertyName = (name: string): string => (/^[A-Za-z_]\w*$/.test(name) ? name : literal(name));

/** The result never begins with a lower-case letter, so it cannot be a keyword. */
export function pascalCase(name: string): string {
  const joined = (name.match(/[A-Za-z0-9]+/g) ?? []).map((word) => word[0]?.toUpperCase() + word.slice(1)).join('');
  return /^[A-Z]/.test(joined) ? joined : `_${joined}`;
}

/** Gives out the names of one scope. A name that is taken already gets a number. */
export class Scope {
  readonly #taken: Set<string>;

  constructor(reserved: string[]) {
    this.#taken = new Set(reserved);
  }

  reserve(wanted: string): string {
    let name = wanted;
    for (let count = 2; this.#taken.has(name); count++) name = `${wanted}_${count}`;
    this.#taken.add(name);
    return name;
  }
}

/** Gives the lines of a doc comment. An `@` is escaped, because editors and the compiler would act on it as a tag. */
export function docComment(text: string | undefined, deprecated = false): string[] {
  const safe = plain(text ?? '')
    .replaceAll('*/', '*\\/')
    .replace(/(?<!\w)@/g, '\\@')
    .trim();
  const lines = [...(safe ? safe.split(/[\n\u2028\u2029]/) : []), ...(deprecated ? ['@deprecated'] : [])];
  if (lines.length <= 1) return lines.map((line) => `/** ${line} */`);
  return ['/**', ...lines.map((line) => ` * ${line}`.trimEnd()), ' */'];
}
