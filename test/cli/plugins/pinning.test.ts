import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { hostPlatform } from '../../../lib/plugins/names.ts';
import { flipByte, folderWith, sha256, tarGzOf, writeFiles, zipOf } from '../../plugins/archives.ts';
import { makeWorld, random, stateAt } from './world.ts';

const unpacked = (version: string, platform = hostPlatform, host = 'registry.opentofu.org') =>
  `${host}/hashicorp/random/${version}/${platform}/terraform-provider-random_v${version}`;

async function worldWith(files: Record<string, string | Uint8Array>) {
  const directory = folderWith(files);
  return { directory, ...(await makeWorld({ UPDRAFT_PLUGIN_DIR: directory })) };
}
const versions = (...list: string[]) => worldWith(Object.fromEntries(list.map((each) => [unpacked(each), each])));

describe('a plugin directory', () => {
  const zip = zipOf({ 'terraform-provider-random_v3.7.2_x5': 'binary', 'LICENSE.txt': 'text' });
  const zipName = `terraform-provider-random_3.7.2_${hostPlatform}.zip`;

  it.each([
    ['an unpacked mirror', { [unpacked('3.7.2')]: 'binary' }],
    ['a packed mirror', { [`registry.opentofu.org/hashicorp/random/${zipName}`]: zip }],
    ['a bare zip', { [zipName]: zip }],
    ['a bare binary', { 'terraform-provider-random_v3.7.2_x5': 'binary', 'terraform-provider-random_v9.0.0.sig': '' }],
  ])('gives the same pin from %s, and downloads nothing', async (_layout, files) => {
    const world = await worldWith(files);
    expect(await world.pin(random())).toEqual({
      package: 'tf-random',
      source: 'registry.opentofu.org/hashicorp/random',
      version: '3.7.2',
      artifact: { kind: 'store', sha256: { [hostPlatform]: sha256('binary') } },
    });
    expect(world.publisher.requests).toEqual([]);
  });

  it('looks under any host unless the source names one, through links', async () => {
    const real = folderWith({ [unpacked('3.7.2', hostPlatform, 'registry.terraform.io')]: 'binary' });
    const world = await worldWith({});
    symlinkSync(join(real, 'registry.terraform.io'), join(world.directory, 'registry.terraform.io'));
    await expect(world.pin(random('', 'example.com/hashicorp/random'))).rejects.toThrow('found none');
    await expect(world.pin(random('', 'acme/random'))).rejects.toThrow('found none');
    expect((await world.pin(random('', 'hashicorp/random'))).source).toBe('registry.terraform.io/hashicorp/random');
  });

  it("reads Pulumi's folders and releases, and skips a half-installed one", async () => {
    const world = await worldWith({
      'resource-my-toy-v1.0.0-beta.11/pulumi-resource-my-toy': 'beta',
      'resource-my-toy-v1.0.0/pulumi-resource-my-toy': 'stable',
      'resource-my-toy-v1.0.0.lock': '',
      'resource-my-toy-v2.0.0/pulumi-resource-my-toy': 'half',
      'resource-my-toy-v2.0.0.partial': '',
      'pulumi-resource-my-toy-v1.0.0-netbsd-arm.tar.gz': tarGzOf({ 'pulumi-resource-my-toy': 'other' }),
    });
    expect(await world.pin([{ package: 'my-toy' }], { platform: 'netbsd_arm' })).toMatchObject({
      source: 'my-toy',
      version: '1.0.0',
      artifact: { sha256: { [hostPlatform]: sha256('stable'), netbsd_arm: sha256('other') } },
    });
    expect((await world.pin([{ package: 'my-toy' }], { mode: 'upgrade' })).version).toBe('1.0.0');
  });

  it('says what was requested and what was found', async () => {
    const world = await worldWith({ [unpacked('3.6.3')]: '', [unpacked('4.0.0', 'netbsd_arm')]: '' });
    await expect(world.pin([{ package: 'tf-tls' }])).rejects.toThrow(
      'hashicorp/tls is missing: requested any; found none',
    );
    await expect(world.pin(random('>= 4'))).rejects.toThrow(
      new RegExp(`requested >= 4; found 3.6.3.*not for ${hostPlatform}: 4.0.0`),
    );
    expect(existsSync(world.lockFile)).toBe(false);
    expect(world.publisher.requests).toEqual([]);
  });

  it('is remembered from the flag until that is empty', async () => {
    const world = await makeWorld();
    await world.publisher.provider('hashicorp/random', '3.9.0');
    await expect(world.pin(random(), { pluginDir: 'nowhere' })).rejects.toThrow('is not a folder');
    writeFiles(join(world.root, 'vendor'), { [unpacked('3.6.3')]: 'binary' });
    await world.pin(random(), { pluginDir: 'vendor' });
    expect((await world.pin(random(), { mode: 'upgrade' })).version).toBe('3.6.3');
    expect((await world.pin(random(), { mode: 'upgrade', pluginDir: '' })).version).toBe('3.9.0');
    expect((await world.pin(random())).version).toBe('3.9.0');
  });
});

describe('the lock file', () => {
  it('holds every platform that the source has, sorted', async () => {
    const world = await worldWith({ [unpacked('3.7.2', 'zos_s390x')]: 'z', [unpacked('3.7.2', 'aix_ppc64')]: 'a' });
    await world.pin(random(), { platform: 'zos_s390x' });
    const entry = {
      source: 'registry.opentofu.org/hashicorp/random',
      version: '3.7.2',
      sha256: { aix_ppc64: sha256('a'), zos_s390x: sha256('z') },
    };
    const text = `${JSON.stringify({ v: 1, plugins: { 'tf-random': entry } }, null, 2)}\n`;
    expect(readFileSync(world.lockFile, 'utf8')).toBe(text);
  });

  it('keeps its version when a newer one appears, until an upgrade', async () => {
    const world = await versions('3.6.3');
    await world.pin(random('~> 3.6'));
    writeFiles(world.directory, { [unpacked('3.9.0')]: 'newer' });
    for (const mode of ['frozen', 'use', 'install']) {
      expect((await world.pin(random('~> 3.6'), { mode })).version).toBe('3.6.3');
    }
    expect((await world.pin(random('~> 3.6'), { mode: 'upgrade' })).version).toBe('3.9.0');
    expect(world.lock()['tf-random'].sha256).toEqual({ [hostPlatform]: sha256('newer') });
  });

  it('follows a changed constraint only by `plugin install`', async () => {
    const world = await versions('3.6.3', '3.7.2');
    await world.pin(random('3.6.3'));
    await expect(world.pin(random('3.7.2'))).rejects.toThrow(/pins hashicorp\/random at 3.6.3.*3.7.2.*plugin install/);
    expect((await world.pin(random('3.7.2'), { mode: 'install' })).version).toBe('3.7.2');
  });

  it('gains neither a plugin nor a platform while frozen', async () => {
    const world = await versions('3.6.3');
    await expect(world.pin(random(), { mode: 'frozen' })).rejects.toThrow('is not in updraft.lock.json');
    expect(existsSync(world.lockFile)).toBe(false);
    await world.pin(random());
    writeFiles(world.directory, { [unpacked('3.6.3', 'netbsd_arm')]: 'other' });
    await expect(world.pin(random(), { mode: 'frozen', platform: 'netbsd_arm' })).rejects.toThrow(
      '--platform netbsd_arm',
    );
    await world.pin(random(), { platform: 'netbsd_arm' });
    expect(Object.keys(world.lock()['tf-random'].sha256)).toEqual([hostPlatform, 'netbsd_arm']);
  });

  it.each(['frozen', 'use', 'install', 'upgrade'])('stops a changed binary in mode %s', async (mode) => {
    const world = await versions('3.6.3');
    await world.pin(random());
    const before = world.lock();
    flipByte(join(world.directory, unpacked('3.6.3')));
    await expect(world.pin(random(), { mode })).rejects.toThrow('plugin has changed');
    expect(world.lock()).toEqual(before);
  });

  it('names the locked version when that is gone', async () => {
    const world = await versions('3.6.3', '3.9.0');
    await world.pin(random());
    rmSync(join(world.directory, unpacked('3.9.0')));
    await expect(world.pin(random())).rejects.toThrow('requested any, locked at 3.9.0; found 3.6.3');
  });

  it('is read, and left alone, when saved with a BOM and CRLF', async () => {
    const world = await versions('3.6.3');
    await world.pin(random());
    const saved = `\uFEFF${readFileSync(world.lockFile, 'utf8').replaceAll('\n', '\r\n')}`;
    writeFileSync(world.lockFile, saved);
    expect((await world.pin(random(), { mode: 'install' })).version).toBe('3.6.3');
    expect(readFileSync(world.lockFile, 'utf8')).toBe(saved);
  });

  it.each<[string, (text: string) => string | Buffer, RegExp]>([
    ['a merge conflict', (text) => `<<<<<<< HEAD\n${text}=======\n${text}>>>>>>> b\n`, /unresolved merge conflict/],
    ['a later format', (text) => text.replace('"v": 1', '"v": 2'), /has format 2/],
    ['a range for a version', (text) => text.replace('3.6.3', '~> 3.6'), /expected a whole version/],
    ['a short hash', (text) => text.replace(sha256('3.6.3'), 'abc'), /expected a SHA-256/],
    ['a misspelt key', (text) => text.replace('sha256', 'sha265'), /sha265/],
    ['a bad source', (text) => text.replace('hashicorp/', '../'), /not a provider's source/],
    ['its end cut off', (text) => text.slice(0, 60), /updraft.lock.json is not valid JSON/],
    ['UTF-16 and no mark', (text) => Buffer.from(text, 'utf16le'), /UTF-16/],
    ['a conflict in UTF-16', (text) => Buffer.from(`\uFEFF<<<<<<< HEAD\n${text}`, 'utf16le'), /merge conflict/],
    ['nothing in it', () => '', /malformed.*plugin install/s],
  ])('is refused, and kept, with %s', async (_title, edit, message) => {
    const world = await versions('3.6.3');
    await world.pin(random());
    const edited = Buffer.from(edit(readFileSync(world.lockFile, 'utf8')));
    writeFileSync(world.lockFile, edited);
    await expect(world.pin(random(), { mode: 'install' })).rejects.toThrow(message);
    expect(readFileSync(world.lockFile)).toEqual(edited);
  });

  it('takes `constructor` for a package like any other', async () => {
    const world = await worldWith({ 'resource-constructor-v1.0.0/pulumi-resource-constructor': 'binary' });
    await world.pin([{ package: 'constructor' }]);
    expect((await world.pin([{ package: 'constructor' }], { mode: 'frozen' })).version).toBe('1.0.0');
  });
});

describe('the state', () => {
  it('refuses an older Pulumi plugin, whether the program or the lock file asks for it', async () => {
    const world = await worldWith(
      Object.fromEntries(['1.0.0', '2.0.0'].map((each) => [`resource-toy-v${each}/pulumi-resource-toy`, each])),
    );
    const toy = (constraint?: string) => [{ package: 'toy', constraint }];
    const statePlugins = [{ package: 'toy', version: '2.0.0' }];
    const refusal = 'Refusing to downgrade toy from 2.0.0 to 1.0.0';
    await expect(world.pin(toy('1.0.0'), { statePlugins })).rejects.toThrow(refusal);
    await expect(world.pin(toy('< 2'), { statePlugins })).rejects.toThrow(refusal);
    await world.pin(toy('1.0.0'));
    await expect(world.pin(toy(), { statePlugins })).rejects.toThrow(refusal);
    await expect(world.pin([], { statePlugins: [{ package: 'toy', version: '3.0.0' }] })).rejects.toThrow(
      'needs 3.0.0 or later',
    );
  });

  it.each(['3.7.2', '< 3.9'])('lets a program go back to the provider %s, and the lock file keep it', async (asked) => {
    const world = await versions('3.6.3', '3.7.2', '3.9.0');
    const statePlugins = stateAt('3.9.0');
    expect((await world.pin(random(asked), { statePlugins })).version).toBe('3.7.2');
    for (const mode of ['frozen', 'use', 'install']) {
      expect((await world.pin(random(), { statePlugins, mode })).version).toBe('3.7.2');
    }
  });

  it('does not go back just because an older provider is installed', async () => {
    const world = await makeWorld();
    for (const version of ['3.7.2', '3.9.0']) await world.publisher.provider('hashicorp/random', version);
    await world.pin(random('3.7.2'));
    rmSync(world.lockFile);
    expect((await world.pin(random(), { statePlugins: stateAt('3.9.0') })).version).toBe('3.9.0');
  });

  it('gets a pin for a package that has left the program', async () => {
    const world = await versions('3.6.3', '3.7.2', '3.9.0');
    await world.pin(random('3.6.3'));
    expect((await world.pin([], { statePlugins: stateAt('3.7.2') })).version).toBe('3.7.2');
    expect((await world.pin([], { statePlugins: stateAt('4.0.0') })).version).toBe('3.9.0');
  });
});

describe("a project's own plugin", () => {
  const files = { 'p/PulumiPlugin.yaml': 'runtime: nodejs', 'p/package.json': '{"version":"1.2.3"}', 'p/index.js': '' };

  it('is pinned by its folder, and stays out of the lock file', async () => {
    const world = await makeWorld();
    writeFiles(world.root, files);
    expect(await world.pin([{ package: 'toy', path: './p' }, { package: 'toy' }], { mode: 'frozen' })).toEqual({
      package: 'toy',
      source: 'toy',
      versioned: true,
      version: '1.2.3',
      artifact: { kind: 'bundle', path: 'p' },
    });
    expect(existsSync(world.lockFile)).toBe(false);
    const otherVersion = [
      { package: 'toy', path: 'p' },
      { package: 'toy', constraint: '2.0.0' },
    ];
    await expect(world.pin(otherVersion)).rejects.toThrow('requested 2.0.0; found 1.2.3');
  });

  it.each([
    ['../p', /outside the project/],
    ['absent', /There is no folder/],
    ['empty', /nothing to run.*pulumi-resource-toy/],
    ['python', /no __main__\.py/],
    ['dotnet', /runtime is dotnet/],
    ['unbuilt', /dist\/main.js, is missing/],
  ])('is refused at %s', async (path, message) => {
    const world = await makeWorld();
    mkdirSync(join(world.root, 'empty'));
    writeFiles(world.root, {
      'dotnet/PulumiPlugin.yaml': 'runtime: dotnet',
      'python/PulumiPlugin.yaml': 'runtime: {name: python}',
      'unbuilt/PulumiPlugin.yaml': '\uFEFFruntime: nodejs\r\n',
      'unbuilt/package.json': '\uFEFF{\r\n\t"main": "dist/main.js"\r\n}',
    });
    await expect(world.pin([{ package: 'toy', path }])).rejects.toThrow(message);
  });
});
