// Finds Python's interpreters among the releases of python-build-standalone. Each release lists its archives and their
// hashes in a file named SHA256SUMS.
import { UserError } from '../../model/diagnostics.ts';
import { parseArchiveName } from '../interpreter.ts';
import type { Offer } from '../supply.ts';
import type { Publisher, Release } from './downloads.ts';
import { displayUrl, type Web } from './web.ts';

const OFFICIAL = new URL('https://github.com/astral-sh/python-build-standalone/releases/download/');
/**
 * A mirror cannot say which release is the latest, and the latest lacks the versions of Python that are past their
 * support. The first of these has 3.10 to 3.14, and the second is the last with 3.9.
 */
const KNOWN_RELEASES = ['20260929', '20251031'];

interface Asset {
  file: string;
  version: string;
  platform: string;
  sha256: string;
}

export class PythonReleases implements Publisher {
  readonly place: string;
  readonly #base: URL;
  readonly #web: Web;

  constructor(mirror: URL | undefined, web: Web) {
    this.#base = mirror ?? OFFICIAL;
    this.#web = web;
    this.place = displayUrl(this.#base);
  }

  async versions(): Promise<Offer[]> {
    const hasLatest = this.#base.pathname.endsWith('/releases/download/');
    const lists = await Promise.all([
      ...KNOWN_RELEASES.map((release) => this.#assetsOf(release)),
      hasLatest ? this.#assetsOf('../latest/download').catch(unlessRefused) : [],
    ]);
    return lists.flat().map(({ version, platform }) => ({ version, platforms: [platform] }));
  }

  async *releases(version: string, platform: string): AsyncIterable<Release> {
    const [, release] = version.split('+');
    if (!release) return;
    const assets = (await this.#assetsOf(release)).filter((each) => each.version === version);
    const asset = assets.find((each) => each.platform === platform);
    if (!asset) return;
    yield {
      address: { url: new URL(`${release}/${encodeURIComponent(asset.file)}`, this.#base) },
      archives: Object.fromEntries(assets.map((each) => [each.platform, each.sha256])),
      trust: 'it matches its SHA256SUMS',
    };
  }

  async #assetsOf(release: string): Promise<Asset[]> {
    const sums = await this.#web.bytes({ url: new URL(`${release}/SHA256SUMS`, this.#base) });
    const lines = [...(sums?.bytes.toString() ?? '').matchAll(/^([0-9a-f]{64}) [ *](\S+)/gm)];
    return lines.flatMap(([, sha256 = '', file = '']) => {
      const named = parseArchiveName(file);
      return named ? { file, sha256, ...named } : [];
    });
  }
}

/** A mirror in a bucket answers 403 for a file that it lacks. */
function unlessRefused(error: unknown): Asset[] {
  if (error instanceof UserError) return [];
  throw error;
}
