// Turns the schema of one resource, data source or provider into TypeScript interfaces, which share a namespace with
// its class or function. Any text in a schema ends up as an identifier, a string or a comment, escaped for its place.

import { plain } from '../../display/terminal/text.ts';
import { indent, toJson } from '../../display/text.ts';
import type { ObjectType, Type } from '../../providers/terraform/types.ts';
import { fieldsOf, type Notes, pascalCase, Scope, type Side } from '../code/generated.ts';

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

  membersOf(object: ObjectType, notes: Notes, side: Side): Member[] {
    return fieldsOf(object, notes, side).map(({ name, field, description, deprecated, inner, nullable }) => {
      const type = this.#typeOf(field.type, name, inner, side);
      const doc = docComment(description, deprecated);
      if (side === 'output') return { name, doc, optional: false, type: nullable ? `${type} | null` : type };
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

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16)}`;

/** Writes a string literal. Line separators are escaped, because before ES2019 they ended a string. */
export const literal = (value: string | string[]): string => toJson(value).replace(/[\u2028\u2029]/g, escaped);

export const propertyName = (name: string): string => (/^[A-Za-z_]\w*$/.test(name) ? name : literal(name));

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
