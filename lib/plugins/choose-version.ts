// Chooses one version for a Need, or explains why no version will do.
import type { UserError } from '../model/diagnostics.ts';
import { isInterpreter } from './interpreter.ts';
import { displayName } from './names.ts';
import { errorAt, type Need } from './needs.ts';
import { isOlder, isRelease, newestFirst } from './versions.ts';

const MAX_LISTED = 20;

export const isRequested = (need: Need, version: string): boolean =>
  need.asks.every(({ constraint }) => constraint.allows(version));

export const isDowngrade = (need: Need, version: string): boolean =>
  need.floor !== undefined && isOlder(version, need.floor);

/**
 * A Pulumi plugin may misread what a newer version wrote, and nothing would tell. A Terraform provider's states have
 * schema versions, so the run itself finds out whether the provider is too old.
 */
export const isRefusedDowngrade = (need: Need, version: string): boolean =>
  need.plugin.kind === 'pulumi' && isDowngrade(need, version);

export const exactVersion = (need: Need): string | undefined =>
  need.asks.find(({ constraint }) => constraint.exact)?.constraint.exact;

/** A pre-release counts only if the program names it, or the state does. */
const isEligible = (need: Need, version: string): boolean =>
  isRequested(need, version) &&
  (isRelease(version) || isInterpreter(need.plugin) || version === exactVersion(need) || version === need.floor);

/**
 * Chooses the newest version that fits. But a plugin that only the state needs stays as near to the state's version as
 * it can. A version older than the state's is the last resort.
 */
export function chooseVersion(need: Need, versions: string[], upgrade = false): string | undefined {
  const fitting = newestFirst(versions).filter((each) => isEligible(need, each) && !isRefusedDowngrade(need, each));
  const preferred = fitting.filter((version) => !isDowngrade(need, version));
  return preferred.at(need.inProgram || upgrade || need.floor === undefined ? 0 : -1) ?? fitting[0];
}

export function describeRequest(need: Need): string {
  const texts = need.asks.map(({ constraint, range }) =>
    range && need.asks.length > 1 ? `${constraint.text} (${range.file}:${range.line})` : constraint.text,
  );
  return [...new Set(texts)].slice(0, MAX_LISTED).join(' and ') || 'any';
}

export function downgradeError(need: Need, version: string, remedy = `Ask for ${need.floor} or later.`): UserError {
  return errorAt(
    need.range,
    `Refusing to downgrade ${displayName(need.plugin)} from ${need.floor} to ${version}`,
    `The stack's state was written by ${need.floor}, and an older version may not be able to read it. ${remedy}`,
  );
}

export interface Search {
  /** Where we looked for the plugin. */
  place: string;
  versions: string[];
  /** Versions that exist, but not for the platform that is needed. */
  elsewhere?: { platform: string; versions: string[] };
  remedy: string;
}

function listed(versions: string[]): string {
  const all = newestFirst(versions);
  const more = all.length > MAX_LISTED ? ` and ${all.length - MAX_LISTED} older` : '';
  return all.length === 0 ? 'none' : all.slice(0, MAX_LISTED).join(', ') + more;
}

export function missingError(need: Need, search: Search, lockedVersion?: string): UserError {
  const { versions, elsewhere } = search;
  const requested = describeRequest(need) + (lockedVersion ? `, locked at ${lockedVersion}` : '');
  const hints = [
    need.floor && need.plugin.kind === 'pulumi' && `The stack's state needs ${need.floor} or later.`,
    need.floor && need.plugin.kind === 'terraform' && `The stack's state was written by ${need.floor}.`,
    !need.inProgram && 'The program no longer uses it, but resources in the state do.',
    !need.inProgram &&
      need.plugin.kind === 'pulumi' &&
      "If it is the project's own, keep it under plugins.providers until they are deleted.",
    elsewhere?.versions.length && `Found, but not for ${elsewhere.platform}: ${listed(elsewhere.versions)}.`,
    versions.some((version) => isRequested(need, version) && !isEligible(need, version)) &&
      'A pre-release is chosen only when its exact version is named.',
    need.hint,
    isInterpreter(need.plugin) &&
      "It is Python's interpreter, an `install_only_stripped` archive of python-build-standalone.",
    search.remedy,
  ];
  return errorAt(
    need.range,
    `The plugin ${displayName(need.plugin)} is missing: requested ${requested}; found ${listed(versions)}`,
    [`Looked in ${search.place}.`, ...hints.filter(Boolean)].join(' '),
  );
}

/** The error for when `chooseVersion` has found nothing. */
export function noVersionError(need: Need, search: Search): UserError {
  const older = chooseVersion({ ...need, floor: undefined }, search.versions);
  const asksForOlder = need.floor !== undefined && !isRequested(need, need.floor);
  return older && asksForOlder ? downgradeError(need, older) : missingError(need, search);
}
