// Every link and every command in the manual.
import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import GithubSlugger from 'github-slugger';
import { describe, expect, it } from 'vitest';
import { readCommandLine } from '../../lib/cli/command-line.ts';
import { CliContext } from '../../lib/cli/context.ts';
import { buildProgram } from '../../lib/cli/program.ts';
import { commandsIn, PAGES, ROOT, readPage } from './pages.ts';

const linksOf = (page) =>
  page
    .all('link', 'image')
    .filter(({ href }) => !/^\w+:/.test(href))
    .map(({ href }) => href.split('#'))
    .map(([file, anchor]) => ({ file: file ? posix.join(posix.dirname(page.path), file) : page.path, anchor }));

function resolves({ file, anchor }) {
  if (anchor === undefined) return existsSync(join(ROOT, file));
  const slugger = new GithubSlugger();
  const headings = PAGES.find(({ path }) => path === file)?.all('heading') ?? [];
  return headings.some(({ text }) => slugger.slug(text) === anchor);
}

/** The real tree, with nothing behind its commands. */
function disarm(command) {
  command.configureOutput({ writeOut() {}, writeErr() {} });
  command.action(() => {
    if (command.commands.length > 0 && command.args.length > 0) command.error(`unknown command '${command.args[0]}'`);
  });
  command.commands.forEach(disarm);
  return command;
}
const program = disarm(buildProgram(new CliContext('')));

/** In running text a command may stop short, or have a PLACEHOLDER for a number. */
const ABRIDGED = /missing required argument|required option|argument missing|'[A-Z]+' is invalid/;

function faultOf(args: string[], excused?: RegExp): string[] {
  try {
    const line = readCommandLine(program, args);
    if (line.fault) throw new Error(line.fault);
    program.parse(line.args, { from: 'user' });
    return [];
  } catch (error) {
    return error.exitCode === 0 || excused?.test(error.message) ? [] : [`updraft ${args.join(' ')}: ${error.message}`];
  }
}

/** Also those that leave out `updraft`, as in `stack rm --force`. */
function mentionsOf(page): string[][] {
  const names = program.commands.map((command) => command.name()).join('|');
  const short = new RegExp(`^(?=(${names}) ([a-z]|--))`);
  return page
    .all('codespan')
    .filter(({ text }) => !/[[\]]|COMMAND/.test(text))
    .flatMap(({ text }) => commandsIn(text.replace(short, 'updraft ')));
}

describe.each(PAGES)('$path', (page) => {
  it('links only to files and headings that exist', () => {
    expect(linksOf(page).filter((link) => !resolves(link))).toEqual([]);
  });

  it("names only those of the repository's files and scripts that exist", () => {
    const code = page
      .all('code', 'codespan')
      .map(({ text }) => text)
      .join('\n');
    const paths = code.match(/(?<![\w/.-])(?:lib|test|infra|functions|scripts|events|examples)\/[\w./-]*/g) ?? [];
    const scripts = [...code.matchAll(/npm run ([\w:-]+)/g)].map(([, name]) => name);
    const manifests = [posix.dirname(page.path), '.'].map((folder) => join(ROOT, folder, 'package.json'));
    const known = manifests
      .filter(existsSync)
      .flatMap((file) => Object.keys(JSON.parse(readFileSync(file, 'utf8')).scripts));
    expect(paths.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
    expect(scripts.filter((name) => !known.includes(name))).toEqual([]);
  });

  it('has only commands that the CLI accepts', () => {
    const typed = page.all('code').flatMap(({ text }) => commandsIn(text));
    const faults = [...typed.map((args) => faultOf(args)), ...mentionsOf(page).map((args) => faultOf(args, ABRIDGED))];
    expect(faults.flat()).toEqual([]);
  });
});

it('the README links to every page', () => {
  const linked = linksOf(readPage('README.md')).map(({ file }) => file);
  expect(PAGES.map(({ path }) => path).filter((path) => path.startsWith('docs/') && !linked.includes(path))).toEqual(
    [],
  );
});

it('these checks find a slip', () => {
  const block =
    'X=$(updraft stack ls --al | jq .) && updraft config sett a \\\n  b\n- run: updraft up --yes # "\nupdraft approve';
  expect(commandsIn(block).map((args) => faultOf(args).join())).toEqual([
    expect.stringContaining("unknown option '--al'"),
    expect.stringContaining("unknown command 'sett'"),
    '',
    expect.stringContaining('missing required argument'),
  ]);
  expect(resolves({ file: 'README.md', anchor: 'limits' })).toBe(true);
  expect(resolves({ file: 'README.md', anchor: 'limit' })).toBe(false);
});
