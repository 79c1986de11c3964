// The drift that a pass shows, and which of it is relevant. In a `refresh` all of it is. In any other run, drift is
// relevant if it leads to a planned change.

import { sha256Of } from '../../encoding/hashes.ts';
import type { Deployment } from '../../model/checkpoint.ts';
import type { Action, Drift, PropertyChange } from '../../model/events.ts';
import { displayUrn, hasAddress, packageOf, type Urn } from '../../model/names.ts';
import { own, sameValue } from '../../model/values.ts';
import { maskBothSides } from '../../state/diff.ts';
import { followsDrift, isPlannedAt } from '../../state/drift.ts';
import { valuesOfRecord } from '../../state/plan-base.ts';
import { isStateOnly } from '../../state/provider-changes.ts';
import type { PassContext } from '../pass.ts';
import type { Evaluator } from '../program/evaluator.ts';
import type { Refresh } from '../resource/refresh.ts';
import type { Task } from '../resource/task.ts';
import { ONLY, type Reading, type Slot, type Tables } from '../tables.ts';

/** Marks the drift that has a part in a planned change: the resource's own, and that of what its inputs rest on. */
export function traceToDrift(
  { tables }: PassContext,
  refresh: Refresh,
  task: Task,
  action: Action,
  changes: PropertyChange[],
): void {
  const { readings, added } = tables;
  if (readings.size === 0 || action === 'move') return;
  const { goal, old, slot } = task;
  if (slot !== undefined) {
    refresh.markWholeRelevant(slot);
    const isUndone = ({ path }: PropertyChange): boolean => isPlannedAt(path, changes, goal.inputs);
    refresh.markRelevant(slot, isUndone);
    const reading = readings.get(slot);
    if (reading?.gone || reading?.drift?.some(isUndone)) refresh.markUndone(slot);
  }
  for (const [key, sources] of Object.entries(goal.propertyDependencies)) {
    const drifted = sources
      .flatMap((urn) => added.get(urn)?.from ?? [])
      .filter((source) => readings.get(source)?.drift);
    if (drifted.length === 0) continue;
    const test = followsDrift(own(old?.inputs, key), own(goal.inputs, key));
    for (const source of drifted) refresh.markRelevant(source, test);
  }
}

/** The list is kept in the stack's record, so it holds short hashes. One that would be too long stands for every resource. */
const MAX_RECORDED = 500;
const EVERY_RESOURCE = '*';
const shortHash = (urn: Urn): string => sha256Of(urn).slice(0, 12);

/** Adds to the `earlier` list the resources whose drift this `refresh` has recorded. */
export function noteRecordedDrift(base: Deployment, { readings }: Tables, earlier: string[] = []): string[] {
  const drifted = base.resources.filter(({ type }, slot) => {
    const { gone, drift } = readings.get(slot) ?? {};
    return (gone || drift) && !isStateOnly(packageOf(type));
  });
  const hashes = [...new Set([...earlier, ...drifted.map(({ urn }) => shortHash(urn))])];
  return hashes.length > MAX_RECORDED ? [EVERY_RESOURCE] : hashes;
}

/** The resources that the plan changes, and whose drift a `refresh` has recorded since they were last deployed. */
function changedAfterRefresh({ inputs, tables }: PassContext): Urn[] {
  const recorded = new Set(inputs.recordedDrift);
  if (recorded.size === 0) return [];
  return tables.plan
    .entries()
    .flatMap(([urn, { action = 'same' }]) =>
      action !== 'same' && (recorded.has(EVERY_RESOURCE) || recorded.has(shortHash(urn))) ? urn : [],
    );
}

/** Whether the plan must wait for a person because it would undo drift. If so, this tells them. */
export function holdForDrift(pass: PassContext): boolean {
  if (!pass.inputs.guardsDrift) return false;
  // Nobody can change by hand what exists only in the state. Such a resource drifts by expiring.
  const read = pass.tables.readings
    .entries()
    .flatMap(([slot, { undone }]) => (undone ? [pass.inventory.requireOriginal(Number(slot))] : []))
    .filter(({ type }) => !isStateOnly(packageOf(type)));
  const undone = [...new Set([...read.map(({ urn }) => urn), ...changedAfterRefresh(pass)])];
  const [first] = undone.map(displayUrn).sort();
  if (first === undefined) return false;
  pass.report({
    severity: 'warning',
    summary: `The plan would undo what was done outside updraft to ${first}${undone.length > 1 ? ` and ${undone.length - 1} more` : ''}`,
    detail: 'To keep that, put it into the program and deploy it. To undo it, approve this run.',
  });
  return true;
}

function traceOutputsToDrift({ inventory, tables, root }: PassContext, refresh: Refresh, slots: Slot[]): void {
  const before = inventory.original(inventory.liveSlot(root))?.outputs;
  const changed = Object.entries(tables.outputs.get(ONLY) ?? {}).filter(
    ([name, now]) => !sameValue(own(before, name), now),
  );
  // One test serves all the outputs, so that the work does not grow with outputs times resources.
  const test = followsDrift(
    changed.map(([name]) => own(before, name) ?? null),
    changed.map(([, now]) => now),
  );
  for (const slot of slots) refresh.markRelevant(slot, test);
}

function actionOf({ gone, drift }: Reading, isRenamed: boolean): Drift['action'] | undefined {
  if (gone) return 'delete';
  if (drift) return 'update';
  return isRenamed ? 'move' : undefined;
}

/** A `refresh` also shows the resources that the program has renamed, and leaves it to `up` to record that. */
export function reportDrift({
  pass,
  refresh,
  evaluator,
}: {
  pass: PassContext;
  refresh: Refresh;
  evaluator: Evaluator;
}): Drift[] {
  const { tables, inventory, inputs } = pass;
  const showsAll = inputs.work.kind === 'refresh';
  const slots = tables.reads.entries().flatMap(([slot, progress]) => (progress === 'read' ? [Number(slot)] : []));
  if (slots.length === 0) return [];
  if (!showsAll) traceOutputsToDrift(pass, refresh, slots);
  const moves = showsAll ? evaluator.renames() : tables.moves;
  return slots
    .sort((left, right) => left - right)
    .flatMap((slot): Drift[] => {
      const reading = tables.readings.require(slot);
      const record = inventory.requireOriginal(slot);
      const { urn: oldUrn, delete: deposed, outputs = {} } = record;
      const renamed = moves.get(oldUrn);
      const urn = renamed !== undefined && inventory.liveSlot(renamed) === undefined ? renamed : oldUrn;
      const action = actionOf(reading, showsAll && urn !== oldUrn && !deposed);
      if (!action) return [];
      const changes = (reading.drift ?? []).map((change) => (showsAll ? { ...change, relevant: true } : change));
      const previousUrn = urn === oldUrn ? undefined : oldUrn;
      const values = hasAddress(urn) ? maskBothSides(outputs, reading.state?.outputs ?? {}) : undefined;
      const whole =
        pass.needsWholeValues(urn) &&
        maskBothSides(valuesOfRecord(record), valuesOfRecord({ ...record, ...reading.state }));
      return [
        {
          urn,
          previousUrn,
          deposed,
          action,
          changes,
          values,
          ...(whole && { whole }),
          relevant: showsAll || reading.relevant,
        },
      ];
    });
}
