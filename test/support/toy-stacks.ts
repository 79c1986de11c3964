// The stacks of a project in code, each with a toy cloud of its own.
import { join } from 'node:path';
import { stringify } from 'yaml';
import { jsonLines } from './cli.ts';
import { toyCloud } from './toy.ts';

/** Gives the function that makes one. The clouds lie in `scratch`. */
export function toyStacks(project, scratch: string) {
  return async function stack(stackName: string, config = {}) {
    const cloud = toyCloud(join(scratch, stackName));
    const ok = (...args) => project.ok([...args, '--stack', stackName]);
    await project.ok(['stack', 'init', stackName]);
    project.write({ [`Pulumi.${stackName}.yaml`]: stringify({ config: { 'toy:cloud': cloud.path, ...config } }) });

    /** Runs a command under --json, and sorts out what it said. */
    async function json(...args) {
      const { code, stdout, stderr } = await project.run([...args, '--json', '--stack', stackName]);
      const messages = jsonLines(stdout);
      const diagnostics = messages.flatMap(({ diagnostic }) => diagnostic ?? []);
      const label = ({ action, resource }) => `${action} ${resource.addr.split('::').at(-1)}`;
      return {
        code,
        text: stdout + stderr,
        planned: messages.filter(({ type }) => type === 'planned_change').map(({ change }) => label(change)),
        printed: messages.filter(({ type }) => type === 'log').map((message) => message['@message']),
        diagnostics,
        errors: diagnostics.filter(({ severity }) => severity === 'error'),
      };
    }

    const state = async () => JSON.parse(await ok('stack', 'export', '--show-secrets')).deployment;
    return { name: stackName, cloud, ok, json, state };
  };
}
