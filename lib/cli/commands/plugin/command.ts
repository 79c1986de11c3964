// Declares `updraft plugin`, which manages the plugins on this machine and the project's lock file.
import { type Command, Option } from 'commander';
import type { CliContext } from '../../context.ts';
import { addPluginOptions, examples, PLUGIN_DIR_OPTION, repeated } from '../../options.ts';
import { addVariableOptions } from '../../run/flags.ts';

const PLUGIN = "[resource] NAME [VERSION]; `resource` means one of Pulumi's plugins";

export function registerPlugin(program: Command, context: CliContext): void {
  const plugin = program
    .command('plugin')
    .description('Install and pin provider plugins')
    .addHelpText('after', examples('updraft plugin install', 'updraft plugin ls'));

  addVariableOptions(addPluginOptions(plugin.command('install')))
    .description("Install the project's plugins and modules, or one plugin by name, and pin them in updraft.lock.json")
    .argument('[plugin...]', PLUGIN)
    .option('--exact', "take no other version than the one named, or with no name, than the lock file's")
    .addOption(
      new Option('--upgrade', 'move to the newest versions that the program allows').conflicts([
        'exact',
        'frozenLockfile',
      ]),
    )
    .addOption(
      new Option('--add', "pin the named version of a Pulumi plugin beside the project's others").conflicts([
        'upgrade',
        'frozenLockfile',
      ]),
    )
    .option('--platform <os_arch>', 'pin for this platform too; may be repeated', repeated)
    .option('--reupload', 'also send the plugins to the service again, in place of a damaged copy')
    .option('--server <url>', 'where to download the named Pulumi plugin from')
    .addHelpText(
      'after',
      examples(
        'updraft plugin install --upgrade',
        'updraft plugin install hashicorp/random 3.7.2',
        'updraft plugin install resource command 1.0.1',
        'updraft plugin install resource aws 7.43.0 --add',
      ),
    )
    .action(async (args, flags) => (await import('./install.ts')).installPlugins(context, args, flags));

  plugin
    .command('ls')
    .description('List the plugins on this machine')
    .option('-j, --json', 'print JSON')
    .option(...PLUGIN_DIR_OPTION)
    .addHelpText('after', examples('updraft plugin ls --json'))
    .action(async (flags) => (await import('./list.ts')).listPlugins(context, flags));

  plugin
    .command('rm')
    .description('Remove installed plugins from this machine')
    .argument('[plugin...]', PLUGIN)
    .option('-a, --all', 'remove every plugin')
    .option('-y, --yes', 'go ahead without asking')
    .addHelpText('after', examples('updraft plugin rm random "< 3.7"'))
    .action(async (args, flags) => (await import('./remove.ts')).removePlugins(context, args, flags));

  plugin
    .command('prune')
    .description("Remove the installed plugins that neither a stack's state nor this project's lock file needs")
    .option('--dry-run', 'only list them')
    .option('-y, --yes', 'go ahead without asking')
    .addHelpText('after', examples('updraft plugin prune --dry-run'))
    .action(async (flags) => (await import('./remove.ts')).prunePlugins(context, flags));
}
