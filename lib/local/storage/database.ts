// The SQLite database that holds local mode's records. SQLite makes each commit atomic and durable, but it does not
// notice every changed byte, and it mistakes a damaged log for a shorter one. So each record has a checksum, the
// database keeps the sum of the checksums, and the number of commits is also kept in a file beside the database.
import { closeSync, existsSync, fsyncSync, openSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { makeFolder, saveFile, syncFolder, WriteError, writing } from '../../disk/files.ts';
import { plural } from '../../display/text.ts';
import { messageOf, UserError } from '../../model/diagnostics.ts';

/** A key and its record, as JSON. */
export type Entry = [key: string, json: string];

/** The keys from `from` up to but not including `below`, in byte order. */
export interface Range {
  from: Buffer;
  below: Buffer;
}

interface Row {
  key: Uint8Array;
  json: string;
  checksum: number;
}

interface SqliteError {
  errcode?: number;
  sqliteExtendedCode?: number;
  systemErrno?: number;
}

const SQLITE = { ERROR: 1, BUSY: 5, CORRUPT: 11, FULL: 13, NOTADB: 26, IOERR_READ: 266 };
const SCHEMA = `
  CREATE TABLE records (key BLOB PRIMARY KEY, checksum INTEGER NOT NULL, json TEXT NOT NULL);
  CREATE TABLE totals (commits INTEGER NOT NULL, checksums INTEGER NOT NULL);
  INSERT INTO totals VALUES (0, 0);`;
/** On macOS only `fullfsync` empties the drive's own cache. */
const DURABLE = 'PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;';
const INSERT = 'INSERT INTO records (key, checksum, json) VALUES (?, ?, ?)';
const COUNT_DIGITS = 16;

const fileIn = (folder: string): string => join(folder, 'records.db');
const countIn = (folder: string): string => join(folder, 'commits');
const countText = (commits: number): string => `${String(commits).padStart(COUNT_DIGITS, '0')}\n`;
const checksumOf = (key: Uint8Array, json: string): number => crc32(json, crc32(key));
const add = (sum: number, checksum: number): number => (sum + checksum) >>> 0;
const codeOf = (error: unknown): number => ((error as SqliteError).errcode ?? 0) & 0xff;
const isIntact = ({ key, json, checksum }: Row): boolean =>
  key instanceof Uint8Array && typeof json === 'string' && checksumOf(key, json) === checksum;
const entryOf = ({ key, json }: Row): Entry => [Buffer.from(key).toString(), json];

function writeError(path: string, error: unknown): UserError {
  if (error instanceof UserError) return error;
  if (codeOf(error) === SQLITE.FULL) return new WriteError(path, { code: 'ENOSPC', errno: -28 });
  const { systemErrno } = error as SqliteError;
  return new WriteError(
    path,
    systemErrno ? Object.assign(new Error(messageOf(error)), { errno: -systemErrno }) : error,
  );
}

/**
 * Locks `path` against other processes, until the returned function is called or this process ends. Returns undefined
 * if another process has the lock.
 */
export function tryLock(path: string): (() => void) | undefined {
  const lock = new DatabaseSync(path);
  try {
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return () => lock.close();
  } catch (error) {
    lock.close();
    if (codeOf(error) === SQLITE.BUSY) return undefined;
    throw writeError(path, error);
  }
}

/** Makes a database in a new folder. If this throws or is cut off, the folder must be thrown away. */
export async function createDatabase(folder: string, entries: AsyncIterable<Entry> | Iterable<Entry>): Promise<void> {
  makeFolder(folder, 0o700);
  let db: DatabaseSyncInstance | undefined;
  try {
    db = new DatabaseSync(fileIn(folder));
    db.exec(`PRAGMA journal_mode = MEMORY; ${DURABLE} BEGIN; ${SCHEMA}`);
    const insert = db.prepare(INSERT);
    let sum = 0;
    for await (const [key, json] of entries) {
      const checksum = checksumOf(Buffer.from(key), json);
      insert.run(Buffer.from(key), checksum, json);
      sum = add(sum, checksum);
    }
    db.exec(`UPDATE totals SET checksums = ${sum}; COMMIT; PRAGMA journal_mode = WAL`);
  } catch (error) {
    throw writeError(fileIn(folder), error);
  } finally {
    db?.close();
  }
  saveFile(countIn(folder), countText(0));
}

function acknowledgedCommits(folder: string, damage: string[]): number {
  try {
    const text = readFileSync(countIn(folder), 'latin1');
    if (text === countText(Number.parseInt(text, 10))) return Number(text);
    damage.push(`${countIn(folder)} does not hold a number`);
  } catch (error) {
    damage.push(
      `${countIn(folder)} ${existsSync(countIn(folder)) ? `cannot be read (${messageOf(error)})` : 'is missing'}`,
    );
  }
  return 0;
}

/** Gives every intact record, and describes whatever is damaged in `damage`. The database is not changed. */
export function* readDatabase(folder: string, damage: string[]): Generator<Entry> {
  const path = fileIn(folder);
  const acknowledged = acknowledgedCommits(folder, damage);
  const note = (error: unknown): void => {
    // An error in the middle of a scan comes with no code.
    const isDamage =
      [0, SQLITE.ERROR, SQLITE.CORRUPT, SQLITE.NOTADB].includes(codeOf(error)) ||
      (error as SqliteError).sqliteExtendedCode === SQLITE.IOERR_READ;
    // Even a reader needs some disk space, and a full disk must not be reported as damage.
    if (!isDamage) throw writeError(path, error);
    damage.push(`${path} cannot be read whole (${messageOf(error)})`);
  };
  if (!existsSync(path)) return void damage.push(`${path} is missing`);
  const db = new DatabaseSync(path, { readOnly: true });
  try {
    let [sum, altered] = [0, 0];
    const seen = new Set<string>();
    // A damaged page ends a scan, so the records behind it are then read from the other end.
    for (const order of ['ASC', 'DESC']) {
      try {
        for (const row of db.prepare(`SELECT * FROM records ORDER BY rowid ${order}`).iterate() as Iterable<Row>) {
          const entry = isIntact(row) && entryOf(row);
          if (!entry) altered++;
          if (!entry || seen.has(entry[0])) continue;
          seen.add(entry[0]);
          sum = add(sum, row.checksum);
          yield entry;
        }
        break;
      } catch (error) {
        note(error);
      }
    }
    const totals = db.prepare('SELECT * FROM totals').get();
    if (altered > 0) damage.push(`${path} has ${plural(altered, 'altered record')}`);
    else if (totals?.checksums !== sum) damage.push(`${path} does not hold the records that were written to it`);
    else if (totals.commits < acknowledged)
      damage.push(`${path} and its log lack the last ${plural(acknowledged - totals.commits, 'commit')}`);
    else if (db.prepare('PRAGMA integrity_check(1)').get().integrity_check !== 'ok')
      damage.push(`${path} fails SQLite's integrity check`);
  } catch (error) {
    note(error);
  } finally {
    db.close();
  }
}

export class Database {
  readonly path: string;
  readonly #db: DatabaseSyncInstance;
  readonly #count: number;
  readonly #statements = new Map<string, StatementSyncInstance>();
  #commits = 0;

  constructor(readonly folder: string) {
    this.path = fileIn(folder);
    this.#db = this.#attempt(() => new DatabaseSync(this.path));
    this.#attempt(() => this.#db.exec(DURABLE));
    // A process that was killed may have left a commit that can be read but is not yet on the disk.
    this.commit([]);
    this.checkpoint();
    syncFolder(folder);
    this.#count = writing(countIn(folder), () => openSync(countIn(folder), 'r+'));
  }

  get(key: string): string | undefined {
    const row: Row | undefined = this.#sql('SELECT * FROM records WHERE key = ?').get(Buffer.from(key));
    return row && this.#checked(row)[1];
  }

  range({ from, below }: Range, limit: number, reverse = false): Entry[] {
    const query = `SELECT * FROM records WHERE key >= ? AND key < ? ORDER BY key ${reverse ? 'DESC' : ''} LIMIT ?`;
    return this.#sql(query)
      .all(from, below, Number.isFinite(limit) ? limit : -1)
      .map((row: Row) => this.#checked(row));
  }

  /** All of the changes are on the disk when this returns. A change with no `json` deletes its key. */
  commit(changes: { key: string; json?: string }[]): void {
    this.#attempt(() => {
      if (this.#db.isTransaction) this.#db.exec('ROLLBACK');
      try {
        this.#db.exec('BEGIN IMMEDIATE');
        let { commits, checksums } = this.#sql('SELECT * FROM totals').get();
        for (const change of changes) {
          const key = Buffer.from(change.key);
          const [old] = this.#sql('DELETE FROM records WHERE key = ? RETURNING checksum').all(key);
          checksums = add(checksums, -(old?.checksum ?? 0));
          if (change.json === undefined) continue;
          const checksum = checksumOf(key, change.json);
          this.#sql(INSERT).run(key, checksum, change.json);
          checksums = add(checksums, checksum);
        }
        this.#sql('UPDATE totals SET commits = ?, checksums = ?').run(++commits, checksums);
        this.#db.exec('COMMIT');
        this.#commits = commits;
      } finally {
        if (this.#db.isTransaction) this.#db.exec('ROLLBACK');
      }
    });
  }

  /**
   * Writes the number of commits to its file. The write follows the commit and needs no sync: after a power cut the
   * number may be too low, which is harmless, but it can never be too high.
   */
  noteCommits(): void {
    writing(countIn(this.folder), () => writeSync(this.#count, countText(this.#commits), 0));
  }

  /** Moves the log into the database's main file, and gives its space back. */
  checkpoint(): void {
    this.#attempt(() => this.#db.exec('PRAGMA wal_checkpoint(TRUNCATE)'));
  }

  close(): void {
    try {
      fsyncSync(this.#count);
      this.checkpoint();
    } catch {
      // Nothing is lost: every commit is in the log, where the next start finds it.
    }
    closeSync(this.#count);
    this.#db.close();
  }

  #attempt<T>(write: () => T): T {
    try {
      return write();
    } catch (error) {
      throw writeError(this.path, error);
    }
  }

  #sql(text: string): StatementSyncInstance {
    const statement = this.#statements.get(text) ?? this.#db.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }

  #checked(row: Row): Entry {
    if (!isIntact(row)) throw new UserError(`${this.path} has an altered record`, 'Restart local mode to check it.');
    return entryOf(row);
  }
}
