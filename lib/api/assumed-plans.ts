// Checks that a caller may have a preview assume the plans of other runs.
import type { Role } from '../model/access.ts';
import type { Access } from '../model/isolation.ts';
import { noSuchRun } from '../model/retention.ts';
import type { RunRequest } from '../model/runs.ts';
import { accessToAssume, plansOutputs } from '../runs/assumed-plans.ts';
import type { RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Call } from './call.ts';
import { HttpError } from './errors.ts';
import { demand } from './guard.ts';

/**
 * A caller may assume only a preview that it could have made itself. One that was made with more rights may have put a
 * secret variable in its outputs, and a preview that assumed it could print that.
 */
export const roleToAssume = ({ previewOnly }: RunRecord): Role => (previewOnly ? 'plan' : 'deploy');

export async function planToAssume(call: Call, id: string): Promise<RunRecord> {
  const run = await call.store.runs.get(id);
  if (!run) throw new HttpError(404, noSuchRun(id));
  demand(call, roleToAssume(run), (await call.store.stacks.get(run.stackId)).name);
  return run;
}

/** Gives the most access that the run may have, or undefined if it assumes nothing. */
export async function checkAssumed(call: Call, stack: StackRecord, request: RunRequest): Promise<Access | undefined> {
  if (!request.assumes) return undefined;
  if (!plansOutputs(request.work))
    throw new HttpError(400, 'Only the preview of an `up` or a `destroy` can assume the plans of other stacks.');
  return accessToAssume(call.store, stack, await Promise.all(request.assumes.map((id) => planToAssume(call, id))));
}
