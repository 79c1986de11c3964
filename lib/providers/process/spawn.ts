// Starts a plugin's process so that it, and whatever it starts, ends with this one.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../model/diagnostics.ts';
import { PLUGIN_START_SECONDS } from '../../model/limits.ts';
import { ProviderLostError } from '../../model/provider.ts';

// This script turns the shell into the plugin, in a process group of its own. First it starts a watcher, which reads a
// pipe that only our process can write to. The kernel closes that pipe however we die, and the watcher then kills the
// group.
const WATCHED = `
scratch=$1; shift
exec 3<&0
(read -r _ <&3; kill -s KILL $$; [ -z "$scratch" ] || /bin/rm -rf "$scratch"; kill -s KILL 0) >/dev/null 2>&1 &
exec "$@" </dev/null 3<&-`;

const MAX_HANDSHAKE_LENGTH = 16_384;
const MAX_HEADLINE_LENGTH = 200;
/** How long after a broken connection we wait to learn how the process ended. */
const EXIT_GRACE_MS = 2_000;

export interface SpawnOptions {
  /** How messages name the plugin, such as `hashicorp/random 3.9.0`. */
  name: string;
  command: string;
  args: string[];
  directory: string;
  environment: Record<string, string>;
  /** A folder to remove when the plugin ends. */
  scratch?: string;
  /** Receives what the plugin prints after its first line. */
  onOutput?(text: string): void;
}

export interface SpawnedPlugin {
  /** The first line that the plugin printed. */
  readonly handshake: string;
  readonly pid: number;
  readonly alive: boolean;
  /** Settles once the process has ended. */
  readonly ended: Promise<unknown>;
  /** Ends the process and its children. */
  kill(): Promise<void>;
  /**
   * Call this when the connection breaks. It makes sure that the process is gone, and returns an error that says why.
   */
  lost(): Promise<ProviderLostError>;
}

export interface Exit {
  code: number | null;
  signal: string | null;
}

/** Starts a process that ends, with its children, when its stdin is closed or this process dies. */
export function spawnWatched(options: Omit<SpawnOptions, 'name'>): ChildProcessWithoutNullStreams {
  const { command, args, scratch = '' } = options;
  return spawn('/bin/sh', ['-c', WATCHED, 'sh', scratch, command, ...args], {
    cwd: options.directory,
    env: options.environment,
    detached: true,
  });
}

/** Resolves once the plugin has printed its first line. Throws a UserError if the plugin does not start. */
export async function spawnPlugin(options: SpawnOptions): Promise<SpawnedPlugin> {
  const { name } = options;
  const child = spawnWatched(options);
  const ended = exitOf(child);
  const panic = watchForPanic(child.stderr);
  const isAlive = (): boolean => child.pid !== undefined && child.exitCode === null && child.signalCode === null;
  let killed = false;

  async function kill(): Promise<void> {
    killed ||= isAlive();
    // Closing stdin makes the watcher kill the group. The signal is for a plugin whose watcher is gone.
    child.kill('SIGKILL');
    child.stdin.destroy();
    await ended;
  }

  async function lost(): Promise<ProviderLostError> {
    await Promise.race([ended, sleep(EXIT_GRACE_MS, undefined, { ref: false })]);
    const hungUp = isAlive();
    await kill();
    if (hungUp) return new ProviderLostError(`The plugin ${name} dropped its connection, and was ended`);
    if (killed) return new ProviderLostError(`The plugin ${name} was ended in the middle of a call`);
    const headline = panic() ? `: ${panic()}` : '';
    return new ProviderLostError(`The plugin ${name} crashed (${describeExit(await ended)})${headline}`);
  }

  const handshake = await Promise.race([firstLine(child.stdout), ended.then(() => undefined)]);
  if (handshake === undefined) {
    await kill();
    if (killed) throw new UserError(`The plugin ${name} was not ready within ${PLUGIN_START_SECONDS} seconds`, BY_HAND);
    const exit = await ended;
    throw new UserError(`The plugin ${name} did not start (${describeExit(exit)})`, panic() ?? likelyCause(exit));
  }
  if (options.onOutput) child.stdout.on('data', options.onOutput);
  return {
    handshake,
    pid: child.pid as number,
    get alive() {
      return isAlive() && !killed;
    },
    ended,
    kill,
    lost,
  };
}

export function exitOf(child: ChildProcessWithoutNullStreams): Promise<Exit> {
  return new Promise((resolve) => {
    child.once('error', () => resolve({ code: null, signal: null }));
    child.once('close', (code, signal) => resolve({ code, signal }));
    child.once('exit', (code, signal) => {
      // A child of the plugin that has left the group may hold its pipes open, so that 'close' never comes.
      const giveUp = setTimeout(() => {
        child.stdout.destroy();
        child.stderr.destroy();
        resolve({ code, signal });
      }, EXIT_GRACE_MS);
      child.once('close', () => clearTimeout(giveUp));
    });
  });
}

/** Resolves to undefined if the line does not come in time. After the line, the stream is drained. */
function firstLine(stdout: Readable): Promise<string | undefined> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, PLUGIN_START_SECONDS * 1000, undefined).unref();
    let text = '';
    stdout.setEncoding('utf8').on('data', function gather(chunk: string) {
      text += chunk;
      if (!text.includes('\n') && text.length < MAX_HANDSHAKE_LENGTH) return;
      clearTimeout(timer);
      stdout.off('data', gather).resume();
      resolve((text.split('\n', 1)[0] as string).trim());
    });
  });
}

/** Drains stderr, and keeps only the first line of a Go panic, since a plugin's logs may hold secrets. */
function watchForPanic(stderr: Readable): () => string | undefined {
  let unfinishedLine = '';
  let headline: string | undefined;
  stderr.setEncoding('utf8').on('data', (chunk: string) => {
    if (headline !== undefined) return;
    const text = unfinishedLine + chunk;
    const lineStart = text.lastIndexOf('\n') + 1;
    headline = /^panic: .*/m.exec(text.slice(0, lineStart))?.[0];
    unfinishedLine = text.slice(lineStart, lineStart + MAX_HEADLINE_LENGTH);
  });
  return () => headline?.replace(/\p{Cc}/gu, ' ').slice(0, MAX_HEADLINE_LENGTH);
}

export function describeExit({ code, signal }: Exit): string {
  if (signal) return `signal ${signal}`;
  return code === null ? 'no process could be made' : `exit status ${code}`;
}

const BY_HAND = "Run it by hand to see why: a plugin's own output may hold secrets, so it is not shown.";

function likelyCause({ code, signal }: Exit): string {
  const platform = `${process.platform} ${process.arch}`;
  if (code === 126) return `Its file is not executable, or was not built for this platform (${platform}).`;
  if (code === 127) return 'Its file is missing, or the interpreter or system library that it needs is.';
  if (signal === 'SIGKILL') return 'The worker may have run out of memory.';
  if (signal) return `Its file may be damaged, or built for another platform than ${platform}. Install it again.`;
  if (code === null) return 'Its working folder is missing, or the worker has run out of processes or open files.';
  return `It may not be a provider plugin, or may be built for another platform than ${platform}. ${BY_HAND}`;
}
