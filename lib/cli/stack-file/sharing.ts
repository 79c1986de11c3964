// Finds out which stacks share a stack file, so that renaming or removing one stack does not take away another's
// config.
//
// A file's name holds only the last part of a stack's name, so stacks in different orgs, projects or services can read
// the same file.
import { existsSync, readdirSync, realpathSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { ApiError } from '../../client/calls.ts';
import type { Client } from '../../client/client.ts';
import { sha256Of } from '../../encoding/hashes.ts';
import { type StackFileTarget, stackFilePaths } from '../../languages/project/stack-file.ts';
import { FORMAT_VERSION, FormatVersion } from '../../model/formats.ts';
import { formatStackName, isSameStack, type StackName, StackNameSchema } from '../../model/names.ts';
import type { CliContext } from '../context.ts';
import { readHomeFile, writeHomeFile } from '../home.ts';
import { fetchStacks } from '../stacks.ts';

const UseSchema = z.object({ v: FormatVersion, service: z.string(), stack: StackNameSchema });

const shortHash = (text: string): string => sha256Of(text).slice(0, 32);

function usesFolder({ home }: CliContext, path: string): string {
  const folder = existsSync(dirname(path)) ? realpathSync(dirname(path)) : dirname(path);
  return join(home, 'stack-files', shortHash(join(folder, basename(path))));
}

async function useFile(context: CliContext, path: string, stack: StackName): Promise<string> {
  const { url } = await context.client();
  return join(usesFolder(context, path), `${shortHash(`${url}\n${formatStackName(stack)}`)}.json`);
}

/**
 * Notes under UPDRAFT_HOME that this stack reads this file. One service cannot list another's stacks, so the CLI has to
 * remember.
 */
export async function rememberUse(context: CliContext, path: string, stack: StackName): Promise<void> {
  const file = await useFile(context, path, stack);
  const use = { v: FORMAT_VERSION, service: (await context.client()).url, stack };
  try {
    if (!existsSync(file)) writeHomeFile(file, use);
  } catch {
    // A CI job whose home folder is read-only must still be able to deploy.
  }
}

export async function forgetUse(context: CliContext, path: string, stack: StackName): Promise<void> {
  rmSync(await useFile(context, path, stack), { force: true });
}

/** Compares inodes, because a link or a file system that ignores case gives one file several names. */
function isSameFile(left: string, right: string): boolean {
  const [one, other] = [left, right].map((path) => statSync(path, { throwIfNoEntry: false, bigint: true }));
  return left === right || (one !== undefined && one.ino === other?.ino && one.dev === other.dev);
}

async function mayExist(client: Client, stack: StackName): Promise<boolean> {
  try {
    return (await client.findStack(stack)) !== undefined;
  } catch (error) {
    if (error instanceof ApiError && error.status === 403) return true;
    throw error;
  }
}

/** The names of the stacks, other than the target's, that read the file at `path`. */
export async function otherUsers(context: CliContext, target: StackFileTarget, path: string): Promise<string[]> {
  const client = await context.client();
  const siblings = (await fetchStacks(client, { project: target.project.name })).map(({ name }) => name);
  const users = siblings
    .filter((stack) => !isSameStack(stack, target.stack) && isSameFile(stackFilePaths({ ...target, stack })[0], path))
    .map(formatStackName);
  const folder = usesFolder(context, path);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const use = name.endsWith('.json') && readHomeFile(join(folder, name), UseSchema);
    if (!use) continue;
    if (use.service !== client.url) users.push(`${formatStackName(use.stack)} at ${use.service}`);
    else if (!isSameStack(use.stack, target.stack) && (await mayExist(client, use.stack)))
      users.push(formatStackName(use.stack));
  }
  return [...new Set(users)];
}

/**
 * Call this when a stack has just been created or restored. The stack will read any file that already has its name, so
 * this warns if another stack uses that file.
 */
export async function adoptStackFile(context: CliContext, target: StackFileTarget): Promise<void> {
  const [path] = stackFilePaths(target);
  await rememberUse(context, path, target.stack);
  const users = existsSync(path) ? await otherUsers(context, target, path) : [];
  if (users.length === 0) return;
  context.output.warn(
    `${formatStackName(target.stack)} shares ${basename(path)} with ${users.join(', ')}`,
    'To give it config of its own, rename it, or pass --config-file to its commands.',
  );
}
