// What tests of the roster provider share. Its source, in test/fixtures/plugins/roster, says how it behaves.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from './service.ts';
import { makeStack } from './stack.ts';

/** A new, empty world for the provider. `read` returns the JSON of each of its files, by name. */
export function makeWorld() {
  const folder = temporaryFolder();
  const read = () =>
    Object.fromEntries(readdirSync(folder).map((name) => [name, JSON.parse(readFileSync(join(folder, name), 'utf8'))]));
  return { folder, read };
}

/** A stack with a world of its own. `use` writes a program for one release of the provider, and lets it be pinned anew. */
export async function makeRosterStack(service) {
  const [stack, world] = [await makeStack(service), makeWorld()];
  await stack.ok(['config', 'set', 'roster:world', world.folder]);
  function use(version: string, resources: object) {
    rmSync(join(stack.dir, 'updraft.lock.json'), { force: true });
    stack.program({ requiredProviders: { roster: { version } }, resources });
  }
  return { ...stack, world, use };
}
