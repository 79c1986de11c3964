// The part of Pulumi's service API with which the stock pulumi CLI performs a run, which Pulumi calls an update. The CLI
// creates the update and starts it with an access token. Starting gives a lease, which the CLI sends from then on.
import { z } from 'zod';
import { mapOf } from '../model/values.ts';
import { PULUMI_STACK_PATH, type RouteTable } from './route.ts';

/** This path says `update` for every kind of run. */
export const UPDATE_PATH = `${PULUMI_STACK_PATH}/update/{updateId}`;

export const STATE_BODY = 'A checkpoint of version 3, as `{version, deployment}`';

/** The pulumi CLI is written in Go, which writes an empty map as null. */
export const goMapOf = <T>(item: z.ZodType<T>): z.ZodType<Record<string, T>> =>
  mapOf(item)
    .nullish()
    .transform((map) => map ?? {});

/** A config value. For a map or a list, `string` is JSON and `object` is true. */
export const PulumiValueSchema = z.object({
  string: z.string(),
  /** `string` is a ciphertext, or, with `object`, holds a ciphertext somewhere as `{"secure": ...}`. */
  secret: z.boolean().default(false),
  object: z.boolean().default(false),
});
export type PulumiValue = z.infer<typeof PulumiValueSchema>;

const NewUpdateSchema = z.object({
  /** The preview of a refresh or a destroy comes with `dryRun` on that command's own route. */
  options: z.object({ dryRun: z.boolean().optional() }).nullish(),
  config: goMapOf(PulumiValueSchema),
  metadata: z.object({ message: z.string().optional(), environment: goMapOf(z.string()) }).nullish(),
});

const CreatedUpdateSchema = z.object({
  updateID: z.string(),
  messages: z.array(z.object({ severity: z.string(), message: z.string() })),
});

const ResourceStateSchema = z.object({ custom: z.boolean().optional(), id: z.string().optional() }).nullish();
const StepEventSchema = z
  .object({
    metadata: z.object({ op: z.string(), urn: z.string(), old: ResourceStateSchema, new: ResourceStateSchema }),
  })
  .nullish();

/** Only URNs and ids are read, because properties and diagnostics can quote a secret that the CLI has not masked. */
const EngineEventSchema = z.object({
  sequence: z.int(),
  /** In Unix seconds. */
  timestamp: z.number().default(0),
  resourcePreEvent: StepEventSchema,
  resOutputsEvent: StepEventSchema,
  resOpFailedEvent: StepEventSchema,
  summaryEvent: z.object({ resourceChanges: z.record(z.string(), z.int()).nullish() }).nullish(),
});
export type EngineEvent = z.infer<typeof EngineEventSchema>;

const CREATES_UPDATE = {
  method: 'POST',
  needs: 'plan',
  unaudited: 'Nothing happens until the update is started',
  body: NewUpdateSchema,
  answer: CreatedUpdateSchema,
} as const;

const TAKES_LEASE = { needs: 'nothing', unaudited: 'It is part of an update whose start is in the log' } as const;

export const pulumiUpdateRoutes = {
  pulumiCreateUp: {
    ...CREATES_UPDATE,
    path: `${PULUMI_STACK_PATH}/update`,
    summary: 'Create an update, for `pulumi up`',
  },
  pulumiCreatePreview: {
    ...CREATES_UPDATE,
    path: `${PULUMI_STACK_PATH}/preview`,
    summary: 'Create an update, for `pulumi preview`',
  },
  pulumiCreateRefresh: {
    ...CREATES_UPDATE,
    path: `${PULUMI_STACK_PATH}/refresh`,
    summary: 'Create an update, for `pulumi refresh`',
  },
  pulumiCreateDestroy: {
    ...CREATES_UPDATE,
    path: `${PULUMI_STACK_PATH}/destroy`,
    summary: 'Create an update, for `pulumi destroy`',
  },
  pulumiStartUpdate: {
    method: 'POST',
    path: UPDATE_PATH,
    summary: 'Start an update, which gives its lease',
    notes: 'One that changes the state needs `deploy`. The lease is stored hashed, and is good for this update alone.',
    needs: 'plan',
    audit: 'run.submit',
    body: z.object({ tags: goMapOf(z.string()) }),
    answer: z.object({ version: z.int(), token: z.string() }),
  },
  pulumiCancelUpdate: {
    method: 'POST',
    path: `${UPDATE_PATH}/cancel`,
    summary: 'Cancel an update',
    needs: 'plan',
    audit: 'run.cancel',
  },
  pulumiSaveState: {
    method: 'PATCH',
    path: `${UPDATE_PATH}/checkpoint`,
    summary: 'Save the state so far',
    ...TAKES_LEASE,
    rawBody: STATE_BODY,
  },
  pulumiSaveVerbatimState: {
    method: 'PATCH',
    path: `${UPDATE_PATH}/checkpointverbatim`,
    summary: 'Save the state so far, wrapped',
    ...TAKES_LEASE,
    rawBody: 'An object whose `untypedDeployment` is a checkpoint of version 3',
  },
  pulumiSaveDelta: {
    method: 'PATCH',
    path: `${UPDATE_PATH}/checkpointdelta`,
    summary: 'Refuse a partial state',
    notes: 'Always 400, after which the pulumi CLI sends the whole state.',
    ...TAKES_LEASE,
  },
  pulumiRecordEvents: {
    method: 'POST',
    path: `${UPDATE_PATH}/events/batch`,
    summary: "Record the engine's events",
    ...TAKES_LEASE,
    body: z.object({ events: z.array(EngineEventSchema).nullish() }),
  },
  pulumiRenewLease: {
    method: 'POST',
    path: `${UPDATE_PATH}/renew_lease`,
    summary: 'Renew the lease',
    ...TAKES_LEASE,
    answer: z.object({ token: z.string().optional() }),
  },
  pulumiCompleteUpdate: {
    method: 'POST',
    path: `${UPDATE_PATH}/complete`,
    summary: 'End the update, and free the lock',
    ...TAKES_LEASE,
    body: z.object({ status: z.enum(['succeeded', 'failed', 'cancelled']) }),
  },
} as const satisfies RouteTable;
