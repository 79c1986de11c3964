// Runs a program's process, keeps it within its memory, and says how it ended.
import { randomUUID } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Workplace } from '../bundles/left-out.ts';
import type { Runner } from '../languages/roles.ts';
import { type Diagnostic, DiagnosticSchema, errorDiagnostic } from '../model/diagnostics.ts';
import type { ProgramWorkload } from '../model/sessions.ts';
import { FUNCTIONS } from '../model/topology.ts';
import { describeExit, exitOf, spawnWatched } from '../providers/process/spawn.ts';
import { REPORT_VARIABLE } from '../worker/host/file-guard.ts';
import { cutOff, type Ending, failure } from './channel.ts';
import type { Monitor } from './monitor.ts';
import type { ProgramOutput } from './output.ts';
import type { Session } from './session.ts';

/**
 * The rest of the function's memory is for the session itself and for component plugins. If all of it were used, Lambda
 * would end the function without saying why.
 */
const MEMORY_MB = Math.floor(FUNCTIONS.program.memoryMb * 0.8);
const MEMORY_CHECK_MS = 250;

const OUT_OF_MEMORY = errorDiagnostic(
  'The program ran out of memory',
  `It may use ${MEMORY_MB} MB. Look for a list or a text that grows without end.`,
);

export interface ProcessParts {
  session: Session;
  workload: ProgramWorkload;
  runner: Runner;
  place: Workplace;
  /** The address at which the session serves the monitor. */
  address: string;
  monitor: Monitor;
  output: ProgramOutput;
}

function start(
  { session, workload, runner, place, address }: ProcessParts,
  reportFile: string,
): ReturnType<typeof spawnWatched> {
  const { stack, config, preview } = session.step;
  const command = runner.command({ workload, place, stack, config, preview, address, memoryMb: MEMORY_MB });
  return spawnWatched({
    ...command,
    directory: join(place.directory, workload.folder),
    environment: { ...place.environment, ...command.environment, [REPORT_VARIABLE]: reportFile },
  });
}

/** Gives zero on a system that has no /proc. */
async function residentMb(pid: number | undefined): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, 'utf8').catch(() => '');
  return Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1] ?? 0) / 1024;
}

/** Gives the error that the file guard has written, if it stopped the program. */
async function takeReport(file: string): Promise<Diagnostic | undefined> {
  const text = await readFile(file, 'utf8').catch(() => undefined);
  if (text === undefined) return undefined;
  await rm(file);
  return DiagnosticSchema.parse(JSON.parse(text));
}

export async function runProgram(parts: ProcessParts): Promise<Ending> {
  const { session, runner, monitor, output } = parts;
  const { channel } = session;
  const reportFile = `${parts.place.directory}.${randomUUID()}.json`;
  const child = start(parts, reportFile);
  const kill = (): void => {
    child.kill('SIGKILL');
    child.stdin.destroy();
  };
  // This comes before the printer has the text, which goes on with V8's own stack.
  child.stderr.on('data', (bytes: Buffer) => {
    if (!runner.outOfMemoryReport?.test(String(bytes))) return;
    child.stderr.removeAllListeners('data').resume();
    channel.end(failure(OUT_OF_MEMORY));
  });
  output.follow(child.stdout);
  output.follow(child.stderr);
  channel.signal.addEventListener('abort', kill);
  const watch = setInterval(async () => {
    if ((await residentMb(child.pid)) > MEMORY_MB) channel.end(failure(OUT_OF_MEMORY));
  }, MEMORY_CHECK_MS);
  const exit = await exitOf(child);
  clearInterval(watch);
  const report = await takeReport(reportFile);
  if (report) return failure(output.forDisplay(report));
  if (exit.signal === 'SIGKILL' || exit.signal === 'SIGTERM') return cutOff(`It was ended by ${describeExit(exit)}`);
  if (output.hasLoggedError) return failure();
  if (exit.code !== 0) return failure(errorDiagnostic(`The program failed (${describeExit(exit)})`));
  if (monitor.stackOutputs && monitor.busy === 0)
    return { outcome: { status: 'answered', outputs: monitor.stackOutputs }, diagnostics: [] };
  return failure(
    errorDiagnostic(
      'The program exited before it had registered all its resources',
      'Look for a call of process.exit, or a promise that never settles.',
    ),
  );
}
