// The stack's resources as they stand in the middle of a run: the base checkpoint, and the ledger's changes to it.
// A record starts in its slot of the base. When the program registers its resource, it moves to the table `added`.
// So the records that are still in their slots when the program ends are those that may have to be deleted.

import assert from 'node:assert';
import { hashOfJson } from '../encoding/hashes.ts';
import type { Deployment, PendingOperation, Resource } from '../model/checkpoint.ts';
import { isProviderType, type Urn } from '../model/names.ts';
import type { ResourceState } from '../model/provider.ts';
import { reveal, sameValue, type ValueMap } from '../model/values.ts';
import {
  compact,
  configOfProvider,
  isDefaultProvider,
  isManaged,
  isSameResource,
  providerIdOf,
  referencesOf,
  stateOf,
  TAINT,
} from '../state/records.ts';
import { recordSize } from '../state/sizes.ts';
import { type Interruption, type Place, type Slot, type Tables, type TablesOf, tablesOf } from './tables.ts';

export class Inventory {
  readonly #base: Resource[];
  readonly #tables: TablesOf<'Inventory'>;
  readonly #slotsByUrn = new Map<Urn, Slot[]>();
  readonly #placesById = new Map<string | undefined, Place[]>();
  readonly #oldProviders = new Map<string, Slot>();
  readonly #places = new WeakMap<Resource, string>();
  readonly #newProviders = new Map<string, Resource>();
  readonly #baseDoubts = new Map<Urn, PendingOperation>();
  readonly #baseInterrupted = new Map<Slot, Interruption>();
  #bytes: number | undefined;
  #dependents: Slot[][] | undefined;

  constructor(base: Deployment, tables: Tables) {
    this.#base = base.resources;
    this.#tables = tablesOf('Inventory', tables);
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

  /** The record that is in a slot now. There is none once it has left the state, or has moved to `added`. */
  old(slot: Slot | undefined): Resource | undefined {
    if (slot === undefined) return undefined;
    return this.#tables.edits.has(slot) ? (this.#tables.edits.get(slot) ?? undefined) : this.#base[slot];
  }

  requireOld(slot: Slot | undefined): Resource {
    const resource = this.old(slot);
    assert(resource, 'the slot holds a record');
    return resource;
  }

  /** The record that was in a slot when the run began. */
  original(slot: Slot | undefined): Resource | undefined {
    return slot === undefined ? undefined : this.#base[slot];
  }

  requireOriginal(slot: Slot): Resource {
    const resource = this.#base[slot];
    assert(resource, 'the base has the slot');
    return resource;
  }

  at(place: Place): Resource {
    return typeof place === 'string' ? this.#tables.added.require(place).resource : this.requireOld(place);
  }

  /** The record of a resource that the program has registered. If the run has left it out, that is its old record. */
  answeredRecord(urn: Urn): Resource | undefined {
    const answer = this.#tables.answers.get(urn);
    return answer?.status === 'kept' ? this.original(answer.slot) : this.#tables.added.get(urn)?.resource;
  }

  /** The records that are still in their slots. */
  remaining(): [Slot, Resource][] {
    return this.#base.flatMap((_, slot): [Slot, Resource][] => {
      const resource = this.old(slot);
      return resource ? [[slot, resource]] : [];
    });
  }

  slotsOf(urn: Urn): Slot[] {
    return this.#slotsByUrn.get(urn) ?? [];
  }

  /** The slot of the URN's record that was not an old copy when the run began. */
  liveSlot(urn: Urn): Slot | undefined {
    return this.slotsOf(urn).find((slot) => !this.#base[slot]?.delete);
  }

  /** The slots that a record uses. Only records before `slot` count, which keeps the graph free of cycles among old copies. */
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

  /** The copy of its `deletedWith` that a resource was made in. If its record does not say which, it is the oldest before it. */
  deletedWithSlot(slot: Slot, record = this.old(slot)): Slot | undefined {
    const { deletedWith, deletedWithID: id } = record ?? {};
    if (!deletedWith) return undefined;
    return this.slotsOf(deletedWith).findLast((copy) => copy < slot && (!id || this.#base[copy]?.id === id));
  }

  /** A parent and its ancestors, outermost first, without the root. */
  lineage(parent: Urn | undefined): Urn[] {
    if (parent === undefined) return [];
    const record = this.#tables.added.get(parent)?.resource ?? this.original(this.slotsOf(parent)[0]);
    return record?.parent ? [...this.lineage(record.parent), record.urn] : [];
  }

  /** The provider's current configuration, or its stored one if this run has not met it. */
  providerConfig(reference: string | undefined): ValueMap | undefined {
    const provider = this.providerRecord(reference);
    return provider && configOfProvider(provider);
  }

  providerRecord(reference: string | undefined): Resource | undefined {
    if (!reference) return undefined;
    const id = providerIdOf(reference);
    return this.#newProviders.get(id) ?? this.old(this.#oldProviders.get(id));
  }

  /** Is equal for two providers if they are one, or are the default ones of two versions with the same settings. */
  placeOf(reference: string | undefined): string {
    const provider = this.providerRecord(reference);
    if (!provider || !isDefaultProvider(provider.urn)) return providerIdOf(reference ?? '');
    const place = this.#places.get(provider) ?? hashOfJson([provider.type, reveal(configOfProvider(provider))]);
    this.#places.set(provider, place);
    return place;
  }

  /** The record that manages a live resource, if one does. A second record must not be added, since to delete either would take the resource from both. */
  recordOf({ type, provider }: Pick<Resource, 'type' | 'provider'>, state: ResourceState): Resource | undefined {
    const holdsIt = (each: Resource | undefined): boolean => {
      if (!each || !isManaged(each) || each.pendingReplacement || each.type !== type) return false;
      // Under two providers, such as two regions, one id can name two resources.
      const sameProvider = this.placeOf(each.provider) === this.placeOf(provider);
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

  editAt(place: Place, fields: Partial<Resource>): void {
    if (typeof place === 'number') return this.edit(place, fields);
    const row = this.#tables.added.require(place);
    const resource = compact({ ...row.resource, ...fields });
    this.#resize(row.resource, resource);
    this.#tables.added.set(place, { ...row, resource });
  }

  /** Puts back the record that was in the slot when the run began. */
  revert(slot: Slot): void {
    this.#resize(this.old(slot), this.original(slot));
    this.#tables.edits.delete(slot);
  }

  /** Takes a provider's word for what a resource is now. */
  takeReading(slot: Slot, { id, inputs, outputs, tainted }: ResourceState): void {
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

  /** The call on the resource whose outcome is not known, from this run or an earlier one. */
  interruption(slot: Slot): Interruption | undefined {
    const { interrupted } = this.#tables;
    return interrupted.has(slot) ? (interrupted.get(slot) ?? undefined) : this.#baseInterrupted.get(slot);
  }

  /** Null says that the record is right again. Undefined withdraws what this run has said, so the base counts again. */
  setInterruption(slot: Slot, interruption: Interruption | null | undefined): void {
    if (interruption === undefined) this.#tables.interrupted.delete(slot);
    else this.#tables.interrupted.set(slot, interruption);
  }

  /** Marks a record that may not match its live resource. The checkpoint shows that as an interrupted update. */
  rereadInNextRun(place: Place): void {
    const { added } = this.#tables;
    if (typeof place === 'string') added.set(place, { ...added.require(place), unsure: true });
    else if (!this.interruption(place)) this.setInterruption(place, 'updating');
  }

  /** Null settles the doubt. */
  setDoubt(urn: Urn, doubt: PendingOperation | null): void {
    this.#tables.doubts.set(urn, doubt);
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

  #indexId({ id }: Resource, place: Place): void {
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
