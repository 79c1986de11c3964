// Declares `updraft config`, which reads and changes the values in a stack's file, or those that a scope shares.

import { type Command, Option } from 'commander';
import { UserError } from '../../../model/diagnostics.ts';
import type { CliContext } from '../../context.ts';
import { examples } from '../../options.ts';
import { SCOPE } from '../../shared-scope.ts';

const CONFIG_FILE = ['--config-file <file>', 'use this file instead of Pulumi.STACK.yaml'] as const;
const PATH = ['--path', 'the key is a path into a map or list, such as db.hosts[0]'] as const;
const JSON_OUTPUT = ['-j, --json', 'print JSON'] as const;
const SHOW_SECRETS = ['--show-secrets', 'print secrets in clear'] as const;

export function registerConfig(program: Command, context: CliContext): void {
  const config = program
    .command('config')
    .description("List and change a stack's config")
    .option(...CONFIG_FILE)
    .option(...SCOPE)
    .option(...JSON_OUTPUT)
    .option(...SHOW_SECRETS)
    .addHelpText(
      'after',
      examples('updraft config', 'updraft config --stack prod --json', 'updraft config --scope acme'),
    )
    .argument('[command...]')
    .usage('[options] [command]')
    .action(async ([unknown]: string[], options) => {
      if (unknown === undefined) return (await import('./show.ts')).listConfig(context, options);
      throw new UserError(
        `There is no command \`updraft config ${unknown}\``,
        'Its commands are get, set, rm, cp and refresh.',
      );
    });

  // Commander gives `config` its own options wherever they stand on the line, so the subcommands read them with
  // `optsWithGlobals`, and the help lists them as global options.
  config
    .command('get <key>')
    .description('Print one value')
    .option(...PATH)
    .addHelpText('after', examples('updraft config get aws:region', 'updraft config get dbPassword --show-secrets'))
    .action(async (key, _options, command) =>
      (await import('./show.ts')).getConfig(context, key, command.optsWithGlobals()),
    );

  config
    .command('set <key> [value]')
    .description('Set one value; with none given, read it from standard input')
    .option(...PATH)
    .addOption(new Option('--secret', 'encrypt the value').conflicts(['plaintext', 'type']))
    .option('--plaintext', 'store the value in clear, even if it looks like a secret')
    .addOption(
      new Option('--type <type>', 'store the value as this type, not as text').choices([
        'string',
        'bool',
        'int',
        'float',
      ]),
    )
    .addHelpText(
      'after',
      examples(
        'updraft config set aws:region eu-west-1',
        'updraft config set --secret tlsKey < key.pem',
        "updraft config set --path 'db.ports[0]' 5432 --type int",
        'updraft config set --scope acme/shop aws:region eu-west-1',
      ),
    )
    .action(async (key, value, _options, command) =>
      (await import('./change.ts')).setConfig(context, key, value, command.optsWithGlobals()),
    );

  config
    .command('rm <key>')
    .description('Remove one value')
    .option(...PATH)
    .addHelpText('after', examples('updraft config rm size'))
    .action(async (key, _options, command) =>
      (await import('./change.ts')).removeConfig(context, key, command.optsWithGlobals()),
    );

  config
    .command('cp [key]')
    .description('Copy one value, or all, to another stack of the project')
    .requiredOption('-d, --dest <stack>', 'the stack to copy to')
    .option(...PATH)
    .addHelpText('after', examples('updraft config cp --stack staging --dest pr-42', 'updraft config cp size -d prod'))
    .action(async (key, _options, command) =>
      (await import('./copy.ts')).copyConfig(context, key, command.optsWithGlobals()),
    );

  config
    .command('refresh')
    .description('Write a missing stack file again, from the config that was last deployed')
    .addHelpText('after', examples('updraft config refresh --stack prod'))
    .action(async (_options, command) =>
      (await import('./change.ts')).refreshConfig(context, command.optsWithGlobals()),
    );
}
