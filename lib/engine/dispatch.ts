// Steps on their way to workers and back: grouped into tickets, sent again when that is safe, and handed to their owners.
import { errorDiagnostic } from '../model/diagnostics.ts';
import type { Operation } from '../model/events.ts';
import { DEFAULT_PARALLEL, MAX_STEP_ATTEMPTS, MAX_STEPS_PER_TICKET } from '../model/limits.ts';
import { localPackageName } from '../model/names.ts';
import { type EngineLetter, type Letter, type Outgoing, PROGRAM_POOL, type SessionLetter } from '../model/sessions.ts';
import type { Claim, Outcome, Step, StepResult } from '../model/steps.ts';
import { DEFAULT_POOL, LONG_POOL } from '../model/topology.ts';
import type { ValueMap } from '../model/values.ts';
import { secretsSent, visibleId, withSecretsSent, withSecretsUnsent } from '../state/secrecy.ts';
import { BUILTIN_POOL, workersForOneRun } from './pools.ts';
import type { Scope } from './scope.ts';
import { sizeOf } from './sizes.ts';
import type { StepProgress, StepRow, TicketRow } from './tables.ts';

export interface Ticket {
  pool: string;
  ticket: number;
  package?: string;
  config?: ValueMap;
  steps: { id: string; step: Step }[];
  resent: boolean;
  /** In place of steps: a letter to the session that has the ticket. */
  letter?: Outgoing<EngineLetter>;
}

/** Whoever reads and writes the letters of sessions. */
export interface Correspondent {
  hear(name: string, letter: Letter<SessionLetter>): void;
  letters(): Ticket[];
}

/** What a ticket's record says. Hearing the same news twice changes nothing. */
export interface TicketNews {
  pool: string;
  ticket: number;
  claims: Claim[];
  results: StepResult[];
  /** From a session, in order. */
  letters?: Letter<SessionLetter>[];
  /** Nothing more can be claimed, and `claims` completes the list. */
  closed: boolean;
  /** It is closed, and its worker is taken for dead. */
  silent?: boolean;
  /** Part of its record cannot be read, so any of its steps may have begun. */
  garbled?: boolean;
  /** It is closed, and no worker can run it, for this reason. */
  failure?: string;
}

/** A step's end, as its owner hears it. Its diagnostics are the owner's to report. */
export interface Delivery extends StepResult {
  row: StepRow;
  claim?: Claim;
  began?: Operation;
}

/** Whether a provider may be used. */
export type Passage = 'open' | 'waiting' | 'refused';

/** Where a run has too few workers for its `parallel`, its tickets grow by up to this factor. */
const MAX_TICKET_STRETCH = 2;

/** A result is several times the size of its step, and a worker's write and a journal entry must each hold many. */
const MAX_TICKET_BYTES = 16 * 2 ** 20;
const MAX_BYTES_IN_FLIGHT = 32 * 2 ** 20;

/** The steps of a ticket to be. */
interface Batch {
  ids: string[];
  bytes: number;
}

export const ticketKey = (ticket: { pool: string; ticket: number }): string => `${ticket.pool}/${ticket.ticket}`;
const checkOf = ({ owner }: StepRow): string | undefined => (owner.kind === 'check' ? owner.key : undefined);
const bare = (step: string, outcome: Outcome, ...diagnostics: StepResult['diagnostics']): StepResult => ({
  step,
  outcome,
  diagnostics,
  elapsedMs: 0,
});

export class Dispatcher {
  readonly #scope: Scope;
  readonly #deliver: (delivery: Delivery) => void;
  readonly #queued = new Set<string>();
  /** They only wait for other steps, so `parallel` does not count them. Each has a ticket to itself. */
  readonly #sessions = new Set<string>();
  readonly #sizes = new WeakMap<StepRow, number>();
  /** Steps that wait for a check of their provider. */
  readonly #held = new Set<string>();
  correspondent: Correspondent | undefined;
  guard: (row: StepRow) => Passage = () => 'open';

  constructor(scope: Scope, deliver: (delivery: Delivery) => void) {
    this.#scope = scope;
    this.#deliver = deliver;
    for (const [id, progress] of scope.tables.progress.entries()) if (!progress.ticket) this.#queued.add(id);
    for (const [id, { step }] of scope.tables.steps.entries()) if (step.kind === 'session') this.#sessions.add(id);
  }

  get idle(): boolean {
    return this.#scope.tables.steps.size === 0;
  }

  /** No step is left that could answer what a session waits for. */
  get onlySessions(): boolean {
    return this.#scope.tables.steps.size === this.#sessions.size;
  }

  enqueue(row: StepRow): string {
    const scope = this.#scope;
    const id = String(scope.status.nextStep);
    scope.update({ nextStep: scope.status.nextStep + 1 });
    scope.tables.steps.set(id, row);
    scope.tables.progress.set(id, { attempts: 0 });
    const problem = this.#whyUnsendable(row);
    if (problem) scope.agenda.soon(() => this.#end(bare(id, { status: 'failed' }, problem)));
    else this.#admit(id);
    if (row.step.kind === 'session') this.#sessions.add(id);
    return id;
  }

  /** Asks again about the steps that have not been sent, after a check of a provider or a recovery. */
  readmit(): void {
    for (const id of [...this.#held, ...this.#queued]) this.#admit(id);
  }

  #admit(id: string): void {
    const passage = this.guard(this.#scope.tables.steps.require(id));
    this.#held.delete(id);
    if (passage === 'open') this.#queued.add(id);
    else this.#queued.delete(id);
    if (passage === 'waiting') this.#held.add(id);
    if (passage === 'refused') this.#scope.agenda.soon(() => this.#end(bare(id, { status: 'skipped' })));
  }

  /** Gives a step all its attempts again. */
  forgive(id: string): void {
    const { progress } = this.#scope.tables;
    if (progress.get(id)?.attempts) progress.set(id, { ...progress.require(id), attempts: 0 });
  }

  /** Ends the steps that have not been sent. True if there were any. */
  dropQueued(): boolean {
    const queued = [...this.#queued];
    this.#queued.clear();
    for (const id of queued) this.#end(bare(id, { status: 'skipped' }));
    return queued.length > 0;
  }

  receive(news: TicketNews): void {
    const { tables } = this.#scope;
    const key = ticketKey(news);
    const ticket = tables.tickets.get(key);
    if (!ticket) return;
    // A worker speaks only for the steps that this ticket still carries.
    const carries = (id: string): boolean => tables.progress.get(id)?.ticket === key;
    const step = tables.steps.get(ticket.steps.find(carries) ?? '')?.step;
    if (step?.kind === 'session') for (const letter of news.letters ?? []) this.correspondent?.hear(step.name, letter);
    const skipped = new Set(news.results.flatMap((result) => (result.outcome.status === 'skipped' ? result.step : [])));
    for (const id of skipped) if (carries(id)) this.#withdrawClaim(id);
    for (const claim of news.claims) if (carries(claim.step) && !skipped.has(claim.step)) this.#noteClaim(claim);
    for (const result of news.results) if (carries(result.step)) this.#settle(result);
    if (news.garbled) for (const id of ticket.steps.filter(carries)) this.#assumeClaim(id);
    if (news.closed) this.#close(ticket, ticket.steps.filter(carries), news);
    if (!ticket.steps.some(carries)) tables.tickets.delete(key);
  }

  flush(): Ticket[] {
    const letters = this.correspondent?.letters() ?? [];
    const sessions = [...this.#sessions]
      .filter((id) => this.#queued.delete(id))
      .map((id) => this.#issue({ ids: [id], bytes: 0 }));
    return [...letters, ...sessions, ...this.#group()];
  }

  /** Groups as many waiting steps as may run into new tickets. */
  #group(): Ticket[] {
    const { tables, options } = this.#scope;
    const parallel = options.parallel ?? DEFAULT_PARALLEL;
    const room = parallel - (tables.steps.size - this.#sessions.size - this.#queued.size - this.#held.size);
    // With a backlog, wait for room enough to fill a ticket instead of sending a trickle of small ones.
    if (room < Math.min(this.#queued.size, MAX_STEPS_PER_TICKET, Math.ceil(parallel / 4))) return [];
    const share = workersForOneRun(this.#scope.inputs.pools);
    const stretched = Math.min(Math.ceil(parallel / share), MAX_TICKET_STRETCH * MAX_STEPS_PER_TICKET);
    const ticketSize = Math.max(stretched, MAX_STEPS_PER_TICKET);
    let freeWorkers = share - tables.tickets.entries().filter(([, { pool }]) => pool === DEFAULT_POOL).length;
    let bytesInFlight = tables.tickets.entries().reduce((sum, [, { bytes = 0 }]) => sum + bytes, 0);
    const groups = new Map<string, Batch[]>();
    let taken = 0;
    for (const id of this.#queued) {
      if (taken++ >= room || bytesInFlight >= MAX_BYTES_IN_FLIGHT) break;
      const row = tables.steps.require(id);
      // A step that keeps dying travels alone, so that it cannot take others with it.
      const alone = tables.progress.require(id).attempts > 1 ? id : undefined;
      const name = JSON.stringify([row.pool, row.package, row.provider, checkOf(row), alone]);
      const batches = groups.get(name) ?? [];
      groups.set(name, batches);
      const last = batches.at(-1);
      const bytes = this.#sizes.get(row) ?? sizeOf(row.step);
      this.#sizes.set(row, bytes);
      if (last && last.ids.length < ticketSize && last.bytes + bytes <= MAX_TICKET_BYTES) {
        last.ids.push(id);
        last.bytes += bytes;
      }
      // A step that finds no worker waits here and not in the queue, so it can share a ticket with those that follow.
      else if (row.pool === DEFAULT_POOL && freeWorkers-- <= 0) continue;
      else batches.push({ ids: [id], bytes });
      bytesInFlight += bytes;
      this.#queued.delete(id);
    }
    return [...groups.values()].flat().map((batch) => this.#issue(batch));
  }

  /** The same ticket again, for one that no worker has taken. */
  resend(key: string): Ticket {
    const row = this.#scope.tables.tickets.require(key);
    const again = { ...row, sentAtMs: this.#scope.nowMs, sends: row.sends + 1 };
    this.#scope.tables.tickets.set(key, again);
    // Nothing starts a named pool's workers but their owner, who may not know that they are awaited.
    if (![DEFAULT_POOL, LONG_POOL, PROGRAM_POOL].includes(row.pool)) {
      const detail = `If none is running, start one with \`updraft worker --pool ${row.pool}\`.`;
      this.#scope.report({ severity: 'info', summary: `Waiting for a worker of the pool ${row.pool}`, detail });
    }
    return this.describe(again);
  }

  describe(ticket: TicketRow): Ticket {
    const { tables, inventory } = this.#scope;
    const ids = ticket.steps.filter((id) => tables.progress.get(id)?.ticket === ticketKey(ticket));
    const first = tables.steps.require(ids[0] ?? '');
    const check = tables.providerChecks.get(checkOf(first) ?? '');
    return {
      pool: ticket.pool,
      ticket: ticket.ticket,
      package: first.package,
      config: check?.config ?? (first.provider === undefined ? undefined : inventory.providerConfig(first.provider)),
      steps: ids.map((id) => ({ id, step: tables.steps.require(id).step })),
      resent: ticket.sends > 1,
    };
  }

  #issue({ ids, bytes }: Batch): Ticket {
    const { tables, nowMs } = this.#scope;
    const { pool } = tables.steps.require(ids[0] ?? '');
    const ticket = (tables.ticketCounts.get(pool) ?? 0) + 1;
    const row = { pool, ticket, steps: ids, bytes, firstSentAtMs: nowMs, sentAtMs: nowMs, sends: 1 };
    tables.ticketCounts.set(pool, ticket);
    tables.tickets.set(ticketKey(row), row);
    for (const id of ids) tables.progress.set(id, { ...tables.progress.require(id), ticket: ticketKey(row) });
    return this.describe(row);
  }

  #whyUnsendable(row: StepRow): StepResult['diagnostics'][number] | undefined {
    const { available } = this.#scope.inputs.pools;
    if (row.pool === BUILTIN_POOL || row.step.kind === 'session') return undefined;
    if (!available.includes(row.pool)) {
      return errorDiagnostic(`There is no pool named ${row.pool}`, `This service has: ${available.join(', ')}.`);
    }
    if (row.package !== undefined && !this.#scope.pinOf(row.package)) {
      const name = localPackageName(row.package);
      return errorDiagnostic(`The run has no plugin for ${name}`, 'Run `updraft plugin install`, then try again.');
    }
    return undefined;
  }

  #noteClaim(claim: Claim): void {
    const { tables, inventory } = this.#scope;
    const progress = tables.progress.require(claim.step);
    const { step, slot, replacing, after: awaited } = tables.steps.require(claim.step);
    if (progress.claim || !('urn' in step)) return;
    const beforeClaim = {
      began: progress.began,
      interrupted: slot === undefined ? undefined : tables.interrupted.get(slot),
      secretsSent: secretsSent(inventory.old(slot)?.outputs).length,
    };
    tables.progress.set(claim.step, { ...progress, claim, began: claim.operation, beforeClaim });
    if (slot !== undefined && claim.operation !== 'create') {
      tables.interrupted.set(slot, claim.operation === 'update' ? 'updating' : 'deleting');
    }
    if (slot !== undefined && claim.operation === 'update')
      inventory.edit(slot, { outputs: withSecretsSent(inventory.requireOld(slot).outputs ?? {}, claim.inputs) });
    if (progress.began) return;
    const goal = step.kind === 'delete' ? undefined : tables.goals.get(step.urn);
    const parents = inventory.lineage((step.kind === 'delete' ? inventory.old(slot) : goal)?.parent);
    const after = (goal ? this.#scope.causes.lastChangeBefore(goal) : awaited) ?? null;
    this.#scope.emit({ type: 'started', urn: step.urn, operation: claim.operation, replacing, parents, after });
  }

  /** A worker writes its claim first, and only then learns whether it may still make the call. */
  #withdrawClaim(id: string): void {
    const { tables, inventory } = this.#scope;
    const { claim, beforeClaim, ...progress } = tables.progress.require(id);
    const { step, slot, replacing } = tables.steps.require(id);
    if (!claim || !beforeClaim || !('urn' in step)) return;
    const { began, interrupted, secretsSent: count } = beforeClaim;
    const { operation } = claim;
    tables.progress.set(id, { ...progress, began });
    if (slot !== undefined && operation !== 'create') {
      if (interrupted === undefined) tables.interrupted.delete(slot);
      else tables.interrupted.set(slot, interrupted);
      const { outputs = {} } = inventory.requireOld(slot);
      if (secretsSent(outputs).length > count) inventory.edit(slot, { outputs: withSecretsUnsent(outputs, count) });
    }
    if (!began) this.#scope.emit({ type: 'errored', urn: step.urn, operation, replacing, elapsedMs: 0, notRun: true });
  }

  #assumeClaim(id: string): void {
    const { step } = this.#scope.tables.steps.require(id);
    if (step.kind === 'delete') this.#noteClaim({ step: id, operation: 'delete', inputs: {} });
    if (step.kind === 'apply' && step.allow) this.#noteClaim({ step: id, operation: step.allow, inputs: step.inputs });
  }

  #close(ticket: TicketRow, unfinished: string[], news: TicketNews): void {
    const { tables } = this.#scope;
    const silence = errorDiagnostic('Its worker stopped answering');
    const creating = unfinished.filter((id) => tables.progress.require(id).claim?.operation === 'create');
    if (news.silent && creating.length > 0) {
      tables.abandoned.set(ticketKey(ticket), { pool: ticket.pool, ticket: ticket.ticket, steps: creating });
    }
    for (const id of unfinished) {
      if (news.failure) this.#end(bare(id, { status: 'failed' }, errorDiagnostic(news.failure)));
      else if (news.silent) this.#settle(bare(id, { status: 'lost' }, silence));
      else if (!tables.progress.require(id).claim) this.#settle(bare(id, { status: 'skipped' }));
    }
  }

  #settle(result: StepResult): void {
    const { tables, stopping } = this.#scope;
    const { status } = result.outcome;
    const { claim, began, attempts } = tables.progress.require(result.step);
    const lost = status === 'lost';
    const spent = Number(lost || result.diagnostics.some((diagnostic) => diagnostic.severity === 'error'));
    const isRepeatable = status === 'skipped' || (lost && claim?.operation !== 'create');
    if (!isRepeatable || stopping || attempts + spent >= MAX_STEP_ATTEMPTS) {
      this.#end(isRepeatable && stopping && !claim ? bare(result.step, { status: 'skipped' }) : result);
      return;
    }
    const row = tables.steps.require(result.step);
    if (lost && claim && (row.step.kind === 'apply' || row.step.kind === 'delete')) {
      tables.steps.set(result.step, { ...row, step: { ...row.step, reread: true } });
    }
    tables.progress.set(result.step, { attempts: attempts + spent, began });
    this.#queued.add(result.step);
  }

  #end(result: StepResult): void {
    const { tables } = this.#scope;
    const row = tables.steps.require(result.step);
    const progress = tables.progress.require(result.step);
    tables.steps.delete(result.step);
    tables.progress.delete(result.step);
    this.#sessions.delete(result.step);
    this.#announce(row, progress, result);
    this.#deliver({ ...result, row, claim: progress.claim, began: progress.began });
  }

  #announce({ step, replacing }: StepRow, { began }: StepProgress, { outcome, elapsedMs }: StepResult): void {
    if (!began || !('urn' in step)) return;
    const call = { urn: step.urn, operation: began, replacing, elapsedMs };
    if (outcome.status === 'applied' || (outcome.status === 'planned' && outcome.action === 'same')) {
      this.#scope.emit({ ...call, type: 'finished', id: visibleId(outcome.state) });
    } else if (outcome.status === 'lost' && began === 'create') {
      this.#scope.emit({ ...call, type: 'errored', inDoubt: true });
    } else {
      this.#scope.emit({ ...call, type: outcome.status === 'gone' && began === 'delete' ? 'finished' : 'errored' });
    }
  }
}

/** Passes on what a step had to say, and makes sure that a failure is never silent. */
export function reportDelivery(scope: Scope, delivery: Delivery, urn?: string): void {
  const range = urn === undefined ? undefined : scope.tables.goals.get(urn)?.range;
  for (const diagnostic of delivery.diagnostics) scope.report({ urn, range, ...diagnostic });
  const failed = delivery.outcome.status === 'failed' || delivery.outcome.status === 'lost';
  if (failed && !delivery.diagnostics.some((diagnostic) => diagnostic.severity === 'error')) {
    scope.fail(urn, 'The provider failed, and gave no reason');
  }
}
