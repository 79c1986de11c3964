// Which resources go at the end of a run: those that have left the program, and old copies.
import type { Resource } from '../model/checkpoint.ts';
import { displayUrn, isProviderType } from '../model/names.ts';
import { isBarrier, isManaged } from '../state/records.ts';
import type { Approval } from './approval.ts';
import type { Scope } from './scope.ts';
import type { Slot } from './tables.ts';
import { isTargeted, matchesAny } from './targets.ts';

/** The old records that remain, and the old barriers through which they may still use one another. */
function oldGraph({ inputs, inventory }: Scope): [Slot, Resource][] {
  return inputs.base.resources.flatMap((original, slot): [Slot, Resource][] => {
    const resource = isBarrier(original) ? original : inventory.old(slot);
    return resource ? [[slot, resource]] : [];
  });
}

function candidates(scope: Scope): Set<Slot> {
  const { inventory, tables, options } = scope;
  const kept = new Set(tables.answers.entries().flatMap(([, row]) => (row.status === 'kept' ? [row.slot] : [])));
  const isDestroy = scope.inputs.work.kind === 'destroy';
  const targeted = new Set<Slot>();
  const chosen = new Set<Slot>();
  for (const [slot, resource] of oldGraph(scope)) {
    const follows = (): boolean =>
      inventory.dependenciesOf(resource, slot).some((used) => {
        const urn = inventory.original(used)?.urn ?? '';
        return targeted.has(used) || tables.targets.has(tables.moves.get(urn) ?? urn);
      });
    if (isTargeted(options, [resource.urn, tables.moves.get(resource.urn)], follows)) targeted.add(slot);
    const goes = targeted.has(slot) || tables.replacements.has(slot) || (isProviderType(resource.type) && !isDestroy);
    if (goes && inventory.old(slot) && (isDestroy || !kept.has(slot))) chosen.add(slot);
  }
  return chosen;
}

/** Takes out of `chosen` whatever is used by a resource that stays, and says so where that is a surprise. */
function spareWhatIsUsed(scope: Scope, chosen: Set<Slot>): void {
  const { inventory, options } = scope;
  const users = new Map<Slot, { user: Resource; inDoubt: boolean }>();
  const carriers = new Set<Slot | undefined>();
  const use = (user: Resource, slot: Slot, inDoubt: boolean, through = user): void => {
    if (isManaged(through) && !user.pendingReplacement) carriers.add(inventory.carrierOf(slot));
    for (const used of inventory.dependenciesOf(through, slot))
      if (!users.has(used)) users.set(used, { user, inDoubt });
  };
  for (const doubt of inventory.doubts()) use(doubt.resource, Number.POSITIVE_INFINITY, true);
  for (const [slot, resource] of oldGraph(scope).reverse()) {
    const held = users.get(slot);
    // A user that was left out of the run is served by the replacement, unless it would be deleted with this copy.
    // A provider is cited by its id.
    const isSuperseded = resource.delete && !isProviderType(resource.type) && !held?.inDoubt && !carriers.has(slot);
    const spared = held && !isSuperseded && chosen.delete(slot);
    // A barrier uses nothing itself. Whoever uses it uses all that it lists.
    if (isBarrier(resource) && held) use(held.user, slot, held.inDoubt, resource);
    else if (!isBarrier(resource) && !chosen.has(slot)) use(resource, slot, Boolean(spared && held.inDoubt));
    if (!spared || !isManaged(resource)) continue;
    const reason = `It is not deleted, because ${displayUrn(held.user.urn)} uses it`;
    if (held.inDoubt) scope.update({ blocked: scope.status.blocked + 1 });
    if (held.inDoubt || !matchesAny(options.targets, resource.urn))
      scope.report({ severity: 'warning', summary: reason, urn: resource.urn });
    else scope.fail(resource.urn, reason, 'Target that one too, or pass --target-dependents.');
  }
}

/** Undefined if some delete may not happen; then none does. A plan goes on, so that it shows them all. */
export function chooseRemovals(scope: Scope, approval: Approval): Slot[] | undefined {
  const errors = scope.status.errors;
  const chosen = candidates(scope);
  spareWhatIsUsed(scope, chosen);
  for (const slot of chosen) {
    const resource = scope.inventory.requireOld(slot);
    if (resource.pendingReplacement) continue;
    if (resource.protect && !resource.delete) {
      const remedy = 'To delete it, first deploy it with `protect: false`.';
      scope.fail(resource.urn, 'It is protected, and would be deleted', remedy);
    } else if (isManaged(resource)) approval.checkDelete(slot);
  }
  return scope.planning || scope.status.errors === errors ? [...chosen] : undefined;
}
