// Joins a plan with the provider calls of its apply, to say what became of each change. An apply may do less than its
// plan: once an unknown input is known, a replacement can shrink to an update, or to nothing.
import type { RunInfo } from '../contract/runs.ts';
import type { Action, Counts, Operation } from '../model/events.ts';
import { describeCall, type PlannedEvent, sortPlan } from './steps.ts';
import type { Span } from './timeline.ts';

export type Progress = 'waiting' | 'running' | 'half done' | 'done' | 'failed' | 'in doubt' | 'unfinished' | 'not run';

/** One resource's change. */
export interface Change {
  urn: string;
  /**
   * What was done, or else what is planned. With `uncalled` no provider was called, and the events do not say whether
   * the resource's record changed.
   */
  action: Action | 'same' | 'uncalled';
  planned?: PlannedEvent;
  /** Absent if the change is only planned, or if no event says how far it has got. */
  progress?: Progress;
  /** For a replacement that is not whole: what has become of each half, in order. */
  halves?: string[];
  elapsedMs: number;
}

/** What a run's events say of its apply. */
export interface Applied {
  result: RunInfo['result'];
  spans: Span[];
  /** The URNs whose create the run has left in doubt. */
  inDoubt: Set<string>;
}

const CALLING = new Set<Change['action']>(['create', 'update', 'replace', 'delete']);
const expectsCall = ({ action, stateOnly, unmanaged }: PlannedEvent): boolean =>
  CALLING.has(action) && !stateOnly && !unmanaged;

function actionOfCalls(planned: PlannedEvent | undefined, last: Span, spans: Span[]): Action {
  // An import may be followed by an update.
  if (planned?.action === 'import') return 'import';
  return spans.some(({ replacing }) => replacing) ? 'replace' : last.operation;
}

function describeHalves(urn: string, spans: Span[], { result, inDoubt }: Applied): string[] {
  const order: Operation[] = spans[0]?.operation === 'delete' ? ['delete', 'create'] : ['create', 'delete'];
  return order.map((operation) => {
    const { outcome } = spans.findLast((span) => span.operation === operation) ?? {};
    const [half, done] = operation === 'create' ? ['the replacement', 'created'] : ['the original', 'deleted'];
    if (!outcome) return result ? `${half} was not ${done} by this run` : `${half} is not ${done} yet`;
    const type = outcome === 'running' ? 'started' : outcome;
    const words = describeCall({
      type,
      operation,
      replacing: true,
      inDoubt: operation === 'create' && inDoubt.has(urn),
    });
    return outcome === 'running' && result ? `the run ended while ${words}` : words;
  });
}

function outcomeOfCalls(change: Change, last: Span, spans: Span[], applied: Applied): Change {
  const { urn, planned } = change;
  const { result, inDoubt } = applied;
  const action = actionOfCalls(planned, last, spans);
  // A hook may have a failed call tried again. But the calls for old copies are each for another object.
  const calls = planned?.deposed ? spans : [...new Map(spans.map((span) => [span.operation, span])).values()];
  const has = (wanted: Span['outcome']): boolean => calls.some(({ outcome }) => outcome === wanted);
  const lacksHalf = action === 'replace' && calls.length < 2;
  function progressOf(): Progress {
    if (result?.status === 'succeeded') return 'done';
    if (has('errored')) return inDoubt.has(urn) ? 'in doubt' : 'failed';
    if (has('running')) return result ? 'unfinished' : 'running';
    return lacksHalf ? 'half done' : 'done';
  }
  const progress = progressOf();
  const isPartial = action === 'replace' && (lacksHalf || progress !== 'done');
  const elapsedMs = spans.reduce((sum, { startMs, endMs }) => sum + endMs - startMs, 0);
  return {
    ...change,
    action,
    progress,
    halves: isPartial ? describeHalves(urn, spans, applied) : undefined,
    elapsedMs,
  };
}

/** What is left of a planned change that has turned out to need no call. */
function remainderOf({ action, previousUrn, options }: PlannedEvent): Change['action'] {
  if (action === 'create') return 'uncalled';
  if (options?.length) return 'update';
  return previousUrn ? 'move' : 'same';
}

/**
 * A successful run sends no event for a change that called no provider. Such a change was either not needed, or made
 * in the state alone, as is the delete of what is already gone. The run's counts tell which.
 */
function settleUncalled(changes: Change[], uncalled: Map<Change, PlannedEvent>, counts: Counts): void {
  const [spare, wanted]: [Counts, Counts] = [{ ...counts }, {}];
  for (const change of changes) {
    const { action, planned } = change;
    if (action === 'same' || action === 'uncalled' || planned?.unmanaged) continue;
    if (uncalled.has(change)) wanted[action] = (wanted[action] ?? 0) + 1;
    else spare[action] = (spare[action] ?? 0) - 1;
  }
  for (const [change, planned] of uncalled) {
    const { action } = planned;
    const [left = 0, asked = 0, forgotten = 0] = [spare[action], wanted[action], spare.forget];
    if (left >= asked) continue;
    if (left > 0) change.action = 'uncalled';
    else if (action === 'delete' && forgotten > 0) change.action = forgotten >= asked ? 'forget' : 'uncalled';
    else change.action = remainderOf(planned);
  }
}

/** Gives the changes in the plan's order, and then any that had no plan. An old copy of a resource is listed apart. */
export function changesOf(plan: PlannedEvent[], applied?: Applied): Change[] {
  const keyOf = (urn: string, isOldCopy: boolean | undefined): string => `${!!isOldCopy} ${urn}`;
  const planned = sortPlan(plan).map(
    (step): Change => ({ urn: step.urn, action: step.action, planned: step, elapsedMs: 0 }),
  );
  if (!applied) return planned;
  const { result } = applied;
  const keys = new Set(plan.map(({ urn, deposed }) => keyOf(urn, deposed)));
  const calls = new Map<string, Span[]>();
  const unplanned: Change[] = [];
  for (const span of applied.spans) {
    const { urn, operation, replacing } = span;
    const key = keyOf(urn, operation === 'delete' && !replacing && keys.has(keyOf(urn, true)));
    if (calls.get(key)?.push(span)) continue;
    calls.set(key, [span]);
    if (!keys.has(key)) unplanned.push({ urn, action: operation, elapsedMs: 0 });
  }
  const uncalled = new Map<Change, PlannedEvent>();
  const changes = [...planned, ...unplanned].map((change): Change => {
    const spans = calls.get(keyOf(change.urn, change.planned?.deposed)) ?? [];
    const last = spans.at(-1);
    if (last) return outcomeOfCalls(change, last, spans, applied);
    const step = change.planned && expectsCall(change.planned) ? change.planned : undefined;
    // No event says when a change that calls no provider has reached the state.
    if (result?.status !== 'succeeded') return step ? { ...change, progress: result ? 'not run' : 'waiting' } : change;
    const done: Change = { ...change, progress: 'done' };
    if (step) uncalled.set(done, step);
    return done;
  });
  if (result) settleUncalled(changes, uncalled, result.counts);
  return changes;
}
