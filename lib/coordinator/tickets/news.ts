// Turns a ticket's record into news for the engine: the claims, results and letters that this turn has not yet read.
// A new turn reads every chunk again, and the engine ignores what it has already heard. Nothing here writes.

import type { LedgerTable } from '../../engine/ledger.ts';
import type { TicketRow } from '../../engine/tables.ts';
import { type TicketNews, ticketKey } from '../../engine/tickets/dispatcher.ts';
import { SessionLetterSchema } from '../../model/sessions.ts';
import { addressOf, isGarbled, poolCipher, readChunks, readLetters } from '../../runs/tickets/reader.ts';
import type { Store } from '../../store/store.ts';
import type { TicketRecord } from '../../store/tickets.ts';

export class NewsReader {
  readonly #store: Store;
  readonly #runId: string;
  readonly #keys: LedgerTable<string>;
  /** By ticket: the numbers of the chunks that have been read, and whether the ticket was closed by then. */
  readonly #seen = new Map<string, { chunks: Set<number>; closed: boolean }>();

  constructor(store: Store, runId: string, keys: LedgerTable<string>) {
    this.#store = store;
    this.#runId = runId;
    this.#keys = keys;
  }

  /** Undefined if nothing is new. News that is `garbled` reports the ticket as closed, so the caller must close it. */
  async read(row: TicketRow, record: TicketRecord, { silent }: { silent: boolean }): Promise<TicketNews | undefined> {
    const seen = this.#seen.get(ticketKey(row)) ?? { chunks: new Set(), closed: false };
    this.#seen.set(ticketKey(row), seen);
    const unread = [...record.chunks.keys()].filter((number) => !seen.chunks.has(number));
    const letters = await this.#letters(row, record);
    if (unread.length === 0 && letters?.length === 0 && !silent && record.closed === seen.closed) return undefined;
    const ticket = { address: addressOf(this.#runId, row), wrappedKey: this.#keys.require(row.pool), record };
    const written = await readChunks(this.#store, ticket, unread);
    for (const number of unread) seen.chunks.add(number);
    seen.closed = record.closed;
    const garbled = written.garbled || !letters;
    return {
      pool: row.pool,
      ticket: row.ticket,
      claims: written.claims,
      // If one of a session's letters is lost, its result must not count: the program would seem to have ended with
      // fewer resources.
      results: letters ? written.results : [],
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
