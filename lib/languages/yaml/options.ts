// Evaluates a resource's options, and adds those that it inherits from its parent.
import { UserError } from '../../model/diagnostics.ts';
import { isProviderType, PoolNameSchema, packageOf } from '../../model/names.ts';
import {
  DATA_OPTIONS,
  inheritOptions,
  type OptionKind,
  type OptionValue,
  optionsThatAre,
  RESOURCE_OPTIONS,
  type ResourceOptions,
  secondsFromText,
  type Timeouts,
} from '../../model/options.ts';
import { parsePath } from '../../model/paths.ts';
import { mapValues, own, reveal, type Value } from '../../model/values.ts';
import { quote, suggest } from '../project/suggestions.ts';
import { aliasesOf } from './aliases.ts';
import { type Marks, Resource } from './data.ts';
import { type Expression, locate, type OptionName } from './declarations.ts';
import { type Evaluation, isKnown, settled } from './evaluation.ts';
import { oneResource, resourceList } from './relations.ts';
import { ANY, BOOLEAN, listOf, objectOf, STRING } from './shapes.ts';

const TIMEOUTS = objectOf(mapValues({ create: 0, update: 0, delete: 0, read: 0 }, () => ({ shape: STRING })));
const CUSTOM_ONLY: OptionName[] = ['provider', ...optionsThatAre('needsProvider')];

export function readOptions(evaluation: Evaluation, resource: Resource, marks: Marks): ResourceOptions {
  const given = resource.declaration.options;
  const strings = (name: OptionName): string[] | undefined =>
    settled<(string | null)[]>(evaluation, given[name], listOf(STRING), name, marks)?.filter((item) => item !== null);
  const readers: { [Kind in Exclude<OptionKind, 'hooks'>]: (name: OptionName) => OptionValue<Kind> | undefined } = {
    flag: (name) => settled<boolean>(evaluation, given[name], BOOLEAN, name, marks),
    paths: strings,
    outputs: strings,
    resource: (name) => {
      const other = oneResource(evaluation, given[name], name);
      return other instanceof Resource ? other.urn : undefined;
    },
    resources: (name) =>
      given[name] && resourceList(evaluation, given[name], name, marks).flatMap(({ urn }) => urn ?? []),
    value: (name) => (given[name] && evaluation.take(given[name], ANY, name, marks)) ?? undefined,
    aliases: () => aliasesOf(evaluation, resource),
    id: (name) => readImport(evaluation, given[name], marks),
    timeouts: (name) => readTimeouts(evaluation, given[name], marks),
    pool: (name) => readPool(evaluation, given[name], marks),
  };
  checkApplicable(evaluation, resource);
  const read = DATA_OPTIONS.map((name) => [name, readers[RESOURCE_OPTIONS[name].kind](name)]);
  const options = inheritOptions(Object.fromEntries(read), resource.parent?.options);
  checkNames(evaluation, resource, options);
  return options;
}

/** Gives the providers that a resource's children inherit: those of its parent, and those that it lists. */
export function providersFor(evaluation: Evaluation, resource: Resource): Resource['providers'] {
  const from = resource.declaration.options.providers;
  const inherited = resource.parent?.providers ?? new Map();
  if (!from) return inherited;
  const providers = new Map(inherited);
  for (const provider of resourceList(evaluation, from, 'providers')) {
    if (isProviderType(provider.schema.token))
      providers.set(packageOf(provider.schema.token), { provider, chosen: true });
    else evaluation.fail(from.at, `providers lists ${quote(provider.declaration.name)}, which is not a provider`);
  }
  return providers;
}

function checkApplicable(evaluation: Evaluation, { declaration, isGroup, schema }: Resource): void {
  const refuse = (name: OptionName, what: string, detail?: string): void => {
    const from = declaration.options[name];
    if (from) evaluation.fail(from.at, `The option ${name} does not apply to ${what}`, detail);
  };
  for (const name of isGroup ? CUSTOM_ONLY : []) {
    refuse(
      name,
      'a group',
      name === 'provider' ? 'List it under providers.' : 'Give it to the resources in the group.',
    );
  }
  if (evaluation.context.component) refuse('pool', "a component's own resource", 'Give it to the component.');
  if (schema.component) refuse('import', "a plugin's component");
  if (declaration.readId) refuse('import', 'a resource that is only read', 'Remove either get or import.');
  if (isProviderType(schema.token)) for (const name of ['provider', 'import'] as const) refuse(name, 'a provider');
}

function readImport(evaluation: Evaluation, from: Expression | undefined, marks: Marks): Value | undefined {
  if (!from) return undefined;
  const id = evaluation.take(from, STRING, 'import', marks);
  return isKnown(evaluation, id, from, 'import') && reveal(id) ? id : undefined;
}

function readTimeouts(evaluation: Evaluation, from: Expression | undefined, marks: Marks): Timeouts | undefined {
  const given = settled<Record<string, string>>(evaluation, from, TIMEOUTS, 'customTimeouts', marks);
  if (!from || !given) return undefined;
  if (given.read !== undefined)
    evaluation.fail(locate(from, ['read']), 'customTimeouts.read is not supported', 'Remove it.');
  return mapValues(given, (text, name) => {
    const seconds = secondsFromText(text);
    if (seconds === undefined)
      evaluation.fail(locate(from, [name]), `${quote(text)} is not a duration`, 'Write it like 90s, 10m or 1h30m.');
    return Math.ceil(seconds ?? 0);
  });
}

function readPool(evaluation: Evaluation, from: Expression | undefined, marks: Marks): string | undefined {
  const pool = settled<string>(evaluation, from, STRING, 'pool', marks);
  if (from && pool !== undefined && !PoolNameSchema.safeParse(pool).success) {
    evaluation.fail(
      from.at,
      `${quote(pool)} is not a pool name`,
      'Use up to 31 lower-case letters, digits or "-", a letter first.',
    );
  }
  return pool;
}

/** Checks the property names in options such as `ignoreChanges`, where a misspelt one would silently have no effect. */
function checkNames(evaluation: Evaluation, { declaration, schema }: Resource, options: ResourceOptions): void {
  const known = { ...schema.inputs, ...schema.outputs };
  for (const option of DATA_OPTIONS) {
    const { kind } = RESOURCE_OPTIONS[option];
    const [from, texts] = [declaration.options[option], options[option]];
    if (!from || !Array.isArray(texts) || (kind !== 'paths' && kind !== 'outputs')) continue;
    for (const [index, text] of texts.map(String).entries()) {
      const at = locate(from, [index]);
      try {
        const [name] = kind === 'outputs' ? [text] : parsePath(text);
        if (schema.open || name === '*' || name === 'id' || own(known, String(name))) continue;
        const detail = suggest(String(name), Object.keys(known), 'properties');
        evaluation.fail(at, `${option} names ${quote(text)}, which ${declaration.type.written} does not have`, detail);
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        for (const { summary, detail } of error.diagnostics) evaluation.fail(at, summary, detail);
      }
    }
  }
}
