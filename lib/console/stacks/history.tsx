// The runs that have held a stack's lock, newest first.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { HistoryPageSchema } from '../../contract/history.ts';
import { stackPath } from '../../contract/links.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import { describeErased } from '../../model/retention.ts';
import { get } from '../data/api.ts';
import { useLoad } from '../data/load.ts';
import { Await, Empty } from '../parts/states.tsx';
import { RunLine } from '../runs/labels.tsx';

const PAGE_RUNS = 50;

interface Props {
  stack: StackStatus;
  limit: number;
  /** It offers the next page, which is another of these. */
  goesOn?: boolean;
  after?: string;
}

export function History({ stack, limit, goesOn, after }: Props): JSX.Element {
  const [opened, setOpened] = useState<string>();
  const path = `${stackPath(stack.name)}/history?${new URLSearchParams({ limit: `${limit}`, ...(after && { after }) })}`;
  const loaded = useLoad((signal) => get(path, HistoryPageSchema, signal), [path, stack.last?.id]);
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
          {goesOn && next === undefined && oldestVersion && <Empty>{describeErased(oldestVersion)}</Empty>}
          {goesOn && next !== undefined && opened === next && <History {...{ stack, limit, goesOn }} after={next} />}
          {goesOn && next !== undefined && opened !== next && (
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
    <History stack={stack} limit={PAGE_RUNS} goesOn />
  </div>
);
