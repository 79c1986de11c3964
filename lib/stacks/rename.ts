// Giving a stack another name.
import type { Deployment } from '../model/checkpoint.ts';
import { UserError } from '../model/diagnostics.ts';
import { formatStackName, type StackName } from '../model/names.ts';
import type { StackRecord } from '../store/stacks.ts';
import { renameWarnings } from './rename-warnings.ts';
import type { OperationContext, OperationResult } from './state-operation.ts';
import { moveToStack } from './urns.ts';

/** Claims the name for this run, and moves the state to it. `ifTaken` is the advice for a name that is not free. */
export async function takeName(
  { store, stack, run, cipher }: OperationContext,
  deployment: Deployment,
  to: StackName,
  ifTaken: string,
): Promise<OperationResult> {
  if (to.org !== stack.name.org) {
    throw new UserError(
      `A stack cannot move from the org ${stack.name.org} to ${to.org}`,
      'Create a stack there, and move the state with `updraft stack export` and `updraft stack import`.',
    );
  }
  if (!(await store.stacks.claimName(to, stack.id, run.id))) {
    throw new UserError(`The stack ${formatStackName(to)} already exists`, ifTaken);
  }
  const notes = renameWarnings(deployment, stack.name, to);
  return {
    deployment: moveToStack(deployment, cipher, stack.name, to),
    rename: to,
    notes,
    // The old name is left free for a stack with no approval rule, and references to it lead nowhere.
    destructive: formatStackName(to) !== formatStackName(stack.name),
    // Otherwise the program would now change resources, which a person must see before any trigger runs it.
    keepsProgram: to.project === stack.name.project && notes.length === 0,
  };
}

export async function renameStack(
  context: OperationContext,
  deployment: Deployment,
  to: StackName,
): Promise<OperationResult> {
  const [from, name] = [context.stack.name, to].map(formatStackName);
  if (from === name) throw new UserError(`The stack is named ${name} already`);
  const done = await takeName(context, deployment, to, 'Choose another name, or remove that stack first.');
  return { ...done, notes: [{ severity: 'info', summary: `Renaming ${from} to ${name}` }, ...(done.notes ?? [])] };
}

/** A config key, once the project `from` has become `to`. */
export const keyInProject = (key: string, from: string, to: string): string =>
  key.startsWith(`${from}:`) ? to + key.slice(from.length) : key;

export function keysInProject<T>(config: Record<string, T>, from: string, to: string): Record<string, T> {
  return Object.fromEntries(Object.entries(config).map(([key, value]) => [keyInProject(key, from, to), value]));
}

/** The fields of the record that change when it takes a name. */
export function underName(
  { name, overrides, overrideOrigins, tags }: StackRecord,
  to: StackName,
): Partial<StackRecord> {
  return {
    name: to,
    removed: undefined,
    overrides: overrides && keysInProject(overrides, name.project, to.project),
    overrideOrigins: overrideOrigins && keysInProject(overrideOrigins, name.project, to.project),
    tags: tags?.['pulumi:project'] === undefined ? tags : { ...tags, 'pulumi:project': to.project },
  };
}
