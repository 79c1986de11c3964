// A plan's note of a resource that its apply deletes before it changes anything that the resource depends on.
import { z } from 'zod';
import { UrnSchema } from './names.ts';
import { ValueMapSchema } from './values.ts';

export const EarlyDeleteSchema = z.object({
  /** The URN under which the program registers the resource, or did until now. */
  urn: UrnSchema,
  isRemoved: z.literal(true).optional(),
  /** The slot of the resource that its `deletedWith` names, if the run deletes that one too. */
  container: z.int().optional(),
  /** Its provider, if the program declares that. */
  provider: UrnSchema.optional(),
  /** It might stay if a read found something other than it did in the plan. */
  restsOnReads: z.literal(true).optional(),
  /** The old values of the properties that force its replacement. */
  forcing: ValueMapSchema,
});
export type EarlyDelete = z.infer<typeof EarlyDeleteSchema>;
