// A goal is what a program wants one resource to be. Every language gives the engine its resources in this form.
import { z } from 'zod';
import { LifecycleSchema, SensitivePathSchema } from './checkpoint.ts';
import { SourceRangeSchema } from './diagnostics.ts';
import { UrnSchema } from './names.ts';
import { ResourceOptionsSchema } from './options.ts';
import { PluginChoiceSchema } from './pins.ts';
import { mapOf, ValueMapSchema, ValueSchema } from './values.ts';

/** The engine has already answered every resource that a goal names. */
export const GoalSchema = z.object({
  urn: UrnSchema,
  type: z.string().min(1),
  /** This is false for a component, which no provider backs. */
  custom: z.boolean(),
  /** This is set for a component that a plugin constructs. Its children inherit these providers, by package. */
  remote: z.object({ providers: mapOf(UrnSchema) }).optional(),
  /** The inputs of a provider resource are its configuration. */
  inputs: ValueMapSchema,
  /**
   * The inputs that hold a write-only or an ephemeral value. They are laid over `inputs` on the way to the provider,
   * and are never recorded, shown or compared. A provider lists the names of its own in its input `__ephemeral`.
   */
  transient: ValueMapSchema.optional(),
  /** A goal with no parent is a child of the stack's root. */
  parent: UrnSchema.optional(),
  /** The URN of a provider resource. A goal with none uses its package's default provider. */
  provider: UrnSchema.optional(),
  /** The plugin of a provider resource, or of the default provider that another goal uses. */
  plugin: PluginChoiceSchema.optional(),
  /** Every resource that this one refers to or lists under `dependsOn`. */
  dependencies: z.array(UrnSchema),
  propertyDependencies: mapOf(z.array(UrnSchema)),
  options: ResourceOptionsSchema,
  /** This is set to read a resource without managing it, as `get` and stack references do. */
  readId: ValueSchema.optional(),
  lifecycle: LifecycleSchema.optional(),
  sensitivePaths: z.array(SensitivePathSchema).optional(),
  /** Something that the resource's `replace_triggered_by` names is changing. */
  triggered: z.literal(true).optional(),
  /** How many provisioners run once the resource has been created. It is tainted until they have succeeded. */
  provisioners: z.int().positive().optional(),
  range: SourceRangeSchema.optional(),
});
export type Goal = z.infer<typeof GoalSchema>;
