// The bookkeeping of registered resources that have no answer yet.
import type { Resource } from '../model/checkpoint.ts';
import type { Goal } from '../model/goal.ts';
import type { Urn } from '../model/names.ts';
import type { ResourceState } from '../model/provider.ts';
import { mapValues } from '../model/values.ts';
import { buildRecord } from '../state/records.ts';
import { slotTopic } from './agenda.ts';
import type { Scope } from './scope.ts';
import type { AnswerRow, Task } from './tables.ts';
import { isNarrowed } from './targets.ts';

export const isDefaultProvider = (urn: Urn): boolean => /::pulumi:providers:[^:$]+::default(_[^:]*)?$/.test(urn);

/** One task, for as long as one piece of news about it is being handled. */
export class OpenTask {
  readonly #scope: Scope;
  readonly goal: Goal;

  constructor(scope: Scope, urn: Urn) {
    this.#scope = scope;
    this.goal = scope.tables.goals.require(urn);
  }

  get row(): Task {
    return this.#scope.tables.tasks.require(this.goal.urn);
  }

  /** The record that the resource has in the state. */
  get old(): Resource | undefined {
    return this.#scope.inventory.old(this.row.slot);
  }

  set(fields: Partial<Task>): void {
    const row = { ...this.row, ...fields };
    this.#scope.tables.tasks.set(this.goal.urn, row);
    if (row.slot !== undefined) this.#scope.busy.add(row.slot);
  }

  record(state: Partial<ResourceState>, how: 'new' | 'changed' | 'same'): Resource {
    const { root, nowMs } = this.#scope;
    return buildRecord({
      goal: isNarrowed(this.#scope.options) ? this.#withRecordedNames() : this.goal,
      state,
      root: isDefaultProvider(this.goal.urn) ? undefined : root,
      provider: this.row.provider,
      deletedWithID: this.#idOf(this.goal.options.deletedWith),
      previous: how === 'new' ? undefined : this.old,
      modifiedAtMs: how === 'same' && this.old ? undefined : nowMs,
    });
  }

  finish(answer: AnswerRow): void {
    const { tables, busy, agenda } = this.#scope;
    const { slot, reserved } = this.row;
    this.#scope.room.release(reserved);
    tables.tasks.delete(this.goal.urn);
    tables.goals.delete(this.goal.urn);
    this.#scope.answer(this.goal.urn, answer);
    if (slot === undefined) return;
    busy.delete(slot);
    agenda.notify(slotTopic(slot));
  }

  /** With no summary, the cause has been reported already. */
  fail(summary?: string, detail?: string): void {
    if (summary) this.#scope.fail(this.goal.urn, summary, detail);
    this.finish({ status: 'failed' });
  }

  /** A resource that the program renames and the run leaves out is still in the state under its old URN. */
  #withRecordedNames(): Goal {
    const { tables, inventory } = this.#scope;
    const { parent, dependencies, propertyDependencies, options } = this.goal;
    const recorded = (urn: Urn): Urn => {
      const answer = tables.answers.get(urn);
      return (answer?.status === 'kept' && inventory.original(answer.slot)?.urn) || urn;
    };
    return {
      ...this.goal,
      parent: parent && recorded(parent),
      dependencies: dependencies.map(recorded),
      propertyDependencies: mapValues(propertyDependencies, (urns) => urns.map(recorded)),
      options: { ...options, deletedWith: options.deletedWith && recorded(options.deletedWith) },
    };
  }

  #idOf(urn: Urn | undefined): string | undefined {
    const { tables, inventory } = this.#scope;
    const answer = tables.answers.get(urn ?? '');
    return (answer?.status === 'kept' ? inventory.original(answer.slot) : tables.added.get(urn ?? '')?.resource)?.id;
  }
}
