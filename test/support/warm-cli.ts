// Runs the built CLI in processes that are kept for the next command. Starting the CLI costs several times what most
// commands do, and the tests run hundreds.
import { type ChildProcess, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import type { Outcome } from './cli.ts';
import { builtDist } from './service.ts';

interface Command {
  args: string[];
  cwd: string;
  env: Record<string, string | undefined>;
  input?: string | Uint8Array;
}

/** The host prints this on both streams after each command. */
const END_MARK = randomUUID();
const STREAMS = ['stdout', 'stderr'] as const;
/** Node reads its own settings at the start, and the CLI reads those of a proxy only once. */
const READ_ONCE = /^(NODE_.*|TZ|LANG|LC_.*|(https?|no)_proxy)$/i;

const MAX_IDLE_HOSTS = 3;

/** The longest idle comes first. `settings` are the variables that the host has already read. */
const idleHosts: { host: ChildProcess; settings: string }[] = [];

function takeHost(settings: string, env: Command['env']): ChildProcess {
  const index = idleHosts.findLastIndex((idle) => idle.settings === settings);
  if (index >= 0) return idleHosts.splice(index, 1)[0].host;
  const host = fork(fileURLToPath(new URL('cli-host.mjs', import.meta.url)), [builtDist, END_MARK], {
    env,
    execArgv: [],
    serialization: 'advanced',
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  for (const name of STREAMS) host[name].setEncoding('utf8');
  return host;
}

export function runWarm(command: Command): Promise<Outcome> {
  const variables = Object.entries(command.env).filter(([, value]) => value !== undefined);
  const settings = JSON.stringify(variables.filter(([name]) => READ_ONCE.test(name)).sort());
  const env = Object.fromEntries(variables);
  const host = takeHost(settings, env);
  const seen = { stdout: '', stderr: '' };
  let code: number | undefined;
  return new Promise((resolve, reject) => {
    function resolveIfEnded() {
      if (code === undefined || !STREAMS.every((name) => seen[name].endsWith(END_MARK))) return;
      for (const name of STREAMS) host[name].removeAllListeners('data');
      host.off('close', hostEnded).off('error', reject);
      if (idleHosts.push({ host, settings }) > MAX_IDLE_HOSTS) idleHosts.shift().host.kill();
      resolve({ code, stdout: seen.stdout.slice(0, -END_MARK.length), stderr: seen.stderr.slice(0, -END_MARK.length) });
    }
    // The command called `process.exit`, crashed, or left the host unfit for another.
    const hostEnded = (status: number | null) => resolve({ code: status, ...seen });

    for (const name of STREAMS) {
      host[name].on('data', (text) => {
        seen[name] += text;
        resolveIfEnded();
      });
    }
    host.on('close', hostEnded).on('error', reject);
    host.once('message', (status: number) => {
      code = status;
      resolveIfEnded();
    });
    host.send({ ...command, env });
  });
}
