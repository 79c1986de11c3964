// The routes that start, follow, cancel, approve and reject runs.
import { z } from 'zod';
import { RunEventSchema } from '../model/events.ts';
import { StackNameSchema } from '../model/names.ts';
import {
  AppliedBySchema,
  CancelSchema,
  DecisionSchema,
  RunOriginSchema,
  RunRequestSchema,
  RunResultSchema,
} from '../model/runs.ts';
import { digitsSchema, type RouteTable, STACK_PATH, WholeNumberSchema } from './route.ts';

export const RunInfoSchema = z.object({
  id: z.string(),
  stack: StackNameSchema,
  kind: z.string(),
  /** The run changes nothing, and takes no lock. */
  readOnly: z.boolean(),
  /** The token that asked for the run may not deploy, so no other run trusts what it has found. */
  previewOnly: z.literal(true).optional(),
  author: z.string(),
  createdAtMs: z.number(),
  ...RunOriginSchema.shape,
  cancel: CancelSchema.optional(),
  result: RunResultSchema.optional(),
  /** For a proposal: the run whose events show the proposal's plan. */
  plan: z.string().optional(),
  decision: DecisionSchema.optional(),
  /** For a preview or an approved proposal: the run that has carried its plan out. */
  appliedBy: AppliedBySchema.optional(),
  /** For a proposal that is not decided: what has changed since its plan was made. */
  stale: z.string().optional(),
});
export type RunInfo = z.infer<typeof RunInfoSchema>;

/** A run, with what may change after its end and what depends on who asks. */
const RunStatusSchema = z.object({
  run: RunInfoSchema,
  /** The run's stack as it is now. `run.stack` is the name that it had then, which another stack may have taken. */
  stack: z.object({
    name: StackNameSchema,
    version: z.int(),
    removed: z.object({ atMs: z.number(), by: z.string() }).optional(),
  }),
  /** Why this token could not decide on a run that waits for approval, or cancel one that has not ended. */
  refusals: z.object({ approve: z.string(), reject: z.string(), cancel: z.string() }).partial(),
  /** Which of the other runs that `run` names still exist, and may be read with this token. */
  readableRuns: z.array(z.string()),
});
export type RunStatus = z.infer<typeof RunStatusSchema>;

/** `from` is a position in the run's journal. */
const EventsQuerySchema = z.object({ from: digitsSchema('the `next` of an earlier page').default(0) });

export const EventPageSchema = z.object({
  events: z.array(RunEventSchema),
  /**
   * A presigned URL of the events of one journal entry that are too large for an answer, as a gzip JSON list.
   * Those events follow `events`.
   */
  more: z.string().optional(),
  next: z.int(),
  /** While the run is queued, the runs ahead of it. */
  waitingFor: z.array(RunInfoSchema),
  /** Why the run's coordinators cannot get on with it, while they keep trying. */
  heldUpBy: z.string().optional(),
  /** Present on the last page, once the run has ended. */
  result: RunResultSchema.optional(),
});
export type EventPage = z.infer<typeof EventPageSchema>;

/** `start` is an offset in bytes. */
const PieceQuerySchema = z.object({ start: WholeNumberSchema.default(0) });

/** Some of the bytes behind an event page's `more`. The console needs them, since it may reach only its own origin. */
export const EventPieceSchema = z.object({ gzip: z.string(), next: z.int().optional() });
export type EventPiece = z.infer<typeof EventPieceSchema>;

export const CancelRequestSchema = z.strictObject({ cancel: CancelSchema });

export const RejectRequestSchema = z.strictObject({ reason: DecisionSchema.shape.reason });

/** The proposals that are neither decided nor stale, oldest first. */
export const ApprovalsSchema = z.object({ runs: z.array(RunInfoSchema) });

export const runRoutes = {
  startRun: {
    method: 'PUT',
    path: `${STACK_PATH}/runs/{runId}`,
    summary: 'Start a run',
    notes:
      "The client chooses the id, so it is safe to repeat. A run that changes the state needs `deploy`. The bundle and the plugins for the service's platform must have been uploaded where this token may use them, and the config's secrets must open with the stack's key.",
    needs: 'plan',
    audit: 'run.submit',
    body: RunRequestSchema,
    answer: RunInfoSchema,
  },
  getRun: {
    method: 'GET',
    path: '/v1/runs/{runId}',
    summary: 'Read a run',
    needs: 'token',
    answer: RunInfoSchema,
  },
  getRunStatus: {
    method: 'GET',
    path: '/v1/runs/{runId}/status',
    summary: "Read a run with its stack's present name, and what this token may do with it",
    notes: '`refusals` has the message with which `approve`, `reject` or `cancel` would be refused.',
    needs: 'token',
    answer: RunStatusSchema,
  },
  getEvents: {
    method: 'GET',
    path: '/v1/runs/{runId}/events',
    summary: "Read a page of a run's events",
    notes:
      'Pass `next` as `from` until `result` is present. `more` is a presigned URL of further events, as a gzip JSON list.',
    needs: 'token',
    query: EventsQuerySchema,
    answer: EventPageSchema,
  },
  cancelRun: {
    method: 'POST',
    path: '/v1/runs/{runId}/cancel',
    summary: 'Cancel a run',
    notes:
      '`finish` lets steps in flight finish, and `now` stops their providers. A run that changes the state needs `deploy`.',
    idempotent: true,
    needs: 'plan',
    audit: 'run.cancel',
    body: CancelRequestSchema,
    answer: RunInfoSchema,
  },
  approveRun: {
    method: 'POST',
    path: '/v1/runs/{runId}/approve',
    summary: 'Approve a change that waits',
    notes: 'Gives the run that it starts. Repeating it starts no other.',
    idempotent: true,
    needs: 'deploy',
    audit: 'run.approve',
    answer: RunInfoSchema,
  },
  rejectRun: {
    method: 'POST',
    path: '/v1/runs/{runId}/reject',
    summary: 'Reject a change that waits',
    idempotent: true,
    needs: 'deploy',
    audit: 'run.reject',
    body: RejectRequestSchema,
    answer: RunInfoSchema,
  },
  listProposals: {
    method: 'GET',
    path: `${STACK_PATH}/approvals`,
    summary: 'List the changes that wait for approval',
    needs: 'read',
    answer: ApprovalsSchema,
  },
  getEventPiece: {
    method: 'GET',
    path: '/v1/runs/{runId}/events/{position}',
    summary: "Get a piece of the events behind a page's `more`",
    notes:
      "The position is one less than that page's `next`. The pieces, decoded from base64 and joined, are gzip JSON.",
    needs: 'token',
    query: PieceQuerySchema,
    answer: EventPieceSchema,
  },
} as const satisfies RouteTable;
