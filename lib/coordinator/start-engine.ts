// Gathers what the engine needs to start a run or to take it up again.

import { openBundle } from '../bundles/open.ts';
import type { RunInputs } from '../engine/scope.ts';
import { configOnlyProgram, loadProgram } from '../languages/load.ts';
import type { OpenConfig } from '../model/config.ts';
import { type Diagnostic, UserError } from '../model/diagnostics.ts';
import type { ProgramSource, ProjectFiles } from '../model/program.ts';
import type { RunRequest } from '../model/runs.ts';
import type { Setup } from '../runs/journal/setup.ts';
import { loadPlan } from '../runs/plans.ts';
import type { Services } from '../runs/services.ts';
import type { Cipher } from '../secrets/cipher.ts';
import { decryptConfig } from '../secrets/deployments.ts';
import { type Environment, KEY, ROLE, SHELL } from '../state/provider-changes.ts';
import type { SavedPlan } from '../store/plans.ts';
import type { RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { UploadStore } from '../store/uploads.ts';
import * as admission from './admission.ts';
import type { LeaseKeeper } from './lease-keeper.ts';

export type ProgramLoader = (store: Store, request: RunRequest) => Promise<ProgramSource | undefined>;

export interface CoordinatorServices extends Services {
  pools: { available: string[]; workerSeconds: number; workers?: number };
  /** How many may run at once. */
  coordinators?: number;
  /** In local mode: the shell's AWS settings, as `NAME=DIGEST` with commas between. */
  ambientSettings?: string;
  loadProgram: ProgramLoader;
  keeper?: LeaseKeeper;
}

export interface OpenRun {
  run: RunRecord;
  cipher: Cipher;
  request: RunRequest;
}

function firstThatLoads(
  files: ProjectFiles,
  loaders: ((files: ProjectFiles) => ProgramSource)[],
): ProgramSource | undefined {
  for (const load of loaders) {
    try {
      return load(files);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  }
  return undefined;
}

export const loadBundledProgram: ProgramLoader = async (store, { work, bundle, storedProviders }) => {
  if (work.kind === 'probe' || work.kind === 'untaint') return undefined;
  if (storedProviders && ['destroy', 'refresh', 'look', 'resolve'].includes(work.kind)) return undefined;
  const bytes = await store.open(UploadStore).readBundle(bundle);
  if (!bytes) throw new UserError(`The bundle ${bundle} is missing from the bucket`, 'Start the run again.');
  const files = openBundle(bytes);
  // The other kinds want only the providers' configuration, and a broken program must not stand in their way.
  return work.kind === 'up' || work.kind === 'validate'
    ? loadProgram(files)
    : firstThatLoads(files, [loadProgram, configOnlyProgram]);
};

export async function planToFollow(store: Store, { run, cipher, request }: OpenRun): Promise<SavedPlan | undefined> {
  const { work } = request;
  return 'mode' in work && work.mode === 'apply' && work.plan
    ? loadPlan(store, cipher, run.stackId, work.plan)
    : undefined;
}

export function configOf({ request, cipher }: OpenRun, { overrides }: Pick<Setup, 'overrides'>): OpenConfig {
  return decryptConfig({ ...request.config, ...overrides }, cipher);
}

/** It names the deploy role even in a run that uses the read-only one, so that a plan and its apply agree. */
export function runEnvironment(
  { cipher }: OpenRun,
  { environment, settings }: Setup,
  ambientSettings = '',
): Environment {
  const variables = new Map(environment.map(({ name, ciphertext }) => [name, cipher.decryptText(ciphertext)]));
  for (const [name = '', digest] of ambientSettings.split(',').map((each) => each.split('=')))
    if (digest && !variables.has(name)) variables.set(SHELL + name, digest);
  if (settings.deployRole) variables.set(ROLE, settings.deployRole);
  variables.set(KEY, '');
  return Object.fromEntries([...variables].map(([name, value]) => [name, cipher.digest(`${name}=${value}`)]));
}

/** A fault in them is returned and not thrown, since a run that has begun must still record its steps and end. */
export async function loadIntent(
  services: CoordinatorServices,
  open: OpenRun & { setup?: Setup },
): Promise<Pick<RunInputs, 'program' | 'approved'> & { problems: Diagnostic[] }> {
  try {
    const [source, plan] = await Promise.all([
      services.loadProgram(services.store, open.request),
      planToFollow(services.store, open),
    ]);
    const program = source && { source, config: configOf(open, open.setup ?? {}) };
    return { program, approved: plan && new Map(plan.entries), problems: [] };
  } catch (error) {
    if (error instanceof UserError) return { problems: error.diagnostics };
    throw error;
  }
}

export { Refusal } from './admission.ts';

/** @deprecated Use `checkStack` and `admit` of admission.ts. */
export async function admit(services: Services, open: OpenRun, stack: StackRecord): Promise<Setup> {
  admission.checkStack(open, stack);
  return admission.admit(services, open, stack);
}
