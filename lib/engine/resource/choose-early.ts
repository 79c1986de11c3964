// Ends a plan by choosing the resources that its apply deletes early: before anything that they depend on is changed.
// Terraform's providers rely on that order. An access key is reached through its user's name, so a delete that comes
// after the user's rename finds nothing, succeeds, and leaves the key alive.
//
// A delete cannot be taken back, so only what is certain to go is chosen. early-deletes.ts acts on the choice.
import type { Resource } from '../../model/checkpoint.ts';
import type { EarlyDelete } from '../../model/early-delete.ts';
import type { PropertyChange } from '../../model/events.ts';
import { isTerraformPackage, packageOf, type Urn } from '../../model/names.ts';
import { containsUnknown, isMap, own, reveal, type Value } from '../../model/values.ts';
import { isBarrier, isDefaultProvider, isManaged, referencesOf } from '../../state/records.ts';
import type { PassContext } from '../pass.ts';
import type { PlanCheck } from '../plan/plan-check.ts';
import { answerOf } from '../program/answers.ts';
import type { Slot } from '../tables.ts';
import { hasNewTrigger } from './forced.ts';
import type { Twins } from './twins.ts';

interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
  twins: Twins;
}

/** Which early deletes of the resources that a record uses it stands in the way of. */
interface Hindrance {
  removal: boolean;
  replacement: boolean;
}

const isPluginComponent = (pass: PassContext, { custom, type }: Resource): boolean =>
  custom === false && pass.pinOf(packageOf(type)) !== undefined;

/** A session's program may register more once it knows more, so what it has left out may only look removed. */
function mayRegisterMore(pass: PassContext): boolean {
  const { tables } = pass;
  if (tables.sessions.size === 0) return false;
  // Nothing reports the callbacks that a plugin has skipped.
  const ranWhole =
    tables.sessions.entries().every(([, session]) => session.ranWhole) &&
    !tables.added.entries().some(([, { resource }]) => isPluginComponent(pass, resource));
  return tables.answers.entries().some(([key, row]) => {
    // The plan keeps the result of a call unless the apply may get another.
    if (row.status === 'invoked')
      return tables.asked.get(key)?.question?.kind === 'invoke' && !tables.plan.has(`invoke:${key}`);
    if (row.status !== 'added') return row.status !== 'kept';
    const answer = answerOf(tables.added.require(key).resource, row);
    return !ranWhole && (answer.partial || containsUnknown([answer.id ?? null, answer.outputs]));
  });
}

/** The input at a path. A list counts as a whole, since an unknown item of a set may turn out to be any other. */
function inputAt({ inputs = {} }: Resource, path: PropertyChange['path']): Value | undefined {
  let value: Value | undefined = reveal(inputs);
  for (const key of path) if (value !== undefined && isMap(value)) value = own(value, String(key));
  return value;
}

class Choice {
  readonly #pass: PassContext;
  /** The record that the plan has made from each slot. */
  readonly #next = new Map<Slot | undefined, Resource>();
  /** The slots whose resources the apply will delete first, however the plan's unknowns turn out. */
  readonly #deletedFirst = new Set<Slot>();
  /** The URNs of the records that rest on something which a later run reads afresh. */
  readonly #afterReads = new Set<Urn>();
  readonly #areRemovalsCertain: boolean;
  /** The requests that an apply in a later run answers afresh. */
  readonly reads: string[];

  constructor(pass: PassContext) {
    const { tables, status, inputs } = pass;
    this.#pass = pass;
    this.#areRemovalsCertain = status.phase === 'delete' && !mayRegisterMore(pass);
    this.reads = tables.plan.entries().flatMap(([key]) => /^(?:read|remote):(.*)/s.exec(key)?.[1] ?? []);
    // Nothing records which resources use a function's result.
    const hasCall = this.reads.some((key) => !tables.added.has(key));
    for (const [urn, { resource, from }] of tables.added.entries()) {
      this.#next.set(from, resource);
      if (hasCall || resource.external || referencesOf(resource).some((used) => this.#afterReads.has(used)))
        this.#afterReads.add(urn);
    }
    for (const slot of inputs.base.resources.keys()) if (this.#isCertainToGoFirst(slot)) this.#deletedFirst.add(slot);
  }

  /** The slots that depend, at any distance, on a resource that the plan changes. What is used comes first. */
  belowChanges(): Slot[] {
    const { inputs, inventory, tables } = this.#pass;
    const below = new Set<Slot>();
    const isChanged = (slot: Slot): boolean =>
      (tables.plan.get(this.#next.get(slot)?.urn ?? '')?.action ?? 'same') !== 'same';
    for (const [slot, resource] of inputs.base.resources.entries())
      if (inventory.dependenciesOf(resource, slot).some((used) => below.has(used) || isChanged(used))) below.add(slot);
    return [...below];
  }

  isRemoved(slot: Slot): boolean {
    const { inventory } = this.#pass;
    const hasLeft = !this.#next.has(slot) && !inventory.old(slot) && !inventory.requireOriginal(slot).delete;
    return this.#areRemovalsCertain && hasLeft && !this.#isMadeByPlugin(slot);
  }

  /** A plugin's component can tell a plan from an apply without our knowing, and may leave a child out of the plan. */
  #isMadeByPlugin(slot: Slot): boolean {
    const { inventory, tables } = this.#pass;
    return inventory.lineage(inventory.requireOriginal(slot).parent).some((urn) => {
      const ancestor = tables.added.get(tables.moves.get(urn) ?? urn)?.resource;
      return ancestor !== undefined && isPluginComponent(this.#pass, ancestor);
    });
  }

  /** It goes from users to what they use. `spared` are removed resources that the apply may only forget. */
  choose(slots: Slot[], spared: Set<Slot>): Slot[] {
    const { inventory, tables } = this.#pass;
    const hindrances = new Map<Slot, Hindrance>();
    const chosen = new Set<Slot>();
    for (const slot of slots.toReversed()) {
      const resource = inventory.requireOriginal(slot);
      const users = inventory.dependentsOf(slot);
      const isHindered = (kind: keyof Hindrance): boolean => users.some((user) => hindrances.get(user)?.[kind]);
      const isGone = resource.pendingReplacement || tables.readings.get(slot)?.gone;
      if (isBarrier(resource) || isGone)
        hindrances.set(slot, { removal: isHindered('removal'), replacement: !isGone && isHindered('replacement') });
      else if (!isManaged(resource))
        hindrances.set(slot, { removal: !this.isRemoved(slot) || isHindered('removal'), replacement: false });
      else {
        const isRemoved = this.isRemoved(slot) && !spared.has(slot) && !isHindered('removal');
        // A user that the cascade leaves is without the resource for a while in any order, so it hinders nothing.
        const isReplaced = this.#deletedFirst.has(slot) && !isHindered('replacement');
        const awaitsOther = users.some((user) => chosen.has(user) && !this.#goesNoLaterThan(user, slot));
        if ((isRemoved || isReplaced) && !awaitsOther && !resource.retainOnDelete) chosen.add(slot);
        else {
          const goesFirst = resource.delete || tables.replacements.get(slot)?.deleteFirst;
          hindrances.set(slot, { removal: true, replacement: Boolean(goesFirst) });
        }
      }
    }
    // A Pulumi plugin's resource keeps Pulumi's order, unless it is in the way of a Terraform resource.
    const wanted = new Set<Slot>();
    for (const slot of slots) {
      const resource = inventory.requireOriginal(slot);
      const isWanted =
        (chosen.has(slot) && isTerraformPackage(packageOf(resource.type))) ||
        inventory.dependenciesOf(resource, slot).some((used) => wanted.has(used));
      if (isWanted) wanted.add(slot);
    }
    return slots.filter((slot) => wanted.has(slot) && chosen.has(slot));
  }

  describe(slot: Slot): EarlyDelete {
    const { inventory, tables } = this.#pass;
    const [old, next] = [inventory.requireOriginal(slot), this.#next.get(slot)];
    const provider = this.#next.get(inventory.providerSlot(old) ?? -1)?.urn;
    const outputs = tables.readings.get(slot)?.state?.outputs ?? old.outputs;
    const forcing = this.#forcingChanges(slot).map(({ path: [key] }) => String(key));
    return {
      urn: (next ?? old).urn,
      isRemoved: next ? undefined : true,
      container: this.#containerOf(slot),
      provider: provider && !isDefaultProvider(provider) ? provider : undefined,
      restsOnReads: !next || this.#afterReads.has(next.urn) || undefined,
      forcing: Object.fromEntries(forcing.map((key) => [key, own(outputs, key) ?? null])),
    };
  }

  /** The resource whose delete in this run takes this one along, by `deletedWith`. */
  #containerOf(slot: Slot): Slot | undefined {
    const { inventory, tables } = this.#pass;
    const container = inventory.deletedWithSlot(slot, inventory.requireOriginal(slot));
    return container !== undefined && tables.plan.has(`slot:${container}`) ? container : undefined;
  }

  /** A user that is deleted with another resource has no delete of its own, and so goes only when that one does. */
  #goesNoLaterThan(user: Slot, used: Slot): boolean {
    const container = this.#containerOf(user);
    return container === undefined || container === used || container === this.#containerOf(used);
  }

  #forcingChanges(slot: Slot): PropertyChange[] {
    return this.#pass.tables.replacements.get(slot)?.changes.filter((change) => change.forcesReplacement) ?? [];
  }

  /** Call this for each slot after those that it uses. */
  #isCertainToGoFirst(slot: Slot): boolean {
    const { inventory, tables } = this.#pass;
    const { deleteFirst, reason } = tables.replacements.get(slot) ?? {};
    if (!deleteFirst) return false;
    if (reason === 'requested' || reason === 'tainted') return true;
    if (reason === 'dependency' && this.#isTakenAlong(slot)) return true;
    const [old, next] = [inventory.requireOriginal(slot), this.#next.get(slot)];
    if (!next || !isManaged(next) || containsUnknown(inventory.providerConfig(next.provider) ?? {})) return false;
    if (reason === undefined && !containsUnknown(next.inputs ?? {})) return true;
    if (hasNewTrigger(old, next) && !containsUnknown(next.replacementTrigger ?? null)) return true;
    return this.#forcingChanges(slot).some(({ path, after = null }) => {
      const [before, now] = [inputAt(old, path), inputAt(next, path)];
      return (before ?? now) !== undefined && !containsUnknown([after, now ?? null]);
    });
  }

  /** Whether the cascade of a resource that is certain to be deleted first would delete this one. */
  #isTakenAlong(slot: Slot): boolean {
    const { inventory } = this.#pass;
    const [old, next] = [inventory.requireOriginal(slot), this.#next.get(slot)];
    if (this.#deletedFirst.has(this.#containerOf(slot) ?? -1)) return true;
    const going = inventory.dependenciesOf(old, slot).filter((used) => this.#deletedFirst.has(used));
    const names = new Set(going.flatMap((used) => [inventory.requireOriginal(used).urn, this.#next.get(used)?.urn]));
    if (next?.replaceWith?.some((urn) => names.has(urn))) return true;
    const restsOnGoing = (record: Resource, key: string): boolean =>
      own(record.propertyDependencies, key)?.some((urn) => names.has(urn)) ?? false;
    return this.#forcingChanges(slot).some(({ path: [key] }) =>
      [old, next ?? old].every((record) => restsOnGoing(record, String(key))),
    );
  }
}

/** Call this at the end of a plan that has had no error. */
export function noteEarlyDeletes({ pass, planCheck, twins }: Parts): void {
  const { counts } = pass.status;
  const mayDelete = counts.replace || (counts.delete && (counts.update || counts.create));
  if (!mayDelete) return;
  if (pass.tables.sessions.entries().some(([, { askedDryRun }]) => askedDryRun)) return;
  const choice = new Choice(pass);
  const slots = choice.belowChanges();
  const removed = slots.filter((slot) => choice.isRemoved(slot) && isManaged(pass.inventory.requireOriginal(slot)));
  const chosen = choice.choose(slots, twins.mayBeKept(removed));
  for (const slot of chosen) planCheck.note(`early:${slot}`, { early: choice.describe(slot) });
  if (chosen.length > 0) planCheck.note('early', { reads: choice.reads });
}
