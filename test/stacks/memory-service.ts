// The real store, submission and coordinator over memory, for runs that need no worker.

import { createHash } from 'node:crypto';
import { coordinate } from '../../lib/coordinator/coordinator.ts';
import { PACES } from '../../lib/model/limits.ts';
import { parseStackName } from '../../lib/model/names.ts';
import { NO_BUNDLE } from '../../lib/model/runs.ts';
import { RUNS_QUEUE } from '../../lib/model/topology.ts';
import { readEventPage } from '../../lib/runs/journal/event-pages.ts';
import { submitRun } from '../../lib/runs/submit.ts';
import { createStack } from '../../lib/stacks/stack.ts';
import { Store } from '../../lib/store/store.ts';
import { MemoryBlobs, MemoryTable } from '../simulation/storage.ts';
import { MemoryVersions } from '../support/versions.ts';

export const named = (text: string) => parseStackName(text, { org: 'acme', project: 'shop' });

/** Stands between a process and each of its calls. */
export type Gate = (kind: 'read' | 'write', effect: () => unknown) => Promise<unknown>;

/** Without `ownKeys`, every stack's key is all zeros. */
export function memoryService({ ownKeys = false } = {}) {
  const keyFor = (context: object) =>
    ownKeys ? createHash('sha256').update(JSON.stringify(context)).digest() : Buffer.alloc(32);
  const [table, tickets, blobs] = [new MemoryTable(), new MemoryTable(), new MemoryBlobs()];
  const time = { nowMs: Date.UTC(2030, 0, 1) };
  const versions = new MemoryVersions(blobs, () => time.nowMs);
  let ids = 0;
  const wakeUps: string[] = [];
  const clock = {
    nowMs: () => ++time.nowMs,
    sleep: (_ms, signal) => new Promise((resolve) => signal?.addEventListener('abort', resolve)),
    randomId: () => `id-${String(++ids).padStart(8, '0')}`,
  };

  function connect(gate: Gate = async (_kind, effect) => effect()) {
    const [read, write] = (['read', 'write'] as const).map(
      (kind) =>
        (effect) =>
        (...args) =>
          gate(kind, () => effect(...args)),
    );
    const store = new Store({
      table: {
        get: read((key) => table.get(key)),
        getMany: read((keys) => keys.map((key) => table.get(key))),
        put: write((item, condition) => table.put(undefined, item, condition)),
        update: write((key, update, condition) => table.update(undefined, key, update, condition)),
        deleteIf: write((key, condition) => table.delete(key, condition)),
        deleteMany: write((keys) => keys.map((key) => table.delete(key))),
        async *query(query) {
          yield* (await gate('read', () => table.query(query))) as unknown[];
        },
      },
      tickets: {
        getMany: async (keys) => keys.map((key) => tickets.get(key)),
        update: async (key, update, condition) => tickets.update(undefined, key, update, condition),
        deleteMany: async (keys) => keys.map((key) => tickets.delete(key)),
      },
      blobs: {
        get: read((key) => blobs.read(key)),
        size: read((key) => blobs.objects.get(key)?.length),
        put: write((key, body) => blobs.put(key, body)),
        currentVersion: read((key) => versions.current(key)),
        eraseVersions: write((objects) => versions.erase(objects)),
        async *listVersions(prefix, after) {
          yield* (await gate('read', () => versions.list(prefix, after))) as unknown[];
        },
      },
      queues: {
        send: write(
          (queue, bodies) => queue === RUNS_QUEUE && wakeUps.push(...bodies.map((body) => JSON.parse(body).runId)),
        ),
      },
      keys: {
        generate: async (context) => ({ key: keyFor(context), wrapped: Buffer.from('key') }),
        unwrap: async (_wrapped, context) => keyFor(context),
      },
    } as never);
    const observer = { log() {}, count() {} };
    const services = { store, clock, pace: PACES.standard, observer, loadProgram: async () => undefined };
    const wake = (runId: string) => coordinate(services as never, { v: 1, kind: 'wake', runId }, () => 300_000);

    async function submit(stackId: string, work, id = clock.randomId()) {
      const request = { v: 1 as const, work, bundle: NO_BUNDLE, config: {}, pins: [] };
      await submitRun(store, {
        id,
        stack: await store.stacks.get(stackId),
        request,
        author: 'ana',
        nowMs: clock.nowMs(),
      });
      return id;
    }

    async function outcome(runId: string) {
      const { result, events } = await readEventPage(store, await store.runs.require(runId), 0);
      return { status: result?.status, text: JSON.stringify([result?.message, events]) };
    }

    async function perform(stackId: string, work) {
      const id = await submit(stackId, work);
      await wake(id);
      return outcome(id);
    }
    return {
      store,
      services,
      wake,
      /** Answers every wake-up, and those that this leads to. */
      async deliver() {
        while (wakeUps.length > 0) await wake(wakeUps.shift());
      },
      submit,
      outcome,
      perform,
      create: (name: string, id?: string) => createStack(store, named(name), id),
    };
  }

  const sound = connect();

  /** What the sweeper does, once every lease has lapsed. */
  async function recover() {
    for (
      let active = await sound.store.runs.activeIds();
      active.length > 0;
      active = await sound.store.runs.activeIds()
    ) {
      time.nowMs += 60_000;
      for (const id of active) await sound.wake(id);
    }
  }

  /** A stack at version 1, with this state. */
  async function deployed(name: string, deployment, fields = {}, wantedId?: string) {
    const { id } = await sound.create(name, wantedId);
    const checkpoint = await sound.store.checkpoints.write(id, 1, deployment);
    return sound.store.stacks.change(id, (stack) => ({ ...stack, version: 1, checkpoint, ...fields }));
  }
  return { ...sound, table, tickets, blobs, time, wakeUps, connect, recover, deployed };
}
