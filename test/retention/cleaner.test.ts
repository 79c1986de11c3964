import { describe, expect, it } from 'vitest';
import { admit } from '../../lib/coordinator/admission.ts';
import { DEFAULT_RETENTION } from '../../lib/model/retention.ts';
import { eraseStack, retentionInfo, startRetention } from '../../lib/retention/admin.ts';
import { prepareExport } from '../../lib/runs/export.ts';
import { pastProgram } from '../../lib/runs/past-programs.ts';
import { readHistory } from '../../lib/stacks/history.ts';
import { stackCipher } from '../../lib/stacks/stack.ts';
import { AuditLog } from '../../lib/store/audit.ts';
import { Outbox } from '../../lib/store/outbox.ts';
import { TokenStore } from '../../lib/store/tokens.ts';
import { TriggerStore } from '../../lib/store/triggers.ts';
import { UploadStore } from '../../lib/store/uploads.ts';
import { named } from '../stacks/memory-service.ts';
import { bundleKey, installation, PREVIEW, pluginKey, requestOf, UP } from './installation.ts';

type Installation = ReturnType<typeof installation>;
const REFRESH = { ...UP, kind: 'refresh' };

async function versionsOf({ store }: Installation, id: string) {
  const { entries } = await readHistory(store, await store.stacks.get(id), { limit: 1000 });
  return entries.map(({ version }) => version);
}

/** Three versions and a preview, all 100 days old, under a retention of 10 days. */
async function aged() {
  const world = installation();
  const id = await world.stack();
  const runs = [await world.run(id, 'one'), await world.run(id, 'two'), await world.run(id, 'three')];
  const preview = await world.run(id, 'draft', { work: PREVIEW });
  world.wait(100);
  await world.retain(10);
  return { ...world, id, runs, preview };
}

async function removed(world: Installation, name = 'gone') {
  const id = await world.stack(name);
  await world.run(id, name);
  await world.run(id, 'shared', { work: PREVIEW });
  await world.store.stacks.change(id, (stack) => ({
    ...stack,
    environment: [{ name: 'A', secret: true, ciphertext: 'hush' }],
  }));
  await world.store.open(TriggerStore).markSeen(id, 'event');
  await world.store.open(TriggerStore).recordDrift(id, { run: 'none', atMs: 1, drifted: 0 });
  for (const folder of ['exports', 'imports']) world.blobs.put(`${folder}/${id}/state`, Buffer.of(1));
  world.table.put(undefined, { pk: `webhook#stack#${id}`, sk: 'hook' });
  expect((await world.perform(id, { kind: 'remove-stack', force: true })).status).toBe('succeeded');
  await world.emptyOutbox();
  return id;
}

/** Has `meanwhile` happen before the cleaner's call number `at`. False if it makes fewer calls. */
async function cleanWith(world: Installation, at: number, meanwhile: (effect: () => unknown) => Promise<unknown>) {
  let calls = 0;
  let pause: Promise<unknown> | undefined;
  const { services } = world.connect(async (_kind, effect) => {
    if (calls++ === at) pause = meanwhile(effect);
    await pause;
    return effect();
  });
  await world.clean(services).catch((error) => expect(error.message).toBe('crash'));
  return calls > at;
}

describe('retention', () => {
  it('keeps the written files that a stack has, and erases those that it had', async () => {
    const world = await aged();
    const { id, runs, store } = world;
    const [older, current] = [runs[0], runs[1]].map((run) => `plans/${id}/${run}.files`);
    for (const key of [older, current]) world.blobs.put(key, Buffer.of(1));
    await store.stacks.change(id, (stack) => ({ ...stack, files: runs[1] }));
    await world.clean();
    expect([await store.artifacts.get(older), await store.artifacts.get(current)]).toEqual([
      undefined,
      expect.anything(),
    ]);
  });

  it('erases all that an old run left, and what only it used', async () => {
    const world = await aged();
    const { id, runs, preview, store } = world;
    world.blobs.put(`exports/${id}/old`, Buffer.of(1));
    world.wait(2);
    expect(world.tracesOf(runs[0])).toHaveLength(7);
    await world.clean();
    expect([runs[0], runs[1], preview].flatMap(world.tracesOf)).toEqual([]);
    expect(world.tracesOf(runs[2])).toHaveLength(7);
    const stack = await store.stacks.get(id);
    expect(world.stored().filter((name) => /^(bundles|plugins|checkpoints|exports)/.test(name))).toEqual([
      bundleKey('three'),
      stack.checkpoint,
      pluginKey('three'),
    ]);
    expect(await versionsOf(world, id)).toEqual([3]);
    expect((await pastProgram(store, stack, world.time.nowMs, 3)).run.id).toBe(runs[2]);
    for (const read of [pastProgram(store, stack, world.time.nowMs, 2), prepareExport(store, stack, { version: 2 })])
      await expect(read).rejects.toThrow(
        /Version 2 of acme\/shop\/dev .* has been erased[\s\S]*oldest that is kept is 3/,
      );
  });

  it('is the default only where nobody has been, and without one a single read is all that happens', async () => {
    const world = await aged();
    await world.retain(undefined);
    const before = world.stored();
    let calls = 0;
    await world.clean(world.connect(async (_kind, effect) => ++calls && effect()).services);
    expect([calls, world.stored()]).toEqual([1, before]);

    const [fresh, withToken, withStack] = [installation(), installation(), installation()];
    await withToken.store.open(TokenStore).register('upd_token', { user: 'ana', role: 'admin' });
    await withStack.stack();
    for (const { store, time } of [fresh, withToken, withStack]) await startRetention(store, time.nowMs);
    const infos = await Promise.all([fresh, withToken, withStack].map(({ store }) => retentionInfo(store)));
    expect(infos.map(({ retention }) => retention)).toEqual([DEFAULT_RETENTION, null, null]);
  });

  it('keeps the newest versions, one that was current lately, and the last that has a program', async () => {
    const [counted, replaced, refreshed] = [await aged(), await aged(), await aged()];
    await counted.retain(10, 2);
    await replaced.run(replaced.id, 'four');
    for (const _ of 'ab') await refreshed.run(refreshed.id, 'three', { work: REFRESH, commit: { deployed: null } });
    refreshed.wait(100);
    const kept = [];
    for (const world of [counted, replaced, refreshed]) {
      await world.clean();
      kept.push(await versionsOf(world, world.id));
    }
    expect(kept).toEqual([
      [3, 2],
      [4, 3],
      [5, 4, 3],
    ]);
  });

  it('erases the runs that changed nothing from a stack that has stayed the same', async () => {
    const world = await aged();
    const ids = [];
    for (const _ of 'abc') ids.push(await world.run(world.id, 'three', { changes: false }));
    world.wait(20);
    await world.clean();
    expect(ids.map((id) => world.tracesOf(id).length > 0)).toEqual([false, false, true]);
    expect(await versionsOf(world, world.id)).toEqual([3, 3]);
  });

  const change = ({ store, id }, fields) => store.stacks.change(id, (stack) => ({ ...stack, ...fields }));
  const NEEDS = {
    'is the program that triggers repeat': (world, runId) => change(world, { deployed: { runId, partial: false } }),
    'has a create in doubt that may still report': (world, runId) =>
      change(world, { watched: [{ runId, pool: 'lambda', ticket: 1, wrappedKey: '', sinceMs: 0, steps: ['s'] }] }),
    'found the drift that the stack shows': ({ store, id }, run) =>
      store.open(TriggerStore).recordDrift(id, { run, atMs: 1, drifted: 1 }),
    'left the stack half deployed': (world, run) =>
      change(world, { outcome: { run, kind: 'up', status: 'failed', atMs: 1, halfWay: true } }),
    'is the drift check that the stack shows as failed': ({ store, id }, run) =>
      store.open(TriggerStore).recordFailedCheck(id, { run, atMs: 2, drifted: 0 }),
    'a webhook has yet to hear of': ({ store }, runId) =>
      store.open(Outbox).put(4e12, 'notice', { kind: 'notice', runId, type: 'run.succeeded', failures: 9 }),
    'a trigger is about to repeat': ({ store, id }, basedOn) =>
      store.open(TriggerStore).change(id, (automation) => ({
        ...automation,
        launch: { runId: 'next', action: 'up', basedOn, askApproval: false, demands: [], submitted: false },
      })),
  };
  it.each(Object.entries(NEEDS))('keeps an old run that %s, with its bundle and plugin', async (_name, need) => {
    const world = await aged();
    const [first, second] = world.runs;
    const before = world.tracesOf(first);
    await need(world, first);
    await world.clean();
    expect([world.tracesOf(first), world.tracesOf(second)]).toEqual([before, []]);
    expect(world.stored()).toEqual(expect.arrayContaining([bundleKey('one'), pluginKey('one')]));
  });

  it('keeps a saved plan for 30 days, and a drift check only for the retention', async () => {
    const world = await aged();
    const saved = await world.run(world.id, 'draft', { work: PREVIEW });
    const check = await world.run(world.id, 'three', { work: PREVIEW, origin: { cause: 'a trigger' } });
    for (const [days, left] of [
      [29, [true, false]],
      [2, [false, false]],
    ] as const) {
      world.wait(days);
      await world.clean();
      expect([saved, check].map((id) => world.tracesOf(id).length > 0)).toEqual(left);
    }
  });

  it("keeps a waiting approval and its plan until the stack has a new version, even off the stack's list", async () => {
    const world = await aged();
    const { id, store, preview } = world;
    await change(world, { settings: { approval: 'all' } });
    const waiting = (await world.begin(id, 'draft', { ...UP, mode: 'apply', plan: preview })).id;
    await world.wake(waiting);
    expect((await store.runs.require(waiting)).end.proposal).toMatchObject({ version: 3, plan: preview });
    await change(world, { proposals: undefined });
    await world.emptyOutbox();
    const traces = () => [waiting, preview, bundleKey('draft')].flatMap(world.tracesOf);
    const before = traces();
    world.wait(100);
    await world.clean();
    expect(traces()).toEqual(before);
    await world.run(id, 'four');
    world.wait(7);
    await world.clean();
    expect(traces()).toEqual([]);
  });

  it('keeps the version that a run in progress began from, however long ago', async () => {
    const world = await aged();
    const slow = await world.begin(world.id, 'slow', PREVIEW);
    await world.run(world.id, 'four');
    world.wait(100);
    await world.clean();
    expect(await versionsOf(world, world.id)).toEqual([4, 3]);
    expect((await world.store.runs.require(slow.id)).cancel).toBeUndefined();
    expect(world.stored()).toContain(bundleKey('slow'));
  });

  it('has a run ended whose submission broke off, and then erases it', async () => {
    const world = await aged();
    const { id } = await world.begin(world.id, 'lost', PREVIEW);
    await world.store.runs.deactivate(id);
    world.wait(20);
    await world.clean();
    await world.recover();
    expect((await world.outcome(id)).status).toBe('cancelled');
    world.wait(20);
    await world.clean();
    expect(world.tracesOf(id)).toEqual([]);
  });

  it('erases nothing shared while a request cannot be read, and says so', async () => {
    const world = await aged();
    world.blobs.put(world.tracesOf(`requests/${world.id}/${world.runs[2]}`)[0], Buffer.of(1));
    await world.clean();
    expect(world.tracesOf(world.runs[0])).toEqual([]);
    expect(world.tracesOf('bundles/')).toHaveLength(4);
    expect((await retentionInfo(world.store)).problem).toContain(`Run ${world.runs[2]}`);
  });

  it('stops when the retention is lifted', async () => {
    const world = await aged();
    await world.clean(undefined, 0);
    expect((await retentionInfo(world.store)).cleaningSinceMs).toBeDefined();
    await world.retain(undefined);
    const before = world.stored();
    await world.clean();
    expect(world.stored()).toEqual(before);
    expect(await versionsOf(world, world.id)).toEqual([3, 2, 1]);
  });

  it('goes on page by page when it has no time, with calls in proportion to the runs', async () => {
    const callsFor = async (runs: number) => {
      const world = installation();
      const id = await world.stack();
      for (let count = 0; count < runs; count++) await world.run(id, `program ${count}`);
      world.wait(100);
      await world.retain(10, runs / 2);
      let calls = 0;
      const { services } = world.connect(async (_kind, effect) => ++calls && effect());
      while (!(await retentionInfo(world.store)).cleanedAtMs) await world.clean(services, 0);
      for (const folder of ['requests/', 'checkpoints/', 'bundles/', 'plugins/'])
        expect(world.tracesOf(folder)).toHaveLength(runs / 2);
      return calls;
    };
    expect((await callsFor(240)) / (await callsFor(120))).toBeLessThan(2.1);
  });
});

describe('at any call of a clean-up', () => {
  it('a crash, before the call or after it, leaves a sound history, and the next one finishes', async () => {
    const prepare = async () => {
      const world = await aged();
      await removed(world);
      world.wait(40);
      return world;
    };
    const shape = (world: Installation) =>
      world
        .stored()
        .map((name) => name.replace(/[\da-f-]{32,}/g, ''))
        .sort();
    const whole = await prepare();
    await whole.clean();
    for (let step = 0, more = true; more; step++) {
      const world = await prepare();
      more = await cleanWith(world, step >> 1, async (effect) => {
        if (step % 2) effect();
        throw new Error('crash');
      });
      const stack = await world.store.stacks.get(world.id);
      for (const version of await versionsOf(world, world.id)) {
        const { program } = await pastProgram(world.store, stack, 0, version);
        expect(world.stored()).toContain(`bundles/${program.bundle}`);
      }
      await world.clean();
      expect(shape(world)).toEqual(shape(whole));
    }
  });

  it('a client may ask for an old bundle, and has it even if the delete lands late', async () => {
    const answers = new Set<string>();
    for (let at = 0, more = true; more; at++) {
      const world = await aged();
      let late: () => unknown;
      more = await cleanWith(world, at, async (effect) => {
        late = effect;
        answers.add(await world.store.open(UploadStore).hold(bundleKey('one'), world.time.nowMs));
        await world.upload(bundleKey('one'));
      });
      late?.();
      expect(world.stored().includes(bundleKey('one'))).toBe(more);
    }
    expect([...answers].sort()).toEqual(['absent', 'condemned', 'present']);
  });

  it('a rollback may begin: it is refused, or has all of its program', async () => {
    const outcomes = new Set<string>();
    for (let at = 0, more = true; more; at++) {
      const world = await aged();
      const stack = await world.store.stacks.get(world.id);
      let outcome: string;
      more = await cleanWith(world, at, async () => {
        outcome = await pastProgram(world.store, stack, world.time.nowMs, 1).then(
          () => 'given',
          ({ message }) => (/has been erased/.test(message) ? 'refused' : message),
        );
        outcomes.add(outcome);
      });
      if (outcome === 'given')
        expect(world.stored()).toEqual(expect.arrayContaining([bundleKey('one'), pluginKey('one')]));
    }
    expect([...outcomes]).toEqual(['given', 'refused']);
  });

  it('a run may follow an old plan: it is refused, or keeps the plan', async () => {
    const outcomes = new Set<boolean>();
    for (let at = 0, more = true; more; at++) {
      const world = await aged();
      const { store, id, preview } = world;
      const work = { ...UP, mode: 'apply', plan: preview };
      let admitted = false;
      more = await cleanWith(world, at, async () => {
        const [run, stack] = [await world.begin(id, 'draft', work), await store.stacks.get(id)];
        const open = { run, cipher: await stackCipher(store, stack), request: requestOf('draft', work) };
        admitted = await admit(world.services as never, open, stack).then(Boolean, (error) => {
          expect(error.message).toContain('has no plan from run');
          return false;
        });
        outcomes.add(admitted);
      });
      if (admitted)
        expect(world.stored()).toEqual(expect.arrayContaining([`plans/${id}/${preview}`, bundleKey('draft')]));
    }
    expect([...outcomes]).toEqual([true, false]);
  });
});

describe('a removed stack', () => {
  it('is erased at once when an admin asks, with no retention, and nothing else is', async () => {
    const world = installation();
    await world.run(await world.stack(), 'shared');
    const others = world.stored();
    const id = await removed(world);
    await eraseStack(world.store, id, world.time.nowMs);
    expect(JSON.stringify(await world.store.stacks.get(id))).not.toMatch(/hush|"wrappedKey":"\w/);
    expect((await retentionInfo(world.store)).erasing).toEqual([named('gone')]);
    await world.clean();
    expect(world.tracesOf(id)).toEqual([expect.stringMatching(/^names#removed /), `stack#${id} stack`]);
    expect((await retentionInfo(world.store)).erasing).toEqual([]);
    world.wait(1.1);
    await world.clean();
    const left = world.stored().filter((name) => !others.includes(name));
    expect(left).toEqual([pluginKey('gone'), `stack#${id} stack`]);
    expect(world.stored()).toEqual(expect.arrayContaining(others));
  });

  it('is erased by the retention, but not while it can be restored', async () => {
    const world = installation();
    const id = await removed(world);
    await world.retain(1);
    world.wait(29.9);
    await world.clean();
    expect((await world.perform(id, { kind: 'restore-stack', to: named('gone') })).status).toBe('succeeded');
    expect((await pastProgram(world.store, await world.store.stacks.get(id), world.time.nowMs)).version).toBe(1);
    await world.perform(id, { kind: 'remove-stack', force: true });
    await world.emptyOutbox();
    world.wait(32);
    await world.clean();
    expect(world.tracesOf(id)).toEqual([`stack#${id} stack`]);
    const { entries } = await world.store.open(AuditLog).read({}, { limit: 9 });
    expect(entries).toMatchObject([
      { user: 'updraft', action: 'stack.erase', target: 'acme/shop/gone', result: 'done' },
    ]);
  });

  it('is either restored whole or erased, whenever a restore meets the erasure', async () => {
    const outcomes = new Set<string>();
    for (let at = 0, more = true; more; at++) {
      const world = installation();
      const id = await removed(world);
      let [calls, erased] = [0, false];
      const client = world.connect(async (_kind, effect) => {
        if (calls++ === at)
          erased = await eraseStack(world.store, id, world.time.nowMs).then(
            () => true,
            () => false,
          );
        return effect();
      });
      const runId = await client.submit(id, { kind: 'restore-stack', to: named('gone') }).catch((error) => {
        expect(error.message).toContain('acme/shop/gone has been erased');
      });
      if (runId) await client.wake(runId);
      more = calls > at;
      await world.recover();
      const status = runId ? (await world.outcome(runId)).status : 'not accepted';
      outcomes.add(`${erased ? 'erased' : 'kept'}, ${status}`);
      await world.emptyOutbox();
      await world.clean();
      world.wait(2);
      await world.clean();
      if (erased) expect(world.tracesOf(id)).toEqual([`stack#${id} stack`]);
      else
        expect(
          (await pastProgram(world.store, await world.store.stacks.find(named('gone')), world.time.nowMs)).version,
        ).toBe(1);
    }
    expect([...outcomes].sort()).toEqual(['erased, not accepted', 'erased, refused', 'kept, succeeded']);
  });
});

it('erases a stored schema by its age alone', async () => {
  const world = installation();
  await world.retain(365, 1);
  world.blobs.put('schemas/_service/tenant/old/index', Buffer.of(1));
  world.wait(29);
  world.blobs.put('schemas/_service/tenant/new/index', Buffer.of(1));
  world.wait(8);
  await world.clean();
  expect(world.tracesOf('schemas/')).toEqual([expect.stringContaining('/new/')]);
});
