// Held config: values that events have set, such as an image tag, which override the stack file in later runs too. The
// stack's record keeps them as `overrides`, and the event behind each as its origin.
//
// A new value travels in the request of the run that its event starts. It is held only once that run has succeeded, by
// the same write that moves the stack's pointer.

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

/** The held values of the last `up` that succeeded. Undefined if there was none, or its journal is no longer kept. */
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
 * The stack's held config.
 *
 * A value with no origin was stored by release 0.1.0, which did so as the run started. That run may since have been
 * rejected or rolled back. So such a key gets the value that the last successful `up` deployed, or is dropped if that
 * had none.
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

/** The values that override a run's own config: those that are held, and those that its events bring. */
export async function overridesFor(store: Store, stack: StackRecord, request: RunRequest): Promise<Config | undefined> {
  const { basedOn, eventValues } = request;
  if (isRollback(request)) return undefined;
  // A run that a trigger of release 0.1.0 submitted has no `eventValues`. Its values are in the stack's record.
  if (basedOn && !eventValues) return stack.overrides;
  const held = await heldConfig(store, stack);
  const brought = mapValues(eventValues ?? {}, ({ value }) => value);
  return Object.keys(brought).length > 0 ? { ...held, ...brought } : held;
}

/** What a run that has deployed its program, in whole or in part, does to the held config. Undefined if nothing. */
export function heldChangeOf(request: RunRequest, setup: Setup, succeeded: boolean): HeldChange | undefined {
  const { config, heldKeys = [], eventValues } = request;
  if (isRollback(request)) {
    const deployed = Object.fromEntries(Object.entries(config).filter(([key]) => heldKeys.includes(key)));
    return { deployed, isRollback: true };
  }
  if (!succeeded || !setup.overrides) return undefined;
  // Under the rule `all`, a run succeeds without approval only if it changes nothing. Nobody has approved its values
  // then, so they must not be held, where a later run could put them to use.
  if (setup.gate === 'all' && Object.keys(eventValues ?? {}).length > 0) return undefined;
  return { deployed: setup.overrides, added: eventValues };
}

type Held = Required<Pick<StackRecord, 'overrides' | 'overrideOrigins'>>;

/**
 * Lets `edit` change copies of the held values and their origins. A change of any value makes the stack's plans stale.
 */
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

/**
 * Applies a run's change to the stack's record. Some keys are first set to what the run deployed, or dropped if it
 * deployed no value for them: every held key after a rollback, and otherwise the keys that have no origin. A key that
 * was cleared while the run went on stays cleared. Then the values that the run's events brought are added.
 */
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
