// The coordinator function: takes a turn at a run for each wake-up on the runs queue.

import type { CoordinatorServices } from '../lib/coordinator/context.ts';
import { coordinate } from '../lib/coordinator/coordinator.ts';
import { type HeldLease, renewForStalled, startLeaseKeeper } from '../lib/coordinator/lease-keeper.ts';
import { loadBundledProgram } from '../lib/coordinator/start-engine.ts';
import { wakeUpOf } from '../lib/coordinator/wake-ups.ts';
import type { ServiceEnvironment } from '../lib/model/topology.ts';
import { judgeIn } from '../lib/policy/judge.ts';
import { connectServices, once, queueHandler } from '../lib/runs/entry-points.ts';
import { LambdaFunctions } from '../lib/store/aws/functions.ts';

const services = once((): CoordinatorServices & { environment: ServiceEnvironment } => {
  const { environment, ...rest } = connectServices('coordinator');
  const pools = {
    available: environment.UPDRAFT_POOLS,
    workerSeconds: environment.UPDRAFT_WORKER_SECONDS,
    workers: environment.UPDRAFT_WORKERS,
    computing: environment.UPDRAFT_COMPUTING_WORKERS,
  };
  return {
    ...rest,
    environment,
    pools,
    platform: environment.UPDRAFT_PLATFORM,
    functions: new LambdaFunctions(environment.UPDRAFT_NAME),
    coordinators: environment.UPDRAFT_COORDINATORS,
    ambientSettings: environment.UPDRAFT_AMBIENT_SETTINGS,
    loadProgram: loadBundledProgram,
    judge: judgeIn(new URL('policy.mjs', import.meta.url)),
  };
});

const keeper = once(() => startLeaseKeeper(import.meta.url));

/** The lease keeper's thread imports this module and calls this export: see lib/coordinator/lease-keeper.ts. */
export const keepLease = (lease: HeldLease): Promise<void> => renewForStalled(services(), lease);

export const handler = queueHandler('coordinator', ({ body, attributes }, remainingMs) => {
  const wake = wakeUpOf(body, attributes.SenderId, services().environment);
  return coordinate({ ...services(), keeper: keeper() }, wake, remainingMs);
});
