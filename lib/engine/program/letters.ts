// The numbered letters that the engine and a session exchange on the session's ticket. The engine's first letter is a
// recap of all that earlier attempts at the session have asked, so that a replay asks only what is new. Each later
// letter holds the answers that have come since the last, and the hooks that are due.
import { FORMAT_VERSION } from '../../model/formats.ts';
import type { Answer, EngineLetter, Letter, SessionLetter } from '../../model/sessions.ts';
import { WITHHELD_KEY } from '../../model/withheld-outputs.ts';
import type { PassContext } from '../pass.ts';
import { type LetterCounts, type TablesOf, type TicketRow, tablesOf } from '../tables.ts';
import { type Dispatcher, type Ticket, ticketKey } from '../tickets/dispatcher.ts';
import { answerTo } from './answers.ts';
import { callOf } from './hook-runs.ts';
import type { SessionLog } from './session-log.ts';

interface Parts {
  pass: PassContext;
  dispatcher: Dispatcher;
  sessionLog: SessionLog;
}

const letterKey = (ticket: TicketRow, number: number): string => `${ticketKey(ticket)} ${number}`;

export class Letters {
  readonly #parts: Parts;
  readonly #tables: TablesOf<'Letters'>;
  /** By session, the keys of the answers for its next letter. */
  readonly #unposted = new Map<string, string[]>();
  readonly #toResend: Ticket[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tables = tablesOf('Letters', parts.pass.tables);
  }

  /** The last coordinator may have journalled a letter and never sent it, so each unread letter is sent again. */
  resume(): void {
    for (const [session] of this.#tables.sessions.entries()) {
      const ticket = this.#ticketOf(session);
      if (!ticket?.line) continue;
      for (let number = ticket.line.acknowledged + 1; number <= ticket.line.told; number++)
        this.#toResend.push({ ...this.#letter(session, ticket, ticket.line, number), resent: true });
    }
  }

  /** Counts a session's letter as read. It returns nothing if the letter is not the next, and must be passed over. */
  accept(session: string, { number, content }: Letter<SessionLetter>): LetterCounts | undefined {
    const { pass, dispatcher } = this.#parts;
    const ticket = this.#ticketOf(session);
    const before = ticket?.line ?? { heard: 0, told: 0, acknowledged: 0, openedAtMs: pass.nowMs };
    if (!ticket || number !== before.heard + 1) return undefined;
    const acknowledged = Math.max(before.acknowledged, Math.min(content.heard, before.told));
    for (let read = before.acknowledged + 1; read <= acknowledged; read++)
      this.#tables.letters.delete(letterKey(ticket, read));
    const counts = { ...before, heard: number, acknowledged };
    dispatcher.countLetters(ticket, counts);
    // The first letter is always answered, with the recap.
    if (number === 1) this.#unposted.set(session, []);
    return counts;
  }

  /** With no key, the session only gets a letter, which says whether it is dismissed. */
  post(session: string, ...keys: string[]): void {
    if (!this.#unposted.get(session)?.push(...keys)) this.#unposted.set(session, keys);
  }

  /** Writes one letter for each session that has answers waiting. */
  write(): Ticket[] {
    const { pass, dispatcher } = this.#parts;
    const letters = this.#toResend.splice(0).filter((letter) => this.#tables.tickets.has(ticketKey(letter)));
    for (const [session, keys] of this.#unposted) {
      const ticket = this.#ticketOf(session);
      // If the session is between two attempts, the next attempt finds these answers in its recap.
      if (!ticket?.line || (pass.stopping && !pass.status.owesHooks)) continue;
      const counts = { ...ticket.line, told: ticket.line.told + 1 };
      dispatcher.countLetters(ticket, counts);
      if (counts.told > 1) this.#tables.letters.set(letterKey(ticket, counts.told), keys);
      letters.push(this.#letter(session, ticket, counts, counts.told));
    }
    this.#unposted.clear();
    return letters;
  }

  #ticketOf(session: string): TicketRow | undefined {
    const { sessions, progress, tickets } = this.#tables;
    const key = progress.get(sessions.require(session).step)?.ticket;
    return key === undefined ? undefined : tickets.get(key);
  }

  #letter(session: string, ticket: TicketRow, { heard, acknowledged }: LetterCounts, number: number): Ticket {
    const { asked, letters, sessions, hookRuns } = this.#tables;
    const keys = number === 1 ? this.#parts.sessionLog.keysOf(session) : letters.require(letterKey(ticket, number));
    const replies = keys
      .filter((key) => this.#mayReply(key, number))
      .map((key): [string, Answer] => [key, this.#replyTo(key)]);
    const content: EngineLetter = { v: FORMAT_VERSION, heard, replies };
    const calls = (number === 1 ? hookRuns.entries().map(([key]) => key) : keys).flatMap((key) => {
      const run = hookRuns.get(key);
      return run?.session === session ? [callOf(key, run)] : [];
    });
    if (calls.length > 0) content.hookCalls = calls;
    if (sessions.require(session).stage === 'dismissed') content.dismissed = true;
    if (number === 1) {
      const { longestMs, stalls } = sessions.require(session);
      content.recap = { asked: keys.map((key) => ({ key, digest: asked.require(key).digest })), longestMs, stalls };
    }
    return {
      pool: ticket.pool,
      ticket: ticket.ticket,
      steps: [],
      resent: false,
      letter: { number, acknowledged, content },
    };
  }

  /** A session that outlives a stop is there only for its hooks, so it hears nothing that would move its program on or end it. */
  #mayReply(key: string, number: number): boolean {
    const { answers, asked } = this.#tables;
    const row = answers.get(key);
    if (!row || !this.#parts.pass.stopping) return row !== undefined;
    if (row.status === 'failed') return row.message !== undefined;
    return number === 1 || asked.get(key)?.question !== undefined;
  }

  /** Outputs whose names begin with `__` are our own bookkeeping, and not for the user's code. The session needs one. */
  #replyTo(key: string): Answer {
    const answer = answerTo(this.#parts.pass, this.#parts.sessionLog, key);
    if (answer.status === 'failed') return answer;
    const outputs = Object.entries(answer.outputs).filter(([name]) => !name.startsWith('__') || name === WITHHELD_KEY);
    return { ...answer, outputs: Object.fromEntries(outputs) };
  }
}
