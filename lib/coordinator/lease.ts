// A coordinator's lease on a run. The lease only saves work, by keeping other coordinators from starting a turn. Safety
// does not rest on it: if two coordinators do work on one run, the conditional append to the journal stops one of them.

import type { WakeMessage } from '../model/messages.ts';
import { FencedError } from '../runs/journal/journal.ts';
import { every, type Services } from '../runs/services.ts';
import type { RunRecord } from '../store/runs.ts';
import { failureAfter, pauseSecondsAfter } from './failures.ts';
import type { LeaseKeeper } from './lease-keeper.ts';

/** A renewal returns the run's record, so this is also how soon a coordinator hears of a cancel. */
const RENEW_MS = 1_000;

type LeaseServices = Services & { keeper?: LeaseKeeper };

/** `Lease.take` makes one. It renews itself until `drop`, `release` or `abandon` is called. */
export class Lease {
  readonly #services: Services;
  readonly #stopRenewing: () => Promise<void>;
  readonly owner: string;
  /** The run's record as of the last renewal. */
  run: RunRecord;
  /** Another coordinator has taken the lease. */
  lost = false;

  constructor(services: LeaseServices, run: RunRecord, owner: string) {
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

  /** Undefined if another coordinator holds the lease. */
  static async take(services: LeaseServices, run: RunRecord): Promise<Lease | undefined> {
    const { store, clock, pace } = services;
    const owner = clock.randomId();
    const taken = await store.runs.takeLease(run, owner, clock.nowMs(), pace.leaseMs);
    return taken && new Lease(services, taken, owner);
  }

  /** Stops renewing, and writes nothing. This is for a run that has ended, whose lease no longer matters. */
  drop(): Promise<void> {
    return this.#stopRenewing();
  }

  /**
   * Frees the lease at the end of a turn, and returns the id for `setTimer`. Wake-ups that came while the lease was
   * held have been dropped, so the caller must look for news once more after this.
   */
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

  /** Sends the delayed wake-up by which a later turn finds the workers that have gone silent. */
  setTimer(timer: NonNullable<WakeMessage['timer']>): Promise<void> {
    const { store, pace } = this.#services;
    return store.wake(this.run.id, timer, Math.ceil(pace.silenceMs / 1000));
  }

  /**
   * Ends a turn that has failed. The lease lapses at once, which the next coordinator counts as a crash, and that
   * coordinator is woken after a pause. A FencedError means that another coordinator has moved the run on, so it resets
   * the counts of failures and crashes.
   */
  async abandon(error: unknown): Promise<void> {
    const { store } = this.#services;
    await this.#stopRenewing();
    const failure = error instanceof FencedError ? undefined : failureAfter(this.run, error);
    await store.runs.abandonLease(this.run.id, this.owner, { crashes: failure ? this.run.crashes : 0, failure });
    await store.wake(this.run.id, undefined, failure && pauseSecondsAfter(failure));
  }
}
