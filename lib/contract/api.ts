// The HTTP API's own routes. `S` is /v1/stacks/{org}/{project}/{stack}. Every route needs the header
// `Authorization: token TOKEN`. Routes under /api/ are Pulumi's, and keep its shapes.
import { z } from 'zod';
import { TokenInfoSchema } from '../model/access.ts';
import { RunEventSchema } from '../model/events.ts';
import { Sha256Schema, StackNameSchema } from '../model/names.ts';
import { PlatformSchema } from '../model/pins.ts';
import { CancelSchema, DecisionSchema, RunOriginSchema, RunResultSchema } from '../model/runs.ts';
import { FreezeSchema, StackSettingsSchema, StateSummarySchema } from '../model/stacks.ts';
import { mapOf } from '../model/values.ts';

/** The body of every answer that is not 2xx. */
export const ApiErrorSchema = z.object({ code: z.int(), message: z.string() });

/** GET /v1/service */
export const ServiceInfoSchema = z.object({
  /** The newest format that the service reads and writes. */
  format: z.int(),
  version: z.string(),
  /** Where its workers run. */
  platform: PlatformSchema,
  defaultOrg: z.string(),
  user: z.string(),
  /** The caller's. Absent from a service that has only admins. */
  token: TokenInfoSchema.optional(),
  pools: z.array(z.string()),
});
export type ServiceInfo = z.infer<typeof ServiceInfoSchema>;

/** PUT S/runs/{id} with a RunRequest (safe to repeat), GET /v1/runs/{id}, POST /v1/runs/{id}/cancel */
export const RunInfoSchema = z.object({
  id: z.string(),
  stack: StackNameSchema,
  kind: z.string(),
  /** It changes nothing, and takes no lock. */
  readOnly: z.boolean(),
  author: z.string(),
  createdAtMs: z.number(),
  ...RunOriginSchema.shape,
  cancel: CancelSchema.optional(),
  result: RunResultSchema.optional(),
  /** For a proposal: the run whose events show its plan. */
  plan: z.string().optional(),
  decision: DecisionSchema.optional(),
});
export type RunInfo = z.infer<typeof RunInfoSchema>;

export const CancelRequestSchema = z.strictObject({ cancel: CancelSchema });

/** POST /v1/runs/{id}/reject. POST /v1/runs/{id}/approve takes no body, and gives the run that it starts. */
export const RejectRequestSchema = z.strictObject({ reason: DecisionSchema.shape.reason });

/** GET S/approvals: the proposals that are neither decided nor stale, oldest first. */
export const ApprovalsSchema = z.object({ runs: z.array(RunInfoSchema) });

/** POST S (409 if it exists), GET S, PUT S/settings, PUT S/freeze with `{reason}`, DELETE S/freeze */
export const StackInfoSchema = z.object({
  name: StackNameSchema,
  /** How many checkpoints have been committed. */
  version: z.int(),
  state: StateSummarySchema.optional(),
  /** The first holds the lock, and the rest wait for it in order. */
  queue: z.array(RunInfoSchema),
  /** The last run that held the lock. */
  lastRun: z.string().optional(),
  /** The stacks whose outputs have changed since this one was deployed with them. */
  stale: z.array(z.string()).optional(),
  /** The config keys that events have set. */
  heldConfig: z.array(z.string()).optional(),
  freeze: FreezeSchema.optional(),
  settings: StackSettingsSchema,
  tags: mapOf(z.string()).optional(),
});
export type StackInfo = z.infer<typeof StackInfoSchema>;

/** GET /v1/stacks?org=&project=&after= */
export const StackPageSchema = z.object({ stacks: z.array(StackInfoSchema), next: z.string().optional() });

/** GET /v1/runs/{id}/events?from=POSITION. The run has said everything once `result` is present. */
export const EventPageSchema = z.object({
  events: z.array(RunEventSchema),
  /** One journal entry's events that outgrow a response: a presigned URL of their gzip JSON list. They follow `events`. */
  more: z.string().optional(),
  next: z.int(),
  /** While it is queued, the runs ahead of it. */
  waitingFor: z.array(RunInfoSchema),
  /** Why its coordinators cannot get on with it, while they keep trying. */
  heldUpBy: z.string().optional(),
  result: RunResultSchema.optional(),
});
export type EventPage = z.infer<typeof EventPageSchema>;

/** POST /v1/uploads. `id` names the object; `sha256` and `bytes` describe what will be sent. */
export const UploadRequestSchema = z.strictObject({
  kind: z.enum(['bundle', 'plugin']),
  id: Sha256Schema,
  /** Leave out to ask only whether the service has it. */
  content: z.strictObject({ sha256: Sha256Schema, bytes: z.int().min(1) }).optional(),
});
export type UploadRequest = z.infer<typeof UploadRequestSchema>;

export const UploadAnswerSchema = z.object({
  present: z.boolean(),
  put: z.object({ url: z.string(), headers: z.record(z.string(), z.string()) }).optional(),
});
export type UploadAnswer = z.infer<typeof UploadAnswerSchema>;

/** POST S/large-secrets/encrypt and decrypt. Once the upload is present, `url` is where the result is. */
export const LargeSecretAnswerSchema = UploadAnswerSchema.extend({ url: z.string().optional() });
export type LargeSecretAnswer = z.infer<typeof LargeSecretAnswerSchema>;

/**
 * GET S/export gives a presigned URL of a gzip checkpoint, its secrets encrypted. While a run is in
 * progress that includes the run so far, unless `?committed=true`.
 */
export const DownloadSchema = z.object({ url: z.string() });

/** GET S/env. PUT S/env/{name} takes `{value, secret}`; DELETE S/env/{name}. A secret's value is never returned. */
export const EnvironmentSchema = z.object({
  variables: z.array(z.object({ name: z.string(), secret: z.boolean(), value: z.string().optional() })),
});
