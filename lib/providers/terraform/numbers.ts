// Terraform's numbers are decimals of any size. Each number has one canonical form here, so that equal numbers compare
// equal.
import { type BigNumber, bigNumber, isBigNumber } from '../../model/values.ts';

const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;

/** Returns the decimal with no exponent and no leading or trailing zeros, or undefined if the text is not a number. */
function plainDecimal(text: string): string | undefined {
  const match = DECIMAL.exec(text);
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', exponent = '0'] = match;
  const point = whole.length + Number(exponent);
  const digits = '0'.repeat(Math.max(0, -point)) + (whole + fraction).padEnd(point, '0');
  const before = digits.slice(0, Math.max(0, point)).replace(/^0+/, '') || '0';
  const after = digits.slice(Math.max(0, point)).replace(/(?<!0)0+$/, '');
  const size = after ? `${before}.${after}` : before;
  return sign === '-' && size !== '0' ? `-${size}` : size;
}

export function parseNumber(text: string): number | BigNumber | undefined {
  const digits = plainDecimal(text);
  if (digits === undefined) return undefined;
  const double = Number(digits);
  const exact = Math.abs(double) <= Number.MAX_SAFE_INTEGER && plainDecimal(String(double)) === digits;
  return exact ? double : bigNumber(digits);
}

export function formatNumber(value: number | BigNumber): string {
  const text = isBigNumber(value) ? value.digits : String(value);
  return plainDecimal(text) ?? text;
}
