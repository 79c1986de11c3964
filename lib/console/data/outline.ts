// A stack's rows of resources. Three of its tabs need them, so the last that were loaded are kept.

import { stackPath } from '../../contract/links.ts';
import { ResourcePageSchema, type ResourceRow } from '../../contract/resources.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import { pagesOf } from './api.ts';
import { type Loaded, useLoad } from './load.ts';

let kept: { key: string; rows: ResourceRow[] } | undefined;

export function useOutline({ name, version, state }: StackStatus): Loaded<ResourceRow[]> {
  const key = `${stackPath(name)} ${version} ${state?.updatedAtMs}`;
  return useLoad(
    async (signal) => {
      if (kept?.key === key) return kept.rows;
      const pages: ResourceRow[][] = [];
      for await (const page of pagesOf(`${stackPath(name)}/resources`, ResourcePageSchema, signal))
        pages.push(page.resources);
      kept = { key, rows: pages.flat() };
      return kept.rows;
    },
    [key],
  );
}
