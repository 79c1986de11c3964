// Evaluates the options that name other resources, such as `parent`, `provider` and `dependsOn`.
import { NOT_KNOWN_YET } from '../../model/diagnostics.ts';
import { isProviderType, providerType } from '../../model/names.ts';
import { type Datum, describe, isDatumMap, isNothing, Marks, Resource, Unknown } from './data.ts';
import type { Expression } from './declarations.ts';
import type { Evaluation } from './evaluation.ts';

const mayBeResource = (unknown: Unknown): boolean => ['any', 'union'].includes(unknown.shape.kind);

function refuse(evaluation: Evaluation, from: Expression, option: string, datum: Datum): Unknown {
  const detail =
    from.kind === 'literal' || from.kind === 'broken'
      ? 'Write it as ${name}.'
      : 'Name the resource itself, as in ${name}, not one of its outputs.';
  return evaluation.fail(from.at, `${option} takes a resource, not ${describe(datum)}`, detail);
}

/** An option that orders resources may be unknown in the check, but must be known in the run itself. */
function notKnown(evaluation: Evaluation, from: Expression, option: string): Unknown {
  if (evaluation.world.phase !== 'run' || evaluation.problems.failed) return new Unknown();
  return evaluation.fail(from.at, `${option} rests on a value that ${NOT_KNOWN_YET} resources are deployed`);
}

function asResource(
  evaluation: Evaluation,
  datum: Datum,
  from: Expression,
  option: string,
): Resource | Unknown | undefined {
  const value = new Marks().open(datum);
  if (value instanceof Resource) return value;
  if (isNothing(value)) return undefined;
  return value instanceof Unknown && mayBeResource(value)
    ? notKnown(evaluation, from, option)
    : refuse(evaluation, from, option, value);
}

export function oneResource(
  evaluation: Evaluation,
  from: Expression | undefined,
  option: string,
): Resource | Unknown | undefined {
  return from && asResource(evaluation, evaluation.evaluate(from), from, option);
}

/**
 * Takes one resource, a list, all of a `forEach`, or any nesting of those. The marks of the values that chose them are
 * added to `marks`.
 */
export function resourceList(
  evaluation: Evaluation,
  from: Expression | undefined,
  option: string,
  marks = new Marks(),
): Resource[] {
  if (!from) return [];
  if (from.kind === 'list') return from.items.flatMap((item) => resourceList(evaluation, item, option, marks));
  const collect = (datum: Datum): Resource[] => {
    const value = marks.open(datum);
    if (Array.isArray(value) || isDatumMap(value)) return Object.values(value).flatMap(collect);
    if (value instanceof Unknown && value.item) return [value.item];
    const resource = asResource(evaluation, value, from, option);
    return resource instanceof Resource ? [resource] : [];
  };
  return collect(evaluation.evaluate(from));
}

/**
 * Chooses the provider of a resource or an invoke. Undefined means the default provider that the engine makes from
 * config.
 */
export function chooseProvider(
  evaluation: Evaluation,
  packageName: string,
  from: Expression | undefined,
  parent: Resource | Unknown | undefined,
): Resource | Unknown | undefined {
  const named = oneResource(evaluation, from, 'provider');
  if (from && named instanceof Resource && named.schema.token !== providerType(packageName)) {
    const { type, name } = named.declaration;
    const summary = `provider must be a ${providerType(packageName)}, and ${JSON.stringify(name)} is a ${type.written}`;
    const other = isProviderType(type.token) ? `Change its type to ${providerType(packageName)}.` : undefined;
    return evaluation.fail(from.at, summary, other);
  }
  if (named) return named;
  const inherited = parent instanceof Resource ? parent.providers.get(packageName) : undefined;
  if (inherited?.chosen) return inherited.provider;
  const fallback = evaluation.context.template.defaultProviders.get(packageName);
  const value = fallback && fallback !== evaluation.declaration ? evaluation.world.valueOf(fallback) : undefined;
  return value instanceof Resource || value instanceof Unknown ? value : inherited?.provider;
}
