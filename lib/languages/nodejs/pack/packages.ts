// The packages that a project needs, each found as Node finds it on this machine, whoever installed it.
import { realpathSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { unlessAbsent } from '../../../bundles/directory.ts';
import { isInPackages } from '../../../bundles/paths.ts';
import { type InstalledFile, installedFiles } from './installed.ts';
import { declaresSupport, type Platform, platformName, platformsOfBinary } from './native.ts';
import { type PackageFile, readPackageFile } from './package-file.ts';
import { offeredBy, Sources } from './sources.ts';

export interface Package {
  /** With every link resolved. Node loads one copy of what is in it. */
  folder: string;
  /** As it was first asked for, which may be an alias. */
  name: string;
  file: PackageFile;
  /** `own` is a folder of the project. `linked` is a workspace's package, or any other that is not in a node_modules. */
  kind: 'own' | 'linked' | 'installed';
  /** By the name that it asks for. */
  needs: Map<string, Package>;
  /** Of a linked one. */
  sources?: Sources;
}

export const labelOf = ({ name, file }: Package): string => (file.version ? `${name} ${file.version}` : name);

export function foldersUp(start: string): string[] {
  return start === dirname(start) ? [start] : [start, ...foldersUp(dirname(start))];
}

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

  /** The real folder that `name` leads to from code in `from`. */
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

  find(from: string, name: string): Package | undefined {
    const folder = this.#omitted.has(name) ? undefined : this.locate(from, name);
    if (folder === undefined) return undefined;
    return this.#at(folder, name, isInPackages(relative(this.#root, folder)) ? 'installed' : 'linked');
  }

  /** Adds needs by name. What is not installed here is not there for the program either. */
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

  /** These and all that they need, nearest first. */
  reach(starts: Package[]): Package[] {
    const reached = new Set(starts);
    for (const each of reached) {
      if (each.kind !== 'own') this.linkDeclared(each);
      if (each.kind === 'linked') {
        each.sources = new Sources(each.folder, offeredBy(each.file));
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

  /** Why it cannot run on the service, if it cannot. */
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

  /** Some keep each platform's build in an optional package, and only this machine's gets installed. */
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
    const known = this.#known.get(folder) ?? { folder, name, file: readPackageFile(folder), kind, needs: new Map() };
    this.#known.set(folder, known);
    return known;
  }
}
