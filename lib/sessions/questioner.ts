// Gives a key to each question that has no URN to go by.

import { hashOfJson } from '../encoding/hashes.ts';
import { UserError } from '../model/diagnostics.ts';
import type { Question } from '../model/sessions.ts';
import { reveal, type Value, type ValueMap } from '../model/values.ts';
import type { Job } from './session.ts';

type Keyless<Each> = Each extends { key: string } ? Omit<Each, 'key'> : never;

/** A failure that the program may handle. */
export class CallFailure extends Error {}

export class Questioner {
  readonly #job: Job;
  /** The same question put again is another call: the world may have changed in between. */
  readonly #counts = new Map<string, number>();

  constructor(job: Job) {
    this.#job = job;
  }

  /** `extra` is no part of the key. */
  async ask(question: Keyless<Question>, extra: { fleeting?: boolean; hidden?: Value } = {}): Promise<ValueMap> {
    const { step, line } = this.#job;
    const content = hashOfJson([step.name, reveal(question as Value)]);
    const count = this.#counts.get(content) ?? 0;
    this.#counts.set(content, count + 1);
    const reply = await line.ask({ ...question, ...extra, key: hashOfJson([content, count]) });
    if (reply.status === 'ok') return reply.outputs;
    throw reply.message === undefined ? new UserError([]) : new CallFailure(reply.message);
  }
}
