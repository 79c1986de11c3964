// Programs and components in the long pool and in a private one.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { makePythonTour } from '../sessions/python.ts';
import { useTrial } from '../sessions/trial.ts';
import { PYTHON_TOOLS } from '../support/python.ts';
import { deniedCalls } from '../support/service.ts';
import { describeWith } from '../support/tools.ts';

const trial = useTrial('--pool', 'private');

const SESSION = 'running a session';
const sessionsIn = (log: string) => log.split('\n').filter((line) => line.includes(SESSION));
const sessionsOfLongPool = () => sessionsIn(readFileSync(join(trial.service.data, 'logs/pool.log'), 'utf8'));

function startWorker() {
  const envFile = join(trial.service.data, 'worker.env');
  const worker = trial.project.start(['worker', '--pool', 'private', '--env-file', envFile]);
  onTestFinished(() => void worker.child.kill('SIGKILL'));
  return worker;
}

it("runs YAML's components, their children and their methods where the option or the settings say", async () => {
  const stack = await trial.project.stack('yaml');
  // More sessions than a worker ever has room for, each waiting for steps of that worker.
  const many = Array.from({ length: 18 }, (_, index) => [
    `lb${index}`,
    { type: 'fleet:index:LoadBalancer', options: { pool: 'long' } },
  ]);
  const web = {
    type: 'fleet:index:Service',
    properties: { container: { image: 'a', targetGroup: '${lb0.targetGroup}' } },
  };
  const call = { function: 'fleet:index:LoadBalancer/addRule', arguments: { __self__: '${lb0}', path: 'api' } };
  trial.project.settings({
    runtime: 'yaml',
    resources: { ...Object.fromEntries(many), web },
    outputs: { rule: { 'fn::invoke': { ...call, return: 'url' } } },
  });
  const { code, text } = await stack.json('up', '--yes', '--skip-preview');
  expect(code, text).toBe(0);
  expect(sessionsOfLongPool()).toHaveLength(19);
  const poolOf = async (id: string) => (await stack.state()).resources.find((each) => each.id === id).pool;
  expect([await poolOf('lb0-targets'), await poolOf('lb0-rule'), await poolOf('web-task')]).toEqual([
    'long',
    'long',
    undefined,
  ]);

  await stack.ok('stack', 'settings', '--pool', 'fleet:index:Service=private');
  const { errors } = await stack.json('preview');
  expect(errors).toMatchObject([
    { summary: expect.stringContaining('has not been granted'), address: expect.stringMatching(/::web$/) },
  ]);
  expect(deniedCalls(trial.service.data)).toEqual([]);
});

it('runs a program in the private pool of its components once that is granted, and hands over when drained', async () => {
  const stack = await trial.project.stack('private');
  trial.program(`console.log('starting');
const lb = new pulumi.ComponentResource('fleet:index:LoadBalancer', 'lb', { url: undefined }, {}, true);
thing('after', { value: lb.url });`);
  await stack.ok('stack', 'settings', '--pool', 'fleet:index:LoadBalancer=private');
  expect((await stack.json('up', '--yes')).errors[0].detail).toContain('--grant-pool private');
  expect(stack.cloud.changes()).toEqual([]);

  await stack.ok('stack', 'settings', '--grant-pool', 'private');
  const release = stack.cloud.hold('create', 'lb-targets');
  const [first, up] = [startWorker(), stack.json('up', '--yes', '--skip-preview')];
  await vi.waitUntil(() => stack.cloud.names().includes('lb-balancer'), 120_000);
  first.child.kill('SIGTERM');
  const drained = await first.done;
  expect([drained.code, sessionsIn(drained.stdout + drained.stderr).length]).toEqual([0, 1]);

  await startWorker().printed(new RegExp(SESSION));
  release();
  const { code, text, printed } = await up;
  expect(code, text).toBe(0);
  expect(printed.filter((line) => line === 'starting')).toHaveLength(1);
  expect(stack.cloud.changes()).toEqual(['create lb-balancer', 'create lb-targets', 'create after']);
  expect(deniedCalls(trial.service.data)).toEqual([]);
});

describeWith(PYTHON_TOOLS, 'a Python program', () => {
  it('has its interpreter and the tools in the long pool, and no tools on Lambda', async () => {
    const project = makePythonTour(trial.service);
    onTestFinished(project.remove);
    project.settings({ plugins: undefined });
    project.write({
      '__main__.py': `import subprocess
from sdk import *
Thing("built", value=subprocess.check_output(["git", "--version"], text=True))`,
    });
    const stack = await project.stack('tools');
    expect((await stack.json('preview')).text).toContain('--pool program=long');
    await stack.ok('stack', 'settings', '--pool', 'program=long');
    await stack.ok('up', '--yes', '--skip-preview');
    expect(stack.cloud.get('built').value).toMatch(/^git version/);
  });
});
