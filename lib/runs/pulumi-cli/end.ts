// Ends a Pulumi CLI run: when the CLI completes it, when it is cancelled, or when its lease lapses. Whatever the cause,
// the last state that the CLI sent is committed.

import type { RunEvent } from '../../model/events.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { PULUMI_CLI_LEASE_SECONDS } from '../../model/limits.ts';
import type { WakeMessage } from '../../model/messages.ts';
import type { RunResult } from '../../model/runs.ts';
import { managedFilterOf } from '../../state/managed-filter.ts';
import type { RunEnd, RunRecord } from '../../store/runs.ts';
import { commitEnd } from '../commit-end.ts';
import type { Services } from '../services.ts';
import { withMoves } from './guards.ts';
import { type Leased, LeaseEndedError, setLapse } from './lease.ts';
import { advance, type Entry, type Progress, readTip } from './progress.ts';
import { discardUploads, readUpload } from './uploads.ts';

/** How a run ended. A verdict has a message unless it is the CLI's own. */
type Verdict = Pick<RunResult, 'status' | 'message'>;

const AFTERMATH =
  'The last state that the pulumi CLI sent is recorded, and the steps that it had under way are pending operations there.';
const CANCELLED: Verdict = { status: 'cancelled', message: `The update was cancelled. ${AFTERMATH}` };
const LAPSED: Verdict = {
  status: 'failed',
  message: `The update's lease lapsed, since it was not renewed for ${PULUMI_CLI_LEASE_SECONDS} seconds. ${AFTERMATH}`,
};

/** A run holds the lock until it has an end, so the stack's version is still the one from which the run began. */
async function commitOf({ store }: Services, run: RunRecord, { upload, moves }: Progress): Promise<RunEnd['commit']> {
  const stack = await store.stacks.get(run.stackId);
  if (!upload) return { watched: stack.watched };
  const version = stack.version + 1;
  const deployment = withMoves(await readUpload(store, upload.key), moves);
  const key = await store.checkpoints.write(stack.id, version, deployment);
  return {
    checkpoint: { key, version, state: upload.state, managed: managedFilterOf(deployment) },
    watched: stack.watched,
    deployed: null,
  };
}

async function lastEntry(services: Services, run: RunRecord, verdict: Verdict, progress?: Progress): Promise<Entry> {
  const counts = progress?.tally?.counts ?? {};
  const changed = progress?.upload !== undefined || Object.keys(counts).some((action) => action !== 'same');
  const result = { ...verdict, atMs: services.clock.nowMs(), counts, changed };
  if (!progress) return { progress: { v: FORMAT_VERSION, end: { result, ticketCounts: {} } } };
  const commit = run.readOnly ? undefined : await commitOf(services, run, progress);
  const summary: RunEvent = {
    type: 'summary',
    atMs: result.atMs,
    pass: run.readOnly ? 'plan' : 'apply',
    succeeded: verdict.status === 'succeeded',
    counts,
    outputs: {},
  };
  return { progress: { ...progress, end: { result, commit, ticketCounts: {} } }, events: [summary] };
}

/**
 * Ends the run, provided that `applies` holds for its newest progress. Returns the end that stands, which may be an
 * earlier one. If there is an end, the lock is free by the time this returns.
 */
export async function endRun(
  services: Services,
  run: RunRecord,
  verdict: Verdict,
  applies: (progress: Progress | undefined) => boolean = () => true,
): Promise<RunEnd | undefined> {
  const progress = await advance(services, run.id, await readTip(services.store, run.id), (before) =>
    applies(before) ? lastEntry(services, run, verdict, before) : undefined,
  );
  if (progress?.end) await commitEnd(services, run, progress.end);
  return progress?.end;
}

/** Ends the run with the CLI's own verdict. It is safe to repeat, and throws if a cancel or a lapse came first. */
export async function completeRun(services: Services, { run }: Leased, status: RunResult['status']): Promise<void> {
  const end = await endRun(services, run, { status });
  if (end?.result.message !== undefined) throw new LeaseEndedError(end);
}

/**
 * Ends the run at once. The service cannot reach the CLI, which learns of the cancel when its next upload is refused.
 */
export async function cancelPulumiCliRun(services: Services, run: RunRecord): Promise<void> {
  await endRun(services, run, CANCELLED);
}

/**
 * Handles a wake-up of a Pulumi CLI run, which is all that the coordinator does for one. It ends the run if that has
 * been cancelled, or if the wake-up is the timer of a lease that was not renewed. The last timer arrives after the end,
 * and deletes the uploads.
 */
export async function tendPulumiCliRun(services: Services, run: RunRecord, { timer }: WakeMessage): Promise<void> {
  // A timer does not repeat `commitEnd`, which would announce the end again for each renewal of the lease. If
  // `commitEnd` was cut off, the sweeper sends a wake-up that has no timer.
  if (run.end && timer) return discardUploads(services.store, run);
  const isDue = (progress?: Progress): boolean =>
    timer !== undefined && (progress?.lease?.term ?? timer.id) === timer.id;
  const end = await (run.cancel ? endRun(services, run, CANCELLED) : endRun(services, run, LAPSED, isDue));
  if (end) await discardUploads(services.store, run);
  if (end || timer) return;
  // The sweeper woke a run that is still going, so its timer may have been lost. It gets a new one.
  const { progress } = await readTip(services.store, run.id);
  await setLapse(services, run.id, progress?.lease?.term ?? services.clock.randomId());
}
