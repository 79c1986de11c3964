// Splits a Pulumi package schema, which may be tens of megabytes, into one self-contained entry for each type. Pulumi's
// type specs become the shapes that the type checker reads.

import { unescape as unescapeUrl } from 'node:querystring';
import { z } from 'zod';
import { messageOf, UserError } from '../../model/diagnostics.ts';
import { providerType } from '../../model/names.ts';
import type { Properties, Property, SchemaEntry, Shape, TypeSchema } from '../../model/schemas.ts';
import { mapValues, own } from '../../model/values.ts';
import {
  type FunctionSpec,
  FunctionSpecSchema,
  type NamedTypeSpec,
  NamedTypeSpecSchema,
  type PackageSpec,
  PackageSpecSchema,
  type PropertiesSpec,
  type ResourceSpec,
  ResourceSpecSchema,
  type TypeSpec,
} from './package-spec.ts';

/** An overlay is code in an SDK, of which the plugin knows nothing. */
const ComponentSchema = z.object({ isComponent: z.literal(true), isOverlay: z.literal(false).optional() });

export function schemaEntries(packageName: string, json: string): Iterable<SchemaEntry> {
  const reader = new PackageReader(packageName, json);
  return { [Symbol.iterator]: () => reader.entries() };
}

class PackageReader {
  readonly #name: string;
  readonly #spec: PackageSpec;
  readonly #definitions = new Map<string, { shape: Shape; references: string[] }>();

  constructor(packageName: string, json: string) {
    this.#name = packageName;
    let data: unknown;
    try {
      data = JSON.parse(json.trim() || '{}');
    } catch (error) {
      throw new UserError(`The schema of the plugin ${packageName} is not JSON`, messageOf(error));
    }
    this.#spec = this.#parse(PackageSpecSchema, data, 'its top level');
  }

  *entries(): Generator<SchemaEntry> {
    const resources = Object.entries(this.#spec.resources ?? {});
    const functions = Object.entries(this.#spec.functions ?? {});
    const provider = this.#standalone(providerSchema(providerType(this.#name), this.#spec));
    if (resources.length + functions.length === 0) {
      yield { kind: 'provider', schema: { ...provider, open: true }, native: { schemaless: true } };
      return;
    }
    const components = resources.flatMap(([token, data]) => (ComponentSchema.safeParse(data).success ? token : []));
    yield { kind: 'provider', schema: provider, ...(components.length > 0 && { native: { components } }) };
    for (const [token, data] of resources) {
      const spec = this.#parse(ResourceSpecSchema, data, token);
      if (!spec.isOverlay) yield { kind: 'resource', schema: this.#standalone(resourceSchema(token, spec)) };
    }
    for (const [token, data] of functions) {
      const spec = this.#parse(FunctionSpecSchema, data, token);
      if (!spec.isOverlay) yield { kind: 'function', schema: this.#standalone(functionSchema(token, spec)) };
    }
  }

  /** Adds the definitions that the type refers to, directly or indirectly, and no others. */
  #standalone(schema: TypeSchema): TypeSchema {
    const properties = [...Object.values(schema.inputs), ...Object.values(schema.outputs)];
    const reached = new Set(properties.flatMap(({ shape }) => referencesIn(shape)));
    // A Set's iterator also visits what is added on the way.
    for (const name of reached) for (const next of this.#definition(name).references) reached.add(next);
    if (reached.size === 0) return schema;
    return {
      ...schema,
      definitions: Object.fromEntries([...reached].map((name) => [name, this.#definition(name).shape])),
    };
  }

  #definition(name: string): { shape: Shape; references: string[] } {
    const known = this.#definitions.get(name);
    if (known) return known;
    const data = own(this.#spec.types ?? {}, name);
    const shape: Shape =
      data === undefined ? { kind: 'any' } : namedShapeOf(this.#parse(NamedTypeSpecSchema, data, name));
    const definition = { shape, references: referencesIn(shape) };
    this.#definitions.set(name, definition);
    return definition;
  }

  #parse<T>(schema: z.ZodType<T>, data: unknown, where: string): T {
    const parsed = schema.safeParse(data);
    if (parsed.success) return parsed.data;
    throw new UserError(
      `The schema of the plugin ${this.#name} is malformed at ${where}`,
      z.prettifyError(parsed.error),
    );
  }
}

function resourceSchema(token: string, spec: ResourceSpec): TypeSchema {
  return {
    token,
    inputs: propertiesOf(spec.inputProperties, spec.requiredInputs),
    outputs: propertiesOf(spec.properties, spec.required),
    ...(spec.isComponent ? { component: true } : {}),
  };
}

/**
 * A schema declares a default provider's config apart from an explicit provider's inputs. Both reach the plugin in the
 * same way, so they are merged.
 */
function providerSchema(token: string, { config, provider }: PackageSpec): TypeSchema {
  const explicit = resourceSchema(token, provider ?? {});
  const settings = propertiesOf(config?.variables);
  const inputs = mapValues({ ...settings, ...explicit.inputs }, (property, name) =>
    own(settings, name)?.secret ? { ...property, secret: true } : property,
  );
  return { ...explicit, inputs };
}

function functionSchema(token: string, { inputs, outputs }: FunctionSpec): TypeSchema {
  // The plugin chooses the key under which it sends a single return value, so any output must be allowed.
  const loneResult = outputs && !outputs.properties && (outputs.$ref ?? outputs.type) !== undefined;
  return {
    token,
    inputs: propertiesOf(inputs?.properties, inputs?.required),
    outputs: propertiesOf(outputs?.properties, outputs?.required),
    ...(loneResult ? { open: true } : {}),
  };
}

const ANY: Shape = { kind: 'any' };
const LOCAL_TYPE = '#/types/';

function propertiesOf(specs: PropertiesSpec, required?: string[] | null): Properties {
  return mapValues(specs ?? {}, (spec, name) => {
    const property: Property = { shape: shapeOf(spec) };
    const hasDefault = [spec.default, spec.defaultInfo, spec.const].some((each) => each !== undefined);
    if (required?.includes(name) && !hasDefault) property.required = true;
    if (spec.secret) property.secret = true;
    if (spec.const !== undefined) property.constant = spec.const;
    return property;
  });
}

function namedShapeOf(spec: NamedTypeSpec): Shape {
  if (!spec.enum) return { kind: 'object', properties: propertiesOf(spec.properties, spec.required) };
  if (spec.type !== 'string' && spec.type !== 'number' && spec.type !== 'integer') return shapeOf({ type: spec.type });
  const allowed = spec.enum
    .map(({ value }) => value)
    .filter((value) => typeof value === 'string' || typeof value === 'number');
  return { kind: spec.type, allowed };
}

/** A `$ref` or a `oneOf` often comes with a `type` too, which is only a fallback. */
function shapeOf(spec: TypeSpec | undefined): Shape {
  if (spec?.$ref !== undefined) return referenceShape(spec.$ref);
  if (spec?.oneOf?.length) return { kind: 'union', options: spec.oneOf.map(shapeOf) };
  switch (spec?.type) {
    case 'boolean':
    case 'string':
    case 'number':
    case 'integer':
      return { kind: spec.type };
    case 'array':
      return { kind: 'list', item: shapeOf(spec.items) };
    case 'object':
      return { kind: 'map', item: shapeOf(spec.additionalProperties) };
    default:
      return ANY;
  }
}

/** A reference to a resource, or to a type of another package, accepts any value. */
function referenceShape(reference: string): Shape {
  if (reference === 'pulumi.json#/Asset') return { kind: 'asset' };
  if (reference === 'pulumi.json#/Archive') return { kind: 'archive' };
  return reference.startsWith(LOCAL_TYPE)
    ? { kind: 'ref', name: unescapeUrl(reference.slice(LOCAL_TYPE.length)) }
    : ANY;
}

/** The names of the definitions that a shape refers to directly. */
function referencesIn(shape: Shape): string[] {
  switch (shape.kind) {
    case 'ref':
      return [shape.name];
    case 'list':
    case 'map':
      return referencesIn(shape.item);
    case 'union':
      return shape.options.flatMap(referencesIn);
    case 'object':
      return Object.values(shape.properties).flatMap((property) => referencesIn(property.shape));
    default:
      return [];
  }
}
