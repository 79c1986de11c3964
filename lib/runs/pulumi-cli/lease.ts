// The lease under which the pulumi CLI holds a stack's lock. The CLI shows the lease's token with each call, and must
// keep renewing it. This has nothing to do with a coordinator's lease on a run.

import { randomBytes } from 'node:crypto';
import type { EngineEvent } from '../../contract/pulumi-updates.ts';
import { sha256Of } from '../../encoding/hashes.ts';
import { UserError } from '../../model/diagnostics.ts';
import { PULUMI_CLI_LEASE_SECONDS } from '../../model/limits.ts';
import type { RunEnd, RunRecord } from '../../store/runs.ts';
import type { Store } from '../../store/store.ts';
import type { Services } from '../services.ts';
import { takeBatch } from './events.ts';
import { advance, type Entry, type Progress, readTip, type Tip } from './progress.ts';

/** A run whose lease token the caller has shown. The run may have ended. */
export interface Leased {
  run: RunRecord;
  tip: Tip;
}

/** The run is over, so the lease allows nothing any more. */
export class LeaseEndedError extends UserError {
  constructor({ result }: RunEnd) {
    super(result.message ?? `The update has already ended (${result.status}).`);
  }
}

export const newLeaseToken = (): string => `upl_${randomBytes(32).toString('hex')}`;

/** Undefined unless `token` is the lease token of that run. */
export async function findLeased(store: Store, runId: string, token: string): Promise<Leased | undefined> {
  const run = await store.runs.get(runId);
  const tip = run?.outside && (await readTip(store, runId));
  return tip?.progress?.lease?.tokenHash === sha256Of(token) && run ? { run, tip } : undefined;
}

/**
 * Sends the delayed wake-up that ends the run unless its lease has a new term by then. SQS never delivers early, so no
 * two clocks are compared. If the wake-up is lost, the sweeper has the coordinator send another.
 */
export async function setLapse({ store, clock, pace }: Services, runId: string, term: string): Promise<void> {
  await store.wake(runId, { id: term, beats: [] }, PULUMI_CLI_LEASE_SECONDS);
  await store.runs.postpone(runId, clock.nowMs() + PULUMI_CLI_LEASE_SECONDS * 1000 + pace.sweepMs);
}

/** Appends to a run that has begun. Throws if it has ended. */
export async function advanceLeased(
  services: Services,
  { run, tip }: Leased,
  decide: (progress: Progress) => Promise<Entry> | Entry | undefined,
): Promise<void> {
  const progress = await advance(services, run.id, tip, (before) => before && decide(before));
  if (progress?.end) throw new LeaseEndedError(progress.end);
}

/** Begins a new term. The token stays the same, so the CLI loses nothing if the answer never reaches it. */
export async function renewLease(services: Services, leased: Leased): Promise<void> {
  const term = services.clock.randomId();
  await advanceLeased(services, leased, async (progress) => {
    await setLapse(services, leased.run.id, term);
    return { progress: { ...progress, lease: progress.lease && { ...progress.lease, term } } };
  });
}

/** Records a batch of the CLI's events. A preview makes no calls, so only its summary is kept. */
export function recordEvents(services: Services, leased: Leased, batch: EngineEvent[]): Promise<void> {
  const wanted = leased.run.readOnly ? batch.filter((event) => event.summaryEvent) : batch;
  return advanceLeased(services, leased, (progress) => {
    const taken = takeBatch(wanted, progress.tally);
    return taken && { progress: { ...progress, tally: taken.tally }, events: taken.events };
  });
}
