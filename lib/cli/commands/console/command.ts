// Declares `updraft console`.
import type { Command } from 'commander';
import type { CliContext } from '../../context.ts';
import { examples } from '../../options.ts';

export function registerConsole(program: Command, context: CliContext): void {
  program
    .command('console')
    .description('Open the web console, signed in')
    .argument('[run]', "the id of a run to show (default: the stack's page, or with no stack, the list of them)")
    .option('--no-open', 'only print the link, which signs in once and within two minutes')
    .addHelpText('after', examples('updraft console', 'updraft console --stack acme/shop/prod --no-open'))
    .action(async (id: string | undefined, flags: { open: boolean }) =>
      (await import('./open.ts')).openConsole(context, id, flags),
    );
}
