// Writes what a run leaves behind, ahead of its last journal entry: its checkpoint, or for a preview its plan.

import { isDeepStrictEqual } from 'node:util';
import { foldLedger, summarize } from '../engine/fold.ts';
import type { Ledger } from '../engine/ledger.ts';
import { BUILTIN_POOL } from '../engine/pools.ts';
import { openTables } from '../engine/tables.ts';
import { rootUrn } from '../model/names.ts';
import type { RunResult } from '../model/runs.ts';
import type { Deployed } from '../model/stacks.ts';
import { heldChangeOf } from '../runs/held-config.ts';
import { type Base, keysTable, type Setup } from '../runs/journal/setup.ts';
import { fingerprintOf } from '../runs/plans.ts';
import { proposalEnd } from '../runs/proposals.ts';
import type { Services } from '../runs/services.ts';
import { encryptDeployment } from '../secrets/deployments.ts';
import { integrityProblems } from '../state/integrity.ts';
import { PlanStore } from '../store/plans.ts';
import type { RunEnd } from '../store/runs.ts';
import { configOf, type OpenRun } from './start-engine.ts';
import { watchable } from './tickets/late-results.ts';

export interface Ending extends OpenRun, Base {
  setup: Setup;
  ledger: Ledger;
  result: RunResult;
}

async function writeCheckpoint(
  { store, observer }: Services,
  ending: Ending,
): Promise<NonNullable<RunEnd['commit']>['checkpoint']> {
  const { run, cipher, setup, result } = ending;
  const folded = foldLedger(ending.base, ending.ledger, { id: run.id, root: rootUrn(run.stack) });
  // A new version makes every waiting plan stale, so a run that changed nothing writes none.
  if (isDeepStrictEqual(folded, ending.checkpoint)) return undefined;
  // A flawed record of what exists is still better than none.
  const problems = integrityProblems(folded);
  if (problems.length > 0)
    observer.log('error', 'the checkpoint fails its integrity check', { runId: run.id, problems });
  const deployment = { ...folded, manifest: { ...folded.manifest, time: new Date(result.atMs).toISOString() } };
  const version = setup.version + 1;
  const key = await store.checkpoints.write(run.stackId, version, encryptDeployment(deployment, cipher));
  return { key, version, state: summarize(deployment, result.atMs) };
}

/** What becomes of the program that triggers repeat: a new one, none, or (undefined) the same as before. */
function deployedAfter({ run, request, result }: Ending, wroteCheckpoint: boolean): Deployed | null | undefined {
  const { work, basedOn } = request;
  const succeeded = result.status === 'succeeded';
  if (!succeeded && !wroteCheckpoint) return undefined;
  if (work.kind === 'destroy' || work.kind === 'import') return null;
  if (work.kind !== 'up') return undefined;
  if (basedOn) return result.status === 'failed' ? undefined : { runId: basedOn, partial: !succeeded };
  const targeted = Boolean(work.options.targets?.length || work.options.excludes?.length);
  return { runId: run.id, partial: targeted || !succeeded };
}

function keepPlan({ store }: Services, ending: Ending): Promise<void> {
  const { run, request, cipher, setup, ledger } = ending;
  return store.open(PlanStore).save(cipher, run, {
    fingerprint: fingerprintOf(request, configOf(ending, setup)),
    late: setup.late.map(({ step }) => step),
    version: setup.version,
    settingsVersion: setup.settingsVersion,
    seed: setup.seed,
    entries: openTables(ledger).plan.entries(),
  });
}

export function ticketCountsOf(ledger: Ledger): RunEnd['ticketCounts'] {
  return Object.fromEntries(
    openTables(ledger)
      .ticketCounts.entries()
      .filter(([pool]) => pool !== BUILTIN_POOL),
  );
}

export async function prepareEnd(services: Services, ending: Ending): Promise<RunEnd> {
  const { run, request, setup, ledger, result } = ending;
  const tables = openTables(ledger);
  const ticketCounts = ticketCountsOf(ledger);
  if (run.readOnly || result.approval) {
    if ('mode' in request.work && result.status === 'succeeded') await keepPlan(services, ending);
    return { ...(result.approval ? proposalEnd(run, setup, result, run.id) : { result }), ticketCounts };
  }
  const abandoned = tables.abandoned.entries().map(([, ticket]) => ({
    ...ticket,
    runId: run.id,
    wrappedKey: keysTable(ledger).require(ticket.pool),
    sinceMs: result.atMs,
  }));
  const checkpoint = await writeCheckpoint(services, ending);
  const deployed = deployedAfter(ending, checkpoint !== undefined);
  const held = deployed ? heldChangeOf(request, setup, result.status === 'succeeded') : undefined;
  return {
    result,
    ticketCounts,
    commit: { checkpoint, watched: watchable([...setup.watched, ...abandoned]), deployed, held },
  };
}
