// The routes of a stack's past: its history, the programs that made its versions, and stacks that were removed.
import { z } from 'zod';
import { ConfigSchema } from '../model/config.ts';
import { NameSchema, RunIdSchema, StackNameSchema } from '../model/names.ts';
import { RunRequestSchema, RunResultSchema } from '../model/runs.ts';
import { cursorSchema, type RouteTable, STACK_PATH, WholeNumberSchema } from './route.ts';
import { RunInfoSchema } from './runs.ts';

export const MAX_HISTORY_PAGE = 100;

const HistoryQuerySchema = z.object({
  limit: WholeNumberSchema.pipe(z.int().min(1).max(MAX_HISTORY_PAGE)).default(MAX_HISTORY_PAGE),
  skip: WholeNumberSchema.optional(),
  after: cursorSchema(/^[\w:.#-]{1,100}$/),
});

export const HistoryPageSchema = z.object({
  updates: z.array(
    RunInfoSchema.extend({
      result: RunResultSchema,
      /** The version that the stack was at when the run had ended. */
      version: z.int(),
      /** False if the run left the state as it found it. */
      madeVersion: z.boolean(),
    }),
  ),
  next: z.string().optional(),
  /** Present once earlier versions have been erased. */
  oldestVersion: z.int().optional(),
});
export type HistoryPage = z.infer<typeof HistoryPageSchema>;

const PreviewPageSchema = z.object({ runs: z.array(RunInfoSchema), next: z.string().optional() });

const ProgramQuerySchema = z.object({ version: WholeNumberSchema.optional() });

/** What was given to the `up` that made a version. */
export const PastProgramSchema = z.object({
  version: z.int(),
  run: RunInfoSchema,
  /** The run was targeted or cut short, so some of the program was never applied. */
  partial: z.boolean(),
  program: z.object(
    RunRequestSchema.pick({
      bundle: true,
      dependencies: true,
      config: true,
      inputVariables: true,
      pins: true,
      heldKeys: true,
    }).shape,
  ),
});
export type PastProgram = z.infer<typeof PastProgramSchema>;

/** `config` is absent if no run has deployed the state, as after the state was imported. */
export const DeployedConfigSchema = z.object({ config: ConfigSchema.optional() });

const RemovedQuerySchema = z.object({
  org: NameSchema.optional(),
  project: NameSchema.optional(),
  after: RunIdSchema.optional(),
  expired: z.enum(['true', 'false']).optional(),
});

export const RemovedStackSchema = z.object({
  id: z.string(),
  name: StackNameSchema,
  removedAtMs: z.number(),
  removedBy: z.string(),
  restorableUntilMs: z.number(),
  resourceCount: z.int(),
});
export type RemovedStack = z.infer<typeof RemovedStackSchema>;

/** The latest removal comes first. */
export const RemovedStackPageSchema = z.object({ stacks: z.array(RemovedStackSchema), next: z.string().optional() });

export const RestoreRequestSchema = RunRequestSchema.pick({
  noWait: true,
  overrideFreeze: true,
  provenance: true,
}).extend({
  /** The removed stack's id, since several removed stacks may have had the same name. */
  id: z.string().min(1).max(100),
  runId: RunIdSchema,
  to: StackNameSchema.optional(),
});

export const historyRoutes = {
  getHistory: {
    method: 'GET',
    path: `${STACK_PATH}/history`,
    summary: "Read a stack's history, newest first",
    needs: 'read',
    query: HistoryQuerySchema,
    answer: HistoryPageSchema,
  },
  listPreviews: {
    method: 'GET',
    path: `${STACK_PATH}/previews`,
    summary: "List a stack's previews, newest first",
    notes:
      'With them come its drift checks, its proposals, and the runs that ended before they began to work. None of these is in its history.',
    needs: 'read',
    query: HistoryQuerySchema.omit({ skip: true }),
    answer: PreviewPageSchema,
  },
  getPastProgram: {
    method: 'GET',
    path: `${STACK_PATH}/program`,
    summary: 'Read the bundle, pins and config that made a version',
    notes:
      'By default the newest version that has a program. Secrets stay encrypted. For a day, the runs of this token may then name those bundles and plugins.',
    needs: 'plan',
    query: ProgramQuerySchema,
    answer: PastProgramSchema,
  },
  getDeployedConfig: {
    method: 'GET',
    path: `${STACK_PATH}/config`,
    summary: 'Read the config that a stack was last deployed with',
    notes: 'Values that events have set are left out. Secrets stay encrypted.',
    needs: 'plan',
    answer: DeployedConfigSchema,
  },
  listRemovedStacks: {
    method: 'GET',
    path: '/v1/removed-stacks',
    summary: 'List the removed stacks that can be restored',
    notes: 'With `expired=true`, also those that were removed too long ago and have not been erased.',
    needs: 'token',
    query: RemovedQuerySchema,
    answer: RemovedStackPageSchema,
  },
  restoreStack: {
    method: 'POST',
    path: `${STACK_PATH}/restore`,
    summary: 'Restore a removed stack',
    notes: 'The path has the name that it was removed under. Safe to repeat.',
    idempotent: true,
    needs: 'deploy',
    audit: 'stack.restore',
    body: RestoreRequestSchema,
    answer: RunInfoSchema,
  },
} as const satisfies RouteTable;
