// The tab that draws the stacks whose outputs a stack reads, and the stacks that read its outputs.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { stackPage } from '../../contract/links.ts';
import type { Neighbours, StackStatus } from '../../contract/statuses.ts';
import { formatStackName, type StackName } from '../../model/names.ts';
import { currentSignIn, read } from '../api.ts';
import { useLoad } from '../load.ts';
import { type Drawing, Graph, type GraphNode, MAX_EDGES } from '../parts/graph.tsx';
import { Await, Empty } from '../parts/notices.tsx';
import { counted } from '../parts/words.tsx';

function draw(centre: StackName, { stacks, edges }: Neighbours): Drawing {
  const known = new Map(stacks.map((stack) => [formatStackName(stack.name), stack]));
  function nodeOf(id: string): GraphNode {
    const title = id.startsWith(`${centre.org}/`) ? id.slice(centre.org.length + 1) : id;
    const stack = known.get(id);
    if (!stack) return { id, title, detail: 'Missing, or out of reach', look: 'faint' };
    const detail = counted(stack.state?.resourceCount ?? 0, 'resource') + (stack.stale ? ' · stale' : '');
    const look = id === formatStackName(centre) ? 'current' : stack.stale && 'yellow';
    return { id, title, detail, look, href: stackPage(stack.name) };
  }
  return {
    nodes: [...new Set(edges.flatMap(({ from, to }) => [from, to]))].map(nodeOf),
    edges: edges
      .slice(0, MAX_EDGES)
      .map((edge) => ({ ...edge, look: known.get(edge.to)?.stale?.includes(edge.from) ? 'changed' : undefined })),
  };
}

function NeighbourGraph({ name, neighbours }: { name: StackName; neighbours: Neighbours }): JSX.Element {
  const drawing = useMemo(() => draw(name, neighbours), [neighbours]);
  const scope = currentSignIn()?.scope;
  const reach = scope && ` Readers outside ${scope} are not shown.`;
  if (drawing.edges.length === 0)
    return <Empty>It reads no other stack's outputs, and none reads its own.{reach}</Empty>;
  return (
    <>
      <p class="toolbar muted">
        An arrow leads to a stack that reads outputs. It is amber if they have changed since.
        {(neighbours.partial || neighbours.edges.length > MAX_EDGES) && ' There are too many to draw them all.'}
        {reach}
      </p>
      <Graph drawing={drawing} label="Stacks that read each other's outputs" />
    </>
  );
}

export function NeighboursTab({ stack: { name, version, stale } }: { stack: StackStatus }): JSX.Element {
  const loaded = useLoad((signal) => read('getNeighbours', { stack: name }, signal), [version, String(stale)]);
  return (
    <div class="card">
      <Await loaded={loaded}>{(neighbours) => <NeighbourGraph {...{ name, neighbours }} />}</Await>
    </div>
  );
}
