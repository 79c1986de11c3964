import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as pgp from 'openpgp';
import { describe, expect, it } from 'vitest';
import { hostPlatform } from '../../../lib/plugins/names.ts';
import { flipByte, folderWith, sha256, zipOf } from '../../plugins/archives.ts';
import { binaryOf, newKey } from '../../plugins/publishers.ts';
import { describeWith, toolPath } from '../../support/tools.ts';
import { makeWorld, random } from './world.ts';

const STEM = '/files/terraform-provider-random_3.7.2';
const ZIP = `${STEM}_${hostPlatform}.zip`;
const PACKAGE = `/v1/providers/hashicorp/random/3.7.2/download/${hostPlatform.replace('_', '/')}`;
const OTHER = hostPlatform === 'linux_arm64' ? 'linux_amd64' : 'linux_arm64';
const contentHash = (name: string, version: string, platform = hostPlatform) =>
  sha256(binaryOf(name, version, platform));

async function registry(options = {}, env = {}) {
  const world = await makeWorld(env);
  await world.publisher.provider('hashicorp/random', '3.7.2', options);
  const { routes } = world.publisher;
  const amend = (changes: object) => routes.set(PACKAGE, { ...routes.get(PACKAGE), ...changes });
  return { ...world, routes, amend };
}

describe('a provider registry', () => {
  it("is OpenTofu's by default, and serves the newest release that can run, once", async () => {
    const world = await registry();
    await world.publisher.provider('hashicorp/random', '3.8.0-rc.1');
    await world.publisher.provider('hashicorp/random', '4.0.0', { protocols: ['7.0'] });
    await world.publisher.provider('hashicorp/random', '3.9.0', { platforms: ['windows_amd64'] });
    expect((await world.pin(random())).artifact.sha256).toEqual({ [hostPlatform]: contentHash('random', '3.7.2') });
    expect(world.said()).toMatch(/Downloading hashicorp\/random 3.7.2.*Installed .*signed by key [0-9A-F]{16}/s);
    expect(new Set(world.publisher.requests.map(({ host }) => host))).toEqual(new Set(['registry.opentofu.org']));
    world.publisher.requests.length = 0;
    await world.pin(random());
    expect(world.publisher.requests).toEqual([]);
  });

  it('is the one that UPDRAFT_PLUGIN_REGISTRY names, unless the source has a host', async () => {
    const world = await registry({}, { UPDRAFT_PLUGIN_REGISTRY: 'registry.example' });
    expect((await world.pin(random())).source).toBe('registry.example/hashicorp/random');
    await world.pin(random('', 'other.example/hashicorp/random'), { mode: 'install' });
    expect(world.publisher.requests.at(-1).host).toBe('other.example');
    world.env.UPDRAFT_PLUGIN_REGISTRY = 'http://registry.example';
    await expect(world.pin(random())).rejects.toThrow('is not an https:// URL');
  });

  it('holds a download to the hashes that .terraform.lock.hcl has for the same registry', async () => {
    const world = await registry();
    const locked = (host: string, ...hashes: string[]) => [
      { package: 'tf-random', archives: { source: `${host}/hashicorp/random`, sha256: hashes } },
    ];
    await expect(world.pin(locked('registry.opentofu.org', sha256('other')))).rejects.toThrow(
      'matches none of the hashes',
    );
    expect(existsSync(world.lockFile)).toBe(false);
    await world.pin(locked('registry.terraform.io', sha256('other')));
    const { archives } = world.lock()['tf-random'];
    expect((await world.pin(locked('registry.opentofu.org', archives[hostPlatform]))).version).toBe('3.7.2');
  });

  it('gives a lock that holds on another platform, where a replaced release is caught', async () => {
    const world = await registry();
    await world.pin(random());
    const lock = world.lock();
    expect(Object.keys(lock['tf-random'].archives)).toEqual([
      'darwin_amd64',
      'darwin_arm64',
      'linux_amd64',
      'linux_arm64',
    ]);
    world.changeMachine();
    const pin = await world.pin(random(), { platform: OTHER, mode: 'frozen' });
    expect(pin.artifact.sha256[OTHER]).toBe(contentHash('random', '3.7.2', OTHER));
    expect(world.lock()).toEqual(lock);

    world.changeMachine();
    await world.publisher.provider('hashicorp/random', '3.7.2', {
      zip: () => zipOf({ 'terraform-provider-random': 'new' }),
    });
    for (const platform of [hostPlatform, OTHER]) {
      await expect(world.pin(random(), { platform })).rejects.toThrow('plugin has changed');
    }
    expect(world.cached()).toEqual([]);
  });

  it.each<[string, (world) => unknown, RegExp]>([
    [
      'another archive',
      ({ routes }) => routes.set(ZIP, zipOf({ 'terraform-provider-random': 'x' })),
      /match its checksum/,
    ],
    [
      'edited checksums',
      ({ routes }) => routes.set(`${STEM}_SHA256SUMS`, `${sha256('')}  x\n`),
      /signature .* not valid/,
    ],
    ['a checksum that is not signed', ({ amend }) => amend({ shasum: sha256('x') }), /not in the publisher's list/],
    ['a damaged signature', ({ routes }) => routes.set(`${STEM}_SHA256SUMS.sig`, 'x'), /signature .* not valid/],
    ['no signature', ({ routes }) => routes.delete(`${STEM}_SHA256SUMS.sig`), /Cannot fetch the signature/],
    ['a key and no signature', ({ amend }) => amend({ shasums_signature_url: null }), /no signature or signing key/],
    [
      'an unreadable key',
      ({ amend }) => amend({ signing_keys: { gpg_public_keys: [{ ascii_armor: 'x' }] } }),
      /not valid/,
    ],
    [
      "someone else's key",
      async ({ amend }) =>
        amend({ signing_keys: { gpg_public_keys: [{ ascii_armor: (await newKey()).publicKey.armor() }] } }),
      /signature .* not valid/,
    ],
    ['a link to a local file', ({ amend }) => amend({ download_url: 'file:///x.zip' }), /not an HTTP URL/],
    ['a web page', ({ routes }) => routes.set(PACKAGE, '<html>'), /It is not JSON/],
    [
      'no discovery',
      ({ routes }) => routes.delete('/.well-known/terraform.json'),
      /requested any.*not a provider registry/,
    ],
    [
      'an archive that leads outside',
      ({ publisher }) => publisher.provider('hashicorp/random', '3.7.2', { zip: () => zipOf({ '../../x': '' }) }),
      /Cannot unpack/,
    ],
    [
      'an archive without a provider',
      ({ publisher }) => publisher.provider('hashicorp/random', '3.7.2', { zip: () => zipOf({ other: '' }) }),
      /nothing to run/,
    ],
    [
      'an archive past the limit',
      ({ routes }) =>
        routes.set(ZIP, (_, response) => response.writeHead(200, { 'content-length': 2 ** 40 }).write('x')),
      /larger than the limit/,
    ],
  ])('installs nothing given %s', async (_title, spoil, message) => {
    const world = await registry();
    await spoil(world);
    await expect(world.pin(random())).rejects.toThrow(message);
    expect([world.cached(), existsSync(world.lockFile)]).toEqual([[], false]);
  });

  it("lets a provider with no key through only from OpenTofu's registry, with a warning", async () => {
    const world = await registry({}, { OPENTOFU_ENFORCE_GPG_VALIDATION: 'true' });
    world.amend({ signing_keys: { gpg_public_keys: null } });
    await expect(world.pin(random())).rejects.toThrow('no signature or signing key');
    delete world.env.OPENTOFU_ENFORCE_GPG_VALIDATION;
    await expect(world.pin(random('', 'other.example/hashicorp/random'))).rejects.toThrow(
      'no signature or signing key',
    );
    await world.pin(random());
    expect(world.said()).toContain('has no signing key for hashicorp/random 3.7.2');
  });

  it('accepts a key that has expired since it signed', async () => {
    const key = await newKey({ date: new Date('2020-01-01'), keyExpirationTime: 365 * 86_400 });
    const world = await registry({ key, signedAt: new Date('2020-06-01') });
    expect((await world.pin(random())).version).toBe('3.7.2');
  });

  describe('whose key was made in 2020 for a year', () => {
    const YEAR = 365 * 86_400;
    const ENFORCE = { OPENTOFU_ENFORCE_GPG_EXPIRATION: 'true' };
    const first = newKey({ date: new Date('2020-01-01'), keyExpirationTime: YEAR });
    /** The same key with a new self-signature, from 2022. With no `years` it never expires. */
    const renewed = async (years = 0) =>
      pgp.reformatKey({
        privateKey: (await first).privateKey,
        userIDs: [{ name: 'Test' }],
        date: new Date('2022-01-01'),
        keyExpirationTime: years * YEAR,
        format: 'object',
      });
    const serve = (world, ...keys) =>
      world.amend({ signing_keys: { gpg_public_keys: keys.map((key) => ({ ascii_armor: key.publicKey.armor() })) } });
    async function signedAfterRenewal(env, ...served) {
      const world = await registry({ key: await renewed(), signedAt: new Date('2022-06-01') }, env);
      serve(world, ...served);
      return world;
    }
    async function signedBeforeRenewal(env, ...served) {
      const world = await registry({ key: await first, signedAt: new Date('2020-06-01') }, env);
      serve(world, ...served);
      return world;
    }

    it.each([
      ['a stale copy of the renewed key', async (env) => signedAfterRenewal(env, await first)],
      ['a key that has lapsed again since its renewal', async (env) => signedBeforeRenewal(env, await renewed(3))],
    ])('installs with a warning given %s, unless expiry is enforced', async (_title, make) => {
      const world = await make({});
      expect((await world.pin(random())).version).toBe('3.7.2');
      expect(world.said()).toMatch(/key [0-9A-F]{16}.* has expired/);
      const strict = await make(ENFORCE);
      await expect(strict.pin(random())).rejects.toThrow(/has expired/);
      expect(strict.cached()).toEqual([]);
    });

    it('prefers the renewed copy to the stale one', async () => {
      const world = await signedAfterRenewal(ENFORCE, await first, await renewed());
      await world.pin(random());
      expect(world.said()).not.toContain('expired');
    });

    it('still refuses changed checksums, and a key that is revoked', async () => {
      const changed = await signedAfterRenewal({}, await first);
      changed.routes.set(`${STEM}_SHA256SUMS`, `${changed.routes.get(`${STEM}_SHA256SUMS`)}\n`);
      const revoked = await pgp.revokeKey({ key: (await first).privateKey, format: 'object' });
      for (const world of [changed, await signedBeforeRenewal({}, revoked)]) {
        await expect(world.pin(random())).rejects.toThrow(/signature .* not valid/);
      }
    });
  });

  it('lists what it has when nothing fits', async () => {
    const world = await registry();
    await expect(world.pin(random('~> 4.0'))).rejects.toThrow('requested ~> 4.0; found 3.7.2');
    await expect(world.pin([{ package: 'tf-radnom' }])).rejects.toThrow('requested any; found none');
  });

  it('tries again after a server error and a broken download', async () => {
    const world = await registry();
    const zip = world.routes.get(ZIP);
    const answers = [
      (response) => response.writeHead(503).end(),
      (response) =>
        response.writeHead(200, { 'content-length': zip.length }).write(zip.subarray(0, 9), () => response.destroy()),
      (response) => response.end(zip),
    ];
    world.routes.set(ZIP, (_, response) => answers.shift()(response));
    expect((await world.pin(random())).artifact.sha256[hostPlatform]).toBe(contentHash('random', '3.7.2'));
  });

  it('sends its token to no other host', async () => {
    const world = await registry({}, { TF_TOKEN_my__registry_example: 'token-1' });
    world.amend({ download_url: `https://files.example${ZIP}` });
    await world.pin(random('', 'my-registry.example/hashicorp/random'));
    const seen = new Set(world.publisher.requests.map(({ host, authorization }) => `${host} ${authorization}`));
    expect(seen).toEqual(new Set(['my-registry.example Bearer token-1', 'files.example undefined']));
  });

  it('leaves one whole copy after installs at the same time, and notices when that changes', async () => {
    const world = await registry();
    const pins = await Promise.all([1, 2, 3, 4].map(() => world.pin(random())));
    expect(new Set(pins.map((pin) => JSON.stringify(pin))).size).toBe(1);
    const binaries = world.cached().filter((name) => name.endsWith('terraform-provider-random_v3.7.2'));
    expect(binaries).toHaveLength(1);
    flipByte(join(world.context.home, 'plugins', binaries[0]));
    await expect(world.pin(random())).rejects.toThrow(/plugin has changed.*plugin rm random 3.7.2/);
  });
});

describe('a network mirror', () => {
  const folder = '/mirror/registry.opentofu.org/hashicorp/random';

  it('replaces the registry, and is held to its own hashes', async () => {
    const world = await registry({}, { UPDRAFT_PLUGIN_MIRROR: 'https://user:pass%40word@mirror.example/mirror' });
    const offer = (hashes: string[]) => ({ archives: { [hostPlatform]: { url: ZIP, hashes } } });
    world.routes.set(`${folder}/index.json`, { versions: { '3.7.2': {} } });
    for (const wrong of [`zh:${sha256('x')}`, 'h1:AAAA']) {
      world.routes.set(`${folder}/3.7.2.json`, offer([wrong]));
      const error = await world.pin(random()).catch((thrown) => thrown);
      expect(error.message).toContain('checksum');
      expect(error.message).not.toContain('pass');
    }
    world.routes.set(`${folder}/3.7.2.json`, offer([`zh:${sha256(world.routes.get(ZIP))}`]));
    expect((await world.pin(random())).source).toBe('registry.opentofu.org/hashicorp/random');
    const seen = new Set(world.publisher.requests.map(({ host, authorization }) => `${host} ${authorization}`));
    expect(seen).toEqual(new Set([`mirror.example Basic ${btoa('user:pass@word')}`]));
  });
});

describeWith(['tofu'], 'OpenTofu itself', () => {
  it("accepts the tests' registry, and makes from it a mirror that serves as a folder and over HTTP", async () => {
    const world = await registry();
    const { url, routes } = world.publisher;
    const work = folderWith({
      'main.tf':
        'terraform {\n required_providers {\n random = { source = "registry.example/hashicorp/random" }\n }\n}',
      tofurc: `host "registry.example" {\n services = { "providers.v1" = "${url}/v1/providers/" }\n}`,
    });
    const env = { HOME: work, TF_CLI_CONFIG_FILE: join(work, 'tofurc'), HTTPS_PROXY: url, CHECKPOINT_DISABLE: '1' };
    const { stdout } = await promisify(execFile)(toolPath('tofu'), ['providers', 'mirror', 'mirror'], {
      cwd: work,
      env,
    });
    expect(stdout).toContain('signed');

    const path = 'mirror/registry.example/hashicorp/random';
    for (const file of readdirSync(join(work, path)))
      routes.set(`/${path}/${file}`, readFileSync(join(work, path, file)));
    for (const mirror of [join(work, 'mirror'), `${url}/mirror/`]) {
      world.env.UPDRAFT_PLUGIN_MIRROR = mirror;
      const pin = await world.pin(random('', 'registry.example/hashicorp/random'));
      expect(pin.artifact.sha256[hostPlatform]).toBe(contentHash('random', '3.7.2'));
    }
    expect(world.said()).toContain("matches the mirror's checksum");
  });
});

describe("Pulumi's download scheme", () => {
  const toy = (constraint?: string, downloadUrl?: string) => [{ package: 'toy', constraint, downloadUrl }];
  const asset = `pulumi-resource-toy-v1.2.0-${hostPlatform.replace('_', '-')}.tar.gz`;

  it("fills in a URL's variables, and pins both the service's platform and this machine's", async () => {
    const world = await makeWorld();
    world.publisher.pulumiRelease('/toy/1.2.0', 'toy', '1.2.0');
    const url = 'https://plugins.example/${NAME}/${VERSION}/';
    await expect(world.pin(toy('', url))).rejects.toThrow(/requested any; found none.*ask for an exact one/);
    await expect(world.pin(toy('1.3.0', url))).rejects.toThrow('requested 1.3.0; found none');
    expect(await world.pin(toy('1.2.0', url), { platform: OTHER })).toMatchObject({
      source: url,
      artifact: {
        sha256: { [OTHER]: contentHash('toy', '1.2.0', OTHER), [hostPlatform]: contentHash('toy', '1.2.0') },
      },
    });

    world.changeMachine();
    const statePlugins = [{ package: 'toy', version: '1.2.0' }];
    expect((await world.pin([], { statePlugins })).version, 'the lock remembers the URL').toBe('1.2.0');
  });

  it("asks GitHub for the official versions, and falls back to Pulumi's own server", async () => {
    const world = await makeWorld({ GITHUB_TOKEN: 'token-1' });
    const tags = [{ tag_name: 'v2.0.0', draft: true }, { tag_name: 'v1.3.0-alpha.1' }, { tag_name: 'v1.2.0' }];
    world.publisher.routes.set('/repos/pulumi/pulumi-toy/releases', tags);
    world.publisher.pulumiRelease('/releases/plugins', 'toy', '1.2.0');
    expect(await world.pin(toy())).toMatchObject({ source: 'toy', version: '1.2.0' });
    expect(
      world.publisher.requests.map(({ host, path, authorization = '' }) => `${host}${path} ${authorization}`),
    ).toEqual([
      'api.github.com/repos/pulumi/pulumi-toy/releases Bearer token-1',
      `github.com/pulumi/pulumi-toy/releases/download/v1.2.0/${asset} `,
      'api.github.com/repos/pulumi/pulumi-toy/releases/tags/v1.2.0 Bearer token-1',
      `get.pulumi.com/releases/plugins/${asset} `,
    ]);
  });

  it("falls back to Pulumi's own server when GitHub refuses, and names that refusal if nobody has the release", async () => {
    const world = await makeWorld();
    const refuse = (_, response) => response.writeHead(403).end();
    world.publisher.routes.set(`/pulumi/pulumi-toy/releases/download/v1.2.0/${asset}`, refuse);
    world.publisher.routes.set('/repos/pulumi/pulumi-toy/releases/tags/v1.2.0', refuse);
    await expect(world.pin(toy('1.2.0'))).rejects.toThrow(/github\.com.* HTTP status 403/);
    world.publisher.pulumiRelease('/releases/plugins', 'toy', '1.2.0');
    expect(await world.pin(toy('1.2.0'))).toMatchObject({ version: '1.2.0' });
  });

  it.each([
    ['github://git.example/acme/tools', '/assets'],
    ['gitlab://git.example/42', '/api/v4/projects/42/releases/v1.2.0/downloads'],
  ])('downloads from %s, without the tokens of the public hosts', async (url, folder) => {
    const world = await makeWorld({ GITHUB_TOKEN: 'token-1', GITLAB_TOKEN: 'token-2' });
    const assets = [{ name: asset, url: `https://git.example/assets/${asset}` }];
    world.publisher.routes.set('/repos/acme/tools/releases/tags/v1.2.0', { assets });
    world.publisher.pulumiRelease(folder, 'toy', '1.2.0');
    expect((await world.pin(toy('1.2.0', url))).artifact.sha256[hostPlatform]).toBe(contentHash('toy', '1.2.0'));
    expect(world.publisher.requests.filter((each) => each.authorization || each.host !== 'git.example')).toEqual([]);
  });
});
