// Reads a stack's file, Pulumi.STACK.yaml, for the config commands and for runs.
import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import {
  parseStackFile,
  readStackBytes,
  type StackFile,
  type StackFileTarget,
  stackFilePaths,
} from '../../languages/project/stack-file.ts';
import { mapSecrets } from '../../languages/project/trees.ts';
import type { Config } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import { formatStackName, type StackName } from '../../model/names.ts';
import { mapValues } from '../../model/values.ts';
import type { CliContext } from '../context.ts';
import { openSecrets, serviceCipher } from './secrets.ts';

/** Reads the stack file. A missing file counts as empty, unless `--config-file` names it and `create` is not set. */
export function loadStackFile(
  context: CliContext,
  target: StackFileTarget,
  { create = false } = {},
): { path: string; file: StackFile } {
  const [path, other] =
    target.configFile === undefined ? stackFilePaths(target) : [resolve(context.cwd, target.configFile)];
  if (target.configFile !== undefined && !create && !existsSync(path)) {
    throw new UserError(`There is no file ${path}`, 'Check the path given to --config-file.');
  }
  if (other !== undefined) {
    throw new UserError(
      `Both ${basename(path)} and ${basename(other)} are files of the stack ${target.stack.stack}`,
      'Keep its config in one of them, and delete the other.',
    );
  }
  const file = parseStackFile(path, readStackBytes(path), target.project.name);
  return { path, file };
}

export interface OpenStackFile {
  stack: StackName;
  path: string;
  file: StackFile;
}

/** Reads the file of the stack that the command acts on, which must be a stack of the current project. */
export async function openStackFile(
  context: CliContext,
  configFile: string | undefined,
  options?: { create: boolean },
): Promise<OpenStackFile> {
  const { root, project } = await context.project();
  // The stack must exist, so that a misspelt name does not get a file of its own.
  const { name: stack } = await (await context.client()).stack(await context.stack());
  if (stack.project !== project.name) {
    throw new UserError(
      `${formatStackName(stack)} is not a stack of project ${project.name}`,
      "Run the command in that project's folder.",
    );
  }
  return { stack, ...loadStackFile(context, { root, project, stack, configFile }, options) };
}

/**
 * The config to send with a run. Secrets that are under a passphrase are encrypted again with the stack's key, because
 * the service never sees a passphrase.
 */
export async function configForService(context: CliContext, stack: StackName, file: StackFile): Promise<Config> {
  if (file.salt === undefined) return file.config;
  const cipher = serviceCipher(context, stack);
  const encrypted = new Map<string, string>();
  for (const [ciphertext, text] of await openSecrets(context, stack, file, file.config)) {
    encrypted.set(ciphertext, await cipher.encrypt(text));
  }
  return mapValues(file.config, (value) =>
    mapSecrets(value, (old) => ({ kind: 'secure', ciphertext: encrypted.get(old) ?? old })),
  );
}
