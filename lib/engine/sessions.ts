// The engine's side of sessions. It notes what each has asked, and writes the answers into letters. A session that
// takes over from one that was cut off begins with a recap of all that, and so asks only what is new.
import type { Diagnostic } from '../model/diagnostics.ts';
import { FORMAT_VERSION } from '../model/formats.ts';
import { MAX_PROGRAM_RESOURCES } from '../model/limits.ts';
import type { Urn } from '../model/names.ts';
import {
  type Answer,
  type EngineLetter,
  keyOf,
  type Letter,
  type Note,
  PROGRAM_POOL,
  type Question,
  type SessionLetter,
  type SessionStep,
} from '../model/sessions.ts';
import { withoutUnknowns } from '../model/values.ts';
import { compact } from '../state/records.ts';
import { answerTopic } from './agenda.ts';
import { type Correspondent, type Dispatcher, type Ticket, ticketKey } from './dispatch.ts';
import type { Scope } from './scope.ts';
import type { SessionRow, TicketRow } from './tables.ts';

type Line = NonNullable<TicketRow['line']>;

export interface Answerer {
  /** Sees to it that the question's key is answered. Safe to repeat. */
  pose(question: Question): void;
  reply(key: string): Answer;
}

export class Sessions implements Correspondent {
  readonly #scope: Scope;
  readonly #dispatcher: Dispatcher;
  readonly #answerer: Answerer;
  /** By session. */
  readonly #keys = new Map<string, string[]>();
  /** By session: the answers for its next letter. */
  readonly #unposted = new Map<string, string[]>();
  readonly #unanswered = new Set<string>();
  /** Letters that the last coordinator may have journalled and never sent. */
  #again: Ticket[] = [];
  #resumed = false;

  constructor(scope: Scope, dispatcher: Dispatcher, answerer: Answerer) {
    this.#scope = scope;
    this.#dispatcher = dispatcher;
    this.#answerer = answerer;
    for (const [key, { session }] of scope.tables.asked.entries()) this.keysOf(session).push(key);
  }

  /** What a session has asked, in order. */
  keysOf(name: string): string[] {
    const keys = this.#keys.get(name) ?? [];
    this.#keys.set(name, keys);
    return keys;
  }

  resourcesOf(name: string): Urn[] {
    return this.keysOf(name).filter((key) => this.#scope.tables.asked.require(key).digest);
  }

  /** Does nothing for one that this pass has opened already. */
  open(step: SessionStep): void {
    const { sessions } = this.#scope.tables;
    if (sessions.has(step.name)) return;
    const id = this.#dispatcher.enqueue({ step, owner: { kind: 'invoke', key: step.name }, pool: PROGRAM_POOL });
    sessions.set(step.name, { step: id, longestMs: 0, stalls: 0 });
  }

  resume(): void {
    const { tables } = this.#scope;
    if (this.#resumed) return;
    this.#resumed = true;
    for (const [key, { session, question }] of tables.asked.entries()) {
      if (tables.answers.has(key)) continue;
      this.#await(session, key);
      if (question) this.#answerer.pose(question);
    }
    for (const [name] of tables.sessions.entries()) {
      const ticket = this.#ticketOf(name);
      if (!ticket?.line) continue;
      for (let number = ticket.line.acknowledged + 1; number <= ticket.line.told; number++)
        this.#again.push({ ...this.#envelope(name, ticket, ticket.line, number), resent: true });
    }
  }

  hear(name: string, { number, content }: Letter<SessionLetter>): void {
    const { tables, nowMs } = this.#scope;
    const ticket = this.#ticketOf(name);
    const line = ticket?.line ?? { heard: 0, told: 0, acknowledged: 0, openedAtMs: nowMs };
    if (!ticket || number !== line.heard + 1) return;
    const acknowledged = Math.max(line.acknowledged, Math.min(content.heard, line.told));
    for (let read = line.acknowledged + 1; read <= acknowledged; read++)
      tables.letters.delete(`${ticketKey(ticket)} ${read}`);
    tables.tickets.set(ticketKey(ticket), { ...ticket, line: { ...line, heard: number, acknowledged } });
    if (number === 1) this.#unposted.set(name, []);
    for (const note of content.notes) this.#take(name, note);
    if (this.#scope.stopping) return;
    const fresh = content.questions.filter((question) => this.#admit(name, question));
    if (fresh.some(({ kind }) => kind === 'register')) this.#progress(name, nowMs - line.openedAtMs);
  }

  letters(): Ticket[] {
    this.#failStuck();
    const { tables, stopping } = this.#scope;
    const letters = this.#again.splice(0).filter((letter) => tables.tickets.has(ticketKey(letter)));
    for (const [name, keys] of this.#unposted) {
      const ticket = this.#ticketOf(name);
      // With nobody on the line, the next recap has them.
      if (!ticket?.line || stopping) continue;
      const line = { ...ticket.line, told: ticket.line.told + 1 };
      tables.tickets.set(ticketKey(ticket), { ...ticket, line });
      if (line.told > 1) tables.letters.set(`${ticketKey(ticket)} ${line.told}`, keys);
      letters.push(this.#envelope(name, ticket, line, line.told));
    }
    this.#unposted.clear();
    return letters;
  }

  /** Such as a replacement whose delete has failed. The pass would end over it, were the session not waiting. */
  #failStuck(): void {
    const scope = this.#scope;
    if (!this.#dispatcher.onlySessions || scope.stopping) return;
    for (const key of this.#unanswered) scope.answer(key, { status: 'failed' });
    scope.agenda.drain();
  }

  #ticketOf(name: string): TicketRow | undefined {
    const { sessions, progress, tickets } = this.#scope.tables;
    return tickets.get(progress.get(sessions.require(name).step)?.ticket ?? '');
  }

  #envelope(name: string, ticket: TicketRow, { heard, acknowledged }: Line, number: number): Ticket {
    const { tables } = this.#scope;
    const keys = number === 1 ? this.keysOf(name) : tables.letters.require(`${ticketKey(ticket)} ${number}`);
    const { longestMs, stalls } = tables.sessions.require(name);
    const content: EngineLetter = {
      v: FORMAT_VERSION,
      heard,
      replies: keys.filter((key) => tables.answers.has(key)).map((key) => [key, this.#answerer.reply(key)]),
    };
    if (number === 1) {
      const asked = keys.map((key) => ({ key, digest: tables.asked.require(key).digest }));
      content.recap = { asked, longestMs, stalls };
    }
    const letter = { number, acknowledged, content };
    return { pool: ticket.pool, ticket: ticket.ticket, steps: [], resent: false, letter };
  }

  /** True if the question is new. */
  #admit(name: string, question: Question): boolean {
    const scope = this.#scope;
    const { asked, answers, tasks } = scope.tables;
    const key = keyOf(question);
    if (asked.get(key)?.session === name) return false;
    const isTaken = asked.has(key) || answers.has(key) || tasks.has(key);
    if (isTaken || this.keysOf(name).length >= 2 * MAX_PROGRAM_RESOURCES) {
      // No answer can be given under that key, so nothing else would end the session.
      if (isTaken) scope.fail(question.kind === 'register' ? key : undefined, 'It is registered twice', 'Rename one.');
      else scope.fail(undefined, `The program has made more than ${2 * MAX_PROGRAM_RESOURCES} requests`, 'Split it.');
      scope.update({ stop: scope.status.stop ?? 'failed' });
      return false;
    }
    asked.set(key, { session: name, ...(question.kind === 'register' ? { digest: question.digest } : { question }) });
    this.keysOf(name).push(key);
    this.#await(name, key);
    this.#answerer.pose(question);
    return true;
  }

  #await(name: string, key: string): void {
    this.#unanswered.add(key);
    this.#scope.agenda.when(answerTopic(key), () => {
      this.#unanswered.delete(key);
      const keys = this.#unposted.get(name) ?? [];
      this.#unposted.set(name, keys);
      keys.push(key);
      this.#progress(name, 0);
    });
  }

  /** A session may be cut off any number of times, so long as it gets further in between. */
  #progress(name: string, afterMs: number): void {
    const row = this.#scope.tables.sessions.require(name);
    this.#dispatcher.forgive(row.step);
    if (row.stalls > 0 || afterMs > row.longestMs)
      this.#amend(name, { stalls: 0, longestMs: Math.max(row.longestMs, afterMs) });
  }

  #amend(name: string, fields: Partial<SessionRow>): void {
    const { sessions } = this.#scope.tables;
    sessions.set(name, { ...sessions.require(name), ...fields });
  }

  #take(name: string, note: Note): void {
    const { tables, planning, secrets } = this.#scope;
    if (note.kind === 'log') this.#say(note.diagnostic, note.repeat);
    else if (note.kind === 'disclosed') secrets.disclose(note.value);
    else if (note.kind === 'stalled') this.#amend(name, { stalls: tables.sessions.require(name).stalls + 1 });
    else {
      const added = tables.added.get(note.urn);
      if (!added || added.resource.custom || tables.asked.get(note.urn)?.session !== name) return;
      const outputs = secrets.mark(planning ? note.outputs : withoutUnknowns(note.outputs));
      tables.added.set(note.urn, { ...added, resource: compact({ ...added.resource, outputs }) });
    }
  }

  #say(diagnostic: Diagnostic, repeat: number): void {
    const scope = this.#scope;
    const key = scope.hash(JSON.stringify([diagnostic, repeat])).slice(0, 24);
    if (repeat === 0) scope.report(diagnostic);
    else if (!scope.tables.said.has(key)) {
      scope.tables.said.set(key, true);
      scope.emit({ type: 'diagnostic', diagnostic });
    }
  }
}
