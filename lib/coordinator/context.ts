// What the parts of the coordinator pass to each other: its services, the run that it has opened, and its turn.

import type { OpenConfig } from '../model/config.ts';
import type { WakeMessage } from '../model/messages.ts';
import type { ProgramSource } from '../model/program.ts';
import type { RunRequest } from '../model/runs.ts';
import type { Judge } from '../policy/judge.ts';
import { openInputVariables, variablesAsConfig } from '../runs/input-variables.ts';
import type { RunJournal } from '../runs/journal/journal.ts';
import type { Base, Setup } from '../runs/journal/setup.ts';
import { loadPlan } from '../runs/plans.ts';
import type { Services } from '../runs/services.ts';
import type { Cipher } from '../secrets/cipher.ts';
import { decryptConfig } from '../secrets/deployments.ts';
import type { SavedPlan } from '../store/plans.ts';
import type { Functions } from '../store/ports.ts';
import type { RunRecord } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import type { Recourse } from './failures.ts';
import type { Lease } from './lease.ts';
import type { LeaseKeeper } from './lease-keeper.ts';

export type ProgramLoader = (store: Store, request: RunRequest) => Promise<ProgramSource | undefined>;

export interface CoordinatorServices extends Services {
  /** The installation's pools, and the time limit and greatest number of the default pool's workers. */
  pools: { available: string[]; workerSeconds: number; workers?: number };
  /** Where workers run. Absent, a ticket has links to its plugins for every platform. */
  platform?: string;
  /** By this the coordinator asks the relay to serve the long pool. */
  functions: Functions;
  /** How many coordinators may run at once. Absent if there is no cap. */
  coordinators?: number;
  /** In local mode: the shell's AWS settings, as `NAME=DIGEST` with commas between. */
  ambientSettings?: string;
  /** `loadBundledProgram`, except in the simulator and the benchmark. */
  loadProgram: ProgramLoader;
  judge: Judge;
  keeper?: LeaseKeeper;
}

/** A run whose request has been unsealed. */
export interface OpenRun {
  run: RunRecord;
  /** Uses the stack's key. */
  cipher: Cipher;
  request: RunRequest;
}

/** A run that has been admitted, with the state that it starts from. */
export interface AdmittedRun extends OpenRun, Base {
  setup: Setup;
}

/** One coordinator's work on a run, from taking its lease to giving it up. A run's record counts turns as `hops`. */
export interface Turn extends AdmittedRun {
  recourse: Recourse;
  journal: RunJournal;
  lease: Lease;
  /** The message that started this turn. */
  wake: WakeMessage;
  startedAtMs: number;
  /** Whether the invocation is so near its time limit that another coordinator must take over. */
  mustHandOver(): boolean;
}

const programs = new WeakMap<RunRequest, ReturnType<ProgramLoader>>();

/** A run's first turn needs its program both to admit it and to start it, and loads it only once. */
export function programOf({ store, loadProgram }: CoordinatorServices, request: RunRequest): ReturnType<ProgramLoader> {
  const program = programs.get(request) ?? loadProgram(store, request);
  programs.set(request, program);
  return program;
}

/**
 * The config that the run works with, decrypted: what is shared, under the request's, under its input variables, under
 * the values that events have set. A plan does not rest on ephemeral variables, so only the program is given those.
 */
export function configOf(
  { run, request, cipher }: OpenRun,
  { overrides, sharedConfig }: Pick<Setup, 'overrides' | 'sharedConfig'>,
  { withEphemeral = false } = {},
): OpenConfig {
  const variables = openInputVariables(request, cipher).filter(({ ephemeral }) => withEphemeral || !ephemeral);
  const given = variablesAsConfig(variables, run.stack.project, request);
  return decryptConfig({ ...sharedConfig, ...request.config, ...given, ...overrides }, cipher);
}

/** The plan that an earlier run saved, if this run is to apply it. */
export async function planToFollow(store: Store, { run, cipher, request }: OpenRun): Promise<SavedPlan | undefined> {
  const { work } = request;
  return 'mode' in work && work.mode === 'apply' && work.plan
    ? loadPlan(store, cipher, run.stackId, work.plan)
    : undefined;
}
