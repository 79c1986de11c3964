// From a provider's words to TypeScript. Whatever a schema holds ends up as an identifier, a string or a comment.
import { plain } from '../../../display/terminal/text.ts';
import { toJson } from '../../../display/text.ts';

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16)}`;

/** Before ES2019 a line separator ended a string. */
export const literal = (value: string | string[]): string => toJson(value).replace(/[\u2028\u2029]/g, escaped);

export const propertyName = (name: string): string => (/^[A-Za-z_]\w*$/.test(name) ? name : literal(name));

/** It never begins with a lower-case letter, so it is no keyword. */
export function pascalCase(name: string): string {
  const joined = (name.match(/[A-Za-z0-9]+/g) ?? []).map((word) => word[0]?.toUpperCase() + word.slice(1)).join('');
  return /^[A-Z]/.test(joined) ? joined : `_${joined}`;
}

/** The names of one scope. A second use of one gets a number. */
export class Scope {
  readonly #taken: Set<string>;

  constructor(reserved: string[]) {
    this.#taken = new Set(reserved);
  }

  claim(wanted: string): string {
    let name = wanted;
    for (let count = 2; this.#taken.has(name); count++) name = `${wanted}_${count}`;
    this.#taken.add(name);
    return name;
  }
}

/** Lines of a doc comment. An `@` would begin a tag, which editors and the compiler act on. */
export function docComment(text: string | undefined, deprecated = false): string[] {
  const safe = plain(text ?? '')
    .replaceAll('*/', '*\\/')
    .replace(/(?<!\w)@/g, '\\@')
    .trim();
  const lines = [...(safe ? safe.split(/[\n\u2028\u2029]/) : []), ...(deprecated ? ['@deprecated'] : [])];
  if (lines.length <= 1) return lines.map((line) => `/** ${line} */`);
  return ['/**', ...lines.map((line) => ` * ${line}`.trimEnd()), ' */'];
}
