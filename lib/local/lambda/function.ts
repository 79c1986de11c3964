// Stands in for one Lambda function: its warm processes, and the invocations that wait for a process.
import { randomUUID } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { LAMBDA_PAYLOAD_BYTES } from '../../model/limits.ts';
import type { ChildOptions, Log } from '../children.ts';
import { Instance, type InvocationResult } from './instance.ts';

export interface FunctionOptions extends ChildOptions {
  name: string;
  timeoutSeconds: number;
  maxProcesses: number;
  /** How many invocations one process takes at a time. */
  perProcess: number;
  /**
   * How many invocations may be computing at once. Those that wait for something else do not count. Lambda gives each
   * invocation its own processors. Here, allowing more than the machine can run would only add cold processes, each of
   * which compiles the same code again.
   */
  maxComputing: number;
  /** Starts a process at once, and not at the first invocation. */
  prewarm: boolean;
  /** Gets one line of JSON for each invocation. */
  invocations: Log;
}

const SPARE_IDLE_MS = 60_000;
/** An invocation counts as computing for no longer than this, so it cannot hold up the others for ever. */
const MAX_COMPUTING_MS = 1_500;
/** Starting more processes than this at once only slows each of them, and the warm ones too. */
const STARTS_AT_ONCE = Math.max(availableParallelism() - 1, 1);

export class LocalFunction {
  /**
   * The processes that are ready. The most recently used comes last, and is the likeliest to have a provider running.
   */
  #warm: Instance[] = [];
  readonly #starting = new Set<Instance>();
  readonly #idleTimers = new Map<Instance, NodeJS.Timeout>();
  /** Each waiting invocation is given a process, or undefined if none could start. */
  readonly #waiting: ((instance: Instance | undefined) => void)[] = [];
  /** The request ids of the invocations that are computing. */
  readonly #computing = new Set<string>();
  #stopped = false;

  constructor(readonly options: FunctionOptions) {
    if (options.prewarm) this.#start();
  }

  invoke(event: object): Promise<InvocationResult> {
    const text = JSON.stringify(event);
    if (Buffer.byteLength(text) > LAMBDA_PAYLOAD_BYTES) return Promise.resolve({ kind: 'request-too-large' });
    if (this.#stopped) return Promise.resolve({ kind: 'crashed' });
    return new Promise((resolve) => {
      this.#waiting.push((instance) => resolve(instance ? this.#run(instance, text) : { kind: 'crashed' }));
      this.#dispatch();
    });
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    for (const waiter of this.#waiting.splice(0)) waiter(undefined);
    await Promise.all([...this.#warm, ...this.#starting].map((instance) => instance.kill()));
  }

  /**
   * Hands waiting invocations to free processes, and starts more if needed. An invocation is not tied to the process
   * that was started for it, and takes whichever is free first.
   */
  #dispatch(): void {
    const { perProcess, maxProcesses, maxComputing } = this.options;
    while (this.#waiting.length > 0 && this.#computing.size < maxComputing) {
      const free = this.#warm.findLast((instance) => !instance.spent && instance.running < perProcess);
      if (!free) break;
      this.#waiting.shift()?.(free);
    }
    const room = maxProcesses - this.#warm.filter((instance) => !instance.spent).length;
    const runnable = Math.min(this.#waiting.length, maxComputing - this.#computing.size);
    const wanted = Math.min(Math.ceil(runnable / perProcess), room, STARTS_AT_ONCE);
    while (this.#starting.size < wanted) this.#start();
  }

  #start(): void {
    const instance = new Instance(this.options.name, this.options);
    this.#starting.add(instance);
    instance.ready.then((ready) => {
      this.#starting.delete(instance);
      if (ready) this.#warm.unshift(instance);
      else this.#waiting.shift()?.(undefined);
      this.#dispatch();
      if (ready) this.#stopWhenSpare(instance);
    });
    instance.ended.then(() => {
      this.#warm = this.#warm.filter((each) => each !== instance);
      clearTimeout(this.#idleTimers.get(instance));
      this.#idleTimers.delete(instance);
      this.#dispatch();
    });
  }

  async #run(instance: Instance, event: string): Promise<InvocationResult> {
    const { name, timeoutSeconds, invocations } = this.options;
    const requestId = randomUUID();
    const startedAtMs = Date.now();
    const makeWay = (): void => {
      if (this.#computing.delete(requestId)) this.#dispatch();
    };
    this.#computing.add(requestId);
    const overdue = setTimeout(makeWay, MAX_COMPUTING_MS);
    const deadlineMs = startedAtMs + timeoutSeconds * 1000;
    const ending = await instance.invoke({ requestId, event, deadlineMs }, makeWay);
    clearTimeout(overdue);
    this.#computing.delete(requestId);
    const billedMs = Math.max(Date.now() - startedAtMs, 1);
    const line = { v: FORMAT_VERSION, function: name, pid: instance.pid, requestId, startedAtMs, billedMs };
    invocations.write(`${JSON.stringify({ ...line, outcome: ending.kind })}\n`);
    if (!instance.spent) {
      this.#warm = [...this.#warm.filter((each) => each !== instance), instance];
      this.#stopWhenSpare(instance);
    }
    this.#dispatch();
    return ending;
  }

  #stopWhenSpare(instance: Instance): void {
    clearTimeout(this.#idleTimers.get(instance));
    const stopIfSpare = (): void => {
      if (instance.running === 0 && this.#warm.some((other) => other !== instance && !other.spent)) instance.kill();
    };
    this.#idleTimers.set(instance, setTimeout(stopIfSpare, SPARE_IDLE_MS).unref());
  }
}
