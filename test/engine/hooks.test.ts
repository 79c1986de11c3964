// Hooks: when each runs, what it is told, and what follows from its failure. A step `HOOK NAME` is a hook's call.
import { expect } from 'vitest';
import { UserError } from '../../lib/model/diagnostics.ts';
import { HOOK_POINTS } from '../../lib/model/hooks.ts';
import { secret } from '../../lib/model/values.ts';
import { type Goals, GROUP, TF_THING } from './goals.ts';
import { type Row, table } from './harness.ts';

const POINTS = HOOK_POINTS.filter((point) => point !== 'OnError');
/** A hook for each point, under that point's name. */
const EVERY = { resourceHooks: Object.fromEntries(POINTS.map((point) => [point, [point]])) };
const hooks = Object.fromEntries(POINTS.map((point) => [point, {}]));
const DESTROY = { work: { kind: 'destroy' }, options: { runProgram: true } } as const;

const deployed = (goals: Goals, more = {}): Pick<Row, 'before'> => ({
  before: async (stack) => expect((await stack.run({ goals, hooks: { ...hooks, ...more } })).errors).toEqual([]),
});
const warningsIn = ({ events }) =>
  events.flatMap(({ diagnostic }) => (diagnostic?.severity === 'warning' ? [diagnostic.summary] : []));

/** Has the provider refuse its first calls of an operation. */
function refuse(stack, operation: 'apply' | 'delete', times: number): void {
  let left = times;
  const sometimes = (call) => (left-- > 0 ? Promise.reject(new UserError(`Refusal ${times - left}`)) : call());
  stack.wrap = (provider) => {
    const [plan, remove] = [provider.plan.bind(provider), provider.delete.bind(provider)];
    if (operation === 'delete') return Object.assign(provider, { delete: (given) => sometimes(() => remove(given)) });
    const planned = (result) => ({ ...result, apply: () => sometimes(result.apply) });
    return Object.assign(provider, { plan: (given) => plan(given).then(planned) });
  };
}

const hooked = (inputs, more = {}) => ({ ...EVERY, inputs, ...more });

table('hooks run', {
  'around a create, in order, and before any dependent': {
    goals: {
      a: {
        resourceHooks: { BeforeCreate: ['one', 'two'], AfterCreate: ['three'] },
        inputs: { value: secret('s3cret-value') },
      },
      b: { inputs: { value: '${a.id}' } },
    },
    hooks: { one: {}, two: {}, three: {} },
    steps: ['one a', 'two a', 'create a', 'three a', 'create b'],
    after(stack, { hookCalls, events }) {
      const { urn, id, inputs, outputs, resourceHooks } = stack.record('a');
      expect(resourceHooks).toEqual({ BeforeCreate: ['one', 'two'], AfterCreate: ['three'] });
      expect(hookCalls[0].arguments).toEqual({ urn, newInputs: { value: secret('s3cret-value') } });
      expect(hookCalls[2].arguments).toMatchObject({
        urn,
        id,
        newInputs: inputs,
        newOutputs: { value: outputs.value },
      });
      expect(JSON.stringify(events)).not.toContain('s3cret');
    },
  },
  'around an update, with both sides, and not for a resource that stays as it is': {
    ...deployed({ a: hooked({ value: 1 }), b: hooked({}) }),
    goals: { a: hooked({ value: 2 }), b: hooked({}) },
    hooks,
    steps: ['BeforeUpdate a', 'update a', 'AfterUpdate a'],
    after(stack, { hookCalls: [before, after] }) {
      const sides = {
        id: stack.record('a').id,
        oldInputs: { value: 1 },
        oldOutputs: { value: 1 },
        newInputs: { value: 2 },
      };
      expect(before.arguments).toMatchObject(sides);
      expect(before.arguments.newOutputs).toBeUndefined();
      expect(after.arguments).toMatchObject({ ...sides, newOutputs: { value: 2 } });
    },
  },
  'around both halves of a replacement that creates first': {
    ...deployed({ a: hooked({ key: 1 }) }),
    goals: { a: hooked({ key: 2 }) },
    hooks,
    steps: ['BeforeCreate a', 'create a', 'AfterCreate a', 'BeforeDelete a', 'delete a', 'AfterDelete a'],
    after: (_, { hookCalls }) => expect(hookCalls.at(-1).arguments.oldInputs).toEqual({ key: 1 }),
  },
  'around both halves of one that deletes first': {
    ...deployed({ a: hooked({ key: 1 }, { type: TF_THING }) }),
    goals: { a: hooked({ key: 2 }, { type: TF_THING }) },
    hooks,
    steps: ['BeforeDelete a', 'delete a', 'AfterDelete a', 'BeforeCreate a', 'create a', 'AfterCreate a'],
  },
  'around the deletes of what has left the program, users first': {
    ...deployed({ a: hooked({}), b: hooked({ value: '${a.id}' }) }),
    hooks,
    steps: ['BeforeDelete b', 'delete b', 'AfterDelete b', 'BeforeDelete a', 'delete a', 'AfterDelete a'],
  },
  'for a resource that is retained, or that goes with another': {
    ...deployed({
      kept: hooked({}, { retainOnDelete: true }),
      box: { dependsOn: ['kept'] },
      item: hooked({}, { deletedWith: 'box' }),
    }),
    hooks,
    steps: ['BeforeDelete item', 'delete box', 'BeforeDelete kept', 'AfterDelete item', 'AfterDelete kept'],
  },
  'around the children of a component': {
    goals: { group: { ...EVERY, type: GROUP }, a: { parent: 'group' } },
    hooks,
    steps: ['BeforeCreate group', 'create a', 'AfterCreate group'],
  },
  'for a component whose inputs change, and for one that goes': {
    ...deployed({ group: hooked({ n: 1 }, { type: GROUP }), old: hooked({}, { type: GROUP }), a: { parent: 'old' } }),
    goals: { group: hooked({ n: 2 }, { type: GROUP }) },
    hooks,
    steps: ['BeforeUpdate group', 'AfterUpdate group', 'delete a', 'BeforeDelete old', 'AfterDelete old'],
    after: (stack) => expect(stack.record('old')).toBeUndefined(),
  },
  'for a provider': {
    goals: { own: { ...EVERY, type: 'pulumi:providers:sim' }, a: { provider: 'own' } },
    hooks,
    steps: ['BeforeCreate own', 'AfterCreate own', 'create a'],
  },
  'in a plan only if they say onDryRun': {
    ...deployed({ old: hooked({}) }),
    goals: { a: hooked({}) },
    hooks: { ...hooks, BeforeCreate: { onDryRun: true }, AfterDelete: { onDryRun: true } },
    work: { mode: 'preview' },
    plan: ['create a', 'delete old'],
    steps: ['BeforeCreate a (dry)', 'AfterDelete old (dry)'],
  },
  'not in the plan that --skip-preview makes for its order': {
    goals: { a: hooked({}, { type: TF_THING }) },
    hooks: { ...hooks, BeforeCreate: { onDryRun: true } },
    work: { mode: 'apply' },
    steps: ['BeforeCreate a', 'create a', 'AfterCreate a'],
  },
  'in a plan that begins again because create-first spreads': {
    ...deployed({
      a: hooked({ key: 1 }, { type: TF_THING }),
      b: { type: TF_THING, deleteBeforeReplace: false, inputs: { key: '${a.id}' } },
    }),
    goals: {
      a: hooked({ key: 2 }, { type: TF_THING }),
      b: { type: TF_THING, deleteBeforeReplace: false, inputs: { key: '${a.id}' } },
    },
    hooks,
    steps: [
      'BeforeCreate a',
      'create a',
      'AfterCreate a',
      'create b',
      'delete b',
      'BeforeDelete a',
      'delete a',
      'AfterDelete a',
    ],
  },
  'not for a change of hooks alone, which is shown and recorded': {
    state: { a: {} },
    goals: { a: { resourceHooks: { AfterUpdate: ['AfterUpdate'] } } },
    hooks,
    plan: ['update a'],
    steps: [],
    after(stack, { events }) {
      expect(events.find(({ type }) => type === 'planned').options).toEqual([
        { path: ['hooks'], after: { afterUpdate: ['AfterUpdate'] } },
      ]);
      expect(stack.record('a').resourceHooks).toEqual({ AfterUpdate: ['AfterUpdate'] });
    },
  },
});

table('a hook that fails', {
  'stops a create': {
    goals: { a: hooked({}) },
    hooks: { ...hooks, BeforeCreate: { fails: true } },
    steps: ['BeforeCreate a'],
    errors: ['a: Its beforeCreate hook "BeforeCreate" failed: it says no'],
    after: (stack) => expect(stack.record('a')).toBeUndefined(),
  },
  'stops an update, and the hooks after it': {
    state: { a: { inputs: { value: 1 } } },
    goals: { a: { resourceHooks: { BeforeUpdate: ['one', 'two'] }, inputs: { value: 2 } } },
    hooks: { one: { fails: true }, two: {} },
    steps: ['one a'],
    errors: [/beforeUpdate hook "one" failed/],
  },
  'stops a delete, and that of what the resource uses, even under --continue-on-error': {
    ...deployed({ a: {}, b: hooked({ value: '${a.id}' }) }),
    hooks: { ...hooks, BeforeDelete: { fails: true } },
    options: { continueOnError: true },
    steps: ['BeforeDelete b'],
    errors: [/beforeDelete hook/],
  },
  'stops a plan': {
    goals: { a: hooked({}) },
    hooks: { ...hooks, BeforeCreate: { fails: true, onDryRun: true } },
    steps: ['BeforeCreate a (dry)'],
    errors: [/beforeCreate hook/],
  },
  'after a create stops the run, and leaves the resource recorded': {
    goals: { a: hooked({}), b: { dependsOn: ['a'] } },
    hooks: { ...hooks, AfterCreate: { fails: true } },
    steps: ['BeforeCreate a', 'create a', 'AfterCreate a'],
    errors: [/afterCreate hook/],
    after: (stack) => expect(stack.record('a').initErrors).toBeUndefined(),
  },
  'after a delete leaves no record': {
    ...deployed({ a: hooked({}) }),
    hooks: { ...hooks, AfterDelete: { fails: true } },
    steps: ['BeforeDelete a', 'delete a', 'AfterDelete a'],
    errors: [/afterDelete hook/],
    after: (stack) => expect([stack.record('a'), stack.state.pending_operations]).toEqual([undefined, []]),
  },
  'is a warning if it says ignoreErrors': {
    goals: { a: hooked({}) },
    hooks: { ...hooks, BeforeCreate: { fails: true, ignoreErrors: true } },
    steps: ['BeforeCreate a', 'create a', 'AfterCreate a'],
    after: (_, ran) => expect(warningsIn(ran)).toEqual([expect.stringContaining('failed: it says no')]),
  },
});

table('a run that is cut off or stopped', {
  'calls again the hook that was cut off, and not the one before it': {
    goals: { a: { resourceHooks: { BeforeCreate: ['one', 'two'] } } },
    hooks: { one: {}, two: { cutOffs: 1 } },
    steps: ['one a', 'two a', 'two a', 'create a'],
  },
  'starts the program again for a delete hook': {
    ...deployed({ a: hooked({}) }),
    hooks: { ...hooks, AfterDelete: { cutOffs: 1 } },
    steps: ['BeforeDelete a', 'delete a', 'AfterDelete a', 'AfterDelete a'],
  },
  'gives up a hook that ends its session every time': {
    goals: { a: { resourceHooks: { BeforeCreate: ['fatal'] } } },
    hooks: { fatal: { cutOffs: 100 } },
    steps: Array(6).fill('fatal a'),
    errors: [/cut off 6 times/],
  },
  'still runs the hooks of the calls that were in flight when another failed': {
    goals: { a: {}, b: { resourceHooks: { AfterCreate: ['one', 'two'] } } },
    hooks: { one: {}, two: {} },
    failing: ['create a'],
    steps: ['create b', 'one b', 'two b'],
    errors: [/a: The provider refuses/],
  },
  'names the hook that a cancel has kept from running': {
    goals: { a: hooked({}) },
    hooks,
    cancelsAfter: 'create a',
    steps: ['BeforeCreate a', 'create a'],
    result: { status: 'cancelled' },
    after(stack, ran) {
      expect(warningsIn(ran)).toEqual([expect.stringMatching(/afterCreate hook "AfterCreate" may not have run/)]);
      expect(stack.record('a')).toBeDefined();
    },
  },
});

table('a delete whose hook is missing', {
  'keeps every delete from being made, even if the hook comes after it': {
    ...deployed({ a: { resourceHooks: { AfterDelete: ['AfterDelete'] } }, b: {} }),
    hooks: { other: {} },
    work: { mode: 'apply' },
    steps: [],
    errors: ['a: Its delete needs the hook "AfterDelete", which the program has not registered'],
  },
  'is refused in a replacement that deletes first': {
    ...deployed({ a: hooked({ key: 1 }) }),
    goals: { a: { inputs: { key: 2 }, deleteBeforeReplace: true } },
    hooks: { other: {} },
    work: { mode: 'apply' },
    steps: [],
    errors: [/needs the hook "BeforeDelete"/],
  },
  'is refused in a destroy that does not run the program': {
    ...deployed({ a: hooked({}) }),
    work: { kind: 'destroy' },
    steps: [],
    errors: [/needs the hook "BeforeDelete", and the program is not running/],
  },
});

table('a destroy that runs the program', {
  'runs the delete hooks, and creates nothing': {
    ...deployed({ a: hooked({}) }),
    goals: { a: hooked({}), fresh: hooked({}) },
    hooks,
    ...DESTROY,
    plan: ['delete a'],
    steps: ['BeforeDelete a', 'delete a', 'AfterDelete a'],
    after: (stack) => expect(stack.state.resources).toEqual([]),
  },
  'takes the hooks that the program gives now, and says which it has dropped': {
    ...deployed({ a: { resourceHooks: { BeforeDelete: ['old'] } } }, { old: {} }),
    goals: { a: { resourceHooks: { BeforeDelete: ['new'] } } },
    hooks: { new: {} },
    ...DESTROY,
    steps: ['new a', 'delete a'],
    after: (_, ran) => expect(warningsIn(ran)).toEqual([expect.stringContaining('the delete hook "old"')]),
  },
});

const WATCHED = { resourceHooks: { ...EVERY.resourceHooks, OnError: ['retry'] } };

table('an error hook', {
  'has a create tried again, with no second call of the hook before it': {
    before: (stack) => refuse(stack, 'apply', 2),
    goals: { a: { ...WATCHED, inputs: { value: 1 } } },
    hooks: { ...hooks, retry: { retries: 5 } },
    steps: ['BeforeCreate a', 'retry a', 'retry a', 'create a', 'AfterCreate a'],
    after: (_, { hookCalls }) =>
      expect(hookCalls[2].arguments).toMatchObject({
        failedOperation: 'create',
        errors: ['Refusal 2', 'Refusal 1'],
        newInputs: { value: 1 },
      }),
  },
  'has an update tried again': {
    state: { a: { inputs: { value: 1 } } },
    before: (stack) => refuse(stack, 'apply', 1),
    goals: { a: { resourceHooks: { OnError: ['retry'] }, inputs: { value: 2 } } },
    hooks: { retry: { retries: 1 } },
    steps: ['retry a', 'update a'],
    after: (stack) => expect(stack.state.pending_operations).toEqual([]),
  },
  'has a delete tried again': {
    async before(stack) {
      await deployed({ a: WATCHED }, { retry: { retries: 1 } }).before(stack);
      refuse(stack, 'delete', 1);
    },
    hooks: { ...hooks, retry: { retries: 1 } },
    steps: ['BeforeDelete a', 'retry a', 'delete a', 'AfterDelete a'],
  },
  'that declines leaves the failure as it is': {
    before: (stack) => refuse(stack, 'apply', 2),
    goals: { a: WATCHED },
    hooks: { ...hooks, retry: { retries: 1 } },
    steps: ['BeforeCreate a', 'retry a', 'retry a'],
    errors: ['a: Refusal 2'],
  },
  'that fails is reported beside the failure': {
    goals: { a: { resourceHooks: { OnError: ['retry'] } } },
    hooks: { retry: { retries: 1, fails: true } },
    failing: ['create a'],
    steps: ['retry a'],
    errors: [/onError hook "retry" failed/, /The provider refuses/],
  },
  'cannot repeat a create that has made something': {
    goals: { a: { resourceHooks: { OnError: ['retry'] } } },
    hooks: { retry: { retries: 5 } },
    forge(outcome) {
      return outcome.status === 'applied' ? { status: 'failed', partial: outcome.state } : undefined;
    },
    steps: ['create a', 'retry a'],
    errors: [/gave no reason/],
    after(stack, ran) {
      expect(stack.record('a').initErrors).toHaveLength(1);
      expect(warningsIn(ran)).toEqual([expect.stringContaining('It is not tried again')]);
    },
  },
});
