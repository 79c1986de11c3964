// Code and plugins that look for what their bundle lacks.
import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { indexLeftOut, type LeftOut } from '../../lib/bundles/left-out.ts';
import { UserError } from '../../lib/model/diagnostics.ts';
import { secret } from '../../lib/model/values.ts';
import { checkHandedPaths, withWholePaths } from '../../lib/runs/steps/handed-paths.ts';
import { guardSource } from '../../lib/worker/host/file-guard.ts';
import { folderWith } from '../bundles/project.ts';

const LEFT_OUT: LeftOut[] = [
  { path: '../site/', reason: 'outside' },
  { path: 'Pulumi.dev.yaml', reason: 'tool' },
  { path: 'conf/.env', reason: 'credentials' },
  { path: 'conf/local.js', reason: 'ignored' },
  { path: 'out/build/', reason: 'ignored' },
  { path: 'www/js/a.min.js', reason: 'ignored' },
];

const REFUSED = [
  "fs.readdirSync('www/js')",
  "readdirSync(new URL('www/js/', import.meta.url))",
  "fs.readdirSync('www', { recursive: true })",
  "fs.readdir('www/js', () => {})",
  "promises.readdir('out/build/deep')",
  "fs.opendirSync('www/js')",
  "fs.existsSync('conf/.env')",
  "fs.statSync('out/build', { throwIfNoEntry: false })",
  "fs.realpathSync.native('conf/.env')",
  "promises.readFile(Buffer.from('conf/.env'))",
  "promises.open('conf/.env')",
  "fs.createReadStream('conf/.env')",
  "fs.cpSync('www', 'copy', { recursive: true })",
  "fs.existsSync('Pulumi.dev.yaml')",
  "fs.existsSync('../site')",
  "fs.readdirSync('../computed')",
  "require('./conf/local')",
  "import('./conf/local.js')",
  "(register('data:text/javascript,export const resolve = (s, c, next) => { if (s.endsWith(`l.js`)) throw new Error(); return next(s, c); }'), import('./conf/local.js'))",
  "require('ts-node')('./node_modules/dotenv')",
];
const GLOBS = ["fs.globSync('www/**/*.js')", "Array.fromAsync(promises.glob('www/js/*'))"];
const ALLOWED = [
  "fs.readdirSync('.')",
  "fs.readdirSync('www')",
  "fs.existsSync('www/absent')",
  "fs.existsSync('../.git')",
  "require('typescript')",
  "import('./absent.js').catch((error) => assert.equal(error.code, 'ERR_MODULE_NOT_FOUND'))",
  "fs.rmSync('out/build', { recursive: true, force: true })",
  "(fs.writeFileSync('www/js/a.min.js', ''), fs.readFileSync('www/js/a.min.js'))",
];

const NODES = [process.execPath, `${process.cwd()}/.tools/bin/node24`].filter(existsSync);

describe.each(NODES)('the file guard under %s', (node) => {
  function run(program: string, environment = {}) {
    const root = `${folderWith({
      'w/copy/www/js/b.js': '',
      'w/copy/node_modules/typescript/index.js': "require('fs').readdirSync('www/js')",
      'w/copy/node_modules/ts-node/index.js': "module.exports = (path) => require(require('path').resolve(path))",
      'w/copy/node_modules/dotenv/index.js': "require('fs').readFileSync('conf/.env')",
      'w/copy/main.mjs': `import assert from 'node:assert';
        import fs, { promises, readdirSync } from 'node:fs';
        import { createRequire, register } from 'node:module';
        const require = createRequire(import.meta.url);
        ${program}`,
    })}/w/copy`;
    writeFileSync(`${root}.guard.mjs`, guardSource(root, LEFT_OUT));
    const options = { cwd: root, env: environment, encoding: 'utf8', stdio: 'pipe' } as const;
    return execFileSync(node, [`--import=${root}.guard.mjs`, 'main.mjs'], options);
  }

  it('refuses each way to miss a file, and nothing else', () => {
    const attempts = [...REFUSED, ...ALLOWED].map(
      (call) => `try { await ${call}; } catch (error) {
        console.log(/was not sent/.test(error.message) ? ${JSON.stringify(call)} : error.message);
      }`,
    );
    expect(run(attempts.join('\n')).trim().split('\n')).toEqual(REFUSED);
  });

  it('ends a program, so that nothing can catch the error', () => {
    for (const call of ["import('./conf/local.js')", ...(node.endsWith('24') ? GLOBS : [])])
      expect(() => run(`try { await ${call}; } catch {}`, { UPDRAFT_GUARD_REPORT: 'report' })).toThrow(
        expect.objectContaining({ signal: 'SIGKILL' }),
      );
  });
});

describe('a path that a plugin is handed', () => {
  const index = indexLeftOut(LEFT_OUT);

  it.each([
    { source_dir: 'www' },
    { build: [{ context: '.' }] },
    { anything: './www/' },
    { path: secret('out/build') },
    { source: 'www/**/*.js' },
    { sourceDir: '../site' },
  ])('is refused if it is of a folder that is not whole: %j', (inputs) => {
    expect(() => checkHandedPaths(index, inputs)).toThrow('was not sent to the service');
  });

  it.each([
    { name: 'www' },
    { path: '/' },
    { output_dir: './out/build' },
    { filename: 'out/build/a.zip' },
    { dir: 'x' },
  ])('is let through otherwise: %j', (inputs) => expect(() => checkHandedPaths(index, inputs)).not.toThrow());

  it("is refused in a provider's settings even if it is of a file", () => {
    const config = { shared_credentials_files: ['conf/.env'] };
    expect(() => checkHandedPaths(index, config, { settings: true })).toThrow('`!conf/.env`');
  });

  it('is named as the cause when the plugin fails over it', async () => {
    const fail = () => Promise.reject(new UserError('open out/build/a.zip: no such file'));
    const error = await withWholePaths(index, { filename: 'out/build/a.zip' }, fail).catch((each) => each);
    expect(error.diagnostics[1].detail).toContain('`!out/build/`');
  });
});
