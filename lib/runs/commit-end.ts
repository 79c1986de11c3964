// The second half of ending a run, which makes the end in its last journal entry take effect: it moves the stack's
// pointer to the new checkpoint, frees the lock, and tells whoever waits. (coordinator/prepare-end.ts is the first
// half.)
//
// Anyone may do this, any number of times. The run leaves the sweeper's list of active runs last of all, so if this is
// cut off, the sweeper has it done again.

import type { TicketAddress } from '../model/steps.ts';
import { underName } from '../stacks/operations/rename.ts';
import { knownOutcome, outcomeAfter } from '../stacks/outcome.ts';
import { PreviewList } from '../store/previews.ts';
import type { RunEnd, RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import { applyHeldChange } from './held-config.ts';
import { announceEnd } from './outbox.ts';
import { whyStale } from './plans.ts';
import type { Services } from './services.ts';

/** Older proposals leave the list, and can still be approved by their ids. */
const MAX_LISTED_PROPOSALS = 20;

export async function commitEnd({ store, observer }: Services, run: RunRecord, end: RunEnd): Promise<void> {
  if (!run.end) {
    await store.runs.setEnd(run.id, end);
    observer.log('info', 'the run has ended', { runId: run.id, status: end.result.status, counts: end.result.counts });
    observer.count({ RunsFinished: 1, RunsFailed: Number(end.result.status === 'failed') });
  }
  if (!run.readOnly) {
    // This write is made even if it changes nothing, because `joinQueue` relies on its raising the stack's revision.
    const stack = await store.stacks.change(run.stackId, (before) => stackAfterRun(before, run, end));
    if (end.commit?.rename || end.commit?.remove) await store.stacks.releaseName(run.stack);
    if (end.commit)
      await store.stacks.recordHistory(
        run.stackId,
        { id: run.id, endedAtMs: end.result.atMs },
        end.commit.checkpoint?.key,
      );
    else await store.open(PreviewList).add(run);
    if (end.commit) await noteOnPlan(store, run, end);
    if (stack.queue[0]) await store.wake(stack.queue[0]);
  }
  await announceEnd(store, run, end);
  await store.tickets.deleteMany(spentTickets(run.id, end));
  await store.runs.deactivate(run.id);
}

/** Tells the plan that a run has followed what came of it. */
async function noteOnPlan(store: Services['store'], run: RunRecord, { result }: RunEnd): Promise<void> {
  const plan = run.follows && (await store.runs.get(run.follows));
  if (plan && plan.stackId === run.stackId)
    await store.runs.noteApplied(plan.id, { run: run.id, status: result.status });
}

/** The stack's record with the run's end applied. The pointer moves and the lock is freed in this one write. */
function stackAfterRun(before: StackRecord, run: RunRecord, end: RunEnd): StackRecord {
  const { commit, proposal, result } = end;
  const queue = before.queue.filter((id) => id !== run.id);
  // A run that does not hold the lock either never had it, or has been committed already.
  if (before.queue[0] !== run.id) return { ...before, queue };
  const stack = { ...before, importing: undefined };
  if (proposal && !whyStale(proposal, stack))
    return { ...stack, queue, proposals: [...(stack.proposals ?? []), run.id].slice(-MAX_LISTED_PROPOSALS) };
  if (!commit) return { ...stack, queue };
  const { checkpoint, watched, rename, remove, held, deployed, recordedDrift, files } = commit;
  return {
    ...(held ? applyHeldChange(stack, held, result.atMs) : stack),
    // A new version makes every proposal stale.
    ...(checkpoint && {
      checkpoint: checkpoint.key,
      version: checkpoint.version,
      state: checkpoint.state,
      managed:
        checkpoint.managed === undefined ? undefined : { version: checkpoint.version, filter: checkpoint.managed },
      proposals: undefined,
    }),
    ...(rename && underName(stack, rename)),
    ...(remove && { removed: { atMs: result.atMs, by: run.author } }),
    ...(deployed !== undefined && { deployed: deployed ?? undefined }),
    ...(recordedDrift && { recordedDrift: recordedDrift.length > 0 ? recordedDrift : undefined }),
    ...(files !== undefined && { files: files ?? undefined }),
    queue,
    watched,
    lastRun: run.id,
    outcome: outcomeAfter(knownOutcome(stack), run, end),
  };
}

/** The run's tickets whose records can be deleted: all but those that are watched for a late result. */
function spentTickets(runId: string, { ticketCounts, commit }: RunEnd): TicketAddress[] {
  const all = Object.entries(ticketCounts).flatMap(([pool, count]) =>
    Array.from({ length: count }, (_, index) => ({ pool, runId, ticket: index + 1 })),
  );
  const watched = (commit?.watched ?? []).filter((each) => each.runId === runId);
  return all.filter(({ pool, ticket }) => !watched.some((each) => each.pool === pool && each.ticket === ticket));
}
