// The options that name other resources.
import { isProviderType, providerType } from '../../model/names.ts';
import { type Datum, describe, isDatumMap, isNothing, Later, Marks, Resource } from './data.ts';
import type { Expression } from './declarations.ts';
import type { Evaluation } from './evaluation.ts';

const mayBeResource = (later: Later): boolean => ['any', 'union'].includes(later.shape.kind);

function refuse(evaluation: Evaluation, from: Expression, option: string, datum: Datum): Later {
  const detail =
    from.kind === 'literal'
      ? 'Write it as ${name}.'
      : 'Name the resource itself, as in ${name}, not one of its outputs.';
  return evaluation.fail(from.at, `${option} takes a resource, not ${describe(datum)}`, detail);
}

/** In the run itself, nothing that orders resources may be left open. */
function notKnown(evaluation: Evaluation, from: Expression, option: string): Later {
  if (evaluation.world.phase !== 'run' || evaluation.problems.failed) return new Later();
  return evaluation.fail(from.at, `${option} rests on a value that is not known until resources are deployed`);
}

export function asResource(
  evaluation: Evaluation,
  datum: Datum,
  from: Expression,
  option: string,
): Resource | Later | undefined {
  const value = new Marks().open(datum);
  if (value instanceof Resource) return value;
  if (isNothing(value)) return undefined;
  return value instanceof Later && mayBeResource(value)
    ? notKnown(evaluation, from, option)
    : refuse(evaluation, from, option, value);
}

export function oneResource(
  evaluation: Evaluation,
  from: Expression | undefined,
  option: string,
): Resource | Later | undefined {
  return from && asResource(evaluation, evaluation.evaluate(from), from, option);
}

/** Takes one resource, a list, all of a `forEach`, or any nesting of those. What chose them is added to `marks`. */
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
    if (value instanceof Later && value.item) return [value.item];
    const resource = asResource(evaluation, value, from, option);
    return resource instanceof Resource ? [resource] : [];
  };
  return collect(evaluation.evaluate(from));
}

/** The provider that serves a resource or an invoke. Undefined is the one that the engine makes from config. */
export function chooseProvider(
  evaluation: Evaluation,
  packageName: string,
  from: Expression | undefined,
  parent: Resource | Later | undefined,
): Resource | Later | undefined {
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
  const fallback = evaluation.setting.template.defaultProviders.get(packageName);
  const value = fallback && fallback !== evaluation.declaration ? evaluation.world.valueOf(fallback) : undefined;
  return value instanceof Resource || value instanceof Later ? value : inherited?.provider;
}
