// The root resource, which holds the stack's outputs.

import { bigNumbersAsText } from '../model/checkpoint.ts';
import type { RunEvent } from '../model/events.ts';
import { STACK_TYPE } from '../model/names.ts';
import {
  containsSecret,
  containsUnknown,
  isMap,
  isSecret,
  isUnknown,
  mask,
  own,
  reveal,
  sameValue,
  type Value,
  type ValueMap,
} from '../model/values.ts';
import { maskAgainst } from '../state/diff.ts';
import { compact } from '../state/records.ts';
import type { Approval } from './approval.ts';
import type { Scope } from './scope.ts';
import { type AnswerRow, ONLY } from './tables.ts';

type OutputChanges = Extract<RunEvent, { type: 'summary' }>['outputs'];

export function addRoot(scope: Scope): void {
  const slot = scope.inventory.liveSlot(scope.root);
  const created = new Date(scope.nowMs).toISOString();
  const fresh = { urn: scope.root, custom: false, type: STACK_TYPE, created, modified: created };
  scope.inventory.add(scope.inventory.old(slot) ?? fresh, slot);
}

/** In a preview Pulumi's SDK takes every output that a resource lacks for unknown, even if nothing is to change. */
function changesNothing({ planning, tables }: Scope): boolean {
  const isUnsettled = (row: AnswerRow): boolean =>
    row.status === 'skipped' || (row.status === 'added' && !!row.changing);
  return planning && tables.sessions.size > 0 && !tables.answers.entries().some(([, row]) => isUnsettled(row));
}

/** Puts back what was there in place of each unknown. */
function asBefore(value: Value, old: Value | undefined): Value | undefined {
  if (isUnknown(value) || (isSecret(value) && isUnknown(value.value))) return old;
  if (Array.isArray(value))
    return value.map((item, index) => asBefore(item, Array.isArray(old) ? old[index] : undefined) ?? null);
  if (!isMap(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [
    key,
    asBefore(item, isMap(old) ? own(old, key) : undefined),
  ]);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

/** Outputs change only when the program has given them all. One that rests on a resource left out keeps its value. */
export function commitOutputs(scope: Scope, approval: Approval): OutputChanges {
  const { inventory, tables, root, planning } = scope;
  const slot = inventory.liveSlot(root);
  const before = inventory.original(slot)?.outputs ?? {};
  const added = tables.added.get(root);
  const written = tables.outputs.get(ONLY);
  const given = written && changesNothing(scope) ? (asBefore(written, before) as ValueMap) : written;
  if (added && written && given && approval.checkOutputs(written)) {
    const entries = Object.entries(given).flatMap(([name, value]): [string, Value][] => {
      const known = planning || !containsUnknown(value) ? value : own(before, name);
      return known === undefined ? [] : [[name, known]];
    });
    inventory.add(compact({ ...added.resource, outputs: Object.fromEntries(entries) }), added.from);
  }
  return compareOutputs(before, (tables.added.get(root)?.resource ?? inventory.old(slot))?.outputs ?? {});
}

function compareOutputs(before: ValueMap, after: ValueMap): OutputChanges {
  const names = [...new Set([...Object.keys(before), ...Object.keys(after)])].sort();
  const compare = (old: Value | undefined, now: Value | undefined): OutputChanges[string] => {
    if (now === undefined) return { action: 'delete', before: mask(old ?? null) };
    if (old === undefined) return { action: 'create', value: mask(now) };
    const same =
      sameValue(bigNumbersAsText(reveal(old)), bigNumbersAsText(reveal(now))) &&
      containsSecret(old) === containsSecret(now);
    return same
      ? { action: 'same', value: mask(now) }
      : { action: 'update', value: mask(now), before: maskAgainst(old, now) };
  };
  return Object.fromEntries(names.map((name) => [name, compare(own(before, name), own(after, name))]));
}
