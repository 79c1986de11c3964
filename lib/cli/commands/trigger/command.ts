// Declares `updraft trigger`, which manages what makes a stack run by itself.
import { type Command, Option } from 'commander';
import type { CliContext } from '../../context.ts';
import { examples, repeated } from '../../options.ts';
import { addPageOptions } from '../../paging.ts';
import type { TriggerKind } from './add.ts';

const TRIGGER_KINDS: TriggerKind[] = ['upstream', 'event', 's3', 'schedule', 'ttl', 'webhook'];
const ACTIONS = ['preview', 'drift', 'repair', 'up', 'destroy'];

function registerAdd(trigger: Command, context: CliContext): void {
  trigger
    .command('add [name]')
    .description('Add a trigger, named after its kind unless you name it')
    .addOption(new Option('--on <kind>', 'what fires it').choices(TRIGGER_KINDS).makeOptionMandatory())
    .addOption(
      new Option('--action <action>', 'what it runs (default: drift on a schedule, destroy for ttl, else up)').choices(
        ACTIONS,
      ),
    )
    .option('--approval', 'plan, then wait for `updraft approve` before changing anything')
    .option('--pattern <json>', 'event, webhook: an EventBridge pattern that it must match, or @FILE')
    .option('--bus <name>', 'event: the event bus (default: default)')
    .option('--bucket <name>', 's3: the bucket whose uploads fire it')
    .option('--prefix <text>', 's3: how the keys begin')
    .option('--set <key=field>', 'event, s3, webhook: set config from a field of the event; repeatable', repeated)
    .option('--cron <expression>', 'schedule: minute, hour, day of month, month and day of week')
    .option('--time-zone <zone>', 'schedule: such as Europe/Berlin (default: UTC)')
    .option('--after <duration>', 'ttl: how long from now, such as 90m, 8h or 3d')
    .option('--at <time>', 'ttl: when, such as 2030-01-31T18:00:00Z')
    .option('--keep-stack', 'ttl: leave the empty stack, instead of removing it')
    .option('--secret-stdin', 'webhook: read the signing secret from standard input, instead of making one')
    .option('--replace', 'replace a trigger of the same name')
    .option('-j, --json', 'print JSON')
    .addHelpText(
      'after',
      examples(
        'updraft trigger add --on upstream',
        'updraft trigger add nightly --on schedule --cron "0 6 * * *" --time-zone Europe/Berlin --action drift',
        `updraft trigger add image --on event --pattern '{"source": ["aws.ecr"]}' --set imageTag=detail.image-tag`,
        'updraft trigger add --on s3 --bucket builds --prefix app/ --set artifact=detail.object.key',
        'updraft trigger add --on webhook --set commit=after --approval',
        'updraft trigger add --on ttl --after 8h',
      ),
    )
    .action(async (name, flags) => (await import('./add.ts')).addTrigger(context, name, flags));
}

function registerHeldConfig(trigger: Command, context: CliContext): void {
  const config = trigger
    .command('config')
    .description("Manage the config that events have set, which holds over the stack file's until it is removed")
    .addHelpText('after', examples('updraft trigger config ls', 'updraft trigger config rm imageTag'));
  addPageOptions(config.command('ls'))
    .description('List the values that events have set')
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft trigger config ls --stack prod'))
    .action(async (flags) => (await import('./manage.ts')).listHeldValues(context, flags));
  config
    .command('rm [keys...]')
    .description("Remove values, so that the next run takes the stack file's again")
    .option('--all', 'remove every value')
    .addHelpText('after', examples('updraft trigger config rm imageTag', 'updraft trigger config rm --all'))
    .action(async (keys, flags) => (await import('./manage.ts')).removeHeldValues(context, keys, flags));
}

export function registerTrigger(program: Command, context: CliContext): void {
  const trigger = program
    .command('trigger')
    .description("Run a stack's last deployed program on upstream changes, events, schedules and webhooks")
    .addHelpText('after', examples('updraft trigger add --on upstream', 'updraft trigger ls'));
  registerAdd(trigger, context);
  addPageOptions(trigger.command('ls'))
    .description("List the stack's triggers, and what came of each")
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft trigger ls --stack prod'))
    .action(async (flags) => (await import('./manage.ts')).listTriggers(context, flags));
  trigger
    .command('rm <name>')
    .description('Remove a trigger')
    .addHelpText('after', examples('updraft trigger rm nightly'))
    .action(async (name) => (await import('./manage.ts')).removeTrigger(context, name));
  trigger
    .command('fire [file]')
    .description("Deliver the event in a JSON file, or a list of them, to the stack's triggers; - is standard input")
    .option(
      '--trigger <name>',
      'deliver to this trigger alone; with no file, fire this schedule or upstream trigger now',
    )
    .option('--fresh', 'give each event a new id and the present time, so that it is not taken for a copy')
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft trigger fire --trigger nightly', 'updraft trigger fire event.json --fresh'))
    .action(async (file, flags) => (await import('./fire.ts')).fire(context, file, flags));
  registerHeldConfig(trigger, context);
}
