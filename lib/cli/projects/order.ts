// The order in which the stacks of several projects run. It is decided one stack at a time, because a preview may show
// that a program now reads a stack which it did not read when it was last deployed.
export class Order {
  readonly #after: Map<string, Set<string>>;

  /** `reads` gives the stacks that each stack reads. In reverse, as for a destroy, readers come first. */
  constructor(reads: Map<string, Set<string>>, { reverse = false } = {}) {
    this.#after = new Map();
    for (const [reader, read] of reads) {
      for (const stack of read) {
        if (reverse) this.add(stack, reader);
        else this.add(reader, stack);
      }
    }
  }

  add(stack: string, after: string): void {
    this.#after.set(stack, (this.#after.get(stack) ?? new Set<string>()).add(after));
  }

  /** All that comes before a stack, directly or through others, with the nearest first. */
  above(stack: string): Set<string> {
    const found = new Set(this.#after.get(stack));
    for (const each of found) for (const next of this.#after.get(each) ?? []) found.add(next);
    found.delete(stack);
    return found;
  }

  /** Stacks that read each other do not wait for each other. So some pending stack never has to wait. */
  mustWait(stack: string, pending: string[]): boolean {
    const above = this.above(stack);
    return pending.some((other) => above.has(other) && !this.above(other).has(stack));
  }
}
