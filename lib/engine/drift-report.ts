// The drift that a pass reports, and which of it is relevant: all in a `refresh`, otherwise what leads to a change.
import type { Action, Drift, PropertyChange } from '../model/events.ts';
import type { Urn } from '../model/names.ts';
import { own, sameValue } from '../model/values.ts';
import { type DriftTest, followsDrift, isPlannedAt, sidesOf } from '../state/drift.ts';
import { stateOf } from '../state/records.ts';
import type { Scope } from './scope.ts';
import { ONLY, type Slot } from './tables.ts';
import type { OpenTask } from './tasks.ts';

function markRelevant(scope: Scope, slot: Slot, test: DriftTest): void {
  const reading = scope.tables.readings.get(slot);
  const original = scope.inventory.original(slot);
  if (!reading?.drift || !reading.state || !original) return;
  const sides = sidesOf(stateOf(original), reading.state);
  const found = new Set(reading.drift.filter((change) => !change.relevant && test(change, sides)));
  if (found.size === 0) return;
  const drift = reading.drift.map((change) => (found.has(change) ? { ...change, relevant: true } : change));
  scope.tables.readings.set(slot, { ...reading, drift, relevant: true });
}

/** Notes the drift that has a part in a planned change: the resource's own, and that of what its inputs rest on. */
export function traceToDrift(scope: Scope, task: OpenTask, action: Action, changes: PropertyChange[]): void {
  const { readings, added } = scope.tables;
  if (readings.size === 0 || action === 'move') return;
  const { goal, old, row } = task;
  const reading = readings.get(row.slot ?? -1);
  if (row.slot !== undefined && reading) {
    if (reading.gone || reading.drift?.length === 0) readings.set(row.slot, { ...reading, relevant: true });
    markRelevant(scope, row.slot, ({ path }) => isPlannedAt(path, changes));
  }
  for (const [key, sources] of Object.entries(goal.propertyDependencies)) {
    const drifted = sources.map((urn) => added.get(urn)?.from ?? -1).filter((slot) => readings.get(slot)?.drift);
    if (drifted.length === 0) continue;
    const test = followsDrift(own(old?.inputs, key), own(goal.inputs, key));
    for (const slot of drifted) markRelevant(scope, slot, test);
  }
}

function traceOutputs(scope: Scope, slots: Slot[]): void {
  const before = scope.inventory.original(scope.inventory.liveSlot(scope.root))?.outputs;
  const outputs = Object.entries(scope.tables.outputs.get(ONLY) ?? {});
  const changed = outputs.filter(([name, now]) => !sameValue(own(before, name), now));
  // All at once, so that the work does not grow with outputs times resources.
  const test = followsDrift(
    changed.map(([name]) => own(before, name) ?? null),
    changed.map(([, now]) => now),
  );
  for (const slot of slots) markRelevant(scope, slot, test);
}

/** `renames` are the program's, from old URN to new. A `refresh` shows them, and leaves recording them to `up`. */
export function reportDrift(scope: Scope, renames: () => ReadonlyMap<Urn, Urn>): Drift[] {
  const { tables, inventory, inputs } = scope;
  const showsAll = inputs.work.kind === 'refresh';
  const slots = tables.reads.entries().flatMap(([slot, progress]) => (progress === 'read' ? [Number(slot)] : []));
  if (slots.length === 0) return [];
  if (!showsAll) traceOutputs(scope, slots);
  const moves = showsAll ? renames() : new Map(tables.moves.entries());
  return slots
    .sort((left, right) => left - right)
    .flatMap((slot): Drift[] => {
      const { gone, drift, relevant } = tables.readings.require(slot);
      const { urn: oldUrn = '', delete: deposed } = inventory.original(slot) ?? {};
      const renamed = moves.get(oldUrn);
      const urn = renamed !== undefined && inventory.liveSlot(renamed) === undefined ? renamed : oldUrn;
      const action = gone ? 'delete' : drift ? 'update' : showsAll && urn !== oldUrn && !deposed ? 'move' : undefined;
      if (!action) return [];
      const changes = (drift ?? []).map((change) => (showsAll ? { ...change, relevant: true } : change));
      const previousUrn = urn === oldUrn ? undefined : oldUrn;
      return [{ urn, previousUrn, deposed, action, changes, relevant: showsAll || relevant }];
    });
}
