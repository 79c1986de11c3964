// `updraft retention`: shows and sets how long the service keeps history.
import { type Command, InvalidArgumentError } from 'commander';
import type { RetentionInfo } from '../../contract/admin.ts';
import { plural, timestamp } from '../../display/text.ts';
import { UserError } from '../../model/diagnostics.ts';
import { formatStackName } from '../../model/names.ts';
import { DEFAULT_RETENTION, describeRetention, MAX_KEPT_VERSIONS, MAX_RETENTION_DAYS } from '../../model/retention.ts';
import type { CliContext } from '../context.ts';
import { examples } from '../options.ts';
import { confirmLoss } from '../prompt.ts';

interface Flags {
  yes?: boolean;
  json?: boolean;
}

function parseDays(text: string): number | 'forever' {
  if (text === 'forever') return text;
  const days = Number(/^(\d+)d$/.exec(text)?.[1]);
  if (days >= 1 && days <= MAX_RETENTION_DAYS) return days;
  throw new InvalidArgumentError(`Expected a number of days from 1d to ${MAX_RETENTION_DAYS}d, like 90d, or forever.`);
}

function parseVersions(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_KEPT_VERSIONS) return Number(text);
  throw new InvalidArgumentError(`Expected a whole number from 1 to ${MAX_KEPT_VERSIONS}.`);
}

function print(context: CliContext, info: RetentionInfo, { json }: Flags): void {
  if (json) context.output.printJson(info);
  else describe(context, info);
}

function describe({ output }: CliContext, info: RetentionInfo): void {
  const { retention, cleaningSinceMs, cleanedAtMs, problem, erasing } = info;
  output.print(`History is kept ${describeRetention(retention)}.`);
  if (cleaningSinceMs !== undefined) output.print(`A clean-up has been under way since ${timestamp(cleaningSinceMs)}.`);
  else if (cleanedAtMs !== undefined) output.print(`Clean-up has been done up to ${timestamp(cleanedAtMs)}.`);
  else if (retention) output.print('A clean-up begins within a minute.');
  for (const name of erasing) output.print(`${formatStackName(name)} is being erased.`);
  if (problem) output.warn('The last clean-up could not read everything, so it erased no bundle or plugin', problem);
}

async function set(context: CliContext, days: number | 'forever', flags: Flags & { versions?: number }): Promise<void> {
  if (days === 'forever' && flags.versions !== undefined)
    throw new UserError('--versions means nothing when everything is kept', 'Leave it out, or give a number of days.');
  const client = await context.client();
  const { retention: before } = await client.call('getRetention', {});
  const { versions = (before ?? DEFAULT_RETENTION).versions } = flags;
  const retention = days === 'forever' ? null : { days, versions };
  if (retention && (!before || retention.days < before.days || versions < before.versions))
    await confirmLoss(
      context,
      flags,
      `This erases history that is more than ${plural(retention.days, 'day')} old, in every stack`,
    );
  print(context, await client.call('setRetention', { body: { retention } }), flags);
}

export function registerRetention(program: Command, context: CliContext): void {
  const retention = program
    .command('retention')
    .description('Show or set how long the service keeps history')
    .addHelpText('after', examples('updraft retention', 'updraft retention set 90d'));

  retention
    .command('show', { isDefault: true })
    .description('Show the retention, and how clean-up stands')
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft retention show --json'))
    .action(async (flags: Flags) => print(context, await (await context.client()).call('getRetention', {}), flags));

  retention
    .command('set')
    .description('Set the retention of the whole installation')
    .argument('<period>', 'a number of days, like 90d, or forever', parseDays)
    .option(
      '--versions <n>',
      `how many of each stack's newest versions stay however old (default: as before, or ${DEFAULT_RETENTION.versions})`,
      parseVersions,
    )
    .option('-y, --yes', 'do not ask before keeping less')
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft retention set 90d --versions 20', 'updraft retention set forever'))
    .action((days: number | 'forever', flags: Flags) => set(context, days, flags));
}
