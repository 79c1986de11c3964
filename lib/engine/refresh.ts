// Reads resources again, side by side, and brings their records up to date. A read that fails changes nothing.
import { packageOf } from '../model/names.ts';
import { containsUnknown } from '../model/values.ts';
import { driftBetween, sidesOf } from '../state/drift.ts';
import { isManaged, providerIdOf, stateOf } from '../state/records.ts';
import { slotTopic } from './agenda.ts';
import type { Approval } from './approval.ts';
import { type Delivery, type Dispatcher, reportDelivery } from './dispatch.ts';
import { readingPool } from './pools.ts';
import type { Scope } from './scope.ts';
import type { Reading, Slot } from './tables.ts';
import { isTargeted } from './targets.ts';
import { isDefaultProvider } from './tasks.ts';

export class Refresh {
  readonly #scope: Scope;
  readonly #dispatcher: Dispatcher;
  readonly #approval: Approval;
  /** By provider: the targeted slots that nobody has asked for yet. */
  #groups: Map<Slot | undefined, Slot[]> | undefined;

  constructor(scope: Scope, dispatcher: Dispatcher, approval: Approval) {
    this.#scope = scope;
    this.#dispatcher = dispatcher;
    this.#approval = approval;
  }

  /** In an `up`, an explicit provider's resources wait for the program to give that provider today's configuration. */
  begin(): void {
    const { inventory, inputs } = this.#scope;
    for (const provider of [...this.#waiting.keys()]) {
      const urn = inventory.original(provider)?.urn;
      if (inputs.work.kind !== 'up' || urn === undefined || isDefaultProvider(urn)) this.#readGroup(provider);
    }
  }

  /**
   * Has the slot read, if this run reads at all. While the answer is `reading`, wait on the slot's topic.
   * `configured` is a provider that the program has just described: all its other resources are read now too.
   */
  demand(slot: Slot, configured?: string): 'reading' | 'failed' | 'ready' {
    const { tables, inventory, refreshing } = this.#scope;
    const resource = inventory.old(slot);
    if (!refreshing || !resource) return 'ready';
    this.#read(slot);
    if (configured && providerIdOf(configured) === providerIdOf(resource.provider ?? ''))
      this.#readGroup(inventory.providerSlot(resource));
    const progress = tables.reads.get(slot);
    return progress === 'reading' || progress === 'failed' ? progress : 'ready';
  }

  receive(slot: Slot, delivery: Delivery): void {
    const { tables, inventory, agenda } = this.#scope;
    const { outcome } = delivery;
    const resource = inventory.old(slot);
    tables.reads.set(slot, 'failed');
    agenda.notify(slotTopic(slot));
    // The program has let go of it meanwhile.
    if (!resource) return;
    reportDelivery(this.#scope, delivery, resource.urn);
    if (outcome.status === 'gone' && this.#mayBeGone(slot)) this.#record(slot, { gone: true });
    if (outcome.status !== 'refreshed') return;
    const { state, sets } = outcome;
    const changes = state ? driftBetween(sidesOf(stateOf(resource), state), sets) : [];
    const hasDrifted = changes.length > 0 || (state?.tainted && !resource.initErrors?.length);
    // A run that is let through under this rule has a plan with no drift, so nobody has approved this.
    if (hasDrifted && this.#scope.inputs.gate === 'all' && !this.#scope.planning) {
      const remedy = 'Its record stays as it was. Run the command again to see a new plan.';
      this.#scope.fail(resource.urn, 'It has drifted since the plan, and recording that needs approval', remedy);
      return;
    }
    this.#record(slot, { state, drift: hasDrifted ? changes : undefined });
  }

  /** Ends a `refresh`: what is gone leaves the state, and what the run changed only in order to read is put back. */
  conclude(): void {
    const { inventory, tables, status } = this.#scope;
    /** What each resource that is gone depended on, which its users must still come before in a destroy. */
    const inherited = new Map<string, string[]>();
    for (const [slot, resource] of inventory.remaining()) {
      const own = resource.dependencies ?? [];
      const dependencies = [...new Set([...own, ...own.flatMap((urn) => inherited.get(urn) ?? [])])];
      // New settings are a change that only `up` records, unless this run was told to accept them.
      if (resource.external || (status.redirected && !status.accepted && !isManaged(resource)))
        tables.edits.delete(slot);
      if (tables.reads.get(slot) === 'read' && tables.readings.require(slot).gone) {
        inventory.remove(slot);
        if (!resource.delete) inherited.set(resource.urn, dependencies);
      } else if (dependencies.length > own.length) inventory.edit(slot, { dependencies: dependencies.sort() });
    }
  }

  get #waiting(): Map<Slot | undefined, Slot[]> {
    if (this.#groups) return this.#groups;
    const { inventory, options, inputs } = this.#scope;
    const groups = new Map<Slot | undefined, Slot[]>();
    const targeted = new Set<Slot>();
    for (const [slot, resource] of inputs.base.resources.entries()) {
      const follows = (): boolean => inventory.dependenciesOf(resource, slot).some((used) => targeted.has(used));
      if (!isTargeted(options, [resource.urn], follows)) continue;
      targeted.add(slot);
      const provider = inventory.providerSlot(resource);
      if (groups.has(provider)) groups.get(provider)?.push(slot);
      else groups.set(provider, [slot]);
    }
    this.#groups = groups;
    return groups;
  }

  #readGroup(provider: Slot | undefined): void {
    for (const slot of this.#waiting.get(provider) ?? []) if (!this.#scope.busy.has(slot)) this.#read(slot);
    this.#waiting.delete(provider);
  }

  #read(slot: Slot): void {
    const scope = this.#scope;
    const { tables, inventory, inputs } = scope;
    const resource = inventory.old(slot);
    if (!resource || !isManaged(resource) || resource.pendingReplacement) return;
    if (tables.reads.has(slot) || tables.deletions.has(slot)) return;
    const { urn, type, provider, pool, additionalSecretOutputs: secretOutputs } = resource;
    // A run reads a thing once for both its passes.
    const earlier = tables.readings.get(slot);
    if (earlier) this.#record(slot, earlier);
    else if (containsUnknown(inventory.providerConfig(provider ?? '') ?? {})) {
      const summary = 'Its resources cannot be read until its configuration is known, so this plan misses their drift';
      scope.report({ severity: 'warning', summary, urn: inventory.original(inventory.providerSlot(resource))?.urn });
    } else {
      tables.reads.set(slot, 'reading');
      this.#dispatcher.enqueue({
        step: { kind: 'refresh', urn, type, old: stateOf(resource), secretOutputs },
        owner: { kind: 'refresh', slot },
        pool: readingPool(inputs.pools, type, pool),
        package: packageOf(type),
        provider,
      });
    }
  }

  /** A `refresh` is about to drop the only record of it, which its plan must have shown. */
  #mayBeGone(slot: Slot): boolean {
    if (this.#scope.inputs.work.kind !== 'refresh') return true;
    this.#approval.noteDelete(slot);
    return this.#approval.checkDelete(slot);
  }

  #record(slot: Slot, reading: Reading): void {
    const scope = this.#scope;
    const { tables, inventory } = scope;
    const { gone, state, drift } = reading;
    if (!tables.readings.has(slot)) tables.readings.set(slot, reading);
    tables.reads.set(slot, 'read');
    if (inventory.interruption(slot)) tables.interrupted.set(slot, null);
    if (scope.inputs.work.kind === 'refresh') scope.count(gone ? 'delete' : drift ? 'update' : 'same');
    if (gone) inventory.edit(slot, { pendingReplacement: true });
    if (!state) return;
    inventory.observe(slot, state);
    if (drift) inventory.edit(slot, { modified: new Date(scope.nowMs).toISOString() });
  }
}
