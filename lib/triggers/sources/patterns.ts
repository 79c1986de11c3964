// Implements EventBridge's pattern language. On AWS, EventBridge itself matches events. This code serves local mode,
// `updraft trigger fire`, and the filter of a webhook trigger.
import { BlockList, isIP } from 'node:net';
import { UserError } from '../../model/diagnostics.ts';
import { own } from '../../model/values.ts';

/** EventBridge's own limit. */
export const MAX_PATTERN_CHARACTERS = 4096;

type Fields = Record<string, unknown>;
export type Matcher = (event: unknown) => boolean;
type TextTest = (text: string) => boolean;

const COMPARISONS: Record<string, (value: number, bound: number) => boolean> = {
  '<': (value, bound) => value < bound,
  '<=': (value, bound) => value <= bound,
  '=': (value, bound) => value === bound,
  '>': (value, bound) => value > bound,
  '>=': (value, bound) => value >= bound,
};
const OPERATORS = 'prefix, suffix, equals-ignore-case, wildcard, anything-but, numeric, cidr and exists';

const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A mistake in the pattern. As the error propagates, each enclosing field adds its name to `path`. */
class Fault extends Error {
  readonly path: string[] = [];
}

function fail(message: string): never {
  throw new Fault(message);
}

function onlyEntry(fields: Fields): [string, unknown] {
  const [entry, extra] = Object.entries(fields);
  return entry && !extra ? entry : fail('an operator must be the only key of its object');
}

const textOf = (operand: unknown, operator: string): string =>
  typeof operand === 'string' ? operand : fail(`${operator} takes a string`);

/** This searches for each piece in turn, because a regular expression with many `.*` can backtrack almost for ever. */
function wildcardTest(pattern: string): TextTest {
  const pieces = [''];
  for (const [token] of pattern.matchAll(/\\?./gs)) {
    if (token === '*' && pieces.length > 1 && pieces.at(-1) === '') fail('a wildcard cannot hold "**"');
    if (token.startsWith('\\') && !['\\*', '\\\\'].includes(token))
      fail('in a wildcard, "\\" escapes only "*" and "\\"');
    if (token === '*') pieces.push('');
    else pieces[pieces.length - 1] += token.slice(-1);
  }
  const [first = '', ...middle] = pieces;
  const last = middle.pop();
  if (last === undefined) return (text) => text === first;
  return (text) => {
    let from = first.length;
    for (const piece of middle) {
      const at = text.indexOf(piece, from);
      if (at < 0) return false;
      from = at + piece.length;
    }
    return text.startsWith(first) && text.endsWith(last) && from <= text.length - last.length;
  };
}

function cidrTest(range: string): TextTest {
  const [, address = '', bits] = /^(.+)\/(\d{1,3})$/.exec(range) ?? [];
  const version = isIP(address);
  if (!version || Number(bits) > (version === 4 ? 32 : 128)) fail('cidr takes a range such as "10.0.0.0/24"');
  const [list, family] = [new BlockList(), version === 4 ? 'ipv4' : 'ipv6'] as const;
  list.addSubnet(address, Number(bits), family);
  return (text) => isIP(text) === version && list.check(text, family);
}

function textTest(operator: string, operand: unknown): TextTest {
  if (operator === 'wildcard') return wildcardTest(textOf(operand, operator));
  if (operator === 'cidr') return cidrTest(textOf(operand, operator));
  if (operator === 'equals-ignore-case') {
    const wanted = textOf(operand, operator).toLowerCase();
    return (text) => text.toLowerCase() === wanted;
  }
  if (operator !== 'prefix' && operator !== 'suffix')
    fail(`${JSON.stringify(operator)} is not an operator. There are ${OPERATORS}`);
  if (isFields(operand) && onlyEntry(operand)[0] === 'equals-ignore-case') {
    const test = textTest(operator, textOf(onlyEntry(operand)[1], operator).toLowerCase());
    return (text) => test(text.toLowerCase());
  }
  const edge = textOf(operand, operator);
  return (text) => (operator === 'prefix' ? text.startsWith(edge) : text.endsWith(edge));
}

function numericTest(operand: unknown): Matcher {
  const malformed = (): never => fail('numeric takes one or two comparisons, such as [">", 0, "<=", 5]');
  if (!Array.isArray(operand) || ![2, 4].includes(operand.length)) return malformed();
  const tests = [0, 2].slice(0, operand.length / 2).map((at) => {
    const [compare, bound] = [own(COMPARISONS, String(operand[at])), operand[at + 1]];
    return compare && typeof bound === 'number' ? (value: number) => compare(value, bound) : malformed();
  });
  return (value) => typeof value === 'number' && tests.every((test) => test(value));
}

function anythingBut(operand: unknown): Matcher {
  const [operator, operands] = isFields(operand) ? onlyEntry(operand) : [undefined, operand];
  const tests = [operands].flat().map((each) => valueTest(operator ? { [operator]: each } : each));
  return (value) => value !== undefined && !tests.some((test) => test(value));
}

/** The returned test is given a scalar, or undefined if the event's field has no scalar. */
function valueTest(choice: unknown): Matcher {
  if (Array.isArray(choice)) fail('a list of values cannot hold another list');
  if (!isFields(choice)) return (value) => value === choice;
  const [operator, operand] = onlyEntry(choice);
  if (operator === 'numeric') return numericTest(operand);
  if (operator === 'anything-but') return anythingBut(operand);
  if (operator === 'exists')
    return typeof operand === 'boolean'
      ? (value) => (value !== undefined) === operand
      : fail('exists takes true or false');
  const test = textTest(operator, operand);
  return (value) => typeof value === 'string' && test(value);
}

/** A list in an event matches if any of its items does, so this returns the items to try. */
function candidates(value: unknown, wanted: (item: unknown) => boolean): unknown[] {
  const items = [value].flat(Number.POSITIVE_INFINITY).filter(wanted);
  return items.length > 0 ? items : [undefined];
}

function fieldTest(path: string[], pattern: unknown): Matcher {
  const [name, ...rest] = path;
  if (name !== undefined) {
    const test = fieldTest(rest, pattern);
    return (value) => candidates(value, isFields).some((each) => test(own(each as Fields | undefined, name)));
  }
  if (isFields(pattern)) {
    const test = objectTest(pattern);
    return (value) => candidates(value, isFields).some(test);
  }
  if (!Array.isArray(pattern)) fail(`expected a list of values, such as [${JSON.stringify(pattern)}]`);
  if (pattern.length === 0) fail('a list of values cannot be empty');
  const tests = pattern.map(valueTest);
  return (value) => candidates(value, (item) => !isFields(item)).some((each) => tests.some((test) => test(each)));
}

function orTest(choices: unknown): Matcher {
  if (!Array.isArray(choices) || choices.length < 2 || !choices.every(isFields))
    fail('expected a list of two or more patterns');
  const tests = choices.map(objectTest);
  return (value) => tests.some((test) => test(value));
}

function objectTest(pattern: Fields): Matcher {
  const tests = Object.entries(pattern).map(([key, inner]) => {
    try {
      // EventBridge takes "a.b" to mean the field b of a.
      return key === '$or' ? orTest(inner) : fieldTest(key.split('.'), inner);
    } catch (error) {
      if (error instanceof Fault) error.path.unshift(key);
      throw error;
    }
  });
  if (tests.length === 0) fail('it must name at least one field');
  return (value) => tests.every((test) => test(value));
}

/** Throws a UserError that says where the pattern is wrong. */
export function compilePattern(pattern: unknown): Matcher {
  try {
    if (!isFields(pattern)) fail('expected an object, such as {"source": ["aws.ecr"]}');
    if (JSON.stringify(pattern).length > MAX_PATTERN_CHARACTERS)
      fail(`it may have at most ${MAX_PATTERN_CHARACTERS} characters`);
    return objectTest(pattern);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const where = error.path.length > 0 ? ` at ${error.path.join('.')}` : '';
    throw new UserError(`The pattern is wrong${where}: ${error.message}`);
  }
}
