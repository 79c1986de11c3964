// The stack's outputs, and the root resource whose record holds them.
import { bigNumbersAsText, type Resource } from '../../model/checkpoint.ts';
import type { RunEvent } from '../../model/events.ts';
import { STACK_REFERENCE_TYPE, STACK_TYPE } from '../../model/names.ts';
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
} from '../../model/values.ts';
import { maskAgainst } from '../../state/diff.ts';
import { compact } from '../../state/records.ts';
import type { PassContext } from '../pass.ts';
import type { PlanCheck } from '../plan/plan-check.ts';
import { type AnswerRow, ONLY, type TablesOf, tablesOf } from '../tables.ts';

interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
}

export type OutputChanges = Extract<RunEvent, { type: 'summary' }>['outputs'];

export class Outputs {
  readonly #parts: Parts;
  readonly #tables: TablesOf<'Outputs'>;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tables = tablesOf('Outputs', parts.pass.tables);
  }

  addRoot(): void {
    const { inventory, root, nowMs } = this.#parts.pass;
    const slot = inventory.liveSlot(root);
    const created = new Date(nowMs).toISOString();
    const fresh = { urn: root, custom: false, type: STACK_TYPE, created, modified: created };
    inventory.add(inventory.old(slot) ?? fresh, slot);
  }

  /** Keeps the outputs that the program has given until the end of the pass. */
  set(outputs: ValueMap, { types, sensitive }: { types?: Record<string, string>; sensitive?: string[] } = {}): void {
    this.#tables.outputs.set(ONLY, outputs);
    if (types) this.#tables.outputTypes.set(ONLY, types);
    if (sensitive) this.#tables.sensitiveOutputs.set(ONLY, sensitive);
  }

  /** Records the outputs, if the program got as far as giving them, and says how they have changed. */
  commit(): OutputChanges {
    const { pass, planCheck } = this.#parts;
    const { inventory, tables, root } = pass;
    const slot = inventory.liveSlot(root);
    const before = inventory.original(slot)?.outputs ?? {};
    const added = tables.added.get(root);
    const given = tables.outputs.get(ONLY);
    if (added && given) {
      const refusal = planCheck.holdOutputs(given);
      const fields = {
        outputs: outputsToRecord(pass, given, before),
        outputTypes: tables.outputTypes.get(ONLY),
        sensitivePaths: tables.sensitiveOutputs.get(ONLY)?.map((name) => [name]),
        undeclared: undefined,
      };
      if (refusal) pass.fail(refusal);
      else inventory.add(compact({ ...added.resource, ...fields }), added.from);
    }
    return compareOutputs(inventory.original(slot), tables.added.get(root)?.resource ?? inventory.old(slot));
  }
}

function outputsToRecord(pass: PassContext, given: ValueMap, before: ValueMap): ValueMap {
  if (pass.planning) return hasNeedlessUnknowns(pass) ? (withOldForUnknown(given, before) as ValueMap) : given;
  // An output is unknown in an apply only if it rests on a resource that was left out, so it keeps its old value.
  const entries = Object.entries(given).map(([name, value]) => [
    name,
    containsUnknown(value) ? own(before, name) : value,
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** In a preview, Pulumi's SDK takes every output that a resource lacks for unknown, even if nothing is to change. */
function hasNeedlessUnknowns({ tables }: PassContext): boolean {
  const mayChange = (row: AnswerRow): boolean => row.status === 'skipped' || (row.status === 'added' && !!row.changing);
  // What another stack has only planned may be unknown too.
  const readsUnknown = (key: string, row: AnswerRow): boolean => {
    const record = tables.added.get(key)?.resource;
    if (record?.type === STACK_REFERENCE_TYPE) return containsUnknown(record.outputs ?? {});
    return row.status === 'invoked' && !tables.sessions.has(key) && containsUnknown(row.outputs);
  };
  return (
    tables.sessions.size > 0 && !tables.answers.entries().some(([key, row]) => mayChange(row) || readsUnknown(key, row))
  );
}

function withOldForUnknown(value: Value, old: Value | undefined): Value | undefined {
  if (isUnknown(value) || (isSecret(value) && isUnknown(value.value))) return old;
  if (Array.isArray(value))
    return value.map((item, index) => withOldForUnknown(item, Array.isArray(old) ? old[index] : undefined) ?? null);
  if (!isMap(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [
    key,
    withOldForUnknown(item, isMap(old) ? own(old, key) : undefined),
  ]);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

function compareOutputs(oldRoot: Resource | undefined, newRoot: Resource | undefined): OutputChanges {
  const [before, after] = [oldRoot?.outputs ?? {}, newRoot?.outputs ?? {}];
  // An import can only guess which other outputs a run will keep secret, so it is held just to the sensitive ones.
  const [wasSensitive, isSensitive] = [oldRoot, newRoot].map((root) => new Set(root?.sensitivePaths?.flat()));
  const names = [...new Set([...Object.keys(before), ...Object.keys(after)])].sort();
  const compare = (name: string): OutputChanges[string] => {
    const [old, now] = [own(before, name), own(after, name)];
    if (now === undefined) return { action: 'delete', before: mask(old ?? null) };
    if (old === undefined) return { action: 'create', value: mask(now) };
    const isSame =
      sameValue(bigNumbersAsText(reveal(old)), bigNumbersAsText(reveal(now))) &&
      (oldRoot?.undeclared
        ? wasSensitive?.has(name) === isSensitive?.has(name)
        : containsSecret(old) === containsSecret(now));
    return isSame
      ? { action: 'same', value: mask(now) }
      : { action: 'update', value: mask(now), before: maskAgainst(old, now) };
  };
  return Object.fromEntries(names.map((name) => [name, compare(name)]));
}
