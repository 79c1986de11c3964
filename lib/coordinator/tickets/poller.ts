// One round over the tickets that a run has out. Each job of the round has a file of its own:
//
//   heartbeats.ts   finds the workers that have gone silent, whose tickets are closed here
//   news.ts         reads what workers have written since the last round
//   builtin.ts      performs the tickets that no worker gets
//   untaken.ts      looks after the tickets that no worker has taken yet
//   long-pool.ts    has the relay deliver the long pool's tickets, and renew their credentials
//   crowding.ts     finds the tickets whose workers other runs are waiting for

import type { Decider, News } from '../../engine/engine.ts';
import type { LedgerTable } from '../../engine/ledger.ts';
import type { TicketRow } from '../../engine/tables.ts';
import { type TicketNews, ticketKey } from '../../engine/tickets/dispatcher.ts';
import { BUILTIN_POOL } from '../../engine/tickets/pools.ts';
import { addressOf } from '../../runs/tickets/reader.ts';
import { type TicketRecord, takesSteps } from '../../store/tickets.ts';
import type { CoordinatorServices, Turn } from '../context.ts';
import { performBuiltinTicket } from './builtin.ts';
import { Crowding } from './crowding.ts';
import { type Beats, Heartbeats } from './heartbeats.ts';
import { LongPoolTickets } from './long-pool.ts';
import { NewsReader } from './news.ts';
import { UntakenTickets } from './untaken.ts';

export type Polled = Required<Pick<News, 'tickets' | 'resend' | 'ready' | 'wanted'>>;

export class TicketPoller {
  readonly #services: CoordinatorServices;
  readonly #open: Turn;
  readonly #engine: Decider;
  readonly #heartbeats: Heartbeats;
  readonly #reader: NewsReader;
  readonly #untaken: UntakenTickets;
  readonly #crowding: Crowding;
  readonly longPool: LongPoolTickets;
  /** By key: the records of the tickets that took steps in the last round. */
  readonly takers = new Map<string, TicketRecord>();

  constructor(services: CoordinatorServices, turn: Turn, engine: Decider, keys: LedgerTable<string>) {
    const { run, wake } = turn;
    this.#services = services;
    this.#open = turn;
    this.#engine = engine;
    this.#heartbeats = new Heartbeats(services, wake.timer?.beats ?? []);
    this.#reader = new NewsReader(services.store, run.id, keys);
    this.#crowding = new Crowding(services, run.id);
    this.longPool = new LongPoolTickets(services, run.id, keys);
    this.#untaken = new UntakenTickets(services, {
      afterCrash: run.crashes > 0 && engine.status !== undefined,
    });
  }

  async poll(): Promise<Polled> {
    const { store, clock } = this.#services;
    const out = this.#engine.ticketsOut();
    const queued = out.filter(({ pool }) => pool !== BUILTIN_POOL);
    const builtin = out.filter(({ pool }) => pool === BUILTIN_POOL);
    const readAtMs = clock.nowMs();
    const records = await store.tickets.getMany(queued.map((row) => addressOf(this.#open.run.id, row)));
    const news = await Promise.all([
      ...queued.map((row, index) => this.#closeIfDueAndRead(row, records[index], readAtMs)),
      ...builtin.map((row) => performBuiltinTicket(store, this.#open, this.#engine, row)),
    ]);
    // A ticket has no record until a worker writes to it. A run that is stopping has just closed all such tickets.
    const isUntaken = (row: TicketRow, index: number): boolean => !records[index] && row.takenAtMs === undefined;
    const untaken = this.#engine.status?.stop ? [] : queued.filter(isUntaken);
    const resend = this.#untaken.dueForResend(untaken, readAtMs);
    // A ticket that is due to be sent again may lack its payload, or have one whose links are old.
    await this.longPool.deliver(untaken, resend);
    await this.#crowding.complainIfLong(untaken);
    const ready: string[] = [];
    this.takers.clear();
    for (const [index, row] of queued.entries()) {
      const [record, key, added] = [records[index], ticketKey(row), row.added ?? 0];
      if (!record || !takesSteps(record) || this.#engine.status?.stop) continue;
      this.takers.set(key, record);
      if (record.added === added) ready.push(key);
      // The last coordinator has journalled an addition, and has died before it could make it.
      else if (record.added < added) resend.push(key);
    }
    const tickets = news.filter((each) => each !== undefined);
    const wanted = tickets.length > 0 ? await this.#crowding.ticketsToYield(queued) : [];
    return { tickets, resend, ready, wanted };
  }

  /** The heartbeats of the tickets as last read, for the timer that ends a turn. */
  beats(): Beats {
    return this.#heartbeats.lastSeen(this.#engine.ticketsOut());
  }

  /** After a failure, a session that has begun stays for the hooks that are still due. A cancel ends it all the same. */
  #isStopped({ line }: TicketRow): boolean {
    const { stop, owesHooks } = this.#engine.status ?? {};
    const { lease, recourse } = this.#open;
    return stop !== undefined && !(owesHooks && line && !lease.run.cancel && recourse === 'go on');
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
    const mustClose = (seemsSilent || this.#isStopped(row)) && !read?.closed;
    const record = mustClose ? await tickets.close(address) : read;
    if (!record) return undefined;
    this.#heartbeats.note(row, record.beat);
    const news = await this.#reader.read(row, record, { silent: seemsSilent && record.beat === read?.beat });
    await this.longPool.renewIfDue(row, record);
    if (news?.garbled) await tickets.close(address);
    return news;
  }
}
