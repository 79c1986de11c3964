// A task is the engine's work on one goal, from its registration until the program is answered. Its stage says what
// it is waiting for. A task can finish, or fail, at any stage.
//
//   waiting ─┬─▶ configure                 a provider resource: its plugin checks the configuration
//            ├─▶ hook                      a component: its hooks run
//            ├─▶ read                      a resource that is only read
//            ├─▶ import ──┐                the live resource is found, and then planned like any other
//            ├─▶ refresh ─┤                the old record is read again
//            │            ▼
//            ├─────────▶ plan ─┬─▶ update
//            │                 ├─▶ cascade ─▶ delete ─┐     a replacement that deletes first; HCL has no cascade
//            │                 ├──────────────────────┤     one that creates first, or a resource that is gone
//            │                                        ▼
//            └─────────────────────────────────────▶ create
//
// In `waiting`, `refresh` and `delete` the task has no step of its own, and a job on the agenda moves it on. In
// `cascade` it moves on when its last dependent has been examined, which is usually on the result of a trial plan. In
// every other stage it waits for the result of the one step that it has sent. In `configure` it may then also wait for
// a check of its provider, which `Providers.receiveCheck` ends.
//
// At any stage, a task may wait for its hooks in place of a step. The job that hooks.ts was given then moves it on.
//
// Most updates never reach the stage `update`. In an apply, the step of the stage `plan` allows an update, so the worker
// makes it at once. A second step is needed only if it must go to another pool.
import assert from 'node:assert';
import type { Resource } from '../../model/checkpoint.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { Goal } from '../../model/goal.ts';
import { MAX_INPUT_BYTES, MAX_STATE_BYTES, megabytes } from '../../model/limits.ts';
import type { Urn } from '../../model/names.ts';
import { pickOptions, RECORDED_OPTIONS } from '../../model/options.ts';
import type { ResourceState } from '../../model/provider.ts';
import { mapValues } from '../../model/values.ts';
import { buildRecord, isDefaultProvider } from '../../state/records.ts';
import { expectedGrowth, sizeOf } from '../../state/sizes.ts';
import type { PassContext, Refusal } from '../pass.ts';
import { isNarrowed } from '../plan/targets.ts';
import {
  type AnswerRow,
  type Replacement,
  type Slot,
  type TablesOf,
  type TaskRow,
  type TaskStage,
  tablesOf,
} from '../tables.ts';

type Stage = TaskStage['stage'];

/** A worker may answer any apply step with a new plan, or with the news that the resource is gone. */
const AFTER_APPLY_STEP: Stage[] = ['refresh', 'plan', 'update', 'cascade', 'delete', 'create'];

const NEXT_STAGES: Record<Stage, Stage[]> = {
  waiting: ['hook', 'configure', 'read', 'import', 'refresh', 'plan', 'create'],
  hook: [],
  configure: [],
  read: [],
  import: ['refresh', 'plan', 'create'],
  refresh: ['refresh', 'plan', 'create'],
  plan: AFTER_APPLY_STEP,
  update: AFTER_APPLY_STEP,
  cascade: ['delete'],
  delete: ['create'],
  create: ['refresh', 'create'],
};

/** The open tasks of a pass, the old records that they are at work on, and the room that they need in the state. */
export class Tasks {
  readonly #pass: PassContext;
  readonly #tables: TablesOf<'Tasks'>;
  readonly #busy = new Set<Slot>();
  #reservedBytes = 0;

  constructor(pass: PassContext) {
    this.#pass = pass;
    this.#tables = tablesOf('Tasks', pass.tables);
    for (const [, { slot, reserved = 0 }] of pass.tables.tasks.entries()) {
      if (slot !== undefined) this.#busy.add(slot);
      this.#reservedBytes += reserved;
    }
  }

  get(urn: Urn): Task {
    return new Task(this.#pass, this, this.#tables.goals.require(urn));
  }

  /** Whether a task is at work on the old record in this slot. */
  isBusy(slot: Slot): boolean {
    return this.#busy.has(slot);
  }

  /** Opens a waiting task. If the goal would not fit in the state, this stops the run and returns false. */
  open(goal: Goal): boolean {
    const { inventory, rules, secrets } = this.#pass;
    const { urn, options, range } = goal;
    const inputBytes = sizeOf(goal.inputs) + sizeOf(options.replacementTrigger);
    if (inputBytes > MAX_INPUT_BYTES) {
      const summary = `Its inputs take ${megabytes(inputBytes)}, over the limit of ${megabytes(MAX_INPUT_BYTES)} for one resource`;
      this.#stopForSize({ summary, urn, range });
      return false;
    }
    const old = [urn, ...(options.aliases ?? [])].map((name) => inventory.old(inventory.liveSlot(name))).find(Boolean);
    const reserved = rules.program === 'consulted' ? 0 : expectedGrowth(goal, inputBytes, old);
    this.#reservedBytes += reserved;
    if (reserved > 0 && this.#isOverfull()) {
      this.#stopForSize();
      return false;
    }
    this.#tables.goals.set(urn, secrets.markGoal(goal));
    this.#tables.tasks.set(urn, { stage: 'waiting', reserved: reserved || undefined });
    return true;
  }

  write(urn: Urn, row: TaskRow): void {
    this.#tables.tasks.set(urn, row);
    if (row.slot !== undefined) this.#busy.add(row.slot);
  }

  close(urn: Urn, answer: AnswerRow): void {
    const { slot, reserved = 0 } = this.#tables.tasks.require(urn);
    this.#reservedBytes -= reserved;
    // The record may have turned out larger than expected, and have left no room for those to come.
    if (reserved > 0 && this.#reservedBytes > 0 && this.#isOverfull()) this.#stopForSize();
    this.#tables.tasks.delete(urn);
    this.#tables.goals.delete(urn);
    this.#pass.answer(urn, answer);
    if (slot === undefined) return;
    this.#busy.delete(slot);
    this.#pass.agenda.onSlot.wake(slot);
  }

  /** Call this at the end of a pass. One that was stopped at the size limit has many large goals that nothing will read. */
  dropGoals(): void {
    this.#tables.goals.clear();
  }

  #isOverfull(): boolean {
    return this.#pass.inventory.bytes + this.#reservedBytes > MAX_STATE_BYTES;
  }

  #stopForSize(problem?: Pick<Diagnostic, 'summary' | 'urn' | 'range'>): void {
    const summary = `The state would pass the limit of ${megabytes(MAX_STATE_BYTES)}`;
    const detail =
      'The state keeps every input and output. Give a large file by its path or as an asset, or split the stack.';
    this.#pass.report({ severity: 'error', detail, summary, ...problem });
    this.#pass.stop('failed');
  }
}

/** A view of one task. It holds nothing of its own, so it is made afresh wherever one is needed. */
export class Task {
  readonly #pass: PassContext;
  readonly #tasks: Tasks;
  readonly goal: Goal;

  constructor(pass: PassContext, tasks: Tasks, goal: Goal) {
    this.#pass = pass;
    this.#tasks = tasks;
    this.goal = goal;
  }

  get row(): TaskRow {
    return this.#pass.tables.tasks.require(this.goal.urn);
  }

  get stage(): Stage {
    return this.row.stage;
  }

  get slot(): Slot | undefined {
    return this.row.slot;
  }

  get provider(): string | undefined {
    return this.row.provider;
  }

  /** The record that the resource has in the state. */
  get old(): Resource | undefined {
    return this.#pass.inventory.old(this.slot);
  }

  /** The live resource that the task is adopting. */
  get imported(): ResourceState | undefined {
    const { row } = this;
    return 'imported' in row ? row.imported : undefined;
  }

  get replacement(): Replacement | undefined {
    const { row } = this;
    return 'replacement' in row ? row.replacement : undefined;
  }

  /** Gives a waiting task its old record and its provider, which it keeps from then on. */
  attach(slot: Slot | undefined, provider?: string): void {
    const { stage, reserved } = this.row;
    assert(stage === 'waiting', 'a task is given its record once');
    this.#tasks.write(this.goal.urn, { stage, reserved, slot, provider });
  }

  moveTo(next: TaskStage): void {
    const { stage, slot, provider, accepted, reserved } = this.row;
    assert(NEXT_STAGES[stage].includes(next.stage), `a task cannot go from ${stage} to ${next.stage}`);
    this.#tasks.write(this.goal.urn, { slot, provider, accepted, reserved, ...next });
  }

  acceptProviderChange(): void {
    this.#tasks.write(this.goal.urn, { ...this.row, accepted: true });
  }

  /** Ends the task. That wakes the job which gives the program this answer. */
  finish(answer: AnswerRow): void {
    this.#tasks.close(this.goal.urn, answer);
  }

  /** Ends the task as failed. Give no refusal if the cause has been reported already. */
  fail(refusal?: Refusal): void {
    if (refusal) this.#pass.fail({ urn: this.goal.urn, ...refusal });
    this.finish({ status: 'failed' });
  }

  /** As much of the resource's next record as shows its options. It is much cheaper to build than the whole. */
  get outline(): Resource {
    const { root, options: runOptions } = this.#pass;
    const { urn, type, custom, parent, options } = isNarrowed(runOptions) ? this.#withRecordedNames() : this.goal;
    const place = { parent: parent ?? (isDefaultProvider(urn) ? undefined : root), provider: this.provider };
    return Object.assign(pickOptions(options, RECORDED_OPTIONS), { urn, type, custom }, place);
  }

  /** Builds the resource's next record. A `new` one keeps nothing of the old, and a `same` one keeps its time too. */
  record(state: Partial<ResourceState>, how: 'new' | 'changed' | 'same'): Resource {
    const { root, nowMs, options, inventory } = this.#pass;
    const { goal, old, provider } = this;
    return buildRecord({
      goal: isNarrowed(options) ? this.#withRecordedNames() : goal,
      state,
      root: isDefaultProvider(goal.urn) ? undefined : root,
      provider,
      deletedWithID: goal.options.deletedWith && inventory.answeredRecord(goal.options.deletedWith)?.id,
      previous: how === 'new' ? undefined : old,
      modifiedAtMs: how === 'same' && old ? undefined : nowMs,
    });
  }

  /** A resource that the program renames and the run leaves out is still in the state under its old URN. */
  #withRecordedNames(): Goal {
    const { parent, dependencies, propertyDependencies, options } = this.goal;
    const recorded = (urn: Urn): Urn => this.#pass.inventory.answeredRecord(urn)?.urn ?? urn;
    return {
      ...this.goal,
      parent: parent && recorded(parent),
      dependencies: dependencies.map(recorded),
      propertyDependencies: mapValues(propertyDependencies, (urns) => urns.map(recorded)),
      options: {
        ...options,
        deletedWith: options.deletedWith && recorded(options.deletedWith),
        replaceWith: options.replaceWith?.map(recorded),
      },
    };
  }
}
