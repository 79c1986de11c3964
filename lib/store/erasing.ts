// Erasing a whole partition or folder. Each works from the front, so what a call leaves undone, the next one finds.
import type { Blobs, Table, VersionedObject } from './ports.ts';

const BATCH = 100;

/** The first `limit` of a listing. */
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

/** It leaves no old version. */
export async function eraseFolder(blobs: Blobs, prefix: string): Promise<void> {
  const batch: VersionedObject[] = [];
  for await (const object of blobs.listVersions(prefix))
    if (batch.push(object) === BATCH) await blobs.eraseVersions(batch.splice(0));
  if (batch.length > 0) await blobs.eraseVersions(batch);
}
