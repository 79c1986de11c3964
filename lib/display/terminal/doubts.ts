// Renders a create in doubt, with the properties that were found beside those that were planned.

import { displayUrn } from '../../model/names.ts';
import { formatPath } from '../../model/paths.ts';
import { own, type Value } from '../../model/values.ts';
import { type DoubtWithFinding, FINDINGS } from '../steps.ts';
import { compareText, indent, type Paint } from '../text.ts';
import { inlineValue, renderEntries, renderKey } from '../values.ts';
import { oneLine, table } from './text.ts';

const CELL_WIDTH = 56;
function cell(value: Value | undefined): string {
  const text = value === undefined ? '' : inlineValue(value);
  return text.length > CELL_WIDTH ? `${text.slice(0, CELL_WIDTH - 1)}…` : text;
}

export function renderDoubt({ urn, inputs, finding }: DoubtWithFinding, paint: Paint): string[] {
  const { status, by, id, values, changes = [], reason } = finding;
  const { words, style } = FINDINGS[status];
  const how = by && status !== 'unknown' ? ` (looked for by its ${by})` : '';
  const lines = reason ? [oneLine(reason)] : [];
  if (values) {
    const keys = Object.keys({ ...inputs, ...values }).filter((key) => key !== 'id' && !key.startsWith('__'));
    const there = (value: Value | undefined, isPlanned: boolean): string =>
      isPlanned || value === undefined ? cell(value) : inlineValue(value);
    const rows = keys.sort(compareText).map((key) => {
      const planned = own(inputs, key);
      return [renderKey(key), cell(planned), there(own(values, key), planned !== undefined)];
    });
    lines.push(...table([['', 'planned', 'there'], ['id', '', there(id, false)], ...rows]));
  } else lines.push(...renderEntries(inputs));
  for (const { path, before, after } of changes) {
    const [there, planned] = [before, after].map((value) => (value === undefined ? 'not set' : inlineValue(value)));
    lines.push(paint('yellow', `${oneLine(formatPath(path))} is ${there}, and was planned as ${planned}`));
  }
  return [`${paint('bold', oneLine(displayUrn(urn)))}: ${paint(style, words)}${how}`, ...indent(lines, 2)];
}

export function countFindings(doubts: DoubtWithFinding[]): string {
  return Object.entries(FINDINGS)
    .map(([status, { words }]) => [doubts.filter(({ finding }) => finding.status === status).length, words])
    .flatMap(([count, words]) => (count ? [`${count} ${words}`] : []))
    .join('; ');
}
