import type { Resource } from '../model/checkpoint.ts';
import type { Goal } from '../model/goal.ts';
import { isSecret } from '../model/values.ts';

/** About what a record's names, times and options take. */
const RECORD_BYTES = 400;
/** What encryption adds to a secret: its marker, nonce and tag. */
const SECRET_BYTES = 150;

/** About how many bytes the value's JSON takes in a checkpoint, found without building that JSON. */
export function sizeOf(value: unknown): number {
  // Escapes can make a text six times as long, which matters only for a long one.
  if (typeof value === 'string')
    return value.length < 1024 ? value.length + 3 : Buffer.byteLength(JSON.stringify(value));
  if (typeof value !== 'object' || value === null) return 6;
  if (isSecret(value)) return SECRET_BYTES + Math.ceil((sizeOf(value.value) * 4) / 3);
  let bytes = 2;
  if (Array.isArray(value)) for (const item of value) bytes += sizeOf(item);
  else for (const [key, item] of Object.entries(value)) bytes += key.length + 3 + sizeOf(item);
  return bytes;
}

type Linked = Pick<Resource, 'dependencies' | 'propertyDependencies'>;
const linksSize = (record: Linked): number => sizeOf(record.dependencies) + sizeOf(record.propertyDependencies);

export function recordSize(record: Resource | undefined): number {
  if (!record) return 0;
  const valueBytes = sizeOf(record.inputs) + sizeOf(record.outputs) + sizeOf(record.replacementTrigger);
  return RECORD_BYTES + valueBytes + linksSize(record);
}

/** How much the state is expected to grow when a goal, whose inputs take `inputBytes`, takes the place of `old`. */
export function expectedGrowth(goal: Goal, inputBytes: number, old: Resource | undefined): number {
  // Most providers give the inputs back among the outputs, so inputs count twice.
  const before = old ? 2 * sizeOf(old.inputs) + linksSize(old) : -RECORD_BYTES;
  return Math.max(2 * inputBytes + linksSize(goal) - before, 0);
}
