// Creates in doubt: a worker or provider died inside one, so the resource may or may not exist.
import type { Deployment, PendingOperation } from '../model/checkpoint.ts';
import type { Diagnostic } from '../model/diagnostics.ts';
import { displayUrn, type Urn } from '../model/names.ts';
import type { ResourceState } from '../model/provider.ts';
import type { Claim, Outcome } from '../model/steps.ts';
import { mapValues, mask } from '../model/values.ts';
import { compact, TAINT } from './records.ts';
import type { Scope } from './scope.ts';
import type { OpenTask } from './tasks.ts';

/** What a worker that was taken for dead had to say after all. `step` is `run/step`. */
export interface LateResult {
  step: string;
  outcome: Outcome;
}

export function howToResolve(urn: Urn): string {
  const command = `updraft state resolve '${urn.replaceAll("'", "'\\''")}'`;
  return `Look whether it exists, then run one of:\n  ${command} --id ID\n  ${command} --absent`;
}

export function keepInDoubt(scope: Scope, task: OpenTask, claim: Claim): void {
  const resource = task.record({ inputs: claim.inputs }, 'new');
  scope.tables.doubts.set(task.goal.urn, { type: 'creating', resource, step: `${scope.inputs.runId}/${claim.step}` });
}

export function recordDoubt(scope: Scope, task: OpenTask, claim: Claim): void {
  const { urn } = task.goal;
  keepInDoubt(scope, task, claim);
  scope.fail(urn, 'Its create was cut off, so it is in doubt: it may or may not exist', howToResolve(urn));
}

export function announceDoubts(scope: Scope): void {
  for (const { resource } of scope.inventory.doubts()) {
    scope.emit({ type: 'in-doubt', urn: resource.urn, inputs: mapValues(resource.inputs ?? {}, mask) });
  }
}

function madeBy(outcome: Outcome): ResourceState | undefined {
  if (outcome.status === 'applied') return outcome.state;
  return outcome.status === 'failed' && outcome.partial ? { ...outcome.partial, tainted: true } : undefined;
}

function adopt(
  base: Deployment,
  { resource }: PendingOperation,
  { tainted, ...state }: ResourceState,
): Deployment['resources'] {
  const others = base.resources.flatMap((each) => {
    if (each.urn !== resource.urn) return [each];
    return each.pendingReplacement || each.external ? [] : [{ ...each, delete: true }];
  });
  return [...others, compact({ ...resource, ...state, initErrors: tainted ? TAINT : undefined })];
}

/** Settles the doubts that late results answer. A resource whose doubt was cleared meanwhile is an orphan. */
export function applyLateResults(
  checkpoint: Deployment,
  late: LateResult[],
): { base: Deployment; notes: Diagnostic[] } {
  let base = checkpoint;
  const notes: Diagnostic[] = [];
  for (const { step, outcome } of late) {
    const doubt = base.pending_operations.find((operation) => operation.step === step);
    const made = madeBy(outcome);
    if (doubt) {
      const pending_operations = base.pending_operations.filter((operation) => operation !== doubt);
      base = { ...base, pending_operations, resources: made ? adopt(base, doubt, made) : base.resources };
      const summary = `${displayUrn(doubt.resource.urn)} is no longer in doubt: its worker reported late that it ${made ? 'was' : 'was not'} created`;
      notes.push({ severity: 'info', summary });
    } else if (made && !base.resources.some((resource) => resource.id === made.id)) {
      notes.push({
        severity: 'warning',
        summary: `A resource with id ${JSON.stringify(made.id)} exists and is not in the state`,
        detail: `Step ${step} created it, and reported only after its doubt had been cleared. Delete it by hand, or adopt it with the import option.`,
      });
    }
  }
  return { base, notes };
}
