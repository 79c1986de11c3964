// Looking for the creates in doubt, and settling many in one run.
import { describe, expect, it } from 'vitest';
import { editNeedsApproval } from '../../lib/engine/plan/approval.ts';
import { UserError } from '../../lib/model/diagnostics.ts';
import { parseUrn } from '../../lib/model/names.ts';
import { RunWorkSchema } from '../../lib/model/runs.ts';
import { reveal, secret } from '../../lib/model/values.ts';
import { namesOf } from '../../lib/runs/steps/find.ts';
import { applyLateResults } from '../../lib/state/late-results.ts';
import { Accounts } from './accounts.ts';
import { type Goals, TF_THING, urnIn } from './goals.ts';
import { type Ran, type Row, TestStack, table } from './harness.ts';

const thing = (name, more = {}) => ({ type: TF_THING, inputs: { key: name, name, value: 'v', ...more } });
const GOALS: Goals = { a: thing('a'), b: thing('b'), c: thing('c') };
const urn = (name: string) => urnIn(GOALS, name);
const inDoubt = (stack: TestStack) => stack.state.pending_operations.map(({ resource }) => parseUrn(resource.urn).name);
const findings = ({ events }: Ran) =>
  Object.fromEntries(events.flatMap((each) => (each.finding ? [[parseUrn(each.urn).name, each.finding]] : [])));

interface Case extends Partial<Row> {
  /** Changes the cloud, or makes further runs, once every resource is in doubt. */
  between?(cloud: Accounts, stack: TestStack): unknown;
  /** Methods laid over the provider's. */
  provider?(inner): object;
  first?: Partial<Row>;
  statuses?: Record<string, string>;
  left?: string[];
}

function row({ goals = GOALS, between, provider, first, statuses, left, after, ...rest }: Case): Row {
  return {
    goals,
    work: { kind: 'look' },
    steps: [],
    async before(stack) {
      const cloud = new Accounts(stack);
      const { wrap } = stack;
      stack.wrap = (...given) => ({ ...wrap(...given), ...provider?.(wrap(...given)) });
      expect((await stack.run({ goals, ...first })).errors).toEqual([]);
      const made = stack.state.resources.filter(({ type }) => type === TF_THING);
      stack.state.resources = stack.state.resources.filter((each) => !made.includes(each));
      stack.state.pending_operations = made.map(({ id, outputs, ...resource }) => ({ type: 'creating', resource }));
      await between?.(cloud, stack);
    },
    async after(stack, ran) {
      const seen = Object.entries(findings(ran)).map(([name, { status }]) => [name, status]);
      expect(Object.fromEntries(seen)).toEqual(statuses ?? {});
      expect(inDoubt(stack)).toEqual(left ?? Object.keys(goals));
      await after?.(stack, ran);
    },
    ...rest,
  };
}

const byIdentity = (inner) => ({
  seek: async (call) => ({ by: 'identity', state: (await inner.find({ id: reveal(call.inputs.key) })) || undefined }),
});
const all = (status: string) => ({ a: status, b: status, c: status });
const environment = (key: string) => ({ environment: { 'stack:key': 'k', MOCK_TOKEN: key } });
const elsewhere = (cloud: Accounts) => {
  cloud.ambient = '222';
};

table('a look', {
  'tells what is as planned from what differs and what is absent': row({
    between(cloud) {
      cloud.objects.set('111/b', { key: 'b', name: 'b', value: 'other' });
      cloud.objects.delete('111/c');
    },
    statuses: { a: 'found', b: 'differs', c: 'absent' },
    after: (_stack, ran) =>
      expect(findings(ran).b).toMatchObject({
        id: 'b',
        values: { value: 'other', arn: 'arn:aws:mock:north:111:b' },
        changes: [{ path: ['value'], before: 'other', after: 'v' }],
      }),
  }),
  'does not call absent what a name has missed, unless a name has found its like': row({
    between: (cloud) => cloud.objects.clear(),
    statuses: all('unknown'),
  }),
  'does not take a resource of another region for its like': row({
    goals: { a: thing('a'), b: thing('b', { region: 'south' }) },
    between: (cloud) => cloud.objects.delete('111/b'),
    statuses: { a: 'found', b: 'unknown' },
  }),
  'calls absent what an identity has missed': row({
    provider: byIdentity,
    between: (cloud) => cloud.objects.clear(),
    statuses: all('absent'),
  }),
  'does not take for its own what was made before its run': row({
    provider: (inner) => ({
      async find(call) {
        const state = await inner.find(call);
        const create_date = call.id === 'a' ? '1969-01-01T00:00:00Z' : '1970-01-01T00:00:00Z';
        return { ...state, outputs: { ...state.outputs, create_date } };
      },
    }),
    statuses: { a: 'differs', b: 'found', c: 'found' },
  }),
  'has nothing to go by without a name': row({
    goals: { a: { type: TF_THING, inputs: { key: 'a' } } },
    statuses: { a: 'unknown' },
  }),
  'does not take something of another name that has the name as its id': row({
    between: (cloud) => cloud.objects.set('111/b', { key: 'b', name: 'stranger' }),
    statuses: { a: 'found', b: 'unknown', c: 'found' },
  }),
  "gives a provider's refusal as the reason, and goes on": row({
    provider: (inner) => ({
      find: (call) => (call.id === 'a' ? Promise.reject(new UserError('No import')) : inner.find(call)),
    }),
    statuses: { a: 'unknown', b: 'found', c: 'found' },
    after: (_stack, ran) => expect(findings(ran).a.reason).toContain('No import'),
  }),
  'shows no secret, whether it is the name, planned or there': row({
    goals: { a: thing('a', { key: secret('hidden-name'), name: secret('hidden-name'), value: secret('hidden-1') }) },
    between: (cloud) => cloud.objects.set('111/hidden-name', { key: 'hidden-name', value: 'hidden-2' }),
    statuses: { a: 'differs' },
    after: (_stack, ran) => expect(JSON.stringify(ran.events)).not.toContain('hidden-'),
  }),
  'calls nothing absent after a change of credentials that no resource can check': row({
    provider: byIdentity,
    first: { inputs: environment('old') },
    between: elsewhere,
    inputs: environment('new'),
    statuses: all('unknown'),
  }),
  'nor after a run has recorded that change': row({
    provider: byIdentity,
    first: { config: { token: secret('old-token') } },
    async between(cloud, stack) {
      elsewhere(cloud);
      await stack.run({ goals: GOALS, config: { token: secret('new-token') } });
    },
    config: { token: secret('new-token') },
    statuses: all('unknown'),
  }),
  'nor when the state has no record of the variables': row({
    provider: byIdentity,
    between: elsewhere,
    inputs: environment('new'),
    statuses: all('unknown'),
  }),
  'nor when the provider is refused': row({
    provider: byIdentity,
    config: { account: '222' },
    errors: [/may point somewhere else/],
    statuses: all('unknown'),
  }),
  'still calls it absent after a run that left the provider as it was': row({
    provider: byIdentity,
    first: { inputs: environment('old') },
    async between(cloud, stack) {
      cloud.objects.clear();
      await stack.run({ goals: GOALS, inputs: environment('old') });
    },
    inputs: environment('old'),
    statuses: all('absent'),
  }),
});

const deciding = (decisions: Record<string, object>) => ({
  kind: 'resolve' as const,
  decisions: Object.entries(decisions).map(([name, decision]) => ({ urn: urn(name), ...decision })),
});

table('a resolve', {
  'carries out every kind of decision in one run': row({
    between: (cloud) => cloud.objects.delete('111/c'),
    work: deciding({ a: { id: 'a' }, b: { found: true }, c: { absent: true } }),
    left: [],
    result: { counts: { import: 2 } },
    after: async (stack) => expect((await stack.run({ goals: GOALS })).plan).toEqual(['create c']),
  }),
  'loses no decision to a bad id': row({
    work: deciding({ a: { id: 'typo' }, b: { id: 'b' }, c: { id: 'b' } }),
    errors: [/^a: No resource has that id/, /^c: That id belongs to/],
    left: ['a', 'c'],
  }),
  'loses no decision to a resource that is not in doubt': row({
    goals: { b: GOALS.b },
    work: deciding({ a: { absent: true }, b: { id: 'b' } }),
    errors: [/"a" is not in doubt/],
    left: [],
  }),
  'keeps in doubt what is no longer found': row({
    between: (cloud) => cloud.objects.delete('111/a'),
    work: deciding({ a: { found: true }, b: { found: true } }),
    errors: [/^a: It is still in doubt/],
    left: ['a', 'c'],
  }),
  'does not adopt what a changed provider finds': row({
    first: { inputs: environment('old') },
    inputs: environment('new'),
    work: deciding({ a: { found: true } }),
    errors: [/still in doubt/],
  }),
  'takes one resource as a urn and an id': row({ work: { kind: 'resolve', urn: urn('a'), id: 'a' }, left: ['b', 'c'] }),
  'takes a urn alone as absent': row({ work: { kind: 'resolve', urn: urn('a') }, left: ['b', 'c'] }),
});

table('an up', {
  'names the command once for all its doubts': row({
    work: { kind: 'up' },
    errors: [/incomplete/],
    after: (_stack, { events }) => expect(JSON.stringify(events).match(/state resolve/g)).toHaveLength(1),
  }),
});

describe('decisions', () => {
  it('need approval as destructive if any of them forgets', () => {
    expect(editNeedsApproval('destructive', deciding({ a: { id: 'a' }, b: { found: true } }))).toBe(false);
    expect(editNeedsApproval('destructive', deciding({ a: { id: 'a' }, b: { absent: true } }))).toBe(true);
  });

  it.each([
    { kind: 'resolve' },
    deciding({ a: {} }),
    deciding({ a: { id: 'a', absent: true } }),
    { ...deciding({ a: { id: 'a' } }), urn: urn('b') },
    { kind: 'resolve', decisions: [true, true].map((absent) => ({ urn: urn('a'), absent })) },
  ])('are refused if they are unclear: %j', (work) => {
    expect(RunWorkSchema.safeParse(work).success).toBe(false);
  });
});

it.each([
  ['tf-aws:index:aws_s3_bucket', { bucket: 'logs', acl: 'private' }, ['bucket']],
  ['tf-aws:index:aws_s3_bucket_policy', { bucket: 'logs', policy: '{"a":1}' }, []],
  ['tf-aws:index:aws_rds_cluster', { cluster_identifier: 'db', database_name: 'shop' }, ['cluster_identifier']],
  ['aws:lambda/function:Function', { functionName: 'f', role: 'r' }, ['functionName']],
  ['aws:s3/bucketV2:BucketV2', { bucket: 'logs' }, ['bucket']],
])('knows the name of a %s', (type, inputs, properties) => {
  expect(namesOf(type, inputs).map(([property]) => property)).toEqual(properties);
});

it('settles many doubts by their late results', async () => {
  const stack = new TestStack();
  await row({}).before(stack);
  for (const [index, doubt] of stack.state.pending_operations.entries()) doubt.step = `run/${index}`;
  const { base } = applyLateResults(stack.state, [
    { step: 'run/0', outcome: { status: 'applied', state: { id: 'a', inputs: {}, outputs: {} } } },
    { step: 'run/1', outcome: { status: 'failed' } },
  ]);
  stack.state = base;
  expect([inDoubt(stack), stack.record('a')?.id, stack.record('b')]).toEqual([['c'], 'a', undefined]);
});
