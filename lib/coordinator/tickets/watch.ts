// Reads a run's open tickets for the coordinator, and closes those that must stop or have gone silent.
import { type TicketNews, ticketKey } from '../../engine/dispatch.ts';
import type { Decider } from '../../engine/engine.ts';
import type { LedgerTable } from '../../engine/ledger.ts';
import { BUILTIN_POOL } from '../../engine/pools.ts';
import type { TicketRow } from '../../engine/tables.ts';
import type { WakeMessage } from '../../model/messages.ts';
import type { RunRequest } from '../../model/runs.ts';
import { SessionLetterSchema } from '../../model/sessions.ts';
import type { TicketAddress } from '../../model/steps.ts';
import { LONG_POOL } from '../../model/topology.ts';
import type { Services } from '../../runs/services.ts';
import { isGarbled, poolCipher, readChunks, readLetters } from '../../runs/tickets/reader.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { TicketRecord } from '../../store/tickets.ts';
import type { OpenRun } from '../start-engine.ts';
import { performBuiltins } from './builtin.ts';

type Beats = NonNullable<WakeMessage['timer']>['beats'];

/** A ticket that no worker has taken is sent again after the silence, doubled up to this many times. */
const MAX_RESEND_DOUBLINGS = 3;

interface Seen {
  chunks: Set<number>;
  closed: boolean;
  beat?: number;
  /** When that beat was first seen, by this coordinator's own clock. */
  sinceMs: number;
}

export class TicketWatch {
  readonly #services: Services;
  readonly #run: RunRecord;
  readonly #request: RunRequest;
  readonly #engine: Decider;
  readonly #keys: LedgerTable<string>;
  readonly #seen = new Map<string, Seen>();
  /** A coordinator that died may have journalled tickets and never sent them. */
  #resendAll: boolean;
  #longPoolCheckedAtMs = Number.NEGATIVE_INFINITY;

  /** `silent` are heartbeats that were seen at least a whole silence ago. */
  constructor(
    services: Services,
    { run, request }: OpenRun,
    parts: { engine: Decider; keys: LedgerTable<string>; silent: Beats },
  ) {
    this.#services = services;
    this.#run = run;
    this.#request = request;
    this.#engine = parts.engine;
    this.#keys = parts.keys;
    this.#resendAll = run.crashes > 0 && parts.engine.status !== undefined;
    for (const { beat, ...ticket } of parts.silent) {
      this.#seen.set(ticketKey(ticket), { chunks: new Set(), closed: false, beat, sinceMs: Number.NEGATIVE_INFINITY });
    }
  }

  /** The heartbeats of the open tickets, as last read. */
  beats(): Beats {
    return this.#engine.openTickets().flatMap(({ pool, ticket }) => {
      const beat = this.#seen.get(ticketKey({ pool, ticket }))?.beat;
      return beat === undefined ? [] : [{ pool, ticket, beat }];
    });
  }

  async poll(): Promise<{ tickets: TicketNews[]; resend: string[] }> {
    const { store, clock, pace } = this.#services;
    const open = this.#engine.openTickets();
    const remote = open.filter(({ pool }) => pool !== BUILTIN_POOL);
    const readAtMs = clock.nowMs();
    const records = await store.tickets.getMany(remote.map((row) => this.#address(row)));
    const news = await Promise.all([
      ...remote.map((row, index) => this.#examine(row, records[index], readAtMs)),
      ...open.filter(({ pool }) => pool === BUILTIN_POOL).map((row) => this.#performBuiltin(row)),
    ]);
    const untaken = this.#engine.status?.stop ? [] : remote.filter((_, index) => !records[index]);
    const isDue = ({ sentAtMs, sends }: TicketRow): boolean =>
      this.#resendAll ||
      Math.abs(readAtMs - sentAtMs) >= pace.silenceMs * 2 ** Math.min(sends - 1, MAX_RESEND_DOUBLINGS);
    const resend = untaken.filter(isDue).map(ticketKey);
    this.#resendAll = false;
    await this.#startLongPool(untaken.filter(({ pool }) => pool === LONG_POOL));
    return { tickets: news.filter((each) => each !== undefined), resend };
  }

  #address({ pool, ticket }: TicketRow): TicketAddress {
    return { pool, runId: this.#run.id, ticket };
  }

  async #examine(row: TicketRow, read: TicketRecord | undefined, readAtMs: number): Promise<TicketNews | undefined> {
    const { store, clock, pace } = this.#services;
    const address = this.#address(row);
    const seen = this.#seen.get(ticketKey(row)) ?? { chunks: new Set(), closed: false, sinceMs: readAtMs };
    this.#seen.set(ticketKey(row), seen);
    const suspect = read?.beat !== undefined && read.beat === seen.beat && readAtMs - seen.sinceMs >= pace.silenceMs;
    const mustClose = (suspect || this.#engine.status?.stop) && !read?.closed;
    const record = mustClose ? await store.tickets.close(address) : read;
    if (!record) return undefined;
    const silent = suspect && record.beat === seen.beat;
    if (record.beat !== seen.beat) Object.assign(seen, { beat: record.beat, sinceMs: clock.nowMs() });
    const unread = [...record.chunks.keys()].filter((number) => !seen.chunks.has(number));
    const letters = await this.#letters(row, record);
    if (unread.length === 0 && letters?.length === 0 && !silent && record.closed === seen.closed) return undefined;
    const written = await readChunks(store, { address, wrappedKey: this.#keys.require(row.pool), record }, unread);
    // A session's result says nothing without all that it asked before.
    if (!letters) Object.assign(written, { results: [], garbled: true });
    for (const number of unread) seen.chunks.add(number);
    seen.closed = record.closed;
    if (written.garbled) await store.tickets.close(address);
    return {
      pool: row.pool,
      ticket: row.ticket,
      ...written,
      letters,
      closed: record.closed || written.garbled,
      silent: silent || written.garbled,
      failure: record.failure,
    };
  }

  /** Undefined if one of them cannot be read. */
  async #letters(row: TicketRow, record: TicketRecord): Promise<TicketNews['letters']> {
    const { store } = this.#services;
    const heard = row.line?.heard ?? 0;
    if (record.mail.ask.count <= heard) return [];
    const address = this.#address(row);
    const cipher = await poolCipher(store, address, this.#keys.require(row.pool));
    return readLetters(store, { address, cipher, record }, { side: 'ask', schema: SessionLetterSchema, heard }).catch(
      (error: unknown) => {
        if (!isGarbled(error)) throw error;
        return undefined;
      },
    );
  }

  async #performBuiltin(row: TicketRow): Promise<TicketNews> {
    // These change nothing outside the state, so a run that is stopping leaves them undone.
    const steps = this.#engine.status?.stop ? [] : this.#engine.describeTicket(row).steps;
    const done = await performBuiltins(this.#services.store, this.#run.stack, steps, this.#request.expectedOutputs);
    return { pool: row.pool, ticket: row.ticket, ...done, closed: true };
  }

  async #startLongPool(waiting: TicketRow[]): Promise<void> {
    const { store, clock, pace } = this.#services;
    if (waiting.length === 0 || clock.nowMs() - this.#longPoolCheckedAtMs < pace.heartbeatMs) return;
    this.#longPoolCheckedAtMs = clock.nowMs();
    const { failure } = await store.longPool.ensureRunning(Math.min(...waiting.map((row) => row.firstSentAtMs)));
    if (failure === undefined) return;
    for (const row of waiting) await store.tickets.fail(this.#address(row), `The long pool cannot start: ${failure}`);
  }
}
