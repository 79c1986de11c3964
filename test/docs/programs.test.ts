// Every YAML program in the manual, and each template, goes through the checks that begin a run.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { loadProgram } from '../../lib/languages/load.ts';
import { RUNTIMES } from '../../lib/languages/runtimes.ts';
import { componentsIn } from '../../lib/languages/yaml/components.ts';
import { TERRAFORM_BUILTIN } from '../../lib/model/names.ts';
import { mapValues } from '../../lib/model/values.ts';
import { describeBuiltin } from '../../lib/providers/builtin.ts';
import { startTerraformPlugin } from '../../lib/providers/terraform/provider.ts';
import { hidden, memoryFiles, show, text } from '../languages/driver.ts';
import { describeWith, toolPath } from '../support/tools.ts';
import { PAGES, ROOT } from './pages.ts';

/** Others, such as aws, are too large or not installed, so their types are taken on trust. */
const REAL = ['random', 'tls', 'time'];
const PROGRAM_KEYS = ['runtime', 'resources', 'variables', 'config', 'plugins'];
const FILES = {
  'index.ts': '',
  'provider/PulumiPlugin.yaml': readFileSync(join(ROOT, 'examples/quickstart/provider/PulumiPlugin.yaml')),
};

const programs = [
  ...PAGES.flatMap(({ path, blocks }) => blocks('yaml').map((body, at) => [`${path}, block ${at + 1}`, body])),
  ...Object.values(RUNTIMES)
    .flatMap(({ scaffolder }) => Object.entries(scaffolder.templates))
    .map(([name, { projectFile }]) => [`the template ${name}`, projectFile]),
].filter(
  ([, body]) => !/^# (Pulumi.dev|kit\/PulumiPlugin).yaml/.test(body) && PROGRAM_KEYS.some((key) => parse(body)?.[key]),
);

const schemas = new Map();

async function fetchSchema(name: string) {
  const launch = {
    pin: { package: `tf-${name}`, source: `hashicorp/${name}` },
    command: toolPath(name),
    args: [],
    directory: ROOT,
    environment: {},
  };
  const plugin = await startTerraformPlugin(launch as never);
  schemas.set(`tf-${name}`, [...(await plugin.fetchSchema().finally(() => plugin.kill()))]);
}

function describePackage(wanted, name: string) {
  if (name === TERRAFORM_BUILTIN) return describeBuiltin(wanted);
  const lookUp = (kind, token) => {
    if (!schemas.has(name)) return { found: { token, inputs: {}, outputs: {}, open: true } };
    const entry = schemas.get(name).find((each) => each.kind === kind && each.schema.token === token);
    return entry ? { found: entry.schema } : { similar: [] };
  };
  const all = (kind, tokens) => Object.fromEntries(tokens.map((token) => [token, lookUp(kind, token)]));
  const provider = lookUp('provider', `pulumi:providers:${name}`).found;
  return {
    origin: 'store',
    provider,
    resources: all('resource', wanted.resources),
    functions: all('function', wanted.functions),
  };
}

/** A value for each key that a program declares with no default. */
function configFor({ name = 'shop', config = {} }) {
  const needed = Object.entries(config).filter(([, each]) => each.type && each.default === undefined);
  const value = ({ type, secret }) => (secret ? hidden : text)(type === 'array' ? '[]' : '1');
  return Object.fromEntries(needed.map(([key, declaration]) => [`${name}:${key}`, value(declaration)]));
}

function complaintsOf(body: string): string[] {
  const document = parse(body);
  const header = document.name ? '' : 'name: shop\nruntime: yaml\n';
  const source = loadProgram(memoryFiles({ ...FILES, 'Pulumi.yaml': `${body}\n${header}` }));
  const program = source.instantiate({
    stack: { org: 'acme', project: document.name ?? 'shop', stack: 'dev' },
    config: configFor(document),
    packages: mapValues(source.wantedTypes, describePackage),
    scope: 'all',
  });
  return program.start().flatMap((request) => (request.kind === 'diagnostic' ? show(request.diagnostic) : []));
}

describeWith(REAL, 'YAML programs', () => {
  beforeAll(() => Promise.all(REAL.map(fetchSchema)));

  it.each(programs)('%s has no error or warning', (_where, body) => {
    expect(complaintsOf(body)).toEqual([]);
  });

  it("the plugin of the manual's component can be read", () => {
    const plugin = PAGES.flatMap(({ blocks }) => blocks('yaml')).find((body) => body.startsWith('# kit/'));
    const [{ schema }] = componentsIn(memoryFiles({ 'kit/PulumiPlugin.yaml': plugin }), 'kit', 'kit');
    expect(schema.token).toBe('kit:index:Login');
  });

  it('a slip in one is found', () => {
    const [, body] = programs.find(([where]) => where === 'the template random-yaml');
    expect(complaintsOf(body.replace('length', 'lenght'))).toEqual([expect.stringContaining('no property "lenght"')]);
  });
});
