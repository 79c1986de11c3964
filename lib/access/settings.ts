// Which of a stack's settings decide who may do what, and so are an admin's to change.
import { isDeepStrictEqual } from 'node:util';
import type { Role } from '../model/access.ts';
import type { StackSettings } from '../model/stacks.ts';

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
