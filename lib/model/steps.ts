// What a coordinator asks of a worker, and what the worker answers. All of it is encrypted on the way.

import { z } from 'zod';
import { DiagnosticSchema } from './diagnostics.ts';
import { BeforeAndAfterSchema, ClueSchema, OperationSchema, PropertyChangeSchema } from './events.ts';
import { FormatVersion } from './formats.ts';
import { PoolNameSchema, RunIdSchema, Sha256Schema, StackNameSchema } from './names.ts';
import { PathSchema } from './paths.ts';
import { PinSchema } from './pins.ts';
import { FormerTypeSchema, LeaseSchema, ResourceStateSchema } from './provider.ts';
import { CommandEndSchema, ProvisionerSchema } from './provisioners.ts';
import { PackageDescriptionSchema, WantedTypesSchema } from './schemas.ts';
import { PROGRAM_POOL, SessionStepSchema } from './sessions.ts';
import { mapOf, ValueMapSchema, ValueSchema } from './values.ts';

const resource = { urn: z.string(), type: z.string(), providerMeta: ValueMapSchema.optional() };
const TimeoutsSchema = z.object({ create: z.number().optional(), update: z.number().optional() });

/**
 * What has changed about a provider. The later a kind is in this list, the more evidence the provider must give that it
 * still finds its resources. An `indirect` change is to a variable that the provider may not even read.
 */
export const CHANGE_KINDS = ['indirect', 'credential', 'unknown', 'place'] as const;
export type ChangeKind = (typeof CHANGE_KINDS)[number];

/** What a read has found: surely the recorded object, an object of its name, nothing, or one in another account or project. */
const SightingSchema = z.enum(['proven', 'found', 'missing', 'other']);
export type Sighting = z.infer<typeof SightingSchema>;

/** Plans a resource against its old state, if it has one, and carries the plan out if `allow` permits. */
const ApplyStepSchema = z.object({
  kind: z.literal('apply'),
  ...resource,
  inputs: ValueMapSchema,
  transient: ValueMapSchema.optional(),
  native: z.boolean().optional(),
  isRecorded: z.boolean().optional(),
  old: ResourceStateSchema.optional(),
  /** `old` is the state of another Terraform type, which the provider must move first. */
  movedFrom: FormerTypeSchema.optional(),
  /** The one operation that the worker may perform. If the plan needs any other, the worker returns the plan. */
  allow: z.enum(['create', 'update']).optional(),
  preview: z.boolean(),
  /** The worker must read `old` again first, because its record may be out of date. */
  reread: z.boolean().optional(),
  /** If the resource has passed to another provider, this is the configuration of the provider that it had. */
  previousConfig: ValueMapSchema.optional(),
  /** How the new provider differs from the previous one. The new provider must find `old` before it may change it. */
  providerChange: z.enum(CHANGE_KINDS).optional(),
  ignoreChanges: z.array(z.string()).optional(),
  replaceOnChanges: z.array(z.string()).optional(),
  secretOutputs: z.array(z.string()).optional(),
  timeouts: TimeoutsSchema.optional(),
  seed: z.string(),
});
export type ApplyStep = z.infer<typeof ApplyStepSchema>;

/** Looks for what a create with these inputs may have made. */
const SeekStepSchema = z.object({
  kind: z.literal('seek'),
  ...resource,
  inputs: ValueMapSchema,
  secretOutputs: z.array(z.string()).optional(),
  seed: z.string(),
});
export type SeekStep = z.infer<typeof SeekStepSchema>;

/** Runs a command for the resource with this URN. The step makes no call on that resource. */
const ProvisionStepSchema = ProvisionerSchema.extend({ kind: z.literal('provision'), resource: z.string() });
export type ProvisionStep = z.infer<typeof ProvisionStepSchema>;

/** Keeps an ephemeral resource open, or closes it. `key` is that of the request that opened it. */
const LeaseStepSchema = z.object({
  kind: z.enum(['hold', 'close']),
  key: z.string(),
  token: z.string(),
  lease: LeaseSchema,
});
export type LeaseStep = z.infer<typeof LeaseStepSchema>;

const StepSchema = z.discriminatedUnion('kind', [
  // Shows that the pool has a worker, and that this worker is fenced in.
  z.object({ kind: z.literal('probe') }),
  z.object({ kind: z.literal('describe'), wanted: WantedTypesSchema }),
  z.object({
    kind: z.literal('configure'),
    urn: z.string(),
    config: ValueMapSchema,
    transient: ValueMapSchema.optional(),
    previous: ValueMapSchema.optional(),
    verbatim: z.boolean().optional(),
  }),
  ApplyStepSchema,
  z.object({
    kind: z.literal('delete'),
    ...resource,
    old: ResourceStateSchema,
    reread: z.boolean().optional(),
    timeoutSeconds: z.number().optional(),
    secretOutputs: z.array(z.string()).optional(),
  }),
  z.object({
    kind: z.literal('refresh'),
    ...resource,
    old: ResourceStateSchema,
    secretOutputs: z.array(z.string()).optional(),
    /** The step also plans what it has read, with the inputs of `old`. */
    plan: z.object({ timeouts: TimeoutsSchema.optional() }).optional(),
  }),
  z.object({
    kind: z.literal('find'),
    /** The inputs that are found will be printed as a program. */
    toDeclare: z.boolean().optional(),
    ...resource,
    id: ValueSchema,
    hints: ValueMapSchema,
    /** The inputs that the resource was meant to have. What is secret in them is secret in what is found. */
    planned: ValueMapSchema.optional(),
    secretOutputs: z.array(z.string()).optional(),
  }),
  SeekStepSchema,
  z.object({
    kind: z.literal('invoke'),
    token: z.string(),
    args: ValueMapSchema,
    hidden: ValueSchema.optional(),
    mode: z.enum(['signatures', 'call', 'open']).optional(),
    providerMeta: resource.providerMeta,
  }),
  LeaseStepSchema,
  ProvisionStepSchema,
  SessionStepSchema,
]);
export type Step = z.infer<typeof StepSchema>;

/** Whether the step may create, update or delete a resource. */
export const mayChange = (step: Step): boolean =>
  step.kind === 'delete' || (step.kind === 'apply' && step.allow !== undefined);

const PlannedSchema = z.object({
  status: z.literal('planned'),
  action: z.enum(['create', 'same', 'update', 'replace']),
  /** For `same`, this is the state to keep. Otherwise it is as much of the new state as the provider can foresee. */
  state: ResourceStateSchema,
  /** An output that `state` lacks is unknown, and not null. */
  partial: z.boolean(),
  /** The values in these changes are masked. */
  changes: z.array(PropertyChangeSchema),
  /** Both sides of the change, masked. They are given when a preview changes a resource that exists. */
  values: BeforeAndAfterSchema.optional(),
  /** The order that the provider wants, which for Terraform's is always to delete first. The resource's option overrules it. */
  deleteBeforeReplace: z.boolean(),
  /** The resource is replaced because it has passed to another provider. */
  providerChanged: z.boolean().optional(),
  /** The resource's new provider has not shown that it finds the resource, and saw this instead. */
  unconfirmed: SightingSchema.optional(),
});
export type Planned = z.infer<typeof PlannedSchema>;

const OutcomeSchema = z.discriminatedUnion('status', [
  z.object({ status: z.literal('described'), description: PackageDescriptionSchema }),
  z.object({ status: z.literal('configured'), config: ValueMapSchema, replaces: z.boolean() }),
  PlannedSchema,
  z.object({ status: z.literal('applied'), state: ResourceStateSchema }),
  z.object({
    status: z.literal('found'),
    state: ResourceStateSchema,
    ...ClueSchema.shape,
    /** For a `seek`, how what was found differs from the plan, masked. It is absent if the provider could not tell. */
    changes: z.array(PropertyChangeSchema).optional(),
  }),
  /** `state` is absent when the record is right as it is. */
  z.object({
    status: z.literal('refreshed'),
    state: ResourceStateSchema.optional(),
    /** Where the lists of the old and the new state are sets. */
    sets: z.array(PathSchema).optional(),
    /** The provider could not look. */
    unread: z.boolean().optional(),
    /** The step's plan has found nothing to do, and nothing to say. */
    settled: z.boolean().optional(),
  }),
  /** The resource does not exist: it was deleted, or a read did not find it. */
  z.object({ status: z.literal('gone'), ...ClueSchema.shape }),
  z.object({ status: z.literal('answered'), outputs: ValueMapSchema, lease: LeaseSchema.optional() }),
  CommandEndSchema.extend({ status: z.literal('ran') }),
  /** The provider has returned an error. `partial` is the state of what the failed call has left behind. */
  z.object({ status: z.literal('failed'), partial: ResourceStateSchema.optional() }),
  /** The provider died in the call. */
  z.object({ status: z.literal('lost') }),
  /** The worker did nothing, and the step may be sent again. If it comes with an error, it counts as an attempt. */
  z.object({ status: z.literal('skipped') }),
]);
export type Outcome = z.infer<typeof OutcomeSchema>;

export const StepResultSchema = z.object({
  step: z.string(),
  outcome: OutcomeSchema,
  diagnostics: z.array(DiagnosticSchema),
  elapsedMs: z.number(),
  /** The parcel that holds what the step has written in the project, or leads to it. */
  parcel: Sha256Schema.optional(),
});
export type StepResult = z.infer<typeof StepResultSchema>;

/** A worker writes a claim just before a call that changes the world, so that a crash in the call is never unnoticed. */
const ClaimSchema = z.object({ step: z.string(), operation: OperationSchema, inputs: ValueMapSchema });
export type Claim = z.infer<typeof ClaimSchema>;

/** One write by a worker to its ticket. */
export const ChunkSchema = z.object({
  v: FormatVersion,
  claims: z.array(ClaimSchema),
  results: z.array(StepResultSchema),
});
export type Chunk = z.infer<typeof ChunkSchema>;

/** Presigned URLs, by names such as `bundles/HASH`. */
const LinksSchema = mapOf(z.string());
export type Links = z.infer<typeof LinksSchema>;

/** Steps for one provider. */
export const TicketPayloadSchema = z.object({
  v: FormatVersion,
  pin: PinSchema.optional(),
  /** A session is given every pin, since it may start any of the plugins. */
  pins: z.array(PinSchema).optional(),
  bundle: Sha256Schema,
  /** The bundle of the program's packages. */
  dependencies: Sha256Schema.optional(),
  /** These steps do not need the packages, so the worker need not unpack them yet. */
  withoutPackages: z.boolean().optional(),
  /** The pin of a Python project's interpreter, if the plugin is the project's own code or serves it. */
  interpreter: PinSchema.optional(),
  /** The run needs a copy of the project to itself, with the written files of this parcel and those before it. */
  written: z.object({ parcel: Sha256Schema.optional() }).optional(),
  /** The coordinator may add further steps to the ticket. */
  open: z.boolean().optional(),
  /** Only dynamic providers need the stack's name. */
  stack: StackNameSchema.optional(),
  environment: mapOf(z.string()),
  /** The names of the variables that are secret. */
  secretVariables: z.array(z.string()),
  /** The links to these bundles and plugins, except those that an earlier payload of the ticket had. */
  links: LinksSchema.optional(),
  linksUntilMs: z.number().optional(),
  /** This is absent for steps that need no configured provider. */
  config: ValueMapSchema.optional(),
  steps: z.array(z.object({ id: z.string(), step: StepSchema })),
});
export type TicketPayload = z.infer<typeof TicketPayloadSchema>;

/** One write by which the coordinator adds steps to an open ticket. */
export const AdditionSchema = z.object({ v: FormatVersion, payloads: z.array(TicketPayloadSchema) });

export const TicketAddressSchema = z.object({
  pool: PoolNameSchema.or(z.literal(PROGRAM_POOL)),
  runId: RunIdSchema,
  ticket: z.int(),
});
export type TicketAddress = z.infer<typeof TicketAddressSchema>;

/** A ticket whose worker went silent inside a create. Its result may still come. */
export const WatchedTicketSchema = TicketAddressSchema.extend({
  wrappedKey: z.base64(),
  steps: z.array(z.string()),
  sinceMs: z.number(),
});
export type WatchedTicket = z.infer<typeof WatchedTicketSchema>;
