// A mask or a stand-in takes a secret's place where that may not be shown. It must never be deployed in its place too.

import type { Goal } from '../model/goal.ts';
import { formatPath, type Path } from '../model/paths.ts';
import { isMap, isSecret, own, reveal, sameValue, type Value, type ValueMap } from '../model/values.ts';
import { MASK } from '../secrets/secret-texts.ts';
import type { Scope } from './scope.ts';

/** Release 0.1 printed these for the secrets of an imported resource, and put their paths under `ignoreChanges`. */
const TEXT_STAND_IN = '(kept as it is)';
const OTHER_STAND_INS: Value[] = [0, false, [], {}];
const MASKS = new Set<Value>([MASK, '(secret id)', TEXT_STAND_IN]);

/** What the resource holds already is its real value, whatever it looks like. */
function findStandIn(value: Value, old: Value | undefined, path: Path, ignored: string[]): Path | undefined {
  if (sameValue(value, old)) return undefined;
  const open = isSecret(value) ? value.value : value;
  if (MASKS.has(open)) return path;
  const isEmptied = isSecret(value) && isSecret(old) && OTHER_STAND_INS.some((each) => sameValue(each, open));
  if (isEmptied && ignored.includes(formatPath(path))) return path;
  if (!Array.isArray(open) && !isMap(open)) return undefined;
  const before = isSecret(old) ? reveal(old) : old;
  for (const [key, child] of Object.entries(open)) {
    const oldChild = Array.isArray(before) || isMap(before) ? own(before as ValueMap, key) : undefined;
    const found = findStandIn(child, oldChild, [...path, Array.isArray(open) ? Number(key) : key], ignored);
    // The keys inside a secret are secret too.
    if (found) return isSecret(value) ? path : found;
  }
  return undefined;
}

/** Fails the run, and gives false, if `inputs` would put a mask or a stand-in where the resource has `old`. */
export function checkNoStandIn(
  scope: Scope,
  { urn, options }: Pick<Goal, 'urn' | 'options'>,
  inputs: ValueMap,
  old: ValueMap = {},
): boolean {
  const path = findStandIn(inputs, old, [], options.ignoreChanges ?? []);
  if (!path) return true;
  scope.fail(
    urn,
    `${formatPath(path)} holds a stand-in for a secret, which would be deployed as its value`,
    'Put the real value in the config with `updraft config set --secret`, refer to that, and take the path out of `ignoreChanges` if it is there. `updraft stack export --show-secrets` shows what the resource has now.',
  );
  return false;
}
