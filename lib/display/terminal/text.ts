// Makes text safe for a terminal, and lays it out. Whatever users or providers wrote must pass through `plain` or
// `oneLine`, which strip control sequences.
import { stripVTControlCharacters } from 'node:util';
import widthOf from 'fast-string-width';
import { displayUrn } from '../../model/names.ts';
import { type Paint, printed, visible } from '../text.ts';

export function plain(text: string): string {
  return printed(stripVTControlCharacters(text));
}

export function oneLine(text: string): string {
  return plain(text).replace(/[\t\n]/g, ' ');
}

export const resourceLabel = (urn: string): string => oneLine(visible(displayUrn(urn)));

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 } as const;
export const withColor: Paint = (style, text) => `\x1b[${CODES[style]}m${text}\x1b[0m`;

/** Aligns cells in columns, by their width on a terminal: a Chinese character takes two places, and an accent none. */
export function table(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(oneLine));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  }
  const pad = (cell: string, column: number): string => cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell));
  return cells.map((row) => row.map(pad).join('  ').trimEnd());
}
