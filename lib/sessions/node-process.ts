// Runs a Node.js program as Pulumi's own language host would, and says how it ended.
import { randomUUID } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Workplace } from '../bundles/left-out.ts';
import { type Diagnostic, DiagnosticSchema, errorDiagnostic } from '../model/diagnostics.ts';
import type { NodeTask } from '../model/sessions.ts';
import { FUNCTIONS } from '../model/topology.ts';
import { describeExit, exitOf, spawnWatched } from '../providers/process/spawn.ts';
import { sdkCommand, sdkVariables } from '../providers/pulumi/node-sdk.ts';
import { REPORT_VARIABLE } from '../worker/host/file-guard.ts';
import { PARALLEL } from './components.ts';
import { cutOff, type Ending, failure } from './line.ts';
import type { Monitor } from './monitor.ts';
import { PRELOAD_ARGUMENT } from './preload.ts';
import type { Printer } from './printer.ts';
import type { Job } from './session.ts';

/** The rest is for the function itself and for component plugins. Past all of it, Lambda would end both without a word. */
const MEMORY_MB = Math.floor(FUNCTIONS.program.memoryMb * 0.8);
const HEAP_MB = Math.floor(MEMORY_MB * 0.85);
const MEMORY_CHECK_MS = 250;

const OUT_OF_MEMORY = errorDiagnostic(
  'The program ran out of memory',
  `It may use ${MEMORY_MB} MB. Look for a list or a text that grows without end.`,
);

export interface Launch {
  job: Job;
  task: NodeTask;
  place: Workplace;
  /** Of the monitor and the engine. */
  address: string;
  monitor: Monitor;
  printer: Printer;
}

function start({ job, task, place, address }: Launch, reportFile: string): ReturnType<typeof spawnWatched> {
  const { stack, config, preview } = job.step;
  const directory = join(place.directory, task.folder);
  const flags = {
    monitor: address,
    engine: address,
    organization: stack.org,
    project: stack.project,
    stack: stack.stack,
    'root-directory': place.directory,
    pwd: directory,
    parallel: PARALLEL,
  };
  return spawnWatched({
    command: process.execPath,
    args: [
      `--max-old-space-size=${HEAP_MB}`,
      place.guard,
      PRELOAD_ARGUMENT,
      ...task.nodeArguments,
      sdkCommand(place.directory, 'run'),
      ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
      ...(preview ? ['--dry-run'] : []),
      task.entry,
    ],
    directory,
    environment: {
      ...place.environment,
      ...sdkVariables(stack, config),
      [REPORT_VARIABLE]: reportFile,
      PULUMI_NODEJS_TYPESCRIPT: String(task.typescript),
      // Checking types takes ten seconds or more, in every pass and every replay.
      PULUMI_NODEJS_TRANSPILE_ONLY: 'true',
      // The SDK's loader of ES modules does not pass that on.
      TS_NODE_TRANSPILE_ONLY: 'true',
      ...(task.tsconfig && { PULUMI_NODEJS_TSCONFIG_PATH: task.tsconfig }),
    },
  });
}

/** Zero where the system does not say. */
async function residentMb(pid: number | undefined): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, 'utf8').catch(() => '');
  return Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1] ?? 0) / 1024;
}

/** What the file guard has written, if it stopped the program. */
async function takeReport(file: string): Promise<Diagnostic | undefined> {
  const text = await readFile(file, 'utf8').catch(() => undefined);
  if (text === undefined) return undefined;
  await rm(file);
  return DiagnosticSchema.parse(JSON.parse(text));
}

export async function runNodeProgram(launch: Launch): Promise<Ending> {
  const { job, monitor, printer } = launch;
  const { line } = job;
  const reportFile = `${launch.place.directory}.${randomUUID()}.json`;
  const child = start(launch, reportFile);
  const kill = (): void => {
    child.kill('SIGKILL');
    child.stdin.destroy();
  };
  // This comes before the printer has the text, which goes on with V8's own stack.
  child.stderr.on('data', (bytes: Buffer) => {
    if (!/<--- Last few GCs --->|heap out of memory/.test(String(bytes))) return;
    child.stderr.removeAllListeners('data').resume();
    line.end(failure(OUT_OF_MEMORY));
  });
  printer.follow(child.stdout);
  printer.follow(child.stderr);
  line.signal.addEventListener('abort', kill);
  const watch = setInterval(async () => {
    if ((await residentMb(child.pid)) > MEMORY_MB) line.end(failure(OUT_OF_MEMORY));
  }, MEMORY_CHECK_MS);
  const exit = await exitOf(child);
  clearInterval(watch);
  const report = await takeReport(reportFile);
  if (report) return failure(printer.present(report));
  if (exit.signal === 'SIGKILL' || exit.signal === 'SIGTERM') return cutOff(`It was ended by ${describeExit(exit)}`);
  if (printer.hasLoggedError) return failure();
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
