// The options that are shared by the commands that start or show a run.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { diagnosticMessage, envelope } from '../../display/json/messages.ts';
import { plain } from '../../display/terminal/text.ts';
import { toJson } from '../../display/text.ts';
import type { VariableFlag } from '../../languages/roles.ts';
import { errorDiagnostic } from '../../model/diagnostics.ts';
import { DEFAULT_PARALLEL, MAX_CREATES_PER_PROVIDER } from '../../model/limits.ts';
import { MAX_MESSAGE_LENGTH } from '../../model/runs.ts';
import { withoutCredentials } from '../../secrets/credentials.ts';
import type { CliContext } from '../context.ts';
import { addPluginOptions, alreadySo, repeated, wholeNumber } from '../options.ts';

export interface RunFlags {
  /** `--var` and `--var-file`, in the order of the command line. */
  variables?: VariableFlag[];
  json?: boolean;
  configFile?: string;
  pluginDir?: string;
  frozenLockfile?: boolean;
  /** False under --no-wait. */
  wait?: boolean;
  overrideFreeze?: boolean;
  detach?: boolean;
  suppressOutputs?: boolean;
  suppressPermalink?: boolean;
  message?: string;
  runProgram?: boolean;
}

export interface DeployFlags extends RunFlags {
  yes?: boolean;
  skipPreview?: boolean;
  parallel?: number;
  expectNoChanges?: boolean;
  detailedExitcode?: boolean;
  showSecrets?: boolean;
  target?: string[];
  targetDependents?: boolean;
  exclude?: string[];
  replace?: string[];
  targetReplace?: string[];
  acceptProviderChange?: string[];
  continueOnError?: boolean;
  refresh?: boolean;
  previewOnly?: boolean;
  savePlan?: string;
  markdown?: boolean;
  downstream?: boolean;
  plan?: string;
  /** A destroy then removes the stack. */
  remove?: boolean;
  /** The command is for every project under the folder, or for those that differ from a git ref. */
  all?: boolean;
  changedSince?: string;
  /** Run the program that made this version of the stack, in place of the project's files. */
  rollBackTo?: number;
}

const MAX_PARALLEL = 100_000;

/** Adds `--json`, under which even commander's own errors, such as a mistyped option, are printed as JSON messages. */
export function addJsonOption(command: Command, context: CliContext): Command {
  return command.option('-j, --json', 'print one JSON message per line').configureOutput({
    outputError: (text, write) => {
      if (!context.args.includes('--json')) return write(plain(text));
      const message = diagnosticMessage(errorDiagnostic(text.replace(/^error: /, '').trim()));
      context.output.printRendered([toJson(envelope(message, Date.now()))]);
    },
  });
}

/** A later flag overrides an earlier one of either kind, so both go into one list. */
export function addVariableOptions(command: Command): Command {
  for (const kind of ['var', 'var-file'] as const) {
    command.on(`option:${kind}`, (text: string) =>
      command.setOptionValue('variables', [...(command.getOptionValue('variables') ?? []), { kind, text }]),
    );
  }
  return command
    .option('--var <name=value>', 'set a variable of an HCL program (repeatable)')
    .option('--var-file <file>', 'set variables of an HCL program from a tfvars file (repeatable)');
}

export function addProjectOptions(command: Command): Command {
  addPluginOptions(command.option('--config-file <file>', 'read config from this file, not Pulumi.STACK.yaml'));
  return command;
}

function shortText(text: string): string {
  // Pipelines often pass a commit's message. A credential in it is masked, since that is no reason to refuse the run.
  if (text.length <= MAX_MESSAGE_LENGTH) return withoutCredentials(text).slice(0, MAX_MESSAGE_LENGTH);
  throw new InvalidArgumentError(`Expected at most ${MAX_MESSAGE_LENGTH} characters.`);
}

export function addRunOptions(command: Command, context: CliContext): Command {
  command.option('-m, --message <text>', "a note for the stack's history", shortText);
  return addVariableOptions(addProjectOptions(addJsonOption(command, context)));
}

export function addLockOptions(command: Command): Command {
  return command
    .option('--no-wait', 'fail if the stack is busy, instead of queueing')
    .option('--override-freeze', 'go ahead although the stack is frozen (admins only)');
}

export function addApprovalOptions(command: Command, { hidden }: { hidden: boolean }): Command {
  return command
    .addOption(new Option('-y, --yes', 'apply the plan without asking').hideHelp(hidden))
    .addOption(new Option('-f, --skip-preview', 'show no plan and ask nothing').hideHelp(hidden));
}

export function addDeployOptions(command: Command): Command {
  return command
    .option(
      '-t, --target <urn>',
      'act only on this resource: a URN, a pattern with *, a name, or an address in HCL (repeatable)',
      repeated,
    )
    .option('--target-dependents', 'also act on what depends on the targets')
    .option('--exclude <urn>', 'leave this resource alone (repeatable)', repeated)
    .option(
      '-p, --parallel <n>',
      `steps at once (default: ${DEFAULT_PARALLEL}, with up to ${MAX_CREATES_PER_PROVIDER} creates for each provider)`,
      wholeNumber(1, MAX_PARALLEL),
    )
    .option(
      '--accept-provider-change <name>',
      'go on although this provider has changed and may point somewhere else (repeatable)',
      repeated,
    )
    .option('--continue-on-error', 'after a failure, go on with whatever does not depend on it')
    .option('-r, --refresh', "first read every resource again, and not only Terraform's")
    .option('--no-refresh', 'read no resource first, and go by the state')
    .option('--expect-no-changes', 'fail, before changing anything, if there is a change')
    .option('--detailed-exitcode', 'exit with 2 if there are changes')
    .option('--show-secrets', "show secrets in the stack's outputs after an update; plans never hold secrets")
    .option('--suppress-outputs', "do not print the stack's outputs")
    .option('--suppress-permalink', "do not print the run's link to the console")
    .option('--detach', 'start the run, print its id and return')
    .addOption(alreadySo('--diff'))
    .addOption(alreadySo('--show-replacement-steps'))
    .addOption(alreadySo('--suppress-progress'));
}
