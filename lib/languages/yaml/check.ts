// The type check: the whole program evaluated ahead of any answer, with every output an unknown of its schema's type.
import { MAX_PROGRAM_RESOURCES } from '../../model/limits.ts';
import { displayUrn, isProviderType, type Urn } from '../../model/names.ts';
import { Problems } from '../project/places.ts';
import { awaitDefaultProviders } from './components.ts';
import { type Datum, Later } from './data.ts';
import type { Declaration } from './declarations.ts';
import type { Evaluation, Setting, World } from './evaluation.ts';
import { Graph, type Vertex } from './graph.ts';
import { claimUrn, evaluateDeclaration } from './outcome.ts';
import { checkProviderConfig } from './provider-config.ts';
import type { Instance } from './resources.ts';
import { misspeltConfig } from './unread-config.ts';

export interface Checked {
  problems: Problems;
  graph: Graph;
  /** All that is in scope, each after what it needs. */
  order: Vertex[];
  values: Map<Declaration, Datum>;
  /** The resources that are sure to exist. */
  certain: Map<Urn, Instance>;
  /** The rest: their names, or whether they exist, rest on answers. */
  uncertain: Instance[];
  /** From alias to URN, for the resources that are sure to exist, in scope or not. */
  renames: Map<Urn, Urn>;
}

export function checkProgram(setting: Setting): Checked {
  const { template, scope } = setting;
  const everything = [...template.names.values(), ...template.outputs];
  awaitDefaultProviders(setting);
  const graph = new Graph(template);
  const values = new Map<Declaration, Datum>();
  const world: World = {
    phase: 'check',
    setting,
    answers: new Map(),
    valueOf: (declaration) => (values.has(declaration) ? (values.get(declaration) as Datum) : new Later()),
    descendantsOf: () => [],
    named: new Map(),
  };
  const found = new Map<Vertex, { problems: Problems; instances: Instance[] }>();
  let count = 0;
  // Which groups a declaration waits for is known only once it is evaluated, so the order is found twice.
  for (const declaration of graph.order(everything, new Problems())) {
    if (declaration.kind === 'subtree' || count > MAX_PROGRAM_RESOURCES) continue;
    const { evaluation, value, instances } = evaluateDeclaration(world, declaration);
    values.set(declaration, value);
    found.set(declaration, { problems: evaluation.problems, instances });
    for (const group of evaluation.awaitedGroups) graph.awaitSubtree(declaration, group.declaration);
    for (const { resource } of instances)
      if (resource.parent) graph.addChild(resource.parent.declaration, resource.declaration);
    count += instances.length;
    if (count > MAX_PROGRAM_RESOURCES) failAsTooMany(evaluation, declaration);
  }

  const problems = new Problems();
  const isProvider = (each: Declaration): boolean => each.kind === 'resource' && isProviderType(each.type.token);
  const order = graph.order(scope === 'all' ? everything : everything.filter(isProvider), problems);
  // A provider whose options or place were misread must not be used even to destroy.
  if (order.length > 0 || scope === 'all') problems.include(template.findings);
  for (const vertex of order) problems.include(found.get(vertex)?.problems ?? new Problems());
  checkProviderConfig(setting, problems);
  for (const { summary, detail } of scope === 'all' ? misspeltConfig(Object.keys(setting.config), setting) : [])
    problems.error(undefined, summary, detail);
  const instances = order.flatMap((vertex) => found.get(vertex)?.instances ?? []);
  const renames = new Map<Urn, Urn>();
  for (const { goal, tentative } of [...found.values()].flatMap((each) => each.instances))
    if (goal && !tentative) for (const alias of goal.options.aliases ?? []) renames.set(alias, goal.urn);
  return { problems, graph, order, values, renames, ...sortOut(instances, problems) };
}

function sortOut(instances: Instance[], problems: Problems): Pick<Checked, 'certain' | 'uncertain'> {
  const isCertain = ({ goal, tentative }: Instance): boolean => goal !== undefined && !tentative;
  const certain = new Map<Urn, Instance>();
  const echoing = problems.failed;
  for (const instance of instances) {
    if (isCertain(instance)) claimUrn(certain, instance, problems);
    const { declaration } = instance.resource;
    if (instance.adrift && !echoing) {
      const summary = 'Which resource is the parent must be known before anything is deployed';
      problems.error(declaration.options.parent?.at ?? declaration.at, summary, 'Choose it by config alone.');
    }
  }
  checkAliases(certain, problems);
  return { certain, uncertain: instances.filter((instance) => !isCertain(instance)) };
}

/** Two resources that claim one past would fight over its state. */
function checkAliases(certain: Map<Urn, Instance>, problems: Problems): void {
  const claimed = new Map<Urn, Urn>();
  for (const [urn, { resource }] of certain) {
    const at = resource.declaration.options.aliases?.at;
    for (const alias of at ? (resource.options.aliases ?? []) : []) {
      const other = claimed.get(alias);
      if (at && other)
        problems.error(
          at,
          `${displayUrn(urn)} and ${displayUrn(other)} have the same alias`,
          `Only one can have been ${alias}.`,
        );
      claimed.set(alias, urn);
    }
  }
}

export function failAsTooMany(evaluation: Evaluation, { at }: Declaration): void {
  evaluation.fail(
    at,
    `The program has more than the limit of ${MAX_PROGRAM_RESOURCES} resources`,
    'Split it into stacks.',
  );
}
