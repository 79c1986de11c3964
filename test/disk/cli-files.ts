// A program that replaces each kind of the CLI's own files in a folder, and says how each went.
import { writeSync } from 'node:fs';
import { join } from 'node:path';
import { writeState } from '../../lib/cli/commands/stack/export.ts';
import { writeCredentials } from '../../lib/cli/home.ts';
import { rewriteFile } from '../../lib/languages/project/edit.ts';
import { updateLock } from '../../lib/languages/project/lock-file.ts';

const cwd = process.argv[2];
const writes = {
  'Pulumi.dev.yaml': (path) => rewriteFile(path, () => Buffer.from('config: { size: large }\n')),
  'updraft.lock.json': (path) => updateLock(path, { gone: {} }, {}),
  'home/credentials.json': () => writeCredentials(join(cwd, 'home'), { v: 1, tokens: { 'http://a': 'new' } }),
  'state.json': (file) => writeState({ cwd }, { manifest: {}, resources: [] }, { file }),
};
for (const [name, write] of Object.entries(writes)) {
  try {
    await write(join(cwd, name));
    writeSync(1, `wrote ${name}\n`);
  } catch (error) {
    writeSync(1, `${error.message}\n`);
  }
}
