// Works out which of its old runs and versions a stack still needs.
//
// Clean-up decides from a stack record that may have changed since it was read. That is safe, because a stack never
// again needs something that it has stopped needing. The one exception is an old plan that a new run sets out to
// follow. That run writes to the record of the plan's own run, which makes `RunStore.condemn` fail.
import { DAY_MS, PLAN_DAYS, type Retention } from '../model/retention.ts';
import { configuredRuns, newestWithProgram } from '../runs/past-programs.ts';
import { historyRows, isErasedVersion, versionOfKey } from '../stacks/history.ts';
import { Outbox } from '../store/outbox.ts';
import type { RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { TriggerStore } from '../store/triggers.ts';

/** This is more than the clocks of two functions can disagree by. */
const SKEW_MS = 60 * 60 * 1000;

/** The runs that the service is still working on. */
export interface Unfinished {
  active: RunRecord[];
  /** The trigger function has yet to hear that these runs have ended. */
  unannounced: Set<string>;
  /** A notice about each of these runs has yet to be delivered. */
  undelivered: Set<string>;
}

export interface Needs {
  stack: StackRecord;
  /** Whatever has happened since this time is kept. */
  sinceMs: number;
  /** Plans that were saved since this time are kept. */
  plansSinceMs: number;
  /** These runs are kept however old they are. */
  runs: Set<string>;
}

/** An ending run joins the outbox before it leaves the active list, so reading the list first misses no run. */
export async function readUnfinished(store: Store): Promise<Unfinished> {
  const ids = await store.runs.activeIds();
  const active = await store.runs.getMany(ids);
  const found = new Set(active.map(({ id }) => id));
  // A slow submission can finish after its stack was erased, and so put a run on the list that no longer exists.
  for (const id of ids) if (!found.has(id)) await store.runs.deactivate(id);
  const unfinished: Unfinished = { active, unannounced: new Set(), undelivered: new Set() };
  for await (const job of store.open(Outbox).jobs()) {
    if (job.kind !== 'stack') unfinished[job.kind === 'run' ? 'unannounced' : 'undelivered'].add(job.runId);
  }
  return unfinished;
}

/**
 * Returns the version that was current at a time. A version's age counts from when it was replaced, because the version
 * that was current until yesterday is the one that a user would roll back to.
 */
async function versionAt(store: Store, stack: StackRecord, atMs: number): Promise<number> {
  for await (const { checkpoint } of historyRows(store, stack, new Date(atMs).toISOString()))
    if (checkpoint) return versionOfKey(checkpoint);
  return 0;
}

async function namedRuns(store: Store, stack: StackRecord): Promise<(string | undefined)[]> {
  const [{ launch, proposals, triggers }, [drift], [failedCheck], waiting] = await Promise.all([
    store.open(TriggerStore).get(stack.id),
    store.open(TriggerStore).driftOf([stack.id]),
    store.open(TriggerStore).failedChecksOf([stack.id]),
    store.runs.getMany([...stack.queue, ...(stack.proposals ?? [])]),
  ]);
  return [
    stack.lastRun,
    stack.outcome?.status === 'succeeded' ? undefined : stack.outcome?.run,
    stack.files,
    stack.deployed?.runId,
    ...stack.watched.map(({ runId }) => runId),
    ...waiting.flatMap(({ id, follows }) => [id, follows]),
    ...Object.values(proposals),
    launch?.runId,
    launch?.basedOn,
    drift?.run,
    failedCheck && failedCheck.atMs > (drift?.atMs ?? 0) ? failedCheck.run : undefined,
    ...triggers.map(({ last }) => last?.run),
  ];
}

/**
 * Works out what a stack needs, and raises its `oldestVersion` to match. Versions are marked in this way before they
 * are erased, so that nobody is shown a version that is half erased.
 */
export async function settleNeeds(
  store: Store,
  stack: StackRecord,
  { retention, nowMs, unfinished }: { retention: Retention; nowMs: number; unfinished: Unfinished },
): Promise<Needs> {
  const active = unfinished.active.filter(({ stackId }) => stackId === stack.id);
  // A run in progress may still read the version that was current when it was submitted.
  const sinceMs = Math.min(nowMs - retention.days * DAY_MS, ...active.map(({ createdAtMs }) => createdAtMs - SKEW_MS));
  const [named, { succeeded, failed }] = await Promise.all([namedRuns(store, stack), configuredRuns(store, stack)]);
  // These runs are kept because their config is used when a stack's config file is missing.
  const configured = [succeeded ?? [], failed ?? []].flat();
  const ids = [...named, ...configured.map(({ id }) => id), ...active.flatMap(({ id, follows }) => [id, follows])];
  const runs = new Set(ids.flatMap((id) => id ?? []));
  let oldestVersion = Math.min(
    stack.version - retention.versions + 1,
    ...configured.flatMap(({ end }) => end?.commit?.checkpoint?.version ?? []),
  );
  const isNews = (): boolean => oldestVersion > (stack.oldestVersion ?? 1);
  if (isNews()) oldestVersion = Math.min(oldestVersion, await versionAt(store, stack, sinceMs));
  // The newest version that has a program is kept, so a rollback is always possible. Its run and the later ones also
  // hold the pins of all the plugins that the state uses.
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
  // A proposal can be approved until the stack has a new version, even if the stack's record no longer lists it.
  if ((proposal && !decision && proposal.version >= stack.version) || awaitedAtVersion >= stack.version) return false;
  // No user holds a plan file for a preview that a trigger or the pulumi CLI made, so that plan need not be kept.
  const savedPlan = run.readOnly && result.status === 'succeeded' && run.cause === undefined && !run.outside;
  return !savedPlan || result.atMs < plansSinceMs;
}
