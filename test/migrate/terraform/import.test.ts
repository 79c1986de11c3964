// The conversion of a state, in process. A stand-in for the service "encrypts" the secrets.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { importHost } from '../../../lib/cli/commands/stack/import.ts';
import { CliContext } from '../../../lib/cli/context.ts';
import { convertTerraformState } from '../../../lib/migrate/terraform/convert.ts';
import { isTerraformState } from '../../../lib/migrate/terraform/state-file.ts';
import { parseUrn } from '../../../lib/model/names.ts';
import { bigNumber, secret } from '../../../lib/model/values.ts';
import { integrityProblems } from '../../../lib/state/integrity.ts';
import { installNestedProvider } from '../../fixtures/plugins/nested/install.ts';
import { describeWith, pluginDir } from '../../support/tools.ts';

const scratch = mkdtempSync(join(tmpdir(), 'updraft-test-'));
afterAll(() => rmSync(scratch, { recursive: true }));

const BUILTIN = 'provider["terraform.io/builtin/terraform"]';
const RANDOM = 'provider["registry.terraform.io/hashicorp/random"]';
const stateOf = (resources, outputs = {}) => ({ version: 4, serial: 1, resources, outputs });
const block = (type, name, provider, instances, more = {}) => ({
  mode: 'managed',
  type,
  name,
  provider,
  instances,
  ...more,
});
const data = (name, instances, more?) => block('terraform_data', name, BUILTIN, instances, more);
const object = (id, input = null, more = {}) => ({
  attributes: { id, input: { value: input, type: 'string' } },
  ...more,
});

async function convert(state, { files = {}, plugins = pluginDir } = {}) {
  const cwd = mkdtempSync(join(scratch, 'project-'));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const notes = [];
  const client = { call: async (_route, { body }) => ({ ciphertext: `sealed:${body.plaintext}` }) };
  const context = Object.assign(new CliContext(''), {
    options: { cwd },
    home: join(scratch, 'home'),
    env: { UPDRAFT_PLUGIN_DIR: plugins },
    client: async () => client,
  });
  context.output.note = (text) => notes.push(text);
  const host = await importHost(context, { org: 'acme', project: 'app', stack: 'dev' }, {});
  const { deployment, afterImport } = await convertTerraformState(host, state);
  notes.push(await afterImport());
  expect(integrityProblems(deployment)).toEqual([]);
  const read = (name) => readFileSync(join(cwd, name), 'utf8');
  return {
    read,
    notes: notes.join('\n'),
    records: (name) => deployment.resources.filter(({ urn }) => parseUrn(urn).name === name),
    program: (name = 'Main.yaml') => parse(read(name)),
  };
}

describe('a Terraform state', () => {
  it.each([
    [{ serial: 1, encrypted_data: 'x', encryption_version: 'v0' }, /is encrypted.*tofu state pull/],
    [{ version: 3, serial: 1, modules: [] }, /format version 3.*0\.11 or older/],
    [{ version: 5, serial: 1 }, /format version 5.*Upgrade updraft/],
    [{ version: 3, terraform_version: '1.9.0', backend: {} }, /remembers its backend/],
    [{ format_version: '1.0', values: {} }, /show -json/],
    [stateOf([data('a', [{ status: 'odd' }])]), /damaged at resources\[0\]\.instances\[0\]\.status/],
    [stateOf([data('a', [object('1'), object('2')])]), /has terraform_data\.a twice/],
    [stateOf([data('a', [object('1')], { module: 'net' })]), /"net" is not the address of a module/],
    [stateOf([data('a', [object('1')], { provider: 'aws' })]), /"aws" is not the address of a provider/],
  ])('is refused by name: %j', async (state, message) => {
    expect(isTerraformState(state)).toBe(true);
    await expect(convert(state)).rejects.toThrow(message);
  });

  it('keeps tainted and deposed objects, and declares only the current ones', async () => {
    const old = (id, more?) => object(id, null, { deposed: '0000abcd', ...more });
    const { records, program, notes } = await convert(
      stateOf([
        data('user', [old('u1', { dependencies: ['terraform_data.gone'] }), object('u2', null, { status: 'tainted' })]),
        data('gone', [old('g1')]),
      ]),
    );
    expect(records('user')).toMatchObject([
      { id: 'u2', initErrors: [expect.any(String)] },
      { id: 'u1', delete: true, dependencies: [records('gone')[0].urn] },
    ]);
    expect(Object.keys(program().resources)).toEqual(['user']);
    expect(notes).toMatch(/tainted.*terraform_data\.user[\s\S]*deposed objects of .*terraform_data\.gone/);
  });

  it('keeps dependencies within a module instance, through data sources and in spite of a cycle', async () => {
    const on = (id, ...dependencies) => [object(id, null, { dependencies })];
    const pair = (module) => [
      data('b', on('b', 'module.m.terraform_data.a', 'terraform_data.first'), { module }),
      data('a', on('a', 'data.x_y.z'), { module }),
    ];
    const { program } = await convert(
      stateOf([
        ...['module.m[0]', 'module.m["k.]"]'].flatMap(pair),
        block('x_y', 'z', 'provider.x', on('z', 'terraform_data.first'), { mode: 'data' }),
        data('first', on('f', 'terraform_data.removed')),
        data('hen', on('h', 'terraform_data.egg')),
        data('egg', on('e', 'terraform_data.hen')),
        data('last', on('l', 'module.m.terraform_data.b')),
      ]),
    );
    const edges = Object.entries(program().resources).flatMap(([key, { options }]) =>
      (options?.dependsOn ?? []).map((used) => `${key} ${used.slice(2, -1)}`),
    );
    expect(edges.sort()).toEqual([
      'hen egg',
      'last m-0-b',
      'last m-k_-b',
      'm-0-a first',
      'm-0-b m-0-a',
      'm-k_-a first',
      'm-k_-b m-k_-a',
    ]);
  });

  it('refers only to what one dependency made, and keeps a secret that a data source gave', async () => {
    const sensitive_attributes = [[{ type: 'get_attr', value: 'token' }]];
    const dependencies = ['terraform_data.net', 'terraform_data.twin', 'data.vault_x.y'];
    const input = ['net-12345', 'a$net-12345/*', 'net-123456', 'twin-1234', 'far-12345', 'Bearer vault-token'];
    const { program, records, read } = await convert(
      stateOf(
        [
          data('net', [object('net-12345')]),
          data('far', [object('far-12345')]),
          data(
            'twin',
            [0, 1].map((index_key) => object('twin-1234', null, { index_key })),
          ),
          block('vault_x', 'y', 'provider.vault', [{ attributes: { token: 'vault-token' }, sensitive_attributes }], {
            mode: 'data',
          }),
          data('user', [object('u', input, { dependencies })]),
        ],
        { far: { value: 'far-12345' }, leak: { value: ['is vault-token'] } },
      ),
    );
    expect(program().resources.user.properties.input).toEqual([
      '${net.id}',
      'a$$${net.id}/*',
      ...input.slice(2, 5),
      '${user_input_5}',
    ]);
    expect(program().outputs).toEqual({ far: '${far.id}', leak: ['${leak_0}'] });
    expect(records('user')[0].outputs.output[5]).toEqual(secret('Bearer vault-token'));
    expect(Object.keys(parse(read('Pulumi.dev.yaml')).config)).toEqual(['app:user_input_5', 'app:leak_0']);
  });

  it("leaves the project's program and its config values as they are", async () => {
    const files = {
      'Pulumi.yaml': 'name: app\nruntime: yaml\nresources:\n  own: { type: terraform_data }\n',
      'imported.yaml': 'mine',
      'Pulumi.dev.yaml': '\ufeff# mine\r\nconfig:\r\n  token: 0.50\r\n',
      'dev.tfvars': '',
    };
    const { read, program, notes } = await convert(stateOf([], { token: { value: 'abc', sensitive: true } }), {
      files,
    });
    expect([read('Pulumi.yaml'), read('imported.yaml')]).toEqual([files['Pulumi.yaml'], 'mine']);
    expect(read('Pulumi.dev.yaml')).toBe(`${files['Pulumi.dev.yaml']}  app:token-2:\r\n    secure: sealed:YWJj\r\n`);
    expect(program('imported-2.yaml').outputs).toEqual({ token: '${token-2}' });
    expect(notes).toContain('has a program already');
    // Bundles hold such a file back, so it needs no warning.
    expect(notes).not.toContain('dev.tfvars');
  });

  it('is read by a provider of protocol 6 from any host, with the settings that the stack has', async () => {
    const plugins = join(scratch, 'mirror');
    await installNestedProvider(plugins);
    const anything = { value: [1], type: ['set', 'number'] };
    const attributes = {
      id: 't1',
      format: 1,
      name: 'one',
      anything,
      main: { label: 'l', key: 'unlisted', serial: 's' },
    };
    const thing = (name, provider) =>
      block('nested_thing', name, provider, [{ schema_version: 1, attributes, private: 'cHJpdg==' }]);
    const address = 'provider["registry.example/hashicorp/nested"]';
    const files = { 'Pulumi.yaml': 'name: app\nruntime: yaml\n', 'Pulumi.dev.yaml': 'config:\n  nested:log: calls\n' };
    const { records, program, notes } = await convert(
      stateOf([thing('a', address), thing('b', `module.m.${address}.west`)]),
      { plugins, files },
    );
    const [{ outputs }] = records('a');
    expect(outputs.main.key).toEqual(secret('unlisted'));
    expect(JSON.parse(outputs.__meta.value)).toMatchObject({
      schemaVersion: 1,
      private: 'cHJpdg==',
      dynamic: [{ path: ['anything'], type: '["set","number"]' }],
    });
    expect(records('default')[0].inputs).toMatchObject({ version: '1.0.0', config: { log: 'calls' } });
    expect(program().resources.b).toMatchObject({ options: { provider: '${nested-m-west}' } });
    expect(program().resources.b.properties.main).toEqual({ label: 'l', key: '${a_main_key}' });
    expect(notes).toContain(`Copy the settings of module.m.${address}.west into the properties of nested-m-west`);
  });
});

describeWith(['random', 'random@3.7.2', 'time'], 'a Terraform state of real providers', () => {
  it('is upgraded from an old schema, by the version that the lock file names', async () => {
    const attributes = {
      id: 'none',
      length: 8,
      result: 'hunter22',
      special: true,
      upper: true,
      lower: true,
      number: true,
    };
    const files = {
      '.terraform.lock.hcl': 'provider "registry.terraform.io/hashicorp/random" {\r\n  version     = "3.7.2"\r\n}\r\n',
    };
    const { records, read } = await convert(
      stateOf([block('random_password', 'db', 'provider.random', [{ attributes }])]),
      { files },
    );
    const [{ outputs }] = records('db');
    expect(outputs).toMatchObject({ result: secret('hunter22'), numeric: true });
    expect(JSON.parse(outputs.__meta.value).schemaVersion).toBe(3);
    expect(parse(read('Pulumi.yaml')).requiredProviders).toEqual({
      random: { source: 'hashicorp/random', version: '3.7.2' },
    });
  });

  it('keeps every digit of a number', async () => {
    const attributes = { id: '1', min: 1, max: bigNumber('9007199254740993'), result: 1 };
    const { read } = await convert(stateOf([block('random_integer', 'i', RANDOM, [{ attributes }])]));
    expect(read('Main.yaml')).toContain('max: 9007199254740993\n');
  });

  it('is refused if a newer provider wrote it', async () => {
    const state = stateOf([block('random_pet', 'p', RANDOM, [{ schema_version: 9, attributes: { id: 'x' } }])]);
    await expect(convert(state)).rejects.toThrow(/random_pet\.p cannot be read.*newer provider[\s\S]*--terraform-lock/);
  });

  it('does not write out a time that the provider chose', async () => {
    const times = {
      id: '2030-01-01T00:00:00Z',
      rfc3339: '2030-01-01T00:00:00Z',
      rotation_rfc3339: '2030-01-02T00:00:00Z',
    };
    const rotating = (name, more) =>
      block('time_rotating', name, 'provider.time', [{ attributes: { ...times, ...more } }]);
    const { resources } = (
      await convert(stateOf([rotating('daily', { rotation_days: 1 }), rotating('once', {})]))
    ).program();
    expect(resources.daily.properties).toEqual({ rotation_days: 1 });
    expect(resources.once.properties).toEqual({ rotation_rfc3339: times.rotation_rfc3339 });
  });
});
