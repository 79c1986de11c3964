// Programs on a service whose functions may run for only 10 seconds.
import { describe, expect, it } from 'vitest';
import { expectToSurviveKills } from '../sessions/kills.ts';
import { useTrial } from '../sessions/trial.ts';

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
  await expectToSurviveKills(trial, /cmd\/run\/index\.js/);
}, 900_000);
