// The engine's list of jobs. A part of the engine never calls a part above it, and never waits. It leaves a job here,
// to be done next or once something has happened, and `Engine.#perform` has a case for each kind of job.
//
// The agenda is not stored. After a recovery, `Engine.#recover` builds it again from the ledger.

import type { Urn } from '../model/names.ts';
import type { InvokeRequest } from '../model/program.ts';
import type { RunResult } from '../model/runs.ts';
import type { Planned, StepResult } from '../model/steps.ts';
import type { HookJob, Slot } from './tables.ts';

export type Job =
  | HookJob
  /** Start a waiting task, if nothing holds it up any more. */
  | { kind: 'start-task'; urn: Urn }
  /** Go on with a task whose record has been read again. */
  | { kind: 'plan-refreshed'; urn: Urn }
  /** In the cascade of `urn`, find out whether the dependent in `slot` must be deleted first. */
  | { kind: 'examine-dependent'; urn: Urn; slot: Slot }
  /** End the cascade of `urn`, if it has no dependent left to examine. Otherwise its last examination ends it. */
  | { kind: 'conclude-cascade'; urn: Urn }
  /** Go on with the cascade of `urn`, now that the resources behind a barrier have been examined. */
  | { kind: 'leave-barrier'; urn: Urn; barrier: Slot }
  /** Create the replacement of `urn`, if its old resource has been deleted. */
  | { kind: 'create-replacement'; urn: Urn }
  /** Delete the resource in `slot` early, if the plan says so, now that its users are out of the way. */
  | { kind: 'delete-early'; slot: Slot }
  /** Delete the resource in `slot`, which goes first in OpenTofu's order, now that its users are out of the way. */
  | { kind: 'delete-first'; slot: Slot }
  /** Drop the record of a resource that went with the delete of its `deletedWith`. */
  | { kind: 'drop-deleted-with'; slot: Slot }
  /** Send a function call, now that its provider has been answered. */
  | { kind: 'invoke'; request: InvokeRequest }
  /** Give the program the answer that is stored under `key`, for its request `askedAs`. */
  | { kind: 'answer-program'; key: string; askedAs: string }
  /** Tell the program that the engine has refused to register `urn`. */
  | { kind: 'refuse-program'; urn: Urn }
  /** Put the answer or the hook's call that is stored under `key` into a session's next letter. */
  | { kind: 'answer-session'; session: string; key: string }
  /** Go on with a task whose worker's plan the policies have judged. */
  | { kind: 'take-judged-plan'; urn: Urn; plan: Planned }
  /** Begin the apply of a saved plan, which the policies have judged. */
  | { kind: 'follow-saved-plan' }
  /** End the run or begin its apply, now that the policies have judged its plan. */
  | { kind: 'leave-pass'; result: RunResult }
  /** End a step that cannot be sent. */
  | { kind: 'end-step'; result: StepResult };

/** Jobs that wait for one kind of thing to happen, by what it must happen to. */
class WaitList<Key> {
  readonly #waiting = new Map<Key, Job[]>();
  readonly #ready: Job[];

  constructor(ready: Job[]) {
    this.#ready = ready;
  }

  wait(key: Key, job: Job): void {
    const jobs = this.#waiting.get(key);
    if (jobs) jobs.push(job);
    else this.#waiting.set(key, [job]);
  }

  wake(key: Key): void {
    for (const job of this.#waiting.get(key) ?? []) this.#ready.push(job);
    this.#waiting.delete(key);
  }
}

export class Agenda {
  readonly #ready: Job[] = [];
  /** Woken when the request with this key is answered. */
  readonly onAnswer = new WaitList<string>(this.#ready);
  /**
   * Woken when something has finished with the record in this slot: a task (`Tasks.close`), a cascade (`Cascades.end`),
   * a refresh (`Refresh.receive`) or a delete (`Deletions.#finish`). Any of them wakes every waiting job, so a job must
   * look again at what it has been waiting for.
   */
  readonly onSlot = new WaitList<Slot>(this.#ready);
  /** Woken when the resources behind the barrier in this slot have been examined. */
  readonly onBarrier = new WaitList<Slot>(this.#ready);
  /** Woken when the early deletes below the resource in this slot have been made. */
  readonly onWayClear = new WaitList<Slot>(this.#ready);
  /** Woken when the gate of this name in OpenTofu's order has opened. */
  readonly onGate = new WaitList<string>(this.#ready);
  /** Woken when every resource that is to be deleted has been compared with its possible twin. */
  readonly onTwinsCompared = new WaitList<void>(this.#ready);

  /** Work goes through this list and not the call stack, so that a chain of any length fits. */
  soon(job: Job): void {
    this.#ready.push(job);
  }

  /** Gives the ready jobs in order, including those that become ready meanwhile. */
  *drain(): Generator<Job> {
    while (this.#ready.length > 0) yield* this.#ready.splice(0);
  }
}
