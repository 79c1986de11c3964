// The page that searches for resources in all stacks.
import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { pagesOf } from '../client/calls.ts';
import { resourceTest, shortQuery } from '../contract/resource-query.ts';
import type { SearchPage as Results } from '../contract/resources.ts';
import { formatStackName } from '../model/names.ts';
import { resourcePage, useTitle } from './address.ts';
import { read } from './api.ts';
import { useLoad } from './load.ts';
import { Crumbs, More } from './parts/layout.tsx';
import { Empty, Loading, Notice, Problem } from './parts/notices.tsx';
import { ResourceLine } from './parts/resources.tsx';
import { counted } from './parts/words.tsx';
import { useKept } from './place.ts';

/** The search pauses after about this many hits, until the user asks for more. */
const STEP_HITS = 100;

export function SearchPage({ query }: { query: string }): JSX.Element {
  useTitle(query || 'Search');
  const [wanted, setWanted] = useKept('hits', STEP_HITS);
  const found = useRef<Results>({ hits: [], searched: 0, skipped: [] });
  const { data, error } = useLoad<Results>(
    async (signal, show) => {
      const readPage = (after?: string): Promise<Results> =>
        read('searchResources', { query: { q: shortQuery(query), after } }, signal);
      const test = resourceTest(query);
      for await (const page of pagesOf(readPage, found.current.next)) {
        const { hits, searched, skipped } = found.current;
        found.current = {
          hits: [...hits, ...page.hits.filter(test)],
          searched: searched + page.searched,
          skipped: [...skipped, ...page.skipped],
          next: page.next,
        };
        show(found.current);
        if (found.current.hits.length >= wanted) break;
      }
      return found.current;
    },
    [wanted],
  );
  const { hits = [], searched = 0, skipped = [], next } = data ?? {};
  const searching = !error && (!data || (next !== undefined && hits.length < wanted));
  const reach = next === undefined ? `in a search of ${counted(searched, 'stack')}` : 'so far';
  return (
    <>
      <Crumbs />
      <h1>Search</h1>
      <p class="lede" role="status">
        <span>
          {data && `${counted(hits.length, 'resource')} found ${reach}. `}Paste a URN or an address, or narrow the
          search with <code>type:</code>, <code>name:</code> or <code>id:</code>.
        </span>
      </p>
      <Problem text={error} />
      {skipped.length > 0 && (
        <Notice tone="yellow" title="Some states could not be read">
          {skipped.map(formatStackName).join(', ')}
        </Notice>
      )}
      <div class="card">
        <ul class="rows">
          {hits.map((hit) => (
            <ResourceLine resource={hit} href={resourcePage(hit.stack, hit.urn)} stack={hit.stack} />
          ))}
        </ul>
        {searching && <Loading text={searched > 0 ? `Searched ${counted(searched, 'stack')}` : 'Searching'} />}
        {data && !searching && hits.length === 0 && <Empty>No resource has that in its type, name or id.</Empty>}
        {next !== undefined && !searching && (
          <More onClick={() => setWanted(Math.max(wanted, hits.length) + STEP_HITS)}>Find more</More>
        )}
      </div>
    </>
  );
}
