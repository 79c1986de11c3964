// Hashes the assets and archives of a program. The hashes are the ones that Pulumi's engine gives, so that a stack can
// move between that engine and this one without showing a change.
import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { posix } from 'node:path';
import { readArchive } from '../bundles/archives.ts';
import { DirectoryTree } from '../bundles/directory.ts';
import type { Workplace } from '../bundles/left-out.ts';
import { insidePath } from '../bundles/paths.ts';
import { displayUrl, fetchRemote } from '../bundles/remote.ts';
import { refuseIncompleteArchive, refuseLeftOutFile, type TreeFile } from '../bundles/tree.ts';
import { sha256Of } from '../encoding/hashes.ts';
import { UserError } from '../model/diagnostics.ts';
import { type Archive, type Asset, isAsset } from '../model/values.ts';
import { TAR_END, tarEntry } from './go-tar.ts';

type Members = [name: string, bytes: Uint8Array][];

const byBytes = (left: string, right: string): number => Buffer.compare(Buffer.from(left), Buffer.from(right));
/** Sorts files as a walk of the folders meets them, so that `a/b` comes before `a.txt`. */
const inWalkOrder = (left: TreeFile, right: TreeFile): number =>
  byBytes(left.path.replaceAll('/', '\0'), right.path.replaceAll('/', '\0'));

export class Assets {
  readonly #place: Workplace;
  readonly #folder: string;
  readonly #tree: DirectoryTree;

  /** An asset's path starts at `folder`, which is the program's folder. */
  constructor(place: Workplace, folder: string) {
    this.#place = place;
    this.#folder = folder;
    this.#tree = new DirectoryTree(place.directory);
  }

  /** Gives a copy of the asset with its hash, and with paths from the project's root. */
  async hashed(given: Asset | Archive): Promise<Asset | Archive> {
    const asset = await this.#rooted(given);
    const content = await this.#contentOf(asset);
    if (!Array.isArray(content)) return { ...asset, hash: sha256Of(content) };
    const hash = createHash('sha256');
    const seen = new Set<string>();
    for (const [name, bytes] of content) {
      if (!seen.has(name)) for (const part of tarEntry(name, bytes)) hash.update(part);
      seen.add(name);
    }
    return { ...asset, hash: hash.update(TAR_END).digest('hex') };
  }

  async #rooted(asset: Asset | Archive): Promise<Asset | Archive> {
    if (asset.path !== undefined) return { ...asset, path: this.#pathOf(asset.path) };
    if (isAsset(asset) || !asset.assets) return asset;
    const members = [];
    for (const [name, member] of Object.entries(asset.assets)) members.push([name, await this.hashed(member)]);
    return { ...asset, assets: Object.fromEntries(members) };
  }

  #pathOf(written: string): string {
    const { directory } = this.#place;
    const path = insidePath(posix.relative(directory, posix.resolve(directory, this.#folder, written)));
    if (path !== undefined) return path || '.';
    throw new UserError(
      `The asset ${JSON.stringify(written)} is outside the project`,
      "Workers have only the project's folder. Move the file into it, or use a StringAsset.",
    );
  }

  /** Gives the bytes of a file, or the members of an archive that has yet to be packed. */
  async #contentOf(asset: Asset | Archive): Promise<Uint8Array | Members> {
    if (asset.uri !== undefined) return fetchRemote(asset.uri);
    if (asset.path !== undefined) return this.#read(asset.path, !isAsset(asset));
    if (isAsset(asset)) return Buffer.from(asset.text ?? '');
    const members: Members = [];
    for (const [name, member] of Object.entries(asset.assets ?? {}).sort(([left], [right]) => byBytes(left, right))) {
      const content = await this.#contentOf(member);
      if (isAsset(member)) members.push([name, content as Uint8Array]);
      else for (const [inner, bytes] of await unpacked(member, content)) members.push([posix.join(name, inner), bytes]);
    }
    return members;
  }

  #read(path: string, mayBeFolder: boolean): Uint8Array | Members {
    const file = this.#tree.file(path);
    if (file) return this.#bundled(file);
    const folder = path === '.' ? '' : path;
    (mayBeFolder ? refuseIncompleteArchive : refuseLeftOutFile)(this.#place.leftOut, folder);
    const files = mayBeFolder ? this.#tree.filesUnder(folder).sort(inWalkOrder) : [];
    if (files.length > 0) return files.map((each) => [posix.relative(path, each.path), this.#bundled(each)]);
    throw new UserError(
      `The project has no ${mayBeFolder ? 'archive or folder' : 'file'} ${JSON.stringify(path)}`,
      'If a build makes it, run the build first.',
    );
  }

  #bundled(file: TreeFile): Uint8Array {
    const bytes = file.read();
    // The path is resolved first, because a package in node_modules may be a link to its one copy.
    const { directory } = this.#place;
    const path = posix.relative(directory, realpathSync(posix.join(directory, file.path)));
    if (this.#place.isBundled(path, sha256Of(bytes))) return bytes;
    throw new UserError(
      `The program wrote ${JSON.stringify(file.path)}, so it cannot be an asset`,
      'Workers do not share its disk. Make the file before the run, or pass its text as a StringAsset.',
    );
  }
}

async function unpacked({ path, uri }: Archive, content: Uint8Array | Members): Promise<Members> {
  if (Array.isArray(content)) return content;
  const members = await readArchive(path ?? displayUrl(uri ?? ''), content);
  return [...members].map(([name, { bytes }]) => [name, bytes]);
}
