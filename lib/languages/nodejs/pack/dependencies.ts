// The bundle of a project's installed packages. It is read and compressed only when a file in it may have changed.
import { mkdir, readFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { z } from 'zod';
import { totalSize } from '../../../bundles/manifest.ts';
import { packFiles } from '../../../bundles/pack.ts';
import { sha256Of } from '../../../bundles/zip.ts';
import type { Client } from '../../../client/client.ts';
import { plural } from '../../../display/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion } from '../../../model/formats.ts';
import { MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES } from '../../../model/limits.ts';
import { Sha256Schema } from '../../../model/names.ts';
import { megabytes } from '../../../model/sizes.ts';
import { replaceFile } from '../../../plugins/disk.ts';
import type { InstalledFile } from './installed.ts';
import { labelOf, type Package } from './packages.ts';
import type { Survey } from './survey.ts';

/** The service checks no types and reads no manuals. */
const UNUSED = /\.(d\.[cm]?ts|[cm]?[jt]s\.map|tsbuildinfo)$|(^|\/)(readme|changelog|history)\.md$/i;
const LARGEST_SHOWN = 5;
/** The coarsest clock of any file system. A second write within one tick would leave the times as they were. */
const CLOCK_TICK_MS = 2000;

const NoteSchema = z.object({ v: FormatVersion, fingerprint: Sha256Schema, sha256: Sha256Schema });

export type Contents = Map<Package, InstalledFile[]>;

/** Those that the SDK puts in a Lambda function made of a closure. They stay whole, or its hash would change. */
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

/** From sizes alone: nothing is read yet. */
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

export interface Destination {
  client: Pick<Client, 'has' | 'upload'>;
  /** UPDRAFT_HOME. */
  home: string;
  note(text: string): void;
}

/** Returns the hash of the bundle, which the service then has. `listedAtMs` is from before any file was looked at. */
export async function sendDependencies(
  { client, home, note }: Destination,
  { root, contents, listedAtMs }: { root: string; contents: Contents; listedAtMs: number },
): Promise<string> {
  const files = [...contents.values()].flat();
  // An edit of the program's imports changes the order in which packages are met.
  const fingerprint = sha256Of(
    JSON.stringify(files.map(({ path, location, stamp }) => [path, location, stamp]).sort()),
  );
  // The note only saves time, so its faults are ignored.
  const noteFile = join(home, 'dependencies', `${sha256Of(root)}.json`);
  const last = await readFile(noteFile, 'utf8')
    .then((text) => NoteSchema.parse(JSON.parse(text)))
    .catch(() => undefined);
  if (last?.fingerprint === fingerprint && (await client.has('bundle', last.sha256))) return last.sha256;

  note(
    `Packing ${plural(contents.size, 'package')} (${megabytes(totalSize(files), 1)}), which is done when they change`,
  );
  const { sha256, bytes } = packFiles(files);
  await client.upload('bundle', sha256, bytes);
  if (files.every(({ changedAtMs }) => listedAtMs - changedAtMs > CLOCK_TICK_MS)) {
    await mkdir(dirname(noteFile), { recursive: true })
      .then(() => replaceFile(noteFile, JSON.stringify({ v: FORMAT_VERSION, fingerprint, sha256 })))
      .catch(() => undefined);
  }
  return sha256;
}
