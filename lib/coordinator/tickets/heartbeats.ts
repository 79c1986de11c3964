// Finds the workers that have gone silent. A heartbeat is a counter in the ticket's record, which the worker raises
// with every write. The coordinator times how long it stands still, so the clocks of two machines are never compared.

import type { TicketRow } from '../../engine/tables.ts';
import { ticketKey } from '../../engine/tickets/dispatcher.ts';
import type { WakeMessage } from '../../model/messages.ts';
import type { Services } from '../../runs/services.ts';

export type Beats = NonNullable<WakeMessage['timer']>['beats'];

export class Heartbeats {
  readonly #services: Services;
  /** By ticket: its newest beat, and when this coordinator first saw that beat. */
  readonly #seen = new Map<string, { beat: number | undefined; sinceMs: number }>();

  /** `fromTimer` are the beats in the timer that started this turn. Its delay was a whole `silenceMs`. */
  constructor(services: Services, fromTimer: Beats) {
    this.#services = services;
    for (const { beat, ...ticket } of fromTimer)
      this.#seen.set(ticketKey(ticket), { beat, sinceMs: Number.NEGATIVE_INFINITY });
  }

  /** Whether the ticket has had this same beat for so long that its worker is to be taken for dead. */
  hasStoodStill(row: TicketRow, beat: number | undefined, readAtMs: number): boolean {
    const seen = this.#seen.get(ticketKey(row));
    return beat !== undefined && beat === seen?.beat && readAtMs - seen.sinceMs >= this.#services.pace.silenceMs;
  }

  note(row: TicketRow, beat: number | undefined): void {
    const key = ticketKey(row);
    if (beat !== this.#seen.get(key)?.beat) this.#seen.set(key, { beat, sinceMs: this.#services.clock.nowMs() });
  }

  lastSeen(rows: TicketRow[]): Beats {
    return rows.flatMap(({ pool, ticket }) => {
      const beat = this.#seen.get(ticketKey({ pool, ticket }))?.beat;
      return beat === undefined ? [] : [{ pool, ticket, beat }];
    });
  }
}
