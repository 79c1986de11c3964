// Stores a plugin's schema in the bucket, in a form that lets a step read only the types that it needs.
//
// A plugin can write whatever it likes there, so each tenant has schemas of its own.
//
// A tenant's folder EDITION/ID/ holds a pack, which has one gzip member for each type, and an index of the members.
// Two workers may store the same schema at once, with the types in different orders. So a pack is named by its hash and
// is written before its index, and whichever index is written last names a pack that matches it.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { sha256Of } from '../../encoding/hashes.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../../model/formats.ts';
import { Sha256Schema } from '../../model/names.ts';
import { DYNAMIC_PACKAGE, type Pin } from '../../model/pins.ts';
import { type SchemaEntry, type TypeKind, TypeSchemaSchema } from '../../model/schemas.ts';
import type { Artifacts } from '../../store/ports.ts';
import { type Contents, copyNames } from './bundles.ts';
import { Memo } from './memo.ts';

/** Raise this when an adapter changes how it translates a plugin's schema, so that all schemas are fetched again. */
const EDITION = 4;
const SCHEMAS_IN_MEMORY = 16;
const TYPES_IN_MEMORY = 512;

const KindSchema = z.enum(['provider', 'resource', 'function', 'ephemeral']);
const IndexSchema = z.object({
  v: FormatVersion,
  pack: Sha256Schema,
  /** Kind, token and length in the pack, in the pack's order. */
  types: z.array(z.tuple([KindSchema, z.string(), z.int()])),
});
type Index = z.infer<typeof IndexSchema>;
const EntrySchema = z.object({ kind: KindSchema, schema: TypeSchemaSchema, native: z.unknown().optional() });

/** Most types are so small that handing them to zlib's threads costs several times the work itself. */
const compress = (data: unknown): Buffer => gzipSync(JSON.stringify(data));
const inflate = (bytes: Uint8Array): unknown => JSON.parse(gunzipSync(bytes).toString());

type Range = { start: number; bytes: number };

export interface SchemaPlace {
  /** The tenant's folder in the bucket. */
  root: string;
  blobs(): Artifacts;
}

/** The folder of a plugin's schema, from the tenant's. `hash` is the plugin's hash, and counts only for a plugin from the store. */
export function schemaFolder(pin: Pin, contents: Contents, hash: string): string {
  // A plugin that is part of the project may load any of the project's files, so the whole bundle identifies it. The
  // package's name counts too, because the tokens contain it.
  const content = pin.artifact.kind === 'bundle' ? [...copyNames(contents), pin.artifact.path] : hash;
  const id = sha256Of(
    JSON.stringify([
      pin.package,
      pin.package !== DYNAMIC_PACKAGE && content,
      ...(pin.base ? [pin.version, pin.base] : []),
    ]),
  );
  return `${EDITION}/${id}/`;
}

function layoutOf({ pack, types }: Index): { pack: string; ranges: Record<TypeKind, Map<string, Range>> } {
  const ranges = { provider: new Map(), resource: new Map(), function: new Map(), ephemeral: new Map() };
  let start = 0;
  for (const [kind, token, bytes] of types) {
    ranges[kind].set(kind === 'provider' ? '' : token, { start, bytes });
    start += bytes;
  }
  return { pack, ranges };
}

/** One plugin's schema. The index is in memory, and each type is read from the pack when it is first wanted. */
export class StoredSchema {
  readonly #entries = new Memo<SchemaEntry>(TYPES_IN_MEMORY);
  readonly #renewals = new Memo<void>(0);
  #layout: ReturnType<typeof layoutOf>;
  readonly #blobs: () => Artifacts;
  readonly #folder: string;
  storeAgain: () => Promise<Index>;

  /** `storeAgain` is called if clean-up has erased the pack since this worker read the index. */
  constructor(blobs: () => Artifacts, folder: string, index: Index, storeAgain: () => Promise<Index>) {
    this.#blobs = blobs;
    this.#folder = folder;
    this.storeAgain = storeAgain;
    this.#layout = layoutOf(index);
  }

  tokens(kind: TypeKind): string[] {
    return [...this.#layout.ranges[kind].keys()];
  }

  /** A plugin has one provider, so that kind needs no token. */
  async entry(kind: TypeKind, token = ''): Promise<SchemaEntry | undefined> {
    const name = kind === 'provider' ? '' : token;
    if (!this.#layout.ranges[kind].has(name)) return undefined;
    return this.#entries.get(`${kind}/${name}`, async () => {
      const found = await this.#read(kind, name);
      if (found) return found;
      await this.#renewals.get('', async () => {
        this.#layout = layoutOf(await this.storeAgain());
      });
      const renewed = await this.#read(kind, name);
      if (!renewed) throw new Error(`${this.#folder} lacks a type, though it has just been stored`);
      return renewed;
    });
  }

  async #read(kind: TypeKind, name: string): Promise<SchemaEntry | undefined> {
    const { pack, ranges } = this.#layout;
    const range = ranges[kind].get(name);
    const member = range && (await this.#blobs().get(this.#folder + pack, range));
    return member && EntrySchema.parse(inflate(member));
  }
}

export class Schemas {
  readonly #loaded = new Memo<StoredSchema>(SCHEMAS_IN_MEMORY);
  readonly #root: string;
  readonly #blobs: () => Artifacts;

  constructor({ root, blobs }: SchemaPlace) {
    this.#root = root;
    this.#blobs = blobs;
  }

  /** `fetch` asks the plugin itself, and is called only if the bucket lacks this schema. */
  async get(name: string, fetch: () => Promise<Iterable<SchemaEntry>>): Promise<StoredSchema> {
    const folder = this.#root + name;
    const store = async (): Promise<Index> => this.#store(folder, await fetch());
    const schema = await this.#loaded.get(folder, async () => {
      const stored = await this.#blobs().get(`${folder}index`);
      const index = stored ? parseVersioned(IndexSchema, 'stored schema', inflate(stored)) : await store();
      return new StoredSchema(this.#blobs, folder, index, store);
    });
    // The newest caller's `fetch` is kept, because an earlier one may start the plugin in a bundle that has been
    // erased.
    schema.storeAgain = store;
    return schema;
  }

  async #store(folder: string, entries: Iterable<SchemaEntry>): Promise<Index> {
    const members: Buffer[] = [];
    const types: Index['types'] = [];
    for (const entry of entries) {
      // Compressing one type at a time keeps the event loop free for the worker's heartbeat.
      await nextTurn();
      const member = compress(entry);
      members.push(member);
      types.push([entry.kind, entry.schema.token, member.length]);
    }
    const pack = Buffer.concat(members);
    const index: Index = { v: FORMAT_VERSION, pack: sha256Of(pack), types };
    await this.#blobs().put(folder + index.pack, pack);
    await this.#blobs().put(`${folder}index`, compress(index));
    return index;
  }
}
