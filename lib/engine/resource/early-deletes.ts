// Makes the early deletes that the plan has chosen, in choose-early.ts. A task that is going to change its resource
// waits until the way is clear: until each chosen resource that depends on it, at any distance, has been deleted.
//
// The walk goes down the old graph from that resource, and comes back up from users to what they use. It visits each
// slot once. It is not stored, and after a recovery the waiting tasks begin it again.

import type { EarlyDelete } from '../../model/early-delete.ts';
import type { Goal } from '../../model/goal.ts';
import { own, reveal, sameValue } from '../../model/values.ts';
import type { Job } from '../agenda.ts';
import type { PassContext } from '../pass.ts';
import type { PlanCheck } from '../plan/plan-check.ts';
import type { Slot } from '../tables.ts';
import type { Dispatcher } from '../tickets/dispatcher.ts';
import type { Hooks } from './hooks.ts';
import type { Refresh } from './refresh.ts';
import type { Replacements } from './replacements.ts';
import type { Tasks } from './task.ts';

interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
  tasks: Tasks;
  refresh: Refresh;
  hooks: Hooks;
  replacements: Replacements;
}

const SESSION_PATIENCE_MS = 60_000;

type Move =
  | { kind: 'pass' }
  /** The apply has departed from what made the delete certain, so the resource and all that it uses keep their turn. */
  | { kind: 'spare' }
  /** Something has failed, and has been reported. The tasks that wait for this delete never start. */
  | { kind: 'stuck' }
  | { kind: 'wait-for-slot'; slot: Slot }
  | { kind: 'wait-for-answer'; key: string }
  | { kind: 'delete'; slots: Slot[] };

export class EarlyDeletes {
  readonly #parts: Parts;
  /** For each slot that the walk has reached, how many of its users it has yet to pass. */
  readonly #users = new Map<Slot, number>();
  /** The slots that lie below a waiting task. */
  readonly #inTheWay = new Set<Slot>();
  readonly #passed = new Set<Slot>();
  readonly #spared = new Set<Slot>();
  /** The slots that wait for the program to come to a provider or a read. */
  readonly #awaitingProgram = new Set<Slot>();
  #confirmedReads = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Whether the goal's task may begin on this slot. If not, the deletes have been begun: wait on `agenda.onWayClear`. */
  clearWay(goal: Goal, slot: Slot): boolean {
    const { planCheck } = this.#parts;
    const isChanged = (planCheck.entry(goal.urn)?.action ?? 'same') !== 'same';
    // Nothing is deleted for a change that is about to be refused.
    if (!planCheck.entry('early') || !isChanged || planCheck.checkInputs(goal)) return true;
    this.#walkDown(slot);
    return this.#users.get(slot) === 0;
  }

  /** Deletes the resource in a slot whose users have been passed, if the plan says so, and then passes it. */
  advance(slot: Slot): void {
    const { pass, replacements } = this.#parts;
    if (pass.stopping || this.#passed.has(slot)) return;
    const again: Job = { kind: 'delete-early', slot };
    const move = this.#decide(slot);
    this.#awaitingProgram.delete(slot);
    switch (move.kind) {
      case 'spare':
        this.#warnIfLate(slot);
        this.#spared.add(slot);
        return this.#pass(slot);
      case 'pass':
        return this.#pass(slot);
      case 'stuck':
        return;
      case 'wait-for-slot':
        return pass.agenda.onSlot.wait(move.slot, again);
      case 'wait-for-answer':
        this.#awaitingProgram.add(slot);
        return pass.agenda.onAnswer.wait(move.key, again);
      case 'delete':
        replacements.deleteEarly(move.slots);
        return pass.agenda.onSlot.wait(slot, again);
    }
  }

  get awaitsProgram(): boolean {
    return this.#awaitingProgram.size > 0;
  }

  /**
   * The program may itself be waiting for one of the held tasks. So once no step is left that could bring it further, the
   * deletes that wait for it are given up. A session may only be slow, and is given a while. Returns whether any were.
   */
  stopAwaitingProgram({ idle, onlySessionsLeft }: Pick<Dispatcher, 'idle' | 'onlySessionsLeft'>): boolean {
    const { pass } = this.#parts;
    const sinceMs = this.awaitsProgram && onlySessionsLeft ? (pass.status.awaitingSinceMs ?? pass.nowMs) : undefined;
    if (sinceMs !== pass.status.awaitingSinceMs) pass.setStatus({ awaitingSinceMs: sinceMs });
    if (sinceMs === undefined || (!idle && Math.abs(pass.nowMs - sinceMs) < SESSION_PATIENCE_MS)) return false;
    const slots = [...this.#awaitingProgram];
    this.#awaitingProgram.clear();
    for (const slot of slots) {
      this.#spared.add(slot);
      this.#parts.pass.agenda.soon({ kind: 'delete-early', slot });
    }
    return true;
  }

  #warnIfLate(slot: Slot): void {
    const { pass } = this.#parts;
    const { urn = '' } = this.#noteOn(slot) ?? {};
    if (!pass.inventory.old(slot) || pass.tables.answers.has(urn) || pass.tables.tasks.has(urn)) return;
    pass.report({
      severity: 'warning',
      summary: 'Its delete is no longer certain, so what it depends on is changed first',
      detail: 'If the run deletes it after all, check that it is really gone. Some providers cannot find it by then.',
      urn,
    });
  }

  #walkDown(top: Slot): void {
    const { inventory, agenda } = this.#parts.pass;
    const reached = [top];
    for (const slot of reached) {
      if (this.#users.has(slot)) continue;
      const users = inventory.dependentsOf(slot).filter((user) => this.#holdsUp(user, slot));
      this.#users.set(slot, users.filter((user) => !this.#passed.has(user)).length);
      if (users.some((user) => this.#spared.has(user))) this.#spared.add(slot);
      if (this.#inTheWay.has(slot) && this.#users.get(slot) === 0) agenda.soon({ kind: 'delete-early', slot });
      for (const user of users.filter((each) => !this.#inTheWay.has(each))) {
        this.#inTheWay.add(user);
        if (this.#users.get(user) === 0) agenda.soon({ kind: 'delete-early', slot: user });
        else reached.push(user);
      }
    }
  }

  #pass(slot: Slot): void {
    const { inventory, agenda } = this.#parts.pass;
    this.#passed.add(slot);
    for (const used of inventory.dependenciesOf(inventory.requireOriginal(slot), slot)) {
      const users = this.#users.get(used);
      if (users === undefined || !this.#holdsUp(slot, used)) continue;
      this.#users.set(used, users - 1);
      if (this.#spared.has(slot)) this.#spared.add(used);
      if (users > 1) continue;
      agenda.onWayClear.wake(used);
      if (this.#inTheWay.has(used)) agenda.soon({ kind: 'delete-early', slot: used });
    }
  }

  /** A delete waits for the provider that the program declares, so it cannot also come before what that one rests on. */
  #holdsUp(user: Slot, used: Slot): boolean {
    const { inventory } = this.#parts.pass;
    return !this.#noteOn(user)?.provider || inventory.providerSlot(inventory.requireOriginal(user)) !== used;
  }

  #noteOn(slot: Slot): EarlyDelete | undefined {
    return this.#parts.planCheck.entry(`early:${slot}`)?.early;
  }

  #decide(slot: Slot): Move {
    const { pass, tasks } = this.#parts;
    const note = this.#noteOn(slot);
    if (!note) return { kind: 'pass' };
    const obstacle = this.#obstacleTo(slot, note);
    if (obstacle) return obstacle;
    if (note.container !== undefined) return { kind: 'pass' };
    const slots = [slot];
    for (const container of slots) {
      for (const user of pass.inventory.dependentsOf(container)) {
        if (this.#noteOn(user)?.container !== container) continue;
        if (tasks.isBusy(user)) return { kind: 'wait-for-slot', slot: user };
        const old = pass.inventory.old(user);
        if (old && !old.pendingReplacement) slots.push(user);
      }
    }
    return { kind: 'delete', slots };
  }

  /** Says what to do in place of the delete, if it is not to be made now. */
  #obstacleTo(slot: Slot, note: EarlyDelete): Move | undefined {
    const { pass, tasks, refresh } = this.#parts;
    const { tables, inventory } = pass;
    if (tasks.isBusy(slot) || tables.deletions.has(slot)) return { kind: 'wait-for-slot', slot };
    const old = inventory.old(slot);
    if (old ? old.pendingReplacement : tables.replacements.has(slot)) return { kind: 'pass' };
    const answer = tables.answers.get(note.urn);
    if (answer?.status === 'failed') return { kind: 'stuck' };
    const isBack = note.isRemoved && tables.tasks.has(note.urn);
    if (!old || old.delete || answer || isBack || this.#spared.has(slot)) return { kind: 'spare' };
    // The program may yet register the hook.
    if (this.#parts.hooks.checkDelete(slot)) return { kind: 'spare' };
    // The delete must use the provider's configuration of today, as it would at the end of the run.
    if (note.provider) {
      const status = tables.answers.get(note.provider)?.status;
      if (!status) return { kind: 'wait-for-answer', key: note.provider };
      if (status === 'failed') return { kind: 'stuck' };
    }
    const doubt = note.restsOnReads && this.#doubtAboutReads();
    if (doubt) return doubt;
    const reading = refresh.demand(slot);
    if (reading !== 'ready') return reading === 'failed' ? { kind: 'stuck' } : { kind: 'wait-for-slot', slot };
    const { outputs, pendingReplacement } = inventory.requireOld(slot);
    if (pendingReplacement) return { kind: 'pass' };
    const hasDrifted = Object.entries(note.forcing).some(
      ([key, value]) => !sameValue(reveal(value), reveal(own(outputs, key) ?? null)),
    );
    return hasDrifted ? { kind: 'spare' } : undefined;
  }

  /** An apply that follows a saved plan reads other stacks afresh, and what it finds may let a resource stay. */
  #doubtAboutReads(): Move | undefined {
    const { pass, planCheck } = this.#parts;
    const keys = (pass.inputs.savedPlan && planCheck.entry('early')?.reads) ?? [];
    for (let key = keys[this.#confirmedReads]; key !== undefined; key = keys[++this.#confirmedReads]) {
      const status = pass.tables.answers.get(key)?.status;
      if (!status) return { kind: 'wait-for-answer', key };
      if (status === 'failed') return { kind: 'spare' };
    }
    return pass.status.readOtherwise ? { kind: 'spare' } : undefined;
  }
}
