// Works out the URNs that a resource had before: those that it names, and those that follow from its parent's aliases.

import { makeUrn, type Urn, UrnSchema } from '../../model/names.ts';
import { aliasUnder } from '../../model/options.ts';
import type { Shape } from '../../model/schemas.ts';
import { own } from '../../model/values.ts';
import { type Datum, describe, isDatumMap, isNothing, Marks, Resource, Unknown } from './data.ts';
import type { Expression } from './declarations.ts';
import { type Evaluation, settledValue } from './evaluation.ts';
import { scalarText } from './scalars.ts';
import { BOOLEAN, objectOf, STRING } from './shapes.ts';
import { readTypeName } from './tokens.ts';

const MAX_ALIASES = 1000;
const TEXT = { shape: STRING };
const ALIAS: Shape = objectOf({
  urn: TEXT,
  name: TEXT,
  type: TEXT,
  parent: TEXT,
  stack: TEXT,
  project: TEXT,
  noParent: { shape: BOOLEAN },
});
type Alias = Partial<Record<'urn' | 'name' | 'type' | 'parent' | 'stack' | 'project', string>> & { noParent?: boolean };

export function aliasesOf(evaluation: Evaluation, resource: Resource): Urn[] | undefined {
  const from = resource.declaration.options.aliases;
  const written = [...(from ? writtenAliases(evaluation, from) : []), ...bareName(evaluation, resource)];
  const { urn, parent } = resource;
  if (urn === undefined || (written.length === 0 && !parent?.options.aliases)) return undefined;
  const named = written.map((alias) => urnOf(evaluation, resource, alias));
  const inherited = (parent?.options.aliases ?? []).flatMap((old) =>
    [urn, ...named].map((each) => aliasUnder(old, parent?.name ?? '', each)),
  );
  const aliases = [...new Set([...named, ...inherited])].filter((alias) => alias !== urn);
  if (aliases.length <= MAX_ALIASES) return aliases.length > 0 ? aliases : undefined;
  evaluation.fail(
    resource.declaration.at,
    `With its parents' it has more than ${MAX_ALIASES} aliases`,
    'Remove old ones.',
  );
  return undefined;
}

/**
 * Before Pulumi YAML 1.33 the child of a component did not have the component's name in front of its own. A bare name
 * that could be the present name of another child is no alias.
 */
function bareName({ context: { component, template } }: Evaluation, resource: Resource): Alias[] {
  const name = component && resource.name?.slice(`${component.self.name}-`.length);
  if (name === undefined) return [];
  const endings = [...name.matchAll(/-/g)].map(({ index }) => name.slice(index + 1));
  return endings.some((ending) => template.names.get(ending)?.kind === 'resource') ? [] : [{ name }];
}

function urnOf(evaluation: Evaluation, resource: Resource, alias: Alias): Urn {
  if (alias.urn !== undefined) return alias.urn;
  const { stack, project } = { ...evaluation.context.stack, ...alias };
  const type =
    alias.type === undefined
      ? resource.schema.token
      : (readTypeName(resource.declaration.at, 'resources', alias.type)?.token ?? alias.type);
  const parent = alias.noParent ? undefined : (alias.parent ?? resource.parent?.urn);
  return makeUrn({ stack, project }, type, alias.name ?? resource.name ?? '', parent);
}

function writtenAliases(evaluation: Evaluation, from: Expression): Alias[] {
  if (from.kind === 'list')
    return from.items.flatMap((item) => readAlias(evaluation, evaluation.evaluate(item), item) ?? []);
  const list = new Marks().open(evaluation.evaluate(from));
  if (Array.isArray(list) || list instanceof Unknown)
    return [list].flat().flatMap((item) => readAlias(evaluation, item, from) ?? []);
  if (!isNothing(list))
    evaluation.fail(from.at, `aliases must be a list, not ${describe(list)}`, 'Add "- " before it.');
  return [];
}

function readAlias(evaluation: Evaluation, datum: Datum, from: Expression): Alias | undefined {
  const marks = new Marks();
  const opened = marks.open(datum);
  let fields = scalarText(opened) === undefined && !(opened instanceof Unknown) ? opened : { urn: opened };
  const parent = isDatumMap(fields) ? new Marks().open(own<Datum>(fields, 'parent') ?? null) : null;
  if (parent instanceof Resource && isDatumMap(fields))
    fields = { ...fields, parent: parent.urn ?? new Unknown(STRING) };
  const alias = settledValue<Alias>(evaluation, { datum: marks.on(fields), at: from.at }, ALIAS, 'An alias');
  if ([alias?.urn, alias?.parent].some((urn) => urn !== undefined && !UrnSchema.safeParse(urn).success)) {
    evaluation.fail(from.at, 'An alias, or its parent, must be a whole URN', 'For a rename, write `- name: OLD_NAME`.');
    return undefined;
  }
  if (alias?.noParent && alias.parent !== undefined)
    evaluation.fail(from.at, 'An alias cannot have both parent and noParent');
  return alias;
}
