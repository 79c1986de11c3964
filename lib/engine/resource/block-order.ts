// OpenTofu orders deletes by the program's references as well as by the state's, so a `depends_on` that is added to get
// a destroy through counts at once. This joins the two graphs. Where they contradict each other, the state's stands.
import type { BlockGraph } from '../../model/program.ts';
import type { PassContext } from '../pass.ts';
import type { Evaluator } from '../program/evaluator.ts';
import type { Slot } from '../tables.ts';

/** A slot, or as a negative number a vertex of the program's graph. A vertex only passes a wait on. */
export type Waiter = number;

export const isVertex = (waiter: Waiter): boolean => waiter < 0;
const vertexAt = (index: number): Waiter => -1 - index;

/** Gives those that are on no cycle and behind none: the ones that nothing uses, then those that only these use, and so on. */
function outsideCycles(edges: Map<Waiter, Waiter[]>): Set<Waiter> {
  const users = new Map<Waiter, number>();
  for (const used of [...edges.values()].flat()) users.set(used, (users.get(used) ?? 0) + 1);
  const free = new Set([...edges.keys()].filter((each) => !users.has(each)));
  for (const each of free) {
    for (const used of edges.get(each) ?? []) {
      users.set(used, (users.get(used) ?? 0) - 1);
      if (users.get(used) === 0) free.add(used);
    }
  }
  return free;
}

function reversed(edges: Map<Waiter, Waiter[]>): Map<Waiter, Waiter[]> {
  const users = new Map([...edges.keys()].map((each): [Waiter, Waiter[]] => [each, []]));
  for (const [user, used] of edges) for (const each of used) users.get(each)?.push(user);
  return users;
}

function join({ inventory, inputs }: PassContext, graph: BlockGraph): Map<Waiter, Waiter[]> {
  const added = new Map(graph.needs.map((needs, index): [Waiter, Waiter[]] => [vertexAt(index), needs.map(vertexAt)]));
  for (const [slot, { urn }] of inputs.base.resources.entries()) {
    const index = graph.vertexOf(urn);
    added.set(slot, index === undefined ? [] : (graph.needs[index] ?? []).map(vertexAt));
    if (index !== undefined) added.get(vertexAt(index))?.push(slot);
  }
  const recorded = (each: Waiter): Slot[] =>
    isVertex(each) ? [] : inventory.dependenciesOf(inventory.requireOriginal(each), each);
  const both = new Map([...added].map(([each, used]) => [each, [...used, ...recorded(each)]]));
  const sound = new Set([...outsideCycles(both), ...outsideCycles(reversed(both))]);
  return new Map([...added].filter(([each]) => !isVertex(each) || sound.has(each)));
}

export class BlockOrder {
  readonly #pass: PassContext;
  readonly #evaluator: Evaluator;
  #edges: Map<Waiter, Waiter[]> | undefined;

  constructor(pass: PassContext, evaluator: Evaluator) {
    this.#pass = pass;
    this.#evaluator = evaluator;
  }

  /** What each slot or vertex uses by the program's word. A plan sends no deletes, and so needs no order. */
  get edges(): ReadonlyMap<Waiter, Waiter[]> {
    if (!this.#edges) {
      const graph = this.#pass.followsGraph && !this.#pass.planning ? this.#evaluator.blockGraph() : undefined;
      this.#edges = graph ? join(this.#pass, graph) : new Map();
    }
    return this.#edges;
  }
}
