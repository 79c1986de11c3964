// What the coordinator, the worker and the sweeper are given to work with.

import { randomUUID } from 'node:crypto';
import type { Pace } from '../model/limits.ts';
import type { Store } from '../store/store.ts';

export type Metric = 'RunsFinished' | 'RunsFailed' | 'Steps' | 'StepsFailed';

export interface Observer {
  /** Never given a value from a program or a provider. */
  log(level: 'info' | 'warn' | 'error', message: string, fields: { runId: string } & Record<string, unknown>): void;
  count(metrics: Partial<Record<Metric, number>>): void;
}

export interface Services {
  store: Store;
  clock: Clock;
  pace: Pace;
  observer: Observer;
}

/** How long the invocation has left. Infinite outside Lambda. */
export type RemainingMs = () => number;

/** Runs `tick` at an interval until the returned function is called. That call waits for a tick in progress. */
export function every(clock: Clock, intervalMs: number, tick: () => Promise<void> | void): () => Promise<void> {
  const done = new AbortController();
  const loop = (async (): Promise<void> => {
    for (await clock.sleep(intervalMs, done.signal); !done.signal.aborted; await clock.sleep(intervalMs, done.signal)) {
      try {
        await tick();
      } catch {
        // The next tick tries again.
      }
    }
  })();
  return () => {
    done.abort('stopped');
    return loop;
  };
}

// Time and chance, passed in so that the simulator can own them.

export interface Clock {
  /** May disagree with other machines' clocks, so safety never rests on comparing the two. */
  nowMs(): number;
  /** Returns early, without throwing, once `signal` aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
  randomId(): string;
}

/** Most sleeps are cut short, and Node's own would build an error with a stack trace each time. */
function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    if (signal?.aborted) wake();
    else signal?.addEventListener('abort', wake);
  });
}

export const systemClock: Clock = {
  nowMs: Date.now,
  sleep,
  randomId: randomUUID,
};
