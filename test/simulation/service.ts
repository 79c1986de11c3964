// Lambda, CodeBuild and the schedule: runs the production coordinator, relay, worker and sweeper, each on a machine of its own.

import type { ProgramLoader } from '../../lib/coordinator/context.ts';
import { coordinate } from '../../lib/coordinator/coordinator.ts';
import { buryDeadLetter, sweep } from '../../lib/coordinator/sweeper.ts';
import type { Assignment } from '../../lib/model/assignments.ts';
import { UserError } from '../../lib/model/diagnostics.ts';
import { parseMessage, TicketMessageSchema, WakeMessageSchema } from '../../lib/model/messages.ts';
import { DEAD_LETTER_QUEUE, DEFAULT_POOL, LONG_POOL, PARTITIONS, RUNS_QUEUE } from '../../lib/model/topology.ts';
import { runJob } from '../../lib/pools/job.ts';
import type { ProviderHost } from '../../lib/providers/plugin.ts';
import { serveJob } from '../../lib/relay/jobs.ts';
import { relayTicket } from '../../lib/relay/relay.ts';
import { FencedError } from '../../lib/runs/journal/journal.ts';
import type { Observer, RemainingMs, Services } from '../../lib/runs/services.ts';
import { assignedTicket } from '../../lib/runs/tickets/assigned.ts';
import { type RunWorkload, workSession } from '../../lib/sessions/session.ts';
import { Mailbox } from '../../lib/store/jobs.ts';
import type { Aws } from '../../lib/store/ports.ts';
import { Store } from '../../lib/store/store.ts';
import { workTicket } from '../../lib/worker/work-ticket.ts';
import { InjectedError, PermanentError } from './faults.ts';
import { Builds, JOB_ROLE_ID, NAMES, rolesOf } from './isolation.ts';
import { EPOCH_MS, Machine } from './machine.ts';
import { Messaging } from './messaging.ts';
import { caller, connect } from './ports.ts';
import { MARKER, type World } from './world.ts';

export interface Code {
  loadProgram: ProgramLoader;
  hostOn(machine: Machine): ProviderHost;
  runWorkload: RunWorkload;
  /** Wraps the AWS ports that the production code is given. */
  wrap?(aws: Aws): Aws;
}

type Role = keyof World['limitsMs'] | 'relay' | 'pool';
type Handler = (services: Services & { clock: Machine }, remainingMs: RemainingMs) => Promise<unknown>;

export class Service {
  readonly messaging: Messaging;
  readonly #world: World;
  readonly #code: Code;
  readonly #everActive = new Map<string, { pk: string; sk: string }>();
  #machines = 0;
  readonly #builds: Builds;
  #sweepIsSet = false;

  constructor(world: World, code: Code) {
    this.#world = world;
    this.#code = code;
    this.messaging = new Messaging(world, { invoke: (queue, body) => void this.#read(queue, body) });
    this.#builds = new Builds(world, (build) => this.#runJob(build));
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
    const limitMs = { ...world.limitsMs, relay: world.limitsMs.worker + 30_000, pool: Number.POSITIVE_INFINITY }[role];
    const deadlineMs = timeline.nowMs + limitMs;
    const limit = role === 'pool' ? undefined : timeline.after(limitMs, () => machine.end('runs out of time'));
    const store = this.#storeOf(machine);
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

  #storeOf(machine: Machine, hasExpired?: () => boolean): Store {
    return new Store((this.#code.wrap ?? ((aws) => aws))(connect(this.#world, this.messaging, machine, hasExpired)));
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
    const { loadProgram } = this.#code;
    const { limitsMs, seed } = this.#world;
    // Some seeds say that workers and coordinators are few, so that runs hold their tickets back and hand over early.
    const [workers, coordinators] = [[undefined, 2, 4][seed % 3], [undefined, 1][seed % 2]];
    const pools = { available: [DEFAULT_POOL, LONG_POOL], workerSeconds: limitsMs.worker / 1000, workers };
    const coordinator: Handler = (services, remainingMs) => {
      const own = { pools, coordinators, loadProgram, functions: this.#functionsOf(services.clock) };
      return coordinate({ ...services, ...own }, parseMessage(WakeMessageSchema, body), remainingMs);
    };
    const handled = await (queue === RUNS_QUEUE
      ? this.#invoke('coordinator', coordinator)
      : queue === DEAD_LETTER_QUEUE
        ? this.#invoke('sweeper', (services) => buryDeadLetter(services, body))
        : this.#invoke('relay', (services) =>
            relayTicket(this.#relayOf(services), parseMessage(TicketMessageSchema, body)),
          ));
    if (!handled) this.messaging.redeliver(queue, body);
  }

  #relayOf(services: Services & { clock: Machine }) {
    const [world, machine] = [this.#world, services.clock];
    const ports = {
      roles: rolesOf(world, machine),
      builds: this.#builds.portFor(machine),
      functions: this.#functionsOf(machine),
    };
    // Some seeds have room for only one session.
    return {
      ...services,
      ...ports,
      names: NAMES,
      runRole: 'run',
      jobRoleId: JOB_ROLE_ID,
      programs: [undefined, 1][Number(world.seed % 5 === 4)],
    };
  }

  /** Lambda's Invoke, for one caller. A function goes on though its caller dies, and a call can start it and still fail. */
  #functionsOf(machine: Machine) {
    const { hostOn, runWorkload } = this.#code;
    const call = caller(this.#world, machine);
    const invoke = async (name: string, event) => {
      let answer: unknown;
      const handler: Handler = async (services, remainingMs) => {
        if (name === 'relay') answer = await serveJob(this.#relayOf(services), event);
        else if (name === 'program')
          await workSession(
            { ...services, runWorkload },
            assignedTicket(() => event),
            remainingMs,
          );
        else
          await workTicket(
            { ...services, host: hostOn(services.clock) },
            assignedTicket(() => event),
            remainingMs,
          );
      };
      const [ended] = await call('write', 'functions.invoke', name, () => [
        this.#invoke(name === 'relay' ? name : 'worker', handler),
      ]);
      const succeeded = await new Promise((resolve) => ended.then((end) => machine.resume(() => resolve(end))));
      if (!succeeded) throw new InjectedError(`${name} failed`);
      return JSON.stringify(answer ?? null);
    };
    return { invoke };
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

  #runJob(build: string): Promise<boolean> {
    const options = { concurrency: 4, idleSeconds: 20, drain: new AbortController().signal };
    return this.#invoke('pool', ({ store, ...services }) => {
      const [machine, host] = [services.clock, this.#code.hostOn(services.clock)];
      const connect = (newest: () => Assignment) => {
        const hasExpired = () => newest().credentials.expiresAtMs < EPOCH_MS + this.#world.timeline.nowMs;
        return { host, runWorkload: this.#code.runWorkload, store: this.#storeOf(machine, hasExpired) };
      };
      return runJob({ ...services, mailbox: store.open(Mailbox, JOB_ROLE_ID, build), connect }, options);
    });
  }
}
