// The way in to everything that the service keeps. Each kind of record has a class in this folder, which owns its keys,
// its format and the conditions of its writes. No code outside this folder reads or writes a table.
import { FORMAT_VERSION } from '../model/formats.ts';
import type { WakeMessage } from '../model/messages.ts';
import { RUNS_QUEUE } from '../model/topology.ts';
import { CheckpointStore } from './checkpoints.ts';
import { JournalStore } from './journal.ts';
import type { Artifacts, Aws, Bus, LongPool, Queues } from './ports.ts';
import { RunStore } from './runs.ts';
import { StackStore } from './stacks.ts';
import { TicketStore } from './tickets.ts';

const MAX_CACHED_KEYS = 256;

export class Store {
  readonly stacks: StackStore;
  readonly runs: RunStore;
  readonly journal: JournalStore;
  readonly tickets: TicketStore;
  readonly checkpoints: CheckpointStore;

  // These ports hold no records, so callers use them directly.
  readonly queues: Queues;
  readonly longPool: LongPool;
  readonly bus: Bus;
  readonly artifacts: Artifacts;

  readonly #aws: Aws;
  readonly #dataKeys = new Map<string, Uint8Array>();

  constructor(aws: Aws) {
    this.#aws = aws;
    this.stacks = new StackStore(aws.table);
    this.runs = new RunStore(aws.table);
    this.journal = new JournalStore(aws.table, aws.blobs);
    this.tickets = new TicketStore(aws.tickets, aws.blobs);
    this.checkpoints = new CheckpointStore(aws.blobs);
    this.queues = aws.queues;
    this.longPool = aws.longPool;
    this.bus = aws.bus;
    this.artifacts = aws.blobs;
  }

  /**
   * Gives access to a kind of record that only some functions use, as in `store.open(TokenStore)`. Those classes are
   * not members, so that their code and schemas stay out of the other functions' bundles. Opening one makes no call to
   * AWS.
   */
  open<T>(Records: new (aws: Aws) => T): T {
    return new Records(this.#aws);
  }

  /** Asks a coordinator to look at the run, now or after a delay. */
  wake(runId: string, timer?: WakeMessage['timer'], delaySeconds?: number): Promise<void> {
    const message: WakeMessage = { v: FORMAT_VERSION, kind: 'wake', runId, timer };
    return this.queues.send(RUNS_QUEUE, [JSON.stringify(message)], delaySeconds);
  }

  /** Has KMS make a data key, and returns the wrapped (encrypted) form of the key, in base64. */
  async newKey(context: Record<string, string>): Promise<string> {
    const { key, wrapped } = await this.#aws.keys.generate(context);
    const wrappedKey = Buffer.from(wrapped).toString('base64');
    this.#remember(JSON.stringify([wrappedKey, context]), key);
    return wrappedKey;
  }

  /** Decrypts a data key. The result is cached, so a warm function asks KMS only once for each key. */
  async unwrapKey(wrappedKey: string, context: Record<string, string>): Promise<Uint8Array> {
    const name = JSON.stringify([wrappedKey, context]);
    const key = this.#dataKeys.get(name) ?? (await this.#aws.keys.unwrap(Buffer.from(wrappedKey, 'base64'), context));
    this.#remember(name, key);
    return key;
  }

  #remember(name: string, key: Uint8Array): void {
    if (this.#dataKeys.size >= MAX_CACHED_KEYS) this.#dataKeys.clear();
    this.#dataKeys.set(name, key);
  }
}
