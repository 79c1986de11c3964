// Chooses the files to send of a Python project, and of the editable packages beside it, and finds what they import.
import { existsSync, statSync } from 'node:fs';
import { dirname, join, posix, relative, resolve } from 'node:path';
import { DirectoryTree, isVirtualenv } from '../../../bundles/directory.ts';
import type { LeftOut } from '../../../bundles/left-out.ts';
import type { PackedFile } from '../../../bundles/pack.ts';
import { foldersAbove, holds, insidePath, OWN_FOLDER } from '../../../bundles/paths.ts';
import { type Gaps, Selection } from '../../../bundles/selection.ts';
import type { TreeFile } from '../../../bundles/tree.ts';
import { decodeLoosely } from '../../../encoding/text.ts';
import { importsOf } from './imports.ts';

const LINKED_FOLDER = `${OWN_FOLDER}/linked`;

/** Python and its tools write these as they run. No program needs them, and they must not change a bundle's hash. */
const CACHE = /(^|\/)(__pycache__|\.(mypy|pytest|ruff)_cache|\.[tn]ox|[^/]+\.egg-info)(\/|$)/;
/** Tests are not searched, because they import packages that the program never does. */
const TOOLING = /(^|\/)(tests?|\.[^/]+)\/|(^|\/)(test_[^/]*|[^/]*_test|conftest|setup|noxfile)\.py$/;
/** The files of a package that importing it needs, besides its data. */
const PACKAGE_FILE = /\.py$|(^|\/)pulumi-plugin\.json$/;
const INSTALLER_FILE =
  /(^|\/)([^/]*(requirements|constraints)[^/]*(\/[^/]+)?\.(txt|in)|(pyproject|uv|poetry|auth)\.toml|pylock[^/]*\.toml|(uv|poetry|Pipfile)\.lock|Pipfile|pip\.(conf|ini)|setup\.(py|cfg))$/;
const PASSWORD = /https?:\/\/(?![^/\s@]*\$\{\w+\}@)[^/\s@"']+@|^\s*password\s*=/m;

/** A folder that the program imports from. `owner` is the package that brings it. */
interface ImportRoot {
  folder: string;
  owner: string;
}

export interface Wanted {
  /** Files and folders that are sent even if they are ignored, from the project's root. */
  paths: string[];
  /** The folders that code runs in. The first is the program's. */
  running: string[];
  roots: ImportRoot[];
  /** Modules that are sent even if no code names them. */
  modules: string[];
  /** UPDRAFT_HOME. */
  home: string;
}

/** A folder on this machine, and its place in the bundle. */
interface Part {
  folder: string;
  place: string;
  selection: Pick<Selection, 'files' | 'tree'> & Partial<Pick<Selection, 'gaps'>>;
}

export class Sources {
  readonly files: PackedFile[] = [];
  /** Where those files are on this machine. */
  readonly locations: string[] = [];
  readonly gaps: Gaps = { leftOut: [], folders: [] };
  /** The top-level modules that the code imports. */
  readonly modules = new Set<string>();
  /** The places in the bundle of the folders that it imports from. */
  readonly importPath: string[];
  readonly #root: string;
  readonly #wanted: Wanted;
  readonly #own: Selection;
  /** By folder. An editable package may lie at the root of a whole repository, so only what is imported is sent. */
  readonly #parts = new Map<string, Part>();
  /** The code to search, by its path on this machine. */
  readonly #code = new Map<string, TreeFile>();
  readonly #tried = new Set<string>();
  readonly #places: Map<string, string>;

  constructor(root: string, wanted: Wanted) {
    this.#root = root;
    this.#wanted = wanted;
    this.#own = new Selection(root, wanted.home);
    this.#parts.set(root, { folder: root, place: '', selection: this.#own });
    this.#places = placesOf(root, wanted.roots);
    this.importPath = [...this.#places.values()];
    for (const path of wanted.paths.flatMap((each) => insidePath(each) ?? []))
      this.#own.take(path, { withoutPackages: true });
    for (const path of wanted.paths) this.#search(root, this.#own.files.get(path));
    // So far the code is sure to be part of the program, and no script that merely lies beside it.
    for (const [location, file] of this.#code) this.#read(location, file, true);
    const program = new Set(this.#code.keys());
    for (const module of wanted.modules) this.#import(module);
    for (const file of this.#own.files.values()) if (!TOOLING.test(file.path)) this.#search(root, file);
    for (const [location, file] of this.#code) if (!program.has(location)) this.#read(location, file, false);
    for (const part of this.#parts.values()) this.#collect(part);
  }

  #search(folder: string, file: TreeFile | undefined): void {
    if (file?.path.endsWith('.py')) this.#code.set(join(folder, file.path), file);
  }

  #read(location: string, file: TreeFile, isProgram: boolean): void {
    const { absolute, relative: beside, assets, reads } = importsOf(decodeLoosely(file.read()));
    for (const module of absolute) {
      this.modules.add(module.replace(/\/.*/, ''));
      this.#import(module);
    }
    for (const module of beside) this.#takeModule(join(dirname(location), module));
    const [working = this.#root] = this.#wanted.running;
    // An archive of the whole project is no reason to send the files that the project ignores.
    const inProject = (paths: string[]): string[] =>
      paths.flatMap((each) => insidePath(relative(this.#root, resolve(working, each))) || []);
    for (const asset of inProject(assets)) if (isProgram || !this.#own.isWithheld(asset)) this.#own.take(asset);
    for (const path of isProgram ? inProject(reads) : []) if (this.#own.isWithheld(path)) this.#own.take(path);
  }

  #import(module: string): void {
    const [top = ''] = module.split('/');
    for (const folder of new Set([...this.#wanted.running, ...this.#places.keys()])) {
      const place = this.#places.get(folder);
      if (place?.startsWith(`${LINKED_FOLDER}/`)) this.#link(folder, top, place);
      for (const path of [...foldersAbove(module).filter(Boolean).reverse(), module])
        this.#takeModule(join(folder, path));
    }
  }

  /** Adds a top-level module of a folder outside the project. */
  #link(root: string, name: string, place: string): void {
    const folder = join(root, name);
    if (this.#tried.has(`${folder}/`)) return;
    this.#tried.add(`${folder}/`);
    const isFolder = statSync(folder, { throwIfNoEntry: false })?.isDirectory() && !isVirtualenv(folder);
    if (isFolder) {
      const selection = new Selection(folder, this.#wanted.home);
      // Python takes any folder for a package, but one without code only shares its name with a module.
      if (![...selection.files.keys()].some((path) => path.endsWith('.py'))) return;
      this.#parts.set(`${folder}/`, { folder, place: posix.join(place, name), selection });
      for (const file of selection.files.values()) if (!TOOLING.test(file.path)) this.#search(folder, file);
    } else if (existsSync(`${folder}.py`) && !this.#parts.has(root)) {
      this.#parts.set(root, { folder: root, place, selection: { tree: new DirectoryTree(root), files: new Map() } });
    }
  }

  /** Adds the module at this path, even if it is ignored, as generated code often is. */
  #takeModule(location: string): void {
    if (this.#tried.has(location)) return;
    this.#tried.add(location);
    const holders = [...this.#parts.values()].filter(({ folder }) => holds(folder, location));
    const part = holders.find(({ selection }) => selection.gaps) ?? holders[0];
    if (!part) return;
    const { tree, files } = part.selection;
    const path = relative(part.folder, location);
    const [module, start] = [`${path}.py`, posix.join(path, '__init__.py')].map((each) =>
      existsSync(join(part.folder, each)) ? tree.file(each) : undefined,
    );
    // A package may load its modules by names that it computes, as Pulumi's do.
    const whole = start && !files.has(start.path) ? tree.listUnder(path, { withoutPackages: true }).files : [];
    for (const file of [module ?? [], start ?? [], whole.filter((each) => PACKAGE_FILE.test(each.path))].flat()) {
      files.set(file.path, file);
      this.#search(part.folder, file);
    }
  }

  #collect({ folder, place, selection }: Part): void {
    const { leftOut, folders } = selection.gaps?.() ?? { leftOut: [], folders: [] };
    const isSent = (path: string): boolean => !CACHE.test(path) && !`${path}/`.startsWith(`${OWN_FOLDER}/`);
    const withheld: LeftOut[] = [];
    for (const file of selection.files.values()) {
      const { path } = file;
      this.locations.push(join(folder, path));
      const holdsPassword =
        INSTALLER_FILE.test(path) &&
        !selection.tree.directives.names(path) &&
        PASSWORD.test(decodeLoosely(file.read()));
      if (holdsPassword) withheld.push({ path, reason: 'credentials' });
      else if (isSent(path)) this.files.push({ ...file, path: posix.join(place, path) });
    }
    for (const each of [...leftOut, ...withheld].filter(({ path }) => isSent(path)))
      this.gaps.leftOut.push({ ...each, path: posix.join(place, each.path), ...(place && { owner: place }) });
    this.gaps.folders.push(...folders.filter(isSent).map((each) => posix.join(place, each)));
  }
}

/** A folder in the project stays where it is. */
function placesOf(root: string, roots: ImportRoot[]): Map<string, string> {
  const places = new Map<string, string>();
  for (const { folder, owner } of roots.filter((each) => existsSync(each.folder))) {
    let place = insidePath(relative(root, folder)) ?? posix.join(LINKED_FOLDER, owner);
    while (!places.has(folder) && [...places.values()].includes(place)) place += '_';
    if (!places.has(folder)) places.set(folder, place);
  }
  return places;
}
