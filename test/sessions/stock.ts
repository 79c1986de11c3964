// The real pulumi CLI on a project's folder, with the service as its backend.
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { observe } from '../support/cli.ts';
import { PYTHON_BIN, WHEELS } from '../support/python.ts';
import { toolPath } from '../support/tools.ts';
import { installToy } from '../support/toy.ts';

const LANGUAGE_HOST = fileURLToPath(new URL('../fixtures/programs/language-host.cjs', import.meta.url));

/** What the CLI needs to run a Node.js project. conda-forge has no language host for that. */
export function stockForNode(project) {
  const bin = join(project.scratch, 'bin');
  mkdirSync(bin);
  const scripts = {
    'pulumi-language-nodejs': LANGUAGE_HOST,
    'pulumi-resource-pulumi-nodejs': join(project.dir, 'node_modules/@pulumi/pulumi/cmd/dynamic-provider'),
  };
  for (const [name, file] of Object.entries(scripts))
    writeFileSync(join(bin, name), `#!/bin/sh\nexec '${process.execPath}' '${file}' "$@"\n`, { mode: 0o755 });
  return { command: toolPath('pulumi'), variables: { PATH: `${bin}:${process.env.PATH}` } };
}

/** Pulumi's own language host for Python, on the same release of the SDK that the service is given. */
export function stockForPython(project) {
  const [packages, bytecode] = [join(project.scratch, 'packages'), join(project.scratch, 'bytecode')];
  const install = ['pip', 'install', '--quiet', '--python', toolPath('python3'), '--find-links', WHEELS];
  execFileSync(toolPath('uv'), [...install, '--target', packages, 'pulumi'], { env: project.environment() });
  return { command: join(PYTHON_BIN, 'pulumi'), variables: { PYTHONPATH: packages, PYTHONPYCACHEPREFIX: bytecode } };
}

export function stockCli(service, project, { command, variables }) {
  const home = join(project.scratch, 'pulumi-home');
  for (const version of ['1.0.0', '0.9.0']) installToy(join(home, 'plugins'), version);
  const env = project.environment({
    ...variables,
    PULUMI_HOME: home,
    PULUMI_BACKEND_URL: service.url,
    PULUMI_ACCESS_TOKEN: service.token,
  });

  /** Must succeed. */
  return async (stack: { name: string }, ...args: string[]) => {
    const all = [...args, '--non-interactive', '--stack', `organization/${stack.name}`];
    const { code, stdout, stderr } = await observe(spawn(command, all, { cwd: project.dir, env })).done;
    if (code !== 0) throw new Error(`pulumi ${args.join(' ')} ended with ${code}:\n${stdout}${stderr}`);
    return stdout;
  };
}
