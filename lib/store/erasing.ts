// Erases a whole partition or folder. Both functions work from the front of a listing, so whatever an interrupted call
// leaves behind is found by the next call.
import type { Blobs, Table, VersionedObject } from './ports.ts';

const BATCH = 100;

/** Collects the first `limit` entries of a listing, and reads no further. */
export async function firstOf<T>(listing: AsyncIterable<T>, limit: number): Promise<T[]> {
  const found: T[] = [];
  for await (const each of listing) if (found.push(each) === limit) break;
  return found;
}

export async function erasePartition(table: Table, pk: string): Promise<void> {
  for (let count = BATCH; count === BATCH; ) {
    const items = await firstOf(table.query({ pk, limit: BATCH }), BATCH);
    count = items.length;
    if (count > 0) await table.deleteMany(items.map(({ sk }) => ({ pk, sk })));
  }
}

/** Erases every object under the prefix, with all of its old versions. */
export async function eraseFolder(blobs: Blobs, prefix: string): Promise<void> {
  const batch: VersionedObject[] = [];
  for await (const object of blobs.listVersions(prefix))
    if (batch.push(object) === BATCH) await blobs.eraseVersions(batch.splice(0));
  if (batch.length > 0) await blobs.eraseVersions(batch);
}
