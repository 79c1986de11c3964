// Finds a Pulumi plugin's releases in a web folder, on GitHub or on GitLab. None of these signs anything.
import { z } from 'zod';
import { UserError } from '../../model/diagnostics.ts';
import type { PulumiName } from '../names.ts';
import type { Offer } from '../supply.ts';
import { parseVersion } from '../versions.ts';
import type { Publisher, Release } from './downloads.ts';
import { type Address, authorization, displayUrl, linkFrom, type Web } from './web.ts';

const OFFICIAL = 'github://api.github.com/pulumi';
const OFFICIAL_FALLBACK = 'https://get.pulumi.com/releases/plugins';

const ReleasesSchema = z.array(z.object({ tag_name: z.string(), draft: z.boolean().optional() }));
const AssetsSchema = z.object({ assets: z.array(z.object({ name: z.string(), url: z.string() })) });

interface Tools {
  web: Web;
  environment: NodeJS.ProcessEnv;
}

/** One of the three kinds of server. */
interface Server {
  /** Where the server lists its newest releases, if it does. */
  list?: Address;
  addresses(asset: string, version: string, platform: string): AsyncIterable<Address>;
}

function webFolder(template: string, name: string): Server {
  return {
    async *addresses(asset, version, platform) {
      const [os = '', arch = ''] = platform.split('_');
      const values: Record<string, string> = { NAME: name, VERSION: version, OS: os, ARCH: arch };
      const url = new URL(
        template.replace(/\$\{(NAME|VERSION|OS|ARCH)\}/g, (_, key: string) => encodeURIComponent(values[key] ?? '')),
      );
      url.pathname = url.pathname.replace(/\/?$/, `/${encodeURIComponent(asset)}`);
      yield { url };
    },
  };
}

function gitHub({ host, pathname }: URL, name: string, { web, environment }: Tools): Server {
  const [owner, repository = `pulumi-${name}`, extra] = pathname.split('/').filter(Boolean);
  if (!host || !owner || extra) throw new UserError('A GitHub download URL is github://HOST/OWNER[/REPOSITORY]');
  const isPublic = host === 'api.github.com';
  // The program chooses the host, so we must make sure that the token for github.com is sent nowhere else.
  const headers = authorization(environment, isPublic ? 'GITHUB_TOKEN' : 'GITHUB_ENTERPRISE_TOKEN');
  const releases = `https://${host}/repos/${owner}/${repository}/releases`;
  return {
    list: { url: new URL(`${releases}?per_page=100`), headers },
    async *addresses(asset, version) {
      // A public release can be downloaded directly, without using up the API's low rate limit.
      if (isPublic)
        yield { url: new URL(`https://github.com/${owner}/${repository}/releases/download/v${version}/${asset}`) };
      const release = await web.json({ url: new URL(`${releases}/tags/v${version}`), headers }, AssetsSchema);
      const link = release?.data.assets.find((each) => each.name === asset)?.url;
      if (!release || !link) return;
      const url = linkFrom(release.url, link);
      const token = url.origin === `https://${host}` ? headers : {};
      yield { url, headers: { ...token, accept: 'application/octet-stream' } };
    },
  };
}

function gitLab({ host, pathname }: URL, { environment }: Tools): Server {
  const [project, extra] = pathname.split('/').filter(Boolean);
  if (!host || !project || extra) throw new UserError('A GitLab download URL is gitlab://HOST/PROJECT_ID');
  const tokenHost = (environment.GITLAB_HOST || 'gitlab.com').replace(/^https:\/\/|\/$/g, '');
  const headers = authorization(environment, host === tokenHost ? 'GITLAB_TOKEN' : undefined);
  const releases = `https://${host}/api/v4/projects/${project}/releases`;
  return {
    list: { url: new URL(`${releases}?per_page=100`), headers },
    async *addresses(asset, version) {
      yield { url: new URL(`${releases}/v${version}/downloads/${asset}`), headers };
    },
  };
}

function serverAt(downloadUrl: string, name: string, tools: Tools): Server {
  const url = new URL(downloadUrl);
  if (url.protocol === 'github:') return gitHub(url, name, tools);
  return url.protocol === 'gitlab:' ? gitLab(url, tools) : webFolder(downloadUrl, name);
}

export class PulumiReleases implements Publisher {
  readonly place: string;
  readonly #servers: Server[];
  readonly #plugin: PulumiName;
  readonly #tools: Tools;

  constructor(plugin: PulumiName, tools: Tools) {
    this.#plugin = plugin;
    this.#tools = tools;
    const { name, downloadUrl } = plugin;
    const urls = downloadUrl ? [downloadUrl] : [OFFICIAL, OFFICIAL_FALLBACK];
    this.place = downloadUrl ? displayUrl(new URL(downloadUrl)) : "Pulumi's releases";
    this.#servers = urls.map((url) => serverAt(url, name, tools));
  }

  async versions(exact: string | undefined): Promise<Offer[]> {
    if (exact) return [{ version: exact }];
    const list = this.#servers[0]?.list;
    if (!list) throw new UserError('That server cannot list its versions, so ask for an exact one.');
    const releases = (await this.#tools.web.json(list, ReleasesSchema))?.data ?? [];
    return releases
      .flatMap(({ tag_name, draft }) => (draft ? [] : (parseVersion(tag_name) ?? [])))
      .map((version) => ({ version }));
  }

  async *releases(version: string, platform: string): AsyncIterable<Release> {
    const asset = `pulumi-resource-${this.#plugin.name}-v${version}-${platform.replace('_', '-')}.tar.gz`;
    const faults: UserError[] = [];
    const passOver = (error: unknown): undefined => {
      if (!(error instanceof UserError)) throw error;
      faults.push(error);
    };
    for (const server of this.#servers) {
      try {
        for await (const address of server.addresses(asset, version, platform))
          yield { address, archives: {}, trust: 'not signed', passOver };
      } catch (error) {
        passOver(error);
      }
    }
    // A server that could not be asked may well have the release, so its fault says more than "not found" would.
    if (faults[0]) throw faults[0];
  }
}
