// A table's program as a session with hooks, which talks with the engine by letters as a TypeScript program does.
import type { Ticket, TicketNews } from '../../lib/engine/tickets/dispatcher.ts';
import type { HookCall } from '../../lib/model/hooks.ts';
import { parseUrn } from '../../lib/model/names.ts';
import type { Program, ProgramRequest, ProgramSource } from '../../lib/model/program.ts';
import type { EngineLetter, SessionLetter } from '../../lib/model/sessions.ts';
import type { Outcome } from '../../lib/model/steps.ts';

export interface HookSpec {
  onDryRun?: true;
  ignoreErrors?: true;
  fails?: true;
  /** It is an error hook, which asks for so many further tries. */
  retries?: number;
  /** So many times, the session is cut off when the hook has run and not yet reported. */
  cutOffs?: number;
}

/** The program as the coordinator sees it. */
export const inSession = (source: ProgramSource): ProgramSource => ({
  ...source,
  instantiate: (context) => ({
    ...source.instantiate(context),
    start: () =>
      context.scope === 'all' || context.run.options.runProgram
        ? [{ kind: 'run', task: { kind: 'nodejs', folder: '.' } }]
        : [{ kind: 'done' }],
    foresee: () => undefined,
  }),
});

interface Attempt {
  ticket: Ticket;
  program: Program;
  count: { sent: number; heard: number };
  seen: Set<string>;
  /** The components whose last hooks have not ended. */
  open: Set<string>;
  next: Pick<SessionLetter, 'questions' | 'notes'>;
}

export class TestSession {
  /** The calls of hooks, in order. */
  readonly calls: HookCall[] = [];
  #attempt: Attempt | undefined;

  /** Each call is added to `steps` as `HOOK RESOURCE`, with `(dry)` after it in a plan. */
  constructor(
    readonly source: ProgramSource,
    readonly hooks: Record<string, HookSpec>,
    readonly steps: string[],
  ) {}

  /** Gives nothing for a letter that it has read before, or that is for an earlier attempt. */
  work(ticket: Ticket): TicketNews | undefined {
    if (!ticket.letter) {
      const program = this.source.instantiate(undefined);
      const next = { questions: [], notes: [] };
      this.#attempt = { ticket, program, count: { sent: 0, heard: 0 }, seen: new Set(), open: new Set(), next };
      return this.#write();
    }
    const attempt = this.#attempt;
    if (attempt?.ticket.ticket !== ticket.ticket || ticket.letter.number !== attempt.count.heard + 1) return undefined;
    attempt.count.heard++;
    return this.#read(JSON.parse(JSON.stringify(ticket.letter.content)));
  }

  /** What the coordinator does to the session of a run that has stopped. */
  close(): TicketNews | undefined {
    return this.#attempt && { ...this.#end(undefined), closed: true };
  }

  #read({ recap, replies, hookCalls = [], dismissed }: EngineLetter): TicketNews {
    const { program, seen, open, next } = this.#attempt;
    if (dismissed) return this.#end({ status: 'answered', outputs: {} });
    if (recap) {
      for (const [name, { onDryRun = false, retries }] of Object.entries(this.hooks))
        next.notes.push({ kind: 'hook', hook: { name, onDryRun, isForErrors: retries !== undefined } });
      this.#carryOut(program.start());
    }
    for (const [key, answer] of replies) {
      if (key.startsWith('urn:')) this.#carryOut(program.answer(key, answer));
      else if (open.delete(key.replace('whole ', '')) && open.size === 0)
        next.notes.push({ kind: 'finished', outputs: {} });
    }
    for (const call of hookCalls.filter(({ id }) => !seen.has(id))) {
      seen.add(call.id);
      if (this.#call(call) === 'cut off') return { ...this.#write(), ...this.#end({ status: 'lost' }) };
    }
    return this.#write();
  }

  #call(call: HookCall): 'cut off' | undefined {
    const { ticket, next } = this.#attempt;
    const { fails, ignoreErrors: mayFail, retries = 0, cutOffs = 0 } = this.hooks[call.name];
    this.calls.push(call);
    this.steps.push(`${call.name} ${parseUrn(call.arguments.urn).name}${ticket.steps[0].step.preview ? ' (dry)' : ''}`);
    if (this.calls.filter(({ name }) => name === call.name).length <= cutOffs) return 'cut off';
    const retry = (call.arguments.errors?.length ?? Number.POSITIVE_INFINITY) <= retries;
    next.notes.push({ kind: 'hook-ended', end: { id: call.id, error: fails && 'it says no', mayFail, retry } });
  }

  /** A component is given its outputs when the program ends. */
  #carryOut(requests: ProgramRequest[]): void {
    const { next, open } = this.#attempt;
    for (const request of requests) {
      if (request.kind === 'register') {
        next.questions.push({ ...request, digest: {} });
        if (!request.goal.custom) open.add(request.goal.urn);
      } else if (request.kind === 'done' || request.kind === 'failed') {
        for (const urn of open) next.questions.push({ kind: 'whole', key: `whole ${urn}`, urn });
        if (open.size === 0) next.notes.push({ kind: 'finished', outputs: {} });
      }
    }
  }

  #write(): TicketNews {
    const { ticket, count, next } = this.#attempt;
    const content = { v: 1, heard: count.heard, questions: next.questions.splice(0), notes: next.notes.splice(0) };
    const letters = JSON.parse(JSON.stringify([{ number: ++count.sent, content }]));
    return { pool: ticket.pool, ticket: ticket.ticket, claims: [], results: [], closed: false, letters };
  }

  #end(outcome: Outcome | undefined): TicketNews {
    const { pool, ticket, steps } = this.#attempt.ticket;
    this.#attempt = undefined;
    const results = outcome ? [{ step: steps[0].id, outcome, diagnostics: [], elapsedMs: 0 }] : [];
    return { pool, ticket, claims: [], results, closed: false };
  }
}
