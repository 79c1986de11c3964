// S3's buckets and objects on disk. An object is a file under a random name, and a record that points to it.
// The file is whole before the record is written, so a crash leaves the old object or the new one.
import { createHash, randomUUID } from 'node:crypto';
import { type FileHandle, mkdir, open, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../../model/formats.ts';
import type { Records } from './records.ts';
import { AwsError } from './wire.ts';

const ObjectSchema = z.object({
  v: FormatVersion,
  file: z.string(),
  bytes: z.int(),
  etag: z.string(),
  modifiedAtMs: z.number(),
  /** Those that it was put with and is served with, such as `content-type`. */
  headers: z.record(z.string(), z.string()),
  public: z.boolean(),
});
export type StoredObject = z.infer<typeof ObjectSchema>;

export interface Upload {
  body: AsyncIterable<Buffer>;
  headers: Record<string, string>;
  public: boolean;
  /** Throws to refuse the upload, once its content and the object that it would replace are known. */
  check(digests: { sha256: Buffer; md5: Buffer }, existing: StoredObject | undefined): void;
}

const bucketKey = (bucket: string): string => `bucket/${bucket}`;
const objectKey = (bucket: string, key: string): string => `object/${bucket}/${key}`;
const parseObject = (record: unknown): StoredObject => parseVersioned(ObjectSchema, 'S3 object record', record);

export class Objects {
  private readonly turns = new Map<string, Promise<unknown>>();

  private constructor(
    private readonly records: Records,
    private readonly folder: string,
    private readonly buckets: Set<string>,
  ) {}

  static async open(records: Records, folder: string): Promise<Objects> {
    await rm(join(folder, 'incoming'), { recursive: true, force: true });
    await mkdir(join(folder, 'incoming'), { recursive: true });
    return new Objects(records, folder, new Set((await records.list(bucketKey(''))).map(([name]) => name)));
  }

  hasBucket(bucket: string): boolean {
    return this.buckets.has(bucket);
  }

  requireBucket(bucket: string): void {
    if (!this.hasBucket(bucket)) throw new AwsError('NoSuchBucket', `There is no bucket ${bucket}`, 404);
  }

  /** False if it exists. */
  createBucket(bucket: string): Promise<boolean> {
    return this.inTurn(bucket, async () => {
      if (this.hasBucket(bucket)) return false;
      await this.records.put(bucketKey(bucket), { v: FORMAT_VERSION }, { sync: true });
      this.buckets.add(bucket);
      return true;
    });
  }

  deleteBucket(bucket: string): Promise<void> {
    return this.inTurn(bucket, async () => {
      if ((await this.list(bucket, '', '', 1)).length > 0) {
        throw new AwsError('BucketNotEmpty', `The bucket ${bucket} is not empty`, 409);
      }
      await this.records.delete(bucketKey(bucket));
      this.buckets.delete(bucket);
    });
  }

  async find(bucket: string, key: string): Promise<StoredObject | undefined> {
    const record = await this.records.get(objectKey(bucket, key));
    return record === undefined ? undefined : parseObject(record);
  }

  /** The caller closes `content`. It stays readable even if the object is replaced meanwhile. */
  read(bucket: string, key: string): Promise<{ object: StoredObject; content: FileHandle } | undefined> {
    return this.inTurn(bucket, async () => {
      const object = await this.find(bucket, key);
      return object && { object, content: await open(join(this.folder, object.file)) };
    });
  }

  async put(bucket: string, key: string, upload: Upload): Promise<StoredObject> {
    const file = randomUUID();
    const incoming = join(this.folder, 'incoming', file);
    try {
      const { bytes, ...digests } = await saveBody(upload.body, incoming);
      return await this.inTurn(bucket, async () => {
        this.requireBucket(bucket);
        const existing = await this.find(bucket, key);
        upload.check(digests, existing);
        const object: StoredObject = {
          v: FORMAT_VERSION,
          file,
          bytes,
          etag: `"${digests.md5.toString('hex')}"`,
          modifiedAtMs: Date.now(),
          headers: upload.headers,
          public: upload.public,
        };
        await rename(incoming, join(this.folder, file));
        // Flushed, so that after a power cut no stack points to a checkpoint that is not there.
        await this.records.put(objectKey(bucket, key), object, { sync: true });
        if (existing) await rm(join(this.folder, existing.file), { force: true });
        return object;
      });
    } catch (error) {
      await rm(incoming, { force: true });
      throw error;
    }
  }

  /** The name of an object's file is its version. Given another version, this leaves the object alone. */
  delete(bucket: string, key: string, version?: string): Promise<void> {
    return this.inTurn(bucket, async () => {
      const existing = await this.find(bucket, key);
      if (!existing || (version !== undefined && version !== existing.file)) return;
      await this.records.delete(objectKey(bucket, key));
      await rm(join(this.folder, existing.file), { force: true });
    });
  }

  /** The objects under `prefix` whose keys sort after `after`. */
  async list(bucket: string, prefix: string, after: string, limit: number): Promise<[string, StoredObject][]> {
    const within = after.startsWith(prefix);
    if (!within && Buffer.compare(Buffer.from(after), Buffer.from(prefix)) > 0) return [];
    const from = within ? `${after.slice(prefix.length)}\0` : '';
    const found = await this.records.list(objectKey(bucket, prefix), { from, limit });
    return found.map(([rest, record]) => [prefix + rest, parseObject(record)]);
  }

  /** Changes to one bucket's records take turns. Bodies are sent and received outside the turn. */
  private inTurn<T>(bucket: string, action: () => Promise<T>): Promise<T> {
    const result = (this.turns.get(bucket) ?? Promise.resolve()).then(action, action);
    this.turns.set(bucket, result);
    return result;
  }
}

async function saveBody(
  body: AsyncIterable<Buffer>,
  path: string,
): Promise<{ bytes: number; sha256: Buffer; md5: Buffer }> {
  const sha256 = createHash('sha256');
  const md5 = createHash('md5');
  let bytes = 0;
  const file = await open(path, 'wx', 0o600);
  try {
    for await (const part of body) {
      sha256.update(part);
      md5.update(part);
      bytes += part.length;
      await file.writeFile(part);
    }
    await file.sync();
  } finally {
    await file.close();
  }
  return { bytes, sha256: sha256.digest(), md5: md5.digest() };
}
