// Decides which demands become a run now, and when to look again. Every function here is pure. A stack has at most one
// triggered run under way. Whatever fires meanwhile waits in the trigger record, merged into demands, at no cost.

import { stableId } from '../encoding/hashes.ts';
import { MAX_RUN_MS } from '../model/limits.ts';
import type { RunResult } from '../model/runs.ts';
import { changesStack } from '../model/triggers.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Demand, Launch, Trigger, TriggerRecord } from '../store/triggers.ts';
import { addDemand, editTrigger, eventValuesOf, isWaiting, turnDown, withdraw } from './demands.ts';
import { type Ancestry, describeCycle } from './upstream/graph.ts';
import { describeLosses } from './upstream/losses.ts';

/**
 * After this long a demand stops waiting for a burst to end. A demand for a change also stops waiting for the stack's
 * queue to empty.
 */
const MAX_HOLD_MS = 5 * 60_000;
const MAX_REFUSALS = 10;
const RECHECK_MS = { least: 1_000, most: 60_000, mostWhenHeld: 60 * 60_000 };

export interface Circumstances {
  stack: Pick<StackRecord, 'id' | 'queue' | 'freeze' | 'deployed' | 'settings'>;
  /** This is looked up only when an upstream trigger has a demand, and is empty otherwise. */
  ancestry: Ancestry;
  /** This is looked up only when there is a demand, and is false otherwise. */
  undoesRollback: boolean;
  ambient?: string;
  nowMs: number;
  quietMs: number;
}

export const NOT_DEPLOYED =
  'There is no program to repeat until the next `updraft up`: the stack is new, or its state was changed by other means';

/** Says what keeps every demand waiting until a person acts, if anything does. */
export function reasonToHoldAll(
  { reads }: TriggerRecord,
  { stack, ambient }: Pick<Circumstances, 'stack' | 'ambient'>,
): string | undefined {
  if (stack.freeze) return `The stack is frozen: ${stack.freeze.reason}`;
  if (!stack.deployed || reads.ambient === ambient) return undefined;
  return 'The service has other AWS settings than at the last `updraft up`. Start it with those, or run `up` again';
}

/**
 * Whether a trigger still wants the run that was launched for it. The trigger may have been replaced since it fired,
 * and the shared name alone must not bring on a different action, or a destroy that has been put off.
 */
function stillWants({ spec, last }: Trigger, { action, runId }: Launch): boolean {
  return spec.action === action && (action !== 'destroy' || last?.run === runId);
}

/**
 * Clears the launch once its run has ended. A run that was turned away before it began did nothing for its demands, so
 * they go back to waiting, along with their values.
 */
export function endLaunch(record: TriggerRecord, result: Pick<RunResult, 'status' | 'approval'>): TriggerRecord {
  const { launch, proposals } = record;
  if (!launch) return record;
  const ended = { ...record, launch: undefined };
  if (result.approval) return { ...ended, proposals: { ...proposals, [launch.action]: launch.runId } };
  if (result.status !== 'stale' && result.status !== 'refused') return ended;
  const wanted = launch.demands
    .map((each): Demand => ({ ...each, refusals: (each.refusals ?? 0) + 1 }))
    .filter(
      ({ trigger, refusals = 0 }) =>
        refusals < MAX_REFUSALS && record.triggers.some((each) => each.name === trigger && stillWants(each, launch)),
    );
  const values = record.values.map((each) =>
    each.takenBy === launch.runId && wanted.some(({ trigger }) => trigger === each.trigger)
      ? { ...each, takenBy: undefined }
      : each,
  );
  return [...wanted, ...record.waiting].reduce(addDemand, { ...ended, values, waiting: [] });
}

function reasonToWait(
  record: TriggerRecord,
  demand: Demand,
  { spec }: Trigger,
  now: Circumstances,
): string | undefined {
  const waitedMs = now.nowMs - demand.sinceMs;
  const isOverdue = waitedMs >= MAX_HOLD_MS;
  if (record.launch) return `Run ${record.launch.runId} has not ended`;
  // Only a change may go ahead when overdue. A drift check during a deployment would report the deployment as drift.
  if (now.stack.queue[0] && !(isOverdue && changesStack(spec.action))) return `Run ${now.stack.queue[0]} has not ended`;
  if (demand.inBurst && !isOverdue && now.nowMs < record.lastEventAtMs + now.quietMs) return 'More events may follow';
  const { unsettled } = now.ancestry;
  return spec.on === 'upstream' && unsettled && waitedMs < MAX_RUN_MS ? `${unsettled} goes first` : undefined;
}

/** A demand, together with the trigger that made it. */
type Candidate = { demand: Demand; trigger: Trigger };

/** Turns demands that share an action into one launch, which takes up the values that their triggers have brought. */
function launchFor(
  before: TriggerRecord,
  candidates: [Candidate, ...Candidate[]],
  { stack, undoesRollback, nowMs }: Circumstances,
): TriggerRecord {
  const runId = `auto-${stableId(stack.id, before.revision)}`;
  const brought = before.values.filter(
    (each) => isWaiting(each) && candidates.some(({ trigger }) => trigger.name === each.trigger),
  );
  const wantsApproval =
    brought.some((each) => each.needsApproval) || candidates.some(({ trigger }) => trigger.spec.approval);
  // With no program to run, a value is held for the next `up`. It is dropped if it needs an approval, because there is
  // no run that could ask for one.
  const taken = stack.deployed ? { takenBy: runId } : { takenBy: '', owed: !wantsApproval && !stack.settings.approval };
  let record = {
    ...before,
    values: before.values.map((each) => (brought.includes(each) ? { ...each, ...taken } : each)),
  };
  const last = stack.deployed ? { atMs: nowMs, run: runId } : { atMs: nowMs, problem: NOT_DEPLOYED };
  for (const { trigger } of candidates) record = editTrigger(withdraw(record, trigger.name), trigger.name, { last });
  if (!stack.deployed) return record;
  const { action } = candidates[0].trigger.spec;
  // Approval is needed if the run would apply a part of the program that the last run left out, or undo a rollback. A
  // destroy does neither.
  const mustAsk = action !== 'destroy' && (stack.deployed.partial || (undoesRollback && brought.length > 0));
  const deploys = action !== 'destroy' && changesStack(action);
  const losses = deploys ? describeLosses(record.reads) : undefined;
  const expected = record.reads.upstreams.map(({ stack, keys = [] }) => ({ stack, keys }));
  const launch = {
    runId,
    action,
    basedOn: stack.deployed.runId,
    askApproval: changesStack(action) && (mustAsk || losses !== undefined || wantsApproval),
    losses,
    expectedOutputs: deploys && !losses && expected.length > 0 ? expected : undefined,
    demands: candidates.map(({ demand }) => ({ ...demand, reason: undefined })),
    eventValues: eventValuesOf(brought),
    supersedes: record.proposals[action],
    submitted: false,
  };
  return { ...record, launch, proposals: { ...record.proposals, [action]: undefined } };
}

function candidatesOf({ waiting, triggers }: TriggerRecord): Candidate[] {
  return waiting.flatMap((demand) => {
    const trigger = triggers.find(({ name }) => name === demand.trigger);
    return trigger ? [{ demand, trigger }] : [];
  });
}

function refuseCycle(record: TriggerRecord, { ancestry: { cycle }, nowMs }: Circumstances): TriggerRecord {
  if (!cycle) return record;
  return candidatesOf(record)
    .filter(({ trigger: { spec } }) => spec.on === 'upstream' && changesStack(spec.action))
    .reduce((next, { trigger: { name } }) => turnDown(withdraw(next, name), name, describeCycle(cycle), nowMs), record);
}

/**
 * Says when to look at the record again. The longer a demand has waited, the less often it is looked at. No timer is
 * needed for the end of a run, which brings a job of its own.
 */
function nextLookMs(record: TriggerRecord, now: Circumstances): number | undefined {
  const { nowMs, quietMs } = now;
  const isHeld = reasonToHoldAll(record, now) !== undefined;
  const quietAtMs = record.lastEventAtMs + quietMs;
  const rechecks = record.waiting.map(({ sinceMs, inBurst }) => {
    const mostMs = isHeld ? RECHECK_MS.mostWhenHeld : RECHECK_MS.most;
    const patienceMs = Math.min(Math.max(Math.round((nowMs - sinceMs) / 4), RECHECK_MS.least), mostMs);
    return inBurst && quietAtMs > nowMs ? quietAtMs : nowMs + patienceMs;
  });
  const pending = (record.timerAtMs ?? 0) > nowMs ? record.timerAtMs : undefined;
  const times = [...rechecks, ...record.triggers.flatMap(({ nextAtMs }) => nextAtMs ?? [])];
  return times.length > 0 ? Math.min(...times, pending ?? Number.POSITIVE_INFINITY) : undefined;
}

export function dispatch(before: TriggerRecord, now: Circumstances): TriggerRecord {
  let record = refuseCycle(before, now);
  const reasonFor = ({ demand, trigger }: Candidate): string | undefined =>
    reasonToHoldAll(record, now) ?? reasonToWait(record, demand, trigger, now);
  for (;;) {
    const [first, ...rest] = candidatesOf(record).filter((candidate) => reasonFor(candidate) === undefined);
    if (!first) break;
    const alike = rest.filter(({ trigger }) => trigger.spec.action === first.trigger.spec.action);
    record = launchFor(record, [first, ...alike], now);
  }
  const waiting = candidatesOf(record).map((candidate) => ({ ...candidate.demand, reason: reasonFor(candidate) }));
  return { ...record, waiting, timerAtMs: nextLookMs({ ...record, waiting }, now) };
}
