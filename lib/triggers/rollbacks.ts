// A value can still be waiting for its run when a rollback overtakes it, as while the stack is frozen.
import { isDeepStrictEqual } from 'node:util';
import { UserError } from '../model/diagnostics.ts';
import { own } from '../model/values.ts';
import { loadRequest } from '../runs/requests.ts';
import { stackCipher } from '../stacks/create.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import type { Automation } from '../store/triggers.ts';
import { isWaiting } from './intake.ts';

/** True if the last deployment was a rollback, and a value that came before it still waits. */
export async function wouldUndoRollback(
  store: Store,
  stack: StackRecord,
  { values, reads }: Automation,
): Promise<boolean> {
  const waiting = values.filter(isWaiting);
  const run = waiting.length > 0 && stack.deployed && (await store.runs.get(stack.deployed.runId));
  if (!run || run.createdAtMs < reads.deployedAtMs) return false;
  const older = waiting.filter(({ receivedAtMs }) => receivedAtMs <= run.createdAtMs);
  if (older.length === 0) return false;
  try {
    const { ignoreOverrides = false, config } = await loadRequest(store, await stackCipher(store, stack), run);
    return ignoreOverrides && older.some(({ key, value }) => !isDeepStrictEqual(own(config, key), value));
  } catch (error) {
    // The launch needs the same request, and says what is wrong with it.
    if (error instanceof UserError) return false;
    throw error;
  }
}
