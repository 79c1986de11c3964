// Declares `updraft logs`.
import { type Command, Option } from 'commander';
import type { CliContext } from '../../context.ts';
import { examples, parseTime } from '../../options.ts';
import type { LogFlags } from './show.ts';

export function registerLogs(program: Command, context: CliContext): void {
  program
    .command('logs')
    .description("Print the CloudWatch logs of the stack's Lambda functions, with your own AWS credentials")
    .option('-f, --follow', 'go on printing as they come')
    .addOption(
      new Option('--since <time>', 'from this time on, like 5m or 2026-03-01 (default: 1h)').argParser(parseTime),
    )
    .option('-r, --resource <name>', 'only the function with this name or URN')
    .option('-j, --json', 'print a JSON list, or with --follow one object on each line')
    .addHelpText('after', examples('updraft logs --since 2d', 'updraft logs --follow --resource greeter'))
    .action(async (flags: LogFlags) => (await import('./show.ts')).showLogs(context, flags));
}
