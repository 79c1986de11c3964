// The tickets that a worker outside Lambda has in hand, and when that worker should end.
import pLimit, { type LimitFunction } from 'p-limit';
import type { Clock } from '../runs/services.ts';

export interface PoolOptions {
  /** How many tickets of steps the worker runs at once. It runs half as many sessions besides, and at least two. */
  concurrency: number;
  /** The worker ends after this long without a ticket. Absent, it waits for ever. */
  idleSeconds?: number;
  /** Once this aborts, the worker takes no more tickets, and ends when those in progress are done. */
  drain: AbortSignal;
}

export class Shift {
  readonly #working = new Set<Promise<void>>();
  readonly #clock: Clock;
  readonly #options: PoolOptions;
  readonly #sessionSlots: LimitFunction;
  /** How many of the tickets in hand are sessions, whether they run or wait to. */
  #sessions = 0;
  #onRoom = (): void => {};
  #activeAtMs: number;

  constructor(clock: Clock, options: PoolOptions) {
    this.#clock = clock;
    this.#options = options;
    this.#sessionSlots = pLimit(Math.max(2, Math.floor(options.concurrency / 2)));
    this.#activeAtMs = clock.nowMs();
  }

  get isIdle(): boolean {
    return this.#working.size === 0;
  }

  /** The worker should take no more tickets. */
  get isOver(): boolean {
    const { drain, idleSeconds = Number.POSITIVE_INFINITY } = this.#options;
    return drain.aborted || (this.isIdle && this.#clock.nowMs() - this.#activeAtMs >= idleSeconds * 1000);
  }

  get hasRoom(): boolean {
    return this.#working.size - this.#sessions < this.#options.concurrency;
  }

  async room(): Promise<void> {
    while (!this.hasRoom) {
      await new Promise<void>((resolve) => {
        this.#onRoom = resolve;
      });
    }
  }

  /**
   * A ticket in hand calls this when it turns out to be a session. A session waits for steps that may need this very
   * worker, so it gives up its room among the tickets, and waits only for other sessions.
   */
  async runSession(session: () => Promise<void>): Promise<void> {
    this.#sessions++;
    this.#onRoom();
    try {
      await this.#sessionSlots(session);
    } finally {
      this.#sessions--;
    }
  }

  /** `work` must not reject. */
  add(work: Promise<void>): void {
    const watched: Promise<void> = work.finally(() => {
      this.#working.delete(watched);
      this.#activeAtMs = this.#clock.nowMs();
      this.#onRoom();
    });
    this.#working.add(watched);
  }

  async ended(): Promise<void> {
    await Promise.all(this.#working);
  }
}
