// One loopback server that speaks the registry protocol, the mirror protocol and Pulumi's download scheme.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import * as pgp from 'openpgp';
import { sha256, tarGzOf, zipOf } from './archives.ts';

const PLATFORMS = ['darwin_amd64', 'darwin_arm64', 'linux_amd64', 'linux_arm64', 'windows_amd64'];

export const newKey = (options = {}) =>
  pgp.generateKey({ type: 'rsa', rsaBits: 2048, userIDs: [{ name: 'Test' }], format: 'object', ...options });
const usualKey = newKey();

export const binaryOf = (type: string, version: string, platform: string) => `${type} ${version} for ${platform}\n`;

type Route = string | Uint8Array | object | ((request: IncomingMessage, response: ServerResponse) => void);

export interface ProviderOptions {
  platforms?: string[];
  protocols?: string[];
  zip?: (platform: string) => Uint8Array;
  key?: Awaited<typeof usualKey>;
  signedAt?: Date;
}

export async function startPublisher() {
  const routes = new Map<string, Route>([['/.well-known/terraform.json', { 'providers.v1': '/v1/providers/' }]]);
  const requests: { host: string; path: string; authorization?: string }[] = [];
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url ?? '', 'http://127.0.0.1');
    const { host = '', authorization, 'x-meant-for': meant } = request.headers;
    requests.push({ host: String(meant ?? host), path: pathname, authorization });
    const route = routes.get(pathname);
    if (route === undefined) return response.writeHead(404).end();
    if (typeof route === 'function') return route(request, response);
    if (typeof route === 'string' || route instanceof Uint8Array) return response.end(route);
    response.setHeader('content-type', 'application/json').end(JSON.stringify(route));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const url = `http://${host}`;

  async function provider(name: string, version: string, options: ProviderOptions = {}) {
    const type = name.split('/')[1];
    const { platforms = PLATFORMS, protocols = ['5.0'], key = await usualKey } = options;
    const {
      zip = (platform) =>
        zipOf({ [`terraform-provider-${type}_v${version}`]: binaryOf(type, version, platform), 'LICENSE.txt': 'text' }),
    } = options;
    const stem = `terraform-provider-${type}_${version}`;
    const zips = platforms.map((platform) => ({ platform, filename: `${stem}_${platform}.zip`, bytes: zip(platform) }));
    const sums = Buffer.from(zips.map(({ filename, bytes }) => `${sha256(bytes)}  ${filename}\n`).join(''));
    const message = await pgp.createMessage({ binary: sums });
    const signing = { message, signingKeys: key.privateKey, date: options.signedAt };
    routes.set(`/files/${stem}_SHA256SUMS`, sums);
    routes.set(`/files/${stem}_SHA256SUMS.sig`, await pgp.sign({ ...signing, detached: true, format: 'binary' }));
    for (const { platform, filename, bytes } of zips) {
      const [os, arch] = platform.split('_');
      routes.set(`/files/${filename}`, bytes);
      routes.set(`/v1/providers/${name}/${version}/download/${os}/${arch}`, {
        protocols,
        os,
        arch,
        filename,
        download_url: `/files/${filename}`,
        shasums_url: `/files/${stem}_SHA256SUMS`,
        shasums_signature_url: `/files/${stem}_SHA256SUMS.sig`,
        shasum: sha256(bytes),
        signing_keys: {
          gpg_public_keys: [{ key_id: key.publicKey.getKeyID().toHex(), ascii_armor: key.publicKey.armor() }],
        },
      });
    }
    const { versions = [] } = routes.get(`/v1/providers/${name}/versions`) ?? {};
    const built = platforms.map((platform) => ({ os: platform.split('_')[0], arch: platform.split('_')[1] }));
    routes.set(`/v1/providers/${name}/versions`, { versions: [...versions, { version, protocols, platforms: built }] });
  }

  function pulumiRelease(folder: string, name: string, version: string) {
    for (const platform of PLATFORMS) {
      const file = `pulumi-resource-${name}-v${version}-${platform.replace('_', '-')}.tar.gz`;
      const files = { [`pulumi-resource-${name}`]: binaryOf(name, version, platform), 'README.md': 'text' };
      routes.set(`${folder}/${file}`, tarGzOf(files));
    }
  }

  /** Sends a request for any host here, so that even a default public host is never reached. */
  const capture: typeof fetch = (input, init) => {
    const meant = new URL(String(input));
    const headers = { ...init?.headers, 'x-meant-for': meant.host };
    return fetch(url + meant.pathname + meant.search, { ...init, headers });
  };

  function stop() {
    server.closeAllConnections();
    server.close();
  }

  return { url, host, routes, requests, provider, pulumiRelease, fetch: capture, stop };
}

export type TestPublisher = Awaited<ReturnType<typeof startPublisher>>;

/** Turns downloads on for the built CLI. A request for any other host meets this server as its proxy, and ends there. */
export const downloadEnv = ({ url }: TestPublisher) => ({
  UPDRAFT_PLUGIN_DIR: undefined,
  UPDRAFT_PLUGIN_REGISTRY: url,
  UPDRAFT_PLUGIN_DOWNLOAD_URL: `${url}/pulumi`,
  HTTP_PROXY: url,
  HTTPS_PROXY: url,
  NO_PROXY: '127.0.0.1',
});
