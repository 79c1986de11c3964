// A stack's page: its heading, and the tab that the address names.
import type { JSX } from 'preact';
import { stackPage } from '../../contract/links.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import { statusOfStack } from '../../display/stack-status.ts';
import { formatStackName, type StackName } from '../../model/names.ts';
import { own } from '../../model/values.ts';
import { useTitle } from '../address.ts';
import { read } from '../api.ts';
import { useLoad } from '../load.ts';
import { Crumbs } from '../parts/layout.tsx';
import { Await, NoSuchPage } from '../parts/notices.tsx';
import { Status } from '../runs/labels.tsx';
import { HistoryTab, PreviewsTab } from './history.tsx';
import { Conditions } from './labels.tsx';
import { NeighboursTab } from './neighbours.tsx';
import { OverviewTab } from './overview.tsx';
import { ResourceTab } from './resource.tsx';
import { GraphTab } from './resource-graph.tsx';
import { ResourcesTab } from './resources.tsx';

const REFRESH_MS = 5_000;

/** The views, by the last part of their address. A view without a title has no tab, and marks the tab `under` instead. */
const TABS: Record<string, { View: (props: { stack: StackStatus }) => JSX.Element; title?: string; under?: string }> = {
  '': { View: OverviewTab, title: 'Overview' },
  history: { View: HistoryTab, title: 'History' },
  previews: { View: PreviewsTab, title: 'Previews' },
  resources: { View: ResourcesTab, title: 'Resources' },
  resource: { View: ResourceTab, under: 'resources' },
  graph: { View: GraphTab, title: 'Graph' },
  neighbours: { View: NeighboursTab, title: 'Neighbours' },
};

export function StackPage({ name, tab, visit }: { name: StackName; tab: string; visit: number }): JSX.Element {
  useTitle(formatStackName(name));
  const loaded = useLoad((signal) => read('getStatus', { stack: name }, signal), [], REFRESH_MS);
  const { View = NoSuchPage, under = tab } = own(TABS, tab) ?? {};
  return (
    <>
      <Crumbs />
      <div class="heading">
        <h1>
          <span class="project">
            {name.org}/{name.project}/
          </span>
          <wbr />
          {name.stack}
        </h1>
        {loaded.data && (
          <>
            <span class="pill">
              <Status {...statusOfStack(loaded.data)} />
            </span>
            <Conditions stack={loaded.data} />
          </>
        )}
      </div>
      <nav class="tabs" aria-label="This stack">
        {Object.entries(TABS).map(
          ([path, { title }]) =>
            title && (
              <a
                key={path}
                href={stackPage(name) + (path && `/${path}`)}
                aria-current={path === under ? 'page' : undefined}
              >
                {title}
              </a>
            ),
        )}
      </nav>
      <Await loaded={loaded}>{(stack) => <View key={visit} stack={stack} />}</Await>
    </>
  );
}
