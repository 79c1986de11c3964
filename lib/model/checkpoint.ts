// A stack's state: Pulumi's deployment format, version 3. Fields that updraft does not know are kept.
// In memory its secrets are open; lib/secrets encrypts them on the way to storage.
import { z } from 'zod';
import { STACK_TYPE, UrnSchema } from './names.ts';
import { RECORDED_OPTION_FIELDS } from './options.ts';
import { isBigNumber, mapChildren, mapOf, StoredValueMapSchema, type Value } from './values.ts';

export const DEPLOYMENT_VERSION = 3;

/** The parts of an HCL resource's `lifecycle` that still count when its block cannot be read. */
export const LifecycleSchema = z.object({
  createBeforeDestroy: z.literal(true).optional(),
  preventDestroy: z.literal(true).optional(),
  /** The block has a provisioner with `when = destroy`. */
  provisionsOnDestroy: z.literal(true).optional(),
});

/** A text is an attribute's name, a number is an index, and a text in brackets is a map's key. */
export const SensitivePathSchema = z.array(z.union([z.string(), z.number(), z.tuple([z.string()])]));
export type SensitivePath = z.infer<typeof SensitivePathSchema>;

export const ResourceSchema = z.looseObject({
  urn: UrnSchema,
  custom: z.boolean(),
  type: z.string(),
  id: z.string().optional(),
  inputs: StoredValueMapSchema.optional(),
  outputs: StoredValueMapSchema.optional(),
  parent: z.string().optional(),
  /** The resource's provider, as `URN::id`. */
  provider: z.string().optional(),
  dependencies: z.array(z.string()).optional(),
  propertyDependencies: mapOf(z.array(z.string()).nullable()).optional(),
  /** The record is an old copy: its resource has been replaced, and still has to be deleted. */
  delete: z.boolean().optional(),
  /** The resource is gone, having been deleted ahead of its replacement or found missing, and is still to be created. */
  pendingReplacement: z.boolean().optional(),
  /** The resource is only read, and not managed. */
  external: z.boolean().optional(),
  ...RECORDED_OPTION_FIELDS,
  /** The id of the copy of `deletedWith` that the resource was made in. */
  deletedWithID: z.string().optional(),
  /** If this is not empty, the resource is tainted: its create broke off half way. A Pulumi plugin may taint a failed update too. */
  initErrors: z.array(z.string()).optional(),
  /** The `import` option that the resource was deployed with, unless that is secret. It need not have the form of `id`. */
  importID: z.string().optional(),
  /** For a provider: keyed digests of the variables and the role under which it last found its resources. */
  environment: mapOf(z.string()).optional(),
  lifecycle: LifecycleSchema.optional(),
  /** For the root of an HCL stack: the type of each output, in the JSON notation of Terraform's state. */
  outputTypes: mapOf(z.string()).optional(),
  /**
   * In an HCL stack: the attributes, or for the root the outputs, that the program calls sensitive. More than these may
   * be secret, but OpenTofu plans a change if an exported state names any other.
   */
  sensitivePaths: z.array(SensitivePathSchema).optional(),
  /** For a provider or the root: the record was made from a Terraform state, and no program has declared it yet. */
  undeclared: z.literal(true).optional(),
  /** A `state move` has brought the resource from this stack, and no program has declared it here yet. */
  movedFrom: z.string().optional(),
  created: z.string().optional(),
  modified: z.string().optional(),
});
export type Resource = z.infer<typeof ResourceSchema>;

/** A call that began and whose outcome is not known. One of type `creating` is a resource in doubt. */
const PendingOperationSchema = z.looseObject({
  resource: ResourceSchema,
  type: z.enum(['creating', 'updating', 'deleting', 'reading', 'importing']),
  /** The step, as `run/step`, whose late result would settle the doubt. */
  step: z.string().optional(),
  /** The resource's provider has since been changed in a way that may point it elsewhere. */
  providerChanged: z.literal(true).optional(),
});
export type PendingOperation = z.infer<typeof PendingOperationSchema>;

const DeploymentSchema = z.looseObject({
  manifest: z.looseObject({ time: z.string(), magic: z.string(), version: z.string() }),
  secrets_providers: z.looseObject({ type: z.string(), state: z.unknown().optional() }).optional(),
  resources: z.array(ResourceSchema).default([]),
  pending_operations: z.array(PendingOperationSchema).default([]),
  /** What a `state move` has taken to other stacks since the last whole `up`, and the program may still declare. */
  movedOut: z.array(z.object({ urn: UrnSchema, to: z.string() })).optional(),
  /** What an imported file had beside its deployment, such as version 4 and its `features`. An export restores it. */
  envelope: z.looseObject({}).optional(),
  /** Of the Terraform state that was imported, what an export needs to follow on from it. `sources` are by package. */
  terraform: z.object({ lineage: z.string().optional(), serial: z.int(), sources: mapOf(z.string()) }).optional(),
});
export type Deployment = z.infer<typeof DeploymentSchema>;

export const CheckpointSchema = z.object({ version: z.literal(DEPLOYMENT_VERSION), deployment: DeploymentSchema });

export function emptyDeployment(): Deployment {
  return { manifest: { time: '0001-01-01T00:00:00Z', magic: '', version: '' }, resources: [], pending_operations: [] };
}

/** The secrets provider that a state names, unless that is a service: then updraft holds the key. */
export function foreignSecretsProvider({ secrets_providers }: Deployment): Deployment['secrets_providers'] {
  return secrets_providers?.type && secrets_providers.type !== 'service' ? secrets_providers : undefined;
}

/** For both sides of a comparison with a state. Release 0.1.0 stored a big number as text, and that difference is no change. */
export function bigNumbersAsText(value: Value): Value {
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) return String(value);
  return isBigNumber(value) ? value.digits : mapChildren(value, bigNumbersAsText);
}

/** The root resource holds the stack's outputs. */
export const isRoot = ({ type, parent }: Resource): boolean => type === STACK_TYPE && !parent;

/** The resources whose creates were cut off. */
export const resourcesInDoubt = ({ pending_operations }: Deployment): Resource[] =>
  pending_operations.filter(({ type }) => type === 'creating').map(({ resource }) => resource);
