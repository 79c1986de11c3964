// The engine is a pure state machine, and `Engine.advance` is the one way into it. It takes news of steps, changes the
// ledger, and returns the tickets to send and the events to show.
//
// Everything that happens starts in one of three places. `#deliver` hands a step's result to the part that sent it,
// `#perform` does a job from the agenda, and phases.ts begins the next phase once no step or job is left.

import assert from 'node:assert';
import type { Diagnostic } from '../model/diagnostics.ts';
import type { Pass, RunEvent } from '../model/events.ts';
import type { Urn } from '../model/names.ts';
import type { JudgedPlan } from '../model/plan-base.ts';
import type { Verdict } from '../model/policies.ts';
import type { RunResult } from '../model/runs.ts';
import type { ParcelRow } from '../model/written-files.ts';
import type { Job } from './agenda.ts';
import { receiveEdit } from './edit/edits.ts';
import type { Ledger } from './ledger.ts';
import { createParts, type Parts } from './parts.ts';
import type { RunInputs } from './pass.ts';
import { beginNextPhase, runsProgram } from './phases.ts';
import { needsApproval } from './plan/approval.ts';
import { holdForDrift } from './plan/drift-report.ts';
import { concludePass } from './plan/summary.ts';
import { beyondUntrustedPlan } from './plan/untrusted.ts';
import { ONLY, openTables, resetForPass, type Status, type Tables, type TicketRow } from './tables.ts';
import type { Delivery, Ticket, TicketNews } from './tickets/dispatcher.ts';
import { firstPassOf, isDeployment } from './work.ts';

export interface News {
  nowMs: number;
  tickets?: TicketNews[];
  /** The keys of the tickets that have not reached a worker, or whose last addition has not, and are to be sent again. */
  resend?: string[];
  /** The keys of the tickets whose records have all that was added so far, and take more. */
  ready?: string[];
  /** The keys of the tickets whose workers other runs have long been waiting for. */
  wanted?: string[];
  /** The parcels of written files that have come, by id and in their order. */
  parcels?: [string, ParcelRow][];
  cancel?: boolean;
  /** These come from outside the engine. An error among them stops the run. */
  diagnostics?: Diagnostic[];
  /** The answer to the last decision's `question`. */
  verdicts?: Verdict[];
}

/** The ledger's changes must be in the journal before any of these tickets is sent. */
export interface Decision {
  tickets: Ticket[];
  events: RunEvent[];
  /** The engine has not decided yet. It must be advanced again at once, with the policies' verdicts on this plan. */
  question?: JudgedPlan;
}

/** What a coordinator drives: the engine, or salvage.ts if the engine keeps failing. */
export type Decider = Pick<Engine, 'status' | 'hasQueuedSteps' | 'ticketsOut' | 'describeTicket' | 'advance'>;

export class Engine {
  readonly #inputs: RunInputs;
  readonly #ledger: Ledger;
  readonly #tables: Tables;
  #parts: Parts;
  #hasAdvanced = false;

  /** The ledger is empty for a new run. For a run that another coordinator began, it holds the folded journal. */
  constructor(inputs: RunInputs, ledger: Ledger) {
    this.#inputs = inputs;
    this.#ledger = ledger;
    this.#tables = openTables(ledger);
    this.#parts = createParts(inputs, this.#tables);
  }

  get status(): Status | undefined {
    return this.#tables.status.get(ONLY);
  }

  /** Whether a step is waiting for a ticket. */
  get hasQueuedSteps(): boolean {
    return this.#parts.dispatcher.hasQueued;
  }

  ticketsOut(): TicketRow[] {
    return this.#tables.tickets.entries().map(([, ticket]) => ticket);
  }

  describeTicket(ticket: TicketRow): Ticket {
    return this.#parts.dispatcher.describe(ticket);
  }

  advance(news: News): Decision {
    this.#parts.pass.nowMs = news.nowMs;
    const isNewRun = !this.status;
    if (isNewRun) this.#beginPass(firstPassOf(this.#inputs));
    this.#stopIfAsked(news);
    for (const [id, row] of news.parcels ?? []) this.#parts.writtenFiles.add(id, row);
    if (news.verdicts) this.#parts.policyCheck.receive(news.verdicts);
    if (isNewRun && !this.#parts.policyCheck.judgeSavedPlan()) this.#parts.packages.describeAll();
    if (!isNewRun && !this.#hasAdvanced) this.#recover();
    this.#hasAdvanced = true;
    for (const ticket of news.tickets ?? []) this.#receive(ticket);
    this.#goOnUntilWaiting();
    const { policyCheck } = this.#parts;
    if (policyCheck.isAsking) return { tickets: [], events: [], question: policyCheck.question() };
    this.#noteOwedHooks();
    return { tickets: this.#ticketsToSend(news), events: this.#parts.pass.events.splice(0) };
  }

  #stopIfAsked({ diagnostics = [], cancel }: News): void {
    const { pass } = this.#parts;
    for (const diagnostic of diagnostics) pass.relay(diagnostic);
    if (diagnostics.some(({ severity }) => severity === 'error')) pass.stop('failed');
    else if (cancel) pass.stop('cancelled');
  }

  /** After a failure the calls in flight are finished, and so are their hooks. */
  #noteOwedHooks(): void {
    const { pass, hooks } = this.#parts;
    const owesHooks = (pass.status.stop === 'failed' && hooks.areOwed) || undefined;
    if (owesHooks !== pass.status.owesHooks) pass.setStatus({ owesHooks });
  }

  /** Builds the agenda again from the ledger. Nothing is decided twice: what has an answer is only looked up. */
  #recover(): void {
    const { pass, steps, deletions, graphOrder, sessions, requests, lifecycle, registration } = this.#parts;
    steps.readmitUnsent();
    deletions.resume();
    // The program catches up before the tasks do, because a cascade asks it what its dependents will be given.
    sessions.resume();
    if (pass.status.phase === 'program' && runsProgram(pass)) {
      requests.start();
      graphOrder.begin();
    }
    this.#performJobs();
    // Cascades take hold of their dependents again before any waiting task can start on one.
    const tasks = pass.tables.tasks.entries();
    for (const [urn] of tasks) lifecycle.resume(urn);
    this.#performJobs();
    for (const [urn, { stage }] of tasks) if (stage === 'waiting') registration.startSoon(urn);
  }

  #receive(news: TicketNews): void {
    const { dispatcher, sessions } = this.#parts;
    const session = dispatcher.sessionOn(news);
    if (session) for (const letter of news.letters ?? []) sessions.receiveLetter(session.name, letter);
    for (const delivery of dispatcher.receive(news)) this.#deliver(delivery);
  }

  /** Hands the end of a step to the part that sent it. */
  #deliver(unmarked: Delivery): void {
    const parts = this.#parts;
    const { owner, step } = unmarked.row;
    const delivery = { ...unmarked, outcome: parts.pass.secrets.markOutcome(step, unmarked.outcome) };
    switch (owner.kind) {
      case 'package':
        return parts.packages.receive(owner.name, delivery);
      case 'reconfigure':
        return parts.providers.receiveReconfigured(owner.slot, delivery);
      case 'check':
        return parts.providers.receiveCheck(owner.key, owner.slot, delivery);
      case 'refresh':
        return parts.refresh.receive(owner, delivery);
      case 'task':
        return this.#deliverToTask(owner.urn, delivery);
      case 'invoke':
        return step.kind === 'session'
          ? parts.sessions.receiveEnd(step, delivery)
          : parts.invokes.receive(owner.key, delivery);
      case 'lease':
        return parts.ephemerals.receive(owner.key, delivery);
      case 'cascade':
        return parts.replacements.receiveTrialPlan(owner.urn, owner.slot, delivery);
      case 'deletion':
        return parts.deletions.receive(owner.slot, delivery);
      case 'twin':
        return parts.twins.receiveComparison(owner, delivery);
      case 'survivor':
        return parts.twins.receiveReview(owner.place, delivery);
      case 'provisioner':
        return parts.provisioning.receive(owner, delivery);
      case 'before-delete':
        return parts.deletions.receiveProvisioner(owner.slot, delivery);
      case 'load':
        return parts.writtenFiles.receiveLoaded(owner.key);
      case 'edit':
        return receiveEdit(parts, delivery);
      default:
        return owner satisfies never;
    }
  }

  #deliverToTask(urn: Urn, delivery: Delivery): void {
    const { tasks, providers, reads, lifecycle } = this.#parts;
    const task = tasks.get(urn);
    switch (task.stage) {
      case 'configure':
        return providers.receive(task, delivery);
      case 'read':
      case 'import':
        return reads.receive(task, delivery);
      case 'plan':
      case 'update':
      case 'create':
        return lifecycle.receive(task, delivery);
      default:
        assert.fail(`a task at the stage ${task.stage} has sent no step`);
    }
  }

  #performJobs(): void {
    for (const job of this.#parts.pass.agenda.drain()) this.#perform(job);
  }

  #perform(job: Job): void {
    const parts = this.#parts;
    switch (job.kind) {
      case 'start-task':
        return parts.registration.start(job.urn);
      case 'plan-refreshed':
        return parts.lifecycle.beginIfRefreshing(job.urn);
      case 'examine-dependent':
        return parts.replacements.examineDependent(job.urn, job.slot);
      case 'conclude-cascade':
        return parts.replacements.concludeIfDecided(job.urn);
      case 'leave-barrier':
        return parts.replacements.leaveBarrier(job.urn, job.barrier);
      case 'create-replacement':
        return parts.replacements.createOnceDeleted(job.urn);
      case 'try-delete':
        return parts.deletions.tryDelete(job.slot, job.after);
      case 'delete-early':
        return parts.earlyDeletes.advance(job.slot);
      case 'delete-first':
        return parts.graphOrder.advance(job.slot);
      case 'drop-deleted-with':
        return parts.deletions.dropDeletedWith(job.slot);
      case 'invoke':
        return parts.invokes.invoke(job.request);
      case 'answer-program':
        return parts.requests.giveAnswer(job.key, job.askedAs);
      case 'refuse-program':
        return parts.requests.giveRefusal(job.urn);
      case 'take-question':
        return parts.sessions.takeQuestion(job.question);
      case 'answer-session':
        return parts.sessions.postAnswer(job.session, job.key);
      case 'make-change':
        return parts.lifecycle.change(parts.tasks.get(job.urn), job.plan);
      case 'record-component':
        return parts.registration.recordComponent(parts.tasks.get(job.urn));
      case 'record-provider':
        return parts.providers.finish(parts.tasks.get(job.urn), job.config, job.replaces);
      case 'finish-task':
        return parts.tasks.get(job.urn).finish(job.answer);
      case 'finish-delete':
        return parts.deletions.finishAfterHooks(job.slot, job.action, job.after);
      case 'conclude-change':
        return parts.lifecycle.concludeFailure(parts.tasks.get(job.failure.urn), job.failure);
      case 'conclude-delete':
        return parts.deletions.concludeFailure(job.slot, job.failure);
      case 'take-judged-plan':
        return parts.lifecycle.followJudgedPlan(parts.tasks.get(job.urn), job.plan);
      case 'follow-saved-plan':
        return this.#followSavedPlan();
      case 'leave-pass':
        return this.#leaveJudgedPlan(job.result);
      case 'end-step':
        return this.#deliver(parts.dispatcher.end(job.result));
      default:
        return job satisfies never;
    }
  }

  /** Works until the run has ended, or can get no further without news of a step. */
  #goOnUntilWaiting(): void {
    while (!this.status?.result) {
      const { pass, dispatcher, earlyDeletes, graphOrder, ephemerals } = this.#parts;
      this.#performJobs();
      if (this.#parts.policyCheck.isAsking) return;
      // A job may have ended the run, or begun its next pass.
      if (this.status?.result || this.#parts.pass !== pass) continue;
      if (earlyDeletes.stopAwaitingProgram(dispatcher)) continue;
      if (dispatcher.idle && !pass.stopping && graphOrder.endStall()) continue;
      if (pass.stopping && dispatcher.hasQueued) {
        for (const delivery of dispatcher.skipQueued()) this.#deliver(delivery);
      } else if (!dispatcher.idle) return;
      else if (this.#startsOver()) {
        if (!this.#dismissProgram({ startsOver: true })) this.#beginPass('plan');
      } else if (pass.stopping || pass.status.closing || !beginNextPhase(this.#parts)) {
        if (!this.#dismissProgram({ closing: true }) && !ephemerals.closeSome()) this.#endPass();
      }
    }
  }

  #startsOver(): boolean {
    const { pass, createFirst } = this.#parts;
    const { phase, startsOver } = pass.status;
    return !pass.stopping && pass.planning && phase === 'program' && (startsOver === true || createFirst.spread());
  }

  /** A program that has stayed for its hooks must end before its pass does. If there is one, notes what comes then. */
  #dismissProgram(next: Partial<Status>): boolean {
    const { pass, sessions } = this.#parts;
    const isWaiting = sessions.dismiss();
    if (isWaiting) pass.setStatus(next);
    return isWaiting;
  }

  #ticketsToSend({ resend = [], ready, wanted = [] }: News): Ticket[] {
    const { pass, dispatcher, earlyDeletes, sessions, letters } = this.#parts;
    for (const key of wanted) dispatcher.stopAdding(key);
    const due = pass.stopping ? [] : resend.filter((key) => this.#tables.tickets.has(key));
    const again = due.map((key) => dispatcher.resend(key));
    if (dispatcher.onlySessionsLeft && !pass.stopping && !earlyDeletes.awaitsProgram) {
      sessions.failUnanswered();
      this.#performJobs();
    }
    return [...again, ...letters.write(), ...dispatcher.issueTickets(new Set(ready))];
  }

  #beginPass(name: Pass): void {
    const { events, nowMs } = this.#parts.pass;
    resetForPass(this.#ledger, name);
    this.#parts = createParts(this.#inputs, this.#tables);
    Object.assign(this.#parts.pass, { events, nowMs });
    this.#parts.pass.emit({ type: 'pass', pass: name });
  }

  #followSavedPlan(): void {
    const { pass, policyCheck, packages } = this.#parts;
    const heldByPolicy = policyCheck.settleApproval();
    const planned = {
      status: 'succeeded',
      atMs: pass.nowMs,
      counts: policyCheck.plannedCounts,
      changed: true,
    } as const;
    if (heldByPolicy) pass.setStatus({ result: { ...planned, heldByPolicy, approval: 'waiting' } });
    else if (pass.stopping) pass.setStatus({ result: { ...planned, status: 'failed', counts: {}, changed: false } });
    else packages.describeAll();
  }

  #endPass(): void {
    const result = concludePass(this.#parts);
    if (!this.#parts.policyCheck.judgePlan(result)) this.#leavePass(result);
  }

  #leaveJudgedPlan(result: RunResult): void {
    const { pass, policyCheck } = this.#parts;
    this.#leavePass(
      pass.stopping ? { ...result, status: 'failed' } : { ...result, heldByPolicy: policyCheck.settleApproval() },
    );
  }

  /** A plan that has succeeded leads on to its apply, unless it is a preview or must wait for a person. */
  #leavePass(result: RunResult): void {
    const { pass } = this.#parts;
    const { work, approvalRule } = this.#inputs;
    const leadsToApply = pass.planning && isDeployment(work) && work.mode !== 'preview';
    const refusals = leadsToApply && result.status === 'succeeded' ? beyondUntrustedPlan(pass, result) : [];
    for (const refusal of refusals) pass.fail(refusal);
    const status = refusals.length > 0 ? 'failed' : result.status;
    if (!leadsToApply) pass.setStatus({ result });
    // History would take the plan's counts for what was done.
    else if (status !== 'succeeded')
      pass.setStatus({ result: { status, atMs: result.atMs, counts: {}, changed: false } });
    else if (holdForDrift(pass) || needsApproval(approvalRule, result) || result.heldByPolicy)
      pass.setStatus({ result: { ...result, approval: 'waiting' } });
    else this.#beginPass('apply');
  }
}
