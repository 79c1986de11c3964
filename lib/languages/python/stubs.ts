// Turns a provider's schema into the types of a Python stub. A nested object is a dict, with a TypedDict for its keys.
// Any text in a schema ends up as an identifier or a string, escaped for its place. The stub refers to other modules
// only by names that start with `_`, so that no attribute can hide them.
import { plain } from '../../display/terminal/text.ts';
import { indent, toJson } from '../../display/text.ts';
import type { ObjectType, Type } from '../../providers/terraform/types.ts';
import { fieldsOf, type Notes, pascalCase, Scope, type Side } from '../code/generated.ts';

export const KEYWORDS =
  'False None True and as assert async await break class continue def del elif else except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield'.split(
    ' ',
  );

export const STUB_IMPORTS = `import builtins as _b
import typing as _t

import pulumi as _p
import typing_extensions as _x

# An asset or archive stands for the path of its file.
_Text: _x.TypeAlias = _b.str | _p.Asset | _p.Archive`;

export interface Member {
  /** Terraform's name, and the one that Python knows it by. */
  key: string;
  name: string;
  doc: string;
  optional: boolean;
  type: string;
  /** A number may be in it. */
  hasNumbers: boolean;
}

export const identifier = (name: string): string => name.replace(/\W/g, '_').replace(/^(?![A-Za-z])/, 'x_');

export function describe(text: string | undefined, deprecated = false): string {
  return [plain(text ?? '').trim(), deprecated && 'Deprecated.'].filter(Boolean).join(' ');
}

export function docstring(text: string): string[] {
  const lines = text.replace(/["\\]/g, '\\$&').split(/[\n\u2028\u2029]/);
  if (lines.length > 1) return ['"""', ...lines.map((line) => line.trimEnd()), '"""'];
  return text ? [`"""${lines[0]}"""`] : [];
}

const wrap = (type: string, side: Side): string => (side === 'input' ? `_p.Input[${type}]` : type);

function hasNumbers(type: Type): boolean {
  if (type.kind === 'object') return Object.values(type.fields).some((field) => hasNumbers(field.type));
  if (type.kind === 'tuple') return type.items.some(hasNumbers);
  return 'item' in type ? hasNumbers(type.item) : type.kind === 'number' || type.kind === 'dynamic';
}

/** The types of one resource, data source or provider. Their names start with `owner`. */
export class Stubs {
  readonly lines: string[] = [];
  readonly #owner: string;
  readonly #scope: Scope;
  /** By their members. Providers repeat the same block at many depths, and each is declared only once. */
  readonly #names = new Map<string, string>();

  constructor(owner: string, scope: Scope) {
    this.#owner = owner;
    this.#scope = scope;
  }

  /** A name that is a keyword or is `taken` gets a final `_`. */
  membersOf(object: ObjectType, notes: Notes, side: Side, taken: string[] = []): Member[] {
    const reserved = [...KEYWORDS, ...taken];
    const isUsable = (key: string): boolean => key === identifier(key) && !reserved.includes(key);
    const names = new Scope([...reserved, ...Object.keys(object.fields).filter(isUsable)]);
    return fieldsOf(object, notes, side).map(({ name: key, field, description, deprecated, inner, nullable }) => {
      const name = isUsable(key) ? key : names.reserve(reserved.includes(key) ? `${key}_` : identifier(key));
      const own = this.#typeOf(field.type, key, inner, side);
      const optional = side !== 'output' && !field.required;
      // The item's type is taken from the list's text. Blocks nest deeply, so walking each twice would take exponential time.
      const item = side !== 'output' && field.single && /^_t\.Sequence\[(?:_p\.Input\[)?([\w.]+)/.exec(own)?.[1];
      const type = [item, own, (side === 'output' ? nullable : optional) && 'None'].filter(Boolean).join(' | ');
      return {
        key,
        name,
        doc: describe(description, deprecated),
        optional,
        type: wrap(type, side),
        hasNumbers: hasNumbers(field.type),
      };
    });
  }

  #typeOf(type: Type, name: string, notes: Notes, side: Side): string {
    const inner = (item: Type): string => wrap(this.#typeOf(item, name, notes, side), side);
    const isOutput = side === 'output';
    switch (type.kind) {
      case 'string':
        return isOutput ? '_b.str' : '_Text';
      case 'number':
        return '_b.float';
      case 'bool':
        return '_b.bool';
      case 'dynamic':
        return '_t.Any';
      case 'tuple':
        return isOutput ? '_b.list[_t.Any]' : '_t.Sequence[_t.Any]';
      case 'map':
        return `${isOutput ? '_b.dict' : '_t.Mapping'}[_b.str, ${inner(type.item)}]`;
      case 'object':
        return this.#named(
          pascalCase(name) + (isOutput ? 'Result' : 'Args'),
          this.membersOf(type, notes, isOutput ? side : 'input'),
        );
      default:
        return `${isOutput ? '_b.list' : '_t.Sequence'}[${inner(type.item)}]`;
    }
  }

  #named(wanted: string, members: Member[]): string {
    const known = this.#names.get(JSON.stringify(members));
    if (known) return known;
    const name = this.#scope.reserve(this.#owner + wanted);
    this.#names.set(JSON.stringify(members), name);
    const typeOf = ({ optional, type }: Member): string => (optional ? `_x.NotRequired[${type}]` : type);
    if (members.every((each) => each.name === each.key)) {
      const body = members.flatMap((each) => [`${each.key}: ${typeOf(each)}`, ...docstring(each.doc)]);
      this.lines.push(`class ${name}(_x.TypedDict):`, ...indent(body.length > 0 ? body : ['pass'], 4));
    } else {
      // Only this form allows a key that is no identifier.
      const keys = members.map((each) => `${toJson(each.key)}: ${typeOf(each)}`);
      this.lines.push(`${name} = _x.TypedDict("${name}", {${keys.join(', ')}})`);
    }
    return name;
  }
}
