// Values as the evaluator holds them: the model's, and a few kinds more that never leave it.
import type { Urn } from '../../model/names.ts';
import type { ResourceOptions } from '../../model/options.ts';
import type { Shape, TypeSchema } from '../../model/schemas.ts';
import {
  type BigNumber,
  isArchive,
  isAsset,
  isBigNumber,
  isMap,
  isReference,
  isSecret,
  isUnknown,
  type Value,
} from '../../model/values.ts';
import type { ScalarNode } from '../project/nodes.ts';
import type { ResourceDeclaration } from './declarations.ts';
import { booleanFromText, numberFromText, numberToText } from './scalars.ts';
import { ANY, type Definitions, describeShape, resolve } from './shapes.ts';
import { GROUP_TYPE } from './tokens.ts';

export type Datum = Value | Marked | Later | Spelled | Resource | Absent | Datum[] | DatumMap;
export type DatumMap = { [key: string]: Datum };

abstract class Internal {
  declare private readonly brand: never;
}

/** What follows a value into everything made from it. */
export class Marks {
  secret = false;
  /** The resources whose outputs went into it. */
  readonly sources = new Set<Resource>();

  add(other: Marks): void {
    this.secret ||= other.secret;
    for (const source of other.sources) this.sources.add(source);
  }

  /** Takes the marks off the outside of a value, and keeps them. */
  open(datum: Datum): Datum {
    let inner = datum;
    while (inner instanceof Marked || isSecret(inner)) {
      if (inner instanceof Marked) this.add(inner.marks);
      else this.secret = true;
      inner = inner.value;
    }
    return isUnknown(inner) ? new Later() : inner;
  }

  /** These marks must not be used again afterwards. */
  on(datum: Datum): Datum {
    const value = datum instanceof Marked ? this.open(datum) : datum;
    return this.secret || this.sources.size > 0 ? new Marked(value, this) : value;
  }
}

export class Marked extends Internal {
  readonly value: Datum;
  readonly marks: Marks;

  constructor(value: Datum, marks: Marks) {
    super();
    this.value = value;
    this.marks = marks;
  }
}

export function asSecret(datum: Datum): Datum {
  const marks = new Marks();
  marks.secret = true;
  return marks.on(datum);
}

/** Not known yet. Its shape is what lets the type checker be the evaluator itself, run ahead of any answer. */
export class Later extends Internal {
  readonly shape: Shape;
  readonly definitions: Definitions;
  /** For a `forEach` whose keys are not known yet: what each of its resources is like. */
  readonly item: Resource | undefined;

  constructor(shape = ANY, definitions?: Definitions, item?: Resource) {
    super();
    this.shape = resolve(shape, definitions);
    this.definitions = definitions;
    this.item = item;
  }
}

/** A scalar whose type is up to whoever takes it: `0.50` is that text to a string, and a half to a number. */
export class Spelled extends Internal {
  readonly text: string;
  /** What it is where any type will do. */
  readonly value: string | number | boolean | BigNumber;
  readonly number: number | BigNumber | undefined;

  constructor(text: string, value: Spelled['value'] = text, number = numberFromText(text)) {
    super();
    this.text = text;
    this.value = value;
    this.number = number;
  }
}

/** A path that starts at the project's root and not at the program's folder, as `${pulumi.cwd}/x` does. */
export class RootedPath extends Spelled {}

/** A resource that `when` has switched off, or any of its outputs. It counts as null. */
export class Absent extends Internal {
  readonly like: Resource | undefined;

  constructor(like?: Resource) {
    super();
    this.like = like;
  }
}

/** One resource of the program. Its outputs are looked up by its URN. */
export class Resource extends Internal {
  readonly declaration: ResourceDeclaration;
  readonly schema: TypeSchema;
  /** Both are undefined while the name is not known. */
  name: string | undefined;
  urn: Urn | undefined;
  parent: Resource | undefined;
  options: ResourceOptions = {};
  /** What its children inherit, by package. Those `chosen` by a `providers` option win over a default provider. */
  providers: ReadonlyMap<string, { provider: Resource; chosen: boolean }> = new Map();

  constructor(declaration: ResourceDeclaration, schema: TypeSchema) {
    super();
    this.declaration = declaration;
    this.schema = schema;
  }

  get isGroup(): boolean {
    return this.schema.token === GROUP_TYPE;
  }

  /** A group, or a plugin's component: neither has an id. */
  get isComponent(): boolean {
    return this.isGroup || this.schema.component === true;
  }

  isInside(other: Resource): boolean {
    for (let above = this.parent; above; above = above.parent) {
      if (above === other || (above.urn !== undefined && above.urn === other.urn)) return true;
    }
    return false;
  }
}

export const isDatumMap = (datum: Datum): datum is DatumMap => !(datum instanceof Internal) && isMap(datum);
export const isNothing = (datum: Datum): datum is null | Absent => datum === null || datum instanceof Absent;

export function scalarDatum({ type, text }: Pick<ScalarNode, 'type' | 'text'>): Datum {
  if (type === 'string' || type === 'null') return type === 'null' ? null : text;
  // Pulumi reads 0644 as octal. Where no number is called for, the zeros are more likely an id's.
  if (/^[-+]?0\d+$/.test(text))
    return new Spelled(text, text, numberFromText(text.replace(/^([-+]?)0(?=[0-7]+$)/, '$10o')));
  const value = booleanFromText(text) ?? numberFromText(text);
  return value !== undefined && scalarText(value) === text ? value : new Spelled(text, value);
}

/** The text of an opened value, if it is a scalar. */
export function scalarText(datum: Datum): string | undefined {
  if (datum instanceof Spelled) return datum.text;
  if (typeof datum === 'number' || isBigNumber(datum)) return numberToText(datum);
  return typeof datum === 'string' || typeof datum === 'boolean' ? String(datum) : undefined;
}

/** The kind of an opened value, for messages. It never shows the value. */
export function describe(datum: Datum): string {
  if (datum instanceof Later) return describeShape(datum.shape, datum.definitions);
  if (datum instanceof Spelled) return describe(datum.value);
  if (datum instanceof Resource || isReference(datum)) return 'a resource';
  if (isNothing(datum)) return 'null';
  if (isAsset(datum) || isArchive(datum)) return isAsset(datum) ? 'an asset' : 'an archive';
  if (Array.isArray(datum)) return 'a list';
  if (isBigNumber(datum)) return 'a number';
  return typeof datum === 'object' ? 'an object' : `a ${typeof datum}`;
}

export function childrenOf(datum: Datum): Datum[] {
  if (datum instanceof Marked || isSecret(datum)) return [datum.value];
  return Array.isArray(datum) ? datum : isDatumMap(datum) ? Object.values(datum) : [];
}

export function holdsUnknown(datum: Datum): boolean {
  return datum instanceof Later || isUnknown(datum) || childrenOf(datum).some(holdsUnknown);
}

export interface Size {
  values: number;
  characters: number;
  depth: number;
}
const sizes = new WeakMap<object, Size>();

/** The size of a value once its shared parts are copied out, at the cost of only the parts that are new. */
export function sizeOf(datum: Datum): Size {
  if (typeof datum !== 'object' || datum === null || datum instanceof Spelled) {
    const text = datum instanceof Spelled ? datum.text : datum;
    return { values: 1, characters: typeof text === 'string' ? text.length : 0, depth: 0 };
  }
  if (datum instanceof Marked) return sizeOf(datum.value);
  const known = sizes.get(datum);
  if (known) return known;
  const size = { values: 1, characters: 0, depth: 0 };
  const contents = isAsset(datum) ? [datum.text ?? ''] : isArchive(datum) ? Object.values(datum.assets ?? {}) : [];
  for (const child of [...childrenOf(datum), ...contents].map(sizeOf)) {
    size.values += child.values;
    size.characters += child.characters;
    size.depth = Math.max(size.depth, child.depth + 1);
  }
  sizes.set(datum, size);
  return size;
}
