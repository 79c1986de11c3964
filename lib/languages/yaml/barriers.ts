// Reads `dependsOn`. When many resources depend on the same many others, listing them all in each would take quadratic
// space. So one made-up resource, a barrier, lists them once, and the many depend on the barrier.
import type { Goal } from '../../model/goal.ts';
import { BARRIER_TYPE, makeUrn, type Urn } from '../../model/names.ts';
import { Marks } from './data.ts';
import type { Expression, Reference, Template } from './declarations.ts';
import type { Evaluation, SharedDependencies } from './evaluation.ts';
import { resourceList } from './relations.ts';

/**
 * A barrier is used only with at least this many resources on both sides. With fewer on either side, the plain lists
 * hold at most this many entries for each resource of the program.
 */
const MANY = 32;

function itemsOf(from: Expression | undefined): Expression[] {
  if (!from) return [];
  return from.kind === 'list' ? from.items.flatMap(itemsOf) : [from];
}

const userCounts = new WeakMap<Template, Map<string, number>>();

/** Counts, for each reference, the declarations that have it in their `dependsOn`. */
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

function namedBy(evaluation: Evaluation, from: Reference): SharedDependencies {
  const known = evaluation.world.named.get(from.written);
  if (known) return known;
  const marks = new Marks();
  const resources = [...resourceList(evaluation, from, 'dependsOn', marks), ...marks.sources];
  const named = { resources, groups: new Set(resources.filter(({ isGroup }) => isGroup)) };
  if (!evaluation.problems.failed) evaluation.world.named.set(from.written, named);
  return named;
}

function barrierOf(evaluation: Evaluation, from: Reference, named: SharedDependencies): Goal | null {
  const dependencies = [...evaluation.withDescendants(named.resources)].flatMap(({ urn }) => urn ?? []).sort();
  if (dependencies.length < MANY) return null;
  const urn = makeUrn(evaluation.context.stack, BARRIER_TYPE, from.written.slice(2, -1));
  return { urn, type: BARRIER_TYPE, custom: false, inputs: {}, dependencies, propertyDependencies: {}, options: {} };
}

/** Reads the `dependsOn` of the resources of one declaration. `count` is how many resources the declaration has. */
export class DependsOn {
  readonly #evaluation: Evaluation;
  readonly #awaited = new Set<SharedDependencies>();
  count = 1;

  constructor(evaluation: Evaluation) {
    this.#evaluation = evaluation;
  }

  /** Adds the resources that `from` names to `marks`, except those that a barrier stands for. Returns the barriers. */
  read(from: Expression | undefined, marks: Marks): Urn[] {
    const evaluation = this.#evaluation;
    // A lookahead wants only the inputs and the options.
    if (evaluation.world.phase === 'foresee') return [];
    return itemsOf(from).flatMap((item) => {
      const barriers = item.kind === 'reference' && this.#isShared(item) ? this.#barriersFor(item) : undefined;
      if (barriers) return barriers;
      for (const resource of resourceList(evaluation, item, 'dependsOn', marks)) marks.sources.add(resource);
      return [];
    });
  }

  #isShared({ root, written }: Reference): boolean {
    const { switchedOff, context } = this.#evaluation;
    // A barrier is named after its reference, which every component of a type would have.
    if (context.component) return false;
    return !switchedOff && root !== 'each' && Math.max(this.count, usersIn(context.template).get(written) ?? 0) >= MANY;
  }

  /** Gives undefined if no barrier serves, and the resource must list its dependencies itself. */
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
