import { expect, it } from 'vitest';
import { loadProgram, misspeltKeys } from '../../../lib/languages/load.ts';

function filesOf(texts: Record<string, string>) {
  return {
    read: (path) => (path in texts ? Buffer.from(texts[path]) : undefined),
    list: (folder) => Object.keys(texts).filter((path) => folder === '.' || path.startsWith(`${folder}/`)),
  };
}
const project = (keys: string, files = { '__main__.py': 'import pulumi' }) =>
  filesOf({ 'Pulumi.yaml': `name: shop\n${keys.includes('runtime') ? '' : 'runtime: python\n'}${keys}`, ...files });

it.each([
  ['', '__main__.py'],
  ['main: infra/', 'infra/__main__.py'],
  ['main: .\\infra\\app.py', 'infra/app.py'],
  ['runtime: { name: python, options: { toolchain: uv, virtualenv: .venv, typechecker: mypy } }', '__main__.py'],
])('finds the entry file under %j, and refuses to deploy an empty one', (keys, entry) => {
  const program = loadProgram(project(keys, { [entry]: 'import pulumi' }));
  expect([program.referencedPaths, program.blank]).toEqual([['Pulumi.yaml', entry], undefined]);
  expect(loadProgram(project(keys, { [entry]: '\ufeff\r\n' })).blank?.summary).toBe(`${entry} is empty`);
});

it.each([
  ['', { 'main.py': '' }, /has no __main__\.py.*`main` in Pulumi\.yaml/],
  ['main: infra', { 'infra/app.py': '' }, /has no infra\/__main__\.py/],
  ['main: ../app.py', undefined, /outside the project/],
  ['resources: {}', undefined, /A python project has no "resources"/],
  ['runtime: { name: python, options: { virtualEnvs: venv } }', undefined, /Did you mean "virtualenv"/],
  ['runtime: { name: python, options: { toolchain: poetri } }', undefined, /no toolchain "poetri".*"poetry"/],
])('refuses %j', (keys, files, message) => {
  expect(() => loadProgram(project(keys, files))).toThrow(message);
});

it('finds config that is nearly what the code reads, and does not look in packages', () => {
  const files = project('', {
    '__main__.py': `config.get_int("replicas")\nconfig.require_secret_object(key='database')\nname = "regions"\nconfig.get("region")`,
    'venv/lib/python3.12/site-packages/other.py': 'config.get("timeout")',
  });
  const keys = ['replica', 'databse', 'regions', 'timeouts'].map((name) => `shop:${name}`);
  expect(misspeltKeys(files, keys).map(({ summary }) => summary)).toEqual([
    'Nothing reads the config "shop:replica"',
    'Nothing reads the config "shop:databse"',
  ]);
});
