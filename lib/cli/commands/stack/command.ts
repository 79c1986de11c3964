// Declares `updraft stack` and its subcommands. Each action imports the file beside this one that does its work.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { ADDRESS_FORMS, BackendAddressSchema } from '../../../model/backend-addresses.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { MAX_MESSAGE_LENGTH } from '../../../model/runs.ts';
import { ApprovalRuleSchema } from '../../../model/stacks.ts';
import { withoutCredentials } from '../../../secrets/credentials.ts';
import type { CliContext } from '../../context.ts';
import { alreadySo, examples, PLUGIN_DIR_OPTION, repeated, timeToLive, versionNumber } from '../../options.ts';
import { addPageOptions, type PageFlags } from '../../paging.ts';
import { addJsonOption, addLockOptions } from '../../run/flags.ts';
import type { OperationFlags } from '../../run/state-operation.ts';
import type { CreateFlags } from './create.ts';
import type { ExportFlags } from './export.ts';
import type { GraphFlags } from './history.ts';
import type { ImportFlags } from './import.ts';
import type { ListFlags } from './list.ts';
import type { MigrateFlags } from './migrate.ts';
import type { RemoveFlags, RestoreFlags } from './remove.ts';
import type { OutputFlags, ShowFlags } from './show.ts';

type ListingFlags = PageFlags & { json?: boolean };

const HISTORY_PAGE_SIZE = 10;

function backendAddress(text: string): string {
  if (BackendAddressSchema.safeParse(text).success) return text;
  throw new InvalidArgumentError(`Write ${ADDRESS_FORMS}.`);
}

const BACKEND_ADDRESS_OPTION = [
  '--backend-address <address>',
  'where its state was in Terraform, such as s3://BUCKET/KEY, so that terraform_remote_state finds the stack',
  backendAddress,
] as const;

const NAME_FORMS = 'STACK, ORG/STACK or ORG/PROJECT/STACK';

function addCreateOptions(command: Command): Command {
  return command
    .option('--copy-config-from <stack>', "start with that stack's config, secrets, variables, roles and pools")
    .option('--ttl <duration>', 'destroy and remove the stack after this long, such as 8h or 3d', timeToLive);
}

export function registerStack(program: Command, context: CliContext): void {
  const stack = program
    .command('stack')
    .description('Show the current stack, or manage stacks')
    .addHelpText('after', examples('updraft stack', 'updraft stack init dev', 'updraft stack output --json'));

  addCreateOptions(stack.command('init'))
    .description('Create a stack and select it')
    .argument('[name]', 'STACK, ORG/STACK or ORG/PROJECT/STACK')
    .option('--no-select', 'leave the selected stack as it is')
    .addHelpText(
      'after',
      examples('updraft stack init dev', 'updraft stack init pr-42 --copy-config-from staging --ttl 3d'),
    )
    .action(async (text: string | undefined, flags: CreateFlags & { select: boolean }) =>
      (await import('./select.ts')).initStack(context, text, flags),
    );

  addCreateOptions(stack.command('select'))
    .description('Choose the stack that commands in this project act on')
    .argument('[name]', 'STACK, ORG/STACK or ORG/PROJECT/STACK')
    .option('-c, --create', 'create it if there is none')
    .addHelpText('after', examples('updraft stack select prod', 'updraft stack select --create pr-42'))
    .action(async (text: string | undefined, flags: CreateFlags & { create?: boolean }) =>
      (await import('./select.ts')).selectStack(context, text, flags),
    );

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

  registerShow(stack, context);
  registerTransfers(stack, context);
  registerReports(stack, context);
  registerTags(stack, context);
  registerRenameAndRemove(stack, context);
  registerErase(stack, context);

  stack
    .command('freeze')
    .description('Refuse every change to the stack until it is unfrozen')
    .requiredOption('--reason <text>', 'what those who are refused will read', withoutCredentials)
    .addHelpText('after', examples('updraft stack freeze --reason "Incident 42: ask Ana first"'))
    .action(async ({ reason }: { reason: string }) => (await import('./settings.ts')).setFreeze(context, reason));

  stack
    .command('unfreeze')
    .description('Allow changes to the stack again')
    .addHelpText('after', examples('updraft stack unfreeze'))
    .action(async () => (await import('./settings.ts')).setFreeze(context, undefined));

  registerSettings(stack, context);
}

function registerShow(stack: Command, context: CliContext): void {
  stack
    .option('-u, --show-urns', "show each resource's URN")
    .option('-i, --show-ids', "show each resource's id")
    .option('--show-name', "print only the stack's name")
    .argument('[command...]')
    .usage('[options] [command]')
    .action(async ([unknown]: string[], flags: ShowFlags) => {
      if (unknown === undefined) return (await import('./show.ts')).showStack(context, flags);
      throw new UserError(`There is no command \`updraft stack ${unknown}\``, '`updraft stack --help` lists them.');
    });

  stack
    .command('output')
    .description("Print the stack's outputs, as of its last finished run")
    .argument('[name]', 'print only this output')
    .option('-j, --json', 'print JSON')
    .addOption(new Option('--shell', 'print NAME=value lines for a shell to eval').conflicts('json'))
    .option('--show-secrets', 'show secrets in clear')
    .addHelpText('after', examples('updraft stack output url', 'updraft stack output --json --show-secrets'))
    .action(async (name: string | undefined, flags: OutputFlags) =>
      (await import('./show.ts')).showOutputs(context, name, flags),
    );
}

function addLossOptions(command: Command): Command {
  return command
    .option('--allow-managed', 'go ahead although another stack manages some of the resources')
    .option('--allow-forget', 'go ahead although the state leaves out resources that the stack has')
    .option('--allow-unprotect', 'go ahead although it drops `protect` or `retainOnDelete`, or a protected resource');
}

function registerTransfers(stack: Command, context: CliContext): void {
  stack
    .command('export')
    .description("Print the stack's state, in the form that `stack import` takes here and in Pulumi")
    .addOption(
      new Option(
        '--format <format>',
        'terraform gives the state of an HCL stack as tofu takes it, and needs --show-secrets',
      )
        .choices(['pulumi', 'terraform'])
        .default('pulumi'),
    )
    .option('--file <file>', 'write it to this file')
    .option('--version <n>', 'an earlier version, as `stack history` numbers them', versionNumber)
    .option('--show-secrets', 'hold secrets in clear; set PULUMI_CONFIG_PASSPHRASE to move to a self-managed backend')
    .addHelpText(
      'after',
      examples(
        'updraft stack export --file state.json',
        'updraft stack export --version 12',
        'updraft stack export --format terraform --show-secrets --file terraform.tfstate',
      ),
    )
    .action(async (flags: ExportFlags) => (await import('./export.ts')).exportState(context, flags));

  const importing = stack
    .command('import')
    .description(
      "Replace the stack's state with a Pulumi export or checkpoint file, or in an HCL project a Terraform state",
    )
    .option('--file <file>', 'read this file, not standard input; it may be gzip')
    .option('--rewrite-urns', "take the state of a stack or project of another name, and give its URNs this stack's")
    .addOption(new Option('-f, --force', 'take such a state with its URNs as they are').conflicts('rewriteUrns'))
    .option(
      '-m, --message <text>',
      `a note for the stack's history, of up to ${MAX_MESSAGE_LENGTH} characters`,
      withoutCredentials,
    )
    .addHelpText(
      'after',
      examples(
        'updraft stack import --file state.json',
        'pulumi stack export --show-secrets | updraft stack import',
        'tofu state pull | updraft stack import',
      ),
    )
    .action(async (flags: ImportFlags) => (await import('./import.ts')).importState(context, flags));
  addLockOptions(addJsonOption(addLossOptions(importing), context))
    .option(...BACKEND_ADDRESS_OPTION)
    .option(...PLUGIN_DIR_OPTION);

  const migrating = stack
    .command('migrate')
    .description('Move a stack in from Pulumi, with its state and config secrets, using the `pulumi` on your PATH')
    .argument('[source]', 'the stack as `pulumi` names it; by default the one that it has selected')
    .option('--from <url>', 'the Pulumi backend; by default the one that `pulumi` is logged in to')
    .option('-f, --force', 'replace the state of a stack here that already has one')
    .addHelpText(
      'after',
      examples('updraft stack migrate acme/prod', 'updraft stack migrate dev --from s3://acme-state --stack staging'),
    )
    .action(async (source: string | undefined, flags: MigrateFlags) =>
      (await import('./migrate.ts')).migrateStack(context, source, flags),
    );
  addLockOptions(addLossOptions(migrating));
}

function registerReports(stack: Command, context: CliContext): void {
  addPageOptions(stack.command('history'), HISTORY_PAGE_SIZE)
    .alias('hist')
    .description('List the runs that have changed the stack or tried to, newest first')
    .option('-j, --json', 'print JSON')
    .addOption(alreadySo('--full-dates'))
    .addHelpText('after', examples('updraft stack history', 'updraft stack history --json --page-size 50'))
    .action(async (flags: ListingFlags) => (await import('./history.ts')).showHistory(context, flags));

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
      (await import('./history.ts')).showGraph(context, file, flags),
    );
}

function registerTags(stack: Command, context: CliContext): void {
  const tags = (): Promise<typeof import('./tags.ts')> => import('./tags.ts');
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

function registerRenameAndRemove(stack: Command, context: CliContext): void {
  const rename = stack
    .command('rename')
    .description('Rename the stack, its resources and its stack file')
    .argument('<new-name>', `${NAME_FORMS}; what is left out stays as it is`)
    .addOption(alreadySo('-y, --yes'))
    .addHelpText('after', examples('updraft stack rename staging', 'updraft stack rename acme/storefront/dev'))
    .action(async (name: string, flags: OperationFlags) =>
      (await import('./rename.ts')).renameStack(context, name, flags),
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
      (await import('./remove.ts')).removeStack(context, name, flags),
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
      await (await import('./remove.ts')).restoreStack(context, await context.stackArgument(text), flags);
    });

  for (const command of [rename, remove, restore]) addJsonOption(addLockOptions(command), context);
}

function registerErase(stack: Command, context: CliContext): void {
  stack
    .command('erase')
    .description('Erase a removed stack for good, with its history and secrets')
    .argument('<name>', 'the name that it was removed under')
    .option('--id <id>', 'which one, if several had the name')
    .option('-y, --yes', 'do not ask')
    .addHelpText('after', examples('updraft stack erase pr-42 --yes'))
    .action(async (name: string, flags: RestoreFlags) =>
      (await import('./remove.ts')).eraseStack(context, name, flags),
    );
}

function registerSettings(stack: Command, context: CliContext): void {
  stack
    .command('settings')
    .description("Show or change a stack's roles, pools, approval, readers and grants")
    .option('--deploy-role <arn>', 'the IAM role that plugins act as')
    .option('--read-only-role <arn>', 'the role for runs that change nothing')
    .option(
      '--pool <type=pool>',
      'run a resource type, a whole package or the `program` in this pool (repeatable)',
      repeated,
    )
    .addOption(new Option('--clear-deploy-role', 'remove the deploy role').conflicts('deployRole'))
    .addOption(new Option('--clear-read-only-role', 'remove the read-only role').conflicts('readOnlyRole'))
    .option('--clear-pool <type>', "remove a type's or package's pool (repeatable)", repeated)
    .option('--spread <package>', "let several workers make this provider's changes at once (repeatable)", repeated)
    .option('--clear-spread <package>', "make this provider's changes on one worker again (repeatable)", repeated)
    .addOption(
      new Option(
        '--approval <rule>',
        'which changes wait for a second person: all, or deletes and replacements',
      ).choices([...ApprovalRuleSchema.options, 'none']),
    )
    .option('--reader <org/project/stack>', 'let these stacks refer to it, with * for any text (repeatable)', repeated)
    .option('--clear-reader <pattern>', "remove a reader, such as the default 'ORG/*/*' (repeatable)", repeated)
    .addOption(new Option('--default-readers', 'let only its own org refer to it').conflicts(['reader', 'clearReader']))
    .option(
      '--secret-reader <org/project/stack>',
      'let these stacks read its secret outputs too (repeatable)',
      repeated,
    )
    .option('--clear-secret-reader <pattern>', 'remove a secret reader (repeatable)', repeated)
    .option(
      '--grant-pool <pool[=propose|preview]>',
      'let a private pool serve its deployments, or more of its runs (repeatable)',
      repeated,
    )
    .option('--revoke-pool <pool>', 'withdraw a private pool (repeatable)', repeated)
    .option(...BACKEND_ADDRESS_OPTION)
    .addOption(new Option('--clear-backend-address', 'give up that address').conflicts('backendAddress'))
    .option('-j, --json', 'print JSON')
    .addHelpText(
      'after',
      examples(
        'updraft stack settings --deploy-role arn:aws:iam::123456789012:role/deploy',
        'updraft stack settings --pool aws_db_instance=long',
        "updraft stack settings --approval destructive --reader 'partner/shop/*'",
        'updraft stack settings --secret-reader acme/shop/prod',
        'updraft stack settings --grant-pool private=propose',
      ),
    )
    .action(async (_options, command) =>
      (await import('./settings.ts')).runSettings(context, command.optsWithGlobals()),
    );
}
