// Runs that replace the checkpoint or the stack's name without the engine. Each is one journal entry, its last.
import { summarize } from '../engine/fold.ts';
import type { RunEvent } from '../model/events.ts';
import type { StateOperation } from '../model/runs.ts';
import { proposalEnd } from '../runs/proposals.ts';
import type { Services } from '../runs/services.ts';
import { editStack } from '../stacks/operations/edit.ts';
import { importState } from '../stacks/operations/import.ts';
import type { RunEnd } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import { approvalRule } from './admission.ts';
import type { OpenRun } from './start-engine.ts';

export async function runStateOperation(
  { store, clock }: Services,
  open: OpenRun,
  stack: StackRecord,
  work: StateOperation,
): Promise<{ events: RunEvent[]; end: RunEnd }> {
  const { run, cipher } = open;
  const context = { store, run, stack, cipher, nowMs: clock.nowMs() };
  const done = await (work.kind === 'import-state' ? importState(context, work) : editStack(context, work));
  const { deployment, rename, remove, counts = {}, notes = [] } = done;
  const atMs = clock.nowMs();
  const events = notes.map((diagnostic): RunEvent => ({ type: 'diagnostic', atMs, diagnostic }));
  const changed = Boolean(deployment || rename || remove);
  const rule = approvalRule(open, stack);
  if (changed && (rule === 'all' || (rule && done.destructive)))
    return { events, end: proposalEnd(run, stack, { atMs, counts, changed }) };
  const version = stack.version + 1;
  const checkpoint = deployment && {
    key: await store.checkpoints.write(stack.id, version, deployment),
    version,
    state: summarize(deployment, atMs),
  };
  const overruled =
    changed && done.overrulesProgram && stack.deployed ? { ...stack.deployed, partial: true } : undefined;
  const deployed = changed && !done.keepsProgram ? null : overruled;
  const commit = { checkpoint, watched: stack.watched, rename, remove, deployed };
  return { events, end: { result: { status: 'succeeded', atMs, counts, changed }, commit, ticketCounts: {} } };
}
