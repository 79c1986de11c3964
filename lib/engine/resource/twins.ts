// Two records are twins if they stand for one object. That happens because many creates overwrite what is there, as
// when a file is renamed in the program and keeps its path. To delete one twin must not take the object from the other.
//
// Before the deletes at the end of a run, each resource that is to go is compared with those that stay, the survivors.
// One that is shown to be a twin only leaves the state. Where that cannot be shown, the delete goes ahead. The survivors
// that it may have taken along, the suspects, are then read again, and made again if they are gone.
import type { Resource } from '../../model/checkpoint.ts';
import { displayUrn, packageOf, type Urn } from '../../model/names.ts';
import type { Outcome, Step } from '../../model/steps.ts';
import { sameValue } from '../../model/values.ts';
import { isStateOnly } from '../../state/provider-changes.ts';
import { isManaged, recordToCreateAgain, refreshStepOf, stateOf, TAINT } from '../../state/records.ts';
import { hasUnknownName, readsAs, Survivors, traitsOf } from '../../state/twins.ts';
import type { PassContext } from '../pass.ts';
import { type Place, type Slot, type StepOwner, type TablesOf, tablesOf } from '../tables.ts';
import { type Delivery, reportDelivery } from '../tickets/dispatcher.ts';
import type { Steps } from '../tickets/steps.ts';
import { failInDoubt } from './doubts.ts';

interface Parts {
  pass: PassContext;
  steps: Steps;
}

type TwinOwner = Extract<StepOwner, { kind: 'twin' }>;

const keyOf = (place: Place): string => JSON.stringify(place);

/** Whether the record stands for an object outside the state. */
const isLive = (resource: Resource): boolean =>
  isManaged(resource) && !resource.pendingReplacement && !isStateOnly(packageOf(resource.type));

export class Twins {
  readonly #parts: Parts;
  readonly #tables: TablesOf<'Twins'>;
  #comparisons = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tables = tablesOf('Twins', parts.pass.tables);
    for (const [, { owner }] of this.#tables.steps.entries()) if (owner.kind === 'twin') this.#comparisons++;
  }

  /** No delete may begin while this is true. Wait on `agenda.onTwinsCompared`. */
  get comparing(): boolean {
    return this.#comparisons > 0;
  }

  /** Call this with the slots that are about to be deleted at the end of a run. */
  compare(going: Slot[]): void {
    const { inventory, planning } = this.#parts.pass;
    const atEnd = going.filter((slot) => {
      const resource = inventory.requireOld(slot);
      return isLive(resource) && !resource.retainOnDelete;
    });
    const ahead = this.#deletedAhead();
    if (atEnd.length + ahead.length === 0) return;
    const survivors = this.#survivors(new Set(going));
    this.#suspectAfterDeletesAhead(ahead, survivors);
    const listed = new Set<Place[]>();
    for (const slot of atEnd) {
      const resource = inventory.requireOld(slot);
      const traits = traitsOf(resource);
      const closest = survivors.closest(resource, traits);
      // The same id and the same address, such as an ARN, are proof enough.
      if (closest !== undefined && traits.address) {
        this.#tables.twins.set(slot, { survivor: closest, verdict: 'same' });
        this.#tellKept(resource, closest);
        continue;
      }
      const groups = survivors.sharing(traits, traits.name, traits.inputs, traits.id);
      const [namesake] = survivors.sharing(traits, traits.name).flatMap((group) => group.slice(0, 1));
      const likeliest = namesake ?? (traits.name ? undefined : groups[0]?.[0]);
      const survivor = closest ?? (planning ? undefined : namesake);
      if (survivor !== undefined) {
        this.#tables.twins.set(slot, { survivor, isClose: closest !== undefined });
        this.#sendComparison({ kind: 'twin', slot }, resource, refreshStepOf(resource));
      } else if (likeliest !== undefined) this.#tellUnsure(resource, likeliest);
      for (const group of groups.filter((each) => !planning && !listed.has(each))) {
        listed.add(group);
        for (const place of group) this.#suspect(place);
      }
    }
  }

  /** At the end of a plan: the removed resources that the apply may find to be twins, or that the program may read. */
  mayBeKept(removed: Slot[]): Set<Slot> {
    const { inventory, tables } = this.#parts.pass;
    if (removed.length === 0) return new Set();
    const survivors = this.#survivors(new Set());
    const added = tables.added.entries().map(([, { resource }]) => resource);
    // What has no name or id yet could turn out to be any resource of its type.
    const open = added.filter((each) => (each.external ? !each.id : isLive(each) && hasUnknownName(each)));
    const openTypes = new Set(open.map(({ type }) => type));
    const readIds = new Set(added.flatMap(({ external, type, id }) => (external ? [`${type} ${id}`] : [])));
    return new Set(
      removed.filter((slot) => {
        const resource = inventory.requireOriginal(slot);
        if (openTypes.has(resource.type) || readIds.has(`${resource.type} ${resource.id}`)) return true;
        if (!isLive(resource)) return false;
        const traits = traitsOf(resource);
        const alike = survivors.sharing(traits, ...(traits.name ? [traits.name] : [traits.inputs, traits.id]));
        return alike.length > 0 || survivors.closest(resource, traits) !== undefined;
      }),
    );
  }

  /** At the end of a plan: the removed resources that have the id and the name of one that stays. */
  haveTwins(removed: Slot[]): Set<Slot> {
    const { inventory } = this.#parts.pass;
    if (removed.length === 0) return new Set();
    const survivors = this.#survivors(new Set());
    const hasTwin = (resource: Resource): boolean =>
      isLive(resource) && survivors.closest(resource, traitsOf(resource)) !== undefined;
    return new Set(removed.filter((slot) => hasTwin(inventory.requireOriginal(slot))));
  }

  receiveComparison(owner: TwinOwner, { outcome }: Delivery): void {
    if ('slot' in owner) this.#judge(owner.slot, outcome);
    // A suspect that was gone before the deletes has drifted, and a run that was not asked to mend that leaves it.
    else if (outcome.status === 'gone') this.#tables.suspects.delete(keyOf(owner.place));
    if (--this.#comparisons === 0) this.#parts.pass.agenda.onTwinsCompared.wake();
  }

  /** Reads the suspects again, once the deletes are over. It returns whether it has sent any step. */
  beginReview(): boolean {
    const { pass, steps } = this.#parts;
    const unread = pass.planning ? [] : this.#tables.suspects.entries().filter(([, { isRead }]) => !isRead);
    for (const [key, { place }] of unread) {
      const resource = pass.inventory.at(place);
      this.#tables.suspects.set(key, { place, isRead: true });
      steps.sendQuery({ kind: 'survivor', place }, resource, refreshStepOf(resource));
    }
    return unread.length > 0;
  }

  receiveReview(place: Place, delivery: Delivery): void {
    const { pass } = this.#parts;
    const { status } = delivery.outcome;
    const isRead = delivery.row.step.kind === 'refresh';
    if (isRead && status !== 'gone' && status !== 'refreshed') {
      const summary = 'It could not be read after a delete that may have taken it along, so the next run reads it';
      if (!pass.stopping) pass.report({ severity: 'warning', summary, urn: pass.inventory.at(place).urn });
      return;
    }
    this.#tables.suspects.delete(keyOf(place));
    if (!isRead) this.#receiveCreate(place, delivery);
    else if (status === 'gone') this.#createAgain(place);
  }

  /** At the end of an apply, marks the suspects that there was no time to read, so that the next run reads them. */
  conclude(): void {
    const { inventory, planning, status } = this.#parts.pass;
    if (planning) return;
    const ahead = status.phase === 'delete' ? [] : this.#deletedAhead();
    if (ahead.length > 0) this.#suspectAfterDeletesAhead(ahead, this.#survivors(new Set()));
    for (const [, { place }] of this.#tables.suspects.entries()) inventory.rereadInNextRun(place);
  }

  #survivors(going: Set<Slot>): Survivors<Place> {
    const { inventory, tables } = this.#parts.pass;
    const survivors = new Survivors<Place>((provider) => this.#parts.pass.inventory.placeOf(provider));
    const added = tables.added.entries().map(([urn, { resource }]): [Urn, Resource] => [urn, resource]);
    const left = inventory.remaining().filter(([slot, resource]) => !going.has(slot) && !resource.delete);
    for (const [place, resource] of [...added.sort(([a], [b]) => (a < b ? -1 : 1)), ...left])
      if (isLive(resource)) survivors.add(place, resource);
    return survivors;
  }

  /** The resources that this run has deleted ahead of their replacements. */
  #deletedAhead(): Slot[] {
    const { inventory, tables } = this.#parts.pass;
    return tables.replacements.entries().flatMap(([key, { deleteFirst }]) => {
      const slot = Number(key);
      const old = inventory.old(slot);
      return deleteFirst && (!old || old.pendingReplacement) && isLive(inventory.requireOriginal(slot)) ? [slot] : [];
    });
  }

  /** When the items of a list shift, one instance can be made in the place where another is deleted a moment later. */
  #suspectAfterDeletesAhead(ahead: Slot[], survivors: Survivors<Place>): void {
    const { inventory, tables, planning } = this.#parts.pass;
    const timesListed = new Map<Place[], number>();
    for (const slot of ahead) {
      const resource = inventory.requireOriginal(slot);
      const traits = traitsOf(resource);
      for (const group of survivors.sharing(traits, ...(traits.name ? [traits.name] : [traits.inputs, traits.id]))) {
        // A delete cannot take its own replacement, which is made later. After two deletes, all of the group is listed.
        const times = timesListed.get(group) ?? 0;
        timesListed.set(group, times + 1);
        const others = times > 1 ? [] : group.filter((place) => tables.added.get(place)?.from !== slot);
        const unchanged = others.find((place) => !this.#isMadeInThisRun(place));
        if (unchanged !== undefined) this.#tellUnsure(resource, unchanged);
        if (!planning) for (const place of others) this.#tables.suspects.set(keyOf(place), { place });
      }
    }
  }

  #isMadeInThisRun(place: Place): boolean {
    const { tables, inventory } = this.#parts.pass;
    const row = typeof place === 'string' ? tables.added.get(place) : undefined;
    if (!row) return false;
    if (row.from === undefined || tables.replacements.has(row.from)) return true;
    return inventory.requireOriginal(row.from).created !== row.resource.created;
  }

  /** A suspect is read before the deletes too, so that one which was gone already is not blamed on them. */
  #suspect(place: Place): void {
    const { suspects } = this.#tables;
    if (suspects.has(keyOf(place))) return;
    suspects.set(keyOf(place), { place });
    const resource = this.#parts.pass.inventory.at(place);
    if (!this.#isMadeInThisRun(place)) this.#sendComparison({ kind: 'twin', place }, resource, refreshStepOf(resource));
  }

  /** Takes the read of a resource that is to go, or the plan that may follow that read. */
  #judge(slot: Slot, outcome: Outcome): void {
    const { pass } = this.#parts;
    const { twins } = this.#tables;
    const twin = twins.require(slot);
    const resource = pass.inventory.requireOld(slot);
    const [record, kept] = [{ ...stateOf(resource), tainted: undefined }, stateOf(pass.inventory.at(twin.survivor))];
    const isAlike = twin.isClose && outcome.status === 'refreshed' && readsAs(record, outcome.state ?? record, kept);
    if (isAlike && !sameValue(record.inputs, kept.inputs)) {
      // The provider knows which inputs choose the object: it would replace the resource for a change to one of them.
      const { urn, type } = resource;
      const step = {
        kind: 'apply',
        urn,
        type,
        inputs: kept.inputs,
        old: record,
        preview: true,
        seed: pass.hash(urn),
      } as const;
      this.#sendComparison({ kind: 'twin', slot }, resource, step);
    } else if (isAlike || (outcome.status === 'planned' && outcome.action !== 'replace')) {
      twins.set(slot, { ...twin, verdict: 'same' });
      this.#tellKept(resource, twin.survivor);
    } else if (outcome.status === 'gone' && !pass.planning) twins.set(slot, { ...twin, verdict: 'gone' });
    else this.#tellUnsure(resource, twin.survivor);
  }

  #sendComparison(owner: TwinOwner, resource: Resource, step: Step): void {
    this.#comparisons++;
    this.#parts.steps.sendQuery(owner, resource, step);
  }

  #createAgain(place: Place): void {
    const { pass, steps } = this.#parts;
    const resource = pass.inventory.at(place);
    const {
      urn,
      type,
      provider,
      inputs = {},
      additionalSecretOutputs: secretOutputs,
      customTimeouts: timeouts,
    } = resource;
    pass.inventory.editAt(place, { pendingReplacement: true });
    if (pass.stopping) return;
    pass.report({ severity: 'info', summary: 'A delete of another resource took it along, so it is made again', urn });
    steps.send({
      step: {
        kind: 'apply',
        urn,
        type,
        inputs,
        transient: pass.tables.transients.get(urn),
        native: pass.followsGraph || undefined,
        allow: 'create',
        preview: false,
        secretOutputs,
        timeouts,
        seed: pass.hash(urn),
      },
      owner: { kind: 'survivor', place },
      ...steps.poolToChange(resource, timeouts?.create),
      package: packageOf(type),
      provider,
    });
  }

  #receiveCreate(place: Place, delivery: Delivery): void {
    const { pass } = this.#parts;
    const { outcome, claim } = delivery;
    const resource = pass.inventory.at(place);
    reportDelivery(pass, delivery, resource.urn);
    const made = outcome.status === 'applied' ? outcome.state : outcome.status === 'failed' && outcome.partial;
    if (made) {
      const { id, inputs, outputs } = made;
      const initErrors = outcome.status === 'applied' ? undefined : TAINT;
      pass.inventory.editAt(place, { id, inputs, outputs, initErrors, pendingReplacement: false });
    } else if (outcome.status === 'lost' && claim) failInDoubt(pass, recordToCreateAgain(resource), claim);
  }

  #nameOf({ urn }: Resource, survivor: Place): string {
    const other = this.#parts.pass.inventory.at(survivor).urn;
    return other === urn ? 'its replacement' : displayUrn(other);
  }

  #tellKept(resource: Resource, survivor: Place): void {
    const summary = `It is the same object as ${this.#nameOf(resource, survivor)}, so only its record is removed`;
    this.#parts.pass.report({ severity: 'info', summary, urn: resource.urn });
  }

  #tellUnsure(resource: Resource, survivor: Place): void {
    const { pass } = this.#parts;
    if (!pass.planning) return;
    pass.report({
      severity: 'info',
      summary: `It may be the same object as ${this.#nameOf(resource, survivor)}`,
      detail:
        'If it is, the object is kept, or made again after this delete. To only rename a resource, give it `aliases`.',
      urn: resource.urn,
    });
  }
}
