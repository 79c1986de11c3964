import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { ProviderError, ProviderLostError } from '../../../lib/model/provider.ts';
import { mask, reveal, secret, UNKNOWN } from '../../../lib/model/values.ts';
import { Exchange } from '../../../lib/providers/terraform/exchange.ts';
import { refreshStep } from '../../../lib/runs/steps/refresh.ts';
import { SecretTexts } from '../../../lib/secrets/secret-texts.ts';
import { ignoreChanges as keepOld } from '../../../lib/state/diff.ts';
import { installNestedProvider } from '../../fixtures/plugins/nested/install.ts';
import { describeWith, toolPath } from '../../support/tools.ts';
import { type Driver, failure, scratch, startProvider } from './harness.ts';

const THING = 'nested_thing';
const mirror = join(scratch, 'mirror');
const inputs = {
  name: 'a',
  size: 0.1,
  main: { label: 'm', key: 'marker-main' },
  rules: [{ label: 'r', key: 'marker-rule' }],
  members: [{ label: 'y', key: 'marker-member' }, { label: 'x' }],
  routes: { home: { key: 'marker-route' } },
  limit: { max: 3, pin: 'marker-pin' },
  anything: { list: [1, 'two', null], flag: true },
  password: 'marker-password',
};
let command: string;
let nested: Driver;

beforeAll(async () => {
  command = await installNestedProvider(mirror);
  nested = await startProvider(command, { token: 'marker-token' });
});

describe('nested attributes', () => {
  it('keeps what the provider computed, whatever the order of a set or the form of a block', async () => {
    const thing = await nested.up(THING, inputs);
    expect(thing.outputs).toMatchObject({ anything: inputs.anything, size: 0.1, limit: [{ max: 3 }] });
    const reworded = { ...inputs, members: inputs.members.toReversed(), limit: [inputs.limit] };
    const plan = await nested.plan(THING, reworded, thing);
    expect([plan.action, plan.outputs]).toEqual(['same', thing.outputs]);

    const grown = await nested.up(THING, { ...inputs, members: [{ label: 'w' }, ...inputs.members] }, thing);
    expect(grown.id).toBe(thing.id);
    expect(grown.outputs.members).toHaveLength(3);
    expect(grown.outputs.members).toEqual(expect.arrayContaining(thing.outputs.members));
  });

  it('marks sensitive values at any depth, and keeps a write-only one out of the outputs', async () => {
    const thing = await nested.up(THING, inputs);
    const plan = await nested.plan(THING, { ...inputs, size: 2 }, thing);
    expect(JSON.stringify(mask([thing, plan.inputs, plan.outputs, plan.view]))).not.toContain('marker');
    expect(JSON.stringify([thing.outputs, plan.outputs, plan.view])).not.toContain('marker-password');
    expect(thing.outputs.routes.home.key).toEqual(secret('marker-route'));
  });

  it('ignores changes at nested paths by keeping the state, drift included', async () => {
    const thing = await nested.refresh(THING, await nested.up(THING, { ...inputs, fault: 'drift' }));
    expect((await nested.plan(THING, thing.inputs, thing)).action).toBe('update');
    const changed = {
      ...thing.inputs,
      rules: [{ ...inputs.rules[0], label: 'other' }],
      limit: { ...inputs.limit, max: 4 },
      anything: { ...inputs.anything, flag: 'no' },
    };
    const ignoreChanges = ['size', 'rules[*].label', 'limit.max', 'anything.flag', 'sise'];
    expect((await nested.plan(THING, changed, thing, { ignoreChanges })).action).toBe('same');
    expect(nested.warnings.pop().summary).toBe('ignoreChanges: sise has no effect');
  });

  it('says where its sets are, and refuses to ignore by place in one whose items have changed', async () => {
    const thing = await nested.up(THING, inputs);
    expect(await nested.plugin.setsIn({ type: `tf-nested:index:${THING}`, values: [thing.outputs] })).toEqual([
      ['members'],
    ]);
    const ignoreChanges = ['members[*].key'];
    const plan = (members) =>
      nested.plan(THING, keepOld({ ...inputs, members }, thing.inputs, ignoreChanges), thing, { ignoreChanges });
    expect((await plan([...inputs.members, { label: 'z' }])).action).toBe('update');
    // By place, x would be given the key of y.
    expect((await failure(plan(inputs.members.toReversed()))).message).toContain('Ignore all of members');
  });

  it('lists every misfit with its path', async () => {
    const bad = { name: [], rules: { label: 'x' }, routes: { 'a.b': { serial: 'x' } }, limit: [{}, {}] };
    const { diagnostics } = await failure(nested.plan(THING, bad));
    expect(diagnostics.map((each) => each.summary)).toEqual([
      'limit: takes at most 1, got 2 items',
      'name: expected a string, got a list',
      'routes["a.b"].serial: only the provider can set this',
      'rules: expected a list, got an object',
    ]);
  });
});

describe('a provider that fails', () => {
  const create = (fault, more = {}) => failure(nested.up(THING, { ...inputs, size: 1, fault, ...more }));

  it.each([
    ['half', /Broke off/],
    ['inconsistent', /other than it planned: size/],
    ['unknown', /left values unknown/],
  ])('hands on a tainted state after a create that ends %s', async (fault, message) => {
    const error = await create(fault);
    expect(error.message).toMatch(message);
    expect(error.partial).toMatchObject({ tainted: true, id: expect.stringMatching(/^[\w-]{36}$/) });
    expect((await nested.plan(THING, inputs, error.partial)).action).toBe('replace');
    await nested.delete(THING, error.partial);
  });

  it('does not taint after a failed update or delete', async () => {
    const thing = await nested.up(THING, { name: 'a', fault: 'stay' });
    expect((await failure(nested.delete(THING, thing))).partial).toEqual(thing);
    const { partial } = await failure(nested.up(THING, { name: 'a', fault: 'half' }, thing));
    expect(partial.id).toBe(thing.id);
    expect((await nested.plan(THING, { name: 'a' }, partial)).action).toBe('update');
  });

  it('has no state, and no secret in its message, after a plain refusal', async () => {
    const error = await create('refuse');
    expect(error).toBeInstanceOf(ProviderError);
    expect([error.partial, error.message]).toEqual([undefined, 'Refused. [secret] for [secret]']);
  });

  it('refuses a plan that contradicts the inputs', async () => {
    expect((await create('bad-plan')).message).toMatch(/contradicts the inputs: size/);
  });

  it('leaves a create in doubt when it gives no answer', async () => {
    expect(await create('no-answer')).toBeInstanceOf(ProviderLostError);
  });

  it('reports a crash by its headline alone', async () => {
    const doomed = await startProvider(command, { token: 'marker-token' });
    const error = await failure(doomed.up(THING, { name: 'a', fault: 'crash' }));
    expect(error).toBeInstanceOf(ProviderLostError);
    expect(error.message).toBe(
      'The plugin registry.opentofu.org/hashicorp/nested 1.0.0 crashed (exit status 2): panic: told to crash',
    );
    expect(doomed.plugin.alive).toBe(false);
  });

  async function hang(name) {
    const log = join(scratch, name);
    const provider = await startProvider(command, { log });
    const later = await provider.plan(THING, { name: 'b' });
    const outcome = failure(provider.up(THING, { name: 'a', fault: 'hang' }));
    await vi.waitUntil(() => existsSync(log), 30_000);
    return { plugin: provider.plugin, outcome, later };
  }

  it('returns the partial state when it is stopped, and begins nothing more', async () => {
    const { plugin, outcome, later } = await hang('stop.log');
    await plugin.stop();
    expect((await outcome).partial).toMatchObject({ tainted: true, outputs: { name: 'a' } });
    await expect(later.apply()).rejects.toThrow(/stopped before it began/);
  });

  it('loses the call in flight when it is killed', async () => {
    const { plugin, outcome } = await hang('kill.log');
    await plugin.kill();
    expect(await outcome).toBeInstanceOf(ProviderLostError);
  });
});

describe('the other calls', () => {
  it('reads and plans an unchanged resource with the four calls that tofu makes, and returns no state', async () => {
    const old = await nested.up(THING, inputs);
    const step = { kind: 'refresh', urn: 'urn', type: `tf-nested:index:${THING}`, old, plan: {} } as const;
    const ask = vi.spyOn(Exchange.prototype, 'ask');
    const outcome = await refreshStep(step, nested.plugin, new SecretTexts(), () => {});
    const calls = ask.mock.calls.map(([name]) => name);
    ask.mockRestore();
    expect([outcome, calls]).toEqual([{ status: 'refreshed', settled: true }, ['upgrade', 'read', 'validate', 'plan']]);
  });

  it('upgrades a stored state, and refuses to go back', async () => {
    const newer = await startProvider(await installNestedProvider(mirror, '2.0.0'));
    const thing = await nested.up(THING, inputs);
    const { action, outputs } = await newer.plan(THING, inputs, thing);
    expect([action, outputs.format, JSON.parse(reveal(outputs.__meta)).schemaVersion]).toEqual(['same', 2, 2]);
    await expect(nested.plan(THING, inputs, { ...thing, outputs })).rejects.toThrow(/written by a newer provider/);
  });

  it.each([
    ['{"v":2}', /format 2/],
    ['{"v":1', /not JSON/],
    ['{"v":1}', /malformed/],
  ])('refuses the private record %s', async (meta, message) => {
    const old = { id: 'a', inputs: {}, outputs: { __meta: secret(meta) } };
    await expect(nested.delete(THING, old)).rejects.toThrow(message);
  });

  it('imports what exists, without the values that a configuration may not hold', async () => {
    expect(await nested.find(THING, 'there')).toMatchObject({ id: 'there', inputs: { name: 'there' } });
    expect(Object.keys((await nested.find(THING, 'there')).inputs)).toEqual(['name']);
    expect(await nested.find(THING, 'missing')).toBeUndefined();
  });

  it('passes timeouts on, unless the inputs have their own', async () => {
    const log = join(scratch, 'timeouts.log');
    const provider = await startProvider(command, { log });
    const timeouts = { create: 90, update: 5 };
    const own = await provider.plan(THING, { name: 'a', timeouts: { create: '1m' } }, undefined, { timeouts });
    expect(own.outputs.timeouts.create).toBe('1m');
    const thing = await provider.up(THING, { name: 'a' }, undefined, { timeouts });
    expect(thing.outputs.timeouts).toEqual({ create: '90s', delete: null });
    await provider.delete(THING, thing, 30);
    expect(readFileSync(log, 'utf8')).toContain('"timeout":"30s"');
  });

  it('reports warnings and reads a data source', async () => {
    await nested.plan(THING, { name: 'a', size: 13 });
    expect(nested.warnings.pop()).toEqual({ severity: 'warning', summary: 'size: Unlucky' });
    expect(await nested.invoke('nested_echo', { text: 1 })).toEqual({ text: '1', token: secret('marker-token') });
  });

  it('previews with a configuration that is not known yet', async () => {
    const thing = await nested.up(THING, inputs);
    const early = await startProvider(command, { token: UNKNOWN });
    expect(await early.plan(THING, inputs)).toMatchObject({ action: 'create', outputs: { id: UNKNOWN, name: 'a' } });
    expect((await early.plan(THING, inputs, thing)).action).toBe('same');
    expect(await early.invoke('nested_echo', {})).toEqual({ text: null, token: secret(UNKNOWN) });
  });
});

describeWith(['tofu'], 'the test provider', () => {
  it('speaks protocol 6 well enough for OpenTofu', () => {
    const cwd = join(scratch, 'tofu');
    mkdirSync(cwd);
    const { name, size, main, rules, members, routes, limit, anything } = inputs;
    const thing = { name, size, main, rules, members, routes, limit, anything };
    const output = { serial: { value: '${nested_thing.a.rules[0].serial}' } };
    writeFileSync(join(cwd, 'main.tf.json'), JSON.stringify({ resource: { [THING]: { a: thing } }, output }));
    const env = { HOME: cwd, CHECKPOINT_DISABLE: '1', TF_DISABLE_PLUGIN_TLS: '1', PLUGIN_UNIX_SOCKET_DIR: scratch };
    const tofu = (...args) => execFileSync(toolPath('tofu'), [...args, '-no-color'], { cwd, env, encoding: 'utf8' });
    tofu('init', `-plugin-dir=${mirror}`);
    expect(tofu('apply', '-auto-approve')).toMatch(/1 added[\s\S]*serial = "[\w-]{36}"/);
    expect(tofu('plan')).toContain('No changes');
  });
});
