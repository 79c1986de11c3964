// Erases a run or a removed stack. The record that leads to something is always erased after the thing itself, so the
// work can be cut off at any call and picked up again later.

import pLimit from 'p-limit';
import { formatStackName } from '../model/names.ts';
import { RunConflictError } from '../runs/submit.ts';
import { CleanupStore } from '../store/cleanup.ts';
import { PlanStore } from '../store/plans.ts';
import type { VersionedObject } from '../store/ports.ts';
import { PreviewList } from '../store/previews.ts';
import { RequestStore, requestAt } from '../store/requests.ts';
import type { RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { TriggerStore } from '../store/triggers.ts';
import { WrittenFileStore } from '../store/written-files.ts';
import type { Unfinished } from './needs.ts';

/** How many entries one step of clean-up takes from a listing, and how many of them it works on at once. */
export const PAGE = 100;
export const AT_ONCE = 8;

/** A run, as found through its request. A request is saved before its run's record, so the requests list every run. */
export interface ListedRun {
  request: VersionedObject;
  /** Absent if the submission broke off, or the run has been erased. */
  run?: RunRecord;
}

export async function withRuns(store: Store, requests: VersionedObject[]): Promise<ListedRun[]> {
  const found = await store.runs.getManyWithCondemned(requests.map(({ key }) => requestAt(key).id));
  const runs = new Map(found.map((run) => [run.id, run]));
  return requests.map((request) => {
    const { id, stackId, requestHash } = requestAt(request.key);
    const run = runs.get(id);
    return { request, run: run?.stackId === stackId && run.requestHash === requestHash ? run : undefined };
  });
}

/** Returns false, and keeps the run, if it has come into use again since it was read. */
export async function eraseRun(store: Store, { request, run }: ListedRun): Promise<boolean> {
  if (run) {
    const { id, stackId, end } = run;
    if (end?.commit) await store.stacks.dropHistory(stackId, { id, endedAtMs: end.result.atMs });
    if (!run.condemned && !(await store.runs.condemn(run))) return false;
    if (!end?.commit) await store.open(PreviewList).drop(run);
    for (const [pool, count] of Object.entries(end?.ticketCounts ?? {})) await store.tickets.erase(pool, id, count);
    await store.journal.erase(id);
    await store.open(PlanStore).erase(stackId, id);
    await store.open(WrittenFileStore).erase(stackId, id);
    await store.runs.erase(id);
  }
  await store.open(RequestStore).erase(request);
  return true;
}

/**
 * Takes away a removed stack's key and variables in one write, which is the point of no return. A restore that joined
 * the stack's queue before this write makes it fail. A restore that comes after it is refused.
 */
export async function markErased(store: Store, stackId: string, active: RunRecord[]): Promise<void> {
  const busy = active.find((run) => run.stackId === stackId && !run.end)?.id;
  await store.stacks.change(stackId, ({ v, id, name, revision, removed, erased, queue }) => {
    if (erased) return undefined;
    const [shown, running = busy] = [formatStackName(name), queue[0]];
    if (!removed) throw new RunConflictError(`${shown} has been restored`, 'Only a removed stack can be erased.');
    if (running) {
      const remedy = `Let it finish, or end it with \`updraft cancel ${running}\`, and try again.`;
      throw new RunConflictError(`Run ${running} of ${shown} is in progress`, remedy);
    }
    const emptied = { version: 0, wrappedKey: '', queue: [], watched: [], settings: {}, environment: [] };
    return { v, id, name, revision, removed, erased: true, ...emptied };
  });
}

/**
 * Erases one page of what is left of a stack that `markErased` has marked. Returns `waiting` while another function
 * still has work to do on the stack.
 */
export async function eraseSomeOf(
  store: Store,
  { id }: StackRecord,
  { active, unannounced }: Unfinished,
): Promise<'done' | 'more' | 'waiting'> {
  const records = store.open(TriggerStore);
  const { triggers, reads } = await records.get(id);
  // The trigger function must dismantle the triggers first, since it needs their record to find the EventBridge rules.
  if (triggers.length + reads.upstreams.length > 0 || active.some(({ stackId }) => stackId === id)) return 'waiting';
  const requests = await store.open(RequestStore).list(id, PAGE);
  const listed = await withRuns(store, requests);
  if (listed.some(({ run }) => run && unannounced.has(run.id))) return 'waiting';
  await pLimit(AT_ONCE).map(listed, (each) => eraseRun(store, each));
  if (requests.length > 0) return 'more';
  await store.open(CleanupStore).eraseStackData(id);
  await store.open(PreviewList).erase(id);
  await records.erase(id);
  return 'done';
}
