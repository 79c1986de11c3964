// Ends a run that the engine keeps failing on, without using the engine. It waits for the calls in flight and decides
// nothing. The next run finds out what those calls did: it reads again what was updated or deleted, and adopts each
// create from its ticket, as it does when a worker reports late.
import type { Decider, Decision, News } from './engine.ts';
import type { Ledger } from './ledger.ts';
import { PassContext, type RunInputs } from './pass.ts';
import { keepInDoubt, markChangedProviders, recordInDoubt } from './resource/doubts.ts';
import { ONLY, openTables, type Status, type TicketRow } from './tables.ts';
import { type Delivery, Dispatcher, type Ticket, type TicketNews, ticketKey } from './tickets/dispatcher.ts';

export class Salvage implements Decider {
  readonly #pass: PassContext;
  readonly #dispatcher: Dispatcher;

  constructor(inputs: RunInputs, ledger: Ledger) {
    this.#pass = new PassContext(inputs, openTables(ledger));
    this.#dispatcher = new Dispatcher(this.#pass);
  }

  get status(): Status | undefined {
    return this.#pass.tables.status.get(ONLY);
  }

  readonly hasQueuedSteps = false;

  ticketsOut(): TicketRow[] {
    return this.#pass.tables.tickets.entries().map(([, ticket]) => ticket);
  }

  describeTicket(ticket: TicketRow): Ticket {
    return this.#dispatcher.describe(ticket);
  }

  advance({ nowMs, tickets = [], diagnostics = [] }: News): Decision {
    const pass = this.#pass;
    pass.nowMs = nowMs;
    for (const diagnostic of diagnostics) pass.report(diagnostic);
    // Even a run that was cancelled counts as failed now.
    if (pass.status.stop !== 'failed' || pass.status.owesHooks)
      pass.setStatus({ stop: 'failed', owesHooks: undefined });
    for (const news of tickets) this.#receive(news);
    for (const delivery of this.#dispatcher.skipQueued()) this.#doubtIfCreated(delivery);
    if (pass.tables.tickets.size === 0) {
      markChangedProviders(pass);
      pass.setStatus({ result: { status: 'failed', atMs: nowMs, counts: pass.status.counts, changed: true } });
    }
    return { tickets: [], events: pass.events.splice(0) };
  }

  /** Marks the ticket as abandoned for each create that it reports, so that the next run reads those results. */
  #receive(news: TicketNews): void {
    const abandonedSteps = (): string[] => this.#pass.tables.abandoned.get(ticketKey(news))?.steps ?? [];
    const creates = new Set(abandonedSteps());
    for (const delivery of this.#dispatcher.receive(news))
      if (this.#doubtIfCreated(delivery)) creates.add(delivery.step);
    for (const step of abandonedSteps()) creates.add(step);
    if (creates.size > 0) this.#dispatcher.abandon(news, [...creates]);
  }

  /** Returns whether the step may have made a resource. */
  #doubtIfCreated({ row, claim, outcome }: Delivery): boolean {
    if (!claim || outcome.status === 'skipped' || (outcome.status === 'failed' && !outcome.partial)) return false;
    const resource = recordInDoubt(this.#pass, row, claim);
    if (resource) keepInDoubt(this.#pass, resource, claim);
    return resource !== undefined;
  }
}
