// Tracks how long the service has had nothing to do, so that an idle server can stop.

export class Activity {
  #inProgress = 0;
  // The monotonic clock does not jump when a laptop wakes.
  #lastAtMs = performance.now();

  /** Notes that some work has begun. Returns a function to call when it has ended. */
  begin(): () => void {
    this.#inProgress++;
    return () => {
      this.#inProgress--;
      this.touch();
    };
  }

  touch(): void {
    this.#lastAtMs = performance.now();
  }

  get idleMs(): number {
    return this.#inProgress > 0 ? 0 : performance.now() - this.#lastAtMs;
  }
}
