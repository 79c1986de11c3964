// A group that depends on a group does so through a barrier, and behaves as if each depended on each.
import { expect, it } from 'vitest';
import { loadProgram } from '../../lib/languages/load.ts';
import { BARRIER_TYPE } from '../../lib/model/names.ts';
import { GROUP, TF_THING, THING } from './goals.ts';
import { TestStack } from './harness.ts';

const keys = (count: number) => Array.from({ length: count }, (_, index) => `k${index}`);

function yaml(resources: object) {
  const bytes = Buffer.from(JSON.stringify({ name: 'shop', runtime: 'yaml', resources }));
  const read = (path: string) => (path === 'Pulumi.yaml' ? bytes : undefined);
  return { program: { source: loadProgram({ read, list: () => ['Pulumi.yaml'], hash: () => '' }), config: {} } };
}

const things = (count: number, key: string, options = {}, type = THING) => ({
  type,
  forEach: keys(count),
  properties: { key: `${key}-\${each.key}` },
  options,
});
const groups = (count: number, [first, second] = ['a', 'b'], type = THING) => ({
  first: things(count, first, {}, type),
  second: things(count, second, { dependsOn: ['${first}'] }, type),
});

/** Runs of steps that are alike but for their keys. */
const phases = (steps: string[]) =>
  steps.map((step) => step.replace(/-?k\d+$/, '')).filter((step, at, all) => step !== all[at - 1]);

async function deployed(resources: object) {
  const stack = new TestStack();
  const ran = await stack.run({ inputs: yaml(resources), work: { mode: 'apply' } });
  expect(ran.errors).toEqual([]);
  return { stack, ran };
}

it.each([
  ['a forEach on a forEach', groups],
  [
    'resources that are written out, on a forEach',
    (count) => ({
      first: things(count, 'a'),
      ...Object.fromEntries(
        keys(count).map((key) => [
          `second${key}`,
          { type: THING, properties: { key }, options: { dependsOn: ['${first}'] } },
        ]),
      ),
    }),
  ],
  [
    'a forEach on a group',
    (count) => ({
      group: { type: GROUP },
      first: things(count, 'a', { parent: '${group}' }),
      second: things(count, 'b', { dependsOn: ['${group}'] }),
    }),
  ],
])('keeps the order of %s, in a state that grows linearly', async (_title, resources) => {
  const [small, large] = [await deployed(resources(32)), await deployed(resources(64))];
  expect(JSON.stringify(large.stack.state).length).toBeLessThan(2.1 * JSON.stringify(small.stack.state).length);
  expect(phases(small.ran.steps)).toEqual(['create first', 'create second']);
  const again = await small.stack.run({ inputs: { ...yaml(resources(32)), approvalRule: 'all' } });
  expect([again.plan, again.result.approval]).toEqual([[], undefined]);
  const destroyed = await small.stack.run({ work: { kind: 'destroy' } });
  expect(phases(destroyed.steps)).toEqual(['delete second', 'delete first']);
  expect(small.stack.state.resources).toEqual([]);
});

it('shows no change of its own when the barrier comes and goes', async () => {
  const { stack } = await deployed(groups(31));
  expect(stack.state.resources.map(({ type }) => type)).not.toContain(BARRIER_TYPE);
  expect((await stack.run({ inputs: yaml(groups(32)) })).plan).toEqual(['create first-k31', 'create second-k31']);
  expect(stack.record('second-k0').dependencies).toEqual([stack.record('first').urn]);
  expect((await stack.run({ inputs: yaml(groups(31)) })).plan).toEqual(['delete first-k31', 'delete second-k31']);
  expect(stack.record('first')).toBeUndefined();
});

it('deletes a user before what it used, though the barrier stays, and after a failed run too', async () => {
  const { stack } = await deployed(groups(33));
  const failed = await stack.run({ inputs: yaml(groups(32)), failing: ['delete second-k32'] });
  expect(failed.steps).toEqual([]);
  expect((await stack.run({ inputs: yaml(groups(32)) })).steps).toEqual(['delete second-k32', 'delete first-k32']);
  expect(stack.record('first').dependencies).toHaveLength(32);
});

it('deletes first those behind it that are themselves replaced, and leaves the others', async () => {
  const { stack } = await deployed(groups(32, ['a', 'b'], TF_THING));
  const both = await stack.run({ inputs: yaml(groups(32, ['c', 'd'], TF_THING)) });
  expect(phases(both.steps)).toEqual(['delete second', 'delete first', 'create first', 'create second']);
  const one = await stack.run({ inputs: yaml(groups(32, ['e', 'd'], TF_THING)) });
  expect(phases(one.steps)).toEqual(['delete first', 'create first']);
});

it('refuses a target behind it that needs what is left out', async () => {
  const { stack } = await deployed(groups(32));
  const ran = await stack.run({ inputs: yaml(groups(33)), options: { targets: ['*::second-k32'] } });
  expect(ran.errors).toEqual([expect.stringMatching(/^second-k32: It needs .* left out of this run/)]);
  expect(ran.steps).toEqual([]);
});

it('deletes old copies in order in the run after one that failed', async () => {
  const { stack } = await deployed(groups(32));
  const request = { inputs: yaml(groups(32, ['c', 'd'])), failing: ['delete second-k0'] };
  await stack.run(request);
  expect((await stack.run(request)).steps).toEqual([]);
  const ran = await stack.run({ ...request, failing: [] });
  expect([ran.plan.length, ...phases(ran.steps)]).toEqual([33, 'delete second', 'delete first']);
  expect(stack.state.resources.filter((resource) => resource.delete)).toEqual([]);
});

it('replaces delete-first while an old copy of the barrier is left', async () => {
  const { stack } = await deployed(groups(32));
  await stack.run({ inputs: yaml(groups(32, ['c', 'd'])), failing: ['delete second-k0'] });
  const options = { deleteBeforeReplace: true };
  const first = things(32, 'e', options);
  const ran = await stack.run({
    inputs: yaml({ first, second: things(32, 'f', { ...options, dependsOn: ['${first}'] }) }),
  });
  expect(ran.errors).toEqual([]);
  expect(stack.cloud.things.size).toBe(64);
});

it('does not delete a target that has left it while one behind it stays', async () => {
  const { stack } = await deployed(groups(33));
  const ran = await stack.run({ inputs: yaml(groups(32)), options: { targets: ['*::first-k32'] } });
  expect(ran.errors).toEqual([expect.stringMatching(/^first-k32: It is not deleted, because .*second-k.* uses it/)]);
  expect(ran.steps).toEqual([]);
});

it('destroys a target together with all that are behind it', async () => {
  const { stack } = await deployed(groups(32));
  const ran = await stack.run({ work: { kind: 'destroy' }, options: { targets: ['*::first-k0', '*::second-*'] } });
  expect([ran.errors, phases(ran.steps)]).toEqual([[], ['delete second', 'delete first']]);
});

it.each([false, true])('deletes nothing behind it for a replacement that is refused (%s)', async (recovering) => {
  const program = (key: string) => ({
    first: { ...things(32, 'a', {}, TF_THING), properties: { key: '${each.value}' }, forEach: forEach(key) },
    second: things(32, `${key}-second`, { dependsOn: ['${first}'] }, TF_THING),
    guarded: { type: TF_THING, properties: { key: '${first.k0.id}' }, options: { protect: true } },
    user: { type: TF_THING, properties: { key: '${first.k0.id}-user' } },
    last: { type: TF_THING, properties: { key: '${user.id}' } },
  });
  const forEach = (key: string) => ({ ...Object.fromEntries(keys(32).map((each) => [each, each])), k0: key });
  const stack = new TestStack(recovering);
  expect((await stack.run({ inputs: yaml(program('old')), work: { mode: 'apply' } })).errors).toEqual([]);
  const ran = await stack.run({ inputs: yaml(program('new')), work: { mode: 'apply' } });
  expect([ran.errors, ran.steps]).toEqual([[expect.stringMatching(/^guarded: .* it is protected/)], []]);
});

it('shows a dependsOn that is added or removed, and not one that only takes another form', async () => {
  const program = (count: number, options = { dependsOn: ['${first}'] }) => ({
    ...groups(32),
    third: things(count, 'c', options),
  });
  const { stack } = await deployed(program(32));
  expect((await stack.run({ inputs: yaml(program(31)) })).plan).toEqual(['delete third-k31']);
  expect((await stack.run({ inputs: yaml(program(32)) })).plan).toEqual(['create third-k31']);
  const loose = { ...program(32, { dependsOn: [] }), second: things(32, 'b') };
  expect((await stack.run({ inputs: yaml(loose) })).result.counts.update).toBe(64);
  expect((await stack.run({ inputs: yaml(program(32)) })).result.counts.update).toBe(64);
});
