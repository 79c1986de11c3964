// The manual's pages, parsed, and the commands in them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { marked } from 'marked';
import { parse } from 'shell-quote';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export function readPage(path: string) {
  const tokens = [];
  marked.walkTokens(marked.lexer(readFileSync(join(ROOT, path), 'utf8')), (token) => void tokens.push(token));
  const all = (...types: string[]) => tokens.filter(({ type }) => types.includes(type));
  const blocks = (language: string): string[] =>
    all('code').flatMap(({ lang, text }) => (lang === language ? text : []));
  return { path, all, blocks };
}

const markdownIn = (folder: string) =>
  readdirSync(join(ROOT, folder), { recursive: folder === 'docs', encoding: 'utf8' }).flatMap((name) =>
    name.endsWith('.md') ? `${folder}/${name}` : [],
  );

export const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...markdownIn('docs'),
  ...readdirSync(join(ROOT, 'examples')).flatMap((name) => markdownIn(`examples/${name}`)),
].map(readPage);

/** Where a shell, or a CI job's YAML, would take the word for a command. */
const COMMAND = /(?<=^\s*|(?:[$|&;-]|\b(?:run:|script:|do)) |\$\()updraft(?= |$)(?=(.*))/gm;

/** The arguments of each `updraft` in a block. A variable stands for itself. */
export function commandsIn(text: string): string[][] {
  return [...text.replaceAll('\\\n', ' ').matchAll(COMMAND)].map(([, rest]) => {
    const words = parse(rest, (name) => `$${name}`).map((word) => word.pattern ?? word);
    const end = words.findIndex((word) => typeof word !== 'string');
    return end < 0 ? words : words.slice(0, end);
  });
}
