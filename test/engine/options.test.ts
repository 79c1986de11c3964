// What the options of a resource, and those of a run, make the engine do.
import { expect } from 'vitest';
import { STASH_TYPE } from '../../lib/model/names.ts';
import { type Goals, TF_THING } from './goals.ts';
import { type TestStack, table } from './harness.ts';

/** The model cloud gives this id to the first thing in it. */
const FIRST_ID = 'id-101';
const thing = (value: string, options = {}) => ({ inputs: { value }, ...options });
const idsIn = (stack: TestStack) => [...stack.cloud.things.keys()];

table('the options of a resource', {
  'ignoreChanges hides a change': {
    state: { a: thing('old', { ignoreChanges: ['value'] }) },
    goals: { a: thing('new', { ignoreChanges: ['value'] }) },
    plan: [],
    steps: [],
  },
  'replaceOnChanges turns an update into a replacement': {
    state: { a: thing('old', { replaceOnChanges: ['value'] }) },
    goals: { a: thing('new', { replaceOnChanges: ['value'] }) },
    plan: ['replace a'],
    steps: ['create a', 'delete a'],
  },
  'deletedWith leaves the delete to the other resource': {
    state: { carrier: {}, rider: { deletedWith: 'carrier' } },
    plan: ['delete carrier', 'delete rider'],
    steps: ['delete carrier'],
  },
  'retainOnDelete drops the record and keeps the thing': {
    state: { a: { retainOnDelete: true } },
    plan: ['forget a'],
    steps: [],
    after: (stack) => expect([stack.record('a'), idsIn(stack)]).toEqual([undefined, [FIRST_ID]]),
  },
  'an alias keeps the id': {
    state: { before: {} },
    goals: { after: { aliases: ['before'] } },
    plan: ['move after'],
    steps: [],
    after: (stack) => expect(stack.record('after').id).toBe(FIRST_ID),
  },
  'import adopts a thing without changing it': {
    before: (stack) => stack.cloud.create({ region: 'north', properties: { value: 'found' } }),
    goals: { a: thing('found', { import: FIRST_ID }) },
    plan: ['import a'],
    steps: [],
    after: (stack) => expect(stack.record('a').id).toBe(FIRST_ID),
  },
});

const trio = (value: string): Goals => ({
  a: thing(value),
  b: { inputs: { value, key: '${a.id}' } },
  c: thing(value),
});
const edited = { state: trio('old'), goals: trio('new') };

table('a narrowed run', {
  'changes only its target': { ...edited, options: { targets: ['*::a'] }, steps: ['update a'] },
  "changes its target's dependents when it is told to": {
    ...edited,
    options: { targets: ['*::a'], targetDependents: true },
    steps: ['update a', 'update b'],
  },
  'changes all but what is excluded': { ...edited, options: { excludes: ['*::c'] }, steps: ['update a', 'update b'] },
  'replaces what it is told to': {
    state: trio('old'),
    goals: { ...trio('old'), c: thing('new') },
    options: { replaces: ['*::c'] },
    steps: ['create c', 'delete c'],
  },
  'does not destroy a target that is still used': {
    state: trio('old'),
    work: { kind: 'destroy' },
    options: { targets: ['*::a'] },
    steps: [],
    errors: [/./],
    after: (_stack, { events }) => expect(JSON.stringify(events)).toContain('--target-dependents'),
  },
});

const pair = { a: thing('wanted'), b: thing('wanted') };
function changeByHand(stack: TestStack) {
  stack.cloud.things.get(stack.record('a').id as string).properties = { value: 'by hand' };
  stack.cloud.delete(stack.record('b').id as string);
}

table('changes made by hand', {
  'are left alone': { state: pair, goals: pair, before: changeByHand, steps: [] },
  'are repaired under refresh': {
    state: pair,
    goals: pair,
    before: changeByHand,
    options: { refresh: true },
    steps: ['update a', 'create b'],
  },
});

const linked = (a: string, b: string): Goals => ({
  a: { type: TF_THING, inputs: { key: a } },
  b: { type: TF_THING, inputs: { key: b }, dependsOn: ['a'] },
});

table('a replacement that deletes first', {
  'goes in the order of dependsOn': {
    state: linked('v1', 'v1'),
    goals: linked('v2', 'v2'),
    steps: ['delete b', 'delete a', 'create a', 'create b'],
  },
  'takes along only what must be replaced': {
    state: linked('v1', 'v1'),
    goals: linked('v2', 'v1'),
    steps: ['delete a', 'create a'],
  },
});

const guarded = (key: string) => ({ type: TF_THING, inputs: { key }, protect: true });
let recordsBefore: unknown;

table('protect', {
  'is reported for every resource at once, and nothing changes': {
    state: { one: guarded('v1'), two: guarded('v1'), three: guarded('v1') },
    before: (stack) => (recordsBefore = structuredClone(stack.state)),
    goals: { one: guarded('v2'), extra: { type: TF_THING } },
    steps: [],
    errors: [/^one: .*\bkey\b/, /^three: /, /^two: /],
    after: (stack) => expect(stack.state).toEqual(recordsBefore),
  },
});

table('a record that stands for no thing', {
  "a default provider's new setting is a change": {
    state: { a: {} },
    goals: { a: {} },
    config: { token: 'new' },
    work: { mode: 'preview' },
    steps: [],
    result: { changed: true },
  },
  'a stash goes when it leaves the program': {
    state: { kept: { type: STASH_TYPE, inputs: { input: 1 } } },
    steps: [],
    after: (stack) => expect(stack.record('kept')).toBeUndefined(),
  },
});
