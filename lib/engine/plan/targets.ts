// Which resources a run with --target, --exclude or --replace is about.
import type { Urn } from '../../model/names.ts';
import type { RunOptions } from '../../model/runs.ts';

function matchesPattern(pattern: string, urn: Urn): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return urn === first;
  let position = urn.startsWith(first) ? first.length : -1;
  for (const piece of rest) {
    const found = position < 0 ? -1 : urn.indexOf(piece, position);
    position = found < 0 ? -1 : found + piece.length;
  }
  return position >= 0 && urn.length - last.length >= position && urn.endsWith(last);
}

export function matchesAny(patterns: string[] | undefined, ...urns: (Urn | undefined)[]): boolean {
  return (patterns ?? []).some((pattern) => urns.some((urn) => urn !== undefined && matchesPattern(pattern, urn)));
}

/** Whether the run leaves some resources out. */
export function isNarrowed(options: RunOptions): boolean {
  return Boolean(options.targets?.length || options.excludes?.length);
}

/** `urns` are the resource's names, old and new. `followsTarget` is whether something that it uses is a target. */
export function isTargeted(options: RunOptions, urns: (Urn | undefined)[], followsTarget: () => boolean): boolean {
  if (matchesAny(options.excludes, ...urns)) return false;
  if (!options.targets?.length || matchesAny(options.targets, ...urns) || matchesAny(options.replaces, ...urns))
    return true;
  return Boolean(options.targetDependents) && followsTarget();
}

export function patternsOf({ targets = [], excludes = [], replaces = [] }: RunOptions): string[] {
  return [...targets, ...excludes, ...replaces];
}

/** A pattern that matches nothing is almost always a slip. */
export function unmatchedPatterns(options: RunOptions, urns: Urn[]): string[] {
  return patternsOf(options).filter((pattern) => !urns.some((urn) => matchesPattern(pattern, urn)));
}
