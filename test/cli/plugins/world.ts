// The CLI's plugin code in this process. Every request goes to one loopback publisher, whatever host it names.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Output } from '../../../lib/cli/output.ts';
import { withPlugins } from '../../../lib/cli/plugins.ts';
import { pinProject } from '../../../lib/languages/project/pins.ts';
import { hostPlatform } from '../../../lib/plugins/names.ts';
import { folderWith } from '../../plugins/archives.ts';
import { startPublisher } from '../../plugins/publishers.ts';

export const random = (constraint?: string, source?: string) => [{ package: 'tf-random', constraint, source }];
export const stateAt = (version: string) => [
  { package: 'tf-random', source: 'registry.opentofu.org/hashicorp/random', version },
];

export async function makeWorld(env: Record<string, string> = {}) {
  const publisher = await startPublisher();
  onTestFinished(publisher.stop);
  const root = folderWith();
  const said: string[] = [];
  const stream = { write: (text: string) => said.push(text) };
  const context = {
    home: folderWith(),
    cwd: root,
    env,
    fetch: publisher.fetch,
    output: new Output(stream, stream, {}),
  };
  const lockFile = join(root, 'updraft.lock.json');

  async function pinAll(requirements, { pluginDir = undefined, platform = hostPlatform, ...options } = {}) {
    const project = { root, requirements, statePlugins: [], mode: 'use', platforms: [platform], ...options };
    const plugins = await withPlugins(context, { root, pluginDir }, (workspace) => pinProject(workspace, project));
    return plugins.map(({ pin }) => pin);
  }
  const pin = async (requirements, options = {}) => (await pinAll(requirements, options))[0];

  function cached() {
    const cache = join(context.home, 'plugins');
    const names = existsSync(cache) ? readdirSync(cache, { recursive: true }).map(String) : [];
    return names.filter((name) => !/^\.(work|hashes)$/.test(name));
  }

  return {
    publisher,
    pinAll,
    root,
    env,
    context,
    lockFile,
    pin,
    cached,
    said: () => said.join(''),
    lock: () => JSON.parse(readFileSync(lockFile, 'utf8')).plugins,
    /** A teammate's machine: the same project, and nothing installed. */
    changeMachine() {
      context.home = folderWith();
    },
  };
}
