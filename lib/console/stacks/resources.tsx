// The tab that lists a stack's resources: as a tree, or as a flat list while a filter hides some.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { pagesOf } from '../../client/calls.ts';
import { resourceTest } from '../../contract/resource-query.ts';
import type { ResourceRow } from '../../contract/resources.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import { BARRIER_TYPE, formatStackName, hasAddress, isProviderType, parseUrn, STACK_TYPE } from '../../model/names.ts';
import { resourcePage, useParameter } from '../address.ts';
import { read } from '../api.ts';
import { type Loaded, useLoad } from '../load.ts';
import { Choices, Filter, Rows } from '../parts/layout.tsx';
import { Await, Empty } from '../parts/notices.tsx';
import { ResourceLine, rowKey, typeOf } from '../parts/resources.tsx';
import { capitalized, number } from '../parts/words.tsx';

interface Branch {
  row: ResourceRow;
  depth: number;
  type: string;
}

const { compare } = new Intl.Collator('en', { numeric: true });

/** Orders the rows depth first, and siblings by name with providers last. The root is left out, and so are the barriers of HCL. */
function treeOf(rows: ResourceRow[]): Branch[] {
  const nodes = rows.map((row) => ({ row, ...parseUrn(row.urn), children: [] as number[] }));
  const top: number[] = [];
  const isHcl = rows.some(({ urn }) => hasAddress(urn));
  for (const [at, { row, type, qualifiedType }] of nodes.entries()) {
    if (isHcl && type === BARRIER_TYPE) continue;
    const parent = row.parent === undefined ? undefined : nodes[row.parent];
    const siblings = parent && parent.qualifiedType !== STACK_TYPE ? parent.children : top;
    if (qualifiedType !== STACK_TYPE) siblings.push(at);
  }
  const grow = (siblings: number[], depth: number): Branch[] =>
    siblings
      .flatMap((at) => nodes[at] ?? [])
      .sort(
        (left, right) =>
          Number(isProviderType(left.type)) - Number(isProviderType(right.type)) || compare(left.name, right.name),
      )
      .flatMap(({ row, children }) => [{ row, depth, type: typeOf(row.urn) }, ...grow(children, depth + 1)]);
  return grow(top, 0);
}

function tally(words: string[]): [string, number][] {
  const counts = new Map<string, number>();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts].sort(([left], [right]) => compare(left, right));
}

function ResourceList({ stack, rows }: { stack: StackStatus; rows: ResourceRow[] }): JSX.Element {
  const [query, setQuery] = useParameter('q');
  const [type, setType] = useParameter('type');
  const [flag, setFlag] = useParameter('flag');
  const tree = useMemo(() => treeOf(rows), [rows]);
  const types = useMemo(() => tally(tree.map((branch) => branch.type)), [tree]);
  const matching = useMemo(() => {
    const test = resourceTest(query);
    return tree.filter((branch) => (!type || branch.type === type) && (!query || test(branch.row)));
  }, [tree, query, type]);
  const shown = flag ? matching.filter(({ row }) => row.flags?.includes(flag)) : matching;
  const flags = tally(matching.flatMap(({ row }) => row.flags ?? []));
  const choices = flags.map(([value, count]) => ({ value, text: capitalized(value), count }));
  if (tree.length === 0) return <Empty>It has no resources.</Empty>;
  return (
    <>
      <div class="toolbar">
        <Filter label="Filter by type, name or id" value={query} onChange={setQuery} />
        <select aria-label="Type" value={type} onChange={({ currentTarget }) => setType(currentTarget.value)}>
          <option value="">All types</option>
          {types.map(([name, count]) => (
            <option key={name} value={name}>
              {name} ({number(count)})
            </option>
          ))}
        </select>
        <Choices
          label="Show"
          value={flag}
          onChange={setFlag}
          choices={[{ value: '', text: 'All', count: matching.length }, ...choices]}
        />
      </div>
      <Rows items={shown}>
        {({ row, depth }) => (
          <ResourceLine
            key={rowKey(row)}
            resource={row}
            href={resourcePage(stack.name, row.urn)}
            depth={shown.length === tree.length ? depth : 0}
          />
        )}
      </Rows>
      {shown.length === 0 && <Empty>No resource matches.</Empty>}
    </>
  );
}

export const ResourcesTab = ({ stack }: { stack: StackStatus }): JSX.Element => (
  <div class="card">
    <Await loaded={useOutline(stack)}>{(rows) => <ResourceList stack={stack} rows={rows} />}</Await>
  </div>
);

let kept: { key: string; rows: ResourceRow[] } | undefined;

/** Loads the rows of a stack's resources. Three of the stack's tabs need them, so the rows that came last are kept. */
export function useOutline({ name, version, state }: StackStatus): Loaded<ResourceRow[]> {
  const key = `${formatStackName(name)} ${version} ${state?.updatedAtMs}`;
  return useLoad(
    async (signal) => {
      if (kept?.key === key) return kept.rows;
      const pages = pagesOf((after) => read('listResources', { stack: name, query: { after } }, signal));
      const parts: ResourceRow[][] = [];
      for await (const page of pages) parts.push(page.resources);
      kept = { key, rows: parts.flat() };
      return kept.rows;
    },
    [key],
  );
}
