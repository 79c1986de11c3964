import { expect, it } from 'vitest';
import { jsonInLines, parseJsonInLines } from '../../lib/encoding/json-lines.ts';

const large = ['a\n', 'é'.repeat(5 * 2 ** 20), null, [1], 'b'.repeat(5 * 2 ** 20), { c: [] }];

it.each([
  ['a text', 'a\nb', 1],
  ['a list', [1, 2], 1],
  ['a map with no list', { v: 1 }, 1],
  ['an empty list', { changes: [], v: 1 }, 1],
  ['a small document', { changes: [[1], 'a\nb'], other: [2], v: 1 }, 1],
  ['a large one', { changes: large, other: [2], v: 1 }, 5],
])('writes %s as JSON that reads back whole or by line', (_what, document, lines) => {
  const text = [...jsonInLines(document)].join('');
  expect(text.split('\n')).toHaveLength(lines);
  expect(JSON.parse(text)).toEqual(document);
  expect(parseJsonInLines(Buffer.from(text))).toEqual(document);
});
