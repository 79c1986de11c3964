// Lists and sets in plans and drift: what is shown, what is masked, and what forces a replacement.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { renderChanges } from '../../lib/display/changes.ts';
import { withoutColor } from '../../lib/display/text.ts';
import { secret, UNKNOWN } from '../../lib/model/values.ts';
import { SecretTexts } from '../../lib/secrets/secret-texts.ts';
import { diffProperties, maskBothSides } from '../../lib/state/diff.ts';
import { driftBetween, followsDrift } from '../../lib/state/drift.ts';
import { markState } from '../../lib/state/secrecy.ts';
import { TF_THING } from '../engine/goals.ts';
import { table } from '../engine/harness.ts';

const SETS = [['s'], ['s', '*', 'in'], ['l', '*', 's']];
const lines = (changes) => renderChanges(changes, withoutColor);
const shown = (before, after, forcing = []) => lines(diffProperties(before, after, forcing, { sets: SETS }));
const [ssh, web] = [{ port: 22 }, { port: 443 }];

it.for([
  [{ s: [ssh, web] }, { s: [web] }, ['- s[0]: { port: 22 }']],
  [{ s: [ssh, web] }, { s: [web, ssh] }, []],
  [{ s: [ssh] }, { s: [web] }, ['- s[0]: { port: 22 }', '+ s[0]: { port: 443 }']],
  [{ s: [web] }, { s: [{ port: UNKNOWN }, web] }, ['+ s[0]: { port: (known after apply) }']],
  [{ s: [{ in: ['a', 'b'] }, { in: [] }] }, { s: [{}, { in: ['b', 'a'] }] }, []],
  [{ l: [{ s: ['a', 'b'] }] }, { l: [{ s: ['b'] }] }, ['- l[0].s[0]: "a"']],
  [{ l: ['b', 'c'] }, { l: ['a', 'b', 'c'] }, ['+ l[0]: "a"']],
  [{ l: [ssh, web, 1] }, { l: [0, ssh, { port: 80 }, 1] }, ['+ l[0]: 0', '~ l[2].port: 443 => 80']],
  [{ l: ['a', 'b'] }, { l: ['b', 'a'] }, ['~ l[0]: "a" => "b"', '~ l[1]: "b" => "a"']],
  [{ s: [web] }, { s: [{ key: secret('k') }, web] }, ['+ s[0]: { key: [secret] }']],
])('shows %j becoming %j', ([before, after, expected]) => {
  expect(shown(before, after)).toEqual(expected);
});

it('shows some change whenever a list differs', () => {
  const list = fc.array(fc.constantFrom('a', 'b', 1, [1, 2], [2, 1], ssh), { maxLength: 5 });
  const property = fc.property(list, list, (before, after) => {
    expect(shown({ l: before }, { l: after }).length > 0).toBe(JSON.stringify(before) !== JSON.stringify(after));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it.for([
  [{ s: [web] }, { s: [ssh, web] }, ['s', 1, 'port'], '+ s[0]: { port: 22 }  # forces replacement'],
  [{ l: [web] }, { l: [ssh, web] }, ['l', 1, 'port'], '+ l[0]: { port: 22 }  # forces replacement'],
  [{ l: [{ a: 1 }, web] }, { l: [{ a: 2 }, web] }, ['l', 1, 'port'], '~ l[0].a: 1 => 2'],
])('says what forces a replacement, from %j to %j', ([before, after, path, expected]) => {
  expect(shown(before, after, [path])).toEqual([expected]);
});

it.for(['s', 'l'])('masks a secret and its forerunner wherever they move in %s', (name) => {
  const kept = { user: 'kept', key: secret('marker-1') };
  const before = { [name]: [{ user: 'a', key: 'marker-2' }, kept, { user: 'b', key: 'marker-3' }] };
  const after = { [name]: [kept, { user: 'b', key: secret('marker-3') }, { user: 'z', key: secret('marker-2') }] };
  for (const sides of [
    [before, after],
    [after, before],
  ]) {
    const all = JSON.stringify([shown(...sides), maskBothSides(...sides)]);
    expect([all.includes('marker'), all.includes('"z"')]).toEqual([false, true]);
  }
});

it('keeps a secret marked when its item moves', () => {
  const old = { id: 'x', inputs: {}, outputs: { s: [{ user: 'b', key: secret('derived') }] } };
  const outputs = {
    s: [
      { user: 'a', key: 'open' },
      { user: 'b', key: 'derived' },
    ],
  };
  const marked = markState({ ...old, outputs }, { inputs: {}, texts: new SecretTexts(), old });
  expect(marked.outputs.s).toEqual([outputs.s[0], old.outputs.s[0]]);
});

it('finds the one item that drifted, and traces only that', () => {
  const sides = {
    before: { s: [{ cidr: 'old', note: null }] },
    after: { s: [{ cidr: 'new' }, { cidr: 'old', note: '' }] },
  };
  const drift = driftBetween(sides, SETS);
  expect(lines(drift)).toEqual(['+ s[0]: { cidr: "new" }']);
  expect(followsDrift('x', 'x new')(drift[0], sides)).toBe(true);
  expect(followsDrift('old', 'other')(drift[0], sides)).toBe(false);
});

const thing = (value, more = {}) => ({
  a: { type: TF_THING, inputs: { value, ...more }, replaceOnChanges: ['value[*].port'] },
});
const valueIsSet = (stack) => {
  stack.wrap = (provider) => {
    const plan = provider.plan.bind(provider);
    return Object.assign(provider, {
      setsIn: async () => [['value']],
      plan: async (request) => ({
        ...(await plan(request)),
        view: { before: request.old?.inputs ?? {}, after: request.inputs },
      }),
    });
  };
};

table('replaceOnChanges inside a set', {
  'is not set off by a new order': {
    state: thing([ssh, web]),
    before: valueIsSet,
    goals: thing([web, ssh], { tags: { a: 'b' } }),
    steps: ['update a'],
  },
  'is not set off by another attribute of an item': {
    state: thing([ssh, web]),
    before: valueIsSet,
    goals: thing([web, { ...ssh, note: 'new' }]),
    steps: ['update a'],
  },
  'is set off by the one that it names': {
    state: thing([ssh, web]),
    before: valueIsSet,
    goals: thing([web, { port: 80 }]),
    steps: ['delete a', 'create a'],
  },
});
