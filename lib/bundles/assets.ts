// Turns an asset into a file, or an archive into a zip, inside a worker's copy of the bundle.

import { randomUUID } from 'node:crypto';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { asWriteError } from '../disk/files.ts';
import { sha256Of } from '../encoding/hashes.ts';
import { UserError } from '../model/diagnostics.ts';
import { type Archive, type Asset, isAsset } from '../model/values.ts';
import { isZip, readArchive } from './archives.ts';
import { DirectoryTree } from './directory.ts';
import { ASSET_FOLDER, childPath, insidePath } from './paths.ts';
import { displayUrl, fetchRemote } from './remote.ts';
import { requireArchive, requireFile, type Tree, type TreeFile } from './tree.ts';
import { FILE_MODE, fileMode, type Member, writeZip } from './zip.ts';

type Members = Map<string, Member>;
/** An archive that already exists as one file. */
interface Packed {
  name: string;
  bytes: Uint8Array;
}

/** Returns the path `.assets/<SHA-256 of the bytes>`, which is the same on every worker. */
export async function placeAsset(directory: string, asset: Asset | Archive): Promise<string> {
  const tree = new DirectoryTree(directory);
  const bytes = isAsset(asset) ? (await assetMember(tree, asset)).bytes : await zipOf(tree, asset);
  const path = `${ASSET_FOLDER}/${sha256Of(bytes)}`;
  // The file is written aside and renamed, because steps run side by side and a plugin may be reading this very path.
  const draft = join(directory, `${path}.${randomUUID()}`);
  await mkdir(join(directory, ASSET_FOLDER), { recursive: true });
  try {
    await writeFile(draft, bytes, { mode: 0o600 }).catch((error) => {
      throw asWriteError(draft, error);
    });
    await rename(draft, join(directory, path));
  } finally {
    await rm(draft, { force: true });
  }
  return path;
}

const fileMember = (file: TreeFile): Member => ({ bytes: file.read(), mode: fileMode(file.executable) });

async function assetMember(tree: Tree, asset: Asset): Promise<Member> {
  if (asset.uri !== undefined) return { bytes: await fetchRemote(asset.uri), mode: FILE_MODE };
  if (asset.path !== undefined) return fileMember(requireFile(tree, asset.path));
  return { bytes: Buffer.from(asset.text ?? ''), mode: FILE_MODE };
}

async function zipOf(tree: Tree, archive: Archive): Promise<Uint8Array> {
  const content = await contentOf(tree, archive);
  // A zip is passed on untouched, because it may be signed, or its hash may be known elsewhere.
  if (!(content instanceof Map) && isZip(content.bytes)) return content.bytes;
  return writeZip(await membersOf(content));
}

const membersOf = async (content: Members | Packed): Promise<Members> =>
  content instanceof Map ? content : readArchive(content.name, content.bytes);

async function contentOf(tree: Tree, archive: Archive): Promise<Members | Packed> {
  if (archive.uri !== undefined) return { name: displayUrl(archive.uri), bytes: await fetchRemote(archive.uri) };
  if (archive.path === undefined) return gather(tree, archive.assets ?? {});
  const found = requireArchive(tree, archive.path);
  if (found instanceof Map) return new Map([...found].map(([name, file]) => [name, fileMember(file)]));
  return { name: archive.path, bytes: found.read() };
}

/** An archive within an archive becomes a folder of that name. The name `.` puts its files at the top. */
async function gather(tree: Tree, assets: Record<string, Asset | Archive>): Promise<Members> {
  const members: Members = new Map();
  const add = (path: string, member: Member): void => {
    if (members.has(path)) throw new UserError(`An archive has two files named ${JSON.stringify(path)}`, 'Rename one.');
    members.set(path, member);
  };
  for (const [name, asset] of Object.entries(assets)) {
    const path = insidePath(name);
    if (path === undefined || (path === '' && isAsset(asset))) {
      throw new UserError(
        `${JSON.stringify(name)} cannot name a file in an archive`,
        'Give a relative path, without "..".',
      );
    }
    if (isAsset(asset)) add(path, await assetMember(tree, asset));
    else
      for (const [inner, member] of await membersOf(await contentOf(tree, asset))) add(childPath(path, inner), member);
  }
  return members;
}
