// The real pulumi CLI on a project's folder, with the service as its backend.
import { spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { observe } from '../support/cli.ts';
import { toolPath } from '../support/tools.ts';
import { installToy } from '../support/toy.ts';

const LANGUAGE_HOST = fileURLToPath(new URL('../fixtures/programs/language-host.cjs', import.meta.url));

export function stockCli(service, project) {
  const [home, bin] = [join(project.scratch, 'pulumi-home'), join(project.scratch, 'bin')];
  installToy(join(home, 'plugins'));
  mkdirSync(bin);
  const scripts = {
    'pulumi-language-nodejs': LANGUAGE_HOST,
    'pulumi-resource-pulumi-nodejs': join(project.dir, 'node_modules/@pulumi/pulumi/cmd/dynamic-provider'),
  };
  for (const [name, file] of Object.entries(scripts))
    writeFileSync(join(bin, name), `#!/bin/sh\nexec '${process.execPath}' '${file}' "$@"\n`, { mode: 0o755 });
  const env = project.environment({
    PATH: `${bin}:${process.env.PATH}`,
    PULUMI_HOME: home,
    PULUMI_BACKEND_URL: service.url,
    PULUMI_ACCESS_TOKEN: service.token,
  });

  /** Must succeed. */
  return async (stack: { name: string }, ...args: string[]) => {
    const all = [...args, '--non-interactive', '--stack', `organization/${stack.name}`];
    const { code, stdout, stderr } = await observe(spawn(toolPath('pulumi'), all, { cwd: project.dir, env })).done;
    if (code !== 0) throw new Error(`pulumi ${args.join(' ')} ended with ${code}:\n${stdout}${stderr}`);
    return stdout;
  };
}
