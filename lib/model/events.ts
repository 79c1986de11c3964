// What a run tells its watchers. Every value in an event has been through `mask`.
import { z } from 'zod';
import { DiagnosticSchema } from './diagnostics.ts';
import { PathSchema } from './paths.ts';
import { mapOf, ValueMapSchema, ValueSchema } from './values.ts';

export const PropertyChangeSchema = z.object({
  path: PathSchema,
  /** Absent when the property is added. */
  before: ValueSchema.optional(),
  /** Absent when the property is removed. */
  after: ValueSchema.optional(),
  forcesReplacement: z.boolean().optional(),
  /** The start of `path` that the option `hideDiffs` names. People are shown only that something changes there. */
  hiddenUnder: PathSchema.optional(),
});
export type PropertyChange = z.infer<typeof PropertyChangeSchema>;

/** All of a resource's properties, on both sides of a planned change. */
export const BeforeAndAfterSchema = z.object({ before: ValueMapSchema, after: ValueMapSchema });
export type BeforeAndAfter = z.infer<typeof BeforeAndAfterSchema>;

/** How one resource differs from its record. Drift that is `relevant` leads to a planned change. In a refresh, all drift is relevant. */
export const DriftSchema = z.object({
  urn: z.string(),
  previousUrn: z.string().optional(),
  deposed: z.boolean().optional(),
  /** With `move` only the program has changed, and only a refresh reports it. */
  action: z.enum(['update', 'delete', 'move']),
  changes: z.array(PropertyChangeSchema.extend({ relevant: z.boolean().optional() })),
  /** Only a resource of HCL has these. */
  values: BeforeAndAfterSchema.optional(),
  /** As in a `planned` event. A refresh always has these. */
  whole: BeforeAndAfterSchema.optional(),
  relevant: z.boolean().optional(),
});
export type Drift = z.infer<typeof DriftSchema>;

/**
 * With `forget` a resource leaves the state and stays in the world. A `move` changes only its URN. A `read` is that of
 * a data source which has to wait for the apply, and is never counted.
 */
export const ActionSchema = z.enum(['create', 'update', 'replace', 'delete', 'forget', 'import', 'move', 'read']);
export type Action = z.infer<typeof ActionSchema>;

/** The provider calls that change the world. */
export const OperationSchema = z.enum(['create', 'update', 'delete']);
export type Operation = z.infer<typeof OperationSchema>;

/** Counts of resources that a provider manages: not the root, components, providers or reads. */
export const CountsSchema = z.partialRecord(z.enum([...ActionSchema.options, 'same']), z.int());
export type Counts = z.infer<typeof CountsSchema>;

export const PassSchema = z.enum(['plan', 'apply']);
export type Pass = z.infer<typeof PassSchema>;

/** What a create in doubt was looked for by. For a name, `property` is the input that holds it. */
export const ClueSchema = z.object({
  by: z.enum(['identity', 'id', 'name']).optional(),
  property: z.string().optional(),
});
export type Clue = z.infer<typeof ClueSchema>;

/** What a look has learned of a create in doubt. A resource that `differs` exists, and is not as it was planned. */
export const FindingSchema = ClueSchema.extend({
  status: z.enum(['found', 'differs', 'absent', 'unknown']),
  id: ValueSchema.optional(),
  /** The main properties of what is there. */
  values: ValueMapSchema.optional(),
  /** From what is there to what was planned. */
  changes: z.array(PropertyChangeSchema).optional(),
  reason: z.string().optional(),
});
export type Finding = z.infer<typeof FindingSchema>;

const at = { atMs: z.number() };
const call = {
  ...at,
  urn: z.string(),
  operation: OperationSchema,
  /** The call is one half of a replacement. */
  replacing: z.boolean().optional(),
};

/** A plan pass sends one of these for each resource that changes, in no fixed order. */
export const PlannedEventSchema = z.object({
  ...at,
  type: z.literal('planned'),
  urn: z.string(),
  action: ActionSchema,
  changes: z.array(PropertyChangeSchema),
  /** Absent where `changes` hold every property, as for a create or a delete. A resource of HCL has all its attributes here. */
  values: BeforeAndAfterSchema.optional(),
  /** All the attributes of a resource that is not of HCL, as policies are given them. Only a run with `wholeValues` has these. */
  whole: BeforeAndAfterSchema.optional(),
  previousUrn: z.string().optional(),
  deleteFirst: z.boolean().optional(),
  /** Why the resource is replaced, if no property forces that, or why a read has to wait. */
  reason: z.enum(['tainted', 'requested', 'triggered', 'dependency', 'provider', 'interrupted', 'unknown']).optional(),
  /** The resource is an old copy that an earlier run left behind. */
  deposed: z.boolean().optional(),
  /** The resource options that change, such as `protect`, by their names in a program. */
  options: z.array(PropertyChangeSchema).optional(),
  /** How many provisioners the apply will run before the resource's delete, and after its create. */
  provisioners: z.object({ delete: z.int().optional(), create: z.int().optional() }).optional(),
  /** Only the state changes: no provider is called. */
  stateOnly: z.boolean().optional(),
  /** The resource is a component, a provider or a read, which `counts` leaves out. */
  unmanaged: z.boolean().optional(),
});

export type PlannedEvent = z.infer<typeof PlannedEventSchema>;

/** The last event of a pass, but for the verdicts of policies on it. */
export const SummaryEventSchema = z.object({
  ...at,
  type: z.literal('summary'),
  pass: PassSchema,
  succeeded: z.boolean(),
  counts: CountsSchema,
  /** How many components, providers and reads are added, changed or removed. */
  records: z.int().optional(),
  outputs: mapOf(
    z.object({
      action: z.enum(['create', 'update', 'delete', 'same']),
      value: ValueSchema.optional(),
      /** In a plan, for an update or a delete. */
      before: ValueSchema.optional(),
    }),
  ),
  drift: z.array(DriftSchema).optional(),
});

export const RunEventSchema = z.discriminatedUnion('type', [
  // A plan may begin again, and then the `planned` events so far no longer count.
  z.object({ ...at, type: z.literal('pass'), pass: PassSchema }),
  z.object({
    ...at,
    type: z.literal('plugin'),
    package: z.string(),
    version: z.string(),
    origin: z.enum(['layer', 'store', 'bundle']),
  }),
  PlannedEventSchema,
  z.object({
    ...at,
    type: z.literal('in-doubt'),
    urn: z.string(),
    inputs: ValueMapSchema,
    finding: FindingSchema.optional(),
  }),
  z.object({
    ...call,
    type: z.literal('started'),
    /** The resource's ancestors below the root, outermost first. */
    parents: z.array(z.string()).optional(),
    /** The resource whose change was the last that it had to wait for, or null for none. Absent if that is not known. */
    after: z.string().nullable().optional(),
  }),
  z.object({ ...call, type: z.literal('finished'), id: ValueSchema.optional(), elapsedMs: z.number() }),
  z.object({
    ...call,
    type: z.literal('errored'),
    elapsedMs: z.number(),
    /** The create was cut off, and may have made the resource all the same. */
    inDoubt: z.boolean().optional(),
    /** Nothing failed: the step was stopped after its start had been announced, and before its call. */
    notRun: z.boolean().optional(),
  }),
  z.object({ ...at, type: z.literal('diagnostic'), diagnostic: DiagnosticSchema }),
  SummaryEventSchema,
]);
export type RunEvent = z.infer<typeof RunEventSchema>;
