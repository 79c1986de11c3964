// The graph of which declarations must be done before which. Nothing here recurses, because a chain of dependencies may
// be as long as the program.
import type { Problems } from '../project/places.ts';
import { type Declaration, declarationNamed, type ResourceDeclaration, type Template } from './declarations.ts';

const CYCLE_STEPS_SHOWN = 20;

/**
 * A vertex that is done when a resource and all of its descendants are. One edge to it stands for an edge to each of
 * them.
 */
export interface Subtree {
  kind: 'subtree';
  root: ResourceDeclaration;
}
export type Vertex = Declaration | Subtree;

export class Graph {
  readonly #needs = new Map<Vertex, Set<Vertex>>();
  readonly #subtrees = new Map<ResourceDeclaration, Subtree>();

  constructor(template: Template) {
    for (const declaration of [...template.names.values(), ...template.outputs]) {
      const uses = [...declaration.uses].filter((name) => name !== 'each' || !('forEach' in declaration));
      const providers = [...declaration.defaultedPackages].flatMap((name) => template.defaultProviders.get(name) ?? []);
      const named = uses.flatMap((name) => declarationNamed(template, name) ?? []);
      this.#needs.set(declaration, new Set([...named, ...providers.filter((provider) => provider !== declaration)]));
    }
  }

  needsOf(vertex: Vertex): ReadonlySet<Vertex> {
    return this.#needs.get(vertex) ?? new Set();
  }

  addChild(parent: ResourceDeclaration, child: ResourceDeclaration): void {
    this.#needs.get(this.#subtreeOf(parent))?.add(this.#subtreeOf(child));
  }

  awaitSubtree(declaration: Declaration, root: ResourceDeclaration): void {
    this.#needs.get(declaration)?.add(this.#subtreeOf(root));
  }

  /** Gives the roots and all that they need, each after its needs. A cycle is reported, and is cut where it closes. */
  order(roots: Iterable<Vertex>, problems: Problems): Vertex[] {
    const done = new Set<Vertex>();
    const depths = new Map<Vertex, number>();
    const path: { vertex: Vertex | undefined; rest: Iterator<Vertex> }[] = [
      { vertex: undefined, rest: roots[Symbol.iterator]() },
    ];
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const { value: next, done: exhausted } = top.rest.next() as IteratorResult<Vertex, undefined>;
      if (exhausted) {
        if (top.vertex) done.add(top.vertex);
        path.pop();
        continue;
      }
      const start = depths.get(next);
      if (start === undefined) {
        depths.set(next, path.length);
        path.push({ vertex: next, rest: this.needsOf(next).values() });
      } else if (!done.has(next)) {
        const shown = path.slice(start, start + CYCLE_STEPS_SHOWN).flatMap(({ vertex }) => vertex ?? []);
        reportCycle(next, shown, path.length - start, problems);
      }
    }
    return [...done];
  }

  #subtreeOf(root: ResourceDeclaration): Subtree {
    const known = this.#subtrees.get(root);
    if (known) return known;
    const subtree: Subtree = { kind: 'subtree', root };
    this.#subtrees.set(root, subtree);
    this.#needs.set(subtree, new Set([root]));
    return subtree;
  }
}

function reportCycle(start: Vertex, shown: Vertex[], length: number, problems: Problems): void {
  const nameOf = (vertex: Vertex): string => (vertex.kind === 'subtree' ? `all of ${vertex.root.name}` : vertex.name);
  const steps = [
    ...shown.map(nameOf),
    ...(length > shown.length ? [`${length - shown.length} more`] : []),
    nameOf(start),
  ];
  const first = shown.find((vertex) => vertex.kind !== 'subtree') ?? start;
  const throughDefault = shown.some((vertex) => vertex.kind === 'resource' && vertex.defaultProvider);
  const detail = throughDefault
    ? 'What a default provider rests on must name a provider of its own.'
    : 'Each needs the next to exist first. Remove one of these references.';
  problems.error(
    first.kind === 'subtree' ? first.root.at : first.at,
    `There is a dependency cycle: ${steps.join(' -> ')}`,
    detail,
  );
}
