// The CLI's own files, on a full disk and through a power cut.
import { execFileSync } from 'node:child_process';
import { chmodSync, lstatSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { createFile, saveFile } from '../../lib/disk/files.ts';
import { describeWith } from '../support/tools.ts';
import { bundle, imageOf, powerCuts, quickFolder, restore } from './power-cuts.ts';

const OLD = new Map([
  ['Pulumi.dev.yaml', Buffer.from('config: { size: small }\n')],
  ['updraft.lock.json', Buffer.from('{ "v": 1, "plugins": {} }')],
  ['state.json', Buffer.from('the last export')],
]);
const NAMES = ['Pulumi.dev.yaml', 'updraft.lock.json', 'home/credentials.json', 'state.json'];

const scratch = quickFolder();
const root = join(scratch, 'project');
beforeEach(() => restore(OLD, root));
afterAll(() => rmSync(scratch, { recursive: true }));

describeWith(['strace', 'prlimit'], "the CLI's files", () => {
  let program = '';
  beforeAll(async () => {
    program = await bundle(new URL('cli-files.ts', import.meta.url), scratch);
  });

  it('stay as they were when the disk is full, and the error names each', () => {
    const said = execFileSync('prlimit', ['--fsize=8', process.execPath, program, root], { encoding: 'utf8' });
    expect(imageOf(root)).toEqual(new Map([...OLD, ['home', undefined]]));
    expect(said).toBe(NAMES.map((name) => `Cannot write ${join(root, name)}: file too large\n`).join(''));
  });

  it('are old or new wherever the power is cut, and new once the command has said so', async () => {
    const cuts = await powerCuts(root, [program, root]);
    const written = imageOf(root);
    expect(cuts.some(({ said }) => said.length === NAMES.length)).toBe(true);
    for (const name of NAMES) {
      expect(written.get(name)).not.toEqual(OLD.get(name));
      for (const { what, image, said } of cuts) {
        const allowed = said.includes(`wrote ${name}`) ? [written.get(name)] : [written.get(name), OLD.get(name)];
        expect(allowed, `${name} at ${what}`).toContainEqual(image.get(name));
      }
    }
  });
});

it('writes through a link, even to a file that is not there yet, and keeps the mode unless given one', () => {
  const [link, file] = [join(root, 'link'), join(root, 'file')];
  symlinkSync('file', link);
  saveFile(link, 'one');
  chmodSync(file, 0o640);
  saveFile(link, ['t', 'wo']);
  expect([lstatSync(link).isSymbolicLink(), readFileSync(file, 'utf8')]).toEqual([true, 'two']);
  expect(statSync(file).mode & 0o777).toBe(0o640);
  saveFile(link, 'secret', 0o600);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

it('replaces nothing that is not a plain file, and creates no file over another', () => {
  expect(() => saveFile(root, 'text')).toThrow(`Cannot write ${root}: illegal operation on a directory`);
  expect(() => createFile(join(root, 'state.json'), 'text')).toThrow('already exists');
  expect(imageOf(root)).toEqual(OLD);
});
