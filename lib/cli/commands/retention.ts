// `updraft retention` and `updraft stack erase`: what the service erases, and when.
import { type Command, InvalidArgumentError } from 'commander';
import { stackPath } from '../../client/api.ts';
import { plural, timestamp } from '../../display/terminal/text.ts';
import { UserError } from '../../model/diagnostics.ts';
import { formatStackName } from '../../model/names.ts';
import {
  DEFAULT_RETENTION,
  describeRetention,
  MAX_KEPT_VERSIONS,
  MAX_RETENTION_DAYS,
  type RetentionInfo,
  RetentionInfoSchema,
} from '../../model/retention.ts';
import type { CliContext } from '../context.ts';
import { examples } from '../options.ts';
import { confirm } from '../prompt.ts';

const PATH = '/v1/retention';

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

/** Throws unless the person agrees to a loss that cannot be undone. */
async function agree(context: CliContext, { yes, json }: Flags, loss: string): Promise<void> {
  if (yes) return;
  if (json || !context.interactive) throw new UserError(`${loss}, and cannot be undone`, 'Pass --yes to go ahead.');
  if (!(await confirm(context, `${loss}, and cannot be undone. Go ahead?`))) throw new UserError('Nothing was changed');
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
  const { retention: before } = await client.get(PATH, RetentionInfoSchema);
  const { versions = (before ?? DEFAULT_RETENTION).versions } = flags;
  const retention = days === 'forever' ? null : { days, versions };
  if (retention && (!before || retention.days < before.days || versions < before.versions))
    await agree(
      context,
      flags,
      `This erases history that is more than ${plural(retention.days, 'day')} old, in every stack`,
    );
  print(context, await client.call('PUT', PATH, { body: { retention }, schema: RetentionInfoSchema }), flags);
}

async function erase(context: CliContext, text: string, flags: Flags & { id?: string }): Promise<void> {
  const [client, stack] = [await context.client(), await context.stackArgument(text)];
  const [name, { org, project }] = [formatStackName(stack), stack];
  const { fetchRemoved } = await import('./stack/list.ts');
  const [found, ...others] = (await fetchRemoved(client, { org, project, expired: true })).filter(
    (each) => each.name.stack === stack.stack && (flags.id ?? each.id) === each.id,
  );
  if (!found) {
    throw new UserError(
      `There is no removed stack named ${name}${flags.id === undefined ? '' : ` with the id ${flags.id}`}`,
      'Only a stack that `updraft stack rm` has removed can be erased. `updraft stack ls --removed --expired` lists them.',
    );
  }
  if (others.length > 0) {
    const each = [found, ...others].map(({ id, removedAtMs }) => `  ${id}, removed at ${timestamp(removedAtMs)}`);
    throw new UserError(
      `${each.length} removed stacks had the name ${name}`,
      ['Choose one with --id:', ...each].join('\n'),
    );
  }
  const left =
    found.resourceCount > 0
      ? `, the only record of ${plural(found.resourceCount, 'resource')} that it left behind`
      : '';
  await agree(context, flags, `This erases the secrets, history and state of ${name}${left}`);
  await client.call('POST', `${stackPath(stack)}/erase`, { body: { id: found.id }, idempotent: true });
  context.output.print(`Erased the key of ${name}, so the service can no longer open its secrets.`);
  context.output.note('Its states and runs go within minutes. `updraft retention` lists it until then.');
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
    .action(async (flags: Flags) =>
      print(context, await (await context.client()).get(PATH, RetentionInfoSchema), flags),
    );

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

export function registerStackErase(stack: Command, context: CliContext): void {
  stack
    .command('erase')
    .description('Erase a removed stack for good, with its history and secrets')
    .argument('<name>', 'the name that it was removed under')
    .option('--id <id>', 'which one, if several had the name')
    .option('-y, --yes', 'do not ask')
    .addHelpText('after', examples('updraft stack erase pr-42 --yes'))
    .action((name: string, flags: Flags) => erase(context, name, flags));
}
