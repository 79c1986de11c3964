// Writes files so that a change survives a power cut, and so that the old content stays in place when the disk is full.
import { randomUUID } from 'node:crypto';
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  fsyncSync,
  lstatSync,
  mkdirSync,
  openSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { messageOf, UserError } from '../model/diagnostics.ts';

export type Content = string | Uint8Array | string[];

const FULL = ['ENOSPC', 'EDQUOT'];
/** Some file systems cannot sync a folder, and a folder that we may not list cannot be opened to sync it. */
const UNSYNCABLE = ['EINVAL', 'ENOTSUP', 'EACCES', 'EPERM'];
/** These paths name a stream that the process has open, even when the shell has pointed that stream at a file. */
const OPEN_STREAM = /^\/dev\/(stdout|stderr|fd\/\d+)$/;

export class WriteError extends UserError {
  constructor(path: string, cause: unknown) {
    const { code = '', errno = 0 } = cause as NodeJS.ErrnoException;
    const reason = getSystemErrorMap().get(errno)?.[1] ?? messageOf(cause);
    super(`Cannot write ${path}: ${reason}`, FULL.includes(code) ? 'Free some space on that disk.' : undefined);
  }
}

/**
 * The system's error for a failed write or sync does not name the file, so this wraps it in an error that names `path`.
 */
export const asWriteError = (path: string, error: unknown): unknown =>
  error instanceof Error && 'syscall' in error ? new WriteError(path, error) : error;

export function writing<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw asWriteError(path, error);
  }
}

function withOpen(descriptor: number, action: (descriptor: number) => void): void {
  try {
    action(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Creating, renaming or deleting a file survives a power cut only after the file's folder has been synced. */
export function syncFolder(path: string): void {
  try {
    withOpen(openSync(path, 'r'), fsyncSync);
  } catch (error) {
    if (!UNSYNCABLE.includes((error as NodeJS.ErrnoException).code ?? '')) throw asWriteError(path, error);
  }
}

/** Makes a folder along with any missing parents, and syncs each of them. */
export function makeFolder(path: string, mode?: number): void {
  const first = writing(path, () => mkdirSync(path, { recursive: true, mode }));
  if (first === undefined) return;
  for (let made = resolve(path); made.length >= resolve(first).length; made = dirname(made)) syncFolder(dirname(made));
}

/** Renames a file or a folder, and syncs both of the folders involved. */
export function move(from: string, to: string): void {
  writing(to, () => renameSync(from, to));
  for (const folder of new Set([dirname(to), dirname(from)])) syncFolder(folder);
}

function writeAll(descriptor: number, content: Content): void {
  for (const piece of Array.isArray(content) ? content : [content]) writeFileSync(descriptor, piece);
}

/** Returns the file that a write to `path` would reach. A link is followed, even to a file that does not exist yet. */
export function targetOf(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })) return realpathSync(path);
  if (!lstatSync(path, { throwIfNoEntry: false })) return path;
  return targetOf(resolve(realpathSync(dirname(path)), readlinkSync(path)));
}

/** Fills a draft that the caller has just created, closes it, and puts it in the place of `target`. */
export function publishDraft(
  draft: { path: string; descriptor: number },
  target: string,
  content: () => Content,
  mode?: number,
): void {
  try {
    withOpen(draft.descriptor, (descriptor) => {
      if (existsSync(target)) {
        accessSync(target, constants.W_OK);
        fchmodSync(descriptor, mode ?? statSync(target).mode);
      }
      writeAll(descriptor, content());
      fsyncSync(descriptor);
    });
    renameSync(draft.path, target);
  } catch (error) {
    rmSync(draft.path, { force: true });
    throw asWriteError(target, error);
  }
  syncFolder(dirname(target));
}

/** Replaces a file atomically: readers see the old content or the new. With no `mode`, the old file's mode is kept. */
export function saveFile(path: string, content: Content, mode?: number): void {
  writing(path, () => {
    // A device or a pipe must be written to, never replaced.
    if (OPEN_STREAM.test(path) || statSync(path, { throwIfNoEntry: false })?.isFile() === false)
      return withOpen(openSync(path, 'w'), (descriptor) => writeAll(descriptor, content));
    const target = targetOf(path);
    const draft = join(dirname(target), `.updraft-${randomUUID()}.tmp`);
    publishDraft({ path: draft, descriptor: openSync(draft, 'wx', mode) }, target, () => content, mode);
  });
}

/** Creates a file that appears whole or not at all. Throws if the path exists. */
export function createFile(path: string, content: Content): void {
  if (lstatSync(path, { throwIfNoEntry: false })) throw new UserError(`${path} already exists`);
  saveFile(path, content);
}
