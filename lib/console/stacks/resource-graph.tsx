// The graph of a stack's resources. A big stack is drawn by type.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { ResourceRow } from '../../contract/resources.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import type { StackName } from '../../model/names.ts';
import { useParameter } from '../address.ts';
import { useOutline } from '../data/outline.ts';
import { Graph, MAX_EDGES, MAX_NODES } from '../parts/graph.tsx';
import { Choices } from '../parts/layout.tsx';
import { Await, Empty } from '../parts/states.tsx';
import { drawResources, drawTypes } from './drawings.ts';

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
          {by === 'type' && types.partial && ' Only the most common types and arrows are drawn.'}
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
