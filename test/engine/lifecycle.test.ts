import { expect } from 'vitest';
import { TF_THING } from './goals.ts';
import { table } from './harness.ts';

const [v1, v2] = [{ inputs: { key: 'v1' } }, { inputs: { key: 'v2' } }];
const user = { inputs: { key: '${a.id}' } };

table('the life of a resource', {
  'what is used is created first': { goals: { b: user, a: v1 }, steps: ['create a', 'create b'] },
  'the same goals change nothing': {
    state: { a: v1 },
    goals: { a: v1 },
    plan: [],
    steps: [],
    result: { changed: false },
  },
  'a new value is an update': {
    state: { a: v1 },
    goals: { a: { inputs: { key: 'v1', value: 'new' } } },
    plan: ['update a'],
    steps: ['update a'],
  },
  "a Pulumi plugin's replacement is created first": {
    state: { a: v1, b: user },
    goals: { a: v2, b: user },
    plan: ['replace a', 'replace b'],
    steps: ['create a', 'create b', 'delete b', 'delete a'],
  },
  'a Terraform resource is deleted first, after the dependents that it takes along': {
    state: { a: { ...v1, type: TF_THING }, b: user },
    goals: { a: { ...v2, type: TF_THING }, b: user },
    plan: ['replace a', 'replace b'],
    steps: ['delete b', 'delete a', 'create a', 'create b'],
  },
  'an alias is a move': { state: { a: v1 }, goals: { b: { ...v1, aliases: ['a'] } }, plan: ['move b'], steps: [] },
  'a target keeps its links to a resource whose rename is left out of the run': {
    state: { a: v1, b: { ...user, deletedWith: 'a' } },
    goals: { c: { ...v1, aliases: ['a'] }, b: { inputs: { key: '${c.id}' }, deletedWith: 'c' } },
    options: { targets: ['*::b'] },
    plan: [],
    steps: [],
    after(stack) {
      const { urn } = stack.record('a');
      expect(stack.record('b')).toMatchObject({ dependencies: [urn], deletedWith: urn });
    },
  },
  'a failed create keeps what has left the program': {
    state: { a: v1 },
    goals: { b: v2 },
    failing: ['create b'],
    steps: [],
    errors: ['b: The provider refuses'],
    after: (stack) => expect(stack.record('a')).toBeDefined(),
  },
  'a protected resource is not deleted': {
    state: { a: { ...v1, protect: true } },
    steps: [],
    errors: ['a: It is protected'],
  },
  'a destroy deletes users first': {
    state: { a: v1, b: user },
    work: { kind: 'destroy' },
    steps: ['delete b', 'delete a'],
    after: (stack) => expect(stack.state.resources).toEqual([]),
  },
});
