// Splits a Pulumi package schema, which may be tens of megabytes, into one self-contained entry for each type. Pulumi's
// type specs become the shapes that the type checker reads.
import { z } from 'zod';
import { messageOf, UserError } from '../../model/diagnostics.ts';
import { providerType } from '../../model/names.ts';
import type { SchemaEntry, Shape, TypeSchema } from '../../model/schemas.ts';
import { mapValues, own } from '../../model/values.ts';
import {
  type FunctionSpec,
  FunctionSpecSchema,
  NamedTypeSpecSchema,
  type PackageSpec,
  PackageSpecSchema,
  type ResourceSpec,
  ResourceSpecSchema,
} from './package-spec.ts';
import { namedShapeOf, propertiesOf, referencesIn } from './shapes.ts';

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
    yield { kind: 'provider', schema: provider };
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
