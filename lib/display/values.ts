// Renders values for people and for scripts. A secret is always masked, so a caller that wants to show one must
// `reveal` it first.
import { inJson } from '../encoding/exact-json.ts';
import {
  type Archive,
  type Asset,
  isArchive,
  isAsset,
  isBigNumber,
  isMap,
  isReference,
  isSecret,
  isUnknown,
  mapChildren,
  type Value,
} from '../model/values.ts';
import { indent, sortedEntries, toJson, visible } from './text.ts';

export const SECRET_TEXT = '[secret]';
const UNKNOWN_TEXT = '(known after apply)';
const INLINE_WIDTH = 72;
const HASH_DIGITS = 12;

export const renderKey = (key: string): string => (/^[\w-]+$/.test(key) ? key : toJson(key));

export const isMultiLine = (value: Value): value is string => typeof value === 'string' && value.includes('\n');

export function inlineValue(value: Value): string {
  if (isSecret(value)) return SECRET_TEXT;
  if (isUnknown(value)) return UNKNOWN_TEXT;
  if (isBigNumber(value)) return visible(value.digits);
  if (isAsset(value)) return describeContent('asset', value);
  if (isArchive(value)) return describeContent('archive', value);
  if (isReference(value)) return `resource(${toJson(String(value.urn))})`;
  if (Array.isArray(value)) return `[${value.map(inlineValue).join(', ')}]`;
  if (!isMap(value)) return toJson(value);
  const entries = sortedEntries(value).map(([key, child]) => `${renderKey(key)}: ${inlineValue(child)}`);
  return entries.length === 0 ? '{}' : `{ ${entries.join(', ')} }`;
}

function describeContent(kind: string, { path, uri, hash }: Asset | Archive): string {
  const source = path ?? uri;
  const parts = [source && toJson(source), hash && visible(String(hash).slice(0, HASH_DIGITS))];
  return `${kind}(${parts.filter(Boolean).join(', ')})`;
}

/** Renders a value on one line if it is short, and otherwise as a block. */
export function renderValue(value: Value): string[] {
  const inline = inlineValue(value);
  return inline.length <= INLINE_WIDTH && !isMultiLine(value) ? [inline] : expandValue(value, renderValue);
}

/** Renders a value with a line for each item, key and line of text, which is what a line diff needs. */
export function expandValue(value: Value, renderChild: (child: Value) => string[] = expandValue): string[] {
  if (isMultiLine(value)) return ['|', ...indent(textLines(value.replace(/\n$/, '')), 2)];
  if (Array.isArray(value) && value.length > 0) {
    const items = value.flatMap((child) => renderChild(child));
    return ['[', ...indent(items, 2), ']'];
  }
  if (isMap(value) && Object.keys(value).length > 0) {
    const entries = sortedEntries(value).flatMap(([key, child]) => labelled(renderKey(key), renderChild(child)));
    return ['{', ...indent(entries, 2), '}'];
  }
  return [inlineValue(value)];
}

export const textLines = (text: string): string[] => visible(text).split('\n');

export function labelled(label: string, [first, ...rest]: string[]): string[] {
  return [`${label}: ${first}`, ...rest];
}

export function renderEntries(map: Readonly<Record<string, Value>>): string[] {
  return sortedEntries(map).flatMap(([key, value]) => labelled(renderKey(key), renderValue(value)));
}

/**
 * Prepares a value for `toJson`: masks secrets and unknowns, and marks big numbers so that they keep all their digits.
 */
export function jsonValue(value: Value): Value {
  if (isSecret(value)) return SECRET_TEXT;
  if (isUnknown(value)) return UNKNOWN_TEXT;
  return isBigNumber(value) ? inJson(value) : mapChildren(value, jsonValue);
}
