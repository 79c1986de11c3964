// A create in doubt, with what is there beside what was planned.

import type { Finding } from '../../model/events.ts';
import { displayUrn } from '../../model/names.ts';
import { formatPath } from '../../model/paths.ts';
import { own, type Value } from '../../model/values.ts';
import { address, propertyChange } from '../json/messages.ts';
import type { Message } from '../json/schemas.ts';
import type { InDoubt } from '../steps.ts';
import { inlineValue, jsonValue, renderEntries, renderKey } from '../values.ts';
import { compareText, indent, oneLine, type Paint, type Style, table } from './text.ts';

export type Looked = InDoubt & { finding: Finding };

const CELL_WIDTH = 56;
const STATUSES: Record<Finding['status'], { words: string; style: Style }> = {
  found: { words: 'found as planned', style: 'green' },
  differs: { words: 'found, but not as planned', style: 'yellow' },
  absent: { words: 'absent', style: 'cyan' },
  unknown: { words: 'unknown', style: 'yellow' },
};

function cell(value: Value | undefined): string {
  const text = value === undefined ? '' : inlineValue(value);
  return text.length > CELL_WIDTH ? `${text.slice(0, CELL_WIDTH - 1)}…` : text;
}

export function renderDoubt({ urn, inputs, finding }: Looked, paint: Paint): string[] {
  const { status, by, id, values, changes = [], reason } = finding;
  const { words, style } = STATUSES[status];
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

export function countFindings(doubts: Looked[]): string {
  return Object.entries(STATUSES)
    .map(([status, { words }]) => [doubts.filter(({ finding }) => finding.status === status).length, words])
    .flatMap(([count, words]) => (count ? [`${count} ${words}`] : []))
    .join('; ');
}

export function doubtMessage({ urn, inputs, finding }: Looked): Message {
  const { status, by, id, values, changes, reason } = finding;
  return {
    '@message': `${displayUrn(urn)}: ${STATUSES[status].words}`,
    type: 'in_doubt',
    doubt: {
      resource: address(urn),
      status,
      looked_by: by,
      id: id === undefined ? undefined : String(jsonValue(id)),
      planned: jsonValue(inputs),
      found: values && jsonValue(values),
      properties: changes?.map(propertyChange),
      reason,
    },
  };
}
