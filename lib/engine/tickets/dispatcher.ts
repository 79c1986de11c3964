// Keeps track of steps on their way to workers and back. It puts them on tickets, sends them again when that is safe,
// and returns each step that has ended as a `Delivery`.
//
//   add ──▶ held ──admit──▶ queued ──issueTickets──▶ on a ticket ──claim──▶ begun ──result──▶ delivery
//                             ▲                           │                   │
//                             └───── skipped, or lost in anything but a create ┘

import assert from 'node:assert';
import { type Diagnostic, errorDiagnostic } from '../../model/diagnostics.ts';
import type { Operation } from '../../model/events.ts';
import { MAX_STEP_ATTEMPTS } from '../../model/limits.ts';
import { displayUrn, localPackageName, providerUrnOf } from '../../model/names.ts';
import type { Pin } from '../../model/pins.ts';
import { announcementOf } from '../../model/provisioners.ts';
import {
  type EngineLetter,
  type Letter,
  type Outgoing,
  PROGRAM_POOL,
  type SessionLetter,
  type SessionStep,
} from '../../model/sessions.ts';
import type { Claim, Outcome, Step, StepResult } from '../../model/steps.ts';
import { DEFAULT_POOL, isPrivatePool } from '../../model/topology.ts';
import { own, type ValueMap } from '../../model/values.ts';
import { secretsSent, visibleId, withSecretsSent, withSecretsUnsent } from '../../state/secrecy.ts';
import type { PassContext } from '../pass.ts';
import { PROGRAM_KEY } from '../program/session-log.ts';
import {
  type LetterCounts,
  type StepProgress,
  type StepRow,
  type TablesOf,
  type TicketRow,
  tablesOf,
} from '../tables.ts';
import { Backlog, byProvider, type Load, placeSteps } from './placement.ts';
import { pluginSettings } from './plugin-settings.ts';
import { BUILTIN_POOL } from './pools.ts';

/** Steps that one provider process runs. */
export interface Batch {
  package?: string;
  pin?: Pin;
  /** The stack's config for the plugin, whichever provider it serves. */
  settings?: Record<string, string>;
  config?: ValueMap;
  steps: { id: string; step: Step }[];
}

/** What is to be sent: a new ticket with its first steps, or something more for a ticket that a worker has. */
export interface Ticket extends Batch {
  pool: string;
  ticket: number;
  /** Steps may be added to it later. */
  open?: boolean;
  resent: boolean;
  /** Steps that are added to the ticket. They come in place of first steps. `heard` is as in the ticket's row. */
  addition?: { number: number; batches: Batch[]; heard: number };
  /** A letter to the session that has the ticket. It comes in place of steps. */
  letter?: Outgoing<EngineLetter>;
}

/** What a ticket's record says. To hear the same news twice changes nothing. */
export interface TicketNews {
  pool: string;
  ticket: number;
  claims: Claim[];
  results: StepResult[];
  /** The number of the last chunk that the claims and results come from. */
  lastChunk?: number;
  /** The worker takes more steps. */
  open?: boolean;
  /** How many additions have reached the record. */
  added?: number;
  /** The letters from a session, in order. */
  letters?: Letter<SessionLetter>[];
  /** Nothing more can be claimed on the ticket, so the engine has now heard of every claim. */
  closed: boolean;
  /** The ticket is closed because its worker is taken for dead. */
  silent?: boolean;
  /** Part of the ticket's record cannot be read, so any of its steps may have begun. */
  garbled?: boolean;
  /** The ticket is closed because no worker can run it, for this reason. */
  failure?: string;
}

/** A step that has ended, for the part that sent it. That part reports the diagnostics, usually by `reportDelivery`. */
export interface Delivery extends StepResult {
  row: StepRow;
  /** The key of the ticket that the step was on. */
  ticket?: string;
  claim?: Claim;
  /** The operation that any attempt at the step has begun. */
  began?: Operation;
}

/** Whether a provider may be used: now, once its check has passed, or not at all. */
export type Clearance = 'open' | 'waiting' | 'refused';

type TicketName = Pick<TicketRow, 'pool' | 'ticket'>;

export const ticketKey = ({ pool, ticket }: TicketName): string => `${pool}/${ticket}`;

/** A result that the engine makes up for a step on which no worker has reported. */
function resultOf(step: string, status: 'failed' | 'lost' | 'skipped', ...diagnostics: Diagnostic[]): StepResult {
  const outcome: Outcome = { status };
  return { step, outcome, diagnostics, elapsedMs: 0 };
}

/** Whether the claim is for a create that leaves nothing behind if it is cut off. */
const isHarmless = ({ stateOnly }: StepRow, claim: Claim | undefined): boolean =>
  claim?.operation === 'create' && stateOnly === true;

/** Whether the claim is for a create that is in doubt if it is cut off. */
export const mayLeaveSomething = ({ stateOnly }: StepRow, claim: Claim | undefined): claim is Claim =>
  claim?.operation === 'create' && !stateOnly;

export const NO_REASON = 'The provider failed, and gave no reason';

/** Reports what a step had to say, and makes sure that a failure is never silent. */
export function reportDelivery(pass: PassContext, delivery: Delivery, urn?: string): void {
  const range = urn === undefined ? undefined : pass.tables.goals.get(urn)?.range;
  for (const diagnostic of delivery.diagnostics) pass.report({ urn, range, ...diagnostic });
  const hasFailed = delivery.outcome.status === 'failed' || delivery.outcome.status === 'lost';
  if (hasFailed && !delivery.diagnostics.some(({ severity }) => severity === 'error'))
    pass.fail({ urn, summary: NO_REASON });
}

export class Dispatcher {
  readonly #pass: PassContext;
  readonly #tables: TablesOf<'Dispatcher'>;
  /** The steps that wait for a check of their provider. */
  readonly #held = new Set<string>();
  /** The steps that wait for room on a ticket. */
  readonly #queued: Backlog;
  /** A session only waits for other steps, so `parallel` does not count it. Each has a ticket to itself. */
  readonly #sessions = new Set<string>();
  /** A hold lasts until the engine ends it, so nothing waits for one. */
  readonly #holds = new Set<string>();

  constructor(pass: PassContext) {
    this.#pass = pass;
    this.#tables = tablesOf('Dispatcher', pass.tables);
    this.#queued = new Backlog(pass);
    for (const [id, progress] of pass.tables.progress.entries()) if (!progress.ticket) this.#queued.add(id);
    for (const [id, { step }] of pass.tables.steps.entries()) if (step.kind === 'session') this.#sessions.add(id);
    for (const [id, { step }] of pass.tables.steps.entries()) if (step.kind === 'hold') this.#holds.add(id);
  }

  /** Nothing waits for a program that has finished, and only stays in case a hook is due. */
  get idle(): boolean {
    const { steps, sessions, hookRuns } = this.#tables;
    const { step = '', stage } = sessions.get(PROGRAM_KEY) ?? {};
    const isResting = stage === 'finished' && steps.has(step) && hookRuns.size === 0 && !this.#pass.stopping;
    return steps.size === this.#holds.size + Number(isResting);
  }

  get hasQueued(): boolean {
    return this.#queued.size > 0;
  }

  /** No step or hook is left whose result could answer what a session waits for. */
  get onlySessionsLeft(): boolean {
    const { steps, hookRuns } = this.#tables;
    return steps.size === this.#sessions.size + this.#holds.size && hookRuns.size === 0;
  }

  /** Adds a step, which is held until it is admitted. One that no worker could run fails soon, and is not held. */
  add(row: StepRow): { id: string; isHeld: boolean } {
    const { status, agenda } = this.#pass;
    const id = String(status.nextStep);
    this.#pass.setStatus({ nextStep: status.nextStep + 1 });
    this.#tables.steps.set(id, row);
    this.#tables.progress.set(id, { attempts: 0 });
    if (row.step.kind === 'session') this.#sessions.add(id);
    if (row.step.kind === 'hold') this.#holds.add(id);
    const problem = this.#whyUnsendable(row);
    if (problem) agenda.soon({ kind: 'end-step', result: resultOf(id, 'failed', problem) });
    else this.#held.add(id);
    return { id, isHeld: !problem };
  }

  /** Adds a step that needs no check of a provider. Every other step goes through `Steps.send`. */
  addCleared(row: StepRow): string {
    const { id, isHeld } = this.add(row);
    if (isHeld) this.admit(id, 'open');
    return id;
  }

  admit(id: string, clearance: Clearance): void {
    this.#held.delete(id);
    if (clearance === 'open') this.#queued.add(id);
    else this.#queued.delete(id);
    if (clearance === 'waiting') this.#held.add(id);
    if (clearance === 'refused') this.#pass.agenda.soon({ kind: 'end-step', result: resultOf(id, 'skipped') });
  }

  /** Stops listening for a hold, which its `close` is going to end. Returns the key of the ticket that has it. */
  abandonHold(id: string): string | undefined {
    this.#queued.delete(id);
    return this.end(resultOf(id, 'skipped')).ticket;
  }

  unsent(): string[] {
    return [...this.#held, ...this.#queued.ids()];
  }

  /** Ends the steps that wait for a ticket, because the pass is stopping. */
  *skipQueued(): Generator<Delivery> {
    const queued = this.#queued.ids();
    for (const id of queued) this.#queued.delete(id);
    for (const id of queued) yield this.end(resultOf(id, 'skipped'));
  }

  /** Gives a step all its attempts again. */
  resetAttempts(id: string): void {
    const progress = this.#tables.progress.get(id);
    if (progress?.attempts) this.#tables.progress.set(id, { ...progress, attempts: 0 });
  }

  /** Puts as many queued steps as may run onto tickets. `ready` are the keys of the tickets that take more now. */
  issueTickets(ready: ReadonlySet<string>): Ticket[] {
    const sessions = [...this.#sessions].filter((id) => this.#queued.delete(id));
    const sessionTickets = sessions.map((id) =>
      this.describe(this.#put(this.#newTicket(this.#tables.steps.require(id).pool), [id])),
    );
    return [...sessionTickets, ...placeSteps(this.#pass, this.#queued, ready).flatMap((load) => this.#issue(load))];
  }

  #issue({ row, pool, isOpen, isAwaited, packages, given }: Load): Ticket[] {
    // An open ticket gets new changes, and a later wait for those starts afresh.
    const since = isAwaited || !isOpen ? row?.awaitedSinceMs : undefined;
    const awaitedSinceMs = isAwaited ? (since ?? this.#pass.nowMs) : since;
    if (given.length === 0) {
      if (row && awaitedSinceMs !== row.awaitedSinceMs) this.#keep({ ...row, awaitedSinceMs });
      return [];
    }
    const ids = given.toSorted((a, b) => Number(a) - Number(b));
    const fields = { awaitedSinceMs, packages: isOpen ? [...packages] : undefined };
    if (!row)
      return [this.describe(this.#put({ ...this.#newTicket(pool), ...fields, open: isOpen || undefined }, ids))];
    return [this.#latestAdditionTo(this.#put({ ...row, ...fields, added: (row.added ?? 0) + 1, latest: ids }, ids))];
  }

  #newTicket(pool: string): TicketRow {
    const { ticketCounts } = this.#tables;
    const { nowMs } = this.#pass;
    const ticket = (ticketCounts.get(pool) ?? 0) + 1;
    ticketCounts.set(pool, ticket);
    return { pool, ticket, steps: [], firstSentAtMs: nowMs, sentAtMs: nowMs, sends: 1 };
  }

  #put(ticket: TicketRow, ids: string[]): TicketRow {
    const { progress, tickets } = this.#tables;
    const row = { ...ticket, steps: [...this.#stepsOn(ticket), ...ids] };
    tickets.set(ticketKey(row), row);
    for (const id of ids) {
      this.#queued.delete(id);
      progress.set(id, { ...progress.require(id), ticket: ticketKey(row) });
    }
    return row;
  }

  /** Adds nothing more to a ticket, so that its worker is free once its steps have ended. */
  stopAdding(key: string): void {
    const row = this.#tables.tickets.get(key);
    if (row?.open && !this.#hasEphemeral(row)) this.#keep({ ...row, open: undefined });
  }

  /** An ephemeral resource's `hold` and `close` must be able to reach the worker that opens it. */
  #hasEphemeral(row: TicketRow): boolean {
    const { steps } = this.#tables;
    const opens = (step: Step | undefined): boolean => step?.kind === 'invoke' && step.mode === 'open';
    return (
      row.steps.some((id) => this.#holds.has(id) || opens(steps.get(id)?.step)) ||
      this.#queued.ids().some((id) => steps.require(id).beside === ticketKey(row))
    );
  }

  /** Gives the same ticket again, because no worker has taken it, or its last addition, which has not arrived. */
  resend(key: string): Ticket {
    const row = this.#tables.tickets.require(key);
    if (row.added) return { ...this.#latestAdditionTo(row), resent: true };
    const again = { ...row, sentAtMs: this.#pass.nowMs, sends: row.sends + 1 };
    this.#tables.tickets.set(key, again);
    // Only its owner can start the workers of a private pool, and may not know that a run is waiting for them.
    if (isPrivatePool(row.pool)) {
      const detail = `If none is running, start one with \`updraft worker --pool ${row.pool}\`.`;
      this.#pass.report({ severity: 'info', summary: `Waiting for a worker of the pool ${row.pool}`, detail });
    }
    return this.describe(again);
  }

  /** A ticket with its first steps, which are all for one provider process. */
  describe(row: TicketRow): Ticket {
    const { pool, ticket, open, sends } = row;
    return { pool, ticket, open, resent: sends > 1, ...this.#batchOf(this.#stepsOn(row)) };
  }

  #latestAdditionTo(row: TicketRow): Ticket {
    const { pool, ticket, added: number = 0, latest = [], heard = 0 } = row;
    const batches = byProvider(this.#pass, latest).map((ids) => this.#batchOf(ids));
    return { pool, ticket, steps: [], resent: false, addition: { number, batches, heard } };
  }

  #batchOf(ids: string[]): Batch {
    const { steps } = this.#tables;
    assert(ids[0] !== undefined, 'a batch has a step');
    const first = steps.require(ids[0]);
    const { provider, package: packageName } = first;
    const config = this.#configOf(first);
    const transient = provider && this.#tables.transients.get(providerUrnOf(provider));
    const pin = this.#pass.pinOfStep(first);
    return {
      package: packageName,
      pin,
      settings: pluginSettings(this.#pass, pin),
      config: transient ? { ...config, ...transient } : config,
      steps: ids.map((id) => ({ id, step: steps.require(id).step })),
    };
  }

  /** The session that the ticket carries, if it is a session's. */
  sessionOn(name: TicketName): SessionStep | undefined {
    const ticket = this.#tables.tickets.get(ticketKey(name));
    const id = ticket?.steps.find((each) => this.#carries(ticket, each));
    const step = id === undefined ? undefined : this.#tables.steps.require(id).step;
    return step?.kind === 'session' ? step : undefined;
  }

  countLetters(ticket: TicketRow, line: LetterCounts): void {
    this.#tables.tickets.set(ticketKey(ticket), { ...ticket, line });
  }

  /**
   * Takes in a ticket's claims and results, and gives each step that has ended. The caller must handle each before it
   * takes the next, because a failure that stops the pass also decides whether a later step is tried again.
   */
  *receive(news: TicketNews): Generator<Delivery> {
    const ticket = this.#tables.tickets.get(ticketKey(news));
    if (!ticket) return;
    // A step may have moved to another ticket, and this ticket's worker then no longer speaks for it.
    const carries = (id: string): boolean => this.#carries(ticket, id);
    const skipped = new Set(news.results.flatMap(({ step, outcome }) => (outcome.status === 'skipped' ? step : [])));
    for (const id of skipped) if (carries(id)) this.#withdrawClaim(id);
    for (const claim of news.claims) if (carries(claim.step) && !skipped.has(claim.step)) this.#noteClaim(claim);
    for (const result of news.results) if (carries(result.step)) yield* this.#endOrRetry(result);
    if (news.garbled) for (const id of this.#stepsOn(ticket)) this.#assumeClaim(id);
    if (news.closed) yield* this.#close(ticket, news);
    else if (!news.open && (news.added ?? 0) < (ticket.added ?? 0)) {
      // The worker has marked the ticket as full, so its last addition can never arrive.
      for (const id of ticket.latest ?? []) if (carries(id)) yield* this.#endOrRetry(resultOf(id, 'skipped'));
    }
    const row = this.#tables.tickets.require(ticketKey(ticket));
    // A step is never sent twice on one ticket, and a worker that has lost or skipped one may be unwell.
    const hasMishap = news.results.some(({ outcome }) => outcome.status === 'lost' || outcome.status === 'skipped');
    const open = news.open && !hasMishap ? row.open : undefined;
    const heard = Math.max(row.heard ?? 0, news.lastChunk ?? 0) || undefined;
    const takenAtMs = row.takenAtMs ?? (open && this.#pass.nowMs);
    // A new turn hears where each ticket stands, which must not cost a journal entry.
    const isSame = open === row.open && heard === row.heard && takenAtMs === row.takenAtMs;
    if (!isSame || (!open && !row.steps.some(carries))) this.#keep({ ...row, open, heard, takenAtMs });
  }

  /** Notes that these creates may still report, so that a later run looks at their ticket. */
  abandon({ pool, ticket }: TicketName, steps: string[]): void {
    this.#tables.abandoned.set(ticketKey({ pool, ticket }), { pool, ticket, steps });
  }

  end(result: StepResult): Delivery {
    const row = this.#tables.steps.require(result.step);
    const progress = this.#tables.progress.require(result.step);
    this.#tables.steps.delete(result.step);
    this.#tables.progress.delete(result.step);
    this.#sessions.delete(result.step);
    this.#holds.delete(result.step);
    this.#announceEnd(row, progress, result);
    const claim = isHarmless(row, progress.claim) ? undefined : progress.claim;
    return { ...result, row, ticket: progress.ticket, claim, began: progress.began };
  }

  /** Stores a ticket's row, or drops it if the ticket has nothing left to do. */
  #keep(ticket: TicketRow): void {
    const steps = this.#stepsOn(ticket);
    const latest = ticket.latest?.filter((id) => this.#carries(ticket, id));
    if (steps.length === 0 && !ticket.open) this.#tables.tickets.delete(ticketKey(ticket));
    else this.#tables.tickets.set(ticketKey(ticket), { ...ticket, steps, latest });
  }

  #carries(ticket: TicketRow, id: string): boolean {
    return this.#tables.progress.get(id)?.ticket === ticketKey(ticket);
  }

  #stepsOn(ticket: TicketRow): string[] {
    return ticket.steps.filter((id) => this.#carries(ticket, id));
  }

  #whyUnsendable(row: StepRow): Diagnostic | undefined {
    const { available, refused } = this.#pass.inputs.pools;
    if (row.pool === BUILTIN_POOL || row.pool === PROGRAM_POOL) return undefined;
    if (!available.includes(row.pool))
      return errorDiagnostic(`There is no pool named ${row.pool}`, `This service has: ${available.join(', ')}.`);
    // A probe runs no code of the user's.
    const refusal = row.step.kind === 'probe' ? undefined : own(refused, row.pool);
    if (refusal) return errorDiagnostic(refusal.summary, refusal.detail);
    if (row.package === undefined || this.#pass.pinOfStep(row)) return this.#lackOfSettings(row);
    const name = localPackageName(row.package);
    return errorDiagnostic(`The run has no plugin for ${name}`, 'Run `updraft plugin install`, then try again.');
  }

  /** The reads of a provider check try out a configuration that is not in force yet. */
  #configOf({ owner, provider }: StepRow): ValueMap | undefined {
    const { tables, inventory } = this.#pass;
    return owner.kind === 'check'
      ? tables.providerChecks.require(owner.key).config
      : inventory.providerConfig(provider);
  }

  /** Without its ephemeral settings a provider might fall back on other credentials, and look in another account. */
  #lackOfSettings(row: StepRow): Diagnostic | undefined {
    const { provider } = row;
    const names = this.#configOf(row)?.__ephemeral;
    if (!provider || !Array.isArray(names) || this.#tables.transients.has(providerUrnOf(provider))) return undefined;
    return errorDiagnostic(
      `${displayUrn(providerUrnOf(provider))} has ephemeral settings, which this run has not been given: ${names.join(', ')}`,
      'They are never stored. Keep the provider block until its resources are gone, and use `up`, `refresh` or `destroy`.',
    );
  }

  /** From its claim until its result, an update or a delete counts as interrupted, in case the result never comes. */
  #noteClaim(claim: Claim): void {
    const { tables, inventory, causes } = this.#pass;
    const progress = tables.progress.require(claim.step);
    const { step, slot, replacing, after: awaited } = tables.steps.require(claim.step);
    if (!progress.claim && step.kind === 'provision') {
      this.#tables.progress.set(claim.step, { ...progress, claim });
      this.#pass.showOnce(
        { severity: 'info', summary: announcementOf(step), urn: step.resource },
        `${claim.step} began`,
      );
    }
    if (progress.claim || !('urn' in step)) return;
    const { operation } = claim;
    const beforeClaim = {
      began: progress.began,
      interrupted: slot === undefined ? undefined : tables.interrupted.get(slot),
      secretsSent: secretsSent(inventory.old(slot)?.outputs).length,
    };
    this.#tables.progress.set(claim.step, { ...progress, claim, began: operation, beforeClaim });
    if (slot !== undefined && operation === 'delete') inventory.setInterruption(slot, 'deleting');
    if (slot !== undefined && operation === 'update') {
      inventory.setInterruption(slot, 'updating');
      inventory.edit(slot, { outputs: withSecretsSent(inventory.requireOld(slot).outputs ?? {}, claim.inputs) });
    }
    // An earlier attempt has already announced the start.
    if (progress.began) return;
    const goal = step.kind === 'delete' ? undefined : tables.goals.get(step.urn);
    const parents = inventory.lineage((step.kind === 'delete' ? inventory.old(slot) : goal)?.parent);
    const after = (goal ? causes.lastChangeBefore(goal) : awaited) ?? null;
    this.#pass.emit({ type: 'started', urn: step.urn, operation, replacing, parents, after });
  }

  /** A worker writes its claim first, and only then learns whether the run still wants the call. */
  #withdrawClaim(id: string): void {
    const { tables, inventory } = this.#pass;
    const { claim, beforeClaim, ...progress } = tables.progress.require(id);
    const { step, slot, replacing } = tables.steps.require(id);
    if (claim && step.kind === 'provision') this.#tables.progress.set(id, progress);
    if (!claim || !beforeClaim || !('urn' in step)) return;
    const { began, interrupted, secretsSent: count } = beforeClaim;
    const { operation } = claim;
    this.#tables.progress.set(id, { ...progress, began });
    if (slot !== undefined && operation !== 'create') {
      inventory.setInterruption(slot, interrupted);
      const { outputs = {} } = inventory.requireOld(slot);
      if (secretsSent(outputs).length > count) inventory.edit(slot, { outputs: withSecretsUnsent(outputs, count) });
    }
    if (!began) this.#pass.emit({ type: 'errored', urn: step.urn, operation, replacing, elapsedMs: 0, notRun: true });
  }

  /** With the ticket's record unreadable, it is safest to assume that the step did all that it was allowed to. */
  #assumeClaim(id: string): void {
    const { step } = this.#tables.steps.require(id);
    if (step.kind === 'delete') this.#noteClaim({ step: id, operation: 'delete', inputs: {} });
    if (step.kind === 'provision') this.#noteClaim({ step: id, operation: 'update', inputs: {} });
    if (step.kind === 'apply' && step.allow) this.#noteClaim({ step: id, operation: step.allow, inputs: step.inputs });
  }

  /** A claimed step of a closed ticket is still awaited, unless the worker is taken for dead. */
  *#close(ticket: TicketRow, { silent, failure }: TicketNews): Generator<Delivery> {
    const { steps, progress } = this.#tables;
    const unfinished = this.#stepsOn(ticket);
    const creating = unfinished.filter((id) => mayLeaveSomething(steps.require(id), progress.require(id).claim));
    if (silent && creating.length > 0) this.abandon(ticket, creating);
    for (const id of unfinished) {
      if (failure) yield this.end(resultOf(id, 'failed', errorDiagnostic(failure)));
      else if (silent) yield* this.#endOrRetry(resultOf(id, 'lost', errorDiagnostic('Its worker stopped answering')));
      else if (!progress.require(id).claim) yield* this.#endOrRetry(resultOf(id, 'skipped'));
    }
  }

  /** A create that was lost is not tried again if it may have made something, and nor is a provisioner that has begun. */
  *#endOrRetry(result: StepResult): Generator<Delivery> {
    const { stopping, inputs } = this.#pass;
    const { steps, progress } = this.#tables;
    const id = result.step;
    const { claim, began, attempts: earlier } = progress.require(id);
    const isLost = result.outcome.status === 'lost';
    const row = steps.require(id);
    // The first attempt may have come late to its worker. A create that runs out of time again would always do so.
    const isTooSlow =
      earlier > 0 && row.pool === DEFAULT_POOL && result.elapsedMs > (inputs.pools.workerSeconds * 1000) / 2;
    const hasRunCommand = row.step.kind === 'provision' && claim !== undefined;
    const isFinal = hasRunCommand || mayLeaveSomething(row, claim) || (isHarmless(row, claim) && isTooSlow);
    const isRepeatable = result.outcome.status === 'skipped' || (isLost && !isFinal);
    const attempts = earlier + Number(isLost || result.diagnostics.some(({ severity }) => severity === 'error'));
    if (isRepeatable && stopping && !claim) yield this.end(resultOf(id, 'skipped'));
    else if (!isRepeatable || stopping || attempts >= MAX_STEP_ATTEMPTS) yield this.end(result);
    else {
      // The lost call may have taken effect, so the next attempt reads the resource first.
      if (isLost && claim && (row.step.kind === 'apply' || row.step.kind === 'delete'))
        steps.set(id, { ...row, step: { ...row.step, reread: true } });
      progress.set(id, { attempts, began });
      this.#queued.add(id);
    }
  }

  #announceEnd(
    { step, replacing, stateOnly }: StepRow,
    { began }: StepProgress,
    { outcome, elapsedMs }: StepResult,
  ): void {
    if (!began || !('urn' in step)) return;
    const call = { urn: step.urn, operation: began, replacing, elapsedMs };
    if (outcome.status === 'applied' || (outcome.status === 'planned' && outcome.action === 'same'))
      this.#pass.emit({ ...call, type: 'finished', id: visibleId(outcome.state) });
    else if (outcome.status === 'gone' && began === 'delete') this.#pass.emit({ ...call, type: 'finished' });
    else if (outcome.status === 'lost' && began === 'create' && !stateOnly)
      this.#pass.emit({ ...call, type: 'errored', inDoubt: true });
    else this.#pass.emit({ ...call, type: 'errored' });
  }
}
