// Ending a run of the pulumi CLI. Whatever the cause, the last state that it sent is committed.
import type { RunEvent } from '../../model/events.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { PULUMI_CLI_LEASE_SECONDS } from '../../model/limits.ts';
import type { WakeMessage } from '../../model/messages.ts';
import type { RunResult } from '../../model/runs.ts';
import type { RunEnd, RunRecord } from '../../store/runs.ts';
import { commitEnd } from '../commit-end.ts';
import type { Services } from '../services.ts';
import { type Leased, LeaseEndedError, setLapse } from './lease.ts';
import { advance, type Entry, type Progress, readTip } from './progress.ts';
import { discardUploads, readUpload } from './uploads.ts';

/** One with no message is the CLI's own verdict. */
type Outcome = Pick<RunResult, 'status' | 'message'>;

const AFTERMATH =
  'The last state that the pulumi CLI sent is recorded, and the steps that it had under way are pending operations there.';
const CANCELLED: Outcome = { status: 'cancelled', message: `The update was cancelled. ${AFTERMATH}` };
const LAPSED: Outcome = {
  status: 'failed',
  message: `The update's lease lapsed, since it was not renewed for ${PULUMI_CLI_LEASE_SECONDS} seconds. ${AFTERMATH}`,
};

/** While the run has no end it holds the lock, so the stack's version is still the one that it began from. */
async function commitOf({ store }: Services, run: RunRecord, { upload }: Progress): Promise<RunEnd['commit']> {
  const stack = await store.stacks.get(run.stackId);
  if (!upload) return { watched: stack.watched };
  const version = stack.version + 1;
  const key = await store.checkpoints.write(stack.id, version, await readUpload(store, upload.key));
  return { checkpoint: { key, version, state: upload.state }, watched: stack.watched, deployed: null };
}

async function lastEntry(services: Services, run: RunRecord, outcome: Outcome, progress?: Progress): Promise<Entry> {
  const counts = progress?.tally?.counts ?? {};
  const changed = progress?.upload !== undefined || Object.keys(counts).some((action) => action !== 'same');
  const result = { ...outcome, atMs: services.clock.nowMs(), counts, changed };
  if (!progress) return { progress: { v: FORMAT_VERSION, end: { result, ticketCounts: {} } } };
  const commit = run.readOnly ? undefined : await commitOf(services, run, progress);
  const summary: RunEvent = {
    type: 'summary',
    atMs: result.atMs,
    pass: run.readOnly ? 'plan' : 'apply',
    succeeded: outcome.status === 'succeeded',
    counts,
    outputs: {},
  };
  return { progress: { ...progress, end: { result, commit, ticketCounts: {} } }, events: [summary] };
}

/**
 * Ends the run if `applies` still says so, and gives the end that stands, which may be an earlier one.
 * With an end, the lock is free when this returns.
 */
export async function endRun(
  services: Services,
  run: RunRecord,
  outcome: Outcome,
  applies: (progress: Progress | undefined) => boolean = () => true,
): Promise<RunEnd | undefined> {
  const progress = await advance(services, run.id, await readTip(services.store, run.id), (before) =>
    applies(before) ? lastEntry(services, run, outcome, before) : undefined,
  );
  if (progress?.end) await commitEnd(services, run, progress.end);
  return progress?.end;
}

/** Safe to repeat. Throws if a cancel or a lapse came first. */
export async function completeRun(services: Services, { run }: Leased, status: RunResult['status']): Promise<void> {
  const end = await endRun(services, run, { status });
  if (end?.result.message !== undefined) throw new LeaseEndedError(end);
}

/** Nothing reaches the CLI, so there are no steps to wait for: it learns when its next upload is refused. */
export async function cancelPulumiCliRun(services: Services, run: RunRecord): Promise<void> {
  await endRun(services, run, CANCELLED);
}

/** The coordinator's whole part in such a run. A lease's last wake-up comes after the end, and clears up. */
export async function tendPulumiCliRun(services: Services, run: RunRecord, { timer }: WakeMessage): Promise<void> {
  // If its finish broke off, the sweeper says so. Finishing for every spent timer would announce the end again.
  if (run.end && timer) return discardUploads(services.store, run);
  const isDue = (progress?: Progress): boolean =>
    timer !== undefined && (progress?.lease?.term ?? timer.id) === timer.id;
  const end = await (run.cancel ? endRun(services, run, CANCELLED) : endRun(services, run, LAPSED, isDue));
  if (end) await discardUploads(services.store, run);
  if (end || timer) return;
  const { progress } = await readTip(services.store, run.id);
  await setLapse(services, run.id, progress?.lease?.term ?? services.clock.randomId());
}
