// Which of a stack's resources a graph shows: each of them, their types, or those around one.

import { stackPage } from '../../contract/links.ts';
import type { ResourceRow } from '../../contract/resources.ts';
import { isProviderType, parseUrn, STACK_TYPE, type StackName } from '../../model/names.ts';
import { resourcePage } from '../address.ts';
import { type Drawing, type GraphEdge, type GraphNode, MAX_EDGES, MAX_NODES } from '../parts/graph.tsx';
import { nameOf, typeOf } from '../parts/resources.tsx';
import { counted } from '../parts/words.tsx';

const MAX_ON_A_SIDE = 12;

export interface Trimmed extends Drawing {
  /** Something was left out to keep it readable. */
  partial: boolean;
}

/** Everything is joined to the root and to a provider, which would hide the rest. */
function isDrawn({ urn }: ResourceRow): boolean {
  const { type } = parseUrn(urn);
  return type !== STACK_TYPE && !isProviderType(type);
}

/** A resource's id is its position. An arrow runs to a resource from what it uses, and from its parent. */
export function drawResources(stack: StackName, rows: ResourceRow[]): Drawing {
  const drawn = rows.map(isDrawn);
  const [nodes, edges]: [GraphNode[], GraphEdge[]] = [[], []];
  for (const [at, { urn, parent, uses = [], flags = [] }] of rows.entries()) {
    if (!drawn[at]) continue;
    const look = flags.some((flag) => flag === 'tainted' || flag === 'in doubt') ? 'yellow' : undefined;
    nodes.push({ id: `${at}`, title: nameOf(urn), detail: typeOf(urn), href: resourcePage(stack, urn), look });
    for (const used of uses) if (drawn[used]) edges.push({ from: `${used}`, to: `${at}` });
    if (parent !== undefined && drawn[parent] && !uses.includes(parent))
      edges.push({ from: `${parent}`, to: `${at}`, look: 'dashed' });
  }
  return { nodes, edges };
}

/** Distinct things, the most frequent first. */
function ranked<T>(items: T[], keyOf: (item: T) => string): { item: T; count: number }[] {
  const groups = new Map<string, { item: T; count: number }>();
  for (const item of items) groups.set(keyOf(item), { item, count: (groups.get(keyOf(item))?.count ?? 0) + 1 });
  return [...groups.values()].sort((left, right) => right.count - left.count);
}

export function drawTypes(stack: StackName, all: Drawing): Trimmed {
  const types = new Map(all.nodes.map(({ id, detail }) => [id, detail]));
  const nodes = ranked([...types.values()], (type) => type).map(({ item: type, count }) => ({
    id: type,
    title: type,
    detail: counted(count, 'resource'),
    href: `${stackPage(stack)}/resources?type=${encodeURIComponent(type)}`,
  }));
  const between = all.edges
    .map(({ from, to, look }) => ({ from: types.get(from) ?? '', to: types.get(to) ?? '', look }))
    .filter(({ from, to }) => from !== to);
  const edges = ranked(between, ({ from, to }) => `${from} ${to}`).map(({ item }) => item);
  const partial = nodes.length > MAX_NODES || edges.length > MAX_EDGES;
  return { nodes: nodes.slice(0, MAX_NODES), edges: edges.slice(0, MAX_EDGES), partial };
}

export function drawAround(all: Drawing, centre: string): Trimmed {
  const sides = [all.edges.filter(({ to }) => to === centre), all.edges.filter(({ from }) => from === centre)];
  const edges = sides.flatMap((side) => side.slice(0, MAX_ON_A_SIDE));
  const ids = new Set(edges.flatMap(({ from, to }) => [from, to]));
  const nodes = all.nodes
    .filter(({ id }) => ids.has(id))
    .map((node) => (node.id === centre ? { ...node, look: 'current' } : node));
  return { nodes, edges, partial: sides.some((side) => side.length > MAX_ON_A_SIDE) };
}
