// Hooks of a program that is killed again and again.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { killUntilDone } from '../sessions/kills.ts';
import { useTrial } from '../sessions/trial.ts';

const PROGRAM = /cmd\/run\/index\.js/;
const TOY_CLOUD = fileURLToPath(new URL('../fixtures/plugins/toy/cloud.cjs', import.meta.url));
/** A program needs time to start and then to finish a hook, or the hook is rightly given up. */
const LEAST_GAP_MS = 8_000;

const trial = useTrial('--function-seconds', '40');

it('runs every hook of a program that is killed at random moments, each in its place among the changes', async () => {
  const stack = await trial.project.stack('hooked');
  const log = `${trial.project.scratch}/hooks.log`;
  trial.program(`const fs = require('fs');
const hook = (point) => new pulumi.ResourceHook(point, async ({ name }) => {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  const exists = new (require(${JSON.stringify(TOY_CLOUD)}).Cloud)(${JSON.stringify(stack.cloud.path)}).names().includes(name);
  fs.appendFileSync(${JSON.stringify(log)}, [point, name, exists].join(' ') + '\\n');
});
const hooks = Object.fromEntries(['beforeCreate', 'afterCreate', 'beforeDelete', 'afterDelete'].map((point) => [point, [hook(point)]]));
pulumi.runtime.registerResourceTransform(({ props, opts }) => ({ props, opts: { ...opts, hooks } }));
let last;
for (let n = 0; n < 6; n++) last = thing(\`link-\${n}\`, { value: last?.url, delayMs: 2000 });`);
  for (const command of ['up', 'destroy'])
    await killUntilDone(trial.service, PROGRAM, stack.json(command, '--yes', '--skip-preview'), LEAST_GAP_MS);
  const names = Array.from({ length: 6 }, (_, n) => `link-${n}`);
  const lines = readFileSync(log, 'utf8').trimEnd().split('\n');
  // Only a hook that was cut off may run again, and that is at once.
  expect(lines.filter((line, at) => line !== lines[at - 1])).toEqual([
    ...names.flatMap((name) => [`beforeCreate ${name} false`, `afterCreate ${name} true`]),
    ...names.toReversed().flatMap((name) => [`beforeDelete ${name} true`, `afterDelete ${name} false`]),
  ]);
  expect(stack.cloud.changes()).toHaveLength(12);
}, 900_000);
