// `updraft stack init` and `stack select`.
import { ApiError } from '../../../client/calls.ts';
import type { Client } from '../../../client/client.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, type StackName } from '../../../model/names.ts';
import type { CliContext } from '../../context.ts';

function namedStack(context: CliContext, argument: string | undefined, command: string): Promise<StackName> {
  const text = argument ?? context.options.stack;
  if (text !== undefined) return context.stackArgument(text);
  throw new UserError("The stack's name is missing", `For example: updraft stack ${command} dev`);
}

/** Returns false if the stack already exists. */
async function createStack(client: Client, name: StackName): Promise<boolean> {
  try {
    await client.call('createStack', { stack: name, body: {} });
    return true;
  } catch (error) {
    if (error instanceof ApiError && error.status === 409) return false;
    throw error;
  }
}

export async function initStack(context: CliContext, text: string | undefined, select: boolean): Promise<void> {
  const name = await namedStack(context, text, 'init');
  if (!(await createStack(await context.client(), name))) {
    throw new UserError(
      `The stack ${formatStackName(name)} already exists`,
      `Choose it with \`updraft stack select ${text ?? name.stack}\`.`,
    );
  }
  const here = await context.findProject();
  if (here?.project.name === name.project) {
    if (select) await context.selectStack(name);
    await (await import('../../stack-file/sharing.ts')).adoptStackFile(context, { ...here, stack: name });
  }
  context.output.print(`Created stack ${formatStackName(name)}.`);
}

export async function selectStack(context: CliContext, text: string | undefined, create = false): Promise<void> {
  const { root, project } = await context.project();
  const name = await namedStack(context, text, 'select');
  if (name.project !== project.name) {
    throw new UserError(`${formatStackName(name)} is not a stack of project ${project.name}`, 'Pass it as --stack.');
  }
  const client = await context.client();
  const created = create && (await client.retrying(() => createStack(client, name)));
  if (!create) await client.stack(name);
  await context.selectStack(name);
  if (created)
    await (await import('../../stack-file/sharing.ts')).adoptStackFile(context, { root, project, stack: name });
  context.output.print(`${created ? 'Created and selected' : 'Selected'} stack ${formatStackName(name)}.`);
}
