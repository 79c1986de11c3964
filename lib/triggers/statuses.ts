// Describes many stacks at once for the console and the CLI: how each stands, and which stacks read which. It takes a few batched
// reads, and opens no checkpoint.

import assert from 'node:assert';
import pLimit from 'p-limit';
import type { RunInfo } from '../contract/runs.ts';
import type { Neighbours, StackStatus } from '../contract/statuses.ts';
import { formatStackName, parseStackName } from '../model/names.ts';
import { currentInfos } from '../runs/current-info.ts';
import { outcomeOf } from '../stacks/outcome.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { type TriggerRecord, TriggerStore } from '../store/triggers.ts';
import { failuresOf } from './failures.ts';
import { staleIn } from './upstream/graph.ts';

const MAX_NEIGHBOURS = 80;
const HISTORIES_AT_ONCE = 8;

function outlineOf(stack: StackRecord, record: TriggerRecord | undefined): Neighbours['stacks'][number] {
  const { name, state } = stack;
  const { updatedAtMs = 0, resourceCount = 0, inDoubtCount = 0 } = state ?? {};
  const stale = record && staleIn(stack, record.reads);
  return { name, state: state && { updatedAtMs, resourceCount, inDoubtCount }, stale };
}

export async function statusesOf(
  { store, ambient }: { store: Store; ambient?: string },
  stacks: StackRecord[],
): Promise<StackStatus[]> {
  const ids = stacks.map(({ id }) => id);
  const triggers = store.open(TriggerStore);
  const [records, drifts, failedChecks, outcomes] = await Promise.all([
    triggers.getMany(ids),
    triggers.driftOf(ids),
    triggers.failedChecksOf(ids),
    pLimit(HISTORIES_AT_ONCE).map(stacks, (stack) => outcomeOf(store, stack)),
  ]);
  const named = [
    ...stacks.flatMap(({ queue, lastRun, proposals = [] }) => [queue[0], lastRun, ...proposals]),
    ...records.flatMap((record) => record.triggers.map(({ last }) => last?.run)),
  ];
  const found = await store.runs.getMany([...new Set(named.flatMap((id) => id ?? []))]);
  const runs = new Map<string | undefined, RunInfo>(
    (await currentInfos(store, found, stacks)).map((run) => [run.id, run]),
  );
  return stacks.map((stack, at) => {
    const { version, freeze, tags, settings, queue, lastRun, proposals = [] } = stack;
    const [record, outcome, drift, failedCheck] = [records[at], outcomes[at], drifts[at], failedChecks[at]];
    assert(record, 'a stack with no triggers has a blank record');
    return {
      ...outlineOf(stack, record),
      version,
      freeze,
      tags,
      approval: settings.approval,
      running: runs.get(queue[0]),
      last: runs.get(lastRun),
      queued: Math.max(0, queue.length - 1),
      proposals: proposals.filter((id) => !runs.get(id)?.stale).length,
      outcome,
      drift,
      ...failuresOf({ stack, record, outcome, runs, drift, failedCheck, ambient }),
      revision: stack.revision + record.revision,
    };
  });
}

/**
 * Joins two sources. The state's summary names its stack references as soon as a run commits. The trigger record also
 * knows what data sources read, but only a moment after each run.
 */
function upstreamsOf({ name, state }: StackRecord, record: TriggerRecord | undefined): Set<string> {
  const referred = (state?.references ?? []).flatMap((written) => {
    try {
      return formatStackName(parseStackName(written, name));
    } catch {
      // An imported state may name a stack in a form that only another backend accepts.
      return [];
    }
  });
  return new Set([...referred, ...(record?.reads.upstreams.map(({ stack }) => stack) ?? [])]);
}

/**
 * Finds the stacks above and below `centre`. Only the records in `among` are used, so the answer reveals nothing that
 * the caller may not see.
 */
export async function neighboursOf(store: Store, centre: string, among: StackRecord[]): Promise<Neighbours> {
  const records = await store.open(TriggerStore).getMany(among.map(({ id }) => id));
  const edges = among.flatMap((stack, at) =>
    [...upstreamsOf(stack, records[at])].map((from) => ({ from, to: formatStackName(stack.name) })),
  );
  const shown = new Set([centre]);
  let partial = false;
  const widen = (frontier: Set<string>, near: 'from' | 'to', far: 'from' | 'to'): Set<string> => {
    const found = new Set<string>();
    for (const edge of edges) {
      if (!frontier.has(edge[near]) || shown.has(edge[far])) continue;
      if (shown.size === MAX_NEIGHBOURS) partial = true;
      else for (const set of [shown, found]) set.add(edge[far]);
    }
    return found;
  };
  for (let [above, below] = [new Set([centre]), new Set([centre])]; above.size + below.size > 0; ) {
    [above, below] = [widen(above, 'to', 'from'), widen(below, 'from', 'to')];
  }
  return {
    stacks: among.flatMap((stack, at) => (shown.has(formatStackName(stack.name)) ? outlineOf(stack, records[at]) : [])),
    edges: edges.filter(({ from, to }) => shown.has(from) && shown.has(to)),
    partial,
    direct: {
      reads: edges.flatMap(({ from, to }) => (to === centre ? from : [])),
      readers: edges.flatMap(({ from, to }) => (from === centre ? to : [])),
    },
  };
}
