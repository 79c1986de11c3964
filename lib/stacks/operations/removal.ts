// Removes and restores stacks. A removal frees the stack's name and keeps everything else until the stack is erased, so
// that it can be restored.

import type { RemovedStack } from '../../contract/history.ts';
import { indentedList } from '../../display/text.ts';
import { type Deployment, emptyDeployment, resourcesInDoubt } from '../../model/checkpoint.ts';
import { type Diagnostic, UserError } from '../../model/diagnostics.ts';
import { displayUrn, formatStackName, type StackName } from '../../model/names.ts';
import { DAY_MS } from '../../model/retention.ts';
import { RESTORABLE_DAYS, type StateEdit } from '../../model/state-operations.ts';
import { isManaged } from '../../state/records.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';
import type { OperationContext, OperationResult } from './operation.ts';
import { takeName } from './rename.ts';

const RESTORABLE_MS = RESTORABLE_DAYS * DAY_MS;

/** As in Pulumi, every record counts, because even the root resource holds outputs that other stacks may read. */
export const hasResources = ({ resources, pending_operations }: Deployment): boolean =>
  resources.length + pending_operations.length > 0;

export async function removeStack(
  { store, stack, nowMs }: OperationContext,
  deployment: Deployment,
  force: boolean,
): Promise<OperationResult> {
  const name = formatStackName(stack.name);
  const left = [
    ...deployment.resources
      .filter(isManaged)
      .map((each) => displayUrn(each.urn) + (each.delete ? ' (an old copy)' : '')),
    ...resourcesInDoubt(deployment).map(({ urn }) => `${displayUrn(urn)} (in doubt)`),
  ];
  if (hasResources(deployment) && !force) {
    const advice = 'Delete them with `updraft destroy`, or pass --force to remove the stack and leave them as they are';
    throw new UserError(
      `${name} still has resources`,
      left.length > 0 ? `${advice}:${indentedList(left)}` : `${advice}.`,
    );
  }
  await store.stacks.noteRemoval(stack, nowMs);
  const notes: Diagnostic[] = [{ severity: 'info', summary: `Removing ${name}` }];
  if (left.length > 0) {
    notes.push({
      severity: 'warning',
      summary: 'Resources stay behind',
      detail: `No stack manages:${indentedList(left)}`,
    });
  }
  return { remove: true, notes, destructive: true };
}

export async function restoreStack(
  context: OperationContext,
  deployment: Deployment,
  to: StackName,
): Promise<OperationResult> {
  const { stack, run } = context;
  const [from, name] = [stack.name, to].map(formatStackName);
  if (!stack.removed) throw new UserError(`${from} is not removed`);
  if (run.createdAtMs > stack.removed.atMs + RESTORABLE_MS) {
    throw new UserError(`${from} was removed more than ${RESTORABLE_DAYS} days ago, and can no longer be restored`);
  }
  const done = await takeName(context, deployment, to, 'Restore the removed one under another name, with --as NAME.');
  const summary = `Restoring ${from}${from === name ? '' : ` as ${name}`}`;
  return { ...done, notes: [{ severity: 'info', summary }, ...(done.notes ?? [])] };
}

/**
 * A stack whose checkpoint cannot be read can still be removed by force, and restored under its own name.
 * Neither writes a version, so the stack keeps pointing at what is left of its state. Any other edit throws `damage`.
 */
export async function editDamaged(
  context: OperationContext,
  work: StateEdit,
  damage: UserError,
): Promise<OperationResult> {
  const unread = ({ notes = [], ...done }: OperationResult): OperationResult => ({
    ...done,
    deployment: undefined,
    notes: [...notes, { severity: 'warning', summary: "The stack's state could not be read", detail: damage.message }],
  });
  if (work.kind === 'remove-stack' && work.force) return unread(await removeStack(context, emptyDeployment(), true));
  if (work.kind === 'restore-stack' && formatStackName(work.to) === formatStackName(context.stack.name))
    return unread(await restoreStack(context, emptyDeployment(), work.to));
  throw damage;
}

function describe({ id, name, removed, state }: StackRecord): RemovedStack[] {
  if (!removed) return [];
  const times = { removedAtMs: removed.atMs, restorableUntilMs: removed.atMs + RESTORABLE_MS };
  return [{ id, name, ...times, removedBy: removed.by, resourceCount: state?.resourceCount ?? 0 }];
}

/** Lists the removed stacks under `prefix` that could still be restored at `atMs`. The latest removal comes first. */
export async function restorableStacks(store: Store, prefix: string, atMs: number): Promise<RemovedStack[]> {
  // A removal is noted shortly before it happens, so the search begins a day early.
  const stacks = await store.stacks.listRemoved(prefix, atMs - RESTORABLE_MS - DAY_MS);
  return stacks
    .flatMap(describe)
    .filter(({ restorableUntilMs }) => restorableUntilMs >= atMs)
    .sort((left, right) => right.removedAtMs - left.removedAtMs);
}
