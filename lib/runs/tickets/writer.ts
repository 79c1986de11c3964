// A worker's or a session's writes to its ticket's record: claims, results, letters and heartbeats.
//
// The writes go out one at a time. Claims and results that come close together share a write, which adds one sealed
// chunk to the record. Every write raises the heartbeat, and the first makes this writer the ticket's owner. A write
// may succeed and still return an error, so each can be repeated.

import { FORMAT_VERSION } from '../../model/formats.ts';
import type { Outgoing, SessionLetter } from '../../model/sessions.ts';
import type { Chunk, Claim, StepResult, TicketAddress } from '../../model/steps.ts';
import type { Cipher } from '../../secrets/cipher.ts';
import { leaseIsLive } from '../../store/runs.ts';
import type { OwnerWrite } from '../../store/tickets.ts';
import type { RemainingMs, Services } from '../services.ts';

/** How long a claim or a result waits for those of the ticket's other steps, so that they can share a write. */
const GATHER_MS = 50;
const MAX_RETRY_MS = 2_000;
/** A write is given up after this long. Outside Lambda no time limit would end a worker whose writes keep failing. */
const MAX_PERSIST_MS = 15 * 60_000;

/** The label under which a part of a ticket is sealed, so that it cannot be passed off as a part of another ticket. */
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
  /** The claims and results that wait for the next write. */
  #claims: { claim: Claim; answer(granted: boolean): void }[] = [];
  #results: StepResult[] = [];
  /** How many steps are still at work, and so may soon have a claim or a result to add to the next write. */
  #working: number;
  #gathering: AbortController | undefined;
  #writing = Promise.resolve();
  #beat = 0;
  #chunks = 0;
  /** The size of the chunks in the record itself. When the record is full, further chunks go to the bucket. */
  #inlineBytes = 0;
  #renewedAtMs: number | undefined;
  #lapsed = false;
  /** Another worker owns the ticket, so nothing more is written. */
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

  /**
   * Whether the heartbeat has ever stood still for so long that a coordinator may have given the steps to another
   * worker. Once true it stays true, and no more claims are granted.
   */
  get lapsed(): boolean {
    const { clock, pace } = this.#services;
    this.#lapsed ||= this.#renewedAtMs !== undefined && clock.nowMs() - this.#renewedAtMs > pace.giveUpMs;
    return this.#lapsed;
  }

  /** True if the claim is stored and the run is still open. Only then may the step change anything. */
  async claim(claim: Claim): Promise<boolean> {
    const granted = new Promise<boolean>((answer) => this.#claims.push({ claim, answer }));
    this.#gather();
    return granted;
  }

  report(result: StepResult): void {
    this.#results.push(result);
    this.#gather();
  }

  heartbeat(): Promise<void> {
    return this.#serially(() => this.#persist(undefined));
  }

  /** Writes a session's next letter, and returns whether that worked. `wake` also wakes a coordinator to read it. */
  async ask(letter: Outgoing<SessionLetter>, wake: boolean): Promise<boolean> {
    const content = this.#cipher.seal(letter.content, sealLabel(this.#address, `ask${letter.number}`));
    let written = false;
    await this.#serially(async () => {
      written = await this.#persist({ letter: { ...letter, content } });
    });
    if (written && wake) void this.#serially(() => this.#wakeCoordinator());
    return written;
  }

  /** Call this after the last result. It resolves when all has been written, or has been given up. */
  flushed(): Promise<void> {
    return this.#serially(() => this.#flush());
  }

  /** Notes that a step has a claim or a result. The write follows after `GATHER_MS`, or once no step is at work. */
  #gather(): void {
    this.#working--;
    if (!this.#gathering) {
      this.#gathering = new AbortController();
      void this.#services.clock.sleep(GATHER_MS, this.#gathering.signal).then(() => {
        this.#gathering = undefined;
        return this.#serially(() => this.#flush());
      });
    }
    if (this.#working === 0) this.#gathering.abort('all are in');
  }

  #serially(write: () => Promise<unknown>): Promise<void> {
    this.#writing = this.#writing.then(async () => void (await write()));
    return this.#writing;
  }

  async #flush(): Promise<void> {
    const claims = this.#claims.splice(0);
    if (claims.length > 0) {
      const written = !this.lapsed && (await this.#write({ claims: claims.map(({ claim }) => claim), results: [] }));
      // Closing a ticket normally stops late claims. But a run's tickets are deleted when it ends, and a late claim
      // would then make a new record and succeed. So the run is read too, and only after the claim: if it has not ended
      // by then, the claim was in time.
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

  /** A coordinator that holds the lease is polling the ticket, and needs no wake-up. */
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

  /**
   * Tries until the write is known to have been stored or refused, or time runs out. A bare heartbeat is tried only
   * once.
   */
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
      const outOfTime = this.#remainingMs() < delayMs || clock.nowMs() - startedAtMs > MAX_PERSIST_MS;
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
      addition && 'letter' in addition
        ? await tickets.storeLetterFromSession(this.#address, addition.letter)
        : undefined;
    if (!(await tickets.writeAsOwner(this.#address, { owner, beat, chunk, letter }))) {
      // The condition also fails if an earlier try of this write got through, so only the record can tell what
      // happened.
      const record = await tickets.get(this.#address);
      this.foreign = record?.owner !== undefined && record.owner !== owner;
      const wasWritten = !this.foreign && (chunk ? record?.chunks.has(chunk.number) : record?.beat === beat);
      if (!wasWritten) return this.foreign || (chunk?.claims && record?.closed) ? 'refused' : 'again';
    }
    if (chunk?.stored instanceof Uint8Array) this.#inlineBytes += chunk.stored.length;
    return 'written';
  }
}
