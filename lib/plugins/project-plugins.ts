// Pins a project's own plugin. The plugin travels in the bundle, whose hash fixes it, so it is not in the lock file.
import { readFile } from 'node:fs/promises';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { statIfPresent } from '../disk/folders.ts';
import { UserError } from '../model/diagnostics.ts';
import { hasVersions, type Pin } from '../model/pins.ts';
import { chooseVersion, exactVersion, isRequested, missingError } from './choose-version.ts';
import { entryPointIn } from './entry-point.ts';
import { sourceOf } from './names.ts';
import { errorAt, type Need } from './needs.ts';
import { parseVersion } from './versions.ts';

interface Build {
  path: string;
  version: string | undefined;
}

async function buildIn(root: string, need: Need, folder: Build): Promise<Build> {
  const directory = resolve(root, folder.path);
  const path = relative(root, directory) || '.';
  const label = `the project's plugin ${need.package} (${folder.path})`;
  if (isAbsolute(path) || path.split('/')[0] === '..') {
    const remedy = 'Workers get only the project. Move the plugin into it, or put it in a --plugin-dir.';
    throw errorAt(need.range, `The folder of ${label} is outside the project`, remedy);
  }
  if (!(await statIfPresent(directory))?.isDirectory()) throw errorAt(need.range, `There is no folder for ${label}`);
  const entry = await entryPointIn(directory, need.package, label).catch((error: unknown) => {
    const [fault] = error instanceof UserError ? error.diagnostics : [];
    throw fault ? errorAt(need.range, fault.summary, fault.detail) : error;
  });
  const packaged = await readFile(join(directory, 'package.json'))
    .then((bytes) => parseVersion(JSON.parse(new TextDecoder().decode(bytes)).version))
    .catch(() => undefined);
  return { path, version: folder.version ?? packaged ?? parseVersion(entry.version ?? '') };
}

/**
 * The state sets no minimum version here: the version numbers are the project's own, and reverting a commit must stay
 * possible.
 */
export async function pinOwnPlugin(root: string, need: Need): Promise<Pin> {
  const builds = await Promise.all(need.folders.map((folder) => buildIn(root, need, folder)));
  const versions = builds.flatMap((build) => build.version ?? []);
  const anyState = { ...need, floor: undefined };
  const chosen = chooseVersion(anyState, versions);
  // A program that names a folder accepts the version in it, even if that is a pre-release.
  const build =
    builds.find(({ version }) => chosen !== undefined && version === chosen) ??
    builds.find(({ version }) => version === undefined || isRequested(need, version));
  if (!build) {
    const place = `the project's ${builds.map(({ path }) => path).join(' and ')}`;
    throw missingError(anyState, { place, versions, remedy: 'Ask for a version that the project has.' });
  }
  return {
    package: need.package,
    source: sourceOf(need.plugin),
    version: build.version ?? exactVersion(need) ?? '0.0.0',
    ...(hasVersions(need.package) && { versioned: true }),
    artifact: { kind: 'bundle', path: build.path },
  };
}
