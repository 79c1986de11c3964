// A plugin's types, described in terms that are the same for every protocol. The type checker reads these.
import { z } from 'zod';

export type Shape =
  | { kind: 'any' | 'boolean' | 'asset' | 'archive' }
  | { kind: 'string' | 'number' | 'integer'; allowed?: (string | number)[]; takesAssets?: boolean }
  /** `single` marks a Terraform block that allows one item, and so also accepts that item without a list. */
  | { kind: 'list'; item: Shape; single?: boolean }
  | { kind: 'map'; item: Shape }
  | { kind: 'object'; properties: Properties }
  | { kind: 'union'; options: Shape[] }
  /** An entry of the type's `definitions`, which may be recursive. */
  | { kind: 'ref'; name: string };

export interface Property {
  shape: Shape;
  required?: boolean;
  secret?: boolean;
  constant?: string | number | boolean;
}
export type Properties = Record<string, Property>;

export interface TypeSchema {
  /** The type as the plugin spells it, which is also what the state records. */
  token: string;
  inputs: Properties;
  outputs: Properties;
  definitions?: Record<string, Shape>;
  component?: boolean;
  /** The plugin has no schema, so any input and any output is allowed. */
  open?: boolean;
  /** The type in Terraform's own terms, which lib/providers/terraform/described.ts reads. It replaces the shapes. */
  native?: string;
}

export type TypeKind = 'provider' | 'resource' | 'function' | 'ephemeral';

/** The schema versions of a Terraform resource's state and of its identity. A type with no identity has 0 for that. */
const SchemaVersionsSchema = z.object({ state: z.int(), identity: z.int() });
export type SchemaVersions = z.infer<typeof SchemaVersionsSchema>;

/** One type of a plugin's schema, as it is stored. `native` is JSON that only the plugin's adapter reads. */
export interface SchemaEntry {
  kind: TypeKind;
  schema: TypeSchema;
  native?: unknown;
}

export const WantedTypesSchema = z.object({
  resources: z.array(z.string()),
  functions: z.array(z.string()),
  ephemerals: z.array(z.string()).optional(),
  /** The types of the state's resources, of which only the schema versions are wanted. */
  stored: z.array(z.string()).optional(),
  /** The program has Terraform's types itself, and wants each schema in those terms. */
  native: z.boolean().optional(),
});
export type WantedTypes = z.infer<typeof WantedTypesSchema>;

const ShapeSchema: z.ZodType<Shape> = z.lazy(() =>
  z.discriminatedUnion('kind', [
    z.object({ kind: z.enum(['any', 'boolean', 'asset', 'archive']) }),
    z.object({
      kind: z.enum(['string', 'number', 'integer']),
      allowed: z.array(z.union([z.string(), z.number()])).optional(),
      takesAssets: z.boolean().optional(),
    }),
    z.object({ kind: z.literal('list'), item: ShapeSchema, single: z.boolean().optional() }),
    z.object({ kind: z.literal('map'), item: ShapeSchema }),
    z.object({ kind: z.literal('object'), properties: PropertiesSchema }),
    z.object({ kind: z.literal('union'), options: z.array(ShapeSchema) }),
    z.object({ kind: z.literal('ref'), name: z.string() }),
  ]),
);
const PropertiesSchema: z.ZodType<Properties> = z.record(
  z.string(),
  z.object({
    shape: ShapeSchema,
    required: z.boolean().optional(),
    secret: z.boolean().optional(),
    constant: z.union([z.string(), z.number(), z.boolean()]).optional(),
  }),
);
export const TypeSchemaSchema: z.ZodType<TypeSchema> = z.object({
  token: z.string(),
  inputs: PropertiesSchema,
  outputs: PropertiesSchema,
  definitions: z.record(z.string(), ShapeSchema).optional(),
  component: z.boolean().optional(),
  open: z.boolean().optional(),
  native: z.string().optional(),
});

const LookupSchema = z.union([z.object({ found: TypeSchemaSchema }), z.object({ similar: z.array(z.string()) })]);
export type TypeLookup = z.infer<typeof LookupSchema>;

/** A pinned plugin's answer about the types that a program wants, keyed as they were asked for. */
export const PackageDescriptionSchema = z.object({
  origin: z.enum(['layer', 'store', 'bundle']),
  provider: TypeSchemaSchema,
  resources: z.record(z.string(), LookupSchema),
  functions: z.record(z.string(), LookupSchema),
  ephemerals: z.record(z.string(), LookupSchema).optional(),
  /** The schema of `provider_meta`, if the provider has one and the types were wanted as `native`. */
  providerMeta: TypeSchemaSchema.optional(),
  /** The types of the plugin's components, if it has any. A plugin with no schema does not say. */
  components: z.array(z.string()).or(z.literal('unknown')).optional(),
  /** For each type that was wanted as `stored`, if the plugin has it. */
  schemaVersions: z.record(z.string(), SchemaVersionsSchema).optional(),
});
export type PackageDescription = z.infer<typeof PackageDescriptionSchema>;
