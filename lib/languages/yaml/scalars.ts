// Converts between a scalar's text and its value, without losing a digit.
import { isSafeNumber } from 'lossless-json';
import { type BigNumber, bigNumber, isBigNumber } from '../../model/values.ts';
import type { ScalarNode } from '../project/nodes.ts';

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

/** The base of the evaluator's own kinds of value, which tells them from a user's maps. */
export abstract class Internal {
  /** Keeps the type checker from taking a plain object for one of these. */
  declare protected readonly brand: never;
}

/**
 * A scalar whose type is decided by its consumer: `0.50` is that text where a string is wanted, and a half where a
 * number is.
 */
export class UntypedScalar extends Internal {
  readonly text: string;
  /** The value to use where any type will do. */
  readonly value: string | number | boolean | BigNumber;
  readonly number: number | BigNumber | undefined;

  constructor(text: string, value: UntypedScalar['value'] = text, number = numberFromText(text)) {
    super();
    this.text = text;
    this.value = value;
    this.number = number;
  }
}

export type Scalar = string | number | boolean | null | BigNumber | UntypedScalar;

export function scalarDatum({ type, text }: Pick<ScalarNode, 'type' | 'text'>): Scalar {
  if (type === 'null') return null;
  if (type === 'string') return text;
  // Pulumi reads 0644 as an octal number. Where no number is wanted, the leading zeros are more likely part of an id.
  if (/^[-+]?0\d+$/.test(text))
    return new UntypedScalar(text, text, numberFromText(text.replace(/^([-+]?)0(?=[0-7]+$)/, '$10o')));
  const value = booleanFromText(text) ?? numberFromText(text);
  return value !== undefined && scalarText(value) === text ? value : new UntypedScalar(text, value);
}

/** Gives the text of an opened value, if it is a scalar. */
export function scalarText(datum: unknown): string | undefined {
  if (datum instanceof UntypedScalar) return datum.text;
  if (typeof datum === 'number' || isBigNumber(datum)) return numberToText(datum);
  return typeof datum === 'string' || typeof datum === 'boolean' ? String(datum) : undefined;
}
