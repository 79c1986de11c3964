// A run's journal, as one reader or coordinator sees it. Each entry holds the rows of the ledger that one decision
// changed, sealed with the stack's key, and beside them the events that clients page through. Loading folds the entries
// into a ledger and never decides anything again.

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
  /** The number of the coordinator's turn that wrote the entry. */
  hop: z.int(),
  end: RunEndSchema.optional(),
});

type Kind = 'entry' | 'snapshot';

/** Another coordinator has already written the position that this one tried to. This one must stop. */
export class FencedError extends Error {}

/** `RunJournal.load` makes one. */
export class RunJournal {
  readonly ledger = new Ledger();
  readonly #store: Store;
  readonly #cipher: Cipher;
  readonly #runId: string;
  readonly #hop: number;
  #position = 0;
  #snapshotBytes = 0;
  /** The size of the entries since the last snapshot. */
  #tailBytes = 0;
  #lastHop = 0;
  /** Present once the run has ended. Only the last entry has one. */
  end: RunEnd | undefined;

  constructor(store: Store, cipher: Cipher, run: RunRecord) {
    this.#store = store;
    this.#cipher = cipher;
    this.#runId = run.id;
    this.#hop = run.hops;
  }

  /** Reads the newest snapshot and the entries after it. */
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

  /** How many turns have begun since the one that wrote the last entry that was loaded. */
  get idleHops(): number {
    return this.#hop - this.#lastHop;
  }

  /**
   * Appends the ledger's changes since the last entry, unless there is nothing to write. Throws a FencedError if the
   * position is taken. `writer` lets a repeated write recognise its own entry.
   */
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

  /**
   * Call this only right after an append, when the ledger and the journal agree. A snapshot is written only once the
   * entries since the last one have outgrown it, which keeps the total work linear.
   */
  async snapshotIfDue(): Promise<void> {
    if (this.end || this.#tailBytes <= Math.max(this.#snapshotBytes, INLINE_BYTES)) return;
    const sealed = this.#seal(this.ledger.snapshot(), 'snapshot');
    await this.#store.journal.putSnapshot(this.#runId, this.#position, sealed);
    await this.#store.runs.noteSnapshot(this.#runId, this.#position);
    this.#snapshotBytes = sealed.length;
    this.#tailBytes = 0;
  }

  #seal(changes: Change[], kind: Kind, end?: RunEnd): Uint8Array {
    return this.#cipher.seal(
      { v: FORMAT_VERSION, changes, hop: this.#hop, end },
      `${this.#runId}/${kind}/${this.#position}`,
    );
  }

  #fold(sealed: Uint8Array, kind: Kind): void {
    const document = this.#cipher.unseal(sealed, `${this.#runId}/${kind}/${this.#position}`);
    const { changes, hop, end } = parseVersioned(BodySchema, `journal ${kind}`, document);
    this.ledger.fold(changes);
    this.#lastHop = hop;
    this.end = end;
  }
}
