// The processes of a local mode that a test started. Only its descendants are ever signalled.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

type Role = 'coordinator' | 'worker' | 'pool' | 'provider';

export interface Descendant {
  pid: number;
  parent: number;
  role?: Role;
}

async function allProcesses() {
  const { stdout } = await promisify(execFile)('ps', ['-A', '-ww', '-o', 'pid=,ppid=,args='], { maxBuffer: 2 ** 26 });
  return [...stdout.matchAll(/^\s*(\d+)\s+(\d+) (.*)$/gm)].map(([, pid, parent, command]) => ({
    pid: Number(pid),
    parent: Number(parent),
    command,
  }));
}

export async function descendantsOf(servicePid: number): Promise<Descendant[]> {
  const all = await allProcesses();
  const childrenOf = (pid: number) => all.filter(({ parent }) => parent === pid);
  return childrenOf(servicePid).flatMap(({ pid, parent, command }) => [
    { pid, parent, role: /functions\/(coordinator|worker|pool)\/index\.mjs/.exec(command)?.[1] as Role | undefined },
    ...childrenOf(pid).map((plugin) => ({ pid: plugin.pid, parent: pid, role: 'provider' as const })),
  ]);
}

/** False if the process had already ended. */
export function signal({ pid }: Descendant, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}
