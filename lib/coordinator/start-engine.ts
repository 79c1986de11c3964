// Builds the engine for a turn. Every turn gathers the same inputs again, from the run's request and setup, and the
// engine goes on from the ledger that the journal has been folded into.

import { openBundle } from '../bundles/open.ts';
import { type Decider, Engine } from '../engine/engine.ts';
import type { RunInputs } from '../engine/pass.ts';
import { guardsDrift, heldToItsPlan, heldToPolicies } from '../engine/plan/approval.ts';
import { secretsOfConfig } from '../engine/run-secrets.ts';
import { Salvage } from '../engine/salvage.ts';
import { ONLY, openTables } from '../engine/tables.ts';
import { configOnlyProgram, loadProgram } from '../languages/load.ts';
import { type Diagnostic, errorDiagnostic, UserError } from '../model/diagnostics.ts';
import { UNWATCHED_MS } from '../model/downstream.ts';
import { MAX_RUN_HOPS, MAX_RUN_MS } from '../model/limits.ts';
import { variablesFor } from '../model/variables.ts';
import { openInputVariables, secretsOfVariables } from '../runs/input-variables.ts';
import { digestsOf, givenToPlugins } from '../stacks/managers.ts';
import type { Environment } from '../state/provider-changes.ts';
import { isManaged } from '../state/records.ts';
import { UploadStore } from '../store/uploads.ts';
import { pinsOfRun } from './borrowed-plugins.ts';
import {
  type AdmittedRun,
  type CoordinatorServices,
  configOf,
  type ProgramLoader,
  planToFollow,
  programOf,
  type Turn,
} from './context.ts';
import { failureDiagnostic } from './failures.ts';
import type { RunFiles } from './files/run-files.ts';
import { refusedPools, warnOfWithheldVariables } from './withheld.ts';

type Loaded = Pick<RunInputs, 'program' | 'savedPlan'> & { problems: Diagnostic[] };

/** The diagnostics are for the engine's first decision. An error among them stops the run. */
export async function startEngine(
  services: CoordinatorServices,
  turn: Turn,
  files: RunFiles,
): Promise<{ engine: Decider; diagnostics: Diagnostic[] }> {
  const { run, request, setup, base, journal } = turn;
  const stops = reasonsToStop(turn, services.clock.nowMs());
  // A run that has passed a limit also has its providers stopped. Otherwise a call that hangs, under a worker whose
  // heartbeat goes on, would hold the lock for ever.
  if (stops.length > 0 && turn.recourse === 'go on' && run.cancel !== 'now')
    await services.store.runs.cancel(run.id, 'now');
  // A run that is winding down starts no new step, so it needs no program.
  const windingDown = stops.length > 0 || run.cancel || openTables(journal.ledger).status.get(ONLY)?.stop;
  const { problems, program, savedPlan }: Loaded = windingDown
    ? { problems: stops }
    : await loadProgramAndPlan(services, turn, files);
  // A refresh reports the whole record of what has drifted, so that a person can tell which object it is.
  const asked = request.work.kind === 'refresh' ? { ...request.work, wholeValues: true } : request.work;
  const work = setup.gate ? heldToItsPlan(asked) : asked;
  const inputs = {
    runId: run.id,
    stack: run.stack,
    work: setup.policies ? heldToPolicies(work) : work,
    policies: setup.policies && 'mode' in work ? { approvedHold: request.approvedHold } : undefined,
    approvalRule: setup.gate,
    guardsDrift: guardsDrift(run, request.work),
    recordedDrift: setup.recordedDrift,
    pins: pinsOfRun(request, setup.borrowed),
    seed: setup.seed,
    secrets: secretsOf(turn),
    base,
    pools: {
      ...services.pools,
      routes: setup.settings.pools ?? {},
      spread: setup.settings.spread,
      refused: refusedPools(turn, services.pools.available),
    },
    environment: environmentDigests(turn, services.ambientSettings),
    program,
    files: files.forEngine,
    isUntrusted: setup.access === 'preview',
    ...(setup.plansAgain ? { untrustedPlan: savedPlan ?? new Map() } : { savedPlan }),
  };
  const engine = new (turn.recourse === 'salvage' ? Salvage : Engine)(inputs, journal.ledger);
  return { engine, diagnostics: [...turn.notes, ...(engine.status ? [] : warnOfWithheldVariables(turn)), ...problems] };
}

/** Every run must end. This gives the error for one that has run too long, or on which coordinators keep failing. */
function reasonsToStop({ run, setup, recourse }: Turn, nowMs: number): Diagnostic[] {
  const rest = 'What was done is recorded. Run the command again to go on.';
  if (nowMs - setup.startedAtMs > MAX_RUN_MS)
    return [errorDiagnostic(`The run has outlasted its limit of ${MAX_RUN_MS / 3_600_000} hours`, rest)];
  if (run.downstream && nowMs - (run.watchedAtMs ?? run.createdAtMs) > UNWATCHED_MS)
    return [errorDiagnostic('The preview was stopped, because the command that started it has gone')];
  if (run.hops > MAX_RUN_HOPS)
    return [errorDiagnostic(`The run has used up its ${MAX_RUN_HOPS} coordinator invocations`, rest)];
  return recourse === 'go on' ? [] : [failureDiagnostic(run, rest)];
}

/** A user's mistake is returned, not thrown, because a run that has begun must still record its steps and end. */
async function loadProgramAndPlan(
  services: CoordinatorServices,
  admitted: AdmittedRun,
  files: RunFiles,
): Promise<Loaded> {
  const { request, setup, base } = admitted;
  try {
    const [source, plan] = await Promise.all([programOf(services, request), planToFollow(services.store, admitted)]);
    const sharedKeys = new Set(Object.keys(setup.sharedConfig ?? {}));
    const program: RunInputs['program'] = source && {
      source: { ...source, instantiate: (context) => source.instantiate({ ...context, sharedKeys }) },
      config: configOf(admitted, setup, { withEphemeral: true }),
    };
    // A program that looks emptied by accident would delete every resource. The client refuses it too, but the stack
    // may have had no resources then. A rollback to an empty program is deliberate.
    if (source?.blank && request.work.kind === 'up' && !request.ignoreOverrides && base.resources.some(isManaged))
      return { problems: [source.blank] };
    await files.begin(source?.hasProvisioners === true);
    return { program, savedPlan: plan && new Map(plan.entries), problems: [] };
  } catch (error) {
    if (error instanceof UserError) return { problems: error.diagnostics };
    throw error;
  }
}

/** Reads the program from the run's bundle. Undefined if the run needs none. */
export const loadBundledProgram: ProgramLoader = async (store, { work, bundle, shelves, storedProviders }) => {
  if (work.kind === 'probe' || work.kind === 'untaint') return undefined;
  if (storedProviders && ['destroy', 'refresh', 'look', 'resolve'].includes(work.kind)) return undefined;
  const bytes = await store.open(UploadStore).readBundle({ bundle, shelves });
  if (!bytes) throw new UserError(`The bundle ${bundle} is missing from the bucket`, 'Start the run again.');
  const files = openBundle(bytes);
  if (work.kind === 'up' || work.kind === 'validate') return loadProgram(files);
  // The other kinds of run want only the providers' configuration, and a broken program must not stand in their way.
  for (const load of [loadProgram, configOnlyProgram]) {
    try {
      return load(files);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  }
  return undefined;
};

/**
 * The texts of the stack's secret variables, secret config and sensitive input variables. They are given to the engine apart from the program,
 * because a run that is winding down has no program and must still hide them in the results that come in.
 */
function secretsOf(admitted: AdmittedRun): string[] {
  const { setup, cipher } = admitted;
  // A variable that the run is not given is left out, or the masking of a value would confirm a guess at it.
  const variables = variablesFor(setup.environment, setup.access)
    .filter(({ secret }) => secret)
    .map(({ ciphertext }) => cipher.decryptText(ciphertext));
  try {
    const sensitive = secretsOfVariables(openInputVariables(admitted.request, cipher));
    return [...variables, ...sensitive, ...Object.values(configOf(admitted, setup)).flatMap(secretsOfConfig)];
  } catch (error) {
    // `loadProgramAndPlan` reports a config secret that cannot be decrypted.
    if (error instanceof UserError) return variables;
    throw error;
  }
}

/**
 * Digests of what plugins are given besides their configuration, by which the engine notices that a provider may now
 * point elsewhere. The deploy role counts even in a run that uses the read-only role, and so do the variables that a
 * preview lacks, so that a plan and its apply agree.
 */
function environmentDigests({ cipher, setup }: AdmittedRun, ambientSettings = ''): Environment {
  const { environment, settings } = setup;
  const variables = environment.map(({ name, ciphertext }): [string, string] => [name, cipher.decryptText(ciphertext)]);
  return digestsOf(givenToPlugins(variables, settings.deployRole, ambientSettings), cipher);
}
