// The programs of a tour in test/fixtures/programs under the real pulumi engine and under ours, a stack for each.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { SIGNATURE } from '../../lib/model/values.ts';
import { makeProject } from '../support/cli.ts';
import { useSharedService } from '../support/shared-service.ts';
import { installToy } from '../support/toy.ts';
import { makeTypeScriptProject, TOUR } from '../support/typescript.ts';
import { makePythonTour, PYTHON_TOUR } from './python.ts';
import { stockCli, stockForNode, stockForPython } from './stock.ts';

const NETWORK = 'runtime: yaml\noutputs:\n  vpc: vpc-1\n  key: { fn::secret: shared-key }\n';
const COMPARED = [
  ...['urn', 'type', 'custom', 'id', 'external', 'parent', 'provider', 'inputs', 'outputs'],
  ...['dependencies', 'propertyDependencies', 'deletedWith', 'customTimeouts', 'protect', 'retainOnDelete'],
];

const isEmpty = (value) => !value || (typeof value === 'object' && Object.keys(value).length === 0);
const compact = (object) => Object.fromEntries(Object.entries(object).filter(([, value]) => !isEmpty(value)));

/** A stack's records by URN, less what two stacks cannot share. */
export async function recordsOf(stack) {
  const text = JSON.stringify((await stack.state()).resources)
    .replaceAll(stack.cloud.path, 'CLOUD')
    .replace(new RegExp(`(pulumi:|tour-)${stack.name}\\b`, 'g'), '$1STACK')
    .replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, 'UUID')
    .replace(/key-[0-9a-f]{24}/g, 'KEY');
  const resources = JSON.parse(text, (_, value) => {
    if (value?.plaintext !== undefined) return { secret: JSON.parse(value.plaintext) };
    return value?.[SIGNATURE] && value.hash ? { hash: value.hash } : value;
  });
  const records = resources
    // Ours has no record for the built-in provider, and only Pulumi's newer releases configure the dynamic one.
    .filter(({ type }) => !/^pulumi:providers:pulumi(-nodejs|-python)?$/.test(type))
    .map((resource) => {
      const sorted = (urns) => [...(urns ?? [])].sort();
      const byProperty = Object.entries(resource.propertyDependencies ?? {}).map(([key, urns]) => [key, sorted(urns)]);
      const record = {
        ...resource,
        provider: resource.type === 'pulumi:pulumi:StackReference' ? undefined : resource.provider,
        // Of a resource that is only read, ours also keeps the inputs that its provider reports.
        inputs: resource.external ? undefined : resource.inputs,
        dependencies: sorted(resource.dependencies),
        propertyDependencies: compact(Object.fromEntries(byProperty)),
      };
      return [resource.urn, compact(Object.fromEntries(COMPARED.map((key) => [key, record[key]])))];
    });
  return Object.fromEntries(records);
}

// The suites share a service, so each has projects of other names.
export const TYPESCRIPT = {
  name: 'tour',
  network: 'network',
  folder: TOUR,
  make: (service) => makeTypeScriptProject(service, 'tour', { tour: true }),
  stock: stockForNode,
};
export const PYTHON = {
  name: 'python-tour',
  network: 'python-network',
  folder: PYTHON_TOUR,
  make: (service) => makePythonTour(service, 'python-tour', { tour: true }),
  stock: stockForPython,
};

/** Call it inside a suite, which it deploys both stacks for. `flags` are for our `up`, whose result is `first`. */
export function useTour(language, ...flags: string[]) {
  const tour = { project: undefined, pulumi: undefined, ours: undefined, theirs: undefined, first: undefined };
  const service = useSharedService();

  async function stackFor(name: string) {
    const config = { [`${language.name}:size`]: 5, [`${language.name}:layout`]: { rows: [1, 'two'], open: true } };
    const stack = await tour.project.stack(name, config);
    await stack.ok('config', 'set', '--secret', 'password', 'correct-horse');
    stack.cloud.put('outside', { name: 'outside', size: 9 });
    return stack;
  }

  beforeAll(async () => {
    const network = makeProject(service, { 'Pulumi.yaml': `name: ${language.network}\n${NETWORK}` });
    await network.ok(['stack', 'init', 'dev']);
    await network.ok(['stack', 'settings', '--secret-reader', `organization/${language.name}/*`]);
    await network.ok(['up', '--yes']).finally(network.remove);
    tour.project = language.make(service);
    tour.project.settings({ config: { colour: { type: 'string', default: 'teal' } } });
    installToy(join(tour.project.scratch, 'plugins'), '0.9.0');
    await tour.project.ok(['plugin', 'install', 'resource', 'toy', '0.9.0', '--add']);
    tour.pulumi = stockCli(service, tour.project, language.stock(tour.project));
    [tour.ours, tour.theirs] = [await stackFor('ours'), await stackFor('theirs')];
    [tour.first] = await Promise.all([
      tour.ours.json('up', '--yes', ...flags),
      tour.pulumi(tour.theirs, 'up', '--yes', '--skip-preview'),
    ]);
    expect(tour.first.code, tour.first.text).toBe(0);
  }, 900_000);

  afterAll(() => tour.project?.remove());

  return tour;
}

/** The resources and stack outputs of one program. */
function partOf(records, program: string) {
  const all = Object.values(records);
  const resources = all.filter(({ urn }) => urn.split('::').at(-1).startsWith(`${program}-`));
  return {
    resources: Object.fromEntries(resources.map((each) => [each.urn, each])),
    outputs: all.find(({ type }) => type === 'pulumi:pulumi:Stack').outputs[program],
  };
}

/** The tests that compare a tour's first deployments. */
export function itAgrees(language, tour) {
  const programs = readdirSync(join(language.folder, 'programs')).map((file) => file.replace(/\.\w+$/, ''));
  let deployed;

  beforeAll(async () => {
    deployed = { ours: await recordsOf(tour.ours), theirs: await recordsOf(tour.theirs) };
  });

  it.each(programs)('%s gives the same resources, dependencies and outputs under both engines', (program) => {
    const part = partOf(deployed.ours, program);
    expect(Object.keys(part.resources).length).toBeGreaterThan(0);
    expect(part).toEqual(partOf(deployed.theirs, program));
  });

  it('agree on all the rest, and give no warning', () => {
    expect(deployed.ours).toEqual(deployed.theirs);
    expect(tour.first.diagnostics).toEqual([]);
    expect(tour.first.text).toContain('writing toy://north/dynamic-subject');
    expect(tour.first.text).not.toMatch(/correct-horse|inner-secret|sesame|shared-key/);
  });

  it('preview as no change under the engine that did not deploy them', async () => {
    const [preview] = await Promise.all([
      tour.theirs.json('preview', '--expect-no-changes'),
      tour.pulumi(tour.ours, 'preview', '--expect-no-changes', '--diff'),
    ]);
    expect(preview.planned).toEqual([]);
    expect(preview.code, preview.text).toBe(0);
  });
}

export function itIsDestroyed(tour) {
  it('are destroyed without being run', async () => {
    const { theirs } = tour;
    await theirs.ok('destroy', '--yes', '--skip-preview');
    expect(theirs.cloud.names().filter((name) => name !== 'options-carried')).toEqual(['outside']);
    expect(readFileSync(join(theirs.cloud.path, 'dynamic.log'), 'utf8')).toMatch(/^create (.*)\ndelete \1\n$/);
  });
}
