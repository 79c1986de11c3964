// The files that hold the contents of S3 objects: writing one durably, and checking one against its record.
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { type FileHandle, open, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { asWriteError, syncFolder } from '../../disk/files.ts';
import { messageOf } from '../../model/diagnostics.ts';
import { FormatVersion, parseVersioned } from '../../model/formats.ts';
import type { Entry } from '../storage/database.ts';

export const OBJECT_PREFIX = 'object/';
/** Reading every plugin would slow each start, so a larger file is checked when it is first read. */
export const CHECKED_AT_START_BYTES = 4 * 1024 * 1024;

const ObjectSchema = z.object({
  v: FormatVersion,
  file: z.string(),
  bytes: z.int(),
  etag: z.string(),
  modifiedAtMs: z.number(),
  /** The headers that the object was put with and is served with, such as `content-type`. */
  headers: z.record(z.string(), z.string()),
  public: z.boolean(),
});
export type StoredObject = z.infer<typeof ObjectSchema>;

export const parseObject = (record: unknown): StoredObject => parseVersioned(ObjectSchema, 'S3 object record', record);
export const etagOf = (md5: Buffer): string => `"${md5.toString('hex')}"`;

/**
 * Says what is wrong with the file that a record points to, if anything. With `thorough`, even a large file is read.
 */
export function damageOfObject(folder: string, [key, json]: Entry, thorough = false): string | undefined {
  if (!key.startsWith(OBJECT_PREFIX)) return undefined;
  const { file, bytes, etag } = parseObject(JSON.parse(json));
  const path = join(folder, file);
  const subject = `${path}, which holds ${key.slice(OBJECT_PREFIX.length)},`;
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (size !== bytes) return size === undefined ? `${subject} is missing` : `${subject} has ${size} bytes of ${bytes}`;
  if (bytes > CHECKED_AT_START_BYTES && !thorough) return undefined;
  try {
    return etagOf(createHash('md5').update(readFileSync(path)).digest()) === etag ? undefined : `${subject} is altered`;
  } catch (error) {
    return `${subject} cannot be read (${messageOf(error)})`;
  }
}

export async function etagOfFile(content: FileHandle): Promise<string> {
  const md5 = createHash('md5');
  for await (const part of content.createReadStream({ start: 0, autoClose: false, highWaterMark: 2 ** 20 }))
    md5.update(part);
  return etagOf(md5.digest());
}

/** Writes the body to `draft`, and then moves it durably to `path`. Throws a WriteError if the disk is at fault. */
export async function saveBody(
  body: AsyncIterable<Buffer>,
  draft: string,
  path: string,
): Promise<{ bytes: number; sha256: Buffer; md5: Buffer }> {
  const sha256 = createHash('sha256');
  const md5 = createHash('md5');
  let bytes = 0;
  let failure: unknown;
  const attempt = async <T>(write: () => Promise<T> | undefined): Promise<T | undefined> => {
    try {
      return failure ? undefined : await write();
    } catch (error) {
      failure = asWriteError(path, error);
      return undefined;
    }
  };
  const file = await attempt(() => open(draft, 'wx', 0o600));
  try {
    // The body is read to its end even after a failure, so that its sender hears the cause.
    for await (const part of body) {
      sha256.update(part);
      md5.update(part);
      bytes += part.length;
      await attempt(() => file?.writeFile(part));
    }
    await attempt(() => file?.sync());
  } finally {
    await file?.close();
  }
  await attempt(() => rename(draft, path));
  if (failure) throw failure;
  syncFolder(dirname(path));
  return { bytes, sha256: sha256.digest(), md5: md5.digest() };
}
