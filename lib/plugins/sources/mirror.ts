// A client of Terraform's provider network mirror protocol. A mirror gives hashes, but no signatures.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../model/diagnostics.ts';
import { own } from '../../model/values.ts';
import { filesIn } from '../artifact.ts';
import { hashFile } from '../file-hashes.ts';
import type { Hashes } from '../lock.ts';
import { displayName, sourceOf, type TerraformName } from '../names.ts';
import type { Offer } from '../supply.ts';
import { parseVersion } from '../versions.ts';
import type { Publisher, Release } from './downloads.ts';
import { COMMON_PLATFORMS } from './registry.ts';
import { type Address, displayUrl, linkFrom, terraformToken, type Web } from './web.ts';

const IndexSchema = z.object({ versions: z.record(z.string(), z.unknown()) });
const VersionSchema = z.object({
  archives: z.record(z.string(), z.object({ url: z.string(), hashes: z.array(z.string()).nullish() })),
});

/** Terraform's `h1:` hash, which is the hash of the lines that `sha256sum` prints for all of a package's files. */
async function packageHash(directory: string): Promise<string> {
  const hash = createHash('sha256');
  for (const file of await filesIn(directory)) hash.update(`${await hashFile(join(directory, file))}  ${file}\n`);
  return `h1:${hash.digest('base64')}`;
}

export class NetworkMirror implements Publisher {
  readonly place: string;
  readonly #plugin: TerraformName;
  readonly #base: URL;
  readonly #tools: { web: Web; environment: NodeJS.ProcessEnv };

  constructor(plugin: TerraformName, base: URL, tools: { web: Web; environment: NodeJS.ProcessEnv }) {
    this.#plugin = plugin;
    this.#base = base;
    this.#tools = tools;
    this.place = `the mirror at ${displayUrl(base)}, under ${plugin.host}`;
  }

  async versions(): Promise<Offer[]> {
    const answer = await this.#tools.web.json(this.#document('index'), IndexSchema);
    return Object.keys(answer?.data.versions ?? {})
      .flatMap((text) => parseVersion(text) ?? [])
      .map((version) => ({ version }));
  }

  async *releases(version: string, platform: string): AsyncIterable<Release> {
    const answer = await this.#tools.web.json(this.#document(version), VersionSchema);
    const archive = own(answer?.data.archives, platform);
    if (!answer || !archive) return;
    const archives: Hashes = {};
    for (const each of [...COMMON_PLATFORMS, platform]) {
      const zipHash = own(answer.data.archives, each)?.hashes?.find((hash) => /^zh:[0-9a-f]{64}$/.test(hash));
      if (zipHash) archives[each] = zipHash.slice('zh:'.length);
    }
    const packageHashes = archive.hashes?.filter((hash) => hash.startsWith('h1:')) ?? [];
    yield {
      address: this.#address(linkFrom(answer.url, archive.url)),
      archives,
      trust: archives[platform] || packageHashes.length > 0 ? "matches the mirror's checksum" : 'no checksum published',
      verify: async (directory) => {
        if (packageHashes.length === 0 || packageHashes.includes(await packageHash(directory))) return;
        throw new UserError(
          `The download of ${displayName(this.#plugin)} ${version} does not match the mirror's checksum`,
          'Nothing was installed.',
        );
      },
    };
  }

  #document(name: string): Address {
    // Without the leading "./", a host with a port would be read as a URL's scheme.
    return this.#address(new URL(`./${sourceOf(this.#plugin)}/${name}.json`, this.#base));
  }

  #address(url: URL): Address {
    return url.origin === this.#base.origin ? { url, headers: terraformToken(this.#tools.environment, url) } : { url };
  }
}
