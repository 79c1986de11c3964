// The records of all the stand-ins: table items, queued messages, rules and the index of S3 objects.
// A write is on the disk before its promise resolves, and before any read can see it.
import { EventEmitter, once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writing } from '../../disk/files.ts';
import { UserError } from '../../model/diagnostics.ts';
import { Database, type Range } from './database.ts';

const RECOVERY_MS = 500;
/** A disk with less room than this would fail again at once. */
const PROBE_BYTES = 1024 * 1024;
const SCAN_PAGE = 32;

interface Write {
  key: string;
  json?: string;
  resolve(): void;
  reject(error: unknown): void;
}

/** Returns the smallest key that sorts after this one. */
export const justAfter = (key: string): Buffer => Buffer.from(`${key}\0`);

export class Records {
  /** Why writes are being refused. It is set from a failed write until the disk takes writes again. */
  outage: UserError | undefined;
  #waiting: Write[] = [];
  #recovery: NodeJS.Timeout | undefined;
  #isClosed = false;
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #database: Database;
  readonly #report: (news: string) => void;

  constructor(database: Database, report: (news: string) => void) {
    this.#database = database;
    this.#report = report;
  }

  /** `report` is called when an outage begins and when it ends. */
  static open(folder: string, report: (news: string) => void = () => undefined): Records {
    return new Records(new Database(folder), report);
  }

  get(key: string): unknown {
    const json = this.#database.get(key);
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** Lists the records whose keys start with `prefix`, in byte order. Each comes with the rest of its key. */
  list(prefix: string, { from = '', limit = Number.POSITIVE_INFINITY } = {}): [string, unknown][] {
    // No UTF-8 text holds the byte 255, so every key with the prefix sorts below this bound.
    const range = { from: Buffer.from(prefix + from), below: Buffer.concat([Buffer.from(prefix), Buffer.of(255)]) };
    return this.#database.range(range, limit).map(([key, json]) => [key.slice(prefix.length), JSON.parse(json)]);
  }

  /** Reads a page at a time, so a caller that stops early pays for little more than it took. */
  *scan(range: Range, limit: number, reverse: boolean): Generator<unknown> {
    for (let [rest, left] = [range, limit]; left > 0; left -= SCAN_PAGE) {
      const page = this.#database.range(rest, Math.min(left, SCAN_PAGE), reverse);
      for (const [, json] of page) yield JSON.parse(json);
      const last = page[SCAN_PAGE - 1]?.[0];
      if (last === undefined) return;
      rest = reverse ? { ...rest, below: Buffer.from(last) } : { ...rest, from: justAfter(last) };
    }
  }

  put(key: string, record: object): Promise<void> {
    return this.#write(key, JSON.stringify(record));
  }

  delete(key: string): Promise<void> {
    return this.#write(key, undefined);
  }

  /** Begins an outage, because a write to the data folder has failed. Returns the error to refuse with. */
  fail(error: unknown): UserError {
    if (this.outage) return this.outage;
    const cause = error instanceof UserError ? error.diagnostics[0]?.summary : String(error);
    this.outage = new UserError(
      `${cause}. Local mode takes no changes for now, and goes on by itself once that disk has room and works`,
    );
    this.#report(this.outage.message);
    if (!this.#isClosed) this.#recovery = setInterval(() => this.recover(), RECOVERY_MS).unref();
    return this.outage;
  }

  /** Ends the outage if the disk takes writes again. */
  recover(): void {
    if (!this.outage) return;
    const probe = join(this.#database.folder, 'probe');
    try {
      try {
        writing(probe, () => writeFileSync(probe, Buffer.alloc(PROBE_BYTES, 1), { flush: true }));
      } finally {
        rmSync(probe, { force: true });
      }
      // This overwrites whatever the failed commit left in the log, so that no crash can bring it back.
      this.#database.commit([]);
      this.#database.checkpoint();
      this.#database.noteCommits();
    } catch {
      return;
    }
    clearInterval(this.#recovery);
    this.outage = undefined;
    this.#report('Local mode can write again.');
    this.#events.emit('recovered');
  }

  /** Resolves once there is no outage, or `stop` aborts. */
  async writable(stop?: AbortSignal): Promise<void> {
    if (this.outage) await once(this.#events, 'recovered', { signal: stop }).catch(() => undefined);
  }

  close(): void {
    this.#commit();
    this.#isClosed = true;
    clearInterval(this.#recovery);
    this.#database.close();
  }

  /** The writes that arrive in one turn of the event loop, or during the sync before it, share one commit. */
  #write(key: string, json: string | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#isClosed) throw new Error('The records are closed');
      if (this.#waiting.push({ key, json, resolve, reject }) === 1) setImmediate(() => this.#commit());
    });
  }

  #commit(): void {
    const writes = this.#waiting.splice(0);
    if (writes.length === 0) return;
    try {
      if (this.outage) throw this.outage;
      this.#database.commit(writes);
      for (const { resolve } of writes) resolve();
      // The writes are on the disk by now, and their promises stay resolved even if this fails.
      this.#database.noteCommits();
    } catch (error) {
      const outage = this.fail(error);
      for (const { reject } of writes) reject(outage);
    }
  }
}
