import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { sha256Of } from '../../../lib/encoding/hashes.ts';
import { PYTHON_TOOLS } from '../../support/python.ts';
import { temporaryFolder } from '../../support/service.ts';
import { describeWith } from '../../support/tools.ts';
import { laptop, localPackage, providerWheel, under, wheel } from './laptop.ts';

const uvLock = ({ root, variables }, more = {}, ...flags) =>
  promisify(execFile)('uv', ['lock', ...flags], { cwd: root, env: { ...variables, ...more } });

const pyproject = (dependencies: string[], rest = '') =>
  `[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.12"\ndependencies = ${JSON.stringify(dependencies)}\n${rest}`;
const NO_INDEX = '[tool.uv]\nno-index = true\n';

/** A package of poetry.lock, with the hash of its wheel. */
function locked(wheels, name: string, version: string, rest = '') {
  const file = Object.keys(wheels).find((each) => each.startsWith(`${name.replaceAll('-', '_')}-${version}-`));
  const files = file ? `{file = "${file}", hash = "sha256:${sha256Of(wheels[file])}"}` : '';
  return `[[package]]\nname = "${name}"\nversion = "${version}"\nfiles = [${files}]\n${rest}\n`;
}
const SDK = wheel('pulumi', '3.248.0');

describeWith(PYTHON_TOOLS, 'packing a project with a lock file', () => {
  it("takes a uv workspace's locked versions, its members, and of the tools for development those that are imported", async () => {
    const project = laptop(
      {
        '../../pyproject.toml': `${NO_INDEX}[tool.uv.workspace]\nmembers = ["stacks/*", "libs/*"]\n`,
        'pyproject.toml': pyproject(
          ['names', 'shared', 'for-mac; sys_platform == "darwin"'],
          '[dependency-groups]\ndev = ["pulumi", "pulumi-aws", "linter"]\n[tool.uv.sources]\nshared = { workspace = true }\n',
        ),
        ...under('../../libs/shared', localPackage('shared', 'import pulumi_aws')),
        ...under('../../libs/other', localPackage('other', '', ['linter'])),
        '__main__.py': 'import shared',
      },
      { ...wheel('names'), ...wheel('for-mac'), ...wheel('linter'), ...providerWheel('aws', '6.1.0') },
      { project: 'stacks/app' },
    );
    await uvLock(project);
    project.publish(wheel('names', '2.0.0'));
    const packed = await project.pack();
    expect(packed.packages).toEqual(['names-1.0.0', 'pulumi-3.248.0', 'pulumi_aws-6.1.0', 'shared-0.1.0']);
    expect(packed.requirements).toContainEqual(expect.objectContaining({ package: 'aws', constraint: '6.1.0' }));
    expect(await packed.run('import shared; print(shared.pulumi_aws.VERSION)')).toBe('6.1.0');

    project.write({ 'pyproject.toml': pyproject(['pulumi', 'names>1']) });
    expect(await project.refusal()).toBe('uv.lock does not match pyproject.toml. Run `uv lock`, and commit that file.');
  });

  it("imports a uv project's own package from the project, and needs no plugin for what that only declares", async () => {
    const own = localPackage('app', '', ['pulumi', 'pulumi-gcp']);
    const project = laptop(
      { ...own, 'pyproject.toml': own['pyproject.toml'] + NO_INDEX, '__main__.py': 'import app' },
      providerWheel('gcp', '8.0.0'),
    );
    await uvLock(project);
    const packed = await project.pack();
    expect(packed.requirements).toHaveLength(1);
    expect(await packed.run('import app; print(app.__file__)')).toBe('src/app/__init__.py');
  });

  it('installs again when uv.lock has moved only to another commit', async () => {
    const project = laptop(under('../names', localPackage('names', 'A = 1')));
    const repository = join(project.disk, 'names');
    const git = (...args) =>
      execFileSync('git', ['-C', repository, '-c', 'user.name=a', '-c', 'user.email=a@example.com', ...args]);
    git('init', '-qb', 'main');
    git('add', '.');
    project.write({ 'pyproject.toml': pyproject(['pulumi', `names @ git+file://${repository}@main`], NO_INDEX) });
    for (const value of ['1', '2']) {
      project.write(under('../names', localPackage('names', `A = ${value}`)));
      git('commit', '-qam', value);
      await uvLock(project, { UV_OFFLINE: undefined }, '--upgrade');
      expect(await (await project.pack()).run('import names; print(names.A)')).toBe(value);
    }
  });

  const wheels = Object.assign(
    {},
    SDK,
    ...['web', 'socks', 'cache', 'for-windows', 'linter', 'names'].map((name) => wheel(name)),
    wheel('names', '2.0.0'),
    wheel('web', '1.5.0'),
  );
  const poetryLock = (markers: string[]) =>
    [
      locked(wheels, 'pulumi', '3.248.0'),
      locked(
        wheels,
        'web',
        '1.0.0',
        `[package.dependencies]\nNames = "*"\nSocks = {version = ">=0.5,<0.7 || >0.7", optional = true, markers = "extra == \\"proxy\\""}\ncache = {version = "*", optional = true}\nfor_windows = {version = "*", markers = "os_name == \\"nt\\" and (python_version < \\"4\\" or os_name == \\"posix\\")"}\n[package.extras]\nproxy = ["Socks (>=0.5)"]\nquick = ["cache"]`,
      ),
      locked(wheels, 'names', '1.0.0', markers[0]),
      locked(wheels, 'names', '2.0.0', markers[1]),
      ...['socks', 'cache', 'for-windows', 'linter'].map((name) => locked(wheels, name, '1.0.0')),
      locked(wheels, 'shared', '0.1.0', '[package.source]\ntype = "directory"\nurl = "../shared"'),
      '[metadata]\n',
    ].join('');
  const POETRY_1 = `[tool.poetry]\nname = "app"\n[tool.poetry.dependencies]\npython = "~3.11"\npulumi = "^3.0"\nweb = { version = "^1.0", extras = ["proxy"] }\nshared = { path = "../shared" }\nnames = [{ version = "1.0.0", python = "<3.12" }, { version = "^2", python = ">=3.12" }]\n[tool.poetry.group.dev.dependencies]\nlinter = "*"\n`;
  const POETRY_2 = pyproject(
    ['pulumi (>=3,<4)', 'web[proxy] (>=1,<2)', 'shared @ ../shared'],
    '[dependency-groups]\ndev = ["linter"]\n',
  );

  it.each([
    ['1', POETRY_1, [], '3.11', '1.0.0'],
    [
      '2',
      POETRY_2,
      ['markers = \'sys_platform == "linux"\'', 'markers = \'sys_platform != "linux"\''],
      '3.13',
      '1.0.0',
    ],
  ])('follows a lock file of Poetry %s through its extras and markers', async (_, text, markers, minor, names) => {
    const project = laptop(
      {
        'pyproject.toml': text,
        'poetry.lock': poetryLock(markers),
        'src/app/__init__.py': '',
        ...under('../shared', localPackage('shared')),
      },
      wheels,
    );
    const packed = await project.pack({ environment: { UV_DEFAULT_INDEX: `file://${project.index}` } });
    expect(packed.python).toBe(`~> ${minor}.0`);
    expect(packed.packages).toEqual([`names-${names}`, 'pulumi-3.248.0', 'shared-0.1.0', 'socks-1.0.0', 'web-1.0.0']);
    expect(await packed.run('import app, shared; print(app.__file__)')).toBe('src/app/__init__.py');

    project.write({ 'pyproject.toml': text.replace(/\^1\.0|>=1,/, '>=1.2,') });
    expect(await project.refusal()).toMatch(/^poetry.lock lacks web .*1\.2.*Run `poetry lock`/);
  });
});

describeWith(PYTHON_TOOLS, 'a private index', () => {
  const PASSWORD = 'tops3cret';
  const wheels = { ...SDK, ...wheel('acme') };

  async function privateIndex() {
    const server = createServer(({ url, headers }, response) => {
      const name = url.split('/').filter(Boolean).at(-1);
      const links = Object.keys(wheels).filter((file) => file.startsWith(`${name}-`));
      if (headers.authorization !== `Basic ${btoa(`me:${PASSWORD}`)}`) response.writeHead(401).end();
      else if (wheels[name]) response.end(wheels[name]);
      else
        response
          .setHeader('content-type', 'text/html')
          .end(links.map((file) => `<a href="/files/${file}#sha256=${sha256Of(wheels[file])}">${file}</a>`).join(''));
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    const url = `http://127.0.0.1:${server.address().port}/simple`;
    // The default index is this server too, so that no mistake can reach PyPI.
    const online = {
      UV_OFFLINE: undefined,
      UV_FIND_LINKS: undefined,
      UV_CACHE_DIR: temporaryFolder(),
      PIP_NO_INDEX: undefined,
      PIP_FIND_LINKS: undefined,
      HTTPS_PROXY: new URL(url).origin,
      NO_PROXY: '127.0.0.1',
    };
    return { url, online, as: (password: string) => url.replace('//', `//me:${password}@`) };
  }

  function expectPacked({ packages, text }) {
    expect(packages).toEqual(['acme-1.0.0', 'pulumi-3.248.0']);
    expect(text).not.toContain(PASSWORD);
  }

  it('is named in requirements.txt, whose password is neither sent nor shown', async () => {
    const { as, online } = await privateIndex();
    const project = laptop({ 'requirements.txt': `-i ${as('mistaken')}\npulumi\nacme\n` });
    const refusal = await project.refusal({ environment: online });
    expect(refusal).toContain('401');
    expect(refusal).not.toContain('mistaken');
    project.write({ 'requirements.txt': `-i ${as(PASSWORD)}\npulumi\nacme\n` });
    const packed = await project.pack({ environment: online });
    expectPacked(packed);
    expect(packed.said).toContain('Left out: requirements.txt.');
  });

  it("is named in pip's settings", async () => {
    const { as, online } = await privateIndex();
    const project = laptop({
      'requirements.txt': 'pulumi\nacme\n',
      'pip.conf': `[global]\n# ours\nindex_url =\n  ${as(PASSWORD)}\ntimeout = 5\n`,
    });
    expectPacked(await project.pack({ environment: { ...online, PIP_CONFIG_FILE: join(project.root, 'pip.conf') } }));
  });

  it("is named in pyproject.toml, with a login in uv's variables", async () => {
    const { url, online } = await privateIndex();
    const project = laptop({
      'pyproject.toml': pyproject(
        ['pulumi', 'acme'],
        `[[tool.uv.index]]\nname = "ours"\nurl = "${url}"\ndefault = true\n`,
      ),
    });
    const environment = { ...online, UV_INDEX_OURS_USERNAME: 'me', UV_INDEX_OURS_PASSWORD: PASSWORD };
    await uvLock(project, { ...environment, UV_CACHE_DIR: temporaryFolder() });
    expectPacked(await project.pack({ environment }));
  });

  it("is named in poetry.lock, with a login in Poetry's settings", async () => {
    const { url, online } = await privateIndex();
    const source = `[package.source]\ntype = "legacy"\nurl = "${url}"\nreference = "our-index"`;
    const project = laptop({
      'pyproject.toml': pyproject(['pulumi', 'acme']),
      'poetry.lock': `${locked(wheels, 'pulumi', '3.248.0', source)}${locked(wheels, 'acme', '1.0.0', source)}[metadata]\n`,
      '../poetry/auth.toml': '[http-basic.our-index]\nusername = "me"\n',
    });
    const login = { POETRY_CONFIG_DIR: join(project.disk, 'poetry'), POETRY_HTTP_BASIC_OUR_INDEX_PASSWORD: PASSWORD };
    expectPacked(await project.pack({ environment: { ...online, ...login } }));
  });
});
