// Runs that were prepared from one state, and whose turn comes at another.
import { expect, it } from 'vitest';
import { borrowPlugins, pinsOfRun } from '../../lib/coordinator/borrowed-plugins.ts';
import { makeUrn } from '../../lib/model/names.ts';
import { NO_BUNDLE } from '../../lib/model/runs.ts';
import { submitRun } from '../../lib/runs/submit.ts';
import { Run } from '../simulation/records.ts';
import { design, statusOf, up } from '../simulation/scenario.ts';
import { Simulation } from '../simulation/simulation.ts';
import { STACK, STACK_ID } from '../simulation/world.ts';

const play = async (story) => expect(await new Simulation(0).play(story)).toBeUndefined();
const work = (kind, options = {}) => ({ kind, mode: 'plan-and-apply', options });
const withoutPins = { ...design(), packages: [] };

it.each([
  ['destroy', 0],
  ['up', 0],
  ['refresh', 1],
])('a queued %s uses the plugin of the run ahead', (kind, left) =>
  play(async (simulation) => {
    await simulation.submit(design({ label: 'a' }), work('up'));
    const run = await simulation.perform(withoutPins, work(kind));
    expect([run.errors, statusOf(run), simulation.cloud.things.size]).toEqual([[], 'succeeded', left]);
  }),
);

it('a name that fits two resources by then is refused', () =>
  play(async (simulation) => {
    const twins = design({ label: 'a' }, { label: 'b', name: 'a', package: 'tf-mock' });
    await simulation.submit({ ...twins, packages: ['sim', 'tf-mock'] }, work('up'));
    const names = [makeUrn(STACK, '*', 'a')];
    const run = await simulation.perform(withoutPins, work('destroy', { targets: names, names }));
    expect([run.errors, simulation.cloud.things.size]).toEqual([[expect.stringContaining('2 resources are now')], 2]);
  }));

it('a queued `up` with no stack file does not deploy defaults', () =>
  play(async (simulation) => {
    await up(simulation, design({ label: 'a' }));
    const run = new Run('run-0002', work('up') as never, design());
    simulation.records.runs.set(run.id, run);
    const request = { v: 1, work: run.work, bundle: NO_BUNDLE, config: {}, pins: [], storedProviders: true } as never;
    await simulation.service.request(async ({ store, clock }) => {
      const stack = await store.stacks.get(STACK_ID);
      await submitRun(store, { id: run.id, stack, request, author: 'sam', nowMs: clock.nowMs() });
    });
    await simulation.wait(run);
    expect(run.errors).toEqual([expect.stringContaining('has since been deployed with config')]);
  }));

const pin = (version) => ({ package: 'local', source: 'local', version, artifact: { kind: 'store', sha256: {} } });

it('a Terraform provider that is older than the state is left for the engine to judge', async () => {
  const provider = (version) => ({ ...pin(version), package: 'tf-local', source: 'hashicorp/local' });
  const stack = { state: { plugins: [provider('2.6.0')] } } as never;
  for (const kind of ['up', 'destroy']) {
    const run = { request: { work: work(kind), pins: [provider('2.5.0')] } } as never;
    expect(await borrowPlugins({} as never, run, stack)).toBeUndefined();
  }
});

it('a Pulumi plugin that is older than the state by then is not used, except by a rollback', () =>
  play(async (simulation) => {
    await simulation.service.request(async ({ store }) => {
      const stack = { ...simulation.records.stack, state: { plugins: [pin('2.6.0')] } } as never;
      const borrow = (kind, version, more = {}) =>
        borrowPlugins(store, { request: { work: work(kind), pins: [pin(version)], ...more } } as never, stack);
      for (const kind of ['up', 'destroy']) {
        await expect(borrow(kind, '2.5.0')).rejects.toThrow(/has local 2.5.0.*written by 2.6.0/);
        expect(await borrow(kind, '2.6.0')).toBeUndefined();
      }
      expect(await borrow('up', '2.5.0', { ignoreOverrides: true })).toBeUndefined();
    });
    expect(pinsOfRun({ pins: [pin('2.5.0')] } as never, [{ pin: pin('2.6.0') } as never])).toEqual([pin('2.6.0')]);
  }));

it('an older version may run beside the one that wrote the state, and a borrowed one does not displace it', async () => {
  const pins = ['1.0.0', '2.6.0'].map((version) => ({ ...pin(version), versioned: true }));
  const run = { request: { work: work('up'), pins } } as never;
  expect(await borrowPlugins({} as never, run, { state: { plugins: pins } } as never)).toBeUndefined();
  expect(pinsOfRun({ pins: [pins[0]] } as never, [{ pin: pins[1] } as never])).toEqual(pins);
});
