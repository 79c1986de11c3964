// Carries out what the program asks for, and gives it the answers. Each answer may let the program ask for more: it
// registers a resource only once everything that the resource refers to has been answered.

import type { Goal } from '../../model/goal.ts';
import type { Urn } from '../../model/names.ts';
import type { InvokeRequest, ProgramRequest } from '../../model/program.ts';
import { isReference } from '../../model/values.ts';
import { isDefaultProvider } from '../../state/records.ts';
import type { PassContext } from '../pass.ts';
import type { Provisioning } from '../resource/provisioning.ts';
import type { Registration } from '../resource/registration.ts';
import { ONLY } from '../tables.ts';
import { answerTo } from './answers.ts';
import type { Evaluator } from './evaluator.ts';
import type { Invokes } from './invokes.ts';
import type { Outputs } from './outputs.ts';
import { constructKey, PROGRAM_KEY, type SessionLog } from './session-log.ts';
import { RESERVED_NAME, type Sessions } from './sessions.ts';
import type { WrittenFiles } from './written-files.ts';

interface Parts {
  pass: PassContext;
  evaluator: Evaluator;
  registration: Registration;
  outputs: Outputs;
  invokes: Invokes;
  sessionLog: SessionLog;
  sessions: Sessions;
  writtenFiles: WrittenFiles;
  provisioning: Provisioning;
}

export class Requests {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  start(): void {
    const { pass, evaluator } = this.#parts;
    if (!pass.stopping) this.#carryOut(evaluator.start());
  }

  /** Reports the program's mistakes, and carries out nothing that it asks for. */
  validate(): void {
    const { pass, evaluator } = this.#parts;
    if (!pass.stopping) this.#carryOut(evaluator.start().filter(({ kind }) => kind === 'diagnostic'));
  }

  giveAnswer(key: string, askedAs: string): void {
    const { pass, evaluator, sessionLog } = this.#parts;
    if (!pass.stopping) this.#carryOut(evaluator.answer(askedAs, answerTo(pass, sessionLog, key)));
  }

  giveRefusal(urn: Urn): void {
    const { pass, evaluator } = this.#parts;
    if (!pass.stopping) this.#carryOut(evaluator.answer(urn, { status: 'failed' }));
  }

  #carryOut(requests: ProgramRequest[]): void {
    for (const request of requests) this.#carryOutOne(request);
  }

  /** A replayed program repeats its requests, so each case must do nothing the second time. */
  #carryOutOne(request: ProgramRequest): void {
    const { pass, evaluator, outputs, sessions } = this.#parts;
    switch (request.kind) {
      case 'register':
        return this.#register(request.goal);
      case 'invoke':
        return this.#invoke(request);
      case 'defer':
        return this.#parts.invokes.defer(request);
      case 'provision':
        this.#answerWhenReady(request.key);
        return this.#parts.provisioning.request(request);
      case 'load':
        this.#answerWhenReady(request.key);
        return this.#parts.writtenFiles.load(request);
      case 'run':
        return sessions.open(PROGRAM_KEY, request.task);
      case 'diagnostic':
        return evaluator.report(request.diagnostic);
      case 'outputs':
        if (!pass.tables.outputs.has(ONLY)) outputs.set(pass.secrets.mark(request.outputs), request);
        return;
      case 'done':
      case 'failed':
        if (!pass.status.program) pass.setStatus({ program: request.kind });
    }
  }

  #register(goal: Goal): void {
    const { pass, evaluator, registration, sessionLog, sessions } = this.#parts;
    const { urn, range } = goal;
    if (isDefaultProvider(urn)) {
      evaluator.report({ severity: 'error', ...RESERVED_NAME, urn, range });
      // The real default provider is answered under this key, so the refusal is not stored.
      pass.agenda.soon({ kind: 'refuse-program', urn });
    } else if (pass.tables.asked.has(urn) && !goal.remote) {
      pass.fail({ urn, summary: "A plugin's component has registered it already", detail: 'Give it another name.' });
      pass.setStatus({ stop: 'failed' });
    } else if (goal.remote && pass.rules.program !== 'consulted') {
      // The plugin registers the component under its URN long before its outputs are known, so the session has another key.
      sessions.open(constructKey(urn), { kind: 'construct', goal: sessionLog.withChildren(goal) });
      this.#answerWhenReady(constructKey(urn), urn);
    } else {
      registration.register(sessionLog.withChildren(goal));
      this.#answerWhenReady(urn);
    }
  }

  /** A function with a `__self__` is a method of a plugin's component. It may register resources, so it needs a session. */
  #invoke(request: InvokeRequest): void {
    const { pass, invokes, sessions } = this.#parts;
    const { key, token, args, provider, plugin, range } = request;
    this.#answerWhenReady(key);
    if (!isReference(args.__self__)) invokes.invoke(request);
    else if (pass.rules.program !== 'consulted')
      sessions.open(key, { kind: 'call', token, args, provider, plugin, range });
    else if (!pass.tables.answers.has(key)) pass.answer(key, { status: 'skipped' });
  }

  #answerWhenReady(key: string, askedAs = key): void {
    const { tables, agenda } = this.#parts.pass;
    if (tables.answers.has(key)) agenda.soon({ kind: 'answer-program', key, askedAs });
    else agenda.onAnswer.wait(key, { kind: 'answer-program', key, askedAs });
  }
}
