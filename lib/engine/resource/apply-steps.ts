// Builds and sends the apply step of a task. A worker always plans such a step first. It carries the plan out only if
// the step's `allow` names the operation that the plan needs, and otherwise it returns the plan.

import type { Resource } from '../../model/checkpoint.ts';
import type { Goal } from '../../model/goal.ts';
import {
  BUILTIN_SOURCE,
  isTerraformPackage,
  localPackageName,
  packageOf,
  TERRAFORM_BUILTIN,
} from '../../model/names.ts';
import { formatPath } from '../../model/paths.ts';
import type { ApplyStep } from '../../model/steps.ts';
import type { ValueMap } from '../../model/values.ts';
import { ignoreChanges } from '../../state/diff.ts';
import { providerIdOf, stateOf, timeLimitOf } from '../../state/records.ts';
import { findStandIn } from '../../state/stand-ins.ts';
import type { PassContext, Refusal } from '../pass.ts';
import type { PlanCheck } from '../plan/plan-check.ts';
import type { PolicyCheck } from '../plan/policy-check.ts';
import type { TaskStage } from '../tables.ts';
import { readingPool } from '../tickets/pools.ts';
import type { Steps } from '../tickets/steps.ts';
import { forcedReplacement } from './forced.ts';
import type { Hooks } from './hooks.ts';
import type { ProviderChecks } from './provider-checks.ts';
import type { Provisioning } from './provisioning.ts';
import type { Task } from './task.ts';

interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
  policyCheck: PolicyCheck;
  providerChecks: ProviderChecks;
  steps: Steps;
  hooks: Hooks;
  provisioning: Provisioning;
}

type ApplyStage = Extract<TaskStage, { stage: 'plan' | 'update' } | { stage: 'create' }>;

/** Refuses inputs that would put a mask or a stand-in where the resource has the real secret, in `old`. */
export function checkNoStandIn(
  { urn, options }: Pick<Goal, 'urn' | 'options'>,
  inputs: ValueMap,
  old: ValueMap = {},
): Refusal | undefined {
  const path = findStandIn(inputs, old, options.ignoreChanges);
  if (!path) return undefined;
  return {
    urn,
    summary: `${formatPath(path)} holds a stand-in for a secret, which would be deployed as its value`,
    detail:
      'Put the real value in the config with `updraft config set --secret`, refer to that, and take the path out of `ignoreChanges` if it is there. `updraft stack export --show-secrets` shows what the resource has now.',
  };
}

/** The type of the old record, if that is another Terraform type than the goal's. */
function formerType(pass: PassContext, goal: Goal, old: Resource | undefined): ApplyStep['movedFrom'] {
  if (!old || old.type === goal.type || ![old.type, goal.type].every(isTerraformPackage)) return undefined;
  const name = packageOf(old.type);
  const source = name === TERRAFORM_BUILTIN ? BUILTIN_SOURCE : pass.pinOf(name)?.source;
  return { type: old.type, source: source ?? localPackageName(name) };
}

export class ApplySteps {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Moves the task to the next stage, and sends that stage's step. `Lifecycle.receive` is given the result. */
  send(task: Task, next: ApplyStage): void {
    const { pass, steps } = this.#parts;
    task.moveTo(next);
    const { goal, old, imported } = task;
    const { urn, type, options } = goal;
    const isCreate = next.stage === 'create';
    // A replacement starts afresh, so it takes the program's values even where changes are ignored.
    const current = isCreate ? undefined : (imported ?? (old && stateOf(old)));
    // OpenTofu ignores changes by the old state alone, as the provider's adapter does.
    const keepsOld = current && !pass.followsGraph;
    const inputs = keepsOld ? ignoreChanges(goal.inputs, current.inputs, options.ignoreChanges) : goal.inputs;
    const refusal = checkNoStandIn(goal, inputs, (imported ?? old)?.inputs);
    if (refusal) return task.fail(refusal);
    const timeout = timeLimitOf({ type, inputs, ...options }, isCreate ? 'create' : 'update');
    const poolToRead = readingPool(pass.inputs.pools, type, options.pool);
    const poolToChange = steps.poolToChange({ type, provider: task.provider, pool: options.pool }, timeout);
    const isCleared = this.#parts.policyCheck.clears(task);
    const allow = isCleared ? this.#allowedOperation(task, next.stage, poolToRead === poolToChange.pool) : undefined;
    const step: ApplyStep = {
      kind: 'apply',
      urn,
      type,
      inputs,
      transient: goal.transient,
      native: pass.followsGraph || undefined,
      allow,
      preview: pass.planning,
      secretOutputs: options.additionalSecretOutputs,
      timeouts: options.customTimeouts,
      seed: pass.hash(urn),
      ...(isCreate ? {} : { old: current, ...this.#howToCompare(task) }),
    };
    steps.send({
      step,
      owner: { kind: 'task', urn },
      ...(allow ? poolToChange : { pool: poolToRead }),
      package: packageOf(type),
      provider: task.provider,
      slot: imported ? undefined : task.slot,
      replacing: task.replacement && true,
    });
  }

  /** A plan calls this in place of sending the change. */
  foresee({ goal, provider }: Task, operation: 'create' | 'update'): void {
    const { urn, type, inputs, options, provisioners } = goal;
    if (provisioners && operation === 'create') this.#parts.provisioning.foresee(urn);
    const limit = timeLimitOf({ type, inputs, ...options }, operation);
    this.#parts.steps.foreseeChange({ type, provider, pool: options.pool }, limit);
  }

  /** The one change that the worker may make. With none, it only plans. */
  #allowedOperation({ goal, slot }: Task, stage: ApplyStage['stage'], isOnePool: boolean): ApplyStep['allow'] {
    const { pass, planCheck, hooks } = this.#parts;
    if (pass.planning || hooks.holdsBack(goal, stage === 'create' ? 'Create' : 'Update')) return undefined;
    if (stage !== 'plan') return stage;
    // A slow type is planned on the default pool, so that a run with nothing to do never starts the long pool.
    if (!isOnePool) return undefined;
    // To let the worker update at once saves a second step.
    return planCheck.allows(goal.urn, 'update') && !forcedReplacement(pass, goal.urn, slot) ? 'update' : undefined;
  }

  /** What the worker needs in order to compare the goal with the old resource. */
  #howToCompare(task: Task): Partial<ApplyStep> {
    const { pass, planCheck, providerChecks } = this.#parts;
    const { goal, old, slot, provider, imported } = task;
    const movedFrom = imported ? undefined : formerType(pass, goal, old);
    // The configuration of another package means nothing to this one.
    const oldProvider =
      imported || (movedFrom && packageOf(movedFrom.type) !== packageOf(goal.type)) ? undefined : old?.provider;
    const hasMoved = oldProvider && provider && providerIdOf(oldProvider) !== providerIdOf(provider);
    // The plan has read a resource that changes its provider in this step too, and the apply must see what it saw.
    // A replacement that was planned with no read can only shrink by one.
    const mayRead = !planCheck.limitsReads || hasMoved || movedFrom || planCheck.entry(goal.urn)?.action === 'replace';
    const reread = slot !== undefined && (mayRead ? pass.mustReread(slot) : pass.inventory.interruption(slot));
    const isSamePlace = hasMoved && pass.inventory.placeOf(oldProvider) === pass.inventory.placeOf(provider);
    return {
      ignoreChanges: goal.options.ignoreChanges,
      replaceOnChanges: goal.options.replaceOnChanges,
      reread: reread ? true : undefined,
      previousConfig: hasMoved && !isSamePlace ? pass.inventory.providerConfig(oldProvider) : undefined,
      providerChange: oldProvider ? providerChecks.kindOfMove(task) : undefined,
      movedFrom,
    };
  }
}
