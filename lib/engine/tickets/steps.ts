// The way in which the engine's parts send a step. It chooses the pool, and holds the step back while its provider is
// being checked. The result comes back later, through `Engine.#deliver`, to the part that the step's `owner` names.
import { packageOf } from '../../model/names.ts';
import type { Step } from '../../model/steps.ts';
import type { PassContext } from '../pass.ts';
import type { ProviderChecks } from '../resource/provider-checks.ts';
import type { StepOwner, StepRow } from '../tables.ts';
import type { Dispatcher } from './dispatcher.ts';
import { readingPool } from './pools.ts';

interface Parts {
  pass: PassContext;
  dispatcher: Dispatcher;
  providerChecks: ProviderChecks;
}

/** What decides where a step runs. A resource's record has all three fields. */
interface Subject {
  /** A resource type or a function. */
  type: string;
  provider?: string;
  /** The resource's `pool` option. */
  pool?: string;
}

export class Steps {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  send(row: StepRow): void {
    const { id, isHeld } = this.#parts.dispatcher.add(row);
    if (isHeld) this.#admit(id);
  }

  /** Sends a step that changes nothing. */
  sendQuery(owner: StepOwner, { type, provider, pool }: Subject, step: Step): void {
    const { pools } = this.#parts.pass.inputs;
    this.send({ step, owner, pool: readingPool(pools, type, pool), package: packageOf(type), provider });
  }

  /** Call this after a provider check has ended, and after a recovery. */
  readmitUnsent(): void {
    for (const id of this.#parts.dispatcher.unsent()) this.#admit(id);
  }

  #admit(id: string): void {
    const { pass, dispatcher, providerChecks } = this.#parts;
    dispatcher.admit(id, providerChecks.clearanceFor(pass.tables.steps.require(id)));
  }
}
