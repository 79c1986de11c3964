// Each version of a Pulumi package has a pin and a default provider of its own.
import { expect } from 'vitest';
import { parseUrn } from '../../lib/model/names.ts';
import { Accounts } from './accounts.ts';
import { type Goals, TF_THING } from './goals.ts';
import { type Ran, type TestStack, table } from './harness.ts';

const pin = (version: string, more = {}) =>
  ({
    package: 'sim',
    source: 'sim',
    version,
    versioned: true,
    artifact: { kind: 'store', sha256: {} },
    ...more,
  }) as const;
const pinned = (...versions: string[]) => ({ pins: versions.map((version) => pin(version)) });
const thing = (key: string, version?: string, more = {}) => ({ inputs: { key }, plugin: { version }, ...more });
const provider = (version: string) => ({ type: 'pulumi:providers:sim', plugin: { version } });
const providersIn = ({ state }: TestStack) =>
  state.resources.flatMap(({ urn, type }) => (type.startsWith('pulumi:providers:') ? parseUrn(urn).name : [])).sort();
const said = ({ events }: Ran) =>
  events.flatMap((event) => (event.type === 'diagnostic' ? event.diagnostic.summary : []));
const deployed =
  (goals: Goals, inputs: object, more = {}) =>
  async (stack: TestStack) =>
    expect((await stack.run({ goals, inputs, ...more })).errors).toEqual([]);

const AB = { a: thing('a'), b: thing('b') };
const MIXED = { a: thing('a'), b: thing('b', '1.0.0') };
const BASE = { name: 'maker', version: '3.0.0', parameter: 'aGk=' };
const MAKER = { pins: [pin('3.0.0', { package: 'maker', source: 'https://plugins.test/a b/' })] };
const MADE = { a: { inputs: { key: 'a' }, plugin: { version: '1.2.0', base: BASE } } };
const variables = (digests = {}) => ({ environment: { 'stack:key': 'k', ...digests } });

table('several versions', {
  'a resource runs on the version that it asks for, or else on the main one': {
    goals: MIXED,
    inputs: pinned('2.0.0-rc.1+x', '1.0.0'),
    steps: ['create a', 'create b'],
    after(stack, ran) {
      expect(ran.versions).toEqual({ a: '2.0.0-rc.1+x', b: '1.0.0' });
      expect(providersIn(stack)).toEqual(['default_1_0_0', 'default_2_0_0_rc_1_x']);
    },
  },
  "an explicit provider's version counts, and not its resource's": {
    goals: { p: provider('1.0.0'), a: thing('a', '9.0.0', { provider: 'p' }) },
    inputs: pinned('2.0.0', '1.0.0'),
    steps: ['create a'],
    after: (_stack, ran) => expect(ran.versions).toEqual({ a: '1.0.0' }),
  },
  'a version that is not pinned is one error, and no other runs in its place': {
    goals: { a: thing('a', '1.5.0'), b: thing('b', '1.5.0') },
    inputs: pinned('2.0.0', '1.0.0'),
    steps: [],
    errors: ['sim 1.5.0 is asked for, and is not pinned: the run has 2.0.0, 1.0.0'],
  },
  'a Terraform provider has one version': {
    state: { a: { type: TF_THING } },
    goals: { a: { type: TF_THING }, b: thing('b', '2.0.0', { type: TF_THING }) },
    steps: [],
    errors: ['mock 2.0.0 is asked for, and is not pinned: the run has 1.0.0'],
  },
  'an upgrade moves what stays, deletes the rest with the old version, and waits for approval': {
    before: deployed(AB, pinned('1.0.0')),
    goals: { a: thing('a') },
    inputs: pinned('2.0.0', '1.0.0'),
    plan: ['delete b'],
    steps: ['delete b'],
    after(stack, ran) {
      expect(ran.versions).toEqual({ b: '1.0.0' });
      expect(providersIn(stack)).toEqual(['default_2_0_0']);
      expect(said(ran)).toEqual(['1 resource goes from sim 1.0.0 to 2.0.0']);
    },
  },
  'an upgrade alone is no change, but the rule `all` holds it': {
    before: deployed(AB, pinned('1.0.0')),
    goals: AB,
    inputs: pinned('2.0.0', '1.0.0'),
    work: { mode: 'preview' },
    plan: [],
    steps: [],
    result: { changed: false, heldBy: 'all' },
  },
  'a resource that a run leaves out stays with its version': {
    before: deployed(AB, pinned('1.0.0')),
    goals: AB,
    inputs: pinned('2.0.0', '1.0.0'),
    options: { targets: ['**::a'] },
    steps: [],
    after(stack) {
      expect(stack.record('a').provider).toContain('::default_2_0_0::');
      expect(stack.record('b').provider).toContain('::default_1_0_0::');
    },
  },
  "if the state's version cannot be had, the next newer one takes its place, and says so": {
    before: deployed(AB, pinned('1.0.0')),
    goals: { a: thing('a', '1.1.0') },
    inputs: pinned('2.0.0', '1.1.0', '0.9.0'),
    steps: ['delete b'],
    after(stack, ran) {
      expect(ran.versions).toEqual({ b: '1.1.0' });
      expect(providersIn(stack)).toEqual(['default_1_1_0']);
      expect(said(ran)[0]).toMatch(/written by sim 1.0.0, which is not pinned, so 1.1.0/);
    },
  },
  'a resource that goes back to an older version is warned of': {
    before: deployed(AB, pinned('2.0.0')),
    goals: MIXED,
    inputs: pinned('2.0.0', '1.0.0'),
    steps: [],
    after: (_stack, ran) => expect(said(ran)).toEqual(['1 resource goes back from sim 2.0.0 to 1.0.0']),
  },
  'a destroy goes by the version of each record': {
    before: deployed(MIXED, pinned('2.0.0', '1.0.0')),
    work: { kind: 'destroy' },
    inputs: pinned('3.0.0', '2.0.0', '1.0.0'),
    options: { parallel: 1 },
    steps: expect.arrayContaining(['delete a', 'delete b']),
    after: (_stack, ran) => expect(ran.versions).toEqual({ a: '2.0.0', b: '1.0.0' }),
  },
});

table('what release 0.1.0 wrote', {
  'its provider `default` takes the name of its version, unseen': {
    before: deployed(AB, { pins: [pin('1.0.0', { versioned: undefined })] }),
    goals: AB,
    inputs: pinned('1.0.0'),
    plan: [],
    steps: [],
    result: { changed: false },
    after(stack, ran) {
      expect(providersIn(stack)).toEqual(['default_1_0_0']);
      expect([said(ran), ran.result.heldBy]).toEqual([[], undefined]);
    },
  },
  'its pin, as a trigger or a rollback repeats it, serves every version': {
    before: deployed(MIXED, pinned('2.0.0', '1.0.0')),
    goals: { ...MIXED, c: thing('c', '7.0.0') },
    inputs: { pins: [pin('2.0.0', { versioned: undefined })] },
    steps: ['create c'],
    after: (stack) => expect(providersIn(stack)).toEqual(['default']),
  },
});

let cloud: Accounts;
const inAccounts = (inputs: object) => async (stack: TestStack) => {
  cloud = new Accounts(stack);
  await deployed(AB, { ...pinned('1.0.0'), ...inputs })(stack);
  cloud.changes.length = 0;
};

table('an upgrade', {
  'raises no alarm over a state that has no record of its variables, and a resource that was deleted by hand': {
    async before(stack) {
      await inAccounts({})(stack);
      cloud.objects.delete('111/b');
    },
    goals: AB,
    inputs: { ...pinned('2.0.0', '1.0.0'), ...variables() },
    steps: [],
    after: (stack) => expect(providersIn(stack)).toEqual(['default_2_0_0']),
  },
  'does not hide a change of account': {
    before: inAccounts(variables()),
    goals: AB,
    config: { account: '222' },
    inputs: { ...pinned('2.0.0', '1.0.0'), ...variables() },
    steps: [],
    errors: [/may point somewhere else/],
    after: () => expect(cloud.changes).toEqual([]),
  },
  'does not delete an object that a renamed resource has taken over': {
    async before(stack) {
      await inAccounts({})(stack);
      cloud.hasArns = false;
      for (const { outputs } of stack.state.resources) delete outputs?.arn;
    },
    goals: { a: thing('a'), renamed: thing('b') },
    inputs: pinned('2.0.0', '1.0.0'),
    steps: [],
    after: () => expect(cloud.changes).toEqual(['create 111/b']),
  },
});

table('a parameterised package', {
  "has its plugin in its provider's inputs, as Pulumi reads them": {
    goals: MADE,
    inputs: MAKER,
    steps: ['create a'],
    after(stack) {
      const { inputs, outputs } = stack.record('default_1_2_0_https_/plugins.test/a_b');
      const plugin = { name: 'maker', version: '3.0.0', pluginDownloadURL: 'https://plugins.test/a b/' };
      expect(inputs).toEqual({ version: '1.2.0', __internal: { ...plugin, parameterization: 'aGk=' } });
      expect(outputs).toEqual({ version: '1.2.0' });
    },
  },
  'is destroyed from the state alone': {
    before: deployed(MADE, MAKER),
    work: { kind: 'destroy' },
    inputs: { ...MAKER, program: undefined },
    steps: ['delete a'],
    after: (_stack, ran) => expect(ran.versions).toEqual({ a: '1.2.0' }),
  },
  'needs the very version of its plugin': {
    goals: MADE,
    inputs: { pins: [pin('3.1.0', { package: 'maker' })] },
    steps: [],
    errors: ['maker 3.0.0 is asked for, and is not pinned'],
  },
});
