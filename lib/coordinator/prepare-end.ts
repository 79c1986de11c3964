// The first half of ending a run: writes its checkpoint, or its plan, to the bucket and returns the run's end. Nothing
// points to these objects yet. The end counts once it is in the journal, and runs/commit-end.ts then makes it take
// effect.

import { isDeepStrictEqual } from 'node:util';
import { foldLedger } from '../engine/fold.ts';
import type { Ledger } from '../engine/ledger.ts';
import { noteRecordedDrift } from '../engine/plan/drift-report.ts';
import { entriesToSave } from '../engine/plan/plan-check.ts';
import { openTables } from '../engine/tables.ts';
import { BUILTIN_POOL } from '../engine/tickets/pools.ts';
import type { Deployment } from '../model/checkpoint.ts';
import { UserError } from '../model/diagnostics.ts';
import { accessOf } from '../model/isolation.ts';
import { rootUrn } from '../model/names.ts';
import type { RunResult } from '../model/runs.ts';
import type { Deployed } from '../model/stacks.ts';
import { outputsInPlan, plansOutputs } from '../runs/assumed-plans.ts';
import { heldChangeOf } from '../runs/held-config.ts';
import { keysTable } from '../runs/journal/setup.ts';
import { fingerprintOf } from '../runs/plans.ts';
import { proposalEnd } from '../runs/proposals.ts';
import type { Services } from '../runs/services.ts';
import { encryptDeployment } from '../secrets/deployments.ts';
import { integrityProblems } from '../state/integrity.ts';
import { managedFilterOf } from '../state/managed-filter.ts';
import { isManaged } from '../state/records.ts';
import { summarize } from '../state/summary.ts';
import { PlannedOutputStore } from '../store/planned-outputs.ts';
import { PlanStore } from '../store/plans.ts';
import type { RunEnd } from '../store/runs.ts';
import { type AdmittedRun, configOf } from './context.ts';
import type { RunFiles } from './files/run-files.ts';
import { newestThatFit } from './tickets/late-results.ts';

interface Ending extends AdmittedRun {
  ledger: Ledger;
  result: RunResult;
  files?: RunFiles;
}

export async function prepareEnd(services: Services, ending: Ending): Promise<RunEnd> {
  const { run, request, setup, ledger, result } = ending;
  const tables = openTables(ledger);
  const ticketCounts = ticketCountsOf(ledger);
  // A preview or a proposal has changed nothing. What it leaves is a plan, which a later run can follow.
  if (result.approval && result.heldByPolicy && run.follows) {
    await services.store.runs.holdPlan(run.follows, { awaitedAtVersion: setup.version });
    return { ...proposalEnd(run, setup, result, run.follows), ticketCounts };
  }
  if (run.readOnly || result.approval) {
    if ('mode' in request.work && result.status === 'succeeded') {
      // A plan that rests on outputs which may never come about must not be applied, so it is not saved.
      await Promise.all([run.assumes || savePlanOf(services, ending), savePlannedOutputs(services, ending)]);
    }
    return { ...(result.approval ? proposalEnd(run, setup, result, run.id) : { result }), ticketCounts };
  }
  let folded = foldLedger(ending.base, ledger, { id: run.id, root: rootUrn(run.stack) });
  // Under the rule `all` this run has said that it changes nothing, and a plugin that means harm could say that too.
  const isUnapproved = setup.access === 'propose';
  if (isUnapproved && !isDeepStrictEqual(withoutReads(folded), withoutReads(ending.base))) {
    if (result.status === 'succeeded') return { ...(await proposeRecords(services, ending)), ticketCounts };
    folded = ending.base;
  }
  // A worker that went silent inside a create may still report, so later runs watch its ticket
  // (tickets/late-results.ts).
  const abandoned = (isUnapproved ? [] : tables.abandoned.entries()).map(([, ticket]) => ({
    ...ticket,
    runId: run.id,
    wrappedKey: keysTable(ledger).require(ticket.pool),
    sinceMs: result.atMs,
  }));
  // A whole program that creates none of what was moved away has caught up with the move.
  if (folded.movedOut && !isUnapproved && deployedAfter(ending, false)?.partial === false)
    folded = { ...folded, movedOut: undefined };
  const checkpoint = await writeCheckpoint(services, ending, folded);
  const deployed = deployedAfter(ending, checkpoint !== undefined);
  const held = deployed ? heldChangeOf(request, setup, result.status === 'succeeded') : undefined;
  const files = isUnapproved ? undefined : await filesAfter(ending, folded);
  let recordedDrift: string[] | undefined;
  if (request.work.kind === 'refresh' && checkpoint)
    recordedDrift = noteRecordedDrift(ending.base, tables, setup.recordedDrift);
  else if (deployed?.partial === false && setup.recordedDrift) recordedDrift = [];
  return {
    result,
    ticketCounts,
    commit: {
      checkpoint,
      watched: newestThatFit([...setup.watched, ...abandoned]),
      deployed,
      held,
      recordedDrift,
      files,
    },
  };
}

/** Which run has the stack's written files from now on. Files that cannot be read must not keep the run from ending. */
async function filesAfter({ request, setup, files }: Ending, folded: Deployment): Promise<string | null | undefined> {
  const none = setup.files === undefined ? undefined : null;
  if (request.work.kind === 'destroy' && !folded.resources.some(isManaged)) return none;
  try {
    return files && ((await files.keep()) ?? none);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** What a `get` or a stack reference has found is read afresh by every run, so nothing rests on its record. */
const withoutReads = ({ resources, pending_operations: pending = [] }: Deployment): unknown => [
  resources.map((each) => (each.external ? each.urn : each)),
  pending,
];

/** Ends a run as a proposal although its plan shows no change, because it would write records that differ. */
async function proposeRecords(services: Services, ending: Ending): Promise<RunEnd> {
  const { run, setup, result } = ending;
  if (!run.follows) await savePlanOf(services, ending);
  else await services.store.runs.holdPlan(run.follows, { awaitedAtVersion: setup.version });
  const end = proposalEnd(run, setup, result, run.follows ?? run.id);
  const why = 'No resource would change, but its records in the state would, as after the upgrade of a provider.';
  return { ...end, result: { ...end.result, message: `${why} ${end.result.message}` } };
}

async function writeCheckpoint(
  { store, observer }: Services,
  ending: Ending,
  folded: Deployment,
): Promise<NonNullable<RunEnd['commit']>['checkpoint']> {
  const { run, cipher, setup, result } = ending;
  // A new version would make every saved plan and proposal stale, so a run that has changed nothing writes none.
  if (isDeepStrictEqual(folded, ending.checkpoint)) return undefined;
  // A checkpoint that fails the check is written all the same, since a flawed record of what exists is better than
  // none.
  const problems = integrityProblems(folded);
  if (problems.length > 0)
    observer.log('error', 'the checkpoint fails its integrity check', { runId: run.id, problems });
  const deployment = { ...folded, manifest: { ...folded.manifest, time: new Date(result.atMs).toISOString() } };
  const version = setup.version + 1;
  const sealed = encryptDeployment(deployment, cipher);
  const key = await store.checkpoints.write(run.stackId, version, sealed);
  return { key, version, state: summarize(deployment, result.atMs), managed: managedFilterOf(sealed) };
}

/**
 * What becomes of the program that triggers repeat: null forgets it, and undefined leaves it as it is. It is `partial`
 * if the state may not match all of it, and then a trigger asks for approval before repeating it.
 */
function deployedAfter({ run, request, result }: Ending, wroteCheckpoint: boolean): Deployed | null | undefined {
  const { work, basedOn } = request;
  const succeeded = result.status === 'succeeded';
  if (!succeeded && !wroteCheckpoint) return undefined;
  // After these the program no longer describes the state, and repeating it would undo what the run did.
  if (work.kind === 'destroy' || work.kind === 'import') return null;
  if (work.kind !== 'up') return undefined;
  // This run repeated the program of the run `basedOn`, and brought no new one.
  if (basedOn) return result.status === 'failed' ? undefined : { runId: basedOn, partial: !succeeded };
  const targeted = Boolean(work.options.targets?.length || work.options.excludes?.length);
  return { runId: run.id, partial: targeted || !succeeded };
}

async function savePlannedOutputs({ store }: Services, ending: Ending): Promise<void> {
  const { run, request, cipher, setup, base, ledger } = ending;
  if (!plansOutputs(request.work)) return;
  const access = accessOf(run, setup.settings);
  await store.open(PlannedOutputStore).save(cipher, run.id, { access, ...outputsInPlan(run, base, ledger) });
}

async function savePlanOf({ store }: Services, ending: Ending): Promise<void> {
  const { run, request, cipher, setup, ledger } = ending;
  return store.open(PlanStore).save(cipher, run, {
    fingerprint: fingerprintOf(request, configOf(ending, setup)),
    // The apply of an untrusted plan reuses nothing of it.
    files: setup.access === 'preview' ? undefined : await ending.files?.keep(),
    late: setup.late.map(({ step }) => step),
    version: setup.version,
    settingsVersion: setup.settingsVersion,
    sharedDigest: setup.sharedBasis?.digest,
    seed: setup.seed,
    access: setup.access,
    bundle: accessOf(run, setup.settings) === 'preview' ? request.bundle : undefined,
    entries: entriesToSave(openTables(ledger)),
  });
}

/**
 * How many tickets the run sent to each pool, so that their records can be deleted. Built-in tickets have no records.
 */
export function ticketCountsOf(ledger: Ledger): RunEnd['ticketCounts'] {
  return Object.fromEntries(
    openTables(ledger)
      .ticketCounts.entries()
      .filter(([pool]) => pool !== BUILTIN_POOL),
  );
}
