// Takes a resource that a provider manages from what it is to what its goal says: create, same, update or replace.
import { isDeepStrictEqual } from 'node:util';
import type { Resource } from '../model/checkpoint.ts';
import type { Action } from '../model/events.ts';
import { packageOf, type Urn } from '../model/names.ts';
import { formatPath } from '../model/paths.ts';
import type { ResourceState } from '../model/provider.ts';
import type { ApplyStep, Planned } from '../model/steps.ts';
import { containsUnknown, mapValues, own, sameValue, UNKNOWN, type ValueMap } from '../model/values.ts';
import { ignoreChanges, maskAgainst, maskBothSides } from '../state/diff.ts';
import { providerIdOf, stateOf } from '../state/records.ts';
import { slotTopic } from './agenda.ts';
import { Cascade, type CascadeParts, probeKey } from './cascade.ts';
import type { Deletions } from './deletions.ts';
import { type Delivery, reportDelivery } from './dispatch.ts';
import { recordDoubt } from './doubts.ts';
import { traceToDrift } from './drift-report.ts';
import { optionChanges } from './options.ts';
import { changingPool, readingPool } from './pools.ts';
import type { ProviderChecks } from './provider-checks.ts';
import { checkNoStandIn } from './stand-ins.ts';
import type { Replacement, Slot } from './tables.ts';
import { matchesAny } from './targets.ts';
import { OpenTask } from './tasks.ts';

/** What a plan shows of a change. */
type Shown = Pick<Planned, 'changes' | 'values'>;

/** Where no property changes, both sides are the stored inputs. What is secret in the record is masked as well. */
export function valuesToShow(
  record: Pick<Resource, 'inputs' | 'outputs'> | undefined,
  inputs: ValueMap,
  { changes, values }: Shown,
): Shown['values'] {
  if (!record || (!values && changes.length > 0)) return undefined;
  const stored = maskBothSides(record.inputs ?? {}, inputs).before;
  const hide = (side: ValueMap): ValueMap => maskAgainst(side, record.outputs) as ValueMap;
  return { before: hide(values?.before ?? stored), after: hide(values?.after ?? stored) };
}

export class Lifecycle {
  readonly #parts: CascadeParts;
  readonly #deletions: Deletions;
  readonly #checks: ProviderChecks;
  readonly #cascades = new Map<Urn, Cascade>();
  /** By slot: whether those behind a barrier have let the replacements before it go ahead. */
  readonly #barriers = new Map<Slot, boolean>();

  constructor(parts: CascadeParts, deletions: Deletions, checks: ProviderChecks) {
    this.#checks = checks;
    this.#parts = parts;
    this.#deletions = deletions;
  }

  begin(task: OpenTask): void {
    const { scope, approval } = this.#parts;
    if (!this.#isRead(task)) return;
    const { old, goal, row } = task;
    if (!approval.checkInputs(goal) || (row.imported && !approval.checkImport(goal.urn))) task.fail();
    else if (row.imported) this.#send(task, 'plan');
    else if (!old || old.external || old.pendingReplacement) {
      task.set({ replacement: row.slot === undefined ? undefined : scope.tables.replacements.get(row.slot) });
      if (approval.check(goal.urn, 'create')) this.#send(task, 'create');
      else task.fail();
    } else if (this.#isSettled(task)) this.#keep(task, stateOf(old), 'same');
    else this.#send(task, 'plan');
  }

  /** Picks up a task that was waiting for something other than a step of its own. */
  resume(task: OpenTask): void {
    if (task.row.stage === 'refresh') this.#beginOnceRead(task);
    if (task.row.stage === 'cascade') this.#startCascade(task);
    if (task.row.stage === 'delete') this.#createOnceDeleted(task.goal.urn);
  }

  receiveProbe(urn: Urn, slot: Slot, delivery: Delivery): void {
    const cascade = this.#cascades.get(urn);
    if (cascade) cascade.receive(slot, delivery);
    // After a recovery, a barrier's cascade may begin again only later. It must then ask again.
    else this.#parts.scope.tables.probes.delete(probeKey(urn, slot));
  }

  receive(task: OpenTask, delivery: Delivery): void {
    const { scope } = this.#parts;
    const { outcome } = delivery;
    const creating = task.row.stage === 'create';
    reportDelivery(scope, delivery, task.goal.urn);
    if (outcome.status === 'applied' || (outcome.status === 'planned' && creating && scope.planning)) {
      const planned = outcome.status === 'planned' ? outcome : undefined;
      if (creating) this.#created(task, outcome.state, planned);
      else this.#keep(task, outcome.state, 'update');
    } else if (outcome.status === 'planned' && !creating) this.#follow(task, outcome, delivery.began !== undefined);
    else if (outcome.status === 'gone') this.#recreate(task);
    else {
      if (outcome.status === 'failed' && outcome.partial) this.#keepPartial(task, outcome.partial, creating);
      if (outcome.status === 'lost' && delivery.claim?.operation === 'create') recordDoubt(scope, task, delivery.claim);
      task.fail();
    }
  }

  /** False if the task must wait for a refresh of its record, or has failed with it. */
  #isRead(task: OpenTask): boolean {
    const { slot, provider, imported } = task.row;
    const progress = slot === undefined || imported ? 'ready' : this.#parts.refresh.demand(slot, provider);
    if (progress === 'failed') task.fail();
    if (progress === 'reading') {
      task.set({ stage: 'refresh' });
      this.#beginOnceRead(task);
    }
    return progress === 'ready';
  }

  #beginOnceRead(task: OpenTask): void {
    const { agenda, tables } = this.#parts.scope;
    agenda.when(slotTopic(task.row.slot ?? -1), () => {
      if (tables.tasks.get(task.goal.urn)?.stage === 'refresh') this.begin(task);
    });
  }

  /** The plan found nothing to do for these very inputs, so the provider need not be asked again. */
  #isSettled({ goal, row }: OpenTask): boolean {
    const entry = this.#parts.approval.entry(goal.urn);
    return (
      Boolean(entry?.settled) && isDeepStrictEqual(entry?.values, goal.inputs) && !this.#forcedBy(goal.urn, row.slot)
    );
  }

  #forcedBy(urn: Urn, slot: Slot | undefined): Replacement['reason'] {
    const { inventory, options } = this.#parts.scope;
    if (slot === undefined) return undefined;
    if (matchesAny(options.replaces, urn, inventory.old(slot)?.urn)) return 'requested';
    // What it is deleted with has been replaced, and will take this copy along.
    const carrier = inventory.carrierOf(slot);
    const doomed = inventory.old(carrier);
    return doomed?.delete && !doomed.retainOnDelete ? 'dependency' : undefined;
  }

  #send(task: OpenTask, stage: 'plan' | 'update' | 'create'): void {
    const { scope, approval, dispatcher } = this.#parts;
    const { goal, old, row } = task;
    const { options, urn, type } = goal;
    const reading = readingPool(scope.inputs.pools, type, options.pool);
    const timeout = options.customTimeouts?.[stage === 'create' ? 'create' : 'update'];
    const changing = changingPool(scope.inputs.pools, type, options.pool, timeout);
    // A slow type is planned on the quick pool, so that a run with nothing to do never starts the long one.
    const mayUpdate = changing === reading && approval.allows(urn, 'update') && !this.#forcedBy(urn, row.slot);
    const allow = scope.planning ? undefined : stage === 'plan' ? (mayUpdate ? 'update' : undefined) : stage;
    // A replacement starts afresh, so it takes the program's values even where changes are ignored.
    const current = stage === 'create' ? undefined : (row.imported ?? (old && stateOf(old)));
    const inputs = current ? ignoreChanges(goal.inputs, current.inputs, options.ignoreChanges) : goal.inputs;
    if (!checkNoStandIn(scope, goal, inputs, (row.imported ?? old)?.inputs)) {
      task.fail();
      return;
    }
    const step: ApplyStep = {
      kind: 'apply',
      urn,
      type,
      inputs,
      allow,
      preview: scope.planning,
      secretOutputs: options.additionalSecretOutputs,
      timeouts: options.customTimeouts,
      seed: scope.hash(urn),
      ...(stage === 'create' ? {} : { old: current, ...this.#againstOld(task) }),
    };
    task.set({ stage });
    dispatcher.enqueue({
      step,
      owner: { kind: 'task', urn },
      pool: allow ? changing : reading,
      package: packageOf(type),
      provider: row.provider,
      slot: row.imported ? undefined : row.slot,
      replacing: row.replacement && true,
    });
  }

  #againstOld(task: OpenTask): Partial<ApplyStep> {
    const { goal, old, row } = task;
    const { inventory } = this.#parts.scope;
    const { ignoreChanges: ignored, replaceOnChanges } = goal.options;
    const moved =
      !row.imported && old?.provider && row.provider && providerIdOf(old.provider) !== providerIdOf(row.provider);
    return {
      ignoreChanges: ignored,
      replaceOnChanges,
      reread: row.slot !== undefined && this.#parts.scope.mustReread(row.slot) ? true : undefined,
      previousConfig: moved && old.provider ? inventory.providerConfig(old.provider) : undefined,
      providerChange: this.#checks.kindOfMove(task),
    };
  }

  /** The worker changed nothing, and has returned its plan. `began` is set if an earlier attempt may have. */
  #follow(task: OpenTask, plan: Planned, began: boolean): void {
    const { scope, approval } = this.#parts;
    const { goal, row } = task;
    const forced = row.imported ? undefined : this.#forcedBy(goal.urn, row.slot);
    if (plan.action === 'replace' || forced) this.#replace(task, plan, forced);
    else if (plan.unconfirmed && this.#checks.acceptMove(task, plan.unconfirmed)) this.#send(task, 'plan');
    else if (plan.unconfirmed) task.fail();
    else if (plan.action === 'same') this.#keep(task, plan.state, began ? 'update' : 'same');
    else if (scope.planning) this.#keep(task, plan.state, 'update', plan);
    else if (row.stage === 'update') task.fail('The provider did not carry out the update that it planned');
    else if (approval.check(goal.urn, 'update')) this.#send(task, 'update');
    else task.fail();
  }

  #keep(task: OpenTask, state: ResourceState, action: 'same' | 'update', plan?: Planned): void {
    const { scope, approval } = this.#parts;
    const { goal, old, row } = task;
    const certain = !containsUnknown(scope.inventory.providerConfig(row.provider ?? '') ?? {});
    const untouched = row.slot !== undefined && !scope.inventory.interruption(row.slot) && !row.imported;
    const settled =
      scope.planning && action === 'same' && certain && untouched && old && isDeepStrictEqual(stateOf(old), state);
    approval.note(goal.urn, { action, values: goal.inputs, settled: settled || undefined });
    const moved = old && old.urn !== goal.urn;
    this.#tally(task, row.imported ? 'import' : action === 'same' && moved ? 'move' : action, plan ?? { changes: [] });
    if (row.imported) scope.inventory.supersede(task.record(state, 'new'), row.slot);
    else scope.inventory.add(task.record(state, action === 'same' ? 'same' : 'changed'), row.slot);
    task.finish({
      status: 'added',
      partial: plan?.partial || undefined,
      changing: (scope.planning && action === 'update') || undefined,
      same: (action === 'same' && !moved && !row.imported) || undefined,
    });
  }

  #created(task: OpenTask, state: ResourceState, plan: Planned | undefined): void {
    const { scope, approval } = this.#parts;
    const { replacement, slot } = task.row;
    const action = replacement ? 'replace' : 'create';
    approval.note(task.goal.urn, { action, values: task.goal.inputs });
    this.#tally(task, action, replacement ?? plan ?? { changes: [] });
    const outputs = plan ? this.#outputsToCountOn(task, state.outputs) : state.outputs;
    scope.inventory.supersede(task.record({ ...state, outputs }, 'new'), slot);
    task.finish(plan ? { status: 'added', partial: plan.partial, changing: true, unborn: true } : { status: 'added' });
  }

  /** A replacement that rests on unknowns may yet shrink to an update or to nothing, and a plan must hold either way. */
  #outputsToCountOn({ goal, old, row }: OpenTask, foreseen: ValueMap): ValueMap {
    const { reason } = row.replacement ?? {};
    const mayShrink = containsUnknown(goal.inputs) || reason === 'dependency' || reason === 'provider';
    if (!old || !row.replacement || !mayShrink) return foreseen;
    const keptInputs = ignoreChanges(goal.inputs, old.inputs ?? {}, goal.options.ignoreChanges);
    return mapValues(foreseen, (value, key) =>
      [own(old.outputs, key), own(keptInputs, key)].some((kept) => sameValue(value, kept)) ? value : UNKNOWN,
    );
  }

  #keepPartial(task: OpenTask, state: ResourceState, creating: boolean): void {
    const { inventory, tables } = this.#parts.scope;
    if (creating) inventory.supersede(task.record({ ...state, tainted: true }, 'new'), task.row.slot);
    else if (task.row.imported) inventory.supersede(task.record(state, 'new'), task.row.slot);
    else inventory.add(task.record(state, 'changed'), task.row.slot);
    // Many providers answer a failed update with the values that they meant to set, so the next run reads it again.
    if (!creating) tables.added.set(task.goal.urn, { ...tables.added.require(task.goal.urn), unsure: true });
  }

  #tally(task: OpenTask, action: Action | 'same', shown: Shown): void {
    const { scope } = this.#parts;
    const { goal, old, row } = task;
    scope.count(action);
    if (!scope.planning || action === 'same') return;
    const previousUrn = old && old.urn !== goal.urn ? old.urn : undefined;
    const { deleteFirst, reason } = row.replacement ?? {};
    const { changes } = shown;
    const values = action === 'create' ? undefined : valuesToShow(row.imported ?? old, goal.inputs, shown);
    traceToDrift(scope, task, action, changes);
    const changed = optionChanges(scope, scope.inventory.original(row.slot), task.record({}, 'new'));
    const options = changed.length > 0 ? changed : undefined;
    scope.emit({ type: 'planned', urn: goal.urn, action, changes, options, values, previousUrn, deleteFirst, reason });
  }

  /** It was read again, and turns out to be gone. */
  #recreate(task: OpenTask): void {
    const { inventory, tables } = this.#parts.scope;
    const { slot, imported } = task.row;
    if (slot === undefined || imported) {
      task.fail('The resource to import no longer exists');
      return;
    }
    inventory.edit(slot, { pendingReplacement: true });
    tables.interrupted.set(slot, null);
    this.begin(task);
  }

  #replace(task: OpenTask, plan: Planned, forced: Replacement['reason']): void {
    const { scope, approval } = this.#parts;
    const { goal, old, row } = task;
    const forcing = plan.changes.filter((change) => change.forcesReplacement).map((change) => formatPath(change.path));
    const cause = forcing.length > 0 ? `a change to ${forcing.join(', ')}` : 'this run';
    if (!old || row.slot === undefined || row.imported) {
      task.fail(
        `It cannot be imported as written: ${cause} would replace it`,
        'Make its properties match the live resource.',
      );
      return;
    }
    const isProtected = old.protect && goal.options.protect;
    if (isProtected)
      scope.fail(goal.urn, `It is protected, and ${cause} would replace it`, 'To allow that, set `protect: false`.');
    const isAdopted = goal.options.import !== undefined;
    if (isAdopted)
      scope.fail(goal.urn, `It says \`import\`, and ${cause} would replace it`, 'To allow that, remove `import`.');
    // A plan goes on past these, so that it shows every obstacle at once.
    if (((isProtected || isAdopted) && !scope.planning) || !approval.check(goal.urn, 'replace')) {
      task.fail();
      return;
    }
    if (!checkNoStandIn(scope, goal, goal.inputs, old.inputs)) {
      task.fail();
      return;
    }
    const reason =
      forced ??
      (plan.providerChanged ? 'provider' : old.initErrors?.length && forcing.length === 0 ? 'tainted' : undefined);
    const deleteFirst = !old.retainOnDelete && (goal.options.deleteBeforeReplace ?? plan.deleteBeforeReplace);
    const replacement = { changes: plan.changes, values: plan.values, reason, deleteFirst };
    scope.tables.replacements.set(row.slot, replacement);
    approval.noteDelete(row.slot);
    task.set({ replacement, stage: 'cascade' });
    if (deleteFirst) this.#startCascade(task);
    else this.#send(task, 'create');
  }

  #startCascade(task: OpenTask): void {
    const { urn } = task.goal;
    const conclude = (members: Slot[] | undefined): void => {
      this.#cascades.delete(urn);
      if (!members) {
        task.fail();
        return;
      }
      this.#deletions.start(members, true, this.#parts.scope.causes.lastChangeBefore(task.goal));
      task.set({ stage: 'delete' });
      this.#createOnceDeleted(urn);
    };
    this.#cascades.set(urn, new Cascade(this.#parts, this.#passBarrier, task.goal, task.row.slot ?? -1, conclude));
  }

  /** Those behind a barrier are examined once, in a cascade of its own, for all the replacements that reach it. */
  readonly #passBarrier = (slot: Slot, then: (isClear: boolean) => void): void => {
    const { agenda, inventory } = this.#parts.scope;
    const barrier = inventory.original(slot) as Resource;
    // An old copy shares its URN with the barrier that took its place.
    const urn = barrier.delete ? `${barrier.urn} (${slot})` : barrier.urn;
    const topic = `barrier ${slot}`;
    const tell = (): void => then(this.#barriers.get(slot) === true);
    if (this.#barriers.has(slot)) agenda.soon(tell);
    else agenda.when(topic, tell);
    if (this.#barriers.has(slot) || this.#cascades.has(urn)) return;
    const conclude = (members: Slot[] | undefined): void => {
      this.#cascades.delete(urn);
      this.#barriers.set(slot, members !== undefined);
      this.#deletions.start(members?.slice(1) ?? [], true);
      agenda.notify(topic);
    };
    this.#cascades.set(urn, new Cascade(this.#parts, this.#passBarrier, { urn }, slot, conclude));
  };

  #createOnceDeleted(urn: Urn): void {
    const { scope } = this.#parts;
    const task = new OpenTask(scope, urn);
    if (task.old?.pendingReplacement) this.#send(task, 'create');
    else scope.agenda.when(slotTopic(task.row.slot ?? -1), () => this.#createOnceDeleted(urn));
  }
}
