// Paged listings: the `--page` and `--page-size` options, which work as they do in `pulumi stack history`.
import type { Command } from 'commander';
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

/**
 * Returns the items of the page that the flags choose, and notes if there are more. It reads no more items than it
 * needs.
 */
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
