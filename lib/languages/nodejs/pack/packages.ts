// Finds the packages that a project needs, and their files. Each is found as Node.js finds it on the user's machine, so
// it does not matter which package manager installed it.
import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { reading, unlessAbsent } from '../../../bundles/directory.ts';
import type { PackedFile } from '../../../bundles/pack.ts';
import { childPath, isInPackages } from '../../../bundles/paths.ts';
import { isExecutable } from '../../../bundles/zip.ts';
import { declaresSupport, type Platform, platformName, platformsOfBinary } from './native.ts';
import { type PackageFile, readPackageFile } from './package-file.ts';
import { offeredBy, Sources } from './sources.ts';

export interface Package {
  /** The package's real folder, with every link resolved. Node.js loads one copy of each such folder. */
  folder: string;
  /** The name by which the package was first asked for, which may be an alias. */
  name: string;
  file: PackageFile;
  /**
   * An `own` package is a folder of the project, and an `installed` one is in a node_modules. A `linked` one is any
   * other, such as a package of the workspace.
   */
  kind: 'own' | 'linked' | 'installed';
  /** The packages that this one loads, by the names that it uses for them. */
  needs: Map<string, Package>;
  /** The files of a linked package that a tsconfig's `paths` lead to. */
  entries: Set<string>;
  /** The files to send, for a linked package. */
  sources?: Sources;
}

/**
 * Linked packages from outside the project go in this folder. Inside a node_modules their TypeScript would not be
 * compiled, and a serialised closure would not capture their code.
 */
export const LINKED_FOLDER = '.linked';

export const labelOf = ({ name, file }: Package): string => (file.version ? `${name} ${file.version}` : name);

export class Packages {
  readonly #root: string;
  readonly #platform: Platform;
  readonly #omitted: Set<string>;
  readonly #known = new Map<string, Package>();
  readonly #files = new Map<Package, InstalledFile[]>();
  readonly #found = new Map<string, string | undefined>();

  constructor(root: string, platform: Platform, omitted: Set<string>) {
    this.#root = root;
    this.#platform = platform;
    this.#omitted = omitted;
  }

  /** Gives the real folder that `name` leads to from code in the folder `from`. */
  locate(from: string, name: string): string | undefined {
    const path = join(from, 'node_modules', name);
    if (!this.#found.has(path)) {
      const isHere = unlessAbsent(path, () => statSync(path, { throwIfNoEntry: false }))?.isDirectory();
      const above = (): string | undefined => (from === dirname(from) ? undefined : this.locate(dirname(from), name));
      this.#found.set(path, isHere ? realpathSync.native(path) : above());
    }
    return this.#found.get(path);
  }

  own(path: string): Package {
    return this.#at(realpathSync.native(join(this.#root, path)), path, 'own');
  }

  /** A folder outside the project that is imported by its path. */
  library(folder: string): Package {
    return this.#at(folder, relative(this.#root, folder), 'linked');
  }

  find(from: string, name: string): Package | undefined {
    const folder = this.#omitted.has(name) ? undefined : this.locate(from, name);
    if (folder === undefined) return undefined;
    return this.#at(folder, name, isInPackages(relative(this.#root, folder)) ? 'installed' : 'linked');
  }

  /**
   * Adds these names to a package's needs. A name that is not installed is skipped, as the program would not find it on
   * this machine either. So is an optional package that cannot run on the service.
   */
  link(from: Package, names: Iterable<string>, optional: string[] = []): void {
    for (const name of [...names].sort()) {
      const found = this.find(from.folder, name);
      if (found && !(optional.includes(name) && this.misfitOf(found))) from.needs.set(name, found);
    }
  }

  linkDeclared(from: Package): void {
    const { dependencies, optionalDependencies, peerDependencies, peerDependenciesMeta } = from.file;
    const optional = [...optionalDependencies, ...peerDependenciesMeta.filter((name) => !dependencies.includes(name))];
    this.link(from, [...dependencies, ...peerDependencies, ...optional], optional);
  }

  /** Gives these packages and all that they need, nearest first. */
  reach(starts: Package[]): Package[] {
    const reached = new Set(starts);
    for (const each of reached) {
      if (each.kind !== 'own') this.linkDeclared(each);
      if (each.kind === 'linked') {
        each.sources ??= new Sources(each.folder, offeredBy(each.file, each.entries));
        for (const names of each.sources.imports.values()) this.link(each, names);
      }
      for (const needed of each.needs.values()) reached.add(needed);
    }
    return [...reached];
  }

  filesOf(each: Package): InstalledFile[] {
    const wants = (path: string): boolean => !this.#omitted.has(`${each.name}/${path}`);
    const files = this.#files.get(each) ?? (each.kind === 'installed' ? installedFiles(each.folder, wants) : []);
    this.#files.set(each, files);
    return files;
  }

  /** Says why a package cannot run on the service, or gives undefined if it can. */
  misfitOf(each: Package): string | undefined {
    if (each.kind === 'own') return undefined;
    const { os, cpu } = each.file;
    if (!declaresSupport(each.file, this.#platform)) return `is only for ${[...os, ...cpu].join(' ')}`;
    const built = this.#binariesOf(each).flatMap(platformsOfBinary);
    if (built.includes(platformName(this.#platform))) return undefined;
    return built.length > 0 ? `was built for ${[...new Set(built)].join(', ')}` : this.#missingBuild(each);
  }

  #binariesOf(each: Package): string[] {
    const paths = each.sources ? [...each.sources.files.keys()] : this.filesOf(each).map(({ path }) => path);
    return paths.filter((path) => path.endsWith('.node')).map((path) => join(each.folder, path));
  }

  /**
   * Some packages keep each platform's build in an optional dependency, and only the build for this machine gets
   * installed.
   */
  #missingBuild({ folder, file }: Package): string | undefined {
    const { os, cpu } = this.#platform;
    const builds = file.optionalDependencies.flatMap((name) => this.find(folder, name) ?? []);
    const bound = builds.filter((build) => build.file.os.length > 0 || build.file.cpu.length > 0);
    if (bound.length === 0 || bound.some((build) => declaresSupport(build.file, this.#platform))) return undefined;
    const wanted = file.optionalDependencies.find((name) => name.includes(os) && name.includes(cpu));
    if (!wanted || this.#omitted.has(wanted)) return undefined;
    return `has ${bound.map(({ name }) => name).join(', ')} installed, but not ${wanted}`;
  }

  #at(folder: string, name: string, kind: Package['kind']): Package {
    const known = this.#known.get(folder) ?? {
      folder,
      name,
      file: readPackageFile(folder),
      kind,
      needs: new Map(),
      entries: new Set(),
    };
    this.#known.set(folder, known);
    return known;
  }
}

export interface InstalledFile extends PackedFile {
  location: string;
  /**
   * A text that differs after any write. No program can set ctime, so that holds even if the size and mtime are put
   * back.
   */
  stamp: string;
  changedAtMs: number;
}

/**
 * Lists the files of an installed package, with paths from `folder`. The node_modules directly in that folder holds
 * other packages and is skipped, but a deeper one is part of this package.
 */
function installedFiles(folder: string, wants: (path: string) => boolean): InstalledFile[] {
  const files: InstalledFile[] = [];
  function walk(path: string, chain: string[]): void {
    const location = join(folder, path);
    const stats = unlessAbsent(location, () => statSync(location));
    if (stats?.isFile()) {
      const { dev, ino, size, mode, mtimeMs, ctimeMs } = stats;
      const stamp = [dev, ino, size, mode, mtimeMs, ctimeMs].join(':');
      const read = (): Uint8Array => reading(location, () => readFileSync(location));
      files.push({ path, location, size, executable: isExecutable(mode), stamp, changedAtMs: ctimeMs, read });
    }
    if (!stats?.isDirectory()) return;
    const real = realpathSync.native(location);
    if (chain.includes(real)) return;
    for (const name of reading(location, () => readdirSync(location)).sort()) {
      const child = childPath(path, name);
      if (child !== 'node_modules' && name !== '.git' && wants(child)) walk(child, [...chain, real]);
    }
  }
  walk('', []);
  return files;
}
