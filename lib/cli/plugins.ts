// Sets up the plugin cache and sources for a command: which plugin directory is in use, how transfers are shown, and
// clean-up on a signal.

import { realpathSync, rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { oneLine } from '../display/terminal/text.ts';
import { sha256Of } from '../encoding/hashes.ts';
import { type ProjectPins, pinProject } from '../languages/project/pins.ts';
import { UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion } from '../model/formats.ts';
import { decimalMegabytes } from '../model/limits.ts';
import type { StackName } from '../model/names.ts';
import type { Pin } from '../model/pins.ts';
import { PluginCache } from '../plugins/cache.ts';
import { Sources } from '../plugins/sources/choose.ts';
import type { Watcher } from '../plugins/sources/downloads.ts';
import { Web } from '../plugins/sources/web.ts';
import { type PluginWorkspace, uploadPlugin } from '../plugins/workspace.ts';
import type { CliContext } from './context.ts';
import { readHomeFile, writeHomeFile } from './home.ts';
import type { PluginFlags } from './options.ts';
import type { Output } from './output.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

const REDRAW_MS = 100;
/**
 * Where progress cannot be redrawn, as in a CI log, a line is printed this often to show that a long transfer is alive.
 */
const LOG_MS = 10_000;
const CLEAR_LINE = '\r\x1b[K';
const BAR_WIDTH = 20;

function barOf(share: number): string {
  const filled = Math.floor(Math.min(share, 1) * BAR_WIDTH);
  return `[${'#'.repeat(filled).padEnd(BAR_WIDTH, '-')}] `;
}

/** Shows the progress of downloads and uploads on standard error. */
class TerminalWatcher implements Watcher {
  #shown = { label: '', atMs: 0 };
  #drawn = false;
  readonly #output: Output;

  constructor(output: Output) {
    this.#output = output;
  }

  note(text: string): void {
    this.clear();
    this.#output.note(text);
  }

  warn(summary: string, detail?: string): void {
    this.clear();
    this.#output.warn(summary, detail);
  }

  progress(label: string, bytes: number, total: number | undefined): void {
    const { stderr } = this.#output;
    const live = this.#output.live && stderr.isTTY;
    if (label === this.#shown.label && Date.now() - this.#shown.atMs < (live ? REDRAW_MS : LOG_MS)) return;
    this.#shown = { label, atMs: Date.now() };
    const bar = live && total ? barOf(bytes / total) : '';
    const line = oneLine(`${label}: ${bar}${decimalMegabytes(bytes)}${total ? ` of ${decimalMegabytes(total)}` : ''}`);
    this.#drawn = live;
    stderr.write(live ? CLEAR_LINE + line.slice(0, (stderr.columns || 80) - 1) : `${line}\n`);
  }

  clear(): void {
    if (this.#drawn) this.#output.stderr.write(CLEAR_LINE);
    this.#drawn = false;
  }
}

const MemorySchema = z.object({ v: FormatVersion, directory: z.string() });

export interface PluginDirChoice {
  /**
   * The folder of the project for which `--plugin-dir` is remembered. Without one, the flag applies to this command
   * alone.
   */
  root?: string | undefined;
  pluginDir?: string | undefined;
}

/**
 * `--plugin-dir` comes first, then UPDRAFT_PLUGIN_DIR, then what the project remembers. An empty flag or variable means
 * that there is no plugin directory.
 */
function choosePluginDir(context: CliContext, { root, pluginDir: flag }: PluginDirChoice): string | undefined {
  const memory = root && join(context.home, 'plugin-dirs', `${sha256Of(realpathSync(root)).slice(0, 32)}.json`);
  if (flag === undefined) {
    const variable = context.env.UPDRAFT_PLUGIN_DIR;
    if (variable !== undefined) return variable === '' ? undefined : resolve(variable);
    return memory ? readHomeFile(memory, MemorySchema)?.directory : undefined;
  }
  if (flag === '') {
    if (memory) rmSync(memory, { force: true });
    return undefined;
  }
  const record = { v: FORMAT_VERSION, directory: resolve(context.cwd, flag) };
  if (!statSync(record.directory, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UserError(
      `The plugin directory ${record.directory} is not a folder`,
      'Check the path after --plugin-dir.',
    );
  }
  if (memory) writeHomeFile(memory, record);
  return record.directory;
}

/** Runs `work` with the cache and the sources. Partial downloads are deleted however it ends, even by a signal. */
export async function withPlugins<T>(
  context: CliContext,
  choice: PluginDirChoice,
  work: (workspace: PluginWorkspace) => Promise<T>,
): Promise<T> {
  const cache = new PluginCache(join(context.home, 'plugins'));
  const watcher = new TerminalWatcher(context.output);
  const tools = { cache, watcher, web: new Web(context.fetch), environment: context.env };
  const sources = new Sources(tools, choosePluginDir(context, choice));
  const pinOptions: PluginWorkspace['pinOptions'] = async (need, mode, platforms) => ({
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

/** Selects, installs and locks the plugins, and uploads those that the service lacks. */
export async function preparePlugins(
  context: CliContext,
  run: { stack: StackName } & Omit<ProjectPins, 'mode' | 'platforms'> & PluginFlags,
): Promise<Pin[]> {
  const client = await context.client();
  return withPlugins(context, run, async (workspace) => {
    const mode = run.frozenLockfile ? 'frozen' : 'use';
    const plugins = await pinProject(workspace, { ...run, mode, platforms: [client.info.platform] });
    for (const { pin, copy } of plugins)
      if (copy && !(await client.has('plugin', copy.sha256, run.stack)))
        await uploadPlugin(client, workspace, pin, copy);
    return plugins.map(({ pin }) => pin);
  });
}
