import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { ProviderError, ProviderLostError } from '../../../lib/model/provider.ts';
import { ASSET_TAG, bigNumber, isSecret, mask, SIGNATURE, secret, UNKNOWN } from '../../../lib/model/values.ts';
import { configuredToy, failureOf, type Toy, urnOf } from './harness.ts';

describe('a plugin that takes secrets and previews', () => {
  let toy: Toy;
  beforeAll(async () => {
    toy = await configuredToy();
  });

  it('creates, finds no change, updates and deletes', async () => {
    const created = await toy.apply('a', { name: 'first', value: 1 });
    expect(created).toMatchObject({ id: 'first', outputs: { value: 1, url: 'toy://north/first' } });

    const same = await toy.plan('a', { name: 'first', value: 1 }, { old: created });
    expect(same).toMatchObject({ action: 'same', partial: false, outputs: created.outputs });

    const updated = await toy.apply('a', { name: 'first', value: 2 }, created);
    expect(toy.cloud.get('first')).toMatchObject({ value: 2 });

    await toy.plugin.delete({ ...toy.call('a'), old: updated, timeoutSeconds: 90 });
    expect(toy.cloud.get('first')).toBeUndefined();
    expect(toy.cloud.calls('delete').at(-1)).toMatchObject({ id: 'first', timeoutSeconds: 90 });
  });

  it('previews with unknowns and changes nothing', async () => {
    const plan = await toy.plan('shown', { name: 'shown', value: [UNKNOWN] }, { preview: true });
    expect(plan.outputs).toMatchObject({ url: 'toy://north/shown', value: [UNKNOWN], apiKey: secret(UNKNOWN) });
    await expect(plan.apply()).rejects.toThrow('Only a create or an update that is not a preview can be applied');
    expect(toy.cloud.changes()).not.toContain('create shown');
  });

  it('holds an automatic name from preview to apply, and draws another for a replacement', async () => {
    const previewed = await toy.plan('auto', { key: 1 }, { preview: true });
    const created = await toy.apply('auto', { key: 1 });
    expect(created.id).toMatch(/^auto-[0-9a-f]{7}$/);
    expect(previewed.inputs.name).toBe(created.id);

    expect((await toy.plan('auto', { key: 1 }, { old: created, seed: 'ff' })).action).toBe('same');
    const replace = await toy.plan('auto', { key: 2 }, { old: created, seed: 'ff' });
    expect(replace).toMatchObject({ action: 'replace', replacePaths: [['key']], deleteBeforeReplace: false });
    expect(replace.inputs.name).not.toBe(created.id);
    expect(replace.inputs).toEqual((await toy.plan('auto', { key: 2 }, { seed: 'ff' })).inputs);
  });

  it('passes on the wish to delete first', async () => {
    const old = await toy.apply('swap', { key: 1, deleteBeforeReplace: true });
    const plan = await toy.plan('swap', { key: UNKNOWN, deleteBeforeReplace: true }, { old, preview: true });
    expect(plan).toMatchObject({ action: 'replace', deleteBeforeReplace: true });
  });

  it('sends secrets marked, and marks what the schema or the inputs call secret', async () => {
    const { inputs, outputs } = await toy.apply('locked', {
      tags: { open: 'yes', closed: secret('tag-secret') },
      password: 'given-in-clear',
      rules: [{ port: 1, fallback: { port: 2, pin: 'nested-pin' } }],
    });
    expect(toy.cloud.calls('create').at(-1)?.values.tags).toEqual({ open: 'yes', closed: secret('tag-secret') });
    expect(outputs.tags).toEqual({ open: 'yes', closed: secret('tag-secret') });
    expect(isSecret(outputs.apiKey)).toBe(true);
    expect(JSON.stringify(mask({ inputs, outputs }))).not.toMatch(/tag-secret|given-in-clear|nested-pin|key-/);
  });

  it('marks an output when its input becomes secret without changing', async () => {
    const old = await toy.apply('hush', { value: 'same text' });
    const plan = await toy.plan('hush', { value: secret('same text') }, { old });
    expect(plan).toMatchObject({ action: 'same', outputs: { value: secret('same text') } });
  });

  it('hides secrets that the plugin quotes in errors and logs', async () => {
    const inputs = { value: secret('hunter"2'), log: 'trying hunter"2', onCreate: 'fail' };
    const error = await failureOf(toy.apply('loud', inputs));
    expect(error).toBeInstanceOf(ProviderError);
    expect(error.message).toContain('"value":"[secret]"');
    expect(toy.reported.at(-1)).toEqual({ severity: 'warning', summary: 'trying [secret]', urn: urnOf('loud') });
    expect(JSON.stringify([error.diagnostics, toy.reported])).not.toMatch(/hunter|debug line/);
  });

  it("gives each of several calls in flight its own resource's logs", async () => {
    const heard = await Promise.all(
      ['left', 'right'].map(async (name) => {
        const lines: string[] = [];
        const plan = await toy.plan(name, { log: name, delayMs: 30 }, { report: (line) => lines.push(line.summary) });
        await plan.apply();
        return lines;
      }),
    );
    expect(heard).toEqual([['left'], ['right']]);
  });

  it('lets the plugin read an asset from the bundle', async () => {
    writeFileSync(join(toy.directory, 'page.html'), 'hello');
    const content = { [SIGNATURE]: ASSET_TAG, path: 'page.html', hash: 'abc' };
    const { id, outputs } = await toy.apply('page', { content });
    expect(toy.cloud.get(id)?.contentText).toBe('hello');
    expect(outputs.content).toEqual(content);
  });

  it('is told only the hash of a recorded asset, whose source the record keeps', async () => {
    const bare = (hash: string) => ({ [SIGNATURE]: ASSET_TAG, hash });
    const [first, second] = ['one', 'two'].map((text) => ({ ...bare(`hash of ${text}`), text }));
    const made = await toy.apply('coded', { name: 'coded', content: first });
    const updated = await toy.apply('coded', { name: 'coded', content: second }, made);
    const sent = (method) => toy.cloud.calls(method).at(-1);
    const old = { content: bare(first.hash) };
    expect(sent('diff').values.content).toEqual(bare(second.hash));
    expect(sent('update').values.content).toEqual(second);
    for (const { olds, oldInputs } of [sent('diff'), sent('update')])
      expect([olds.content, oldInputs.content]).toEqual([old.content, old.content]);

    // A plugin cannot read an asset back, and returns what it was given.
    toy.cloud.put('coded', { ...toy.cloud.get('coded'), content: bare(second.hash) });
    const read = await toy.plugin.refresh({ ...toy.call('coded'), old: updated });
    expect([read.inputs.content, read.outputs.content]).toEqual([second, second]);
    await toy.plugin.delete({ ...toy.call('coded'), old: read });
    for (const { values, oldInputs } of [sent('read'), sent('delete')])
      expect([values.content, oldInputs.content]).toEqual([bare(second.hash), bare(second.hash)]);
  });

  it('is asked only for a diff in a trial with recorded inputs', async () => {
    const old = await toy.apply('tried', { name: 'tried', value: 1, key: 1 });
    const before = toy.cloud.log().length;
    const tryOut = (key: string) =>
      toy.plan('tried', { ...old.inputs, [key]: UNKNOWN }, { old, preview: true, isRecorded: true });
    expect([(await tryOut('value')).action, (await tryOut('key')).action]).toEqual(['update', 'replace']);
    expect(
      new Set(
        toy.cloud
          .log()
          .slice(before)
          .map(({ method }) => method),
      ),
    ).toEqual(new Set(['diff']));
  });

  it("shows no list of a bridged plugin's defaults, and records it", async () => {
    const value = { __defaults: ['port'], rules: [{ __defaults: [], port: 1 }] };
    const { inputs, view } = await toy.plan('listed', { value });
    expect([inputs.value, view.after.value]).toEqual([value, { rules: [{ port: 1 }] }]);
  });

  it('has a temporary folder of its own, which goes with it', async () => {
    const other = await configuredToy();
    const [kept, gone] = [toy, other].map(({ cloud }) => cloud.calls('configure')[0].env.TMPDIR);
    await other.plugin.kill();
    await vi.waitUntil(() => !existsSync(gone));
    expect(existsSync(kept)).toBe(true);
  });

  it('refuses a number that it would have to round', async () => {
    const error = await failureOf(toy.plan('big', { value: { ids: [bigNumber('9007199254740993')] } }));
    expect(error.message).toContain('value.ids[0] has more digits');
  });

  it("reports each of the check's failures", async () => {
    const error = await failureOf(toy.plan('bad', { size: -1, colour: 'red' }));
    expect(error.diagnostics.map((each) => each.summary)).toEqual([
      'colour: toy 1.0.0 has no such property',
      'size: -1 is negative',
    ]);
  });

  it('keeps what half a create made, and then updates it', async () => {
    toy.cloud.failOnce('create', 'half', 'partial');
    const { partial, message } = await failureOf(toy.apply('half', { name: 'half', value: secret('held') }));
    expect(message).toBe('create broke off half way');
    expect(partial).toMatchObject({ id: 'half', tainted: true, outputs: { value: secret('held') } });

    const plan = await toy.plan('half', { name: 'half', value: secret('held') }, { old: partial });
    expect(plan.action).toBe('update');
    expect((await plan.apply()).tainted).toBeUndefined();
  });

  it('keeps the old inputs after half an update, and the resource after half a delete', async () => {
    const old = await toy.apply('limp', { value: 1 });
    toy.cloud.failOnce('update', 'limp', 'partial');
    const { partial } = await failureOf(toy.apply('limp', { value: secret('newer') }, old));
    expect(partial).toMatchObject({ id: old.id, inputs: { value: 1 }, outputs: { value: secret('newer') } });

    toy.cloud.failOnce('delete', 'limp', 'partial');
    const error = await failureOf(toy.plugin.delete({ ...toy.call('limp'), old }));
    expect(error.partial).toMatchObject({ id: old.id, tainted: true });
  });

  it('refuses a create that gives no id', async () => {
    const error = await failureOf(toy.apply('nameless', { onCreate: 'no-id' }));
    expect(error).toBeInstanceOf(ProviderError);
    expect(error.message).toContain('gave no id');
  });

  it("takes the plugin's own UNAVAILABLE for an answer", async () => {
    const error = await failureOf(toy.apply('down', { onCreate: 'unavailable' }));
    expect(error).toBeInstanceOf(ProviderError);
    expect([error.message, toy.plugin.alive]).toEqual(['the cloud is down', true]);
  });

  it('refreshes: drift, secrets kept, and a resource that is gone', async () => {
    const old = await toy.apply('drifter', { value: secret('before'), size: 1 });
    toy.cloud.put(old.id, { ...toy.cloud.get(old.id), value: 'after', size: 2 });
    const drifted = { value: secret('after'), size: 2 };
    expect(await toy.plugin.refresh({ ...toy.call('drifter'), old })).toMatchObject({
      inputs: drifted,
      outputs: drifted,
    });
    toy.cloud.remove(old.id);
    expect(await toy.plugin.refresh({ ...toy.call('drifter'), old })).toBeUndefined();
  });

  it('finds a live resource with inputs that plan as no change', async () => {
    toy.cloud.put('made-by-hand', { size: 3 });
    const found = await toy.plugin.find({ ...toy.call('adopted'), id: 'made-by-hand', hints: {} });
    expect(found?.inputs).toEqual({ name: 'made-by-hand', size: 3 });
    expect((await toy.plan('adopted', { size: 3 }, { old: found })).action).toBe('same');
    expect(await toy.plugin.find({ ...toy.call('adopted'), id: 'absent', hints: {} })).toBeUndefined();
  });

  it('invokes a function, whose result is secret if an argument is', async () => {
    const echo = (args) => toy.plugin.invoke({ token: 'toy:index:echo', args, report: toy.report });
    expect(await echo({ value: [1, null, ''] })).toEqual({ value: [1, null, ''], region: 'north' });
    expect((await echo({ value: secret('shh') })).value).toEqual(secret('shh'));
    await expect(echo({})).rejects.toThrow('value: is required');
  });
});

describe('a plugin that takes neither secrets nor previews', () => {
  let toy: Toy;
  beforeAll(async () => {
    toy = await configuredToy('legacy');
  });

  it('is never asked for a preview', async () => {
    const old = await toy.apply('kept', { value: 1 });
    const create = await toy.plan('new', { value: 1 }, { preview: true });
    const update = await toy.plan('kept', { value: 2 }, { old, preview: true });
    expect([create, update]).toMatchObject([
      { action: 'create', partial: true },
      { action: 'update', partial: true },
    ]);
    expect([create.outputs, update.outputs, toy.cloud.changes()]).toEqual([{}, { name: old.id }, ['create kept']]);
  });

  it('gets secrets bare, and its answers are marked again', async () => {
    const { inputs, outputs } = await toy.apply('bare', { value: { inner: secret('text'), other: 1 } });
    expect(toy.cloud.calls('create').at(-1)?.values.value).toEqual({ inner: 'text', other: 1 });
    expect([inputs.value, outputs.value]).toEqual(Array(2).fill({ inner: secret('text'), other: 1 }));
  });

  it('has its inputs compared for it, secrecy and nulls aside', async () => {
    const old = await toy.apply('compared', { value: 'text' });
    expect((await toy.plan('compared', { value: secret('text'), size: null }, { old })).action).toBe('same');
    expect((await toy.plan('compared', { value: 'other' }, { old })).action).toBe('update');
  });

  it('keeps the state when it cannot read, and cannot import', async () => {
    const old = await toy.apply('unread', {});
    expect(await toy.plugin.refresh({ ...toy.call('unread'), old })).toEqual(old);
    expect(toy.reported.at(-1)?.summary).toContain('cannot read resources');
    await expect(toy.plugin.find({ ...toy.call('unread'), id: old.id, hints: {} })).rejects.toThrow('cannot read');
    await toy.plugin.stop();
  });
});

it("drives a plugin on the SDK's provider.main", async () => {
  const toy = await configuredToy('stock');
  expect(toy.entries).toMatchObject([{ kind: 'provider', native: { schemaless: true } }]);
  const old = await toy.apply('a', { anything: secret('goes') });
  expect(old).toEqual({ id: 'a', inputs: { anything: secret('goes') }, outputs: { anything: secret('goes') } });
  expect((await toy.plan('a', { anything: secret('goes') }, { old })).action).toBe('same');
  expect((await toy.apply('a', {}, old)).outputs).toEqual({});
  expect((await failureOf(toy.apply('b', { onCreate: 'partial' }))).partial).toMatchObject({ id: 'b', tainted: true });
  await toy.plugin.delete({ ...toy.call('a'), old });
});

describe('a call in flight', () => {
  it('is lost when the plugin crashes', async () => {
    const toy = await configuredToy();
    const error = await failureOf(toy.apply('a', { onCreate: 'crash-after' }));
    expect(error).toBeInstanceOf(ProviderLostError);
    expect([error.message, toy.plugin.alive]).toEqual(['The plugin toy 1.0.0 crashed (exit status 3)', false]);
    await expect(toy.plan('b', {})).rejects.toBeInstanceOf(ProviderLostError);
  });

  it.each([
    ['stop', ProviderError],
    ['kill', ProviderLostError],
  ])('ends on %s', async (how, kind) => {
    const toy = await configuredToy();
    const outcome = failureOf(toy.apply('a', { onCreate: 'hang' }));
    await vi.waitFor(() => expect(toy.cloud.changes()).toEqual(['create a']), 30_000);
    await toy.plugin[how]();
    expect(await outcome).toBeInstanceOf(kind);
    expect(toy.cloud.names()).toEqual([]);
  });
});
