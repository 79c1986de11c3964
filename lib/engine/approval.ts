// What was approved is what runs. A plan pass writes the plan, and an apply pass is held to it.

import type { Goal } from '../model/goal.ts';
import type { Urn } from '../model/names.ts';
import type { ResourceState } from '../model/provider.ts';
import {
  isMap,
  isSecret,
  isUnknown,
  mapChildren,
  mapValues,
  own,
  sameValue,
  UNKNOWN,
  type Value,
  type ValueMap,
} from '../model/values.ts';
import { dropsAGuard, optionChanges } from './options.ts';
import type { Scope } from './scope.ts';
import type { PlanEntry, Slot } from './tables.ts';
import type { OpenTask } from './tasks.ts';

const OUTPUTS = 'outputs';
const PLAN_AGAIN = 'Nothing was done to it. Run the command again to see a new plan.';

/** Whether `actual` has every value that was known in `planned`. */
function conforms(planned: Value | undefined, actual: Value | undefined): boolean {
  if (isSecret(planned)) return conforms(planned.value, actual);
  if (isSecret(actual)) return conforms(planned, actual.value);
  if (isUnknown(planned)) return true;
  if (Array.isArray(planned) && Array.isArray(actual)) {
    return planned.length === actual.length && planned.every((item, index) => conforms(item, actual[index]));
  }
  if (isMap(planned) && isMap(actual)) return departures(planned, actual).length === 0;
  return sameValue(planned ?? null, actual ?? null);
}

function departures(planned: ValueMap, actual: ValueMap): string[] {
  const keys = new Set([...Object.keys(planned), ...Object.keys(actual)]);
  return [...keys].filter((key) => !conforms(own(planned, key), own(actual, key)));
}

export class Approval {
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** False in a plan pass, and in an apply that was told to skip its preview. */
  get binds(): boolean {
    const { planning, inputs, tables } = this.#scope;
    return !planning && (inputs.approved !== undefined || tables.plan.has('made'));
  }

  /** Ends a plan pass. The empty `options` tell it from a plan of release 0.1.0, which noted none. */
  seal(): void {
    this.#scope.tables.plan.set('made', { options: [] });
  }

  entry(key: string): PlanEntry | undefined {
    if (!this.binds) return undefined;
    const { inputs, tables } = this.#scope;
    return inputs.approved ? inputs.approved.get(key) : tables.plan.get(key);
  }

  note(key: string, entry: PlanEntry): void {
    if (this.#scope.planning) this.#scope.tables.plan.set(key, entry);
  }

  noteRead(urn: Urn, { id, inputs, outputs }: ResourceState): void {
    this.noteFinding(`read:${urn}`, { id, inputs, outputs });
  }

  /** A plan keeps what a read or a call found. An apply notices when that has changed since. */
  noteFinding(key: string, values: ValueMap): void {
    const planned = this.entry(key)?.values;
    if (planned && !sameValue(planned, values)) this.#scope.update({ readOtherwise: true });
    this.note(key, { values });
  }

  /** A run reads a thing once for both its passes. A later run reads it afresh, and is held to the plan. */
  readInThisRun(urn: Urn): ResourceState | undefined {
    return this.#scope.inputs.approved ? undefined : (this.entry(`read:${urn}`)?.values as ResourceState | undefined);
  }

  noteDelete(slot: Slot): void {
    this.note(`slot:${slot}`, {});
  }

  /** Whether nothing at all may be done to a resource that the plan never met. Otherwise it may be created. */
  get #strict(): boolean {
    const { work } = this.#scope.inputs;
    return this.binds && (('strict' in work && work.strict === true) || this.#scope.status.readOtherwise === true);
  }

  /** An update may shrink to same, and a replace to either. */
  allows(urn: Urn, action: 'create' | 'update' | 'replace'): boolean {
    if (!this.binds) return true;
    const planned = this.entry(urn)?.action ?? (this.#strict ? undefined : 'create');
    if (planned === action || planned === 'replace') return true;
    // A plan cannot see what a program registers inside `apply`, and showed it as deleted. Where it could be created
    // again with inputs that nobody saw, it may as well be given them.
    const isSpared = !this.entry(urn) && this.entry(`slot:${this.#scope.inventory.liveSlot(urn)}`) !== undefined;
    return isSpared && !this.#strict;
  }

  /** Each of these reports why, when its answer is no. */
  check(urn: Urn, action: 'create' | 'update' | 'replace'): boolean {
    if (this.allows(urn, action)) return true;
    this.#scope.fail(
      urn,
      `It needs ${action === 'update' ? 'an' : 'a'} ${action} that the plan did not show`,
      PLAN_AGAIN,
    );
    return false;
  }

  checkDelete(slot: Slot): boolean {
    if (!this.binds || this.entry(`slot:${slot}`)) return true;
    this.#scope.fail(
      this.#scope.inventory.requireOld(slot).urn,
      'It needs a delete that the plan did not show',
      PLAN_AGAIN,
    );
    return false;
  }

  checkImport(urn: Urn): boolean {
    if (!this.#strict || this.entry(urn)) return true;
    this.#scope.fail(urn, 'It needs an import that the plan did not show', PLAN_AGAIN);
    return false;
  }

  /** A plan notes how a resource's options change, and an apply may change them only so. */
  holdOptions(task: OpenTask): boolean {
    const { goal, row } = task;
    const key = `options:${goal.urn}`;
    const old = this.#scope.inventory.original(row.slot);
    const options = optionChanges(this.#scope, old, task.record({}, 'new'));
    if (options.length > 0) this.note(key, { options });
    // A new resource's options can have changed only with what was read.
    if (!this.binds || (!old && !this.#scope.status.readOtherwise)) return true;
    // The plan never met what a program registers inside `apply`.
    if (!this.#strict && !this.entry(goal.urn) && this.entry(`slot:${row.slot}`)) return true;
    const shown = this.entry(key)?.options ?? [];
    const held = this.entry('made')?.options ? options : options.filter(dropsAGuard);
    const unseen = held.filter(
      (change) => !shown.some((each) => sameValue(each.path, change.path) && sameValue(each.after, change.after)),
    );
    if (unseen.length === 0) return true;
    const names = unseen.map(({ path }) => path[0]).join(', ');
    this.#scope.fail(goal.urn, `Its options are not what the plan showed: ${names}`, PLAN_AGAIN);
    return false;
  }

  /** A provider's settings may not change with what is read after the plan. Its secrets may have been renewed since. */
  holdSettings(goal: Goal): boolean {
    const forget = (value: Value): Value => (isSecret(value) ? UNKNOWN : mapChildren(value, forget));
    this.note(goal.urn, { values: mapValues(goal.inputs, forget) });
    const planned = this.entry(goal.urn)?.values;
    return (
      !planned ||
      departures(planned, goal.inputs).length === 0 ||
      !this.#scope.status.readOtherwise ||
      this.checkInputs(goal)
    );
  }

  /** An output may differ from the plan's by a provider's doing, but not because what was read has changed since. */
  checkOutputs(outputs: ValueMap): boolean {
    this.note(OUTPUTS, { values: outputs });
    const planned = this.entry(OUTPUTS)?.values;
    const changed = planned ? departures(planned, outputs) : [];
    if (changed.length === 0 || !this.#scope.status.readOtherwise) return true;
    const summary = `What the program reads has changed, so these outputs are not what the plan showed: ${changed.join(', ')}`;
    this.#scope.fail(undefined, summary, 'The outputs are left as they were. Run the command again to see a new plan.');
    return false;
  }

  checkInputs(goal: Goal): boolean {
    const planned = this.entry(goal.urn)?.values;
    const changed = planned ? departures(planned, goal.inputs) : [];
    if (changed.length > 0)
      this.#scope.fail(goal.urn, `Its inputs are not what the plan showed: ${changed.join(', ')}`, PLAN_AGAIN);
    return changed.length === 0;
  }
}
