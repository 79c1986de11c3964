// Finds what a pass records without a provider's call: options, components, providers, reads, and inputs that a provider
// takes for unchanged. Nothing may change unseen, so at the end of a pass each record is compared with its old self.

import type { PlannedEvent } from '../../display/steps.ts';
import type { Resource } from '../../model/checkpoint.ts';
import type { PropertyChange } from '../../model/events.ts';
import {
  displayUrn,
  hasAddress,
  hclProviderName,
  isProviderType,
  MODULE_TYPE,
  parseUrn,
  type Urn,
} from '../../model/names.ts';
import type { ApprovalRule } from '../../model/stacks.ts';
import { containsSecret, containsUnknown, own, sameValue } from '../../model/values.ts';
import { diffProperties, valuesToShow } from '../../state/diff.ts';
import { isBarrier, isDefaultProvider, isManaged } from '../../state/records.ts';
import type { PassContext } from '../pass.ts';
import { needsApprovalToRecord } from '../resource/refresh.ts';
import type { Slot } from '../tables.ts';
import { isDeployment } from '../work.ts';
import { dependsOnChanges, dropsAGuard, optionChanges } from './options.ts';
import { showVersionMoves } from './version-moves.ts';

const MAX_NAMED = 5;

export interface StateChanges {
  /** How many components, providers and reads are added, changed or removed. `counts` leaves them out. */
  records: number;
  /** The most lenient approval rule under which these changes need a person. */
  heldBy?: ApprovalRule;
}

type Shown = Pick<PlannedEvent, 'urn' | 'action' | 'previousUrn' | 'options' | 'values'>;

/** An input that turns unknown is left out, because the plan already shows the change that it rests on. */
function inputChanges(old: Resource, record: Resource): PropertyChange[] {
  return diffProperties(old.inputs ?? {}, record.inputs ?? {}).filter(({ after = null }) => !containsUnknown(after));
}

class Comparison {
  readonly #pass: PassContext;
  /** The records that change although their resources do not. */
  readonly #recordOnly: Urn[] = [];
  /** Providers whose accepted change is still to be shown. */
  readonly #accepted: Set<Urn>;
  readonly #isHcl: boolean;
  #records = 0;
  #heldBy: ApprovalRule | undefined;

  constructor(pass: PassContext) {
    this.#pass = pass;
    this.#accepted = new Set(pass.status.accepted);
    this.#isHcl = pass.followsGraph || pass.inputs.base.resources.some(({ urn }) => hasAddress(urn));
  }

  run(): StateChanges {
    const { tables, inventory, inputs, root } = this.#pass;
    const continued = new Set<Slot | undefined>();
    for (const [urn, { resource, from }] of tables.added.entries()) {
      continued.add(from);
      if (urn !== root && !isBarrier(resource)) this.#compare(resource, from);
    }
    for (const [slot, old] of inputs.base.resources.entries()) {
      if (needsApprovalToRecord(this.#pass, slot)) this.#needApproval('all');
      if (continued.has(slot) || !tables.edits.has(slot) || old.urn === root || isBarrier(old)) continue;
      const edited = inventory.old(slot);
      if (!edited) this.#showRemoved(old, slot);
      else if (isProviderType(old.type) && inputChanges(old, edited).length > 0) this.#needApproval('all');
    }
    for (const urn of [...this.#accepted]) this.#showUnmanaged({ urn, action: 'update' });
    if (showVersionMoves(this.#pass)) this.#needApproval('all');
    this.#tellRecordOnly();
    return { records: this.#records, heldBy: this.#heldBy };
  }

  #compare(record: Resource, from: Slot | undefined): void {
    const pass = this.#pass;
    const old = pass.inventory.original(from);
    const { urn } = record;
    const options = optionChanges(pass, old, record);
    if (options.some(dropsAGuard) && old) this.#needApproval('destructive');
    if (isManaged(record)) {
      const answer = pass.tables.answers.get(urn);
      if (old && from !== undefined && answer?.status === 'added' && answer.same)
        this.#compareUnchanged(old, record, from, options);
    } else if (isDefaultProvider(urn)) {
      // A default provider comes and goes with what uses it, and a change to its settings is reported when it is made.
      if (old && inputChanges(old, record).length > 0) this.#needApproval('all');
    } else if (!old || isManaged(old)) this.#showUnmanaged({ urn, action: 'create', options });
    else this.#compareUnmanaged(old, record, [...options, ...dependsOnChanges(pass, old, record)]);
  }

  /** Compares a managed resource for which its provider has found nothing to do. */
  #compareUnchanged(old: Resource, record: Resource, slot: Slot, shown: PropertyChange[]): void {
    const pass = this.#pass;
    const options = [...shown, ...dependsOnChanges(pass, old, record)];
    const asRead = { ...old, inputs: pass.tables.readings.get(slot)?.state?.inputs ?? old.inputs };
    if (options.length > 0) {
      const { same = 0, update = 0, ...others } = pass.status.counts;
      pass.setStatus({ counts: { ...others, update: update + 1, ...(same > 1 && { same: same - 1 }) } });
      const values = valuesToShow(old, record.inputs ?? {}, { changes: [] });
      this.#show({ urn: record.urn, action: 'update', options, values });
    } else if (this.#hasRecordChanged(asRead, record)) this.#recordOnly.push(record.urn);
  }

  #compareUnmanaged(old: Resource, record: Resource, options: PropertyChange[]): void {
    const { urn } = record;
    const previousUrn = old.urn === urn ? undefined : old.urn;
    const isAnother = record.id !== undefined && record.id !== old.id;
    if (isAnother) this.#showUnmanaged({ urn, previousUrn, action: record.external ? 'update' : 'replace', options });
    else if (previousUrn) this.#showUnmanaged({ urn, previousUrn, action: 'move', options });
    else if (options.length > 0) this.#showUnmanaged({ urn, action: 'update', options });
    else if (isProviderType(record.type) && inputChanges(old, record).length > 0) this.#needApproval('all');
    // What a read finds is the world's doing, and no choice of the program's.
    else if (!record.external && this.#hasRecordChanged(old, record)) this.#recordOnly.push(urn);
  }

  #showRemoved(old: Resource, slot: Slot): void {
    const { tables } = this.#pass;
    if (isManaged(old)) {
      // Any other managed resource leaves by a delete or a forget, which the plan has.
      const isGone = tables.readings.get(slot)?.gone;
      if (isGone) this.#needApproval('destructive');
      else if (old.pendingReplacement) this.#recordOnly.push(old.urn);
    } else if (!isDefaultProvider(old.urn)) this.#showUnmanaged({ urn: old.urn, action: 'delete' });
  }

  #hasRecordChanged(old: Resource, record: Resource): boolean {
    const { moves } = this.#pass.tables;
    const dependencies = (old.dependencies ?? []).map((urn) => moves.get(urn) ?? urn).sort();
    const isUncovered = Object.entries(record.inputs ?? {}).some(
      ([key, value]) =>
        containsSecret(own(old.inputs, key) ?? null) && !containsSecret(value) && !containsUnknown(value),
    );
    return (
      isUncovered ||
      old.importID !== record.importID ||
      !sameValue(old.lifecycle ?? {}, record.lifecycle ?? {}) ||
      !sameValue([...new Set(dependencies)], record.dependencies ?? []) ||
      inputChanges(old, record).length > 0
    );
  }

  #tellRecordOnly(): void {
    const urns = this.#recordOnly.sort();
    if (urns.length === 0) return;
    this.#needApproval('all');
    if (!this.#pass.planning) return;
    const rest = urns.length > MAX_NAMED ? ` and ${urns.length - MAX_NAMED} more` : '';
    const names = urns.slice(0, MAX_NAMED).map(displayUrn).join(', ') + rest;
    const { inventory, root } = this.#pass;
    const summary = inventory.original(inventory.liveSlot(root))?.undeclared
      ? "The first `up` after an import records the program's inputs and dependencies in the state. That changes no resource"
      : `These resources do not change, but the state will record their new inputs or dependencies: ${names}`;
    this.#pass.report({ severity: 'info', summary, urn: this.#pass.root });
  }

  #needApproval(rule: ApprovalRule): void {
    if (this.#heldBy !== 'destructive') this.#heldBy = rule;
  }

  #showUnmanaged(step: Shown): void {
    const isAccepted = this.#accepted.delete(step.urn);
    // The modules and providers of HCL come and go with their resources, and OpenTofu's plans have no line for them.
    const isImplied = parseUrn(step.urn).type === MODULE_TYPE || (this.#isHcl && hclProviderName(step.urn));
    if (isImplied && (step.action === 'create' || step.action === 'delete')) return;
    if (isImplied && !isAccepted) return this.#needApproval('all');
    this.#records++;
    // An accepted change can leave resources behind, just as forgetting them would.
    if (isAccepted) this.#needApproval('destructive');
    const options = [...(step.options ?? []), ...(isAccepted ? [{ path: ['acceptProviderChange'], after: true }] : [])];
    this.#show({ ...step, options }, true);
  }

  #show({ options, ...step }: Shown, unmanaged?: true): void {
    if (!this.#pass.planning) return;
    const shown = options?.length ? options : undefined;
    this.#pass.emit({ type: 'planned', ...step, changes: [], options: shown, stateOnly: true, unmanaged });
  }
}

/** Shows these changes in the plan, and counts each resource whose options alone change as updated. Call it once in a pass. */
export function showStateChanges(pass: PassContext): StateChanges {
  return isDeployment(pass.inputs.work) ? new Comparison(pass).run() : { records: 0 };
}
