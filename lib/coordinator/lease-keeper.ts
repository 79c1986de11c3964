// A thread that renews a coordinator's lease while the coordinator is busy computing. The ordinary renewals in lease.ts
// wait for the event loop. So without this thread a long computation would lose the lease, and one coordinator after
// another would take the run over and start the same computation again.
//
// The main thread raises a shared counter on a timer. When that counter stands still, the event loop is blocked.

import { Worker } from 'node:worker_threads';
import type { Services } from '../runs/services.ts';

const BEAT_MS = 250;
const CHECK_MS = 1_000;

export interface HeldLease {
  runId: string;
  owner: string;
  /** The run had already been cancelled when the lease was taken. */
  cancelled: boolean;
}

/** Keeps the lease until the function that it returns is called. */
export type LeaseKeeper = (lease: HeldLease) => () => void;

/**
 * The thread imports the function's code only once the counter has stood still, so an ordinary run pays next to
 * nothing.
 */
const THREAD = `
const { parentPort, workerData: { beat, entry } } = require('node:worker_threads');
let lease, last;
parentPort.on('message', (held) => { lease = held; });
(function check() {
  const stalled = lease && Atomics.load(beat, 0) === last;
  last = Atomics.load(beat, 0);
  const kept = stalled ? import(entry).then(({ keepLease }) => lease && keepLease(lease)) : Promise.resolve();
  kept.catch(() => {}).then(() => setTimeout(check, ${CHECK_MS}));
})();`;

/** `entry` is the URL of a module whose export `keepLease` calls `renewForStalled`. */
export function startLeaseKeeper(entry: string): LeaseKeeper {
  const beat = new Int32Array(new SharedArrayBuffer(4));
  const thread = new Worker(THREAD, { eval: true, execArgv: [], workerData: { beat, entry } });
  // The lease only saves work, so a thread that fails must not fail the run.
  thread.on('error', () => undefined).unref();
  return (lease) => {
    Atomics.add(beat, 0, 1);
    thread.postMessage(lease);
    const timer = setInterval(() => Atomics.add(beat, 0, 1), BEAT_MS);
    return () => {
      clearInterval(timer);
      thread.postMessage(undefined);
    };
  };
}

/**
 * Renews the lease of a coordinator whose event loop is blocked. That coordinator cannot hear a new cancel, so in that
 * case this gives the lease up and wakes another coordinator, which winds the run down without loading its program.
 */
export async function renewForStalled({ store, clock, pace }: Services, lease: HeldLease): Promise<void> {
  const run = await store.runs.renewLease(lease.runId, lease.owner, clock.nowMs() + pace.leaseMs);
  if (!run?.cancel || lease.cancelled) return;
  await store.runs.abandonLease(run.id, lease.owner, { crashes: 0 });
  await store.wake(run.id);
}
