// A session's end of its exchange of letters with the engine. Questions go out in letters, and answers come back in
// letters. The engine's first letter holds a recap and the answers that earlier sessions got, so a replay costs one
// round trip however deep the program is.

import { hashOfJson } from '../encoding/hashes.ts';
import { type Diagnostic, errorDiagnostic, UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION } from '../model/formats.ts';
import type { HookCall } from '../model/hooks.ts';
import { type Answer, EngineLetterSchema, keyOf, type Note, type Question, type Recap } from '../model/sessions.ts';
import type { Outcome, TicketAddress } from '../model/steps.ts';
import { reveal, type Value, type ValueMap } from '../model/values.ts';
import type { Services } from '../runs/services.ts';
import { readLetters } from '../runs/tickets/reader.ts';
import type { TicketWriter } from '../runs/tickets/writer.ts';
import type { Cipher } from '../secrets/cipher.ts';
import type { WorkerStore } from '../store/worker-store.ts';
import { Replay } from './replay.ts';

const FIRST_POLL_MS = 5;
const LAST_POLL_MS = 200;
/** While no answer is awaited, a poll serves only to learn whether the ticket was closed. */
const IDLE_POLL_MS = 1_000;
const GATHER_MS = 4;
/**
 * The session acknowledges after this many letters, because the engine's letters spill to S3 once four are
 * unacknowledged.
 */
const UNACKNOWLEDGED_LETTERS = 2;

export interface Ending {
  outcome: Outcome;
  diagnostics: Diagnostic[];
}

export const failure = (...diagnostics: Diagnostic[]): Ending => ({ outcome: { status: 'failed' }, diagnostics });
/** The session ends without a verdict, and the engine starts another if the run goes on. */
export const HANDED_OVER: Ending = { outcome: { status: 'skipped' }, diagnostics: [] };

/** The engine starts another session, as after `HANDED_OVER`, but this one counts as a failed attempt. */
export const cutOff = (why: string): Ending => ({ outcome: { status: 'lost' }, diagnostics: [errorDiagnostic(why)] });

/** The engine has had the program's outputs already, and needs its hooks no more. */
export const DISMISSED: Ending = { outcome: { status: 'answered', outputs: {} }, diagnostics: [] };

export interface ChannelTicket {
  address: TicketAddress;
  cipher: Cipher;
  writer: TicketWriter;
}

export class EngineChannel {
  readonly #services: Services<WorkerStore>;
  readonly #ticket: ChannelTicket;
  readonly #stop = new AbortController();
  readonly #answers = new Map<string, Answer>();
  readonly #waiting = new Map<string, (answer: Answer) => void>();
  /** The keys of the questions that the engine has received and not yet answered. */
  readonly #unanswered = new Set<string>();
  /** The questions that the program asked before the recap arrived. */
  readonly #early: Question[] = [];
  readonly #questions: Question[] = [];
  readonly #notes: Note[] = [];
  readonly #heardCalls = new Set<string>();
  /** The calls that have come before anything listens for them. */
  readonly #earlyCalls: HookCall[] = [];
  #takeCall = (call: HookCall): void => void this.#earlyCalls.push(call);
  /** This is set while a program that has finished waits to be dismissed. */
  #dismiss: (() => void) | undefined;
  #sending: Promise<void> | undefined;
  #broken = false;
  #pause = new AbortController();
  #pollMs = FIRST_POLL_MS;
  readonly #count = { sent: 0, acknowledged: 0, heard: 0, heardAsLastSaid: 0 };
  recap: Recap | undefined;
  replay: Replay | undefined;
  activeAtMs: number;
  /** Whether this session has asked or been told something that no earlier session had. */
  gotFurther = false;
  /** Whether the session has been told of a resource that the plan changes. */
  sawChange = false;
  /** The function's time is nearly up, so a hook is left to the next session, and not begun only to be cut off. */
  isLate = false;
  /** Puts a letter's written files in place. */
  receiveFiles: ((parcel: string) => Promise<void>) | undefined;

  constructor(services: Services<WorkerStore>, ticket: ChannelTicket) {
    this.#services = services;
    this.#ticket = ticket;
    this.activeAtMs = services.clock.nowMs();
  }

  /** This signal aborts when the session ends, with the `Ending` as its reason. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  get isWaiting(): boolean {
    return this.#unanswered.size > 0 || this.#dismiss !== undefined;
  }

  /** Takes the ticket by writing the first letter. Returns false if another invocation has it. */
  open(): Promise<boolean> {
    return this.#write();
  }

  /** Ends the session. Only the first call counts. */
  end(ending: Ending): void {
    this.#stop.abort(ending);
    this.#pause.abort();
  }

  /** Each key may be asked only once. If the session ends before the answer comes, the promise never settles. */
  ask(question: Question): Promise<Answer> {
    const answered = new Promise<Answer>((resolve) => this.#waiting.set(keyOf(question), resolve));
    if (this.replay) this.#route(question, this.replay);
    else this.#early.push(question);
    return answered;
  }

  note(note: Note): void {
    this.#notes.push(note);
    this.#send();
  }

  /** The listener gets each call once. */
  onHookCall(listener: (call: HookCall) => void): void {
    this.#takeCall = listener;
    for (const call of this.#earlyCalls.splice(0)) listener(call);
  }

  /** Says that the program is whole, and waits until the engine dismisses it. */
  finish(outputs: ValueMap): Promise<void> {
    this.note({ kind: 'finished', outputs });
    return new Promise((resolve) => {
      this.#dismiss = resolve;
    });
  }

  /** Waits until every letter is written. Returns false if one could not be. */
  async flushed(): Promise<boolean> {
    while (this.#sending && !this.#broken) await this.#sending;
    return !this.#broken;
  }

  /** Reads the engine's letters until the session ends. */
  async listen(): Promise<void> {
    const { clock, observer } = this.#services;
    while (!this.signal.aborted) {
      this.#pause = new AbortController();
      await clock.sleep(this.isWaiting || !this.recap ? this.#pollMs : IDLE_POLL_MS, this.#pause.signal);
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
    const from = { side: 'tell', schema: EngineLetterSchema, heard: count.heard } as const;
    for (const { number, content } of await readLetters(store, { ...this.#ticket, record }, from)) {
      if (content.parcel) await this.receiveFiles?.(content.parcel);
      count.heard = number;
      count.acknowledged = Math.max(count.acknowledged, content.heard);
      this.activeAtMs = clock.nowMs();
      this.#pollMs = FIRST_POLL_MS;
      this.gotFurther ||= !content.recap;
      for (const { key } of content.recap?.asked ?? []) this.#unanswered.add(key);
      for (const [key, answer] of content.replies) {
        this.#unanswered.delete(key);
        this.#answers.set(key, answer);
        if (this.replay) this.#deliver(key);
      }
      if (content.recap) this.#begin(content.recap);
      for (const call of content.hookCalls ?? []) this.#hearCall(call);
      if (content.dismissed) this.#hearDismissal();
    }
    if (count.heard - count.heardAsLastSaid >= UNACKNOWLEDGED_LETTERS) this.#send();
  }

  #hearCall(call: HookCall): void {
    if (this.#heardCalls.has(call.id) || this.isLate) return;
    this.#heardCalls.add(call.id);
    this.#takeCall(call);
  }

  /** A replay that has not finished yet has nothing to finish for. */
  #hearDismissal(): void {
    if (this.#dismiss) this.#dismiss();
    else this.end(DISMISSED);
  }

  #begin(recap: Recap): void {
    const replay = new Replay(recap);
    [this.recap, this.replay] = [recap, replay];
    for (const question of this.#early.splice(0)) this.#route(question, replay);
  }

  #route(question: Question, replay: Replay): void {
    if (this.signal.aborted) return;
    const key = keyOf(question);
    const unlessKnown = this.#unanswered.has(key) || this.#answers.has(key) ? [] : [question];
    const fresh = question.kind === 'register' ? replay.admit(question) : unlessKnown;
    this.activeAtMs = this.#services.clock.nowMs();
    if (!Array.isArray(fresh)) {
      this.end(failure(fresh));
      return;
    }
    for (const each of fresh) {
      this.#unanswered.add(keyOf(each));
      this.#questions.push(each);
      this.gotFurther = true;
      this.#send();
    }
    this.#deliver(key);
  }

  #deliver(key: string): void {
    const [answer, resolve] = [this.#answers.get(key), this.#waiting.get(key)];
    if (!answer || !resolve) return;
    this.sawChange ||= answer.status === 'ok' && answer.changing === true;
    this.#waiting.delete(key);
    this.#answers.delete(key);
    resolve(answer);
  }

  /** One letter is written at a time. Whatever comes in the meantime goes into the next. */
  #send(): void {
    this.#sending ??= (async (): Promise<void> => {
      await this.#services.clock.sleep(GATHER_MS);
      do {
        // Letters are read in order, so after one that could not be written no later one could be read.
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
    if (questions.length > 0 || notes.some(({ kind }) => kind === 'hook-ended' || kind === 'finished')) {
      this.#pollMs = FIRST_POLL_MS;
      this.#pause.abort();
    }
    return written;
  }
}

type Keyless<Each> = Each extends { key: string } ? Omit<Each, 'key'> : never;

/** A failed invoke or lookup, which is passed on to the program, since the program may handle it. */
export class CallFailure extends Error {}

/** Asks the engine the questions that have no URN to go by, and gives each a key that is the same on replay. */
export class EngineQueries {
  readonly #channel: EngineChannel;
  readonly #stepName: string;
  /** How often each question has been asked. A repeat is a new call, because the world may have changed in between. */
  readonly #counts = new Map<string, number>();

  constructor(channel: EngineChannel, stepName: string) {
    this.#channel = channel;
    this.#stepName = stepName;
  }

  /** `extra` is sent along, but is no part of the key, because it may differ on replay. */
  async ask(question: Keyless<Question>, extra: { fleeting?: boolean; hidden?: Value } = {}): Promise<ValueMap> {
    const content = hashOfJson([this.#stepName, reveal(question as Value)]);
    const count = this.#counts.get(content) ?? 0;
    this.#counts.set(content, count + 1);
    const answer = await this.#channel.ask({ ...question, ...extra, key: hashOfJson([content, count]) });
    if (answer.status === 'ok') return answer.outputs;
    throw answer.message === undefined ? new UserError([]) : new CallFailure(answer.message);
  }
}
