import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startService } from '../support/service.ts';
import { makeStack } from '../support/stack.ts';

const thing = (properties = {}, options = {}) => ({ type: 'toy:index:Thing', properties, options });

describe('resource options and flags through the CLI', () => {
  let service;
  beforeAll(async () => {
    service = await startService();
  });
  afterAll(() => service.stop());

  it('ignores, forces, retains, moves and imports as the options say', async () => {
    const stack = await makeStack(service, { toy: true });
    const common = (value) => ({
      ignored: thing({ value }, { ignoreChanges: ['value'] }),
      forced: thing({ value }, { replaceOnChanges: ['value'] }),
    });
    const carried = { carrier: thing(), rider: thing({}, { deletedWith: '${carrier}' }) };
    await stack.up({
      resources: {
        ...common(1),
        ...carried,
        retained: thing({ name: 'stays' }, { retainOnDelete: true }),
        before: thing(),
      },
    });
    const [{ id }] = await stack.records('before');
    stack.cloud.put('outside', { name: 'outside', region: 'north' });
    const earlier = stack.cloud.changes().length;

    const { planned } = await stack.up({
      resources: {
        ...common(2),
        after: thing({}, { aliases: [{ name: 'before' }] }),
        adopted: thing({ name: 'outside' }, { import: 'outside' }),
      },
    });
    expect(planned.map((line) => line.split(' ')[1]).sort()).toEqual([
      'adopted',
      'after',
      'carrier',
      'forced',
      'retained',
      'rider',
    ]);
    expect(stack.cloud.changes().slice(earlier).sort()).toEqual(['create forced', 'delete carrier', 'delete forced']);
    expect(await stack.records('after')).toMatchObject([{ id }]);
    expect(await stack.records('adopted')).toMatchObject([{ id: 'outside' }]);
    expect(await stack.records('retained')).toEqual([]);
    expect(stack.cloud.names()).toContain('stays');
  });

  it('narrows a run with --target, --target-dependents, --exclude and --replace', async () => {
    const stack = await makeStack(service, { toy: true });
    const program = (size) => ({
      resources: { a: thing({ size }), b: thing({ size, value: '${a.id}' }), c: thing({ size }) },
    });
    await stack.up(program(1));
    const urn = (name) => `urn:pulumi:dev::${stack.name}::toy:index:Thing::${name}`;
    expect((await stack.up(program(2), '--target', urn('a'))).applied).toEqual(['update a']);
    expect((await stack.up(program(3), '--target', urn('a'), '--target-dependents')).applied).toEqual([
      'update a',
      'update b',
    ]);
    expect((await stack.up(program(3), '--exclude', urn('c'))).applied).toEqual([]);
    expect((await stack.up(program(3), '--replace', urn('c'))).applied).toEqual(['create c', 'delete c']);
    const refused = await stack.json('destroy', '--yes', '--target', urn('a'));
    expect(refused).toMatchObject({ code: 1, applied: [], text: expect.stringContaining('--target-dependents') });
  });

  it('refuses a misspelt --exclude before any change, even with no preview', async () => {
    const stack = await makeStack(service, { toy: true });
    stack.program({ resources: { precious: thing() } });
    const refused = await stack.json('up', '--skip-preview', '--exclude', 'preciuos');
    expect(refused).toMatchObject({ code: 1, text: expect.stringContaining('No resource matches') });
    expect(stack.cloud.changes()).toEqual([]);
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

  it('repairs changes made by hand under --refresh', async () => {
    const stack = await makeStack(service, { toy: true });
    await stack.up({ resources: { a: thing({ name: 'a', size: 1 }), b: thing({ name: 'b' }) } });
    stack.cloud.put('a', { ...stack.cloud.get('a'), size: 2 });
    stack.cloud.remove('b');
    expect((await stack.up()).applied).toEqual([]);
    expect((await stack.up(undefined, '--refresh')).applied.sort()).toEqual(['create b', 'update a']);
  });

  it('reads with `get` only after a change that the read depends on, and counts a provider setting as a change', async () => {
    const stack = await makeStack(service, { toy: true });
    const program = (size) => ({
      resources: {
        a: thing({ name: 'a', size }),
        seen: { type: 'toy:index:Thing', get: { id: '${a.id}' } },
        copy: thing({ size: '${seen.size}' }),
      },
    });
    await stack.up(program(1));
    expect((await stack.up(program(2))).applied).toEqual(['update a', 'update copy']);
    await stack.ok(['config', 'set', 'toy:retries', '3']);
    expect((await stack.run(['preview', '--detailed-exitcode'])).code).toBe(2);
  });

  it('keeps the first value of a stash until it is replaced', async () => {
    const stack = await makeStack(service, { toy: true });
    const program = (input) => ({
      resources: { kept: { type: 'pulumi:index:Stash', properties: { input } } },
      outputs: { both: ['${kept.input}', '${kept.output}'] },
    });
    await stack.up(program('first'));
    await stack.up(program('second'));
    expect(await stack.outputs()).toEqual({ both: ['second', 'first'] });
    await stack.up(undefined, '--replace', 'kept');
    expect(await stack.outputs()).toEqual({ both: ['second', 'second'] });
    await stack.up('resources: {}');
    expect(await stack.records('kept')).toEqual([]);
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

  it("configures a provider from another resource's outputs, and replaces its resources when it moves", async () => {
    const stack = await makeStack(service, { toy: true });
    const program = (name) => ({
      resources: {
        zone: thing({ name }),
        there: { type: 'pulumi:providers:toy', properties: { cloud: stack.cloud.path, region: '${zone.id}' } },
        guest: thing({}, { provider: '${there}' }),
      },
      outputs: { region: '${guest.region}' },
    });
    await stack.up(program('east'));
    expect(await stack.outputs()).toEqual({ region: 'east' });
    await stack.up(program('west'));
    expect(await stack.outputs()).toEqual({ region: 'west' });
    expect(stack.cloud.calls('delete').map(({ resource, region }) => `${resource} ${region}`)).toEqual([
      'guest east',
      'zone north',
    ]);
  });

  it('reads a stack reference afresh in every run', async () => {
    const [upstream, consumer] = [await makeStack(service, { toy: true }), await makeStack(service, { toy: true })];
    await upstream.up({ outputs: { value: 1 } });
    await consumer.up({
      resources: {
        up: { type: 'pulumi:pulumi:StackReference', properties: { name: `organization/${upstream.name}/dev` } },
      },
      outputs: { seen: '${up.outputs["value"]}' },
    });
    expect(await consumer.outputs()).toEqual({ seen: 1 });
    await upstream.up({ outputs: { value: '01' } });
    await consumer.up();
    expect(await consumer.outputs()).toEqual({ seen: '01' });
  });
});
