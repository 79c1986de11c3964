// The files that are sent of a project or a workspace package, and the packages that their code names.
// Code is searched as text: a name too many costs some bytes, and a computed one must be declared.
import { statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { unlessAbsent } from '../../../bundles/directory.ts';
import type { LeftOut } from '../../../bundles/left-out.ts';
import { foldersAbove, insidePath, isInPackages, withoutSlash } from '../../../bundles/paths.ts';
import { type Gaps, Selection } from '../../../bundles/selection.ts';
import type { TreeFile } from '../../../bundles/tree.ts';
import { type PackageFile, packageNameIn } from './package-file.ts';

const CODE = /(?<!\.d)\.[cm]?[jt]sx?$/;
/** Tests and tools' settings import what the program never does. */
const TOOLING = /(^|\/)(__tests__|tests?|\.[^/]+)(\/|$)|\.(test|spec|config)\.\w+$/;
/** The first alternative passes over an import of types alone. */
const IMPORT =
  /\b(?:import|export)\s+type\s*(?:\{[^{}]*\}|\*\s*as\s+\w+|\w+)\s*from\b|\b(?:from|import|require(?:\.resolve)?)\s*(?:\(\s*)?(['"`])([^'"`\s$]+)\1/g;
const ASSET = /\bFile(?:Archive|Asset)\(\s*([\w.]+\(\s*__dirname\s*,\s*)?(['"`])([^'"`\n$]+)\2\s*\)/g;
const READ = /\breadFile(?:Sync)?\(\s*([\w.]+\(\s*__dirname\s*,\s*)?(['"`])([^'"`\n$]+)\2\s*[,)]/g;
const COMMENT_LINE = /^[ \t]*(\/\/|\/?\*).*$/gm;
const PACKAGE_PATH = /['"`](?:[./]*\/)?node_modules\/([^'"`\s]+)/g;
/** A text that begins with `../`, up to any pattern or variable in it. */
const UPWARD_PATH = /(?<!from\s?)['"`](\.\.\/[^'"`\s$*?{]*)/g;
/** The same after `__dirname`, where it may come in pieces. */
const UPWARD_FROM_FILE = /__dirname(?:\}|\s*[,+]\s*['"`])\/?(\.\.(?:[^'"`\s$*?{]|['"],\s*['"])*)/g;
const ENDINGS = ['', '.js', '.json', '.ts', '.tsx', '/index.js', '/index.ts'];

export interface Wanted {
  /** Files and folders that are sent even if they are ignored. */
  paths: string[];
  /** The same for modules, named as an import names them. */
  modules: string[];
  /** Folders whose package's code is run. The code of other packages counts only where that code imports it. */
  running: string[];
  /** Where the relative paths of assets start. */
  workingFolder?: string;
  /** UPDRAFT_HOME. */
  home?: string;
}

export class Sources {
  readonly files: Map<string, TreeFile>;
  readonly gaps: Gaps;
  /** By the folder of the nearest package.json. */
  readonly imports = new Map<string, Set<string>>();
  /** Packages that the code names by a path, perhaps to deploy their files. */
  readonly packagesAsFiles = new Set<string>();
  readonly strayImports: { file: string; specifier: string }[] = [];
  /** Paths that lead out of the folder, where the code may look for files. */
  readonly strayPaths: { file: string; specifier: string }[] = [];
  readonly #selection: Selection;
  /** Where those paths lead, from the folder. */
  readonly #outside = new Set<string>();
  readonly #code = new Set<TreeFile>();

  constructor(folder: string, wanted: Wanted) {
    this.#selection = new Selection(folder, wanted.home);
    this.files = this.#selection.files;
    for (const path of wanted.paths) this.#take(path, { withoutPackages: true });
    for (const path of wanted.modules.flatMap((each) => insidePath(each) ?? [])) this.#takeModule(path);
    // Reading a file may add to the set. So far it holds what is sure to be the program, and not a script beside it.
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

  /** The folders above this one are passed over, since everything is in them. */
  #foundOutside(folder: string): LeftOut[] {
    return [...this.#outside].flatMap((stray) => {
      const stats = stray.endsWith('..') ? undefined : unlessAbsent(stray, () => statSync(join(folder, stray)));
      const path = stats?.isDirectory() ? `${stray}/` : stray;
      return stats && !this.#selection.tree.wishes.callsAbsent(path) ? { path, reason: 'outside' } : [];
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
      if (!/^\.\.?(\/|$)/.test(specifier)) continue;
      const target = insidePath(posix.join(posix.dirname(path), specifier));
      if (target === undefined) this.strayImports.push({ file: path, specifier });
      else this.#takeModule(target);
    }
    for (const [, rest = ''] of text.matchAll(PACKAGE_PATH)) {
      const name = packageNameIn(rest);
      if (name) for (const set of [names, this.packagesAsFiles]) set.add(name);
    }
    const code = text.replace(COMMENT_LINE, '');
    const pathsLike = (pattern: RegExp): string[] =>
      [...code.matchAll(pattern)].flatMap(([, besideFile, , written = '']) => {
        const start = besideFile ? posix.dirname(path) : workingFolder;
        // The whole project as an archive is no reason to send what it ignores.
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
    const spellings = [...ENDINGS.map((ending) => path + ending), path.replace(/js(x?)$/, 'ts$1')];
    const candidates = spellings.map((each) => each.replace(/^\//, ''));
    const first = (find: (each: string) => TreeFile | undefined): TreeFile | undefined =>
      candidates.map(find).find(Boolean);
    const file = first((each) => this.files.get(each)) ?? first((each) => this.#selection.tree.file(each));
    if (!file) return;
    this.#code.add(file);
    if (this.files.has(file.path)) return;
    this.files.set(file.path, file);
    // These say what kind of module it is.
    for (const folder of foldersAbove(file.path))
      this.#take(posix.join(folder, 'package.json'), { withoutPackages: true });
  }
}

/** What a workspace package offers its users, which is often the output of a build and so ignored. */
export function offeredBy({ main, exports, imports, files }: PackageFile): Wanted {
  const textsIn = (value: unknown): string[] =>
    typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(textsIn);
  const modules = [main ?? 'index', ...textsIn([exports, imports])];
  const folders = [...modules.map(posix.dirname), ...files.filter((each) => !each.startsWith('!'))];
  const paths = folders.flatMap((each) => insidePath(each.replace(/[^/]*\*.*|^\//g, '')) || []);
  return { paths: ['package.json', ...paths], modules, running: [''] };
}
