// One invocation of a function, or one pool worker: it has a clock of its own, and can be paused, cut off or killed.
import type { Clock } from '../../lib/runs/services.ts';
import type { Timeline } from './timeline.ts';

export const EPOCH_MS = Date.UTC(2030, 0, 1);

export class Machine implements Clock {
  readonly name: string;
  alive = true;
  pausedUntilMs = 0;
  /** Until this time, none of the machine's calls reaches AWS. */
  cutOffUntilMs = 0;
  readonly onDeath: (() => void)[] = [];
  readonly onPause: (() => void)[] = [];
  readonly #timeline: Timeline;
  readonly #skewMs: number;
  readonly #sleepers = new Map<AbortSignal, Set<() => void>>();
  #ids = 0;

  constructor(timeline: Timeline, name: string, skewMs: number) {
    this.#timeline = timeline;
    this.name = name;
    this.#skewMs = skewMs;
  }

  nowMs(): number {
    return EPOCH_MS + this.#timeline.nowMs + this.#skewMs;
  }

  randomId(): string {
    return `${this.name}-${++this.#ids}`;
  }

  sleep(ms: number, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const sleepers = signal && this.#sleepersOn(signal);
      const wake = () => {
        timer.action = undefined;
        sleepers?.delete(wake);
        this.resume(resolve);
      };
      const timer = this.#timeline.after(ms, wake);
      sleepers?.add(wake);
    });
  }

  /** Lets the machine's code go on: now, or once its pause is over. The code of a dead machine never goes on. */
  resume(next: () => void): void {
    const pauseMs = this.pausedUntilMs - this.#timeline.nowMs;
    if (!this.alive) return;
    if (pauseMs > 0) this.#timeline.after(pauseMs, () => this.resume(next));
    else next();
  }

  pause(ms: number): void {
    this.#timeline.trace?.(`${this.name} is paused for ${ms} ms`);
    this.pausedUntilMs = Math.max(this.pausedUntilMs, this.#outage(ms));
    for (const listener of this.onPause) listener();
  }

  cutOff(ms: number): void {
    this.#timeline.trace?.(`${this.name} is cut off for ${ms} ms`);
    this.cutOffUntilMs = Math.max(this.cutOffUntilMs, this.#outage(ms));
  }

  end(how: string): void {
    if (!this.alive) return;
    this.#timeline.trace?.(`${this.name} ${how}`);
    this.alive = false;
    for (const listener of this.onDeath) listener();
  }

  /** Notes an outage that starts now, and returns the time at which it ends. */
  #outage(ms: number): number {
    const timeline = this.#timeline;
    timeline.calmAtMs = Math.max(timeline.calmAtMs, timeline.nowMs + ms);
    return timeline.nowMs + ms;
  }

  #sleepersOn(signal: AbortSignal): Set<() => void> {
    const known = this.#sleepers.get(signal);
    if (known) return known;
    const sleepers = new Set<() => void>();
    this.#sleepers.set(signal, sleepers);
    signal.addEventListener('abort', () => {
      for (const wake of sleepers) wake();
    });
    return sleepers;
  }
}
