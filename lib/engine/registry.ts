// Admits each resource that a program registers: finds its old record and its provider, and starts the right work.

import { type Diagnostic, errorDiagnostic } from '../model/diagnostics.ts';
import type { Goal } from '../model/goal.ts';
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
} from '../model/names.ts';
import { DYNAMIC_PACKAGE } from '../model/pins.ts';
import type { ResourceState } from '../model/provider.ts';
import type { TextConfig } from '../model/sessions.ts';
import { containsUnknown, sameValue, type Value, type ValueMap } from '../model/values.ts';
import { hasImported, isBarrier, isManaged, isSameResource, stateOf, usedBy } from '../state/records.ts';
import { idValue } from '../state/secrecy.ts';
import { answerTopic, slotTopic } from './agenda.ts';
import type { Approval } from './approval.ts';
import type { Deletions } from './deletions.ts';
import { type Delivery, type Dispatcher, reportDelivery } from './dispatch.ts';
import type { Lifecycle } from './lifecycle.ts';
import { readingPool } from './pools.ts';
import { defaultProviderGoal, defaultProviderUrn, type Providers, referenceTo } from './providers.ts';
import type { Scope } from './scope.ts';
import type { Slot } from './tables.ts';
import { isNarrowed, isTargeted } from './targets.ts';
import { OpenTask } from './tasks.ts';

/** A default provider may lead to the wrong account, so a stack can list the packages that have none. */
const NO_DEFAULTS = 'pulumi:disable-default-providers';

export interface RegistryParts {
  scope: Scope;
  dispatcher: Dispatcher;
  providers: Providers;
  lifecycle: Lifecycle;
  deletions: Deletions;
  approval: Approval;
  defaultConfig(packageName: string): ValueMap;
  textConfig(): TextConfig;
}

export class Registry {
  readonly #parts: RegistryParts;
  #barred: string[] | undefined;

  constructor(parts: RegistryParts) {
    this.#parts = parts;
  }

  resume(): void {
    const { scope, lifecycle } = this.#parts;
    const tasks = scope.tables.tasks.entries();
    for (const [urn] of tasks) lifecycle.resume(new OpenTask(scope, urn));
    // Replacements under way take their holds again before any waiting task can start.
    scope.agenda.drain();
    for (const [urn, { stage }] of tasks) if (stage === 'waiting') scope.agenda.soon(() => this.#start(urn));
  }

  /** Does nothing for a resource that this pass has met already. */
  register(goal: Goal): void {
    const { scope } = this.#parts;
    const { tables, agenda, secrets } = scope;
    if (tables.tasks.has(goal.urn) || tables.answers.has(goal.urn)) return;
    const reserved = scope.room.reserve(goal);
    if (reserved === undefined) {
      scope.answer(goal.urn, { status: 'failed' });
      return;
    }
    tables.goals.set(goal.urn, secrets.markGoal(goal));
    tables.tasks.set(goal.urn, { stage: 'waiting', reserved: reserved || undefined });
    agenda.soon(() => this.#start(goal.urn));
  }

  /** Why a type or function may not have its package's default provider, if the stack's config says so. */
  defaultRefusal(token: string): Diagnostic | undefined {
    const name = packageOf(token);
    if (this.#parts.scope.inputs.work.kind !== 'up' || [DYNAMIC_PACKAGE, TERRAFORM_BUILTIN].includes(name))
      return undefined;
    this.#barred ??= this.#parts.textConfig()[NO_DEFAULTS]?.text.match(/[\w*-]+/g) ?? [];
    if (!this.#barred.some((each) => ['*', name, localPackageName(name)].includes(each))) return undefined;
    const summary = `${NO_DEFAULTS} forbids the default provider of ${localPackageName(name)}`;
    return errorDiagnostic(summary, `Give ${displayType(token)} the option \`provider\`.`);
  }

  /** Calls back with the provider's reference once it is ready, or with nothing if it failed. */
  withProvider(token: string, explicit: Urn | undefined, then: (reference: string | undefined) => void): void {
    const { scope, defaultConfig } = this.#parts;
    const packageName = packageOf(token);
    const urn = explicit ?? defaultProviderUrn(scope, packageName);
    if (scope.tables.answers.has(urn)) {
      then(referenceTo(scope, urn));
      return;
    }
    if (!explicit && !scope.tables.tasks.has(urn))
      this.register(defaultProviderGoal(scope, packageName, defaultConfig(packageName)));
    scope.agenda.when(answerTopic(urn), () => then(referenceTo(scope, urn)));
  }

  receive(urn: Urn, delivery: Delivery): void {
    const { scope, providers, lifecycle } = this.#parts;
    const task = new OpenTask(scope, urn);
    const { stage } = task.row;
    if (stage === 'configure') providers.receive(task, delivery);
    else if (stage === 'read' || stage === 'import') this.#found(task, delivery);
    else lifecycle.receive(task, delivery);
  }

  #start(urn: Urn): void {
    const { scope } = this.#parts;
    if (scope.stopping || scope.tables.tasks.get(urn)?.stage !== 'waiting') return;
    const task = new OpenTask(scope, urn);
    const { goal } = task;
    const slot = this.#oldSlot(task);
    if (slot === 'conflict') return;
    if (scope.observing) this.#observe(task, slot);
    else if (slot !== undefined && (scope.holds.get(slot) || scope.tables.deletions.has(slot))) {
      scope.agenda.when(slotTopic(slot), () => this.#start(urn));
    } else if (this.#isLeftOut(task, slot) || this.#isInDoubt(task)) return;
    else if (!goal.custom || isProviderType(goal.type) || packageOf(goal.type) === BUILTIN_PACKAGE)
      this.#begin(task, slot);
    else this.#beginWithProvider(task, slot);
  }

  #beginWithProvider(task: OpenTask, slot: Slot | undefined): void {
    const { scope } = this.#parts;
    const { urn, type, provider: explicit } = task.goal;
    const refusal = explicit ? undefined : this.defaultRefusal(type);
    if (refusal) task.fail(refusal.summary, refusal.detail);
    else if (!scope.tables.answers.has(explicit ?? defaultProviderUrn(scope, packageOf(type))))
      this.withProvider(type, explicit, () => this.#start(urn));
    else this.withProvider(type, explicit, (provider) => (provider ? this.#begin(task, slot, provider) : task.fail()));
  }

  /** Its own URN comes first, then its aliases. Two resources may not continue the same one. */
  #oldSlot(task: OpenTask): Slot | undefined | 'conflict' {
    const { inventory, tables, busy } = this.#parts.scope;
    const { urn, options } = task.goal;
    const name = [urn, ...(options.aliases ?? [])].find((each) => inventory.liveSlot(each) !== undefined);
    const slot = name === undefined ? undefined : inventory.liveSlot(name);
    if (name === undefined || slot === undefined) return undefined;
    const isRegistered = name !== urn && (tables.answers.has(name) || tables.tasks.has(name));
    if (!isRegistered && !busy.has(slot) && !tables.moves.has(name)) return slot;
    task.fail(
      `Two resources claim to be the old ${displayUrn(name)}`,
      'An alias may name only a resource that has left the program, and only once.',
    );
    return 'conflict';
  }

  /** A destroy or a refresh runs the program only to learn its providers' configuration, and answers it from the state. */
  #observe(task: OpenTask, slot: Slot | undefined): void {
    const { type, inputs, readId } = task.goal;
    if (slot !== undefined && type === STACK_REFERENCE_TYPE && typeof readId === 'string') {
      task.set({ slot });
      this.#find(task, 'read', readId);
      return;
    }
    if (slot !== undefined && isProviderType(type)) this.#parts.providers.reconfigure(slot, inputs);
    task.finish(slot === undefined ? { status: 'skipped' } : { status: 'kept', slot });
  }

  #isLeftOut(task: OpenTask, slot: Slot | undefined): boolean {
    const { tables, options, inventory } = this.#parts.scope;
    const { goal } = task;
    if (!isNarrowed(options)) return false;
    const oldUrn = inventory.old(slot)?.urn;
    const targeted = isTargeted(options, [goal.urn, oldUrn], () => usedBy(goal).some((urn) => tables.targets.has(urn)));
    const alwaysRuns = !goal.custom || isProviderType(goal.type) || goal.type === STACK_REFERENCE_TYPE;
    const managed = !alwaysRuns && (goal.readId === undefined || slot !== undefined);
    const missing = usedBy(goal).find((urn) => tables.answers.get(urn)?.status === 'skipped');
    if (targeted) tables.targets.set(goal.urn, true);
    if (!missing && (targeted || !managed)) return false;
    // Those behind a barrier need whatever it needs.
    if (isBarrier(goal)) task.finish({ status: 'skipped' });
    else if (missing && targeted && managed) {
      task.fail(
        `It needs ${displayUrn(missing)}, which does not exist and is left out of this run`,
        'Include that one too.',
      );
    } else task.finish(slot === undefined ? { status: 'skipped' } : { status: 'kept', slot });
    return true;
  }

  #isInDoubt(task: OpenTask): boolean {
    const { scope } = this.#parts;
    const urn = [task.goal.urn, ...(task.goal.options.aliases ?? [])].find((each) => scope.inventory.doubt(each));
    if (urn === undefined) return false;
    const summary = 'It is in doubt, so it and its dependents are left as they are';
    scope.report({ severity: 'warning', summary, urn });
    scope.update({ blocked: scope.status.blocked + 1 });
    task.fail();
    return true;
  }

  #begin(task: OpenTask, slot: Slot | undefined, provider?: string): void {
    const { scope, providers, lifecycle, approval } = this.#parts;
    task.set({ slot, provider, stage: 'plan' });
    const { goal, old } = task;
    if (old && old.custom !== goal.custom)
      task.fail("A component and a resource cannot take each other's place", 'Remove the alias.');
    else if (!approval.holdOptions(task) || (isProviderType(goal.type) && !approval.holdSettings(goal))) task.fail();
    else if (!goal.custom) {
      scope.inventory.add(task.record({ inputs: goal.inputs }, 'same'), slot);
      task.finish({ status: 'added', changing: (isBarrier(goal) && this.#usesWhatChanges(goal)) || undefined });
    } else if (isProviderType(goal.type)) providers.begin(task);
    else if (goal.readId !== undefined) {
      if (slot !== undefined) this.#parts.deletions.dropUnreplaced(slot);
      this.#find(task, 'read', goal.readId);
    } else if (goal.options.import !== undefined && !hasImported(old, goal.options.import))
      this.#find(task, 'import', goal.options.import);
    else lifecycle.begin(task);
  }

  #find(task: OpenTask, stage: 'read' | 'import', id: Value): void {
    const { scope, dispatcher } = this.#parts;
    const { urn, type, inputs, options } = task.goal;
    const hints = stage === 'read' ? inputs : {};
    const config = scope.inventory.providerConfig(task.row.provider ?? '') ?? {};
    // A read of what is about to change would show the plan something that the apply will not find.
    if (containsUnknown([id, hints, config]) || (stage === 'read' && this.#usesWhatChanges(task.goal))) {
      if (stage === 'import')
        task.fail('It cannot be imported until its id and provider are known', 'Deploy what they rest on first.');
      else {
        // Unless it names the resource that was managed until now, that one may have to go.
        const { old, row } = task;
        if (old && isManaged(old) && !sameValue(id, idValue(stateOf(old))))
          scope.inventory.supersede(task.record({ inputs }, 'new'), row.slot);
        else {
          this.#letGo(task);
          scope.inventory.add(task.record({ inputs }, 'new'), row.slot);
        }
        task.finish({ status: 'added', partial: true, unborn: true, changing: true });
      }
      return;
    }
    task.set({ stage });
    const planned = stage === 'read' ? this.#parts.approval.readInThisRun(urn) : undefined;
    if (planned) {
      this.#adopt(task, planned);
      return;
    }
    dispatcher.enqueue({
      step: { kind: 'find', urn, type, id, hints, secretOutputs: options.additionalSecretOutputs },
      owner: { kind: 'task', urn },
      pool: readingPool(scope.inputs.pools, type, options.pool),
      package: packageOf(type),
      provider: task.row.provider,
    });
  }

  #usesWhatChanges({ dependencies }: Goal): boolean {
    return dependencies.some((used) => {
      const answer = this.#parts.scope.tables.answers.get(used);
      return answer?.status === 'added' && answer.changing === true;
    });
  }

  #import(task: OpenTask, state: ResourceState): void {
    const { scope, lifecycle } = this.#parts;
    const twin = scope.inventory.recordOf({ type: task.goal.type, provider: task.row.provider }, state);
    if (twin) {
      const remedy = 'To rename a resource, give it `aliases` in place of `import`.';
      task.fail(`It cannot be imported: the state has it already, as ${displayUrn(twin.urn)}`, remedy);
      return;
    }
    task.set({ imported: state });
    lifecycle.begin(task);
  }

  #found(task: OpenTask, delivery: Delivery): void {
    const { outcome } = delivery;
    const { scope } = this.#parts;
    const { slot } = task.row;
    if (scope.observing && slot !== undefined) {
      // The stack that it refers to may be gone already, and then its last known outputs have to do.
      if (outcome.status === 'found') scope.inventory.edit(slot, { outputs: outcome.state.outputs });
      task.finish({ status: 'kept', slot });
      return;
    }
    reportDelivery(scope, delivery, task.goal.urn);
    if (outcome.status === 'gone')
      task.fail('No resource has the id that it names', 'Check the id, and the region or account of its provider.');
    else if (outcome.status !== 'found') task.fail();
    else this.#adopt(task, outcome.state);
  }

  /** A resource that was managed until now, and is now only read, is forgotten. False if the plan did not show that. */
  #letGo({ old, row }: OpenTask): boolean {
    const { scope, approval } = this.#parts;
    if (!old || !isManaged(old) || old.pendingReplacement || row.slot === undefined) return true;
    approval.noteDelete(row.slot);
    if (!approval.checkDelete(row.slot)) return false;
    scope.count('forget');
    if (scope.planning) scope.emit({ type: 'planned', urn: old.urn, action: 'forget', changes: [] });
    return true;
  }

  /** Naming the very resource that was managed until now keeps it or lets go of it; any other is deleted as usual. */
  #adopt(task: OpenTask, state: ResourceState): void {
    const { scope, lifecycle } = this.#parts;
    const { old, row } = task;
    const wasManaged = old && isManaged(old);
    const displaces = wasManaged && !isSameResource(stateOf(old), state);
    if (displaces && old.protect)
      task.fail('It is protected, and would be deleted', 'To delete it, first deploy it with `protect: false`.');
    else if (row.stage === 'import') {
      if (displaces || !wasManaged || old.pendingReplacement) this.#import(task, state);
      else lifecycle.begin(task);
    } else if (!displaces && !this.#letGo(task)) task.fail();
    else {
      this.#parts.approval.noteRead(task.goal.urn, state);
      if (displaces) scope.inventory.supersede(task.record(state, 'new'), row.slot);
      else scope.inventory.add(task.record(state, 'same'), row.slot);
      task.finish({ status: 'added' });
    }
  }
}
