// What `updraft gen-types` reads from a Terraform provider's schema, and how it names things, in any language.
import { sortedEntries } from '../../display/text.ts';
import { localPackageName, terraformToken } from '../../model/names.ts';
import type { Pin } from '../../model/pins.ts';
import type { WireBlock, WireSchema } from '../../providers/terraform/protocol.ts';
import { type Field, isBlock, isSettable, type ObjectType } from '../../providers/terraform/types.ts';

/**
 * An `input` value may hold outputs of other resources, and a `plain` one may not. An `output` is what a provider
 * gives.
 */
export type Side = 'input' | 'plain' | 'output';

/**
 * The part of a schema that holds the descriptions of an object's fields. A plain object type has no such part, and its
 * schema does not say which fields may be null.
 */
export type Notes = Partial<Pick<WireBlock, 'attributes' | 'blocks'>> | undefined;

interface DescribedField {
  name: string;
  field: Field;
  description: string | undefined;
  deprecated: boolean | undefined;
  /** Of the objects inside the field. */
  inner: Notes;
  /** The provider may give null for it. */
  nullable: boolean;
}

function mayBeNull(field: Field): boolean {
  if (field.required || field.computed) return false;
  return !isBlock(field) || (field.nested === 'block' && field.type.kind === 'object');
}

/** The fields of an object that can be set, or that can be read. */
export function fieldsOf({ fields }: ObjectType, notes: Notes, side: Side): DescribedField[] {
  const attributes = new Map(notes?.attributes?.map((each) => [each.name, each]));
  const blocks = new Map(notes?.blocks?.map(({ name, block }) => [name, block]));
  return Object.entries(fields).flatMap(([name, field]) => {
    if (side === 'output' ? field.writeOnly : !isSettable(field)) return [];
    const [attribute, block] = [attributes.get(name), blocks.get(name)];
    return {
      name,
      field,
      description: (attribute ?? block)?.description,
      deprecated: field.deprecated ?? block?.deprecated,
      inner: block ?? attribute?.nested ?? undefined,
      nullable: notes !== undefined && mayBeNull(field),
    };
  });
}

/** A resource or a data source. */
export interface Subject {
  /** Terraform's name for the type, such as `random_pet`. */
  type: string;
  /** The same without the provider's name, such as `pet`. */
  shortName: string;
  token: string;
  schema: WireSchema;
}

export function subjectsOf(pin: Pick<Pin, 'package' | 'source'>, schemas: Record<string, WireSchema>): Subject[] {
  const prefixes = [pin.source.split('/').at(-1), localPackageName(pin.package)].map((word) => `${word}_`);
  return sortedEntries(schemas).map(([type, schema]) => {
    const shortName = type.slice(prefixes.find((prefix) => type.startsWith(prefix))?.length ?? 0);
    return { type, shortName, schema, token: terraformToken(pin.package, type) };
  });
}

/** The result never begins with a lower-case letter, so it cannot be a keyword. */
export function pascalCase(name: string): string {
  const joined = (name.match(/[A-Za-z0-9]+/g) ?? []).map((word) => word[0]?.toUpperCase() + word.slice(1)).join('');
  return /^[A-Z]/.test(joined) ? joined : `_${joined}`;
}

/** Gives out the names of one scope. A name that is taken already gets a number. */
export class Scope {
  readonly #taken: Set<string>;

  constructor(reserved: string[]) {
    this.#taken = new Set(reserved);
  }

  reserve(wanted: string): string {
    let name = wanted;
    for (let count = 2; this.#taken.has(name); count++) name = `${wanted}_${count}`;
    this.#taken.add(name);
    return name;
  }
}
