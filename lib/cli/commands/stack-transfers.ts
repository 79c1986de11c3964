// The stack commands that move a whole state: `export`, `import` and `migrate`.
import { type Command, Option } from 'commander';
import { MAX_MESSAGE_LENGTH } from '../../model/runs.ts';
import { withoutCredentials } from '../../secrets/credentials.ts';
import type { CliContext } from '../context.ts';
import { examples, versionNumber } from '../options.ts';
import { addJsonOption, addLockOptions } from '../run/flags.ts';
import { addTerraformImportOptions } from '../terraform/flags.ts';
import type { ExportFlags } from './stack/export.ts';
import type { ImportFlags } from './stack/import.ts';
import type { MigrateFlags } from './stack/migrate.ts';

function addLossOptions(command: Command): Command {
  return command
    .option('--allow-forget', 'go ahead although the state leaves out resources that the stack has')
    .option('--allow-unprotect', 'go ahead although it drops `protect` or `retainOnDelete`, or a protected resource');
}

export function registerTransfers(stack: Command, context: CliContext): void {
  stack
    .command('export')
    .description("Print the stack's state, in the form that `stack import` takes here and in Pulumi")
    .option('--file <file>', 'write it to this file')
    .option('--version <n>', 'an earlier version, as `stack history` numbers them', versionNumber)
    .option('--show-secrets', 'hold secrets in clear; set PULUMI_CONFIG_PASSPHRASE to move to a self-managed backend')
    .addHelpText('after', examples('updraft stack export --file state.json', 'updraft stack export --version 12'))
    .action(async (flags: ExportFlags) => (await import('./stack/export.ts')).exportState(context, flags));

  const importing = stack
    .command('import')
    .description("Replace the stack's state with a Pulumi export or checkpoint file, or a Terraform state")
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
      examples('updraft stack import --file state.json', 'pulumi stack export --show-secrets | updraft stack import'),
    )
    .action(async (flags: ImportFlags) => (await import('./stack/import.ts')).importState(context, flags));
  addTerraformImportOptions(addLockOptions(addJsonOption(addLossOptions(importing), context)));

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
      (await import('./stack/migrate.ts')).migrateStack(context, source, flags),
    );
  addLockOptions(addLossOptions(migrating));
}
