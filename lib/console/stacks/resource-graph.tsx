// Graphs of a stack's resources: of all of them, of their types where they are too many, or of those around one resource.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { stackPage } from '../../contract/links.ts';
import type { ResourceRow } from '../../contract/resources.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import { visible } from '../../display/text.ts';
import { addressOfUrn, formatAddress } from '../../model/addresses.ts';
import { isProviderType, parseUrn, STACK_TYPE, type StackName } from '../../model/names.ts';
import { resourcePage, useParameter } from '../address.ts';
import { type Drawing, Graph, type GraphEdge, type GraphNode, MAX_EDGES, MAX_NODES } from '../parts/graph.tsx';
import { Choices } from '../parts/layout.tsx';
import { Await, Empty } from '../parts/notices.tsx';
import { nameOf, typeOf } from '../parts/resources.tsx';
import { counted, number } from '../parts/words.tsx';
import { useOutline } from './resources.tsx';

function ResourceGraph({ name, rows }: { name: StackName; rows: ResourceRow[] }): JSX.Element {
  const [choice, setChoice] = useParameter('by');
  const each = useMemo(() => drawResources(name, rows), [rows]);
  const types = useMemo(() => drawTypes(name, each), [each]);
  if (each.nodes.length === 0) return <Empty>It has no resources.</Empty>;
  const fits = each.nodes.length <= MAX_NODES && each.edges.length <= MAX_EDGES;
  const by = fits && choice !== 'type' ? '' : 'type';
  const choices = [
    { value: '', text: 'Resources', count: fits ? each.nodes.length : 0 },
    { value: 'type', text: 'Types', count: types.nodes.length },
  ];
  return (
    <>
      <div class="toolbar">
        <Choices label="Draw" value={by} onChange={setChoice} choices={choices} />
        <span class="muted">
          An arrow leads to what depends on a resource, and a dashed one to a child.
          {!fits && " There are too many to draw each: a resource's own page shows those around it."}
          {by === 'type' &&
            types.partial &&
            ' Only the most common types and arrows are drawn. The Resources tab lists every type.'}
        </span>
      </div>
      <Graph key={by} drawing={by === 'type' ? types : each} label="Resources and their dependencies" />
    </>
  );
}

export const GraphTab = ({ stack }: { stack: StackStatus }): JSX.Element => (
  <div class="card">
    <Await loaded={useOutline(stack)}>{(rows) => <ResourceGraph name={stack.name} rows={rows} />}</Await>
  </div>
);

/** So many fit in the graph's frame without scrolling, with the node that stands for the others. */
const MAX_ON_A_SIDE = 7;

interface Trimmed extends Drawing {
  /** Some nodes or edges were left out to keep the drawing readable. */
  partial: boolean;
}

/** The root and the providers are left out. Nearly every resource has an edge to them, which would hide the other edges. */
function isDrawn({ urn }: ResourceRow): boolean {
  const { type } = parseUrn(urn);
  return type !== STACK_TYPE && !isProviderType(type);
}

/** A box is too narrow for a whole address, and those of a module all begin alike. So the module goes in the second line. */
function labelsOf(urn: string): Pick<GraphNode, 'title' | 'detail'> {
  const { modules = [], resource } = addressOfUrn(urn) ?? {};
  if (!resource || modules.length === 0) return { title: nameOf(urn), detail: typeOf(urn) };
  return { title: visible(formatAddress({ modules: [], resource })), detail: visible(formatAddress({ modules })) };
}

/** A node's id is the resource's position in `rows`. Arrows lead to a resource from its dependencies and its parent. */
export function drawResources(stack: StackName, rows: ResourceRow[]): Drawing {
  const drawn = rows.map(isDrawn);
  const [nodes, edges]: [GraphNode[], GraphEdge[]] = [[], []];
  for (const [at, { urn, parent, uses = [], flags = [] }] of rows.entries()) {
    if (!drawn[at]) continue;
    const look = flags.some((flag) => flag === 'tainted' || flag === 'in doubt') ? 'yellow' : undefined;
    nodes.push({ id: `${at}`, ...labelsOf(urn), type: typeOf(urn), href: resourcePage(stack, urn), look });
    for (const used of uses) if (drawn[used]) edges.push({ from: `${used}`, to: `${at}` });
    if (parent !== undefined && drawn[parent] && !uses.includes(parent))
      edges.push({ from: `${parent}`, to: `${at}`, look: 'dashed' });
  }
  return { nodes, edges };
}

/** Gives one item for each key, with how often the key occurs, the most frequent first. */
function ranked<T>(items: T[], keyOf: (item: T) => string): { item: T; count: number }[] {
  const groups = new Map<string, { item: T; count: number }>();
  for (const item of items) groups.set(keyOf(item), { item, count: (groups.get(keyOf(item))?.count ?? 0) + 1 });
  return [...groups.values()].sort((left, right) => right.count - left.count);
}

function drawTypes(stack: StackName, all: Drawing): Trimmed {
  const types = new Map(all.nodes.map(({ id, type = '' }) => [id, type]));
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

/** The arrows that lead to a node, and those that lead from it. */
function sidesOf({ edges }: Drawing, centre: string): [GraphEdge[], GraphEdge[]] {
  return [edges.filter(({ to }) => to === centre), edges.filter(({ from }) => from === centre)];
}

/** On a side with too many resources, one faint node stands for those that are not drawn. */
export function drawAround(all: Drawing, centre: string): Drawing {
  const [before, after] = sidesOf(all, centre);
  const edges = [before, after].flatMap((side) => side.slice(0, MAX_ON_A_SIDE));
  const ids = new Set(edges.flatMap(({ from, to }) => [from, to]));
  const nodes = all.nodes
    .filter(({ id }) => ids.has(id))
    .map((node) => (node.id === centre ? { ...node, look: 'current' } : node));
  for (const [id, { length }] of Object.entries({ before, after })) {
    if (length <= MAX_ON_A_SIDE) continue;
    nodes.push({ id, title: `${number(length - MAX_ON_A_SIDE)} more`, detail: 'Listed below', look: 'faint' });
    edges.push(id === 'before' ? { from: id, to: centre } : { from: centre, to: id });
  }
  return { nodes, edges };
}
