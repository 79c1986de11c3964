// Removes a stack whose time to live has passed, once it holds nothing. This follows from the stack's record and not
// from the end of one run, so it also covers a destroy that was approved later, and a stack that was never deployed.
import { stableId } from '../encoding/hashes.ts';
import { scopeOf } from '../model/access.ts';
import { type RunRequest, withoutProgram } from '../model/runs.ts';
import { RunConflictError, submitRun } from '../runs/submit.ts';
import { AuditLog, newAuditKey } from '../store/audit.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import type { Trigger, TriggerRecord } from '../store/triggers.ts';

/** The trigger that now asks for the stack's removal, if any does. */
function triggerToRemove(stack: StackRecord, { triggers, launch, waiting }: TriggerRecord): Trigger | undefined {
  const { resourceCount = 0, inDoubtCount = 0 } = stack.state ?? {};
  const isBusy = launch !== undefined || waiting.length > 0 || stack.queue.length > 0;
  if (isBusy || stack.freeze || stack.deployed || resourceCount + inDoubtCount > 0) return undefined;
  return triggers.find(({ spec, nextAtMs }) => spec.on === 'ttl' && spec.remove && nextAtMs === undefined);
}

/**
 * This is safe to repeat, since there is one run for each version of the stack. That run looks at the whole state under
 * the lock, and refuses a stack that has any record left.
 */
export async function removeIfExpired(
  store: Store,
  stack: StackRecord,
  record: TriggerRecord,
  nowMs: number,
): Promise<void> {
  const trigger = triggerToRemove(stack, record);
  if (!trigger) return;
  const id = `auto-${stableId(stack.id, trigger.id, stack.version, 'remove')}`;
  const { author, coauthors, name } = trigger;
  const cause = `trigger ${name}: the time to live has passed`;
  const request: RunRequest = {
    ...withoutProgram({ kind: 'remove-stack', force: false }),
    expectedVersion: stack.version,
  };
  try {
    const { createdAtMs: atMs } = await submitRun(store, { id, stack, request, author, coauthors, cause, nowMs });
    const entry = { atMs, user: author, action: 'run.submit', target: scopeOf(stack.name) };
    await store.open(AuditLog).record({ ...entry, detail: `remove-stack ${id}, by ${cause}` }, newAuditKey(atMs, id));
  } catch (error) {
    // The stack has been frozen since it was read. Lifting the freeze has it looked at again.
    if (!(error instanceof RunConflictError)) throw error;
  }
}
