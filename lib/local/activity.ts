// Knows how long the service has had nothing to do.

export class Activity {
  #inProgress = 0;
  // The monotonic clock does not jump when a laptop wakes.
  #lastAtMs = performance.now();

  /** Returns what to call when the work has ended. */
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
