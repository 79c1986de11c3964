// Chooses which plugins become layers of the worker, and lays out their folders.
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { CliContext } from '../../lib/cli/context.ts';
import { withPlugins } from '../../lib/cli/plugins.ts';
import { statIfPresent } from '../../lib/disk/folders.ts';
import { readLock } from '../../lib/languages/project/lock-file.ts';
import { UserError } from '../../lib/model/diagnostics.ts';
import { LAMBDA_MAX_LAYERS, LAMBDA_UNZIPPED_BYTES } from '../../lib/model/limits.ts';
import { localPackageName } from '../../lib/model/names.ts';
import type { Pin } from '../../lib/model/pins.ts';
import { contentAt, layOutLayer, type PluginContent, sizeOf } from '../../lib/plugins/artifact.ts';
import { formatLock, LOCK_FILE, type Lock } from '../../lib/plugins/lock.ts';
import { mapCollectingErrors, mergeNeeds } from '../../lib/plugins/needs.ts';
import { pinPlugin } from '../../lib/plugins/pinning.ts';
import { pinOf } from '../../lib/plugins/workspace.ts';
import type { Layer } from '../functions.ts';
import { SERVICE_PLATFORM } from '../options.ts';

export interface LayerChoice {
  /** The path of a lock file. If it is absent the current layers are kept, and if it is empty they are removed. */
  layers?: string;
  kept: Lock;
  pluginDir?: string;
}

/** Takes the smallest plugins first, so that as many as possible fit beside the function's own `codeBytes`. */
export function fitLayers<T extends { bytes: number }>(candidates: T[], codeBytes: number): T[] {
  let total = codeBytes;
  return candidates
    .toSorted((a, b) => a.bytes - b.bytes)
    .slice(0, LAMBDA_MAX_LAYERS)
    .filter(({ bytes }) => {
      total += bytes;
      return total <= LAMBDA_UNZIPPED_BYTES;
    });
}

export async function chooseLayers(
  context: CliContext,
  choice: LayerChoice,
  scratch: string,
): Promise<{ lock: Lock; layers: Layer[] }> {
  const plugins = await findPlugins(context, choice, scratch);
  const candidates = await Promise.all(plugins.map(async (each) => ({ ...each, bytes: await sizeOf(each.content) })));
  // Both of these functions get the layers, so the larger one decides how much room there is.
  const codeBytes = ['worker', 'program'].map((name) =>
    contentAt(context.entryPoint(`functions/${name}`)).then(sizeOf),
  );
  const fitting = fitLayers(candidates, Math.max(...(await Promise.all(codeBytes))));
  const chosen: { lock: Lock; layers: Layer[] } = { lock: {}, layers: [] };
  for (const plugin of candidates) {
    const { pin, sha256 } = plugin;
    const description = `${localPackageName(pin.package)} ${pin.version}`;
    if (!fitting.includes(plugin)) {
      const limits = `Lambda allows ${LAMBDA_MAX_LAYERS} layers and ${LAMBDA_UNZIPPED_BYTES / 2 ** 20} MB in all.`;
      context.output.warn(`${description} does not fit in a layer`, `${limits} Workers take it from the plugin store.`);
      continue;
    }
    const directory = join(scratch, 'layers', pin.package);
    await layOutLayer(plugin, directory);
    chosen.layers.push({ id: sha256.slice(0, 16), description, directory });
    const { source, version } = pin;
    chosen.lock[pin.package] = { source, version, sha256: { [SERVICE_PLATFORM]: sha256 }, archives: {} };
  }
  return chosen;
}

async function findPlugins(context: CliContext, choice: LayerChoice, scratch: string): Promise<LockedPlugin[]> {
  const { layers, kept, pluginDir } = choice;
  const where = { platform: SERVICE_PLATFORM, pluginDir };
  if (layers) return lockedPlugins(context, { ...where, lockFile: resolve(context.cwd, layers) });
  if (layers === '' || Object.keys(kept).length === 0) return [];
  const lockFile = join(scratch, LOCK_FILE);
  await writeFile(lockFile, formatLock(kept));
  return lockedPlugins(context, { ...where, lockFile }).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    const summary = 'An upgrade keeps the layers, so it needs their plugins';
    const detail = 'Name a folder that has them with --plugin-dir, or drop the layers with --layers "".';
    throw new UserError([...error.diagnostics, { severity: 'error', summary, detail }]);
  });
}

interface LockedPlugin {
  pin: Pin;
  sha256: string;
  content: PluginContent;
}

/** Installs what is missing, and checks every plugin against the lock file, which it never changes. */
async function lockedPlugins(
  context: CliContext,
  options: { lockFile: string; platform: string; pluginDir?: string | undefined },
): Promise<LockedPlugin[]> {
  const { lockFile, platform, pluginDir } = options;
  if (!(await statIfPresent(lockFile))) {
    throw new UserError(`There is no lock file ${lockFile}`, 'Run `updraft plugin install` in a project to make one.');
  }
  const lock = await readLock(lockFile);
  const requirements = Object.keys(lock).map((name) => ({ package: name }));
  return withPlugins(context, { pluginDir }, async (workspace) =>
    mapCollectingErrors(await mergeNeeds({ requirements, statePlugins: [], lock }), async (need) => {
      const { entry, copy } = await pinPlugin(
        need,
        lock[need.package],
        await workspace.pinOptions(need, 'frozen', [platform]),
      );
      return { pin: pinOf(need.package, entry), sha256: copy.sha256, content: copy.content };
    }),
  );
}
