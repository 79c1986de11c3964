// Declares the commands about a run that already exists: `updraft watch`, `trace` and `cancel`.
import type { Command } from 'commander';
import type { CliContext } from '../../context.ts';
import { alreadySo, examples } from '../../options.ts';
import { addJsonOption, type RunFlags } from '../../run/flags.ts';
import type { TraceFlags } from './trace.ts';

export function registerRuns(program: Command, context: CliContext): void {
  addJsonOption(program.command('watch'), context)
    .description('Show a run from its start, and follow it to its end')
    .argument('[run]', "the run's id (default: the stack's current or last run)")
    .addHelpText('after', examples('updraft up --yes --detach', 'updraft watch'))
    .action(async (id: string | undefined, flags: RunFlags) => (await import('./watch.ts')).watch(context, id, flags));

  program
    .command('trace')
    .description("Show where a run's time went, and write its timeline in Chrome's trace format")
    .argument('[run]', "the run's id (default: the stack's current or last run)")
    .option('--file <file>', 'where to write the timeline (default: traces/RUN.json in UPDRAFT_HOME)')
    .option('-j, --json', 'print the phases, the steps and the critical path as JSON')
    .addHelpText('after', examples('updraft trace', 'updraft trace --stack prod --file /tmp/prod.json'))
    .action(async (id: string | undefined, flags: TraceFlags) =>
      (await import('./trace.ts')).trace(context, id, flags),
    );

  program
    .command('cancel')
    .description('End a run early, once its steps in flight have finished')
    .argument('[run]', "the run's id (default: the one that holds the stack's lock)")
    .option('--now', 'stop the providers, and record what they return')
    .addOption(alreadySo('-y, --yes'))
    .addHelpText('after', examples('updraft cancel', 'updraft cancel --now --stack prod'))
    .action(async (id: string | undefined, { now }: { now?: boolean }) =>
      (await import('./watch.ts')).cancel(context, id, now ? 'now' : 'finish'),
    );
}
