// Lambda lacks the tools that programs most often call. In the program function each is a script that says what to do.
// So the error names its remedy, and local mode does not let a program pass with the tools of the user's machine.
import { mkdir, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { makeScratch } from '../disk/folders.ts';
import { packageOf } from '../model/names.ts';
import { isProgram, type Workload } from '../model/sessions.ts';
import { LONG_POOL, PROGRAM_ROUTE } from '../model/topology.ts';
import type { RunWorkload } from './session.ts';

const TOOLS = ['aws', 'docker', 'git', 'kubectl'];
const ROUTE_VARIABLE = 'UPDRAFT_POOL_ROUTE';

const scriptFor = (tool: string): string => `#!/bin/sh
echo "Lambda has no ${tool}. Run this in the long pool: updraft stack settings --pool $${ROUTE_VARIABLE}=${LONG_POOL}" >&2
exit 127
`;

async function writeScripts(): Promise<string> {
  const folder = join(await makeScratch(join(tmpdir(), `tools-${process.getuid?.() ?? 0}`)), 'bin');
  await mkdir(folder);
  for (const tool of TOOLS) await writeFile(join(folder, tool), scriptFor(tool), { mode: 0o755 });
  return folder;
}

function routeOf(workload: Workload): string {
  if (isProgram(workload)) return PROGRAM_ROUTE;
  return packageOf(workload.kind === 'construct' ? workload.goal.type : workload.token);
}

let scripts: string | undefined;

/** A `PATH` among the stack's own variables still counts, since the project may bring its own tools. */
export function withoutTools(run: RunWorkload): RunWorkload {
  return async ({ payload, ...session }) => {
    scripts ??= await writeScripts();
    const PATH = [scripts, dirname(process.execPath), process.env.PATH ?? []].flat().join(delimiter);
    const environment = { PATH, [ROUTE_VARIABLE]: routeOf(session.step.task), ...payload.environment };
    return run({ ...session, payload: { ...payload, environment } });
  };
}
