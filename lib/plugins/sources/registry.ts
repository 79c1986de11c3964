// A client of Terraform's provider registry protocol, version 1, which checks the signature of each release.
import { z } from 'zod';
import { UserError } from '../../model/diagnostics.ts';
import type { Hashes } from '../lock.ts';
import { DEFAULT_REGISTRY, displayName, type TerraformName } from '../names.ts';
import type { Offer } from '../supply.ts';
import { parseVersion } from '../versions.ts';
import type { Publisher, Release, Watcher } from './downloads.ts';
import { signerOf } from './signatures.ts';
import { type Address, displayUrl, linkFrom, terraformToken, type Web } from './web.ts';

const DiscoverySchema = z.object({ 'providers.v1': z.string().optional() });
const VersionsSchema = z.object({
  versions: z
    .array(
      z.object({
        version: z.string(),
        protocols: z.array(z.string()).nullish(),
        platforms: z.array(z.object({ os: z.string(), arch: z.string() })).nullish(),
      }),
    )
    .nullish(),
  warnings: z.array(z.string()).nullish(),
});
const PackageSchema = z.object({
  filename: z.string(),
  download_url: z.string(),
  shasums_url: z.string(),
  shasums_signature_url: z.string().nullish(),
  shasum: z.string(),
  signing_keys: z.object({ gpg_public_keys: z.array(z.object({ ascii_armor: z.string() })).nullish() }).nullish(),
});
type Package = z.infer<typeof PackageSchema>;

/** The platforms on which updraft can run a plugin. Hashes for other platforms would only lengthen the lock file. */
export const COMMON_PLATFORMS = ['darwin_amd64', 'darwin_arm64', 'linux_amd64', 'linux_arm64'];

const speaksOurProtocol = (protocols: string[] | null | undefined): boolean =>
  !protocols?.length || protocols.some((protocol) => /^[56](\.|$)/.test(protocol));

/** Parses a SHA256SUMS file into a map from file name to hash. */
function parseChecksums(bytes: Buffer): Map<string, string> {
  const lines = bytes.toString().matchAll(/^([0-9a-f]{64}) [ *]?(.+?)\r?$/gim);
  return new Map([...lines].map(([, sha256 = '', file = '']) => [file, sha256.toLowerCase()]));
}

export class Registry implements Publisher {
  readonly place: string;
  #base: Promise<URL> | undefined;
  readonly #plugin: TerraformName;
  readonly #origin: URL;
  readonly #tools: { web: Web; watcher: Watcher; environment: NodeJS.ProcessEnv };

  constructor(
    plugin: TerraformName,
    origin: URL,
    tools: { web: Web; watcher: Watcher; environment: NodeJS.ProcessEnv },
  ) {
    this.#plugin = plugin;
    this.#origin = origin;
    this.#tools = tools;
    this.place = `the registry at ${origin.host}`;
  }

  async versions(): Promise<Offer[]> {
    const answer = await this.#tools.web.json(await this.#endpoint('versions'), VersionsSchema);
    for (const warning of answer?.data.warnings ?? []) {
      this.#tools.watcher.warn(`The registry warns about ${displayName(this.#plugin)}`, warning);
    }
    return (answer?.data.versions ?? []).flatMap(({ version: text, protocols, platforms }) => {
      const version = parseVersion(text);
      if (!version || !speaksOurProtocol(protocols)) return [];
      return { version, platforms: platforms?.length ? platforms.map(({ os, arch }) => `${os}_${arch}`) : undefined };
    });
  }

  async *releases(version: string, platform: string): AsyncIterable<Release> {
    const endpoint = await this.#endpoint(`${version}/download/${platform.replace('_', '/')}`);
    const answer = await this.#tools.web.json(endpoint, PackageSchema);
    if (!answer) return;
    const { data, url } = answer;
    const what = `${displayName(this.#plugin)} ${version}`;
    const list = await this.#document(linkFrom(url, data.shasums_url), `checksums of ${what}`);
    const trust = await this.#checkSignature(what, list, data, url);
    const checksums = parseChecksums(list);
    const sha256 = checksums.get(data.filename);
    if (sha256 !== data.shasum.toLowerCase()) {
      throw new UserError(
        `The registry's checksum of ${what} is not in the publisher's list of checksums`,
        `The list says ${sha256 ?? 'nothing'} for ${data.filename}. Nothing was installed.`,
      );
    }
    const archives: Hashes = { [platform]: sha256 };
    for (const other of COMMON_PLATFORMS) {
      const sibling = data.filename.includes(platform) && checksums.get(data.filename.replace(platform, other));
      if (sibling) archives[other] = sibling;
    }
    yield { address: this.#address(linkFrom(url, data.download_url)), archives, trust };
  }

  async #checkSignature(what: string, list: Buffer, data: Package, url: URL): Promise<string> {
    const keys = (data.signing_keys?.gpg_public_keys ?? []).map((key) => key.ascii_armor);
    if (keys.length > 0 && data.shasums_signature_url) {
      const signature = await this.#document(linkFrom(url, data.shasums_signature_url), `signature of ${what}`);
      const { keyId, hasExpired } = await signerOf(what, list, signature, keys);
      if (hasExpired) this.#noteExpiry(`The key ${keyId} that signed ${what}, or its signature, has expired`);
      return `signed by key ${keyId}`;
    }
    // OpenTofu's registry has no key for many well-known providers, and OpenTofu itself lets those through.
    const strict = this.#tools.environment.OPENTOFU_ENFORCE_GPG_VALIDATION === 'true';
    if (keys.length > 0 || strict || this.#origin.host !== DEFAULT_REGISTRY) {
      throw new UserError(
        `The registry has no signature or signing key for ${what}`,
        'Nothing was installed. To use it unsigned, put it in a --plugin-dir.',
      );
    }
    this.#tools.watcher.warn(`The registry has no signing key for ${what}, so only its checksum is checked`);
    return 'not signed';
  }

  /** Like OpenTofu, this only warns unless the user has asked for more. */
  #noteExpiry(summary: string): void {
    if (this.#tools.environment.OPENTOFU_ENFORCE_GPG_EXPIRATION === 'true') {
      throw new UserError(summary, 'Nothing was installed, because OPENTOFU_ENFORCE_GPG_EXPIRATION is set.');
    }
    this.#tools.watcher.warn(summary, 'The signature is genuine, so the provider is installed.');
  }

  async #document(url: URL, what: string): Promise<Buffer> {
    const answer = await this.#tools.web.bytes(this.#address(url));
    if (answer) return answer.bytes;
    throw new UserError(`Cannot fetch the ${what}: there is nothing at ${displayUrl(url)}`);
  }

  /** Sends the token only to the registry itself. Archives are often on another host, which must not see it. */
  #address(url: URL): Address {
    return url.origin === this.#origin.origin ? { url, headers: this.#token() } : { url };
  }

  #token(): Record<string, string> {
    return terraformToken(this.#tools.environment, this.#origin);
  }

  async #endpoint(path: string): Promise<Address> {
    this.#base ??= this.#discover();
    const url = new URL(`${this.#plugin.namespace}/${this.#plugin.name}/${path}`, await this.#base);
    return { url, headers: this.#token() };
  }

  async #discover(): Promise<URL> {
    const address = this.#address(new URL('/.well-known/terraform.json', this.#origin));
    const answer = await this.#tools.web.json(address, DiscoverySchema);
    const link = answer?.data['providers.v1'];
    if (!answer || !link)
      throw new UserError(`${this.#origin.host} is not a provider registry`, 'Check the host name.');
    const base = linkFrom(answer.url, link.replace(/\/?$/, '/'));
    if (base.protocol === 'https:' || this.#origin.protocol === 'http:') return base;
    throw new UserError(`The registry at ${this.#origin.host} serves providers without HTTPS, so it cannot be trusted`);
  }
}
