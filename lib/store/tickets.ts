// A ticket's record: who owns it, its heartbeat, and the sealed chunks in which the owner writes claims and results.
import { z } from 'zod';
import { UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { INLINE_BYTES } from '../model/limits.ts';
import type { Outgoing } from '../model/sessions.ts';
import type { TicketAddress } from '../model/steps.ts';
import { FOLDERS } from '../model/topology.ts';
import { eraseFolder } from './erasing.ts';
import type { Attribute, Blobs, Condition, Item, Key, Table } from './ports.ts';

/** The session asks, and the engine tells. */
export type Side = 'ask' | 'tell';

interface Mail {
  count: number;
  /** By number. */
  inline: Map<number, Uint8Array>;
}

const SLOTS = 4;
const SLOT_BYTES = 16 * 1024;

const countAttribute = (side: Side): string => `${side}Count`;

/** Each side may write only to its own folder. */
function letterKey({ pool, runId, ticket }: TicketAddress, side: Side, number: number): string {
  return `${side === 'ask' ? FOLDERS.results : FOLDERS.tickets}${pool}/${runId}/${ticket}-${side}-${number}`;
}

function mailIn(item: Item, side: Side): Mail {
  const inline: Mail['inline'] = new Map();
  for (let slot = 0; slot < SLOTS; slot++) {
    const bytes = item[`${side}Letter${slot}`];
    if (bytes instanceof Uint8Array) inline.set(Number(item[`${side}Number${slot}`]), bytes);
  }
  return { count: Number(item[countAttribute(side)] ?? 0), inline };
}

/** Returns the attributes that deliver the letter. */
async function storeLetter(
  blobs: Blobs,
  address: TicketAddress,
  side: Side,
  { number, acknowledged, content }: Outgoing<Uint8Array>,
): Promise<Record<string, Attribute>> {
  const count = { [countAttribute(side)]: number };
  const slot = number % SLOTS;
  if (content.length <= SLOT_BYTES && number - acknowledged <= SLOTS)
    return { ...count, [`${side}Letter${slot}`]: content, [`${side}Number${slot}`]: number };
  await blobs.put(letterKey(address, side, number), content);
  return count;
}

const TicketItemSchema = z.object({
  v: FormatVersion,
  owner: z.string().optional(),
  /** Rises with every write by the owner. */
  beat: z.int().optional(),
  /** No further step may be claimed. */
  closed: z.boolean().default(false),
  /** Why no worker will ever take it. */
  failure: z.string().optional(),
});

export type TicketRecord = z.infer<typeof TicketItemSchema> & {
  /** By number. True stands for a chunk that is in S3. */
  chunks: Map<number, Uint8Array | true>;
  mail: Record<Side, Mail>;
};

export interface OwnerWrite {
  owner: string;
  beat: number;
  chunk?: { number: number; stored: Uint8Array | true; claims: boolean };
  /** What `storeAsking` returned. */
  letter?: Record<string, Attribute>;
}

const CHUNK_ATTRIBUTE = /^chunk(\d+)$/;
const pathOf = ({ pool, runId, ticket }: TicketAddress): string => `${pool}/${runId}/${ticket}`;
const keyOf = ({ pool, runId, ticket }: TicketAddress): Key => ({ pk: `${pool}#${runId}#${ticket}`, sk: 'ticket' });
const chunkKey = (address: TicketAddress, owner: string | undefined, number: number): string =>
  `${FOLDERS.results}${pathOf(address)}/${owner}-${number}`;

function fromItem(item: Item): TicketRecord {
  const chunks: TicketRecord['chunks'] = new Map();
  for (const [name, value] of Object.entries(item)) {
    const number = CHUNK_ATTRIBUTE.exec(name)?.[1];
    if (number) chunks.set(Number(number), value instanceof Uint8Array ? value : true);
  }
  const mail = { ask: mailIn(item, 'ask'), tell: mailIn(item, 'tell') };
  return { ...parseVersioned(TicketItemSchema, 'ticket record', item), chunks, mail };
}

export class TicketStore {
  readonly #table: Table;
  readonly #blobs: Blobs;

  constructor(table: Table, blobs: Blobs) {
    this.#table = table;
    this.#blobs = blobs;
  }

  async get(address: TicketAddress): Promise<TicketRecord | undefined> {
    const item = await this.#table.get(keyOf(address));
    return item && fromItem(item);
  }

  async getMany(addresses: TicketAddress[]): Promise<(TicketRecord | undefined)[]> {
    if (addresses.length === 0) return [];
    return (await this.#table.getMany(addresses.map(keyOf))).map((item) => item && fromItem(item));
  }

  /** False does not prove that nothing was written: read the record to know. */
  async writeAsOwner(address: TicketAddress, { owner, beat, chunk, letter }: OwnerWrite): Promise<boolean> {
    const set: Record<string, Attribute> = { ...letter, v: FORMAT_VERSION, owner, beat };
    if (chunk) set[`chunk${chunk.number}`] = chunk.stored;
    // A delayed write must not turn the heartbeat back, or a live worker could look silent.
    const ours: Condition = {
      any: [{ absent: 'owner' }, { all: [{ equals: ['owner', owner] }, { below: ['beat', beat] }] }],
    };
    const condition: Condition = chunk?.claims ? { all: [ours, { absent: 'closed' }] } : ours;
    return (await this.#table.update(keyOf(address), { set }, condition)) !== undefined;
  }

  /** The claims in the record that this returns are all that there will ever be. */
  async close(address: TicketAddress): Promise<TicketRecord> {
    const item = await this.#table.update(keyOf(address), { set: { v: FORMAT_VERSION, closed: true } });
    if (!item) throw new Error('a write without a condition was refused');
    return fromItem(item);
  }

  /** Closes a ticket with a reason, unless a worker has it. */
  async fail(address: TicketAddress, failure: string): Promise<void> {
    await this.#table.update(
      keyOf(address),
      { set: { v: FORMAT_VERSION, closed: true, failure } },
      { absent: 'owner' },
    );
  }

  deleteMany(addresses: TicketAddress[]): Promise<void> {
    return addresses.length === 0 ? Promise.resolve() : this.#table.deleteMany(addresses.map(keyOf));
  }

  /** Erases all that a run's tickets for one pool have left. */
  async erase(pool: string, runId: string, count: number): Promise<void> {
    await this.deleteMany(Array.from({ length: count }, (_, index) => ({ pool, runId, ticket: index + 1 })));
    for (const folder of [FOLDERS.tickets, FOLDERS.results])
      await eraseFolder(this.#blobs, `${folder}${pool}/${runId}/`);
  }

  /** Puts a chunk in S3 if the record, which holds `inlineBytes` already, has no room for it. */
  async storeChunk(
    address: TicketAddress,
    owner: string,
    chunk: { number: number; sealed: Uint8Array },
    inlineBytes: number,
  ): Promise<Uint8Array | true> {
    if (inlineBytes + chunk.sealed.length <= INLINE_BYTES) return chunk.sealed;
    await this.#blobs.put(chunkKey(address, owner, chunk.number), chunk.sealed);
    return true;
  }

  async chunkBytes(address: TicketAddress, record: TicketRecord, number: number): Promise<Uint8Array> {
    const stored = record.chunks.get(number);
    return stored instanceof Uint8Array ? stored : this.#require(chunkKey(address, record.owner, number));
  }

  storeAsking(address: TicketAddress, letter: Outgoing<Uint8Array>): Promise<Record<string, Attribute>> {
    return storeLetter(this.#blobs, address, 'ask', letter);
  }

  /** Does nothing if the letter has been delivered already, or the ticket is gone. Letters must be sent in order. */
  async tell(address: TicketAddress, letter: Outgoing<Uint8Array>): Promise<void> {
    const set = await storeLetter(this.#blobs, address, 'tell', letter);
    const count = countAttribute('tell');
    const isNew: Condition = { any: [{ absent: count }, { below: [count, letter.number] }] };
    await this.#table.update(keyOf(address), { set }, { all: [{ present: 'owner' }, isNew] });
  }

  async letterBytes(address: TicketAddress, record: TicketRecord, side: Side, number: number): Promise<Uint8Array> {
    const bytes = record.mail[side].inline.get(number) ?? (await this.#blobs.get(letterKey(address, side, number)));
    // Its slot was used again, after a coordinator that has taken over from the reader had read it.
    if (!bytes) throw new UserError(`The ticket no longer has letter ${number}`);
    return bytes;
  }

  putPayload(address: TicketAddress, sealed: Uint8Array): Promise<void> {
    return this.#blobs.put(FOLDERS.tickets + pathOf(address), sealed);
  }

  getPayload(address: TicketAddress): Promise<Uint8Array> {
    return this.#require(FOLDERS.tickets + pathOf(address));
  }

  async #require(key: string): Promise<Uint8Array> {
    const bytes = await this.#blobs.get(key);
    if (!bytes) throw new UserError(`${key} is missing from the bucket`);
    return bytes;
  }
}
