// Looks ahead in the middle of a run: works out what the inputs of a resource that is not registered yet will be.
// Whatever the engine has not answered yet is unknown.
import type { Goal } from '../../model/goal.ts';
import { parseUrn, type Urn } from '../../model/names.ts';
import type { Checked } from './check.ts';
import { type Datum, holdsUnknown, Unknown } from './data.ts';
import type { Declaration, ResourceDeclaration } from './declarations.ts';
import { evaluateDeclaration } from './evaluate-declaration.ts';
import type { World } from './evaluation.ts';
import { ExpressionEvaluator } from './expressions.ts';
import type { Vertex } from './graph.ts';
import { type Instance, ResourceEvaluator } from './resources.ts';

/** A lookahead caches its results, so it is valid only until the engine's next answer. */
export class Lookahead {
  readonly #checked: Checked;
  readonly #done: ReadonlyMap<Declaration, Datum>;
  readonly #world: World;
  readonly #values = new Map<Declaration, Datum>();
  readonly #goals = new Map<ResourceDeclaration, Map<Urn | undefined, Goal | undefined>>();

  constructor(run: World, checked: Checked, done: ReadonlyMap<Declaration, Datum>) {
    this.#checked = checked;
    this.#done = done;
    // A resource's outputs are found by its URN, so the `Resource` that the check made serves as well as the run's
    // would.
    const latest = (declaration: Declaration): Datum => {
      const values = [done, this.#values, checked.values].find((each) => each.has(declaration));
      return values ? (values.get(declaration) as Datum) : new Unknown();
    };
    this.#world = { ...run, phase: 'foresee', valueOf: latest, descendantsOf: () => [] };
  }

  goalOf(urn: Urn): Goal | undefined {
    const certain = this.#checked.certain.get(urn);
    if (certain && !holdsUnknown(certain.each?.value ?? null)) return this.#one(certain);
    const { type } = parseUrn(urn);
    const candidates = certain
      ? [certain]
      : this.#checked.uncertain.filter(({ resource }) => resource.schema.token === type);
    for (const { resource } of candidates) {
      const goal = this.#all(resource.declaration).get(urn);
      if (goal) return goal;
    }
    return undefined;
  }

  #one({ resource: { declaration }, each }: Instance): Goal | undefined {
    this.#evaluateVariables(declaration);
    const evaluator = new ResourceEvaluator(new ExpressionEvaluator(this.#world, declaration), declaration);
    evaluator.instance(each);
    return evaluator.instances[0]?.goal;
  }

  #all(declaration: ResourceDeclaration): Map<Urn | undefined, Goal | undefined> {
    const known = this.#goals.get(declaration);
    if (known) return known;
    this.#evaluateVariables(declaration);
    const { instances } = evaluateDeclaration(this.#world, declaration);
    const goals = new Map(instances.map(({ goal }) => [goal?.urn, goal]));
    this.#goals.set(declaration, goals);
    return goals;
  }

  /** Evaluates the variables that `root` needs and that the run has not reached, the deepest first. */
  #evaluateVariables(root: Declaration): void {
    const isOpen = (vertex: Vertex): vertex is Declaration =>
      (vertex.kind === 'variable' || vertex.kind === 'config') && !this.#done.has(vertex) && !this.#values.has(vertex);
    const openNeeds = (vertex: Vertex): Declaration[] => [...this.#checked.graph.needsOf(vertex)].filter(isOpen);
    const stack = openNeeds(root);
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const needs = isOpen(top) ? openNeeds(top) : [];
      for (const need of needs) stack.push(need);
      if (needs.length > 0) continue;
      stack.pop();
      if (isOpen(top)) this.#values.set(top, evaluateDeclaration(this.#world, top).value);
    }
  }
}
