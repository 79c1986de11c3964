// Before a resource is deleted ahead of its replacement, a cascade finds the dependents that must be deleted before it.
// Those are the dependents that would be replaced themselves once its outputs change. The provider is asked about each
// by a trial plan, in which the inputs that rest on the deleted resources are unknown. A dependent that would be
// replaced joins the cascade, and its own dependents are examined in turn. replacements.ts acts on the conclusion.
import assert from 'node:assert';
import type { Resource } from '../../model/checkpoint.ts';
import { displayUrn, type Urn } from '../../model/names.ts';
import type { Foresight } from '../../model/program.ts';
import { containsUnknown, own, sameValue, UNKNOWN, type Value, type ValueMap } from '../../model/values.ts';
import { ignoreChanges } from '../../state/diff.ts';
import { isBarrier, isManaged, stateOf } from '../../state/records.ts';
import type { PassContext, Refusal } from '../pass.ts';
import type { PlanCheck } from '../plan/plan-check.ts';
import { isTargeted, matchesAny } from '../plan/targets.ts';
import type { Evaluator } from '../program/evaluator.ts';
import { type Slot, type TablesOf, type TrialPlan, tablesOf } from '../tables.ts';
import { type Delivery, reportDelivery } from '../tickets/dispatcher.ts';
import type { Steps } from '../tickets/steps.ts';
import { checkNoStandIn } from './apply-steps.ts';
import type { Refresh } from './refresh.ts';
import type { Tasks } from './task.ts';

interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
  evaluator: Evaluator;
  tasks: Tasks;
  steps: Steps;
  refresh: Refresh;
}

/** A cascade is not stored. After a recovery it begins again, and finds its trial plans in the ledger. */
interface Cascade {
  /** The resource that is being replaced, and the slot of its old record. */
  urn: Urn;
  origin: Slot;
  /** The origin, and the dependents that must be deleted before it. */
  members: Set<Slot>;
  /** The URNs of the members, old and new. */
  memberUrns: Set<Urn>;
  /** The dependents that have yet to be examined, and the barrier that the cascade is waiting at. */
  undecided: Set<Slot>;
  /** The dependents on which no task may start until the cascade has ended. */
  held: Set<Slot>;
  /** The barriers that the cascade has reached and has yet to pass. */
  barriers: Set<Slot>;
}

interface Conclusion {
  /** The dependents that must be deleted first. */
  dependents: Slot[];
  /** Why some of them may not be. */
  obstacles: Refusal[];
  /** The next barrier to pass, if one is left. */
  barrier: Slot | undefined;
}

/** A trial plan that has yet to be sent. `affected` are the inputs that were made unknown. */
interface Trial {
  inputs: ValueMap;
  affected: string[];
  future: Foresight | undefined;
}

const trialKey = (urn: Urn, dependent: Slot): string => `${dependent} ${urn}`;

/** The dependent's coming inputs as far as the program can tell them, with those that rest on `deleted` made unknown. */
function trialOf(old: Resource, future: Foresight | undefined, deleted: Set<Urn>): Trial {
  const oldInputs = old.inputs ?? {};
  // The inputs of a read only help to find the resource, so they say nothing of how it would change.
  const { inputs, propertyDependencies } =
    future && future.readId === undefined
      ? future
      : { inputs: oldInputs, propertyDependencies: old.propertyDependencies };
  const restsOnDeleted = (key: string): boolean =>
    (propertyDependencies ? own(propertyDependencies, key) : old.dependencies)?.some((urn) => deleted.has(urn)) ??
    false;
  const affected = Object.keys(inputs).filter(restsOnDeleted).sort();
  const entries = Object.entries(inputs).map(([key, value]): [string, Value] => {
    if (affected.includes(key)) return [key, containsUnknown(value) ? value : UNKNOWN];
    // An input that is unknown for any other reason is taken to stay as it is.
    return [key, containsUnknown(value) ? (own(oldInputs, key) ?? value) : value];
  });
  return {
    inputs: ignoreChanges(Object.fromEntries(entries), oldInputs, future?.options.ignoreChanges),
    affected,
    future,
  };
}

export class Cascades {
  readonly #parts: Parts;
  readonly #tables: TablesOf<'Cascades'>;
  readonly #open = new Map<Urn, Cascade>();
  /** How many cascades hold each slot. */
  readonly #holds = new Map<Slot, number>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tables = tablesOf('Cascades', parts.pass.tables);
  }

  has(urn: Urn): boolean {
    return this.#open.has(urn);
  }

  isHolding(slot: Slot): boolean {
    return Boolean(this.#holds.get(slot));
  }

  originOf(urn: Urn): Slot {
    return this.#require(urn).origin;
  }

  trialPlanOf(urn: Urn, dependent: Slot): TrialPlan | undefined {
    return this.#tables.probes.get(trialKey(urn, dependent));
  }

  begin(urn: Urn, origin: Slot): void {
    const cascade: Cascade = {
      urn,
      origin,
      members: new Set(),
      memberUrns: new Set([urn]),
      undecided: new Set(),
      held: new Set(),
      barriers: new Set(),
    };
    this.#open.set(urn, cascade);
    this.#join(cascade, origin);
    // A resource with no dependents has nothing to wait for.
    this.#parts.pass.agenda.soon({ kind: 'conclude-cascade', urn });
  }

  /** Finds out whether one dependent must be deleted first. If that must wait, the dependent is examined again later. */
  examine(urn: Urn, slot: Slot): 'decided' | 'waiting' {
    const { pass, tasks, refresh } = this.#parts;
    const cascade = this.#open.get(urn);
    if (!cascade || pass.stopping) return 'waiting';
    const waitForSlot = (): 'waiting' => {
      pass.agenda.onSlot.wait(slot, { kind: 'examine-dependent', urn, slot });
      return 'waiting';
    };
    if (isBarrier(pass.inventory.original(slot))) cascade.barriers.add(slot);
    else if (!tasks.isBusy(slot) && refresh.demand(slot) === 'reading') return waitForSlot();
    else if (this.#isCandidate(cascade, slot)) {
      // A cascade waits only for a dependent, and the old graph has no cycles, so these waits cannot deadlock.
      if (tasks.isBusy(slot)) return waitForSlot();
      this.#hold(cascade, slot);
      const verdict = this.#verdictOn(cascade, slot);
      if (typeof verdict === 'object') this.#sendTrialPlan(cascade, slot, verdict);
      if (verdict === 'replace') this.#join(cascade, slot);
      else if (verdict !== 'keep') return 'waiting';
    }
    cascade.undecided.delete(slot);
    return 'decided';
  }

  /** Once the result is `noted`, the dependent must be examined again. */
  noteTrialPlan(urn: Urn, slot: Slot, delivery: Delivery): 'noted' | 'failed' | 'dropped' {
    const { pass, planCheck } = this.#parts;
    const { probes } = this.#tables;
    const { outcome } = delivery;
    const key = trialKey(urn, slot);
    if (!this.has(urn)) {
      // After a recovery, the cascade of a barrier may begin again only later, and must then ask again.
      probes.delete(key);
      return 'dropped';
    }
    const trial = probes.require(key);
    const old = pass.inventory.old(slot);
    if (!old || old.pendingReplacement) {
      // Another replacement has deleted the dependent meanwhile, so the answer no longer matters.
      probes.set(key, { ...trial, verdict: 'keep' });
      return 'noted';
    }
    const isAffected = trial.affected.length > 0;
    if (outcome.status !== 'planned' && outcome.status !== 'gone' && isAffected) {
      reportDelivery(pass, delivery, old.urn);
      return 'failed';
    }
    const replacing = outcome.status === 'planned' && outcome.action === 'replace' ? outcome : undefined;
    // A dependent that is replaced for reasons of its own is deleted now only if it would be deleted first anyway.
    const byDefault = replacing?.deleteBeforeReplace && !planCheck.createsFirst(slot);
    const deletesFirst = this.#foresee(old)?.options.deleteBeforeReplace ?? byDefault;
    const verdict = replacing && (isAffected || deletesFirst) ? 'replace' : 'keep';
    probes.set(key, { ...trial, verdict, changes: replacing?.changes, values: replacing?.values });
    return 'noted';
  }

  /** This is undefined while a dependent is undecided, and after the cascade has ended. */
  conclusionOf(urn: Urn): Conclusion | undefined {
    const { inventory, tables } = this.#parts.pass;
    const cascade = this.#open.get(urn);
    if (!cascade || cascade.undecided.size > 0) return undefined;
    // Another replacement may have taken over some of the members meanwhile, and may even have deleted them.
    const dependents = [...cascade.members].filter((slot) => {
      const old = inventory.old(slot);
      return slot !== cascade.origin && old && !old.pendingReplacement && !tables.deletions.has(slot);
    });
    const [barrier] = cascade.barriers;
    return { dependents, obstacles: dependents.flatMap((slot) => this.#obstacleTo(cascade, slot) ?? []), barrier };
  }

  markBarrierAwaited(urn: Urn, barrier: Slot): void {
    const cascade = this.#require(urn);
    cascade.barriers.delete(barrier);
    cascade.undecided.add(barrier);
  }

  markBarrierPassed(urn: Urn, barrier: Slot): void {
    this.#require(urn).undecided.delete(barrier);
  }

  /** Lets tasks start on the dependents again. The task of one that is now being deleted waits for that delete. */
  end(urn: Urn): void {
    for (const slot of this.#require(urn).held) {
      const holds = this.#holds.get(slot);
      assert(holds, 'a held slot is counted');
      this.#holds.set(slot, holds - 1);
      this.#parts.pass.agenda.onSlot.wake(slot);
    }
    this.#open.delete(urn);
  }

  #require(urn: Urn): Cascade {
    const cascade = this.#open.get(urn);
    assert(cascade, 'the cascade has not ended');
    return cascade;
  }

  #join(cascade: Cascade, slot: Slot): void {
    const { pass, evaluator } = this.#parts;
    const { urn } = pass.inventory.requireOriginal(slot);
    cascade.members.add(slot);
    cascade.memberUrns.add(urn).add(evaluator.foresee(urn)?.renamedTo ?? urn);
    for (const dependent of pass.inventory.dependentsOf(slot)) {
      cascade.undecided.add(dependent);
      pass.agenda.soon({ kind: 'examine-dependent', urn: cascade.urn, slot: dependent });
    }
  }

  #hold(cascade: Cascade, slot: Slot): void {
    if (!cascade.held.has(slot)) this.#holds.set(slot, (this.#holds.get(slot) ?? 0) + 1);
    cascade.held.add(slot);
  }

  /** The program says nothing of an old copy. */
  #foresee(old: Resource): Foresight | undefined {
    return old.delete ? undefined : this.#parts.evaluator.foresee(old.urn);
  }

  /** Whether the dependent's `deletedWith` names a member, whose delete takes it along whatever its other options say. */
  #goesWithMember({ members }: Cascade, slot: Slot): boolean {
    const container = this.#parts.pass.inventory.deletedWithSlot(slot);
    return container !== undefined && members.has(container);
  }

  /** Whether the dependent exists, could be deleted, and is not on its way to that already. */
  #isCandidate(cascade: Cascade, slot: Slot): boolean {
    const { inventory, tables } = this.#parts.pass;
    const old = inventory.old(slot);
    if (!old || !isManaged(old) || old.pendingReplacement) return false;
    if (old.retainOnDelete && !this.#goesWithMember(cascade, slot)) return false;
    return !cascade.members.has(slot) && !tables.deletions.has(slot);
  }

  #isTargeted(old: Resource): boolean {
    return isTargeted(this.#parts.pass.options, [old.urn], () => true);
  }

  /** Gives the verdict on a dependent, or the trial plan that is needed to reach one. */
  #verdictOn(cascade: Cascade, slot: Slot): TrialPlan['verdict'] | Trial {
    const old = this.#parts.pass.inventory.requireOld(slot);
    const earlier = this.trialPlanOf(cascade.urn, slot);
    if (earlier && earlier.verdict !== 'keep') return earlier.verdict;
    const future = this.#foresee(old);
    const followsMember = (future?.options ?? old).replaceWith?.some((urn) => cascade.memberUrns.has(urn));
    if (followsMember || this.#goesWithMember(cascade, slot)) return 'replace';
    const trial = trialOf(old, future, cascade.memberUrns);
    // A dependent that was kept is tried again only if new members have made more of its inputs unknown.
    if (earlier && trial.affected.length <= earlier.affected.length) return 'keep';
    const mayChangeByItself = !old.protect && this.#isTargeted(old) && !sameValue(trial.inputs, old.inputs ?? {});
    return trial.affected.length > 0 || mayChangeByItself ? trial : 'keep';
  }

  #sendTrialPlan(cascade: Cascade, slot: Slot, { inputs, affected, future }: Trial): void {
    const { pass, steps } = this.#parts;
    const old = pass.inventory.requireOld(slot);
    this.#tables.probes.set(trialKey(cascade.urn, slot), { affected, verdict: 'pending' });
    steps.sendQuery({ kind: 'cascade', urn: cascade.urn, slot }, old, {
      kind: 'apply',
      urn: old.urn,
      type: old.type,
      inputs,
      old: stateOf(old),
      preview: true,
      isRecorded: !future || future.readId !== undefined || undefined,
      ignoreChanges: future?.options.ignoreChanges,
      replaceOnChanges: future?.options.replaceOnChanges,
      seed: pass.hash(old.urn),
    });
  }

  /** Says why a dependent may not be deleted first, if it may not. */
  #obstacleTo(cascade: Cascade, slot: Slot): Refusal | undefined {
    const { pass, planCheck } = this.#parts;
    const old = pass.inventory.requireOld(slot);
    if (old.delete) return planCheck.checkDelete(slot);
    const { inputs = {}, options = {}, readId, renamedTo: urn = old.urn } = this.#foresee(old) ?? {};
    const because = (obstacle: string, remedy: string): Refusal => ({
      urn,
      summary: `Replacing ${displayUrn(cascade.urn)} would delete it first, but ${obstacle}`,
      detail: `${remedy}, or set \`deleteBeforeReplace: false\` on ${displayUrn(cascade.urn)}.`,
    });
    if (old.protect) return because('it is protected', 'Deploy it with `protect: false` first');
    if (options.import !== undefined) return because('it says `import`', 'Remove that option');
    if (readId !== undefined) return because('it says `get`', 'Deploy that change first');
    if (options.deleteBeforeReplace === false)
      return because('it says `deleteBeforeReplace: false`', 'Remove that option');
    if (matchesAny(pass.options.excludes, old.urn)) return because('it is excluded', 'Do not exclude it');
    if (!this.#isTargeted(old)) return because('it is not a target', 'Target it too, pass --target-dependents');
    return checkNoStandIn({ urn, options }, inputs, old.inputs) ?? planCheck.checkDelete(slot);
  }
}
