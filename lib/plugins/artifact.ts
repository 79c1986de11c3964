// What a pin's SHA-256 names, and the two forms in which that content reaches a worker: a layer's
// folder and an object in the plugin store.
//
// A plugin is a set of files. Licence, readme and changelog are left out, so a release's zip and its
// bare binary are the same plugin. One file has its own SHA-256, as `sha256sum` prints it. Several have
// the SHA-256 of a manifest: the JSON list of `[path, sha256]` pairs, sorted by path.
// Changing any of this would break every lock file. A store object is a gzip tar of those files, in pieces (pieces.ts).

import { createHash } from 'node:crypto';
import { constants, createReadStream, createWriteStream } from 'node:fs';
import { chmod, copyFile, mkdir, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pLimit from 'p-limit';
import { Header, Pax } from 'tar';
import { asWriteError } from '../disk/files.ts';
import { namesIn, statIfPresent } from '../disk/folders.ts';
import { sha256Of } from '../encoding/hashes.ts';
import { tapped } from '../encoding/streams.ts';
import { UserError } from '../model/diagnostics.ts';
import { localPackageName } from '../model/names.ts';
import type { Pin } from '../model/pins.ts';
import { FOLDERS } from '../model/topology.ts';
import { type HashFile, hashFile } from './file-hashes.ts';
import { gzipInPieces, PIECE_BYTES } from './pieces.ts';

export interface PluginContent {
  directory: string;
  /** Paths relative to `directory`, separated by `/`, and sorted. */
  files: string[];
}

const PAPERWORK = /^(licen[cs]e|readme|changelog|notice|copying)(\.(md|txt))?$/i;
const ENTRY_POINT = /^(terraform-provider|pulumi-resource)-[^/]+$/;

/** The plugin's folder under /opt, which is also its folder in the layer's zip. */
export const layerPath = (sha256: string): string => `updraft-plugins/${sha256}`;

export const storeKey = (sha256: string): string => FOLDERS.plugins + sha256;

async function filesUnder(directory: string, prefix: string, ancestors: string[]): Promise<string[]> {
  const real = await realpath(directory);
  if (ancestors.includes(real)) return [];
  const files: string[] = [];
  const names = await namesIn(directory);
  const entries = await Promise.all(names.map((name) => statIfPresent(join(directory, name))));
  for (const [index, name] of names.entries()) {
    const entry = entries[index];
    if (entry?.isDirectory()) {
      files.push(...(await filesUnder(join(directory, name), `${prefix}${name}/`, [...ancestors, real])));
    } else if (entry?.isFile()) {
      files.push(prefix + name);
    }
  }
  return files;
}

/** Every file at any depth, sorted. Links are followed. */
export const filesIn = async (directory: string): Promise<string[]> => (await filesUnder(directory, '', [])).sort();

const matters = (file: string): boolean => !PAPERWORK.test(file) && basename(file) !== '.DS_Store';

/** The content of the plugin at this path, which is a file or a folder. It has no files if nothing is there. */
export async function contentAt(path: string): Promise<PluginContent> {
  const entry = await statIfPresent(path);
  if (entry?.isFile()) return { directory: dirname(path), files: [basename(path)] };
  return { directory: path, files: entry ? (await filesIn(path)).filter(matters) : [] };
}

export async function hashContent(content: PluginContent, hash: HashFile = hashFile): Promise<string> {
  const manifest: [path: string, sha256: string][] = [];
  for (const file of content.files) manifest.push([file, await hash(join(content.directory, file))]);
  const [only, second] = manifest;
  return only && !second ? only[1] : sha256Of(JSON.stringify(manifest));
}

export function pluginChanged(
  pin: Pick<Pin, 'package' | 'version'>,
  found: { where: string; expected: string; actual: string },
  remedy: string,
): UserError {
  return new UserError(
    `The ${localPackageName(pin.package)} ${pin.version} plugin has changed since it was pinned`,
    `${found.where} has SHA-256 ${found.actual}, and the pin says ${found.expected}. It was not run. ${remedy}`,
  );
}

/** Gives a copy of a plugin the modes that any user needs to run it. */
export async function makeRunnable(content: PluginContent): Promise<void> {
  await pLimit(16).map(content.files, async (file) => {
    const path = join(content.directory, file);
    const executable = content.files.length === 1 || ENTRY_POINT.test(file) || (await stat(path)).mode & 0o100;
    await chmod(path, executable ? 0o755 : 0o644);
  });
}

/** Copies a plugin into `directory` as plain files, never links. */
export async function copyContent(content: PluginContent, directory: string): Promise<PluginContent> {
  for (const file of content.files) {
    await mkdir(dirname(join(directory, file)), { recursive: true });
    await copyFile(join(content.directory, file), join(directory, file), constants.COPYFILE_FICLONE);
  }
  const copy = { directory, files: content.files };
  await makeRunnable(copy);
  return copy;
}

/** Lays a pinned plugin out in `layer`, the folder that Lambda unpacks at /opt. Returns its size in bytes. */
export async function layOutLayer(
  plugin: { pin: Pick<Pin, 'package' | 'version'>; sha256: string; content: PluginContent },
  layer: string,
): Promise<number> {
  const copy = await copyContent(plugin.content, join(layer, layerPath(plugin.sha256)));
  const actual = await hashContent(copy);
  if (actual !== plugin.sha256) {
    const found = { where: plugin.content.directory, expected: plugin.sha256, actual };
    throw pluginChanged(plugin.pin, found, 'Put the pinned files back.');
  }
  return sizeOf(copy);
}

export async function sizeOf(content: PluginContent): Promise<number> {
  let bytes = 0;
  for (const file of content.files) bytes += (await stat(join(content.directory, file))).size;
  return bytes;
}

const TAR_BLOCK = 512;

// We write the tar ourselves because the library's packer stalls on files with several hard links, which package
// managers leave everywhere.
async function* tarOf({ directory, files }: PluginContent): AsyncIterable<Uint8Array> {
  for (const path of files) {
    const { size, mode } = await stat(join(directory, path));
    const header = new Header({ type: 'File', path, size, mode: mode & 0o777, mtime: new Date(0) });
    const block = Buffer.alloc(TAR_BLOCK);
    if (header.encode(block)) yield new Pax({ path, size }).encode();
    yield block;
    yield* createReadStream(join(directory, path), { highWaterMark: Math.min(size + 1, PIECE_BYTES) });
    yield Buffer.alloc((TAR_BLOCK - (size % TAR_BLOCK)) % TAR_BLOCK);
  }
  yield Buffer.alloc(2 * TAR_BLOCK);
}

/**
 * Writes the plugin's store object to a file, and returns that file's hash and size. `onProgress` is told how many
 * bytes have been read.
 */
export async function packContent(
  content: PluginContent,
  file: string,
  onProgress?: (bytes: number) => void,
): Promise<{ sha256: string; bytes: number }> {
  const hash = createHash('sha256');
  let [read, bytes] = [0, 0];
  const tar = tapped(tarOf(content), (chunk) => {
    read += chunk.length;
    onProgress?.(read);
  });
  const object = tapped(gzipInPieces(tar), (piece) => {
    hash.update(piece);
    bytes += piece.length;
  });
  await pipeline(object, createWriteStream(file, { highWaterMark: PIECE_BYTES })).catch((error) => {
    throw error.syscall === 'write' ? asWriteError(file, error) : error;
  });
  return { sha256: hash.digest('hex'), bytes };
}
