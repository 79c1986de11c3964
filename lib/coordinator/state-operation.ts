// Carries out a state operation: a run that replaces the stack's checkpoint or name without the engine, such as
// `state delete` or `stack import`. lib/stacks works out the change. The run has a single journal entry, which is its
// end.

import type { RunEvent } from '../model/events.ts';
import type { StateOperation } from '../model/runs.ts';
import type { Deployed } from '../model/stacks.ts';
import type { StateMove } from '../model/state-operations.ts';
import { proposalEnd } from '../runs/proposals.ts';
import { editStack } from '../stacks/operations/edit.ts';
import { importState } from '../stacks/operations/import.ts';
import type { OperationResult } from '../stacks/operations/operation.ts';
import { managedFilterOf } from '../state/managed-filter.ts';
import { summarize } from '../state/summary.ts';
import type { RunEnd } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import { approvalRule } from './admission.ts';
import type { CoordinatorServices, OpenRun } from './context.ts';
import { checkRename, judgeOperation, policiesOf, refusalOf } from './policies.ts';

export async function runStateOperation(
  services: CoordinatorServices,
  open: OpenRun,
  stack: StackRecord,
  work: Exclude<StateOperation, StateMove>,
): Promise<{ events: RunEvent[]; end: RunEnd }> {
  const { store, clock } = services;
  const { run, cipher } = open;
  const policies = await policiesOf(services, open, stack);
  if (policies && 'to' in work) await checkRename(store, open, policies, work.to);
  const context = { store, run, stack, cipher, nowMs: clock.nowMs(), ambient: services.ambientSettings };
  const done = await (work.kind === 'import-state' ? importState(context, work) : editStack(context, work));
  const { deployment, rename, remove, counts = {}, notes = [] } = done;
  const atMs = clock.nowMs();
  const events = notes.map((diagnostic): RunEvent => ({ type: 'diagnostic', atMs, diagnostic }));
  const changed = Boolean(deployment || rename || remove);
  if (policies && changed && !rename) {
    const judgement = await judgeOperation(
      services,
      open,
      stack,
      policies,
      deployment && !remove ? deployment : undefined,
    );
    const refusal = refusalOf(judgement, run, stack, { atMs, counts });
    // The notes say what was done, which a denied run must not seem to say.
    if (judgement.isDenied) events.length = 0;
    events.push(...judgement.events);
    if (refusal) return { events, end: refusal };
  }
  const rule = approvalRule(open, stack);
  // A proposal keeps nothing of the change. The run that an approval starts works it out again.
  if (changed && (rule === 'all' || (rule && done.destructive)))
    return { events, end: proposalEnd(run, stack, { atMs, counts, changed }) };
  const version = stack.version + 1;
  const checkpoint = deployment && {
    key: await store.checkpoints.write(stack.id, version, deployment),
    version,
    state: summarize(deployment, atMs),
    managed: managedFilterOf(deployment),
  };
  const deployed = changed ? deployedAfter(stack, done) : undefined;
  const commit = { checkpoint, watched: stack.watched, rename, remove, deployed };
  return { events, end: { result: { status: 'succeeded', atMs, counts, changed }, commit, ticketCounts: {} } };
}

/** What becomes of the program that triggers repeat: null forgets it, and undefined leaves it as it is. */
function deployedAfter({ deployed }: StackRecord, done: OperationResult): Deployed | null | undefined {
  if (!done.keepsProgram) return null;
  // A trigger asks for approval before it repeats a program that is marked as partial.
  return done.overrulesProgram && deployed ? { ...deployed, partial: true } : undefined;
}
