// Reads a bundle in memory. Listing and hashing use the manifest; a file is inflated only when it is read.
import { inflateRawSync } from 'node:zlib';
import { sha256Of } from '../encoding/hashes.ts';
import { UserError } from '../model/diagnostics.ts';
import { parseVersioned } from '../model/formats.ts';
import { MAX_BUNDLE_BYTES, megabytes } from '../model/limits.ts';
import { indexLeftOut } from './left-out.ts';
import { type BundledFile, type Link, MANIFEST_NAME, ManifestSchema, memberName, totalSize } from './manifest.ts';
import { comparePaths, isHousekeeping, isInPackages, leadsOut, pathFrom, pathUnder } from './paths.ts';
import type { Gaps } from './selection.ts';
import { bundledTree, type FilesWithTree } from './source-tree.ts';
import { projectFiles, type TreeFile } from './tree.ts';
import { indexZip } from './zip.ts';

export function openBundle(bytes: Uint8Array): FilesWithTree {
  const contents = bundleContents(bytes);
  if (totalSize(contents.files) > MAX_BUNDLE_BYTES) throw damaged(`It is over ${megabytes(MAX_BUNDLE_BYTES)}`);
  const [files, { leftOut }] = [contents.files.filter(({ path }) => !leadsOut(path)), contents];
  const byPath = new Map(files.map((file) => [file.path, file]));
  const own = projectFiles({
    leftOut: indexLeftOut(leftOut),
    file: (path) => byPath.get(path),
    filesUnder: (folder, options) =>
      files
        .filter(({ path }) => (folder === '' || path.startsWith(`${folder}/`)) && !isHousekeeping(path))
        .filter(({ path }) => !(options?.withoutPackages && isInPackages(pathUnder(folder, path)))),
  });
  return { ...own, tree: () => bundledTree(contents) };
}

/** The files, sorted by path. Reading a file checks it against the manifest. */
export const bundledFiles = (bundle: Uint8Array): TreeFile[] => bundleContents(bundle).files;

/** The paths start at the project's folder. In a bundle with a `root`, some of them start with `../`. */
interface Contents extends Gaps {
  root: string;
  cwd: string | undefined;
  files: TreeFile[];
  links: Link[];
}

export function bundleContents(bundle: Uint8Array): Contents {
  const members = indexZip(bundle);
  const read = (file: BundledFile): Uint8Array => {
    const bytes = inflate(members.get(memberName(file.path)), file.size);
    if (bytes && sha256Of(bytes) === file.sha256) return bytes;
    throw damaged(`${JSON.stringify(file.path)} is not as its manifest says`);
  };
  const manifest = parseVersioned(ManifestSchema, "bundle's manifest", manifestData(members));
  const { root = '', cwd, files, links = [], folders = [], leftOut = [] } = manifest;
  files.sort((left, right) => comparePaths(left.path, right.path));
  const readable = files.map((file) => ({
    ...file,
    path: pathFrom(root, file.path),
    sha256: () => file.sha256,
    read: () => read(file),
  }));
  return { root, cwd, files: readable, links, folders: folders.map((path) => pathFrom(root, path)), leftOut };
}

function manifestData(members: Map<string, Uint8Array>): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(inflate(members.get(MANIFEST_NAME), MAX_BUNDLE_BYTES)));
  } catch {
    throw damaged('It has no manifest that can be read');
  }
}

/** Returns undefined for a member that is missing, damaged or bigger than `maxBytes`. */
function inflate(deflated: Uint8Array | undefined, maxBytes: number): Uint8Array | undefined {
  try {
    return deflated && inflateRawSync(deflated, { maxOutputLength: Math.max(maxBytes, 1) });
  } catch {
    return undefined;
  }
}

const damaged = (cause: string): UserError =>
  new UserError("The project's bundle is damaged", `${cause}. Pack it again with the updraft CLI.`);
