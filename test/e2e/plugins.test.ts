// Pins from the CLI to the plugin that runs, through local mode.
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { contentAt, hashContent, layOutLayer } from '../../lib/plugins/artifact.ts';
import { flipByte, folderWith, zipOf } from '../plugins/archives.ts';
import { downloadEnv, startPublisher } from '../plugins/publishers.ts';
import { makeProject } from '../support/cli.ts';
import { type Service, startService, temporaryFolder } from '../support/service.ts';
import { describeWith, platform, pluginDir, toolPath } from '../support/tools.ts';
import { installToy, toyCloud } from '../support/toy.ts';

const layers = temporaryFolder();
let service: Service;
beforeAll(async () => {
  service = await startService({ env: { UPDRAFT_LAYERS_DIR: layers } });
});
afterAll(() => service.stop());

const UP = ['up', '--yes'];
let projects = 0;

async function project(program: object, env: object = { UPDRAFT_PLUGIN_DIR: pluginDir }) {
  const name = `pins-${projects++}`;
  const files = (body: object) => ({ 'Pulumi.yaml': JSON.stringify({ name, runtime: 'yaml', ...body }, null, 2) });
  const made = makeProject(service, files(program), env);
  onTestFinished(made.remove);
  await made.ok(['stack', 'init', 'dev']);
  const resources = async () => JSON.parse(await made.ok(['stack', 'export'])).deployment.resources ?? [];
  return {
    ...made,
    resources,
    rewrite: (body: object) => made.write(files(body)),
    async providerVersions() {
      return (await resources())
        .filter(({ type }) => type.startsWith('pulumi:providers:'))
        .map((each) => each.inputs.version);
    },
    async refusal(args: string[]) {
      const { code, stdout, stderr } = await made.run(args);
      expect(code).toBe(1);
      return stdout + stderr;
    },
  };
}

const pets = (version: string, resources: object = { pet: { type: 'random_pet' } }) => ({
  requiredProviders: { random: { version } },
  resources,
});

describeWith(['random@3.6.3', 'random@3.7.2', 'random@3.9.0'], 'three versions of random', () => {
  it('deploy at once, each stack on its own pin', async () => {
    const versions = ['3.6.3', '3.7.2', '3.9.0'];
    const stacks = await Promise.all(versions.map((version) => project(pets(version))));
    const outputs = await Promise.all(stacks.map(({ ok }) => ok(UP)));
    for (const [index, version] of versions.entries()) {
      expect(outputs[index]).toMatch(new RegExp(`random ${version}.*store`));
      expect(await stacks[index].providerVersions()).toEqual([version]);
      const { sha256 } = JSON.parse(stacks[index].read('updraft.lock.json')).plugins['tf-random'];
      expect(sha256).toEqual({ [platform]: await hashContent(await contentAt(toolPath(`random@${version}`))) });
    }
  });

  it('run the default and an explicit provider on the one pin', async () => {
    const { ok, providerVersions } = await project(
      pets('3.6.3', {
        explicit: { type: 'pulumi:providers:tf-random' },
        first: { type: 'random_pet' },
        second: { type: 'random_pet', options: { provider: '${explicit}' } },
      }),
    );
    await ok(UP);
    expect(await providerVersions()).toEqual(['3.6.3', '3.6.3']);
  });

  it('upgrade without replacing, go back, and still delete what has left the program', async () => {
    const { ok, rewrite, resources, providerVersions, refusal, dir } = await project(pets('3.6.3'));
    const petId = async () => (await resources()).find(({ type }) => type.endsWith('random_pet'))?.id;
    await ok(UP);
    const id = await petId();
    rewrite(pets('~> 3.7'));
    expect(await refusal(UP)).toContain('updraft plugin install');
    await ok(['plugin', 'install']);
    await ok([...UP, '--frozen-lockfile']);
    expect([await providerVersions(), await petId()]).toEqual([['3.9.0'], id]);

    rewrite(pets('3.7.2'));
    await ok(['plugin', 'install']);
    await ok(UP);
    expect([await providerVersions(), await petId()]).toEqual([['3.7.2'], id]);
    rewrite({ resources: {} });
    rmSync(join(dir, 'updraft.lock.json'));
    await ok(UP);
    expect(await petId()).toBeUndefined();
  });

  it('stop before any change when one byte of the binary has changed', async () => {
    const directory = folderWith();
    const binary = join(directory, 'terraform-provider-random_v3.7.2');
    cpSync(toolPath('random@3.7.2'), binary);
    const { ok, rewrite, resources, refusal } = await project(pets('3.7.2'), { UPDRAFT_PLUGIN_DIR: directory });
    await ok(UP);
    const before = await resources();
    flipByte(binary);
    rewrite(pets('3.7.2', { other: { type: 'random_pet' } }));
    expect(await refusal(UP)).toContain('plugin has changed');
    expect(await resources()).toEqual(before);
  });

  it('are installed from a registry by `up`, and not pruned while a state needs them', async () => {
    const publisher = await startPublisher();
    onTestFinished(publisher.stop);
    const script = `#!/bin/sh\nexec '${toolPath('random@3.6.3')}'\n`;
    await publisher.provider('hashicorp/random', '3.6.3', {
      zip: () => zipOf({ 'terraform-provider-random': script }),
    });
    await publisher.provider('hashicorp/random', '1.0.0');
    const { ok, dir, providerVersions } = await project(pets('~> 3.6'), downloadEnv(publisher));
    await ok(UP);
    expect(await providerVersions()).toEqual(['3.6.3']);
    const elsewhere = ['--cwd', join(dir, '..')];
    await ok(['plugin', 'install', 'random', '1.0.0', '--exact', ...elsewhere]);
    expect(await ok(['plugin', 'prune', ...elsewhere])).toBe(`Removed hashicorp/random 1.0.0 for ${platform}\n`);
  });
});

describe('a Pulumi plugin', () => {
  async function toyProject(thing: object, installed: [version: string, variant?: string][]) {
    const [directory, cloud] = [folderWith(), toyCloud(folderWith())];
    const binaries = installed.map(([version, variant]) => installToy(directory, version, variant));
    const program = {
      config: { 'toy:cloud': { value: cloud.path } },
      resources: { thing: { type: 'toy:Thing', ...thing } },
    };
    return { cloud, binaries, ...(await project(program, { UPDRAFT_PLUGIN_DIR: directory })) };
  }

  it('is checked against the version that runs', async () => {
    const both: [string][] = [['1.0.0-beta.11'], ['1.0.0']];
    const properties = { public: true };
    const stable = await toyProject({ properties }, both);
    await stable.ok(UP);
    expect(stable.cloud.calls('create').at(-1).version).toBe('1.0.0');
    const beta = await toyProject({ properties, options: { version: '1.0.0-beta.11' } }, both);
    expect(await beta.refusal(UP)).toMatch(/Pulumi.yaml.*\bpublic\b/s);
    expect(beta.cloud.calls('check')).toEqual([]);
  });

  it('comes from a layer when there is one, and one changed byte there stops the run', async () => {
    const { ok, refusal, binaries, cloud } = await toyProject({}, [['1.1.0']]);
    const content = await contentAt(binaries[0]);
    const sha256 = await hashContent(content);
    await layOutLayer({ pin: { package: 'toy', version: '1.1.0' }, sha256, content }, layers);
    expect(await ok(['preview'])).toMatch(/toy 1.1.0.*layer/);
    flipByte(join(layers, 'updraft-plugins', sha256, 'pulumi-resource-toy'));
    expect(await refusal(UP)).toContain('plugin has changed');
    expect(cloud.changes()).toEqual([]);
  });

  it("that is the project's own still destroys the stack when the program is broken", async () => {
    const cloud = toyCloud(folderWith());
    const settings = {
      config: { 'toy:cloud': { value: cloud.path } },
      plugins: { providers: [{ name: 'toy', path: 'resource-toy-v1.0.0' }] },
    };
    const { ok, dir, rewrite } = await project({ ...settings, resources: { thing: { type: 'toy:Thing' } } }, {});
    installToy(dir);
    expect(await ok(UP)).toMatch(/toy 0.0.0 from the project/);
    rewrite({ ...settings, resources: { thing: 'broken' } });
    await ok(['destroy', '--yes']);
    expect(cloud.changes()).toEqual(['create thing', 'delete thing']);
  });
});
