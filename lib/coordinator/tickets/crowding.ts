// Lets runs take turns at a pool's workers. A ticket keeps its worker for as long as steps are added to it. So
// a run that has long been waiting for a worker says so on the list of active runs, and the others then stop adding to
// their older tickets. Times from different machines are compared here, but only fairness rests on them.

import type { TicketRow } from '../../engine/tables.ts';
import { ticketKey } from '../../engine/tickets/dispatcher.ts';
import type { Services } from '../../runs/services.ts';

export class Crowding {
  readonly #services: Services;
  readonly #runId: string;
  #complainedAtMs = Number.NEGATIVE_INFINITY;
  #askedAtMs = Number.NEGATIVE_INFINITY;

  constructor(services: Services, runId: string) {
    this.#services = services;
    this.#runId = runId;
  }

  /** A waiting run has a turn once in `silenceMs`, so that is the measure of "long" throughout. */
  async complainIfLong(untaken: TicketRow[]): Promise<void> {
    const { store, clock, pace } = this.#services;
    const nowMs = clock.nowMs();
    const pools = untaken.flatMap(({ pool, firstSentAtMs }) =>
      nowMs - firstSentAtMs >= pace.silenceMs / 2 ? pool : [],
    );
    if (pools.length === 0 || nowMs - this.#complainedAtMs < pace.silenceMs / 2) return;
    this.#complainedAtMs = nowMs;
    await store.runs.noteWaitingForWorker(this.#runId, [...new Set(pools)], nowMs);
  }

  /** The keys of the tickets to which nothing more should be added. */
  async ticketsToYield(tickets: TicketRow[]): Promise<string[]> {
    const { store, clock, pace } = this.#services;
    const nowMs = clock.nowMs();
    const old = tickets.filter(({ open, takenAtMs = nowMs }) => open && nowMs - takenAtMs >= pace.silenceMs);
    if (old.length === 0 || nowMs - this.#askedAtMs < pace.heartbeatMs) return [];
    this.#askedAtMs = nowMs;
    const wanted = (await store.runs.active()).flatMap(({ waitingFor, waitingAtMs }) =>
      nowMs - waitingAtMs < 1.5 * pace.silenceMs ? waitingFor : [],
    );
    return old.filter(({ pool }) => wanted.includes(pool)).map(ticketKey);
  }
}
