// A stack's config, as commands and runs get it.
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

/** Reads the stack file. Only one that `--config-file` names has to exist. */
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

export async function openStackFile(
  context: CliContext,
  configFile: string | undefined,
  options?: { create: boolean },
): Promise<OpenStackFile> {
  const { root, project } = await context.project();
  // A misspelt stack must not get a file of its own.
  const { name: stack } = await (await context.client()).stack(await context.stack());
  if (stack.project !== project.name) {
    throw new UserError(
      `${formatStackName(stack)} is not a stack of project ${project.name}`,
      "Run the command in that project's folder.",
    );
  }
  return { stack, ...loadStackFile(context, { root, project, stack, configFile }, options) };
}

/** Config for a run: every secret under the service's cipher, because the service never sees a passphrase. */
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
