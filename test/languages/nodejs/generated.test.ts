import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { expect, it } from 'vitest';
import { generator } from '../../../lib/languages/nodejs/generator.ts';
import { makeProject } from '../../support/cli.ts';
import { useSharedService } from '../../support/shared-service.ts';
import { describeWith, pluginDir } from '../../support/tools.ts';
import { installSdk } from '../../support/typescript.ts';
import { anyVersion, laptop, under } from './laptop.ts';

const repository = (path: string) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));

/** What tsc says of these files and of the generated declarations, as `file:line`. */
function typeErrors(folder: string, files: string[]) {
  const options = { strict: true, noEmit: true, types: [], lib: ['lib.es2022.d.ts'], module: ts.ModuleKind.Node16 };
  const paths = { '@pulumi/pulumi': [repository('node_modules/@pulumi/pulumi/index.d.ts')] };
  const program = ts.createProgram(
    files.map((file) => join(folder, file)),
    { ...options, paths },
  );
  return program
    .getSourceFiles()
    .filter(({ fileName }) => fileName.startsWith(folder))
    .flatMap((file) => [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)])
    .map(
      ({ file, start }) =>
        `${file.fileName.slice(folder.length + 1)}:${file.getLineAndCharacterOfPosition(start).line + 1}`,
    );
}

it('keeps awkward names and descriptions as text, whatever order the schema comes in', () => {
  const description = 'Ends */ throw 1; /* early\n@deprecated \u2028 \x1b[31m `${x}`';
  const attribute = (name, type = 'string') => ({
    name,
    type: Buffer.from(JSON.stringify(type)),
    optional: true,
    description,
  });
  const names = ['constructor', '__proto__', 'urn', 'class', 'a-b', '1st', 'quo"te\n'];
  const block = { attributes: names.map((name) => attribute(name)), blocks: [], description };
  const nested = ['args', 'promise'].map((name) => ({ name, nesting: 2, minItems: 0, maxItems: 1, block }));
  const types = [
    'odd_provider',
    'odd_promise',
    'odd_a_b',
    'odd_a__b',
    'odd_3d',
    'odd_string',
    'odd_*/"',
    'odd_a_b_output',
  ];
  const generate = (order, isChosen = (_type) => true) => {
    const schemas = Object.fromEntries(
      order.map((type) => [type, { version: 0, block: { ...block, blocks: nested } }]),
    );
    const reply = { provider: null, resources: schemas, dataSources: schemas };
    return generator.packageFiles({ package: 'tf-odd', source: 'acme/odd', version: '1.0.0' }, reply, isChosen);
  };
  const files = generate(types);
  expect(generate(types.toReversed())).toEqual(files);
  expect(generate(types, (type) => type === 'odd_a_b')['index.js'].match(/^exports\.\w+/gm)).toEqual(
    ['Provider', 'AB_2', 'getAB_2', 'getAB_2Output'].map((name) => `exports.${name}`),
  );

  const { root } = laptop({
    ...under('odd', files),
    'node_modules/@pulumi/pulumi/index.js': 'exports.CustomResource = exports.ProviderResource = class {};',
    'use.ts': `import * as odd from './odd';
      const made = new odd.Promise_2('a', { class: 'x', 'a-b': new odd._3d('b')['1st'], args: {}, promise: [{}] });
      new odd.Provider('p', { any: 1 });`,
  });
  expect(typeErrors(root, ['use.ts'])).toEqual(['use.ts:3']);
  expect(Object.keys(createRequire(join(root, 'use.ts'))('./odd'))).toHaveLength(1 + 3 * types.length);
});

it('declares blocks that nest forty deep once each', () => {
  let block = { attributes: [], blocks: [] };
  for (let depth = 0; depth < 40; depth++)
    block = { attributes: [], blocks: [{ name: 'rule', nesting: 2, minItems: 0, maxItems: 1, block }] };
  const reply = { provider: null, resources: { deep_acl: { version: 0, block } }, dataSources: {} };
  const files = generator.packageFiles(
    { package: 'tf-deep', source: 'acme/deep', version: '1.0.0' },
    reply,
    () => true,
  );
  expect(files['index.d.ts'].match(/interface RuleArgs/g)).toHaveLength(40);
});

describeWith(['random', 'tls'], 'a program on generated types', () => {
  const service = useSharedService();

  it('is started by `new`, fails tsc for a wrong property, and deploys from a workspace', async () => {
    const project = makeProject(service, {}, { UPDRAFT_PLUGIN_DIR: pluginDir });
    const cli = (...args) => project.ok([...args, '--cwd', 'infra']);
    const created = await cli('new', 'random-typescript', '--name', 'typescript');
    expect(created).toMatch(/npm install\n {2}updraft gen-types\n {2}updraft up/);
    const example = repository('examples/typescript');
    project.write({
      'infra/template.ts': project.read('infra/index.ts'),
      'infra/Pulumi.yaml': readFileSync(join(example, 'Pulumi.yaml')),
      'infra/example.ts': readFileSync(join(example, 'index.ts')),
      'infra/index.ts': `import * as pulumi from '@pulumi/pulumi';
        import { label } from 'shared';
        import * as random from './sdks/random';
        import * as tls from './sdks/tls';
        export * from './example';
        export { name } from './template';
        const provider = new tls.Provider('tls', { proxy: { from_env: false } });
        const key = new tls.PrivateKey(label, { algorithm: 'ED25519' }, { provider });
        export const algorithm = key.private_key_pem.apply(async (pem) => (await tls.getPublicKey({ private_key_pem: pem })).algorithm);
        export const found = random.Integer.get('found', '7,1,9').result;
        new random.Pet('linked', { keepers: { file: new pulumi.asset.FileAsset('node_modules/shared/index.ts') } });`,
      'infra/wrong.ts': `import * as random from './sdks/random';
        new random.Pet('a', { lenght: 2 });
        new random.Pet('a', { prefix: 2 });
        new random.Password('a', {});
        new random.Password('a', { length: 8, result: 'x' });
        new random.Pet('a').nothing;`,
      'base.json': project.read('infra/tsconfig.json'),
      'infra/tsconfig.json': '{ "extends": "../base.json" }',
      'shared/package.json': JSON.stringify({ main: 'index.ts', dependencies: anyVersion('@pulumi/pulumi') }),
      'shared/index.ts': 'export const label: string = "from-shared";',
    });
    installSdk(project.dir);
    symlinkSync('../shared', join(project.dir, 'node_modules/shared'));

    expect(await cli('gen-types')).toMatch(
      /^Wrote sdks\/random: \d+ resources and 0 data sources of .*random 3\.9\.0\nWrote sdks\/tls/,
    );
    const infra = join(project.dir, 'infra');
    expect(readdirSync(join(infra, 'sdks'))).toEqual(['random', 'tls']);
    expect(project.read('infra/sdks/random/index.d.ts')).toMatch(/\/\*\* The length \(in words\)/);
    expect(typeErrors(infra, ['index.ts', 'wrong.ts'])).toEqual([2, 3, 4, 5, 6].map((line) => `wrong.ts:${line}`));

    expect(await cli('up', '--yes')).toContain('from-shared');
    const listed = await cli('stack', 'output');
    expect(listed).toMatch(/^passwords: [^\n]*\[secret\]/m);
    expect(listed).toContain('algorithm: [secret]');
    expect(JSON.parse(await cli('stack', 'output', '--json'))).toMatchObject({
      hosts: [expect.stringMatching(/^api-\w+-\w+\.example\.com$/), expect.stringMatching(/^web-/)],
      fingerprints: [expect.stringMatching(/^SHA256:/), expect.any(String)],
      found: 7,
    });
    project.remove();
  });
});
