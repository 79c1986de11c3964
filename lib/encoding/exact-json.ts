// JSON in which a number keeps all its digits even if a double cannot hold it. In memory such a number is a BigNumber.
import { isSafeNumber } from 'lossless-json';
import { type BigNumber, bigNumber, mapChildren, SIGNATURE, type Value } from '../model/values.ts';

const NUMBER = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?`;
/** A quick test. It matches every number that may be inexact, and little else. */
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d(?:[\d.]{15}|[\d.]*[eE][+-]?\d{3})/;
const STRING_OR_NUMBER = new RegExp(String.raw`"[^"\\]*(?:\\.[^"\\]*)*"|${NUMBER}`, 'g');
const TAGGED_NUMBER = new RegExp(String.raw`\{\s*"${SIGNATURE}": ?"number",\s*"digits": ?"(${NUMBER})"\s*\}`, 'g');

/**
 * Whether a number can stay a double. Pulumi's numbers are doubles, so one that is written exactly as a double prints
 * must stay a double, however large it is.
 */
const survives = (digits: string): boolean => String(Number(digits)) === digits || isSafeNumber(digits);

/**
 * A state may have hundreds of megabytes, so the fast native parser does the work. If the text holds inexact numbers,
 * they are replaced by tagged objects and the text is parsed a second time.
 */
export function parseExactJson(text: string): unknown {
  const rounded: unknown = JSON.parse(text);
  if (!LONG_NUMBER.test(text)) return rounded;
  const pieces: string[] = [];
  let end = 0;
  for (const { 0: token, index } of text.matchAll(STRING_OR_NUMBER)) {
    if (token.startsWith('"') || survives(token)) continue;
    pieces.push(text.slice(end, index), JSON.stringify(bigNumber(token)));
    end = index + token.length;
  }
  return end === 0 ? rounded : JSON.parse(pieces.join('') + text.slice(end));
}

/**
 * Turns a number beyond the range of a double into text, since JSON has no infinity and Pulumi cannot read such a
 * state.
 */
export const inJson = (value: BigNumber): Value => (Number.isFinite(Number(value.digits)) ? value : value.digits);

export function toExactJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(TAGGED_NUMBER, '$1');
}

/**
 * Turns large integers into BigNumbers. Use it for a format whose numbers are not doubles, such as Terraform's state,
 * where a large integer may print like a double by chance.
 */
export function withExactIntegers(value: Value): Value {
  const isLarge = typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return isLarge ? bigNumber(String(value)) : mapChildren(value, withExactIntegers);
}
