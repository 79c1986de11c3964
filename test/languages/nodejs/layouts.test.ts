import { execFile } from 'node:child_process';
import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { create } from 'tar';
import { expect, it } from 'vitest';
import { packFiles } from '../../../lib/bundles/pack.ts';
import { unpackBundle } from '../../../lib/bundles/unpack.ts';
import { anyVersion, laptop, PROJECT, packageAt, resolutions, SDK, under } from './laptop.ts';

const PNPM = fileURLToPath(new URL('../../../node_modules/pnpm/bin/pnpm.cjs', import.meta.url));

const installers = {
  npm: { command: ['npm', 'install', '--no-audit', '--no-fund'], workspace: '*' },
  pnpm: { command: [process.execPath, PNPM, 'install', '--no-frozen-lockfile'], workspace: 'workspace:*' },
};

it.each(['npm', 'pnpm'])('resolves a workspace that %s installed as Node does here', async (tool) => {
  const { command, workspace } = installers[tool];
  const machine = laptop({}, { project: 'repo/infra' });
  function tarball(name, version, fields = {}) {
    const folder = `source/${name}-${version}`;
    machine.write(packageAt(`${folder}/package`, { name, version, ...fields }));
    const file = join(machine.disk, `${folder}.tgz`);
    create({ sync: true, gzip: true, file, cwd: join(machine.disk, folder) }, ['package']);
    return `file:${file}`;
  }
  const [one, two] = ['1.0.0', '2.0.0'].map((version) => tarball('util', version));
  const sdk = tarball('@pulumi/pulumi', '3.248.0');
  const old = tarball('old', '1.0.0', {
    dependencies: { util: one },
    optionalDependencies: { watcher: tarball('watcher', '1.0.0') },
    peerDependencies: anyVersion('@pulumi/pulumi'),
  });
  machine.write({
    'repo/package.json': {
      name: 'repo',
      workspaces: ['infra', 'shared'],
      devDependencies: { lint: tarball('lint', '1.0.0') },
    },
    'repo/pnpm-workspace.yaml': 'packages: [infra, shared]\n',
    ...under('repo/infra', PROJECT),
    'repo/infra/package.json': {
      name: 'infra',
      version: '1.0.0',
      dependencies: { '@pulumi/pulumi': sdk, old, util: two, 'util-one': one, shared: workspace },
    },
    'repo/shared/index.ts': 'export const n: number = 1;',
    'repo/shared/package.json': {
      name: 'shared',
      version: '1.0.0',
      main: 'index.ts',
      dependencies: { '@pulumi/pulumi': sdk, util: one },
    },
  });
  const env = { PATH: process.env.PATH, HOME: machine.base, npm_config_update_notifier: 'false' };
  const [program, ...args] = [...command, '--offline', '--ignore-scripts'];
  await promisify(execFile)(program, args, { cwd: join(machine.disk, 'repo'), env });

  const { unpack, packed, own } = await machine.pack();
  const worker = await unpack();
  expect(resolutions(worker)).toEqual(resolutions(machine.root));
  expect(resolutions(worker).join('\n')).toMatch(/^(?=.*util@1)(?=.*util@2)(?=.*watcher@1)/s);
  expect(realpathSync(join(worker, 'node_modules/shared'))).toBe(join(worker, '.linked/shared'));
  expect(own).toContain('.linked/shared/index.ts');
  expect(packed.filter((path) => /lint|\.pnpm/.test(path))).toEqual([]);
});

it('keeps every resolution of any graph, with its clashes and cycles, and loads each package once', async () => {
  const needs = fc.dictionary(fc.constantFrom('a', 'b', '@s/c', 'd'), fc.nat(2));
  const graphs = fc.tuple(needs, fc.array(fc.tuple(needs, fc.nat(4)), { minLength: 12, maxLength: 12 }));
  const cycle = Array.from({ length: 12 }, (_, at) => [
    { 0: { b: 0 }, 3: { a: 1 }, 1: { b: 1 }, 4: { a: 0 } }[at] ?? {},
    1,
  ]);
  await fc.assert(
    fc.asyncProperty(graphs, async ([direct, packages]) => {
      const names = ['a', 'b', '@s/c', 'd'];
      const isWorkspace = (at) => packages[at][1] === 0;
      const holderOf = (at) => (isWorkspace(at) ? `libs/${at}` : `node_modules/.pnpm/${at}`);
      const folderOf = (at) =>
        isWorkspace(at) ? holderOf(at) : `${holderOf(at)}/node_modules/${names[Math.floor(at / 3)]}`;
      const linksIn = (holder, wanted) =>
        Object.entries<number>(wanted).map(([name, version]) => [
          `${holder}/node_modules/${name}`,
          { link: folderOf(names.indexOf(name) * 3 + version) },
        ]);
      const files = { ...SDK, ...under('app', { ...PROJECT, 'package.json': { dependencies: direct } }) };
      Object.assign(files, Object.fromEntries(linksIn('app', direct)));
      for (const [at, [{ [names[Math.floor(at / 3)]]: _itself, ...dependencies }]] of packages.entries()) {
        Object.assign(files, packageAt(folderOf(at), { version: `${at}.0.0`, dependencies }));
        Object.assign(files, Object.fromEntries(linksIn(holderOf(at), dependencies)));
      }
      const machine = laptop(files, { project: 'app' });
      expect(resolutions(await (await machine.pack()).unpack())).toEqual(resolutions(machine.root));
    }),
    { seed: 8, numRuns: 15, examples: [[[{ a: 0 }, cycle]]] },
  );
});

it("keeps npm's own paths, and what the code imports without declaring it", async () => {
  const { packed, links } = await laptop({
    ...PROJECT,
    ...SDK,
    'index.ts': `import "hoisted/part"; import type { T } from 'types-only'\nconst tool = await import('dev-used');`,
    'index.test.ts': 'import "runner";',
    'site/package.json': {},
    'site/page.js': 'import "runner";',
    'package.json': { dependencies: anyVersion('a'), devDependencies: anyVersion('dev-used', 'runner', 'types-only') },
    '.updraftignore': '\ufeffnode_modules/\r\n!node_modules/computed\r\n',
    ...packageAt('node_modules/a', { dependencies: anyVersion('b', '../runner') }),
    ...Object.assign(
      {},
      ...['a/node_modules/b', 'hoisted', 'dev-used', 'runner', 'types-only', 'computed', 'typescript'].map((name) =>
        packageAt(`node_modules/${name}`),
      ),
    ),
  }).pack();
  expect(packed.flatMap((path) => /^node_modules\/(.*)\/index/.exec(path)?.[1] ?? [])).toEqual([
    '@pulumi/pulumi',
    'a',
    'a/node_modules/b',
    'computed',
    'dev-used',
    'hoisted',
    'typescript',
  ]);
  expect(links).toEqual([]);
});

it("serves a program in a subfolder, an own plugin, a workspace's build and a tsconfig above the project", async () => {
  const machine = laptop(
    {
      '.git/HEAD': '',
      '.gitignore': 'dist/\n.env\n',
      'base.json': '{ "extends": "@tsconfig/strict/tsconfig.json" /* shared */ }',
      ...packageAt('node_modules/@tsconfig/strict'),
      ...packageAt('node_modules/left'),
      ...packageAt(
        'lib',
        { exports: { '.': { require: './dist/index.js' } } },
        { 'dist/index.js': '', 'dist/a.sql': '', '.env': '' },
      ),
      'app/Pulumi.yaml': 'name: app\nruntime: nodejs\nmain: src\nplugins: { providers: [{ name: own, path: own }] }\n',
      ...under('app/src', { ...SDK, 'index.ts': '', 'tsconfig.json': '{ "extends": ["../../base"] }' }),
      'app/src/package.json': { dependencies: anyVersion('lib') },
      'app/src/node_modules/lib': { link: 'lib' },
      ...packageAt('app/own', { dependencies: anyVersion('left', 'right') }),
      ...packageAt('node_modules/.pnpm/right@1/node_modules/right'),
      'app/own/node_modules/right': { link: 'node_modules/.pnpm/right@1/node_modules/right' },
    },
    { project: 'app' },
  );
  const { unpack, own, packed, said } = await machine.pack();
  const worker = await unpack();
  expect(resolutions(join(worker, 'own'))).toEqual(resolutions(join(machine.root, 'own')));
  expect(realpathSync(join(worker, 'node_modules/@pulumi/pulumi'))).toBe(
    join(worker, 'src/node_modules/@pulumi/pulumi'),
  );
  expect(own.filter((path) => path.startsWith('.linked/lib/'))).toEqual(
    ['dist/a.sql', 'dist/index.js', 'index.js', 'package.json'].map((path) => `.linked/lib/${path}`),
  );
  const [base] = JSON.parse(readFileSync(join(worker, 'src/tsconfig.json'), 'utf8')).extends;
  expect(readFileSync(join(worker, 'src', base), 'utf8')).toContain('/* shared */');
  expect(packed).toContain('node_modules/@tsconfig/strict/package.json');
  expect(said).not.toContain('Left out');
});

it.each([
  [[{ path: 'a', target: '../outside' }]],
  [[{ path: '../a', target: '' }]],
  [
    [
      { path: 'a/b', target: '' },
      { path: 'a/b/c', target: '' },
    ],
  ],
])('unpacks no link that could leave the project: %j', async (links) => {
  await expect(unpackBundle(packFiles([], links).bytes, laptop({}).disk)).rejects.toThrow(/manifest/);
});
