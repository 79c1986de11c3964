// That the flags of a run and the special resources reach the engine. test/engine/options.test.ts has its rules.
import { expect, it } from 'vitest';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';

const service = useSharedService();
const thing = (properties = {}, options = {}) => ({ type: 'toy:index:Thing', properties, options });

it('narrows a run with --target, --target-dependents, --exclude and --replace', async () => {
  const stack = await makeStack(service, { toy: true });
  const urn = (name) => `urn:pulumi:dev::${stack.name}::toy:index:Thing::${name}`;
  const program = (size) => ({
    resources: { a: thing({ size }), b: thing({ size, value: '${a.id}' }), c: thing(), d: thing({ size }) },
  });
  stack.program(program(1));
  const misspelt = await stack.json('up', '--skip-preview', '--exclude', 'dd');
  expect(misspelt).toMatchObject({ code: 1, text: expect.stringContaining('No resource matches') });
  expect(stack.cloud.changes()).toEqual([]);

  const excluding = await stack.up(program(1), '--exclude', urn('d'));
  expect(excluding.applied.sort()).toEqual(['create a', 'create b', 'create c']);
  const targeting = await stack.up(program(2), '--target', urn('a'), '--target-dependents', '--replace', urn('c'));
  expect(targeting.applied.sort()).toEqual(['create c', 'delete c', 'update a', 'update b']);
});

it('goes on past a failure with --continue-on-error', async () => {
  const stack = await makeStack(service, { toy: true });
  stack.program({
    resources: {
      bad: thing({ onCreate: 'fail' }),
      user: thing({ value: '${bad.id}' }),
      slow: thing({ delayMs: 300 }),
      last: thing({ value: '${slow.id}' }),
    },
  });
  expect(await stack.json('up', '--yes', '--continue-on-error')).toMatchObject({
    code: 1,
    applied: ['create slow', 'create last'],
  });
});

it('imports a resource of a provider that the program lacks, and prints YAML that previews as no change', async () => {
  const stack = await makeStack(service, { toy: true });
  stack.cloud.put('live', {
    name: 'live',
    region: 'north',
    value: { text: 'echo ${HOME} $$ $1', n: '007' },
    password: 'marker-4',
  });
  expect((await stack.run(['import', 'toy:index:Thing', 'mine', 'absent'])).stderr).toContain(
    'No resource has that id',
  );
  const yaml = await stack.ok(['import', 'toy:Thing', 'mine', 'live']);
  expect(yaml).not.toContain('marker-4');
  expect((await stack.run(['import', 'toy:Thing', 'again', 'live'])).stderr).toMatch(/belongs to .*"mine"/);
  stack.program({ resources: {} });
  expect((await stack.json('preview')).errors).toMatchObject([{ summary: expect.stringContaining('protected') }]);
  stack.program(yaml);
  await stack.up(undefined, '--expect-no-changes');
  expect(stack.cloud.changes()).toEqual([]);
});

it('follows a change through a provider, a `get`, a stack reference and a stash', async () => {
  const [upstream, stack] = await Promise.all([makeStack(service), makeStack(service, { toy: true })]);
  const program = (zone, size, input) => ({
    resources: {
      // A provider is configured from another resource's outputs, and its resources are replaced when it moves.
      zone: thing({ name: zone }),
      there: { type: 'pulumi:providers:toy', properties: { cloud: stack.cloud.path, region: '${zone.id}' } },
      guest: thing({}, { provider: '${there}' }),
      // A `get` reads only after the change that it depends on.
      a: thing({ name: 'a', size }),
      seen: { type: 'toy:index:Thing', get: { id: '${a.id}' } },
      copy: thing({ size: '${seen.size}' }),
      // A stack reference is read afresh in every run, and a stash keeps its first value.
      up: { type: 'pulumi:pulumi:StackReference', properties: { name: `organization/${upstream.name}/dev` } },
      kept: { type: 'pulumi:index:Stash', properties: { input } },
    },
    outputs: {
      region: '${guest.region}',
      upstream: '${up.outputs["value"]}',
      stash: ['${kept.input}', '${kept.output}'],
    },
  });
  await upstream.up({ outputs: { value: 1 } }, '--skip-preview');
  await stack.up(program('east', 1, 'first'));
  expect(await stack.outputs()).toEqual({ region: 'east', upstream: 1, stash: ['first', 'first'] });

  await upstream.up({ outputs: { value: '01' } }, '--skip-preview');
  const { applied } = await stack.up(program('west', 2, 'second'));
  expect(await stack.outputs()).toEqual({ region: 'west', upstream: '01', stash: ['second', 'first'] });
  expect(applied.filter((step) => !/ (zone|guest|kept)$/.test(step))).toEqual(['update a', 'update copy']);
  expect(stack.cloud.calls('delete').map(({ resource, region }) => `${resource} ${region}`)).toEqual([
    'guest east',
    'zone north',
  ]);
});
