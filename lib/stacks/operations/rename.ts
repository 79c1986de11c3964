// Gives a stack another name, and warns of what a rename cannot carry along: values that a program may have built from
// the old name.

import { indentedList } from '../../display/text.ts';
import type { Deployment, Resource } from '../../model/checkpoint.ts';
import { shortConfigKey } from '../../model/config.ts';
import { type Diagnostic, UserError } from '../../model/diagnostics.ts';
import { displayUrn, formatStackName, STACK_REFERENCE_TYPE, STACK_TYPE, type StackName } from '../../model/names.ts';
import { formatPath, type Path } from '../../model/paths.ts';
import { grantPoolCommand } from '../../model/stack-grants.ts';
import { isAsset, isMap, type Value } from '../../model/values.ts';
import type { StackRecord } from '../../store/stacks.ts';
import { inheritanceOf } from '../shared.ts';
import type { OperationContext, OperationResult } from './operation.ts';
import { moveToStack } from './urns.ts';

/** Secrets are not searched, because saying that a secret holds the name would reveal a part of it. */
function pathsMatching(value: Value, pattern: RegExp, path: Path): Path[] {
  const text = isAsset(value) ? value.text : value;
  if (typeof text === 'string') return pattern.test(text) ? [path] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => pathsMatching(item, pattern, [...path, index]));
  if (!isMap(value)) return [];
  return Object.entries(value).flatMap(([key, child]) => pathsMatching(child, pattern, [...path, key]));
}

function usesOf({ urn, type, inputs = {}, outputs = {} }: Resource, pattern: RegExp): string[] {
  const [owner, values] = type === STACK_TYPE ? ['output', outputs] : [`${displayUrn(urn)}:`, inputs];
  const inName = type !== STACK_TYPE && pattern.test(urn.split('::').slice(3).join('::'));
  const places = [...(inName ? ['its own name'] : []), ...pathsMatching(values, pattern, []).map(formatPath)];
  return places.map((place) => `${owner} ${place}`);
}

function renameWarnings({ resources }: Deployment, from: StackName, to: StackName): Diagnostic[] {
  const lost = (['stack', 'project'] as const).filter((part) => from[part] !== to[part]).map((part) => from[part]);
  if (lost.length === 0) return [];
  // The name must appear as a word: `dev` is found in `logs-dev`, but not in `device`.
  const pattern = new RegExp(`(?<![A-Za-z0-9])(${lost.join('|').replaceAll('.', '\\.')})(?![a-z0-9])`);
  const live = resources.filter((resource) => !resource.delete);
  const uses = live.flatMap((resource) => usesOf(resource, pattern));
  const relative = live
    .filter(({ type, id = '' }) => from.project !== to.project && type === STACK_REFERENCE_TYPE && !/\/.*\//.test(id))
    .map(({ urn, id }) => `${displayUrn(urn)}: ${id}`);
  const warning = (items: string[], summary: string, advice: string): Diagnostic[] =>
    items.length === 0 ? [] : [{ severity: 'warning', summary, detail: advice + indentedList(items) }];
  return [
    ...warning(
      uses,
      `Some values hold the old name, ${lost.join(' or ')}`,
      'Any that the program builds from that name will change, which can replace a resource. Preview before the next `up`:',
    ),
    ...warning(
      relative,
      `Stack references that name no project now mean ${to.project}`,
      `To keep reading stacks of ${from.project}, write the full name in:`,
    ),
  ];
}

function lostPools({ settings }: StackRecord, to: StackName): Diagnostic[] {
  const commands = Object.entries(settings.grants?.pools ?? {}).map(([pool, access]) =>
    grantPoolCommand(to, pool, access),
  );
  if (commands.length === 0) return [];
  const detail = `An admin whose token has no scope grants them again with:${indentedList(commands)}`;
  return [{ severity: 'warning', summary: 'The stack loses its private pools', detail }];
}

/** Shared values go by name, as scopes do, so in another project the stack has that one's. */
async function otherSharedValues({ store, stack }: OperationContext, to: StackName): Promise<Diagnostic[]> {
  const ownersUnder = async (name: StackName): Promise<Map<string, string>> => {
    const { config, environment } = await inheritanceOf(store, { ...stack, name });
    return new Map([
      ...config.map(({ key, from }) => [`config ${shortConfigKey(key, name.project)}`, from.scope] as const),
      ...environment.map(({ name, from }) => [`variable ${name}`, from.scope] as const),
    ]);
  };
  if (to.project === stack.name.project) return [];
  const [before, after] = await Promise.all([ownersUnder(stack.name), ownersUnder(to)]);
  const lines = [...new Set([...before.keys(), ...after.keys()])]
    .filter((what) => before.get(what) !== after.get(what))
    .map((what) => `${what}: ${after.has(what) ? `now from ${after.get(what)}` : 'no longer shared with it'}`);
  if (lines.length === 0) return [];
  const detail = `Preview before the next \`up\`, unless the stack has its own value for each:${indentedList(lines)}`;
  return [{ severity: 'warning', summary: `The stack gets other shared values in the project ${to.project}`, detail }];
}

/**
 * Reserves the name for this run, and rewrites the state's URNs to it. `ifTaken` is the advice if the name is not free.
 */
export async function takeName(
  context: OperationContext,
  deployment: Deployment,
  to: StackName,
  ifTaken: string,
): Promise<OperationResult> {
  const { store, stack, run, cipher } = context;
  if (to.org !== stack.name.org) {
    throw new UserError(
      `A stack cannot move from the org ${stack.name.org} to ${to.org}`,
      'Create a stack there, and move the resources with `updraft state move`.',
    );
  }
  if (!(await store.stacks.reserveName(to, stack.id, run.id))) {
    throw new UserError(`The stack ${formatStackName(to)} already exists`, ifTaken);
  }
  const notes = renameWarnings(deployment, stack.name, to);
  return {
    deployment: moveToStack(deployment, cipher, stack.name, to),
    rename: to,
    notes: [...notes, ...lostPools(stack, to), ...(await otherSharedValues(context, to))],
    // A rename frees the old name for a stack with no approval rule, and references to that name stop working.
    destructive: formatStackName(to) !== formatStackName(stack.name),
    // In another project, or after a warning, the program may now change resources. A person must see that before any
    // trigger runs the program.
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

/** Respells a config key for a stack that has moved from the project `from` to the project `to`. */
export const keyInProject = (key: string, from: string, to: string): string =>
  key.startsWith(`${from}:`) ? to + key.slice(from.length) : key;

export function keysInProject<T>(config: Record<string, T>, from: string, to: string): Record<string, T> {
  return Object.fromEntries(Object.entries(config).map(([key, value]) => [keyInProject(key, from, to), value]));
}

/**
 * Returns the fields of a stack's record that change when it is renamed or restored. Its private pools stay behind: a
 * new name brings it within other tokens' scopes, and nobody could withdraw a grant while it was removed.
 */
export function underName(
  { name, settings, overrides, overrideOrigins, tags }: StackRecord,
  to: StackName,
): Partial<StackRecord> {
  return {
    name: to,
    removed: undefined,
    settings: settings.grants ? { ...settings, grants: { ...settings.grants, pools: undefined } } : settings,
    overrides: overrides && keysInProject(overrides, name.project, to.project),
    overrideOrigins: overrideOrigins && keysInProject(overrideOrigins, name.project, to.project),
    tags: tags?.['pulumi:project'] === undefined ? tags : { ...tags, 'pulumi:project': to.project },
  };
}
