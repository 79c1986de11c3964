// Two records can stand for one object, since many creates overwrite what is there. Deleting one must not take the
// object from the other. A record that is shown to be such a twin only leaves the state. Where that cannot be shown,
// the delete goes ahead, and whatever it may have taken along is read again, and made again if it is gone.
import { posix } from 'node:path';
import { sha256Of } from '../encoding/hashes.ts';
import type { Resource } from '../model/checkpoint.ts';
import { displayUrn, localPackageName, packageOf, type Urn } from '../model/names.ts';
import type { ResourceState } from '../model/provider.ts';
import type { Step } from '../model/steps.ts';
import { isMap, mapChildren, own, reveal, sameValue, type Value } from '../model/values.ts';
import { driftBetween, sidesOf } from '../state/drift.ts';
import { addressOf, generatedWords, idText } from '../state/identity.ts';
import { isStateOnly, snakeCase } from '../state/provider-changes.ts';
import { compact, isManaged, isSameResource, providerIdOf, stateOf, TAINT } from '../state/records.ts';
import { type Delivery, type Dispatcher, reportDelivery } from './dispatch.ts';
import { changingPool, readingPool } from './pools.ts';
import type { Scope } from './scope.ts';
import type { Place, Slot, StepOwner } from './tables.ts';

export const COMPARED = 'twins compared';

const NAMING_INPUT = /(^|_)(name|filename|file|path|key|destination)$/;

/** Equal values give equal text, whatever the order of their keys. */
function canonical(value: Value): Value {
  if (!isMap(value)) return mapChildren(value, canonical);
  const entries = Object.entries(value).filter(([key, item]) => item !== null && !key.startsWith('__'));
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)).map(([key, item]) => [key, canonical(item)]));
}

/** What a twin may have in common with a record. A record with another address is another object. */
function traitsOf(resource: Resource): { address?: string; name?: string; id: string; inputs: string } {
  const state = stateOf(resource);
  // Types that were renamed or split keep their last word, as `local_file` and `local_sensitive_file` do.
  const word = snakeCase(resource.type)
    .replace(/_?v\d+$/, '')
    .replace(/.*[_:]/, '');
  const trait = (name: string, value: Value): string =>
    sha256Of(JSON.stringify([localPackageName(packageOf(resource.type)), word, name, canonical(reveal(value))]));
  const names = Object.entries(state.inputs).flatMap(([key, value]) => {
    const text = NAMING_INPUT.test(snakeCase(key)) && reveal(value);
    return typeof text === 'string' ? [[snakeCase(key), posix.normalize(text)]] : [];
  });
  return {
    address: addressOf(state),
    name: names.length > 0 ? trait('name', Object.fromEntries(names)) : undefined,
    id: trait('id', idText(state)),
    inputs: trait('inputs', state.inputs),
  };
}
type Traits = ReturnType<typeof traitsOf>;

/** The records that stay, by what they have in common with others, so that no delete is compared with each of them. */
class Survivors {
  readonly #groups = new Map<string, Place[]>();

  add(place: Place, resource: Resource): void {
    const traits = traitsOf(resource);
    const { address = '', name, id, inputs } = traits;
    const loose = [name, id, inputs].flatMap((trait) => (trait ? [`${address} ${trait}`, `* ${trait}`] : []));
    for (const key of [...loose, this.#closeKey(resource, traits)])
      if (!this.#groups.get(key)?.push(place)) this.#groups.set(key, [place]);
  }

  /** The groups that share a trait, but for those that an address shows to be other objects. */
  sharing({ address }: Traits, ...traits: (string | undefined)[]): Place[][] {
    const prefixes = address ? [address, ''] : ['*'];
    const groups = traits.flatMap((trait) => prefixes.map((prefix) => this.#groups.get(`${prefix} ${trait}`)));
    return groups.filter((group) => group !== undefined);
  }

  /** One that has the same id, and either the same address, or the same name, type and provider. */
  closest(resource: Resource, traits: Traits): Place | undefined {
    return this.#groups.get(this.#closeKey(resource, traits))?.[0];
  }

  #closeKey({ type, provider = '' }: Resource, { address, name, id }: Traits): string {
    return JSON.stringify([id, address ?? [name, type, providerIdOf(provider)]]);
  }
}

/** Whether the object that `record` leads to, which reads as `live`, looks like the survivor's. */
function readsAs(record: ResourceState, live: ResourceState, survivor: ResourceState): boolean {
  const isInput = (key: unknown): boolean =>
    [record, survivor].some(({ inputs }) => own(inputs, String(key)) !== undefined);
  // A provider does not read every input back, so only what it works out itself has to agree.
  if (!isSameResource(live, survivor) || driftBetween(sidesOf(live, survivor)).some(({ path }) => !isInput(path[0])))
    return false;
  const isOverwritten = driftBetween(sidesOf(record, live)).length > 0;
  const isNamedByInputs = generatedWords(idText(record), record.inputs).length === 0;
  return isOverwritten || isNamedByInputs || sameValue(record.inputs, survivor.inputs);
}

export class Twins {
  readonly #scope: Scope;
  readonly #dispatcher: Dispatcher;
  #comparisons = 0;

  constructor(scope: Scope, dispatcher: Dispatcher) {
    this.#scope = scope;
    this.#dispatcher = dispatcher;
    for (const [, { owner }] of scope.tables.steps.entries()) if (owner.kind === 'twin') this.#comparisons++;
  }

  /** No delete may begin meanwhile. Wait on `COMPARED`. */
  get comparing(): boolean {
    return this.#comparisons > 0;
  }

  /** Call with what is about to be deleted at the end of a run. */
  begin(doomed: Slot[]): void {
    const { inventory, tables, planning } = this.#scope;
    const atEnd = doomed.filter((slot) => {
      const resource = inventory.requireOld(slot);
      return this.#exists(resource) && !resource.retainOnDelete;
    });
    const early = this.#deletedFirst();
    if (atEnd.length + early.length === 0) return;
    const survivors = this.#survivors(new Set(doomed));
    this.#suspectOfEarly(early, survivors);
    const listed = new Set<Place[]>();
    for (const slot of atEnd) {
      const resource = inventory.requireOld(slot);
      const traits = traitsOf(resource);
      const closest = survivors.closest(resource, traits);
      if (closest !== undefined && traits.address) {
        tables.twins.set(slot, { survivor: closest, verdict: 'same' });
        this.#tellKept(resource, closest);
        continue;
      }
      const groups = survivors.sharing(traits, traits.name, traits.inputs, traits.id);
      const [namesake] = survivors.sharing(traits, traits.name).flatMap((group) => group.slice(0, 1));
      const likeliest = namesake ?? (traits.name ? undefined : groups[0]?.[0]);
      const survivor = closest ?? (planning ? undefined : namesake);
      if (survivor !== undefined) {
        tables.twins.set(slot, { survivor, isClose: closest !== undefined });
        this.#read({ kind: 'twin', slot }, resource);
      } else if (likeliest !== undefined) this.#tellUnsure(resource, likeliest);
      for (const group of groups.filter((each) => !planning && !listed.has(each))) {
        listed.add(group);
        for (const place of group) this.#suspect(place);
      }
    }
  }

  receiveComparison(owner: Extract<StepOwner, { kind: 'twin' }>, { outcome }: Delivery): void {
    const { tables, agenda } = this.#scope;
    if ('slot' in owner) this.#compare(owner.slot, outcome);
    // What was gone before the deletes is drift, and a run that was not asked to mend that leaves it.
    else if (outcome.status === 'gone') tables.suspects.delete(JSON.stringify(owner.place));
    if (--this.#comparisons === 0) agenda.notify(COMPARED);
  }

  /** Call once the deletes are over. True if it has sent any step. */
  review(): boolean {
    const { tables, planning } = this.#scope;
    const waiting = planning ? [] : tables.suspects.entries().filter(([, { isRead }]) => !isRead);
    for (const [key, { place }] of waiting) {
      tables.suspects.set(key, { place, isRead: true });
      this.#read({ kind: 'survivor', place }, this.#at(place));
    }
    return waiting.length > 0;
  }

  receiveReview(place: Place, delivery: Delivery): void {
    const scope = this.#scope;
    const { outcome, claim, row } = delivery;
    const resource = this.#at(place);
    const isRead = row.step.kind === 'refresh';
    if (isRead && outcome.status !== 'gone' && outcome.status !== 'refreshed') {
      const summary = 'It could not be read after a delete that may have taken it along, so the next run reads it';
      if (!scope.stopping) scope.report({ severity: 'warning', summary, urn: resource.urn });
      return;
    }
    scope.tables.suspects.delete(JSON.stringify(place));
    if (isRead) {
      if (outcome.status === 'gone') this.#makeAgain(place, resource);
      return;
    }
    reportDelivery(scope, delivery, resource.urn);
    const made = outcome.status === 'applied' ? outcome.state : outcome.status === 'failed' && outcome.partial;
    if (made) {
      const { id, inputs, outputs } = made;
      const initErrors = outcome.status === 'applied' ? undefined : TAINT;
      this.#edit(place, { id, inputs, outputs, initErrors, pendingReplacement: false });
    } else if (outcome.status === 'lost' && claim) {
      const doubt = compact({ ...resource, id: undefined, outputs: undefined, pendingReplacement: false });
      scope.tables.doubts.set(resource.urn, {
        type: 'creating',
        resource: doubt,
        step: `${scope.inputs.runId}/${claim.step}`,
      });
      scope.fail(resource.urn, 'Its create was cut off, so it is in doubt: it may or may not exist');
    }
  }

  /** Ends an apply. What it had no time to read again is marked, so that the next run does. */
  close(): void {
    const { tables, planning, status } = this.#scope;
    if (planning) return;
    const early = status.phase === 'delete' ? [] : this.#deletedFirst();
    if (early.length > 0) this.#suspectOfEarly(early, this.#survivors(new Set()));
    for (const [, { place }] of tables.suspects.entries()) {
      if (typeof place === 'string') tables.added.set(place, { ...tables.added.require(place), unsure: true });
      else if (!this.#scope.inventory.interruption(place)) tables.interrupted.set(place, 'updating');
    }
  }

  #exists(resource: Resource): boolean {
    return isManaged(resource) && !resource.pendingReplacement && !isStateOnly(packageOf(resource.type));
  }

  #at(place: Place): Resource {
    const { inventory, tables } = this.#scope;
    return typeof place === 'string' ? tables.added.require(place).resource : inventory.requireOld(place);
  }

  #edit(place: Place, fields: Partial<Resource>): void {
    const { inventory, tables } = this.#scope;
    if (typeof place === 'number') inventory.edit(place, fields);
    else
      tables.added.set(place, { ...tables.added.require(place), resource: compact({ ...this.#at(place), ...fields }) });
  }

  #survivors(doomed: Set<Slot>): Survivors {
    const { inventory, tables } = this.#scope;
    const survivors = new Survivors();
    const added = tables.added.entries().map(([urn, { resource }]): [Urn, Resource] => [urn, resource]);
    const left = inventory.remaining().filter(([slot, resource]) => !doomed.has(slot) && !resource.delete);
    for (const [place, resource] of [...added.sort(([a], [b]) => (a < b ? -1 : 1)), ...left])
      if (this.#exists(resource)) survivors.add(place, resource);
    return survivors;
  }

  /** The resources that this run has deleted ahead of their replacements. */
  #deletedFirst(): Slot[] {
    const { inventory, tables } = this.#scope;
    return tables.replacements.entries().flatMap(([key, { deleteFirst }]) => {
      const slot = Number(key);
      const isGone = inventory.old(slot)?.pendingReplacement ?? !inventory.old(slot);
      return deleteFirst && isGone && this.#exists(inventory.original(slot) as Resource) ? [slot] : [];
    });
  }

  /** When the items of a list shift, one instance can be made where another is deleted a moment later. */
  #suspectOfEarly(early: Slot[], survivors: Survivors): void {
    const { inventory, tables, planning } = this.#scope;
    const listed = new Map<Place[], number>();
    for (const slot of early) {
      const resource = inventory.original(slot) as Resource;
      const traits = traitsOf(resource);
      for (const group of survivors.sharing(traits, ...(traits.name ? [traits.name] : [traits.inputs, traits.id]))) {
        // A delete cannot take its own replacement, which is made later. So two deletes list the whole group.
        const passes = listed.get(group) ?? 0;
        listed.set(group, passes + 1);
        const others = passes > 1 ? [] : group.filter((place) => tables.added.get(place)?.from !== slot);
        const unchanged = others.find((place) => !this.#isMade(place));
        if (unchanged !== undefined) this.#tellUnsure(resource, unchanged);
        if (!planning) for (const place of others) tables.suspects.set(JSON.stringify(place), { place });
      }
    }
  }

  #isMade(place: Place): boolean {
    const { tables, inventory } = this.#scope;
    const row = typeof place === 'string' ? tables.added.get(place) : undefined;
    if (!row) return false;
    return (
      row.from === undefined ||
      tables.replacements.has(row.from) ||
      inventory.original(row.from)?.created !== row.resource.created
    );
  }

  #suspect(place: Place): void {
    const { suspects } = this.#scope.tables;
    if (suspects.has(JSON.stringify(place))) return;
    suspects.set(JSON.stringify(place), { place });
    if (!this.#isMade(place)) this.#read({ kind: 'twin', place }, this.#at(place));
  }

  #compare(slot: Slot, outcome: Delivery['outcome']): void {
    const { inventory, tables, planning } = this.#scope;
    const twin = tables.twins.require(slot);
    const [resource, survivor] = [inventory.requireOld(slot), this.#at(twin.survivor)];
    const [record, kept] = [{ ...stateOf(resource), tainted: undefined }, stateOf(survivor)];
    const isAlike = twin.isClose && outcome.status === 'refreshed' && readsAs(record, outcome.state ?? record, kept);
    if (isAlike && !sameValue(record.inputs, kept.inputs)) {
      // The provider knows which inputs choose the object: it would replace the resource for a change to one.
      const { urn, type } = resource;
      const seed = this.#scope.hash(urn);
      this.#send({ kind: 'twin', slot }, resource, {
        kind: 'apply',
        urn,
        type,
        inputs: kept.inputs,
        old: record,
        preview: true,
        seed,
      });
    } else if (isAlike || (outcome.status === 'planned' && outcome.action !== 'replace')) {
      tables.twins.set(slot, { ...twin, verdict: 'same' });
      this.#tellKept(resource, twin.survivor);
    } else if (outcome.status === 'gone' && !planning) tables.twins.set(slot, { ...twin, verdict: 'gone' });
    else this.#tellUnsure(resource, twin.survivor);
  }

  #makeAgain(place: Place, resource: Resource): void {
    const scope = this.#scope;
    const { urn, type, inputs = {}, additionalSecretOutputs: secretOutputs, customTimeouts: timeouts } = resource;
    this.#edit(place, { pendingReplacement: true });
    if (scope.stopping) return;
    scope.report({ severity: 'info', summary: 'A delete of another resource took it along, so it is made again', urn });
    const create = { inputs, allow: 'create', preview: false, secretOutputs, timeouts, seed: scope.hash(urn) } as const;
    this.#send({ kind: 'survivor', place }, resource, { kind: 'apply', urn, type, ...create });
  }

  #read(owner: StepOwner, resource: Resource): void {
    const { urn, type, additionalSecretOutputs: secretOutputs } = resource;
    this.#send(owner, resource, { kind: 'refresh', urn, type, old: stateOf(resource), secretOutputs });
  }

  #send(owner: StepOwner, { type, pool: chosen, provider, customTimeouts }: Resource, step: Step): void {
    const { pools } = this.#scope.inputs;
    const creates = step.kind === 'apply' && step.allow;
    const pool = creates ? changingPool(pools, type, chosen, customTimeouts?.create) : readingPool(pools, type, chosen);
    if (owner.kind === 'twin') this.#comparisons++;
    this.#dispatcher.enqueue({ step, owner, pool, package: packageOf(type), provider });
  }

  #nameOf({ urn }: Resource, survivor: Place): string {
    const other = this.#at(survivor).urn;
    return other === urn ? 'its replacement' : displayUrn(other);
  }

  #tellKept(resource: Resource, survivor: Place): void {
    const summary = `It is the same object as ${this.#nameOf(resource, survivor)}, so only its record is removed`;
    this.#scope.report({ severity: 'info', summary, urn: resource.urn });
  }

  #tellUnsure(resource: Resource, survivor: Place): void {
    if (!this.#scope.planning) return;
    this.#scope.report({
      severity: 'info',
      summary: `It may be the same object as ${this.#nameOf(resource, survivor)}`,
      detail:
        'If it is, the object is kept, or made again after this delete. To only rename a resource, give it `aliases`.',
      urn: resource.urn,
    });
  }
}
