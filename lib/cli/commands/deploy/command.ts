// Declares the commands that run a program: `updraft preview`, `up`, `destroy`, `drift`, `refresh`, `validate` and
// `rollback`, and `show`, which shows a saved plan.
import { type Command, Option } from 'commander';
import type { CliContext } from '../../context.ts';
import { examples, repeated, versionNumber } from '../../options.ts';
import {
  addApprovalOptions,
  addDeployOptions,
  addJsonOption,
  addLockOptions,
  addRunOptions,
  type DeployFlags,
  type RunFlags,
} from '../../run/flags.ts';

/**
 * The commands that change nothing accept `--yes` and `--skip-preview` too, so that a script can pass the same options
 * to all of them.
 */
const COMMANDS = {
  preview: { kind: 'up', isReadOnly: true },
  up: { kind: 'up', isReadOnly: false },
  destroy: { kind: 'destroy', isReadOnly: false },
  refresh: { kind: 'refresh', isReadOnly: false },
  drift: { kind: 'refresh', isReadOnly: true },
} as const;

/** `refresh` and `drift` accept these options, but hide them from the help because they have no effect there. */
const UNUSED_IN_REFRESH = new Set(['--refresh', '--no-refresh', '--continue-on-error']);

const downstreamOption = (words: string): Option => new Option('--downstream', words).conflicts('detach');

/** These name resources, files or runs of one stack. */
const FOR_ONE_PROJECT = [
  ...['target', 'exclude', 'replace', 'targetReplace', 'acceptProviderChange'],
  ...['savePlan', 'plan', 'configFile', 'detach'],
];

function addProjectsOptions(command: Command, kind: 'up' | 'destroy'): void {
  const all = new Option('--all', 'act on the stack of this name in every project under this folder');
  const changed = new Option(
    '--changed-since <ref>',
    'like --all, but only what has changed since the branch left ref',
  );
  for (const option of kind === 'up' ? [all, changed] : [all]) command.addOption(option.conflicts(FOR_ONE_PROJECT));
}

function deployCommand(program: Command, context: CliContext, name: keyof typeof COMMANDS): Command {
  const { kind, isReadOnly } = COMMANDS[name];
  const command = addDeployOptions(addApprovalOptions(program.command(name), { hidden: isReadOnly }));
  if (kind === 'up') {
    command
      .option('--replace <urn>', 'replace this resource even if it has not changed (repeatable)', repeated)
      .option('--target-replace <urn>', 'both --target and --replace (repeatable)', repeated);
  } else if (!isReadOnly) command.option('--preview-only', 'show the plan, and change nothing');
  if (!isReadOnly) addLockOptions(command);
  if (kind === 'refresh')
    for (const option of command.options) option.hidden ||= UNUSED_IN_REFRESH.has(option.long ?? '');
  else addProjectsOptions(command, kind);
  return addRunOptions(command, context).action(async (given: DeployFlags) => {
    const flags = { ...given, previewOnly: isReadOnly || given.previewOnly };
    if (kind !== 'refresh' && (flags.all || flags.changedSince !== undefined))
      await (await import('./projects.ts')).deployProjects(context, kind, flags);
    else await (await import('./deploy.ts')).deploy(context, kind, flags);
  });
}

export function registerDeploy(program: Command, context: CliContext): void {
  deployCommand(program, context, 'preview')
    .alias('pre')
    .description('Show what `up` would change')
    .addOption(new Option('--save-plan <file>', 'save the plan, for `up --plan` and `show`').conflicts('detach'))
    .addOption(new Option('--markdown', 'print a comment for a pull request').conflicts(['json', 'detach']))
    .addOption(downstreamOption("also preview the stacks that read this one's outputs, and those that read theirs"))
    .addHelpText(
      'after',
      examples(
        'updraft preview',
        'updraft preview --json --detailed-exitcode',
        'updraft preview --save-plan plan.json',
        'updraft preview --downstream',
        'updraft preview --changed-since origin/main --stack prod --markdown',
      ),
    );

  deployCommand(program, context, 'up')
    .alias('update')
    .description("Make the stack's resources match the program")
    .option('--plan <file>', 'apply a saved plan without asking, and do nothing that it did not show')
    .addHelpText('after', examples('updraft up', 'updraft up --yes --stack prod', 'updraft up --replace web'));

  deployCommand(program, context, 'destroy')
    .aliases(['down', 'dn'])
    .description("Delete the stack's resources")
    .addOption(downstreamOption("with --preview-only, also preview the stacks that read this one's outputs"))
    .addOption(
      new Option('--remove', 'then remove the stack and its stack file').conflicts([
        'target',
        'exclude',
        'previewOnly',
        'detach',
      ]),
    )
    .option('--run-program', 'run a TypeScript or Python program first, as a stack with delete hooks always does')
    .addHelpText('after', examples('updraft destroy', 'updraft destroy --yes --target web --target-dependents'));

  deployCommand(program, context, 'drift')
    .description('Show what has changed outside updraft, and record nothing')
    .addHelpText('after', examples('updraft drift', 'updraft drift --json --detailed-exitcode'));

  deployCommand(program, context, 'refresh')
    .description('Make the state match the live resources')
    .addHelpText('after', examples('updraft refresh', 'updraft refresh --yes --target web'));

  program
    .command('show')
    .description('Show a saved plan')
    .argument('<plan>', 'a file from `preview --save-plan`')
    .option('-j, --json', 'print one JSON document, with the values before and after')
    .addOption(new Option('--markdown', 'print a comment for a pull request').conflicts('json'))
    .addHelpText('after', examples('updraft show plan.json', 'updraft show --json plan.json'))
    .action(async (file: string, flags) => (await import('./saved-plan.ts')).showPlan(context, file, flags));

  addRunOptions(program.command('validate'), context)
    .description("Check the program and its config against the plugins' schemas")
    .addHelpText('after', examples('updraft validate'))
    .action(async (flags: RunFlags) => (await import('./deploy.ts')).validate(context, flags));
}

export function registerRollback(program: Command, context: CliContext): void {
  const command = addDeployOptions(addApprovalOptions(program.command('rollback'), { hidden: false }))
    .description("Deploy an earlier version's program and config again")
    .argument('<version>', 'a version from `stack history`', versionNumber)
    .option('--preview-only', 'show the plan, and change nothing')
    .addHelpText('after', examples('updraft rollback 12', 'updraft rollback 12 --preview-only'))
    .action(async (rollBackTo: number, flags: DeployFlags) =>
      (await import('./deploy.ts')).deploy(context, 'up', { ...flags, rollBackTo }),
    );
  addJsonOption(addLockOptions(command), context);
}
