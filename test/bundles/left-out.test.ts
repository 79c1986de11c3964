// What a bundle holds back, and what becomes of a program that needs it.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { describe, expect, it } from 'vitest';
import { bundleContents, openBundle } from '../../lib/bundles/open.ts';
import { packBundle } from '../../lib/bundles/pack.ts';
import { unpackBundle } from '../../lib/bundles/unpack.ts';
import { anyVersion, laptop, PROJECT, packageAt, SDK } from '../languages/nodejs/laptop.ts';
import { archive, asset, folderWith } from './project.ts';

const KEY = '-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXk=\n-----END OPENSSH PRIVATE KEY-----\n';
const EXPORT = JSON.stringify({ version: 3, deployment: { manifest: { time: '' }, resources: [] } }, null, 2);

const pack = async (files, named: string[] = []) => (await packBundle(folderWith(files), named)).bytes;
const sent = async (files, named: string[] = []) =>
  bundleContents(await pack(files, named)).files.map(({ path }) => path);

describe('states and credentials', () => {
  const withheld = {
    '.env': 'A=1',
    'app/.env.production': 'A=1',
    '.npmrc': '',
    id_rsa: '',
    '.aws/config': '',
    'prod.auto.tfvars': '',
    'deploy-key': KEY,
    'sa.json': JSON.stringify({ type: 'service_account', private_key: '-----BEGIN PRIVATE KEY-----' }),
    'backup.txt': EXPORT,
    'powershell.json': Buffer.from(`\uFEFF${EXPORT}`, 'utf16le'),
    'backup.gz': gzipSync(EXPORT),
    'pulled.json': '{"version":4,"terraform_version":"1.11.5","serial":3,"lineage":"a"}',
    'out.bin': zipSync({ tfplan: Buffer.from('x') }),
    'plan.json': '{"v":1,"kind":"updraft-plan"}',
    'dev.before-migrate.yaml': '',
    'data/installation.json': '{}',
    'data/records/000001.log': '',
    'data/objects/a': '',
    'notes.txt': { link: '.env' },
  };

  it('are not sent, whatever they are called', async () => {
    expect(await sent(withheld)).toEqual([]);
  });

  it('are not sent with a folder that holds them, or by a pattern', async () => {
    expect(await sent(withheld, ['.', 'app'])).toEqual([]);
    const lines = { '.gitignore': '!.env', '.updraftignore': '!*\n!*.json\n!app/' };
    expect(await sent({ ...withheld, ...lines })).toEqual(['.gitignore', '.updraftignore']);
  });

  it('are sent when the program or the user names them', async () => {
    const files = { ...withheld, '.gitignore': '.npmrc', '.updraftignore': '!app/.env.production\n!/.npmrc\r\n' };
    expect(await sent(files, ['id_rsa'])).toEqual([
      '.gitignore',
      '.npmrc',
      '.updraftignore',
      'app/.env.production',
      'id_rsa',
    ]);
  });

  it('are not confused with samples, public keys, code, or what a package has published', async () => {
    const harmless = {
      '.env.example': '',
      'cert.pem': '-----BEGIN CERTIFICATE-----\nAAAA\n',
      'fn/node_modules/x/test/key.pem': KEY,
      'id_rsa.pub': '',
      'k8s.json': '{"deployment": {"replicas": 2}}',
      'sample.js': `const key = \`\n${KEY}\`;`,
    };
    expect(await sent(harmless, ['fn'])).toEqual(Object.keys(harmless));
  });

  it('include UPDRAFT_HOME inside the project', async () => {
    const root = folderWith({ 'home/local.log': '', a: '' });
    const { files } = bundleContents((await packBundle(root, ['.'], join(root, 'home'))).bytes);
    expect(files.map(({ path }) => path)).toEqual(['a']);
  });

  it("are named by a Node.js program's own code, and are held back from its linked packages too", async () => {
    const machine = laptop(
      {
        ...SDK,
        'app/Pulumi.yaml': PROJECT['Pulumi.yaml'],
        'app/package.json': { dependencies: anyVersion('lib') },
        'app/index.ts': "readFileSync('tls.key', 'utf8');\n// readFileSync('.env')",
        'app/script.ts': "readFileSync('.env'); new FileAsset('.env')",
        'app/tls.key': KEY,
        'app/.env': '',
        ...packageAt('lib', { main: 'dist/a.js' }, { 'dist/a.js': '', 'dist/.env': '', id_rsa: '' }),
        'node_modules/lib': { link: 'lib' },
      },
      { project: 'app' },
    );
    const { own, bundle } = await machine.pack();
    expect(own.filter((path) => !/\.(js|ts|json|yaml)$/.test(path))).toEqual(['tls.key']);
    expect(() => openBundle(machine.store.get(bundle)).hash(archive({ path: '.linked/lib/dist' }))).toThrow(
      "add the line `!dist/.env` to that package's .updraftignore",
    );
  });
});

describe('what was left out', () => {
  const site = {
    '.gitignore': '*.min.js\nbuild/',
    'www/a.html': '',
    'www/js/a.min.js': '',
    'build/a/b': '',
    'build/c': '',
  };

  it('fails an archive or a file of a computed path, and says how to send it', async () => {
    const files = openBundle(await pack({ ...site, 'far/link': { link: '/' } }));
    expect(() => files.hash(archive({ path: 'www' }))).toThrow('add the line `!www/js/a.min.js` to .updraftignore');
    expect(() => files.hash(archive({ path: 'build/a' }))).toThrow('`!build/`');
    expect(() => files.hash(archive({ path: 'far' }))).toThrow('put a copy of it in the project');
    expect(() => files.hash(asset({ path: 'www/js/a.min.js' }))).toThrow('it is ignored');
    expect(() => files.hash(asset({ path: 'www/b.html' }))).toThrow('has no file');
  });

  it('fails an archive of a named folder that holds credentials', async () => {
    const files = openBundle(await pack({ 'fn/a.js': '', 'fn/.env': '' }, ['fn']));
    expect(() => files.hash(archive({ path: 'fn' }))).toThrow('"fn/.env" was not sent to the service: it may hold');
  });

  it.each(['!www/js/a.min.js', '# absent: www/js/a.min.js', '# absent: *.min.js'])('gives way to %j', async (line) => {
    const bytes = await pack({ ...site, 'www/js/.gitignore': '*.js', '.updraftignore': line });
    expect(bundleContents(bytes).leftOut).toEqual([{ path: 'build/', reason: 'ignored' }]);
    expect(openBundle(bytes).list('www').includes('www/js/a.min.js')).toBe(line.startsWith('!'));
  });

  it('is only the rest of a folder that is sent in part, and never litter', async () => {
    const { leftOut } = bundleContents(await pack({ ...site, 'build/.DS_Store': '' }, ['build/a', 'www']));
    expect(leftOut).toEqual([{ path: 'build/c', reason: 'ignored' }]);
  });

  it('does not include empty folders, which are kept', async () => {
    const [root, copy] = [folderWith(site), join(folderWith({}), 'copy')];
    mkdirSync(join(root, 'www/empty'));
    await unpackBundle((await packBundle(root, [])).bytes, copy);
    expect(['www/empty', 'www/js', 'build'].map((path) => existsSync(join(copy, path)))).toEqual([true, true, false]);
  });
});
