// A stack's history: the runs that have held its lock, and the versions that they left.
import { UserError } from '../model/diagnostics.ts';
import { formatStackName } from '../model/names.ts';
import type { RunResult } from '../model/runs.ts';
import type { RunRecord } from '../store/runs.ts';
import { type HistoryRow, historyRow, type StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';

export interface HistoryEntry {
  run: RunRecord;
  result: RunResult;
  /** The version that the stack was at when the run had ended. */
  version: number;
  /** The key of the checkpoint that the run wrote. A run that changed nothing wrote none. */
  checkpoint?: string;
}

export interface HistoryQuery {
  limit: number;
  /** The `next` of an earlier page. */
  after?: string;
  /** How many of the newest entries to skip, for clients that number their pages. */
  skip?: number;
}

/** A checkpoint's key ends in `/VERSION-HASH.json.gz`. */
export const versionOfKey = (key: string): number => Number.parseInt(key.slice(key.lastIndexOf('/') + 1), 10);

export const isErasedVersion = ({ oldestVersion = 0 }: StackRecord, version: number): boolean =>
  version < oldestVersion;

/**
 * Lists a stack's history rows, newest first. A client hears of a run's end just before the run's row is written, so
 * the row of the stack's last run is built from the run's record in case it is still missing.
 */
export async function* historyRows(store: Store, stack: StackRecord, after?: string): AsyncIterable<HistoryRow> {
  const run = stack.lastRun === undefined || after !== undefined ? undefined : await store.runs.get(stack.lastRun);
  let last = run?.end && historyRow({ id: run.id, endedAtMs: run.end.result.atMs }, run.end.commit?.checkpoint?.key);
  for await (const row of store.stacks.history(stack.id, after)) {
    if (last && row.position <= last.position) {
      if (row.position < last.position) yield last;
      last = undefined;
    }
    if (!row.checkpoint || !isErasedVersion(stack, versionOfKey(row.checkpoint))) yield row;
  }
  if (last) yield last;
}

/** Returns one page of history, newest first. */
export async function readHistory(
  store: Store,
  stack: StackRecord,
  { limit, after, skip = 0 }: HistoryQuery,
): Promise<{ entries: HistoryEntry[]; next?: string }> {
  const page: HistoryRow[] = [];
  let [seen, version] = [0, 0];
  for await (const row of historyRows(store, stack, after)) {
    if (++seen <= skip) continue;
    if (page.length < limit) page.push(row);
    // A run that changed nothing left the version of the nearest earlier run that did, which may lie beyond the page.
    else if (page.at(-1)?.checkpoint || row.checkpoint) {
      version = row.checkpoint ? versionOfKey(row.checkpoint) : 0;
      break;
    }
  }
  const runs = new Map((await store.runs.getMany(page.map(({ runId }) => runId))).map((run) => [run.id, run]));
  const entries = page.toReversed().flatMap(({ runId, checkpoint }): HistoryEntry[] => {
    if (checkpoint) version = versionOfKey(checkpoint);
    const run = runs.get(runId);
    return run?.end ? [{ run, result: run.end.result, version, checkpoint }] : [];
  });
  return { entries: entries.reverse(), next: seen > skip + limit ? page.at(-1)?.position : undefined };
}

export function checkVersionKept(stack: StackRecord, version: number): void {
  if (version >= 1 && isErasedVersion(stack, version)) {
    throw new UserError(
      `Version ${version} of ${formatStackName(stack.name)} was past the installation's retention, and has been erased`,
      `The oldest that is kept is ${stack.oldestVersion}, and \`updraft stack history\` lists the rest.`,
    );
  }
}

/** The row of the run that made a version. Throws a UserError if the stack has no such version. */
export async function rowOfVersion(store: Store, stack: StackRecord, version: number): Promise<Required<HistoryRow>> {
  checkVersionKept(stack, version);
  if (version >= 1 && version <= stack.version) {
    for await (const { checkpoint, ...row } of historyRows(store, stack)) {
      if (checkpoint && versionOfKey(checkpoint) === version) return { ...row, checkpoint };
    }
    // A run's row is written just after its version.
    throw new UserError(
      `The history of ${formatStackName(stack.name)} does not list version ${version} yet`,
      'Its run has only just ended. Try again in a minute.',
    );
  }
  throw new UserError(
    `${formatStackName(stack.name)} has no version ${version}`,
    stack.version === 0
      ? 'It has none yet.'
      : `Its newest is ${stack.version}, and \`updraft stack history\` lists them.`,
  );
}

/** The key of a version's checkpoint. Throws a UserError if the stack has no such version. */
export async function checkpointOfVersion(store: Store, stack: StackRecord, version: number): Promise<string> {
  if (version === stack.version && stack.checkpoint) return stack.checkpoint;
  return (await rowOfVersion(store, stack, version)).checkpoint;
}
