// Chooses the files to send of a project or a workspace package, and finds the packages that their code imports. Code
// is searched as text, not parsed: a false match only costs some bytes, and a package whose name is computed must be
// declared in package.json.
import { statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { unlessAbsent } from '../../../bundles/directory.ts';
import type { LeftOut } from '../../../bundles/left-out.ts';
import { foldersAbove, insidePath, isInPackages, withoutSlash } from '../../../bundles/paths.ts';
import { type Gaps, Selection } from '../../../bundles/selection.ts';
import type { TreeFile } from '../../../bundles/tree.ts';
import { type PackageFile, packageNameIn } from './package-file.ts';

const CODE = /(?<!\.d)\.[cm]?[jt]sx?$/;
/** Tests and the settings of tools are not searched, because they import packages that the program never does. */
const TOOLING = /(^|\/)(__tests__|tests?|\.[^/]+)(\/|$)|\.(test|spec|config)\.\w+$/;
/** The first alternative skips an import of types alone, which loads nothing. */
const IMPORT =
  /\b(?:import|export)\s+type\s*(?:\{[^{}]*\}|\*\s*as\s+\w+|\w+)\s*from\b|\b(?:from|import|require(?:\.resolve)?)\s*(?:\(\s*)?(['"`])([^'"`\s$]+)\1/g;
/** Matches an import whose name is put together as the program runs. */
const COMPUTED_IMPORT = /(?<![.\w])(?:import|require)\s*\(\s*(?:[\w$]|`[^`]*\$\{|'[^']*'\s*\+|"[^"]*"\s*\+)/;
const ASSET = /\bFile(?:Archive|Asset)\(\s*([\w.]+\(\s*__dirname\s*,\s*)?(['"`])([^'"`\n$]+)\2\s*\)/g;
const READ = /\breadFile(?:Sync)?\(\s*([\w.]+\(\s*__dirname\s*,\s*)?(['"`])([^'"`\n$]+)\2\s*[,)]/g;
const COMMENT_LINE = /^[ \t]*(\/\/|\/?\*).*$/gm;
const PACKAGE_PATH = /['"`](?:[./]*\/)?node_modules\/([^'"`\s]+)/g;
/** Matches a string that begins with `../`, up to any pattern or variable in it. */
const UPWARD_PATH = /(?<!from\s?)['"`](\.\.\/[^'"`\s$*?{]*)/g;
/** Matches a path that leads up from `__dirname`. It may come in pieces, as arguments of `path.join`. */
const UPWARD_FROM_FILE = /__dirname(?:\}|\s*[,+]\s*['"`])\/?(\.\.(?:[^'"`\s$*?{]|['"],\s*['"])*)/g;
const ENDINGS = ['', '.js', '.json', '.ts', '.tsx', '/index.js', '/index.ts'];

/** The files that an import of this path may load. */
export const spellingsOf = (path: string): string[] => [
  ...ENDINGS.map((ending) => path + ending),
  path.replace(/js(x?)$/, 'ts$1'),
];

export interface Wanted {
  /** Files and folders that are sent even if they are ignored. */
  paths: string[];
  /** Modules that are sent even if they are ignored, named as an import would name them. */
  modules: string[];
  /**
   * All the code of the packages that hold these folders is searched. The code of other packages is searched only where
   * that code imports it.
   */
  running: string[];
  /** The folder at which the relative paths of assets start. */
  workingFolder?: string;
  /** UPDRAFT_HOME. */
  home?: string;
}

export class Sources {
  readonly files: Map<string, TreeFile>;
  readonly gaps: Gaps;
  /** The names of the packages that the code imports, by the folder of the nearest package.json. */
  readonly imports = new Map<string, Set<string>>();
  /** What the code imports by other than a relative path, each with one file that does so. */
  readonly specifiers = new Map<string, string>();
  /** The code may import any package that is installed. */
  hasComputedImport = false;
  /** Packages that the code names by a path, perhaps to deploy their files. */
  readonly packagesAsFiles = new Set<string>();
  readonly strayImports: { file: string; specifier: string }[] = [];
  /** Paths that lead out of the folder, where the code may look for files. */
  readonly strayPaths: { file: string; specifier: string }[] = [];
  readonly #selection: Selection;
  /** Where the stray paths lead, from the folder. */
  readonly #outside = new Set<string>();
  readonly #code = new Set<TreeFile>();

  constructor(folder: string, wanted: Wanted) {
    this.#selection = new Selection(folder, wanted.home);
    this.files = this.#selection.files;
    for (const path of wanted.paths) this.#take(path, { withoutPackages: true });
    for (const path of wanted.modules.flatMap((each) => insidePath(each) ?? [])) this.#takeModule(path);
    // Reading a file may add to the set. So far the set holds only files that are sure to be part of the program, and
    // no script that merely lies beside it.
    for (const file of this.#code) this.#read(file, wanted.workingFolder, true);
    const program = new Set(this.#code);
    const running = new Set(wanted.running.map((each) => this.packageFolderOf(posix.join(each, '-'))));
    for (const file of this.files.values()) {
      const isRun = CODE.test(file.path) && !TOOLING.test(file.path) && !isInPackages(file.path);
      if (isRun && running.has(this.packageFolderOf(file.path))) this.#code.add(file);
    }
    for (const file of this.#code) if (!program.has(file)) this.#read(file, wanted.workingFolder, false);
    this.gaps = this.#selection.gaps();
    this.gaps.leftOut.push(...this.#foundOutside(folder));
  }

  /**
   * Gives the stray paths that exist on this machine. A folder above the project is skipped, since the project is in
   * it.
   */
  #foundOutside(folder: string): LeftOut[] {
    return [...this.#outside].flatMap((stray) => {
      const stats = stray.endsWith('..') ? undefined : unlessAbsent(stray, () => statSync(join(folder, stray)));
      const path = stats?.isDirectory() ? `${stray}/` : stray;
      return stats && !this.#selection.tree.directives.callsAbsent(path) ? { path, reason: 'outside' } : [];
    });
  }

  packageFolderOf(path: string): string {
    return foldersAbove(path).find((folder) => this.files.has(posix.join(folder, 'package.json'))) ?? '';
  }

  #read({ path, read }: TreeFile, workingFolder: string | undefined, isProgram: boolean): void {
    if (!CODE.test(path)) return;
    const text = new TextDecoder().decode(read());
    const home = this.packageFolderOf(path);
    const names = this.imports.get(home) ?? new Set();
    this.imports.set(home, names);
    for (const [, , specifier = ''] of text.matchAll(IMPORT)) {
      const name = packageNameIn(specifier);
      if (name) names.add(name);
      if (!/^\.\.?(\/|$)/.test(specifier)) {
        if (specifier) this.specifiers.set(specifier, path);
        continue;
      }
      const target = insidePath(posix.join(posix.dirname(path), specifier));
      if (target === undefined) this.strayImports.push({ file: path, specifier });
      else this.#takeModule(target);
    }
    for (const [, rest = ''] of text.matchAll(PACKAGE_PATH)) {
      const name = packageNameIn(rest);
      if (name) for (const set of [names, this.packagesAsFiles]) set.add(name);
    }
    const code = text.replace(COMMENT_LINE, '');
    this.hasComputedImport ||= COMPUTED_IMPORT.test(code);
    const pathsLike = (pattern: RegExp): string[] =>
      [...code.matchAll(pattern)].flatMap(([, besideFile, , written = '']) => {
        const start = besideFile ? posix.dirname(path) : workingFolder;
        // An archive of the whole project is no reason to send the files that the project ignores.
        return (start !== undefined && insidePath(posix.join(start, written))) || [];
      });
    for (const asset of pathsLike(ASSET))
      if (isProgram || !this.#selection.isWithheld(asset)) this.#take(asset, { withoutPackages: false });
    for (const file of isProgram ? pathsLike(READ) : [])
      if (this.#selection.isWithheld(file)) this.#selection.take(file);
    if (workingFolder === undefined) return;
    const note = (start: string, written: string): string => {
      const specifier = written.replace(/['"],\s*['"]/g, '/');
      const isStray = insidePath(posix.join(start, specifier)) === undefined && !specifier.includes('node_modules');
      if (isStray) this.strayPaths.push({ file: path, specifier });
      if (isStray) this.#outside.add(withoutSlash(posix.join(start, specifier)));
      return '';
    };
    text
      .replace(IMPORT, 'from')
      .replace(UPWARD_FROM_FILE, (_, written: string) => note(posix.dirname(path), written))
      .replace(UPWARD_PATH, (_, written: string) => note(workingFolder, written));
  }

  #take(written: string, options: { withoutPackages: boolean }): void {
    const path = insidePath(written);
    if (path !== undefined && !isInPackages(path)) this.#selection.take(path, options);
  }

  #takeModule(path: string): void {
    if (isInPackages(path)) return;
    const candidates = spellingsOf(path).map((each) => each.replace(/^\//, ''));
    const first = (find: (each: string) => TreeFile | undefined): TreeFile | undefined =>
      candidates.map(find).find(Boolean);
    const file = first((each) => this.files.get(each)) ?? first((each) => this.#selection.tree.file(each));
    if (!file) return;
    this.#code.add(file);
    if (this.files.has(file.path)) return;
    this.files.set(file.path, file);
    // A package.json above the file says whether it is CommonJS or an ES module.
    for (const folder of foldersAbove(file.path))
      this.#take(posix.join(folder, 'package.json'), { withoutPackages: true });
  }
}

/**
 * Gives the files that a workspace package offers its users. They are often the output of a build, and so are ignored.
 */
export function offeredBy({ main, exports, imports, files }: PackageFile, entries: Iterable<string>): Wanted {
  const textsIn = (value: unknown): string[] =>
    typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(textsIn);
  const modules = [main ?? 'index', ...textsIn([exports, imports])];
  const folders = [...modules.map(posix.dirname), ...files.filter((each) => !each.startsWith('!'))];
  const paths = folders.flatMap((each) => insidePath(each.replace(/[^/]*\*.*|^\//g, '')) || []);
  return { paths: ['package.json', ...paths], modules: [...modules, ...entries], running: [''] };
}
