// The latest that is known of each stack's drift. A drift check takes no lock, and so is in no history.
import { type DriftCheck, DriftCheckSchema } from '../contract/statuses.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { PARTITIONS } from '../model/topology.ts';
import type { Key, Table } from './ports.ts';

const RowSchema = DriftCheckSchema.extend({ v: FormatVersion });
const keyOf = (stackId: string): Key => ({ pk: `${PARTITIONS.trigger}stack#${stackId}`, sk: 'drift' });

/** An earlier check that is reported late changes nothing. */
export async function recordDrift(table: Table, stackId: string, check: DriftCheck): Promise<void> {
  const item = { ...keyOf(stackId), v: FORMAT_VERSION, ...check };
  await table.put(item, { any: [{ absent: 'pk' }, { below: ['atMs', check.atMs] }] });
}

export async function driftOf(table: Table, stackIds: string[]): Promise<(DriftCheck | undefined)[]> {
  const items = await table.getMany(stackIds.map(keyOf));
  return items.map((item) => item && DriftCheckSchema.parse(parseVersioned(RowSchema, 'record of drift', item)));
}
