// The order in which the stacks of several projects run. It is decided one stack at a time, because a preview may show
// that a program now reads a stack which it did not read when it was last deployed.
export class Order {
  readonly #after = new Map<string, Set<string>>();
  readonly #previewed = new Set<string>();

  /** `reads` gives the stacks that each stack reads. In reverse, as for a destroy, readers come first. */
  constructor(reads: Map<string, Set<string>>, { reverse = false } = {}) {
    for (const [reader, read] of reads) {
      for (const stack of read) {
        if (reverse) this.#add(stack, reader);
        else this.#add(reader, stack);
      }
    }
  }

  /** Takes in what a preview has read. Only a whole one shows what the program no longer reads. */
  learn(stack: string, reads: Set<string>, { isWhole }: { isWhole: boolean }): void {
    this.#previewed.add(stack);
    if (isWhole) this.#after.delete(stack);
    for (const read of reads) this.#add(stack, read);
  }

  #add(stack: string, after: string): void {
    this.#after.set(stack, (this.#after.get(stack) ?? new Set<string>()).add(after));
  }

  /** All that comes before a stack, directly or through others, with the nearest first. */
  above(stack: string): Set<string> {
    const found = new Set(this.#after.get(stack));
    for (const each of found) for (const next of this.#after.get(each) ?? []) found.add(next);
    found.delete(stack);
    return found;
  }

  /**
   * Stacks that read each other wait only until each has been previewed, since the branch may have turned a reference
   * round. So some pending stack never has to wait.
   */
  mustWait(stack: string, pending: string[]): boolean {
    const above = this.above(stack);
    const isInDoubt = (other: string): boolean => this.#previewed.has(stack) && !this.#previewed.has(other);
    return pending.some((other) => above.has(other) && (isInDoubt(other) || !this.above(other).has(stack)));
  }
}
