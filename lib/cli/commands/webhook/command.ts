// Declares `updraft webhook`, which manages the URLs that the service notifies of finished runs, drift and waiting
// approvals.
import type { Command } from 'commander';
import type { CliContext } from '../../context.ts';
import { examples, repeated } from '../../options.ts';
import { addPageOptions } from '../../paging.ts';

const ORG = ['--org <name>', "the webhooks of all this org's stacks, instead of one stack's"] as const;

export function registerWebhook(program: Command, context: CliContext): void {
  const webhook = program
    .command('webhook')
    .description('Send signed notices of finished runs, drift and waiting approvals')
    .addHelpText('after', examples('updraft webhook add ops https://example.com/updraft', 'updraft webhook ls'));
  webhook
    .command('add <name> <url>')
    .description('Add a webhook, and print the secret that signs its notices')
    .option(...ORG)
    .option('--type <type>', 'only notices of this type, such as run.failed or drift.detected; repeatable', repeated)
    .option('--secret-stdin', 'read the signing secret from standard input, instead of making one')
    .option('--replace', 'replace a webhook of the same name; what is still owed to it goes to the new one')
    .option('-j, --json', 'print JSON')
    .addHelpText(
      'after',
      examples(
        'updraft webhook add ops https://example.com/updraft --org acme --type run.failed --type drift.detected',
      ),
    )
    .action(async (name, url, flags) => (await import('./manage.ts')).addWebhook(context, name, url, flags));
  addPageOptions(webhook.command('ls'))
    .description('List the webhooks, and how the last delivery to each went')
    .option(...ORG)
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft webhook ls --stack prod'))
    .action(async (flags) => (await import('./manage.ts')).listWebhooks(context, flags));
  webhook
    .command('rm <name>')
    .description('Remove a webhook, and give up what is still owed to it')
    .option(...ORG)
    .addHelpText('after', examples('updraft webhook rm ops'))
    .action(async (name, flags) => (await import('./manage.ts')).removeWebhook(context, name, flags));
}
