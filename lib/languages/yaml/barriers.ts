// `dependsOn`, when many resources depend on the same many. Each would have to list them all, so a barrier lists
// them once, and the others depend on that.

import type { Goal } from '../../model/goal.ts';
import { BARRIER_TYPE, makeUrn, type Urn } from '../../model/names.ts';
import { Marks, type Resource } from './data.ts';
import type { Expression, Reference, Template } from './declarations.ts';
import type { Evaluation } from './evaluation.ts';
import { resourceList } from './relations.ts';

/** With fewer on either side, the lists are at most this many times as long as the program has resources. */
const MANY = 32;

/** What one reference names, worked out once for all its users. */
export interface Named {
  resources: Resource[];
  groups: Set<Resource>;
  /** Set when the first user outside its groups comes. It is null if the resources are few. */
  barrier?: Goal | null;
}

const itemsOf = (from: Expression | undefined): Expression[] =>
  from?.kind === 'list' ? from.items.flatMap(itemsOf) : from ? [from] : [];

const userCounts = new WeakMap<Template, Map<string, number>>();

/** How many declarations have each reference in their `dependsOn`. */
function usersIn(template: Template): Map<string, number> {
  const known = userCounts.get(template);
  if (known) return known;
  const counts = new Map<string, number>();
  for (const declaration of template.names.values()) {
    for (const item of declaration.kind === 'resource' ? itemsOf(declaration.options.dependsOn) : [])
      if (item.kind === 'reference') counts.set(item.written, (counts.get(item.written) ?? 0) + 1);
  }
  userCounts.set(template, counts);
  return counts;
}

function namedBy(evaluation: Evaluation, from: Reference): Named {
  const known = evaluation.world.named.get(from.written);
  if (known) return known;
  const marks = new Marks();
  const resources = [...resourceList(evaluation, from, 'dependsOn', marks), ...marks.sources];
  const named = { resources, groups: new Set(resources.filter(({ isGroup }) => isGroup)) };
  if (!evaluation.problems.failed) evaluation.world.named.set(from.written, named);
  return named;
}

function barrierOf(evaluation: Evaluation, from: Reference, named: Named): Goal | null {
  const dependencies = [...evaluation.withDescendants(named.resources)].flatMap(({ urn }) => urn ?? []).sort();
  if (dependencies.length < MANY) return null;
  const urn = makeUrn(evaluation.setting.stack, BARRIER_TYPE, from.written.slice(2, -1));
  return { urn, type: BARRIER_TYPE, custom: false, inputs: {}, dependencies, propertyDependencies: {}, options: {} };
}

/** Reads the `dependsOn` of a declaration's resources, of which there are `count`. */
export class DependsOn {
  readonly #evaluation: Evaluation;
  readonly #awaited = new Set<Named>();
  count = 1;

  constructor(evaluation: Evaluation) {
    this.#evaluation = evaluation;
  }

  /** Adds the resources that it names to `marks`, and gives the barriers that stand for the rest. */
  read(from: Expression | undefined, marks: Marks): Urn[] {
    const evaluation = this.#evaluation;
    // A look ahead wants only the inputs and the options.
    if (evaluation.world.phase === 'foresee') return [];
    return itemsOf(from).flatMap((item) => {
      const barriers = item.kind === 'reference' && this.#isShared(item) ? this.#barriersFor(item) : undefined;
      if (barriers) return barriers;
      for (const resource of resourceList(evaluation, item, 'dependsOn', marks)) marks.sources.add(resource);
      return [];
    });
  }

  #isShared({ root, written }: Reference): boolean {
    const { dormant, setting } = this.#evaluation;
    return !dormant && root !== 'each' && Math.max(this.count, usersIn(setting.template).get(written) ?? 0) >= MANY;
  }

  /** Undefined if the resource is to list them itself. */
  #barriersFor(from: Reference): Urn[] | undefined {
    const evaluation = this.#evaluation;
    const { world, self } = evaluation;
    const named = namedBy(evaluation, from);
    // A resource inside a group does not wait for the rest of that group.
    for (let above = self?.parent; above; above = above.parent) if (named.groups.has(above)) return undefined;
    if (world.phase === 'check') {
      if (!this.#awaited.has(named)) for (const group of named.groups) evaluation.awaitedGroups.add(group);
      this.#awaited.add(named);
      return [];
    }
    if (named.barrier === undefined) named.barrier = barrierOf(evaluation, from, named);
    const goal = named.barrier;
    if (goal && !world.answers.has(goal.urn)) evaluation.unanswered.set(goal.urn, { kind: 'register', goal });
    return goal ? [goal.urn] : undefined;
  }
}
