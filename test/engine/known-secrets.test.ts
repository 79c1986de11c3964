// A value that holds the text of one of the run's secrets is secret, wherever it comes from.
import { expect, it } from 'vitest';
import { STACK_REFERENCE_TYPE, STACK_TYPE } from '../../lib/model/names.ts';
import { ASSET_TAG, mask, SIGNATURE, secret } from '../../lib/model/values.ts';
import { SecretTexts } from '../../lib/secrets/secret-texts.ts';
import { GROUP, programOf, TF_THING } from './goals.ts';
import { TestStack, table } from './harness.ts';

const PASSWORD = 'hunter2-"x"';
const inputs = { secrets: [PASSWORD, 'true', '5432', 'eu-west-1'] };
const outputsOf = (stack) => stack.state.resources.find(({ type }) => type === STACK_TYPE).outputs;
const everythingClear = (stack, { events }) =>
  JSON.stringify([stack.state.resources.map(mask), stack.state.pending_operations, events]);
const leaksNothing = (stack, ran) => expect(everythingClear(stack, ran)).not.toContain('hunter2');

/** The provider adds this output to each thing that it makes. */
const making = (outputs) => (stack) => {
  stack.wrap = (provider) => ({
    ...provider,
    async plan(request) {
      const plan = await provider.plan(request);
      const more = outputs[request.urn.split('::').at(-1)];
      const apply = () => plan.apply().then((state) => ({ ...state, outputs: { ...state.outputs, ...more } }));
      return { ...plan, apply };
    },
  });
};

table('the text of a secret', {
  'is secret in inputs, outputs, map keys and assets, and in the plan': {
    inputs,
    goals: {
      a: { inputs: { key: 'k', value: `postgres://app:${encodeURIComponent(PASSWORD)}@db`, tags: { [PASSWORD]: '' } } },
      group: { type: GROUP, inputs: { file: { [SIGNATURE]: ASSET_TAG, text: JSON.stringify({ PASSWORD }) } } },
      provider: { type: 'pulumi:providers:sim', inputs: { token: PASSWORD } },
    },
    outputs: { password: PASSWORD, key: '${a.key}' },
    steps: ['create a'],
    after(stack, ran) {
      leaksNothing(stack, ran);
      expect(outputsOf(stack)).toEqual({ password: secret(PASSWORD), key: 'k' });
    },
  },
  'is secret where a provider that was never given it returns it': {
    inputs,
    before: making({ a: { seen: PASSWORD } }),
    goals: { a: { inputs: { key: 'k' } } },
    steps: ['create a'],
    after: leaksNothing,
  },
  'is secret where a refresh finds it': {
    inputs,
    state: { a: { inputs: { key: 'k', value: 'plain' } } },
    before(stack) {
      stack.wrap = (provider) => ({
        ...provider,
        refresh: async ({ old }) => ({ ...old, outputs: { ...old.outputs, value: PASSWORD } }),
      });
    },
    work: { kind: 'refresh' },
    steps: [],
    after(stack, ran) {
      leaksNothing(stack, ran);
      expect(stack.record('a').outputs.value).toEqual(secret(PASSWORD));
    },
  },
  'is known from what a resource has made, in this run and the next': {
    async before(stack) {
      making({ a: { made: secret('hunter2-made') } })(stack);
      await stack.run({ goals: { a: { inputs: { key: 'k' } } }, outputs: { copy: 'hunter2-made' } });
      expect(outputsOf(stack)).toEqual({ copy: secret('hunter2-made') });
    },
    goals: { b: { inputs: { key: 'b', value: 'hunter2-made' } }, a: { inputs: { key: 'k' } } },
    steps: ['create b'],
    after: leaksNothing,
  },
  "is known from another stack's secret output": {
    before: (stack) => Object.assign(stack.upstreams, { 'acme/net/dev': { token: secret('hunter2-upstream') } }),
    goals: { ref: { type: STACK_REFERENCE_TYPE, get: 'acme/net/dev', inputs: { name: 'acme/net/dev' } } },
    outputs: { token: 'Bearer hunter2-upstream' },
    steps: [],
    after: leaksNothing,
  },
  'turns secret in a stack that has it in clear, with no step and no change in the next plan': {
    inputs,
    state: { a: { inputs: { key: PASSWORD } }, b: { type: TF_THING, inputs: { key: PASSWORD } } },
    goals: { a: { inputs: { key: PASSWORD } }, b: { type: TF_THING, inputs: { key: PASSWORD } } },
    steps: [],
    async after(stack, ran) {
      leaksNothing(stack, ran);
      const goals = { a: { inputs: { key: PASSWORD } }, b: { type: TF_THING, inputs: { key: PASSWORD } } };
      expect((await stack.run({ inputs, goals })).result).toMatchObject({ status: 'succeeded', changed: false });
    },
  },
  'is masked in the plan of a resource that was stored with it in clear': {
    inputs,
    state: { a: { inputs: { key: 'k', value: PASSWORD } } },
    steps: ['delete a'],
    after: leaksNothing,
  },
  'does not spread if it is common, from beside a secret, or from a plain value that a schema calls sensitive': {
    inputs,
    before: making({ a: { value: secret('shop-assets'), login: secret({ host: 'db.example', password: 'hunter2' }) } }),
    goals: { a: { inputs: { key: 'k', value: 'shop-assets' } } },
    outputs: {
      on: 'true',
      url: 'db.example:5432',
      port: 5432,
      region: 'eu-west-1',
      bucket: 'shop-assets',
      pw: 'hunter2',
    },
    steps: ['create a'],
    after(stack) {
      expect(Object.entries(outputsOf(stack)).filter(([, value]) => value[SIGNATURE])).toEqual([
        ['pw', secret('hunter2')],
      ]);
    },
  },
});

it.each([false, true])('leaves in clear what the program has disclosed (recovering: %s)', async (recovering) => {
  const stack = new TestStack(recovering);
  const source = programOf({ goals: { a: { inputs: { key: `at ${PASSWORD}` } } }, outputs: { shown: '${a.key}' } });
  const instantiate = (context) => {
    context.disclose(PASSWORD);
    return source.instantiate(context);
  };
  await stack.run({ inputs: { ...inputs, program: { source: { ...source, instantiate }, config: {} } } });
  expect(outputsOf(stack)).toEqual({ shown: `at ${PASSWORD}` });
});

it('finds one of many secrets, and hides those that overlap as one', () => {
  const texts = new SecretTexts(secret([...Array.from({ length: 5000 }, (_, index) => `token-${index}-x`), 'x-tail']));
  expect(['a token-4999-x', 'token-5000-x'].map((text) => texts.isIn(text))).toEqual([true, false]);
  expect(texts.hide('token-1-x-tail, token-2-x')).toBe('[secret], [secret]');
});

table('an import id that only repeats the id', {
  'is not added to a record that has none': {
    state: { a: { inputs: { key: 'v1' } } },
    goals: { a: { inputs: { key: 'v1' }, import: 'id-101' } },
    steps: [],
    after(stack, { events }) {
      expect([stack.record('a').id, stack.record('a').importID]).toEqual(['id-101', undefined]);
      expect(events.filter(({ type }) => type === 'diagnostic')).toEqual([]);
    },
  },
});
