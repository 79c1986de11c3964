// Runs the manual's shell blocks as they are written, with the built CLI.
import { spawn } from 'node:child_process';
import { CLI, observe, type RunningCli, type TestProject } from '../support/cli.ts';
import { readPage } from './pages.ts';

/** Nobody is there to answer a question or to look at a browser, and the CLI is installed already. */
const PRELUDE = `
set -eo pipefail
updraft() { case "$1 $2" in "up "* | "destroy "* | "service install") set -- "$@" --yes ;; "console "*) set -- "$@" --no-open ;; esac; "${process.execPath}" "${CLI}" "$@"; }
npm() { [ "$1" = link ] || [ "$1" = ci ]; }
`;

export function blockWith(path: string, words: string): string {
  const block = readPage(path)
    .blocks('sh')
    .find((text) => text.includes(words));
  if (!block) throw new Error(`${path} has no shell block with "${words}"`);
  return block;
}

/** The project's folder is also the home folder. */
export function startShell(project: TestProject, script: string, variables = {}, input = ''): RunningCli {
  const env = project.environment({ HOME: project.dir, ...variables });
  const running = observe(spawn('bash', ['-c', PRELUDE + script], { cwd: project.dir, env }));
  running.child.stdin.end(input);
  return running;
}

/** Standard output of a script that must succeed. */
export async function runShell(project: TestProject, script: string, variables = {}): Promise<string> {
  const { code, stdout, stderr } = await startShell(project, script, variables).done;
  if (code !== 0) throw new Error(`${script}\nended with ${code}:\n${stdout}${stderr}`);
  return stdout;
}
