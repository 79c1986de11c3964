// A stack's outcome: the update or destroy that says whether the stack is as its program has it. The last run cannot say
// so, since a refresh or a rename succeeds on a stack that is half deployed.
import type { Outcome } from '../model/stacks.ts';
import type { RunEnd, RunHead, RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { historyRows } from './history.ts';

const RUNS_AT_ONCE = 32;

type Run = Pick<RunHead, 'id' | 'kind' | 'targeted'>;

/** The outcome that a run has in itself, if it has one. */
function ownOutcome({ id, kind, targeted }: Run, { result, commit }: RunEnd): Outcome | undefined {
  const { status, atMs } = result;
  if (!commit || (kind !== 'up' && kind !== 'destroy')) return undefined;
  const { checkpoint, deployed } = commit;
  if (status === 'failed' || status === 'cancelled') {
    if (checkpoint) return { run: id, kind, status, atMs, halfWay: true };
    return status === 'failed' ? { run: id, kind, status, atMs } : undefined;
  }
  // The records of earlier releases have no `targeted`, so what the run committed must tell too.
  const isWhole =
    kind === 'destroy' && checkpoint ? checkpoint.state.resourceCount === 0 : !targeted && !deployed?.partial;
  return status === 'succeeded' && isWhole ? { run: id, kind, status, atMs } : undefined;
}

/** Whether an outcome holds whatever came before it. A failure that changed nothing does not hide one that did. */
const isDecisive = (outcome?: Outcome): boolean => outcome?.status === 'succeeded' || outcome?.halfWay === true;

/** Null means that the stack has no outcome, and undefined that only its history can tell. */
export function outcomeAfter(before: Outcome | null | undefined, run: Run, end: RunEnd): Outcome | null | undefined {
  const own = ownOutcome(run, end);
  if (isDecisive(own)) return own;
  return own && before !== undefined && !before?.halfWay ? own : before;
}

export const knownOutcome = ({ outcome, lastRun }: StackRecord): Outcome | null | undefined =>
  lastRun === undefined ? null : outcome;

async function* pastRuns(store: Store, stack: StackRecord): AsyncIterable<RunRecord> {
  const ids: string[] = [];
  for await (const { runId } of historyRows(store, stack)) {
    if (ids.push(runId) === RUNS_AT_ONCE) yield* await store.runs.getMany(ids.splice(0));
  }
  yield* await store.runs.getMany(ids);
}

async function outcomeInHistory(store: Store, stack: StackRecord): Promise<Outcome | null> {
  const since: [RunRecord, RunEnd][] = [];
  for await (const run of pastRuns(store, stack)) {
    if (!run.end) continue;
    since.push([run, run.end]);
    if (isDecisive(ownOutcome(run, run.end))) break;
  }
  return since.reduceRight<Outcome | null>((before, [run, end]) => outcomeAfter(before, run, end) ?? null, null);
}

/**
 * A record that an earlier release wrote has no outcome. It is worked out from the history and stored, so that a list
 * of stacks pays for that only once.
 */
export async function outcomeOf(store: Store, stack: StackRecord): Promise<Outcome | undefined> {
  const known = knownOutcome(stack);
  if (known !== undefined) return known ?? undefined;
  const outcome = await outcomeInHistory(store, stack);
  await store.stacks.change(stack.id, (now) =>
    now.outcome === undefined && now.lastRun === stack.lastRun ? { ...now, outcome } : undefined,
  );
  return outcome ?? undefined;
}
