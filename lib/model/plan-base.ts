// What a plan starts from. A plan's events name only what changes, and this has the rest.
import { z } from 'zod';
import type { PlannedEvent, SummaryEventSchema } from './events.ts';
import { mapOf, ValueMapSchema } from './values.ts';

export const PlanBaseSchema = z.object({
  /** The objects of the state, with their secrets masked. */
  resources: z.array(z.object({ urn: z.string(), deposed: z.boolean().optional(), values: ValueMapSchema })),
  /** The source of each package's provider. */
  sources: mapOf(z.string()),
  /** The outline of the program, in the form of `tofu show -json`. */
  configuration: z.unknown().optional(),
  /** The values of an HCL program's variables, with secrets masked. Only the service's policies are given them. */
  variables: ValueMapSchema.optional(),
});
export type PlanBase = z.infer<typeof PlanBaseSchema>;

/** All that policies are told of a plan. */
export interface JudgedPlan extends Pick<z.infer<typeof SummaryEventSchema>, 'outputs' | 'drift'> {
  changes: PlannedEvent[];
  base: PlanBase;
}
