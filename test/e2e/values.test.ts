// A value comes out as it went in, and a mask never passes for one.
import { beforeAll, describe, expect, it } from 'vitest';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';

const service = useSharedService();

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
const refusal = (text) => ({ code: 1, stdout: '', stderr: expect.stringContaining(text) });

it('keeps every digit of a number, as a number', async () => {
  const [stack, reader] = [await makeStack(service), await makeStack(service)];
  const numbers = '[9007199254740993,1.7976931348623157e+308,10000000000000000,0.10000000000000000001]';
  const packed = async (from, ...args) => (await from.ok(args)).replace(/\s/g, '');
  stack.write({ 'Pulumi.dev.yaml': `config: { limits: ${numbers} }` });
  expect(await packed(stack, 'config', 'get', 'limits', '--json')).toContain(`"objectValue":${numbers}`);

  stack.program(`resources:\n  kept: { type: terraform_data, properties: { triggers_replace: ${numbers} } }
outputs: { open: "\${kept.triggers_replace}", hidden: { fn::secret: ${numbers} }, text: "9007199254740993" }`);
  expect(await packed(stack, 'preview', '--json', '--save-plan', 'plan.json')).toContain(`"after":${numbers}`);
  expect(await packed(stack, 'show', 'plan.json', '--json')).toContain(`"triggers_replace":${numbers}`);
  expect(await packed(stack, 'up', '--yes', '--plan', 'plan.json', '--json')).toContain(
    `"type":["tuple",["number","number","number","number"]],"value":${numbers}`,
  );
  await stack.ok(['stack', 'import'], { input: await stack.ok(['stack', 'export', '--show-secrets']) });
  expect(await packed(stack, 'stack', 'output', '--json', '--show-secrets')).toBe(
    `{"open":${numbers},"hidden":${numbers},"text":"9007199254740993"}`,
  );
  await stack.ok(['preview', '--refresh', '--expect-no-changes']);

  const name = `organization/${stack.name}/dev`;
  await reader.up({
    resources: { other: { type: 'pulumi:pulumi:StackReference', properties: { name } } },
    variables: { remote: { 'fn::invoke': { function: 'terraform_remote_state', arguments: { config: { name } } } } },
    outputs: { both: ['${other.outputs.open}', '${remote.outputs.open}'] },
  });
  expect(await reader.ok(['stack', 'output', 'both'])).toBe(`[${numbers},${numbers}]\n`);
});

describe('a stack whose files are in UTF-16', () => {
  const KEY = '-----BEGIN KEY-----\r\nabc\n-----END KEY-----\n';
  let stack;

  beforeAll(async () => {
    stack = await makeStack(service);
    const outputs = {
      key: '${key}',
      line: '${line}',
      open: 'a\nb',
      db: { host: 'café', password: '${key}', users: ['${key}', 'ana'] },
    };
    stack.write({
      'Pulumi.yaml': utf16(JSON.stringify({ name: stack.name, runtime: 'yaml', outputs })),
      'Pulumi.dev.yaml': utf16('config: {}\r\n'),
    });
    await stack.ok(['config', 'set', '--secret', 'key'], { input: KEY });
    await stack.ok(['config', 'set', 'line'], { input: utf16('one\r\n') });
    await stack.up();
  });

  it('keeps every byte of several lines, and ends a single line as scripts expect', async () => {
    expect(await stack.ok(['stack', 'output', 'key', '--show-secrets'])).toBe(KEY);
    expect(await stack.ok(['config', 'get', 'key', '--show-secrets'])).toBe(KEY);
    expect(await stack.ok(['stack', 'output', 'open'])).toBe('a\nb');
    expect(await stack.ok(['stack', 'output', 'line'])).toBe('one\n');
    await stack.ok(['env', 'set', 'LINES'], { input: 'a\nb\n' });
    expect(JSON.parse(await stack.ok(['env', 'ls', '--json']))).toMatchObject([{ value: 'a\nb\n' }]);
    expect(await stack.run(['config', 'set', 'line'], { input: '\n' })).toMatchObject(refusal('No value was given'));
  });

  it('stores false inside an object as a boolean, unless it is to be text', async () => {
    await stack.ok(['config', 'set', '--path', 'flags.a', 'false']);
    await stack.ok(['config', 'set', '--path', 'flags.b', 'false', '--type', 'string']);
    expect(await stack.ok(['config', 'get', 'flags'])).toBe('{"a":false,"b":"false"}\n');
  });

  it('gives a script no mask', async () => {
    expect(await stack.run(['stack', 'output', 'key'])).toMatchObject(refusal('"key" is a secret'));
    expect(await stack.run(['stack', 'output', 'db', '--json'])).toMatchObject(refusal('"db" holds a secret'));
    expect(await stack.run(['stack', 'output', '--shell'])).toMatchObject({
      stdout: "line=one\nopen='a\nb'\n",
      stderr: expect.stringContaining('"key" is left out'),
    });
    const { stdout, stderr } = await stack.run(['stack', 'output', '--json']);
    expect(JSON.parse(stdout)).toEqual({ line: 'one', open: 'a\nb', db: { host: 'café', users: [null, 'ana'] } });
    expect(stderr).toContain('Secrets are left out: db, key');
  });

  it('takes no mask for a value, and puts no secret in clear by a slip', async () => {
    expect(await stack.run(['config', 'set', '--secret', 'key', '[secret]'])).toMatchObject(refusal('only stands for'));
    expect(await stack.run(['env', 'set', 'DB', '{"a":"[secret]"}'])).toMatchObject(refusal('only stands for'));
    expect(await stack.run(['config', 'set', 'key', 'new'])).toMatchObject(refusal('would be in clear'));
  });

  it('imports a state, and applies a plan, that PowerShell saved', async () => {
    await stack.ok(['stack', 'import'], { input: utf16(await stack.ok(['stack', 'export'])) });
    await stack.ok(['preview', '--expect-no-changes', '--save-plan', '../plan.json']);
    stack.write({ '../plan.json': utf16(stack.read('../plan.json')) });
    await stack.ok(['up', '--yes', '--plan', '../plan.json']);
  });
});
