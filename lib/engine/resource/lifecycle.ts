// Takes a resource that a provider manages from what it is to what its goal says. It is created, kept as it is or
// updated here. If it must be replaced, replacements.ts takes over until the create is sent.

import { isDeepStrictEqual } from 'node:util';
import type { Action } from '../../model/events.ts';
import { hasAddress, type Urn } from '../../model/names.ts';
import type { ResourceState } from '../../model/provider.ts';
import type { Planned, Sighting } from '../../model/steps.ts';
import { containsUnknown, mapValues, own, sameValue, UNKNOWN, type ValueMap } from '../../model/values.ts';
import { ignoreChanges, markHidden, maskBothSides, type ShownChange, valuesToShow } from '../../state/diff.ts';
import { stateOf } from '../../state/records.ts';
import type { PassContext, Refusal } from '../pass.ts';
import { traceToDrift } from '../plan/drift-report.ts';
import { optionChanges } from '../plan/options.ts';
import type { PlanCheck } from '../plan/plan-check.ts';
import type { PolicyCheck } from '../plan/policy-check.ts';
import type { FailedCall, Replacement } from '../tables.ts';
import { type Delivery, reportDelivery } from '../tickets/dispatcher.ts';
import type { ApplySteps } from './apply-steps.ts';
import { failInDoubt } from './doubts.ts';
import { forcedReplacement } from './forced.ts';
import { failedCallOf, type Hooks } from './hooks.ts';
import type { ProviderChecks } from './provider-checks.ts';
import type { Refresh } from './refresh.ts';
import type { Replacements } from './replacements.ts';
import type { Task, Tasks } from './task.ts';

interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
  policyCheck: PolicyCheck;
  tasks: Tasks;
  providerChecks: ProviderChecks;
  refresh: Refresh;
  hooks: Hooks;
  applySteps: ApplySteps;
  replacements: Replacements;
}

/** What follows when a worker has changed nothing, and has returned its plan for a resource that exists. */
type AfterPlan =
  | { kind: 'replace'; forced: Replacement['reason'] }
  /** The resource has passed to another provider, which has not shown that it finds the same object. */
  | { kind: 'confirm-provider'; sighting: Sighting }
  | { kind: 'keep' }
  | { kind: 'update' }
  | { kind: 'refuse'; refusal: Refusal };

function decideAfterPlan({ pass, planCheck }: Parts, task: Task, plan: Planned): AfterPlan {
  const { urn } = task.goal;
  const forced = task.imported ? undefined : forcedReplacement(pass, urn, task.slot);
  if (plan.action === 'replace' || forced) return { kind: 'replace', forced };
  if (plan.unconfirmed) return { kind: 'confirm-provider', sighting: plan.unconfirmed };
  if (plan.action === 'same') return { kind: 'keep' };
  if (pass.planning) return { kind: 'update' };
  if (task.stage === 'update')
    return { kind: 'refuse', refusal: { summary: 'The provider did not carry out the update that it planned' } };
  const refusal = planCheck.checkAction(urn, 'update');
  return refusal ? { kind: 'refuse', refusal } : { kind: 'update' };
}

/**
 * The outputs of a planned create that other resources may count on. A replacement that rests on unknowns may yet
 * shrink to an update or to nothing, so an output is known only if it would be the same either way.
 */
function outputsToCountOn({ goal, old, replacement }: Task, foreseen: ValueMap): ValueMap {
  if (!old || !replacement) return foreseen;
  const mayShrink =
    containsUnknown([goal.inputs, goal.options.replacementTrigger ?? null]) ||
    replacement.reason === 'dependency' ||
    replacement.reason === 'provider';
  if (!mayShrink) return foreseen;
  const keptInputs = ignoreChanges(goal.inputs, old.inputs ?? {}, goal.options.ignoreChanges);
  return mapValues(foreseen, (value, key) =>
    [own(old.outputs, key), own(keptInputs, key)].some((kept) => sameValue(value, kept)) ? value : UNKNOWN,
  );
}

export class Lifecycle {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  begin(task: Task): void {
    const { pass, planCheck, refresh, applySteps } = this.#parts;
    const { goal, slot } = task;
    if (slot !== undefined) {
      const progress = refresh.demand(slot, task.provider);
      if (progress === 'failed') return task.fail();
      if (progress === 'reading') {
        task.moveTo({ stage: 'refresh', slot });
        return pass.agenda.onSlot.wait(slot, { kind: 'plan-refreshed', urn: goal.urn });
      }
    }
    const { old } = task;
    const exists = old && !old.external && !old.pendingReplacement;
    const refusal = planCheck.checkInputs(goal) ?? (exists ? undefined : planCheck.checkAction(goal.urn, 'create'));
    if (refusal) task.fail(refusal);
    else if (!exists) {
      // If a cascade has deleted the old resource in this pass, this create is the second half of its replacement.
      const replacement = slot === undefined ? undefined : pass.tables.replacements.get(slot);
      applySteps.send(task, { stage: 'create', replacement });
    } else if (this.#isSettled(task)) this.#keep(task, stateOf(old), 'same');
    else if (refresh.hasSettled(task) && !forcedReplacement(pass, goal.urn, slot))
      this.#keep(task, pass.secrets.markManaged(stateOf(old)), 'same');
    else applySteps.send(task, { stage: 'plan' });
  }

  /** Plans the goal against a live resource, which takes the place of any old record. */
  beginImport(task: Task, imported: ResourceState): void {
    const { planCheck, applySteps } = this.#parts;
    const refusal = planCheck.checkInputs(task.goal) ?? planCheck.checkImport(task.goal.urn);
    if (refusal) task.fail(refusal);
    else applySteps.send(task, { stage: 'plan', imported });
  }

  beginIfRefreshing(urn: Urn): void {
    const { pass, tasks } = this.#parts;
    if (pass.tables.tasks.get(urn)?.stage === 'refresh') this.begin(tasks.get(urn));
  }

  /** After a recovery, picks up a task that was waiting for something other than a step of its own. */
  resume(urn: Urn): void {
    const { pass, replacements } = this.#parts;
    const row = pass.tables.tasks.require(urn);
    if (row.stage === 'refresh') pass.agenda.onSlot.wait(row.slot, { kind: 'plan-refreshed', urn });
    if (row.stage === 'cascade') replacements.beginCascade(urn, row.slot);
    if (row.stage === 'delete') replacements.createOnceDeleted(urn);
  }

  /** Takes the result of the task's apply step. */
  receive(task: Task, delivery: Delivery): void {
    const { pass, hooks } = this.#parts;
    const { outcome, claim, began } = delivery;
    const isCreate = task.stage === 'create';
    if (this.#handToErrorHooks(task, delivery)) return;
    reportDelivery(pass, delivery, task.goal.urn);
    switch (outcome.status) {
      case 'applied':
        return isCreate ? this.#finishCreate(task, outcome.state) : this.#keep(task, outcome.state, 'update');
      case 'planned':
        if (this.#parts.policyCheck.holds(task, outcome)) return;
        if (!isCreate) return this.#followPlan(task, outcome, began !== undefined || hooks.isRetrying(task.goal.urn));
        return pass.planning || hooks.holdsBack(task.goal, 'Create') ? this.change(task, outcome) : task.fail();
      case 'gone':
        return this.#recreate(task);
      case 'failed':
        if (outcome.partial) this.#keepPartial(task, outcome.partial);
        return task.fail();
      case 'lost':
        if (claim?.operation === 'create')
          failInDoubt(
            pass,
            task.record({ inputs: claim.inputs, tainted: Boolean(task.goal.provisioners) }, 'new'),
            claim,
          );
        return task.fail();
      default:
        return task.fail();
    }
  }

  /** Sends a create or an update that has been planned, once its hooks allow. A plan pass records it as if it had been made. */
  change(task: Task, plan: Planned): void {
    const { pass, hooks, applySteps } = this.#parts;
    const isCreate = task.stage === 'create';
    const again = { kind: 'make-change', urn: task.goal.urn, plan } as const;
    if (!hooks.before(task, isCreate ? 'Create' : 'Update', plan.state.inputs, again)) return;
    if (!pass.planning) return this.#sendChange(task);
    if (isCreate) return this.#finishCreate(task, plan.state, plan);
    applySteps.foresee(task, 'update');
    this.#keep(task, plan.state, 'update', plan);
  }

  concludeFailure(task: Task, failure: FailedCall): void {
    if (this.#parts.hooks.concludeFailure(task.goal.urn, failure)) return this.#sendChange(task);
    if (failure.partial && failure.operation === 'update') this.#keepPartial(task, failure.partial);
    task.fail();
  }

  #sendChange(task: Task): void {
    const { replacement, imported } = task;
    this.#parts.applySteps.send(
      task,
      task.stage === 'create' ? { stage: 'create', replacement } : { stage: 'update', imported },
    );
  }

  /** What a create has left is recorded at once. An update's record counts as interrupted until the hooks have ended. */
  #handToErrorHooks(task: Task, delivery: Delivery): boolean {
    const failure = failedCallOf(task.goal.urn, delivery);
    if (!failure || !this.#parts.hooks.takeFailure(task, failure, { kind: 'conclude-change', failure })) return false;
    if (failure.partial && failure.operation === 'create') this.#keepPartial(task, failure.partial);
    return true;
  }

  /** Goes on with a plan that policies have judged in the apply. Its step was allowed no change. */
  followJudgedPlan(task: Task, plan: Planned): void {
    if (this.#parts.pass.stopping) task.fail();
    else if (task.stage !== 'create') this.#followPlan(task, plan, false);
    else this.change(task, plan);
  }

  /** The plan found nothing to do for these very inputs, so the apply need not ask the provider again. */
  #isSettled({ goal, slot }: Task): boolean {
    const { pass, planCheck } = this.#parts;
    const entry = planCheck.entry(goal.urn);
    return (
      entry?.settled === true &&
      isDeepStrictEqual(entry.values, goal.inputs) &&
      !forcedReplacement(pass, goal.urn, slot)
    );
  }

  /** With `hasBegun`, an earlier attempt began an update, which may be why there is now nothing to do. */
  #followPlan(task: Task, plan: Planned, hasBegun: boolean): void {
    const { providerChecks, applySteps, replacements } = this.#parts;
    const next = decideAfterPlan(this.#parts, task, plan);
    switch (next.kind) {
      case 'replace':
        return replacements.begin(task, plan, next.forced);
      case 'confirm-provider': {
        const refusal = providerChecks.acceptMove(task, next.sighting);
        return refusal ? task.fail(refusal) : applySteps.send(task, { stage: 'plan', imported: task.imported });
      }
      case 'keep':
        return this.#keep(task, plan.state, hasBegun ? 'update' : 'same');
      case 'update':
        return this.change(task, plan);
      case 'refuse':
        return task.fail(next.refusal);
    }
  }

  /** Finishes the task of a resource that is still the same object. `plan` is given if its update is only planned. */
  #keep(task: Task, state: ResourceState, action: 'same' | 'update', plan?: Planned): void {
    const { pass, planCheck, hooks } = this.#parts;
    const { goal, old, slot, imported } = task;
    const before = hooks.oldOf(task);
    const settled = pass.planning && action === 'same' && this.#needsNoSecondLook(task, state);
    planCheck.note(goal.urn, { action, values: goal.inputs, settled: settled || undefined });
    const isRenamed = old !== undefined && old.urn !== goal.urn;
    const shownAs = action === 'same' && isRenamed ? 'move' : action;
    this.#countAndShow(task, imported ? 'import' : shownAs, plan ?? { changes: [] }, state);
    if (imported) pass.inventory.supersede(task.record(state, 'new'), slot);
    else pass.inventory.add(task.record(state, action === 'same' ? 'same' : 'changed'), slot);
    hooks.finishAfter(task, action === 'update' ? 'Update' : undefined, before, {
      status: 'added',
      partial: plan?.partial || undefined,
      changing: (pass.planning && action === 'update') || undefined,
      same: (shownAs === 'same' && !imported) || undefined,
    });
  }

  /** Whether the plan was made from certain facts, and leaves the record exactly as it is. */
  #needsNoSecondLook({ old, slot, provider, imported }: Task, planned: ResourceState): boolean {
    const { inventory } = this.#parts.pass;
    if (!old || slot === undefined || imported || inventory.interruption(slot)) return false;
    return !containsUnknown(inventory.providerConfig(provider) ?? {}) && isDeepStrictEqual(stateOf(old), planned);
  }

  /** An old resource that still exists stays in the state as an old copy, which is deleted at the end of the run. */
  #finishCreate(task: Task, state: ResourceState, plan?: Planned): void {
    const { pass, planCheck } = this.#parts;
    const { goal, replacement, slot } = task;
    const action = replacement ? 'replace' : 'create';
    if (plan) this.#parts.applySteps.foresee(task, 'create');
    planCheck.note(goal.urn, { action, values: goal.inputs });
    this.#countAndShow(task, action, replacement ?? plan ?? { changes: [] }, state);
    const outputs = plan && !pass.followsGraph ? outputsToCountOn(task, state.outputs) : state.outputs;
    const provisions = goal.provisioners ? true : undefined;
    pass.inventory.supersede(
      task.record({ ...state, outputs, ...(provisions && !plan && { tainted: true }) }, 'new'),
      slot,
    );
    const foreseen = plan && { partial: plan.partial, changing: true, unborn: true };
    this.#parts.hooks.finishAfter(task, 'Create', undefined, { status: 'added', provisions, ...foreseen });
  }

  /** Records what a failed create or update has left behind. */
  #keepPartial(task: Task, state: ResourceState): void {
    const { inventory } = this.#parts.pass;
    if (task.stage === 'create') return inventory.supersede(task.record({ ...state, tainted: true }, 'new'), task.slot);
    if (task.imported) inventory.supersede(task.record(state, 'new'), task.slot);
    else inventory.add(task.record(state, 'changed'), task.slot);
    // Many providers answer a failed update with the values that they meant to set.
    inventory.rereadInNextRun(task.goal.urn);
  }

  /** The worker has read the resource again before its plan, and found that it is gone. */
  #recreate(task: Task): void {
    const { inventory } = this.#parts.pass;
    const { slot, imported } = task;
    if (imported || slot === undefined) return task.fail({ summary: 'The resource to import no longer exists' });
    inventory.edit(slot, { pendingReplacement: true });
    inventory.setInterruption(slot, null);
    this.begin(task);
  }

  #countAndShow(task: Task, action: Action | 'same', shown: ShownChange, next: ResourceState): void {
    const { pass, refresh } = this.#parts;
    const { goal, old, slot, imported, replacement } = task;
    pass.count(action);
    if (!pass.planning || action === 'same') return;
    traceToDrift(pass, refresh, task, action, shown.changes);
    const options = optionChanges(pass, pass.inventory.original(slot), task.outline);
    const before = action === 'create' ? undefined : (imported ?? old);
    const provisioners = {
      delete: slot === undefined ? undefined : pass.tables.provisioned.get(slot),
      create: action === 'create' || action === 'replace' ? goal.provisioners : undefined,
    };
    const whole = this.#parts.policyCheck.foresee(task, next, shown);
    pass.emit({
      type: 'planned',
      ...(whole && { whole }),
      ...((provisioners.delete || provisioners.create) && { provisioners }),
      urn: goal.urn,
      action,
      changes: action === 'create' ? shown.changes : markHidden(shown.changes, goal.options.hideDiffs),
      options: options.length > 0 ? options : undefined,
      values: hasAddress(goal.urn)
        ? maskBothSides(before?.outputs ?? {}, next.outputs)
        : valuesToShow(before, goal.inputs, shown),
      previousUrn: old && old.urn !== goal.urn ? old.urn : undefined,
      deleteFirst: replacement?.deleteFirst,
      reason: replacement?.reason,
    });
  }
}
