// Runs a program's process, keeps it within its memory, and says how it ended.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Workplace } from '../bundles/left-out.ts';
import type { Runner } from '../languages/roles.ts';
import { EARLY_EXIT, REPORT_VARIABLE, WHOLE_VARIABLE } from '../languages/sdk.ts';
import { DiagnosticSchema, errorDiagnostic } from '../model/diagnostics.ts';
import type { ProgramWorkload } from '../model/sessions.ts';
import { FUNCTIONS } from '../model/topology.ts';
import { describeExit, exitOf, spawnWatched } from '../providers/process/spawn.ts';
import { cutOff, type Ending, failure } from './channel.ts';
import type { Monitor } from './monitor.ts';
import type { ProgramOutput, Sink } from './output.ts';
import type { Session } from './session.ts';

/**
 * The rest of the function's memory is for the session itself and for component plugins. If all of it were used, Lambda
 * would end the function without saying why.
 */
const MEMORY_MB = Math.floor(FUNCTIONS.program.memoryMb * 0.8);
const MEMORY_CHECK_MS = 250;
/** An interpreter's report of a crash is shorter than this, and the abort follows it sooner than this. */
const MAX_REPORT_BYTES = 64 * 1024;
const MAX_REPORT_MS = 10_000;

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

async function start(
  { session, workload, runner, place, address }: ProcessParts,
  files: Record<string, string>,
): Promise<ReturnType<typeof spawnWatched>> {
  const { stack, config, preview } = session.step;
  const command = await runner.command({ workload, place, stack, config, preview, address, memoryMb: MEMORY_MB });
  return spawnWatched({
    ...command,
    directory: join(place.directory, workload.folder),
    environment: { ...place.environment, ...command.environment, ...files },
  });
}

/** Gives zero on a system that has no /proc. */
async function residentMb(pid: number | undefined): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, 'utf8').catch(() => '');
  return Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1] ?? 0) / 1024;
}

/** Reads and removes a file that the program's process may have left for the session. */
async function takeFile(file: string): Promise<string | undefined> {
  const text = await readFile(file, 'utf8').catch(() => undefined);
  if (text !== undefined) await rm(file);
  return text;
}

/**
 * Holds stderr back from the point where it looks like the interpreter's report that memory ran out, because that
 * report goes on with a native stack trace that is of no use to the user. A program may print the same words and carry
 * on, so the text is passed on after all unless the process soon aborts.
 */
class CrashFilter implements Sink {
  readonly #sink: Sink;
  readonly #report: RegExp | undefined;
  #held: { chunks: Buffer[]; bytes: number; timer: NodeJS.Timeout } | undefined;
  sawReport = false;

  constructor(sink: Sink, report: RegExp | undefined) {
    this.#sink = sink;
    this.#report = report;
  }

  write(bytes: Buffer): void {
    if (!this.#held && this.#report?.test(String(bytes))) {
      this.sawReport = true;
      this.#held = { chunks: [], bytes: 0, timer: setTimeout(() => this.#release(), MAX_REPORT_MS) };
    }
    if (!this.#held) {
      this.#sink.write(bytes);
      return;
    }
    this.#held.chunks.push(bytes);
    this.#held.bytes += bytes.length;
    if (this.#held.bytes > MAX_REPORT_BYTES) this.#release();
  }

  end(): void {
    this.#release();
    this.#sink.end();
  }

  discard(): void {
    clearTimeout(this.#held?.timer);
    this.#held = undefined;
  }

  #release(): void {
    for (const chunk of this.#held?.chunks ?? []) this.#sink.write(chunk);
    this.discard();
  }
}

export async function runProgram(parts: ProcessParts): Promise<Ending> {
  const { session, runner, monitor, output } = parts;
  const { channel } = session;
  const stem = `${parts.place.directory}.${randomUUID()}`;
  const [reportFile, wholeFile] = [`${stem}.json`, `${stem}.whole`];
  const child = await start(parts, { [REPORT_VARIABLE]: reportFile, [WHOLE_VARIABLE]: wholeFile });
  monitor.hasFault = () => existsSync(reportFile);
  const kill = (): void => {
    child.kill('SIGKILL');
    child.stdin.destroy();
  };
  const [stdout, stderr] = [output.openSink(), new CrashFilter(output.openSink(), runner.outOfMemoryReport)];
  child.stdout.on('data', (bytes: Buffer) => stdout.write(bytes));
  child.stderr.on('data', (bytes: Buffer) => stderr.write(bytes));
  channel.signal.addEventListener('abort', kill);
  if (channel.signal.aborted) kill();
  const watch = setInterval(async () => {
    if ((await residentMb(child.pid)) > MEMORY_MB) channel.end(failure(OUT_OF_MEMORY));
  }, MEMORY_CHECK_MS);
  const exit = await exitOf(child);
  clearInterval(watch);
  const hasFinished = exit.code === (runner.finishedStatus ?? 0);
  if ((await takeFile(wholeFile)) !== undefined && hasFinished) channel.note({ kind: 'ran-whole' });
  stdout.end();
  if (stderr.sawReport && exit.signal === 'SIGABRT') {
    stderr.discard();
    return failure(OUT_OF_MEMORY);
  }
  stderr.end();
  const report = await takeFile(reportFile);
  if (report) return failure(output.forDisplay(DiagnosticSchema.parse(JSON.parse(report))));
  if (exit.signal === 'SIGKILL' || exit.signal === 'SIGTERM') return cutOff(`It was ended by ${describeExit(exit)}`);
  if (output.hasLoggedError) return failure();
  if (!hasFinished && exit.code !== 0) return failure(errorDiagnostic(`The program failed (${describeExit(exit)})`));
  const outputs = monitor.registry.stackOutputs;
  if (hasFinished && outputs && monitor.busy === 0)
    return { outcome: { status: 'answered', outputs }, diagnostics: [] };
  return failure(errorDiagnostic(EARLY_EXIT, runner.earlyExitHint));
}
