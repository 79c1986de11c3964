// Splits a string into its text and its `${root.name[0]["key"]}` references.

/** Stands for `[*]`, after which the rest of the path applies to every item. */
export const EVERY = Symbol('every');
export type Accessor = { key: string } | number | typeof EVERY;

export interface Access {
  root: string;
  accessors: Accessor[];
  /** The reference as it was written, with its braces. */
  written: string;
}

const ACCESSOR = /\.([^.[}]+)|\[(\d+)\]|\[(\*)\]|\["((?:\\"|[^"])*)"\]/y;
const BARE_ROOT = /[^.[}]+/y;
const ESCAPE_HINT = 'A reference looks like ${name.key[0]["other key"]}. Write $${ for a literal ${.';

export class InterpolationError extends Error {
  readonly detail = ESCAPE_HINT;
}

export function parseInterpolation(text: string): (string | Access)[] {
  const parts: (string | Access)[] = [];
  let [literal, position] = ['', 0];
  for (let dollar = text.indexOf('$'); dollar >= 0; dollar = text.indexOf('$', position)) {
    literal += text.slice(position, dollar);
    if (text[dollar + 1] === '{') {
      const access = parseAccess(text, dollar);
      parts.push(...(literal === '' ? [] : [literal]), access);
      [literal, position] = ['', dollar + access.written.length];
    } else {
      literal += '$';
      position = dollar + (text[dollar + 1] === '$' ? 2 : 1);
    }
  }
  literal += text.slice(position);
  return literal === '' && parts.length > 0 ? parts : [...parts, literal];
}

function parseAccess(text: string, start: number): Access {
  const accessors: Accessor[] = [];
  BARE_ROOT.lastIndex = start + 2;
  const bare = BARE_ROOT.exec(text)?.[0];
  if (bare !== undefined) accessors.push({ key: bare });
  let position = start + 2 + (bare?.length ?? 0);
  while (text[position] !== '}') {
    if (position >= text.length) throw new InterpolationError('A ${ is never closed');
    ACCESSOR.lastIndex = position;
    const match = ACCESSOR.exec(text);
    if (!match) throw new InterpolationError('A reference has a malformed key or index');
    const [, name, index, every, quoted] = match;
    if (index !== undefined || every) accessors.push(every ? EVERY : Number(index));
    else accessors.push({ key: name ?? quoted?.replaceAll('\\"', '"') ?? '' });
    position = ACCESSOR.lastIndex;
  }
  const [root, ...rest] = accessors;
  if (typeof root !== 'object' || text[start + 2] === '.') {
    throw new InterpolationError('A reference must start with a name');
  }
  return { root: root.key, accessors: rest, written: text.slice(start, position + 1) };
}
