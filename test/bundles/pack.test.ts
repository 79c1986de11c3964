import { chmodSync, existsSync, readFileSync, statSync, truncateSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync, zipSync } from 'fflate';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { directoryFiles } from '../../lib/bundles/directory.ts';
import { bundledFiles, openBundle } from '../../lib/bundles/open.ts';
import { packBundle } from '../../lib/bundles/pack.ts';
import { unpackBundle } from '../../lib/bundles/unpack.ts';
import { sha256Of } from '../../lib/encoding/hashes.ts';
import { MAX_BUNDLE_BYTES } from '../../lib/model/limits.ts';
import { archive, asset, folderWith, text } from './project.ts';

const packed = async (root: string, always: string[] = []) =>
  bundledFiles((await packBundle(root, always)).bytes).map((file) => file.path);
const empty = (...paths: string[]) => Object.fromEntries(paths.map((path) => [path, '']));

afterEach(() => void vi.unstubAllEnvs());

it('gives the same bytes in any time zone, whenever and in whatever order the files were written', async () => {
  const files = { 'Pulumi.yaml': 'name: a', 'b/run.sh': '#!/bin/sh', 'é.txt': 'text '.repeat(100), 10: '', 9: '' };
  const other = folderWith({ ...Object.fromEntries(Object.entries(files).reverse()), 'Pulumi.dev.yaml': 'config: {}' });
  utimesSync(join(other, 'Pulumi.yaml'), 0, 0);
  vi.stubEnv('TZ', 'Pacific/Kiritimati');
  const first = await packBundle(folderWith(files), []);
  vi.stubEnv('TZ', 'America/St_Johns');
  expect(await packBundle(other, [])).toEqual(first);
  expect(first.sha256).toBe(sha256Of(first.bytes));
});

describe('what goes in', () => {
  it("leaves out tools' own files, but never the project file or what is needed", async () => {
    const root = folderWith({
      '.gitignore': '*.yaml\nbuild/\n.env\n',
      ...empty('Pulumi.yaml', 'Pulumi.dev.json', 'config/Pulumi.prod.yml', 'updraft.lock.json', '.git/HEAD', '.env'),
      ...empty('node_modules/a.js', 'build/app/main.js', 'build/app/node_modules/b.js', 'build/app/.git', 'build/x'),
    });
    expect(await packed(root, ['./build/app/', 'absent'])).toEqual([
      '.gitignore',
      'Pulumi.yaml',
      'build/app/main.js',
      'build/app/node_modules/b.js',
    ]);
  });

  it("obeys nested ignore files and the repository's, the nearest first", async () => {
    const repository = folderWith({
      '.gitignore': '\uFEFF# saved on Windows\r\n*.log\r\nout/\r\n/infra/local.txt\r\n',
      'infra/.updraftignore': '!out/\nnotes\n',
      'infra/sub/.gitignore': '!keep.log\n/only-here',
      ...empty('.git/HEAD', 'infra/a.log', 'infra/A.LOG', 'infra/local.txt', 'infra/notes/a', 'infra/only-here'),
      ...empty('infra/out/a.js', 'infra/out/a.log', 'infra/sub/keep.log', 'infra/sub/only-here', 'infra/...'),
    });
    expect(await packed(join(repository, 'infra'))).toEqual([
      '...',
      '.updraftignore',
      'A.LOG',
      'only-here',
      'out/a.js',
      'sub/.gitignore',
      'sub/keep.log',
    ]);
  });

  it('takes no rules from a repository that ignores the whole project', async () => {
    const repository = folderWith({ '.gitignore': '*', ...empty('.git/HEAD', 'scratch/infra/a.txt') });
    expect(await packed(join(repository, 'scratch/infra'))).toEqual(['a.txt']);
  });

  it('reads an ignore file in UTF-16, and refuses one with no mark, which would let everything through', async () => {
    const marked = folderWith({ '.gitignore': Buffer.from('\uFEFFb.txt\r\n', 'utf16le'), 'a.txt': '', 'b.txt': '' });
    expect((await packed(marked)).filter((path) => path.endsWith('.txt'))).toEqual(['a.txt']);
    const root = folderWith({ '.gitignore': Buffer.from('.env', 'utf16le'), '.env': '' });
    await expect(packed(root)).rejects.toThrow(/\.gitignore is not UTF-8/);
  });

  it('follows links inside the project, and refuses others only when they are needed', async () => {
    const root = folderWith({
      'real/a.txt': 'a',
      alias: { link: 'real' },
      'far/away': { link: folderWith({ 'b.txt': 'b' }) },
      'broken/link': { link: 'nowhere' },
      'round/again': { link: '.' },
    });
    expect(await packed(root)).toEqual(['alias/a.txt', 'real/a.txt']);
    await expect(packed(root, ['far'])).rejects.toThrow('The link "far/away"');
    await expect(packed(root, ['far/away/b.txt'])).rejects.toThrow('The link "far/away"');
    await expect(packed(root, ['broken'])).rejects.toThrow('The link "broken/link"');
    await expect(packed(root, ['round'])).rejects.toThrow('The link "round/again"');
    await expect(packed(root, ['../x'])).rejects.toThrow('outside the project');
    expect(() => directoryFiles(root).read('far/away/b.txt')).toThrow('The link "far/away"');
  });

  it('refuses a project that is too big, and names its biggest files', async () => {
    const root = folderWith(empty('video.mp4', 'small.txt'));
    truncateSync(join(root, 'video.mp4'), 20 * MAX_BUNDLE_BYTES);
    await expect(packed(root)).rejects.toThrow('The biggest are "video.mp4" (4000 MB), "small.txt"');
  });
});

describe('a folder and its bundle', () => {
  const files = {
    'app/run': '#!/bin/sh',
    'app/lib/a.js': 'a',
    'app.zip': 'PK',
    ['__proto__']: 'p',
    'Pulumi.dev.yaml': '',
  };
  const assets = [
    asset({ path: './app/lib/../run' }),
    asset({ text: 'a' }),
    asset({ uri: 'http://127.0.0.1/a' }),
    archive({ path: 'app/' }),
    archive({ path: '.' }),
    archive({ path: 'app.zip' }),
    archive({ assets: { b: asset({ path: 'app/run' }), a: archive({ path: 'app/lib' }) } }),
  ];
  const both = async (content) => {
    const root = folderWith(content);
    return [directoryFiles(root), openBundle((await packBundle(root, ['.'])).bytes)];
  };

  it('read, list and hash alike, and reach nothing outside', async () => {
    const [disk, bundle] = await both(files);
    expect(assets.map(bundle.hash)).toEqual(assets.map(disk.hash));
    expect(new Set(assets.map(disk.hash)).size).toBe(assets.length);
    for (const project of [disk, bundle]) {
      expect(project.list('.')).toEqual(['__proto__', 'app.zip', 'app/lib/a.js', 'app/run']);
      expect(project.list('app')).toEqual(['app/lib/a.js', 'app/run']);
      expect([project.list('..'), project.list('app.zip')]).toEqual([[], []]);
      expect(text(project.read('__proto__'))).toBe('p');
      for (const path of ['app', 'constructor', 'app.zip/a', '../a', '/app.zip', 'a\0']) {
        expect(project.read(path)).toBeUndefined();
      }
      expect(() => project.hash(asset({ path: 'absent' }))).toThrow('no file "absent"');
      expect(() => project.hash(asset({ path: 'app' }))).toThrow('is a folder');
      expect(() => project.hash(archive({ path: '../app' }))).toThrow('outside the project');
      expect(() => project.hash(asset({ uri: 'file:///a' }))).toThrow('http or https');
    }
  });

  it("change a folder's hash with a file's content, name or exec bit", async () => {
    const hashes = [{ 'd/a': '1' }, { 'd/a': '2' }, { 'd/b': '1' }].map((content) =>
      directoryFiles(folderWith(content)).hash(archive({ path: 'd' })),
    );
    const root = folderWith({ 'd/a': '1' });
    chmodSync(join(root, 'd/a'), 0o755);
    expect(new Set([...hashes, directoryFiles(root).hash(archive({ path: 'd' }))]).size).toBe(4);
  });

  it('hold the same files and exec bits once unpacked', async () => {
    const target = join(folderWith({}), 'copy');
    await unpackBundle((await packBundle(folderWith({ ...files, 'vide é': '' }), [])).bytes, target);
    expect(readFileSync(join(target, 'vide é'), 'utf8')).toBe('');
    expect(readFileSync(join(target, 'app/lib/a.js'), 'utf8')).toBe('a');
    expect(['app/run', 'app.zip'].map((path) => statSync(join(target, path)).mode & 0o100)).toEqual([0o100, 0]);
  });
});

describe('a bundle that is not as packed', () => {
  const forged = (path: string, v = 1) => {
    const manifest = { v, files: [{ path, size: 1, sha256: sha256Of('x'), executable: false }] };
    return zipSync({ 'manifest.json': Buffer.from(JSON.stringify(manifest)), [`files/${path}`]: Buffer.from('x') });
  };

  it.each(['../escaped', 'a/../../escaped', '.'])('cannot be unpacked to %j', async (path) => {
    const parent = folderWith({});
    await expect(unpackBundle(forged(path), join(parent, 'copy'))).rejects.toThrow('a path inside the project');
    expect(existsSync(join(parent, 'escaped'))).toBe(false);
  });

  it('is refused if it is newer, or no zip', () => {
    expect(() => openBundle(forged('a', 2))).toThrow('has format 2');
    expect(() => openBundle(Buffer.from('not a zip at all, whatever it may claim'))).toThrow('damaged');
  });

  it('fails only when a changed file is read', async () => {
    const { bytes } = await packBundle(folderWith({ good: 'a', bad: 'b' }), []);
    const bundle = openBundle(zipSync({ ...unzipSync(bytes), 'files/bad': Buffer.from('c') }));
    expect([text(bundle.read('good')), bundle.hash(asset({ path: 'bad' }))]).toEqual(['a', sha256Of('b')]);
    expect(() => bundle.read('bad')).toThrow('"bad" is not as its manifest says');
  });
});
