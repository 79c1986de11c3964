// Asynchronous work on the folders of caches, which several processes share. Other processes see each change whole or
// not at all. Unlike files.ts, nothing here is synced to survive a power cut.
import { randomUUID } from 'node:crypto';
import type { Stats } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;

function unlessMissing(error: unknown): undefined {
  if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(codeOf(error) ?? '')) return undefined;
  throw error;
}

/** Follows links. Returns undefined if nothing is there. */
export const statIfPresent = (path: string): Promise<Stats | undefined> => stat(path).catch(unlessMissing);

/** The sorted names in a folder, or none if there is no such folder. */
export async function namesIn(directory: string): Promise<string[]> {
  return ((await readdir(directory).catch(unlessMissing)) ?? []).sort();
}

export const removeTree = (path: string): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });

export async function replaceFile(path: string, text: string, mode?: number): Promise<void> {
  const aside = `${path}.${randomUUID()}.tmp`;
  try {
    await writeFile(aside, text, mode === undefined ? {} : { mode });
    await rename(aside, path);
  } finally {
    await rm(aside, { force: true });
  }
}

/** Moves a finished folder into place. If another process got there first, its folder stays. */
export async function publishFolder(finished: string, target: string): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  await rename(finished, target).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOTEMPTY' && codeOf(error) !== 'EEXIST') throw error;
  });
}

/** Moves a folder away in one step, and then deletes it. `scratch` must be on the same file system. */
export async function withdrawFolder(folder: string, scratch: string): Promise<void> {
  const doomed = join(scratch, randomUUID());
  await rename(folder, doomed).catch(unlessMissing);
  await removeTree(doomed);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

/** Makes a private folder for this process under `parent`, and deletes those that dead processes left there. */
export async function makeScratch(parent: string): Promise<string> {
  await mkdir(parent, { recursive: true });
  // The mark tells this process's folders from those of an earlier process with the same id, as happens on Lambda.
  const mark = `${process.pid}-${Math.round(performance.timeOrigin % 1e6).toString(36)}-`;
  for (const name of await namesIn(parent)) {
    const pid = Number(/^(\d+)-/.exec(name)?.[1] ?? 0);
    const abandoned = pid === process.pid ? !name.startsWith(mark) : pid > 0 && !isRunning(pid);
    if (abandoned) await removeTree(join(parent, name)).catch(() => undefined);
  }
  return mkdtemp(join(parent, mark));
}
