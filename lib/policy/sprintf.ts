// Rego's `sprintf`, whose verbs are Go's. The one in OPA's JavaScript runtime has other verbs, and prints a set as a list.

/** JSON has no sets, so the caller lists the path of each. A step into a set is the member itself. */
type SetPaths = unknown[][];

const VERB = /%([-+# 0]*)(?:\[(\d+)\])?(\d*)(?:\.(\d*))?(?:\[(\d+)\])?(.|$)/gsu;
const MAX_WIDTH = 1000;
const RADIXES: Record<string, number> = { d: 10, v: 10, b: 2, o: 8, x: 16, X: 16 };
const ESCAPES: Record<string, string> = {
  '\x07': 'a',
  '\b': 'b',
  '\f': 'f',
  '\n': 'n',
  '\r': 'r',
  '\t': 't',
  '\v': 'v',
};

function quote(text: string): string {
  const escaped = text.replace(/["\\]|(?! )[\p{C}\p{Z}]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    const [letter, digits] = code < 0x80 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8];
    const named = '"\\'.includes(character) ? character : ESCAPES[character];
    return `\\${named ?? letter + code.toString(16).padStart(digits, '0')}`;
  });
  return `"${escaped}"`;
}

const RANKS = ['null', 'boolean', 'number', 'string', 'array', 'object'];
const kindOf = (value: unknown): string => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
const sortedEntries = (value: object): [string, unknown][] => Object.entries(value).sort(([a], [b]) => compare(a, b));

/** Rego's order of values, in which it prints sets and objects. */
function compare(left: unknown, right: unknown): number {
  const byKind = RANKS.indexOf(kindOf(left)) - RANKS.indexOf(kindOf(right));
  if (byKind !== 0 || left === right) return byKind;
  if (typeof left !== 'object') return (left as string) < (right as string) ? -1 : 1;
  const [these, those] = [left, right].map((each) => (Array.isArray(each) ? each : sortedEntries(each as object))) as [
    unknown[],
    unknown[],
  ];
  for (const [at, item] of these.slice(0, those.length).entries()) {
    const order = compare(item, those[at]);
    if (order !== 0) return order;
  }
  return these.length - those.length;
}

/** A value as Rego writes it. */
function written(value: unknown, sets: SetPaths): string {
  if (typeof value === 'string') return quote(value);
  if (typeof value !== 'object' || value === null) return String(value);
  const under = (step: unknown, item: unknown): string => written(item, setsUnder(sets, step));
  if (!Array.isArray(value))
    return `{${sortedEntries(value)
      .map(([key, item]) => `${quote(key)}: ${under(key, item)}`)
      .join(', ')}}`;
  if (!sets.some((path) => path.length === 0)) return `[${value.map((item, at) => under(at, item)).join(', ')}]`;
  const members = value.toSorted(compare).map((item) => under(item, item));
  return members.length === 0 ? 'set()' : `{${members.join(', ')}}`;
}

const setsUnder = (sets: SetPaths, step: unknown): SetPaths =>
  sets.filter((path) => path.length > 0 && compare(path[0], step) === 0).map((path) => path.slice(1));

const withLongExponent = (text: string): string => text.replace(/e([-+])(\d)$/, 'e$10$2');

/** Go rounds a tie to the even digit, and JavaScript away from zero. */
function fixed(size: number, digits: number): string {
  const exact = size.toFixed(100).replace(/0+$/, '');
  const isTieAboveEven = exact.length - exact.indexOf('.') - 2 === digits && /[02468]\.?5$/.test(exact);
  return isTieAboveEven ? exact.replace(/\.?5$/, '') : size.toFixed(digits);
}

/** The digits of a number that is not negative, or undefined if the verb is not for such a number. */
function digitsOf(size: number, verb: string, precision: number | undefined): string | undefined {
  if (Number.isInteger(size)) {
    const digits = RADIXES[verb] && BigInt(size).toString(RADIXES[verb]);
    return digits ? (verb === 'X' ? digits.toUpperCase() : digits).padStart(precision ?? 0, '0') : undefined;
  }
  const places = Math.min(precision ?? 6, 99);
  if (verb === 'f' || verb === 'F') return fixed(size, places);
  if (verb === 'e') return withLongExponent(size.toExponential(places));
  if (verb !== 'v' && verb !== 'g') return undefined;
  const rounded = precision === undefined ? size : Number(size.toPrecision(Math.max(1, places)));
  const isFar = rounded < 1e-4 || rounded >= 10 ** places;
  return isFar ? withLongExponent(rounded.toExponential()) : String(rounded);
}

const typeOf = (argument: string | number): string =>
  typeof argument === 'string' ? 'string' : Number.isInteger(argument) ? 'int' : 'float64';

function formatOne(argument: string | number, verb: string, flags: string, precision?: number): string | undefined {
  if (verb === 'T') return typeOf(argument);
  if (typeof argument === 'number') {
    if (verb === 'c' && typeOf(argument) === 'int') return String.fromCodePoint(argument);
    const digits = digitsOf(Math.abs(argument), verb, precision);
    const sign = argument < 0 ? '-' : flags.includes('+') && verb !== 'v' ? '+' : '';
    return digits && sign + (verb === 'x' && flags.includes('#') ? '0x' : '') + digits;
  }
  const text = precision === undefined ? argument : [...argument].slice(0, precision).join('');
  if (verb === 'q' || (verb === 'v' && flags.includes('#'))) return quote(text);
  if (verb === 'x') return Buffer.from(text).toString('hex');
  return verb === 's' || verb === 'v' ? text : undefined;
}

function pad(text: string, flags: string, width: number): string {
  const room = Math.max(0, Math.min(width, MAX_WIDTH) - [...text].length);
  if (flags.includes('-')) return text + ' '.repeat(room);
  return flags.includes('0') ? text.replace(/^[-+]?/, (sign) => sign + '0'.repeat(room)) : ' '.repeat(room) + text;
}

/** As in Go, a verb that does not fit its argument is spelled out in the text, and is no error. */
export function sprintf(format: unknown, values: unknown, sets: SetPaths): string | undefined {
  if (typeof format !== 'string' || !Array.isArray(values)) return undefined;
  const all = values.map((value, at) =>
    typeof value === 'string' || typeof value === 'number' ? value : written(value, setsUnder(sets, at)),
  );
  const described = (argument: string | number): string => `${typeOf(argument)}=${formatOne(argument, 'v', '')}`;
  let [next, isReordered] = [0, false];
  const text = format.replace(VERB, (_, flags, before, width, precision, after, verb) => {
    if (verb === '%' || verb === '') return verb || '%!(NOVERB)';
    const index = before ?? after;
    if (index !== undefined) [next, isReordered] = [Number(index) - 1, true];
    const argument = all[next++];
    if (argument === undefined) return `%!${verb}(${index === undefined ? 'MISSING' : 'BADINDEX'})`;
    const places = precision === undefined ? undefined : Number(precision);
    const shown = formatOne(argument, verb, flags, places);
    const padded = pad(shown ?? formatOne(argument, 'v', flags, places) ?? '', flags, Number(width));
    return shown === undefined ? `%!${verb}(${typeOf(argument)}=${padded})` : padded;
  });
  return isReordered || next >= all.length ? text : `${text}%!(EXTRA ${all.slice(next).map(described).join(', ')})`;
}
