// Deletes resources, each as soon as the resources that use it are gone. It is given a set of slots in two cases:
// `ahead` of a replacement or of another change, and at the end of a run, for what choose-deletions.ts has chosen.
// Each slot has a count of its users that are still to be deleted. When that falls to zero, its own delete is tried.

import type { Resource } from '../../model/checkpoint.ts';
import { hasAddress, packageOf, type Urn } from '../../model/names.ts';
import { diffProperties, maskBothSides } from '../../state/diff.ts';
import { isBarrier, isManaged, stateOf, timeLimitOf } from '../../state/records.ts';
import type { PassContext } from '../pass.ts';
import type { PlanCheck } from '../plan/plan-check.ts';
import type { Evaluator } from '../program/evaluator.ts';
import { type Deletion, type FailedCall, type Slot, type TablesOf, tablesOf } from '../tables.ts';
import { type Delivery, reportDelivery } from '../tickets/dispatcher.ts';
import type { Steps } from '../tickets/steps.ts';
import { type BlockOrder, isVertex, type Waiter } from './block-order.ts';
import { failedCallOf, type Hooks } from './hooks.ts';
import type { Provisioning } from './provisioning.ts';
import type { Twins } from './twins.ts';

interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
  evaluator: Evaluator;
  blockOrder: BlockOrder;
  steps: Steps;
  twins: Twins;
  hooks: Hooks;
  provisioning: Provisioning;
}

/** How a resource leaves the state, once nothing that is to be deleted still uses it. */
type Way =
  /** The root, a component, a provider or a read needs no call. Its record is dropped at the end of the pass. */
  | { kind: 'unmanaged' }
  /** The resource was deleted ahead of a replacement that has not come, or a refresh found it gone. */
  | { kind: 'deleted-earlier' }
  /** The resource stays in the world. */
  | { kind: 'forget' }
  /** The delete of the resource in `container` removes it. That delete may fail, so the record stays until then. */
  | { kind: 'with-other'; container: Slot }
  /** The pass only plans, or a read has just shown that the resource is gone. */
  | { kind: 'without-call' }
  | { kind: 'call' };

export class Deletions {
  readonly #parts: Parts;
  readonly #tables: TablesOf<'Deletions'>;
  /** For each slot, how many of its users are still to be deleted. */
  readonly #users = new Map<Waiter, number>();
  /** The URNs of the old records whose resources the program now only reads. */
  #nowRead: Set<Urn | undefined> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tables = tablesOf('Deletions', parts.pass.tables);
  }

  /** Give the whole set at once, so that no resource goes before a user that has yet to be listed. */
  start(slots: Slot[], { ahead, after }: { ahead: boolean; after?: Urn }): void {
    const { deletions } = this.#tables;
    for (const slot of slots.filter((each) => !deletions.has(each))) {
      deletions.set(slot, { ahead, stage: 'waiting' });
      this.#parts.planCheck.noteDelete(slot);
      this.#enlist(slot, after);
    }
  }

  resume(): void {
    for (const [slot, { stage }] of this.#tables.deletions.entries())
      if (stage !== 'passed') this.#enlist(Number(slot));
  }

  /** `after` is the resource whose change this delete has waited for. It is only shown, in `updraft trace`. */
  tryDelete(slot: Slot, after: Urn | undefined): void {
    const { pass, twins } = this.#parts;
    if (pass.stopping || this.#tables.deletions.get(slot)?.stage !== 'waiting' || this.#users.get(slot)) return;
    if (twins.comparing) return pass.agenda.onTwinsCompared.wait(undefined, { kind: 'try-delete', slot, after });
    const way = this.#wayOf(slot);
    if (this.#hasHooks(slot, way) && !this.#passesHooks(slot, after)) return;
    switch (way.kind) {
      case 'unmanaged':
        return this.#hasHooks(slot, way) ? this.finishAfterHooks(slot, undefined, after) : this.#release(slot, after);
      case 'deleted-earlier':
        return this.#finish(slot, pass.tables.replacements.has(slot) ? 'delete' : undefined, after);
      case 'forget':
        if (pass.followsGraph) this.#parts.planCheck.note(`forget:${slot}`, {});
        return this.#hasHooks(slot, way)
          ? this.finishAfterHooks(slot, 'forget', after)
          : this.#finish(slot, 'forget', after);
      case 'with-other':
        return this.#release(slot, after, way.container);
      case 'without-call': {
        const resource = pass.inventory.requireOld(slot);
        if (pass.planning) this.#parts.provisioning.foreseeDelete(slot);
        this.#parts.steps.foreseeChange(resource, timeLimitOf(resource, 'delete'));
        return this.finishAfterHooks(slot, 'delete');
      }
      case 'call':
        return this.#send(slot, after);
    }
  }

  receive(slot: Slot, delivery: Delivery): void {
    const { pass, hooks } = this.#parts;
    const { outcome, row } = delivery;
    const { urn } = pass.inventory.requireOld(slot);
    const failure = failedCallOf(urn, delivery);
    const isWithHooks = failure && hooks.takeFailure(slot, failure, { kind: 'conclude-delete', slot, failure });
    if (!isWithHooks) reportDelivery(pass, delivery, urn);
    if (outcome.status === 'gone') return this.finishAfterHooks(slot, 'delete', urn);
    if (outcome.status === 'failed') {
      // A delete that the provider refused has a known outcome, unless an earlier call was cut off.
      if (row.step.kind === 'delete' && !row.step.reread) pass.inventory.setInterruption(slot, null);
      if (outcome.partial) pass.inventory.takeReading(slot, outcome.partial);
    }
    if (!isWithHooks) this.#set(slot, { stage: 'failed' });
  }

  concludeFailure(slot: Slot, failure: FailedCall): void {
    if (this.#parts.hooks.concludeFailure(slot, failure)) this.#send(slot, undefined);
    else this.#set(slot, { stage: 'failed' });
  }

  /**
   * Until the hooks have ended the record stays, and so holds up what it uses and its own replacement. With no `action`
   * it is an unmanaged one, which is only dropped at the end of the pass.
   */
  finishAfterHooks(slot: Slot, action: 'delete' | 'forget' | undefined, after?: Urn): void {
    const verdict = this.#parts.hooks.aroundDelete(slot, 'AfterDelete', { kind: 'finish-delete', slot, action, after });
    if (verdict !== 'running') return action ? this.#finish(slot, action, after) : this.#release(slot, after);
    if (this.#tables.deletions.require(slot).stage === 'waiting') this.#set(slot, { stage: 'deleting' });
  }

  receiveProvisioner(slot: Slot, delivery: Delivery): void {
    if (this.#parts.provisioning.receiveBeforeDelete(slot, delivery)) this.#send(slot, undefined);
    else this.#set(slot, { stage: 'failed' });
  }

  dropDeletedWith(slot: Slot): void {
    this.finishAfterHooks(slot, 'delete');
  }

  /** At the end of a pass, drops the unmanaged records that were to go, unless a record that stays still needs them. */
  dropUnmanaged(): void {
    const { inventory } = this.#parts.pass;
    const { deletions } = this.#tables;
    const needed = new Set<Slot>();
    for (const [slot, resource] of inventory.remaining().reverse()) {
      if (deletions.get(slot)?.stage === 'passed' && !isManaged(resource) && !needed.has(slot)) {
        deletions.delete(slot);
        inventory.remove(slot);
      } else for (const used of inventory.dependenciesOf(resource, slot)) needed.add(used);
    }
  }

  /** A delete ahead is shown as part of its replacement. At the end of a plan, one with no replacement is shown as a delete. */
  showUnreplaced(): void {
    for (const [slot, resource] of this.#parts.pass.inventory.remaining())
      if (this.#isDeletedAhead(slot)) this.#countAndShow(slot, resource, 'delete');
  }

  /** If a read takes the place of a resource that was deleted ahead, no replacement will come, so that was a plain delete. */
  dropIfUnreplaced(slot: Slot): void {
    const { inventory } = this.#parts.pass;
    if (!this.#isDeletedAhead(slot)) return;
    const resource = inventory.requireOld(slot);
    inventory.remove(slot);
    this.#countAndShow(slot, resource, 'delete');
  }

  #isReplaced(slot: Slot): boolean {
    const { pass, planCheck } = this.#parts;
    return pass.tables.replacements.has(slot) && !planCheck.entry(`early:${slot}`)?.early?.isRemoved;
  }

  #isDeletedAhead(slot: Slot): boolean {
    const { inventory, tables } = this.#parts.pass;
    return Boolean(inventory.old(slot)?.pendingReplacement) && tables.replacements.has(slot);
  }

  /** As in Pulumi, `retainOnDelete` spares no hook. A record that goes while the stack keeps its resource has none. */
  #hasHooks(slot: Slot, { kind }: Way): boolean {
    const { inventory, tables } = this.#parts.pass;
    if (kind === 'unmanaged') return !tables.deletions.require(slot).ahead;
    if (kind !== 'forget') return kind !== 'deleted-earlier';
    return Boolean(inventory.requireOld(slot).retainOnDelete) && tables.twins.get(slot)?.verdict !== 'same';
  }

  #passesHooks(slot: Slot, after: Urn | undefined): boolean {
    const { pass, hooks } = this.#parts;
    const refusal = hooks.checkDelete(slot);
    if (refusal) pass.fail(refusal);
    // A plan goes on, so that it shows every delete.
    if (refusal && pass.planning) return true;
    const verdict = refusal ? 'failed' : hooks.aroundDelete(slot, 'BeforeDelete', { kind: 'try-delete', slot, after });
    if (verdict === 'failed') this.#set(slot, { stage: 'failed' });
    return verdict === 'passed';
  }

  #wayOf(slot: Slot): Way {
    const { inventory, tables, planning } = this.#parts.pass;
    const resource = inventory.requireOld(slot);
    if (!isManaged(resource)) return { kind: 'unmanaged' };
    if (resource.pendingReplacement) return { kind: 'deleted-earlier' };
    if (this.#isRetained(slot)) return { kind: 'forget' };
    const container = inventory.deletedWithSlot(slot);
    if (container !== undefined && this.#willBeDeleted(container)) return { kind: 'with-other', container };
    return planning || tables.twins.get(slot)?.verdict === 'gone' ? { kind: 'without-call' } : { kind: 'call' };
  }

  #willBeDeleted(slot: Slot): boolean {
    const resource = this.#parts.pass.inventory.old(slot);
    if (!resource || !this.#tables.deletions.has(slot)) return false;
    return isManaged(resource) && !resource.pendingReplacement && !this.#isRetained(slot);
  }

  /** A resource stays in the world if its option or the program says so, if another record has it too, or if the program now reads it. */
  #isRetained(slot: Slot): boolean {
    const { rules, inventory, tables } = this.#parts.pass;
    const resource = inventory.requireOld(slot);
    if (resource.retainOnDelete || tables.twins.get(slot)?.verdict === 'same') return true;
    if (this.#parts.pass.followsGraph) return this.#isForgotten(slot);
    if (rules.program !== 'deployed' || resource.delete || tables.deletions.require(slot).ahead) return false;
    // Only deletes ahead begin before the program has ended, so every read is known by now.
    this.#nowRead ??= new Set(
      tables.added
        .entries()
        .flatMap(([, { resource: read }]) => (read.external ? [inventory.recordOf(read, stateOf(read))?.urn] : [])),
    );
    return this.#nowRead.has(resource.urn);
  }

  /** The program is not run again once the deletes have begun, but a `removed` block can be found without running it. */
  #isForgotten(slot: Slot): boolean {
    const { pass, evaluator } = this.#parts;
    return !pass.tables.replacements.has(slot) && evaluator.fateOf(pass.inventory.requireOld(slot)) === 'forget';
  }

  #send(slot: Slot, after: Urn | undefined): void {
    const { pass, steps } = this.#parts;
    const resource = pass.inventory.requireOld(slot);
    const { urn, type, provider, additionalSecretOutputs: secretOutputs } = resource;
    const timeoutSeconds = resource.customTimeouts?.delete;
    const provisioners = this.#parts.provisioning.beforeDelete(slot);
    this.#set(slot, { stage: provisioners === 'failed' ? 'failed' : 'deleting' });
    if (provisioners !== 'done') return;
    steps.send({
      step: {
        kind: 'delete',
        urn,
        type,
        old: stateOf(resource),
        timeoutSeconds,
        secretOutputs,
        reread: pass.mustReread(slot),
      },
      owner: { kind: 'deletion', slot },
      ...steps.poolToChange(resource, timeLimitOf(resource, 'delete')),
      package: packageOf(type),
      provider,
      slot,
      replacing: this.#isReplaced(slot) || undefined,
      after,
    });
  }

  /** `action` is how the delete is counted and shown, if it is. */
  #finish(slot: Slot, action: 'delete' | 'forget' | undefined, after?: Urn): void {
    const { tables, inventory, agenda } = this.#parts.pass;
    const resource = inventory.requireOld(slot);
    const { ahead, stage } = tables.deletions.require(slot);
    if (stage !== 'passed') this.#release(slot, after);
    this.#tables.deletions.delete(slot);
    inventory.setInterruption(slot, null);
    // The record stays until its replacement is created, so that a run which ends in between leaves a valid state.
    if (ahead && !resource.delete) inventory.edit(slot, { pendingReplacement: true });
    else {
      inventory.remove(slot);
      // The old copy of a resource that this run has replaced was counted with its replacement.
      if (action && !(resource.delete && tables.replacements.has(slot))) this.#countAndShow(slot, resource, action);
    }
    // This wakes the task that waits to create the replacement.
    agenda.onSlot.wake(slot);
    if (action !== 'delete') return;
    for (const user of inventory.dependentsOf(slot))
      if (tables.deletions.get(user)?.carrier === slot) agenda.soon({ kind: 'drop-deleted-with', slot: user });
  }

  #set(slot: Slot, fields: Partial<Deletion>): void {
    const { deletions } = this.#tables;
    deletions.set(slot, { ...deletions.require(slot), ...fields });
  }

  /** Makes everything that the resource uses wait for its delete. */
  #enlist(slot: Slot, after?: Urn): void {
    this.#countUser(this.#usedBy(slot), 1);
    this.#parts.pass.agenda.soon({ kind: 'try-delete', slot, after });
  }

  /** Lets the deletes of what the resource uses go ahead. */
  #release(slot: Slot, after: Urn | undefined, container?: Slot): void {
    this.#set(slot, { stage: 'passed', carrier: container });
    this.#countUser(this.#usedBy(slot), -1, after);
  }

  /** The deletes ahead begin one by one, when graph-order.ts has seen to the program's references. */
  #usedBy(slot: Slot): Waiter[] {
    const { pass, blockOrder } = this.#parts;
    const byProgram = this.#tables.deletions.require(slot).ahead ? undefined : blockOrder.edges.get(slot);
    return [...pass.inventory.dependenciesOf(pass.inventory.requireOld(slot), slot), ...(byProgram ?? [])];
  }

  /** Adds a user to each of these, or takes one away. `used` grows while it is walked. */
  #countUser(used: Waiter[], change: 1 | -1, after?: Urn): void {
    for (const each of used) {
      const users = (this.#users.get(each) ?? 0) + change;
      this.#users.set(each, users);
      if (users === (change === 1 ? 1 : 0)) for (const next of this.#passesOnTo(each)) used.push(next);
      if (users === 0 && !isVertex(each)) this.#parts.pass.agenda.soon({ kind: 'try-delete', slot: each, after });
    }
  }

  /** For as long as a barrier or a vertex has users, it counts as a user of all that it lists, even if it stays itself. */
  #passesOnTo(waiter: Waiter): Waiter[] {
    const { pass, blockOrder } = this.#parts;
    if (isVertex(waiter)) return blockOrder.edges.get(waiter) ?? [];
    const record = pass.inventory.requireOriginal(waiter);
    return isBarrier(record) ? pass.inventory.dependenciesOf(record, waiter) : [];
  }

  #countAndShow(slot: Slot, { urn, inputs = {}, outputs = {} }: Resource, action: 'delete' | 'forget'): void {
    const { pass } = this.#parts;
    pass.count(action);
    if (!pass.planning) return;
    const deposed = pass.inventory.requireOriginal(slot).delete;
    // As in OpenTofu, the plan of an HCL resource shows all that is going to be lost, and not only what was set.
    const values = hasAddress(urn) ? maskBothSides(outputs, {}) : undefined;
    const count = pass.tables.provisioned.get(slot);
    pass.emit({
      type: 'planned',
      urn,
      action,
      changes: diffProperties(values ? outputs : inputs, {}),
      values,
      deposed,
      ...(count && { provisioners: { delete: count } }),
    });
  }
}
