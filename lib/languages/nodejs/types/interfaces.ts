// The interfaces of one resource, data source or provider. They share a namespace with its class or function.

import { indent } from '../../../display/text.ts';
import type { WireBlock } from '../../../providers/terraform/protocol.ts';
import { type Field, isBlock, isSettable, type ObjectType, type Type } from '../../../providers/terraform/types.ts';
import { docComment, pascalCase, propertyName, Scope } from './names.ts';

/** `input` may hold outputs of other resources, and `plain` may not. */
export type Side = 'input' | 'plain' | 'output';

/** Where an object's descriptions are. A plain object has none, and its schema says nothing of what may be null. */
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
  /** Terraform has no recursive types, so providers unroll them. Each distinct body is declared once. */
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
      // Every object inherits a constructor, which must not count as a wrong value.
      `${propertyName(name)}${optional ? '?' : ''}: ${type}${optional && name === 'constructor' ? ' | globalThis.Function' : ''};`,
    ]);
    // An empty interface would take any property.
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
      // The list's own text gives its item: blocks nest deeply, and walking each twice would never end.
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
      name = this.#scope.claim(wanted);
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
