// What every config command starts from.

import type { StackFile } from '../../languages/project/stack-file.ts';
import { UserError } from '../../model/diagnostics.ts';
import { formatStackName, type StackName } from '../../model/names.ts';
import type { CliContext } from '../context.ts';
import { loadStackFile } from '../stack-file/read.ts';

export interface OpenStack {
  stack: StackName;
  path: string;
  file: StackFile;
}

export async function openStack(
  context: CliContext,
  configFile: string | undefined,
  options?: { create: boolean },
): Promise<OpenStack> {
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
