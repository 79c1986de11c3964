import { formatPath, type Path } from '../model/paths.ts';
import { isMap, isSecret, own, reveal, sameValue, type Value, type ValueMap } from '../model/values.ts';
import { MASK } from '../secrets/secret-texts.ts';

/** Release 0.1 printed these for the secrets of an imported resource, and put their paths under `ignoreChanges`. */
const TEXT_STAND_IN = '(kept as it is)';
const OTHER_STAND_INS: Value[] = [0, false, [], {}];
const MASKS = new Set<Value>([MASK, '(secret id)', TEXT_STAND_IN]);

function search(value: Value, old: Value | undefined, path: Path, ignored: string[]): Path | undefined {
  // What the resource holds already is its real value, whatever it looks like.
  if (sameValue(value, old)) return undefined;
  const open = isSecret(value) ? value.value : value;
  if (MASKS.has(open)) return path;
  const isEmptied = isSecret(value) && isSecret(old) && OTHER_STAND_INS.some((each) => sameValue(each, open));
  if (isEmptied && ignored.includes(formatPath(path))) return path;
  if (!Array.isArray(open) && !isMap(open)) return undefined;
  const before = isSecret(old) ? reveal(old) : old;
  for (const [key, child] of Object.entries(open)) {
    const oldChild = Array.isArray(before) || isMap(before) ? own(before as ValueMap, key) : undefined;
    const found = search(child, oldChild, [...path, Array.isArray(open) ? Number(key) : key], ignored);
    // The keys inside a secret are secret too.
    if (found) return isSecret(value) ? path : found;
  }
  return undefined;
}

/** The path of the first mask or stand-in that `inputs` would deploy. `ignored` is the resource's `ignoreChanges`. */
export function findStandIn(inputs: ValueMap, old: ValueMap, ignored: string[] = []): Path | undefined {
  return search(inputs, old, [], ignored);
}
