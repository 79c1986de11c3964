// Small pieces of text handling and wording that the terminal and the console share.
import { toExactJson } from '../encoding/exact-json.ts';

// Matches control characters other than tab and line feed, and characters that are invisible or reorder text. The two
// zero-width joiners are allowed, since emoji and some scripts are written with them.
const UNPRINTABLE = /[^\P{Cc}\t\n]|[^\P{Cf}\u200c\u200d]|[\p{Zl}\p{Zp}\p{Cs}]/gu;

/** Writes each UTF-16 code unit as a `\uXXXX` escape, which both JSON and YAML understand. */
export const escapeUnits = (text: string): string =>
  text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Writes unprintable characters as escapes. Dropping them could hide the difference between two texts. */
export const visible = (text: string): string => text.replace(UNPRINTABLE, escapeUnits);

// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour begins with the escape character
const COLOUR_OR_RETURN = /\x1b\[[\d;]*m|\r/g;

/** Text that a provider or a program printed, without its colours and carriage returns. */
export const printed = (text: string): string => visible(text.replace(COLOUR_OR_RETURN, ''));

/**
 * JSON that holds nothing that a terminal would act on. JSON.stringify alone lets the C1 control characters through.
 */
export const toJson = (value: unknown, indent?: number): string => visible(toExactJson(value, indent));

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'magenta' | 'cyan';
export type Paint = (style: Style, text: string) => string;

export const withoutColor: Paint = (_style, text) => text;

export const indent = (lines: string[], spaces: number): string[] =>
  lines.map((line) => (line === '' ? line : ' '.repeat(spaces) + line));

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const wholeSeconds = (ms: number): number => Math.max(0, Math.floor(ms / 1000));

export function duration(ms: number): string {
  const seconds = wholeSeconds(ms);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m${seconds % 60}s` : `${Math.floor(minutes / 60)}h${minutes % 60}m${seconds % 60}s`;
}

export const timestamp = (atMs: number): string => `${new Date(atMs).toISOString().slice(0, 19).replace('T', ' ')} UTC`;

/** Compares by code unit, so that the order never depends on the locale. */
export const compareText = (left: string, right: string): number => (left < right ? -1 : left > right ? 1 : 0);

export function sortedEntries<T>(map: Readonly<Record<string, T>>): [string, T][] {
  return Object.entries(map).sort(([left], [right]) => compareText(left, right));
}

/** Quotes a text, where needed, as one argument of a command that people will paste into a shell. */
export function shellWord(text: string): string {
  return /^[\w./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

const MAX_LISTED = 50;
export const MAX_LINE_CHARACTERS = 1000;

/** Formats items for a message, to follow a colon: one indented line for each. A long list is cut short. */
export function indentedList(items: string[]): string {
  const more = items.length > MAX_LISTED ? [`and ${items.length - MAX_LISTED} more`] : [];
  return [...items.slice(0, MAX_LISTED), ...more].map((item) => `\n  ${item.slice(0, MAX_LINE_CHARACTERS)}`).join('');
}
