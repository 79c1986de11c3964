// `updraft plugin rm` and `prune`. Both touch only this machine's cache, never a plugin directory or the service.

import { lockPath, readLock } from '../../../languages/project/lock-file.ts';
import { UserError } from '../../../model/diagnostics.ts';
import type { Installed } from '../../../plugins/cache.ts';
import { displayName, isSamePlugin, onAnyHost, parseProviderName } from '../../../plugins/names.ts';
import { copiesServing, isLocked, type PluginWorkspace } from '../../../plugins/workspace.ts';
import type { CliContext } from '../../context.ts';
import { withPlugins } from '../../plugins.ts';
import { confirm } from '../../prompt.ts';
import { fetchStacks } from '../../stacks.ts';
import { type PluginWords, parseWords } from './argument.ts';

export interface RemoveFlags {
  all?: boolean;
  yes?: boolean;
  dryRun?: boolean;
}

const labelOf = ({ plugin, version, platform }: Installed): string =>
  `${displayName(onAnyHost(plugin))} ${version} for ${platform}`;

async function remove(
  context: CliContext,
  { cache }: PluginWorkspace,
  unwanted: Installed[],
  flags: RemoveFlags,
): Promise<void> {
  if (flags.dryRun) return context.output.print(unwanted.map((each) => `Would remove ${labelOf(each)}`).join('\n'));
  if (context.interactive && !flags.yes) {
    context.output.note(unwanted.map(labelOf).join('\n'));
    if (!(await confirm(context, 'Remove these?'))) throw new UserError('Nothing was removed');
  }
  for (const each of unwanted) {
    await cache.remove(each.folder);
    context.output.print(`Removed ${labelOf(each)}`);
  }
}

function isNamed({ plugin, version }: Installed, { pulumi, name, constraint }: PluginWords): boolean {
  if ((pulumi && plugin.kind !== 'pulumi') || constraint?.allows(version) === false) return false;
  if (name === undefined) return true;
  return name.includes('/') ? isSamePlugin(parseProviderName(name), plugin) : plugin.name === name;
}

export async function removePlugins(context: CliContext, args: string[], flags: RemoveFlags): Promise<void> {
  const words = parseWords(args);
  if (args.length === 0 && !flags.all) throw new UserError('Name the plugin to remove, or pass --all');
  await withPlugins(context, { pluginDir: '' }, async (workspace) => {
    const unwanted = (await workspace.cache.list()).filter((each) => isNamed(each, words));
    if (unwanted.length > 0) return remove(context, workspace, unwanted, flags);
    if (args.length === 0) return context.output.note('No plugin is installed.');
    throw new UserError(
      `No installed plugin matches ${JSON.stringify(args.join(' '))}`,
      '`updraft plugin ls` lists them. One in a plugin directory or a mirror is yours to delete.',
    );
  });
}

export async function prunePlugins(context: CliContext, flags: RemoveFlags): Promise<void> {
  const root = (await context.findProject())?.root;
  const lock = root ? await readLock(lockPath(root)) : {};
  const states = (await fetchStacks(await context.client(), {})).flatMap((stack) => stack.state?.plugins ?? []);
  await withPlugins(context, { pluginDir: '' }, async (workspace) => {
    const installed = await workspace.cache.list();
    const needed = new Set(states.flatMap((state) => copiesServing(state, installed)));
    const unwanted = installed.filter((each) => !needed.has(each) && !isLocked(lock, each));
    if (unwanted.length > 0) return remove(context, workspace, unwanted, flags);
    context.output.note('There is nothing to prune.');
  });
}
