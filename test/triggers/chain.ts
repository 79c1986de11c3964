// examples/chain, deployed to a real local service, with its upstream triggers.
import { readFileSync } from 'node:fs';
import { vi } from 'vitest';
import { makeProject } from '../support/cli.ts';

const PROJECTS = ['network', 'database', 'app'];

export const eventually = <T>(check: () => Promise<T> | T) => vi.waitFor(check, { timeout: 200_000, interval: 250 });

/** `service` is read at each call, so it may be started again. */
export async function deployChain(service: { url: string; token: string }) {
  const program = (name) => readFileSync(new URL(`../../examples/chain/${name}/Pulumi.yaml`, import.meta.url));
  const project = makeProject(
    service,
    Object.fromEntries(PROJECTS.map((name) => [`${name}/Pulumi.yaml`, program(name)])),
  );
  const cli = (name: string, ...args: string[]) => project.ok(['-C', name, ...args]);

  async function get(name: string, path = '') {
    const headers = { authorization: `token ${service.token}` };
    return (await fetch(`${service.url}/v1/stacks/organization/${name}/dev${path}`, { headers })).json();
  }

  /** The runs that triggers have started and that changed something or could have, oldest first. */
  async function triggered() {
    const histories = await Promise.all(PROJECTS.map((name) => get(name, '/history?limit=100')));
    return histories
      .flatMap(({ updates }) => updates.filter(({ cause }) => cause))
      .sort((left, right) => left.createdAtMs - right.createdAtMs);
  }

  for (const name of PROJECTS) {
    await cli(name, 'stack', 'init', 'dev');
    await cli(name, 'up', '--yes');
  }
  return { project, cli, get, triggered };
}
