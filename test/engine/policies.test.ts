// When the engine asks the policies, what it shows them, and what it does with their verdicts.
import { describe, expect, it } from 'vitest';
import type { Verdict } from '../../lib/model/policies.ts';
import { secret } from '../../lib/model/values.ts';
import { policyInput } from '../../lib/policy/input.ts';
import { STACK } from '../simulation/world.ts';
import { TF_THING, THING } from './goals.ts';
import { TestStack } from './harness.ts';

/** A policy that gives `verdict` on each resource that `test` picks. It keeps the inputs that it was given. */
function policy(verdict: Verdict['verdict'], test: (change, name: string) => unknown) {
  const inputs = [];
  async function judge(plan): Promise<Verdict[]> {
    const input = JSON.parse(
      JSON.stringify(policyInput(plan, { stack: STACK, tags: {}, author: 'ana', operation: 'up' })),
    );
    inputs.push(input);
    const picked = input.resource_changes.filter(({ change, name }) => test(change, name));
    return picked.map(({ name }) => ({ name: 'p', scope: 'acme', verdict, message: name }));
  }
  return { judge, inputs };
}

const isBad = (change) => change.after?.value === 'bad';
const hasValue = (change, name) => name === 'b' && typeof change.after?.value === 'string';
const preview = { mode: 'preview' } as const;
const saved = { mode: 'apply', plan: 'earlier-run' } as const;

describe.each([
  [THING, false],
  [THING, true],
  [TF_THING, true],
])('%s, recovering: %s', (type, recovering) => {
  const thing = (inputs, options = {}) => ({ type, inputs: { key: 'k', ...inputs }, ...options });

  it('stops a denied plan before any change, and asks once about one that is known in full', async () => {
    const [stack, { judge, inputs }] = [new TestStack(recovering), policy('deny', isBad)];
    const denied = await stack.run({ goals: { a: thing({}), b: thing({ key: 'b', value: 'bad' }) }, judge });
    expect(denied).toMatchObject({ steps: [], result: { status: 'failed' } });
    expect(await stack.run({ goals: { a: thing({}) }, judge })).toMatchObject({ steps: ['create a'] });
    expect(inputs).toHaveLength(2);
  });

  it('shows whole values, unknowns, masked secrets and unchanged resources', async () => {
    const [stack, { judge, inputs }] = [new TestStack(recovering), policy('warn', () => true)];
    const goals = { same: thing({ key: 's', value: secret('hunter2-same') }), gone: thing({ key: 'g' }) };
    await stack.run({ goals: { ...goals, edit: thing({ value: 1 }) } });
    const added = thing({ key: 'n', value: secret('hunter2-new') });
    const next = { same: goals.same, edit: thing({ value: '${added.id}' }), added };
    expect((await stack.run({ goals: next, judge })).result.status).toBe('succeeded');
    expect(Object.fromEntries(inputs[0].resource_changes.map(({ name, change }) => [name, change]))).toMatchObject({
      same: { actions: ['no-op'], after: { key: 's', value: '[secret]' }, after_sensitive: { value: true } },
      gone: { actions: ['delete'], before: { key: 'g' }, after: null },
      edit: {
        actions: ['update'],
        before: { key: 'k', value: 1 },
        after: { key: 'k' },
        after_unknown: { value: true },
      },
      added: { actions: ['create'], before: null, after: { key: 'n' } },
    });
    expect(JSON.stringify(inputs)).not.toContain('hunter2');
  });

  it.each([
    ['create', {}, { value: '${a.id}' }],
    ['update', { b: thing({ key: 'b' }) }, { value: '${a.id}' }],
    ['replacement', { b: thing({ key: 'old' }) }, { value: '${a.id}' }],
  ])('judges the %s of a value that the plan did not know', async (_, state, given) => {
    const goals = { a: thing({}), b: thing({ key: 'b', ...given }) };
    for (const verdict of ['deny', 'needs_approval', 'warn'] as const) {
      const stack = new TestStack(recovering);
      await stack.run({ goals: state });
      const { steps, result, events } = await stack.run({ goals, judge: policy(verdict, hasValue).judge });
      expect(events.filter((event) => event.diagnostic?.policy)).toMatchObject([
        { diagnostic: { policy: { verdict } } },
      ]);
      expect(result.status).toBe(verdict === 'warn' ? 'succeeded' : 'failed');
      expect(steps.some((step) => step.endsWith(' b'))).toBe(verdict === 'warn');
    }
  });

  it('judges the ignored values that a replacement takes up', async () => {
    const stack = new TestStack(recovering);
    const b = (inputs) => thing(inputs, { ignoreChanges: ['value'], deleteBeforeReplace: false });
    await stack.run({ goals: { b: b({ key: 'old', value: 1 }) } });
    const goals = { a: thing({}), b: b({ key: 'new', value: '${a.id}' }) };
    expect(await stack.run({ goals, judge: policy('deny', hasValue).judge })).toMatchObject({ steps: ['create a'] });
  });

  it('judges a saved plan again, and a resource that it did not have', async () => {
    const stack = new TestStack(recovering);
    const goals = { a: thing({ value: 'bad' }) };
    const { entries: savedPlan } = await stack.run({ goals, work: preview, judge: async () => [] });
    const denied = await stack.run({ goals, work: saved, inputs: { savedPlan }, judge: policy('deny', isBad).judge });
    expect(denied).toMatchObject({ steps: [], result: { status: 'failed' } });
    const more = { ...goals, b: thing({ key: 'b', value: 'new' }, { dependsOn: ['a'] }) };
    const unseen = await stack.run({
      goals: more,
      work: saved,
      inputs: { savedPlan },
      judge: policy('deny', hasValue).judge,
    });
    expect(unseen).toMatchObject({ steps: ['create a'], result: { status: 'failed' } });
  });

  it('judges its own plan in place of one that may be forged', async () => {
    const stack = new TestStack(recovering);
    const goals = { a: thing({ value: 'bad' }) };
    const { entries } = await stack.run({ goals, work: preview, inputs: { isUntrusted: true }, judge: async () => [] });
    const untrustedPlan = new Map([...entries].filter(([key]) => !key.startsWith('judged:')));
    const ran = await stack.run({ goals, work: saved, inputs: { untrustedPlan }, judge: policy('deny', isBad).judge });
    expect(ran).toMatchObject({ steps: [], result: { status: 'failed' } });
  });

  it('holds a plan until its very verdicts are approved', async () => {
    const stack = new TestStack(recovering);
    const goals = { a: thing({ value: 'bad' }), b: thing({ key: 'b', value: '${a.id}' }) };
    const { judge } = policy('needs_approval', isBad);
    const { steps, result, entries: savedPlan } = await stack.run({ goals, judge });
    expect([steps, result.approval]).toEqual([[], 'waiting']);
    const approved = { goals, work: saved, inputs: { savedPlan, policies: { approvedHold: result.heldByPolicy } } };
    const stricter = await stack.run({ ...approved, judge: policy('needs_approval', () => true).judge });
    expect(stricter).toMatchObject({ steps: [], result: { approval: 'waiting', counts: { create: 2 } } });
    expect(await stack.run({ ...approved, judge })).toMatchObject({ steps: ['create a', 'create b'] });
    // There is nothing to approve in a plan that changes nothing.
    expect((await stack.run({ goals, judge })).result).not.toHaveProperty('approval');
  });
});
