// The steps of docs/tutorial.md, and the comparison of what they print with what the page shows.
import { stripVTControlCharacters } from 'node:util';
import { readPage } from './pages.ts';

const blocks = readPage('docs/tutorial.md').all('code');

/** Each shell block, with the block of output that follows it, if there is one. */
export const STEPS: { commands: string; shown: string }[] = blocks.flatMap(({ lang, text }, at) =>
  lang === 'sh' ? { commands: text, shown: blocks[at + 1]?.lang === 'text' ? blocks[at + 1].text : '' } : [],
);

export const RUN_ID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

/** What differs from one reader to the next. */
const VARYING = [
  RUN_ID,
  /(?<=127\.0\.0\.1:)\d+/g,
  /(?<=https:\/\/)\w+(?=\.execute-api)/g,
  /(?<=Admin token: |"token":")[^"\s]+/g,
  /(?<="shop-)[a-z]+-[a-z]+/g,
  /(?<=data in |Wrote )\S+(?=\/local\.|\/shop\/)/g,
];

const linesOf = (text: string): string[] =>
  VARYING.reduce((rest, pattern) => rest.replace(pattern, '*'), stripVTControlCharacters(text)).split('\n');

/** The page shortens the output, so its lines must be whole and in order, but others may come between them. */
export function missingLines(shown: string, printed: string): string[] {
  const lines = linesOf(printed);
  let next = 0;
  return linesOf(shown).filter((line) => {
    if (line === '' || line === '...') return false;
    const at = lines.indexOf(line, next);
    if (at >= 0) next = at + 1;
    return at < 0;
  });
}
