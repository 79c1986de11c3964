// Runs one command, and turns whatever it throws into a message and an exit status.
import './zod-settings.ts';
import { CommanderError } from 'commander';
import { type Diagnostic, errorDiagnostic, messageOf, UserError } from '../model/diagnostics.ts';
import { isOn, readCommandLine } from './command-line.ts';
import { CliContext, type ImportFile } from './context.ts';
import { buildProgram } from './program.ts';

function diagnosticsOf(error: unknown): Diagnostic[] {
  if (error instanceof UserError) return error.diagnostics;
  // Node's message for a failed system call already names the file and the cause.
  if (error instanceof Error && 'syscall' in error) return [errorDiagnostic(error.message)];
  const trace = isOn(process.env.UPDRAFT_DEBUG) && error instanceof Error ? error.stack : undefined;
  return [errorDiagnostic(messageOf(error), trace ?? 'This is a fault in updraft. UPDRAFT_DEBUG=1 shows where.')];
}

/** Returns the path of the entry point that the launcher must run next, if the command chose one, as `serve` does. */
export async function main(distDir: string, importFile?: ImportFile): Promise<string | undefined> {
  const context = new CliContext(distDir, importFile);
  for (const stream of [process.stdout, process.stderr]) {
    // When output is piped into a program that exits early, such as `head`, the command must still finish as usual.
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code === 'EPIPE') return;
      if (stream === process.stdout && !process.exitCode) context.output.note(`error: ${error.message}`);
      process.exitCode = 1;
    });
  }
  try {
    // `--version` is not declared as a global option, because commander would then take it away from the commands that
    // have a `--version` of their own, such as `stack export`.
    const words = process.argv[2] === '--version' ? ['version'] : process.argv.slice(2);
    const program = buildProgram(context);
    const { args, command, fault } = readCommandLine(program, words);
    context.args = args;
    if (fault) command.error(`error: ${fault}`);
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) for (const each of diagnosticsOf(error)) context.output.report(each);
    context.exitCode = error instanceof CommanderError ? error.exitCode : 1;
  }
  process.exitCode ||= context.exitCode;
  return context.nextEntryPoint;
}
