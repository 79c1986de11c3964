// A stack's runs, newest first: its history, which has the runs that held its lock, and its previews.

import type { JSX } from 'preact';
import type { RunInfo } from '../../contract/runs.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import { describeErased } from '../../model/retention.ts';
import { read } from '../api.ts';
import { useLoad } from '../load.ts';
import { More } from '../parts/layout.tsx';
import { Await, Empty } from '../parts/notices.tsx';
import { useKept } from '../place.ts';
import { RunLine } from '../runs/labels.tsx';

const PAGE_RUNS = 50;
const RECENT_RUNS = 5;
/** A preview takes no lock, so the stack's status says nothing of it. */
const PREVIEWS_REFRESH_MS = 5_000;

type Props = { stack: StackStatus };

interface Page {
  rows: { run: RunInfo; version?: number }[];
  next?: string;
  /** Shown after the last page. */
  end?: string;
}

interface RunListProps {
  readPage: (after: string | undefined, signal: AbortSignal) => Promise<Page>;
  /** The list is read again when this changes, and every `refreshMs`. */
  input: unknown;
  refreshMs?: number;
  empty: string;
  /** Without this text for its button, the list has one page. */
  more?: string;
}

/** It keeps the number of open pages, and not where each begins, because a new run moves every page along. */
function RunList({ readPage, input, refreshMs, empty, more }: RunListProps): JSX.Element {
  const [pages, setPages] = useKept('pages', 1);
  async function load(signal: AbortSignal): Promise<Page> {
    let all = await readPage(undefined, signal);
    for (let count = 1; count < pages && all.next !== undefined; count++) {
      const page = await readPage(all.next, signal);
      all = { ...page, rows: [...all.rows, ...page.rows] };
    }
    return all;
  }
  const loaded = useLoad(load, [input, pages], refreshMs && refreshMs * pages);
  return (
    <Await loaded={loaded}>
      {({ rows, next, end }) => (
        <>
          <ul class="rows">
            {rows.map((row) => (
              <RunLine key={row.run.id} {...row} />
            ))}
          </ul>
          {rows.length === 0 && next === undefined && <Empty>{empty}</Empty>}
          {more && next === undefined && end && <Empty>{end}</Empty>}
          {more && next !== undefined && <More onClick={() => setPages(pages + 1)}>{more}</More>}
        </>
      )}
    </Await>
  );
}

function History({ stack: { name, last }, limit, more }: Props & { limit: number; more?: string }): JSX.Element {
  async function readPage(after: string | undefined, signal: AbortSignal): Promise<Page> {
    const { updates, next, oldestVersion } = await read('getHistory', { stack: name, query: { limit, after } }, signal);
    const rows = updates.map((run) => ({ run, version: run.madeVersion ? run.version : undefined }));
    return { rows, next, end: oldestVersion ? describeErased(oldestVersion) : undefined };
  }
  return <RunList readPage={readPage} input={last?.id} empty="No run has changed this stack yet." more={more} />;
}

export const RecentRuns = ({ stack }: Props): JSX.Element => <History stack={stack} limit={RECENT_RUNS} />;

export const HistoryTab = ({ stack }: Props): JSX.Element => (
  <div class="card">
    <History stack={stack} limit={PAGE_RUNS} more="Show older runs" />
  </div>
);

export function PreviewsTab({ stack: { name, revision } }: Props): JSX.Element {
  async function readPage(after: string | undefined, signal: AbortSignal): Promise<Page> {
    const { runs, next } = await read('listPreviews', { stack: name, query: { limit: PAGE_RUNS, after } }, signal);
    return { rows: runs.map((run) => ({ run })), next };
  }
  return (
    <>
      <p class="lede">
        Previews, drift checks, plans that needed approval, and runs that ended before they began to work.
      </p>
      <div class="card">
        <RunList
          readPage={readPage}
          input={revision}
          refreshMs={PREVIEWS_REFRESH_MS}
          empty="No preview of this stack is on record."
          more="Show older previews"
        />
      </div>
    </>
  );
}
