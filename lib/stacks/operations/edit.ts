// The entry point for every state operation except an import: it reads the state, applies one edit, and checks the
// result.
import { isDeepStrictEqual } from 'node:util';
import { indentedList } from '../../display/text.ts';
import type { Deployment } from '../../model/checkpoint.ts';
import { UserError } from '../../model/diagnostics.ts';
import { NewerFormatError } from '../../model/formats.ts';
import type { StateEdit } from '../../model/state-operations.ts';
import { integrityProblems } from '../../state/integrity.ts';
import type { OperationContext, OperationResult } from './operation.ts';
import { deleteRecords, protectRecords, renameRecord } from './record-edits.ts';
import { editDamaged, removeStack, restoreStack } from './removal.ts';
import { renameStack } from './rename.ts';

function edit(
  context: OperationContext,
  before: Deployment,
  work: StateEdit,
): Promise<OperationResult> | OperationResult {
  switch (work.kind) {
    case 'rename-stack':
      return renameStack(context, before, work.to);
    case 'remove-stack':
      return removeStack(context, before, work.force);
    case 'restore-stack':
      return restoreStack(context, before, work.to);
    case 'state-delete':
      return { ...deleteRecords(before, work), destructive: true };
    case 'state-protect':
      return { ...protectRecords(before, work), destructive: false, keepsProgram: true, overrulesProgram: true };
    case 'state-unprotect':
      return { ...protectRecords(before, work), destructive: true, keepsProgram: true };
    case 'state-rename':
      // This is destructive because, until the program is changed too, the next `up` deletes the renamed resource.
      return { ...renameRecord(before, context.cipher, work), destructive: true };
  }
}

/** An edit may be a step in mending a flawed state, so it need not leave a sound one. It must only add no new flaw. */
export function checkIntegrity(before: Deployment, after: Deployment): void {
  const problems = integrityProblems(after);
  if (problems.length === 0) return;
  const earlier = integrityProblems(before);
  // A rename rewords the flaws that were already there. It keeps every record, so in that case only their number
  // counts.
  if (after.resources.length === before.resources.length && problems.length <= earlier.length) return;
  const known = new Set(earlier);
  const added = problems.filter((problem) => !known.has(problem));
  if (added.length > 0)
    throw new UserError('This edit would damage the state', `It was not made:${indentedList(added)}`);
}

export async function editStack(context: OperationContext, work: StateEdit): Promise<OperationResult> {
  const { store, stack, nowMs } = context;
  let before: Deployment;
  try {
    before = await store.checkpoints.read(stack.checkpoint);
  } catch (error) {
    if (!(error instanceof UserError) || error instanceof NewerFormatError) throw error;
    return editDamaged(context, work, error);
  }
  const { deployment = before, ...done } = await edit(context, before, work);
  if (!done.rename && !done.remove && isDeepStrictEqual(deployment, before)) return done;
  checkIntegrity(before, deployment);
  const manifest = { ...deployment.manifest, time: new Date(nowMs).toISOString() };
  return { ...done, deployment: { ...deployment, manifest } };
}
