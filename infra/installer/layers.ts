// Chooses which plugins become layers of the worker, and lays out their folders.
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { CliContext } from '../../lib/cli/context.ts';
import { UserError } from '../../lib/model/diagnostics.ts';
import { LAMBDA_MAX_LAYERS, LAMBDA_UNZIPPED_BYTES } from '../../lib/model/limits.ts';
import { localPackageName } from '../../lib/model/names.ts';
import { contentAt, layOutLayer, sizeOf } from '../../lib/plugins/artifact.ts';
import { formatLock, LOCK_FILE, type Lock } from '../../lib/plugins/lock.ts';
import type { Layer } from '../functions.ts';
import { SERVICE_PLATFORM } from '../options.ts';
import { lockedPlugins } from './locked-plugins.ts';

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

async function findPlugins(
  context: CliContext,
  choice: LayerChoice,
  scratch: string,
): ReturnType<typeof lockedPlugins> {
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
