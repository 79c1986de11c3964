// The type check. It evaluates the whole program before the engine has answered anything, with every output an unknown
// value of its schema's type.

import { MAX_PROGRAM_RESOURCES } from '../../model/limits.ts';
import { displayUrn, isProviderType, type Urn } from '../../model/names.ts';
import { own } from '../../model/values.ts';
import { Problems } from '../project/places.ts';
import { misspeltConfig } from '../project/unread-config.ts';
import { configUseOf } from './analysis.ts';
import { type Datum, Unknown } from './data.ts';
import type { Declaration } from './declarations.ts';
import { enterUrn, evaluateDeclaration } from './evaluate-declaration.ts';
import type { Evaluation, World, YamlContext } from './evaluation.ts';
import { Graph, type Vertex } from './graph.ts';
import { checkProviderConfig } from './provider-config.ts';
import type { Instance } from './resources.ts';
import { descriptionOf } from './tokens.ts';

export interface Checked {
  problems: Problems;
  graph: Graph;
  /** Every vertex that is in scope, each after those that it needs. */
  order: Vertex[];
  values: Map<Declaration, Datum>;
  /** The resources that are sure to exist. */
  certain: Map<Urn, Instance>;
  /** The other resources, whose names or existence depend on the engine's answers. */
  uncertain: Instance[];
  /** From alias to URN, for the resources that are sure to exist, in scope or not. */
  renames: Map<Urn, Urn>;
}

export function checkProgram(context: YamlContext): Checked {
  const { template, scope } = context;
  const everything = [...template.names.values(), ...template.outputs];
  awaitDefaultProviders(context);
  const graph = new Graph(template);
  const values = new Map<Declaration, Datum>();
  const world: World = {
    phase: 'check',
    context,
    answers: new Map(),
    valueOf: (declaration) => (values.has(declaration) ? (values.get(declaration) as Datum) : new Unknown()),
    descendantsOf: () => [],
    named: new Map(),
  };
  const found = new Map<Vertex, { problems: Problems; instances: Instance[] }>();
  let count = 0;
  // The groups that a declaration waits for are known only once it is evaluated. So this first order leaves them out,
  // and the order is found again below.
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
  // A provider whose options or indentation were misread must not be used, not even to destroy.
  if (order.length > 0 || scope === 'all') problems.include(template.findings);
  for (const vertex of order) problems.include(found.get(vertex)?.problems ?? new Problems());
  checkProviderConfig(context, problems);
  if (scope === 'all') {
    const keys = Object.keys(context.config).filter((key) => !context.sharedKeys?.has(key));
    const misspelt = misspeltConfig(keys, configUseOf(template), context.packages);
    for (const { summary, detail } of misspelt) problems.error(undefined, summary, detail);
  }
  const instances = order.flatMap((vertex) => found.get(vertex)?.instances ?? []);
  const renames = new Map<Urn, Urn>();
  for (const { goal, tentative } of [...found.values()].flatMap((each) => each.instances))
    if (goal && !tentative) for (const alias of goal.options.aliases ?? []) renames.set(alias, goal.urn);
  return { problems, graph, order, values, renames, ...sortOut(instances, problems) };
}

function sortOut(instances: Instance[], problems: Problems): Pick<Checked, 'certain' | 'uncertain'> {
  const isCertain = ({ goal, tentative }: Instance): boolean => goal !== undefined && !tentative;
  const certain = new Map<Urn, Instance>();
  const hasFailed = problems.failed;
  for (const instance of instances) {
    if (isCertain(instance)) enterUrn(certain, instance, problems);
    const { declaration } = instance.resource;
    if (instance.hasUnknownParent && !hasFailed) {
      const summary = 'Which resource is the parent must be known before anything is deployed';
      problems.error(declaration.options.parent?.at ?? declaration.at, summary, 'Choose it by config alone.');
    }
  }
  checkAliases(certain, problems);
  return { certain, uncertain: instances.filter((instance) => !isCertain(instance)) };
}

/** Two resources with the same alias would both take over the same record of the state. */
function checkAliases(certain: Map<Urn, Instance>, problems: Problems): void {
  const taken = new Map<Urn, Urn>();
  for (const [urn, { resource }] of certain) {
    const at = resource.declaration.options.aliases?.at;
    for (const alias of at ? (resource.options.aliases ?? []) : []) {
      const other = taken.get(alias);
      if (at && other)
        problems.error(
          at,
          `${displayUrn(urn)} and ${displayUrn(other)} have the same alias`,
          `Only one can have been ${alias}.`,
        );
      taken.set(alias, urn);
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

/**
 * A plugin's component may register resources of any package, so it waits for the program's default providers. It does
 * not wait for a provider that itself depends on a component, as the provider of a cluster does.
 */
function awaitDefaultProviders({ template, packages }: YamlContext): void {
  const isComponent = (vertex: Vertex): vertex is Declaration => {
    const lookup =
      vertex.kind === 'resource' && own(descriptionOf(vertex.type, packages)?.resources, vertex.type.token);
    return Boolean(lookup && 'found' in lookup && lookup.found.component);
  };
  const components = template.defaultProviders.size > 0 ? [...template.names.values()].filter(isComponent) : [];
  if (components.length === 0) return;
  const graph = new Graph(template);
  for (const [name, provider] of template.defaultProviders) {
    const reached = new Set<Vertex>([provider]);
    for (const vertex of reached) for (const need of graph.needsOf(vertex)) reached.add(need);
    if (![...reached].some(isComponent)) for (const component of components) component.defaultedPackages.add(name);
  }
}
