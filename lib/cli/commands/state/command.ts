// Declares `updraft state` and its subcommands.

import { type Command, Option } from 'commander';
import type { CliContext } from '../../context.ts';
import { alreadySo, examples } from '../../options.ts';
import { addJsonOption, addLockOptions, addRunOptions, type RunFlags } from '../../run/flags.ts';
import { SHOW_SECRETS } from '../import/command.ts';
import type { DeclareFlags } from '../import/import.ts';
import type { StateEditFlags } from './edit.ts';
import type { MoveFlags } from './move.ts';
import type { ResolveFlags } from './resolve.ts';

export function registerState(program: Command, context: CliContext): void {
  const state = program
    .command('state')
    .description("Edit the stack's state, or settle what an interrupted run left in it")
    .addHelpText('after', examples('updraft state unprotect db', 'updraft state resolve'));

  registerEdits(state, context);

  state
    .command('declare')
    .description('Print the YAML that declares an imported resource, as after an import that waited for approval')
    .argument('<urn>', "the resource's URN, or its name")
    .option('--show-secrets', SHOW_SECRETS)
    .option('--config-file <file>', 'write its secrets into this file, not Pulumi.STACK.yaml')
    .addHelpText('after', examples('updraft state declare logs'))
    .action(async (name: string, flags: DeclareFlags) =>
      (await import('../import/import.ts')).declareImported(context, name, flags),
    );

  const editCommand = (name: string): Command =>
    state.command(name).argument('<urn>', "the resource's URN, or its name").addOption(alreadySo('-y, --yes'));

  const resolve = state
    .command('resolve')
    .description('Look for the creates that are in doubt, and say what became of them')
    .argument('[urn...]', "the resources' URNs, or their names (default: all that are in doubt)")
    .addOption(new Option('--id <id>', 'it exists with this id: adopt it').conflicts('absent'))
    .option('--absent', 'they do not exist: the next `up` creates them')
    .addOption(
      new Option('--as-found', 'without asking, adopt those found as planned, and record those found absent').conflicts(
        ['id', 'absent'],
      ),
    )
    .addOption(
      new Option(
        '--decisions <file>',
        'take a JSON list of decisions from this file, or with - from standard input',
      ).conflicts(['id', 'absent', 'asFound']),
    )
    .addOption(alreadySo('-y, --yes'))
    .addHelpText(
      'after',
      examples(
        'updraft state resolve',
        'updraft state resolve --as-found',
        'updraft state resolve db --id db-4f2a',
        'updraft state resolve db cache --absent',
      ),
    )
    .action(async (names: string[], flags: ResolveFlags) =>
      (await import('./resolve.ts')).resolve(context, names, flags),
    );

  const untaint = editCommand('untaint')
    .description('Keep a tainted resource as it is, instead of replacing it')
    .addHelpText('after', examples('updraft state untaint db'))
    .action(async (name: string, flags: RunFlags) => (await import('./edit.ts')).untaint(context, name, flags));

  for (const command of [resolve, untaint]) addRunOptions(addLockOptions(command), context);
}

function registerEdits(state: Command, context: CliContext): void {
  const editCommand = (verb: 'delete' | 'protect' | 'unprotect', description: string): Command =>
    state
      .command(verb)
      .description(description)
      .argument('[urn...]', "the resources' URNs, or their names")
      .option('--all', 'every resource')
      .action(async (names: string[], flags: StateEditFlags) =>
        (await import('./edit.ts')).editRecords(context, verb, names, flags),
      );

  const commands = [
    editCommand('delete', 'Delete resources from the state, and leave them as they are in the world')
      .option('--force', 'protected ones too')
      .option('--target-dependents', 'also whatever depends on them')
      .option('--id <id>', 'which copy, where a replacement has left several')
      .addHelpText('after', examples('updraft state delete db', 'updraft state delete vpc --target-dependents')),
    editCommand('protect', 'Protect resources from deletion').addHelpText(
      'after',
      examples('updraft state protect db'),
    ),
    editCommand('unprotect', 'Let protected resources be deleted').addHelpText(
      'after',
      examples('updraft state unprotect db', 'updraft state unprotect --all'),
    ),
    state
      .command('rename')
      .description('Rename a resource in the state, and every reference to it')
      .argument('<urn>', "the resource's URN, or its name")
      .argument('<new-name>')
      .addHelpText('after', examples('updraft state rename db orders-db'))
      .action(async (name: string, newName: string, flags: StateEditFlags) =>
        (await import('./edit.ts')).renameRecord(context, name, newName, flags),
      ),
    state
      .command('move')
      .description('Move resources, with their children, to another stack')
      .argument('<urn...>', "the resources' URNs, names or addresses")
      .option('--source <stack>', 'the stack that has them (default: the selected one)')
      .option('--dest <stack>', 'the stack that gets them (default: the selected one)')
      .option('--to <name>', 'the new name or address of the one resource or module')
      .option('--include-parents', 'move their parents too, with all that those hold')
      .option('--dry-run', 'only show what would move')
      .addHelpText(
        'after',
        examples(
          'updraft state move --dest acme/db/prod db',
          'updraft state move --source acme/app/prod --dest acme/net/prod module.vpc --to module.main',
        ),
      )
      .action(async (names: string[], flags: MoveFlags) =>
        (await import('./move.ts')).moveResources(context, names, flags),
      ),
  ];
  for (const command of commands) addJsonOption(addLockOptions(command.option('-y, --yes', 'do not ask')), context);
}
