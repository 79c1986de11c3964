// Finds resources across stacks. It reads their committed states, so there is no index to keep up or to go stale.

import type { ResourceTest } from '../contract/resource-query.ts';
import type { ResourceRow, SearchPage } from '../contract/resources.ts';
import { UserError } from '../model/diagnostics.ts';
import { formatStackName } from '../model/names.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { ANSWER_BYTES, outlineOf } from './outline.ts';

const PAGE_HITS = 100;
/** After PAGE_MS a search begins no more states. A state that has not been read by GIVE_UP_MS is skipped. */
const PAGE_MS = 3_000;
const GIVE_UP_MS = 22_000;
/** Small states are read concurrently, and a big one by itself. */
const STACKS_AT_ONCE = 8;
const RESOURCES_AT_ONCE = 10_000;

export interface Search {
  test: ResourceTest;
  stacks: StackRecord[];
  /** The row at which to begin in the first stack. */
  fromRow: number;
  /** Whether more stacks come after `stacks`. */
  hasMore: boolean;
}

function takeBatch(waiting: StackRecord[]): StackRecord[] {
  let resources = 0;
  const end = waiting.findIndex(({ state }, at) => {
    resources += state?.resourceCount ?? 0;
    return at === STACKS_AT_ONCE || (at > 0 && resources > RESOURCES_AT_ONCE);
  });
  return waiting.splice(0, end === -1 ? waiting.length : end);
}

/** The page's `next` is a stack's name if that stack is finished, or `NAME:ROW` if the search must go on inside it. */
export async function searchStacks(store: Store, { test, stacks, fromRow, hasMore }: Search): Promise<SearchPage> {
  const [untilMs, signal] = [Date.now() + PAGE_MS, AbortSignal.timeout(GIVE_UP_MS)];
  const read = ({ checkpoint }: StackRecord): Promise<ResourceRow[] | undefined> =>
    outlineOf(store, checkpoint, signal).catch((error) =>
      error instanceof UserError || signal.aborted ? undefined : Promise.reject(error),
    );
  const page: SearchPage = { hits: [], searched: 0, skipped: [] };
  const waiting = [...stacks];
  let bytes = 0;
  while (waiting.length > 0 && Date.now() < untilMs) {
    const batch = takeBatch(waiting);
    const outlines = await Promise.all(batch.map(read));
    for (const [at, { name }] of batch.entries()) {
      const rows = outlines[at];
      if (!rows) page.skipped.push(name);
      for (const [row, { urn, id, flags }] of rows?.entries() ?? []) {
        if ((page.searched === 0 && row < fromRow) || !test({ urn, id })) continue;
        if (page.hits.length === PAGE_HITS || bytes > ANSWER_BYTES)
          return { ...page, next: `${formatStackName(name)}:${row}` };
        page.hits.push({ stack: name, urn, id, flags });
        bytes += Buffer.byteLength(urn + id);
      }
      page.searched++;
      page.next = formatStackName(name);
    }
  }
  return hasMore || waiting.length > 0 ? page : { ...page, next: undefined };
}
