// In local mode, plugins inherit the AWS settings of the shell that started the server. A plan can outlive that server,
// and the next server may act on another account. This refuses to apply such a plan.
import { STATE_OPERATION_KINDS } from '../model/runs.ts';
import { RunConflictError } from '../runs/submit.ts';
import type { RunRecord } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { TriggerStore } from '../store/triggers.ts';

/** Call this before approving a run, or following its plan. */
export async function checkSameSettings(
  { store, ambient }: { store: Store; ambient?: string },
  run: RunRecord,
): Promise<void> {
  if (ambient === undefined || run.decision || !run.end || STATE_OPERATION_KINDS.has(run.kind)) return;
  // A triggered run has no settings of its own on record: a trigger starts a run only under those of the last `up`.
  const reads = run.cause === undefined ? undefined : (await store.open(TriggerStore).get(run.stackId)).reads;
  const isSame = reads
    ? reads.lastRun === undefined || reads.ambient === ambient
    : (run.ambient ?? ambient) === ambient;
  if (isSame) return;
  throw new RunConflictError(
    `The service has other AWS settings than when run ${run.id} was planned`,
    'Make a new plan. Or stop the service with `updraft serve --stop`, and go on from a shell that has those settings.',
  );
}
