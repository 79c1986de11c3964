// Finds, starts and stops local mode: the service that runs in the background on this machine when nobody has logged
// in.
import { spawn } from 'node:child_process';
import { appendFileSync, closeSync, openSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { makeFolder, writing } from '../disk/files.ts';
import { UserError } from '../model/diagnostics.ts';
import { FormatVersion } from '../model/formats.ts';
import { readHomeFile } from './home.ts';
import type { Output } from './output.ts';

const IDLE_SECONDS = 900;
const START_TIMEOUT_MS = 60_000;
const START_ATTEMPTS = 3;
/**
 * When the process that we started exits, another CLI's may have taken the data folder first. This is how long to wait
 * for that one to be ready.
 */
const RIVAL_WAIT_MS = 3_000;
const POLL_MS = 20;
/** A stop that takes longer than this says what it is waiting for. */
const QUIET_STOP_MS = 2_000;
/**
 * How long to wait for a stopped service's pid to disappear. The wait is bounded because an ended process keeps its pid
 * until its parent reaps it, which in a container may never happen.
 */
const EXIT_WAIT_MS = 2_000;

const LocalServiceSchema = z.object({ v: FormatVersion, url: z.url(), token: z.string(), pid: z.int().min(2) });
export type LocalService = z.infer<typeof LocalServiceSchema>;

/** The part of a command's context that is needed to reach a service. */
export interface Surroundings {
  home: string;
  env: NodeJS.ProcessEnv;
  output: Output;
  entryPoint(path: string): string;
}

export const localDataDir = (home: string): string => join(home, 'local');

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/**
 * The service that is running on this data folder, if any. service.json survives a `kill -9`, and its pid and port may
 * since have been reused, so the service counts as running only if it accepts the token in that file.
 */
export async function findLocalService(dataDir: string): Promise<LocalService | undefined> {
  const service = readHomeFile(join(dataDir, 'service.json'), LocalServiceSchema);
  if (!service || !isRunning(service.pid)) return undefined;
  const { acceptsToken } = await import('../client/http.ts');
  return (await acceptsToken(service)) ? service : undefined;
}

export async function findOrStartLocalService(context: Surroundings): Promise<LocalService> {
  const dataDir = localDataDir(context.home);
  const found = await findLocalService(dataDir);
  if (found) return found;

  makeFolder(context.home, 0o700);
  const log = join(context.home, 'local.log');
  const logStart = statSync(log, { throwIfNoEntry: false })?.size ?? 0;
  const said = (): string[] => readFileSync(log).subarray(logStart).toString().trim().split('\n');
  for (let attempt = 0; attempt < START_ATTEMPTS; attempt++) {
    const service = await startAndWait(context, dataDir, log);
    if (!service) continue;
    for (const line of said()) if (line.startsWith('Cancelled run ')) context.output.note(line);
    return service;
  }
  // On a full disk the service cannot log why it failed. This write then fails too, and its error names the cause.
  if (!readFileSync(log).subarray(logStart).toString().endsWith('\n'))
    writing(log, () => appendFileSync(log, '\nLocal mode ended without a word.\n'));
  throw new UserError('Local mode did not start', [...new Set(said().slice(-5)), `Its log is ${log}.`].join('\n'));
}

/**
 * Two CLIs may start a service at the same time. Only one service can take the data folder, and both CLIs then use that
 * one.
 */
async function startAndWait(context: Surroundings, dataDir: string, log: string): Promise<LocalService | undefined> {
  const logFile = writing(log, () => openSync(log, 'a', 0o600));
  const args = ['--data', dataDir, '--port', '0', '--background', '--idle-seconds', String(IDLE_SECONDS)];
  const child = spawn(process.execPath, [context.entryPoint('local/serve.js'), ...args], {
    cwd: context.home,
    env: context.env,
    detached: true,
    stdio: ['ignore', 'ignore', logFile],
  });
  closeSync(logFile);
  child.unref();

  let deadlineMs = Date.now() + START_TIMEOUT_MS;
  const waitForRival = (): void => {
    deadlineMs = Date.now() + RIVAL_WAIT_MS;
  };
  child.once('exit', waitForRival).once('error', waitForRival);
  while (Date.now() < deadlineMs) {
    await sleep(POLL_MS);
    const service = await findLocalService(dataDir);
    if (!service) continue;
    // If another CLI's service won, ours is ended. Otherwise it might still be starting, and take the folder after the
    // winner has been stopped.
    if (service.pid !== child.pid) child.kill();
    else context.output.note(`Started local mode in the background, with data in ${dataDir}. It stops when idle.`);
    return service;
  }
  child.kill();
  return undefined;
}

export async function stopLocalService(context: Surroundings, dataDir: string): Promise<void> {
  const service = await findLocalService(dataDir);
  if (!service) return context.output.print(`Local mode is not running with data in ${dataDir}.`);
  const { acceptsToken } = await import('../client/http.ts');
  process.kill(service.pid, 'SIGTERM');
  const remark = `Waiting for the steps in flight. \`kill ${service.pid}\` stops now. That, or \`kill -9\`, may leave a create in doubt.`;
  const timer = setTimeout(() => context.output.note(remark), QUIET_STOP_MS);
  while (await acceptsToken(service)) await sleep(POLL_MS);
  clearTimeout(timer);
  for (const untilMs = Date.now() + EXIT_WAIT_MS; isRunning(service.pid) && Date.now() < untilMs; )
    await sleep(POLL_MS);
  context.output.print(`Stopped local mode, whose data is in ${dataDir}.`);
}
