// A run's journal. An entry can be appended only at an empty position, so of two coordinators that both believe they
// hold a run, only one can go on.
import { z } from 'zod';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { INLINE_BYTES } from '../model/limits.ts';
import { FOLDERS, PARTITIONS } from '../model/topology.ts';
import { eraseFolder, erasePartition } from './erasing.ts';
import type { Blobs, Item, Key, Table } from './ports.ts';

/** A part of an entry is either the bytes themselves, or the S3 key that they are stored under. */
const PartSchema = z.union([z.instanceof(Uint8Array), z.string()]);
export type Part = z.infer<typeof PartSchema>;

const EntrySchema = z.object({
  v: FormatVersion,
  position: z.int(),
  /** Sealed with the stack's key. In a Pulumi CLI run the body holds nothing secret, and is plain JSON. */
  body: PartSchema,
  /** The events that clients page through, as gzip JSON with secrets masked. */
  events: PartSchema.optional(),
});
export type StoredEntry = z.infer<typeof EntrySchema>;

const entryKey = (runId: string, position: number): Key => ({
  pk: PARTITIONS.journal + runId,
  sk: String(position).padStart(10, '0'),
});
const uploadsFolder = (runId: string): string => `${FOLDERS.journals}${runId}/uploads/`;
const snapshotKey = (runId: string, position: number): string => `${FOLDERS.journals}${runId}/snapshot-${position}`;

export class JournalStore {
  readonly #table: Table;
  readonly #blobs: Blobs;

  constructor(table: Table, blobs: Blobs) {
    this.#table = table;
    this.#blobs = blobs;
  }

  /**
   * Returns false if another writer has taken the position. A writer may overwrite its own entry, which makes a retry
   * succeed. That is safe because a writer never offers two different entries for one position.
   */
  async append(
    runId: string,
    position: number,
    writer: string,
    parts: { body: Uint8Array; events?: Uint8Array },
    spillEvents = false,
  ): Promise<boolean> {
    const key = entryKey(runId, position);
    const item: Item = { ...key, v: FORMAT_VERSION, position, writer };
    for (const [name, bytes] of Object.entries(parts)) {
      const blob = `${FOLDERS.journals}${runId}/${position}-${writer}-${name}`;
      const spills = bytes.length > INLINE_BYTES || (name === 'events' && spillEvents);
      if (spills) await this.#blobs.put(blob, bytes);
      item[name] = spills ? blob : bytes;
    }
    return this.#table.put(item, { any: [{ absent: 'pk' }, { equals: ['writer', writer] }] });
  }

  /** Reads the entries from a position on. A query can miss an entry that is being written, so this stops at a gap. */
  async *read(runId: string, from: number): AsyncIterable<StoredEntry> {
    const { pk, sk } = entryKey(runId, from);
    let expected = from;
    for await (const item of this.#table.query({ pk, from: sk })) {
      const entry = parseVersioned(EntrySchema, 'journal entry', item);
      if (entry.position !== expected++) return;
      yield entry;
    }
  }

  async last(runId: string): Promise<StoredEntry | undefined> {
    for await (const item of this.#table.query({ pk: entryKey(runId, 0).pk, reverse: true, limit: 1 }))
      return parseVersioned(EntrySchema, 'journal entry', item);
    return undefined;
  }

  async bytesOf(part: Part): Promise<Uint8Array> {
    const bytes = typeof part === 'string' ? await this.#blobs.get(part) : part;
    if (!bytes) throw new Error(`${part} is missing from the bucket`);
    return bytes;
  }

  /** Reads a part that is in S3, or a range of its bytes. Undefined if the object is missing. */
  readPart(key: string, range?: { start: number; bytes: number }): Promise<Uint8Array | undefined> {
    return this.#blobs.get(key, range);
  }

  /** Returns a presigned URL of a part that is in S3. */
  partUrl(key: string): Promise<string> {
    return this.#blobs.downloadUrl(key);
  }

  /** Stores a state that the pulumi CLI has sent during its run, and returns the S3 key, which `bytesOf` can read. */
  async putUpload(runId: string, name: string, bytes: Uint8Array): Promise<string> {
    const key = uploadsFolder(runId) + name;
    await this.#blobs.put(key, bytes);
    return key;
  }

  deleteUploads(runId: string): Promise<void> {
    return this.#blobs.deleteUnder(uploadsFolder(runId));
  }

  /** Erases a run's entries and everything in its folder. An interrupted call can be repeated. */
  async erase(runId: string): Promise<void> {
    await erasePartition(this.#table, entryKey(runId, 0).pk);
    await eraseFolder(this.#blobs, `${FOLDERS.journals}${runId}/`);
  }

  putSnapshot(runId: string, position: number, sealed: Uint8Array): Promise<void> {
    return this.#blobs.put(snapshotKey(runId, position), sealed);
  }

  getSnapshot(runId: string, position: number): Promise<Uint8Array | undefined> {
    return this.#blobs.get(snapshotKey(runId, position));
  }
}
