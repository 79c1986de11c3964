// S3's buckets and objects on disk. An object is a file under a random name, and a record that points to it.
// The file is on the disk before the record is written, so a crash leaves the old object or the new one.
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { type FileHandle, open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { makeFolder, WriteError } from '../../disk/files.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import type { Records } from '../storage/records.ts';
import {
  CHECKED_AT_START_BYTES,
  etagOf,
  etagOfFile,
  OBJECT_PREFIX,
  parseObject,
  type StoredObject,
  saveBody,
} from './object-files.ts';
import { AwsError } from './wire.ts';

export interface Upload {
  body: AsyncIterable<Buffer>;
  headers: Record<string, string>;
  public: boolean;
  /** Throws to refuse the upload, once its content and the object that it would replace are known. */
  check(digests: { sha256: Buffer; md5: Buffer }, existing: StoredObject | undefined): void;
}

const bucketKey = (bucket: string): string => `bucket/${bucket}`;
const objectKey = (bucket: string, key: string): string => `${OBJECT_PREFIX}${bucket}/${key}`;
/** Errors are ignored, because a file that no record points to does no harm if it stays. */
const discard = (path: string): Promise<void> => rm(path, { force: true }).catch(() => undefined);

export class Objects {
  readonly #turns = new Map<string, Promise<unknown>>();
  /** The large files whose checksums have been verified since the server started. */
  readonly #checked = new Set<string>();
  readonly #records: Records;
  readonly #folder: string;
  readonly #buckets: Set<string>;

  constructor(records: Records, folder: string, buckets: Set<string>) {
    this.#records = records;
    this.#folder = folder;
    this.#buckets = buckets;
  }

  static open(records: Records, folder: string): Objects {
    rmSync(join(folder, 'incoming'), { recursive: true, force: true });
    makeFolder(join(folder, 'incoming'));
    return new Objects(records, folder, new Set(records.list(bucketKey('')).map(([name]) => name)));
  }

  hasBucket(bucket: string): boolean {
    return this.#buckets.has(bucket);
  }

  requireBucket(bucket: string): void {
    if (!this.hasBucket(bucket)) throw new AwsError('NoSuchBucket', `There is no bucket ${bucket}`, 404);
  }

  /** Returns false if the bucket exists already. */
  createBucket(bucket: string): Promise<boolean> {
    return this.#inTurn(bucket, async () => {
      if (this.hasBucket(bucket)) return false;
      await this.#records.put(bucketKey(bucket), { v: FORMAT_VERSION });
      this.#buckets.add(bucket);
      return true;
    });
  }

  deleteBucket(bucket: string): Promise<void> {
    return this.#inTurn(bucket, async () => {
      if ((await this.list(bucket, '', '', 1)).length > 0) {
        throw new AwsError('BucketNotEmpty', `The bucket ${bucket} is not empty`, 409);
      }
      await this.#records.delete(bucketKey(bucket));
      this.#buckets.delete(bucket);
    });
  }

  find(bucket: string, key: string): StoredObject | undefined {
    const record = this.#records.get(objectKey(bucket, key));
    return record === undefined ? undefined : parseObject(record);
  }

  /** The caller must close `content`, which stays readable even if the object is replaced meanwhile. */
  async read(bucket: string, key: string): Promise<{ object: StoredObject; content: FileHandle } | undefined> {
    const found = await this.#inTurn(bucket, async () => {
      const object = this.find(bucket, key);
      return object && { object, content: await open(join(this.#folder, object.file)) };
    });
    if (!found || found.object.bytes <= CHECKED_AT_START_BYTES || this.#checked.has(found.object.file)) return found;
    try {
      const { file, etag } = found.object;
      if ((await etagOfFile(found.content)) !== etag) {
        const remedy = 'Stop local mode, then restore a backup or start it with `updraft serve --salvage`';
        throw new AwsError('InvalidObjectState', `${join(this.#folder, file)} is altered. ${remedy}.`, 409);
      }
      this.#checked.add(file);
      return found;
    } catch (error) {
      await found.content.close();
      throw error;
    }
  }

  async put(bucket: string, key: string, upload: Upload): Promise<StoredObject> {
    const file = randomUUID();
    const [incoming, path] = [join(this.#folder, 'incoming', file), join(this.#folder, file)];
    let mayBeRecorded = false;
    try {
      const { bytes, ...digests } = await saveBody(upload.body, incoming, path);
      return await this.#inTurn(bucket, async () => {
        this.requireBucket(bucket);
        const existing = this.find(bucket, key);
        upload.check(digests, existing);
        const object: StoredObject = {
          v: FORMAT_VERSION,
          file,
          bytes,
          etag: etagOf(digests.md5),
          modifiedAtMs: Date.now(),
          headers: upload.headers,
          public: upload.public,
        };
        mayBeRecorded = !this.#records.outage;
        await this.#records.put(objectKey(bucket, key), object);
        if (bytes > CHECKED_AT_START_BYTES) this.#checked.add(file);
        if (existing) await discard(join(this.#folder, existing.file));
        return object;
      });
    } catch (error) {
      if (error instanceof WriteError) this.#records.fail(error);
      await discard(incoming);
      // Until the outage ends, a crash could bring back a record whose commit failed, so its file must stay until then.
      if (mayBeRecorded) void this.#records.writable().then(() => discard(path));
      else await discard(path);
      throw error;
    }
  }

  /** An object's version id is the name of its file. If `version` names another file, the object is left alone. */
  delete(bucket: string, key: string, version?: string): Promise<void> {
    return this.#inTurn(bucket, async () => {
      const existing = this.find(bucket, key);
      if (!existing || (version !== undefined && version !== existing.file)) return;
      await this.#records.delete(objectKey(bucket, key));
      await discard(join(this.#folder, existing.file));
    });
  }

  /** The objects under `prefix` whose keys sort after `after`. */
  async list(bucket: string, prefix: string, after: string, limit: number): Promise<[string, StoredObject][]> {
    const within = after.startsWith(prefix);
    if (!within && Buffer.compare(Buffer.from(after), Buffer.from(prefix)) > 0) return [];
    const from = within ? `${after.slice(prefix.length)}\0` : '';
    const found = this.#records.list(objectKey(bucket, prefix), { from, limit });
    return found.map(([rest, record]) => [prefix + rest, parseObject(record)]);
  }

  /** Changes to one bucket's records take turns. Bodies are sent and received outside the turn. */
  #inTurn<T>(bucket: string, action: () => Promise<T>): Promise<T> {
    const result = (this.#turns.get(bucket) ?? Promise.resolve()).then(action, action);
    this.#turns.set(bucket, result);
    return result;
  }
}
