// A cancel at many moments of a chain. The referee checks that only a call that began fails or is left pending.
import { expect, test } from 'vitest';
import { design, statusOf, up, withFaults } from './scenario.ts';
import { Simulation } from './simulation.ts';

const chain = design(
  ...Array.from({ length: 6 }, (_, link) => ({ label: `r${link}`, dependsOn: link > 0 ? [`r${link - 1}`] : [] })),
);

test.for([
  ['up', 'finish'],
  ['destroy', 'finish'],
  ['destroy', 'now'],
] as const)('%s, cancelled with %s, fails at nothing that it did not begin', async ([kind, cancel]) => {
  const statuses = new Set();
  for (let seed = 0; seed < 8; seed++) {
    const failure = await new Simulation(seed).play(async (simulation) => {
      if (kind === 'destroy') await up(simulation, chain);
      const run = await simulation.submit(chain, { kind, mode: 'apply', options: {} });
      if (!run) throw new Error('the run was refused');
      const { timeline } = simulation.world;
      while (!run.events.apply.some(({ type }) => type === 'finished')) await timeline.sleep(10);
      await timeline.sleep(seed * 7);
      await simulation.cancel(run, cancel);
      await simulation.wait(run);
      statuses.add(statusOf(run));
    });
    expect(failure, `seed ${seed}`).toBeUndefined();
  }
  expect(statuses).toContain('cancelled');
});

test('a run whose worker hears of a cancel before its coordinator does is cancelled, and not failed', async () => {
  const statuses = new Set();
  for (let seed = 0; seed < 40; seed++) {
    const failure = await new Simulation(seed).play((simulation) =>
      withFaults(simulation, { 'create a': 'slow call' }, async () => {
        const run = await simulation.submit(design({ label: 'a' }), { kind: 'up', mode: 'apply', options: {} });
        const { timeline } = simulation.world;
        while (!run.events.apply.some(({ type }) => type === 'started')) await timeline.sleep(10);
        await timeline.sleep(seed * 23);
        await simulation.cancel(run, 'now');
        await simulation.wait(run);
        statuses.add(statusOf(run));
      }),
    );
    expect(failure, `seed ${seed}`).toBeUndefined();
  }
  expect([statuses.has('cancelled'), statuses.has('failed')]).toEqual([true, false]);
});
