import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { formatStackName } from '../../lib/model/names.ts';
import { PARTITIONS } from '../../lib/model/topology.ts';
import { restorableStacks } from '../../lib/stacks/operations/removal.ts';
import { type Gate, memoryService, named } from './memory-service.ts';
import { statesOf } from './states.ts';

const DAY_MS = 24 * 60 * 60 * 1000;
const rename = (name: string) => ({ kind: 'rename-stack', to: named(name) });
const restore = (name: string) => ({ kind: 'restore-stack', to: named(name) });
const REMOVE = { kind: 'remove-stack', force: false };

/** Each stack is found under exactly its own name, or else among the removed. */
async function expectReachable({ store, time }, ids: string[]) {
  const live = await store.stacks.list({ prefix: '', limit: 100 });
  const removed = await restorableStacks(store, '', time.nowMs);
  expect([...live, ...removed].map(({ id }) => id).sort()).toEqual(ids.toSorted());
  for (const { id, name } of live) expect((await store.stacks.find(name))?.id).toBe(id);
}

/** Whatever name no stack bears can be had. */
async function expectNoneBlocked({ store, create }, names: string[]) {
  for (const name of names) expect((await store.stacks.find(named(name))) ?? (await create(name))).toBeDefined();
}

/** A process that dies at its nth write, just before or just after that lands. */
function dyingAt(nth: number, lands: boolean) {
  const life = { writes: 0, dead: false };
  const gate: Gate = async (kind, effect) => {
    if (!life.dead && kind === 'write' && ++life.writes === nth) {
      life.dead = true;
      if (lands) effect();
    }
    if (life.dead) throw new Error('crashed');
    return effect();
  };
  return { life, gate };
}

describe.each([false, true])('a crash at each write in turn (the write lands: %s)', (lands) => {
  it.each([
    { what: 'rename', before: [], work: rename('new'), contested: 'new' },
    { what: 'removal', before: [], work: REMOVE, contested: 'old' },
    { what: 'restore', before: [REMOVE], work: restore('old'), contested: 'old' },
    { what: 'restore under another name', before: [REMOVE], work: restore('new'), contested: 'new' },
  ])('of a $what loses no stack and blocks no name', async ({ before, work, contested }) => {
    const rivalWins = new Set<boolean>();
    for (let nth = 1; ; nth++) {
      const service = memoryService();
      const { id } = await service.create('old');
      for (const earlier of before) await service.perform(id, earlier);
      const { life, gate } = dyingAt(nth, lands);
      const doomed = service.connect(gate);
      await doomed
        .submit(id, work, 'the-run-id')
        .then(doomed.wake)
        .catch(() => {});
      if (!life.dead) break;
      await expectReachable(service, [id]);

      const rival = await service.create(contested);
      rivalWins.add(rival !== undefined);
      await service.submit(id, work, 'the-run-id');
      await service.recover();
      const { status } = await service.outcome('the-run-id');
      expect(status).toBe(rival && work !== REMOVE ? 'failed' : 'succeeded');
      await expectReachable(service, rival ? [id, rival.id] : [id]);
      await expectNoneBlocked(service, ['old', 'new']);
    }
    expect(rivalWins.size).toBe(2);
  });

  it('of a create leaves the name free or taken, never both', async () => {
    for (const nth of [1, 2]) {
      const service = memoryService();
      await expect(service.connect(dyingAt(nth, lands).gate).create('dev')).rejects.toThrow('crashed');
      await expectNoneBlocked(service, ['dev']);
      expect(await service.store.stacks.list({ prefix: '', limit: 9 })).toHaveLength(1);
    }
  });
});

it('gives a name to one stack at a time, however calls interleave and however late a finish is repeated', async () => {
  const NAMES = ['a', 'b', 'c'];
  const name = fc.constantFrom(...NAMES);
  const works = fc.array(fc.oneof(name.map(rename), name.map(restore), fc.constant(REMOVE)), {
    minLength: 2,
    maxLength: 4,
  });
  const delays = fc.infiniteStream(fc.constantFrom(0, 0, 0, 3, 3, 20, 20, 100, 1500));
  const property = fc.asyncProperty(works, works, name, delays, async (first, second, wanted, delay) => {
    const service = memoryService();
    const ids = [(await service.create('a')).id, (await service.create('b')).id];
    const slow = service.connect(async (_kind, effect) => {
      for (let ticks = delay.next().value; ticks > 0; ticks--) await undefined;
      return effect();
    });
    const stragglers: Promise<void>[] = [];
    async function story(id: string, list) {
      for (const work of list) {
        const runId = await service.submit(id, work);
        // A second coordinator takes over from one that is only slow.
        stragglers.push(slow.wake(runId));
        for (let ticks = delay.next().value; ticks > 0; ticks--) await undefined;
        service.time.nowMs += 60_000;
        await slow.wake(runId);
        stragglers.push(slow.wake(runId));
      }
    }
    const [created] = await Promise.all([slow.create(wanted), story(ids[0], first), story(ids[1], second)]);
    await Promise.all(stragglers);
    await service.recover();
    await expectReachable(service, created ? [...ids, created.id] : ids);
    await expectNoneBlocked(service, NAMES);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

it('keeps a name that was taken back while an earlier finish was still tidying up', async () => {
  const service = memoryService();
  const { id } = await service.create('a');
  await service.perform(id, rename('b'));
  service.table.put(undefined, { pk: PARTITIONS.names, sk: 'acme/shop/a', v: 1, id });
  const late = service.connect(async (kind, effect) => {
    if (kind === 'write') await service.perform(id, rename('a'));
    return effect();
  });
  await late.store.stacks.releaseName(named('a'));
  expect((await service.store.stacks.find(named('a')))?.id).toBe(id);
});

it('fills a page although some rows have lapsed, and leaves none behind after a rename', async () => {
  const { store, table, create, perform } = memoryService();
  const { id } = await create('a');
  for (const name of ['e', 'f', 'g']) await create(name);
  await perform(id, rename('b'));
  expect(table.query({ pk: PARTITIONS.names })).toHaveLength(4);
  for (const name of ['c', 'd']) table.put(undefined, { pk: PARTITIONS.names, sk: `acme/shop/${name}`, v: 1, id });
  const page = await store.stacks.list({ prefix: 'acme/', limit: 3 });
  expect(page.map(({ name }) => formatStackName(name))).toEqual(['acme/shop/b', 'acme/shop/e', 'acme/shop/f']);
});

it('refuses a run that waited behind a rename or a removal, and a move to another org', async () => {
  const { create, submit, recover, outcome, perform } = memoryService();
  const { id } = await create('a');
  expect((await perform(id, rename('other/shop/a'))).text).toContain('cannot move from the org acme');
  for (const work of [rename('b'), REMOVE]) {
    await submit(id, work);
    const waiting = await submit(id, { kind: 'state-protect', urns: 'all' });
    await recover();
    expect(await outcome(waiting)).toMatchObject({ status: 'refused' });
  }
});

it('restores a stack for 30 days and no longer', async () => {
  const { store, time, create, perform } = memoryService();
  const [early, late] = [await create('a'), await create('b')];
  for (const { id } of [early, late]) await perform(id, REMOVE);
  time.nowMs += 30 * DAY_MS - 1000;
  expect(await restorableStacks(store, 'acme/', time.nowMs)).toMatchObject([{ id: late.id }, { id: early.id }]);
  expect(await perform(early.id, restore('a'))).toMatchObject({ status: 'succeeded' });
  expect((await perform(early.id, restore('c'))).text).toContain('is not removed');
  time.nowMs += 2000;
  expect(await restorableStacks(store, 'acme/', time.nowMs)).toEqual([]);
  expect((await perform(late.id, restore('b'))).text).toContain('more than 30 days ago');
});

it('removes a stack whose state is damaged only by force, and restores it as it was', async () => {
  const service = memoryService();
  const { id } = await service.create('old');
  const checkpoint = 'checkpoints/damaged';
  service.blobs.put(checkpoint, Buffer.from('{"version":3'));
  await service.store.stacks.change(id, (stack) => ({ ...stack, version: 1, checkpoint }));
  const statuses = [];
  for (const work of [REMOVE, rename('new'), { ...REMOVE, force: true }, restore('new'), restore('old')])
    statuses.push((await service.perform(id, work)).status);
  expect(statuses).toEqual(['failed', 'failed', 'succeeded', 'failed', 'succeeded']);
  expect(await service.store.stacks.find(named('old'))).toMatchObject({ id, version: 1, checkpoint, queue: [] });
});

it('tells an old copy from the live one when it refuses a removal', async () => {
  const service = memoryService();
  const { thing, deployment } = statesOf('shop', 'old');
  const { id } = await service.deployed('old', deployment([thing('a'), thing('a', { id: 'b', delete: true })]));
  expect((await service.perform(id, REMOVE)).text.match(/an old copy/g)).toHaveLength(1);
});
