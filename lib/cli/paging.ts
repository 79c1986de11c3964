// Which page of a listing is shown. The flags choose a page as those of `pulumi stack history` do.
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
