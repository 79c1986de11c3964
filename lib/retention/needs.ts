// What a stack still needs of its past.
//
// Clean-up decides from a record that may have changed since. That is safe, because whatever a stack has stopped
// needing it never needs again. The one exception is an old plan that a run sets out to follow, and that run writes to
// the plan's own record, which makes `RunStore.condemn` fail.
import { DAY_MS, PLAN_DAYS, type Retention } from '../model/retention.ts';
import { configuredRuns, newestWithProgram } from '../runs/past-programs.ts';
import { historyRows, isErasedVersion, versionOfKey } from '../stacks/history.ts';
import { Outbox } from '../store/outbox.ts';
import type { RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { TriggerStore } from '../store/triggers.ts';

/** More than the clocks of two functions can disagree by. */
const SKEW_MS = 60 * 60 * 1000;

/** The runs that the service is still at work on. */
export interface Unfinished {
  active: RunRecord[];
  /** The trigger function has yet to hear that these have ended. */
  unannounced: Set<string>;
  /** A notice of these has yet to be delivered. */
  undelivered: Set<string>;
}

export interface Needs {
  stack: StackRecord;
  /** What has happened since this time stays. */
  sinceMs: number;
  /** So do the plans that were saved since this one. */
  plansSinceMs: number;
  /** These stay however old they are. */
  runs: Set<string>;
}

/** A run joins the outbox before it leaves the active list, so this order misses none. */
export async function readUnfinished(store: Store): Promise<Unfinished> {
  const ids = await store.runs.activeIds();
  const active = await store.runs.getMany(ids);
  const found = new Set(active.map(({ id }) => id));
  // A submission can outlast the erasure of its stack, and then lists a run that is gone.
  for (const id of ids) if (!found.has(id)) await store.runs.deactivate(id);
  const unfinished: Unfinished = { active, unannounced: new Set(), undelivered: new Set() };
  for await (const job of store.open(Outbox).jobs()) {
    if (job.kind !== 'stack') unfinished[job.kind === 'run' ? 'unannounced' : 'undelivered'].add(job.runId);
  }
  return unfinished;
}

/** A version counts from when it was replaced: the one that was current until yesterday is the one to roll back to. */
async function versionAt(store: Store, stack: StackRecord, atMs: number): Promise<number> {
  for await (const { checkpoint } of historyRows(store, stack, new Date(atMs).toISOString()))
    if (checkpoint) return versionOfKey(checkpoint);
  return 0;
}

async function namedRuns(store: Store, stack: StackRecord): Promise<(string | undefined)[]> {
  const [{ launch, proposals }, [drift], waiting] = await Promise.all([
    store.open(TriggerStore).get(stack.id),
    store.open(TriggerStore).driftOf([stack.id]),
    store.runs.getMany([...stack.queue, ...(stack.proposals ?? [])]),
  ]);
  return [
    stack.lastRun,
    stack.deployed?.runId,
    ...stack.watched.map(({ runId }) => runId),
    ...waiting.flatMap(({ id, follows }) => [id, follows]),
    ...Object.values(proposals),
    launch?.runId,
    launch?.basedOn,
    drift?.run,
  ];
}

/** It also marks the versions that are past retention, so that nobody is shown one that is half erased. */
export async function settleNeeds(
  store: Store,
  stack: StackRecord,
  { retention, nowMs, unfinished }: { retention: Retention; nowMs: number; unfinished: Unfinished },
): Promise<Needs> {
  const active = unfinished.active.filter(({ stackId }) => stackId === stack.id);
  // A run in progress may still read the version that was current when it was submitted.
  const sinceMs = Math.min(nowMs - retention.days * DAY_MS, ...active.map(({ createdAtMs }) => createdAtMs - SKEW_MS));
  const [named, { succeeded, failed }] = await Promise.all([namedRuns(store, stack), configuredRuns(store, stack)]);
  // Their config stands in for a stack file that is gone.
  const configured = [succeeded ?? [], failed ?? []].flat();
  const ids = [...named, ...configured.map(({ id }) => id), ...active.flatMap(({ id, follows }) => [id, follows])];
  const runs = new Set(ids.flatMap((id) => id ?? []));
  let oldestVersion = Math.min(
    stack.version - retention.versions + 1,
    ...configured.flatMap(({ end }) => end?.commit?.checkpoint?.version ?? []),
  );
  const isNews = (): boolean => oldestVersion > (stack.oldestVersion ?? 1);
  if (isNews()) oldestVersion = Math.min(oldestVersion, await versionAt(store, stack, sinceMs));
  // One version can always be rolled back to. It and the runs since then have the pins of all the state's plugins.
  if (isNews()) oldestVersion = Math.min(oldestVersion, (await newestWithProgram(store, stack)) ?? oldestVersion);
  const needs = { stack, sinceMs, plansSinceMs: nowMs - PLAN_DAYS * DAY_MS, runs };
  if (!isNews()) return needs;
  await store.stacks.change(stack.id, (now) =>
    now.erased || (now.oldestVersion ?? 1) >= oldestVersion ? undefined : { ...now, oldestVersion },
  );
  return { ...needs, stack: { ...stack, oldestVersion } };
}

export function isPastRetention(run: RunRecord, { stack, sinceMs, plansSinceMs, runs }: Needs): boolean {
  const { end, decision, followedAtMs = 0, awaitedAtVersion = -1 } = run;
  if (!end || runs.has(run.id)) return false;
  const { result, commit, proposal } = end;
  if (Math.max(result.atMs, decision?.atMs ?? 0, followedAtMs) >= sinceMs) return false;
  if (commit?.checkpoint) return isErasedVersion(stack, commit.checkpoint.version);
  // A proposal can be approved until the stack has a new version, even one that has left the stack's list.
  if ((proposal && !decision && proposal.version >= stack.version) || awaitedAtVersion >= stack.version) return false;
  // Nobody has a file for the plan of a preview that a trigger or the pulumi CLI made.
  const savedPlan = run.readOnly && result.status === 'succeeded' && run.cause === undefined && !run.outside;
  return !savedPlan || result.atMs < plansSinceMs;
}
