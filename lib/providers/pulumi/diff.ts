// Interprets a plugin's answer to Diff or DiffConfig.
import { type Path, parsePath } from '../../model/paths.ts';
import type { ResourceState } from '../../model/provider.ts';
import { isMap, mapValues, own, sameValue, type Value, type ValueMap } from '../../model/values.ts';
import { DIFF_NONE, DIFF_SOME, type DiffResponse } from './protocol.ts';

export interface DiffResult {
  action: 'same' | 'update' | 'replace';
  replacePaths: Path[];
}

/**
 * `diff` is undefined if the plugin does not implement the call. In that case, or if the plugin answers DIFF_UNKNOWN,
 * the old and new inputs are compared here, as Pulumi's engine does.
 */
export function readDiff(diff: DiffResponse | undefined, oldInputs: ValueMap, inputs: ValueMap): DiffResult {
  const changed = diff?.changes === DIFF_SOME || (diff?.changes !== DIFF_NONE && !sameInputs(oldInputs, inputs));
  if (!changed) return { action: 'same', replacePaths: [] };
  // In a detailed diff, the odd kinds are those that replace.
  const exact = (diff?.detail ?? [])
    .filter(({ change }) => (change?.kind ?? 0) % 2 === 1)
    .map(({ path }) => pathOf(path));
  const detailed = new Set(exact.map((path) => path[0]));
  const broad = [...new Set(diff?.replaces)].map(pathOf).filter((path) => !detailed.has(path[0]));
  const replacePaths = [...exact, ...broad];
  return { action: replacePaths.length > 0 ? 'replace' : 'update', replacePaths };
}

/**
 * The outputs that an update is assumed to leave alone: the plugin's `stables`, and outputs that only repeat an
 * unchanged input. If all outputs were unknown, a preview would replace whatever refers to an updated resource by its
 * name.
 */
export function stableOutputs(old: ResourceState, inputs: ValueMap, stables: string[]): ValueMap {
  const isStable = ([key, output]: [string, Value]): boolean =>
    stables.includes(key) || (sameValue(output, own(old.inputs, key)) && sameValue(output, own(inputs, key)));
  return Object.fromEntries(Object.entries(old.outputs).filter(isStable));
}

/** Bridged plugins list in every object which of its fields they have filled in. That is no part of a change. */
export function withoutDefaultLists(values: ValueMap): ValueMap {
  const strip = (value: Value): Value => {
    if (Array.isArray(value)) return value.map(strip);
    return isMap(value) ? withoutDefaultLists(value) : value;
  };
  const kept = Object.entries(values).filter(([key, value]) => key !== '__defaults' || !Array.isArray(value));
  return mapValues(Object.fromEntries(kept), strip);
}

/** A null input counts as an absent one. */
function sameInputs(left: ValueMap, right: ValueMap): boolean {
  return Object.keys({ ...left, ...right }).every((key) => sameValue(own(left, key) ?? null, own(right, key) ?? null));
}

/** Plugins also name properties that are not valid property paths, such as `a..b`. Such a name is taken as one key. */
function pathOf(text: string): Path {
  try {
    return parsePath(text);
  } catch {
    return [text];
  }
}
