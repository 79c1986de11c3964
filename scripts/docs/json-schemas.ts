// Turns zod schemas into the JSON Schemas of an OpenAPI file.
import { z } from 'zod';
import { MAP_ITEMS, ValueMapSchema, ValueSchema } from '../../lib/model/values.ts';
import { COMPONENTS } from './components.ts';

export type JsonSchema = z.core.JSONSchema.BaseSchema;

const VALUE =
  "Any JSON. A secret, an unknown, an asset or a big number is an object tagged with Pulumi's signature key.";

const names = z.registry<{ id: string }>();
for (const [id, schema] of Object.entries(COMPONENTS)) names.add(schema, { id });

export class JsonSchemas {
  readonly components: Record<string, JsonSchema> = {};
  readonly #maps = new Map<object, JsonSchema>();

  /** Describes what the schema accepts as input. That leaves an answer's objects open, so a release may add fields. */
  of(schema: z.ZodType): JsonSchema {
    const converted = z.toJSONSchema(z.array(schema), {
      io: 'input',
      metadata: names,
      unrepresentable: ({ zodSchema }) => this.#custom(zodSchema),
      override: ({ jsonSchema }) => {
        if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
        if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      },
    });
    const text = JSON.stringify(converted).replaceAll('"#/$defs/', '"#/components/schemas/');
    if (text.includes('__schema')) throw new Error('A recursive schema needs a name: add it to components.ts.');
    const { items, $defs } = JSON.parse(text);
    Object.assign(this.components, $defs);
    return items;
  }

  /** Describes our schemas that zod cannot convert: values, and maps. */
  #custom(schema: object): JsonSchema | 'throw' {
    if (schema === ValueSchema) return { description: VALUE };
    if (schema === ValueMapSchema) return { type: 'object', additionalProperties: this.of(ValueSchema) };
    const item = MAP_ITEMS.get(schema);
    if (!item) return 'throw';
    if (!this.#maps.has(schema)) {
      // The items of a map may hold the same map again. A reference by name stands for them while they are converted.
      this.#maps.set(schema, { $ref: `#/components/schemas/${names.get(item)?.id}` });
      this.#maps.set(schema, this.of(item));
    }
    return { type: 'object', additionalProperties: this.#maps.get(schema) };
  }
}
