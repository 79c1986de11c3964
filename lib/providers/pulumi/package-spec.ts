// The parts of a Pulumi package schema that updraft reads. The schema can be huge, so each type is validated only when
// schema.ts reaches it.
import { z } from 'zod';

export interface TypeSpec {
  type?: string | undefined;
  $ref?: string | undefined;
  items?: TypeSpec | undefined;
  additionalProperties?: TypeSpec | undefined;
  oneOf?: TypeSpec[] | undefined;
}

const typeFields = {
  type: z.string().optional(),
  $ref: z.string().optional(),
  items: z.lazy(() => TypeSpecSchema).optional(),
  additionalProperties: z.lazy(() => TypeSpecSchema).optional(),
  oneOf: z.lazy(() => z.array(TypeSpecSchema)).optional(),
};
const TypeSpecSchema: z.ZodType<TypeSpec> = z.object(typeFields);

const PropertiesSpecSchema = z
  .record(
    z.string(),
    z.object({
      ...typeFields,
      secret: z.boolean().optional(),
      const: z.union([z.string(), z.number(), z.boolean()]).optional(),
      default: z.unknown().optional(),
      defaultInfo: z.unknown().optional(),
    }),
  )
  .nullish();
export type PropertiesSpec = z.infer<typeof PropertiesSpecSchema>;

const NamesSchema = z.array(z.string()).nullish();
const ObjectSpecSchema = z.object({ properties: PropertiesSpecSchema, required: NamesSchema });

/** An entry of `types`: an object or an enum. */
export const NamedTypeSpecSchema = ObjectSpecSchema.extend({
  type: z.string().optional(),
  enum: z.array(z.object({ value: z.unknown() })).optional(),
});
export type NamedTypeSpec = z.infer<typeof NamedTypeSpecSchema>;

export const ResourceSpecSchema = ObjectSpecSchema.extend({
  inputProperties: PropertiesSpecSchema,
  requiredInputs: NamesSchema,
  isComponent: z.boolean().optional(),
  /** An overlay exists only in some language's SDK, and not in the plugin. */
  isOverlay: z.boolean().optional(),
});
export type ResourceSpec = z.infer<typeof ResourceSpecSchema>;

export const FunctionSpecSchema = z.object({
  inputs: ObjectSpecSchema.nullish(),
  /** Either the properties of an object, or the type of a single return value. */
  outputs: ObjectSpecSchema.extend({ type: z.string().optional(), $ref: z.string().optional() }).nullish(),
  isOverlay: z.boolean().optional(),
});
export type FunctionSpec = z.infer<typeof FunctionSpecSchema>;

const UnparsedSchema = z.record(z.string(), z.unknown()).nullish();

export const PackageSpecSchema = z.object({
  config: z.object({ variables: PropertiesSpecSchema }).nullish(),
  provider: ResourceSpecSchema.nullish(),
  types: UnparsedSchema,
  resources: UnparsedSchema,
  functions: UnparsedSchema,
});
export type PackageSpec = z.infer<typeof PackageSpecSchema>;
