// Declares `updraft doctor`, which tries each part of the service through its API and says what to fix.
import type { Command } from 'commander';
import type { CliContext } from '../../context.ts';
import { examples, repeated, wholeNumber } from '../../options.ts';
import type { Finding } from './checks.ts';

interface Flags {
  pool?: string[];
  timeout: number;
  json?: boolean;
}

export function registerDoctor(program: Command, context: CliContext): void {
  program
    .command('doctor')
    .description('Check that the service works, and say what to fix')
    .option('--pool <name>', 'try only this pool; may be repeated', repeated)
    .option('--timeout <seconds>', "how long to wait for a pool's worker", wholeNumber(1, 3600), 420)
    .option('-j, --json', 'print the findings as JSON')
    .addHelpText('after', examples('updraft doctor', 'updraft doctor --pool long'))
    .action(async (flags: Flags) => {
      const { examine } = await import('./checks.ts');
      const findings: Finding[] = [];
      await examine(context, { pools: flags.pool, timeoutSeconds: flags.timeout }, (finding) => {
        findings.push(finding);
        if (!flags.json) context.output.print(render(finding));
      });
      if (flags.json) context.output.printJson({ checks: findings });
      if (findings.some((finding) => finding.status === 'failed')) context.exitCode = 1;
    });
}

function render({ status, name, summary, fix }: Finding): string {
  const lead = `${status.padEnd(9)}${name.padEnd(14)} `;
  return lead + [summary, ...(fix ? [fix] : [])].join('\n').replaceAll('\n', `\n${' '.repeat(lead.length)}`);
}
