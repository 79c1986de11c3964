// Packs a project into a bundle. The bundle's bytes depend only on its files' paths, contents and executable bits, and
// on the paths of what it leaves out, so an unchanged project has an unchanged hash.

import { sha256Of } from '../encoding/hashes.ts';
import { UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION } from '../model/formats.ts';
import { MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES, megabytes } from '../model/limits.ts';
import { ARCHIVE_PACKAGE } from '../model/written-files.ts';
import { tooManyFiles } from './directory.ts';
import { type Link, MANIFEST_NAME, type Manifest, memberName, totalSize } from './manifest.ts';
import { comparePaths, requireInside } from './paths.ts';
import { type Gaps, Selection } from './selection.ts';
import type { TreeFile } from './tree.ts';
import { FILE_MODE, fileMode, type Member, modeOf, writeZip } from './zip.ts';

const PROJECT_FILES = ['Pulumi.yaml', 'Pulumi.yml', 'Pulumi.json'];
const BIGGEST_SHOWN = 5;

export interface Bundle {
  sha256: string;
  bytes: Uint8Array;
}

export type PackedFile = Omit<TreeFile, 'sha256'>;

/** A file that is made for the bundle, and is not on the user's machine. */
export function packedText(path: string, text: string): PackedFile {
  const bytes = Buffer.from(text);
  return { path, size: bytes.length, executable: false, read: () => bytes };
}

/**
 * The provider `archive` puts each file's mode into its archives. Any other project's bundle leaves the modes out, so
 * that two checkouts give the same hash whatever their umasks.
 */
export const needsModes = (plugins: { package: string }[]): boolean =>
  plugins.some((each) => each.package === ARCHIVE_PACKAGE);

/** `named` are the files and folders that the program names. `home` is UPDRAFT_HOME. */
export async function packBundle(root: string, named: string[], home?: string, withModes = false): Promise<Bundle> {
  const selection = new Selection(root, home);
  for (const path of new Set([...PROJECT_FILES, ...named].map(requireInside))) selection.take(path);
  const { leftOut, folders } = selection.gaps();
  // Only a program in a general-purpose language can ask whether a tool's file exists. So this bundle does not list
  // such files, and they do not change its hash.
  const gaps = { leftOut: leftOut.filter(({ reason }) => reason !== 'tool'), folders };
  return packFiles([...selection.files.values()], [], { ...gaps, withModes });
}

export function packFiles(
  files: PackedFile[],
  links: Link[] = [],
  gaps?: Gaps & Pick<Manifest, 'root' | 'cwd'> & { withModes?: boolean },
  maxBytes = MAX_BUNDLE_BYTES,
): Bundle {
  checkSize(files, maxBytes);
  const manifest: Manifest = { v: FORMAT_VERSION, files: [], ...(links.length > 0 && { links: byPath(links) }) };
  if (gaps?.root) manifest.root = gaps.root;
  if (gaps?.cwd) manifest.cwd = gaps.cwd;
  if (gaps?.folders.length) manifest.folders = gaps.folders.toSorted();
  if (gaps?.leftOut.length) manifest.leftOut = byPath(gaps.leftOut);
  const members = new Map<string, Member>();
  for (const { path, executable, mode, read } of byPath(files)) {
    const bytes = read();
    const unusual = gaps?.withModes && mode !== modeOf({ executable }) ? mode : undefined;
    manifest.files.push({ path, size: bytes.length, sha256: sha256Of(bytes), executable, mode: unusual });
    members.set(memberName(path), { bytes, mode: fileMode(executable) });
  }
  members.set(MANIFEST_NAME, { bytes: Buffer.from(JSON.stringify(manifest)), mode: FILE_MODE });
  const bytes = writeZip(members);
  return { sha256: sha256Of(bytes), bytes };
}

function byPath<T extends { path: string }>(entries: T[]): T[] {
  return entries.toSorted((left, right) => comparePaths(left.path, right.path));
}

/** Checks the sizes alone, before any file is read. */
function checkSize(files: PackedFile[], maxBytes: number): void {
  if (files.length > MAX_BUNDLE_FILES) throw tooManyFiles();
  const total = totalSize(files);
  if (total <= maxBytes) return;
  const biggest = files
    .toSorted((left, right) => right.size - left.size)
    .slice(0, BIGGEST_SHOWN)
    .map((file) => `${JSON.stringify(file.path)} (${megabytes(file.size, 1)})`);
  throw new UserError(
    `The project's files come to ${megabytes(total, 1)}, and the limit is ${megabytes(maxBytes, 1)}`,
    `The biggest are ${biggest.join(', ')}. Name what the program does not need in .updraftignore.`,
  );
}
