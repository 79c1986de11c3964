// Listings: the pages that the service gives, and the one that is shown, chosen as `pulumi stack history` chooses one.
import type { Command } from 'commander';
import type { z } from 'zod';
import type { Client } from '../client/client.ts';
import type { CliContext } from './context.ts';
import { wholeNumber } from './options.ts';

const MAX_PAGE = 1_000_000;

export interface PageFlags {
  pageSize: number;
  page: number;
}

export const addPageOptions = (command: Command, defaultSize = 0): Command =>
  command
    .option('--page-size <n>', 'how many on a page; 0 is all', wholeNumber(0, MAX_PAGE), defaultSize)
    .option('--page <n>', 'which page, from 1', wholeNumber(1, MAX_PAGE), 1);

/** Each page is asked for only when it is wanted. A parameter that is undefined is left out. */
export async function* pagesOf<Page extends { next?: string }>(
  client: Client,
  path: string,
  parameters: Record<string, string | undefined>,
  schema: z.ZodType<Page>,
): AsyncIterable<Page> {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) if (value !== undefined) query.set(name, value);
  for (;;) {
    const page = await client.get(`${path}?${query}`, schema);
    yield page;
    if (page.next === undefined) return;
    query.set('after', page.next);
  }
}

/** Reads no further than it must, and says so if there is more. */
export async function takePage<T>(
  { output }: CliContext,
  items: Iterable<T> | AsyncIterable<T>,
  { pageSize, page }: PageFlags,
): Promise<T[]> {
  const taken: T[] = [];
  let toSkip = (page - 1) * pageSize;
  for await (const item of items) {
    if (pageSize > 0 && taken.length === pageSize) {
      output.note(`This is page ${page}. There is more on --page ${page + 1}.`);
      break;
    }
    if (toSkip-- <= 0) taken.push(item);
  }
  return taken;
}
