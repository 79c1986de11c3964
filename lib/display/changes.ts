// Renders the changes to one resource's properties, with a line diff for long texts, lists and maps.
import { diffArrays } from 'diff';
import type { PropertyChange } from '../model/events.ts';
import { formatPath, type Path } from '../model/paths.ts';
import { bigNumber, isMap, isSecret, isUnknown, secret, type Value, ValueSchema } from '../model/values.ts';
import { compareText, escapeUnits, indent, type Paint, plural, toJson, visible } from './text.ts';
import { expandValue, isMultiLine, labelled, renderValue, textLines } from './values.ts';

const CONTEXT_LINES = 3;
/** Past this many edits a line diff is slow and unreadable, and both sides are shown whole. */
const MAX_EDITS = 2_000;
const JSON_STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g;

export function sortChanges(changes: PropertyChange[]): PropertyChange[] {
  return changes.toSorted((left, right) => comparePaths(left.path, right.path));
}

function comparePaths(left: Path, right: Path): number {
  for (const [index, ours] of left.entries()) {
    const theirs = right[index];
    if (theirs === undefined) return 1;
    if (ours === theirs) continue;
    return typeof ours === 'number' && typeof theirs === 'number' ? ours - theirs : compareText(`${ours}`, `${theirs}`);
  }
  return left.length - right.length;
}

/**
 * If either side of a change is secret, masks both. The side that is not marked may hold the same text as the one that
 * is.
 */
export function hideBothSides(change: PropertyChange): PropertyChange {
  const { before, after } = change;
  if (before === undefined || after === undefined || !(isSecret(before) || isSecret(after))) return change;
  return { ...change, before: secret(null), after: isUnknown(after) ? after : secret(null) };
}

/** Gives one change, with no values, for all those under a path that `hideDiffs` names. */
function foldHidden(changes: PropertyChange[]): PropertyChange[] {
  const folded = new Map<string, PropertyChange>();
  for (const { hiddenUnder: path, forcesReplacement } of changes) {
    if (!path || folded.get(formatPath(path))?.forcesReplacement) continue;
    folded.set(formatPath(path), { path, hiddenUnder: path, forcesReplacement });
  }
  return [...changes.filter(({ hiddenUnder }) => !hiddenUnder), ...folded.values()];
}

export function renderChanges(changes: PropertyChange[], paint: Paint): string[] {
  return sortChanges(foldHidden(changes)).flatMap((change) => {
    const [first, ...rest] = renderChange(hideBothSides(change), paint);
    return [change.forcesReplacement ? `${first}  ${paint('red', '# forces replacement')}` : `${first}`, ...rest];
  });
}

function renderChange({ path, before, after, hiddenUnder }: PropertyChange, paint: Paint): string[] {
  const name = visible(formatPath(path));
  const marked = (mark: string, [first, ...rest]: string[]): string[] => [`${mark} ${first}`, ...indent(rest, 2)];
  if (before !== undefined && after !== undefined) {
    return marked(paint('yellow', '~'), labelled(name, renderDifference(before, after, paint)));
  }
  if (after !== undefined) return marked(paint('green', '+'), labelled(name, renderValue(after)));
  if (before !== undefined) return marked(paint('red', '-'), labelled(name, renderValue(before)));
  return marked(paint('yellow', '~'), [hiddenUnder ? `${name} ${paint('dim', '(hidden by hideDiffs)')}` : name]);
}

/** Reduces a line to how it looks, so that lines that a reader cannot tell apart give the same result. */
const appearanceOf = (line: string): string =>
  line
    .normalize('NFKC')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .replace(/\s/g, ' ')
    .trimEnd();

/** Escapes all that a reader could mistake: anything but printable ASCII, and a space at the end. */
const spelledOut = (line: string): string => line.replace(/[^ -~]| $/g, escapeUnits);

/**
 * Returns both sides of a change. A line that looks like a line on the other side, but differs from it, is written with
 * escapes.
 */
function toldApart(before: string[], after: string[]): [string[], string[]] {
  const spell = (lines: string[], others: string[]): string[] => {
    const [looks, same] = [new Set(others.map(appearanceOf)), new Set(others)];
    return lines.map((line) => (!same.has(line) && looks.has(appearanceOf(line)) ? spelledOut(line) : line));
  };
  return [spell(before, after), spell(after, before)];
}

function renderDifference(before: Value, after: Value, paint: Paint): string[] {
  const inside = (kind: string, old: string[], fresh: string[]): string[] => [
    paint('dim', `(${kind})`),
    ...indent(diffLines(...toldApart(old, fresh), paint), 2),
  ];
  const [oldJson, newJson] = [embeddedJson(before), embeddedJson(after)];
  if (oldJson !== undefined && newJson !== undefined) {
    const [old, fresh] = [expandValue(oldJson), expandValue(newJson)];
    return old.join('\n') === fresh.join('\n') ? ['(the same JSON, laid out differently)'] : inside('JSON', old, fresh);
  }
  if (typeof before === 'string' && typeof after === 'string' && [before, after].some(isMultiLine)) {
    const [old, fresh] = [textLines(before), textLines(after)];
    // One side has an unprintable character where the other has the text of its escape. Only JSON's quoting shows that
    // difference.
    if (before !== after && visible(before) === visible(after)) return [`${toJson(before)} => ${toJson(after)}`];
    return old.at(-1) === '' && fresh.at(-1) === ''
      ? inside('text', old.slice(0, -1), fresh.slice(0, -1))
      : inside('text', old, fresh);
  }
  const [old, fresh] = toldApart(renderValue(before), renderValue(after));
  if (old.length + fresh.length > 2) {
    if (Array.isArray(before) && Array.isArray(after)) return inside('list', expandValue(before), expandValue(after));
    if (isMap(before) && isMap(after)) return inside('map', expandValue(before), expandValue(after));
  }
  if (old.length > 1 && typeof before === 'string') return [...old, `=> ${fresh[0]}`, ...fresh.slice(1)];
  return [...old.slice(0, -1), `${old.at(-1)} => ${fresh[0]}`, ...fresh.slice(1)];
}

/** The list or map that a string holds as JSON, with every number's digits as written. */
function embeddedJson(value: Value): Value | undefined {
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return undefined;
  const keepDigits = (token: string, digits?: string): string => (digits ? JSON.stringify(bigNumber(digits)) : token);
  try {
    JSON.parse(value);
    return ValueSchema.parse(JSON.parse(value.replace(JSON_STRING_OR_NUMBER, keepDigits)));
  } catch {
    return undefined;
  }
}

function diffLines(before: string[], after: string[], paint: Paint): string[] {
  const parts = diffArrays(before, after, { maxEditLength: MAX_EDITS }) ?? [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  return parts.flatMap(({ value: lines, added, removed }, index) => {
    if (added) return lines.map((line) => paint('green', `+ ${line}`));
    if (removed) return lines.map((line) => paint('red', `- ${line}`));
    const head = index === 0 ? 0 : CONTEXT_LINES;
    const tail = index === parts.length - 1 ? 0 : CONTEXT_LINES;
    const hidden = lines.length - head - tail;
    if (hidden <= CONTEXT_LINES) return indent(lines, 2);
    const gap = paint('dim', `... ${plural(hidden, 'unchanged line')}`);
    return indent([...lines.slice(0, head), gap, ...lines.slice(lines.length - tail)], 2);
  });
}
