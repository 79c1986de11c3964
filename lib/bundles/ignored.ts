// Which files `.gitignore` and `.updraftignore` leave out, by git's rules: the nearest file with an opinion wins.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { decodeLoosely, notText } from '../encoding/text.ts';

/** In this order, so that `!dist/` in the second brings back what the first leaves out. */
const IGNORE_FILES = ['.gitignore', '.updraftignore'];

/** The patterns of each folder on the way to a file, nearest first. */
export type IgnoreRules = readonly { folder: string; patterns: Ignore }[];

const newPatterns = (): Ignore => ignore({ ignoreCase: false, allowRelativePaths: true });

export function readPatterns(file: string): string {
  const text = decodeLoosely(readFileSync(file));
  // Reading it as noise would send the very files that it is meant to keep back.
  if (text.includes('\0')) throw notText(file);
  return text.replace(/\r\n?/g, '\n');
}

function verdict(rules: IgnoreRules, location: string, isFolder: boolean): 'ignored' | 'kept' | undefined {
  for (const { folder, patterns } of rules) {
    const { ignored, unignored } = patterns.test(relative(folder, location) + (isFolder ? '/' : ''));
    if (ignored || unignored) return ignored ? 'ignored' : 'kept';
  }
  return undefined;
}

export function isIgnored(rules: IgnoreRules, location: string, isFolder: boolean): boolean {
  return verdict(rules, location, isFolder) === 'ignored';
}

/** Whether a `!` line names this folder. One that would keep it under any name does not count. */
export function isAskedFor(rules: IgnoreRules, folder: string): boolean {
  return verdict(rules, folder, true) === 'kept' && verdict(rules, join(dirname(folder), '-'), true) !== 'kept';
}

/** The rules that hold inside a folder which is not itself left out. */
export function rulesInside(outer: IgnoreRules, folder: string): IgnoreRules {
  const inherited = outer.map((layer) => {
    const path = `${relative(layer.folder, folder)}/`;
    if (!layer.patterns.ignores(path)) return layer;
    // A nearer file has brought this folder back, so this one must not hold the folder against its files.
    const exception = `!/${path.replace(/[\\*?[\]]/g, '\\$&')}`;
    return { folder: layer.folder, patterns: newPatterns().add(layer.patterns).add(exception) };
  });
  const texts = IGNORE_FILES.map((name) => join(folder, name))
    .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile())
    .map(readPatterns);
  return texts.length === 0 ? inherited : [{ folder, patterns: newPatterns().add(texts.join('\n')) }, ...inherited];
}

/** The rules of the enclosing repository. One that leaves out the whole project has no say in it. */
export function enclosingRules(root: string): IgnoreRules {
  const above: string[] = [];
  for (let folder = root; !existsSync(join(folder, '.git')); folder = dirname(folder)) {
    if (folder === dirname(folder)) return [];
    above.unshift(dirname(folder));
  }
  let rules: IgnoreRules = [];
  for (const [index, folder] of above.entries()) {
    rules = rulesInside(rules, folder);
    if (isIgnored(rules, above[index + 1] ?? root, true)) return [];
  }
  return rules;
}

/** What the .updraftignore at the root of a project or a package says besides git's rules. */
export class Wishes {
  readonly #named: Set<string>;
  readonly #absent: Ignore;

  constructor(root: string) {
    const file = join(root, '.updraftignore');
    const text = statSync(file, { throwIfNoEntry: false })?.isFile() ? readPatterns(file) : '';
    const linesLike = (pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, rest = '']) => rest.trim());
    this.#named = new Set(linesLike(/^!(.+)$/gm).map((path) => path.replace(/^\.?\/|\/$/g, '')));
    this.#absent = newPatterns().add(linesLike(/^# *absent:(.+)$/gm));
  }

  /** Whether a `!` line spells out this very path. A pattern, or a folder above it, does not name it. */
  names(path: string): boolean {
    return this.#named.has(path);
  }

  /** Whether a run is to go on as if this path, which is not sent, did not exist. A folder's ends in `/`. */
  callsAbsent(path: string): boolean {
    return this.#absent.ignores(path);
  }
}
