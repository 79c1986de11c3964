import { expect, test } from 'vitest';
import { configOnlyProgram, loadProgram } from '../../lib/languages/load.ts';
import { howToPin } from '../../lib/languages/plugin-hints.ts';
import { projectOf, refusals, succeed } from './driver.ts';

test('every package is required, with each constraint and its place', () => {
  const { requirements, wantedTypes, referencedPaths } = loadProgram(
    projectOf(`
requiredProviders: { random: { source: acme/random, version: 3.10 }, tls: "~> 4" }
packages: { cloud: cloud@1.2.0 }
plugins: { providers: [{ name: toy, path: ./plugins/toy/ }] }
resources:
  a: { type: random_pet }
  b: { type: "tf-random:index:random_pet", options: { version: 3.7.2 } }
  c: { type: "toy:Thing" }
  p: { type: "pulumi:providers:beta", options: { version: 1.0.0-beta.11, pluginDownloadURL: "https://example.test/x" } }
  s: { type: "pulumi:pulumi:StackReference" }
  g: { type: "updraft:index:Group" }
variables: { d: { fn::invoke: { function: http } } }`),
  );
  expect(requirements.map(({ range, hint: _hint, ...rest }) => ({ ...rest, line: range.line }))).toEqual([
    { package: 'tf-random', source: 'acme/random', constraint: '3.10', line: 3 },
    { package: 'tf-tls', constraint: '~> 4', line: 3 },
    { package: 'cloud', constraint: '1.2.0', line: 4 },
    { package: 'toy', path: 'plugins/toy', line: 5 },
    { package: 'tf-random', line: 7 },
    { package: 'tf-random', constraint: '3.7.2', line: 8 },
    { package: 'toy', line: 9 },
    { package: 'beta', version: '1.0.0-beta.11', downloadUrl: 'https://example.test/x', line: 10 },
    { package: 'tf-http', line: 13 },
  ]);
  expect(wantedTypes).toEqual({
    'tf-random': { resources: ['tf-random:index:random_pet'], functions: [] },
    toy: { resources: ['toy:Thing'], functions: [] },
    beta: { resources: [], functions: [] },
    'tf-http': { resources: [], functions: ['tf-http:index:http'] },
  });
  expect(referencedPaths).toEqual(['Pulumi.yaml', 'plugins/toy']);
});

test("the schema's spelling of a type is what is registered", () => {
  expect(succeed('\nresources: { c: { type: "toy:Thing" } }').goals.c.type).toBe('toy:index/thing:Thing');
});

test('the paths that a program may read are known without running it', () => {
  const main = `
variables:
  out: ../build
  a: { fn::readFile: notes.txt }
  b: { fn::fileArchive: "\${out}/lambda" }
  c: { fn::fileAsset: "site/page-\${page}.html" }
  d: { fn::filebase64: "\${pulumi.rootDirectory}/logo.png" }
  e: { fn::readFile: "../\${anything}" }`;
  expect(loadProgram(projectOf('\nmain: infra/', { 'infra/Main.yaml': main })).referencedPaths).toEqual([
    'Pulumi.yaml',
    'build/lambda',
    'infra/Main.yaml',
    'infra/notes.txt',
    'infra/site',
    'logo.png',
  ]);
});

test("Main.yaml is the program, with the project's config, and paths start at its folder", () => {
  const files = {
    'infra/Main.yaml':
      'outputs: { a: "${size}", b: { fn::readFile: n.txt }, c: { fn::readFile: "${pulumi.cwd}/n.txt" } }',
    'infra/n.txt': 'note',
  };
  const { outputs } = succeed('\nmain: infra\nconfig: { size: 3 }', { files });
  expect(outputs).toEqual({ a: 3, b: 'note', c: 'note' });
  expect(succeed('', { files: { 'Main.json': '{"outputs": {"a": 1}}' } }).outputs).toEqual({ a: 1 });
});

test('included files and folders share one namespace', () => {
  const files = {
    'net.yaml': 'resources: { a: { type: random_pet, properties: { prefix: "${p}" } } }',
    'parts/one.yml': 'variables: { p: x }',
    'parts/README.md': 'Not YAML: [',
  };
  const { goals, outputs } = succeed('\ninclude: [net.yaml, parts]\noutputs: { a: "${a.prefix}" }', { files });
  expect([goals.a.range.file, outputs]).toEqual(['net.yaml', { a: 'x' }]);
  expect(refusals('\ninclude: [parts]\nvariables: { p: y }', { files })[0]).toMatch(
    /"p" is declared twice.*Pulumi.yaml line 4/,
  );
});

test('anchors may live under a key of their own', () => {
  const { goals, diagnostics } = succeed(`
x-pet: &pet
  type: random_pet
  properties: { length: 2 }
resources:
  a: *pet
  b: { <<: *pet, options: { protect: true } }`);
  expect([goals.a.inputs, goals.b.inputs, goals.b.options, diagnostics]).toEqual([
    { length: 2 },
    { length: 2 },
    { protect: true },
    [],
  ]);
});

test.each([
  ['resources: [a]', /resources must be a map, not a list/],
  ['resources: { a: { properties: {} } }', /"a" has no type/],
  ['resources: { a: { type: "${t}" } }', /not a type or function name/],
  [
    'resources: { a: { type: "pulumi:pulumi:StackReference", options: { version: 1.0.0 } } }',
    /built in and takes no version/,
  ],
  ['requiredProviders: { pulumi: "1.0" }', /built in and takes no version/],
  ['packages: { a: { source: terraform-provider, extensions: [x] } }', /extensions are not supported/],
  ['packages: { a: { source: ./maker, parameters: [x] } }', /cannot have a folder as its source/],
  ['plugins: { providers: [{ name: a, path: ../a }] }', /outside the project/],
  ['packages: { a: { source: a, checksums: { linux-amd64: 00ff } } }', /checksums are not supported/],
  ['main: nowhere', /no program at "nowhere"/],
  ['include: [gone.yaml]', /no file or folder/],
  ['config: { "foo:config:bar:baz": 1 }', /not a config key/],
  ['config: { tags: { team: a } }', /Put an object under "value"/],
  ['config: { a: { type: text } }', /not a config type/],
])('%s is refused at load', (line, message) => {
  expect(() => loadProgram(projectOf(`\n${line}`))).toThrow(message);
});

test('the config-only program serves providers while the program is broken', () => {
  const { requests } = succeed('\nresources: [broken]\nconfig: { unset: { type: string } }', {
    load: configOnlyProgram,
    scope: 'providers',
  });
  expect(requests).toEqual([{ kind: 'done' }]);
});

test.each(['go', 'dotnet', 'java', 'cobol'])('a project in %s is pointed to the stock CLI', (runtime) => {
  const load = () => loadProgram(projectOf('', { 'Pulumi.yaml': `name: app\nruntime: ${runtime}\n` }));
  expect(load).toThrow(
    expect.objectContaining({
      diagnostics: [expect.objectContaining({ detail: expect.stringContaining('stock pulumi CLI') })],
    }),
  );
});

test.each([
  ['yaml', 'aws', /^add `aws: aws@7.0.0` under `packages`/],
  ['nodejs', 'aws', /npm install @pulumi\/aws@7.0.0.*under `packages`/],
  ['python', 'aws', /pulumi-aws==7.0.0.*under `packages`/],
  ['python', 'tf-aws', /aws under `requiredProviders`/],
  ['hcl', 'tf-aws', /aws in a `required_providers` block/],
])('a project in %s is told its own way to pin %s', (runtime, name, hint) => {
  expect(howToPin(runtime, name, '7.0.0')).toMatch(hint);
});
