// The plugins of a run. Every command loads this file for its options, so the work is imported when it is needed.
import type { Command } from 'commander';
import type { Pin, PluginRequirement, StatePlugin } from '../../model/pins.ts';
import type { CliContext } from '../context.ts';

export interface PluginFlags {
  pluginDir?: string | undefined;
  frozenLockfile?: boolean | undefined;
}

export const PLUGIN_DIR_OPTION = [
  '--plugin-dir <dir>',
  'take plugins only from this folder; remembered until set to ""',
] as const;

export function addPluginOptions(command: Command): Command {
  return command.option(...PLUGIN_DIR_OPTION).option('--frozen-lockfile', 'fail rather than change updraft.lock.json');
}

/** Selects, installs and locks the plugins, and uploads those that the service lacks. */
export async function preparePlugins(
  context: CliContext,
  run: { root: string; requirements: PluginRequirement[]; statePlugins: StatePlugin[] } & PluginFlags,
): Promise<Pin[]> {
  const [client, { withPlugins }, { pinProject }, { uploadPlugin }] = await Promise.all([
    context.client(),
    import('../plugins.ts'),
    import('./project.ts'),
    import('./upload.ts'),
  ]);
  return withPlugins(context, run, async (session) => {
    const mode = run.frozenLockfile ? 'frozen' : 'use';
    const plugins = await pinProject(session, { ...run, mode, platforms: [client.info.platform] });
    for (const { pin, copy } of plugins) if (copy) await uploadPlugin(client, session, pin, copy);
    return plugins.map(({ pin }) => pin);
  });
}
