// The runs that have held a stack's lock, newest first.

import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { StackStatus } from '../../contract/statuses.ts';
import { formatStackName } from '../../model/names.ts';
import { describeErased } from '../../model/retention.ts';
import { read } from '../api.ts';
import { useLoad } from '../load.ts';
import { Await, Empty } from '../parts/notices.tsx';
import { RunLine } from '../runs/labels.tsx';

const PAGE_RUNS = 50;

interface Props {
  stack: StackStatus;
  limit: number;
  /** The list ends with a button for older runs, which opens the next page as a nested `History`. */
  offersMore?: boolean;
  after?: string;
}

export function History({ stack, limit, offersMore, after }: Props): JSX.Element {
  const [opened, setOpened] = useState<string>();
  const loaded = useLoad(
    (signal) => read('getHistory', { stack: stack.name, query: { limit, after } }, signal),
    [formatStackName(stack.name), limit, after, stack.last?.id],
  );
  return (
    <Await loaded={loaded}>
      {({ updates, next, oldestVersion }) => (
        <>
          <ul class="rows">
            {updates.map((update) => (
              <RunLine key={update.id} run={update} version={update.madeVersion ? update.version : undefined} />
            ))}
          </ul>
          {updates.length === 0 && after === undefined && <Empty>No run has changed this stack yet.</Empty>}
          {offersMore && next === undefined && oldestVersion && <Empty>{describeErased(oldestVersion)}</Empty>}
          {offersMore && next !== undefined && opened === next && (
            <History {...{ stack, limit, offersMore }} after={next} />
          )}
          {offersMore && next !== undefined && opened !== next && (
            <button type="button" class="more" onClick={() => setOpened(next)}>
              Show older runs
            </button>
          )}
        </>
      )}
    </Await>
  );
}

export const HistoryTab = ({ stack }: { stack: StackStatus }): JSX.Element => (
  <div class="card">
    <History stack={stack} limit={PAGE_RUNS} offersMore />
  </div>
);
