// The page that lists every stack within the token's scope, with filters for the stacks that need attention.
import type { JSX } from 'preact';
import { pagesOf } from '../../client/calls.ts';
import { stackPage } from '../../contract/links.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import {
  CONDITIONS,
  type Condition,
  hasFailed,
  needsAttention,
  statusOfStack,
  statusTime,
} from '../../display/stack-status.ts';
import { formatStackName } from '../../model/names.ts';
import { useParameter, useTitle } from '../address.ts';
import { read } from '../api.ts';
import { type Loader, useLoad } from '../load.ts';
import { Choices, Filter, Rows } from '../parts/layout.tsx';
import { Await, Empty } from '../parts/notices.tsx';
import { counted, When } from '../parts/words.tsx';
import { Status } from '../runs/labels.tsx';
import { Conditions, Tags, tagsOf } from './labels.tsx';

const REFRESH_MS = 15_000;
const SHOWN_TAGS = 3;

const FILTERS: Omit<Condition, 'tone'>[] = [
  { value: '', text: 'All', holds: () => true },
  { value: 'attention', text: 'Needs attention', holds: needsAttention },
  { value: 'running', text: 'Running', holds: ({ running }) => running !== undefined },
  { value: 'failed', text: 'Failed', holds: hasFailed },
  ...CONDITIONS,
];

const loadStacks: Loader<StackStatus[]> = async (signal, show) => {
  let stacks: StackStatus[] = [];
  for await (const page of pagesOf((after) => read('listStatuses', { query: { after } }, signal))) {
    stacks = [...stacks, ...page.stacks];
    show(stacks);
  }
  return stacks;
};

function StackLine({ stack, withOrg }: { stack: StackStatus; withOrg: boolean }): JSX.Element {
  const { name, state } = stack;
  const tags = tagsOf(stack);
  const atMs = statusTime(stack);
  return (
    <li>
      <a class="stack-row" href={stackPage(name)}>
        <span class="what">
          <span class="name">
            <span class="project">
              {withOrg && `${name.org}/`}
              {name.project}/
            </span>
            {name.stack}
          </span>
          <Conditions stack={stack} />
          <Tags tags={tags.slice(0, SHOWN_TAGS)} />
          {tags.length > SHOWN_TAGS && (
            <span class="tag" title={tags.slice(SHOWN_TAGS).join(', ')}>
              +{tags.length - SHOWN_TAGS}
            </span>
          )}
        </span>
        <Status {...statusOfStack(stack)} />
        <span class="size muted">{state && counted(state.resourceCount, 'resource')}</span>
        <span class="when muted">{atMs !== undefined && <When atMs={atMs} />}</span>
      </a>
    </li>
  );
}

function StackList({ stacks }: { stacks: StackStatus[] }): JSX.Element {
  const [query, setQuery] = useParameter('q');
  const [only, setOnly] = useParameter('show');
  const words = query.toLowerCase().split(/\s+/);
  const named = stacks.filter((stack) => {
    const text = [formatStackName(stack.name), ...tagsOf(stack)].join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const shown = named.filter(FILTERS.find(({ value }) => value === only)?.holds ?? (() => true));
  const choices = FILTERS.map((filter) => ({ ...filter, count: named.filter(filter.holds).length }));
  const withOrg = new Set(stacks.map(({ name }) => name.org)).size > 1;
  return (
    <div class="card">
      <div class="toolbar">
        <Filter label="Filter by name or tag" value={query} onChange={setQuery} />
        <Choices label="Show" value={only} onChange={setOnly} choices={choices} />
      </div>
      <Rows items={shown}>{(stack) => <StackLine key={formatStackName(stack.name)} {...{ stack, withOrg }} />}</Rows>
      {stacks.length > 0 && shown.length === 0 && <Empty>No stack matches.</Empty>}
      {stacks.length === 0 && (
        <Empty>
          There are no stacks yet. Make one with <code>updraft new</code>, and deploy it with <code>updraft up</code>.
        </Empty>
      )}
    </div>
  );
}

export function StackListPage(): JSX.Element {
  useTitle('Stacks');
  const loaded = useLoad(loadStacks, [], REFRESH_MS);
  const resources = loaded.data?.reduce((sum, { state }) => sum + (state?.resourceCount ?? 0), 0) ?? 0;
  return (
    <>
      <h1>Stacks</h1>
      <p class="lede">
        {loaded.data && `${counted(loaded.data.length, 'stack')}, with ${counted(resources, 'resource')}`}
      </p>
      <Await loaded={loaded}>{(stacks) => <StackList stacks={stacks} />}</Await>
    </>
  );
}
