// Serves an archive of fixtures/stored that was left with work under way. Such an archive has the toy plugin as a script
// that runs `updraft-toy` from the PATH, so that it names no folder.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { extract } from 'tar';
import { makeProject } from './cli.ts';
import { nodeAt } from './past.ts';
import { startService, temporaryFolder } from './service.ts';
import { installToy } from './toy.ts';

export async function serveStored(name: string, folder: string) {
  await extract({ file: fileURLToPath(new URL(`../fixtures/stored/${name}.tar.gz`, import.meta.url)), cwd: folder });
  const expected = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'));
  const bin = temporaryFolder();
  const script = `#!/bin/sh\nTOY_CLOUD='${join(folder, 'cloud')}' exec '${installToy(bin)}' "$@"\n`;
  writeFileSync(join(bin, 'updraft-toy'), script, { mode: 0o755 });
  // Under other AWS settings than it was begun with, local mode would cancel the run.
  const env = {
    ...Object.fromEntries(Object.keys(process.env).flatMap((name) => (/^AWS_/i.test(name) ? [[name, undefined]] : []))),
    AWS_EC2_METADATA_DISABLED: 'true',
    HOME: '/nonexistent',
    PATH: bin + delimiter + process.env.PATH,
  };
  // A minute has passed for the server, so no run, proposal or removed stack has expired, whatever today's date is.
  const node = nodeAt(new Date(Date.parse(expected.killedAt) + 60_000).toISOString());
  const service = await startService({ data: join(folder, 'data'), env, node });
  const project = makeProject(service, {}, { UPDRAFT_PLUGIN_DIR: join(folder, 'plugins') });
  cpSync(join(folder, 'projects'), project.dir, { recursive: true });
  return { service, project, expected };
}
