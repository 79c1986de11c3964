// A coordinator's lease on a run. It only saves work: the journal is what keeps two coordinators apart.
import type { WakeMessage } from '../model/messages.ts';
import { FencedError } from '../runs/journal/journal.ts';
import { every, type Services } from '../runs/services.ts';
import type { RunRecord } from '../store/runs.ts';
import { failureAfter, pauseSecondsAfter } from './failures.ts';
import type { LeaseKeeper } from './lease-keeper.ts';

/** Renewing is also how a coordinator hears of a cancel. */
const RENEW_MS = 1_000;

type LeaseServices = Services & { keeper?: LeaseKeeper };

export class Lease {
  readonly #services: Services;
  readonly #stopRenewing: () => Promise<void>;
  readonly owner: string;
  /** As last read. */
  run: RunRecord;
  lost = false;

  private constructor(services: LeaseServices, run: RunRecord, owner: string) {
    const { store, clock, pace, keeper } = services;
    this.#services = services;
    this.owner = owner;
    this.run = run;
    const stopKeeping = keeper?.({ runId: run.id, owner, cancelled: run.cancel !== undefined });
    const stopRenewing = every(clock, RENEW_MS, async () => {
      const renewed = await store.runs.renewLease(run.id, owner, clock.nowMs() + pace.leaseMs);
      this.lost = !renewed;
      this.run = renewed ?? this.run;
    });
    this.#stopRenewing = () => {
      stopKeeping?.();
      return stopRenewing();
    };
  }

  static async take(services: LeaseServices, run: RunRecord): Promise<Lease | undefined> {
    const { store, clock, pace } = services;
    const owner = clock.randomId();
    const taken = await store.runs.takeLease(run, owner, clock.nowMs(), pace.leaseMs);
    return taken && new Lease(services, taken, owner);
  }

  /** For a run that has ended. */
  drop(): Promise<void> {
    return this.#stopRenewing();
  }

  /** A wake-up that came while the lease was held has been dropped, so the caller must look once more after this. */
  async release(): Promise<string> {
    const { store, clock, pace } = this.#services;
    await this.#stopRenewing();
    const timer = clock.randomId();
    await store.runs.releaseLease(this.run.id, this.owner, {
      timer,
      dueAtMs: clock.nowMs() + pace.silenceMs + pace.leaseMs,
    });
    return timer;
  }

  setTimer(timer: NonNullable<WakeMessage['timer']>): Promise<void> {
    const { store, pace } = this.#services;
    return store.wake(this.run.id, timer, Math.ceil(pace.silenceMs / 1000));
  }

  /**
   * Lets it lapse at once, which the next coordinator counts as a crash, and calls that one after a pause.
   * Being outrun by another coordinator shows that the run moves on, so the counts start afresh.
   */
  async abandon(error: unknown): Promise<void> {
    const { store } = this.#services;
    await this.#stopRenewing();
    const failure = error instanceof FencedError ? undefined : failureAfter(this.run, error);
    await store.runs.abandonLease(this.run.id, this.owner, { crashes: failure ? this.run.crashes : 0, failure });
    await store.wake(this.run.id, undefined, failure && pauseSecondsAfter(failure));
  }
}
