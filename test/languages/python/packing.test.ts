import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { create } from 'tar';
import { expect, it } from 'vitest';
import { PYTHON_TOOLS, WHEELS } from '../../support/python.ts';
import { describeWith } from '../../support/tools.ts';
import { laptop, localPackage, providerWheel, under, virtualenv, wheel } from './laptop.ts';

const lockOf = ({ root }) => JSON.parse(readFileSync(join(root, 'updraft.lock.json'), 'utf8'));
const plugins = ({ requirements }) =>
  requirements.slice(1).map((each) => `${each.package} ${each.constraint ?? each.version}`);

describeWith(PYTHON_TOOLS, 'packing a project with a requirements.txt', () => {
  it("takes each wheel for the service's platform and Python", async () => {
    const tags = [
      'cp313-cp313-manylinux_2_34_x86_64',
      'cp313-cp313-manylinux_2_39_x86_64',
      'cp313-cp313-macosx_11_0_arm64',
      'cp312-cp312-manylinux_2_17_x86_64',
    ];
    const wheels = Object.assign(wheel('for-mac'), ...tags.map((tag) => wheel('fast', '1.0.0', { tag })));
    const { pack } = laptop({ 'requirements.txt': 'pulumi\nfast\nfor-mac; sys_platform == "darwin"\n' }, wheels);
    const onAws = await pack();
    expect(onAws.python).toBe('~> 3.13.0');
    expect(onAws.packages).toEqual(['fast-1.0.0', 'pulumi-3.248.0']);
    expect(await onAws.run('import fast; print(fast.TAG)')).toBe(tags[0]);
    const onMac = await pack({ platform: 'darwin_arm64' });
    expect(await onMac.run('import fast, for_mac; print(fast.TAG)')).toBe(tags[2]);
  });

  it('keeps the versions of its first run, on any machine, until an upgrade is asked for', async () => {
    const project = laptop({ 'requirements.txt': 'pulumi==3.248.0\nnames>=1\n' }, wheel('names'));
    const first = await project.pack();
    expect(lockOf(project).pythonPackages).toEqual({ names: '1.0.0' });
    project.publish(wheel('names', '2.0.0'));
    const elsewhere = await project.pack({ home: join(project.disk, 'other'), lockMode: 'frozen' });
    expect(elsewhere.dependencies).toBe(first.dependencies);

    const upgraded = await project.pack({ lockMode: 'upgrade' });
    expect(upgraded.said).toContain('Pinned names 2.0.0 (was 1.0.0) in updraft.lock.json');
    project.write({ 'requirements.txt': 'pulumi==3.248.0\nnames<2\n' });
    expect(await project.refusal({ lockMode: 'frozen' })).toContain(
      'is frozen, and lacks versions that requirements.txt now needs: names 1.0.0 (was 2.0.0)',
    );
  });

  it('takes the versions and the Python of the virtualenv, and says where the list overrules it', async () => {
    const wheels = { ...wheel('names'), ...wheel('names', '2.0.0') };
    const project = laptop(
      { 'requirements.txt': 'pulumi\nnames\n', ...under('venv', virtualenv('3.11', { names: '1.0.0' })) },
      wheels,
    );
    expect(await project.pack()).toMatchObject({ python: '~> 3.11.0', packages: ['names-1.0.0', 'pulumi-3.248.0'] });
    project.write({ 'requirements.txt': 'pulumi\nnames>1\n' });
    expect((await project.pack()).said).toContain('The run uses other versions than venv has: names 2.0.0 (not 1.0.0)');
  });

  it('keeps to one commit of a branch in git, until the list names another branch', async () => {
    const project = laptop({});
    const repository = join(project.disk, 'names');
    const git = (...args) =>
      execFileSync('git', ['-C', repository, '-c', 'user.name=a', '-c', 'user.email=a@example.com', ...args]);
    function commit(code: string) {
      project.write(under('../names', localPackage('names', code)));
      for (const args of [
        ['add', '.'],
        ['commit', '-qm', code],
      ])
        git(...args);
    }
    async function packed(branch: string, home: string) {
      project.write({ 'requirements.txt': `pulumi\n-e git+file://${repository}@${branch}#egg=names\n` });
      return (await project.pack({ home: join(project.disk, home) })).run('import names; print(names.A)');
    }
    project.write({ '../names/.keep': '' });
    git('init', '-qb', 'main');
    commit('A = 1');
    expect(await packed('main', 'one')).toBe('1');
    commit('A = 2');
    git('branch', 'next');
    expect([await packed('main', 'two'), await packed('next', 'two')]).toEqual(['1', '2']);
  });

  it('names the files that it uses outside the project', async () => {
    const project = laptop({
      'requirements.txt': '-r ../base.txt\n-e ../names\n',
      '../base.txt': 'pulumi\n',
      ...under('../names', localPackage('names')),
    });
    const outside = (await project.pathsUsed()).filter((path) => !path.startsWith('app/'));
    expect(outside.sort()).toEqual(['base.txt', 'names/pyproject.toml', 'names/src/names/__init__.py']);
  });

  it('does no work for an unchanged project, and none but the sources after an edit', async () => {
    const project = laptop({
      'requirements.txt': 'pulumi\n-e ../names\n',
      ...under('../names', localPackage('names', 'A = 1')),
    });
    const first = await project.pack();
    project.write({ '../names/src/names/__init__.py': 'A = 2' });
    const second = await project.pack({ environment: { PATH: '' } });
    expect([second.said, second.dependencies]).toEqual(['', first.dependencies]);
    expect(await second.run('import names; print(names.A, names.__file__)')).toBe(
      '2 .updraft/linked/names/names/__init__.py',
    );

    project.write(under('../names', localPackage('names', '', ['pulumi'])));
    expect(await project.refusal({ environment: { PATH: '' } })).toMatch(/needs uv .*pipx install uv/);
  });

  it('sends ignored code that is imported, and no virtualenv or cache', async () => {
    const project = laptop({
      'requirements.txt': 'pulumi\n',
      '__main__.py': 'import secrets\nfrom sdks import (\n  tls,\n)\nFileArchive("./build")\n',
      '.gitignore': 'sdks/\nbuild/\nsecrets/\n',
      'sdks/tls/__init__.py': '',
      'sdks/tls/key.py': 'from ..shared import names',
      'sdks/shared.py': '',
      'sdks/unused.py': '',
      'build/handler.js': '',
      'secrets/token.txt': '',
      '__pycache__/x.pyc': '',
      '.mypy_cache/3.12/x.json': '',
      ...under('my-env', virtualenv('3.12', { pulumi: '3.248.0' })),
    });
    symlinkSync('/usr/bin/env', join(project.root, 'my-env/python'));
    const { own, said } = await project.pack();
    expect(own).toEqual([
      '.gitignore',
      'Pulumi.yaml',
      '__main__.py',
      'build/handler.js',
      'requirements.txt',
      'sdks/shared.py',
      'sdks/tls/__init__.py',
      'sdks/tls/key.py',
    ]);
    expect(said).toContain('Left out: sdks/unused.py, secrets/.');
  });

  it('asks for the plugins of the packages that are imported, and of what those need', async () => {
    const wheels = {
      ...providerWheel('awsx', '2.0.0', ['pulumi-aws']),
      ...providerWheel('aws', '6.1.0', [], { server: 'github://api.github.com/acme' }),
      ...providerWheel('gcp', '8.0.0'),
      ...providerWheel('policy', '1.0.0', [], { resource: false }),
    };
    const { pack } = laptop(
      {
        'requirements.txt': 'pulumi-awsx\npulumi_gcp\npulumi-policy\n./sdks/local\n',
        '__main__.py': 'import pulumi_policy, pulumi_local as local\nimport stacks.web\n# import pulumi_gcp\n',
        'stacks/web.py': 'from pulumi_awsx import lb',
        'tests/test_web.py': 'import pulumi_gcp',
        ...under('sdks/local', localPackage('pulumi-local')),
        'sdks/local/src/pulumi_local/pulumi-plugin.json': '{"resource": true}',
      },
      wheels,
    );
    const packed = await pack();
    expect(plugins(packed).sort()).toEqual(['aws 6.1.0', 'awsx 2.0.0', 'local 0.1.0']);
    expect(packed.requirements).toContainEqual(
      expect.objectContaining({ downloadUrl: 'github://api.github.com/acme' }),
    );
    expect(await packed.run('import pulumi_local, pulumi_gcp; print(pulumi_local.__file__)')).toBe(
      'sdks/local/src/pulumi_local/__init__.py',
    );
  });

  it('refuses by name what has no wheel, without going back to an older version', async () => {
    const project = laptop(
      { 'requirements.txt': 'pulumi\nwinreg2\n' },
      {
        ...wheel('winreg2', '1.0.0', { tag: 'py3-none-win_amd64' }),
        ...wheel('built-here', '1.0.0', { tag: 'cp313-cp313-linux_x86_64' }),
      },
    );
    const refused = (name) =>
      new RegExp(
        `^The package ${name} has no wheel for Python 3.13 on x86_64-manylinux_2_34.*site-packages/${name} to`,
        's',
      );
    expect(await project.refusal()).toMatch(refused('winreg2'));
    project.write({ 'requirements.txt': 'pulumi\nbuilt-here\n' });
    expect(await project.refusal()).toMatch(refused('built-here'));
    project.write({ '.updraftignore': 'site-packages/built_here\n' });
    expect((await project.pack()).packages).toEqual(['pulumi-3.248.0']);
  });

  it('builds a source release of pure Python, and follows a flat package of setuptools', async () => {
    const project = laptop({
      'requirements.txt': `--find-links ${WHEELS}\n-c ../pins.txt\n-r ../more.txt\n`,
      '../pins.txt': 'plain==0.1.0\n',
      '../more.txt': 'plain\n../flat\n../index/pulumi-3.248.0-py3-none-any.whl',
      '../flat/setup.py':
        'import setuptools\nsetuptools.setup(name="acme-flat", packages=["flat"], py_modules=["single"])',
      '../flat/flat/__init__.py': 'import single',
      '../flat/flat/data.json': '{}',
      '../flat/single.py': '',
      '../flat/notes.txt': '',
      '__main__.py': 'import flat',
      ...under('../plain-0.1.0', localPackage('plain', 'A = 1')),
    });
    project.publish({
      'plain-0.1.0.tar.gz': gzipSync(create({ cwd: project.disk, sync: true }, ['plain-0.1.0']).read()),
    });
    const packed = await project.pack();
    expect(packed.own.filter((path) => path.startsWith('.updraft/'))).toEqual(
      ['flat/__init__.py', 'flat/data.json', 'single.py'].map((path) => `.updraft/linked/acme-flat/${path}`),
    );
    expect(await packed.run('import flat, plain, pulumi; print(plain.A)')).toBe('1');
    expect(packed.text).not.toContain(project.disk);
  });

  it('is refused past the limit, with the largest packages named', async () => {
    const project = laptop({ 'requirements.txt': 'pulumi\n' });
    await project.pack();
    const cache = join(project.disk, 'home/python');
    const installed = readdirSync(cache).find((name) => /^\w+$/.test(name));
    truncateSync(join(cache, installed, 'pulumi/__init__.py'), 501 * 2 ** 20);
    expect(await project.refusal()).toMatch(/the limit is 500 MB. The largest are pulumi 3.248.0 \(501/);
  });

  it('holds a download to the hash that the list gives', async () => {
    const { refusal } = laptop({
      'requirements.txt': `pulumi==3.248.0 \\\n    --hash=sha256:${'0'.repeat(64)}\n    # via app\n`,
    });
    expect(await refusal()).toMatch(/Hash mismatch for `pulumi==3.248.0`/);
  });

  it.each([
    ['-r missing.txt', 'requirements.txt:1: There is no file "missing.txt"'],
    ['pulumi\n<<<<<<< HEAD\n', 'requirements.txt:2: This is neither a package nor an option of pip'],
    ['# nothing yet\n', 'requirements.txt does not bring the package pulumi'],
    ['pulumi\nplumi\n', 'plumi was not found'],
  ])('explains the list %j', async (text, message) => {
    expect(await laptop({ 'requirements.txt': text }).refusal()).toContain(message);
  });

  it('needs no packages to destroy a stack, unless it has a dynamic provider', async () => {
    const project = laptop({ 'requirements.txt': 'pulumi\n' });
    const dynamic = await project.pack({ kind: 'destroy', statePlugins: [{ package: 'pulumi-python' }] });
    expect([dynamic.python, dynamic.packages]).toEqual(['~> 3.13.0', ['pulumi-3.248.0']]);
    rmSync(join(project.root, 'requirements.txt'));
    expect((await project.pack({ kind: 'destroy' })).requirements).toEqual([]);
  });
});
