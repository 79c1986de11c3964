// The project's lock file, updraft.lock.json: reads it, pins the project's plugins, and writes back what has changed.

import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { saveFile } from '../../disk/files.ts';
import { codeOf } from '../../disk/folders.ts';
import { decodeLoosely } from '../../encoding/text.ts';
import { type Diagnostic, messageOf, UserError } from '../../model/diagnostics.ts';
import { NewerFormatError, parseVersioned } from '../../model/formats.ts';
import { localPackageName } from '../../model/names.ts';
import type { Pin, PluginRequirement, StatePlugin } from '../../model/pins.ts';
import { own } from '../../model/values.ts';
import { formatLock, LOCK_FILE, type Lock, type LockFile, LockFileSchema } from '../../plugins/lock.ts';
import { displayName } from '../../plugins/names.ts';
import { errorAt, mapCollectingErrors, mergeNeeds, type Need } from '../../plugins/needs.ts';
import { type LockMode, type Pinned, type PinOptions, pinPlugin } from '../../plugins/pinning.ts';
import { pinOwnPlugin } from '../../plugins/project-plugins.ts';
import { type PluginWorkspace, pinOf } from '../../plugins/workspace.ts';
import { parseYamlFile } from './documents.ts';

const CONFLICT_MARKER = /^(<{7}|={7}|>{7})/;
const MEND = 'Restore it from version control, or delete it and run `updraft plugin install`.';

export const lockPath = (root: string): string => join(root, LOCK_FILE);

function withRemedy(fault: Diagnostic): Diagnostic {
  // The parser of project files reports faults as YAML, but the user knows this file as JSON.
  const summary = fault.summary.replace(/not valid YAML.*/s, 'not valid JSON');
  return { ...fault, summary, detail: summary === fault.summary && fault.detail ? `${fault.detail}\n${MEND}` : MEND };
}

function parseLock(name: string, bytes: Buffer): LockFile {
  const lines = decodeLoosely(bytes).split('\n');
  const conflict = lines.findIndex((line) => CONFLICT_MARKER.test(line));
  if (conflict >= 0) {
    throw new UserError([
      {
        severity: 'error',
        summary: `${name} has an unresolved merge conflict`,
        detail: 'Keep one side of it, then run `updraft plugin install`.',
        range: { file: name, line: conflict + 1, column: 1, source: lines[conflict]?.trimEnd() },
      },
    ]);
  }
  try {
    return parseVersioned(LockFileSchema, `lock file ${name}`, parseYamlFile(name, bytes).document.toJS());
  } catch (error) {
    if (error instanceof NewerFormatError || !(error instanceof UserError)) throw error;
    throw new UserError(error.diagnostics.slice(0, 1).map(withRemedy));
  }
}

/** Returns an empty lock if the file does not exist. */
export async function readLockFile(path: string): Promise<LockFile> {
  const bytes = await readFile(path).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw new UserError(`Cannot read ${path}`, messageOf(error));
  });
  return bytes ? parseLock(basename(path), bytes) : { plugins: {}, modules: {}, pythonPackages: {} };
}

export const readLock = async (path: string): Promise<Lock> => (await readLockFile(path)).plugins;

/** Writes what differs between `before` and `after` into one part of the file, and says whether anything did. */
export async function updateLock<Part extends LockFile[keyof LockFile]>(
  path: string,
  before: Part,
  after: Part,
  part: keyof LockFile = 'plugins',
): Promise<boolean> {
  const [old, next] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const changed = [...new Set([...old.keys(), ...next.keys()])].filter(
    (name) => !isDeepStrictEqual(old.get(name), next.get(name)),
  );
  if (changed.length === 0) return false;
  // A command on another stack may have pinned other things while this one was downloading.
  const file = await readLockFile(path);
  const entries = new Map(Object.entries(file[part]));
  for (const name of changed) {
    if (next.has(name)) entries.set(name, next.get(name));
    else entries.delete(name);
  }
  const { plugins, modules, pythonPackages } = Object.assign(file, { [part]: Object.fromEntries(entries) });
  saveFile(path, formatLock(plugins, modules, pythonPackages));
  return true;
}

/** Holds a download to the hashes in `.terraform.lock.hcl`. A copy that came from no archive cannot be compared. */
function checkArchive(need: Need, { copy }: Pinned, requirements: PluginRequirement[]): void {
  for (const { package: name, archives, range } of requirements) {
    if (name !== need.package || archives?.source !== copy.source || !copy.archive) continue;
    if (archives.sha256.length === 0 || archives.sha256.includes(copy.archive)) continue;
    throw errorAt(
      range,
      `The download of ${displayName(need.plugin)} matches none of the hashes in .terraform.lock.hcl`,
      `Its archive has SHA-256 ${copy.archive}. It was not run. To trust it, delete the provider's block from that file.`,
    );
  }
}

export interface ProjectPins {
  root: string;
  requirements: PluginRequirement[];
  statePlugins: StatePlugin[];
  mode: LockMode;
  platforms: PinOptions['platforms'];
  /** Changes what is asked of a package before it is pinned. */
  amend?: (need: Need) => Need;
  /** Whether a lock entry that nothing here asks for is kept. By default all are. */
  keeps?: (packageName: string) => boolean;
}

/** A plugin that the project itself contains has only a pin, with no lock entry and no installed copy. */
export type PinnedPlugin = { pin: Pin } & Partial<Pinned>;

export async function pinProject(workspace: PluginWorkspace, project: ProjectPins): Promise<PinnedPlugin[]> {
  const { root, requirements, statePlugins, mode, platforms, amend = (need) => need, keeps = () => true } = project;
  const lock = await readLock(lockPath(root));
  const needs = await mergeNeeds({ requirements, statePlugins, lock, defaultHost: workspace.sources.defaultHost });
  const plugins = await mapCollectingErrors(needs.map(amend), async (need): Promise<PinnedPlugin> => {
    if (need.folders.length > 0) return { pin: await pinOwnPlugin(root, need) };
    const pinned = await pinPlugin(need, own(lock, need.package), await workspace.pinOptions(need, mode, platforms));
    checkArchive(need, pinned, requirements);
    return { pin: pinOf(need.package, pinned.entry), ...pinned };
  });
  const entries: Lock = Object.fromEntries(plugins.flatMap(({ pin, entry }) => (entry ? [[pin.package, entry]] : [])));
  const next = { ...Object.fromEntries(Object.entries(lock).filter(([name]) => keeps(name))), ...entries };
  if (mode !== 'frozen' && (await updateLock(lockPath(root), lock, next))) {
    const moved = Object.entries(entries).filter(([name, { version }]) => own(lock, name)?.version !== version);
    const list = moved.map(([name, { version }]) => `${localPackageName(name)} ${version}`).join(', ');
    workspace.watcher.note(`${list ? `Pinned ${list} in` : 'Updated'} ${LOCK_FILE}. Commit that file.`);
  }
  return plugins;
}
