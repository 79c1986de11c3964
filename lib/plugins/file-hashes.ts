// Hashes files. A provider can be over a gigabyte, so a big file's hash is remembered until the file may have changed.
import { createHash } from 'node:crypto';
import { type BigIntStats, createReadStream } from 'node:fs';
import { mkdir, readFile, realpath, stat } from 'node:fs/promises';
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

/**
 * Like `hashFile`, but keeps a note of each big file's hash in the folder `notes`. The notes only save time, so a
 * failure to read or write one is ignored.
 */
export function rememberingHasher(notes: string): HashFile {
  return async (path) => {
    const before = await stat(path, { bigint: true });
    if (before.size < REMEMBER_FROM_BYTES) return hashFile(path);
    const notePath = join(notes, sha256Of(await realpath(path)));
    const note = await readFile(notePath, 'utf8')
      .then((text) => NoteSchema.parse(JSON.parse(text)))
      .catch(() => undefined);
    if (note?.stamp === stampOf(before)) return note.sha256;

    const settled = Date.now() - Number(before.ctimeMs) > CLOCK_TICK_MS;
    const sha256 = await hashFile(path);
    if (settled) {
      await mkdir(notes, { recursive: true })
        .then(() => replaceFile(notePath, JSON.stringify({ v: FORMAT_VERSION, stamp: stampOf(before), sha256 })))
        .catch(() => undefined);
    }
    return sha256;
  };
}
