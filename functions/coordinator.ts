// The coordinator function: takes a turn at a run for each wake-up on the runs queue.

import type { CoordinatorServices } from '../lib/coordinator/context.ts';
import { coordinate } from '../lib/coordinator/coordinator.ts';
import { type HeldLease, renewForStalled, startLeaseKeeper } from '../lib/coordinator/lease-keeper.ts';
import { loadBundledProgram } from '../lib/coordinator/start-engine.ts';
import { parseMessage, WakeMessageSchema } from '../lib/model/messages.ts';
import { connectServices, once, queueHandler } from '../lib/runs/entry-points.ts';

const services = once((): CoordinatorServices => {
  const { environment, ...rest } = connectServices('coordinator');
  const pools = {
    available: environment.UPDRAFT_POOLS,
    workerSeconds: environment.UPDRAFT_WORKER_SECONDS,
    workers: environment.UPDRAFT_WORKERS,
    computing: environment.UPDRAFT_COMPUTING_WORKERS,
  };
  return {
    ...rest,
    pools,
    coordinators: environment.UPDRAFT_COORDINATORS,
    ambientSettings: environment.UPDRAFT_AMBIENT_SETTINGS,
    loadProgram: loadBundledProgram,
  };
});

const keeper = once(() => startLeaseKeeper(import.meta.url));

/** The lease keeper's thread imports this module and calls this export: see lib/coordinator/lease-keeper.ts. */
export const keepLease = (lease: HeldLease): Promise<void> => renewForStalled(services(), lease);

export const handler = queueHandler('coordinator', ({ body }, remainingMs) =>
  coordinate({ ...services(), keeper: keeper() }, parseMessage(WakeMessageSchema, body), remainingMs),
);
