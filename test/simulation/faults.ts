// What may go wrong, and how often. Each seed turns on only some kinds, so that rare ones get to meet.
import type { Random } from './random.ts';

/** For each place where faults strike: the chance of a fault there in the mildest seeds, and the kinds of fault. */
const SITES = {
  read: { chance: 0.002, kinds: ['crash', 'error', 'slow', 'pause', 'partition'] },
  write: {
    chance: 0.008,
    kinds: ['crash', 'crash after', 'error', 'unclear', 'resent', 'lands late', 'slow', 'pause', 'partition'],
  },
  message: { chance: 0.03, kinds: ['lost', 'late', 'duplicate', 'dead letter'] },
  query: { chance: 0.006, kinds: ['provider error', 'provider crash', 'slow call'] },
  change: {
    chance: 0.07,
    kinds: ['provider error', 'partial', 'provider crash', 'slow call', 'crash', 'pause', 'partition'],
  },
  pool: { chance: 0.03, kinds: ['pool failure'] },
} as const;

export type Site = keyof typeof SITES;
export type Fault = (typeof SITES)[Site]['kinds'][number];
export const FAULTS = [...new Set(Object.values(SITES).flatMap(({ kinds }) => kinds))] as Fault[];

/** Decides the faults of a scripted scenario. `what` names the call, such as `update r1` or `tickets.update`. */
export type FaultScript = (site: Site, what: string) => Fault | undefined;

/** The only error that production code may meet, unless its run is poisoned. */
export class InjectedError extends Error {
  /** The AWS SDK's errors carry this field. */
  readonly $metadata = {};
}

/** Stands for a bug or a limit, which every retry meets again. */
export class PermanentError extends RangeError {}

/** What a coordinator can never do for a poisoned run. */
export const POISONS = ['send a ticket', 'journal a step', 'journal a resource', 'journal a removal'] as const;
export type Poison = (typeof POISONS)[number];

export class Faults {
  /** How many faults have struck so far. */
  count = 0;
  readonly seen = new Set<Fault>();
  script: FaultScript | undefined;
  readonly #random: Random;
  #kinds: Fault[] = [];
  #strength = 0;
  #skewMs = 0;

  constructor(random: Random) {
    this.#random = random;
  }

  start(): void {
    const random = this.#random;
    this.#kinds = random.some(FAULTS, random.pick([0.25, 0.5, 1]));
    this.#strength = random.pick([1, 2, 4]);
    this.#skewMs = random.pick([0, 0, 2_000, 120_000]);
  }

  /** Stops new faults. The machines' clocks go on disagreeing. */
  stop(): void {
    this.#strength = 0;
    this.script = undefined;
  }

  /** Draws the permanent error, if any, of a run that is submitted now. The error lasts even after the faults stop. */
  poison(): Poison | undefined {
    return this.#random.maybe(this.#strength > 0 ? 0.04 : 0, () => this.#random.pick(POISONS));
  }

  skewMs(): number {
    return this.#random.int(-this.#skewMs, this.#skewMs);
  }

  draw(site: Site, what: string): Fault | undefined {
    const fault = this.script ? this.script(site, what) : this.#byChance(site);
    if (!fault) return undefined;
    this.count++;
    this.seen.add(fault);
    return fault;
  }

  #byChance(site: Site): Fault | undefined {
    const { chance, kinds } = SITES[site];
    if (!this.#random.chance(chance * this.#strength)) return undefined;
    return this.#random.pick(kinds.filter((kind) => this.#kinds.includes(kind)));
  }
}
