// Chooses the resources that go at the end of a run: those that have left the program, and old copies.

import type { Resource } from '../../model/checkpoint.ts';
import { displayUrn, hasAddress, hclProviderName, isProviderType, type Urn } from '../../model/names.ts';
import { own } from '../../model/values.ts';
import { isBarrier, isManaged } from '../../state/records.ts';
import type { PassContext, Refusal } from '../pass.ts';
import type { PlanCheck } from '../plan/plan-check.ts';
import { isTargeted, namesAny } from '../plan/targets.ts';
import type { Evaluator } from '../program/evaluator.ts';
import type { Slot } from '../tables.ts';
import { readingPool } from '../tickets/pools.ts';
import { checkMovedIn } from './moved.ts';

/** HCL has no `protect` option, so there only the command lifts it. `inProgram` is the way in the other languages. */
export const unprotecting = (urn: Urn, inProgram: string): string =>
  hasAddress(urn) || hclProviderName(urn) ? 'run `updraft state unprotect` on it' : inProgram;

export const protectedRefusal = (urn: Urn): Refusal => ({
  urn,
  summary: 'It is protected, and would be deleted',
  detail: `To delete it, first ${unprotecting(urn, 'deploy it with `protect: false`')}.`,
});

/** A managed resource that was to be deleted, and stays because something that stays uses it. */
interface Spared {
  refusal: Refusal;
  /** It is an error only if the user has asked for this very delete by --target. */
  severity: 'warning' | 'error';
  /** The resource that uses it is a create in doubt. */
  isBlocked: boolean;
}

interface Choice {
  slots: Slot[];
  spared: Spared[];
  /** Why some of the slots may not be deleted. */
  refusals: Refusal[];
}

export function chooseDeletions(pass: PassContext, planCheck: PlanCheck, evaluator: Evaluator): Choice {
  const isProgramsChoice = pass.followsGraph && pass.rules.program === 'deployed';
  const chosen = isProgramsChoice ? candidatesByProgram(pass, planCheck, evaluator) : candidatesOf(pass);
  const spared = spareWhatIsUsed(pass, chosen);
  const refusals = [...chosen].flatMap((slot): Refusal | Refusal[] => {
    const resource = pass.inventory.requireOld(slot);
    if (resource.pendingReplacement) return [];
    if (resource.protect && !resource.delete) return protectedRefusal(resource.urn);
    if (!isManaged(resource)) return [];
    const slip =
      resource.movedFrom && evaluator.fateOf(resource) !== 'forget' ? checkMovedIn(pass, resource) : undefined;
    return (
      slip ?? checkPreventDestroy(evaluator, resource) ?? planCheck.checkDelete(slot) ?? checkPool(pass, resource) ?? []
    );
  });
  return { slots: [...chosen], spared, refusals };
}

/** As in OpenTofu, the program's word counts. The record's counts only in a run that has no program to ask. */
function checkPreventDestroy(evaluator: Evaluator, resource: Resource): Refusal | undefined {
  const { urn, lifecycle } = resource;
  const fate = resource.delete ? 'delete' : evaluator.fateOf(resource);
  if (typeof fate === 'object') return { ...fate, urn };
  if (fate === undefined && lifecycle?.provisionsOnDestroy && !resource.initErrors?.length) {
    const summary = 'It has a provisioner that must run before its delete, and the program cannot be read';
    return { urn, summary, detail: 'Run the command in its project, once the program has no error.' };
  }
  if (fate !== undefined || !lifecycle?.preventDestroy) return undefined;
  const detail = 'To allow that, run the command in its project, with `prevent_destroy` removed and no other error.';
  return { urn, summary: 'It was deployed with `prevent_destroy`, and would be deleted', detail };
}

/** In OpenTofu's order the program knows what has left it, even if it has failed or is narrowed. */
function candidatesByProgram(pass: PassContext, planCheck: PlanCheck, evaluator: Evaluator): Set<Slot> {
  const { inventory, tables } = pass;
  const goes = ([slot, resource]: [Slot, Resource]): boolean => {
    if (!isManaged(resource)) return true;
    // It was to go first, and something has held that up.
    if (planCheck.entry(`early:${slot}`) && !resource.pendingReplacement) return false;
    const successor = tables.answers.get(tables.moves.get(resource.urn) ?? resource.urn);
    // A successor whose provisioners have failed is tainted.
    const isSound = !tables.added.get(tables.moves.get(resource.urn) ?? resource.urn)?.resource.initErrors;
    if (resource.delete && successor?.status === 'added') return isSound;
    return (evaluator.fateOf(resource) ?? 'keep') !== 'keep';
  };
  return new Set(inventory.remaining().flatMap((entry) => (goes(entry) ? [entry[0]] : [])));
}

/** A destroy that has no plan must not find out half way that it lacks a pool. */
function checkPool(
  { inputs: { pools } }: PassContext,
  { urn, type, pool, retainOnDelete }: Resource,
): Refusal | undefined {
  const refusal = retainOnDelete ? undefined : own(pools.refused, readingPool(pools, type, pool));
  return refusal && { urn, ...refusal };
}

/** The old records that remain, and the old barriers through which they may still use one another. */
function oldGraph({ inputs, inventory }: PassContext): [Slot, Resource][] {
  return inputs.base.resources.flatMap((original, slot): [Slot, Resource][] => {
    const resource = isBarrier(original) ? original : inventory.old(slot);
    return resource ? [[slot, resource]] : [];
  });
}

/** A record that the program has registered has left its slot, unless the run left it out and `kept` it. */
function candidatesOf(pass: PassContext): Set<Slot> {
  const { inventory, tables, options } = pass;
  const kept = new Set(tables.answers.entries().flatMap(([, row]) => (row.status === 'kept' ? [row.slot] : [])));
  const isDestroy = pass.inputs.work.kind === 'destroy';
  const targeted = new Set<Slot>();
  const chosen = new Set<Slot>();
  for (const [slot, resource] of oldGraph(pass)) {
    const usesTarget = (): boolean =>
      inventory.dependenciesOf(resource, slot).some((used) => {
        const { urn } = inventory.requireOriginal(used);
        return targeted.has(used) || tables.targets.has(tables.moves.get(urn) ?? urn);
      });
    if (isTargeted(options, [resource.urn, tables.moves.get(resource.urn)], usesTarget)) targeted.add(slot);
    const goes = targeted.has(slot) || tables.replacements.has(slot) || (isProviderType(resource.type) && !isDestroy);
    if (goes && inventory.old(slot) && (isDestroy || !kept.has(slot))) chosen.add(slot);
  }
  return chosen;
}

/** Takes out of `chosen` whatever a resource that stays still uses. It goes from users to what they use, so one round is enough. */
function spareWhatIsUsed(pass: PassContext, chosen: Set<Slot>): Spared[] {
  const { inventory, options } = pass;
  const hasFailed = pass.followsGraph && pass.status.errors > 0;
  const spared: Spared[] = [];
  const users = new Map<Slot, { user: Resource; inDoubt: boolean }>();
  /** The slots whose delete would take a resource that stays along, by `deletedWith`. */
  const containers = new Set<Slot | undefined>();
  const use = (user: Resource, slot: Slot, inDoubt: boolean, through = user): void => {
    if (isManaged(through) && !user.pendingReplacement) containers.add(inventory.deletedWithSlot(slot));
    for (const used of inventory.dependenciesOf(through, slot))
      if (!users.has(used)) users.set(used, { user, inDoubt });
  };
  // A create in doubt has no slot, and counts as coming after every record.
  for (const doubt of inventory.doubts()) use(doubt.resource, Number.POSITIVE_INFINITY, true);
  for (const [slot, resource] of oldGraph(pass).reverse()) {
    const held = users.get(slot);
    // An old copy may go although a resource that was left out uses it, since its replacement serves that user. This
    // does not hold for a provider, which records cite by id, nor if the user would be deleted with the old copy.
    // Nor does it after a failure in OpenTofu's order, where the user has yet to be moved to the replacement.
    const isSuperseded =
      resource.delete && !isProviderType(resource.type) && !held?.inDoubt && !containers.has(slot) && !hasFailed;
    const isSpared = held && !isSuperseded && chosen.delete(slot);
    // A barrier uses nothing itself. Whoever uses the barrier uses all that it lists.
    if (isBarrier(resource) && held) use(held.user, slot, held.inDoubt, resource);
    else if (!isBarrier(resource) && !chosen.has(slot)) use(resource, slot, Boolean(isSpared && held.inDoubt));
    if (!isSpared || !isManaged(resource)) continue;
    const summary = `It is not deleted, because ${displayUrn(held.user.urn)} uses it`;
    spared.push({
      refusal: { urn: resource.urn, summary, detail: 'Target that one too, or pass --target-dependents.' },
      severity: !held.inDoubt && namesAny(options.targets, resource.urn) ? 'error' : 'warning',
      isBlocked: held.inDoubt,
    });
  }
  return spared;
}
