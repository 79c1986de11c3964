// Declares `updraft policy`, which manages the Rego that the service checks every change against.
import type { Command } from 'commander';
import type { CliContext } from '../../context.ts';
import { parseScope } from '../../grants.ts';
import { examples, repeated } from '../../options.ts';
import { addPageOptions } from '../../paging.ts';

const SCOPE = '--scope <scope>';
const WHICH = [SCOPE, 'its org, project or stack, if several policies have the name', parseScope] as const;

export function registerPolicy(program: Command, context: CliContext): void {
  const policy = program
    .command('policy')
    .description('Have the service check every change against rules in Rego')
    .addHelpText('after', examples('updraft policy add tags tags.rego --scope acme', 'updraft policy ls'));
  policy
    .command('add <name> <files...>')
    .description('Compile Rego files, or folders of them, and enforce them; needs opa on the PATH')
    .requiredOption(SCOPE, 'where it applies: ORG, ORG/PROJECT or ORG/PROJECT/STACK', parseScope)
    .option('--replace', 'replace the policy of this name and scope')
    .addHelpText('after', examples('updraft policy add keep-data databases.rego lib.rego --scope acme/shop/prod'))
    .action(async (name, files, flags) => (await import('./manage.ts')).addPolicy(context, name, files, flags));
  addPageOptions(policy.command('ls'))
    .description('List the policies of the org, or with --stack those that apply to one stack')
    .option(SCOPE, 'those that apply to any stack of this org or project, or to this stack', parseScope)
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft policy ls --stack prod'))
    .action(async (flags) => (await import('./manage.ts')).listPolicies(context, flags));
  policy
    .command('show <name>')
    .description("Print a policy's text")
    .option(...WHICH)
    .option('--verify', 'compile the text again, and fail unless that gives the module which the service runs')
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft policy show tags'))
    .action(async (name, flags) => (await import('./manage.ts')).showPolicy(context, name, flags));
  policy
    .command('rm <name>')
    .description('Remove a policy')
    .option(...WHICH)
    .addHelpText('after', examples('updraft policy rm tags --scope acme'))
    .action(async (name, flags) => (await import('./manage.ts')).removePolicy(context, name, flags));
  policy
    .command('test <files...>')
    .description('Try Rego files on a plan, without the service; exits with 1 if they deny it')
    .option('--plan <file>', "a saved plan, or a plan's JSON; it may also be the last of the files")
    .option('--tag <name=value>', 'a tag that the stack is to have; repeatable', repeated)
    .option('--author <user>', 'who is to be the author')
    .option('--show-input', 'print the input that a policy is given, instead of trying it')
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft policy test tags.rego --plan plan.json'))
    .action(async (files, flags) => (await import('./test.ts')).testPolicy(context, files, flags));
}
