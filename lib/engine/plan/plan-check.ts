// What was approved is what runs. A plan pass notes all that it shows, and an apply pass is checked against those notes.
// A `note` method acts only in a plan, a `check` method only in an apply, and a `hold` method in both.
//
//   Key              What the plan has shown
//   URN              the resource's action and inputs, or a provider's settings
//   options:URN      how the resource's options change
//   slot:N           that the record in this slot is deleted or forgotten
//   reading:N        what the resource in this slot was when it was read, in a saved plan only
//   read:URN         what a read has found
//   newRead:URN      that the resource is read for the first time
//   invoke:KEY       what a function call has returned
//   deferred:URN     that the data source is read only in the apply
//   accepted:URN     that a provider's change is accepted, and under which variables and role
//   remote:KEY       that this call reads another state, which a later run does afresh
//   early:N          that the resource in this slot is deleted before what it depends on changes
//   early            that there are such resources
//   first            in place of `early`, that there are such resources in OpenTofu's order
//   forget:N         that the program has the resource in this slot only forgotten
//   began            when the plan's program began, in OpenTofu's order
//   createFirst:N    that create-first has spread to the resource in this slot
//   long:ID          that a change by the provider with this id needs the long pool
//   outputs          the stack's outputs
//   made             that the plan is whole
//
// These serve policy-check.ts:
//
//   judged           that policies have judged the plan, and whether it changes anything
//   judged:N         an event of that plan
//   certain:URN      that the plan knew all the resource's inputs, and all its provider's settings
//
// These serve untrusted.ts:
//
//   shown:N          an event of the plan, in a saved plan only
//   redirected       that a provider may point elsewhere, in a saved plan only
//   differs:NAME     that this read or function has given another answer than it gave the untrusted plan
import type { Resource } from '../../model/checkpoint.ts';
import type { Goal } from '../../model/goal.ts';
import { displayUrn, type Urn } from '../../model/names.ts';
import type { ResourceState } from '../../model/provider.ts';
import { mapValues, sameValue, type ValueMap } from '../../model/values.ts';
import type { PassContext, Refusal } from '../pass.ts';
import { ONLY, type PlanEntry, type Slot, type Tables, type TablesOf, tablesOf } from '../tables.ts';
import { skipsPreview } from '../work.ts';
import { conforms, differingInputs, differingKeys, secretsAsUnknown } from './conformity.ts';
import { dropsAGuard, optionChanges } from './options.ts';

type ChangingAction = 'create' | 'update' | 'replace';

const departure = (urn: Urn, summary: string): Refusal => ({
  urn,
  summary,
  detail: 'Nothing was done to it. Run the command again to see a new plan.',
});

/** What a later run needs in order to follow the plan. */
export function entriesToSave({ plan, readings, shown, status }: Tables): [string, PlanEntry][] {
  const read = readings
    .entries()
    .map(([slot, { gone, state, drift }]): [string, PlanEntry] => [
      `reading:${slot}`,
      { reading: { gone, state, drift } },
    ]);
  const events = shown.entries().map(([number, event]): [string, PlanEntry] => [`shown:${number}`, { event }]);
  const redirected: [string, PlanEntry][] = status.require(ONLY).redirected ? [['redirected', {}]] : [];
  return [...plan.entries(), ...read, ...events, ...redirected];
}

export class PlanCheck {
  readonly #pass: PassContext;
  readonly #tables: TablesOf<'PlanCheck'>;

  constructor(pass: PassContext) {
    this.#pass = pass;
    this.#tables = tablesOf('PlanCheck', pass.tables);
  }

  /** Whether there is a plan to keep to. There is none in a plan pass, or in an apply that has skipped its preview. */
  get binds(): boolean {
    return this.#hasPlan && !skipsPreview(this.#pass.inputs.work);
  }

  /** A plan that nobody has seen still gives its apply an order, and the results that it can reuse. */
  get #hasPlan(): boolean {
    const { planning, inputs } = this.#pass;
    return !planning && (inputs.savedPlan !== undefined || this.#tables.plan.has('made'));
  }

  /** Whether nothing at all may be done to a resource that the plan never met. Otherwise such a resource may be created. */
  get #isStrict(): boolean {
    const { inputs, status } = this.#pass;
    return this.binds && (('strict' in inputs.work && inputs.work.strict === true) || status.readOtherwise === true);
  }

  /** As in OpenTofu, an apply works from what its plan has read, and reads nothing more unless the user asks for that. */
  get limitsReads(): boolean {
    return this.binds && !this.#pass.readsAll;
  }

  entry(key: string): PlanEntry | undefined {
    if (!this.#hasPlan) return undefined;
    return (this.#pass.inputs.savedPlan ?? this.#tables.plan).get(key);
  }

  note(key: string, entry: PlanEntry): void {
    if (this.#pass.planning) this.#tables.plan.set(key, entry);
  }

  /** Ends a plan. The empty `options` tell it from a plan of release 0.1.0, which noted no options. */
  noteWhole(): void {
    this.note('made', { options: [] });
  }

  /** Forgets the plan so far, except where create-first spreads to, and adds these slots to that. */
  startOver(createdFirst: Iterable<Slot>): void {
    const { plan } = this.#tables;
    for (const [key] of plan.entries()) if (!key.startsWith('createFirst:')) plan.delete(key);
    for (const slot of createdFirst) this.note(`createFirst:${slot}`, {});
  }

  /** Unlike the other notes, this one counts in the plan too. */
  createsFirst(slot: Slot): boolean {
    return (this.#pass.inputs.savedPlan ?? this.#tables.plan).has(`createFirst:${slot}`);
  }

  noteDelete(slot: Slot): void {
    this.note(`slot:${slot}`, {});
  }

  holdRead(urn: Urn, { id, inputs, outputs }: ResourceState): void {
    this.holdFound(`read:${urn}`, { id, inputs, outputs }, displayUrn(urn));
  }

  /** A plan keeps what a read or a call has found. An apply that finds something else becomes strict. */
  holdFound(key: string, values: ValueMap, name: string): void {
    const planned = this.entry(key)?.values;
    if (planned && !sameValue(planned, values)) this.#pass.setStatus({ readOtherwise: true });
    this.note(key, { values });
    const claimed = this.#pass.inputs.untrustedPlan?.get(key)?.values;
    if (claimed && !sameValue(claimed, values)) this.note(`differs:${name}`, {});
  }

  /** An apply reuses the reads of a plan in the same run. One that follows a saved plan reads afresh. */
  readInThisRun(urn: Urn): ResourceState | undefined {
    return this.#pass.inputs.savedPlan ? undefined : (this.entry(`read:${urn}`)?.values as ResourceState | undefined);
  }

  /** A planned update may shrink to nothing, and a planned replacement to an update or to nothing. */
  allows(urn: Urn, action: ChangingAction): boolean {
    if (!this.binds) return true;
    const planned = this.entry(urn)?.action ?? (this.#isStrict ? undefined : 'create');
    if (planned === action || planned === 'replace') return true;
    return this.#onlyLookedDeleted(urn, this.#pass.inventory.liveSlot(urn));
  }

  checkAction(urn: Urn, action: ChangingAction): Refusal | undefined {
    if (this.allows(urn, action)) return undefined;
    return departure(urn, `It needs ${action === 'update' ? 'an' : 'a'} ${action} that the plan did not show`);
  }

  checkDelete(slot: Slot): Refusal | undefined {
    if (!this.binds || this.entry(`slot:${slot}`)) return undefined;
    return departure(this.#pass.inventory.requireOld(slot).urn, 'It needs a delete that the plan did not show');
  }

  checkImport(urn: Urn): Refusal | undefined {
    if (!this.#isStrict || this.entry(urn)) return undefined;
    return departure(urn, 'It needs an import that the plan did not show');
  }

  /** The first read of a resource adds a record. A plan of release 0.1.0 noted no reads. */
  holdNewRead(urn: Urn): Refusal | undefined {
    this.note(`newRead:${urn}`, {});
    if (!this.#isStrict || !this.entry('made')?.options || this.entry(`newRead:${urn}`)) return undefined;
    return departure(urn, 'It needs a read that the plan did not show');
  }

  checkInputs({ urn, inputs, options }: Goal): Refusal | undefined {
    const changed = this.binds ? differingInputs(this.entry(urn)?.values, inputs) : [];
    if (changed.length === 0) return undefined;
    const refusal = departure(urn, `Its inputs are not what the plan showed: ${changed.join(', ')}`);
    const { inventory, tables } = this.#pass;
    const slots = [urn, ...(options.aliases ?? [])].flatMap((name) => inventory.liveSlot(name) ?? []);
    if (!slots.some((slot) => tables.replacements.has(slot) && inventory.old(slot)?.pendingReplacement)) return refusal;
    const detail =
      'It has been deleted, and is not yet created again. Run the command again to see a new plan, or with --skip-preview if its inputs differ on every run.';
    return { ...refusal, detail };
  }

  /** An apply may change a resource's options only as the plan has shown. `record` is the one that it is to have. */
  holdOptions(record: Resource, slot: Slot | undefined): Refusal | undefined {
    const { urn } = record;
    const old = this.#pass.inventory.original(slot);
    const options = optionChanges(this.#pass, old, record);
    if (options.length > 0) this.note(`options:${urn}`, { options });
    // The options of a new resource can differ from the plan's only if what the program has read differs.
    if (!this.binds || (!old && !this.#pass.status.readOtherwise) || this.#onlyLookedDeleted(urn, slot))
      return undefined;
    const shown = this.entry(`options:${urn}`)?.options ?? [];
    // A plan of release 0.1.0 noted no options, so it is held only to dropping no guard.
    const held = this.entry('made')?.options ? options : options.filter(dropsAGuard);
    const unseen = held.filter(
      (change) => !shown.some((each) => sameValue(each.path, change.path) && conforms(each.after, change.after)),
    );
    if (unseen.length === 0) return undefined;
    return departure(urn, `Its options are not what the plan showed: ${unseen.map(({ path }) => path[0]).join(', ')}`);
  }

  /** A provider's settings may not change with what is read after the plan. Its secrets may have been renewed since. */
  holdProviderSettings(goal: Goal): Refusal | undefined {
    this.note(goal.urn, { values: mapValues(goal.inputs, secretsAsUnknown) });
    return this.#pass.status.readOtherwise ? this.checkInputs(goal) : undefined;
  }

  /** An output may differ from the plan's by a provider's doing, but not because what was read has changed since. */
  holdOutputs(outputs: ValueMap): Refusal | undefined {
    this.note('outputs', { values: outputs });
    const changed = differingKeys(this.entry('outputs')?.values, outputs);
    if (changed.length === 0 || !this.binds || !this.#pass.status.readOtherwise) return undefined;
    return {
      summary: `What the program reads has changed, so these outputs are not what the plan showed: ${changed.join(', ')}`,
      detail: 'The outputs are left as they were. Run the command again to see a new plan.',
    };
  }

  /**
   * A plan cannot see a resource that the program registers inside `apply`, and so has shown it as deleted. An apply
   * that is not strict could create it again with inputs that nobody has seen, so it may as well change it.
   */
  #onlyLookedDeleted(urn: Urn, slot: Slot | undefined): boolean {
    return !this.#isStrict && !this.entry(urn) && slot !== undefined && this.entry(`slot:${slot}`) !== undefined;
  }
}
