import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { billFor } from './cost.ts';
import { PRICES } from './prices.ts';
import { documents, savedResults } from './report.ts';
import { timeTable } from './tables.ts';

it('the docs show the saved results: `npm run bench -- none --save` rewrites them', () => {
  for (const [path, text] of Object.entries(documents(savedResults())))
    expect(readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8'), path).toBe(text);
});

it('a row compares medians, and names a miss', () => {
  const rounds = (...all) => all.map((seconds) => ({ seconds }));
  const chain = { size: 100, samples: { up: { updraft: rounds(9, 1, 2, 4), tofu: rounds(1) } } };
  expect(timeTable({ chain }).split('\n').at(-1)).toBe(
    '| `up`, a chain of 100 | 3.00 s (1.00–9.00, 4 rounds) | `tofu` 1.00 s (1 round) | **3.00** | 1.5, **missed** |',
  );
});

it("a cold worker and the first `up` are compared with the peer's usual commands", () => {
  const took = (seconds) => [{ seconds }];
  const usual = { up: { updraft: took(1), tofu: took(20) }, preview: { updraft: took(1), tofu: took(10) } };
  const aws = { size: 80, samples: { ...usual, cold: { updraft: took(8) }, first: { updraft: took(60) } } };
  expect(timeTable({ aws }).split('\n').slice(-2)).toEqual([
    expect.stringMatching(/cold worker.*\*\*0.80\*\* \| 1, met/),
    expect.stringMatching(/first `up`.*\*\*3.00\*\* \| 2.5, \*\*missed/),
  ]);
});

it("a bill charges each write to a ticket for the whole item, and time by the function's memory", () => {
  const call = (operation, sent, received) => ({
    service: 'dynamodb',
    operation,
    target: 'updraft-tickets',
    keys: ['t'],
    bytes: { sent, received },
  });
  const calls = [
    call('UpdateItem', 2_000, 2_000),
    call('UpdateItem', 3_000, 5_000),
    call('BatchGetItem', 100, 5_000),
    call('BatchWriteItem', 100, 2),
  ];
  const { gbSeconds, usd } = billFor(calls, [{ function: 'worker', billedMs: 1_024 }], 0);
  expect(usd.dynamodb).toBeCloseTo((2 + 5 + 5) * PRICES.dynamoWriteUnit + 2 * PRICES.dynamoReadUnit, 12);
  expect(gbSeconds).toBeCloseTo(3.008);
});
