// The cache and the sources, for the length of one piece of work.
import { join } from 'node:path';
import { PluginCache } from '../plugins/cache.ts';
import type { Need } from '../plugins/needs.ts';
import type { LockMode, PinOptions } from '../plugins/pinning.ts';
import { Sources } from '../plugins/sources/choose.ts';
import { Web } from '../plugins/sources/web.ts';
import type { CliContext } from './context.ts';
import { choosePluginDir, type PluginDirChoice } from './plugins/plugin-dir.ts';
import { TerminalWatcher } from './plugins/watcher.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export interface PluginSession {
  cache: PluginCache;
  sources: Sources;
  watcher: TerminalWatcher;
  pinOptions(need: Need, mode: LockMode, platforms: PinOptions['platforms']): Promise<PinOptions>;
}

/** Half-made downloads are deleted however the work ends, by a signal too. */
export async function withPlugins<T>(
  context: CliContext,
  choice: PluginDirChoice,
  work: (session: PluginSession) => Promise<T>,
): Promise<T> {
  const cache = new PluginCache(join(context.home, 'plugins'));
  const watcher = new TerminalWatcher(context.output);
  const tools = { cache, watcher, web: new Web(context.fetch), environment: context.env };
  const sources = new Sources(tools, choosePluginDir(context, choice));
  const pinOptions: PluginSession['pinOptions'] = async (need, mode, platforms) => ({
    supply: await sources.supplyOf(need.plugin),
    mode,
    platforms,
    warn: (summary, detail) => watcher.warn(summary, detail),
  });

  function close(): void {
    for (const signal of SIGNALS) process.off(signal, interrupt);
    watcher.clear();
    cache.close();
  }
  function interrupt(signal: NodeJS.Signals): void {
    close();
    if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
  }

  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    return await work({ cache, sources, watcher, pinOptions });
  } finally {
    close();
  }
}
