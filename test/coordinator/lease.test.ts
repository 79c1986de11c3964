import { expect, it } from 'vitest';
import { Lease } from '../../lib/coordinator/lease.ts';
import { PACES } from '../../lib/model/limits.ts';
import { FencedError } from '../../lib/runs/journal/journal.ts';
import { Store } from '../../lib/store/store.ts';
import { Machine } from '../simulation/machine.ts';
import { connect } from '../simulation/ports.ts';
import { STACK, STACK_ID, World } from '../simulation/world.ts';

/** The crashes that a coordinator finds on a run, after 12 in a row have abandoned it so. */
async function crashesAfter(how) {
  const world = new World(0);
  const clock = new Machine(world.timeline, 'coordinator', 0);
  const store = new Store(connect(world, { send() {} }, clock));
  const services = { store, clock, pace: PACES.standard };
  const head = { id: 'run-0001', stackId: STACK_ID, stack: STACK, kind: 'up', readOnly: false, noWait: false };
  const take = async () => Lease.take(services, await store.runs.require(head.id));
  const story = async () => {
    await store.runs.create({ ...head, author: 'sam', createdAtMs: 0, requestHash: 'a'.repeat(64) }, 0);
    for (let turn = 0; turn < 12; turn++) await (await take()).abandon(how);
    const last = await take();
    await last.drop();
    return last.run.crashes;
  };
  return (await Promise.all([story(), world.timeline.run()]))[0];
}

it('counts coordinators that fail in a row', async () => {
  expect(await crashesAfter(new Error('no memory'))).toBe(12);
});

it('does not count up those that another has outrun, as clocks that disagree bring about', async () => {
  expect(await crashesAfter(new FencedError())).toBe(1);
});
