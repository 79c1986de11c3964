import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, it, onTestFinished } from 'vitest';
import { renewForStalled, startLeaseKeeper } from '../../lib/coordinator/lease-keeper.ts';
import { PACES } from '../../lib/model/limits.ts';
import { leaseIsLive } from '../../lib/store/runs.ts';
import { Store } from '../../lib/store/store.ts';
import { Machine } from '../simulation/machine.ts';
import { connect } from '../simulation/ports.ts';
import { STACK, STACK_ID, World } from '../simulation/world.ts';

const held = { runId: 'run-0001', owner: 'first', cancelled: false };

it('renews from another thread while the event loop stands still', () => {
  const folder = mkdtempSync(join(tmpdir(), 'keeper-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [entry, renewed] = [join(folder, 'entry.mjs'), join(folder, 'renewed')];
  const keep = `(lease) => { fs.writeFileSync(${JSON.stringify(`${renewed}.new`)}, JSON.stringify(lease)); fs.renameSync(${JSON.stringify(`${renewed}.new`)}, ${JSON.stringify(renewed)}); }`;
  writeFileSync(entry, `import fs from 'node:fs'; export const keepLease = ${keep};`);
  const stop = startLeaseKeeper(pathToFileURL(entry).href)(held);
  for (let looks = 0; looks < 1_200 && !existsSync(renewed); looks++)
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  stop();
  expect(JSON.parse(readFileSync(renewed, 'utf8'))).toEqual(held);
});

/** Whether the lease is live after the keeper has had its turn, and how many coordinators it has called. */
async function afterKeeping(lease, isCancelled) {
  const world = new World(0);
  const clock = new Machine(world.timeline, 'coordinator', 0);
  let wakes = 0;
  const store = new Store(connect(world, { send: () => wakes++ }, clock));
  const head = { id: held.runId, stackId: STACK_ID, stack: STACK, kind: 'up', readOnly: false, noWait: false };
  const story = async () => {
    const run = await store.runs.create({ ...head, author: 'sam', createdAtMs: 0, requestHash: 'a'.repeat(64) }, 0);
    await store.runs.takeLease(run, held.owner, clock.nowMs(), 1);
    if (isCancelled) await store.runs.cancel(run.id, 'finish');
    await renewForStalled({ store, clock, pace: PACES.standard }, lease);
    return { live: leaseIsLive(await store.runs.require(run.id), clock.nowMs()), wakes };
  };
  return (await Promise.all([story(), world.timeline.run()]))[0];
}

it('keeps the lease, until a cancel calls for another coordinator to wind the run down', async () => {
  expect(await afterKeeping(held, false)).toEqual({ live: true, wakes: 0 });
  expect(await afterKeeping(held, true)).toEqual({ live: false, wakes: 1 });
  expect(await afterKeeping({ ...held, cancelled: true }, true)).toEqual({ live: true, wakes: 0 });
});
