import { once } from 'node:events';
import { mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { create } from 'tar';
import { describe, expect, it, onTestFinished } from 'vitest';
import { directoryFiles } from '../../../lib/bundles/directory.ts';
import { sha256Of } from '../../../lib/encoding/hashes.ts';
import { chooseMinor } from '../../../lib/languages/python/pack/interpreter.ts';
import { findProject } from '../../../lib/languages/python/pack/project.ts';
import { allows } from '../../../lib/languages/python/pack/specifiers.ts';
import { tripleOf } from '../../../lib/plugins/interpreter.ts';
import { makeProject } from '../../support/cli.ts';
import { PYTHON_TOOLS, pythonEnvironment } from '../../support/python.ts';
import { temporaryFolder } from '../../support/service.ts';
import { useSharedService } from '../../support/shared-service.ts';
import { describeWith, platform } from '../../support/tools.ts';
import { PROJECT, under, virtualenv, wheel } from './laptop.ts';

it.each([
  ['^1.2', ['1.2', '1.9.1'], ['1.1', '2.0', '2.0.0rc1']],
  ['^0.2.3', ['0.2.9'], ['0.3.0']],
  ['~1.2.3', ['1.2.4'], ['1.3']],
  ['~=1.2', ['1.9'], ['2.0']],
  ['>=0.41b0, <1', ['0.41b0', '0.41rc1', '0.41', '0.67b2'], ['0.41a9', '0.41.dev1', '1.0']],
  ['!=3.0.*,>=2.7', ['2.7', '3.10'], ['3.0.4']],
  ['<1.5.7 || >1.5.7', ['1.5.6', '1.7.1'], ['1.5.7']],
  ['2.*', ['2.0.post1'], ['20.0']],
  ['1.0', ['1.0.0', '1.0+cpu'], ['1.0.post1']],
])('the constraint %s allows %j and not %j', (constraint, allowed, refused) => {
  expect([...allowed, ...refused].filter((version) => allows(constraint, version))).toEqual(allowed);
});

describe('the minor version of Python', () => {
  function choose(files, locked?: string, lockMode = 'use') {
    const { dir } = makeProject(undefined, { ...PROJECT, 'requirements.txt': '', ...files });
    const host = { root: dir, files: directoryFiles(dir), environment: {}, lockMode, report: () => {} };
    return chooseMinor(host, findProject(host, { requirements: [] }), locked);
  }
  const requiring = (text: string) => ({ 'pyproject.toml': `[project]\nrequires-python = "${text}"` });
  const venv = under('.venv', virtualenv('3.11'));

  it.each([
    ['nothing', {}, undefined, '3.13'],
    ['the virtualenv', venv, undefined, '3.11'],
    ['a virtualenv that is too old', under('.venv', virtualenv('3.8')), undefined, '3.13'],
    ['the lock file before the virtualenv', venv, '3.12.1+20260929', '3.12'],
    ['requires-python before the virtualenv', { ...venv, ...requiring('>=3.12.4,<3.13') }, undefined, '3.12'],
    ['one exact release', requiring('==3.10.4'), undefined, '3.10'],
    ['a Python newer than this updraft', requiring('>=3.16'), undefined, '3.16'],
    ['.python-version', { ...venv, '.python-version': '\ufeff# ours\r\n3.14.2\r\n3.9\r\n' }, undefined, '3.14'],
    ["uv's spelling", { '.python-version': 'cpython@3.10' }, undefined, '3.10'],
    ["a name of pyenv's", { ...venv, '.python-version': 'system' }, undefined, '3.11'],
  ])('follows %s', (_, files, locked, minor) => expect(choose(files, locked)).toBe(minor));

  it.each(['3.8', '2.7.18', 'pypy3.10', '3.13t', '3,12'])('cannot be %s', (text) => {
    expect(() => choose({ '.python-version': text })).toThrow('asks for a Python that the service cannot run');
  });

  it('moves only in `plugin install`', () => {
    const files = { '.python-version': '3.14' };
    expect(() => choose(files, '3.12.1')).toThrow('updraft.lock.json pins Python 3.12, but .python-version names 3.14');
    expect(choose(files, '3.12.1', 'install')).toBe('3.14');
    expect(choose({}, '3.12.1', 'upgrade')).toBe('3.12');
    expect(() => choose({ ...files, ...requiring('<3.14') })).toThrow('but pyproject.toml asks for Python <3.14');
  });
});

describeWith(PYTHON_TOOLS, "Python's interpreter", () => {
  const service = useSharedService();

  /** An archive laid out as the published ones are. */
  function archive(label: string) {
    const folder = temporaryFolder();
    const kept = ['bin/python3.12', 'lib/libpython3.12.so.1.0', 'lib/python3.12/os.py'];
    for (const path of [...kept, 'bin/pip', 'lib/python3.12/site-packages/pip/x.py', 'share/terminfo/E/Eterm']) {
      mkdirSync(dirname(join(folder, 'python', path)), { recursive: true });
      writeFileSync(join(folder, 'python', path), label, { mode: 0o755 });
    }
    symlinkSync('python3.12', join(folder, 'python/bin/python3'));
    symlinkSync('libpython3.12.so.1.0', join(folder, 'python/lib/libpython3.12.so'));
    return gzipSync(create({ cwd: folder, sync: true }, ['python']).read());
  }

  async function mirror() {
    const files = new Map<string, Buffer | string>();
    const server = createServer(({ url }, response) => {
      const body = files.get(decodeURIComponent(url));
      response.writeHead(body ? 200 : 404).end(body);
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    function publish(release: string, versions: string[]) {
      const names = versions.flatMap((version) =>
        [platform, 'darwin_amd64'].map(
          (each) => `cpython-${version}+${release}-${tripleOf(each)}-install_only_stripped.tar.gz`,
        ),
      );
      const sums = names.map((name) => {
        files.set(`/releases/download/${release}/${name}`, archive(name));
        return `${sha256Of(files.get(`/releases/download/${release}/${name}`))}  ${name}\n`;
      });
      for (const folder of [`download/${release}`, 'latest/download'])
        files.set(`/releases/${folder}/SHA256SUMS`, sums.join(''));
    }
    return { files, publish, url: `http://127.0.0.1:${server.address().port}/releases/download` };
  }

  it('is downloaded, checked and pinned, and upgraded within its minor version', async () => {
    const { files, publish, url } = await mirror();
    publish('20260929', ['3.12.14', '3.13.15']);
    const project = makeProject(
      service,
      {
        ...PROJECT,
        'requirements.txt': 'pulumi==3.248.0',
        '.python-version': '3.12',
        ...under('wheels', wheel('pulumi', '3.248.0')),
      },
      { ...pythonEnvironment(), PIP_FIND_LINKS: 'wheels', UPDRAFT_PLUGIN_DIR: '', UPDRAFT_PYTHON_MIRROR: url },
    );
    const install = (...flags) => project.run(['plugin', 'install', ...flags]);
    expect((await install('--frozen-lockfile')).stderr).toContain('pulumi-python is not in updraft.lock.json');
    expect((await install()).stdout).toContain('pulumi-python 3.12.14+20260929');
    const { sha256, archives } = JSON.parse(project.read('updraft.lock.json')).plugins['pulumi-python'];
    expect([Object.keys(sha256), Object.keys(archives)]).toEqual([
      [platform],
      expect.arrayContaining(['darwin_amd64', platform]),
    ]);
    const [{ path, pinned }] = JSON.parse(await project.ok(['plugin', 'ls', '--json']));
    expect([pinned, readdirSync(path, { recursive: true }).sort()]).toEqual([
      true,
      ['bin', 'bin/python3', 'lib', 'lib/libpython3.12.so.1.0', 'lib/python3.12', 'lib/python3.12/os.py'],
    ]);

    // A colleague's machine, after a later build of the same Python has come out.
    publish('20261101', ['3.12.14', '3.14.8']);
    for (const gone of [join(project.home, 'plugins'), join(project.dir, '.python-version')])
      rmSync(gone, { recursive: true });
    expect((await install('--frozen-lockfile')).stdout).toContain('pulumi-python 3.12.14+20260929');
    expect((await install('--upgrade')).stdout).toContain('pulumi-python 3.12.14+20261101');

    publish('20261201', ['3.12.15']);
    for (const name of files.keys()) if (name.endsWith('.tar.gz')) files.set(name, archive('another'));
    expect((await install('--upgrade')).stderr).toContain(
      `3.12.15+20261201 for ${platform} does not match its checksum`,
    );
  });
});
