// What a step that fails leaves behind, and how the next run goes on from there.
import { expect } from 'vitest';
import { errorDiagnostic } from '../../lib/model/diagnostics.ts';
import { ProviderError } from '../../lib/model/provider.ts';
import { type TestStack, table } from './harness.ts';

const chain = { a: {}, b: { inputs: { value: '${a.id}' } }, c: { inputs: { value: '${b.id}' } } };
const a = (inputs) => ({ a: { inputs } });
const valuesIn = (stack: TestStack) => [...stack.cloud.things.values()].map(({ properties }) => properties.value);

/** An update fails, and says that it has been made, although the cloud is as it was. */
function failUpdatesWithTheirState(stack: TestStack) {
  stack.wrap = (provider) => {
    const plan = provider.plan.bind(provider);
    return Object.assign(provider, {
      async plan(request) {
        const claimed = { id: request.old.id, inputs: request.inputs, outputs: request.inputs };
        const apply = () => Promise.reject(new ProviderError([errorDiagnostic('It broke off')], claimed));
        return { ...(await plan(request)), apply };
      },
    });
  };
}

table('a step that fails', {
  'stops new work, and what has finished is kept for the next run': {
    goals: chain,
    failing: ['create b'],
    steps: ['create a'],
    errors: ['b: The provider refuses'],
    async after(stack) {
      expect(stack.record('a')).toBeDefined();
      expect(await stack.run({ goals: chain })).toMatchObject({ errors: [], steps: ['create b', 'create c'] });
      expect(stack.cloud.things.size).toBe(3);
    },
  },
  'holds back only its dependents under continueOnError': {
    goals: { bad: {}, user: { inputs: { value: '${bad.id}' } }, ...chain },
    options: { continueOnError: true },
    failing: ['create bad'],
    steps: ['create a', 'create b', 'create c'],
    errors: ['bad: The provider refuses'],
  },
  'is not trusted for the state that an update returns: the next run reads the thing': {
    state: a({ value: 'old' }),
    goals: a({ value: 'new' }),
    before: failUpdatesWithTheirState,
    steps: [],
    errors: ['a: It broke off'],
    async after(stack) {
      expect(stack.state.pending_operations).toMatchObject([{ type: 'updating' }]);
      let reads = 0;
      stack.wrap = (provider) => {
        const { refresh } = provider;
        return Object.assign(provider, { refresh: (call) => refresh(call).finally(() => reads++) });
      };
      expect(await stack.run({ goals: a({ value: 'new' }) })).toMatchObject({ errors: [], steps: ['update a'] });
      expect(reads).toBeGreaterThan(0);
      expect([valuesIn(stack), stack.state.pending_operations]).toEqual([['new'], []]);
    },
  },
  'leaves an old copy that it could not delete beside the new one, for the next run to delete': {
    state: a({ key: 'v1' }),
    goals: a({ key: 'v2' }),
    failing: ['delete a'],
    steps: ['create a'],
    errors: ['a: The provider refuses'],
    async after(stack) {
      const copies = stack.state.resources.filter(({ urn }) => urn.endsWith('::a'));
      expect(copies.map((copy) => [copy.inputs.key, copy.delete])).toEqual([
        ['v2', undefined],
        ['v1', true],
      ]);
      expect(await stack.run({ goals: a({ key: 'v2' }) })).toMatchObject({ errors: [], steps: ['delete a'] });
      expect([...stack.cloud.things.keys()]).toEqual([copies[0].id]);
    },
  },
});
