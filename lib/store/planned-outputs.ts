// The outputs that a preview has planned for its stack, which the previews of other stacks can assume. They are sealed
// with the stack's key, and lie in the folder of the run's journal, so they are erased with the run.
import { z } from 'zod';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { AccessSchema } from '../model/isolation.ts';
import { FOLDERS } from '../model/topology.ts';
import { mapOf, ValueMapSchema } from '../model/values.ts';
import type { Cipher } from '../secrets/cipher.ts';
import type { Aws, Blobs } from './ports.ts';

const PlannedOutputsSchema = z.object({
  v: FormatVersion,
  /** The access of the preview, which says how far its outputs can be trusted. */
  access: AccessSchema,
  /** The outputs of the state that it was planned against. */
  before: ValueMapSchema,
  /** These may hold unknowns. */
  after: ValueMapSchema,
  /** The types of `after`, in an HCL stack. */
  types: mapOf(z.string()).optional(),
});
export type PlannedOutputs = Omit<z.infer<typeof PlannedOutputsSchema>, 'v'>;

const keyOf = (runId: string): string => `${FOLDERS.journals}${runId}/outputs`;

export class PlannedOutputStore {
  readonly #blobs: Blobs;

  constructor({ blobs }: Aws) {
    this.#blobs = blobs;
  }

  save(cipher: Cipher, runId: string, outputs: PlannedOutputs): Promise<void> {
    return this.#blobs.put(keyOf(runId), cipher.seal({ v: FORMAT_VERSION, ...outputs }, keyOf(runId)));
  }

  async read(cipher: Cipher, runId: string): Promise<PlannedOutputs | undefined> {
    const sealed = await this.#blobs.get(keyOf(runId));
    return sealed && parseVersioned(PlannedOutputsSchema, 'planned outputs', cipher.unseal(sealed, keyOf(runId)));
  }
}
