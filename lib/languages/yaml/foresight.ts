// Looks ahead in mid-run: what a resource's inputs will be, with all that is not answered yet unknown.

import type { Goal } from '../../model/goal.ts';
import { parseUrn, type Urn } from '../../model/names.ts';
import type { Checked } from './check.ts';
import { type Datum, holdsUnknown, Later } from './data.ts';
import type { Declaration, ResourceDeclaration } from './declarations.ts';
import { Evaluation, type World } from './evaluation.ts';
import type { Vertex } from './graph.ts';
import { evaluateDeclaration } from './outcome.ts';
import { type Instance, ResourceEvaluator } from './resources.ts';

/** Good until the next answer. */
export class Foresight {
  readonly #checked: Checked;
  readonly #done: ReadonlyMap<Declaration, Datum>;
  readonly #world: World;
  readonly #values = new Map<Declaration, Datum>();
  readonly #goals = new Map<ResourceDeclaration, Map<Urn | undefined, Goal | undefined>>();

  constructor(run: World, checked: Checked, done: ReadonlyMap<Declaration, Datum>) {
    this.#checked = checked;
    this.#done = done;
    // A resource's outputs are found by its URN, so the one that the check made serves as well as the run's.
    const latest = (declaration: Declaration): Datum => {
      const values = [done, this.#values, checked.values].find((each) => each.has(declaration));
      return values ? (values.get(declaration) as Datum) : new Later();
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
    const evaluator = new ResourceEvaluator(new Evaluation(this.#world, declaration), declaration);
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

  /** Evaluates the variables that the run has not reached, the deepest first. */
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
