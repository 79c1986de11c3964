import { expect } from 'vitest';
import { secret } from '../../lib/model/values.ts';
import { TF_THING } from './goals.ts';
import { table } from './harness.ts';

const real = (value = 'hunter22') => ({ a: { type: TF_THING, inputs: { key: 1, value: secret(value) } } });
/** As `updraft import` of release 0.1 printed it. */
const pasted = (inputs, standIn = '(kept as it is)') => ({
  a: { type: TF_THING, inputs: { key: 1, value: secret(standIn), ...inputs }, ignoreChanges: ['value'] },
});
const refused = { steps: [], errors: [/^a: value holds a stand-in/] };
const unplanned = { mode: 'apply' } as const;
const below = (key, { a }) => ({
  top: { type: TF_THING, inputs: { key } },
  a: { ...a, inputs: { ...a.inputs, key: '${top.id}' } },
});

table('a stand-in for a secret', {
  'goes on standing in through an update': {
    state: real(),
    goals: pasted({ tags: { a: 'b' } }),
    steps: ['update a'],
    after: (stack) => expect(stack.record('a').inputs.value).toEqual(secret('hunter22')),
  },
  'stops a replacement': { state: real(), goals: pasted({ key: 2 }), ...refused },
  'stops one before the delete, with no preview': {
    state: real(),
    goals: pasted({ key: 2 }),
    work: unplanned,
    ...refused,
  },
  'stops the replacement of what it depends on': {
    state: below(1, real()),
    goals: below(2, pasted({})),
    work: unplanned,
    ...refused,
  },
  'stops a create, as in another stack': { goals: pasted({}), ...refused },
  'stops an update once it is no longer ignored': { state: real(), goals: real('(kept as it is)'), ...refused },
  'is known when it is a number': { state: real(1234), goals: pasted({ key: 2 }, 0), ...refused },
  'is known when it is a map': { state: real({ a: 'b' }), goals: pasted({ key: 2 }, {}), ...refused },
  'is not an empty value that the program means': { state: real(1234), goals: real(0), steps: ['update a'] },
  'may be a mask that was copied from a screen': { state: real(), goals: real('[secret]'), ...refused },
});
