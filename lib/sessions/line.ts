// A session's end of its talk with the engine. Questions go out in letters, and what an earlier session was told is
// answered here, so a replay costs one round trip however deep the program is.
import { type Diagnostic, errorDiagnostic } from '../model/diagnostics.ts';
import { FORMAT_VERSION } from '../model/formats.ts';
import { keyOf, type Note, type Question, type Recap, type Reply, TellingSchema } from '../model/sessions.ts';
import type { Outcome, TicketAddress } from '../model/steps.ts';
import type { Services } from '../runs/services.ts';
import { readLetters } from '../runs/tickets/reader.ts';
import type { TicketWriter } from '../runs/tickets/writer.ts';
import type { Cipher } from '../secrets/cipher.ts';
import { Replay } from './replay.ts';

const FIRST_POLL_MS = 5;
const LAST_POLL_MS = 200;
/** With no answer to wait for, a poll only looks whether the ticket was closed. */
const IDLE_POLL_MS = 1_000;
const GATHER_MS = 4;
/** The engine's letters go to S3 once four are unacknowledged. */
const UNACKNOWLEDGED_LETTERS = 2;

export interface Ending {
  outcome: Outcome;
  diagnostics: Diagnostic[];
}

export const failure = (...diagnostics: Diagnostic[]): Ending => ({ outcome: { status: 'failed' }, diagnostics });
/** The engine starts another session if the run goes on. */
export const HANDED_OVER: Ending = { outcome: { status: 'skipped' }, diagnostics: [] };

/** The same, but it counts as an attempt. */
export const cutOff = (why: string): Ending => ({ outcome: { status: 'lost' }, diagnostics: [errorDiagnostic(why)] });

export interface LineEnd {
  address: TicketAddress;
  cipher: Cipher;
  writer: TicketWriter;
}

export class Line {
  readonly #services: Services;
  readonly #ticket: LineEnd;
  readonly #stop = new AbortController();
  readonly #replies = new Map<string, Reply>();
  readonly #waiting = new Map<string, (reply: Reply) => void>();
  /** The keys that the engine has, and has not answered. */
  readonly #owed = new Set<string>();
  /** Questions that came before the recap. */
  readonly #early: Question[] = [];
  readonly #questions: Question[] = [];
  readonly #notes: Note[] = [];
  #sending: Promise<void> | undefined;
  #broken = false;
  #pause = new AbortController();
  #pollMs = FIRST_POLL_MS;
  readonly #count = { sent: 0, acknowledged: 0, heard: 0, heardAsLastSaid: 0 };
  recap: Recap | undefined;
  replay: Replay | undefined;
  activeAtMs: number;
  /** It has asked or been told something that no session had before. */
  gotFurther = false;
  /** The plan changes a resource that it has been told of. */
  sawChange = false;

  constructor(services: Services, ticket: LineEnd) {
    this.#services = services;
    this.#ticket = ticket;
    this.activeAtMs = services.clock.nowMs();
  }

  /** Aborts with the session's Ending. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  get isOwed(): boolean {
    return this.#owed.size > 0;
  }

  /** Takes the ticket. False if another has it. */
  open(): Promise<boolean> {
    return this.#write();
  }

  /** The first ending counts. */
  end(ending: Ending): void {
    this.#stop.abort(ending);
    this.#pause.abort();
  }

  /** Each key may be asked once. If the session ends first, this never settles. */
  ask(question: Question): Promise<Reply> {
    const answered = new Promise<Reply>((resolve) => this.#waiting.set(keyOf(question), resolve));
    if (this.replay) this.#route(question, this.replay);
    else this.#early.push(question);
    return answered;
  }

  note(note: Note): void {
    this.#notes.push(note);
    this.#send();
  }

  /** False if some letter could not be written. */
  async flushed(): Promise<boolean> {
    while (this.#sending && !this.#broken) await this.#sending;
    return !this.#broken;
  }

  /** Reads the engine's letters until the session ends. */
  async listen(): Promise<void> {
    const { clock, observer } = this.#services;
    while (!this.signal.aborted) {
      this.#pause = new AbortController();
      await clock.sleep(this.isOwed || !this.recap ? this.#pollMs : IDLE_POLL_MS, this.#pause.signal);
      this.#pollMs = Math.min(this.#pollMs * 1.3, LAST_POLL_MS);
      if (this.#pause.signal.aborted) continue;
      await this.#poll().catch((error) =>
        observer.log('warn', 'could not read a ticket', { ...this.#ticket.address, error }),
      );
    }
  }

  async #poll(): Promise<void> {
    const { store, clock } = this.#services;
    const count = this.#count;
    const record = await store.tickets.get(this.#ticket.address);
    if (!record || record.closed) return this.end(HANDED_OVER);
    const from = { side: 'tell', schema: TellingSchema, heard: count.heard } as const;
    for (const { number, content } of await readLetters(store, { ...this.#ticket, record }, from)) {
      count.heard = number;
      count.acknowledged = Math.max(count.acknowledged, content.heard);
      this.activeAtMs = clock.nowMs();
      this.#pollMs = FIRST_POLL_MS;
      this.gotFurther ||= !content.recap;
      for (const { key } of content.recap?.asked ?? []) this.#owed.add(key);
      for (const [key, reply] of content.replies) {
        this.#owed.delete(key);
        this.#replies.set(key, reply);
        if (this.replay) this.#deliver(key);
      }
      if (content.recap) this.#begin(content.recap);
    }
    if (count.heard - count.heardAsLastSaid >= UNACKNOWLEDGED_LETTERS) this.#send();
  }

  #begin(recap: Recap): void {
    const replay = new Replay(recap);
    [this.recap, this.replay] = [recap, replay];
    for (const question of this.#early.splice(0)) this.#route(question, replay);
  }

  #route(question: Question, replay: Replay): void {
    if (this.signal.aborted) return;
    const key = keyOf(question);
    const isKnown = this.#owed.has(key) || this.#replies.has(key);
    const fresh = question.kind === 'register' ? replay.admit(question) : isKnown ? [] : [question];
    this.activeAtMs = this.#services.clock.nowMs();
    if (!Array.isArray(fresh)) {
      this.end(failure(fresh));
      return;
    }
    for (const each of fresh) {
      this.#owed.add(keyOf(each));
      this.#questions.push(each);
      this.gotFurther = true;
      this.#send();
    }
    this.#deliver(key);
  }

  #deliver(key: string): void {
    const [reply, resolve] = [this.#replies.get(key), this.#waiting.get(key)];
    if (!reply || !resolve) return;
    this.sawChange ||= reply.status === 'ok' && reply.changing === true;
    this.#waiting.delete(key);
    this.#replies.delete(key);
    resolve(reply);
  }

  /** What comes while one letter is being written goes into the next. */
  #send(): void {
    this.#sending ??= (async (): Promise<void> => {
      await this.#services.clock.sleep(GATHER_MS);
      do {
        // After a letter that is not in, no later one could be read.
        this.#broken = !(await this.#write());
        if (this.#broken) return this.end(HANDED_OVER);
      } while (this.#questions.length + this.#notes.length > 0);
      this.#sending = undefined;
    })();
  }

  async #write(): Promise<boolean> {
    const count = this.#count;
    const [questions, notes] = [this.#questions.splice(0), this.#notes.splice(0)];
    const content = { v: FORMAT_VERSION, heard: count.heard, questions, notes } as const;
    const letter = { number: ++count.sent, acknowledged: count.acknowledged, content };
    count.heardAsLastSaid = count.heard;
    const written = await this.#ticket.writer.ask(letter, count.sent === 1 || questions.length + notes.length > 0);
    if (questions.length > 0) {
      this.#pollMs = FIRST_POLL_MS;
      this.#pause.abort();
    }
    return written;
  }
}
