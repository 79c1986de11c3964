// The routes from which the console shows how stacks stand, and which stacks read each other.
import { z } from 'zod';
import { ApprovalRuleSchema, StateSummarySchema } from '../model/stacks.ts';
import { type RouteTable, STACK_PATH } from './route.ts';
import { RunInfoSchema } from './runs.ts';
import { StackCursorSchema, StackInfoSchema } from './stacks.ts';

/** The last run that looked for drift, or that left none behind. `drifted` counts resources. */
export const DriftCheckSchema = z.object({ run: z.string(), atMs: z.number(), drifted: z.int() });
export type DriftCheck = z.infer<typeof DriftCheckSchema>;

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
  drift: DriftCheckSchema.optional(),
});
export type StackStatus = z.infer<typeof StackStatusSchema>;

const StatusQuerySchema = z.object({ after: StackCursorSchema });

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
    summary: 'List stacks with their last run, drift and staleness',
    needs: 'token',
    query: StatusQuerySchema,
    answer: StatusPageSchema,
  },
  getStatus: {
    method: 'GET',
    path: `${STACK_PATH}/status`,
    summary: "Get a stack's last run, drift and staleness",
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
