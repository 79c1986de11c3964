// Ends a run that the engine keeps failing on, without the engine. It waits for the calls in flight and decides
// nothing. What they did is found by the next run: it reads again what was updated or deleted, and adopts each
// create from its ticket, as it does when a worker reports late.
import type { RunResult } from '../model/runs.ts';
import { type Delivery, Dispatcher, type Ticket, type TicketNews, ticketKey } from './dispatch.ts';
import { keepInDoubt, markChangedProviders } from './doubts.ts';
import type { Decider, Decision, News } from './engine.ts';
import type { Ledger } from './ledger.ts';
import { type RunInputs, Scope } from './scope.ts';
import { ONLY, openTables, type Status, type TicketRow } from './tables.ts';
import { OpenTask } from './tasks.ts';

export class Salvage implements Decider {
  readonly #scope: Scope;
  readonly #dispatcher: Dispatcher;
  /** The steps of the ticket being heard whose creates have results. */
  #reported: string[] = [];

  constructor(inputs: RunInputs, ledger: Ledger) {
    this.#scope = new Scope(inputs, openTables(ledger));
    this.#dispatcher = new Dispatcher(this.#scope, (delivery) => this.#deliver(delivery));
  }

  get status(): Status | undefined {
    return this.#scope.tables.status.get(ONLY);
  }

  openTickets(): TicketRow[] {
    return this.#scope.tables.tickets.entries().map(([, ticket]) => ticket);
  }

  describeTicket(ticket: TicketRow): Ticket {
    return this.#dispatcher.describe(ticket);
  }

  advance({ nowMs, tickets = [], diagnostics = [] }: News): Decision {
    const scope = this.#scope;
    scope.nowMs = nowMs;
    for (const diagnostic of diagnostics) scope.report(diagnostic);
    if (scope.status.stop !== 'failed') scope.update({ stop: 'failed' });
    for (const news of tickets) this.#hear(news);
    this.#dispatcher.dropQueued();
    if (scope.tables.tickets.size === 0) {
      markChangedProviders(scope);
      const { counts } = scope.status;
      const result: RunResult = { status: 'failed', atMs: nowMs, counts, changed: true };
      scope.update({ result });
    }
    return { tickets: [], events: scope.events.splice(0) };
  }

  #hear(news: TicketNews): void {
    const { abandoned } = this.#scope.tables;
    const key = ticketKey(news);
    this.#reported = [...(abandoned.get(key)?.steps ?? [])];
    this.#dispatcher.receive(news);
    const steps = [...new Set([...this.#reported, ...(abandoned.get(key)?.steps ?? [])])];
    if (steps.length > 0) abandoned.set(key, { pool: news.pool, ticket: news.ticket, steps });
  }

  #deliver({ step, row: { owner }, claim, outcome }: Delivery): void {
    if (claim?.operation !== 'create' || owner.kind !== 'task' || outcome.status === 'skipped') return;
    if (outcome.status === 'failed' && !outcome.partial) return;
    keepInDoubt(this.#scope, new OpenTask(this.#scope, owner.urn), claim);
    this.#reported.push(step);
  }
}
