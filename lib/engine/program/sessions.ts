// The engine's side of sessions, in which a program or a component's plugin runs outside the coordinator. A session is
// a step that asks questions by letter. Its code is the user's, so each question is checked before the engine acts on
// it, and only a session that has ended cleanly can say that the program, or the component, is whole.
import type { Goal } from '../../model/goal.ts';
import { MAX_PROGRAM_RESOURCES, MAX_STEP_ATTEMPTS } from '../../model/limits.ts';
import { displayType, displayUrn, makeUrn, parseUrn, providerType } from '../../model/names.ts';
import {
  isProgram,
  keyOf,
  type Letter,
  type Note,
  type Question,
  type SessionLetter,
  type SessionStep,
  type Workload,
} from '../../model/sessions.ts';
import { containsUnknown, isReference, UNKNOWN, type ValueMap, withoutUnknowns } from '../../model/values.ts';
import { configOfProvider, isDefaultProvider, usedBy } from '../../state/records.ts';
import type { PassContext, Refusal } from '../pass.ts';
import type { Hooks } from '../resource/hooks.ts';
import type { Registration } from '../resource/registration.ts';
import type { AnswerRow } from '../tables.ts';
import type { Delivery, Dispatcher } from '../tickets/dispatcher.ts';
import { answerTo } from './answers.ts';
import type { Evaluator } from './evaluator.ts';
import type { HookRuns } from './hook-runs.ts';
import type { Invokes } from './invokes.ts';
import type { Letters } from './letters.ts';
import type { Outputs } from './outputs.ts';
import { PROGRAM_KEY, type SessionLog } from './session-log.ts';
import { componentPool, programPool } from './session-pool.ts';

interface Parts {
  pass: PassContext;
  evaluator: Evaluator;
  dispatcher: Dispatcher;
  registration: Registration;
  outputs: Outputs;
  invokes: Invokes;
  sessionLog: SessionLog;
  letters: Letters;
  hookRuns: HookRuns;
  hooks: Hooks;
}

export const RESERVED_NAME: Refusal = {
  summary: 'That name is kept for default providers',
  detail: 'Give this provider another name.',
};
const NAME_REMEDY = 'Names are shown in clear. Choose another, or pass the secret through pulumi.unsecret.';
const NO_LATE_PROVIDER =
  'Once the program has ended, a hook can call only the functions of a provider that the program has used';
const MAX_QUESTIONS = 2 * MAX_PROGRAM_RESOURCES;

const hasReportedProblem = ({ status }: PassContext): boolean => status.errors + status.blocked > 0;

const hasFinished = ({ tables }: PassContext): boolean => tables.sessions.get(PROGRAM_KEY)?.stage !== undefined;

const answerWith = (outputs: ValueMap | undefined): AnswerRow =>
  outputs ? { status: 'invoked', outputs } : { status: 'failed' };

/** What a session's errors are reported at. */
function subjectOf(workload: Workload): Partial<Pick<Goal, 'urn' | 'range'>> {
  if (isProgram(workload)) return {};
  return workload.kind === 'construct' ? workload.goal : { range: workload.range };
}

/** A goal that rests on a failure is `explained`: it is left alone without a further error. */
function judgeGoal(pass: PassContext, goal: Goal): 'sound' | 'explained' | Refusal {
  const { answers } = pass.tables;
  const { urn, type } = goal;
  const { name } = parseUrn(urn);
  if (urn !== makeUrn(pass.inputs.stack, type, name, goal.parent) || urn === pass.root || goal.remote)
    return { summary: 'Its type or name cannot be part of a URN', detail: 'A type may hold neither "::" nor "$".' };
  if (isDefaultProvider(urn)) return RESERVED_NAME;
  if (hasFinished(pass))
    return { summary: 'It is registered after the program has ended', detail: 'A hook cannot make resources.' };
  if (
    Object.values(goal.options.resourceHooks ?? {}).some((names) => names.some((each) => pass.secrets.isInName(each)))
  )
    return { summary: 'The name of one of its hooks holds a secret', detail: NAME_REMEDY };
  const isNew = pass.inventory.liveSlot(urn) === undefined;
  if (isNew && [name, ...Object.keys(goal.inputs)].some((each) => pass.secrets.isInName(each)))
    return {
      summary: `The name of a ${displayType(type)}, or of one of its inputs, holds a secret`,
      detail: NAME_REMEDY,
    };
  const used = [...usedBy(goal), ...Object.values(goal.propertyDependencies).flat()];
  const unregistered = used.find((each) => !answers.has(each));
  if (unregistered !== undefined)
    return { summary: `It refers to ${displayUrn(unregistered)}, which is not registered` };
  const statuses = new Set(used.map((each) => answers.require(each).status));
  if (statuses.has('failed')) return 'explained';
  // An apply cannot give a provider an unknown. Registration deals with a goal that names the left-out resource.
  const changesNothing = pass.planning || pass.rules.program === 'consulted';
  if (changesNothing || statuses.has('skipped') || !goal.custom || !containsUnknown([goal.inputs, goal.readId ?? null]))
    return 'sound';
  if (hasReportedProblem(pass)) return 'explained';
  return { summary: 'Its inputs rest on a resource that is left out of this run', detail: 'Include that one too.' };
}

export class Sessions {
  readonly #parts: Parts;
  /** The keys of the questions that wait for an answer. */
  readonly #unanswered = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** This does nothing for a session that the pass has opened already. */
  open(name: string, task: Workload): void {
    const { pass, evaluator, dispatcher, sessionLog } = this.#parts;
    if (pass.tables.sessions.has(name)) return;
    const pool = this.#poolFor(task);
    if (typeof pool !== 'string') {
      pass.fail(pool);
      return pass.setStatus({ program: 'failed' });
    }
    const { stack } = pass.inputs;
    const step: SessionStep = {
      kind: 'session',
      name,
      task,
      stack,
      config: evaluator.textConfig(),
      preview: pass.planning,
    };
    sessionLog.open(name, dispatcher.addCleared({ step, owner: { kind: 'invoke', key: name }, pool }));
  }

  #poolFor(task: Workload): string | Refusal {
    const { inputs, tables } = this.#parts.pass;
    if (isProgram(task)) {
      const packages = tables.packages.entries().map(([, description]) => description);
      return programPool(inputs.pools, inputs.pins, packages);
    }
    const self = task.kind === 'call' ? task.args.__self__ : undefined;
    const component = isReference(self) ? tables.added.get(self.urn)?.resource : undefined;
    return componentPool(inputs.pools, task, task.kind === 'construct' ? task.goal.options.pool : component?.pool);
  }

  /** After a recovery, takes up the unanswered questions again. A registration needs nothing, as its task is stored. */
  resume(): void {
    const { pass, letters } = this.#parts;
    for (const [key, { session, question }] of pass.tables.asked.entries()) {
      if (pass.tables.answers.has(key)) continue;
      this.#awaitAnswer(session, key);
      if (question) this.takeQuestion(question);
    }
    letters.resume();
  }

  receiveLetter(session: string, letter: Letter<SessionLetter>): void {
    const { pass, letters } = this.#parts;
    const counts = letters.accept(session, letter);
    if (!counts) return;
    if (letter.number === 1) this.#parts.hookRuns.countAttempt(session);
    for (const note of letter.content.notes) this.#takeNote(session, note);
    if (pass.stopping) return this.#turnDown(session, letter.content.questions);
    let hasNewResource = false;
    for (const question of letter.content.questions) {
      const key = keyOf(question);
      // An earlier attempt at this session has asked the same.
      if (pass.tables.asked.get(key)?.session === session) continue;
      const refusal = this.#checkQuestion(session, question);
      if (refusal) {
        pass.fail(refusal);
        // The question can be given no answer, so nothing else would end the session.
        pass.stop('failed');
        continue;
      }
      this.#parts.sessionLog.add(session, question);
      this.#awaitAnswer(session, key);
      this.takeQuestion(question);
      hasNewResource ||= question.kind === 'register';
    }
    if (hasNewResource) this.#noteProgress(session, pass.nowMs - counts.openedAtMs);
  }

  /** Sees to it that the question is answered. It is safe to repeat. */
  takeQuestion(question: Question): void {
    const { pass, registration, invokes, sessionLog } = this.#parts;
    if (question.kind === 'register') return this.#register(question.goal);
    const { key } = question;
    if (question.kind === 'settled') {
      const changes = question.urns.some((urn) => sessionLog.changes(urn));
      return pass.answer(key, changes ? { status: 'skipped' } : answerWith({ settled: true }));
    }
    if (question.kind === 'whole') {
      const hasEnded = this.#parts.hooks.afterComponent(question.urn, { kind: 'take-question', question });
      return hasEnded && !pass.tables.answers.has(key) ? pass.answer(key, answerWith({})) : undefined;
    }
    const cited = question.kind === 'lookup' ? question.urn : question.provider;
    if (cited !== undefined && !pass.tables.answers.has(cited))
      return pass.answer(key, { status: 'failed', message: `${displayUrn(cited)} is not a resource of this run` });
    switch (question.kind) {
      case 'invoke':
        if (hasFinished(pass) && !cited && !registration.hasDefaultProvider(question.token, question))
          return pass.answer(key, { status: 'failed', message: NO_LATE_PROVIDER });
        return invokes.invoke({ ...question, catchable: true });
      case 'lookup': {
        const found = answerTo(pass, sessionLog, question.urn);
        // A component has no id, and the SDK expects an empty one.
        return pass.answer(
          key,
          answerWith(found.status === 'ok' ? { id: found.id ?? '', state: found.outputs } : undefined),
        );
      }
      case 'provider': {
        const provider = registration.lookUpProvider(providerType(question.package), cited, question);
        if ('pending' in provider)
          return pass.agenda.onAnswer.wait(provider.pending, { kind: 'take-question', question });
        const record = pass.inventory.providerRecord(provider.reference);
        // A destroy brings up no new provider. With an unknown configuration, its components are left without children.
        if (!record && pass.rules.program === 'consulted')
          return pass.answer(key, answerWith({ inputs: { all: UNKNOWN } }));
        return pass.answer(
          key,
          answerWith(record && (question.plugin ? { inputs: record.inputs ?? {} } : configOfProvider(record))),
        );
      }
    }
  }

  postAnswer(session: string, key: string): void {
    this.#unanswered.delete(key);
    this.#parts.letters.post(session, key);
    this.#noteProgress(session, 0);
  }

  /**
   * Call this when only sessions are left. A question can then never be answered, as with a replacement whose delete
   * has failed. The pass would end at this point, were a session not still waiting for that answer.
   */
  failUnanswered(): void {
    for (const key of this.#unanswered) this.#parts.pass.answer(key, { status: 'failed' });
  }

  receiveEnd(step: SessionStep, delivery: Delivery): void {
    const { pass, hookRuns } = this.#parts;
    const { stage } = pass.tables.sessions.require(step.name);
    const { status } = delivery.outcome;
    // The engine has all that it needs of a program that it has dismissed, so only that program's own failure counts.
    const isExpected = stage !== undefined && (status === 'answered' || (stage === 'dismissed' && status !== 'failed'));
    const answer = isExpected ? undefined : this.#reportEnd(step, delivery);
    if (answer && !isProgram(step.task)) pass.answer(step.name, answer);
    else if (answer) this.#endProgram(answer);
    hookRuns.abandonAll(step.name);
  }

  /** Lets a program that has stayed for its hooks exit. Returns whether there is one, whose end is then to be awaited. */
  dismiss(): boolean {
    const { pass, sessionLog, letters } = this.#parts;
    const { step = '', stage } = pass.tables.sessions.get(PROGRAM_KEY) ?? {};
    if (stage !== 'finished' || !pass.tables.steps.has(step)) return false;
    sessionLog.amend(PROGRAM_KEY, { stage: 'dismissed' });
    letters.post(PROGRAM_KEY);
    return true;
  }

  #endProgram(answer: AnswerRow): void {
    const { pass, outputs } = this.#parts;
    if (answer.status === 'invoked') outputs.set(answer.outputs);
    pass.setStatus({ program: answer.status === 'invoked' ? 'done' : 'failed' });
  }

  /** Takes the end of a program whose session goes on. A replay says the same again. */
  #finish(session: string, outputs: ValueMap): void {
    const { pass, sessionLog, hooks } = this.#parts;
    const { step: id, stage } = pass.tables.sessions.require(session);
    const { step } = pass.tables.steps.require(id);
    if (stage || session !== PROGRAM_KEY || step.kind !== 'session') return;
    sessionLog.amend(session, { stage: 'finished' });
    const outcome = { status: 'answered', outputs: pass.secrets.mark(outputs) } as const;
    this.#endProgram(this.#reportEnd(step, { outcome, diagnostics: [] }));
    if (!hooks.mayBeNeeded) this.dismiss();
  }

  /** A hook that is still running after a stop must not wait for an answer that would never come. */
  #turnDown(session: string, questions: Question[]): void {
    const { pass, sessionLog } = this.#parts;
    if (!pass.status.owesHooks) return;
    for (const question of questions) {
      if (question.kind === 'register' || this.#checkQuestion(session, question)) continue;
      sessionLog.add(session, question);
      this.#awaitAnswer(session, question.key);
      pass.answer(question.key, { status: 'failed', message: 'The run has stopped' });
    }
  }

  #register(goal: Goal): void {
    const { pass, registration } = this.#parts;
    const verdict = judgeGoal(pass, goal);
    // A method's session knows nothing of its component's options, but what it makes belongs in the same pool.
    const pool = goal.options.pool ?? pass.tables.added.get(goal.parent ?? '')?.resource.pool;
    if (verdict === 'sound')
      return registration.register(pool ? { ...goal, options: { ...goal.options, pool } } : goal);
    if (verdict !== 'explained') {
      const { summary, detail } = verdict;
      pass.report({ severity: 'error', summary, detail, urn: goal.urn, range: goal.range });
    }
    pass.answer(goal.urn, { status: 'failed' });
  }

  #checkQuestion(session: string, question: Question): Refusal | undefined {
    const { pass, sessionLog } = this.#parts;
    const { asked, answers, tasks } = pass.tables;
    const key = keyOf(question);
    if (asked.has(key) || answers.has(key) || tasks.has(key))
      return {
        urn: question.kind === 'register' ? key : undefined,
        summary: 'It is registered twice',
        detail: 'Rename one.',
      };
    if (sessionLog.keysOf(session).length < MAX_QUESTIONS) return undefined;
    return { summary: `The program has made more than ${MAX_QUESTIONS} requests`, detail: 'Split it.' };
  }

  #awaitAnswer(session: string, key: string): void {
    this.#unanswered.add(key);
    this.#parts.pass.agenda.onAnswer.wait(key, { kind: 'answer-session', session, key });
  }

  /** A session may be cut off any number of times, so long as it gets further in between. */
  #noteProgress(session: string, afterMs: number): void {
    const { pass, dispatcher, sessionLog } = this.#parts;
    const { step, stalls, longestMs } = pass.tables.sessions.require(session);
    dispatcher.resetAttempts(step);
    if (stalls > 0 || afterMs > longestMs)
      sessionLog.amend(session, { stalls: 0, longestMs: Math.max(longestMs, afterMs) });
  }

  #takeNote(session: string, note: Note): void {
    const { pass, sessionLog } = this.#parts;
    const { tables, secrets } = pass;
    switch (note.kind) {
      case 'log':
        // A line that the program prints twice is shown twice, and a replay of either is not shown again.
        return note.repeat === 0
          ? pass.report(note.diagnostic)
          : pass.showOnce(note.diagnostic, [note.diagnostic, note.repeat]);
      case 'disclosed':
        return secrets.disclose(note.value);
      case 'asked-dry-run':
        return sessionLog.amend(session, { askedDryRun: true });
      case 'ran-whole':
        return sessionLog.amend(session, { ranWhole: true });
      case 'hook':
        return this.#parts.hookRuns.register(session, note.hook);
      case 'hook-ended':
        this.#noteProgress(session, 0);
        return this.#parts.hookRuns.receive(session, note.end);
      case 'finished':
        return this.#finish(session, note.outputs);
      case 'stalled':
        return sessionLog.amend(session, { stalls: tables.sessions.require(session).stalls + 1 });
      case 'outputs': {
        // A session may give outputs only to a component that it has registered itself.
        if (tables.added.get(note.urn)?.resource.custom !== false || tables.asked.get(note.urn)?.session !== session)
          return;
        const outputs = secrets.mark(pass.planning ? note.outputs : withoutUnknowns(note.outputs));
        return pass.inventory.editAt(note.urn, { outputs });
      }
    }
  }

  /** Reports what went wrong with a session, if anything did, and gives its answer. */
  #reportEnd(
    { name, task }: SessionStep,
    { outcome, diagnostics }: Pick<Delivery, 'outcome' | 'diagnostics'>,
  ): AnswerRow {
    const { pass, sessionLog } = this.#parts;
    const { urn, range } = subjectOf(task);
    const fail = (summary: string, detail?: string): AnswerRow => {
      pass.report({ severity: 'error', summary, detail, urn, range });
      return { status: 'failed' };
    };
    if (pass.stopping && outcome.status === 'skipped') return { status: 'failed' };
    if (outcome.status === 'lost' || outcome.status === 'skipped') {
      const subject = isProgram(task) ? 'The program' : "The component's plugin";
      const last = diagnostics.at(-1)?.summary ?? 'It was stopped';
      return fail(
        `${subject} was cut off ${MAX_STEP_ATTEMPTS} times in a row without getting further`,
        `The last time: ${last}. It may be running out of memory.`,
      );
    }
    for (const diagnostic of diagnostics) pass.report({ urn, range, ...diagnostic });
    if (outcome.status === 'answered') {
      if (Object.keys(outcome.outputs).some((each) => pass.secrets.isInName(each)))
        return fail('The name of an output holds a secret', NAME_REMEDY);
      const made = [...sessionLog.resourcesOf(name), ...(urn === undefined ? [] : [urn])];
      const isWhole = made.every((each) => (pass.tables.answers.get(each)?.status ?? 'failed') !== 'failed');
      if (isWhole) return { status: 'invoked', outputs: outcome.outputs };
    }
    return hasReportedProblem(pass)
      ? { status: 'failed' }
      : fail('It ended before it had registered all its resources');
  }
}
