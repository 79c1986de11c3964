// A walk is how far a preview has been carried into the stacks below its own. It is kept in the item of that preview's
// record, so it is erased with the run. Workers can read that item, so the walk is sealed with the stack's key.
import { z } from 'zod';
import { ChangedReadSchema } from '../model/downstream.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import type { Cipher } from '../secrets/cipher.ts';
import type { Aws, Condition, Table } from './ports.ts';
import { runKey } from './runs.ts';

/** `succeeded` is set when the run is seen to have ended. */
const StartedSchema = z.object({ id: z.string(), succeeded: z.boolean().optional() });

/** One stack that the change may reach. */
const StopSchema = z.object({
  stackId: z.string(),
  /** The name by which its readers refer to it. */
  name: z.string(),
  /** The places in the walk of the stacks that it reads. */
  above: z.array(z.int()),
  /** The preview that brings a change of this stack's own: the walk's run, or one that it assumes. */
  source: z.string().optional(),
  /** `due` means that the outputs which it reads have yet to be looked at. The middle two name the run that is under way. */
  stage: z.enum(['due', 'preview', 'baseline', 'rest']),
  /** How many times it has been previewed with the change. */
  rounds: z.int(),
  reads: z.array(ChangedReadSchema).optional(),
  skipped: z.enum(['forbidden', 'no-program']).optional(),
  preview: StartedSchema.optional(),
  baseline: StartedSchema.optional(),
  unsettled: z.literal(true).optional(),
});
export type Stop = z.infer<typeof StopSchema>;

const WalkSchema = z.object({
  v: FormatVersion,
  /** Outside a cycle, each comes after those that it reads. */
  stops: z.array(StopSchema),
  truncated: z.literal(true).optional(),
  cancelled: z.literal(true).optional(),
  /** About when a client last moved the walk on. */
  watchedAtMs: z.number(),
});
/** The revision is 0 until the walk is first stored. */
export type Walk = Omit<z.infer<typeof WalkSchema>, 'v'> & { revision: number };

const labelOf = (runId: string): string => `${runId}/walk`;

export class WalkStore {
  readonly #table: Table;

  constructor({ table }: Aws) {
    this.#table = table;
  }

  async read(cipher: Cipher, runId: string): Promise<Walk | undefined> {
    const item = await this.#table.get(runKey(runId));
    const walk = item?.walk;
    if (!(walk instanceof Uint8Array)) return undefined;
    const stored = parseVersioned(WalkSchema, 'downstream preview', cipher.unseal(walk, labelOf(runId)));
    return { ...stored, revision: Number(item?.walkRevision) };
  }

  /** Returns false if the walk has changed since it was read, or its run has been erased. */
  async replace(cipher: Cipher, runId: string, { revision, ...walk }: Walk): Promise<boolean> {
    const set = { walk: cipher.seal({ ...walk, v: FORMAT_VERSION }, labelOf(runId)), walkRevision: revision + 1 };
    const unchanged: Condition = revision === 0 ? { absent: 'walkRevision' } : { equals: ['walkRevision', revision] };
    return (await this.#table.update(runKey(runId), { set }, { all: [{ present: 'pk' }, unchanged] })) !== undefined;
  }
}
