// The project's lock file, updraft.lock.json: reads it, and writes back what has changed.

import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { saveFile } from '../../disk/files.ts';
import { codeOf } from '../../disk/folders.ts';
import { decodeLoosely } from '../../encoding/text.ts';
import { type Diagnostic, messageOf, UserError } from '../../model/diagnostics.ts';
import { NewerFormatError, parseVersioned } from '../../model/formats.ts';
import { formatLock, LOCK_FILE, type Lock, type LockFile, LockFileSchema } from '../../plugins/lock.ts';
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
