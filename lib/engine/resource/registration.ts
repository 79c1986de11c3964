// Takes each goal that a program registers, finds its old record and its provider, and hands its task to the part that
// carries it out: providers.ts, reads.ts or lifecycle.ts. A component needs none of them, and is recorded here.

import type { Goal } from '../../model/goal.ts';
import {
  BUILTIN_PACKAGE,
  displayType,
  displayUrn,
  isProviderType,
  localPackageName,
  packageOf,
  STACK_REFERENCE_TYPE,
  TERRAFORM_BUILTIN,
  type Urn,
} from '../../model/names.ts';
import { isDynamicPackage } from '../../model/pins.ts';
import { containsUnknown, type ValueMap } from '../../model/values.ts';
import { hasImported, isBarrier, usedBy } from '../../state/records.ts';
import type { PassContext, Refusal } from '../pass.ts';
import type { PlanCheck } from '../plan/plan-check.ts';
import { isNarrowed, isTargeted } from '../plan/targets.ts';
import type { Evaluator } from '../program/evaluator.ts';
import { type AnswerRow, type Slot, type TablesOf, tablesOf } from '../tables.ts';
import type { Cascades } from './cascades.ts';
import type { CreateFirst } from './create-first.ts';
import { type Asker, defaultProviderGoal, defaultProviderUrn, leavesRefusedDefault } from './default-providers.ts';
import type { EarlyDeletes } from './early-deletes.ts';
import type { GraphOrder } from './graph-order.ts';
import { changeOf, type Hooks } from './hooks.ts';
import type { Lifecycle } from './lifecycle.ts';
import { checkMovedOut } from './moved.ts';
import { type Providers, referenceTo } from './providers.ts';
import { type Reads, usesWhatChanges } from './reads.ts';
import type { Task, Tasks } from './task.ts';

/** A default provider may lead to the wrong account, so a stack can list the packages that must have none. */
const NO_DEFAULTS = 'pulumi:disable-default-providers';

interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
  evaluator: Evaluator;
  tasks: Tasks;
  cascades: Cascades;
  createFirst: CreateFirst;
  earlyDeletes: EarlyDeletes;
  graphOrder: GraphOrder;
  lifecycle: Lifecycle;
  reads: Reads;
  hooks: Hooks;
  providers: Providers;
}

/** What becomes of a waiting task. `isTarget` is set if --target covers its resource. */
type Start = { isTarget?: boolean } & (
  | { kind: 'refuse'; refusal: Refusal }
  | { kind: 'answer-from-state'; slot: Slot | undefined }
  | { kind: 'wait-for-slot'; slot: Slot }
  | { kind: 'leave-out'; answer: AnswerRow }
  | { kind: 'in-doubt'; urn: Urn }
  | { kind: 'begin'; slot: Slot | undefined }
);

/** A provider that has been answered has a reference, as `URN::id`, unless it has failed or was left out. */
type ProviderLookup = { pending: Urn } | { reference: string | undefined };

const namesOf = ({ urn, options }: Goal): Urn[] => [urn, ...(options.aliases ?? [])];

const unchanged = (slot: Slot | undefined): AnswerRow =>
  slot === undefined ? { status: 'skipped' } : { status: 'kept', slot };

function decideStart({ pass, tasks, cascades }: Parts, goal: Goal): Start {
  const { inventory, tables } = pass;
  // The resource's own URN comes before its aliases.
  const oldUrn = namesOf(goal).find((name) => inventory.liveSlot(name) !== undefined);
  const slot = oldUrn === undefined ? undefined : inventory.liveSlot(oldUrn);
  if (oldUrn !== undefined && slot !== undefined) {
    const isStillRegistered = oldUrn !== goal.urn && (tables.answers.has(oldUrn) || tables.tasks.has(oldUrn));
    if (isStillRegistered || tasks.isBusy(slot) || tables.moves.has(oldUrn)) {
      const summary = `Two resources claim to be the old ${displayUrn(oldUrn)}`;
      const detail = 'An alias may name only a resource that has left the program, and only once.';
      return { kind: 'refuse', refusal: { summary, detail } };
    }
  }
  if (pass.rules.program === 'consulted') return { kind: 'answer-from-state', slot };
  // A delete-first replacement of something that the resource uses may be about to delete it.
  if (slot !== undefined && (cascades.isHolding(slot) || tables.deletions.has(slot)))
    return { kind: 'wait-for-slot', slot };
  const mayBeLeftOut = isNarrowed(pass.options) && !pass.followsGraph;
  const start = mayBeLeftOut ? decideInNarrowedRun(pass, goal, slot) : ({ kind: 'begin', slot } as const);
  const doubted = start.kind === 'begin' ? namesOf(goal).find((name) => inventory.doubt(name)) : undefined;
  return doubted === undefined ? start : { ...start, kind: 'in-doubt', urn: doubted };
}

/** Decides for a run with --target or --exclude. */
function decideInNarrowedRun({ tables, options, inventory }: PassContext, goal: Goal, slot: Slot | undefined): Start {
  const usesTarget = (): boolean => usedBy(goal).some((urn) => tables.targets.has(urn));
  const isTarget = isTargeted(options, [goal.urn, inventory.old(slot)?.urn], usesTarget);
  // Targets may need any of these, and to run one changes nothing in the world.
  const alwaysRuns =
    !goal.custom ||
    isProviderType(goal.type) ||
    goal.type === STACK_REFERENCE_TYPE ||
    (goal.readId !== undefined && slot === undefined);
  const missing = usedBy(goal).find((urn) => tables.answers.get(urn)?.status === 'skipped');
  if (!missing && (isTarget || alwaysRuns)) return { kind: 'begin', slot, isTarget };
  // The resources behind a barrier need all that it lists, so it passes the gap on to them.
  if (isBarrier(goal)) return { kind: 'leave-out', answer: { status: 'skipped' }, isTarget };
  if (!missing || !isTarget || alwaysRuns) return { kind: 'leave-out', answer: unchanged(slot), isTarget };
  const summary = `It needs ${displayUrn(missing)}, which does not exist and is left out of this run`;
  return { kind: 'refuse', refusal: { summary, detail: 'Include that one too.' }, isTarget };
}

export class Registration {
  readonly #parts: Parts;
  readonly #tables: TablesOf<'Registration'>;
  #packagesWithoutDefault: string[] | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tables = tablesOf('Registration', parts.pass.tables);
  }

  /** This does nothing for a resource that the pass has met already, as it has when the program is replayed. */
  register(goal: Goal): void {
    const { pass, tasks, createFirst } = this.#parts;
    if (pass.tables.tasks.has(goal.urn) || pass.tables.answers.has(goal.urn)) return;
    createFirst.noteOption(goal);
    if (goal.transient) this.#keepTransient(goal, goal.transient);
    if (tasks.open(goal)) this.startSoon(goal.urn);
    else pass.answer(goal.urn, { status: 'failed' });
  }

  /** Only the plan of an `up` can do with unknowns. Any other pass would use a provider with settings missing. */
  #keepTransient(goal: Goal, transient: ValueMap): void {
    const { planning, rules } = this.#parts.pass;
    if (containsUnknown(transient) && !(planning && rules.program === 'deployed')) return;
    for (const urn of namesOf(goal)) this.#tables.transients.set(urn, transient);
  }

  startSoon(urn: Urn): void {
    this.#parts.pass.agenda.soon({ kind: 'start-task', urn });
  }

  start(urn: Urn): void {
    const { pass, tasks } = this.#parts;
    if (pass.stopping || pass.tables.tasks.get(urn)?.stage !== 'waiting') return;
    const task = tasks.get(urn);
    const start = decideStart(this.#parts, task.goal);
    if (start.isTarget) this.#tables.targets.set(urn, true);
    switch (start.kind) {
      case 'refuse':
        return task.fail(start.refusal);
      case 'answer-from-state':
        return this.#answerFromState(task, start.slot);
      case 'wait-for-slot':
        return pass.agenda.onSlot.wait(start.slot, { kind: 'start-task', urn });
      case 'leave-out':
        return task.finish(start.answer);
      case 'in-doubt':
        pass.report({
          severity: 'warning',
          summary: 'It is in doubt, so it and its dependents are left as they are',
          urn: start.urn,
        });
        pass.countBlocked();
        return task.fail();
      case 'begin':
        return this.#beginWithProvider(task, start.slot);
    }
  }

  /** The hooks after its change wait for its outputs, and so for its children. */
  recordComponent(task: Task): void {
    const { pass, hooks } = this.#parts;
    const { goal, old, slot } = task;
    const change = goal.options.resourceHooks && changeOf(old, goal.inputs);
    if (!hooks.before(task, change, goal.inputs, { kind: 'record-component', urn: goal.urn })) return;
    pass.inventory.add(task.record({ inputs: goal.inputs }, 'same'), slot);
    task.finish({ status: 'added', changing: (isBarrier(goal) && usesWhatChanges(pass, goal)) || undefined });
  }

  /** Finds the provider of a type or function. A default provider is registered when it is first needed. */
  lookUpProvider(token: string, explicit: Urn | undefined, asker: Asker = {}): ProviderLookup {
    const { pass, evaluator } = this.#parts;
    const packageName = packageOf(token);
    const urn = explicit ?? defaultProviderUrn(pass, packageName, asker.plugin);
    if (pass.tables.answers.has(urn)) return { reference: referenceTo(pass, urn) };
    if (!explicit && !pass.tables.tasks.has(urn))
      this.register(defaultProviderGoal(pass, packageName, evaluator.providerConfig(packageName), asker));
    return { pending: urn };
  }

  /** Whether the pass has brought up the default provider that this type or function would use. */
  hasDefaultProvider(token: string, { plugin }: Asker): boolean {
    const { pass } = this.#parts;
    return pass.tables.answers.has(defaultProviderUrn(pass, packageOf(token), plugin));
  }

  /** Says why a type or function may not use its package's default provider, if the stack's config forbids that. */
  checkDefaultProvider(token: string): Refusal | undefined {
    const { pass, evaluator } = this.#parts;
    const name = packageOf(token);
    if (pass.rules.program !== 'deployed' || isDynamicPackage(name) || name === TERRAFORM_BUILTIN) return undefined;
    this.#packagesWithoutDefault ??= evaluator.textConfig()[NO_DEFAULTS]?.text.match(/[\w*-]+/g) ?? [];
    if (!this.#packagesWithoutDefault.some((each) => ['*', name, localPackageName(name)].includes(each)))
      return undefined;
    return {
      summary: `${NO_DEFAULTS} forbids the default provider of ${localPackageName(name)}`,
      detail: `Give ${displayType(token)} the option \`provider\`.`,
    };
  }

  /** In a destroy or a refresh, a provider takes its configuration, a stack reference is read, and nothing else is done. */
  #answerFromState(task: Task, slot: Slot | undefined): void {
    const { pass, reads, providers } = this.#parts;
    const { type, inputs, readId } = task.goal;
    if (slot !== undefined && pass.tables.asked.has(task.goal.urn)) this.#parts.hooks.adopt(task.goal, slot);
    if (slot !== undefined && type === STACK_REFERENCE_TYPE && typeof readId === 'string') {
      task.attach(slot);
      reads.beginRead(task, readId);
      return;
    }
    if (slot !== undefined && isProviderType(type)) providers.reconfigure(slot, inputs);
    if (slot === undefined && isProviderType(type) && pass.followsGraph && !containsUnknown(inputs))
      providers.borrow(task);
    else task.finish(unchanged(slot));
  }

  #beginWithProvider(task: Task, slot: Slot | undefined): void {
    const { pass, earlyDeletes, graphOrder } = this.#parts;
    const { urn, type, custom, provider: explicit } = task.goal;
    if (!custom || isProviderType(type) || packageOf(type) === BUILTIN_PACKAGE) return this.#begin(task, slot);
    const refusal = explicit ? undefined : this.checkDefaultProvider(type);
    if (refusal) return task.fail(refusal);
    const provider = this.lookUpProvider(type, explicit, task.goal);
    const gate = pass.followsGraph ? graphOrder.gateBefore(task.goal, slot) : undefined;
    if ('pending' in provider) pass.agenda.onAnswer.wait(provider.pending, { kind: 'start-task', urn });
    else if (!provider.reference || (!explicit && leavesRefusedDefault(pass, slot))) task.fail();
    else if (gate !== undefined) pass.agenda.onGate.wait(gate, { kind: 'start-task', urn });
    else if (slot === undefined || earlyDeletes.clearWay(task.goal, slot)) this.#begin(task, slot, provider.reference);
    else pass.agenda.onWayClear.wait(slot, { kind: 'start-task', urn });
  }

  #begin(task: Task, slot: Slot | undefined, provider?: string): void {
    const { providers, reads, lifecycle } = this.#parts;
    task.attach(slot, provider);
    const { goal, old } = task;
    const importId = goal.options.import;
    const refusal = this.#checkGoal(task);
    if (refusal) task.fail(refusal);
    else if (!goal.custom) {
      task.moveTo({ stage: 'hook' });
      this.recordComponent(task);
    } else if (isProviderType(goal.type)) providers.begin(task);
    else if (goal.readId !== undefined) reads.beginRead(task, goal.readId);
    else if (importId !== undefined && !hasImported(old, importId)) reads.beginImport(task, importId);
    else lifecycle.begin(task);
  }

  #checkGoal(task: Task): Refusal | undefined {
    const { planCheck } = this.#parts;
    const { goal, old, slot } = task;
    const slip = old ? undefined : checkMovedOut(this.#parts.pass, goal);
    if (slip) return slip;
    if (old && old.custom !== goal.custom)
      return { summary: "A component and a resource cannot take each other's place", detail: 'Remove the alias.' };
    if (!this.#parts.pass.planning && containsUnknown(goal.options.replacementTrigger ?? null))
      return { summary: 'Its replacementTrigger is not known', detail: 'Include in the run what that value rests on.' };
    const refusal = planCheck.holdOptions(task.outline, slot);
    return refusal ?? (isProviderType(goal.type) ? planCheck.holdProviderSettings(goal) : undefined);
  }
}
