// What a program and a component plugin ask for only when they run: other versions, and parameterised packages.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { useSharedService } from '../support/shared-service.ts';
import { installToy } from '../support/toy.ts';
import { makeTypeScriptProject } from '../support/typescript.ts';

const service = useSharedService();
const UP = ['up', '--yes'];

/** An SDK as `pulumi package add` generates it. */
const gadgetSdk = (parameter: string) => ({
  'package.json': JSON.stringify({ name: 'made', dependencies: { '@pulumi/pulumi': '*', '@pulumi/gadget': '*' } }),
  'node_modules/@pulumi/gadget/package.json': JSON.stringify({
    name: '@pulumi/gadget',
    version: '4.5.0',
    pulumi: {
      resource: true,
      name: 'toy',
      version: '1.0.0',
      parameterization: { name: 'gadget', version: '4.5.0', value: btoa(parameter) },
    },
  }),
  'node_modules/@pulumi/gadget/index.js': `const pulumi = require('@pulumi/pulumi');
const reference = () => pulumi.runtime.registerPackage({
  baseProviderName: 'toy', baseProviderVersion: '1.0.0', baseProviderDownloadUrl: '',
  packageName: 'gadget', packageVersion: '4.5.0', base64Parameter: '${btoa(parameter)}',
});
const version = '4.5.0';
exports.thing = (name, options) =>
  new pulumi.CustomResource('gadget:index:Thing', name, { name }, { version, ...options }, false, reference());
exports.provider = (name, inputs) => new pulumi.ProviderResource('gadget', name, inputs, { version }, false, reference());
exports.echo = (value) => pulumi.runtime.invoke('gadget:index:echo', { value }, { version }, reference());`,
});

function projectWith(name: string, program: string, packages: object) {
  const project = makeTypeScriptProject(service, name);
  onTestFinished(project.remove);
  project.settings({ main: 'program.js', runtime: { name: 'nodejs', options: { typescript: false } }, packages });
  project.write({ 'program.js': `const pulumi = require('@pulumi/pulumi');\n${program}` });
  return project;
}

it("pins what a component's plugin asks for, and starts again, unless the lock file is frozen", async () => {
  const program = `new pulumi.CustomResource('toy:index:Thing', 'own', { name: 'own' });
new pulumi.ComponentResource('fleet:index:LoadBalancer', 'lb', {}, { version: '1.0.0' }, true);`;
  const project = projectWith('late', program, { toy: 'toy@2.0.0', fleet: 'fleet@1.0.0' });
  installToy(join(project.scratch, 'plugins'), '2.0.0');
  const { ok, json, cloud } = await project.stack('dev');
  const [refusal] = (await json(...UP)).errors;
  expect(refusal.summary).toBe('toy 1.0.0 is asked for, and is not pinned: the run has 2.0.0');
  expect(refusal.detail).toContain('`updraft plugin install resource toy 1.0.0 --add`');
  expect((await project.run([...UP, '--frozen-lockfile'])).code).toBe(1);
  expect(cloud.changes()).toEqual([]);

  await ok(...UP);
  const versions = cloud.names().map((name) => `${name} ${cloud.get(name).pluginVersion}`);
  expect(versions).toEqual(['lb-balancer 1.0.0', 'lb-targets 1.0.0', 'own 2.0.0']);
  await ok('plugin', 'install');
  expect(JSON.parse(readFileSync(join(project.dir, 'updraft.lock.json'), 'utf8')).plugins['toy@1.0.0'].added).toBe(
    true,
  );
  await (await project.stack('second')).ok('preview', '--frozen-lockfile');
});

it('runs a parameterised package, and refreshes and destroys it from the state alone', async () => {
  const program = `const gadget = require('@pulumi/gadget');
gadget.thing('plain');
gadget.thing('explicit', { provider: gadget.provider('south', { cloud: new pulumi.Config('toy').require('cloud'), region: 'south' }) });
exports.echoed = gadget.echo('hello').then(({ value }) => value);`;
  const packages = { gadget: { source: 'toy', version: '1.0.0', parameters: ['gadget', '4.5.0', 'blue'] } };
  const project = projectWith('made', program, packages);
  const { ok, json, cloud } = await project.stack('dev');
  await ok('config', 'set', 'gadget:cloud', cloud.path);
  project.write(gadgetSdk('bad'));
  expect((await json(...UP)).errors).toMatchObject([
    {
      summary: 'The plugin toy 1.0.0 could not become the package gadget 4.5.0',
      detail: expect.stringContaining('no good'),
    },
  ]);

  project.write(gadgetSdk('blue'));
  await ok(...UP);
  expect(cloud.names().map((name) => cloud.get(name).pluginVersion)).toEqual(
    Array(2).fill('1.0.0 as gadget 4.5.0 blue'),
  );
  expect(await ok('stack', 'output', 'echoed')).toBe('hello\n');

  project.write({ 'program.js': 'throw new Error("not run")', 'package.json': '{}' });
  cloud.remove('plain');
  expect(await ok('refresh', '--yes')).toContain('plain');
  await ok('destroy', '--yes');
  expect(cloud.changes().filter((change) => change.startsWith('delete'))).toEqual(['delete explicit']);
});
