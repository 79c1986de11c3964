// Sends the engine's tickets to workers. Each gets what its plugin needs besides the steps, is sealed with the run's
// key for its pool, and goes on that pool's queue, or for the long pool into the bucket. Steps that are added to a ticket go into its record.
// worker/work-ticket.ts is the other end.

import assert from 'node:assert';
import type { LedgerTable } from '../../engine/ledger.ts';
import { type Batch, type Ticket, ticketKey } from '../../engine/tickets/dispatcher.ts';
import { BUILTIN_POOL } from '../../engine/tickets/pools.ts';
import { ASSUMES_VARIABLE } from '../../languages/sdk.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { type Permit, permitOf } from '../../model/isolation.ts';
import { INLINE_BYTES } from '../../model/limits.ts';
import type { TicketMessage } from '../../model/messages.ts';
import { findPin, isDynamicPackage, PYTHON_PACKAGE, pluginOfPin, runsProjectCode } from '../../model/pins.ts';
import type { EngineLetter, Outgoing } from '../../model/sessions.ts';
import type { TicketPayload } from '../../model/steps.ts';
import { LONG_POOL, stepsQueue } from '../../model/topology.ts';
import { variablesFor } from '../../model/variables.ts';
import type { BorrowedPlugin } from '../../runs/journal/setup.ts';
import { addressOf, poolCipher } from '../../runs/tickets/reader.ts';
import { sealLabel } from '../../runs/tickets/writer.ts';
import type { Store } from '../../store/store.ts';
import type { TicketRecord } from '../../store/tickets.ts';
import { shelvesOfRun } from '../borrowed-plugins.ts';
import type { AdmittedRun, CoordinatorServices, OpenRun } from '../context.ts';
import type { RunFiles } from '../files/run-files.ts';
import { Links } from './links.ts';
import { needsPackages } from './needs-packages.ts';

export class TicketSender {
  readonly #store: Store;
  readonly #open: OpenRun;
  readonly #keys: LedgerTable<string>;
  readonly #borrowed: BorrowedPlugin[];
  /** The part of the payload that is the same for all the run's tickets. */
  readonly #common: Omit<TicketPayload, 'steps'>;
  readonly #links: Links;
  readonly #files: RunFiles;
  /** The run's permit, until it is known to be in the run's record. */
  #permit: Permit | undefined;

  constructor(services: CoordinatorServices, open: AdmittedRun, keys: LedgerTable<string>, files: RunFiles) {
    const { access, settings, borrowed = [] } = open.setup;
    // A probe may go to a pool that the stack has not been granted, and starts nothing that needs a variable.
    const environment = open.run.kind === 'probe' ? [] : variablesFor(open.setup.environment, access);
    this.#store = services.store;
    this.#links = new Links(services, shelvesOfRun(open.request, borrowed));
    this.#permit = open.run.permit ? undefined : permitOf(open.run, settings);
    this.#open = open;
    this.#keys = keys;
    this.#files = files;
    this.#borrowed = borrowed;
    this.#common = {
      v: FORMAT_VERSION,
      bundle: open.request.bundle,
      environment: Object.fromEntries([
        ...environment.map(({ name, ciphertext }) => [name, open.cipher.decryptText(ciphertext)]),
        ...(open.run.assumes ? [[ASSUMES_VARIABLE, '1']] : []),
      ]),
      secretVariables: environment.filter((variable) => variable.secret).map(({ name }) => name),
    };
  }

  /**
   * Makes a key for each pool that the run uses for the first time. Call this before the append, so that the key is in
   * the journal before anything is sealed with it.
   */
  async makeKeys(tickets: Ticket[]): Promise<void> {
    for (const { pool } of tickets) {
      if (pool !== BUILTIN_POOL && !this.#keys.has(pool))
        this.#keys.set(pool, await this.#store.newKey({ pool, run: this.#open.run.id }));
    }
  }

  /**
   * Call this after the append. Built-in tickets are left out, since the next poll performs them. `takers` are the
   * records of the tickets that take steps, by key.
   */
  async send(all: Ticket[], takers: ReadonlyMap<string, TicketRecord>): Promise<void> {
    const tickets = all.filter(({ letter, addition }) => !letter && !addition);
    await Promise.all(all.map((ticket) => ticket.addition && this.#add(ticket, ticket.addition, takers)));
    for (const ticket of all) if (ticket.letter) await this.#tell(ticket, ticket.letter);
    const pools = new Set(tickets.map(({ pool }) => pool).filter((pool) => pool !== BUILTIN_POOL));
    if (this.#permit && pools.size > 0) {
      await this.#store.runs.setPermit(this.#open.run.id, this.#permit);
      this.#permit = undefined;
    }
    for (const pool of pools) {
      const bodies = await Promise.all(
        tickets.filter((ticket) => ticket.pool === pool).map((ticket) => this.#message(ticket)),
      );
      if (pool !== LONG_POOL) await this.#store.queues.send(stepsQueue(pool), bodies);
    }
  }

  /** If the ticket has just turned full, the write is refused, and the next poll tells the engine. */
  async #add(
    ticket: Ticket,
    { number, batches, heard }: NonNullable<Ticket['addition']>,
    takers: ReadonlyMap<string, TicketRecord>,
  ): Promise<void> {
    const address = addressOf(this.#open.run.id, ticket);
    const seen = takers.get(ticketKey(ticket));
    assert(seen, 'steps are added only to a ticket that the last poll found to take them');
    const cipher = await poolCipher(this.#store, address, this.#keys.require(ticket.pool));
    const payloads = await Promise.all(
      batches.map((batch) =>
        this.#links.addTo(this.#payload(ticket.pool, batch), ticketKey(ticket), { isAddition: true }),
      ),
    );
    const sealed = cipher.seal({ v: FORMAT_VERSION, payloads }, sealLabel(address, `addition${number}`));
    await this.#store.tickets.add(address, { number, sealed, heard }, seen);
  }

  /**
   * A letter to a session needs no message. It is written into the record of the session's ticket, which the session
   * polls.
   */
  async #tell({ pool, ticket }: Ticket, letter: Outgoing<EngineLetter>): Promise<void> {
    const address = { pool, runId: this.#open.run.id, ticket };
    const cipher = await poolCipher(this.#store, address, this.#keys.require(pool));
    const content = cipher.seal(
      { ...letter.content, ...this.#files.forPool(pool) },
      sealLabel(address, `tell${letter.number}`),
    );
    await this.#store.tickets.sendLetterToSession(address, { ...letter, content });
  }

  #payload(pool: string, { steps, config, package: packageName, pin, settings }: Batch): TicketPayload {
    const { request } = this.#open;
    const common = { ...this.#common, written: this.#files.forPool(pool) };
    if (steps[0]?.step.kind === 'session')
      return { ...common, pins: request.pins, dependencies: request.dependencies, steps };
    const borrowed = this.#borrowed.find((each) => pin && each.pin.package === pluginOfPin(pin).name);
    const { bundle, dependencies } = borrowed?.files ?? request;
    const isOwnCode = pin !== undefined && runsProjectCode(pin);
    const interpreter = borrowed ? borrowed.interpreter : findPin(isOwnCode ? request.pins : [], PYTHON_PACKAGE);
    const withoutPackages =
      dependencies !== undefined && !isOwnCode && !needsPackages({ ...this.#common, config, steps });
    const stack = isDynamicPackage(packageName) ? this.#open.run.stack : undefined;
    const environment = { ...common.environment, ...(settings && { PULUMI_CONFIG: JSON.stringify(settings) }) };
    return { ...common, environment, bundle, pin, config, steps, stack, dependencies, withoutPackages, interpreter };
  }

  async #message(content: Ticket): Promise<string> {
    const { pool, ticket, open, resent } = content;
    const address = { pool, runId: this.#open.run.id, ticket };
    const wrappedKey = this.#keys.require(pool);
    const payload = await this.#links.addTo({ ...this.#payload(pool, content), open }, ticketKey(content), {
      isAddition: false,
    });
    const sealed = (await poolCipher(this.#store, address, wrappedKey)).seal(payload, sealLabel(address, 'payload'));
    // A payload that is too big for a message goes to the bucket.
    const inline = sealed.length <= INLINE_BYTES && pool !== LONG_POOL;
    if (!inline) await this.#store.tickets.putPayload(address, sealed);
    const message: TicketMessage = {
      v: FORMAT_VERSION,
      kind: 'ticket',
      ...address,
      wrappedKey,
      resent,
      payload: inline ? sealed.toString('base64') : undefined,
    };
    return JSON.stringify(message);
  }
}
