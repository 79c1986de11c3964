// Declares `updraft rescue`, which works with AWS credentials alone. It reads the service's storage directly, which the
// CLI may not do, so the work is in a separate entry point, infra/rescue.ts.
import type { Command } from 'commander';
import type { CliContext } from '../context.ts';
import { parseUser } from '../grants.ts';
import { examples } from '../options.ts';
import { addPageOptions, type PageFlags } from '../paging.ts';

export interface InstallationFlags {
  name: string;
  region?: string;
  envFile?: string;
}
export type RescueListFlags = InstallationFlags & PageFlags & { json?: boolean };
export type RescueExportFlags = InstallationFlags & { file?: string; showSecrets?: boolean; committed?: boolean };
export type RescueTokenFlags = InstallationFlags & { user: string; json?: boolean };

export type RescueJob =
  | { command: 'ls'; flags: RescueListFlags }
  | { command: 'export'; flags: RescueExportFlags }
  | { command: 'token'; flags: RescueTokenFlags };

async function runRescue(context: CliContext, job: RescueJob): Promise<void> {
  // We pin the AWS SDK's version, so its warning that later versions drop this Node is of no use to the user.
  context.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const { rescue } = await context.load<{ rescue: typeof runRescue }>('infra/rescue.js');
  await rescue(context, job);
}

export function registerRescue(program: Command, context: CliContext): void {
  const rescue = program
    .command('rescue')
    .description('Get in with AWS credentials alone, when the API is down or every token is lost')
    .addHelpText('after', examples('updraft rescue token', 'updraft rescue export --stack acme/shop/prod'));
  const subcommand = (name: string, description: string): Command =>
    rescue
      .command(name)
      .description(description)
      .option('--name <name>', 'the installation', 'updraft')
      .option('--region <region>', 'the AWS region (default: that of your AWS profile)')
      .option(
        '--env-file <file>',
        'take UPDRAFT_TABLE, UPDRAFT_BUCKET and UPDRAFT_KEY_ID from here, not CloudFormation',
      );

  addPageOptions(subcommand('ls', 'List the stacks'))
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft rescue ls --region eu-west-1'))
    .action((flags: RescueListFlags) => runRescue(context, { command: 'ls', flags }));

  subcommand('export', "Print a stack's state, as `updraft stack export` does")
    .option('--file <file>', 'write it to this file')
    .option('--show-secrets', 'hold secrets in clear; set PULUMI_CONFIG_PASSPHRASE to move to a self-managed backend')
    .option('--committed', 'leave out a run in progress')
    .addHelpText('after', examples('updraft rescue export --stack acme/shop/prod --show-secrets --file state.json'))
    .action((flags: RescueExportFlags) => runRescue(context, { command: 'export', flags }));

  subcommand('token', 'Make an admin token that has every right and never expires')
    .option('--user <name>', 'whose it is', parseUser, 'admin')
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft rescue token --region eu-west-1'))
    .action((flags: RescueTokenFlags) => runRescue(context, { command: 'token', flags }));
}
