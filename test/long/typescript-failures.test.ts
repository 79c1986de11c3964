// Programs that go wrong or are cut off, and components from YAML.
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { FIRST_LINE, useTrial } from '../sessions/trial.ts';

const trial = useTrial();
const { failing } = trial;

describe('a program that has the text of a secret', () => {
  it('keeps it secret unless it says unsecret, and cannot put it in a name', async () => {
    const stack = await trial.project.stack('secrets');
    await stack.ok('config', 'set', '--secret', 'pw', 'hunter2-config');
    await stack.ok('env', 'set', '--secret', 'TOK', 'hunter2-variable');
    const program = `const pw = new pulumi.Config().require('pw');
      exports.url = thing('db', { value: 'db://app:' + pw }).url;
      exports.pw = pw;
      exports.token = process.env.TOK;
      exports.shown = pulumi.unsecret(pulumi.secret('open-4-everyone'));
      exports.hidden = pulumi.secret('open-4-everyone');`;
    trial.program(program);
    const { code, text } = await stack.json('up', '--yes');
    expect(code, text).toBe(0);
    expect(text + (await stack.ok('stack', 'export'))).not.toContain('hunter2');
    expect(JSON.parse(await stack.ok('stack', 'output', '--json'))).toEqual({
      shown: 'open-4-everyone',
      url: expect.any(String),
    });

    trial.program(`${program} thing('user-' + pw, { name: 'user' });`);
    const named = await stack.json('preview');
    expect(named.errors[0].summary).toContain('holds a secret');
    expect(named.text).not.toContain('hunter2');
  });
});

it('does not warn of a project that has no package.json of its own, as in a monorepo', async () => {
  const [file, aside] = [join(trial.project.dir, 'package.json'), join(trial.project.scratch, 'package.json')];
  renameSync(file, aside);
  onTestFinished(() => renameSync(aside, file));
  trial.program(`pulumi.log.warn('a true warning');`);
  const { code, text } = await trial.stack.json('preview');
  expect(code, text).toBe(0);
  expect(text).toContain('a true warning');
  expect(text).not.toContain('package.json');
});

describe('a program that goes wrong', () => {
  it('removes nothing when it exits early', async () => {
    expect((await failing('process.exit(0)')).errors[0].summary).toMatch(/exited before|failed/);
  });

  it('fails when it lists a folder that lacks an ignored file, though it catches every error', async () => {
    trial.project.write({ 'www/.gitignore': '*.min.js', 'www/a.min.js': '' });
    const { errors } = await failing(`try { require('fs').readdirSync('www'); } catch {}`);
    expect(errors).toMatchObject([
      {
        summary: 'The program lists "www", but "www/a.min.js" was not sent to the service: it is ignored',
        detail: expect.stringContaining('`!www/a.min.js`'),
      },
    ]);
  });

  it('is told by name of a feature that is missing', async () => {
    const { errors } = await failing(`thing('new', {}, { envVarMappings: { MINE: 'THEIRS' } })`);
    expect(errors[0].summary).toBe('updraft does not support the option envVarMappings');
  });

  it('is told where it registers a name twice', async () => {
    const { errors } = await failing(`(function again() { thing('kept'); })()`);
    expect(errors).toMatchObject([{ summary: 'It is registered twice', range: { filename: 'program.js' } }]);
    expect(errors[0].range.start.line).toBe(FIRST_LINE);
  });

  it('is stopped when it runs out of memory', async () => {
    const { errors } = await failing('for (const all = []; ; ) all.push(new Array(1e5).fill(0))', {
      nodeargs: '--max-old-space-size=96',
    });
    expect(errors.map(({ summary }) => summary)).toEqual(['The program ran out of memory']);
  });

  it('is stopped when it prints without end', async () => {
    const { errors, text } = await failing(`for (;;) console.log('spam '.repeat(400))`);
    expect(errors.map(({ summary }) => summary)).toEqual(['The program has printed more than 16 MB, and was stopped']);
    expect(text.length).toBeLessThan(2 ** 20);
  });

  it('is stopped when it gives a resource other inputs on replay', async () => {
    const { errors } = await failing(
      `thing('stamped', { value: Date.now() }).url.apply(() => process.kill(process.pid, 'SIGKILL'))`,
    );
    expect(errors).toMatchObject([
      { summary: 'On replay the program gave it another input value', address: expect.stringMatching(/::stamped$/) },
    ]);
    expect(errors[0].detail).toContain('The likely cause is the time');
  });

  it('leaves a whole state after all that', trial.expectWholeState);
});

it('goes on by replay when it is killed, and neither creates nor prints anything twice', async () => {
  const { stack } = trial;
  trial.program(`const fs = require('node:fs');
const mark = ${JSON.stringify(`${stack.cloud.path}/killed`)};
console.log('starting');
exports.url = thing('before', { delayMs: 300 }).url.apply((url) => {
  if (!fs.existsSync(mark)) {
    fs.writeFileSync(mark, '');
    process.kill(process.pid, 'SIGKILL');
  }
  return thing('after', { value: url }).url;
});`);
  const before = stack.cloud.changes().length;
  const { code, text, printed } = await stack.json('up', '--yes', '--skip-preview');
  expect(code, text).toBe(0);
  expect(printed.filter((line) => line === 'starting')).toHaveLength(1);
  expect(stack.cloud.changes().slice(before, before + 2)).toEqual(['create before', 'create after']);
  expect(stack.cloud.names()).toEqual(['after', 'before']);
});

it('is told that Lambda lacks a tool, and has it in the pool that the message names', async () => {
  const stack = await trial.project.stack('tools');
  trial.program(`thing('built', { value: require('node:child_process').execSync('git --version').toString() });`);
  const { text } = await stack.json('preview');
  const [, command] = /Lambda has no git.*?: updraft (stack settings --pool program=long)/.exec(text);
  await stack.ok(...command.split(' '), '--pool', 'toy=long');
  await stack.ok('up', '--yes', '--skip-preview');
  expect(stack.cloud.get('built').value).toMatch(/^git version/);
});

it("constructs a plugin's components from YAML, calls a method, and deletes in order", async () => {
  const { project } = trial;
  const stack = await project.stack('yaml');
  const resources = {
    west: {
      type: 'pulumi:providers:toy',
      defaultProvider: true,
      properties: { cloud: stack.cloud.path, region: 'west' },
    },
    network: { type: 'toy:index:Thing', properties: { name: 'network' } },
    lb: { type: 'fleet:index:LoadBalancer', properties: { network: '${network.id}' } },
    web: {
      type: 'fleet:index:Service',
      properties: { container: { image: 'nginx', targetGroup: '${lb.targetGroup}' } },
    },
    dns: { type: 'toy:index:Thing', properties: { name: 'dns', value: '${web.endpoint}' } },
  };
  const call = {
    function: 'fleet:index:LoadBalancer/addRule',
    arguments: { __self__: '${lb}', path: 'api' },
    return: 'url',
  };
  project.settings({ runtime: 'yaml', resources, outputs: { rule: { 'fn::invoke': call } } });
  const up = await stack.json('up', '--yes');
  expect(up.code, up.text).toBe(0);
  expect(up.planned).toEqual(expect.arrayContaining(['create lb-targets', 'create web-task', 'create dns']));
  expect(stack.cloud.get('web-task')).toMatchObject({ region: 'west', value: { targets: 'toy://west/lb-targets' } });
  expect(stack.cloud.get('lb-rule').value).toBe('toy://west/lb-balancer/api');

  project.settings({
    runtime: 'yaml',
    resources: { ...resources, web: { ...resources.web, properties: { container: {} } } },
  });
  const refused = await stack.json('preview');
  expect(refused.errors).toMatchObject([
    { summary: 'container.image: must be given', range: { filename: 'Pulumi.yaml' } },
  ]);
  expect(refused.planned).toEqual([]);

  await stack.ok('destroy', '--yes', '--skip-preview');
  const order = stack.cloud.changes().filter((change) => change.startsWith('delete') && change !== 'delete lb-rule');
  expect(order).toEqual(['dns', 'web-task', 'lb-targets', 'lb-balancer', 'network'].map((name) => `delete ${name}`));
});
