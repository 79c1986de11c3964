// A value comes out as it went in, and a mask never passes for one.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type Service, startService } from '../support/service.ts';
import { makeStack } from '../support/stack.ts';

let service: Service;
beforeAll(async () => {
  service = await startService();
});
afterAll(() => service.stop());

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
const refusal = (text) => ({ code: 1, stdout: '', stderr: expect.stringContaining(text) });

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
