// Shapes of the routes that the console reads. `S` is /v1/stacks/{org}/{project}/{stack}. Secrets in them are masked.
import { z } from 'zod';
import { StackNameSchema } from '../model/names.ts';
import { ApprovalRuleSchema, StateSummarySchema } from '../model/stacks.ts';
import { ValueMapSchema } from '../model/values.ts';
import { RunInfoSchema, StackInfoSchema } from './api.ts';

/** POST /v1/sign-in-codes. It works once. */
export const SignInCodeSchema = z.object({ code: z.string(), expiresAtMs: z.number() });
export type SignInCode = z.infer<typeof SignInCodeSchema>;

/** POST /v1/sign-ins gives a token for the code. */
export const SignInRequestSchema = z.object({ code: z.string().max(200).optional() });

/** The last run that looked for drift, or left none. `drifted` counts resources. */
export const DriftCheckSchema = z.object({ run: z.string(), atMs: z.number(), drifted: z.int() });
export type DriftCheck = z.infer<typeof DriftCheckSchema>;

/** GET S/status */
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
  /** The last run that held it. */
  last: RunInfoSchema.optional(),
  /** How many runs wait for the lock, and how many for approval. */
  queued: z.int(),
  proposals: z.int(),
  drift: DriftCheckSchema.optional(),
});
export type StackStatus = z.infer<typeof StackStatusSchema>;

/** GET /v1/statuses?after= */
export const StatusPageSchema = z.object({ stacks: z.array(StackStatusSchema), next: z.string().optional() });
export type StatusPage = z.infer<typeof StatusPageSchema>;

/** GET S/neighbours: the stacks that it reads and that read it, directly or not, the nearest first. */
export const NeighboursSchema = z.object({
  /** One that does not exist, or lies beyond the caller's scope, appears only in `edges`. */
  stacks: z.array(StackStatusSchema.pick({ name: true, state: true, stale: true })),
  /** `to` reads the outputs of `from`. */
  edges: z.array(z.object({ from: z.string(), to: z.string() })),
  /** There are more than these. */
  partial: z.boolean(),
});
export type Neighbours = z.infer<typeof NeighboursSchema>;

/** A resource without its properties. */
export const ResourceRowSchema = z.object({
  urn: z.string(),
  id: z.string().optional(),
  /** Such as `protected`, `tainted` and `in doubt`. */
  flags: z.array(z.string()).optional(),
  /** Positions in the list of all rows, counted from 0 across pages. */
  parent: z.int().optional(),
  uses: z.array(z.int()).optional(),
});
export type ResourceRow = z.infer<typeof ResourceRowSchema>;

/** GET S/resources?after=. Every page is of the version that the first was. */
export const ResourcePageSchema = z.object({ resources: z.array(ResourceRowSchema), next: z.string().optional() });
export type ResourcePage = z.infer<typeof ResourcePageSchema>;

/** GET S/outputs. `omitted` names the values that would not fit in the answer. */
export const ShownValuesSchema = z.object({ values: ValueMapSchema, omitted: z.array(z.string()) });
export type ShownValues = z.infer<typeof ShownValuesSchema>;

/** GET S/resource?urn=: the live record, and any old copy or create in doubt that shares its URN. */
export const ResourceRecordsSchema = z.object({
  records: z.array(
    ResourceRowSchema.pick({ id: true, flags: true }).extend({
      provider: z.string().optional(),
      created: z.string().optional(),
      modified: z.string().optional(),
      inputs: ShownValuesSchema,
      outputs: ShownValuesSchema,
    }),
  ),
});
export type ResourceRecords = z.infer<typeof ResourceRecordsSchema>;

/** GET /v1/search?q=&after=. A page may be empty and still have a `next`. */
export const SearchPageSchema = z.object({
  hits: z.array(ResourceRowSchema.pick({ urn: true, id: true, flags: true }).extend({ stack: StackNameSchema })),
  /** How many stacks this page went through to their end. */
  searched: z.int(),
  /** Those of them whose state could not be read. */
  skipped: z.array(StackNameSchema),
  next: z.string().optional(),
});
export type SearchPage = z.infer<typeof SearchPageSchema>;

/** GET /v1/runs/{id}/events/{position}?start=: the bytes behind an event page's `more`, a piece at a time. */
export const EventPieceSchema = z.object({ gzip: z.string(), next: z.int().optional() });
export type EventPiece = z.infer<typeof EventPieceSchema>;
