// The engine's side of its talk with the program. After a recovery the program starts from the top, and what it
// has asked before is answered from the ledger.

import { type Diagnostic, errorDiagnostic, messageOf, UserError } from '../model/diagnostics.ts';
import type { Goal } from '../model/goal.ts';
import { isProviderType, packageOf, TERRAFORM_REMOTE_STATE, type Urn } from '../model/names.ts';
import { providerConfigOf } from '../model/pins.ts';
import type { InvokeRequest, Program, ProgramRequest } from '../model/program.ts';
import type { Answer, TextConfig, Workload } from '../model/sessions.ts';
import { containsUnknown, isReference, mapValues, own, sameValue, UNKNOWN, type ValueMap } from '../model/values.ts';
import { stateOf } from '../state/records.ts';
import { idValue } from '../state/secrecy.ts';
import { answerTopic } from './agenda.ts';
import type { Approval } from './approval.ts';
import type { Delivery, Dispatcher } from './dispatch.ts';
import { constructKey, Guests, PROGRAM_KEY } from './guests.ts';
import { readingPool } from './pools.ts';
import type { Registry } from './registry.ts';
import type { Scope } from './scope.ts';
import { type AnswerRow, ONLY } from './tables.ts';
import { isDefaultProvider } from './tasks.ts';

const NOT_YET_KNOWN: Answer = { status: 'ok', id: UNKNOWN, outputs: {}, partial: true, changing: true };

const isError = ({ severity }: Diagnostic): boolean => severity === 'error';

export class Conversation {
  readonly #scope: Scope;
  readonly #dispatcher: Dispatcher;
  readonly #approval: Approval;
  readonly #registry: Registry;
  readonly #guests: Guests;
  #program: Program | undefined;

  constructor(scope: Scope, dispatcher: Dispatcher, approval: Approval, registry: Registry) {
    this.#scope = scope;
    this.#dispatcher = dispatcher;
    this.#approval = approval;
    this.#registry = registry;
    this.#guests = new Guests({
      scope,
      dispatcher,
      registry,
      invoke: (request) => this.#invoke(request),
      answerTo: (key) => this.#answer(key),
    });
    dispatcher.correspondent = this.#guests.sessions;
  }

  start(): void {
    this.#guests.sessions.resume();
    this.#hear((program) => program.start());
  }

  /** Runs the program's checks, and nothing that it asks for. */
  check(): void {
    this.#hear((program) => program.start().filter((request) => request.kind === 'diagnostic'));
  }

  providerConfig(packageName: string): ValueMap {
    return this.#ask((program) => program.providerConfig(packageName)) ?? {};
  }

  textConfig(): TextConfig {
    return this.#ask((program) => program.textConfig?.()) ?? {};
  }

  renames(): ReadonlyMap<Urn, Urn> {
    return this.#ask((program) => program.renames?.()) ?? new Map();
  }

  foresee(urn: Urn): ReturnType<Program['foresee']> {
    const { inventory } = this.#scope;
    const future = this.#ask((program) => program.foresee(urn));
    const recordOf = (each: Urn): ReturnType<typeof inventory.original> => inventory.original(inventory.liveSlot(each));
    // Only its old record can tell which of a component's children a property rests on.
    const withChildren = (used: Urn[], name: string): Urn[] =>
      used.some((each) => recordOf(each)?.custom === false)
        ? [...used, ...(own(recordOf(urn)?.propertyDependencies, name) ?? [])]
        : used;
    return future && { ...future, propertyDependencies: mapValues(future.propertyDependencies, withChildren) };
  }

  receive(key: string, delivery: Delivery): void {
    const { outcome, diagnostics, row } = delivery;
    if (row.step.kind === 'session') {
      this.#guests.end(row.step, delivery);
      return;
    }
    const { range, catchable, fleeting } = this.#scope.tables.invokes.require(key);
    const caught = catchable && outcome.status === 'failed' ? diagnostics.filter(isError) : [];
    for (const diagnostic of diagnostics) if (!caught.includes(diagnostic)) this.#report({ range, ...diagnostic });
    if (outcome.status !== 'answered') {
      this.#settle(key, { status: 'failed', ...(caught.length > 0 && { message: new UserError(caught).message }) });
      return;
    }
    if (!fleeting) this.#approval.noteFinding(`invoke:${key}`, outcome.outputs);
    this.#settle(key, { status: 'invoked', outputs: outcome.outputs });
  }

  /** A program that throws has failed. It must never take the coordinator down, or the run could not end. */
  #ask<T>(question: (program: Program) => T): T | undefined {
    const { inputs, tables } = this.#scope;
    if (!inputs.program) return undefined;
    try {
      this.#program ??= inputs.program.source.instantiate({
        stack: inputs.stack,
        config: inputs.program.config,
        packages: Object.fromEntries(tables.packages.entries()),
        scope: inputs.work.kind === 'up' || inputs.work.kind === 'validate' ? 'all' : 'providers',
        disclose: (text) => this.#scope.secrets.disclose(text),
      });
      return question(this.#program);
    } catch (error) {
      const bug = errorDiagnostic(
        'The program could not be evaluated',
        `This is a fault in updraft: ${messageOf(error)}`,
      );
      for (const diagnostic of error instanceof UserError ? error.diagnostics : [bug]) this.#report(diagnostic);
      this.#scope.update({ program: 'failed' });
      return undefined;
    }
  }

  /** A broken program must not keep a stack from being destroyed. */
  #report(diagnostic: Diagnostic): void {
    const { kind } = this.#scope.inputs.work;
    const matters = kind === 'up' || kind === 'validate' || diagnostic.severity !== 'error';
    this.#scope.report(matters ? diagnostic : { ...diagnostic, severity: 'warning' });
  }

  #hear(question: (program: Program) => ProgramRequest[]): void {
    const scope = this.#scope;
    if (scope.stopping) return;
    for (const request of this.#ask(question) ?? []) {
      if (request.kind === 'register') this.#register(request);
      else if (request.kind === 'invoke') this.#call(request);
      else if (request.kind === 'run') this.#open(PROGRAM_KEY, request.task);
      else if (request.kind === 'diagnostic') this.#report(request.diagnostic);
      else if (request.kind === 'outputs') {
        if (!scope.tables.outputs.has(ONLY)) scope.tables.outputs.set(ONLY, scope.secrets.mark(request.outputs));
      } else if (!scope.status.program) scope.update({ program: request.kind });
    }
  }

  #register({ goal }: Extract<ProgramRequest, { kind: 'register' }>): void {
    if (isDefaultProvider(goal.urn)) {
      const summary = 'That name is kept for default providers';
      this.#report({
        severity: 'error',
        summary,
        detail: 'Give this provider another name.',
        urn: goal.urn,
        range: goal.range,
      });
      this.#scope.agenda.soon(() => this.#hear((program) => program.answer(goal.urn, { status: 'failed' })));
      return;
    }
    if (this.#scope.tables.asked.has(goal.urn) && !goal.remote) {
      this.#scope.fail(goal.urn, "A plugin's component has registered it already", 'Give it another name.');
      this.#scope.update({ stop: 'failed' });
    } else if (goal.remote && !this.#scope.observing) this.#construct(this.#guests.withChildren(goal));
    else {
      this.#registry.register(this.#guests.withChildren(goal));
      this.#relay(goal.urn);
    }
  }

  /** The component registers itself under its URN, long before its outputs are known. */
  #construct(goal: Goal): void {
    const key = constructKey(goal.urn);
    this.#open(key, { kind: 'construct', goal });
    this.#relay(key, goal.urn);
  }

  /** A function of `__self__` is a component's method, which may register resources too. */
  #call(request: InvokeRequest): void {
    const { key, token, args, provider, range } = request;
    this.#relay(key);
    if (!isReference(args.__self__)) this.#invoke(request);
    else if (!this.#scope.observing) this.#open(key, { kind: 'call', token, args, provider, range });
    else if (!this.#scope.tables.answers.has(key)) this.#settle(key, { status: 'skipped' });
  }

  #open(key: string, task: Workload): void {
    if (this.#scope.tables.sessions.has(key)) return;
    this.#guests.open(key, task, this.textConfig());
  }

  #relay(key: string, askedAs = key): void {
    const { tables, agenda } = this.#scope;
    const tell = (): void => this.#hear((program) => program.answer(askedAs, this.#answer(key)));
    if (tables.answers.has(key)) agenda.soon(tell);
    else agenda.when(answerTopic(key), tell);
  }

  #answer(key: string): Answer {
    const { tables, inventory } = this.#scope;
    const row = tables.answers.require(key);
    if (row.status === 'failed') return row;
    if (row.status === 'skipped') return NOT_YET_KNOWN;
    if (row.status === 'invoked') {
      const changing = tables.sessions.has(key) && this.#guests.isChanging(key);
      return { status: 'ok', outputs: row.outputs, ...(changing && { changing, partial: true }) };
    }
    const resource =
      row.status === 'kept'
        ? (inventory.old(row.slot) ?? inventory.original(row.slot))
        : tables.added.require(key).resource;
    if (!resource) return NOT_YET_KNOWN;
    const state = stateOf(resource);
    const { partial, changing, unborn } = row.status === 'added' ? row : ({} as Record<string, undefined>);
    const outputs = isProviderType(resource.type)
      ? providerConfigOf(packageOf(resource.type), state.inputs)
      : state.outputs;
    const idChanges =
      changing && outputs.id !== undefined && outputs.id !== null && !sameValue(outputs.id, idValue(state));
    const id = unborn || idChanges ? UNKNOWN : idValue(state);
    return { status: 'ok', id: resource.custom ? id : undefined, outputs, partial, changing };
  }

  #invoke(request: InvokeRequest): void {
    const { tables, inventory, inputs } = this.#scope;
    const { key, token, args, range, catchable, fleeting, hidden } = request;
    if (tables.answers.has(key) || tables.invokes.has(key)) return;
    const refusal = request.provider ? undefined : this.#registry.defaultRefusal(token);
    if (refusal) {
      this.#report({ ...refusal, range });
      this.#settle(key, { status: 'failed' });
      return;
    }
    this.#registry.withProvider(token, request.provider, (provider) => {
      if (tables.answers.has(key) || tables.invokes.has(key)) return;
      const failed = tables.answers.get(request.provider ?? '')?.status !== 'skipped' && inputs.work.kind === 'up';
      // An apply reuses what its plan read, or a value that changes with every call could never be approved.
      // Another stack is the exception: as through a stack reference, each run reads it afresh.
      const afresh = token === TERRAFORM_REMOTE_STATE && inputs.approved !== undefined;
      const planned = afresh ? undefined : this.#approval.entry(`invoke:${key}`)?.values;
      if (!provider) this.#settle(key, { status: failed ? 'failed' : 'skipped' });
      else if (planned) this.#settle(key, { status: 'invoked', outputs: planned });
      else if (containsUnknown(inventory.providerConfig(provider) ?? {})) this.#settle(key, { status: 'skipped' });
      else {
        tables.invokes.set(key, { range, catchable, fleeting });
        const step = { kind: 'invoke', token, args, hidden } as const;
        const pool = readingPool(inputs.pools, token);
        this.#dispatcher.enqueue({ step, owner: { kind: 'invoke', key }, pool, package: packageOf(token), provider });
      }
    });
  }

  #settle(key: string, row: AnswerRow): void {
    this.#scope.tables.invokes.delete(key);
    this.#scope.answer(key, row);
  }
}
