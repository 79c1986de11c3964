// `updraft stack init` and `stack select`.
import { rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { createFile } from '../../../disk/files.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, NAME_RULE, NameSchema, type StackName } from '../../../model/names.ts';
import { type CliContext, holdsHcl } from '../../context.ts';
import { projectNameFor } from '../new/command.ts';
import { type CreateFlags, createStack } from './create.ts';

type InitFlags = CreateFlags & { select: boolean };

function namedStack(context: CliContext, argument: string | undefined, command: string): Promise<StackName> {
  const text = argument ?? context.options.stack;
  if (text !== undefined) return context.stackArgument(text);
  throw new UserError("The stack's name is missing", `For example: updraft stack ${command} dev`);
}

/** Makes a folder of .tf files a project, and returns the path of its new project file. */
async function startHclProject(context: CliContext, text = context.options.stack): Promise<string | undefined> {
  if (text === undefined || (await context.findProject()) || !holdsHcl(context.cwd)) return undefined;
  const [, named, stack] = text.split('/');
  const name = stack === undefined ? projectNameFor(context.cwd) : (named ?? '');
  if (!NameSchema.safeParse(name).success) {
    const remedy = `Name the stack as ORG/PROJECT/STACK, where each part is ${NAME_RULE}.`;
    throw new UserError(
      `${JSON.stringify(stack === undefined ? basename(context.cwd) : name)} is not a project name`,
      remedy,
    );
  }
  // Many root modules are in folders of one name, such as `prod`, and must not share a project by accident.
  const client = await context.client();
  const { stacks } = await client.call('listStacks', { query: { org: client.info.defaultOrg, project: name } });
  if (stack === undefined && stacks.length > 0) {
    throw new UserError(
      `The service already has a project named ${name}, like this folder`,
      `Name the project too, as in \`updraft stack init ${client.info.defaultOrg}/PROJECT/${text.split('/').at(-1)}\`.`,
    );
  }
  const { blockText } = await import('../../../languages/project/render.ts');
  const path = join(context.cwd, 'Pulumi.yaml');
  createFile(path, `name: ${blockText(name)}\nruntime: hcl\n`);
  context.forgetProject();
  return path;
}

export async function initStack(context: CliContext, text: string | undefined, flags: InitFlags): Promise<void> {
  const written = await startHclProject(context, text);
  try {
    await createAndSelect(context, text, flags);
  } catch (error) {
    if (written) rmSync(written);
    throw error;
  }
  if (written) context.output.note(`Wrote ${written}. Commit that file.`);
}

async function createAndSelect(context: CliContext, text: string | undefined, flags: InitFlags): Promise<void> {
  const name = await namedStack(context, text, 'init');
  const { isNew, remarks } = await createStack(context, name, flags, { mayExist: false });
  if (!isNew) {
    throw new UserError(
      `The stack ${formatStackName(name)} already exists`,
      `Choose it with \`updraft stack select ${text ?? name.stack}\`.`,
    );
  }
  const here = await context.findProject();
  if (here?.project.name === name.project) {
    if (flags.select) await context.selectStack(name);
    await (await import('../../stack-file/sharing.ts')).adoptStackFile(context, { ...here, stack: name });
  }
  context.output.print([`Created stack ${formatStackName(name)}.`, ...remarks].join('\n'));
}

export async function selectStack(
  context: CliContext,
  text: string | undefined,
  flags: CreateFlags & { create?: boolean },
): Promise<void> {
  if (!flags.create && (flags.copyConfigFrom ?? flags.ttl) !== undefined)
    throw new UserError('--copy-config-from and --ttl need --create');
  const { root, project } = await context.project();
  const name = await namedStack(context, text, 'select');
  if (name.project !== project.name) {
    throw new UserError(`${formatStackName(name)} is not a stack of project ${project.name}`, 'Pass it as --stack.');
  }
  const made = flags.create ? await createStack(context, name, flags, { mayExist: true }) : undefined;
  if (!made) await (await context.client()).stack(name);
  await context.selectStack(name);
  if (made?.isNew)
    await (await import('../../stack-file/sharing.ts')).adoptStackFile(context, { root, project, stack: name });
  const done = `${made?.isNew ? 'Created and selected' : 'Selected'} stack ${formatStackName(name)}.`;
  context.output.print([done, ...(made?.remarks ?? [])].join('\n'));
}
