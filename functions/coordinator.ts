import { coordinate } from '../lib/coordinator/coordinator.ts';
import { type HeldLease, renewForStalled, startLeaseKeeper } from '../lib/coordinator/lease-keeper.ts';
import { type CoordinatorRuntime, loadBundledProgram } from '../lib/coordinator/load.ts';
import { parseMessage, WakeMessageSchema } from '../lib/model/messages.ts';
import { queueHandler } from '../lib/runs/queue-handler.ts';
import { connectRuntime, once } from '../lib/runs/wiring.ts';

const runtime = once((): CoordinatorRuntime => {
  const { environment, ...rest } = connectRuntime('coordinator');
  const pools = {
    available: environment.UPDRAFT_POOLS,
    workerSeconds: environment.UPDRAFT_WORKER_SECONDS,
    workers: environment.UPDRAFT_WORKERS,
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

/** The keeper's thread calls this. */
export const keepLease = (lease: HeldLease): Promise<void> => renewForStalled(runtime(), lease);

export const handler = queueHandler('coordinator', ({ body }, remainingMs) =>
  coordinate({ ...runtime(), keeper: keeper() }, parseMessage(WakeMessageSchema, body), remainingMs),
);
