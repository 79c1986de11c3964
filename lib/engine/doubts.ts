// Creates in doubt: a worker or provider died inside one, so the resource may or may not exist.
import type { Deployment, PendingOperation, Resource } from '../model/checkpoint.ts';
import type { Diagnostic } from '../model/diagnostics.ts';
import { displayUrn, packageOf, type Urn } from '../model/names.ts';
import type { ResourceState } from '../model/provider.ts';
import type { Claim, Outcome } from '../model/steps.ts';
import { mapValues, mask } from '../model/values.ts';
import { environmentChanges, KEY, settingChanges } from '../state/provider-changes.ts';
import { compact, TAINT } from '../state/records.ts';
import { configOf } from './provider-checks.ts';
import type { Scope } from './scope.ts';
import type { OpenTask } from './tasks.ts';

/** What a worker that was taken for dead had to say after all. `step` is `run/step`. */
export interface LateResult {
  step: string;
  outcome: Outcome;
}

export function keepInDoubt(scope: Scope, task: OpenTask, claim: Claim): void {
  const resource = task.record({ inputs: claim.inputs }, 'new');
  scope.tables.doubts.set(task.goal.urn, { type: 'creating', resource, step: `${scope.inputs.runId}/${claim.step}` });
}

export function recordDoubt(scope: Scope, task: OpenTask, claim: Claim): void {
  const { urn } = task.goal;
  keepInDoubt(scope, task, claim);
  scope.fail(urn, 'Its create was cut off, so it is in doubt: it may or may not exist');
}

export function announceDoubts(scope: Scope): void {
  for (const { resource } of scope.inventory.doubts()) {
    scope.emit({ type: 'in-doubt', urn: resource.urn, inputs: mapValues(resource.inputs ?? {}, mask) });
  }
}

/** Whether its provider may now look elsewhere than it did for the create. No record of the resource could show that. */
export function hasProviderChanged({ inventory, tables }: Scope, doubt: PendingOperation): boolean {
  if (doubt.providerChanged) return true;
  const slot = inventory.providerSlot(doubt.resource);
  const before = inventory.original(slot);
  if (!before) return false;
  const now = inventory.old(slot) ?? tables.added.get(tables.moves.get(before.urn) ?? before.urn)?.resource ?? before;
  const name = packageOf(before.type);
  if (settingChanges(name, configOf(before), configOf(now)).length > 0) return true;
  const [old = {}, environment] = [before.environment, now.environment];
  return !!environment && (old[KEY] !== environment[KEY] || environmentChanges(name, old, environment).length > 0);
}

/** The state keeps only a provider's latest settings, so the doubts from before a change must remember it. */
export function markChangedProviders(scope: Scope): void {
  for (const doubt of scope.inventory.doubts()) {
    const { urn } = doubt.resource;
    if (!scope.tables.doubts.has(urn) && !doubt.providerChanged && hasProviderChanged(scope, doubt))
      scope.tables.doubts.set(urn, { ...doubt, providerChanged: true });
  }
}

function madeBy(outcome: Outcome): ResourceState | undefined {
  if (outcome.status === 'applied') return outcome.state;
  return outcome.status === 'failed' && outcome.partial ? { ...outcome.partial, tainted: true } : undefined;
}

/** The records of a resource that a new one takes over from. */
function superseded(resource: Resource): Resource[] {
  return resource.pendingReplacement || resource.external ? [] : [{ ...resource, delete: true }];
}

/** Settles the doubts that late results answer. A resource whose doubt was cleared meanwhile is an orphan. */
export function applyLateResults(
  checkpoint: Deployment,
  late: LateResult[],
): { base: Deployment; notes: Diagnostic[] } {
  if (late.length === 0) return { base: checkpoint, notes: [] };
  const doubts = new Map(checkpoint.pending_operations.map((operation) => [operation.step, operation]));
  const ids = new Set(checkpoint.resources.map(({ id }) => id));
  const settled = new Set<PendingOperation>();
  const adopted = new Map<Urn, Resource>();
  const notes: Diagnostic[] = [];
  for (const { step, outcome } of late) {
    const doubt = doubts.get(step);
    const made = madeBy(outcome);
    if (doubt) {
      settled.add(doubt);
      if (made) {
        const { tainted, ...state } = made;
        adopted.set(
          doubt.resource.urn,
          compact({ ...doubt.resource, ...state, initErrors: tainted ? TAINT : undefined }),
        );
        ids.add(made.id);
      }
      const summary = `${displayUrn(doubt.resource.urn)} is no longer in doubt: its worker reported late that it ${made ? 'was' : 'was not'} created`;
      notes.push({ severity: 'info', summary });
    } else if (made && !ids.has(made.id)) {
      notes.push({
        severity: 'warning',
        summary: `A resource with id ${JSON.stringify(made.id)} exists and is not in the state`,
        detail: `Step ${step} created it, and reported only after its doubt had been cleared. Delete it by hand, or adopt it with the import option.`,
      });
    }
  }
  const kept = checkpoint.resources.flatMap((each) => (adopted.has(each.urn) ? superseded(each) : [each]));
  const pending_operations = checkpoint.pending_operations.filter((operation) => !settled.has(operation));
  return { base: { ...checkpoint, resources: [...kept, ...adopted.values()], pending_operations }, notes };
}
