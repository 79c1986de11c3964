// The commands that deploy, as people and scripts use them.
import { spawn, spawnSync } from 'node:child_process';
import { mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { CLI, jsonLines, makeProject, observe, type TestProject } from '../support/cli.ts';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';
import { describeWith, toolPath } from '../support/tools.ts';
import { installToy, toyCloud } from '../support/toy.ts';

const service = useSharedService();
let stacks = 0;

const program = (value = 'one') => ({
  'Pulumi.yaml': `name: till
runtime: yaml
resources:
  b:
    type: toy:index:Thing
    properties: { name: b, value: ${value} }
  a:
    type: toy:index:Thing
    properties: { name: a, value: "\${b.id}" }
outputs:
  id: \${a.id}
  hidden: { fn::secret: marker-secret }
`,
});

async function newStack() {
  const project = makeProject(service, program());
  onTestFinished(project.remove);
  installToy(project.environment().UPDRAFT_PLUGIN_DIR);
  const cloud = toyCloud(join(project.home, 'cloud'));
  const name = `s${++stacks}`;
  project.write({ [`Pulumi.${name}.yaml`]: `config:\n  toy:cloud: ${cloud.path}\n` });
  await project.ok(['stack', 'init', name]);
  return { ...project, cloud, name };
}

it('speaks JSON alone under --json, hides secrets, and tells changes by its exit status', async () => {
  const { run, ok, write, cloud, name } = await newStack();
  const urn = (resource) => `urn:pulumi:${name}::till::toy:index:Thing::${resource}`;
  const preview = await run(['preview', '--json', '--detailed-exitcode']);
  const planned = jsonLines(preview.stdout).filter(({ type }) => type === 'planned_change');
  expect(preview.code).toBe(2);
  expect(planned.map(({ change }) => [change.resource.addr, change.action])).toEqual([
    [urn('a'), 'create'],
    [urn('b'), 'create'],
  ]);

  const refused = await run(['up']);
  expect(refused).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('--yes') });
  expect((await run(['up', '--yes', '--expect-no-changes'])).code).toBe(1);
  expect(cloud.names()).toEqual([]);

  const up = await ok(['up', '--yes', '--json']);
  const messages = jsonLines(up);
  expect(messages[0].type).toBe('version');
  expect(messages.filter(({ type }) => type === 'apply_complete').map(({ hook }) => hook.id_value)).toEqual(['b', 'a']);
  expect(messages.at(-2).changes).toMatchObject({ add: 2, change: 0, remove: 0, operation: 'apply' });
  expect(messages.at(-1).outputs).toEqual({
    id: { sensitive: false, type: 'string', value: 'a' },
    hidden: { sensitive: true },
  });
  expect(JSON.parse(await ok(['stack', 'output', '--json']))).toEqual({ id: 'a' });
  expect(preview.stdout + up + (await ok(['stack'])) + (await ok(['stack', 'export']))).not.toContain('marker-secret');
  expect(await ok(['stack', 'output', 'hidden', '--show-secrets'])).toBe('marker-secret\n');
  expect(await ok(['up', '--skip-preview', '--show-secrets', '--detailed-exitcode'])).toContain('marker-secret');
  expect(await ok(['preview', '--replace', 'a'])).toContain('toy:index:Thing "a": replace');

  write({ 'Pulumi.yaml': program()['Pulumi.yaml'].replace('    type: toy:index:Thing\n', '') });
  for (const args of [['preview'], ['preview', '--no-such-flag']]) {
    const { code, stdout, stderr } = await run([...args, '--json']);
    expect([code, stderr, jsonLines(stdout).at(-1).diagnostic.severity]).toEqual([1, '', 'error']);
  }
  expect(await run(['destroy', '--yes'])).toMatchObject({ code: 0, stderr: expect.stringMatching(/^warning: /) });
  expect(cloud.names()).toEqual([]);
});

it('gives a clear error for each kind of mistake, and leaves the state whole', async () => {
  const stack = await makeStack(service, { toy: true });
  const good = 'resources:\n  a:\n    type: toy:index:Thing\n';
  await stack.up(good, '--skip-preview');
  const before = await stack.state();
  const mistakes = [
    [`${good}  b: [unclosed\n`, /Pulumi\.yaml:\d+/],
    [`${good}  b:\n    type: toy:index:Thang\n`, /Thang[\s\S]*toy:index:Thing/],
    [`${good}variables:\n  x: \${y}\n  y: \${x}\n`, /cycle[\s\S]*x/i],
    [`${good}  b:\n    type: absent_thing\n`, /absent[\s\S]*any/],
  ];
  for (const [text, message] of mistakes) {
    stack.program(text);
    const { code, stdout, stderr } = await stack.run(['up', '--yes']);
    expect(code).toBe(1);
    expect(stdout + stderr).toMatch(message);
    expect(stdout + stderr).not.toMatch(/^\s+at /m);
  }
  stack.program(good);
  expect(await stack.run(['up', '--yes'], { env: { UPDRAFT_TOKEN: 'wrong' } })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/token/i),
  });
  expect(await stack.state()).toEqual(before);
  expect(stack.cloud.changes()).toEqual(['create a']);
});

it('deploys for a reader that has left', async () => {
  const { start, cloud } = await newStack();
  const up = start(['up', '--yes']);
  up.child.stdout.destroy();
  expect(await up.done).toMatchObject({ code: 0, stderr: expect.not.stringContaining('EPIPE') });
  expect(cloud.names()).toEqual(['a', 'b']);
});

describe.skipIf(spawnSync('python3', ['-c', 'import pty']).status !== 0)('on a terminal', () => {
  function inTerminal({ dir, environment }: TestProject, args: string[]) {
    const script = 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';
    const env = environment({ TERM: 'xterm', NO_COLOR: '1' });
    const running = observe(spawn('python3', ['-c', script, process.execPath, CLI, ...args], { cwd: dir, env }));
    onTestFinished(() => void running.child.kill());
    return running;
  }

  it('shows a plan again when it has gone stale, and takes no for an answer', async () => {
    const project = await newStack();
    const up = inTerminal(project, ['up']);
    await up.printed(/2 to create.*\[y\/N\]/s);
    await project.ok(['up', '--yes', '--target', 'b']);
    up.child.stdin.write('yes\r');
    await up.printed(/stack has changed.*1 to create.*\[y\/N\]/s);
    up.child.stdin.write('n\r');
    expect(await up.done).toMatchObject({ code: 1, stdout: expect.not.stringContaining('error') });
    expect(project.cloud.names()).toEqual(['b']);

    const again = inTerminal(project, ['up']);
    await again.printed(/\[y\/N\]/);
    again.child.stdin.write('y\r');
    expect((await again.done).code).toBe(0);
    expect(project.cloud.names()).toEqual(['a', 'b']);
  });

  it('does not echo a token', async () => {
    const project = makeProject(undefined);
    onTestFinished(project.remove);
    const login = inTerminal(project, ['login', service.url]);
    await login.printed(/Access token for/);
    login.child.stdin.write(`${service.token}\r`);
    expect(await login.done).toMatchObject({ code: 0, stdout: expect.not.stringContaining(service.token) });
  });
});

describeWith(['pulumi'], 'an export', () => {
  it("imports into pulumi's file backend, with its secrets or when it has none", async () => {
    const { ok, write, dir, home, name, environment } = await newStack();
    const env = { PULUMI_CONFIG_PASSPHRASE: 'phrase', PULUMI_HOME: join(home, 'pulumi') };
    mkdirSync(env.PULUMI_HOME);
    await ok(['up', '--yes', '--skip-preview']);
    write({ 'full.json': '' });
    await ok(['stack', 'export', '--show-secrets', '--file', 'full.json'], { env });
    expect(statSync(join(dir, 'full.json')).mode & 0o777).toBe(0o600);
    await ok(['destroy', '--yes', '--skip-preview']);
    await ok(['stack', 'export', '--file', 'empty.json']);

    const options = { cwd: dir, env: environment({ ...env, PULUMI_BACKEND_URL: `file://${env.PULUMI_HOME}` }) };
    const pulumi = async (...args) => {
      const outcome = await observe(spawn(toolPath('pulumi'), args, options)).done;
      expect(outcome).toMatchObject({ code: 0 });
      return outcome.stdout;
    };
    await pulumi('stack', 'init', name);
    await pulumi('stack', 'import', '--file', 'full.json');
    expect(await pulumi('stack', 'output', 'hidden', '--show-secrets')).toBe('marker-secret\n');
    await pulumi('stack', 'import', '--file', 'empty.json');
  });
});
