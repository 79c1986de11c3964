import { readFileSync, statSync, truncateSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { anyVersion, laptop, PROJECT, packageAt, SDK } from './laptop.ts';

const project = (dependencies: string[], files = {}, options = {}) =>
  laptop(
    {
      ...PROJECT,
      ...SDK,
      'index.ts': dependencies.map((name) => `import '${name}';`).join(''),
      'package.json': { dependencies: anyVersion(...dependencies) },
      ...files,
    },
    options,
  );

afterEach(() => void vi.useRealTimers());

describe('unchanged packages', () => {
  it('are packed once, and again after any write or if the service lacks them', async () => {
    const machine = project(['a', 'lib'], {
      ...packageAt('node_modules/a', { dependencies: anyVersion('b') }, { 'index.js': 'one' }),
      ...packageAt('node_modules/b'),
      ...packageAt('lib'),
      'node_modules/lib': { link: 'lib' },
    });
    const file = join(machine.root, 'node_modules/a/index.js');
    utimesSync(file, 1000, 1000);
    // Files that were written just now could be written again without a trace.
    vi.useFakeTimers({ toFake: ['Date'], now: statSync(file).ctimeMs });
    const first = await machine.pack();
    vi.setSystemTime(Date.now() + 60_000);
    expect((await machine.pack()).said).toContain('Packing 3 packages');

    machine.write({ 'index.ts': 'import "b"; // which comes first now', 'lib/index.js': '// edited' });
    const edited = await machine.pack();
    expect(edited).toMatchObject({ said: '', dependencies: first.dependencies });
    expect(edited.bundle).not.toBe(first.bundle);

    machine.store.clear();
    expect(await machine.pack()).toMatchObject({
      said: expect.stringContaining('Packing'),
      dependencies: first.dependencies,
    });

    machine.write({ 'node_modules/a/index.js': 'two' });
    utimesSync(file, 1000, 1000);
    expect(readFileSync(join(await (await machine.pack()).unpack(), 'node_modules/a/index.js'), 'utf8')).toBe('two');
  });
});

describe('what is sent', () => {
  it('leaves out types and maps, but not of a package that a Lambda function would hold', async () => {
    const extras = { 'index.d.ts': '', 'index.js.map': '', 'README.md': '' };
    const { packed } = await project(['@pulumi/aws', 'runtime'], {
      ...packageAt('node_modules/@pulumi/aws', { dependencies: anyVersion('mime') }, extras),
      ...packageAt('node_modules/mime', {}, extras),
      ...packageAt('node_modules/runtime', {}, extras),
    }).pack();
    expect(packed.filter((path) => !/(index\.js|package\.json)$/.test(path))).toEqual(
      ['README.md', 'index.d.ts', 'index.js.map'].map((name) => `node_modules/runtime/${name}`),
    );
  });

  it('takes in what the code names, says what else is left out, and lets .updraftignore bring it back', async () => {
    const machine = project([], {
      '.gitignore': 'node_modules/\ndist/\nbuilt/\nwww/\n*.log\n.env\n',
      'index.ts': `import './built/a.js'; import '../up'; new FileArchive("./fn"); new asset.FileAsset(path.join(__dirname, 'dist/x'))`,
      ...Object.fromEntries(
        ['built/a.ts', 'dist/x', 'www/index.html', '.env', 'a.log', 'b.log', 'c.log', 'Pulumi.dev.yaml'].map((path) => [
          path,
          '',
        ]),
      ),
      ...packageAt('fn/node_modules/x'),
      ...packageAt('other/node_modules/y', {}, { 'dist/y.js': '' }),
    });
    const { own, said } = await machine.pack();
    expect(own).toEqual(expect.arrayContaining(['built/a.ts', 'dist/x', 'fn/node_modules/x/index.js']));
    expect(said).toContain('Left out: .env, *.log (3 files), other/node_modules/, www/. If');
    expect(said).toContain('fail if they are run: ../up in index.ts');

    machine.write({ '.updraftignore': '!www/\n!other/node_modules/\n' });
    const again = await machine.pack();
    expect(again.own).toEqual(expect.arrayContaining(['www/index.html', 'other/node_modules/y/dist/y.js']));
    expect(again.said).toContain('Left out: .env, *.log (3 files). If');

    machine.write({ '.updraftignore': '!*/\n' });
    expect((await machine.pack()).said).toContain('other/node_modules/');
  });

  it('comes with a warning of each path that leads out of the project, where a glob would find nothing', async () => {
    const { said } = await project([], {
      'index.ts': `glob('../www/**/*.html'); glob(\`\${__dirname}/../docs/*\`); name.includes('..'); import './src/a';`,
      'src/a.ts': `import '../index'; import type { T } from '../types'; join(__dirname, '../site'); join(__dirname, '..', "..", 'app');`,
    }).pack();
    expect(said).toContain(
      'nothing there: ../docs/ in index.ts, ../www/ in index.ts, ../../app in src/a.ts. A program',
    );
  });

  it('is refused past the limit, with the largest packages named', async () => {
    const machine = project(['big', 'bigger'], {
      ...packageAt('node_modules/big'),
      ...packageAt('node_modules/bigger'),
    });
    truncateSync(join(machine.root, 'node_modules/big/index.js'), 90 * 2 ** 20);
    truncateSync(join(machine.root, 'node_modules/bigger/index.js'), 150 * 2 ** 20);
    expect(await machine.refusal()).toMatch(
      /240.1 MB, and the limit is 200 MB. The largest are bigger 1.0.0 \(150.1 MB\), big 1/,
    );
  });

  it('holds packages for a destroy only if the state has dynamic providers', async () => {
    const machine = project(['@pulumi/toy'], packageAt('node_modules/@pulumi/toy', { pulumi: { resource: true } }));
    expect(await machine.pack('destroy')).toMatchObject({ packed: [], requirements: [{ package: 'toy' }] });
    expect((await machine.pack('destroy', [{ package: 'pulumi-nodejs' }])).packed).toHaveLength(4);
    machine.write({ 'package.json': '{' });
    expect((await machine.pack('destroy')).requirements).toEqual([]);
  });
});

describe('native modules', () => {
  const header = (hex: string) => Buffer.from(hex.replaceAll(' ', '').padEnd(128, '0'), 'hex');
  const LINUX = header(`7f454c46 ${'00'.repeat(14)} 3e00`);
  const MAC = header('cffaedfe 0c000001');
  const family = { optionalDependencies: anyVersion('@fast/darwin-arm64', '@fast/linux-x64') };
  const macBuild = packageAt('node_modules/@fast/darwin-arm64', { os: ['darwin'], cpu: ['arm64'] });

  it('are refused by name when none of their builds fits the service', async () => {
    const machine = project(['built', 'declared', 'fast'], {
      ...packageAt('node_modules/built', {}, { 'build/Release/a.node': MAC }),
      ...packageAt('node_modules/declared', { os: ['!linux'] }),
      ...packageAt('node_modules/fast', family),
      ...macBuild,
    });
    expect(
      (await machine.refusal()).split('\n').map((line) => line.split(', and the service runs on linux-x64')[0]),
    ).toEqual([
      'The native module built 1.0.0 was built for darwin-arm64',
      'The native module declared 1.0.0 is only for !linux',
      'The native module fast 1.0.0 has @fast/darwin-arm64 installed, but not @fast/linux-x64',
    ]);
    machine.write({ '.updraftignore': 'node_modules/built/build/\nnode_modules/declared\nnode_modules/fast\n' });
    expect((await machine.pack()).packed.filter((path) => !path.includes('@pulumi'))).toHaveLength(2);
  });

  it('pass when one build fits, or when they are optional', async () => {
    const files = {
      ...packageAt('node_modules/many', {}, { 'prebuilds/mac.node': MAC, 'prebuilds/linux.node': LINUX }),
      ...packageAt('node_modules/watch', { optionalDependencies: anyVersion('fsevents') }),
      ...packageAt('node_modules/fsevents', { os: ['darwin'] }, { 'a.node': MAC }),
      ...packageAt('node_modules/fast', family),
      ...packageAt('node_modules/@fast/linux-x64', { os: ['linux'], cpu: ['x64'] }),
      ...macBuild,
    };
    const { packed } = await project(['many', 'watch', 'fast'], files).pack();
    expect(packed).toContain('node_modules/@fast/linux-x64/index.js');
    expect(packed.filter((path) => /fsevents|darwin/.test(path))).toEqual([]);
    expect(await project(['many'], files, { platform: 'linux_arm64' }).refusal()).toContain(
      'built for linux-x64, darwin-arm64',
    );
  });
});

describe('versions', () => {
  const plugin = (folder, version, more = {}, pulumi = {}) =>
    packageAt(`node_modules/${folder}`, { version, pulumi: { resource: true, ...pulumi }, ...more });

  it('of plugins come from the packages, and the main one from the project file if it names one', async () => {
    const machine = project(['@pulumi/aws', '@pulumi/awsx', '@acme/sdk', 'eks'], {
      ...plugin('@pulumi/aws', '6.1.0'),
      ...plugin('@pulumi/awsx', '2.0.0', { dependencies: anyVersion('@pulumi/aws') }),
      ...plugin('@pulumi/awsx/node_modules/@pulumi/aws', '6.5.0'),
      ...packageAt('node_modules/eks', { dependencies: anyVersion('@pulumi/aws') }),
      ...plugin('eks/node_modules/@pulumi/aws', '7.0.0'),
      ...plugin('@acme/sdk', '9.9.9', {}, { name: 'acme', version: 'v1.2.3', server: 'https://acme.test' }),
    });
    const { requirements } = await machine.pack();
    expect(requirements).toMatchObject([
      { package: 'acme', constraint: '1.2.3', downloadUrl: 'https://acme.test' },
      { package: 'aws', constraint: '6.5.0', hint: 'The package @pulumi/aws 6.5.0 asks for it.' },
      { package: 'aws', version: '6.1.0', optional: true },
      { package: 'aws', version: '7.0.0', optional: true },
      { package: 'awsx', constraint: '2.0.0' },
    ]);
    machine.write({ 'Pulumi.yaml': `${PROJECT['Pulumi.yaml']}packages: { aws: aws@7.0.0 }\n` });
    const chosen = await machine.pack();
    const aws = chosen.requirements.filter((each) => each.package === 'aws');
    expect(aws.map(({ constraint, version }) => constraint ?? version)).toEqual([undefined, '6.1.0', '6.5.0', '7.0.0']);
  });

  it("of a parameterised package are its plugin's", async () => {
    const parameterization = { name: 'random', version: '3.7.2', value: 'aGk=' };
    const pulumi = { name: 'terraform-provider', version: '1.0.1', parameterization };
    const { requirements } = await project(['@pulumi/random'], plugin('@pulumi/random', '3.7.2', {}, pulumi)).pack();
    expect(requirements).toMatchObject([
      { package: 'terraform-provider', constraint: '1.0.1' },
      { package: 'terraform-provider', version: '1.0.1', parameterization },
    ]);
  });

  it.each([
    ['3.248.9', false],
    ['3.100.0', true],
    ['2.248.0', true],
  ])('of the SDK, 3.248.0 and %s, warn: %s', async (version, warns) => {
    const { said } = await project(['old'], {
      ...packageAt('node_modules/old', { dependencies: anyVersion('@pulumi/pulumi') }),
      ...packageAt('node_modules/old/node_modules/@pulumi/pulumi', { version }),
    }).pack();
    expect(said.includes(`3.248.0 (for the project), @pulumi/pulumi ${version} (for old)`)).toBe(warns);
  });
});

it.each([
  [{ 'package.json': {} }, /not installed in this project. Run `npm install`/],
  [{ 'package.json': {}, 'pnpm-lock.yaml': '' }, /Run `pnpm install`/],
  [{}, /Run `npm add @pulumi\/pulumi`/],
  [{ 'package.json': {}, '.pnp.cjs': '' }, /Plug'n'Play.*nodeLinker node-modules/],
  [{ 'package.json': '{"a":1,}' }, /package.json is not valid.*position/],
  [{ 'package.json': Buffer.from('\ufeff{}', 'utf16le') }, /package.json is not valid.*UTF-16/],
  [{ ...SDK, 'package.json': '\ufeff{"dependencies":{"__proto__":"1"},"os":7}\r\n' }, /not refused/],
])('says what to do about a project that is not installed: %#', async (files, message) => {
  expect(await laptop({ ...PROJECT, ...files }).refusal()).toMatch(message);
});
