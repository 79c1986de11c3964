// Whether all that one plan shows of a change was shown by another plan too. It goes by their events, which are what a
// person has read: a worker makes the list of changed properties, and can leave out what the plan's inputs hold.
import type { Action, PropertyChange, RunEvent } from '../../model/events.ts';
import type { Path } from '../../model/paths.ts';
import { isMap, isUnknown, own, type Value, type ValueMap } from '../../model/values.ts';
import type { ShownEvent } from '../tables.ts';
import { conforms } from './conformity.ts';

export type ShownStep = Extract<ShownEvent, { type: 'planned' }>;
export type ShownOutputs = Extract<ShownEvent, { type: 'summary' }>['outputs'];

/** The part of an event that says what things are to become. What they were may have drifted by the next plan. */
export function partToKeep(event: RunEvent): ShownEvent | undefined {
  if (event.type === 'summary') return { ...event, drift: undefined };
  // A read changes nothing. What rests on its result is compared as a change of its own.
  if (event.type !== 'planned' || event.action === 'read') return undefined;
  const isRemoval = event.action === 'delete' || event.action === 'forget';
  const changes = isRemoval ? [] : event.changes.map(({ path, after }) => ({ path, after }));
  const keys = new Set(changes.map(({ path }) => path[0]));
  const after = Object.fromEntries(Object.entries(event.values?.after ?? {}).filter(([key]) => keys.has(key)));
  return { ...event, changes, whole: undefined, values: event.values && { before: {}, after } };
}

export function withoutWholeValues(event: ShownEvent): ShownEvent {
  if (event.type === 'planned') return { ...event, whole: undefined };
  return { ...event, drift: event.drift?.map((each) => ({ ...each, whole: undefined })) };
}

const SMALLER: Partial<Record<Action, Action[]>> = {
  replace: ['update', 'move'],
  update: ['move'],
  delete: ['forget'],
};

/** Whether `step` is the action that was shown, or one that it may shrink to. */
export function isWithin(shown: ShownStep, step: ShownStep): boolean {
  const isSameRecord = shown.previousUrn === step.previousUrn && Boolean(shown.deposed) === Boolean(step.deposed);
  const isOfSameKind = Boolean(shown.unmanaged) === Boolean(step.unmanaged) && (!shown.stateOnly || step.stateOnly);
  const fits = shown.action === step.action || SMALLER[shown.action]?.includes(step.action);
  return Boolean(isSameRecord && isOfSameKind && fits);
}

/** The value at a path. A list counts as a whole, since the path may count the items of a set in another order. */
export function valueAt(values: ValueMap, path: Path): Value | undefined {
  let value: Value | undefined = values;
  for (const key of path) if (value !== undefined && isMap(value)) value = own(value, String(key));
  return value;
}

/** The changes that `shown` lacks. An unknown that was shown stands for whatever lies below its path. */
export function unshownChanges(shown: PropertyChange[], changes: PropertyChange[]): PropertyChange[] {
  const byPath = new Map<string, Value[]>();
  for (const { path, after = null } of shown) {
    const key = JSON.stringify(path);
    if (!byPath.get(key)?.push(after)) byPath.set(key, [after]);
  }
  const shownAt = (path: Path): Value[] => byPath.get(JSON.stringify(path)) ?? [];
  const isOpenAbove = (path: Path): boolean => path.some((_, at) => shownAt(path.slice(0, at + 1)).some(isUnknown));
  return changes.filter(
    ({ path, after }) => !shownAt(path).some((value) => conforms(value, after)) && !isOpenAbove(path),
  );
}

/** `show --json` prints all of a resource's new properties: its `values`, or else what its changes add up to. */
export function misstatedChanges(shown: ShownStep, step: ShownStep): PropertyChange[] {
  const [theirs, ours] = [shown.values?.after, step.values?.after];
  const inValues =
    theirs && ours ? step.changes.filter(({ path }) => !conforms(valueAt(theirs, path), valueAt(ours, path))) : [];
  if (step.action !== 'create') return inValues;
  const afters = new Map(step.changes.map(({ path, after }) => [JSON.stringify(path), after]));
  return [
    ...shown.changes.filter(({ path, after }) => !conforms(after, afters.get(JSON.stringify(path)))),
    ...inValues,
  ];
}

/** The names of the outputs that change in another way than was shown. */
export function unshownOutputs(shown: ShownOutputs, outputs: ShownOutputs): string[] {
  return Object.entries(outputs).flatMap(([name, { action, value }]) => {
    const planned = own(shown, name);
    return action === 'same' || (planned?.action === action && conforms(planned.value, value)) ? [] : [name];
  });
}
