// A plan can outlive the local server that made it, and the next one may act on another account.
import { STATE_OPERATION_KINDS } from '../model/runs.ts';
import { RunConflictError } from '../runs/submit.ts';
import type { RunRecord } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { TriggerStore } from '../store/triggers.ts';

/** Call before approving a run, or following its plan. */
export async function checkSameSettings(
  { store, ambient }: { store: Store; ambient?: string },
  run: RunRecord,
): Promise<void> {
  if (ambient === undefined || run.decision || !run.end || STATE_OPERATION_KINDS.has(run.kind)) return;
  // A trigger starts a run only under the settings of the last `up`.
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
