// Declares `updraft gen-types`, which makes Terraform providers usable from TypeScript and Python programs.
import type { Command } from 'commander';
import type { CliContext } from '../../context.ts';
import { addPluginOptions, examples, repeated } from '../../options.ts';

export function registerGenTypes(program: Command, context: CliContext): void {
  addPluginOptions(program.command('gen-types'))
    .description("Write typed classes and functions for the project's Terraform providers, in TypeScript or Python")
    .argument('[provider...]', 'names under requiredProviders; all of them by default')
    .option('-o, --out <dir>', "where each provider's folder goes (default: sdks, in the project)")
    .option('--only <type>', 'write only this type, or with a final *, those that begin so; may be repeated', repeated)
    .addHelpText('after', examples('updraft gen-types', "updraft gen-types aws --only 'aws_s3_*' --only aws_iam_role"))
    .action(async (names, flags) => (await import('./generate.ts')).generateTypes(context, names, flags));
}
