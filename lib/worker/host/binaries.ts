// Brings a pinned plugin onto this worker, from a Lambda layer or the plugin store, and checks its hash on every use.

import { mkdtemp, statfs, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf, namesIn, publishFolder, removeTree, statIfPresent, withdrawFolder } from '../../disk/folders.ts';
import { messageOf, UserError } from '../../model/diagnostics.ts';
import { localPackageName } from '../../model/names.ts';
import { type Pin, pluginOfPin } from '../../model/pins.ts';
import type { Links } from '../../model/steps.ts';
import { own } from '../../model/values.ts';
import {
  contentAt,
  hashContent,
  layerPath,
  makeRunnable,
  type PluginContent,
  pluginChanged,
  storeKey,
} from '../../plugins/artifact.ts';
import { type HashFile, notingNewFiles, rememberingHasher } from '../../plugins/file-hashes.ts';
import { unpackTarGz } from '../../plugins/unpack.ts';
import type { Download, Downloads } from './downloads.ts';
import type { WorkerFolders } from './folders.ts';
import { Memo } from './memo.ts';

/** A generous guess at how much a store object grows when unpacked. */
const UNPACKED_RATIO = 5;
const SPARE_BYTES = 64 * 1024 * 1024;

export interface Binary {
  origin: 'layer' | 'store';
  content: PluginContent;
}

export interface BinariesOptions {
  downloads: Downloads;
  folders: WorkerFolders;
  /** The folder in which Lambda mounts the layers. */
  layers: string;
  /** Whether a process of this worker is running that plugin. */
  inUse(sha256: string): boolean;
}

export const labelOf = (pin: Pin): string => `${localPackageName(pluginOfPin(pin).name)} ${pluginOfPin(pin).version}`;

export function pinnedHash(pin: Pin, platform: string): string {
  const sha256 = pin.artifact.kind === 'store' ? own(pin.artifact.sha256, platform) : undefined;
  if (sha256) return sha256;
  throw new UserError(
    `The plugin ${labelOf(pin)} is not pinned for ${platform}, where this worker runs`,
    `Run \`updraft plugin install --platform ${platform}\`, then try again.`,
  );
}

export class Binaries {
  readonly #checks = new Memo<Binary>(0);
  readonly #hash: HashFile;
  readonly #options: BinariesOptions;

  constructor(options: BinariesOptions) {
    this.#options = options;
    this.#hash = rememberingHasher(options.folders.hashNotes);
  }

  verified(pin: Pin, sha256: string, links: Links): Promise<Binary> {
    return this.#checks.get(sha256, async () => {
      const layer = await contentAt(join(this.#options.layers, layerPath(sha256)));
      if (layer.files.length === 0) return { origin: 'store', content: await this.#fromStore(pin, sha256, links) };
      const found = { where: `The layer's ${layer.directory}`, expected: sha256 };
      const actual = await hashContent(layer, this.#hash);
      if (actual === sha256) return { origin: 'layer', content: layer };
      throw pluginChanged(pin, { ...found, actual }, 'Build the layer again with `updraft service install`.');
    });
  }

  async #fromStore(pin: Pin, sha256: string, links: Links): Promise<PluginContent> {
    const { folders } = this.#options;
    const directory = join(folders.plugins, sha256);
    const copy = await contentAt(directory);
    if (copy.files.length === 0) return this.#download(pin, sha256, links);
    const actual = await hashContent(copy, this.#hash);
    if (actual === sha256) {
      // `#makeRoom` takes the folder's modification time for the time of its last use.
      await utimes(directory, new Date(), new Date());
      return copy;
    }
    await withdrawFolder(directory, folders.own);
    const found = { where: `The worker's copy in ${directory}`, expected: sha256, actual };
    throw pluginChanged(pin, found, 'That copy is now deleted, and the next run fetches a new one.');
  }

  async #download(pin: Pin, sha256: string, links: Links): Promise<PluginContent> {
    const { downloads } = this.#options;
    const content = await downloads.fetch(links, storeKey(sha256), (download) => this.#unpack(pin, sha256, download));
    if (content) return content;
    throw new UserError(
      `The plugin ${labelOf(pin)} is in neither the worker's layers nor the plugin store`,
      `Its SHA-256 is ${sha256}. Run the command again from the CLI, which uploads it.`,
    );
  }

  async #unpack(pin: Pin, sha256: string, { bytes, stream }: Download): Promise<PluginContent> {
    const { folders } = this.#options;
    const directory = join(folders.plugins, sha256);
    await this.#makeRoom(bytes * UNPACKED_RATIO + SPARE_BYTES);
    const remedy = 'Upload it again with `updraft plugin install --reupload`, and repeat the command.';
    const aside = await mkdtemp(join(folders.own, 'plugin-'));
    try {
      const hash = await unpackTarGz(stream, aside).catch((error: unknown) => {
        throw unpackFailure(pin, error, remedy);
      });
      const content = await contentAt(aside);
      await makeRunnable(content);
      const actual = await hashContent(content, notingNewFiles(folders.hashNotes, hash));
      const found = { where: "The plugin store's copy", expected: sha256, actual };
      if (actual !== sha256) throw pluginChanged(pin, found, remedy);
      await publishFolder(aside, directory);
      return await contentAt(directory);
    } finally {
      await removeTree(aside);
    }
  }

  /**
   * Deletes plugins, the least recently used first, until the disk has this much room. Another worker may be running
   * one of them, but a running process survives the deletion of its file.
   */
  async #makeRoom(bytes: number): Promise<void> {
    const { folders, inUse } = this.#options;
    const copies = [];
    for (const sha256 of await namesIn(folders.plugins)) {
      const directory = join(folders.plugins, sha256);
      if (!inUse(sha256)) copies.push({ directory, usedAtMs: (await statIfPresent(directory))?.mtimeMs ?? 0 });
    }
    for (const { directory } of copies.sort((a, b) => a.usedAtMs - b.usedAtMs)) {
      const disk = await statfs(folders.plugins);
      if (disk.bavail * disk.bsize >= bytes) return;
      await withdrawFolder(directory, folders.own);
    }
  }
}

function unpackFailure(pin: Pin, error: unknown, remedy: string): unknown {
  const code = codeOf(error);
  if (code === 'ENOSPC') {
    const summary = `The worker's disk has no room for the plugin ${labelOf(pin)}`;
    return new UserError(summary, "Give the worker's temporary folder more space.");
  }
  // Only an error of zlib or tar shows that the object is damaged. A broken connection may work on the next try.
  if (!/^(Z_|TAR_|ERR_BUFFER_TOO_LARGE$)/.test(code ?? '')) return error;
  return new UserError(
    `The ${labelOf(pin)} plugin has changed in the plugin store, and no longer unpacks (${messageOf(error)})`,
    remedy,
  );
}
