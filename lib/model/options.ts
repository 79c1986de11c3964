// The table of resource options. Their types and schemas, what a child inherits, what a record keeps and what a plan
// shows are all derived from it, for every language. CONTRIBUTING.md says how to add an option.
import { z } from 'zod';
import { ResourceHooksSchema } from './hooks.ts';
import { makeUrn, PoolNameSchema, parseUrn, type Urn, UrnSchema } from './names.ts';
import { parsePath } from './paths.ts';
import { StoredValueSchema, ValueSchema } from './values.ts';

interface OptionRule {
  kind: keyof typeof GIVEN;
  /** A child that does not give the option takes its parent's value. */
  inherited?: true;
  /** The option steers a provider's calls, so a group cannot have it. */
  needsProvider?: true;
  /** The resource's record keeps the option under the same name, and a plan shows each change to it. */
  recorded?: true;
  /** The option guards against a delete, so dropping it counts as destructive. */
  guard?: true;
  /** The `pulumi` CLI does not know the recorded field, and drops it when it edits a state. */
  unknownToPulumi?: true;
  /** The option names functions of the program, so YAML cannot have it. */
  needsCode?: true;
}

export const RESOURCE_OPTIONS = {
  protect: { kind: 'flag', inherited: true, recorded: true, guard: true },
  ignoreChanges: { kind: 'paths', needsProvider: true },
  replaceOnChanges: { kind: 'paths', needsProvider: true },
  /** The resource is replaced whenever one of these is. */
  replaceWith: { kind: 'resources', recorded: true },
  /** The resource is replaced whenever this value changes. It may be secret, and in a plan it may be unknown. */
  replacementTrigger: { kind: 'value', recorded: true },
  hideDiffs: { kind: 'paths', needsProvider: true },
  deleteBeforeReplace: { kind: 'flag', needsProvider: true },
  retainOnDelete: { kind: 'flag', inherited: true, recorded: true, guard: true },
  deletedWith: { kind: 'resource', inherited: true, recorded: true },
  /** The URNs that the resource had before, including those that follow from its parent's aliases. */
  aliases: { kind: 'aliases' },
  /** The id of a live resource to adopt: a string, or a secret string. */
  import: { kind: 'id', needsProvider: true },
  additionalSecretOutputs: { kind: 'outputs', needsProvider: true, recorded: true },
  customTimeouts: { kind: 'timeouts', needsProvider: true, recorded: true },
  pool: { kind: 'pool', inherited: true, recorded: true, unknownToPulumi: true },
  /** Programs call this option `hooks`. */
  resourceHooks: { kind: 'hooks', recorded: true, needsCode: true },
} as const satisfies Record<string, OptionRule>;

function isPath(text: string): boolean {
  try {
    return parsePath(text).length > 0;
  } catch {
    return false;
  }
}

const timeoutsOf = (seconds: z.ZodNumber): z.ZodType<Timeouts> =>
  z.object({ create: seconds.optional(), update: seconds.optional(), delete: seconds.optional() });

/** What a program may give for each kind of option. */
const GIVEN = {
  flag: z.boolean(),
  paths: z.array(z.string().refine(isPath, 'expected a property path such as a.b or a[0]')),
  outputs: z.array(z.string()),
  resource: UrnSchema,
  resources: z.array(UrnSchema),
  aliases: z.array(UrnSchema),
  value: ValueSchema,
  id: ValueSchema,
  timeouts: timeoutsOf(z.number().nonnegative()),
  pool: PoolNameSchema,
  hooks: ResourceHooksSchema,
};

/** A record is checked less strictly than a goal, because other tools write states too. */
const STORED = {
  ...GIVEN,
  resource: z.string(),
  resources: z.array(z.string()),
  value: StoredValueSchema,
  timeouts: timeoutsOf(z.number()),
  pool: z.string(),
};

/** Each limit is in seconds. */
export interface Timeouts {
  create?: number;
  update?: number;
  delete?: number;
}

type Rules = typeof RESOURCE_OPTIONS;
type Trait = Exclude<keyof OptionRule, 'kind'>;
export type OptionName = keyof Rules;
export type OptionKind = OptionRule['kind'];
export type OptionValue<Kind extends OptionKind> = z.infer<(typeof GIVEN)[Kind]>;
export type ResourceOptions = { -readonly [Name in OptionName]?: OptionValue<Rules[Name]['kind']> };
type OptionWith<Having extends Trait> = {
  [Name in OptionName]: Rules[Name] extends Record<Having, true> ? Name : never;
}[OptionName];
type ShapeOf<Names extends OptionName> = { [Name in Names]: z.ZodOptional<(typeof GIVEN)[Rules[Name]['kind']]> };

export const OPTION_NAMES = Object.keys(RESOURCE_OPTIONS) as OptionName[];

export function optionsThatAre<Having extends Trait>(trait: Having): OptionWith<Having>[] {
  return OPTION_NAMES.filter((name): name is OptionWith<Having> => trait in RESOURCE_OPTIONS[name]);
}

function shapeOf<Names extends OptionName>(names: Names[], schemas: Record<OptionKind, z.ZodType>): ShapeOf<Names> {
  const fields = names.map((name) => [name, schemas[RESOURCE_OPTIONS[name].kind].optional()]);
  return Object.fromEntries(fields) as ShapeOf<Names>;
}

/** The options that a YAML program can give. */
export const DATA_OPTIONS = OPTION_NAMES.filter(
  (name): name is Exclude<OptionName, OptionWith<'needsCode'>> => !('needsCode' in RESOURCE_OPTIONS[name]),
);
const INHERITED_OPTIONS = optionsThatAre('inherited');
export const RECORDED_OPTIONS = optionsThatAre('recorded');
export const GUARD_OPTIONS = optionsThatAre('guard');

export const ResourceOptionsSchema = z.object(shapeOf(OPTION_NAMES, GIVEN));
/** The fields that options add to a record of the state. */
export const RECORDED_OPTION_FIELDS = shapeOf(RECORDED_OPTIONS, STORED);

/** Copies the named options. One that is not set is copied as undefined, so spreading the copy clears an old value. */
export function pickOptions<Names extends OptionName>(
  from: ResourceOptions,
  names: Names[],
): Pick<ResourceOptions, Names> {
  return Object.fromEntries(names.map((name) => [name, from[name]])) as Pick<ResourceOptions, Names>;
}

/** A resource's own options, and those of its parent that it inherits. The result has no undefined field. */
export function inheritOptions(own: ResourceOptions, parent: ResourceOptions = {}): ResourceOptions {
  const entries = [...Object.entries(pickOptions(parent, INHERITED_OPTIONS)), ...Object.entries(own)];
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/**
 * Gives the URN that a child had under its parent's old URN. As in Pulumi, a child whose name starts with its parent's
 * name is taken to have been renamed along with the parent.
 */
export function aliasUnder(parentAlias: Urn, parentName: string, child: Urn): Urn {
  const [old, { type, name }] = [parseUrn(parentAlias), parseUrn(child)];
  return makeUrn(old, type, name.startsWith(parentName) ? old.name + name.slice(parentName.length) : name, parentAlias);
}

const SECONDS: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 1e-3, us: 1e-6, µs: 1e-6, ns: 1e-9 };
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)(h|ms|m|s|us|µs|ns)/gy;

/** Reads a duration such as `1h30m`. */
export function secondsFromText(text: string): number | undefined {
  const parts = [...text.matchAll(DURATION_PART)];
  if (text === '' || parts.map(([part]) => part).join('') !== text) return text === '0' ? 0 : undefined;
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (SECONDS[unit] ?? 0), 0);
}
