import { expect, it } from 'vitest';
import { formatPath } from '../../lib/model/paths.ts';
import { bigNumber, secret } from '../../lib/model/values.ts';
import { driftBetween, sidesOf } from '../../lib/state/drift.ts';

const state = (outputs, inputs = {}) => ({ id: 'x', inputs, outputs });
const drifted = (old, live) => driftBetween(sidesOf(old, live)).map(({ path }) => formatPath(path));

it.for([
  [{ a: null }, { a: '' }],
  [{}, { a: '', b: [], c: {}, d: null }],
  [{ a: null }, { a: { b: null, c: [] } }],
  [{ a: [{ b: null }] }, { a: [{ b: '' }] }],
  [{ a: null }, { a: secret('') }],
  [{ a: '9007199254740993' }, { a: bigNumber('9007199254740993') }],
  [
    { a: 'text', __meta: secret('1') },
    { a: secret('text'), __meta: secret('2') },
  ],
])('takes %j and %j for the same', ([left, right]) => {
  expect([drifted(state(left), state(right)), drifted(state(right), state(left))]).toEqual([[], []]);
});

it("takes a secret that a read leaves out for drift, unless it is a bridged plugin's write-only value", () => {
  const recorded = { passwordWo: secret('a'), password: secret('a') };
  expect(drifted(state(recorded), state({ passwordWo: null }))).toEqual(['password']);
  expect(drifted(state({}, recorded), state({}))).toEqual(['password']);
});

it.for([
  [{ tags: {} }, { tags: { a: '' } }, 'tags.a'],
  [{ tags: null }, { tags: { a: '' } }, 'tags'],
  [{ a: null }, { a: false }, 'a'],
  [{ a: [] }, { a: [''] }, 'a[0]'],
  [{ a: secret({ b: 1 }) }, { a: secret({ b: 2 }) }, 'a'],
  [JSON.parse('{"t":{"__proto__":1}}'), JSON.parse('{"t":{"__proto__":2}}'), 't.__proto__'],
])('tells %j from %j', ([left, right, path]) => {
  expect([drifted(state(left), state(right)), drifted(state(right), state(left))]).toEqual([[path], [path]]);
});

it('hears an input only where no output has its name', () => {
  expect(drifted(state({ a: 1 }, { b: 1 }), state({ a: 1 }, { a: 1, b: 2 }))).toEqual(['b']);
});
