// Declares `updraft approvals`, `approve` and `reject`.
import type { Command } from 'commander';
import { withoutCredentials } from '../../../secrets/credentials.ts';
import type { CliContext } from '../../context.ts';
import { examples } from '../../options.ts';
import { addJsonOption } from '../../run/flags.ts';
import type { ApproveFlags } from './decide.ts';

export function registerApprovals(program: Command, context: CliContext): void {
  const actions = (): Promise<typeof import('./decide.ts')> => import('./decide.ts');

  program
    .command('approvals')
    .description("List the stack's runs that wait for approval")
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft approvals --stack prod'))
    .action(async (flags: { json?: boolean }) => (await actions()).listApprovals(context, flags));

  addJsonOption(program.command('approve'), context)
    .description('Show the plan of a run that waits for approval, and carry it out')
    .argument('<run>', "the run's id")
    .option('-y, --yes', 'do not ask, even on a terminal')
    .option('--detach', 'return once the approved run has been submitted')
    .addHelpText('after', examples('updraft approvals', 'updraft approve 6f1c2a9e-3b7d-4c55-9a0e-1d2f3a4b5c6d'))
    .action(async (id: string, flags: ApproveFlags) => (await actions()).approve(context, id, flags));

  program
    .command('reject')
    .description('Turn down a run that waits for approval')
    .argument('<run>', "the run's id")
    .option('--reason <text>', 'why, for its author', withoutCredentials)
    .addHelpText('after', examples('updraft reject 6f1c2a9e-3b7d-4c55-9a0e-1d2f3a4b5c6d --reason "not on a Friday"'))
    .action(async (id: string, flags: { reason?: string }) => (await actions()).reject(context, id, flags));
}
