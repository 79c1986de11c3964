// Which of a stack's triggers failed when they last fired, and whether its drift is unknown because a check failed.
import type { RunInfo } from '../contract/runs.ts';
import type { DriftCheck, FailedFiring, StackStatus } from '../contract/statuses.ts';
import type { Outcome } from '../model/stacks.ts';
import { changesStack } from '../model/triggers.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Trigger, TriggerRecord } from '../store/triggers.ts';
import { NOT_DEPLOYED, reasonToHoldAll } from './dispatch.ts';

interface Facts {
  stack: Pick<StackRecord, 'id' | 'queue' | 'freeze' | 'deployed' | 'settings'>;
  record: TriggerRecord;
  outcome?: Outcome;
  /** The runs that the triggers last started, by id. */
  runs: ReadonlyMap<string | undefined, RunInfo>;
  drift?: DriftCheck;
  failedCheck?: DriftCheck;
  ambient?: string;
}

function failedFiring({ name: trigger, last }: Trigger, { record, runs }: Facts): FailedFiring | undefined {
  if (!last) return undefined;
  const { atMs, problem } = last;
  if (!last.run) return { trigger, atMs, problem };
  const { result, appliedBy } = runs.get(last.run) ?? {};
  if (appliedBy?.status === 'failed') return { trigger, atMs, run: appliedBy.run };
  // A run that was turned away is tried again, but only so many times.
  const isTurnedAway = (result?.status === 'refused' || result?.status === 'stale') && !result.approval;
  const isRetried = record.launch?.runId === last.run || record.waiting.some((each) => each.trigger === trigger);
  return result?.status === 'failed' || (isTurnedAway && !isRetried) ? { trigger, atMs, run: last.run } : undefined;
}

/** Whether a person has since done the trigger's work, or has destroyed the stack so that there is none. */
function isOvertaken({ spec }: Trigger, { atMs, problem }: FailedFiring, { outcome }: Facts): boolean {
  if (outcome?.status !== 'succeeded') return false;
  const isLater = outcome.atMs > atMs;
  if (outcome.kind === 'destroy') return isLater || problem === NOT_DEPLOYED;
  if (problem === NOT_DEPLOYED) return isLater;
  // An update does not mend a trigger that cannot use its events.
  const isBadEvent = problem !== undefined && (spec.on === 'event' || spec.on === 'webhook');
  return isLater && changesStack(spec.action) && spec.action !== 'destroy' && !isBadEvent;
}

export function failuresOf(facts: Facts): Pick<StackStatus, 'failedTriggers' | 'failedCheck'> {
  const { record, drift, failedCheck } = facts;
  const failed = record.triggers.flatMap((trigger) => {
    const firing = failedFiring(trigger, facts);
    return firing && !isOvertaken(trigger, firing, facts) ? [firing] : [];
  });
  const problem = reasonToHoldAll(record, facts);
  const held = problem ? record.waiting.map(({ trigger, sinceMs: atMs }) => ({ trigger, atMs, problem })) : [];
  const checkers = record.triggers.filter(({ spec }) => spec.action === 'drift').map(({ name }) => name);
  const ofTriggers: FailedFiring[] = [...failed, ...held].filter(({ trigger }) => checkers.includes(trigger));
  // A check that a trigger started is known from both sources, and only its own row has the count.
  const ofRow = failedCheck && { ...ofTriggers.find(({ run }) => run === failedCheck.run), ...failedCheck };
  const [newest] = [...(ofRow ? [ofRow] : []), ...ofTriggers.filter(({ run }) => !run || run !== ofRow?.run)]
    .filter(({ atMs }) => !drift || atMs > drift.atMs)
    .sort((left, right) => right.atMs - left.atMs);
  return { failedTriggers: failed.length > 0 ? failed : undefined, failedCheck: newest };
}
