// What a refresh reads, records and reports. Every check of the simulator runs throughout.

import { describe, expect } from 'vitest';
import { loadPlan } from '../../lib/runs/plans.ts';
import { PlanStore } from '../../lib/store/plans.ts';
import { driftOf } from './drift.ts';
import { design, idOf, scenario, statusOf, up, urn, withFaults } from './scenario.ts';
import { MARKER, STACK_ID } from './world.ts';

const refresh = (simulation, program, mode = 'plan-and-apply', more = {}) =>
  simulation.perform(program, { kind: 'refresh', mode, options: {}, ...more });
const edit = (simulation, name, properties) =>
  simulation.drift.byHand(idOf(simulation, name), (thing) => {
    thing.properties = { ...thing.properties, ...properties };
  });
const recordOf = ({ records }, name) => records.committed.resources.find((each) => each.urn === urn(name));
const nameOf = (each) => each.urn.split('::').at(-1);
/** What is relevant has a `!`. */
const told = (run) =>
  driftOf(run).map((each) => {
    const marked = (text, { relevant }) => text + (relevant ? '!' : '');
    const paths = each.changes.map((change) => marked(change.path.join('.'), change));
    return [marked(each.action, each), nameOf(each), ...paths, ...(each.deposed ? ['deposed'] : [])].join(' ');
  });
const readsOf = (run) =>
  [...run.steps.values()]
    .map(({ step }) => step)
    .filter(({ kind }) => kind === 'refresh')
    .map(nameOf);
const chain = () =>
  design({ label: 'a' }, { label: 'b', dependsOn: ['a'] }, { label: 'c', properties: { value: '${b.value}' } });

describe('a refresh', () => {
  scenario('reads a whole chain at once, and only once for its plan and its apply', async (simulation) => {
    await up(simulation, chain());
    const before = simulation.records.committed;
    for (const kind of ['refresh', 'up']) {
      const run = await simulation.submit(chain(), { kind, mode: 'plan-and-apply', options: { refresh: true } });
      while (readsOf(run).length === 0) await simulation.world.timeline.sleep(1);
      expect(readsOf(run)).toEqual(['a', 'b', 'c']);
      await simulation.wait(run);
      expect([readsOf(run).length, run.end.result.changed]).toEqual([3, false]);
    }
    expect(simulation.records.committed).toBe(before);
    return chain();
  });

  scenario(
    'keeps what it cannot read, records the rest, and keeps the order round what is gone',
    async (simulation) => {
      await up(simulation, chain());
      simulation.drift.deleteByHand(idOf(simulation, 'b'));
      edit(simulation, 'c', { value: 'by hand' });
      const run = await withFaults(simulation, { 'refresh a': 'provider error' }, () =>
        refresh(simulation, chain(), 'apply', { options: { parallel: 1 } }),
      );
      expect([statusOf(run), told(run)]).toEqual(['failed', ['delete! b', 'update! c echo! value!']]);
      expect(['a', 'b', 'c'].map((name) => recordOf(simulation, name)?.outputs.value)).toEqual([
        'v1',
        undefined,
        'by hand',
      ]);
      expect(recordOf(simulation, 'c').dependencies).toEqual([urn('a')]);
      // With no further read, the difference is now planned as a change.
      expect((await up(simulation, chain())).end.result.counts).toEqual({ same: 1, create: 1, update: 1 });
      return chain();
    },
  );

  scenario('drops nothing that its plan did not show', async (simulation) => {
    await up(simulation, chain());
    const plan = await refresh(simulation, chain(), 'preview');
    simulation.drift.deleteByHand(idOf(simulation, 'c'));
    const run = await refresh(simulation, chain(), 'apply', { plan: plan.id });
    expect(run.errors).toEqual([expect.stringContaining('the plan did not show')]);
    expect(recordOf(simulation, 'c')).toBeDefined();
    return chain();
  });

  scenario('drops nothing that a provider which now points elsewhere cannot find', async (simulation) => {
    const inRegion = (region) => ({
      ...design(
        { label: 'p', kind: 'provider', package: 'tf-mock', properties: { region } },
        { label: 'a', package: 'tf-mock', provider: 'p' },
      ),
      packages: ['tf-mock'],
    });
    await up(simulation, inRegion('north'));
    const before = simulation.records.committed;
    expect((await refresh(simulation, inRegion('south'))).end.result).toMatchObject({ changed: false });
    simulation.drift.deleteByHand(before.resources.at(-1).id);
    const run = await refresh(simulation, inRegion('south'), 'apply');
    expect(run.errors).toEqual([expect.stringContaining('may point somewhere else')]);
    expect(simulation.records.committed).toBe(before);
    return inRegion('north');
  });

  scenario('tells each copy of a resource apart, and a move from drift', async (simulation) => {
    const program = (key, b = { label: 'b' }) => design({ label: 'a', properties: { key } }, b);
    await up(simulation, program('v1'));
    const oldCopy = idOf(simulation, 'a');
    await withFaults(simulation, { 'delete a': 'provider error' }, () => up(simulation, program('v2')));
    const renamed = program('v2', { label: 'c', options: { aliases: [urn('b')] } });
    const moved = await refresh(simulation, renamed);
    expect([told(moved), moved.end.result.changed]).toEqual([['move! c'], false]);
    expect(recordOf(simulation, 'b')).toBeDefined();
    simulation.drift.deleteByHand(oldCopy);
    expect(told(await refresh(simulation, program('v2')))).toEqual(['delete! a deposed']);
    expect(recordOf(simulation, 'a').outputs.key).toBe('v2');
    return renamed;
  });

  scenario('keeps a secret secret wherever a hand has put it', async (simulation) => {
    const program = design({ label: 'a', properties: { value: '${password}' } });
    await up(simulation, program);
    edit(simulation, 'a', { value: `other-${MARKER}`, tags: { note: `was ${program.config.password}` } });
    expect(told(await refresh(simulation, program))).toEqual(['update! a echo! tags! value!']);
    return program;
  });
});

describe('a plan with --refresh', () => {
  scenario('tells the drift that leads to a change from the rest', async (simulation) => {
    const ignoring = { options: { ignoreChanges: ['value', 'tags'] } };
    const user = (label, value) => ({ label, properties: { value } });
    const entries = [
      { label: 'own', options: { ignoreChanges: ['tags'] } },
      { label: 'source', ...ignoring },
      user('user', 'is ${source.value}'),
      { label: 'idle', ...ignoring },
      { label: 'gone' },
    ];
    await up(simulation, design(...entries, user('edited', '${idle.id}'), { label: 'removed' }));
    for (const name of ['own', 'source', 'idle']) edit(simulation, name, { value: `new ${name}`, tags: { a: 'tag' } });
    for (const name of ['gone', 'removed']) simulation.drift.deleteByHand(idOf(simulation, name));
    const program = design(...entries, user('edited', 'now ${idle.id}'));
    const run = await up(simulation, program, { refresh: true });
    expect(told(run).sort()).toEqual([
      'delete removed',
      'delete! gone',
      'update idle echo tags value',
      'update! own echo tags value!',
      'update! source echo tags value!',
    ]);
    expect(run.end.result.counts).toEqual({ same: 2, create: 1, update: 3 });
    return program;
  });

  scenario("reads an explicit provider's resources together, with its new token", async (simulation) => {
    const withToken = (token) =>
      design(
        { label: 'p', kind: 'provider', properties: { token } },
        { label: 'a', provider: 'p' },
        { label: 'b', provider: 'p', dependsOn: ['a'] },
      );
    await up(simulation, withToken('old'));
    const faults = { 'refresh a': 'provider error', 'refresh b': 'provider error' };
    for (const kind of ['up', 'refresh', 'destroy']) {
      const work = { kind, mode: 'preview', options: { refresh: true } };
      const { errors } = await withFaults(simulation, faults, () => simulation.perform(withToken('new'), work));
      // The model's refusals quote the configuration.
      expect(errors).toEqual([expect.stringContaining('"token":"new"'), expect.stringContaining('"token":"new"')]);
    }
    return withToken('new');
  });
});

scenario('a strict apply makes nothing that its plan never met', async (simulation) => {
  const program = design({ label: 'a' });
  const { id } = await up(simulation, program, {}, 'preview');
  await simulation.service.request(async ({ store }) => {
    const { cipher } = simulation.records;
    const plan = await loadPlan(store, cipher, STACK_ID, id);
    await store.open(PlanStore).save(cipher, { id, stackId: STACK_ID }, { ...plan, entries: [] });
  });
  // The referee is not to take the failure for a fault in the plan.
  simulation.world.faults.count++;
  const run = await simulation.perform(program, { kind: 'up', mode: 'apply', plan: id, strict: true, options: {} });
  expect([run.errors, simulation.cloud.things.size]).toEqual([[expect.stringContaining('needs a create')], 0]);
  return program;
});

scenario('a strict apply does not update what its plan showed as deleted', async (simulation) => {
  const program = design({ label: 'a', properties: { value: 'v2' } });
  await up(simulation, design({ label: 'a' }));
  const { id } = await up(simulation, program, {}, 'preview');
  // As if the program had registered it inside an `apply` that the plan could not run.
  await simulation.service.request(async ({ store }) => {
    const { cipher, committed } = simulation.records;
    const plan = await loadPlan(store, cipher, STACK_ID, id);
    const entries = [[`slot:${committed.resources.findIndex((each) => each.urn === urn('a'))}`, {}]];
    await store.open(PlanStore).save(cipher, { id, stackId: STACK_ID }, { ...plan, entries });
  });
  simulation.world.faults.count++;
  const run = await simulation.perform(program, { kind: 'up', mode: 'apply', plan: id, strict: true, options: {} });
  expect(run.errors).toEqual([expect.stringContaining('needs an update that the plan did not show')]);
  expect(simulation.cloud.things.get(idOf(simulation, 'a')).properties.value).toBe('v1');
  return program;
});

scenario('a create that is cut off is said to be in doubt, and one that is refused is not', async (simulation) => {
  const program = design({ label: 'a' });
  for (const fault of ['provider error', 'provider crash']) {
    const { events } = await withFaults(simulation, { 'create a': fault }, () => up(simulation, program));
    expect(events.apply.find(({ type }) => type === 'errored').inDoubt).toBe(fault === 'provider crash' || undefined);
  }
  return program;
});
