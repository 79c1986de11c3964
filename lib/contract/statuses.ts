// The routes from which the console shows how stacks stand, and which stacks read each other.
import { z } from 'zod';
import { ApprovalRuleSchema, OutcomeSchema, StateSummarySchema } from '../model/stacks.ts';
import { LastFiringSchema } from '../model/triggers.ts';
import { type RouteTable, STACK_PATH } from './route.ts';
import { RunInfoSchema } from './runs.ts';
import { StackInfoSchema, StackQuerySchema } from './stacks.ts';

/** The last run that looked for drift, or that left none behind. `drifted` counts resources. */
export const DriftCheckSchema = z.object({ run: z.string(), atMs: z.number(), drifted: z.int() });
export type DriftCheck = z.infer<typeof DriftCheckSchema>;

/** A trigger fired, and either its run failed or `problem` kept it from starting one. */
const FailedFiringSchema = LastFiringSchema.extend({ trigger: z.string() });
export type FailedFiring = z.infer<typeof FailedFiringSchema>;

export const StackStatusSchema = StackInfoSchema.pick({
  name: true,
  version: true,
  stale: true,
  freeze: true,
  tags: true,
}).extend({
  state: StateSummarySchema.pick({ updatedAtMs: true, resourceCount: true, inDoubtCount: true }).optional(),
  approval: ApprovalRuleSchema.optional(),
  /** The run that holds the lock. */
  running: RunInfoSchema.optional(),
  /** The last run that held the lock. */
  last: RunInfoSchema.optional(),
  /** How many runs wait for the lock. */
  queued: z.int(),
  /** How many runs wait for approval. */
  proposals: z.int(),
  /** The update or destroy that says whether the stack is as its program has it. Other runs do not change it. */
  outcome: OutcomeSchema.optional(),
  drift: DriftCheckSchema.optional(),
  /** A drift check that is newer than `drift`, and failed or could not start. `drifted` counts what it did find. */
  failedCheck: FailedFiringSchema.partial({ trigger: true }).extend({ drifted: z.int().optional() }).optional(),
  failedTriggers: z.array(FailedFiringSchema).optional(),
  /** It rises whenever the stack's record or its triggers change. */
  revision: z.int().optional(),
});
export type StackStatus = z.infer<typeof StackStatusSchema>;

export const StatusPageSchema = z.object({ stacks: z.array(StackStatusSchema), next: z.string().optional() });

/** The stacks that a stack reads and the stacks that read it, directly or not, the nearest first. */
export const NeighboursSchema = z.object({
  /** A stack that does not exist, or lies beyond the caller's scope, appears only in `edges`. */
  stacks: z.array(StackStatusSchema.pick({ name: true, state: true, stale: true })),
  /** `to` reads the outputs of `from`. */
  edges: z.array(z.object({ from: z.string(), to: z.string() })),
  /** The stack has more neighbours than the answer lists. */
  partial: z.boolean(),
  /** Every stack that the stack itself reads, and every stack that reads it directly, however many they are. */
  direct: z.object({ reads: z.array(z.string()), readers: z.array(z.string()) }),
});
export type Neighbours = z.infer<typeof NeighboursSchema>;

export const statusRoutes = {
  listStatuses: {
    method: 'GET',
    path: '/v1/statuses',
    summary: 'List stacks with their outcome, drift, failed triggers and staleness',
    needs: 'token',
    query: StackQuerySchema,
    answer: StatusPageSchema,
  },
  getStatus: {
    method: 'GET',
    path: `${STACK_PATH}/status`,
    summary: "Get a stack's outcome, drift, failed triggers and staleness",
    needs: 'read',
    answer: StackStatusSchema,
  },
  getNeighbours: {
    method: 'GET',
    path: `${STACK_PATH}/neighbours`,
    summary: 'Get the stacks that a stack reads, and those that read it',
    notes: "Directly or not, up to 80. Readers beyond the token's scope are left out.",
    needs: 'read',
    answer: NeighboursSchema,
  },
} as const satisfies RouteTable;
