// The engine: a pure state machine from news of steps to ledger changes, tickets and events. A run is a plan pass,
// an apply pass, or one after the other, and each pass moves through its phases whenever no step is outstanding.

import type { Diagnostic } from '../model/diagnostics.ts';
import type { Pass, RunEvent } from '../model/events.ts';
import { isProviderType, packageOf, TERRAFORM_BUILTIN } from '../model/names.ts';
import { changesState, type RunWork, resolutionsOf } from '../model/runs.ts';
import { own } from '../model/values.ts';
import { type Delivery, reportDelivery, type Ticket, type TicketNews } from './dispatch.ts';
import { announceDoubts } from './doubts.ts';
import { beginEdit, receiveEdit } from './edits.ts';
import { needsApproval } from './gate.ts';
import { beginImport, prepareImport, receiveImport } from './imports.ts';
import type { Ledger } from './ledger.ts';
import { addRoot } from './outputs.ts';
import { Parts } from './parts.ts';
import { readingPool } from './pools.ts';
import { chooseRemovals } from './removals.ts';
import type { RunInputs } from './scope.ts';
import { clearPass, ONLY, openTables, type Status, type Tables, type TicketRow } from './tables.ts';
import { patternsOf, unmatchedPatterns } from './targets.ts';
import { isDefaultProvider } from './tasks.ts';
import { closePass } from './verdict.ts';

export interface News {
  nowMs: number;
  tickets?: TicketNews[];
  /** Tickets that no worker has taken, to send again. */
  resend?: string[];
  cancel?: boolean;
  /** From outside the engine. An error among them stops the run. */
  diagnostics?: Diagnostic[];
}

/** The ledger's changes must be in the journal before any of these tickets is sent. */
export interface Decision {
  tickets: Ticket[];
  events: RunEvent[];
}

/** What a coordinator drives: the engine, or its last resort. */
export type Decider = Pick<Engine, 'status' | 'openTickets' | 'describeTicket' | 'advance'>;

function firstPass(work: RunWork): Pass {
  if (!('mode' in work)) return changesState(work) ? 'apply' : 'plan';
  // These can be judged only by a whole plan, and a misspelt --exclude must be caught before anything changes.
  const needsPlan = work.options.expectNoChanges || patternsOf(work.options).length > 0;
  return work.mode === 'apply' && (work.plan || !needsPlan) ? 'apply' : 'plan';
}

export class Engine {
  readonly #inputs: RunInputs;
  readonly #tables: Tables;
  #parts: Parts;
  #resumed = false;

  constructor(inputs: RunInputs, ledger: Ledger) {
    this.#inputs = inputs;
    this.#tables = openTables(ledger);
    this.#parts = this.#wire();
  }

  get status(): Status | undefined {
    return this.#tables.status.get(ONLY);
  }

  openTickets(): TicketRow[] {
    return this.#tables.tickets.entries().map(([, ticket]) => ticket);
  }

  describeTicket(ticket: TicketRow): Ticket {
    return this.#parts.dispatcher.describe(ticket);
  }

  advance(news: News): Decision {
    this.#parts.scope.nowMs = news.nowMs;
    const fresh = !this.status;
    if (fresh) this.#beginPass(firstPass(this.#inputs.work));
    this.#heed(news);
    if (fresh) this.#describe();
    else if (!this.#resumed) this.#resume();
    this.#resumed = true;
    for (const ticket of news.tickets ?? []) this.#parts.dispatcher.receive(ticket);
    this.#settle();
    const { scope, dispatcher } = this.#parts;
    const again = scope.stopping ? [] : (news.resend ?? []).filter((key) => this.#tables.tickets.has(key));
    const tickets = [...again.map((key) => dispatcher.resend(key)), ...dispatcher.flush()];
    return { tickets, events: scope.events.splice(0) };
  }

  #wire(): Parts {
    return new Parts(this.#inputs, this.#tables, (delivery) => this.#deliver(delivery));
  }

  #heed({ diagnostics = [], cancel }: News): void {
    const { scope } = this.#parts;
    for (const diagnostic of diagnostics) scope.report(diagnostic);
    const fatal = diagnostics.some((diagnostic) => diagnostic.severity === 'error');
    if (!scope.stopping && (fatal || cancel)) scope.update({ stop: fatal ? 'failed' : 'cancelled' });
  }

  #resume(): void {
    const { scope, deletions, dispatcher, registry, conversation } = this.#parts;
    dispatcher.readmit();
    deletions.resume();
    // The program catches up first: a replacement under way may ask it what is to come.
    if (scope.status.phase === 'program' && this.#needsProgram()) conversation.start();
    scope.agenda.drain();
    registry.resume();
  }

  #beginPass(pass: Pass): void {
    const { events, nowMs } = this.#parts.scope;
    clearPass(this.#tables);
    this.#tables.status.set(ONLY, {
      pass,
      phase: 'describe',
      errors: 0,
      blocked: 0,
      counts: {},
      nextStep: this.status?.nextStep ?? 1,
    });
    this.#parts = this.#wire();
    Object.assign(this.#parts.scope, { events, nowMs });
    this.#parts.scope.emit({ type: 'pass', pass });
  }

  /** Has a worker check every pin and describe the types that the program wants, before any other step. */
  #describe(): void {
    const { scope, dispatcher } = this.#parts;
    const { pins, program, pools, work } = this.#inputs;
    const wantedTypes = program?.source.wantedTypes ?? {};
    const needsPlugins =
      work.kind !== 'untaint' && (work.kind !== 'resolve' || resolutionsOf(work).some((each) => !('absent' in each)));
    if ('mode' in work) announceDoubts(scope);
    const usesBuiltin =
      work.kind === 'import' ? packageOf(work.type) === TERRAFORM_BUILTIN : own(wantedTypes, TERRAFORM_BUILTIN);
    const packages = [...pins.map((pin) => pin.package), ...(usesBuiltin ? [TERRAFORM_BUILTIN] : [])];
    for (const name of needsPlugins ? packages : []) {
      const imported = work.kind === 'import' && packageOf(work.type) === name ? [work.type] : [];
      const wanted = ('mode' in work || work.kind === 'validate') && own(wantedTypes, name);
      const step = { kind: 'describe', wanted: wanted || { resources: imported, functions: [] } } as const;
      dispatcher.enqueue({ step, owner: { kind: 'package', name }, pool: readingPool(pools, name), package: name });
    }
  }

  #deliver(unmarked: Delivery): void {
    const { scope, providers, registry, conversation, lifecycle, deletions, refresh, twins } = this.#parts;
    const delivery = { ...unmarked, outcome: scope.secrets.markOutcome(unmarked.row.step, unmarked.outcome) };
    const { owner } = delivery.row;
    const { work } = this.#inputs;
    if (owner.kind === 'package') this.#described(owner.name, delivery);
    else if (owner.kind === 'reconfigure') providers.receiveReconfigured(owner.slot, delivery);
    else if (owner.kind === 'refresh') refresh.receive(owner.slot, delivery);
    else if (owner.kind === 'task') registry.receive(owner.urn, delivery);
    else if (owner.kind === 'invoke') conversation.receive(owner.key, delivery);
    else if (owner.kind === 'cascade') lifecycle.receiveProbe(owner.urn, owner.slot, delivery);
    else if (owner.kind === 'deletion') deletions.receive(owner.slot, delivery);
    else if (owner.kind === 'check') providers.receiveSighting(owner.key, owner.slot, delivery);
    else if (owner.kind === 'twin') twins.receiveComparison(owner, delivery);
    else if (owner.kind === 'survivor') twins.receiveReview(owner.place, delivery);
    else if (work.kind === 'import') receiveImport(scope, work, delivery);
    else receiveEdit(scope, work, delivery);
  }

  #described(name: string, delivery: Delivery): void {
    const { scope } = this.#parts;
    reportDelivery(scope, delivery);
    if (delivery.outcome.status !== 'described') return;
    const { description } = delivery.outcome;
    this.#tables.packages.set(name, description);
    if (name === TERRAFORM_BUILTIN) return;
    scope.emit({
      type: 'plugin',
      package: name,
      version: scope.pinOf(name)?.version ?? '',
      origin: description.origin,
    });
  }

  #settle(): void {
    while (!this.status?.result) {
      const { scope, dispatcher } = this.#parts;
      scope.agenda.drain();
      if (scope.stopping && dispatcher.dropQueued()) continue;
      if (!dispatcher.idle) return;
      if (scope.stopping || !this.#nextPhase()) this.#endPass();
    }
  }

  /** False when the pass has no more to do. */
  #nextPhase(): boolean {
    const { scope, conversation, dispatcher } = this.#parts;
    const { work } = this.#inputs;
    const { phase, errors } = scope.status;
    if (phase === 'delete') return this.#parts.twins.review();
    if (phase === 'edit' || (phase === 'describe' && errors > 0)) return false;
    if (phase !== 'describe' && 'mode' in work) return this.#nextInDeployment();
    if (phase === 'describe') {
      scope.update({ phase: 'reconfigure' });
      if (this.#tables.packages.size > 0 && work.kind !== 'validate') this.#reconfigureDefaults();
    } else if (work.kind === 'import' && phase === 'reconfigure') {
      scope.update({ phase: 'program' });
      prepareImport(this.#parts, work);
    } else {
      scope.update({ phase: 'edit' });
      if (work.kind === 'validate') conversation.check();
      else if (work.kind === 'import') beginImport(this.#parts, work);
      else beginEdit(scope, dispatcher, work);
    }
    return true;
  }

  /** An `up` reads before its program runs. The others read after, once it has configured their providers. */
  #nextInDeployment(): boolean {
    const { scope, conversation, refresh } = this.#parts;
    const { kind } = this.#inputs.work;
    const order: Status['phase'][] = kind === 'up' ? ['refresh', 'program'] : ['program', 'refresh'];
    const phases = order.filter((phase) => phase !== 'refresh' || scope.refreshing);
    const phase = phases[phases.indexOf(scope.status.phase) + 1];
    if (!phase) {
      if (kind !== 'refresh') return this.#beginDeletes();
      this.#checkPatterns();
      return false;
    }
    scope.update({ phase });
    if (phase === 'refresh') refresh.begin();
    else {
      if (kind === 'up') addRoot(scope);
      if (this.#needsProgram()) conversation.start();
    }
    return true;
  }

  #checkPatterns(): void {
    const { scope } = this.#parts;
    const known = [
      ...this.#tables.answers.entries().map(([urn]) => urn),
      ...this.#inputs.base.resources.map(({ urn }) => urn),
    ];
    for (const pattern of unmatchedPatterns(scope.options, known)) {
      scope.fail(undefined, `No resource matches ${JSON.stringify(pattern)}`, '`updraft stack` lists the resources.');
    }
  }

  #needsProgram(): boolean {
    const isExplicitProvider = ({ type, urn }: { type: string; urn: string }): boolean =>
      isProviderType(type) && !isDefaultProvider(urn);
    const { work, base } = this.#inputs;
    return work.kind === 'up' || (this.#parts.scope.observing && base.resources.some(isExplicitProvider));
  }

  /** A package that has left both the program and the config keeps its stored configuration. */
  #reconfigureDefaults(): void {
    const { scope, conversation, providers } = this.#parts;
    for (const [slot, { urn, type, delete: isOldCopy }] of scope.inventory.remaining()) {
      const name = packageOf(type);
      if (isOldCopy || !isDefaultProvider(urn) || !scope.pinOf(name)) continue;
      const config = conversation.providerConfig(name);
      const inProgram = own(this.#inputs.program?.source.wantedTypes, name) !== undefined;
      if (inProgram || Object.keys(config).length > 0) providers.reconfigure(slot, config);
    }
  }

  /** The one barrier: nothing is removed until the program has ended cleanly and all that it asked for is done. */
  #beginDeletes(): boolean {
    const { scope, approval, checks, deletions, twins } = this.#parts;
    const { program, errors } = scope.status;
    const clean = program === 'done' && this.#tables.tasks.size === 0 && (errors === 0 || scope.planning);
    if (this.#inputs.work.kind === 'up' && !clean) return false;
    // This is called again once they have ended.
    if (checks.demandAllStored()) return true;
    this.#checkPatterns();
    const slots = scope.stopping ? undefined : chooseRemovals(scope, approval);
    if (!slots) return false;
    scope.update({ phase: 'delete' });
    twins.begin(slots);
    deletions.start(slots, false);
    return true;
  }

  #endPass(): void {
    const { scope } = this.#parts;
    const { work } = this.#inputs;
    this.#parts.twins.close();
    const result = closePass(this.#parts);
    // A run that was stopped at its size limit has many large goals that nothing will read.
    this.#tables.goals.clear();
    const goesOn = scope.planning && result.status === 'succeeded' && 'mode' in work && work.mode !== 'preview';
    if (!goesOn) scope.update({ result });
    else if (needsApproval(this.#inputs.gate, result)) scope.update({ result: { ...result, approval: 'waiting' } });
    else this.#beginPass('apply');
  }
}
