// Keeps the project's folder in line with a stack that is renamed or removed: its stack file, the project's name, and
// which stack is selected.

import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { directoryFiles } from '../../../bundles/directory.ts';
import { move as moveFile, saveFile } from '../../../disk/files.ts';
import { rewriteFile } from '../../../languages/project/edit.ts';
import { loadProject } from '../../../languages/project/project.ts';
import { projectFileOfProject, stackFileOfProject } from '../../../languages/project/rename.ts';
import { parseStackFile, readStackBytes, stackFilePaths } from '../../../languages/project/stack-file.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { isSameStack, type StackName } from '../../../model/names.ts';
import type { CliContext, CurrentProject } from '../../context.ts';
import { otherUsers } from '../../stack-file/sharing.ts';

/** Makes one change to the folder, and returns a sentence that says what it did. */
export type FileChange = () => Promise<string>;

export const stackFileOf = (here: CurrentProject, stack: StackName): string => stackFilePaths({ ...here, stack })[0];

export async function projectOf(context: CliContext, stack: StackName): Promise<CurrentProject | undefined> {
  const here = await context.findProject();
  return here?.project.name === stack.project ? here : undefined;
}

export async function isSelected(context: CliContext, stack: StackName): Promise<boolean> {
  const selected = (await context.findProject()) && (await context.selectedStack());
  return isSameStack(stack, selected);
}

interface Rename {
  from: StackName;
  to: StackName;
  /** The service has renamed the stack already. */
  isDone: boolean;
}

/** A stack that has no file must not start to read another stack's file because of its new name. */
async function refuseToShare(context: CliContext, here: CurrentProject, { from, to, isDone }: Rename): Promise<void> {
  const taken = stackFileOf(here, to);
  if (isDone || !existsSync(taken)) return;
  const users = await otherUsers(context, { ...here, stack: from }, taken);
  if (users.length > 0)
    throw new UserError(`${basename(taken)} is the file of ${users.join(', ')}`, 'Choose another name.');
}

function moveOrCopy(path: string, target: string, users: string[]): string {
  const names = `${basename(path)} to ${basename(target)}`;
  if (users.length === 0) {
    moveFile(path, target);
    return `Moved ${names}`;
  }
  saveFile(target, readFileSync(path), statSync(path).mode);
  return `Copied ${names}, since it is also the file of ${users.join(', ')}`;
}

async function stackFileChanges(context: CliContext, here: CurrentProject, rename: Rename): Promise<FileChange[]> {
  const { from, to, isDone } = rename;
  const path = stackFileOf(here, from);
  if (!existsSync(path)) {
    await refuseToShare(context, here, rename);
    return [];
  }
  const [name, target] = [basename(path), join(dirname(path), `Pulumi.${to.stack}${extname(path)}`)];
  const changes: FileChange[] = [];
  const users = from.stack === to.stack ? [] : await otherUsers(context, { ...here, stack: from }, path);
  const isShared = users.length > 0;
  if (from.stack !== to.stack) {
    const taken = stackFileOf(here, to);
    // On a file system that ignores case, a new name that differs only in case finds the stack's own file, which is no
    // conflict.
    const isTaken = existsSync(taken) && (isShared || from.stack.toLowerCase() !== to.stack.toLowerCase());
    if (isTaken && !(isDone && isShared)) {
      throw new UserError(
        `There is a ${basename(taken)} already, so ${name} cannot take its place`,
        'Choose another name, or delete or move the file that no stack needs, then try again.',
      );
    }
    if (!isTaken) changes.push(async () => moveOrCopy(path, target, users));
  }
  if (from.project !== to.project) {
    const rekey = (bytes: Buffer): Buffer => stackFileOfProject(name, bytes, from.project, to.project);
    parseStackFile(path, rekey(readStackBytes(path)), to.project);
    const rekeyed = isShared ? target : path;
    const change: FileChange = async () => {
      await rewriteFile(rekeyed, rekey);
      return `Moved the config keys in ${basename(rekeyed)} from ${from.project} to ${to.project}`;
    };
    // A file that will be moved has its keys changed first. If the command is interrupted and run again, the file is
    // then still under its old name for as long as any work is left.
    return isShared ? [...changes, change] : [change, ...changes];
  }
  return changes;
}

function projectFileChange({ root, project }: CurrentProject, to: string): FileChange {
  const path = join(root, project.file);
  const rename = (bytes: Buffer): Buffer => projectFileOfProject(project.file, bytes, project.name, to);
  const renamed = rename(readStackBytes(path));
  if (
    loadProject({ ...directoryFiles(root), read: (name) => (name === project.file ? renamed : undefined) }).name !== to
  ) {
    throw new UserError(`Cannot change the name in ${project.file}`, `Set it to ${to} by hand, then try again.`);
  }
  return async () => {
    await rewriteFile(path, rename);
    return `Changed the name in ${project.file} to ${to}`;
  };
}

/**
 * Returns the changes that the rename needs in the folder, and throws if one cannot be made. Call this before the stack
 * is renamed. Each change is safe to repeat.
 */
export async function renameChanges(context: CliContext, here: CurrentProject, rename: Rename): Promise<FileChange[]> {
  const { to } = rename;
  return [
    ...(await stackFileChanges(context, here, rename)),
    ...(here.project.name === to.project ? [] : [projectFileChange(here, to.project)]),
  ];
}

export async function forgetSelection(context: CliContext, stack: StackName): Promise<void> {
  if (await isSelected(context, stack)) await context.clearSelection();
}

/** Deletes the file of a stack that has been removed, unless another stack uses it. Returns what to tell the user. */
export async function deleteStackFile(
  context: CliContext,
  here: CurrentProject,
  stack: StackName,
): Promise<string | undefined> {
  const path = stackFileOf(here, stack);
  if (!existsSync(path)) return undefined;
  const users = await otherUsers(context, { ...here, stack }, path);
  if (users.length > 0) return `Kept ${basename(path)}, which is also the file of ${users.join(', ')}.`;
  rmSync(path);
  return `Deleted ${basename(path)}.`;
}
