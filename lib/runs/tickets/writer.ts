// A worker's writes to its ticket: claims, results and heartbeats, one at a time and grouped.
import { FORMAT_VERSION } from '../../model/formats.ts';
import type { Outgoing, SessionLetter } from '../../model/sessions.ts';
import type { Chunk, Claim, StepResult, TicketAddress } from '../../model/steps.ts';
import type { Cipher } from '../../secrets/cipher.ts';
import { leaseIsLive } from '../../store/runs.ts';
import type { OwnerWrite } from '../../store/tickets.ts';
import type { RemainingMs, Services } from '../services.ts';

/** How long a write waits for the ticket's other steps to catch up. */
const GATHER_MS = 50;
const MAX_RETRY_MS = 2_000;
/** Outside Lambda nothing else ends a worker whose results cannot be written. */
const PATIENCE_MS = 15 * 60_000;

export const sealLabel = (address: TicketAddress, part: string | number): string =>
  `${address.pool}/${address.runId}/${address.ticket}/${part}`;

/** What one write adds to the record. */
type Addition = { chunk: { number: number; sealed: Uint8Array; claims: boolean } } | { letter: Outgoing<Uint8Array> };

export class TicketWriter {
  readonly #services: Services;
  readonly #address: TicketAddress;
  readonly #cipher: Cipher;
  readonly #remainingMs: RemainingMs;
  readonly #owner: string;
  #claims: { claim: Claim; answer(granted: boolean): void }[] = [];
  #results: StepResult[] = [];
  /** Steps that are inside the provider, and so may soon have something to write. */
  #working: number;
  #gathering: AbortController | undefined;
  #writing = Promise.resolve();
  #beat = 0;
  #chunks = 0;
  #inlineBytes = 0;
  #renewedAtMs: number | undefined;
  #lapsed = false;
  /** Another worker has the ticket. */
  foreign = false;

  constructor(
    services: Services,
    ticket: { address: TicketAddress; cipher: Cipher; steps: number },
    remainingMs: RemainingMs,
  ) {
    this.#services = services;
    this.#address = ticket.address;
    this.#cipher = ticket.cipher;
    this.#working = ticket.steps;
    this.#remainingMs = remainingMs;
    this.#owner = services.clock.randomId();
  }

  /** The heartbeat has at some time stood still so long that a coordinator may have given the steps to another. */
  get lapsed(): boolean {
    const { clock, pace } = this.#services;
    this.#lapsed ||= this.#renewedAtMs !== undefined && clock.nowMs() - this.#renewedAtMs > pace.giveUpMs;
    return this.#lapsed;
  }

  async claim(claim: Claim): Promise<boolean> {
    const granted = new Promise<boolean>((answer) => this.#claims.push({ claim, answer }));
    this.#stepPaused();
    return granted;
  }

  report(result: StepResult): void {
    this.#results.push(result);
    this.#stepPaused();
  }

  heartbeat(): Promise<void> {
    return this.#inTurn(() => this.#persist(undefined));
  }

  /** Writes a session's next letter. False if that could not be done. An empty one wakes nobody. */
  async ask(letter: Outgoing<SessionLetter>, wake: boolean): Promise<boolean> {
    const content = this.#cipher.seal(letter.content, sealLabel(this.#address, `ask${letter.number}`));
    let written = false;
    await this.#inTurn(async () => {
      written = await this.#persist({ letter: { ...letter, content } });
    });
    if (written && wake) void this.#inTurn(() => this.#wakeCoordinator());
    return written;
  }

  /** Call after the last result. */
  flushed(): Promise<void> {
    return this.#inTurn(() => this.#flush());
  }

  #stepPaused(): void {
    this.#working--;
    if (!this.#gathering) {
      this.#gathering = new AbortController();
      void this.#services.clock.sleep(GATHER_MS, this.#gathering.signal).then(() => {
        this.#gathering = undefined;
        return this.#inTurn(() => this.#flush());
      });
    }
    if (this.#working === 0) this.#gathering.abort('all are in');
  }

  #inTurn(write: () => Promise<unknown>): Promise<void> {
    this.#writing = this.#writing.then(async () => void (await write()));
    return this.#writing;
  }

  async #flush(): Promise<void> {
    const claims = this.#claims.splice(0);
    if (claims.length > 0) {
      const written = !this.lapsed && (await this.#write({ claims: claims.map(({ claim }) => claim), results: [] }));
      // A finished run's tickets are deleted, and their fence with them, so the run is read after the claim.
      const granted = written && (await this.#runIsOpen());
      this.#working += claims.length;
      for (const { answer } of claims) answer(granted);
    }
    const results = this.#results.splice(0);
    if (results.length > 0 && (await this.#write({ claims: [], results }))) await this.#wakeCoordinator();
  }

  async #runIsOpen(): Promise<boolean> {
    const run = await this.#services.store.runs.get(this.#address.runId).catch(() => undefined);
    return run !== undefined && !run.end && !run.cancel;
  }

  async #wakeCoordinator(): Promise<void> {
    const { store, clock, observer } = this.#services;
    const { runId } = this.#address;
    try {
      const run = await store.runs.get(runId);
      if (run && !run.end && !leaseIsLive(run, clock.nowMs())) await store.wake(runId);
    } catch (error) {
      observer.log('warn', 'could not wake a coordinator; its timer will', { runId, error });
    }
  }

  #write(content: Omit<Chunk, 'v'>): Promise<boolean> {
    const number = ++this.#chunks;
    const sealed = this.#cipher.seal({ v: FORMAT_VERSION, ...content }, sealLabel(this.#address, number));
    return this.#persist({ chunk: { number, sealed, claims: content.claims.length > 0 } });
  }

  /** Tries until the write is known to be in, or to be refused. A heartbeat is tried once. */
  async #persist(addition: Addition | undefined): Promise<boolean> {
    const { clock, observer } = this.#services;
    const startedAtMs = clock.nowMs();
    for (let delayMs = 25; !this.foreign; delayMs = Math.min(delayMs * 2, MAX_RETRY_MS)) {
      try {
        const verdict = await this.#attempt(addition);
        if (verdict === 'refused') return false;
        if (verdict === 'written') {
          if (!this.lapsed) this.#renewedAtMs = startedAtMs;
          return true;
        }
      } catch (error) {
        observer.log('warn', 'could not write to a ticket', { ...this.#address, error });
      }
      const outOfTime = this.#remainingMs() < delayMs || clock.nowMs() - startedAtMs > PATIENCE_MS;
      if (!addition || outOfTime) break;
      await clock.sleep(delayMs);
    }
    return false;
  }

  async #attempt(addition: Addition | undefined): Promise<'written' | 'refused' | 'again'> {
    const { tickets } = this.#services.store;
    const owner = this.#owner;
    const beat = ++this.#beat;
    let chunk: OwnerWrite['chunk'];
    if (addition && 'chunk' in addition) {
      const next = addition.chunk;
      const stored = await tickets.storeChunk(this.#address, owner, next, this.#inlineBytes);
      chunk = { number: next.number, stored, claims: next.claims };
    }
    const letter =
      addition && 'letter' in addition ? await tickets.storeAsking(this.#address, addition.letter) : undefined;
    if (!(await tickets.writeAsOwner(this.#address, { owner, beat, chunk, letter }))) {
      const record = await tickets.get(this.#address);
      this.foreign = record?.owner !== undefined && record.owner !== owner;
      const isIn = !this.foreign && (chunk ? record?.chunks.has(chunk.number) : record?.beat === beat);
      if (!isIn) return this.foreign || (chunk?.claims && record?.closed) ? 'refused' : 'again';
    }
    if (chunk?.stored instanceof Uint8Array) this.#inlineBytes += chunk.stored.length;
    return 'written';
  }
}
