// The Supply that downloads each plugin once from its Publisher, into this machine's cache.
import { join } from 'node:path';
import { removeTree } from '../../disk/folders.ts';
import { UserError } from '../../model/diagnostics.ts';
import type { PluginCache } from '../cache.ts';
import type { Hashes } from '../lock.ts';
import { displayName, type PluginName, sourceOf } from '../names.ts';
import type { Copy, Offer, Supply, Target } from '../supply.ts';
import { type Address, displayUrl, type Web } from './web.ts';

/** One archive that a publisher offers. */
export interface Release {
  address: Address;
  /** The hashes of this version's archives, by platform. The download must match the hash for its platform. */
  archives: Hashes;
  /** A further check of the unpacked files. */
  verify?(directory: string): Promise<void>;
  /** Takes the error of a failed download, so that the next release is tried. */
  passOver?(error: unknown): undefined;
  /** Why the release is trusted, such as "signed by key ...", for the person watching. */
  trust: string;
}

/** A publisher of one plugin. */
export interface Publisher {
  readonly place: string;
  versions(exact: string | undefined): Promise<Offer[]>;
  /** The releases to try, in order. */
  releases(version: string, platform: string): AsyncIterable<Release>;
}

/** Tells the user how a download or an upload is going. */
export interface Watcher {
  note(text: string): void;
  warn(summary: string, detail?: string): void;
  progress(label: string, bytes: number, total: number | undefined): void;
}

export class DownloadSupply implements Supply {
  readonly place: string;
  readonly remedy = 'Check its source and version.';
  readonly #publisher: Publisher;
  readonly #tools: { cache: PluginCache; web: Web; watcher: Watcher };

  constructor(publisher: Publisher, tools: { cache: PluginCache; web: Web; watcher: Watcher }) {
    this.#publisher = publisher;
    this.#tools = tools;
    this.place = `the installed plugins and ${publisher.place}`;
  }

  repair(): string {
    return 'Its publisher may have replaced the release, or the pin was made from another build.';
  }

  async atHand(plugin: PluginName): Promise<Offer[]> {
    const installed = await this.#tools.cache.list();
    return installed
      .filter((each) => !each.borrowed && each.plugin.name === plugin.name && each.source === sourceOf(plugin))
      .map(({ version, platform }) => ({ version, platforms: [platform] }));
  }

  published(_plugin: PluginName, exact: string | undefined): Promise<Offer[]> {
    return this.#publisher.versions(exact);
  }

  async otherHashes(): Promise<{ sha256: Hashes; archives: Hashes }> {
    return { sha256: {}, archives: {} };
  }

  async obtain(target: Target, check: (copy: Copy) => void): Promise<Copy | undefined> {
    const installed = await this.#tools.cache.find(target);
    if (installed) {
      check(installed);
      return installed;
    }
    for await (const release of this.#publisher.releases(target.version, target.platform)) {
      const copy = await this.#install(target, release, check);
      if (copy) return copy;
    }
    return undefined;
  }

  async #install(target: Target, release: Release, check: (copy: Copy) => void): Promise<Copy | undefined> {
    const { cache, web, watcher } = this.#tools;
    const label = `${displayName(target.plugin)} ${target.version} for ${target.platform}`;
    const where = displayUrl(release.address.url);
    const work = await cache.workFolder();
    try {
      const file = join(work, 'archive');
      const onProgress = (bytes: number, total?: number): void =>
        watcher.progress(`Downloading ${label}`, bytes, total);
      const sha256 = await web.download(release.address, file, onProgress).catch(release.passOver);
      if (sha256 === undefined) return undefined;
      const expected = release.archives[target.platform] ?? sha256;
      if (sha256 !== expected) {
        throw new UserError(
          `The download of ${label} does not match its checksum`,
          `${where} has SHA-256 ${sha256}, and its publisher says ${expected}. Nothing was installed.`,
        );
      }
      const archive = {
        file,
        sha256,
        where: `the download from ${where}`,
        archives: release.archives,
        borrowed: false,
      };
      const copy = await cache.install(target, archive, async (unpacked) => {
        await release.verify?.(unpacked.content.directory);
        check(unpacked);
      });
      watcher.note(`Installed ${label} (${release.trust})`);
      return copy;
    } finally {
      await removeTree(work);
    }
  }
}
