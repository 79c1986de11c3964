// Keeps a coordinator's lease while it computes. Its own renewals wait for the event loop, so without this a long
// computation would have one coordinator after another take the run over and start the same work again.
import { Worker } from 'node:worker_threads';
import type { Services } from '../runs/services.ts';

const BEAT_MS = 250;
const LOOK_MS = 1_000;

export interface HeldLease {
  runId: string;
  owner: string;
  /** It was taken for a run that had been cancelled already. */
  cancelled: boolean;
}

/** Keeps the lease until the function that it returns is called. */
export type LeaseKeeper = (lease: HeldLease) => () => void;

/** The thread loads the function's code only once the beat has stood still, so an ordinary run pays next to nothing. */
const THREAD = `
const { parentPort, workerData: { beat, entry } } = require('node:worker_threads');
let lease, last;
parentPort.on('message', (held) => { lease = held; });
(function look() {
  const stalled = lease && Atomics.load(beat, 0) === last;
  last = Atomics.load(beat, 0);
  const kept = stalled ? import(entry).then(({ keepLease }) => lease && keepLease(lease)) : Promise.resolve();
  kept.catch(() => {}).then(() => setTimeout(look, ${LOOK_MS}));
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

/** A coordinator that is computing cannot hear a cancel, so another is called to wind the run down. */
export async function renewForStalled({ store, clock, pace }: Services, lease: HeldLease): Promise<void> {
  const run = await store.runs.renewLease(lease.runId, lease.owner, clock.nowMs() + pace.leaseMs);
  if (!run?.cancel || lease.cancelled) return;
  await store.runs.abandonLease(run.id, lease.owner, { crashes: 0 });
  await store.wake(run.id);
}
