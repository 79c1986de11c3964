// The plugin directory: from --plugin-dir, which each project remembers, or from UPDRAFT_PLUGIN_DIR.
import { realpathSync, rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion } from '../../model/formats.ts';
import { sha256Of } from '../../model/hashes.ts';
import type { CliContext } from '../context.ts';
import { readRecord, writeRecord } from '../home.ts';

const MemorySchema = z.object({ v: FormatVersion, directory: z.string() });

export interface PluginDirChoice {
  /** The project that remembers the flag. Without one it holds for this command alone. */
  root?: string | undefined;
  pluginDir?: string | undefined;
}

/** The flag wins over the variable, and the variable over what is remembered. Either, if empty, means none. */
export function choosePluginDir(context: CliContext, { root, pluginDir: flag }: PluginDirChoice): string | undefined {
  const memory = root && join(context.home, 'plugin-dirs', `${sha256Of(realpathSync(root)).slice(0, 32)}.json`);
  if (flag === undefined) {
    const variable = context.env.UPDRAFT_PLUGIN_DIR;
    if (variable !== undefined) return variable === '' ? undefined : resolve(variable);
    return memory ? readRecord(memory, MemorySchema)?.directory : undefined;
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
  if (memory) writeRecord(memory, record);
  return record.directory;
}
