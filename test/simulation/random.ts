// The simulator's only source of chance.

export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed + 1, 0x85ebca6b) ^ 0x5bd1e995;
  }

  /** Returns a number that is at least 0 and below 1, by passing a Weyl sequence through an integer hash. */
  next(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  /** Returns a separate stream, so that what one part of the simulator draws does not shift what another part gets. */
  fork(): Random {
    return new Random(this.int(0, 2 ** 31));
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  /** Returns a whole number in the range, with both ends included. */
  int(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  /** Every order of magnitude is as likely as any other. */
  span(least: number, most: number): number {
    return Math.round(least * (most / least) ** this.next());
  }

  pick<T>(items: readonly T[]): T {
    return items[this.int(0, items.length - 1)];
  }

  some<T>(items: readonly T[], probability: number): T[] {
    return items.filter(() => this.chance(probability));
  }

  maybe<T>(probability: number, draw: () => T): T | undefined {
    return this.chance(probability) ? draw() : undefined;
  }

  bytes(count: number): Buffer {
    return Buffer.alloc(count).map(() => this.int(0, 255)) as Buffer;
  }
}
