// Follows a tsconfig's `paths` and `baseUrl` out of the project, as a monorepo uses them to share code. The folders
// that the program's imports lead to are sent as linked packages. They keep their places among each other, under one
// folder of the bundle, and the tsconfig that is sent points there.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, posix, relative, resolve } from 'node:path';
import { createPathsMatcher, parseTsconfig } from 'get-tsconfig';
import { applyEdits, modify } from 'jsonc-parser';
import { unlessAbsent } from '../../../bundles/directory.ts';
import { type PackedFile, packedText } from '../../../bundles/pack.ts';
import { foldersUp, holds, insidePath, isInPackages } from '../../../bundles/paths.ts';
import { decodeLoosely } from '../../../encoding/text.ts';
import { readPackageFile } from './package-file.ts';
import { LINKED_FOLDER, type Package, type Packages } from './packages.ts';
import { type Sources, spellingsOf } from './sources.ts';

const MIRROR = `${LINKED_FOLDER}/_`;
/** A folder that has one of these is a library of its own. */
const LIBRARY_FILES = ['package.json', 'project.json', 'tsconfig.json'];

const statOf = (path: string): ReturnType<typeof statSync> => unlessAbsent(path, () => statSync(path));

/** Gives the file that an import of this path loads, or the package.json that says which. */
function moduleAt(path: string): string | undefined {
  const file = [...spellingsOf(path), join(path, 'package.json')].find((each) => statOf(each)?.isFile());
  return file && realpathSync.native(file);
}

export class Mappings {
  /** The folders outside the project that imports lead to. */
  readonly libraries = new Set<Package>();
  readonly #root: string;
  readonly #tsconfig: string;
  readonly #baseUrl: string | undefined;
  /** The absolute targets of each pattern, which may hold a `*`. */
  readonly #paths: [string, string[]][];
  readonly #match: (specifier: string) => string[];

  /** `tsconfig` is a path from `root`. One that is missing or broken maps nothing, and the program reports it if it matters. */
  constructor(root: string, tsconfig: string) {
    this.#root = root;
    this.#tsconfig = tsconfig;
    const path = resolve(root, tsconfig);
    try {
      const config = parseTsconfig(path);
      const { baseUrl, paths = {} } = config.compilerOptions ?? {};
      const match = createPathsMatcher({ path, config }) ?? ((): string[] => []);
      this.#baseUrl = baseUrl && resolve(dirname(path), baseUrl);
      this.#paths = Object.keys(paths).map((pattern) => [pattern, match(pattern)]);
      this.#match = match;
    } catch {
      [this.#paths, this.#match] = [[], () => []];
    }
  }

  /** Adds the libraries that this code imports. Returns whether there is any new code to search. */
  follow(finder: Packages, sources: Sources, library?: Package): boolean {
    const byName = [...sources.specifiers].map(([specifier, file]) => ({
      file,
      specifier,
      at: this.#match(specifier),
    }));
    // Libraries keep their places, so one may also import another by a relative path.
    const byPath = (library && this.libraries.has(library) ? sources.strayImports.splice(0) : []).map((stray) => ({
      ...stray,
      at: [resolve(library?.folder ?? '', dirname(stray.file), stray.specifier)],
    }));
    let hasGrown = false;
    for (const { file, specifier, at } of [...byName, ...byPath]) {
      const target = at.map(moduleAt).find(Boolean);
      if (target === undefined || isInPackages(target)) continue;
      if (holds(this.#root, target) && !specifier.startsWith('.')) continue;
      const found = this.#libraryOf(finder, target);
      if (!found) {
        if (!sources.strayImports.some((each) => each.specifier === specifier))
          sources.strayImports.push({ file, specifier });
        continue;
      }
      const entry = relative(found.folder, target);
      if (this.libraries.has(found) && found.entries.has(entry)) continue;
      this.libraries.add(found);
      found.entries.add(entry);
      if (!found.sources?.files.has(entry)) found.sources = undefined;
      hasGrown = true;
    }
    return hasGrown;
  }

  /** A folder that holds the project is no library, since to send it would be to send the whole repository. */
  #libraryOf(finder: Packages, file: string): Package | undefined {
    if (holds(this.#root, file)) return undefined;
    const folders = foldersUp(dirname(file)).filter((folder) => !holds(folder, this.#root));
    const known = [...this.libraries].find(({ folder }) => holds(folder, file));
    const marked = folders.find((folder) => LIBRARY_FILES.some((name) => existsSync(join(folder, name))));
    const folder = marked ?? known?.folder ?? folders[0];
    return folder === undefined ? undefined : finder.library(folder);
  }

  /** Gives the place in the bundle of a path on this machine. Call this once all the libraries have been found. */
  placeOf(path: string): string {
    const targets = [this.#baseUrl ?? this.#root, ...this.#paths.flatMap(([, each]) => each)];
    const all = [...targets, ...[...this.libraries].map(({ folder }) => folder)];
    const top = foldersUp(this.#root).find((folder) => all.every((each) => holds(folder, each))) ?? '/';
    const inPackages = /(?<=\/)node_modules\/.*/.exec(relative(top, path).replace(/^/, '/'))?.[0];
    return insidePath(relative(this.#root, path)) ?? inPackages ?? posix.join(MIRROR, relative(top, path));
  }

  /** Points the program's tsconfig, which is among `files`, at the places in the bundle. */
  pointedAtBundle(files: PackedFile[]): PackedFile[] {
    const [own, base] = [posix.normalize(this.#tsconfig), this.#baseUrl];
    const targets = [...(base ? [base] : []), ...this.#paths.flatMap(([, each]) => each)];
    const isAtHome = targets.every((each) => holds(this.#root, each));
    if (targets.length === 0 || (isAtHome && files.every(({ path }) => !path.startsWith(`${LINKED_FOLDER}/`))))
      return files;
    const from = (folder: string, path: string): string =>
      `./${posix.relative(`/${folder}`, `/${this.placeOf(path)}`)}`;
    const start = base ? this.placeOf(base) : posix.dirname(own);
    const options = {
      baseUrl: base && from(posix.dirname(own), base),
      paths: Object.fromEntries(this.#paths.map(([pattern, each]) => [pattern, each.map((path) => from(start, path))])),
    };
    return files.map((file) => {
      if (file.path !== own) return file;
      let text = decodeLoosely(file.read());
      for (const [name, value] of Object.entries(options))
        if (value) text = applyEdits(text, modify(text, ['compilerOptions', name], value, {}));
      return packedText(own, text);
    });
  }

  /** The nearest package.json says whether a file is CommonJS or an ES module. One at a monorepo's top is not sent. */
  moduleTypes(): PackedFile[] {
    return [this.#root, ...[...this.libraries].map(({ folder }) => folder)].flatMap((folder) => {
      const home = foldersUp(folder).find((each) => existsSync(join(each, 'package.json')));
      const type = home && readPackageFile(home).type;
      if (home === folder || (folder === this.#root && type !== 'module')) return [];
      return packedText(posix.join(this.placeOf(folder), 'package.json'), JSON.stringify({ type }));
    });
  }
}
