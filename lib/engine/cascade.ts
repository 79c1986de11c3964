// Before a resource is deleted ahead of its replacement, finds the dependents that must go first: those that
// would be replaced once its outputs change. Nothing is deleted until all of them are known.
import type { Resource } from '../model/checkpoint.ts';
import type { Goal } from '../model/goal.ts';
import { displayUrn, packageOf, type Urn } from '../model/names.ts';
import type { Program } from '../model/program.ts';
import { containsUnknown, own, sameValue, UNKNOWN, type Value, type ValueMap } from '../model/values.ts';
import { ignoreChanges } from '../state/diff.ts';
import { isBarrier, isManaged, stateOf } from '../state/records.ts';
import { slotTopic } from './agenda.ts';
import type { Approval } from './approval.ts';
import { type Delivery, type Dispatcher, reportDelivery } from './dispatch.ts';
import { readingPool } from './pools.ts';
import type { Refresh } from './refresh.ts';
import type { Scope } from './scope.ts';
import { checkNoStandIn } from './stand-ins.ts';
import type { Probe, Slot } from './tables.ts';
import { isTargeted, matchesAny } from './targets.ts';

type Foresight = ReturnType<Program['foresee']>;

export interface CascadeParts {
  scope: Scope;
  dispatcher: Dispatcher;
  approval: Approval;
  refresh: Refresh;
  foresee(urn: Urn): Foresight;
}

/** Calls back once those behind a barrier that must go first are on their way, or with false if they may not. */
type BarrierGate = (slot: Slot, then: (isClear: boolean) => void) => void;

/** The dependent's coming inputs as far as they can be told, with those that rest on `going` unknown. */
function probeInputs(old: Resource, future: Foresight, going: Set<Urn>): { inputs: ValueMap; affected: string[] } {
  const oldInputs = old.inputs ?? {};
  // The inputs of a read only help to find it.
  const { inputs, propertyDependencies } = (future?.readId === undefined ? future : undefined) ?? {
    inputs: oldInputs,
    propertyDependencies: old.propertyDependencies,
  };
  const usesGoing = (key: string): boolean =>
    (propertyDependencies ? own(propertyDependencies, key) : old.dependencies)?.some((urn) => going.has(urn)) ?? false;
  const affected = Object.keys(inputs).filter(usesGoing).sort();
  const entries = Object.entries(inputs).map(([key, value]): [string, Value] => {
    if (affected.includes(key)) return [key, containsUnknown(value) ? value : UNKNOWN];
    return [key, containsUnknown(value) ? (own(oldInputs, key) ?? value) : value];
  });
  return { inputs: ignoreChanges(Object.fromEntries(entries), oldInputs, future?.options.ignoreChanges), affected };
}

export const probeKey = (urn: Urn, slot: Slot): string => `${slot} ${urn}`;

export class Cascade {
  readonly #parts: CascadeParts;
  readonly #goal: Pick<Goal, 'urn'>;
  readonly #gate: BarrierGate;
  readonly #members = new Set<Slot>();
  readonly #going = new Set<Urn>();
  readonly #undecided = new Set<Slot>();
  readonly #held = new Set<Slot>();
  /** Barriers that it has reached and has yet to pass. */
  readonly #barriers = new Set<Slot>();
  #conclude: ((members: Slot[] | undefined) => void) | undefined;

  /** `conclude` is called once: with the slots to delete, or with nothing if the replacement may not happen. */
  constructor(
    parts: CascadeParts,
    gate: BarrierGate,
    goal: Pick<Goal, 'urn'>,
    slot: Slot,
    conclude: (members: Slot[] | undefined) => void,
  ) {
    this.#gate = gate;
    this.#parts = parts;
    this.#goal = goal;
    this.#conclude = conclude;
    this.#going.add(goal.urn);
    this.#join(slot);
    parts.scope.agenda.soon(() => this.#concludeIfDecided());
  }

  receive(slot: Slot, delivery: Delivery): void {
    const { scope } = this.#parts;
    const { outcome } = delivery;
    const probe = scope.tables.probes.require(this.#key(slot));
    const old = scope.inventory.old(slot);
    // Another replacement has deleted it meanwhile, so the answer no longer matters.
    if (!old || old.pendingReplacement) {
      scope.tables.probes.set(this.#key(slot), { ...probe, verdict: 'keep' });
      this.#examine(slot);
      return;
    }
    if (outcome.status !== 'planned' && outcome.status !== 'gone' && probe.affected.length > 0) {
      reportDelivery(scope, delivery, old.urn);
      this.#end(undefined);
      return;
    }
    const planned = outcome.status === 'planned' && outcome.action === 'replace' ? outcome : undefined;
    // One that is replaced for reasons of its own goes early only if it is itself deleted first.
    const deletesFirst = this.#foresee(old)?.options.deleteBeforeReplace ?? planned?.deleteBeforeReplace;
    const verdict = planned && (probe.affected.length > 0 || deletesFirst) ? 'replace' : 'keep';
    scope.tables.probes.set(this.#key(slot), { ...probe, verdict, changes: planned?.changes, values: planned?.values });
    this.#examine(slot);
  }

  #key(slot: Slot): string {
    return probeKey(this.#goal.urn, slot);
  }

  #foresee(old: Resource): Foresight {
    return old.delete ? undefined : this.#parts.foresee(old.urn);
  }

  #join(slot: Slot): void {
    const { inventory, agenda } = this.#parts.scope;
    this.#members.add(slot);
    const { urn } = inventory.original(slot) as Resource;
    this.#going.add(urn).add(this.#parts.foresee(urn)?.renamedTo ?? urn);
    for (const dependent of inventory.dependentsOf(slot)) {
      this.#undecided.add(dependent);
      agenda.soon(() => this.#examine(dependent));
    }
  }

  #examine(slot: Slot): void {
    const { scope, refresh } = this.#parts;
    if (!this.#conclude || scope.stopping) return;
    if (isBarrier(scope.inventory.original(slot))) {
      this.#barriers.add(slot);
      this.#undecided.delete(slot);
      this.#concludeIfDecided();
      return;
    }
    if (!scope.busy.has(slot) && refresh.demand(slot) === 'reading') {
      scope.agenda.when(slotTopic(slot), () => this.#examine(slot));
      return;
    }
    const old = scope.inventory.old(slot);
    // No option can retain what ends with a resource that is deleted.
    const isRetained = old?.retainOnDelete && !this.#members.has(scope.inventory.carrierOf(slot) ?? -1);
    const isSettled = !old || !isManaged(old) || old.pendingReplacement || isRetained;
    if (!isSettled && !this.#members.has(slot) && !scope.tables.deletions.has(slot)) {
      // Waits lead only down the old graph, which has no cycles, so they cannot deadlock.
      if (scope.busy.has(slot)) {
        scope.agenda.when(slotTopic(slot), () => this.#examine(slot));
        return;
      }
      this.#hold(slot);
      const verdict = this.#verdict(slot, old);
      if (verdict === 'pending') return;
      if (verdict === 'replace') this.#join(slot);
    }
    this.#undecided.delete(slot);
    this.#concludeIfDecided();
  }

  #hold(slot: Slot): void {
    const { holds } = this.#parts.scope;
    if (!this.#held.has(slot)) holds.set(slot, (holds.get(slot) ?? 0) + 1);
    this.#held.add(slot);
  }

  #verdict(slot: Slot, old: Resource): Probe['verdict'] {
    const { scope, dispatcher } = this.#parts;
    const probe = scope.tables.probes.get(this.#key(slot));
    if (probe?.verdict === 'pending' || probe?.verdict === 'replace') return probe.verdict;
    if (this.#members.has(scope.inventory.carrierOf(slot) ?? -1)) return 'replace';
    const future = this.#foresee(old);
    const { inputs, affected } = probeInputs(old, future, this.#going);
    if (probe && affected.length <= probe.affected.length) return 'keep';
    const mayStay = old.protect || !this.#isTargeted(old) || sameValue(inputs, old.inputs ?? {});
    if (affected.length === 0 && mayStay) return 'keep';
    const { urn, type, provider } = old;
    const { ignoreChanges: ignored, replaceOnChanges } = future?.options ?? {};
    scope.tables.probes.set(this.#key(slot), { affected, verdict: 'pending' });
    dispatcher.enqueue({
      step: {
        kind: 'apply',
        urn,
        type,
        inputs,
        old: stateOf(old),
        preview: true,
        ignoreChanges: ignored,
        replaceOnChanges,
        seed: scope.hash(urn),
      },
      owner: { kind: 'cascade', urn: this.#goal.urn, slot },
      pool: readingPool(scope.inputs.pools, type, old.pool),
      package: packageOf(type),
      provider,
    });
    return 'pending';
  }

  #isTargeted(old: Resource): boolean {
    return isTargeted(this.#parts.scope.options, [old.urn], () => true);
  }

  #concludeIfDecided(): void {
    if (!this.#conclude || this.#undecided.size > 0) return;
    const { scope } = this.#parts;
    const [own, ...others] = this.#members;
    // Another replacement may have claimed some of them meanwhile, and even have deleted them.
    const dependents = others.filter((slot) => {
      const old = scope.inventory.old(slot);
      return old && !old.pendingReplacement && !scope.tables.deletions.has(slot);
    });
    const refusals = dependents.filter((slot) => !this.#mayDelete(slot));
    if (own === undefined || (refusals.length > 0 && !scope.planning)) {
      this.#end(undefined);
      return;
    }
    // Passing a barrier starts deletes, so it comes after all else that could refuse the replacement.
    const [barrier] = this.#barriers;
    if (barrier !== undefined) {
      this.#pass(barrier);
      return;
    }
    for (const slot of dependents.filter((each) => !scope.inventory.requireOld(each).delete)) {
      const { changes = [], values } = scope.tables.probes.get(this.#key(slot)) ?? {};
      scope.tables.replacements.set(slot, { changes, values, reason: 'dependency', deleteFirst: true });
    }
    this.#end([own, ...dependents]);
  }

  #pass(barrier: Slot): void {
    this.#barriers.delete(barrier);
    this.#undecided.add(barrier);
    this.#gate(barrier, (isClear) => {
      this.#undecided.delete(barrier);
      if (isClear) this.#concludeIfDecided();
      else this.#end(undefined);
    });
  }

  #mayDelete(slot: Slot): boolean {
    const { scope, approval } = this.#parts;
    const old = scope.inventory.requireOld(slot);
    const { inputs = {}, options, readId, renamedTo } = this.#foresee(old) ?? {};
    const refuse = (obstacle: string, remedy: string): false => {
      const summary = `Replacing ${displayUrn(this.#goal.urn)} would delete it first, but ${obstacle}`;
      scope.fail(
        renamedTo ?? old.urn,
        summary,
        `${remedy}, or set \`deleteBeforeReplace: false\` on ${displayUrn(this.#goal.urn)}.`,
      );
      return false;
    };
    if (old.delete) return approval.checkDelete(slot);
    if (old.protect) return refuse('it is protected', 'Deploy it with `protect: false` first');
    if (options?.import !== undefined) return refuse('it says `import`', 'Remove that option');
    if (readId !== undefined) return refuse('it says `get`', 'Deploy that change first');
    if (options?.deleteBeforeReplace === false)
      return refuse('it says `deleteBeforeReplace: false`', 'Remove that option');
    if (matchesAny(scope.options.excludes, old.urn)) return refuse('it is excluded', 'Do not exclude it');
    if (!this.#isTargeted(old)) return refuse('it is not a target', 'Target it too, pass --target-dependents');
    const future = { urn: renamedTo ?? old.urn, options: options ?? {} };
    return checkNoStandIn(scope, future, inputs, old.inputs) && approval.checkDelete(slot);
  }

  #end(members: Slot[] | undefined): void {
    const { holds, agenda } = this.#parts.scope;
    const conclude = this.#conclude;
    this.#conclude = undefined;
    conclude?.(members);
    for (const slot of this.#held) {
      holds.set(slot, (holds.get(slot) ?? 1) - 1);
      agenda.notify(slotTopic(slot));
    }
    this.#held.clear();
  }
}
