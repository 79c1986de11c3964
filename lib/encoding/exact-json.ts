// JSON in which a number that a double cannot hold keeps its digits. In memory it is a BigNumber.
import { isSafeNumber } from 'lossless-json';
import { type BigNumber, bigNumber, mapChildren, SIGNATURE, type Value } from '../model/values.ts';

const NUMBER = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?`;
/** Every number that may be inexact matches, and little else does. */
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d(?:[\d.]{15}|[\d.]*[eE][+-]?\d{3})/;
const STRING_OR_NUMBER = new RegExp(String.raw`"[^"\\]*(?:\\.[^"\\]*)*"|${NUMBER}`, 'g');
const TAGGED_NUMBER = new RegExp(String.raw`\{\s*"${SIGNATURE}": ?"number",\s*"digits": ?"(${NUMBER})"\s*\}`, 'g');

/** Pulumi's numbers are doubles, and one that is written as a double prints must stay one, however large. */
const survives = (digits: string): boolean => String(Number(digits)) === digits || isSafeNumber(digits);

/** A state may have hundreds of megabytes, so the native parser does the work: twice, if it met such a number. */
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

/** JSON has no infinity, and Pulumi cannot read a state with a number past a double's range, so those become text. */
export const inJson = (value: BigNumber): Value => (Number.isFinite(Number(value.digits)) ? value : value.digits);

export function toExactJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(TAGGED_NUMBER, '$1');
}

/** For a format whose numbers are not doubles: there a large integer may only happen to print as one does. */
export function withExactIntegers(value: Value): Value {
  const isLarge = typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return isLarge ? bigNumber(String(value)) : mapChildren(value, withExactIntegers);
}
