// The loop of a job of the long pool, which serves one tenant. It collects its tickets from its mailbox, and so too the
// new credentials that a ticket needs every half hour. relay/jobs.ts is the other end.
import { type Assignment, AssignmentSchema } from '../model/assignments.ts';
import { parseVersioned } from '../model/formats.ts';
import type { Services } from '../runs/services.ts';
import { assignedTicket } from '../runs/tickets/assigned.ts';
import { SealedBox } from '../secrets/sealed-box.ts';
import type { SessionServices } from '../sessions/session.ts';
import type { Mailbox } from '../store/jobs.ts';
import { type PoolOptions, Shift } from '../worker/shift.ts';
import type { WorkerServices } from '../worker/work-ticket.ts';
import { workPooledTicket } from './ticket.ts';

export interface JobParts extends Omit<Services, 'store'> {
  mailbox: Mailbox;
  /** `newest` gives the ticket's assignment as last renewed, and after its end the freshest of any ticket. */
  connect(
    newest: () => Assignment,
  ): Pick<WorkerServices & SessionServices, 'store' | 'host' | 'tryFence' | 'runWorkload'>;
}

class Job {
  readonly #parts: JobParts;
  readonly #options: PoolOptions;
  readonly #box = new SealedBox();
  readonly #shift: Shift;
  /** By label: the tickets in hand. */
  readonly #assignments = new Map<string, Assignment>();
  /** Of all that the job has been given, the assignment whose credentials last longest. */
  #freshest: Assignment | undefined;

  constructor(parts: JobParts, options: PoolOptions) {
    this.#parts = parts;
    this.#options = options;
    this.#shift = new Shift(parts.clock, options);
  }

  async run(): Promise<void> {
    const { mailbox, clock, pace, observer } = this.#parts;
    await mailbox.open(this.#box.publicKey);
    // A job that drains still needs credentials for the tickets that it has.
    while (!this.#shift.isOver || !this.#shift.isIdle) {
      await this.#collect().catch((error) => observer.log('warn', 'could not read the mailbox', { runId: '', error }));
      await clock.sleep(pace.heartbeatMs / 7);
    }
  }

  async #collect(): Promise<void> {
    const { mailbox } = this.#parts;
    const taken: string[] = [];
    for (const { label, sealed } of await mailbox.deliveries()) {
      const isNew = !this.#assignments.has(label);
      if (isNew && (this.#options.drain.aborted || !this.#shift.hasRoom)) continue;
      const assignment = parseVersioned(AssignmentSchema, 'assignment', this.#box.unseal(sealed, label));
      this.#assignments.set(label, assignment);
      if (assignment.credentials.expiresAtMs > (this.#freshest?.credentials.expiresAtMs ?? 0))
        this.#freshest = assignment;
      if (isNew) this.#shift.add(this.#work(label, assignment));
      taken.push(label);
    }
    if (taken.length > 0) await mailbox.remove(taken);
  }

  async #work(label: string, first: Assignment): Promise<void> {
    const newest = (): Assignment => this.#assignments.get(label) ?? first;
    // The host goes on reading schemas through this connection after the ticket has ended, when nothing renews it.
    const signing = (): Assignment => this.#assignments.get(label) ?? this.#freshest ?? first;
    try {
      const services = { ...this.#parts, ...this.#parts.connect(signing), drain: this.#options.drain };
      const ticket = { ...assignedTicket(newest), credentialsUntilMs: () => newest().credentials.expiresAtMs };
      // The relay delivers a ticket until the coordinator has seen it taken, so a copy can come after its end.
      if (!(await services.store.tickets.get(ticket.address))) await workPooledTicket(services, ticket, this.#shift);
    } catch (error) {
      this.#parts.observer.log('error', 'could not work a ticket', { runId: first.runId, error });
    }
    this.#assignments.delete(label);
  }
}

export const runJob = (parts: JobParts, options: PoolOptions): Promise<void> => new Job(parts, options).run();
