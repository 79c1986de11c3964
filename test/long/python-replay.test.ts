// Python programs on a service whose functions may run for only 20 seconds.
import { expect, it } from 'vitest';
import { expectToSurviveKills } from '../sessions/kills.ts';
import { usePythonTrial } from '../sessions/python.ts';
import { PYTHON_TOOLS } from '../support/python.ts';
import { describeWith } from '../support/tools.ts';

describeWith(PYTHON_TOOLS, 'a Python program', () => {
  const trial = usePythonTrial('--function-seconds', '20');

  it('is stopped when it gives a resource other inputs on replay', async () => {
    const { errors } = await trial.failing(
      'Thing("stamped", value=os.getpid()).url.apply(lambda _: os.kill(os.getpid(), signal.SIGKILL))',
    );
    expect(errors).toMatchObject([{ summary: 'On replay the program gave it another input value' }]);
  });

  it('completes a deployment of a minute while it is killed at random moments, and creates nothing twice', async () => {
    trial.project.settings();
    // The chain follows the order of a set, which would differ in each process without a fixed seed.
    trial.program(`last = Thing("link-0", value=echo("start")["value"])
for name in {f"link-{n}" for n in range(1, 27)}:
    last = Thing(name, value=last.url, delayMs=2000)
balancer = LoadBalancer("lb", network=last.url, delayMs=3500)
pulumi.export("url", balancer.url.apply(lambda url: Thing("inside", value=url).url))`);
    await expectToSurviveKills(trial, /start\.py\0program\0/);
  }, 900_000);
});
