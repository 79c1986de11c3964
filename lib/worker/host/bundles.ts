// Unpacks bundles into the copies of a project in which plugins and programs run. That code may write into its copy, so
// workers never share one. A run whose written files are kept has a copy to itself.

import { constants } from 'node:fs';
import { copyFile, link, mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { indexLeftOut, type LeftOut, type LeftOutIndex } from '../../bundles/left-out.ts';
import { bundleContents } from '../../bundles/open.ts';
import { unpackBundle } from '../../bundles/unpack.ts';
import { placeOfProject } from '../../bundles/written-paths.ts';
import { removeTree } from '../../disk/folders.ts';
import { sha256Of } from '../../encoding/hashes.ts';
import { UserError } from '../../model/diagnostics.ts';
import type { Links } from '../../model/steps.ts';
import { FOLDERS } from '../../model/topology.ts';
import type { Write } from '../../model/written-files.ts';
import type { ProjectContext } from '../../providers/plugin.ts';
import type { Downloads } from './downloads.ts';
import { guardFileOf, guardSource } from './file-guard.ts';
import { RunCopy } from './run-copy.ts';

/** How many copies are kept besides those in use. */
const SPARE_BUNDLES = 3;

/** The hashes of a project's bundle and of the bundle of its packages. */
export type Contents = Pick<
  ProjectContext,
  'bundle' | 'dependencies' | 'withoutPackages' | 'written' | 'links' | 'runId'
>;

export interface Copy {
  /** The folder that the bundle was unpacked in. It holds whatever the project uses from outside its own folder. */
  top: string;
  /** The project's folder. */
  directory: string;
  /** By path: each file's SHA-256 as it was unpacked, or as it is among the written files. */
  hashes: Map<string, string>;
  leftOut: LeftOutIndex;
  /** What the bundle itself lacks, whatever steps have written since. */
  unsent: LeftOut[];
  /** Only a run's own copy has this. */
  own?: RunCopy;
}

const ownName = ({ bundle, dependencies, written, runId }: Contents): string =>
  [bundle, dependencies, written && runId].filter(Boolean).join('+');

/** Whatever Python needs to run in a copy lies beside it, and goes with it. */
export const pythonFolderOf = (top: string): string => `${top}.python`;

async function removeCopy(top: string): Promise<void> {
  await Promise.all([removeTree(top), removeTree(pythonFolderOf(top)), rm(guardFileOf(top), { force: true })]);
}

/** The names of the copies that a project needs on disk: that of its dependencies, if it has any, and then its own. */
export function copyNames(contents: Contents): string[] {
  return [contents.dependencies ?? [], ownName(contents)].flat();
}

export class Bundles {
  /** By name. The least recently used copy comes first. */
  readonly #copies = new Map<string, Promise<Copy>>();
  /** The copies that have been given their dependencies. */
  readonly #linked = new WeakMap<Copy, Promise<unknown>>();
  readonly #downloads: Downloads;
  readonly #parent: string;
  readonly #inUse: (name: string) => boolean;

  constructor(downloads: Downloads, parent: string, inUse: (name: string) => boolean) {
    this.#downloads = downloads;
    this.#parent = parent;
    this.#inUse = inUse;
  }

  /**
   * Dependencies seldom change and are slow to unpack. So they are unpacked once, when a step first needs them, and
   * each copy of the project gets hard links to their files. A provider that is running in the copy keeps its process.
   */
  async copy(contents: Contents): Promise<Copy> {
    const copy = await this.#withPackages(contents);
    if (contents.written) await copy.own?.receive(contents.written);
    return copy;
  }

  async #withPackages(contents: Contents): Promise<Copy> {
    const { bundle, dependencies, withoutPackages, links, written, runId } = contents;
    const own = this.#cached(ownName(contents), () => this.#unpack(bundle, links, written !== undefined));
    if (!dependencies || withoutPackages) return own;
    const [copy, shared] = await Promise.all([own, this.copy({ bundle: dependencies, links, runId })]);
    // What a step wrote through a hard link would show in every other copy.
    const add = (): Promise<[string, string][]> =>
      linkInto(copy, shared, written && !written.isOnlyRead ? clone : link);
    const linked = this.#linked.get(copy) ?? copy.own?.addBundled(add) ?? add();
    this.#linked.set(copy, linked);
    await linked.catch((error: unknown) => {
      this.#linked.delete(copy);
      throw error;
    });
    return copy;
  }

  #cached(name: string, make: () => Promise<Copy>): Promise<Copy> {
    const copy = this.#copies.get(name) ?? make();
    this.#copies.delete(name);
    this.#copies.set(name, copy);
    copy.catch(() => this.#copies.delete(name));
    return copy;
  }

  async #unpack(sha256: string, links: Links, isOwn: boolean): Promise<Copy> {
    await this.#dropUnused();
    const bytes = await this.#downloads.bytesOf(links, FOLDERS.bundles + sha256);
    if (!bytes) {
      throw new UserError(`The service has no bundle ${sha256}`, 'Run the command again, which uploads the project.');
    }
    if (sha256Of(bytes) !== sha256) {
      throw new UserError(
        `The bundle ${sha256} has changed since it was uploaded`,
        `Delete the objects of that name under ${FOLDERS.bundles} in the service's bucket; the CLI then uploads it again.`,
      );
    }
    // Node knows a module by its real path, so the guard must be given the real path too.
    const top = await realpath(await mkdtemp(join(this.#parent, 'bundle-')));
    try {
      const contents = bundleContents(bytes);
      const { root, files, leftOut } = contents;
      const place = isOwn ? placeOfProject(contents) : root;
      const directory = await unpackBundle(bytes, join(top, place.slice(0, place.length - root.length)), {
        ignoresUmask: isOwn,
      });
      await writeFile(guardFileOf(directory), guardSource(directory, leftOut));
      const hashes = new Map(files.map((file) => [file.path, file.sha256()]));
      if (!isOwn) return { top, directory, hashes, unsent: leftOut, leftOut: indexLeftOut(leftOut) };
      const { index, note } = followWrites(hashes, leftOut);
      return { top, directory, hashes, unsent: leftOut, leftOut: index, own: new RunCopy(top, place, contents, note) };
    } catch (error) {
      await removeCopy(top);
      throw error;
    }
  }

  async #dropUnused(): Promise<void> {
    const unused = [...this.#copies].filter(([name]) => !this.#inUse(name)).slice(0, -SPARE_BUNDLES);
    for (const [name] of unused) this.#copies.delete(name);
    await Promise.allSettled(unused.map(async ([, copy]) => removeCopy((await copy).top)));
  }
}

/** Keeps a copy's hashes up to date. A file that was left out of the bundle is no longer missing once a step has written it. */
function followWrites(hashes: Copy['hashes'], leftOut: LeftOut[]): { index: LeftOutIndex; note(write: Write): void } {
  const missing = new Map(leftOut.map((each) => [each.path, each]));
  let built: LeftOutIndex | undefined;
  const current = (): LeftOutIndex => {
    built ??= indexLeftOut([...missing.values()]);
    return built;
  };
  return {
    index: {
      at: (path) => (hashes.has(path) ? undefined : current().at(path)),
      missingFrom: (folder, deep) => (hashes.has(folder) ? undefined : current().missingFrom(folder, deep)),
    },
    note([path, file]) {
      if (file?.kind === 'file') hashes.set(path, file.sha256);
      else hashes.delete(path);
      if (missing.delete(path)) built = undefined;
    },
  };
}

const clone = (from: string, to: string): Promise<void> =>
  copyFile(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);

/** Puts the files of `from` into `copy`, and returns their hashes. Where both have a file, that of `copy` stays. */
async function linkInto(copy: Copy, from: Copy, put: typeof clone): Promise<[string, string][]> {
  const files = [...from.hashes].filter(([path]) => !copy.hashes.has(path));
  for (const folder of new Set(files.map(([path]) => dirname(path))))
    await mkdir(join(copy.directory, folder), { recursive: true });
  const keepExisting = (error: NodeJS.ErrnoException): void => {
    if (error.code !== 'EEXIST') throw error;
  };
  await Promise.all(
    files.map(([path]) => put(join(from.directory, path), join(copy.directory, path)).catch(keepExisting)),
  );
  for (const [path, sha256] of files) copy.hashes.set(path, sha256);
  return files;
}
