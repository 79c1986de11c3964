// The tab that draws the stacks whose outputs a stack reads, and the stacks that read its outputs.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { stackPage } from '../../contract/links.ts';
import type { Neighbours, StackStatus } from '../../contract/statuses.ts';
import { formatStackName, parseStackName, type StackName } from '../../model/names.ts';
import { read } from '../api.ts';
import { useLoad } from '../load.ts';
import { type Drawing, Graph, type GraphEdge, type GraphNode, MAX_EDGES } from '../parts/graph.tsx';
import { Rows, Section } from '../parts/layout.tsx';
import { Await, Empty } from '../parts/notices.tsx';
import { counted } from '../parts/words.tsx';
import { currentSignIn } from '../session.ts';

/** A reader turns stale, or begins to read this stack, with no change to this stack's own status. */
const REFRESH_MS = 15_000;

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
  // If some arrows must go, those of this stack stay.
  const isOwn = ({ from, to }: GraphEdge): number => Number([from, to].includes(formatStackName(centre)));
  return {
    nodes: [...new Set(edges.flatMap(({ from, to }) => [from, to]))].map(nodeOf),
    edges: edges
      .toSorted((left, right) => isOwn(right) - isOwn(left))
      .slice(0, MAX_EDGES)
      .map((edge) => ({ ...edge, look: known.get(edge.to)?.stale?.includes(edge.from) ? 'changed' : undefined })),
  };
}

const isCut = ({ partial, edges }: Neighbours): boolean => partial || edges.length > MAX_EDGES;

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
        {isCut(neighbours) && ' There are too many to draw them all, so the nearest are listed below.'}
        {reach}
      </p>
      <Graph drawing={drawing} label="Stacks that read each other's outputs" />
    </>
  );
}

function StackNames({ title, names }: { title: string; names: string[] }): JSX.Element | null {
  if (names.length === 0) return null;
  return (
    <Section title={title} aside={<span class="muted">{counted(names.length, 'stack')}</span>}>
      <Rows items={names}>
        {(name) => (
          <li key={name}>
            <a class="resource-row" href={stackPage(parseStackName(name, { org: '' }))}>
              {name}
            </a>
          </li>
        )}
      </Rows>
    </Section>
  );
}

export function NeighboursTab({ stack: { name, version, stale } }: { stack: StackStatus }): JSX.Element {
  const loaded = useLoad(
    (signal) => read('getNeighbours', { stack: name }, signal),
    [version, String(stale)],
    REFRESH_MS,
  );
  const direct = loaded.data && isCut(loaded.data) ? loaded.data.direct : undefined;
  return (
    <>
      <div class="card">
        <Await loaded={loaded}>{(neighbours) => <NeighbourGraph {...{ name, neighbours }} />}</Await>
      </div>
      <StackNames title="Stacks that it reads" names={direct?.reads ?? []} />
      <StackNames title="Stacks that read it" names={direct?.readers ?? []} />
    </>
  );
}
