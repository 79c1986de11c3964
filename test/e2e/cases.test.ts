// Inputs that broke other tools, through the CLI. The files beside this one hold those that fit their subjects,
// and test/long/failed-writes.test.ts the slowest.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';
import { describeWith } from '../support/tools.ts';
import { installToy } from '../support/toy.ts';

const service = useSharedService();

it('checks types against the beta when a default provider names it, and says where to add "- "', async () => {
  const stack = await makeStack(service, { toy: true });
  installToy(join(stack.scratch, 'plugins'), '1.0.0-beta.11');
  const beta = {
    type: 'pulumi:providers:toy',
    defaultProvider: true,
    properties: { cloud: stack.cloud.path },
    options: { version: '1.0.0-beta.11' },
  };
  const thing = (properties) => ({ type: 'toy:Thing', properties });
  stack.program({ resources: { beta, thing: thing({ public: true }), nested: thing({ rules: { port: 80 } }) } });
  const { code, errors } = await stack.json('up', '--yes');
  expect([code, errors]).toMatchObject([1, [{ summary: expect.stringContaining('"public"') }, {}]]);
  expect(`${errors[1].summary} ${errors[1].detail}`).toMatch(/rules.*list of objects, not an object.*Add "- "/s);
  await stack.up({ resources: { beta, thing: { type: 'toy:Thing' } } });
  expect(stack.cloud.calls('create').at(-1).version).toBe('1.0.0-beta.11');
});

it('refreshes and destroys with a rotated token, whatever has become of the program', async () => {
  const stack = await makeStack(service, { toy: true });
  const rotate = (token) => {
    stack.cloud.requireToken(token);
    return stack.ok(['config', 'set', '--secret', 'toy:token', token]);
  };
  await rotate('token-1');
  const thing = (name) => ({ type: 'toy:Thing', properties: { name } });
  await stack.up({ resources: { a: thing('a'), b: thing('b') } }, '--skip-preview');

  await rotate('token-2');
  stack.cloud.remove('b');
  stack.write({ 'Pulumi.yaml': `name: ${stack.name}\nruntime: cobol\n` });
  expect(await stack.ok(['refresh', '--yes'])).toMatch(
    /"b": is reported gone by its provider.*State: 1 removed, 1 unchanged/s,
  );

  await rotate('token-3');
  stack.program('resources: { a: { type: misspelt_thing } }');
  expect(await stack.json('destroy', '--yes', '--refresh')).toMatchObject({ code: 0, applied: ['delete a'] });
  expect(stack.cloud.names()).toEqual([]);
});

it('deploys a project whose sections are empty', async () => {
  const stack = await makeStack(service);
  expect((await stack.up('requiredProviders:\nconfig: {}\nvariables: []\nresources:\noutputs:\n')).applied).toEqual([]);
});

describeWith(['random', 'tls', 'time'], 'real providers', () => {
  it('take a block of one item bare or in a list, as the same value', async () => {
    const stack = await makeStack(service);
    const program = (subject) => ({
      resources: {
        key: { type: 'tls_private_key', properties: { algorithm: 'ED25519' } },
        request: { type: 'tls_cert_request', properties: { private_key_pem: '${key.private_key_pem}', subject } },
      },
    });
    await stack.up(program([{ common_name: 'a' }]));
    await stack.up(program({ common_name: 'a' }), '--expect-no-changes');
  });

  it('keep every digit of a big integer, and import as YAML that previews as no change', async () => {
    const stack = await makeStack(service);
    const big = '9007199254740993';
    const imports = [
      ['random_integer', 'n', `${big},${big},9007199254740999`],
      ['random_password', 'p', 'marker-$5'],
      ['time_static', 't', '2020-02-12T06:36:13Z'],
    ];
    let yaml = 'resources:\n';
    for (const args of imports) yaml += (await stack.ok(['import', ...args])).replace('resources:\n', '');
    expect(yaml).not.toContain('marker');
    stack.program(yaml);
    await stack.ok(['preview', '--expect-no-changes']);

    await stack.ok(['config', 'set', 'least', big]);
    const program = `config: { least: { type: integer } }\n${yaml.replace(`min: ${big}`, 'min: ${least}')}`;
    expect((await stack.up(`${program}outputs:\n  n: \${n.result}\n`)).applied).toEqual([]);
    expect(await stack.ok(['stack', 'output', 'n'])).toBe(`${big}\n`);
  });
});
