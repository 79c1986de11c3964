// What follows a run's last journal entry. Anyone may do it, any number of times. The active row goes last,
// so until all of it is done the sweeper has it done again.
import type { TicketAddress } from '../model/steps.ts';
import { underName } from '../stacks/operations/rename.ts';
import type { RunEnd, RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import { applyHeldChange } from './held-config.ts';
import { announceEnd } from './outbox.ts';
import { whyStale } from './plans.ts';
import type { Services } from './services.ts';

/** Older proposals leave the list, and can still be approved by their ids. */
const MAX_LISTED_PROPOSALS = 20;

function afterRun(stack: StackRecord, run: RunRecord, { commit, proposal, result }: RunEnd): StackRecord {
  const queue = stack.queue.filter((id) => id !== run.id);
  if (stack.queue[0] !== run.id) return { ...stack, queue };
  if (proposal && !whyStale(proposal, stack))
    return { ...stack, queue, proposals: [...(stack.proposals ?? []), run.id].slice(-MAX_LISTED_PROPOSALS) };
  if (!commit) return { ...stack, queue };
  const { checkpoint, watched, rename, remove, held, deployed } = commit;
  return {
    ...(held ? applyHeldChange(stack, held, result.atMs) : stack),
    // A new version makes every proposal stale.
    ...(checkpoint && {
      checkpoint: checkpoint.key,
      version: checkpoint.version,
      state: checkpoint.state,
      proposals: undefined,
    }),
    ...(rename && underName(stack, rename)),
    ...(remove && { removed: { atMs: result.atMs, by: run.author } }),
    ...(deployed !== undefined && { deployed: deployed ?? undefined }),
    queue,
    watched,
    lastRun: run.id,
  };
}

function spentTickets(runId: string, { ticketCounts, commit }: RunEnd): TicketAddress[] {
  const all = Object.entries(ticketCounts).flatMap(([pool, count]) =>
    Array.from({ length: count }, (_, index) => ({ pool, runId, ticket: index + 1 })),
  );
  const watched = (commit?.watched ?? []).filter((each) => each.runId === runId);
  return all.filter(({ pool, ticket }) => !watched.some((each) => each.pool === pool && each.ticket === ticket));
}

export async function commitEnd({ store, observer }: Services, run: RunRecord, end: RunEnd): Promise<void> {
  if (!run.end) {
    await store.runs.setEnd(run.id, end);
    observer.log('info', 'the run has ended', { runId: run.id, status: end.result.status, counts: end.result.counts });
    observer.count({ RunsFinished: 1, RunsFailed: Number(end.result.status === 'failed') });
  }
  if (!run.readOnly) {
    // This write always raises the revision, which stops a join that read the run before its end was set.
    const stack = await store.stacks.change(run.stackId, (before) => afterRun(before, run, end));
    if (end.commit?.rename || end.commit?.remove) await store.stacks.releaseName(run.stack);
    if (end.commit)
      await store.stacks.recordHistory(
        run.stackId,
        { id: run.id, endedAtMs: end.result.atMs },
        end.commit.checkpoint?.key,
      );
    if (stack.queue[0]) await store.wake(stack.queue[0]);
  }
  await announceEnd(store, run, end);
  await store.tickets.deleteMany(spentTickets(run.id, end));
  await store.runs.deactivate(run.id);
}
