// Whatever a run records is in its plan, and is held by the approval rule.
import { expect, it } from 'vitest';
import { optionChanges } from '../../lib/engine/plan/options.ts';
import { STACK_REFERENCE_TYPE, STASH_TYPE } from '../../lib/model/names.ts';
import { GROUP, TF_THING, THING, urnIn } from './goals.ts';
import { type Row, table } from './harness.ts';

const a = { inputs: { key: 'v1' } };
const b = { inputs: { key: 'v2' } };
const guarded = { a: { ...a, protect: true, retainOnDelete: true } };
const provider = { type: 'pulumi:providers:sim', inputs: { region: 'north' } };
const planned = ({ events }, name) => events.find(({ type, urn }) => type === 'planned' && urn.endsWith(`::${name}`));
const showing = (name, ...options) => ({ after: (_stack, ran) => expect(planned(ran, name).options).toEqual(options) });
const heldBy = (approvalRule) => ({ inputs: { approvalRule }, steps: [], result: { approval: 'waiting' } }) as const;
const passes = (approvalRule) => ({
  inputs: { approvalRule },
  steps: [],
  after: (_stack, { result }) => expect(result.approval).toBeUndefined(),
});

/** Plans the goals in one run, lets something happen, and has the run under test follow that plan. */
function following(request, meanwhile = (_stack) => {}): Pick<Row, 'before' | 'inputs' | 'work'> {
  const inputs: Row['inputs'] = {};
  return {
    inputs,
    work: { mode: 'apply', plan: 'the-plan', strict: true },
    async before(stack) {
      stack.upstreams['acme/net/dev'] = { region: 'north' };
      inputs.savedPlan = (await stack.run({ ...request, work: { mode: 'preview' } })).entries;
      meanwhile(stack);
    },
  };
}

function followingOldPlan(goals): Pick<Row, 'before' | 'inputs' | 'work' | 'goals'> {
  const row = following({ goals }, () => {
    row.inputs.savedPlan.set('made', {}).delete(`options:${urnIn(goals, 'a')}`);
  });
  return { ...row, goals };
}

table('a change of options', {
  'is shown and counted, and calls no provider': {
    state: guarded,
    goals: { a },
    plan: ['update a'],
    steps: [],
    result: { changed: true },
    after(stack, ran) {
      expect(ran.result.counts).toEqual({ update: 1 });
      expect(planned(ran, 'a')).toMatchObject({
        stateOnly: true,
        options: [
          { path: ['protect'], before: true },
          { path: ['retainOnDelete'], before: true },
        ],
      });
      expect(stack.record('a').protect).toBeUndefined();
    },
  },
  'fails --expect-no-changes': {
    state: guarded,
    goals: { a },
    options: { expectNoChanges: true },
    steps: [],
    errors: ['No changes were expected'],
    after: (stack) => expect(stack.record('a').protect).toBe(true),
  },
  'is shown beside a change of properties': {
    state: guarded,
    goals: { a: { inputs: { key: 'v1', value: 'new' }, retainOnDelete: true, pool: 'long' } },
    steps: ['update a'],
    ...showing('a', { path: ['protect'], before: true }, { path: ['pool'], after: 'long' }),
  },
  'is shown on a new resource': {
    goals: { a: { ...a, retainOnDelete: true, customTimeouts: { delete: 60 } } },
    steps: ['create a'],
    ...showing('a', { path: ['retainOnDelete'], after: true }, { path: ['customTimeouts'], after: { delete: '60s' } }),
  },
  'includes a move to another provider': {
    state: { provider, a },
    goals: { provider, a: { ...a, provider: 'provider' } },
    steps: [],
    ...showing('a', { path: ['provider'], after: urnIn({ provider }, 'provider') }),
  },
  'includes dependsOn': {
    state: { a, b },
    goals: { a, b: { ...b, dependsOn: ['a'] } },
    steps: [],
    ...showing('b', { path: ['dependsOn'], after: [urnIn({ a }, 'a')] }),
  },
  'leaves out a dependency that comes or goes with its resource': {
    state: { a, b: { ...b, dependsOn: ['a'] } },
    goals: { c: { inputs: { key: 'v3' } }, b: { ...b, dependsOn: ['c'] } },
    plan: ['create c', 'delete a'],
    steps: ['create c', 'delete a'],
  },
  'is not seen in the rename of what an option names': {
    state: { a, b: { ...b, deletedWith: 'a', dependsOn: ['a'] } },
    goals: { c: { ...a, aliases: ['a'] }, b: { ...b, deletedWith: 'c', dependsOn: ['c'] } },
    plan: ['move c'],
    steps: [],
  },
  'that the plan did not show is refused': {
    state: guarded,
    ...following({ goals: guarded }),
    goals: { a },
    steps: [],
    errors: ['a: Its options are not what the plan showed: protect, retainOnDelete'],
    after: (stack) => expect(stack.record('a').protect).toBe(true),
  },
  'that the plan showed is applied': { state: guarded, ...following({ goals: { a } }), goals: { a }, steps: [] },
  'is applied under a plan of release 0.1.0, which noted none': {
    state: { a },
    ...followingOldPlan(guarded),
    steps: [],
    after: (stack) => expect(stack.record('a').protect).toBe(true),
  },
  'that drops a guard is refused under such a plan': {
    state: guarded,
    ...followingOldPlan({ a }),
    steps: [],
    errors: ['a: Its options are not what the plan showed: protect, retainOnDelete'],
  },
});

it("sees no change where pulumi's YAML has listed the outputs that the schema makes secret", () => {
  const text = { shape: { kind: 'string' } };
  const found = { token: THING, inputs: {}, outputs: { result: { ...text, secret: true }, echo: text } };
  const packages = new Map([['sim', { provider: { inputs: found.outputs }, resources: { 'sim:Thing': { found } } }]]);
  const scope = { tables: { packages, moves: new Map() } };
  const record = { urn: urnIn({ a }, 'a'), type: THING, custom: true };
  const dropping = (...names) => optionChanges(scope, { ...record, additionalSecretOutputs: names }, record);
  expect(dropping('result')).toEqual([]);
  expect(dropping('result', 'echo')).toEqual([{ path: ['additionalSecretOutputs'], before: ['echo'] }]);
  record.type = provider.type;
  expect(dropping('result')).toEqual([]);
});

const drops = {
  protect: [{ protect: true }, {}],
  retainOnDelete: [{ retainOnDelete: true }, {}],
  deletedWith: [{}, { deletedWith: 'b' }],
  additionalSecretOutputs: [{ additionalSecretOutputs: ['echo'] }, {}],
};

table('the approval rules', {
  ...Object.fromEntries(
    Object.entries(drops).flatMap(([option, [before, after]]) =>
      ['all', 'destructive'].map((rule) => [
        `${rule} holds a weaker ${option}`,
        { state: { b, a: { ...a, ...before } }, goals: { b, a: { ...a, ...after } }, ...heldBy(rule) },
      ]),
    ),
  ),
  'destructive holds a dropped protect beside an update': {
    state: guarded,
    goals: { a: { inputs: { key: 'v1', value: 'new' } } },
    ...heldBy('destructive'),
  },
  'destructive holds the dropped protect of a component': {
    state: { group: { type: GROUP, protect: true } },
    goals: { group: { type: GROUP } },
    plan: ['update group'],
    ...heldBy('destructive'),
  },
  'destructive lets protect be added': { state: { a }, goals: guarded, ...passes('destructive') },
  'all holds an added protect': { state: { a }, goals: guarded, ...heldBy('all') },
  'all lets a run that records nothing pass': { state: guarded, goals: guarded, ...passes('all') },
  'destructive holds a resource that is only read from now on': {
    state: { a },
    goals: { a: { get: 'id-101' } },
    plan: ['create a', 'forget a'],
    ...heldBy('destructive'),
  },
  'all holds a reference that changes no value, and it is no change': {
    state: { a, b: a },
    goals: { a, b: { inputs: { key: '${a.key}' } } },
    plan: [],
    ...heldBy('all'),
    result: { approval: 'waiting', changed: false },
  },
  "all holds a provider's new version": {
    state: { a },
    goals: { a },
    ...heldBy('all'),
    inputs: {
      approvalRule: 'all',
      pins: [{ package: 'sim', source: 'sim', version: '2.0.0', artifact: { kind: 'bundle', path: 'sim' } }],
    },
  },
  'all refuses to record drift that came after a plan with none': {
    state: { a },
    before: (stack) => Object.assign(stack.cloud.things.get('id-101'), { properties: { key: 'v1', value: 'by hand' } }),
    work: { kind: 'refresh', mode: 'apply', plan: 'the-plan' },
    inputs: { approvalRule: 'all', savedPlan: new Map([['made', {}]]) },
    steps: [],
    errors: ['a: It has drifted since the plan'],
    after: (stack) => expect(stack.record('a').inputs).toEqual(a.inputs),
  },
  'all holds an up --refresh that would only record drift': {
    state: { a: { ...a, ignoreChanges: ['value'] } },
    before: (stack) => Object.assign(stack.cloud.things.get('id-101'), { properties: { key: 'v1', value: 'by hand' } }),
    goals: { a: { ...a, ignoreChanges: ['value'] } },
    options: { refresh: true },
    ...heldBy('all'),
  },
});

table('a record that no provider manages', {
  'is shown when it is added or removed, and is not counted as a resource': {
    state: { old: { type: GROUP } },
    goals: { provider, group: { type: GROUP } },
    plan: ['create group', 'create provider', 'delete old'],
    steps: [],
    result: { changed: true },
    after: (_stack, { result }) => expect(result.counts).toEqual({}),
  },
  'is not shown if it is the default provider': { goals: { a }, plan: ['create a'], steps: ['create a'] },
});

const network = { network: { type: STACK_REFERENCE_TYPE, get: 'acme/net/dev' } };
const region = '${network.outputs.region}';
const moveUpstream = (stack) => Object.assign(stack.upstreams, { 'acme/net/dev': { region: 'south' } });
const regional = { ...network, provider: { ...provider, inputs: { region } }, a: { ...a, provider: 'provider' } };

table('what is read after the plan', {
  'does not move a provider': {
    ...following({ goals: regional }, moveUpstream),
    goals: regional,
    steps: [],
    errors: ['provider: Its inputs are not what the plan showed: region'],
  },
  'does not change an output': {
    ...following({ goals: network, outputs: { region } }, moveUpstream),
    goals: network,
    outputs: { region },
    steps: [],
    errors: ['these outputs are not what the plan showed: region'],
    after: (stack) => expect(stack.record('shop-dev').outputs).toBeUndefined(),
  },
  'does not add a resource, even where the plan is not strict': {
    ...following({ goals: network }, moveUpstream),
    work: { mode: 'apply', plan: 'the-plan' },
    goals: { ...network, a: { inputs: { key: region } } },
    steps: [],
    errors: ['a: It needs a create that the plan did not show'],
  },
  'does not add a read, even where the plan is not strict': {
    ...following({ goals: network }, moveUpstream),
    work: { mode: 'apply', plan: 'the-plan' },
    goals: { ...network, other: { ...network.network, get: 'acme/net/dev', inputs: { name: region } } },
    steps: [],
    errors: ['other: It needs a read that the plan did not show'],
    after: (stack) => expect(stack.record('other')).toBeUndefined(),
  },
  'may differ where the program does not use it': {
    ...following({ goals: network, outputs: { fixed: 1 } }, moveUpstream),
    goals: network,
    outputs: { fixed: 1 },
    steps: [],
  },
});

const stash = (input, options = {}) => ({ kept: { type: STASH_TYPE, inputs: { input }, ...options } });
const holding = (outputs) => ({ after: (stack) => expect(stack.record('kept').outputs).toEqual(outputs) });
const replacing = { replaces: ['*::kept'] };

table('a stash, like any resource,', {
  'is created': { goals: stash(1), plan: ['create kept'], steps: [], ...holding({ input: 1, output: 1 }) },
  'is updated': {
    state: stash(1),
    goals: stash(2),
    plan: ['update kept'],
    steps: [],
    ...holding({ input: 2, output: 1 }),
  },
  'is replaced': {
    state: stash(1),
    goals: stash(2),
    options: replacing,
    plan: ['replace kept'],
    steps: [],
    ...holding({ input: 2, output: 2 }),
  },
  'is never taken for the same object as another': {
    state: stash(1),
    goals: { other: stash(1).kept },
    plan: ['create other', 'delete kept'],
    steps: [],
    result: { counts: { create: 1, delete: 1 } },
    after: (_stack, { events }) => expect(events.filter(({ type }) => type === 'diagnostic')).toEqual([]),
  },
  'is not replaced while it is protected': {
    state: stash(1, { protect: true }),
    goals: stash(2, { protect: true }),
    options: replacing,
    steps: [],
    errors: ['kept: It is protected'],
    ...holding({ input: 1, output: 1 }),
  },
  'waits for approval of its replacement': {
    state: stash(1),
    goals: stash(2),
    options: replacing,
    ...heldBy('destructive'),
  },
  'waits for approval of its removal': { state: stash(1), plan: ['delete kept'], ...heldBy('destructive') },
  'takes replaceOnChanges': {
    state: stash(1),
    goals: stash(2, { replaceOnChanges: ['input'] }),
    steps: [],
    ...holding({ input: 2, output: 2 }),
  },
  'outlives the replacement of what it was given': {
    state: { a: { ...a, type: TF_THING }, ...stash('${a.id}') },
    goals: { a: { ...b, type: TF_THING }, ...stash('${a.id}') },
    steps: ['delete a', 'create a'],
    ...holding({ input: 'id-102', output: 'id-101' }),
  },
});
