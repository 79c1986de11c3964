// Hashes files. A provider can be over a gigabyte, so a big file's hash is remembered until the file may have changed.
import { createHash } from 'node:crypto';
import { type BigIntStats, createReadStream, readFileSync, statSync } from 'node:fs';
import { mkdir, readFile, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { replaceFile } from '../disk/folders.ts';
import { sha256Of } from '../encoding/hashes.ts';
import { FORMAT_VERSION, FormatVersion } from '../model/formats.ts';
import { Sha256Schema } from '../model/names.ts';

const REMEMBER_FROM_BYTES = 1024 * 1024;
/**
 * The coarsest clock of any file system. A file that changed less than one tick ago could change again with no change
 * to its times, so its hash is not remembered.
 */
const CLOCK_TICK_MS = 2000;

const NoteSchema = z.object({ v: FormatVersion, stamp: z.string(), sha256: Sha256Schema });

export type HashFile = (path: string) => Promise<string>;

export async function hashFile(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path, { highWaterMark: 1024 * 1024 })) hash.update(chunk);
  return hash.digest('hex');
}

// No program can set ctime, so the stamp shows a write even if the size and mtime are put back.
const stampOf = (file: BigIntStats): string => [file.dev, file.ino, file.size, file.mtimeNs, file.ctimeNs].join(':');

/** A note goes by the file's inode, so it still holds once the file's folder has been moved into place. */
const noteOf = (notes: string, file: BigIntStats): string => join(notes, String(file.ino));

async function writeNote(notes: string, file: BigIntStats, sha256: string): Promise<void> {
  const text = JSON.stringify({ v: FORMAT_VERSION, stamp: stampOf(file), sha256 });
  await mkdir(notes, { recursive: true })
    .then(() => replaceFile(noteOf(notes, file), text))
    .catch(() => undefined);
}

/**
 * Like `hashFile`, but keeps a note of each big file's hash in the folder `notes`. The notes only save time, so a
 * failure to read or write one is ignored.
 */
export function rememberingHasher(notes: string): HashFile {
  return async (path) => {
    // An interpreter has a thousand small files, and a trip to another thread for each costs more than its hash.
    const before = statSync(path, { bigint: true });
    if (before.size < REMEMBER_FROM_BYTES) return sha256Of(readFileSync(path));
    const note = await readFile(noteOf(notes, before), 'utf8')
      .then((text) => NoteSchema.parse(JSON.parse(text)))
      .catch(() => undefined);
    if (note?.stamp === stampOf(before)) return note.sha256;

    const settled = Date.now() - Number(before.ctimeMs) > CLOCK_TICK_MS;
    const sha256 = await hashFile(path);
    if (settled) await writeNote(notes, before, sha256);
    return sha256;
  };
}

/**
 * Like `hash`, but leaves notes for `rememberingHasher`. It is only for files that this process has just written, in a
 * folder of its own. Such a file is dated back, so that even a write within the same tick of the clock changes its stamp.
 */
export function notingNewFiles(notes: string, hash: HashFile): HashFile {
  return async (path) => {
    const sha256 = await hash(path);
    const { size, mtimeMs } = statSync(path);
    if (size < REMEMBER_FROM_BYTES) return sha256;
    const earlier = new Date(mtimeMs - 2 * CLOCK_TICK_MS);
    await utimes(path, earlier, earlier).then(
      async () => writeNote(notes, await stat(path, { bigint: true }), sha256),
      () => undefined,
    );
    return sha256;
  };
}
