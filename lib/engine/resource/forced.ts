// The replacements that the user or the engine calls for, whatever the resource's provider plans.
import type { Resource } from '../../model/checkpoint.ts';
import type { Urn } from '../../model/names.ts';
import type { ResourceOptions } from '../../model/options.ts';
import { sameValue } from '../../model/values.ts';
import type { PassContext } from '../pass.ts';
import { isToBeReplaced } from '../plan/targets.ts';
import type { Replacement, Slot } from '../tables.ts';

/** As in Pulumi, to add the option or to remove it replaces nothing. A value that is not known yet may have changed. */
export function hasNewTrigger(old: Resource, { replacementTrigger }: ResourceOptions): boolean {
  const before = old.replacementTrigger ?? undefined;
  return before !== undefined && replacementTrigger !== undefined && !sameValue(before, replacementTrigger);
}

/** Whether this pass has replaced a resource that the program has registered. A component is replaced only in name. */
function wasReplaced(pass: PassContext, urn: Urn): boolean {
  const { resource, from } = pass.tables.added.get(urn) ?? {};
  const old = pass.inventory.original(from);
  if (!resource || !old || from === undefined) return false;
  if (resource.custom) return pass.tables.replacements.has(from) || Boolean(old.pendingReplacement);
  return reasonInOptions(pass, old, resource) !== undefined;
}

/** Whether an earlier run has replaced `urn`, and broke off before it came to `old`. Its old copy is then still there. */
function wasLeftBehind({ inventory }: PassContext, old: Resource, urn: Urn): boolean {
  if (!old.replaceWith?.includes(urn) || inventory.slotsOf(urn).length < 2) return false;
  return Date.parse(old.created ?? '') < Date.parse(inventory.original(inventory.liveSlot(urn))?.created ?? '');
}

function reasonInOptions(pass: PassContext, old: Resource, options: ResourceOptions): Replacement['reason'] {
  if (hasNewTrigger(old, options)) return 'triggered';
  const isDue = options.replaceWith?.some((urn) => wasReplaced(pass, urn) || wasLeftBehind(pass, old, urn));
  return isDue ? 'dependency' : undefined;
}

/** Why the resource must be replaced, if it must. */
export function forcedReplacement(pass: PassContext, urn: Urn, slot: Slot | undefined): Replacement['reason'] {
  const { inventory, options, tables, inputs } = pass;
  if (slot === undefined) return undefined;
  if (isToBeReplaced(options, urn, inventory.old(slot)?.urn)) return 'requested';
  const goal = tables.goals.get(urn);
  if (goal?.triggered) return 'triggered';
  // OpenTofu makes a planned replacement however the plan's unknowns turn out, and its dependents have counted on that.
  if (pass.followsGraph && !pass.planning && (inputs.savedPlan ?? tables.plan).get(urn)?.action === 'replace')
    return 'requested';
  // The resource that its `deletedWith` names has been replaced, and the delete of that old copy will take it along.
  const container = inventory.old(inventory.deletedWithSlot(slot));
  if (container?.delete && !container.retainOnDelete) return 'dependency';
  return goal && reasonInOptions(pass, inventory.requireOriginal(slot), goal.options);
}
