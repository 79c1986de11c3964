// One round over a run's open tickets. Each job of the round has a file of its own:
//
//   heartbeats.ts   finds the workers that have gone silent, whose tickets are closed here
//   news.ts         reads what workers have written since the last round
//   builtin.ts      performs the tickets that no worker gets
//   untaken.ts      looks after the tickets that no worker has taken yet

import type { Decider } from '../../engine/engine.ts';
import type { LedgerTable } from '../../engine/ledger.ts';
import type { TicketRow } from '../../engine/tables.ts';
import type { TicketNews } from '../../engine/tickets/dispatcher.ts';
import { BUILTIN_POOL } from '../../engine/tickets/pools.ts';
import type { Services } from '../../runs/services.ts';
import { addressOf } from '../../runs/tickets/reader.ts';
import type { TicketRecord } from '../../store/tickets.ts';
import type { OpenRun, Turn } from '../context.ts';
import { performBuiltinTicket } from './builtin.ts';
import { type Beats, Heartbeats } from './heartbeats.ts';
import { NewsReader } from './news.ts';
import { UntakenTickets } from './untaken.ts';

export class TicketPoller {
  readonly #services: Services;
  readonly #open: OpenRun;
  readonly #engine: Decider;
  readonly #heartbeats: Heartbeats;
  readonly #reader: NewsReader;
  readonly #untaken: UntakenTickets;

  constructor(services: Services, turn: Turn, engine: Decider, keys: LedgerTable<string>) {
    const { run, wake } = turn;
    this.#services = services;
    this.#open = turn;
    this.#engine = engine;
    this.#heartbeats = new Heartbeats(services, wake.timer?.beats ?? []);
    this.#reader = new NewsReader(services.store, run.id, keys);
    this.#untaken = new UntakenTickets(services, run.id, {
      afterCrash: run.crashes > 0 && engine.status !== undefined,
    });
  }

  /** Returns the news of the tickets that have any, and the keys of the tickets that should be sent again. */
  async poll(): Promise<{ tickets: TicketNews[]; resend: string[] }> {
    const { store, clock } = this.#services;
    const open = this.#engine.openTickets();
    const queued = open.filter(({ pool }) => pool !== BUILTIN_POOL);
    const builtin = open.filter(({ pool }) => pool === BUILTIN_POOL);
    const readAtMs = clock.nowMs();
    const records = await store.tickets.getMany(queued.map((row) => addressOf(this.#open.run.id, row)));
    const news = await Promise.all([
      ...queued.map((row, index) => this.#closeIfDueAndRead(row, records[index], readAtMs)),
      ...builtin.map((row) => performBuiltinTicket(store, this.#open, this.#engine, row)),
    ]);
    // A ticket has no record until a worker writes to it. A run that is stopping has just closed all such tickets.
    const untaken = this.#engine.status?.stop ? [] : queued.filter((_, index) => !records[index]);
    const resend = this.#untaken.dueForResend(untaken, readAtMs);
    await this.#untaken.startLongPool(untaken);
    return { tickets: news.filter((each) => each !== undefined), resend };
  }

  /** The heartbeats of the open tickets as last read, for the timer that ends a turn. */
  beats(): Beats {
    return this.#heartbeats.lastSeen(this.#engine.openTickets());
  }

  /**
   * A closed ticket takes no more claims. A ticket is closed if its worker has gone silent, if the run is stopping, or
   * if its record cannot be read. The worker may write between the read and the close, so the news comes from the
   * record that the close returns, which holds every claim that there will ever be.
   */
  async #closeIfDueAndRead(
    row: TicketRow,
    read: TicketRecord | undefined,
    readAtMs: number,
  ): Promise<TicketNews | undefined> {
    const { tickets } = this.#services.store;
    const address = addressOf(this.#open.run.id, row);
    const seemsSilent = this.#heartbeats.hasStoodStill(row, read?.beat, readAtMs);
    const mustClose = (seemsSilent || this.#engine.status?.stop) && !read?.closed;
    const record = mustClose ? await tickets.close(address) : read;
    if (!record) return undefined;
    this.#heartbeats.note(row, record.beat);
    const news = await this.#reader.read(row, record, { silent: seemsSilent && record.beat === read?.beat });
    if (news?.garbled) await tickets.close(address);
    return news;
  }
}
