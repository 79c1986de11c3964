// The stack's resources as they stand in the middle of a run: the base checkpoint, and the ledger's changes to it.
import type { Deployment, PendingOperation, Resource } from '../model/checkpoint.ts';
import { isProviderType, packageOf, type Urn } from '../model/names.ts';
import { providerConfigOf } from '../model/pins.ts';
import type { ResourceState } from '../model/provider.ts';
import { sameValue, type ValueMap } from '../model/values.ts';
import { compact, isManaged, isSameResource, providerIdOf, referencesOf, stateOf, TAINT } from '../state/records.ts';
import { recordSize } from './sizes.ts';
import type { Slot, Tables } from './tables.ts';

export class Inventory {
  readonly #base: Resource[];
  readonly #tables: Tables;
  readonly #slotsByUrn = new Map<Urn, Slot[]>();
  /** Slots, and the URNs of added resources. */
  readonly #placesById = new Map<string | undefined, (Slot | Urn)[]>();
  readonly #oldProviders = new Map<string, Slot>();
  readonly #newProviders = new Map<string, Resource>();
  readonly #baseDoubts = new Map<Urn, PendingOperation>();
  readonly #baseInterrupted = new Map<Slot, 'updating' | 'deleting'>();
  #bytes: number | undefined;
  #dependents: Slot[][] | undefined;

  constructor(base: Deployment, tables: Tables) {
    this.#base = base.resources;
    this.#tables = tables;
    for (const [slot, resource] of base.resources.entries()) {
      this.#slotsByUrn.set(resource.urn, [...this.slotsOf(resource.urn), slot]);
      this.#indexId(resource, slot);
      if (isProviderType(resource.type) && resource.id) this.#oldProviders.set(resource.id, slot);
    }
    for (const [, { resource }] of tables.added.entries()) this.#indexAdded(resource);
    for (const operation of base.pending_operations) this.#indexPending(operation);
  }

  /** About how large the state is. It is measured when it is first asked for, and then kept up to date. */
  get bytes(): number {
    if (this.#bytes === undefined) {
      const added = this.#tables.added.entries().map(([, { resource }]) => resource);
      const records = [...this.remaining().map(([, resource]) => resource), ...added];
      this.#bytes = records.reduce((sum, record) => sum + recordSize(record), 0);
    }
    return this.#bytes;
  }

  /** Undefined once it has left the state, or has been carried over into `added`. */
  old(slot: Slot | undefined): Resource | undefined {
    if (slot === undefined) return undefined;
    return this.#tables.edits.has(slot) ? (this.#tables.edits.get(slot) ?? undefined) : this.#base[slot];
  }

  requireOld(slot: Slot | undefined): Resource {
    const resource = this.old(slot);
    if (!resource) throw new Error(`slot ${slot} is empty`);
    return resource;
  }

  /** As it was when the run began. */
  original(slot: Slot | undefined): Resource | undefined {
    return slot === undefined ? undefined : this.#base[slot];
  }

  remaining(): [Slot, Resource][] {
    return this.#base.flatMap((_, slot): [Slot, Resource][] => {
      const resource = this.old(slot);
      return resource ? [[slot, resource]] : [];
    });
  }

  slotsOf(urn: Urn): Slot[] {
    return this.#slotsByUrn.get(urn) ?? [];
  }

  /** The copy that did not await deletion when the run began. */
  liveSlot(urn: Urn): Slot | undefined {
    return this.slotsOf(urn).find((slot) => !this.#base[slot]?.delete);
  }

  /** A URN stands for its copies before `slot`. That keeps the graph free of cycles even among old copies. */
  dependenciesOf(resource: Resource, slot: Slot): Slot[] {
    const slots = referencesOf(resource).flatMap((urn) => this.slotsOf(urn).filter((copy) => copy < slot));
    const provider = this.providerSlot(resource);
    return provider !== undefined && !slots.includes(provider) ? [...slots, provider] : slots;
  }

  providerSlot({ provider }: Pick<Resource, 'provider'>): Slot | undefined {
    return provider ? this.#oldProviders.get(providerIdOf(provider)) : undefined;
  }

  dependentsOf(slot: Slot): Slot[] {
    if (!this.#dependents) {
      const dependents = this.#base.map((): Slot[] => []);
      for (const [user, resource] of this.#base.entries()) {
        for (const used of this.dependenciesOf(resource, user)) dependents[used]?.push(user);
      }
      this.#dependents = dependents;
    }
    return this.#dependents[slot] ?? [];
  }

  /** The copy of its `deletedWith` that a resource was made in. If its record does not say, the oldest before it. */
  carrierOf(slot: Slot): Slot | undefined {
    const { deletedWith = '', deletedWithID: id } = this.old(slot) ?? {};
    return this.slotsOf(deletedWith).findLast((copy) => copy < slot && (!id || this.#base[copy]?.id === id));
  }

  /** A parent and its ancestors, outermost first, without the root. */
  lineage(parent: Urn | undefined): Urn[] {
    const record =
      parent === undefined
        ? undefined
        : (this.#tables.added.get(parent)?.resource ?? this.original(this.slotsOf(parent)[0]));
    return record?.parent ? [...this.lineage(record.parent), record.urn] : [];
  }

  /** The provider's current configuration, or its stored one if this run has not met it. */
  providerConfig(reference: string): ValueMap | undefined {
    const id = providerIdOf(reference);
    const provider = this.#newProviders.get(id) ?? this.old(this.#oldProviders.get(id));
    return provider && providerConfigOf(packageOf(provider.type), provider.inputs ?? {});
  }

  /** The record that manages a live resource, if one does. With two, one would end up deleting it under the other. */
  recordOf({ type, provider }: Pick<Resource, 'type' | 'provider'>, state: ResourceState): Resource | undefined {
    const holdsIt = (each: Resource | undefined): boolean => {
      if (!each || !isManaged(each) || each.pendingReplacement || each.type !== type) return false;
      // Under two providers, such as two regions, one id can name two resources.
      const sameProvider = providerIdOf(each.provider ?? '') === providerIdOf(provider ?? '');
      return (sameProvider || sameValue(each.outputs, state.outputs)) && isSameResource(stateOf(each), state);
    };
    return (this.#placesById.get(state.id) ?? [])
      .map((place) => (typeof place === 'number' ? this.old(place) : this.#tables.added.get(place)?.resource))
      .find(holdsIt);
  }

  edit(slot: Slot, fields: Partial<Resource>): void {
    const edited = compact({ ...this.requireOld(slot), ...fields });
    this.#resize(this.old(slot), edited);
    this.#tables.edits.set(slot, edited);
  }

  /** Takes a provider's word for what a resource is now. */
  observe(slot: Slot, { id, inputs, outputs, tainted }: ResourceState): void {
    const isNewlyTainted = tainted && !this.requireOld(slot).initErrors?.length;
    this.edit(slot, { id, inputs, outputs, ...(isNewlyTainted && { initErrors: TAINT }) });
  }

  remove(slot: Slot): void {
    this.#resize(this.old(slot), undefined);
    this.#tables.edits.set(slot, null);
  }

  /** Records a resource that carries on from the one in `from`, or is new. */
  add(resource: Resource, from?: Slot): void {
    if (from !== undefined) this.remove(from);
    this.#add(resource, from);
  }

  /** Records a resource that takes the place of another, which stays as an old copy if it still exists. */
  supersede(resource: Resource, from: Slot | undefined): void {
    const old = this.old(from);
    if (from !== undefined && old) {
      if (old.pendingReplacement || old.external) this.remove(from);
      else this.edit(from, { delete: true });
    }
    this.#add(resource, from);
  }

  interruption(slot: Slot): 'updating' | 'deleting' | undefined {
    const { interrupted } = this.#tables;
    return interrupted.has(slot) ? (interrupted.get(slot) ?? undefined) : this.#baseInterrupted.get(slot);
  }

  doubt(urn: Urn): PendingOperation | undefined {
    const { doubts } = this.#tables;
    return doubts.has(urn) ? (doubts.get(urn) ?? undefined) : this.#baseDoubts.get(urn);
  }

  doubts(): PendingOperation[] {
    const urns = new Set([...this.#baseDoubts.keys(), ...this.#tables.doubts.entries().map(([urn]) => urn)]);
    return [...urns].sort().flatMap((urn) => this.doubt(urn) ?? []);
  }

  #add(resource: Resource, from: Slot | undefined): void {
    const previousUrn = this.original(from)?.urn;
    if (previousUrn && previousUrn !== resource.urn) this.#tables.moves.set(previousUrn, resource.urn);
    this.#resize(this.#tables.added.get(resource.urn)?.resource, resource);
    this.#tables.added.set(resource.urn, { resource, from });
    this.#indexAdded(resource);
  }

  #resize(before: Resource | undefined, after: Resource | undefined): void {
    if (this.#bytes !== undefined) this.#bytes += recordSize(after) - recordSize(before);
  }

  #indexId({ id }: Resource, place: Slot | Urn): void {
    const places = this.#placesById.get(id);
    if (places) places.push(place);
    else this.#placesById.set(id, [place]);
  }

  #indexAdded(resource: Resource): void {
    this.#indexId(resource, resource.urn);
    if (isProviderType(resource.type) && resource.id) this.#newProviders.set(resource.id, resource);
  }

  #indexPending(operation: PendingOperation): void {
    const { urn, id } = operation.resource;
    if (operation.type === 'creating') this.#baseDoubts.set(urn, operation);
    if (operation.type !== 'updating' && operation.type !== 'deleting') return;
    for (const slot of this.slotsOf(urn)) {
      if (!id || this.#base[slot]?.id === id) this.#baseInterrupted.set(slot, operation.type);
    }
  }
}
