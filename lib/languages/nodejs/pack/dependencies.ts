// Makes the bundle of a project's installed packages. Packing is slow, so the files are read and compressed only when
// one of them may have changed.
import { posix } from 'node:path';
import { sha256Of } from '../../../encoding/hashes.ts';
import { checkLimits, type PackageFiles, sendPackages } from '../../code/dependencies.ts';
import type { PackHost } from '../../roles.ts';
import { type InstalledFile, labelOf, type Package } from './packages.ts';
import type { Survey } from './survey.ts';

/** These files are left out of packages, because the service checks no types and reads no manuals. */
const UNUSED = /\.(d\.[cm]?ts|[cm]?[jt]s\.map|tsbuildinfo)$|(^|\/)(readme|changelog|history)\.md$/i;
/**
 * The coarsest timestamp of any file system. A second write within one tick would leave a file's times unchanged, so
 * the fingerprint of a file that changed so recently is not remembered.
 */
const CLOCK_TICK_MS = 2000;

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
  checkLimits(
    labelled(contents),
    'Move what the program does not load to devDependencies, or name it in .updraftignore as node_modules/NAME.',
  );
  return contents;
}

const labelled = (contents: Contents): PackageFiles[] =>
  [...contents].map(([each, files]) => ({ label: labelOf(each), files }));

/** Returns the hash of the bundle, which the service then has. `listedAtMs` is a time before any file was looked at. */
export function sendDependencies(
  host: PackHost,
  { root, contents, listedAtMs }: { root: string; contents: Contents; listedAtMs: number },
): Promise<string> {
  const files = [...contents.values()].flat();
  // The list is sorted, because an edit of the program's imports changes the order in which packages are met.
  const fingerprint = sha256Of(
    JSON.stringify(files.map(({ path, location, stamp }) => [path, location, stamp]).sort()),
  );
  const isSettled = files.every(({ changedAtMs }) => listedAtMs - changedAtMs > CLOCK_TICK_MS);
  return sendPackages(host, { root, packages: labelled(contents), fingerprint, isSettled });
}
