// What an admin may ask of clean-up: a retention, and the erasure of a removed stack.
import { isDeepStrictEqual } from 'node:util';
import type { RetentionInfo } from '../contract/admin.ts';
import { DEFAULT_RETENTION, type Retention } from '../model/retention.ts';
import { RunConflictError } from '../runs/submit.ts';
import { CleanupStore } from '../store/cleanup.ts';
import type { Store } from '../store/store.ts';
import { markErased } from './erase.ts';

/** There is a limit because all pending erasures are listed in one record. */
const MAX_ERASURES = 1000;

/** Returns the retention that is replaced. A round of clean-up that is under way stops, and a new one begins. */
export async function setRetention(store: Store, retention: Retention | undefined): Promise<Retention | undefined> {
  let before = retention;
  await store.open(CleanupStore).change((cleanup) => {
    if (isDeepStrictEqual(cleanup.retention, retention)) return undefined;
    before = cleanup.retention;
    return { ...cleanup, retention, pass: undefined, last: undefined };
  });
  return before;
}

/**
 * Sets the default retention if nobody has used the installation yet, and says whether it did. Call this before the
 * first token is registered. An installation that an earlier release set up has a token or some trace of use, and so
 * goes on keeping everything.
 */
export async function startRetention(store: Store, nowMs: number): Promise<boolean> {
  if (await store.open(CleanupStore).hasBeenUsed()) return false;
  // There is nothing to erase yet, so the first round can wait for a day.
  const { retention } = await store
    .open(CleanupStore)
    .change((cleanup) =>
      cleanup.revision === 0 ? { ...cleanup, retention: DEFAULT_RETENTION, last: { startedAtMs: nowMs } } : undefined,
    );
  return retention !== undefined;
}

export async function retentionInfo(store: Store): Promise<RetentionInfo> {
  const { retention = null, pass: round, last, erasures } = await store.open(CleanupStore).get();
  const stacks = await Promise.all(erasures.map(({ stackId }) => store.stacks.read(stackId)));
  return {
    retention,
    cleaningSinceMs: round?.startedAtMs,
    cleanedAtMs: last?.startedAtMs,
    problem: last?.problem,
    erasing: stacks.flatMap((stack) => (stack?.erased ? [stack.name] : [])),
  };
}

/** Once this returns, the stack's secrets can no longer be read. The cleaner erases the rest later. Safe to repeat. */
export async function eraseStack(store: Store, stackId: string, nowMs: number): Promise<void> {
  await store.open(CleanupStore).change((cleanup) => {
    const others = cleanup.erasures.filter((each) => each.stackId !== stackId);
    if (others.length >= MAX_ERASURES)
      throw new RunConflictError(`${MAX_ERASURES} stacks are being erased`, 'Try again in a few minutes.');
    return { ...cleanup, erasures: [...others, { stackId, atMs: nowMs }] };
  });
  await markErased(store, stackId, await store.runs.getMany(await store.runs.activeIds()));
}
