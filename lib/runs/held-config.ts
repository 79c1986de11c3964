// The config that events have set. A value travels in the request of the run that its event starts, and comes to
// hold only when that run succeeds, in the same write that moves the stack's pointer.
import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../model/config.ts';
import type { RunRequest } from '../model/runs.ts';
import type { EventValues } from '../model/triggers.ts';
import { mapValues, own } from '../model/values.ts';
import { historyRows } from '../stacks/history.ts';
import { keysInProject } from '../stacks/operations/rename.ts';
import { stackCipher } from '../stacks/stack.ts';
import type { HeldChange } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { RunJournal } from './journal/journal.ts';
import { readSetup, type Setup } from './journal/setup.ts';
import { outdatePlans } from './plans.ts';

const isRollback = ({ ignoreOverrides, basedOn }: RunRequest): boolean => Boolean(ignoreOverrides && !basedOn);

/** Undefined if no `up` has ever succeeded, or its journal is no longer kept. */
async function lastDeployedOverrides(store: Store, stack: StackRecord): Promise<Config | undefined> {
  for await (const { runId } of historyRows(store, stack)) {
    const run = await store.runs.get(runId);
    if (run?.kind !== 'up' || run.outside || run.end?.result.status !== 'succeeded') continue;
    const { ledger } = await RunJournal.load(store, await stackCipher(store, stack), run);
    const setup = readSetup(ledger);
    return setup && keysInProject(setup.overrides ?? {}, run.stack.project, stack.name.project);
  }
  return undefined;
}

/**
 * The values that hold. One with no origin was stored by release 0.1.0 as its run started, and may since have been
 * rejected or rolled back. So its key has the value, if any, that the last deployment gave it.
 */
export async function heldConfig(store: Store, stack: StackRecord): Promise<Config | undefined> {
  const { overrides = {}, overrideOrigins = {} } = stack;
  if (Object.keys(overrides).every((key) => own(overrideOrigins, key))) return stack.overrides;
  const deployed = (await lastDeployedOverrides(store, stack)) ?? overrides;
  const entries = Object.keys(overrides).flatMap((key) => {
    const value = own(own(overrideOrigins, key) ? overrides : deployed, key);
    return value ? [[key, value] as const] : [];
  });
  return Object.fromEntries(entries);
}

/** What is laid over the run's own config. */
export async function overridesFor(store: Store, stack: StackRecord, request: RunRequest): Promise<Config | undefined> {
  const { basedOn, eventValues } = request;
  if (isRollback(request)) return undefined;
  // A trigger of release 0.1.0 left its run's values in the stack's record.
  if (basedOn && !eventValues) return stack.overrides;
  const held = await heldConfig(store, stack);
  const brought = mapValues(eventValues ?? {}, ({ value }) => value);
  return Object.keys(brought).length > 0 ? { ...held, ...brought } : held;
}

/** For a run that has deployed its program, in whole or in part. */
export function heldChangeOf(request: RunRequest, setup: Setup, succeeded: boolean): HeldChange | undefined {
  const { config, heldKeys = [], eventValues } = request;
  if (isRollback(request)) {
    const deployed = Object.fromEntries(Object.entries(config).filter(([key]) => heldKeys.includes(key)));
    return { deployed, isRollback: true };
  }
  if (!succeeded || !setup.overrides) return undefined;
  // Under this rule a run succeeds unapproved only if it changes nothing, and nobody has then approved its values.
  if (setup.gate === 'all' && Object.keys(eventValues ?? {}).length > 0) return undefined;
  return { deployed: setup.overrides, added: eventValues };
}

type Held = Required<Pick<StackRecord, 'overrides' | 'overrideOrigins'>>;

/** `edit` changes copies of the stack's two maps. Plans were made with the old values, so a change makes them stale. */
function editHeld(stack: StackRecord, edit: (held: Held) => void): StackRecord {
  const held = { overrides: { ...stack.overrides }, overrideOrigins: { ...stack.overrideOrigins } };
  edit(held);
  const isEmpty = Object.keys(held.overrides).length === 0;
  const edited = { ...stack, ...(isEmpty ? { overrides: undefined, overrideOrigins: undefined } : held) };
  return isDeepStrictEqual(held.overrides, { ...stack.overrides }) ? edited : outdatePlans(edited);
}

export function holdValues(stack: StackRecord, values: EventValues): StackRecord {
  return editHeld(stack, ({ overrides, overrideOrigins }) => {
    for (const [key, { value, ...origin }] of Object.entries(values))
      [overrides[key], overrideOrigins[key]] = [value, origin];
  });
}

export function dropValues(stack: StackRecord, keys: string[]): StackRecord {
  return editHeld(stack, ({ overrides, overrideOrigins }) => {
    for (const key of keys) {
      delete overrides[key];
      delete overrideOrigins[key];
    }
  });
}

/** A rollback settles every key that holds, and any other run those with no origin. A cleared key stays cleared. */
export function applyHeldChange(stack: StackRecord, change: HeldChange, atMs: number): StackRecord {
  const { deployed, added = {}, isRollback } = change;
  const unsettled = Object.keys(stack.overrides ?? {}).filter((key) => isRollback || !stack.overrideOrigins?.[key]);
  const settled = editHeld(stack, ({ overrides, overrideOrigins }) => {
    for (const key of unsettled) {
      const value = own(deployed, key);
      const movedBack = isRollback && !isDeepStrictEqual(value, overrides[key]);
      overrideOrigins[key] = { atMs, ...overrideOrigins[key], ...(movedBack && { atMs }) };
      if (value) overrides[key] = value;
    }
  });
  const undeployed = unsettled.filter((key) => !own(deployed, key));
  return holdValues(dropValues(settled, undeployed), added);
}
