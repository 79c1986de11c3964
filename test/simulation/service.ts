// Lambda, CodeBuild and the schedule: runs the production coordinator, worker and sweeper, each on a machine of its own.

import type { ProgramLoader } from '../../lib/coordinator/context.ts';
import { coordinate } from '../../lib/coordinator/coordinator.ts';
import { buryDeadLetter, sweep } from '../../lib/coordinator/sweeper.ts';
import { UserError } from '../../lib/model/diagnostics.ts';
import { parseMessage, TicketMessageSchema, WakeMessageSchema } from '../../lib/model/messages.ts';
import {
  DEAD_LETTER_QUEUE,
  DEFAULT_POOL,
  LONG_POOL,
  PARTITIONS,
  PROGRAMS_QUEUE,
  RUNS_QUEUE,
} from '../../lib/model/topology.ts';
import type { ProviderHost } from '../../lib/providers/plugin.ts';
import { FencedError } from '../../lib/runs/journal/journal.ts';
import type { Observer, RemainingMs, Services } from '../../lib/runs/services.ts';
import { type RunWorkload, workSession } from '../../lib/sessions/session.ts';
import type { Aws } from '../../lib/store/ports.ts';
import { Store } from '../../lib/store/store.ts';
import { servePool } from '../../lib/worker/serve-pool.ts';
import { workTicket } from '../../lib/worker/work-ticket.ts';
import { InjectedError, PermanentError } from './faults.ts';
import { Machine } from './machine.ts';
import { Messaging } from './messaging.ts';
import { connect } from './ports.ts';
import { MARKER, type World } from './world.ts';

export interface Code {
  loadProgram: ProgramLoader;
  hostOn(machine: Machine): ProviderHost;
  runWorkload: RunWorkload;
  /** Wraps the AWS ports that the production code is given. */
  wrap?(aws: Aws): Aws;
}

type Role = keyof World['limitsMs'] | 'pool';
type Handler = (services: Services & { clock: Machine }, remainingMs: RemainingMs) => Promise<unknown>;

export class Service {
  readonly messaging: Messaging;
  readonly #world: World;
  readonly #code: Code;
  readonly #everActive = new Map<string, { pk: string; sk: string }>();
  #machines = 0;
  #poolIsUp = false;
  #sweepIsSet = false;

  constructor(world: World, code: Code) {
    this.#world = world;
    this.#code = code;
    this.messaging = new Messaging(world, {
      invoke: (queue, body) => void this.#read(queue, body),
      startLongPool: () => this.#startLongPool(),
    });
    world.table.listeners.push((item) => {
      if (!item.pk.startsWith(PARTITIONS.active)) return;
      this.#everActive.set(item.sk, item);
      this.#scheduleSweep();
    });
  }

  /** The ids of the runs that are on the sweeper's list of active runs. */
  activeRuns(): string[] {
    return [...this.#everActive].filter(([, key]) => this.#world.table.get(key)).map(([id]) => id);
  }

  /** Repeats a request until it is answered, as the client does. Gives the refusal, if that is the answer. */
  async request(handler: Handler): Promise<UserError | undefined> {
    let refusal: UserError | undefined;
    const answer: Handler = (...given) =>
      handler(...given).catch((error) => {
        if (!(error instanceof UserError)) throw error;
        refusal = error;
      });
    while (!(await this.#invoke('api', answer))) await this.#world.timeline.sleep(200);
    return refusal;
  }

  /** Runs a handler on a new machine. Resolves to false if the handler crashed, threw or ran out of time. */
  #invoke(role: Role, handler: Handler): Promise<boolean> {
    const world = this.#world;
    const { timeline, pace } = world;
    const machine = new Machine(timeline, `${role}${++this.#machines}`, world.faults.skewMs());
    const limitMs = role === 'pool' ? Number.POSITIVE_INFINITY : world.limitsMs[role];
    const deadlineMs = timeline.nowMs + limitMs;
    const limit = role === 'pool' ? undefined : timeline.after(limitMs, () => machine.end('runs out of time'));
    const store = new Store((this.#code.wrap ?? ((aws) => aws))(connect(world, this.messaging, machine)));
    let succeeded = false;
    const ended = new Promise<boolean>((resolve) =>
      machine.onDeath.push(() => {
        if (limit) limit.action = undefined;
        resolve(succeeded);
      }),
    );
    handler({ store, clock: machine, pace, observer: this.#observer(machine) }, () => deadlineMs - timeline.nowMs).then(
      () => {
        succeeded = machine.alive;
        machine.end('returns');
      },
      (error) => {
        if (!(error instanceof InjectedError)) timeline.fail(`${machine.name} threw ${error.stack}`);
        machine.end(`throws: ${error.message}`);
      },
    );
    return ended;
  }

  #observer(machine: Machine): Observer {
    const { timeline } = this.#world;
    return {
      count: () => undefined,
      log: (level, message, { error, ...fields }) => {
        const line = `${machine.name} logs ${level}: ${message} ${JSON.stringify(fields)} ${error ?? ''}`;
        const isExpected = [InjectedError, PermanentError, FencedError].some((kind) => error instanceof kind);
        timeline.trace?.(line);
        if (line.includes(MARKER)) timeline.fail(`a secret is in the log: ${line}`);
        if ((error || level === 'error') && !isExpected) timeline.fail(`${line}\n${(error as Error)?.stack ?? ''}`);
      },
    };
  }

  async #read(queue: string, body: string): Promise<void> {
    const { loadProgram, hostOn, runWorkload } = this.#code;
    const { limitsMs, seed } = this.#world;
    // Some seeds say that workers and coordinators are few, so that runs hold their tickets back and hand over early.
    const [workers, coordinators] = [[undefined, 2, 4][seed % 3], [undefined, 1][seed % 2]];
    const pools = { available: [DEFAULT_POOL, LONG_POOL], workerSeconds: limitsMs.worker / 1000, workers };
    const coordinator: Handler = (services, remainingMs) =>
      coordinate({ ...services, pools, coordinators, loadProgram }, parseMessage(WakeMessageSchema, body), remainingMs);
    const worker: Handler = (services, remainingMs) =>
      workTicket({ ...services, host: hostOn(services.clock) }, parseMessage(TicketMessageSchema, body), remainingMs);
    const program: Handler = (services, remainingMs) =>
      workSession({ ...services, runWorkload }, parseMessage(TicketMessageSchema, body), remainingMs);
    const handled = await (queue === RUNS_QUEUE
      ? this.#invoke('coordinator', coordinator)
      : queue === DEAD_LETTER_QUEUE
        ? this.#invoke('sweeper', (services) => buryDeadLetter(services, body))
        : this.#invoke('worker', queue === PROGRAMS_QUEUE ? program : worker));
    if (!handled) this.messaging.redeliver(queue, body);
  }

  /** A sweep of an empty list does nothing, so the schedule rests until the list has a run again. */
  #scheduleSweep(): void {
    if (this.#sweepIsSet) return;
    this.#sweepIsSet = true;
    this.#world.timeline.after(this.#world.pace.sweepMs, () => {
      this.#sweepIsSet = false;
      if (this.activeRuns().length === 0) return;
      void this.#invoke('sweeper', sweep);
      this.#scheduleSweep();
    });
  }

  #startLongPool(): { failure?: string } {
    const { timeline, random, faults } = this.#world;
    if (this.#poolIsUp) return {};
    if (faults.draw('pool', 'start')) return { failure: 'its image is missing' };
    this.#poolIsUp = true;
    const options = { pool: LONG_POOL, concurrency: 4, idleSeconds: 20, drain: new AbortController().signal };
    timeline.after(random.span(20, 3_000), async () => {
      await this.#invoke('pool', (services) =>
        servePool({ ...services, host: this.#code.hostOn(services.clock) }, options),
      );
      this.#poolIsUp = false;
    });
    return {};
  }
}
