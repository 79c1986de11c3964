// Programs on a service whose functions may run for only 10 seconds.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { namesIn, useTrial } from '../sessions/trial.ts';

const trial = useTrial('--function-seconds', '10');
const { failing, program } = trial;

/** The programs that this service is running: each works in a folder of its own data. */
function runningPrograms(): number[] {
  return readdirSync('/proc')
    .filter((pid) => {
      try {
        const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8');
        const isProgram = command.startsWith(process.execPath) && command.includes('cmd/run/index.js');
        return isProgram && readlinkSync(`/proc/${pid}/cwd`).includes(trial.service.data);
      } catch {
        return false;
      }
    })
    .map(Number);
}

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
  const stack = await trial.project.stack('long');
  program(`let last = thing('link-0');
for (let n = 1; n <= 26; n++) last = thing(\`link-\${n}\`, { value: last.url, delayMs: 2000 });
const balancer = new pulumi.ComponentResource('fleet:index:LoadBalancer', 'lb', { network: last.url, delayMs: 3500, url: undefined }, {}, true);
exports.url = balancer.url.apply((url) => thing('inside', { value: url }).url);`);
  const running = stack.json('up', '--yes', '--skip-preview', '--parallel', '1');
  let kills = 0;
  for (
    let seed = 7;
    (await Promise.race([running, sleep(3000 + (seed % 7000))])) === undefined;
    seed = (seed * 48271) % 2147483647
  ) {
    for (const pid of runningPrograms()) kills += Number(process.kill(pid, 'SIGKILL'));
  }
  const { code, text } = await running;
  expect(code, text).toBe(0);
  expect(kills).toBeGreaterThan(1);
  expect(stack.cloud.changes().sort()).toEqual(stack.cloud.names().map((name) => `create ${name}`));
  expect(stack.cloud.names()).toHaveLength(30);
  expect(namesIn(await stack.state())).toEqual(stack.cloud.names());
  expect(await stack.ok('stack', 'output', 'url')).toBe('toy://north/inside\n');
}, 900_000);
