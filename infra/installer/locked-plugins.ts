// A lock file's plugins, for laying out as layers.

import type { CliContext } from '../../lib/cli/context.ts';
import { withPlugins } from '../../lib/cli/plugins.ts';
import { readLock } from '../../lib/languages/project/lock-file.ts';
import { UserError } from '../../lib/model/diagnostics.ts';
import type { Pin } from '../../lib/model/pins.ts';
import type { PluginContent } from '../../lib/plugins/artifact.ts';
import { statIfPresent } from '../../lib/plugins/disk.ts';
import { gathering, mergeNeeds } from '../../lib/plugins/needs.ts';
import { pinPlugin } from '../../lib/plugins/pinning.ts';
import { pinOf } from '../../lib/plugins/workspace.ts';

export interface LockedPlugin {
  pin: Pin;
  sha256: string;
  content: PluginContent;
}

/** Installs what is missing, and checks every plugin against the lock file, which it never changes. */
export async function lockedPlugins(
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
    gathering(await mergeNeeds({ requirements, statePlugins: [], lock }), async (need) => {
      const { entry, copy } = await pinPlugin(
        need,
        lock[need.package],
        await workspace.pinOptions(need, 'frozen', [platform]),
      );
      return { pin: pinOf(need.package, entry), sha256: copy.sha256, content: copy.content };
    }),
  );
}
