// Declares `updraft import`.
import type { Command } from 'commander';
import type { CliContext } from '../../context.ts';
import { alreadySo, examples } from '../../options.ts';
import { addLockOptions, addProjectOptions } from '../../run/flags.ts';
import type { ImportFlags } from './import.ts';

export const SHOW_SECRETS = "write its secret properties into the YAML in clear, and not into the stack's config";

export function registerImport(program: Command, context: CliContext): void {
  addProjectOptions(addLockOptions(program.command('import')))
    .description('Adopt a live resource, and print the YAML that declares it')
    .argument('<type>', 'its type, as a program spells it')
    .argument('<name>', 'the name to give it')
    .argument('<id>', "its id, in the form that the provider's documentation gives for imports")
    .addOption(alreadySo('--protect').default(true))
    .option('--no-protect', 'do not protect it from deletion')
    .option('--show-secrets', SHOW_SECRETS)
    .addOption(alreadySo('-y, --yes'))
    .addOption(alreadySo('--skip-preview'))
    .addHelpText('after', examples('updraft import aws_s3_bucket logs acme-logs'))
    .action(async (type: string, name: string, id: string, flags: ImportFlags) =>
      (await import('./import.ts')).importResource(context, [type, name, id], flags),
    );
}
