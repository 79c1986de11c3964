// What a grant allows, and whether one grant lies within another.

import { isDeepStrictEqual } from 'node:util';
import { matchesAny } from '../engine/targets.ts';
import { encloses, type Grant, ROLES, type Role, readersOf, type Scope } from '../model/access.ts';
import { formatStackName, type StackName } from '../model/names.ts';
import type { StackSettings } from '../model/stacks.ts';
import type { StackRecord } from '../store/stacks.ts';

export type Right = Role | 'secrets';

export function hasRight(grant: Grant, right: Right): boolean {
  return right === 'secrets' ? grant.secrets : ROLES.indexOf(grant.role) >= ROLES.indexOf(right);
}

export const allows = (grant: Grant, right: Right, scope: Scope): boolean =>
  hasRight(grant, right) && encloses(grant.scope, scope);

/** How `wanted` goes beyond `held`, as the end of a sentence about the token that is held. Undefined if it does not. */
export function excessOf(wanted: Grant, held: Grant): string | undefined {
  if (!hasRight(held, wanted.role)) return `has the role ${held.role}, which is less than ${wanted.role}`;
  if (!encloses(held.scope, wanted.scope)) return `reaches only ${held.scope}`;
  if (wanted.secrets && !held.secrets) return 'may not read secrets';
  if (held.expiresAtMs === undefined || (wanted.expiresAtMs ?? Infinity) <= held.expiresAtMs) return undefined;
  return `expires sooner, at ${new Date(held.expiresAtMs).toISOString()}`;
}

export const covers = (held: Grant, wanted: Grant): boolean => excessOf(wanted, held) === undefined;

export const hasExpired = ({ expiresAtMs }: Pick<Grant, 'expiresAtMs'>, nowMs: number): boolean =>
  expiresAtMs !== undefined && expiresAtMs <= nowMs;

/** For the audit log. */
export function describeGrant({ role, scope, secrets, expiresAtMs }: Grant): string {
  const until = expiresAtMs === undefined ? 'with no expiry' : `until ${new Date(expiresAtMs).toISOString()}`;
  return `${role}${secrets ? ' and secrets' : ''} on ${scope ?? 'every org'}, ${until}`;
}

// Which of a stack's settings decide who may do what, and so are an admin's to change.

const keysOf = (settings: StackSettings): (keyof StackSettings)[] => Object.keys(settings) as (keyof StackSettings)[];

function changedKeys(before: StackSettings, after: StackSettings): (keyof StackSettings)[] {
  return keysOf({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
}

/** For variables and pools. They decide which account a run acts on, and an approver does not see them in its plan. */
export const roleToRedirect = ({ approval }: StackSettings): Role => (approval === 'all' ? 'admin' : 'deploy');

/** Only pools may be left to those who deploy. */
export function roleToChange(before: StackSettings, after: StackSettings): Role {
  const keys = changedKeys(before, after);
  if (keys.some((key) => key !== 'pools')) return 'admin';
  return keys.length > 0 ? roleToRedirect(before) : 'deploy';
}

/** Whether a run may act elsewhere under the one than under the other. */
export function redirectsRuns(before: StackSettings, after: StackSettings): boolean {
  const where = ({ deployRole, readOnlyRole, pools = {} }: StackSettings): unknown => [deployRole, readOnlyRole, pools];
  return !isDeepStrictEqual(where(before), where(after));
}

/** For the audit log. */
export const describeChange = (before: StackSettings, after: StackSettings): string =>
  changedKeys(before, after)
    .map((key) => `${key}=${JSON.stringify(after[key] ?? null)}`)
    .join(' ');

// Which stacks may read another's outputs.

/** A stack may always read itself. Its `readers`, once set, replace the default of its whole org. */
export function mayRead(reader: StackName, stack: StackRecord): boolean {
  const patterns = readersOf(stack.name, stack.settings);
  return matchesAny([formatStackName(stack.name), ...patterns], formatStackName(reader));
}
