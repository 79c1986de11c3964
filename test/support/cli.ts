// Runs the built CLI in a temporary project, with an UPDRAFT_HOME of its own.
import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { temporaryFolder } from './service.ts';
import { runWarm } from './warm-cli.ts';

export const CLI = fileURLToPath(new URL('../../dist/cli/updraft.js', import.meta.url));

type Environment = Record<string, string | undefined>;
type Files = Record<string, string | Uint8Array>;

export interface RunOptions {
  /** An undefined value unsets the variable. */
  env?: Environment;
  input?: string | Uint8Array;
}

export interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface RunningCli {
  child: ChildProcessWithoutNullStreams;
  done: Promise<Outcome>;
  /** Resolves once either stream has printed this, and rejects if the CLI ends first. */
  printed(pattern: RegExp): Promise<void>;
}

const INHERITED_SETTINGS = /^(UPDRAFT_|PULUMI_CONFIG_PASSPHRASE|(https?|no)_proxy$|NO_COLOR$|CI$)/i;

export function observe(child: ChildProcessWithoutNullStreams): RunningCli {
  const seen = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      seen[name] += text;
    });
  }
  child.stdin.on('error', () => {});
  const done = new Promise<Outcome>((resolve, reject) => {
    child.on('error', reject).on('close', (code) => resolve({ code, ...seen }));
  });
  const printed = (pattern: RegExp) =>
    new Promise<void>((resolve, reject) => {
      const check = () => (pattern.test(seen.stdout) || pattern.test(seen.stderr)) && resolve();
      child.stdout.on('data', check);
      child.stderr.on('data', check);
      check();
      done.then(() => reject(new Error(`Ended without printing ${pattern}:\n${seen.stdout}${seen.stderr}`)));
    });
  return { child, done, printed };
}

/**
 * With no service, the CLI is logged in nowhere. `service` is read at each run, so its URL may change.
 * Plugins come from an empty folder unless `baseEnv` names UPDRAFT_PLUGIN_DIR.
 */
export function makeProject(
  service: { url: string; token: string } | undefined,
  files: Files = {},
  baseEnv: Environment = {},
) {
  const base = realpathSync(temporaryFolder());
  const [dir, home, plugins] = ['project', 'home', 'plugins'].map((name) => join(base, name));
  for (const folder of [dir, plugins]) mkdirSync(folder);

  const environment = (env: Environment = {}): Environment => ({
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !INHERITED_SETTINGS.test(name))),
    UPDRAFT_HOME: home,
    UPDRAFT_PLUGIN_DIR: plugins,
    UPDRAFT_URL: service?.url,
    UPDRAFT_TOKEN: service?.token,
    ...baseEnv,
    ...env,
  });

  function write(more: Files) {
    for (const [path, content] of Object.entries(more)) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), content);
    }
  }

  function start(args: string[], { env, input }: RunOptions = {}) {
    const running = observe(spawn(process.execPath, [CLI, ...args], { cwd: dir, env: environment(env) }));
    running.child.stdin.end(input);
    return running;
  }

  /**
   * Under Vitest, a command for a running service borrows a warm process. `start` always gives a command a process of
   * its own, and so does the benchmark.
   */
  function run(args: string[], options: RunOptions = {}): Promise<Outcome> {
    if (!service || process.env.VITEST !== 'true') return start(args, options).done;
    return runWarm({ args, cwd: dir, env: environment(options.env), input: options.input });
  }

  /** Standard output of a command that must succeed. */
  async function ok(args: string[], options?: RunOptions) {
    const { code, stdout, stderr } = await run(args, options);
    if (code !== 0) throw new Error(`updraft ${args.join(' ')} ended with ${code}:\n${stdout}${stderr}`);
    return stdout;
  }

  /** A command with no service starts local mode in the background, which would outlive the tests. */
  function remove() {
    if (existsSync(join(home, 'local/service.json')))
      spawnSync(process.execPath, [CLI, 'serve', '--stop'], { env: environment() });
    rmSync(base, { recursive: true, force: true });
  }

  write(files);
  return {
    dir,
    home,
    environment,
    write,
    read: (path: string) => readFileSync(join(dir, path), 'utf8'),
    start,
    run,
    ok,
    remove,
  };
}

export type TestProject = ReturnType<typeof makeProject>;

/** The messages that a command printed under --json. */
export function jsonLines(stdout: string) {
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
