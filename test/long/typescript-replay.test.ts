// Programs on a service whose functions may run for only 10 seconds.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { expectToSurviveKills, killUntilDone } from '../sessions/kills.ts';
import { useTrial } from '../sessions/trial.ts';

const PROGRAM = /cmd\/run\/index\.js/;
const TOY_CLOUD = fileURLToPath(new URL('../fixtures/plugins/toy/cloud.cjs', import.meta.url));

const trial = useTrial('--function-seconds', '10');
const { failing, program } = trial;

describe('a program that goes wrong', () => {
  it('is stopped when it hangs', async () => {
    expect((await failing('setInterval(() => {}, 1000)')).errors[0].summary).toMatch(/^The program hangs/);
  });

  it('is stopped before it makes a resource again under another name', async () => {
    const { errors } = await failing(
      `thing(\`random-\${process.pid}\`).url.apply(() => process.kill(process.pid, 'SIGKILL'))`,
    );
    expect(errors[0].summary).toMatch(
      /^On replay the program registered .*"random-\d+", and not .*"random-\d+" as before$/,
    );
    expect(trial.stack.cloud.names().filter((name) => name.startsWith('random-'))).toHaveLength(1);
  });

  it('leaves a whole state after all that', trial.expectWholeState);
});

it('completes a deployment of a minute, whose program is killed at random moments, and creates nothing twice', async () => {
  program(`let last = thing('link-0');
for (let n = 1; n <= 26; n++) last = thing(\`link-\${n}\`, { value: last.url, delayMs: 2000 });
const balancer = new pulumi.ComponentResource('fleet:index:LoadBalancer', 'lb', { network: last.url, delayMs: 3500, url: undefined }, {}, true);
exports.url = balancer.url.apply((url) => thing('inside', { value: url }).url);`);
  await expectToSurviveKills(trial, PROGRAM);
}, 900_000);

it('runs every hook of a program that is killed at random moments, each in its place among the changes', async () => {
  const stack = await trial.project.stack('hooked');
  const log = `${trial.project.scratch}/hooks.log`;
  program(`const fs = require('fs');
const hook = (point) => new pulumi.ResourceHook(point, async ({ name }) => {
  await new Promise((resolve) => setTimeout(resolve, 400));
  const exists = new (require(${JSON.stringify(TOY_CLOUD)}).Cloud)(${JSON.stringify(stack.cloud.path)}).names().includes(name);
  fs.appendFileSync(${JSON.stringify(log)}, [point, name, exists].join(' ') + '\\n');
});
const hooks = Object.fromEntries(['beforeCreate', 'afterCreate', 'beforeDelete', 'afterDelete'].map((point) => [point, [hook(point)]]));
pulumi.runtime.registerResourceTransform(({ props, opts }) => ({ props, opts: { ...opts, hooks } }));
let last;
for (let n = 0; n < 10; n++) last = thing(\`link-\${n}\`, { value: last?.url, delayMs: 1000 });`);
  for (const command of ['up', 'destroy'])
    await killUntilDone(trial.service, PROGRAM, stack.json(command, '--yes', '--skip-preview'));
  const names = Array.from({ length: 10 }, (_, n) => `link-${n}`);
  const lines = readFileSync(log, 'utf8').trimEnd().split('\n');
  // Only a hook that was cut off may run again, and that is at once.
  expect(lines.filter((line, at) => line !== lines[at - 1])).toEqual([
    ...names.flatMap((name) => [`beforeCreate ${name} false`, `afterCreate ${name} true`]),
    ...names.toReversed().flatMap((name) => [`beforeDelete ${name} true`, `afterDelete ${name} false`]),
  ]);
  expect(stack.cloud.changes()).toHaveLength(20);
}, 900_000);
