// Between a scalar's text and its value, without losing a digit.
import { isSafeNumber } from 'lossless-json';
import { type BigNumber, bigNumber } from '../../model/values.ts';

const INTEGER = /^([-+]?)(\d+|0x[0-9a-fA-F]+|0o[0-7]+)$/;
const DECIMAL = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;
const MAX_DIGITS = 1000;

export function numberFromText(text: string): number | BigNumber | undefined {
  if (text.length > MAX_DIGITS) return undefined;
  const [, sign, digits] = INTEGER.exec(text) ?? [];
  if (digits !== undefined) {
    const exact = BigInt(digits) * (sign === '-' ? -1n : 1n);
    return Number.isSafeInteger(Number(exact)) ? Number(exact) : bigNumber(exact.toString());
  }
  if (!DECIMAL.test(text) || !Number.isFinite(Number(text))) return undefined;
  const json = text
    .replace(/^\+/, '')
    .replace(/^(-?)0*(?=\d)/, '$1')
    .replace(/^(-?)\./, '$10.')
    .replace(/\.(?!\d)/, '');
  return isSafeNumber(json) ? Number(text) || 0 : bigNumber(json);
}

export function booleanFromText(text: string): boolean | undefined {
  return /^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined;
}

/** Whole numbers are written out in full, never with an exponent. */
export function numberToText(value: number | BigNumber): string {
  if (typeof value !== 'number') return value.digits;
  return Number.isInteger(value) && !Number.isSafeInteger(value)
    ? value.toLocaleString('en-US', { useGrouping: false })
    : String(value);
}

export function isWhole(value: number | BigNumber): boolean {
  return typeof value === 'number' ? Number.isInteger(value) : /^-?\d+$/.test(value.digits);
}

const SECONDS: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 1e-3, us: 1e-6, µs: 1e-6, ns: 1e-9 };
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)(h|ms|m|s|us|µs|ns)/gy;

/** Reads a duration such as `1h30m`. */
export function secondsFromText(text: string): number | undefined {
  const parts = [...text.matchAll(DURATION_PART)];
  if (text === '' || parts.map(([part]) => part).join('') !== text) return text === '0' ? 0 : undefined;
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (SECONDS[unit] ?? 0), 0);
}
