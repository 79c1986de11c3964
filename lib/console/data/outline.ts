// A stack's rows of resources. Three of its tabs need them, so the last that were loaded are kept.

import { pagesOf } from '../../client/calls.ts';
import type { ResourceRow } from '../../contract/resources.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import { formatStackName } from '../../model/names.ts';
import { read } from './api.ts';
import { type Loaded, useLoad } from './load.ts';

let kept: { key: string; rows: ResourceRow[] } | undefined;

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
