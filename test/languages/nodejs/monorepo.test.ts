import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { runner } from '../../../lib/languages/nodejs/runner.ts';
import { anyVersion, laptop, packageAt, SDK, under } from './laptop.ts';

const RESOLVER = createRequire(import.meta.url).resolve('tsconfig-paths/register');
const REPOSITORY = fileURLToPath(new URL('../../..', import.meta.url));

/** The resolver reads the process's flags, so it is given those that the SDK gets on the service. */
function run(cwd: string) {
  const { args } = runner.command({
    workload: { kind: 'nodejs', folder: '.', entry: '.', typescript: false, nodeArguments: ['-r', RESOLVER] },
    place: { directory: REPOSITORY },
    stack: { org: 'acme', project: 'app', stack: 'dev' },
    config: {},
  });
  const flags = args.slice(args.indexOf(RESOLVER) + 2);
  return execFileSync(process.execPath, ['-r', RESOLVER, 'index.js', ...flags], { cwd, encoding: 'utf8' });
}

const plugin = (name: string, fields = {}) =>
  packageAt(`node_modules/@pulumi/${name}`, { pulumi: { resource: true }, ...fields });

const monorepo = (files) =>
  laptop(
    { '.git/HEAD': '', ...SDK, 'apps/infra/Pulumi.yaml': 'name: app\nruntime: nodejs\n', ...files },
    { project: 'apps/infra' },
  );

describe("a tsconfig's paths", () => {
  const LIBRARIES = {
    '.gitignore': 'dist/\n',
    ...packageAt('node_modules/left', {}, { 'index.js': 'module.exports = "left";' }),
    ...under('libs/names', {
      'project.json': {},
      'index.js': `module.exports = [require('@acme/built'), require('../util/pad'), require('left'), require('./src/data')];`,
      'src/data.js': `module.exports = require('fs').readFileSync(__dirname + '/data.txt', 'utf8');`,
      'src/data.txt': 'data',
    }),
    'libs/util/pad.js': 'module.exports = "pad";',
    'libs/built/dist/index.js': 'module.exports = "built";',
    'libs/unused/index.js': '',
    'apps/infra/src/own.js': 'module.exports = "own";',
    'apps/infra/index.js': `console.log([require('@acme/names'), require('~/own')].flat().join());`,
  };

  it.each(
    Object.entries({
      'in its own file': {
        'apps/infra/tsconfig.json': `\ufeff{ // with a comment\r\n "compilerOptions": { "baseUrl": ".", "paths": {
        "@acme/built": ["../../libs/built/dist"], "@acme/*": ["../../libs/*"], "~/*": ["src/*"], } } }`,
      },
      'in a file at the top': {
        'apps/infra/tsconfig.json': { extends: '../../tsconfig.base.json' },
        'tsconfig.base.json': {
          compilerOptions: {
            baseUrl: '.',
            paths: { '@acme/built': ['libs/built/dist'], '@acme/*': ['libs/*'], '~/*': ['apps/infra/src/*'] },
          },
        },
      },
    }),
  )('lead to the same code on the service when they stand %s', async (_where, tsconfigs) => {
    const machine = monorepo({ ...LIBRARIES, ...tsconfigs });
    const { unpack, own, said } = await machine.pack();
    expect(run(machine.root)).toBe('built,pad,left,data,own\n');
    expect(run(await unpack())).toBe('built,pad,left,data,own\n');
    expect(own.join()).not.toContain('unused');
    expect(said).not.toContain('lead out');
  });

  it('count among the paths that a project uses, with linked packages and the lock file', async () => {
    const used = await monorepo({
      ...LIBRARIES,
      ...packageAt('packages/tags'),
      'node_modules/tags': { link: 'packages/tags' },
      'apps/infra/index.js': `require('@acme/names'); require('tags');`,
      'apps/infra/tsconfig.json': { extends: '../../tsconfig.base.json' },
      'tsconfig.base.json': { compilerOptions: { baseUrl: '.', paths: { '@acme/*': ['libs/*'] } } },
    }).pathsUsed();
    const shared = ['libs/names/src/data.txt', 'libs/util/pad.js', 'packages/tags/index.js'];
    expect(used).toEqual(expect.arrayContaining([...shared, 'tsconfig.base.json', 'package-lock.json']));
    expect(used.join()).not.toContain('unused');
  });

  it('do not send the whole repository for a file at its top', async () => {
    const { own, said } = await monorepo({
      'names.ts': '',
      'apps/infra/tsconfig.json': { compilerOptions: { paths: { names: ['../../names.ts'] } } },
      'apps/infra/index.ts': `import 'names';`,
    }).pack();
    expect(own).toEqual(['Pulumi.yaml', 'index.ts', 'tsconfig.json']);
    expect(said).toMatch(/lead out of what is sent.*names in index.ts. Give that code a folder of its own/);
  });
});

it("a project is an ES module if the monorepo's only package.json says so", async () => {
  const { unpack } = await monorepo({
    'package.json': { type: 'module' },
    'apps/infra/index.js': 'console.log(typeof require);',
  }).pack();
  expect(execFileSync(process.execPath, ['index.js'], { cwd: await unpack(), encoding: 'utf8' })).toBe('undefined\n');
});

describe('a plugin is needed', () => {
  async function pluginsFor(code: string) {
    const { requirements } = await monorepo({
      ...plugin('aws'),
      ...plugin('awsx', { dependencies: anyVersion('@pulumi/aws') }),
      ...plugin('gcp'),
      ...plugin('random'),
      ...packageAt(
        'libs/shared',
        { dependencies: anyVersion('@pulumi/gcp', '@pulumi/random') },
        { 'index.js': `require('@pulumi/random');` },
      ),
      'node_modules/shared': { link: 'libs/shared' },
      'apps/infra/package.json': { dependencies: anyVersion('@pulumi/aws', '@pulumi/awsx', '@pulumi/gcp', 'shared') },
      'apps/infra/index.ts': code,
    }).pack();
    return requirements.map((each) => each.package).sort();
  }

  it.each([
    ['', []],
    [`import * as s3 from '@pulumi/aws/s3'; import type { Provider } from '@pulumi/gcp';`, ['aws']],
    [`import '@pulumi/awsx';`, ['aws', 'awsx']],
    [`import 'shared';`, ['random']],
    ['await import(`@pulumi/${cloud}`);', ['aws', 'awsx', 'gcp', 'random']],
  ])('only by what the code imports: %s', async (code, plugins) => {
    expect(await pluginsFor(code)).toEqual(plugins);
  });
});
