// OpenTofu's order, which an HCL program has in place of cascades and early deletes. The plan settles which resources
// go first: those that have left the program and those that are replaced, unless they create before they destroy.
//
// The apply begins those deletes at once, users before what they use. A resource is created or updated only after the
// deletes of all that it has used and all that has used it, at any distance. A failed delete holds up just that much.
//
// Each wait is a gate with a count. The gates are not stored, and after a recovery they are built again.
import { addressOfUrn, formatAddress } from '../../model/addresses.ts';
import type { Goal } from '../../model/goal.ts';
import type { Urn } from '../../model/names.ts';
import { isManaged } from '../../state/records.ts';
import type { Job } from '../agenda.ts';
import type { PassContext } from '../pass.ts';
import type { PlanCheck } from '../plan/plan-check.ts';
import type { Slot } from '../tables.ts';
import { type BlockOrder, isVertex } from './block-order.ts';
import type { Refresh } from './refresh.ts';
import type { Replacements } from './replacements.ts';
import type { Twins } from './twins.ts';

interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
  blockOrder: BlockOrder;
  refresh: Refresh;
  replacements: Replacements;
}

/** Call this at the end of a plan that has had no error. */
export function noteFirstDeletes({
  pass,
  planCheck,
  twins,
}: Pick<Parts, 'pass' | 'planCheck'> & { twins: Twins }): void {
  const { inventory, tables, inputs } = pass;
  const next = new Map(tables.added.entries().map(([urn, { from }]) => [from, urn]));
  const going = [...inputs.base.resources.keys()].filter(
    (slot) => tables.plan.has(`slot:${slot}`) && isManaged(inventory.requireOriginal(slot)),
  );
  const isOnlyForgotten = twins.haveTwins(going.filter((slot) => !next.has(slot)));
  const first = new Set<Slot>();
  // What a resource uses comes before it, and cannot go until it has.
  const usesFirst = new Set<Slot>();
  const isGoing = new Set(going);
  for (const [slot, old] of inputs.base.resources.entries()) {
    if (inventory.dependenciesOf(old, slot).some((used) => first.has(used) || usesFirst.has(used))) usesFirst.add(slot);
    if (!isGoing.has(slot) || isOnlyForgotten.has(slot) || tables.plan.has(`forget:${slot}`)) continue;
    const goesLast = old.delete || old.lifecycle?.createBeforeDestroy;
    if (!(next.has(slot) ? tables.replacements.get(slot)?.deleteFirst : !goesLast || usesFirst.has(slot))) continue;
    first.add(slot);
    const provider = next.get(inventory.providerSlot(old) ?? -1);
    const early = { urn: next.get(slot) ?? old.urn, isRemoved: next.has(slot) ? undefined : (true as const), provider };
    planCheck.note(`early:${slot}`, { early: { ...early, forcing: {} } });
  }
  if (first.size > 0) planCheck.note('first', {});
}

interface Gate {
  /** How many things it still waits for. */
  count: number;
  /** The gates that wait for this one. */
  next: string[];
}

/** All that has used the slot's resource is out of the way. */
const below = (slot: Slot): string => `below ${slot}`;
/** That holds, and the resource itself has been deleted if it goes first. */
const passed = (slot: Slot): string => `passed ${slot}`;
/** All that the slot's resource has used is out of the way. */
const above = (slot: Slot): string => `above ${slot}`;
/** Two objects of one type may want the same name. OpenTofu lets their delete and create race, and we do not. */
const kin = (type: string): string => `type ${type}`;

/** OpenTofu orders whole resources, so a new instance waits for the users of the old ones. */
function instancesOf(urn: Urn): string {
  const { modules = [], resource } = addressOfUrn(urn) ?? {};
  return `instances ${formatAddress({ modules, resource: resource && { ...resource, key: undefined } })}`;
}

export class GraphOrder {
  readonly #parts: Parts;
  /** The gates that are still shut. */
  readonly #gates = new Map<string, Gate>();
  readonly #slotsBehind = new Map<string, Slot>();
  readonly #awaitingProvider = new Set<Slot>();
  readonly #keepStoredProvider = new Set<Slot>();
  #hasBegun = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  begin(): void {
    const { pass, planCheck } = this.#parts;
    if (this.#hasBegun || !planCheck.entry('first')) return;
    this.#hasBegun = true;
    const { inventory } = pass;
    for (const [slot, resource] of pass.inputs.base.resources.entries()) {
      this.#link(below(slot), passed(slot));
      this.#link(below(slot), instancesOf(resource.urn));
      this.#gate(above(slot));
      for (const used of inventory.dependenciesOf(resource, slot)) {
        this.#link(passed(slot), below(used));
        this.#link(above(used), above(slot));
        if (this.#goesFirst(used)) this.#link(passed(used), above(slot));
      }
      if (!this.#goesFirst(slot)) continue;
      this.#gate(passed(slot)).count++;
      this.#slotsBehind.set(below(slot), slot);
      this.#link(passed(slot), kin(resource.type));
    }
    for (const [user, used] of this.#parts.blockOrder.edges)
      for (const each of used) this.#link(isVertex(user) ? below(user) : passed(user), below(each));
    this.#open([...this.#gates].flatMap(([name, { count }]) => (count === 0 ? [name] : [])));
  }

  /** The gate that the goal's task must wait at, on `agenda.onGate`, if there is one. */
  gateBefore({ urn, type }: Goal, slot: Slot | undefined): string | undefined {
    const action = this.#parts.planCheck.entry(urn)?.action ?? 'same';
    if (action === 'same') return undefined;
    this.begin();
    const gates = slot === undefined ? [instancesOf(urn)] : [passed(slot), above(slot)];
    return [...gates, ...(action === 'update' ? [] : [kin(type)])].find((name) => this.#gates.has(name));
  }

  /** Deletes the resource in a slot whose users are out of the way. */
  advance(slot: Slot): void {
    const { pass, planCheck, refresh, replacements } = this.#parts;
    const { inventory, tables, agenda } = pass;
    if (pass.stopping || !this.#gates.has(passed(slot))) return;
    const again: Job = { kind: 'delete-first', slot };
    this.#awaitingProvider.delete(slot);
    if (tables.deletions.has(slot)) return agenda.onSlot.wait(slot, again);
    const exists = (): boolean => Boolean(inventory.old(slot)) && !inventory.old(slot)?.pendingReplacement;
    if (!exists()) return this.#open([passed(slot)]);
    // The delete must use the provider's configuration of today, such as a new token.
    const provider = this.#keepStoredProvider.has(slot) ? undefined : planCheck.entry(`early:${slot}`)?.early?.provider;
    const status = provider && tables.answers.get(provider)?.status;
    if (status === 'failed') return;
    if (provider && !status) {
      this.#awaitingProvider.add(slot);
      return agenda.onAnswer.wait(provider, again);
    }
    const reading = refresh.demand(slot);
    if (reading === 'failed') return;
    if (reading === 'ready' && !exists()) return this.#open([passed(slot)]);
    if (reading === 'ready') replacements.deleteEarly([slot]);
    agenda.onSlot.wait(slot, again);
  }

  /**
   * Call this when no step is left. It drops the waits that OpenTofu does not have, and returns whether there were any.
   * A provider may be configured from a resource that waits for its deletes, and then they use its stored configuration.
   */
  endStall(): boolean {
    const { status, agenda } = this.#parts.pass;
    const slots = status.errors === 0 ? [...this.#awaitingProvider] : [];
    for (const slot of slots) {
      this.#awaitingProvider.delete(slot);
      this.#keepStoredProvider.add(slot);
      agenda.soon({ kind: 'delete-first', slot });
    }
    const types = slots.length > 0 ? [] : [...this.#gates.keys()].filter((name) => name.startsWith(kin('')));
    this.#open(types);
    return slots.length + types.length > 0;
  }

  #goesFirst(slot: Slot): boolean {
    return this.#parts.planCheck.entry(`early:${slot}`) !== undefined;
  }

  #gate(name: string): Gate {
    const gate = this.#gates.get(name) ?? { count: 0, next: [] };
    this.#gates.set(name, gate);
    return gate;
  }

  #link(first: string, then: string): void {
    this.#gate(first).next.push(then);
    this.#gate(then).count++;
  }

  /** `names` grows while it is walked, as each gate opens others. */
  #open(names: string[]): void {
    const { agenda } = this.#parts.pass;
    for (const name of names) {
      const next = this.#gates.get(name)?.next ?? [];
      this.#gates.delete(name);
      agenda.onGate.wake(name);
      const slot = this.#slotsBehind.get(name);
      if (slot !== undefined) agenda.soon({ kind: 'delete-first', slot });
      for (const each of next) {
        const gate = this.#gates.get(each);
        if (gate && --gate.count === 0) names.push(each);
      }
    }
  }
}
