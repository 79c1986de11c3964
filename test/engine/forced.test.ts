// The options that replace a resource whatever its provider plans, and the one that shortens a plan.
import { expect } from 'vitest';
import { renderChanges } from '../../lib/display/changes.ts';
import { secret } from '../../lib/model/values.ts';
import { type Goals, GROUP, TF_THING } from './goals.ts';
import { table } from './harness.ts';

const triggered = (replacementTrigger) => ({ a: { replacementTrigger } });
const REPLACED = { plan: ['replace a'], steps: ['create a', 'delete a'] };
const onOutput = (key: string, field: string): Goals => ({
  source: { inputs: { key, value: 'same' } },
  a: { replacementTrigger: `\${source.${field}}` },
});

table('replacementTrigger', {
  'replaces when its value changes': { state: triggered('one'), goals: triggered('two'), ...REPLACED },
  'may be zero': { state: triggered(0), goals: triggered(1), ...REPLACED },
  'may become empty': { state: triggered(['x']), goals: triggered([]), ...REPLACED },
  'does nothing while its value stays': { state: triggered({ x: 1 }), goals: triggered({ x: 1 }), plan: [], steps: [] },
  'is only recorded when it is added': {
    state: { a: {} },
    goals: triggered('one'),
    plan: ['update a'],
    steps: [],
    after: (stack) => expect(stack.record('a').replacementTrigger).toBe('one'),
  },
  'is only forgotten when it is removed': {
    state: triggered('one'),
    goals: { a: {} },
    steps: [],
    after: (stack) => expect(stack.record('a')).not.toHaveProperty('replacementTrigger'),
  },
  'is tried again after a failed create': {
    state: triggered('one'),
    before: (stack) => stack.run({ goals: triggered('two'), failing: ['create a'] }),
    goals: triggered('two'),
    ...REPLACED,
  },
  'may be unknown in the plan': {
    state: onOutput('old', 'id'),
    goals: onOutput('new', 'id'),
    plan: ['replace a', 'replace source'],
    steps: ['create source', 'create a', 'delete a', 'delete source'],
  },
  'stays secret': {
    state: triggered(secret('first-secret')),
    goals: triggered(secret('other-secret')),
    ...REPLACED,
    after(stack, { events }) {
      expect(JSON.stringify(events)).not.toMatch(/(first|other)-secret/);
      expect(stack.record('a').replacementTrigger).toEqual(secret('other-secret'));
    },
  },
  'is refused by protect': {
    state: { a: { protect: true, replacementTrigger: 1 } },
    goals: { a: { protect: true, replacementTrigger: 2 } },
    errors: [/It is protected/],
    steps: [],
  },
});

const chain = (inputs, type?: string): Goals => ({
  a: { type, inputs },
  b: { type, replaceWith: ['a'] },
  c: { type, replaceWith: ['b'] },
});
const grouped = (replacementTrigger) => ({ group: { type: GROUP, replacementTrigger }, a: { replaceWith: ['group'] } });

table('replaceWith', {
  'follows a replacement down a chain': {
    state: chain({ key: 'old' }),
    goals: chain({ key: 'new' }),
    plan: ['replace a', 'replace b', 'replace c'],
    steps: ['create a', 'create b', 'create c', 'delete c', 'delete b', 'delete a'],
  },
  'deletes first what follows a resource that is deleted first': {
    state: chain({ key: 'old' }, TF_THING),
    goals: chain({ key: 'new' }, TF_THING),
    plan: ['replace a', 'replace b', 'replace c'],
    steps: ['delete c', 'delete b', 'delete a', 'create a', 'create b', 'create c'],
  },
  'does not follow an update': { state: chain({ value: 'old' }), goals: chain({ value: 'new' }), steps: ['update a'] },
  'makes up for a run that failed half way, and replaces nothing twice': {
    state: chain({ key: 'old' }),
    before: (stack) => stack.run({ goals: chain({ key: 'new' }), failing: ['create c'] }),
    goals: chain({ key: 'new' }),
    steps: ['create c', 'delete c', 'delete b', 'delete a'],
  },
  "follows a component's trigger": {
    state: grouped(1),
    goals: grouped(2),
    steps: ['create a', 'delete a'],
  },
  'follows a rename': {
    state: { a: {}, b: { replaceWith: ['a'] } },
    goals: { z: { aliases: ['a'] }, b: { replaceWith: ['z'] } },
    plan: ['move z'],
    steps: [],
  },
});

const tagged = (text: string): Goals => ({
  a: { inputs: { value: text, tags: { one: text, two: text } }, hideDiffs: ['tags'] },
});

table('hideDiffs', {
  'shows that a path changes, without its values': {
    state: tagged('old'),
    goals: tagged('new'),
    steps: ['update a'],
    after(_stack, { events }) {
      const { changes } = events.find(({ type }) => type === 'planned');
      const lines = renderChanges(changes, (_style, text) => text);
      expect(lines).toEqual(['~ tags (hidden by hideDiffs)', '~ value: "old" => "new"']);
    },
  },
});
