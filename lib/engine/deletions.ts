// Deletes resources, each as soon as those that use it are gone.
import type { Resource } from '../model/checkpoint.ts';
import { packageOf, type Urn } from '../model/names.ts';
import { diffProperties } from '../state/diff.ts';
import { isBarrier, isManaged, stateOf } from '../state/records.ts';
import { slotTopic } from './agenda.ts';
import type { Approval } from './approval.ts';
import { type Delivery, type Dispatcher, reportDelivery } from './dispatch.ts';
import { changingPool } from './pools.ts';
import type { Scope } from './scope.ts';
import type { Deletion, Slot } from './tables.ts';
import { COMPARED, type Twins } from './twins.ts';

export class Deletions {
  readonly #scope: Scope;
  readonly #dispatcher: Dispatcher;
  readonly #approval: Approval;
  readonly #twins: Twins;
  /** For each slot, how many of its users are still to be deleted. */
  readonly #users = new Map<Slot, number>();
  #stillRead: Set<Urn | undefined> | undefined;

  constructor(scope: Scope, dispatcher: Dispatcher, approval: Approval, twins: Twins) {
    this.#twins = twins;
    this.#scope = scope;
    this.#dispatcher = dispatcher;
    this.#approval = approval;
  }

  resume(): void {
    for (const [key, deletion] of this.#scope.tables.deletions.entries()) {
      if (deletion.stage !== 'passed') this.#enlist(Number(key));
    }
  }

  /** The whole set at once, so that none goes before a user that is yet to be listed. `after` is what held it up. */
  start(slots: Slot[], ahead: boolean, after?: Urn): void {
    const { tables } = this.#scope;
    for (const slot of slots.filter((each) => !tables.deletions.has(each))) {
      tables.deletions.set(slot, { ahead, stage: 'waiting' });
      this.#approval.noteDelete(slot);
      this.#enlist(slot, after);
    }
  }

  receive(slot: Slot, delivery: Delivery): void {
    const { urn } = this.#scope.inventory.requireOld(slot);
    reportDelivery(this.#scope, delivery, urn);
    // A delete that the provider refused has a known outcome, unless an earlier call's is still open.
    const { step } = delivery.row;
    if (delivery.outcome.status === 'failed' && step.kind === 'delete' && !step.reread)
      this.#scope.tables.interrupted.set(slot, null);
    if (delivery.outcome.status === 'failed' && delivery.outcome.partial)
      this.#scope.inventory.observe(slot, delivery.outcome.partial);
    if (delivery.outcome.status === 'gone') this.#finish(slot, 'delete', urn);
    else this.#set(slot, { stage: 'failed' });
  }

  /** Drops the root, components and providers that waited for the end, unless something that stays still needs them. */
  dropUnused(): void {
    const { inventory, tables } = this.#scope;
    const needed = new Set<Slot>();
    for (const [slot, resource] of inventory.remaining().reverse()) {
      if (tables.deletions.get(slot)?.stage === 'passed' && !isManaged(resource) && !needed.has(slot)) {
        tables.deletions.delete(slot);
        inventory.remove(slot);
      } else for (const used of inventory.dependenciesOf(resource, slot)) needed.add(used);
    }
  }

  /** What is deleted ahead is shown as its replacement. If the plan never got to that, it is plainly a delete. */
  showUnreplaced(): void {
    const { inventory, tables } = this.#scope;
    for (const [slot, resource] of inventory.remaining()) {
      if (resource.pendingReplacement && tables.replacements.has(slot)) this.#tally(slot, resource, 'delete');
    }
  }

  /** So is one whose place a read takes. */
  dropUnreplaced(slot: Slot): void {
    const { inventory, tables } = this.#scope;
    const resource = inventory.old(slot);
    if (!resource?.pendingReplacement || !tables.replacements.has(slot)) return;
    inventory.remove(slot);
    this.#tally(slot, resource, 'delete');
  }

  #enlist(slot: Slot, after?: Urn): void {
    this.#count(this.#used(slot), 1);
    this.#scope.agenda.soon(() => this.#advance(slot, after));
  }

  #used(slot: Slot): Slot[] {
    const { inventory } = this.#scope;
    return inventory.dependenciesOf(inventory.requireOld(slot), slot);
  }

  #set(slot: Slot, fields: Partial<Deletion>): void {
    const { deletions } = this.#scope.tables;
    deletions.set(slot, { ...deletions.require(slot), ...fields });
  }

  #advance(slot: Slot, after: Urn | undefined): void {
    const { tables, inventory, stopping, planning } = this.#scope;
    if (stopping || tables.deletions.get(slot)?.stage !== 'waiting' || this.#users.get(slot)) return;
    if (this.#twins.comparing) {
      this.#scope.agenda.when(COMPARED, () => this.#advance(slot, after));
      return;
    }
    const resource = inventory.requireOld(slot);
    const carrier = this.#carrierOf(slot);
    if (!isManaged(resource)) this.#pass(slot, after);
    else if (resource.pendingReplacement)
      this.#finish(slot, tables.replacements.has(slot) ? 'delete' : undefined, after);
    else if (this.#isRetained(slot, resource)) this.#finish(slot, 'forget', after);
    // It stays in the state until its carrier is gone: that delete may yet fail.
    else if (carrier !== undefined) this.#pass(slot, after, carrier);
    else if (planning || tables.twins.get(slot)?.verdict === 'gone') this.#finish(slot, 'delete');
    else this.#send(slot, resource, after);
  }

  #carrierOf(slot: Slot): Slot | undefined {
    const { inventory, tables } = this.#scope;
    const carrier = inventory.carrierOf(slot);
    const resource = inventory.old(carrier);
    if (carrier === undefined || !resource || !tables.deletions.has(carrier)) return undefined;
    return isManaged(resource) && !this.#isRetained(carrier, resource) && !resource.pendingReplacement
      ? carrier
      : undefined;
  }

  /** A resource that has left the program is only let go if the program now reads it, under whatever name. */
  #isRetained(slot: Slot, resource: Resource): boolean {
    const { inputs, inventory, tables } = this.#scope;
    if (resource.retainOnDelete || tables.twins.get(slot)?.verdict === 'same') return true;
    if (inputs.work.kind !== 'up' || resource.delete || tables.deletions.require(slot).ahead) return false;
    // Only deletes ahead begin before the program has ended, so every read is known by now.
    this.#stillRead ??= new Set(
      tables.added
        .entries()
        .flatMap(([, { resource: read }]) => (read.external ? [inventory.recordOf(read, stateOf(read))?.urn] : [])),
    );
    return this.#stillRead.has(resource.urn);
  }

  #send(slot: Slot, resource: Resource, after: Urn | undefined): void {
    const { inputs, tables } = this.#scope;
    const { urn, type, provider } = resource;
    const timeoutSeconds = resource.customTimeouts?.delete;
    this.#set(slot, { stage: 'deleting' });
    this.#dispatcher.enqueue({
      step: {
        kind: 'delete',
        urn,
        type,
        old: stateOf(resource),
        timeoutSeconds,
        secretOutputs: resource.additionalSecretOutputs,
        reread: this.#scope.mustReread(slot),
      },
      owner: { kind: 'deletion', slot },
      pool: changingPool(inputs.pools, type, resource.pool, timeoutSeconds),
      package: packageOf(type),
      provider,
      slot,
      replacing: tables.replacements.has(slot) || undefined,
      after,
    });
  }

  #pass(slot: Slot, after: Urn | undefined, carrier?: Slot): void {
    this.#set(slot, { stage: 'passed', carrier });
    this.#count(this.#used(slot), -1, after);
  }

  /** Adds a user to each slot, or takes one away. A barrier that has users is a user of all behind it, even if it stays. */
  #count(slots: Slot[], change: 1 | -1, after?: Urn): void {
    const { inventory, agenda } = this.#scope;
    for (const slot of slots) {
      const users = (this.#users.get(slot) ?? 0) + change;
      this.#users.set(slot, users);
      const record = inventory.original(slot);
      if (record && isBarrier(record) && users === Math.max(change, 0))
        this.#count(inventory.dependenciesOf(record, slot), change, after);
      if (users === 0) agenda.soon(() => this.#advance(slot, after));
    }
  }

  #finish(slot: Slot, action: 'delete' | 'forget' | undefined, after?: Urn): void {
    const { tables, inventory, agenda } = this.#scope;
    const resource = inventory.requireOld(slot);
    const { ahead, stage } = tables.deletions.require(slot);
    if (stage !== 'passed') this.#pass(slot, after);
    tables.deletions.delete(slot);
    tables.interrupted.set(slot, null);
    if (ahead && !resource.delete) inventory.edit(slot, { pendingReplacement: true });
    else {
      inventory.remove(slot);
      // The old copy of a resource replaced in this run was counted with its replacement.
      if (action && !(resource.delete && tables.replacements.has(slot))) this.#tally(slot, resource, action);
    }
    agenda.notify(slotTopic(slot));
    if (action !== 'delete') return;
    for (const user of inventory.dependentsOf(slot)) {
      if (tables.deletions.get(user)?.carrier === slot) agenda.soon(() => this.#finish(user, 'delete'));
    }
  }

  #tally(slot: Slot, resource: Resource, action: 'delete' | 'forget'): void {
    const scope = this.#scope;
    scope.count(action);
    if (!scope.planning) return;
    const changes = diffProperties(resource.inputs ?? {}, {});
    scope.emit({
      type: 'planned',
      urn: resource.urn,
      action,
      changes,
      deposed: scope.inventory.original(slot)?.delete,
    });
  }
}
