// Writes config values as YAML or JSON that every parser reads back as the same text.
import { parse } from 'yaml';
import type { ConfigValue } from '../../model/config.ts';

const INDENT = '  ';
const WORDS = /^[A-Za-z_/][\w./@+-]*(?:[ :][\w./@+=-]+)*$/;
/** JSON leaves these characters unescaped, but YAML forbids them or takes them for line breaks. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

export function quote(text: string): string {
  return JSON.stringify(text).replace(UNPRINTABLE, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/**
 * Quotes a text unless even YAML 1.1 reads it back as the same text. Pulumi's parser takes `no` and `on` for booleans
 * in places.
 */
export function blockText(text: string): string {
  return WORDS.test(text) && parse(text, { version: '1.1', logLevel: 'silent' }) === text ? text : quote(text);
}

function entriesOf(value: Extract<ConfigValue, { kind: 'map' | 'secure' }>): [string, ConfigValue][] {
  return value.kind === 'map'
    ? Object.entries(value.entries)
    : [['secure', { kind: 'string', text: value.ciphertext }]];
}

/** Whether the value fits after `key: ` on one line. */
export function isInline(value: ConfigValue): boolean {
  if (value.kind === 'list') return value.items.length === 0;
  return value.kind === 'string' || value.kind === 'plain' || entriesOf(value).length === 0;
}

const indented = (lines: string[]): string[] => lines.map((line) => INDENT + line);

/** Writes the value in YAML's block style, as lines that start at column 0. */
export function blockLines(value: ConfigValue): string[] {
  if (value.kind === 'plain') return [value.text];
  if (value.kind === 'string') return [blockText(value.text)];
  if (isInline(value)) return jsonLines(value);
  if (value.kind === 'list') {
    return value.items.flatMap((item) => blockLines(item).map((line, index) => (index ? INDENT : '- ') + line));
  }
  return entriesOf(value).flatMap(([key, child]) =>
    isInline(child)
      ? [`${blockText(key)}: ${blockLines(child)[0]}`]
      : [`${blockText(key)}:`, ...indented(blockLines(child))],
  );
}

/** Writes the value as JSON, which is also YAML's flow style. */
export function jsonLines(value: ConfigValue): string[] {
  if (value.kind === 'plain') return [value.text];
  if (value.kind === 'string') return [quote(value.text)];
  const [open, close] = value.kind === 'list' ? ['[', ']'] : ['{', '}'];
  const members =
    value.kind === 'list'
      ? value.items.map((item) => jsonLines(item).join('\n'))
      : entriesOf(value).map(([key, child]) => `${quote(key)}: ${jsonLines(child).join('\n')}`);
  return members.length === 0 ? [open + close] : [open, ...indented(members.join(',\n').split('\n')), close];
}
