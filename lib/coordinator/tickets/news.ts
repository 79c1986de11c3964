// Turns a ticket's record into news for the engine: the claims, results and letters that neither the journal nor this
// turn has had yet, and whether the ticket still takes steps. Nothing here writes.

import type { LedgerTable } from '../../engine/ledger.ts';
import type { TicketRow } from '../../engine/tables.ts';
import { type TicketNews, ticketKey } from '../../engine/tickets/dispatcher.ts';
import { SessionLetterSchema } from '../../model/sessions.ts';
import { addressOf, isGarbled, poolCipher, readChunks, readLetters } from '../../runs/tickets/reader.ts';
import type { Store } from '../../store/store.ts';
import { type TicketRecord, takesSteps } from '../../store/tickets.ts';

/** Whether the engine's row has yet to learn that the ticket takes steps, or that it no longer does. */
function isNewsToEngine({ open, takenAtMs, added = 0, latest = [] }: TicketRow, record: TicketRecord): boolean {
  if (takesSteps(record)) return open === true && takenAtMs === undefined;
  return open === true || (record.added < added && latest.length > 0);
}

export class NewsReader {
  readonly #store: Store;
  readonly #runId: string;
  readonly #keys: LedgerTable<string>;
  /** By ticket: the last chunk that has been read, and whether the ticket was closed by then, or took steps. */
  readonly #seen = new Map<string, { lastChunk: number; closed: boolean; open?: boolean }>();

  constructor(store: Store, runId: string, keys: LedgerTable<string>) {
    this.#store = store;
    this.#runId = runId;
    this.#keys = keys;
  }

  /** Undefined if nothing is new. News that is `garbled` reports the ticket as closed, so the caller must close it. */
  async read(row: TicketRow, record: TicketRecord, { silent }: { silent: boolean }): Promise<TicketNews | undefined> {
    const seen = this.#seen.get(ticketKey(row)) ?? { lastChunk: row.heard ?? 0, closed: false };
    this.#seen.set(ticketKey(row), seen);
    const unread = [...record.chunks.keys()].filter((number) => number > seen.lastChunk);
    const letters = await this.#letters(row, record);
    const open = takesSteps(record);
    const standsAsItDid = record.closed === seen.closed && (open === seen.open || !isNewsToEngine(row, record));
    if (unread.length === 0 && letters?.length === 0 && !silent && standsAsItDid) return undefined;
    const ticket = { address: addressOf(this.#runId, row), wrappedKey: this.#keys.require(row.pool), record };
    const written = await readChunks(this.#store, ticket, unread);
    Object.assign(seen, { lastChunk: Math.max(seen.lastChunk, ...unread), closed: record.closed, open });
    const garbled = written.garbled || !letters;
    return {
      pool: row.pool,
      ticket: row.ticket,
      claims: written.claims,
      // If one of a session's letters is lost, its result must not count: the program would seem to have ended with
      // fewer resources.
      results: letters ? written.results : [],
      lastChunk: seen.lastChunk,
      open: open && !garbled,
      added: record.added,
      garbled,
      letters,
      closed: record.closed || garbled,
      silent: silent || garbled,
      failure: record.failure,
    };
  }

  /** A session's new letters, or undefined if one of them cannot be read. Other tickets have none. */
  async #letters(row: TicketRow, record: TicketRecord): Promise<TicketNews['letters']> {
    const store = this.#store;
    const heard = row.line?.heard ?? 0;
    if (record.mail.ask.count <= heard) return [];
    const address = addressOf(this.#runId, row);
    const cipher = await poolCipher(store, address, this.#keys.require(row.pool));
    return readLetters(store, { address, cipher, record }, { side: 'ask', schema: SessionLetterSchema, heard }).catch(
      (error: unknown) => {
        if (!isGarbled(error)) throw error;
        return undefined;
      },
    );
  }
}
