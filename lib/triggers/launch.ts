// Carries out what dispatch.ts has decided: it submits the run, or holds the values for which there can be no run.
// Every step is safe to repeat.

import { isDeepStrictEqual } from 'node:util';
import { scopeOf } from '../model/access.ts';
import { UserError } from '../model/diagnostics.ts';
import { NewerFormatError } from '../model/formats.ts';
import { coauthorsOf, type RunRequest, type RunWork } from '../model/runs.ts';
import type { TriggerAction } from '../model/triggers.ts';
import { holdValues } from '../runs/held-config.ts';
import { isUnapproved, repeatedRequest } from '../runs/past-programs.ts';
import { rejectRun } from '../runs/proposals.ts';
import { RunConflictError, submitRun } from '../runs/submit.ts';
import { AuditLog, newAuditKey } from '../store/audit.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { type HeldValue, type Launch, TriggerStore } from '../store/triggers.ts';
import { eventValuesOf } from './demands.ts';

const WORK = {
  preview: { kind: 'up', mode: 'preview', options: {} },
  drift: { kind: 'refresh', mode: 'preview', options: {} },
  repair: { kind: 'up', mode: 'plan-and-apply', options: { refresh: true } },
  up: { kind: 'up', mode: 'plan-and-apply', options: {} },
  destroy: { kind: 'destroy', mode: 'plan-and-apply', options: {} },
} satisfies Record<TriggerAction, RunWork>;

/**
 * Copies the `owed` values from the trigger record to the stack's held config. The values are read after the stack's
 * record, and that record is written even if nothing changes. So a slow invocation with older values fails its write
 * and reads again, and cannot undo the work of a faster one.
 */
export async function holdOwedValues(store: Store, stackId: string): Promise<void> {
  const records = store.open(TriggerStore);
  let owed: HeldValue[] = [];
  await store.stacks.change(stackId, async (stack) => {
    owed = (await records.get(stackId)).values.filter((each) => each.owed);
    return holdValues(stack, eventValuesOf(owed));
  });
  const wasHeld = (value: HeldValue): boolean => owed.some((each) => isDeepStrictEqual(each, value));
  await records.change(stackId, (record) => ({
    ...record,
    values: record.values.map((each) => (wasHeld(each) ? { ...each, owed: undefined } : each)),
  }));
}

async function requestFor(
  store: Store,
  stack: StackRecord,
  { action, basedOn, askApproval, eventValues, expectedOutputs }: Launch,
): Promise<RunRequest> {
  const runsHooks = action === 'destroy' && stack.state?.hasDeleteHooks;
  const work = runsHooks ? { ...WORK.destroy, options: { runProgram: true } } : WORK[action];
  const repeated = await repeatedRequest(store, stack, basedOn, work);
  return { ...repeated, askApproval, eventValues, expectedOutputs };
}

function causeOf({ demands, losses }: Launch): string {
  const more = (count: number): string => (count > 1 ? `, the last of ${count}` : '');
  const firings = demands.map(({ trigger, what, count }) => `trigger ${trigger}: ${what}${more(count)}`);
  return [...firings, ...(losses ? [losses] : [])].join('; ');
}

/** Rejects the earlier proposal, so that at most one proposal waits for each action, and it is the newest. */
async function supersede(store: Store, { supersedes, runId }: Launch, atMs: number): Promise<void> {
  const run = supersedes && (await store.runs.get(supersedes));
  if (!run || run.decision) return;
  await rejectRun(store, run, { by: 'updraft', atMs, reason: `Run ${runId} has taken its place.` }).catch((error) => {
    if (!(error instanceof RunConflictError)) throw error;
  });
}

/** Returns `busy` if the stack cannot take the run just now, or a `problem` if waiting would not help. */
export async function submitLaunch(
  store: Store,
  stack: StackRecord,
  launch: Launch,
  nowMs: number,
): Promise<'submitted' | 'busy' | { problem: string }> {
  try {
    await supersede(store, launch, nowMs);
    const [request, author] = [await requestFor(store, stack, launch), launch.demands.at(-1)?.author ?? 'updraft'];
    // A program's author counts if the run applies a part that was left out before, or runs code that nobody has approved.
    const deployer = await store.runs.require(launch.basedOn);
    const unapplied =
      isUnapproved(deployer) || (stack.deployed?.partial && launch.action !== 'destroy') ? [deployer] : [];
    const coauthors = coauthorsOf(author, [...launch.demands, ...unapplied]);
    const run = await submitRun(store, {
      id: launch.runId,
      stack,
      request,
      author,
      coauthors,
      cause: causeOf(launch),
      nowMs,
    });
    if (!run.readOnly) {
      const entry = { atMs: run.createdAtMs, user: run.author, action: 'run.submit', target: scopeOf(run.stack) };
      const detail = `${run.kind} ${run.id}, by ${run.cause}`;
      await store.open(AuditLog).record({ ...entry, detail }, newAuditKey(run.createdAtMs, run.id));
    }
    return 'submitted';
  } catch (error) {
    if (!(error instanceof UserError) || error instanceof NewerFormatError) throw error;
    return error instanceof RunConflictError ? 'busy' : { problem: error.message.slice(0, 500) };
  }
}
