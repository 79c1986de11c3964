// Checks that a program which was started again registers what it registered before.

import { hashOfJson } from '../encoding/hashes.ts';
import type { Diagnostic } from '../model/diagnostics.ts';
import type { Goal } from '../model/goal.ts';
import { displayUrn, parseUrn, type Urn } from '../model/names.ts';
import type { Digest, Question, Recap } from '../model/sessions.ts';
import { own, reveal, type Value } from '../model/values.ts';

export type Registration = Extract<Question, { kind: 'register' }>;

const LIKELY_CAUSE =
  "A program is started again when it outlives its function's time limit or is cut off, and must then register the " +
  'same resources. The likely cause is the time, a random number, a file that it wrote or a network call. Take such ' +
  'a value from config, an invoke or a resource. What was done so far is recorded, and nothing was deleted for it.';

/**
 * Hashes each input and option of a goal. Dependencies are left out, because which children a component has at the
 * moment when another resource waits for it is a matter of timing.
 */
export function digestOf({ inputs, options, provider, readId, custom }: Goal): Digest {
  const parts = [
    ...Object.entries(inputs).map(([name, value]) => [`input ${name}`, value]),
    ...Object.entries({ ...options, provider, id: readId, custom }).map(([name, value]) => [`option ${name}`, value]),
  ] as [string, Value | undefined][];
  return Object.fromEntries(
    parts.flatMap(([name, value]) => (value === undefined ? [] : [[name, hashOfJson(reveal(value)).slice(0, 12)]])),
  );
}

const divergence = (summary: string, goal?: Goal): Diagnostic => ({
  severity: 'error',
  summary,
  detail: LIKELY_CAUSE,
  urn: goal?.urn,
  range: goal?.range,
});

export class Replay {
  /** The resources of earlier sessions that have not been registered again yet, by type. */
  readonly #missing = new Map<string, Map<Urn, Digest>>();
  /**
   * New resources that are held back, by type. Each might be a missing resource under another name, which would then be
   * created twice.
   */
  readonly #held = new Map<string, Registration[]>();

  constructor({ asked }: Recap) {
    for (const { key, digest } of asked) {
      if (!digest) continue;
      const { type } = parseUrn(key);
      this.#missing.set(type, (this.#missing.get(type) ?? new Map()).set(key, digest));
    }
  }

  get isHolding(): boolean {
    return this.#held.size > 0;
  }

  /** Gives the registrations that may now go to the engine, or an error that says how this one differs from before. */
  admit(registration: Registration): Registration[] | Diagnostic {
    const { goal, digest } = registration;
    const missing = this.#missing.get(goal.type);
    if (!missing) return [registration];
    const before = missing.get(goal.urn);
    const held = this.#held.get(goal.type) ?? [];
    if (!before) {
      this.#held.set(goal.type, held);
      held.push(registration);
      return [];
    }
    const changed = Object.keys({ ...before, ...digest }).filter((name) => own(before, name) !== own(digest, name));
    if (changed.length > 0) return divergence(`On replay the program gave it another ${changed.join(', ')}`, goal);
    missing.delete(goal.urn);
    if (missing.size > 0) return [];
    this.#missing.delete(goal.type);
    this.#held.delete(goal.type);
    return held;
  }

  /**
   * Reports a resource that was not registered again, if there is any. Call this once the program has come as far as it
   * will.
   */
  shortfall(): Diagnostic | undefined {
    const instead = [...this.#held.values()][0]?.[0]?.goal;
    const [missing] = (instead ? this.#missing.get(instead.type) : [...this.#missing.values()][0])?.keys() ?? [];
    if (missing === undefined) return undefined;
    const summary = instead
      ? `On replay the program registered ${displayUrn(instead.urn)}, and not ${displayUrn(missing)} as before`
      : `On replay the program did not register ${displayUrn(missing)} again`;
    return divergence(summary, instead);
  }
}
