// Reads the two LevelDB databases of a data folder in format 1, so that it can be upgraded. LevelDB skips most damage
// and then deletes the evidence, so this code checks the files itself, and lets LevelDB open only copies of them.
import { existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder, saveFile, syncFolder, WriteError, writing } from '../../disk/files.ts';
import { messageOf } from '../../model/diagnostics.ts';
import type { Entry } from './database.ts';

export const LEVELDB_FOLDERS = ['records', 'dynamodb'];

const OWN_FILE = /^(CURRENT|LOCK|LOG(\.old)?|MANIFEST-\d+|\d+\.(log|ldb|dbtmp))$/;
const LOG_BLOCK_BYTES = 32_768;
/** A log record's header holds a checksum, a length and a type. */
const LOG_HEADER_BYTES = 7;
const TABLE_FOOTER_BYTES = 48;
const TABLE_MAGIC = Buffer.from('57fb808b247547db', 'hex');

const CRC32C = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});
const extend = (crc: number, byte: number): number => (CRC32C[(crc ^ byte) & 0xff] as number) ^ (crc >>> 8);
/** LevelDB stores a CRC rotated and offset. */
const masked = (crc: number): number => (((~crc >>> 15) | (~crc << 17)) + 0xa282ead8) >>> 0;

const endOfRecord = (log: Buffer, at: number): number =>
  at + LOG_HEADER_BYTES + (at + LOG_HEADER_BYTES <= log.length ? log.readUInt16LE(at + 4) : 0);

function isRecord(log: Buffer, at: number, end = endOfRecord(log, at)): boolean {
  const type = log[at + 6] ?? 0;
  if (type < 1 || type > 4 || end > log.length) return false;
  return masked(log.subarray(at + 6, end).reduce(extend, -1)) === log.readUInt32LE(at);
}

/** Returns the offset of the first damage in a log. A last record that a crash cut short does not count as damage. */
function damageInLog(log: Buffer): number | undefined {
  let at = 0;
  while (isRecord(log, at)) {
    at = endOfRecord(log, at);
    const left = LOG_BLOCK_BYTES - (at % LOG_BLOCK_BYTES);
    if (left < LOG_HEADER_BYTES) at += left;
  }
  // After a power cut, zeros may stand for what was not written.
  const written = log.findLastIndex((byte) => byte !== 0) + 1;
  if (at >= written) return undefined;
  // A record that is whole up to the end of the file has had its length altered.
  if (endOfRecord(log, at) <= written || isRecord(log, at, log.length)) return at;
  for (let later = at + 1; later < written; later++) if (isRecord(log, later)) return at;
  return undefined;
}

/**
 * Returns the offset of the first damaged block. A table is a sequence of blocks, each ending in a type and a checksum.
 * A table with no footer was never finished, and does not count as damaged.
 */
function damageInTable(table: Buffer): number | undefined {
  if (!table.subarray(-TABLE_MAGIC.length).equals(TABLE_MAGIC)) return undefined;
  const end = table.length - TABLE_FOOTER_BYTES;
  let [block, crc] = [0, -1];
  for (let at = 0; at + 4 < end; at++) {
    const byte = table[at] as number;
    crc = extend(crc, byte);
    if (byte > 1 || masked(crc) !== table.readUInt32LE(at + 1)) continue;
    at += 4;
    [block, crc] = [at + 1, -1];
  }
  return block === end ? undefined : block;
}

const filesOf = (path: string): string[] =>
  existsSync(path) ? readdirSync(path).filter((name) => OWN_FILE.test(name)) : [];

function checkFile(path: string, name: string): string | undefined {
  const bytes = readFileSync(path);
  if (name.startsWith('LOG'))
    return /dropping \d+ bytes/.test(bytes.toString())
      ? `${path} says that an earlier start dropped records`
      : undefined;
  const at = name.endsWith('.ldb') ? damageInTable(bytes) : damageInLog(bytes);
  return at === undefined ? undefined : `${path} is damaged from byte ${at}`;
}

/** Returns a function that releases the lock, or undefined if a server of an earlier release is using the folder. */
export async function lockLevelDbs(folder: string, scratch: string): Promise<(() => Promise<void>) | undefined> {
  if (!existsSync(join(folder, 'records'))) return async () => undefined;
  const { ClassicLevel } = await import('classic-level');
  // An empty LevelDB that shares the lock file takes the lock without opening the real one.
  const path = join(scratch, 'lock');
  writing(path, () => {
    makeFolder(path, 0o700);
    symlinkSync(join(folder, 'records', 'LOCK'), join(path, 'LOCK'));
  });
  const level = new ClassicLevel(path);
  try {
    await level.open();
    return () => level.close();
  } catch (error) {
    const cause = (error as Error).cause as NodeJS.ErrnoException | undefined;
    if (cause?.code === 'LEVEL_LOCKED') return undefined;
    throw cause ?? error;
  }
}

export function copyLevelDb(from: string, to: string): void {
  writing(to, () => {
    makeFolder(to, 0o700);
    // The lock file is not copied, because closing any descriptor of it would release the lock.
    for (const name of filesOf(from)) if (name !== 'LOCK') saveFile(join(to, name), readFileSync(join(from, name)));
  });
}

async function* readLevelDb(path: string, copy: string, damage: string[]): AsyncGenerator<Entry> {
  const names = filesOf(path);
  if (!names.some((name) => name.endsWith('.log'))) damage.push(`${path} has lost its log`);
  for (const name of names.filter((each) => /^(LOG|MANIFEST)|\.(log|ldb)$/.test(each))) {
    const problem = checkFile(join(path, name), name);
    if (problem) damage.push(problem);
  }
  copyLevelDb(path, copy);
  const { ClassicLevel } = await import('classic-level');
  const read = async function* (): AsyncGenerator<Entry> {
    const level = new ClassicLevel(copy, { createIfMissing: false });
    try {
      await level.open();
      yield* level.iterator();
    } finally {
      await level.close();
    }
  };
  let last = Buffer.of();
  for (const isRepaired of [false, true]) {
    try {
      if (isRepaired) await ClassicLevel.repair(copy);
      for await (const entry of read()) {
        if (Buffer.from(entry[0]).compare(last) <= 0) continue;
        last = Buffer.from(entry[0]);
        yield entry;
      }
      return;
    } catch (error) {
      const cause = messageOf((error as Error).cause ?? error);
      if (/no space|quota|too large/i.test(cause)) throw new WriteError(copy, new Error(cause));
      if (!isRepaired) damage.push(`${path} cannot be read whole (${cause.replaceAll(copy, path)})`);
    }
  }
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Gives every record that can be read, and describes whatever is wrong in `damage`. */
export async function* readLevelDbs(folder: string, scratch: string, damage: string[]): AsyncGenerator<Entry> {
  // The folder is new, or its first start was cut off before the service could store anything.
  const isEmpty = (path: string): boolean =>
    filesOf(path).every((name) => !/\.(log|ldb)$/.test(name) || statSync(join(path, name)).size === 0);
  const hasObjects = existsSync(join(folder, 'objects', 'incoming'));
  if (!hasObjects && LEVELDB_FOLDERS.every((name) => isEmpty(join(folder, name)))) return;
  for (const name of LEVELDB_FOLDERS) {
    for await (const entry of readLevelDb(join(folder, name), join(scratch, name), damage)) {
      if (isJson(entry[1])) yield entry;
      else damage.push(`${join(folder, name)} has an altered record`);
    }
  }
}

export const hasLevelDbs = (folder: string): boolean => filesOf(join(folder, 'dynamodb')).length > 0;

/** Deletes only LevelDB's own files, so a folder of the same name that holds something else stays. */
export function removeLevelDbs(folder: string): void {
  for (const path of LEVELDB_FOLDERS.map((name) => join(folder, name)).filter(existsSync)) {
    for (const name of filesOf(path)) rmSync(join(path, name));
    if (readdirSync(path).length === 0) rmSync(path, { recursive: true });
    else syncFolder(path);
  }
  syncFolder(folder);
}
