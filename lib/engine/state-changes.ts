// What a pass records without a provider's call: options, components, providers, reads, and inputs that a provider
// takes for the same. It is found at the end, by holding each record against the one that the run began with.

import type { Planned } from '../display/steps.ts';
import type { Resource } from '../model/checkpoint.ts';
import type { PropertyChange } from '../model/events.ts';
import { displayUrn, isProviderType, type Urn } from '../model/names.ts';
import type { ApprovalRule } from '../model/stacks.ts';
import { containsSecret, containsUnknown, own, sameValue } from '../model/values.ts';
import { diffProperties } from '../state/diff.ts';
import { isBarrier, isManaged } from '../state/records.ts';
import { valuesToShow } from './lifecycle.ts';
import { dependsOnChanges, dropsAGuard, optionChanges } from './options.ts';
import type { Scope } from './scope.ts';
import type { Slot } from './tables.ts';
import { isDefaultProvider } from './tasks.ts';

const MAX_NAMED = 5;

export interface StateChanges {
  /** How many components, providers and reads are added, changed or removed. `counts` leaves them out. */
  records: number;
  /** The most lenient rule that holds the pass, besides what `counts` says. */
  heldBy?: ApprovalRule;
}

type Step = Pick<Planned, 'urn' | 'action' | 'previousUrn' | 'options' | 'values'>;

/** An unknown is left out: what it rests on is in the plan. */
function inputChanges(old: Resource, record: Resource): PropertyChange[] {
  return diffProperties(old.inputs ?? {}, record.inputs ?? {}).filter(({ after = null }) => !containsUnknown(after));
}

class Comparison {
  readonly #scope: Scope;
  /** Records that change in a way that is no change to their resources. */
  readonly #rewritten: Urn[] = [];
  /** Providers whose accepted change is still to be shown. */
  readonly #accepted: Set<Urn>;
  #records = 0;
  #heldBy: ApprovalRule | undefined;

  constructor(scope: Scope) {
    this.#scope = scope;
    this.#accepted = new Set(scope.status.accepted);
  }

  run(): StateChanges {
    const { tables, inventory, inputs, root } = this.#scope;
    const continued = new Set<Slot | undefined>();
    for (const [urn, { resource, from }] of tables.added.entries()) {
      continued.add(from);
      if (urn !== root && !isBarrier(resource)) this.#compare(resource, from);
    }
    for (const [slot, old] of inputs.base.resources.entries()) {
      const reading = tables.readings.get(slot);
      if (reading?.drift || reading?.gone) this.#hold('all');
      if (continued.has(slot) || !tables.edits.has(slot) || old.urn === root || isBarrier(old)) continue;
      const edited = inventory.old(slot);
      if (!edited) this.#removed(old, slot);
      else if (isProviderType(old.type) && inputChanges(old, edited).length > 0) this.#hold('all');
    }
    for (const urn of [...this.#accepted]) this.#showUnmanaged({ urn, action: 'update' });
    this.#tellRewritten();
    return { records: this.#records, heldBy: this.#heldBy };
  }

  #compare(record: Resource, from: Slot | undefined): void {
    const scope = this.#scope;
    const old = scope.inventory.original(from);
    const { urn } = record;
    const options = optionChanges(scope, old, record);
    if (options.some(dropsAGuard) && old) this.#hold('destructive');
    if (isManaged(record)) {
      const answer = scope.tables.answers.get(urn);
      if (old && from !== undefined && answer?.status === 'added' && answer.same)
        this.#same(old, record, from, options);
    } else if (isDefaultProvider(urn)) {
      // A default provider comes and goes with what uses it, and a change to its settings is reported when it is made.
      if (old && inputChanges(old, record).length > 0) this.#hold('all');
    } else if (!old || isManaged(old)) this.#showUnmanaged({ urn, action: 'create', options });
    else this.#unmanaged(old, record, [...options, ...dependsOnChanges(scope, old, record)]);
  }

  /** Its provider has found nothing to do. */
  #same(old: Resource, record: Resource, slot: Slot, shown: PropertyChange[]): void {
    const scope = this.#scope;
    const options = [...shown, ...dependsOnChanges(scope, old, record)];
    const asRead = { ...old, inputs: scope.tables.readings.get(slot)?.state?.inputs ?? old.inputs };
    if (options.length > 0) {
      const { same = 0, update = 0, ...others } = scope.status.counts;
      scope.update({ counts: { ...others, update: update + 1, ...(same > 1 && { same: same - 1 }) } });
      const values = valuesToShow(old, record.inputs ?? {}, { changes: [] });
      this.#show({ urn: record.urn, action: 'update', options, values });
    } else if (this.#isRewritten(asRead, record)) this.#rewritten.push(record.urn);
  }

  #unmanaged(old: Resource, record: Resource, options: PropertyChange[]): void {
    const { urn } = record;
    const previousUrn = old.urn === urn ? undefined : old.urn;
    const isAnother = record.id !== undefined && record.id !== old.id;
    if (isAnother) this.#showUnmanaged({ urn, previousUrn, action: record.external ? 'update' : 'replace', options });
    else if (previousUrn) this.#showUnmanaged({ urn, previousUrn, action: 'move', options });
    else if (options.length > 0) this.#showUnmanaged({ urn, action: 'update', options });
    else if (isProviderType(record.type) && inputChanges(old, record).length > 0) this.#hold('all');
    // What a read finds is the world's doing, and no choice of the program's.
    else if (!record.external && this.#isRewritten(old, record)) this.#rewritten.push(urn);
  }

  #removed(old: Resource, slot: Slot): void {
    const { tables } = this.#scope;
    if (isManaged(old)) {
      // Any other managed resource leaves by a delete or a forget, which the plan has.
      const isGone = tables.readings.get(slot)?.gone;
      if (isGone) this.#hold('destructive');
      else if (old.pendingReplacement) this.#rewritten.push(old.urn);
    } else if (!isDefaultProvider(old.urn)) this.#showUnmanaged({ urn: old.urn, action: 'delete' });
  }

  #isRewritten(old: Resource, record: Resource): boolean {
    const { moves } = this.#scope.tables;
    const dependencies = (old.dependencies ?? []).map((urn) => moves.get(urn) ?? urn).sort();
    const isUncovered = Object.entries(record.inputs ?? {}).some(
      ([key, value]) =>
        containsSecret(own(old.inputs, key) ?? null) && !containsSecret(value) && !containsUnknown(value),
    );
    return (
      isUncovered ||
      old.importID !== record.importID ||
      !sameValue([...new Set(dependencies)], record.dependencies ?? []) ||
      inputChanges(old, record).length > 0
    );
  }

  #tellRewritten(): void {
    const urns = this.#rewritten.sort();
    if (urns.length === 0) return;
    this.#hold('all');
    if (!this.#scope.planning) return;
    const rest = urns.length > MAX_NAMED ? ` and ${urns.length - MAX_NAMED} more` : '';
    const names = urns.slice(0, MAX_NAMED).map(displayUrn).join(', ') + rest;
    const summary = `The state takes up new inputs or references, which change no resource: ${names}`;
    this.#scope.report({ severity: 'info', summary, urn: this.#scope.root });
  }

  #hold(rule: ApprovalRule): void {
    if (this.#heldBy !== 'destructive') this.#heldBy = rule;
  }

  #showUnmanaged(step: Step): void {
    this.#records++;
    const isAccepted = this.#accepted.delete(step.urn);
    // It can leave resources behind, as forgetting them would.
    if (isAccepted) this.#hold('destructive');
    const options = [...(step.options ?? []), ...(isAccepted ? [{ path: ['acceptProviderChange'], after: true }] : [])];
    this.#show({ ...step, options }, true);
  }

  #show({ options, ...step }: Step, unmanaged?: true): void {
    if (!this.#scope.planning) return;
    const shown = options?.length ? options : undefined;
    this.#scope.emit({ type: 'planned', ...step, changes: [], options: shown, stateOnly: true, unmanaged });
  }
}

/** Puts them in the plan, and counts each resource whose options alone change as updated. Call it once in a pass. */
export function showStateChanges(scope: Scope): StateChanges {
  return 'mode' in scope.inputs.work ? new Comparison(scope).run() : { records: 0 };
}
