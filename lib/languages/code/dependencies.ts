// The bundle of a project's installed packages, in any language: which runs need it, its limits, and sending it only
// when it has changed.
import { mkdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { totalSize } from '../../bundles/manifest.ts';
import { type PackedFile, packFiles } from '../../bundles/pack.ts';
import { replaceFile } from '../../disk/folders.ts';
import { plural } from '../../display/text.ts';
import { sha256Of } from '../../encoding/hashes.ts';
import { UserError } from '../../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion } from '../../model/formats.ts';
import { MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES, MAX_WHEELS_BYTES, megabytes } from '../../model/limits.ts';
import { Sha256Schema } from '../../model/names.ts';
import { isDynamicPackage } from '../../model/pins.ts';
import type { Packer, PackHost, ProgramNeeds } from '../roles.ts';

const LARGEST_SHOWN = 5;

const LastPackSchema = z.object({ v: FormatVersion, fingerprint: Sha256Schema, sha256: Sha256Schema });

export interface PackageFiles {
  /** How messages name the package. */
  label: string;
  files: PackedFile[];
}

/** Besides the program, a dynamic provider and a plugin in the project's own folder load its packages. */
export function loadsPackages(program: ProgramNeeds, { kind, statePlugins }: Parameters<Packer['pack']>[2]): boolean {
  if (kind === 'up' || kind === 'validate') return kind === 'up';
  return (
    statePlugins.some((each) => isDynamicPackage(each.package)) ||
    program.requirements.some(({ path }) => path !== undefined)
  );
}

/** Checks the sizes alone, before any file is read. */
export function checkLimits(packages: PackageFiles[], remedy: string, maxBytes = MAX_BUNDLE_BYTES): void {
  function check(measure: (files: PackedFile[]) => number, limit: number, spell: (amount: number) => string): void {
    const amounts = packages.map(({ label, files }) => ({ label, size: measure(files) }));
    if (totalSize(amounts) <= limit) return;
    const largest = amounts.sort((left, right) => right.size - left.size).slice(0, LARGEST_SHOWN);
    throw new UserError(
      `The project's packages come to ${spell(totalSize(amounts))}, and the limit is ${spell(limit)}`,
      `The largest are ${largest.map(({ label, size }) => `${label} (${spell(size)})`).join(', ')}. ${remedy}`,
    );
  }
  check(totalSize, maxBytes, (bytes) => megabytes(bytes, 1));
  check(
    (files) => files.length,
    MAX_BUNDLE_FILES,
    (count) => plural(count, 'file'),
  );
}

export interface Dependencies {
  /** The project's folder. */
  root: string;
  packages: PackageFiles[];
  /** A hash that changes whenever the bundle would. */
  fingerprint: string;
  /** False if a file could still change without changing the fingerprint, which is then not remembered. */
  isSettled: boolean;
}

/** Call `checkLimits` first. Returns the hash of the bundle, which the service then has. */
export async function sendPackages(
  host: PackHost,
  { root, packages, fingerprint, isSettled }: Dependencies,
): Promise<string> {
  // The cache file only saves time, so a failure to read or write it is ignored.
  const cacheFile = join(host.home, 'dependencies', `${sha256Of(root)}.json`);
  const last = await readFile(cacheFile, 'utf8')
    .then((text) => LastPackSchema.parse(JSON.parse(text)))
    .catch(() => undefined);
  if (last?.fingerprint === fingerprint && (await host.hasBundle(last.sha256))) return last.sha256;

  const files = packages.flatMap((each) => each.files);
  host.note(
    `Packing ${plural(packages.length, 'package')} (${megabytes(totalSize(files), 1)}), which is done when they change`,
  );
  const { sha256, bytes } = packFiles(files, [], undefined, MAX_WHEELS_BYTES);
  await host.uploadBundle(sha256, bytes);
  if (isSettled) {
    await mkdir(dirname(cacheFile), { recursive: true })
      .then(() => replaceFile(cacheFile, JSON.stringify({ v: FORMAT_VERSION, fingerprint, sha256 })))
      .catch(() => undefined);
  }
  return sha256;
}
