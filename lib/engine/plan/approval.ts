// Which runs must wait for a person's approval, under the stack's rule.

import { type RunResult, type RunWork, resolutionsOf } from '../../model/runs.ts';
import type { ApprovalRule } from '../../model/stacks.ts';
import { isDeployment } from '../work.ts';

export function needsApproval(rule: ApprovalRule | undefined, { changed, counts, heldBy }: RunResult): boolean {
  const destroys = Boolean(counts.delete || counts.replace || counts.forget) || heldBy === 'destructive';
  return rule === 'all' ? changed || heldBy !== undefined : rule === 'destructive' && destroys;
}

/** A trigger's `up` must not revert a hotfix. Its `repair`, which reads everything, is there to do just that. */
export function guardsDrift({ cause }: { cause?: string }, work: RunWork): boolean {
  return cause !== undefined && work.kind === 'up' && !work.options.refresh;
}

/** This is for work that has no plan. To call a create in doubt absent is destructive: if it does exist, it is forgotten. */
export function editNeedsApproval(rule: ApprovalRule | undefined, work: RunWork): boolean {
  const forgets = resolutionsOf(work).some((each) => 'absent' in each);
  return rule === 'all' || (rule === 'destructive' && forgets);
}

/** Under an approval rule a run cannot skip its preview, and does nothing that its plan did not show. */
export function heldToItsPlan(work: RunWork): RunWork {
  if (!isDeployment(work)) return work;
  return { ...work, mode: work.mode === 'apply' && work.plan ? 'apply' : 'plan-and-apply', strict: true };
}

/** Under a policy a run cannot skip its preview. It may still create what its plan did not show, which is judged then. */
export function heldToPolicies(work: RunWork): RunWork {
  return isDeployment(work) && work.mode === 'apply' && !work.plan ? { ...work, mode: 'plan-and-apply' } : work;
}
