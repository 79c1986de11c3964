// `updraft plugin ls`.
import semver from 'semver';
import { table } from '../../../display/terminal/text.ts';
import { compareText } from '../../../display/text.ts';
import { lockPath, readLock } from '../../../languages/project/lock-file.ts';
import { decimalMegabytes } from '../../../model/limits.ts';
import { contentAt, sizeOf } from '../../../plugins/artifact.ts';
import { filesOf } from '../../../plugins/cache.ts';
import { DEFAULT_REGISTRY, type PluginName, sourceOf } from '../../../plugins/names.ts';
import type { FolderEntry } from '../../../plugins/sources/layouts.ts';
import { isLocked, type PluginWorkspace } from '../../../plugins/workspace.ts';
import type { CliContext } from '../../context.ts';
import { withPlugins } from '../../plugins.ts';

interface Listed {
  plugin: PluginName;
  version: string;
  platform: string;
  path: string;
}

function pluginOf({ kind, name, host = DEFAULT_REGISTRY, namespace = 'hashicorp' }: FolderEntry): PluginName {
  return kind === 'pulumi' ? { kind, name, downloadUrl: undefined } : { kind, name, host, namespace, anyHost: false };
}

async function available({ sources, cache }: PluginWorkspace): Promise<Listed[]> {
  const inFolder = (await sources.folder?.all()) ?? [];
  const installed = sources.pluginDir ? [] : (await cache.list()).filter((each) => !each.borrowed);
  return [
    ...inFolder.map((found) => ({ ...found, plugin: pluginOf(found), platform: found.platform ?? 'any' })),
    ...installed.map((each) => ({ ...each, path: filesOf(each.folder) })),
  ].sort((a, b) => compareText(a.plugin.name, b.plugin.name) || semver.rcompare(a.version, b.version));
}

export async function listPlugins(context: CliContext, flags: { json?: boolean; pluginDir?: string }): Promise<void> {
  const root = (await context.findProject())?.root;
  const lock = root ? await readLock(lockPath(root)) : {};
  const listed = await withPlugins(context, { root, pluginDir: flags.pluginDir }, available);
  const plugins = await Promise.all(
    listed.map(async (each) => ({
      name: each.plugin.name,
      protocol: each.plugin.kind,
      source: sourceOf(each.plugin),
      version: each.version,
      platform: each.platform,
      size: await sizeOf(await contentAt(each.path)),
      pinned: isLocked(lock, each),
      path: each.path,
    })),
  );
  if (flags.json) return context.output.printJson(plugins);
  if (plugins.length === 0) return context.output.note('No plugin is installed.');
  const rows = plugins.map(({ name, version, platform, size, pinned, source }) => [
    name,
    version,
    platform,
    decimalMegabytes(size),
    pinned ? 'yes' : '',
    source,
  ]);
  context.output.printRendered(table([['NAME', 'VERSION', 'PLATFORM', 'SIZE', 'PINNED', 'SOURCE'], ...rows]));
}
