// Looks after the tickets that no worker has taken yet. Their message may have been lost, or nothing may be reading
// their pool's queue.

import type { TicketRow } from '../../engine/tables.ts';
import { ticketKey } from '../../engine/tickets/dispatcher.ts';
import { LONG_POOL } from '../../model/topology.ts';
import type { Services } from '../../runs/services.ts';
import { addressOf } from '../../runs/tickets/reader.ts';

/** A ticket is sent again after `silenceMs`. The wait doubles with each send, up to this many times. */
const MAX_RESEND_DOUBLINGS = 3;

export class UntakenTickets {
  readonly #services: Services;
  readonly #runId: string;
  #resendAll: boolean;
  #longPoolCheckedAtMs = Number.NEGATIVE_INFINITY;

  /**
   * A coordinator may have died between its append and its send, so `afterCrash` sends every untaken ticket again at
   * once.
   */
  constructor(services: Services, runId: string, { afterCrash }: { afterCrash: boolean }) {
    this.#services = services;
    this.#runId = runId;
    this.#resendAll = afterCrash;
  }

  /** The keys of the tickets to send again. A second message is harmless, since only one worker can own a ticket. */
  dueForResend(untaken: TicketRow[], nowMs: number): string[] {
    const { silenceMs } = this.#services.pace;
    // `sentAtMs` may come from another machine's clock. One that is far ahead must not put the resend off.
    const isDue = ({ sentAtMs, sends }: TicketRow): boolean =>
      Math.abs(nowMs - sentAtMs) >= silenceMs * 2 ** Math.min(sends - 1, MAX_RESEND_DOUBLINGS);
    const due = this.#resendAll ? untaken : untaken.filter(isDue);
    this.#resendAll = false;
    return due.map(ticketKey);
  }

  /** The long pool's worker is a CodeBuild job that runs only on demand. If it cannot start, its tickets fail. */
  async startLongPool(untaken: TicketRow[]): Promise<void> {
    const { store, clock, pace } = this.#services;
    const waiting = untaken.filter(({ pool }) => pool === LONG_POOL);
    if (waiting.length === 0 || clock.nowMs() - this.#longPoolCheckedAtMs < pace.heartbeatMs) return;
    this.#longPoolCheckedAtMs = clock.nowMs();
    const { failure } = await store.longPool.ensureRunning(Math.min(...waiting.map((row) => row.firstSentAtMs)));
    if (failure === undefined) return;
    for (const row of waiting)
      await store.tickets.fail(addressOf(this.#runId, row), `The long pool cannot start: ${failure}`);
  }
}
