// Makes the bundle of a project's installed packages. Packing is slow, so the files are read and compressed only when
// one of them may have changed.
import { mkdir, readFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { z } from 'zod';
import { totalSize } from '../../../bundles/manifest.ts';
import { packFiles } from '../../../bundles/pack.ts';
import { replaceFile } from '../../../disk/folders.ts';
import { plural } from '../../../display/text.ts';
import { sha256Of } from '../../../encoding/hashes.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion } from '../../../model/formats.ts';
import { MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES, megabytes } from '../../../model/limits.ts';
import { Sha256Schema } from '../../../model/names.ts';
import type { PackHost } from '../../roles.ts';
import { type InstalledFile, labelOf, type Package } from './packages.ts';
import type { Survey } from './survey.ts';

/** These files are left out of packages, because the service checks no types and reads no manuals. */
const UNUSED = /\.(d\.[cm]?ts|[cm]?[jt]s\.map|tsbuildinfo)$|(^|\/)(readme|changelog|history)\.md$/i;
const LARGEST_SHOWN = 5;
/**
 * The coarsest timestamp of any file system. A second write within one tick would leave a file's times unchanged, so
 * the fingerprint of a file that changed so recently is not remembered.
 */
const CLOCK_TICK_MS = 2000;

const LastPackSchema = z.object({ v: FormatVersion, fingerprint: Sha256Schema, sha256: Sha256Schema });

export type Contents = Map<Package, InstalledFile[]>;

/**
 * Gives the packages that the SDK may put into a Lambda function that it makes from a closure. No file is left out of
 * these, because the function's hash would then differ from the one that Pulumi gives it.
 */
function deployable({ program, packages, sources }: Survey): Set<Package> {
  const named = (from: Package, names: string[]): Package[] => names.flatMap((name) => from.needs.get(name) ?? []);
  const reached = new Set(named(program, program.file.dependencies));
  const whole = new Set(packages.filter(({ name }) => sources.packagesAsFiles.has(name)));
  for (const each of reached) {
    const { pulumi, dependencies } = each.file;
    const isPulumis = pulumi !== undefined || each.name.startsWith('@pulumi');
    if (!isPulumis) whole.add(each);
    for (const next of named(each, isPulumis ? (pulumi?.runtimeDependencies ?? []) : dependencies)) reached.add(next);
  }
  return whole;
}

/** Chooses the files to send, and checks the limits from their sizes before any file is read. */
export function chooseContents(survey: Survey, places: Map<Package, string>): Contents {
  const whole = deployable(survey);
  const contents: Contents = new Map();
  for (const [each, place] of places) {
    if (each.kind !== 'installed') continue;
    const files = survey.finder.filesOf(each).filter(({ path }) => whole.has(each) || !UNUSED.test(path));
    contents.set(
      each,
      files.map((file) => ({ ...file, path: posix.join(place, file.path) })),
    );
  }
  checkLimit(contents, totalSize, MAX_BUNDLE_BYTES, (bytes) => megabytes(bytes, 1));
  checkLimit(
    contents,
    (files) => files.length,
    MAX_BUNDLE_FILES,
    (count) => plural(count, 'file'),
  );
  return contents;
}

function checkLimit(
  contents: Contents,
  measure: (files: InstalledFile[]) => number,
  limit: number,
  spell: (amount: number) => string,
): void {
  const amounts = [...contents].map(([each, files]) => ({ each, size: measure(files) }));
  if (totalSize(amounts) <= limit) return;
  const largest = amounts.sort((left, right) => right.size - left.size).slice(0, LARGEST_SHOWN);
  throw new UserError(
    `The project's packages come to ${spell(totalSize(amounts))}, and the limit is ${spell(limit)}`,
    `The largest are ${largest.map(({ each, size }) => `${labelOf(each)} (${spell(size)})`).join(', ')}. ` +
      'Move what the program does not load to devDependencies, or name it in .updraftignore as node_modules/NAME.',
  );
}

/** Returns the hash of the bundle, which the service then has. `listedAtMs` is a time before any file was looked at. */
export async function sendDependencies(
  host: PackHost,
  { root, contents, listedAtMs }: { root: string; contents: Contents; listedAtMs: number },
): Promise<string> {
  const files = [...contents.values()].flat();
  // The list is sorted, because an edit of the program's imports changes the order in which packages are met.
  const fingerprint = sha256Of(
    JSON.stringify(files.map(({ path, location, stamp }) => [path, location, stamp]).sort()),
  );
  // The cache file only saves time, so a failure to read or write it is ignored.
  const cacheFile = join(host.home, 'dependencies', `${sha256Of(root)}.json`);
  const last = await readFile(cacheFile, 'utf8')
    .then((text) => LastPackSchema.parse(JSON.parse(text)))
    .catch(() => undefined);
  if (last?.fingerprint === fingerprint && (await host.hasBundle(last.sha256))) return last.sha256;

  host.note(
    `Packing ${plural(contents.size, 'package')} (${megabytes(totalSize(files), 1)}), which is done when they change`,
  );
  const { sha256, bytes } = packFiles(files);
  await host.uploadBundle(sha256, bytes);
  if (files.every(({ changedAtMs }) => listedAtMs - changedAtMs > CLOCK_TICK_MS)) {
    await mkdir(dirname(cacheFile), { recursive: true })
      .then(() => replaceFile(cacheFile, JSON.stringify({ v: FORMAT_VERSION, fingerprint, sha256 })))
      .catch(() => undefined);
  }
  return sha256;
}
