// The routes that carry a preview into the stacks that read its outputs, and report what those would do.
import { z } from 'zod';
import { ChangedReadSchema } from '../model/downstream.ts';
import { StackNameSchema } from '../model/names.ts';
import type { RouteTable } from './route.ts';
import { RunInfoSchema } from './runs.ts';

const DownstreamStackSchema = z.object({
  stack: StackNameSchema,
  reads: z.array(ChangedReadSchema),
  /** The stacks that it reads and that the change reaches, but whose outputs could not be planned. */
  unplanned: z.array(z.string()),
  /** Why there is no `run`. A stack is `blocked` if the change can reach it only through those in `unplanned`. */
  skipped: z.enum(['forbidden', 'no-program', 'blocked']).optional(),
  /** Its preview with the change. It is absent without a reason if clean-up has erased it. */
  run: RunInfoSchema.optional(),
  /** Its preview without the change. That is made only if `run` fails or finds a change. */
  baseline: RunInfoSchema.optional(),
  /** One of its previews is under way. */
  isRunning: z.boolean(),
  /** It is in a cycle, and the outputs that it reads were still changing after its last preview. */
  unsettled: z.literal(true).optional(),
});
export type DownstreamStack = z.infer<typeof DownstreamStackSchema>;

const DownstreamSchema = z.object({
  /** `none` means that nobody has asked for it, and `abandoned` that its client has stopped asking. */
  status: z.enum(['none', 'running', 'done', 'cancelled', 'abandoned']),
  /** The stacks that the change reaches. Outside a cycle, each comes after those that it reads. */
  stacks: z.array(DownstreamStackSchema),
  /** How many more it reaches that the token may not see. Nothing is known of the stacks beyond them. */
  hidden: z.int(),
  /** There are too many stacks below this one, and some were not looked at. */
  truncated: z.literal(true).optional(),
});
export type Downstream = z.infer<typeof DownstreamSchema>;

const path = '/v1/runs/{runId}/downstream';

export const downstreamRoutes = {
  advanceDownstream: {
    method: 'POST',
    path,
    summary: 'Carry a preview into the stacks that read its outputs',
    notes:
      "Starts the previews whose turn has come. Repeat it while `status` is `running`: nothing starts between calls, and the previews are stopped two minutes after the last. Only the run's author may call it.",
    idempotent: true,
    needs: 'plan',
    unaudited: 'A client polls it, and each run that it starts has an entry.',
    answer: DownstreamSchema,
  },
  getDownstream: {
    method: 'GET',
    path,
    summary: "Read a preview's downstream stacks and their runs",
    needs: 'token',
    answer: DownstreamSchema,
  },
  cancelDownstream: {
    method: 'POST',
    path: `${path}/cancel`,
    summary: 'Cancel the downstream previews of a run',
    notes: "Only the run's author may call it.",
    idempotent: true,
    needs: 'plan',
    audit: 'run.cancel',
    answer: DownstreamSchema,
  },
} as const satisfies RouteTable;
