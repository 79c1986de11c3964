// `updraft plugin rm` and `prune`. Both touch only this machine's cache, never a plugin directory or the service.

import { lockPath, readLock } from '../../../languages/project/lock-file.ts';
import { UserError } from '../../../model/diagnostics.ts';
import type { StatePlugin } from '../../../model/pins.ts';
import type { Installed } from '../../../plugins/cache.ts';
import { displayName, isSamePlugin, nameOf, onAnyHost, parseProviderName } from '../../../plugins/names.ts';
import { isOlder, newestFirst, parseVersion } from '../../../plugins/versions.ts';
import type { CliContext } from '../../context.ts';
import { listStacks } from '../../plugins/stacks.ts';
import { type PluginSession, withPlugins } from '../../plugins.ts';
import { confirm } from '../../prompt.ts';
import { type PluginWords, parseWords } from './argument.ts';
import { isLocked } from './list.ts';

export interface RemoveFlags {
  all?: boolean;
  yes?: boolean;
  dryRun?: boolean;
}

const labelOf = ({ plugin, version, platform }: Installed): string =>
  `${displayName(onAnyHost(plugin))} ${version} for ${platform}`;

async function remove(
  context: CliContext,
  { cache }: PluginSession,
  doomed: Installed[],
  flags: RemoveFlags,
): Promise<void> {
  if (flags.dryRun) return context.output.print(doomed.map((each) => `Would remove ${labelOf(each)}`).join('\n'));
  if (context.interactive && !flags.yes) {
    context.output.note(doomed.map(labelOf).join('\n'));
    if (!(await confirm(context, 'Remove these?'))) throw new UserError('Nothing was removed');
  }
  for (const each of doomed) {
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
  await withPlugins(context, { pluginDir: '' }, async (session) => {
    const doomed = (await session.cache.list()).filter((each) => isNamed(each, words));
    if (doomed.length > 0) return remove(context, session, doomed, flags);
    if (args.length === 0) return context.output.note('No plugin is installed.');
    throw new UserError(
      `No installed plugin matches ${JSON.stringify(args.join(' '))}`,
      '`updraft plugin ls` lists them. One in a plugin directory or a mirror is yours to delete.',
    );
  });
}

/** The state's own version, or failing that the next one up, which is what would be chosen in its place. */
function servingState(state: StatePlugin, installed: Installed[]): Installed[] {
  const name = onAnyHost(nameOf(state.package, state.source));
  const copies = installed.filter((each) => isSamePlugin(name, each.plugin));
  const floor = parseVersion(state.version ?? '');
  if (!floor) return copies;
  const nearest = newestFirst(copies.map((each) => each.version)).findLast((version) => !isOlder(version, floor));
  return copies.filter((each) => each.version === nearest || each.version === floor);
}

export async function prunePlugins(context: CliContext, flags: RemoveFlags): Promise<void> {
  const root = (await context.findProject())?.root;
  const lock = root ? await readLock(lockPath(root)) : {};
  const states = (await listStacks(await context.client())).flatMap((stack) => stack.state?.plugins ?? []);
  await withPlugins(context, { pluginDir: '' }, async (session) => {
    const installed = await session.cache.list();
    const needed = new Set(states.flatMap((state) => servingState(state, installed)));
    const doomed = installed.filter((each) => !needed.has(each) && !isLocked(lock, each));
    if (doomed.length > 0) return remove(context, session, doomed, flags);
    context.output.note('There is nothing to prune.');
  });
}
