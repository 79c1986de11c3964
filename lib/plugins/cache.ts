// The plugins that are installed on this machine. Each is in `KIND-NAME-VERSION-PLATFORM-KEY/files`, with a receipt
// beside that folder. A plugin is unpacked elsewhere and renamed into place, so it is whole or absent, and commands
// need no lock.

import { createReadStream, rmSync } from 'node:fs';
import { mkdir, mkdtemp, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { saveFile } from '../disk/files.ts';
import { makeScratch, namesIn, publishFolder, removeTree, withdrawFolder } from '../disk/folders.ts';
import { sha256Of } from '../encoding/hashes.ts';
import { messageOf, UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion } from '../model/formats.ts';
import { Sha256Schema } from '../model/names.ts';
import { PlatformSchema } from '../model/pins.ts';
import { contentAt, hashContent, pluginChanged } from './artifact.ts';
import { entryPointIn } from './entry-point.ts';
import { type HashFile, notingNewFiles, rememberingHasher } from './file-hashes.ts';
import { isInterpreter, placeInInterpreter } from './interpreter.ts';
import { type Hashes, HashesSchema } from './lock.ts';
import { displayName, nameOf, type PluginName, packageFor, sourceOf } from './names.ts';
import type { Copy, Target } from './supply.ts';
import { unpackTarGz, unpackZip } from './unpack.ts';

const HASH_NOTES = '.hashes';
const RECEIPT = 'receipt.json';
const ReceiptSchema = z.object({
  v: FormatVersion,
  package: z.string(),
  source: z.string(),
  version: z.string(),
  platform: PlatformSchema,
  sha256: Sha256Schema,
  archive: Sha256Schema,
  archives: HashesSchema,
  /** The plugin was unpacked from an archive in a plugin folder, and is used only while that archive is there. */
  borrowed: z.boolean(),
  installedAtMs: z.number(),
});
type Receipt = z.infer<typeof ReceiptSchema>;

export interface Installed extends Receipt {
  plugin: PluginName;
  folder: string;
}

export interface Archive {
  file: string;
  sha256: string;
  /** How messages name the archive. */
  where: string;
  archives: Hashes;
  borrowed: boolean;
}

export const filesOf = (folder: string): string => join(folder, 'files');

export class PluginCache {
  readonly hash: HashFile;
  #scratch: Promise<string> | undefined;
  #scratchPath: string | undefined;
  readonly root: string;

  constructor(root: string) {
    this.root = root;
    this.hash = rememberingHasher(join(root, HASH_NOTES));
  }

  /** A new folder that lasts until `close`. */
  async workFolder(): Promise<string> {
    this.#scratch ??= makeScratch(join(this.root, '.work'));
    this.#scratchPath = await this.#scratch;
    return mkdtemp(join(this.#scratchPath, 'job-'));
  }

  /** Deletes the work folders. This is synchronous, so that a signal handler can call it. */
  close(): void {
    if (this.#scratchPath) rmSync(this.#scratchPath, { recursive: true, force: true, maxRetries: 3 });
    this.#scratch = undefined;
  }

  async list(): Promise<Installed[]> {
    const folders = (await namesIn(this.root)).filter((name) => !name.startsWith('.'));
    const installed = await Promise.all(folders.map((name) => this.#read(join(this.root, name))));
    return installed.filter((each) => each !== undefined);
  }

  async remove(folder: string): Promise<void> {
    await withdrawFolder(folder, await this.workFolder());
  }

  /**
   * Returns the installed copy, checked against its receipt. For a plugin from a plugin folder, `borrowedFrom` is the
   * hash of its archive.
   */
  async find(target: Target, borrowedFrom?: string): Promise<Copy | undefined> {
    const installed = await this.#read(this.#folderOf(target, borrowedFrom));
    if (!installed) return undefined;
    const content = await contentAt(filesOf(installed.folder));
    const sha256 = await hashContent(content, this.hash);
    const { source, archive, archives } = installed;
    if (sha256 === installed.sha256) return { source, content, sha256, archive, archives, where: content.directory };
    throw pluginChanged(
      installed,
      { where: content.directory, expected: installed.sha256, actual: sha256 },
      `Run \`updraft plugin rm ${target.plugin.name} ${target.version}\`, and it will be installed again.`,
    );
  }

  /** Unpacks an archive, and keeps it unless `check` throws. */
  async install(target: Target, archive: Archive, check: (copy: Copy) => Promise<void> | void): Promise<Copy> {
    const aside = await this.workFolder();
    const folder = this.#folderOf(target, archive.borrowed ? archive.sha256 : undefined);
    try {
      const hash = await unpack(target, archive, filesOf(aside));
      const content = await contentAt(filesOf(aside));
      const sha256 = await hashContent(content, notingNewFiles(join(this.root, HASH_NOTES), hash));
      const { archives, borrowed, where } = archive;
      const facts = { source: sourceOf(target.plugin), sha256, archive: archive.sha256 };
      await check({ ...facts, content, archives, where });
      const receipt: Receipt = {
        v: FORMAT_VERSION,
        package: packageFor(target.plugin),
        version: target.version,
        platform: target.platform,
        ...facts,
        archives,
        borrowed,
        installedAtMs: Date.now(),
      };
      saveFile(join(aside, RECEIPT), `${JSON.stringify(receipt, null, 2)}\n`);
      await publishFolder(aside, folder);
      // A folder that is in the way and has no readable receipt is debris, so it is replaced.
      if (!(await this.#read(folder))) await this.remove(folder).then(() => publishFolder(aside, folder));
      return { ...facts, content: { ...content, directory: filesOf(folder) }, archives, where };
    } finally {
      await removeTree(aside);
    }
  }

  #folderOf({ plugin, version, platform }: Target, borrowedFrom: string | undefined): string {
    const key = sha256Of(borrowedFrom ?? sourceOf(plugin)).slice(0, 16);
    return join(this.root, [plugin.kind, plugin.name, version, platform, key].join('-'));
  }

  async #read(folder: string): Promise<Installed | undefined> {
    try {
      const receipt = ReceiptSchema.parse(JSON.parse(await readFile(join(folder, RECEIPT), 'utf8')));
      return { ...receipt, folder, plugin: nameOf(receipt.package, receipt.source) };
    } catch {
      return undefined;
    }
  }
}

async function unpack({ plugin, version }: Target, archive: Archive, directory: string): Promise<HashFile> {
  await mkdir(directory);
  const place = isInterpreter(plugin) ? placeInInterpreter : undefined;
  let hash: HashFile;
  try {
    if (plugin.kind === 'terraform') hash = await unpackZip(archive.file, directory);
    else hash = await unpackTarGz(createReadStream(archive.file), directory, place);
  } catch (error) {
    throw new UserError(`Cannot unpack ${archive.where}: ${messageOf(error)}`, 'Nothing was installed.');
  }
  if (!place) await entryPointIn(directory, packageFor(plugin), `the archive of ${displayName(plugin)} ${version}`);
  return hash;
}
