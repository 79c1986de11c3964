// stack, and its commands that make, choose, list and freeze stacks.
import { type Command, Option } from 'commander';
import { ApiError, stackPath } from '../../../client/api.ts';
import type { Client } from '../../../client/client.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, type StackName } from '../../../model/names.ts';
import { FreezeSchema } from '../../../model/stacks.ts';
import { withoutCredentials } from '../../../secrets/credentials.ts';
import type { CliContext } from '../../context.ts';
import { examples } from '../../options.ts';
import { addPageOptions } from '../../paging.ts';
import { registerStackManage } from '../stack-manage.ts';
import type { ListFlags } from './list.ts';
import { registerStackState } from './show.ts';

export function registerStack(program: Command, context: CliContext): void {
  const stack = program
    .command('stack')
    .description('Show the current stack, or manage stacks')
    .addHelpText('after', examples('updraft stack', 'updraft stack init dev', 'updraft stack output --json'));

  stack
    .command('init')
    .description('Create a stack and select it')
    .argument('[name]', 'STACK, ORG/STACK or ORG/PROJECT/STACK')
    .option('--no-select', 'leave the selected stack as it is')
    .addHelpText('after', examples('updraft stack init dev'))
    .action(async (text: string | undefined, { select }: { select: boolean }) => {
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
    });

  stack
    .command('select')
    .description('Choose the stack that commands in this project act on')
    .argument('[name]', 'STACK, ORG/STACK or ORG/PROJECT/STACK')
    .option('-c, --create', 'create it if there is none')
    .addHelpText('after', examples('updraft stack select prod', 'updraft stack select --create pr-42'))
    .action((text: string | undefined, { create }: { create?: boolean }) => selectStack(context, text, create));

  addPageOptions(stack.command('ls'))
    .description("List the project's stacks, or outside a project all stacks")
    .option('-a, --all', "list every project's stacks")
    .option('-o, --organization <name>', "list this organization's stacks")
    .option('-p, --project <name>', "list this project's stacks")
    .option('-t, --tag <tag>', 'list only stacks with this tag: NAME or NAME=VALUE')
    .addOption(new Option('--removed', 'list the removed stacks that can be restored').conflicts('tag'))
    .addOption(
      new Option('--expired', 'with --removed, also those that can only be erased')
        .implies({ removed: true })
        .conflicts('tag'),
    )
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft stack ls --all', 'updraft stack ls --removed'))
    .action(async (flags: ListFlags) => (await import('./list.ts')).listStacks(context, flags));

  registerStackState(stack, context);
  registerStackManage(stack, context);

  stack
    .command('freeze')
    .description('Refuse every change to the stack until it is unfrozen')
    .requiredOption('--reason <text>', 'what those who are refused will read', withoutCredentials)
    .addHelpText('after', examples('updraft stack freeze --reason "Incident 42: ask Ana first"'))
    .action(({ reason }: { reason: string }) => setFreeze(context, reason));

  stack
    .command('unfreeze')
    .description('Allow changes to the stack again')
    .addHelpText('after', examples('updraft stack unfreeze'))
    .action(() => setFreeze(context, undefined));
}

function namedStack(context: CliContext, argument: string | undefined, command: string): Promise<StackName> {
  const text = argument ?? context.options.stack;
  if (text !== undefined) return context.stackArgument(text);
  throw new UserError("The stack's name is missing", `For example: updraft stack ${command} dev`);
}

/** False if it was there already. */
async function createStack(client: Client, name: StackName): Promise<boolean> {
  try {
    await client.call('POST', stackPath(name), { body: {} });
    return true;
  } catch (error) {
    if (error instanceof ApiError && error.status === 409) return false;
    throw error;
  }
}

async function selectStack(context: CliContext, text: string | undefined, create = false): Promise<void> {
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

async function setFreeze(context: CliContext, reason: string | undefined): Promise<void> {
  if (reason !== undefined && !FreezeSchema.shape.reason.safeParse(reason.trim()).success) {
    throw new UserError(`--reason takes 1 to ${FreezeSchema.shape.reason.maxLength} characters`);
  }
  const name = await context.stack();
  const client = await context.client();
  const { queue } = await client.stack(name);
  if (reason === undefined) await client.call('DELETE', `${stackPath(name)}/freeze`);
  else await client.call('PUT', `${stackPath(name)}/freeze`, { body: { reason } });
  context.output.print(`${reason === undefined ? 'Unfroze' : 'Froze'} stack ${formatStackName(name)}.`);
  if (reason !== undefined && queue[0]) {
    context.output.warn(`Run ${queue[0].id} has already begun, and goes on`, '`updraft cancel` ends it.');
  }
}
