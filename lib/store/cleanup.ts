// The retention setting, the progress of clean-up, and the cleaner's access to the bucket. The setting and the progress
// share one record, so that a new setting also stops a round of clean-up that began under the old one.

import { z } from 'zod';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { RetentionSchema } from '../model/retention.ts';
import { FOLDERS, PARTITIONS } from '../model/topology.ts';
import { eraseFolder, erasePartition, firstOf } from './erasing.ts';
import type { Aws, Blobs, Condition, Key, Table, VersionedObject } from './ports.ts';
import { stackScope } from './webhooks.ts';

/** A round of clean-up: one walk over everything that the service keeps. The stored fields call a round a `pass`. */
const RoundSchema = z.object({
  number: z.int(),
  startedAtMs: z.number(),
  /** Whether this round also finds and erases the shared objects (bundles, plugins, schemas) that no run names. */
  collects: z.boolean(),
  stage: z.string(),
  /** The last key that the current stage has dealt with. */
  after: z.string().optional(),
  problem: z.string().optional(),
});
export type Round = z.infer<typeof RoundSchema>;

const CleanupSchema = z.object({
  v: FormatVersion,
  /** Raised by every write. The value 0 stands for an installation that has no record yet. */
  revision: z.int(),
  /** Without a retention, everything is kept. */
  retention: RetentionSchema.optional(),
  /** How many rounds have begun. */
  passes: z.int(),
  /** The round that is under way. */
  pass: RoundSchema.optional(),
  /** The last round that finished under this setting. */
  last: RoundSchema.pick({ startedAtMs: true, problem: true }).optional(),
  /** The start of the last finished round that had `collects` set. */
  collectedAtMs: z.number().optional(),
  /**
   * Stacks that an admin has asked to erase. A stack is listed here before its own record is marked as erased, and the
   * marking may then fail or never happen.
   */
  erasures: z.array(z.object({ stackId: z.string(), atMs: z.number() })),
  /** When the last of those erasures was finished. */
  erasedAtMs: z.number().optional(),
});
export type Cleanup = z.infer<typeof CleanupSchema>;

const KEY: Key = { pk: PARTITIONS.cleanup, sk: 'cleanup' };

export class CleanupStore {
  readonly #table: Table;
  readonly #blobs: Blobs;

  constructor({ table, blobs }: Aws) {
    this.#table = table;
    this.#blobs = blobs;
  }

  async get(): Promise<Cleanup> {
    const item = await this.#table.get(KEY);
    if (!item) return { v: FORMAT_VERSION, revision: 0, passes: 0, erasures: [] };
    return parseVersioned(CleanupSchema, 'record of clean-up', JSON.parse(String(item.data)));
  }

  /**
   * Reads the record, edits it, and writes it back unless it has changed meanwhile, in which case it starts over.
   * `edit` may be given the result of its own earlier call, so it must be safe to repeat. If it returns undefined,
   * nothing is written.
   */
  async change(edit: (cleanup: Cleanup) => Cleanup | undefined): Promise<Cleanup> {
    for (;;) {
      const cleanup = await this.get();
      const edited = edit(cleanup);
      if (!edited) return cleanup;
      const { revision } = cleanup;
      const next = { ...edited, revision: revision + 1 };
      const unchanged: Condition = revision === 0 ? { absent: 'pk' } : { equals: ['revision', revision] };
      const item = { ...KEY, v: FORMAT_VERSION, revision: next.revision, data: JSON.stringify(next) };
      if (await this.#table.put(item, unchanged)) return next;
    }
  }

  /** Whether anyone has used the installation: it has a token, a stack's name or an entry in the audit log. */
  async hasBeenUsed(): Promise<boolean> {
    for (const pk of [PARTITIONS.token, PARTITIONS.names, PARTITIONS.audit])
      if ((await firstOf(this.#table.query({ pk, limit: 1 }), 1)).length > 0) return true;
    return false;
  }

  /** Lists one page of a folder of the bucket, beginning after the key `after`. */
  listObjects(folder: string, after: string | undefined, limit: number): Promise<VersionedObject[]> {
    return firstOf(this.#blobs.listVersions(folder, after), limit);
  }

  /** Erases exactly the listed versions, so an object that has been written again since the listing survives. */
  eraseObjects(objects: VersionedObject[]): Promise<void> {
    return this.#blobs.eraseVersions(objects);
  }

  /** Erases a stack's checkpoints, exports, imports, plans, history and webhooks. Call it once its runs are erased. */
  async eraseStackData(stackId: string): Promise<void> {
    for (const folder of [FOLDERS.checkpoints, FOLDERS.exports, FOLDERS.imports, FOLDERS.plans])
      await eraseFolder(this.#blobs, `${folder}${stackId}/`);
    await erasePartition(this.#table, PARTITIONS.history + stackId);
    await erasePartition(this.#table, PARTITIONS.webhook + stackScope(stackId));
  }
}
