// The Supply that uses plugins where they lie in a folder, which is --plugin-dir or a filesystem mirror.

import { statIfPresent } from '../../disk/folders.ts';
import { UserError } from '../../model/diagnostics.ts';
import { contentAt, hashContent } from '../artifact.ts';
import type { PluginCache } from '../cache.ts';
import { entryPointIn } from '../entry-point.ts';
import type { Hashes } from '../lock.ts';
import { type PluginName, packageFor, sourceOf } from '../names.ts';
import type { Copy, Offer, Supply, Target } from '../supply.ts';
import { type FolderEntry, scanFolder } from './layouts.ts';

function serves(found: FolderEntry, plugin: PluginName): boolean {
  if (found.kind !== plugin.kind || found.name !== plugin.name) return false;
  if (plugin.kind === 'pulumi' || found.host === undefined) return true;
  return found.namespace === plugin.namespace && (plugin.anyHost || found.host === plugin.host);
}

export class FolderSupply implements Supply {
  #scan: Promise<FolderEntry[]> | undefined;
  readonly #directory: string;
  readonly #cache: PluginCache;
  readonly place: string;
  readonly remedy: string;

  constructor(directory: string, cache: PluginCache, place: string, remedy: string) {
    this.#directory = directory;
    this.#cache = cache;
    this.place = place;
    this.remedy = remedy;
  }

  repair(): string {
    return 'Put the pinned files back.';
  }

  all(): Promise<FolderEntry[]> {
    this.#scan ??= statIfPresent(this.#directory).then((entry) => {
      if (entry?.isDirectory()) return scanFolder(this.#directory);
      throw new UserError(`Cannot read plugins from ${this.place}: there is no such folder`, this.remedy);
    });
    return this.#scan;
  }

  async atHand(plugin: PluginName): Promise<Offer[]> {
    const found = (await this.all()).filter((each) => serves(each, plugin));
    return found.map(({ version, platform }) => ({ version, platforms: platform ? [platform] : undefined }));
  }

  async published(): Promise<Offer[]> {
    return [];
  }

  async obtain(target: Target, check: (copy: Copy) => void): Promise<Copy | undefined> {
    const found = (await this.#releases(target)).find(({ platform = target.platform }) => platform === target.platform);
    if (!found) return undefined;
    const plugin = found.host ? { ...target.plugin, host: found.host } : target.plugin;
    const copy = found.packed ? await this.#unpacked({ ...target, plugin }, found) : await this.#inPlace(plugin, found);
    check(copy);
    return copy;
  }

  async otherHashes(target: Target): Promise<{ sha256: Hashes; archives: Hashes }> {
    const releases = await this.#releases(target);
    const host = releases.find(({ platform }) => platform === target.platform)?.host;
    const [sha256, archives]: [Hashes, Hashes] = [{}, {}];
    for (const { platform, packed, path } of releases.filter((each) => each.host === host)) {
      if (platform === undefined) continue;
      if (packed) archives[platform] ??= await this.#cache.hash(path);
      else sha256[platform] ??= await hashContent(await contentAt(path), this.#cache.hash);
    }
    return { sha256, archives };
  }

  /**
   * The folder's copies of this version, best first. The host that was asked for matters most, and then being unpacked.
   */
  async #releases({ plugin, version }: Target): Promise<FolderEntry[]> {
    const host = plugin.kind === 'terraform' ? plugin.host : undefined;
    const cost = (found: FolderEntry): number => (found.host === host ? 0 : 2) + Number(found.packed);
    const releases = (await this.all()).filter((each) => serves(each, plugin) && each.version === version);
    return releases.sort((a, b) => cost(a) - cost(b));
  }

  async #inPlace(plugin: PluginName, { path }: FolderEntry): Promise<Copy> {
    const content = await contentAt(path);
    if (content.files.length === 0) throw new UserError(`${path} is empty, or is a link that leads nowhere`);
    if (content.directory === path) await entryPointIn(path, packageFor(plugin), path);
    const sha256 = await hashContent(content, this.#cache.hash);
    return { source: sourceOf(plugin), content, sha256, archives: {}, where: path };
  }

  async #unpacked(target: Target, { path }: FolderEntry): Promise<Copy> {
    const sha256 = await this.#cache.hash(path);
    const archive = { file: path, sha256, where: path, archives: {}, borrowed: true };
    const copy = (await this.#cache.find(target, sha256)) ?? (await this.#cache.install(target, archive, () => {}));
    return { ...copy, source: sourceOf(target.plugin), where: `The plugin in ${path}` };
  }
}
