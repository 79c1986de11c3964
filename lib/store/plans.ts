// Saved plans, which a later run can be held to. Each is kept in S3, sealed with its stack's key.
import { z } from 'zod';
import { EarlyDeleteSchema } from '../model/early-delete.ts';
import { PlannedEventSchema, PropertyChangeSchema, SummaryEventSchema } from '../model/events.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { AccessSchema } from '../model/isolation.ts';
import { ResourceStateSchema } from '../model/provider.ts';
import { FOLDERS } from '../model/topology.ts';
import { ValueMapSchema } from '../model/values.ts';
import type { Cipher } from '../secrets/cipher.ts';
import { firstOf } from './erasing.ts';
import type { Aws, Blobs } from './ports.ts';

const PlanSchema = z.object({
  v: FormatVersion,
  /** A hash of what was asked for. */
  fingerprint: z.string(),
  /** The version of the state that was planned against, and the workers' late results that were laid over it. */
  version: z.int(),
  late: z.array(z.string()),
  settingsVersion: z.int().optional(),
  /** The digest of the shared values that reached the plan. */
  sharedDigest: z.string().optional(),
  seed: z.string(),
  /** The access of the run that made the plan. Release 0.1.0 noted none. */
  access: AccessSchema.optional(),
  /** The bundle that `fingerprint` covers, if the run that follows the plan may bring another. */
  bundle: z.string().optional(),
  /** The run that has the written files as the plan has left them. */
  files: z.string().optional(),
  entries: z.array(
    z.tuple([
      z.string(),
      z.object({
        action: z.enum(['create', 'same', 'update', 'replace']).optional(),
        values: ValueMapSchema.optional(),
        early: EarlyDeleteSchema.optional(),
        reads: z.array(z.string()).optional(),
        event: z.discriminatedUnion('type', [PlannedEventSchema, SummaryEventSchema]).optional(),
        settled: z.boolean().optional(),
        options: z.array(PropertyChangeSchema).optional(),
        reading: z
          .object({
            gone: z.literal(true).optional(),
            state: ResourceStateSchema.optional(),
            drift: z.array(PropertyChangeSchema).optional(),
          })
          .optional(),
      }),
    ]),
  ),
});
export type SavedPlan = z.infer<typeof PlanSchema>;

const keyOf = (stackId: string, runId: string): string => `${FOLDERS.plans}${stackId}/${runId}`;

export class PlanStore {
  readonly #blobs: Blobs;

  constructor({ blobs }: Aws) {
    this.#blobs = blobs;
  }

  save(cipher: Cipher, run: { id: string; stackId: string }, plan: Omit<SavedPlan, 'v'>): Promise<void> {
    const key = keyOf(run.stackId, run.id);
    return this.#blobs.put(key, cipher.seal({ v: FORMAT_VERSION, ...plan }, key));
  }

  async read(cipher: Cipher, stackId: string, runId: string): Promise<SavedPlan | undefined> {
    const key = keyOf(stackId, runId);
    const sealed = await this.#blobs.get(key);
    return sealed && parseVersioned(PlanSchema, 'plan', cipher.unseal(sealed, key));
  }

  async erase(stackId: string, runId: string): Promise<void> {
    const key = keyOf(stackId, runId);
    // The listing goes by prefix, and another run's id may begin with this run's.
    const [plan] = await firstOf(this.#blobs.listVersions(key), 1);
    if (plan?.key === key) await this.#blobs.eraseVersions([plan]);
  }
}
