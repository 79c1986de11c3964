// Hooks on the real SDK. The rules of when they run are in test/engine/hooks.test.ts.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { useTrial } from '../sessions/trial.ts';

const trial = useTrial();

it('runs hooks from the first up to the destroy, and shows no secret that they print', async () => {
  const stack = await trial.project.stack('hooked');
  const log = join(trial.project.scratch, 'hooks.log');
  const deploy = async (size: number, ...command: string[]) => {
    trial.program(`const hook = (point) => new pulumi.ResourceHook(point, async ({ name, id, newInputs, oldOutputs }) => {
  const value = await (newInputs ?? oldOutputs).value?.promise();
  if (value) console.log(point + ' knows ' + value);
  const line = [point, name, id || '-', oldOutputs?.size ?? '-', newInputs?.size ?? '-', value ?? '-'].join(' ');
  require('fs').appendFileSync(${JSON.stringify(log)}, line + '\\n');
});
const points = ['beforeCreate', 'afterCreate', 'beforeUpdate', 'afterUpdate', 'beforeDelete', 'afterDelete'];
const hooks = Object.fromEntries(points.map((point) => [point, [hook(point)]]));
const transforms = [({ props, opts }) => ({ props, opts })];
const group = new pulumi.ComponentResource('a:b:Group', 'group', {}, { hooks, transforms });
const db = thing('db', { size: ${size}, value: pulumi.secret('hunter2-hook') }, { parent: group, hooks });
group.registerOutputs({ url: db.url });`);
    const { code, text, printed } = await stack.json(...command, '--yes', '--skip-preview');
    expect(code, text).toBe(0);
    expect(text).not.toContain('hunter2');
    expect(printed).toContainEqual(expect.stringContaining('knows [secret]'));
    const lines = readFileSync(log, 'utf8').trimEnd().split('\n');
    rmSync(log);
    return lines;
  };

  expect(await deploy(1, 'up')).toEqual([
    'beforeCreate group - - - -',
    'beforeCreate db - - 1 hunter2-hook',
    'afterCreate db db - 1 hunter2-hook',
    'afterCreate group - - - -',
  ]);
  const { resourceHooks } = (await stack.state()).resources.find(({ id }) => id === 'db');
  expect(resourceHooks).toMatchObject({ BeforeCreate: ['beforeCreate'], AfterDelete: ['afterDelete'] });
  expect(await deploy(2, 'destroy')).toEqual([
    'beforeDelete db db 1 - hunter2-hook',
    'afterDelete db db 1 - hunter2-hook',
    'beforeDelete group - - - -',
    'afterDelete group - - - -',
  ]);
  expect(stack.cloud.names()).toEqual([]);
});

it('stops a change whose hook throws, even something that has no message', async () => {
  const { errors } = await trial.failing(`thing('new', {}, { hooks: { beforeCreate: [() => { throw 'no'; }] } })`);
  expect(errors).toMatchObject([
    { summary: expect.stringMatching(/^Its beforeCreate hook .* failed/), detail: 'The resource is not created.' },
  ]);
  expect(trial.stack.cloud.names()).not.toContain('new');
});

it('deletes nothing for a program with hooks that has caught the error for a file that was not sent', async () => {
  trial.project.write({ 'www/.gitignore': '*.min.js', 'www/a.min.js': '' });
  const { errors } = await trial.failing(
    `new pulumi.ResourceHook('unused', () => {}); try { require('fs').readdirSync('www'); } catch {}`,
  );
  expect(errors).toMatchObject([{ summary: expect.stringContaining('was not sent to the service') }]);
});
