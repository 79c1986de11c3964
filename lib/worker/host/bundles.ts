// Unpacked bundles, in which plugins and programs run. They may write there, so each worker has its own.
import { link, mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { indexLeftOut, type LeftOutIndex } from '../../bundles/left-out.ts';
import { bundleContents } from '../../bundles/open.ts';
import { unpackBundle } from '../../bundles/unpack.ts';
import { sha256Of } from '../../encoding/hashes.ts';
import { UserError } from '../../model/diagnostics.ts';
import { FOLDERS } from '../../model/topology.ts';
import { removeTree } from '../../plugins/disk.ts';
import type { Blobs } from '../../store/ports.ts';
import { guardSource } from './file-guard.ts';

/** Beyond those in use. */
const SPARE_BUNDLES = 3;

export interface Contents {
  bundle: string;
  dependencies?: string;
}

export interface Copy {
  directory: string;
  /** By path: each file's SHA-256 as it was unpacked. */
  hashes: Map<string, string>;
  leftOut: LeftOutIndex;
}

/** It lies beside the copy, where no listing of the project meets it. */
export const guardFileOf = (directory: string): string => `${directory}.guard.mjs`;

async function removeCopy(directory: string): Promise<void> {
  await Promise.all([removeTree(directory), rm(guardFileOf(directory), { force: true })]);
}

/** The names of the copies that a project needs on disk, its own last. */
export function copyNames({ bundle, dependencies }: Contents): string[] {
  return dependencies ? [dependencies, `${bundle}+${dependencies}`] : [bundle];
}

export class Bundles {
  /** The least recently used comes first. */
  private readonly copies = new Map<string, Promise<Copy>>();

  constructor(
    private readonly blobs: Blobs,
    private readonly parent: string,
    private readonly inUse: (name: string) => boolean,
  ) {}

  /** Dependencies change seldom and are slow to unpack, so each copy of a project has links to one copy of them. */
  copy({ bundle, dependencies }: Contents): Promise<Copy> {
    if (!dependencies) return this.cached(bundle, () => this.unpack(bundle));
    const shared = this.copy({ bundle: dependencies });
    return this.cached(`${bundle}+${dependencies}`, async () => this.unpack(bundle, await shared));
  }

  async directory(bundle: string): Promise<string> {
    return (await this.copy({ bundle })).directory;
  }

  private cached(name: string, make: () => Promise<Copy>): Promise<Copy> {
    const copy = this.copies.get(name) ?? make();
    this.copies.delete(name);
    this.copies.set(name, copy);
    copy.catch(() => this.copies.delete(name));
    return copy;
  }

  private async unpack(sha256: string, overlay?: Copy): Promise<Copy> {
    await this.dropUnused();
    const bytes = await this.blobs.get(FOLDERS.bundles + sha256);
    if (!bytes) {
      throw new UserError(`The service has no bundle ${sha256}`, 'Run the command again, which uploads the project.');
    }
    if (sha256Of(bytes) !== sha256) {
      throw new UserError(
        `The bundle ${sha256} has changed since it was uploaded`,
        `Delete ${FOLDERS.bundles}${sha256} from the service's bucket; the CLI then uploads the project again.`,
      );
    }
    // Node names its modules by their real paths.
    const directory = await realpath(await mkdtemp(join(this.parent, 'bundle-')));
    try {
      await unpackBundle(bytes, directory);
      const { files, leftOut } = bundleContents(bytes);
      await writeFile(guardFileOf(directory), guardSource(directory, leftOut));
      const hashes = new Map(files.map((file) => [file.path, file.sha256()]));
      const copy = { directory, hashes, leftOut: indexLeftOut(leftOut) };
      if (overlay) await linkInto(copy, overlay);
      return copy;
    } catch (error) {
      await removeCopy(directory);
      throw error;
    }
  }

  private async dropUnused(): Promise<void> {
    const unused = [...this.copies].filter(([name]) => !this.inUse(name)).slice(0, -SPARE_BUNDLES);
    for (const [name] of unused) this.copies.delete(name);
    await Promise.allSettled(unused.map(async ([, copy]) => removeCopy((await copy).directory)));
  }
}

/** Where both have a file, the project's own stays. */
async function linkInto(copy: Copy, from: Copy): Promise<void> {
  const files = [...from.hashes].filter(([path]) => !copy.hashes.has(path));
  for (const folder of new Set(files.map(([path]) => dirname(path))))
    await mkdir(join(copy.directory, folder), { recursive: true });
  await Promise.all(files.map(([path]) => link(join(from.directory, path), join(copy.directory, path))));
  for (const [path, sha256] of files) copy.hashes.set(path, sha256);
}
