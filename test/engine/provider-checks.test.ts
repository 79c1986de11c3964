// A provider whose settings, variables or role have changed acts only where its resources were recorded.
import { describe, expect, it } from 'vitest';
import { secret } from '../../lib/model/values.ts';
import { environmentChanges, settingChanges } from '../../lib/state/provider-changes.ts';
import { Accounts } from './accounts.ts';
import { type Goals, TF_THING, urnIn } from './goals.ts';
import { type Request, type Row, type TestStack, table } from './harness.ts';

const ELSEWHERE = /may point somewhere else/;
const thing = (key: string, value = 'v', more = {}) => ({ type: TF_THING, inputs: { key, value }, ...more });
const provider = (inputs) => ({ type: 'pulumi:providers:tf-mock', inputs });
const AB = { a: thing('a'), b: thing('b') };
const variables = (digests = {}) => ({ environment: { 'stack:key': 'k', ...digests } });
const ACCEPT = { acceptProviderChanges: ['mock'] };

interface Case extends Omit<Row, 'steps' | 'before' | 'after'> {
  /** The run that deployed it. */
  first?: Request;
  arns?: false;
  between?(cloud: Accounts, stack: TestStack): unknown;
  /** What the run under test does to the cloud. */
  changes: string[];
  after?(cloud: Accounts, stack: TestStack, ran): unknown;
}

/** Account 222 has objects of the same names as 111. */
function row({ first, arns, between, changes, after, ...rest }: Case): Row {
  let cloud: Accounts;
  let state: unknown;
  return {
    goals: AB,
    steps: [],
    inputs: variables(),
    ...rest,
    async before(stack) {
      cloud = Object.assign(new Accounts(stack), { hasArns: arns ?? true });
      expect((await stack.run({ goals: AB, inputs: variables(), ...first })).errors).toEqual([]);
      for (const key of 'ab') cloud.objects.set(`222/${key}`, { key, value: 'v' });
      await between?.(cloud, stack);
      [cloud.changes.length, cloud.reads, state] = [0, 0, new Set(stack.state.resources)];
    },
    async after(stack, ran) {
      expect(cloud.changes).toEqual(changes);
      if (rest.errors && !after) expect(new Set(stack.state.resources)).toEqual(state);
      await after?.(cloud, stack, ran);
    },
  };
}

const RUNS: Record<string, Request> = {
  'an up with nothing to do': {},
  'an update': { goals: { ...AB, a: thing('a', 'new') } },
  'a removal': { goals: { b: AB.b } },
  'the removal of everything': { goals: {} },
  'a replacement': { goals: { ...AB, a: thing('z') } },
  'up --refresh': { options: { refresh: true } },
  'up --skip-preview --continue-on-error': {
    goals: { b: AB.b },
    work: { mode: 'apply' },
    options: { continueOnError: true },
  },
  'up --target of something new': { goals: { ...AB, c: thing('c') }, options: { targets: ['*::c'] } },
  destroy: { work: { kind: 'destroy' } },
  'the preview of a destroy': { work: { kind: 'destroy', mode: 'preview' } },
  'destroy --skip-preview --parallel 1': { work: { kind: 'destroy', mode: 'apply' }, options: { parallel: 1 } },
  'destroy --refresh': { work: { kind: 'destroy' }, options: { refresh: true } },
  'refresh --skip-preview': { work: { kind: 'refresh', mode: 'apply' } },
};
const moveTo = (account: string) => (cloud: Accounts) => Object.assign(cloud, { ambient: account });
const CAUSES: Record<string, Partial<Case>> = {
  'a setting leads to namesakes': { config: { account: '222' } },
  'a secret setting leads to nothing': { config: { account: secret('333') } },
  'a setting leads to namesakes that have no ARN': { config: { account: '222' }, arns: false },
  'a key leads to namesakes': { inputs: variables({ MOCK_ACCESS_KEY: '2' }), between: moveTo('222') },
  'the role leads to nothing': { inputs: variables({ 'stack:role': '2' }), between: moveTo('333') },
  "the shell's profile leads to namesakes": { inputs: variables({ 'shell:AWS_PROFILE': '2' }), between: moveTo('222') },
  'a state has no record of its variables': { first: { inputs: {} }, between: moveTo('222') },
};
for (const [cause, given] of Object.entries(CAUSES)) {
  const rows = Object.entries(RUNS).map(([name, run]) => [
    name,
    row({ ...run, ...given, errors: [ELSEWHERE], changes: [] }),
  ]);
  table(`nothing changes when ${cause}`, Object.fromEntries(rows));
}

const explicit = (inputs, name = 'p'): Goals => ({ [name]: provider(inputs), a: thing('a', 'v', { provider: name }) });
const here = { goals: explicit({ account: '111' }) };
const lose = (key: string) => (cloud: Accounts) => cloud.objects.delete(`111/${key}`);

table('a provider that may point elsewhere', {
  'is refused again by the next run': row({
    config: { account: '222' },
    between: (_cloud, stack) => stack.run({ goals: AB, config: { account: '222' }, work: { mode: 'apply' } }),
    work: { kind: 'destroy' },
    errors: [ELSEWHERE],
    changes: [],
  }),
  'is refused if it is explicit': row({
    first: here,
    goals: explicit({ account: '222' }),
    errors: [/^p: .*somewhere else/],
    changes: [],
  }),
  'is refused in a destroy if it is explicit': row({
    first: here,
    goals: explicit({ account: '222' }),
    work: { kind: 'destroy', mode: 'apply' },
    errors: [ELSEWHERE],
    changes: [],
  }),
  'is refused if it has left the program': row({
    first: { goals: explicit({}) },
    goals: {},
    inputs: variables({ MOCK_PROFILE: '2' }),
    between: moveTo('222'),
    errors: [ELSEWHERE],
    changes: [],
  }),
  'is refused if a Pulumi plugin does not call its change a replacement': row({
    first: { goals: { a: { inputs: { key: 'a' } } } },
    goals: {},
    config: { account: '222' },
    errors: [/provider sim may point/],
    changes: [],
  }),
  'is not handed a resource of another provider': row({
    first: here,
    goals: { q: provider({ account: '222' }), a: thing('a', 'new', { provider: 'q' }) },
    work: { mode: 'apply' },
    errors: [/^a: The provider q may point/],
    changes: [],
    after: (_cloud, stack) => expect(stack.record('a').provider).toContain('::p::'),
  }),
  'is not handed one under a new name, after its variables have changed': row({
    first: { goals: explicit({}) },
    goals: explicit({}, 'q'),
    inputs: variables({ MOCK_PROFILE: '2' }),
    between: moveTo('222'),
    errors: [/^a: The provider q may point/],
    changes: [],
  }),
  'takes over a resource that is replaced, which its old provider deletes': row({
    first: here,
    goals: explicit({ account: '333' }, 'q'),
    options: { replaces: ['*::a'] },
    changes: ['delete 111/a', 'create 333/a'],
  }),
  'does not settle a doubt': row({
    first: { goals: { a: AB.a } },
    between(_cloud, stack) {
      const resource = stack.state.resources.pop();
      stack.state.pending_operations = [{ type: 'creating', resource }];
    },
    config: { account: '222' },
    work: { kind: 'resolve', urn: urnIn(AB, 'a'), id: 'a' },
    errors: [/in doubt/],
    changes: [],
  }),
  'is refused if what it finds has the account in its id, and the rest is missing': row({
    first: { goals: { a: thing('111-queue'), b: AB.b } },
    between: lose('b'),
    config: { token: secret('new') },
    work: { kind: 'refresh' },
    errors: [/does not find/],
    changes: [],
  }),
});

// With no read before the plan, every read is one of a check.
const update = { goals: { ...AB, a: thing('a', 'new') }, options: { refresh: false }, changes: ['update 111/a'] };
const readsNothing = (cloud: Accounts) => expect(cloud.reads).toBe(0);

table('a provider needs no flag', {
  'for tags and retries, and reads nothing': row({
    ...update,
    config: { default_tags: { a: 'b' }, maxRetries: 3 },
    after: readsNothing,
  }),
  'for an unrelated variable': row({
    ...update,
    inputs: variables({ COLOUR: '1', SENTRY_TOKEN: '1' }),
    between: lose('b'),
    after: readsNothing,
  }),
  'for a rotated token': row({ ...update, config: { token: secret('new') }, arns: false }),
  'for a rotated token, to drop what was deleted by hand': row({
    config: { token: secret('new') },
    between: lose('b'),
    work: { kind: 'refresh' },
    changes: [],
    result: { counts: { same: 1, delete: 1 } },
  }),
  'for another role in the same account, and checks it once': row({
    ...update,
    inputs: variables({ 'stack:role': '2' }),
    async after(cloud, stack) {
      await stack.run({ ...update, inputs: variables({ 'stack:role': '2' }) });
      expect(cloud.reads).toBe(2);
    },
  }),
  'for a setting that names the account that it had': row({ ...update, config: { account: '111' } }),
  'for a state that has no record of its variables': row({ ...update, first: { inputs: {} }, between: lose('b') }),
  'for a state of another stack': row({
    ...update,
    arns: false,
    inputs: variables({ 'stack:key': 'other', MOCK_HOST: '1' }),
  }),
  'to take over a resource that it finds': row({
    first: { goals: explicit({}) },
    goals: explicit({ account: '111' }, 'q'),
    changes: [],
  }),
  'with no resources': row({
    first: { goals: { p: provider({}) } },
    goals: explicit({ account: '333' }),
    changes: ['create 333/a'],
  }),
});

table('a read before a plan takes nothing for gone', {
  'through a provider whose variables the state has no record of': row({
    first: { inputs: {} },
    arns: false,
    between: (cloud) => Object.assign(cloud, { ambient: '333' }),
    errors: [/does not find/],
    changes: [],
  }),
  'unless the provider finds its other resources': row({
    first: { inputs: {} },
    arns: false,
    between: lose('b'),
    changes: ['create 111/b'],
  }),
});

const moved = { config: { account: '333' }, options: { ...ACCEPT, refresh: true } };

table('an accepted change', {
  'is shown, and goes ahead': row({
    ...moved,
    changes: ['create 333/a', 'create 333/b'],
    after: (_cloud, _stack, { events }) => expect(JSON.stringify(events)).toContain('provider mock is accepted'),
  }),
  'waits for approval although it deletes nothing': row({
    ...moved,
    inputs: { ...variables(), approvalRule: 'destructive' },
    changes: [],
    result: { approval: 'waiting' },
  }),
  'waits for approval if only a variable has changed': row({
    options: ACCEPT,
    inputs: { ...variables({ MOCK_PROFILE: '2' }), approvalRule: 'all' },
    between: moveTo('222'),
    changes: [],
    result: { approval: 'waiting' },
  }),
  'is recorded by a refresh': row({
    config: { account: '222' },
    options: ACCEPT,
    work: { kind: 'refresh' },
    changes: [],
    after: (_cloud, stack) => expect(stack.record('default').inputs.config).toEqual({ account: '222' }),
  }),
  'hands over a resource': row({
    first: here,
    goals: { q: provider({ account: '222' }), a: thing('a', 'new', { provider: 'q' }) },
    options: { acceptProviderChanges: ['q'] },
    changes: ['update 222/a'],
  }),
  'is only that of the provider that is named': row({
    ...moved,
    options: { acceptProviderChanges: ['sim'] },
    errors: [ELSEWHERE],
    changes: [],
  }),
  'is only one that the plan showed': row({
    ...moved,
    work: { mode: 'apply', plan: 'earlier-run' },
    inputs: { ...variables(), savedPlan: new Map() },
    errors: [ELSEWHERE],
    changes: [],
  }),
});

describe('the kind of a change', () => {
  it.each([
    [
      { default_tags: [{ tags: { region: 'x' } }], ignoreTags: 1, max_retries: 1, retry_mode: 1, http_proxy: 1 },
      undefined,
    ],
    [{ skip_requesting_account_id: 1, allowed_account_ids: 1, use_fips_endpoint: 1, s3_use_path_style: 1 }, undefined],
    [{ token: 1, access_key: 1, secretKey: 1, client_certificate: 1, account_key: 1 }, 'credential'],
    [
      { region: 1, assume_role: 1, endpoints: { logs: 1 }, projectId: 1, kubeconfig: 1, token_url: 1, log_endpoint: 1 },
      'place',
    ],
    [{ stage: 1 }, 'unknown'],
  ])('to each of %j is %s', (settings, kind) => {
    for (const [name, value] of Object.entries(settings))
      expect(settingChanges('tf-aws', {}, { [name]: value }), name).toEqual(kind ? [{ name, kind }] : []);
  });

  it.each([
    ['tf-aws', 'AWS_REGION', 'place'],
    ['aws', 'shell:AWS_PROFILE', 'place'],
    ['tf-aws', 'stack:role', 'place'],
    ['tf-aws', 'AWS_SESSION_TOKEN', 'credential'],
    ['tf-aws', 'AWS_MAX_ATTEMPTS', undefined],
    ['tf-aws', 'DATABASE_URL', undefined],
    ['tf-postgresql', 'PGHOST', 'place'],
    ['tf-postgresql', 'PGPASSWORD', 'credential'],
    ['site', 'AWS_PROFILE', 'indirect'],
  ])('for %s to %s is %s', (name, variable, kind) => {
    expect(environmentChanges(name, {}, { [variable]: '1' })[0]?.kind).toBe(kind);
  });
});
