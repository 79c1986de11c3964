// A run's journal as one coordinator sees it: folded into a ledger on the way in, and sealed on the way out.
import { gzipSync } from 'node:zlib';
import { z } from 'zod';
import { type Change, ChangeSchema, Ledger } from '../../engine/ledger.ts';
import type { RunEvent } from '../../model/events.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../../model/formats.ts';
import { INLINE_BYTES } from '../../model/limits.ts';
import type { Cipher } from '../../secrets/cipher.ts';
import { type RunEnd, RunEndSchema, type RunRecord } from '../../store/runs.ts';
import type { Store } from '../../store/store.ts';
import { EVENT_PAGE_BYTES } from './event-pages.ts';

const BodySchema = z.object({
  v: FormatVersion,
  changes: z.array(ChangeSchema),
  /** Which of the run's coordinators wrote it. */
  hop: z.int(),
  end: RunEndSchema.optional(),
});

/** Another coordinator has written the position that this one was about to. */
export class FencedError extends Error {}

export class RunJournal {
  readonly ledger = new Ledger();
  readonly #store: Store;
  readonly #cipher: Cipher;
  readonly #runId: string;
  readonly #hop: number;
  #position = 0;
  #snapshotBytes = 0;
  #tailBytes = 0;
  #lastHop = 0;
  /** Set by the last entry. */
  end: RunEnd | undefined;

  private constructor(store: Store, cipher: Cipher, run: RunRecord) {
    this.#store = store;
    this.#cipher = cipher;
    this.#runId = run.id;
    this.#hop = run.hops;
  }

  /** Reads one snapshot and the entries after it. */
  static async load(store: Store, cipher: Cipher, run: RunRecord): Promise<RunJournal> {
    const journal = new RunJournal(store, cipher, run);
    const snapshot = run.snapshot && (await store.journal.getSnapshot(run.id, run.snapshot));
    if (run.snapshot && snapshot) {
      journal.#position = run.snapshot;
      journal.#snapshotBytes = snapshot.length;
      journal.#fold(snapshot, 'snapshot');
    }
    for await (const entry of store.journal.read(run.id, journal.#position)) {
      const sealed = await store.journal.bytesOf(entry.body);
      journal.#fold(sealed, 'entry');
      journal.#tailBytes += sealed.length;
      journal.#position++;
    }
    return journal;
  }

  get length(): number {
    return this.#position;
  }

  get isEmpty(): boolean {
    return this.#position === 0;
  }

  /** How many coordinators have taken the run up since one last got it any further. */
  get idleHops(): number {
    return this.#hop - this.#lastHop;
  }

  /** Writes what has changed in the ledger since the last entry, if anything has. */
  async append(writer: string, events: RunEvent[], end?: RunEnd): Promise<void> {
    const changes = this.ledger.takeChanges();
    if (changes.length === 0 && events.length === 0 && !end) return;
    const body = this.#seal(changes, 'entry', end);
    const text = Buffer.from(JSON.stringify(events));
    const parts = events.length > 0 ? { body, events: gzipSync(text, { level: 1 }) } : { body };
    const tooBigForAPage = text.length > EVENT_PAGE_BYTES;
    if (!(await this.#store.journal.append(this.#runId, this.#position, writer, parts, tooBigForAPage))) {
      throw new FencedError(`another coordinator wrote entry ${this.#position}`);
    }
    this.#position++;
    this.#tailBytes += body.length;
    this.end = end;
  }

  /** Call only right after an append. Writing one only when the tail outgrows the last keeps the work linear. */
  async snapshotIfDue(): Promise<void> {
    if (this.end || this.#tailBytes <= Math.max(this.#snapshotBytes, INLINE_BYTES)) return;
    const sealed = this.#seal(this.ledger.snapshot(), 'snapshot');
    await this.#store.journal.putSnapshot(this.#runId, this.#position, sealed);
    await this.#store.runs.noteSnapshot(this.#runId, this.#position);
    this.#snapshotBytes = sealed.length;
    this.#tailBytes = 0;
  }

  #seal(changes: Change[], kind: string, end?: RunEnd): Uint8Array {
    return this.#cipher.seal(
      { v: FORMAT_VERSION, changes, hop: this.#hop, end },
      `${this.#runId}/${kind}/${this.#position}`,
    );
  }

  #fold(sealed: Uint8Array, kind: string): void {
    const document = this.#cipher.unseal(sealed, `${this.#runId}/${kind}/${this.#position}`);
    const { changes, hop, end } = parseVersioned(BodySchema, `journal ${kind}`, document);
    this.ledger.fold(changes);
    this.#lastHop = hop;
    this.end = end;
  }
}
