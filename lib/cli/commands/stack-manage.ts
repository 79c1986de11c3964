// The stack commands that rename, remove, restore and describe a stack.
import { type Command, Option } from 'commander';
import { UserError } from '../../model/diagnostics.ts';
import type { CliContext } from '../context.ts';
import { alreadySo, examples } from '../options.ts';
import { addPageOptions, type PageFlags } from '../paging.ts';
import { addJsonOption, addLockOptions } from '../run/flags.ts';
import type { EditFlags } from '../run/state-operation.ts';
import { registerStackErase } from './retention.ts';
import type { GraphFlags } from './stack/history.ts';
import type { RemoveFlags, RestoreFlags } from './stack/remove.ts';

type ListingFlags = PageFlags & { json?: boolean };

const HISTORY_PAGE_SIZE = 10;
const NAME_FORMS = 'STACK, ORG/STACK or ORG/PROJECT/STACK';

export function registerStackManage(stack: Command, context: CliContext): void {
  registerReports(stack, context);
  registerTags(stack, context);

  const rename = stack
    .command('rename')
    .description('Rename the stack, its resources and its stack file')
    .argument('<new-name>', `${NAME_FORMS}; what is left out stays as it is`)
    .addOption(alreadySo('-y, --yes'))
    .addHelpText('after', examples('updraft stack rename staging', 'updraft stack rename acme/storefront/dev'))
    .action(async (name: string, flags: EditFlags) =>
      (await import('./stack/rename.ts')).renameStack(context, name, flags),
    );

  const remove = stack
    .command('rm')
    .description('Remove a stack and its stack file; `stack restore` brings it back')
    .argument('[name]', `${NAME_FORMS}; by default the selected stack`)
    .option('-f, --force', 'even if it has resources, which then stay behind')
    .option('--preserve-config', 'keep its Pulumi.STACK.yaml')
    .option('-y, --yes', 'do not ask')
    .addHelpText('after', examples('updraft stack rm pr-42 --yes'))
    .action(async (name: string | undefined, flags: RemoveFlags) =>
      (await import('./stack/remove.ts')).removeStack(context, name, flags),
    );

  const restore = stack
    .command('restore')
    .description('Bring back a removed stack, with its state, secrets and history')
    .argument('[name]', 'the name that it was removed under')
    .option('--as <new-name>', 'restore it under this name')
    .option('--id <id>', 'which one, if several had the name; `stack ls --removed` shows the ids')
    .addOption(alreadySo('-y, --yes'))
    .addHelpText('after', examples('updraft stack restore pr-42', 'updraft stack restore prod --as prod-old'))
    .action(async (name: string | undefined, flags: RestoreFlags) => {
      const text = name ?? context.options.stack;
      if (text === undefined)
        throw new UserError("The stack's name is missing", '`updraft stack ls --removed` lists them.');
      await (await import('./stack/remove.ts')).restoreStack(context, await context.stackArgument(text), flags);
    });

  for (const command of [rename, remove, restore]) addJsonOption(addLockOptions(command), context);
  registerStackErase(stack, context);
}

function registerReports(stack: Command, context: CliContext): void {
  addPageOptions(stack.command('history'), HISTORY_PAGE_SIZE)
    .alias('hist')
    .description('List the runs that have changed the stack or tried to, newest first')
    .option('-j, --json', 'print JSON')
    .addOption(alreadySo('--full-dates'))
    .addHelpText('after', examples('updraft stack history', 'updraft stack history --json --page-size 50'))
    .action(async (flags: ListingFlags) => (await import('./stack/history.ts')).showHistory(context, flags));

  stack
    .command('graph')
    .description("Print the graph of the stack's resources, in DOT or Mermaid")
    .argument('[file]', 'write it to this file')
    .addOption(
      new Option('--format <format>', 'by default mermaid for a .mmd file, else dot').choices(['dot', 'mermaid']),
    )
    .option('--short-node-name', "label each node with only its resource's name")
    .option('--ignore-dependency-edges', 'leave out the edges from a resource to those that use it')
    .option('--ignore-parent-edges', 'leave out the edges from a child to its parent')
    .option('--dependency-edge-color <color>', 'in DOT', '#246C60')
    .option('--parent-edge-color <color>', 'in DOT', '#AA6639')
    .option('--dot-fragment <text>', 'put this at the top of the DOT graph')
    .addHelpText(
      'after',
      examples('updraft stack graph | dot -Tsvg > stack.svg', 'updraft stack graph --format mermaid'),
    )
    .action(async (file: string | undefined, flags: GraphFlags) =>
      (await import('./stack/history.ts')).showGraph(context, file, flags),
    );
}

function registerTags(stack: Command, context: CliContext): void {
  const tags = (): Promise<typeof import('./stack/tags.ts')> => import('./stack/tags.ts');
  const tag = stack
    .command('tag')
    .description("Manage the stack's tags")
    .addHelpText('after', examples('updraft stack tag set team payments', 'updraft stack ls --tag team=payments'));

  tag
    .command('set')
    .description('Set a tag')
    .argument('<name>')
    .argument('<value>')
    .addHelpText('after', examples('updraft stack tag set team payments'))
    .action(async (name: string, value: string) => (await tags()).setTag(context, name, value));

  tag
    .command('get')
    .description("Print a tag's value")
    .argument('<name>')
    .addHelpText('after', examples('updraft stack tag get team'))
    .action(async (name: string) => (await tags()).getTag(context, name));

  addPageOptions(tag.command('ls'))
    .description('List the tags')
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft stack tag ls --json'))
    .action(async (flags: ListingFlags) => (await tags()).listTags(context, flags));

  tag
    .command('rm')
    .description('Remove a tag')
    .argument('<name>')
    .addHelpText('after', examples('updraft stack tag rm team'))
    .action(async (name: string) => (await tags()).setTag(context, name, null));
}
