// Shapes of the routes that manage stacks: tags, history, removed stacks and past programs.
import { z } from 'zod';
import { ConfigSchema } from '../model/config.ts';
import { RunIdSchema, StackNameSchema } from '../model/names.ts';
import { RunRequestSchema, RunResultSchema } from '../model/runs.ts';
import { mapOf } from '../model/values.ts';
import { RunInfoSchema } from './api.ts';

/** GET S/history?limit=&after=&skip= */
export const HistoryPageSchema = z.object({
  updates: z.array(
    RunInfoSchema.extend({
      result: RunResultSchema,
      /** The version that the stack was at when the run had ended. */
      version: z.int(),
      /** False if it left the state as it found it. */
      madeVersion: z.boolean(),
    }),
  ),
  next: z.string().optional(),
  /** Present once earlier versions have been erased. */
  oldestVersion: z.int().optional(),
});
export type HistoryPage = z.infer<typeof HistoryPageSchema>;

/** GET S/program?version=: what the `up` that made the version was given. */
export const PastProgramSchema = z.object({
  version: z.int(),
  run: RunInfoSchema,
  /** It was targeted or cut short, so some of the program was never applied. */
  partial: z.boolean(),
  program: z.object(
    RunRequestSchema.pick({ bundle: true, dependencies: true, config: true, pins: true, heldKeys: true }).shape,
  ),
});
export type PastProgram = z.infer<typeof PastProgramSchema>;

/** GET S/config. There is none if no run has deployed the state, as after an import of it. */
export const DeployedConfigSchema = z.object({ config: ConfigSchema.optional() });

/** GET S/referrers: the stacks whose state holds a reference to this one. */
export const ReferrersSchema = z.object({
  stacks: z.array(StackNameSchema),
  /** How many more do, which the caller may not see. */
  hidden: z.int(),
  /** How many stacks could not be looked at. */
  unchecked: z.int(),
});
export type Referrers = z.infer<typeof ReferrersSchema>;

export const RemovedStackSchema = z.object({
  id: z.string(),
  name: StackNameSchema,
  removedAtMs: z.number(),
  removedBy: z.string(),
  restorableUntilMs: z.number(),
  resourceCount: z.int(),
});
export type RemovedStack = z.infer<typeof RemovedStackSchema>;

/** GET /v1/removed-stacks?org=&project=&after=, the latest removal first. */
export const RemovedStackPageSchema = z.object({ stacks: z.array(RemovedStackSchema), next: z.string().optional() });

/** POST S/restore, where S is the name that it was removed under. It gives the run, and is safe to repeat. */
export const RestoreRequestSchema = RunRequestSchema.pick({
  noWait: true,
  overrideFreeze: true,
  provenance: true,
}).extend({
  /** The removed stack's, since several may have had the name. */
  id: z.string().min(1).max(100),
  runId: RunIdSchema,
  to: StackNameSchema.optional(),
});

/** PATCH S/tags. Null removes a tag, and those that are not named stay. */
export const TagChangesSchema = mapOf(z.string().nullable());
