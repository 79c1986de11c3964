// The hosts of a worker that serves many tenants, as a pool of the user's own does. Each has its own processes and folder.
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { makeScratch, removeTree } from '../disk/folders.ts';
import { createProviderHost, type HostOptions } from './host/host.ts';
import type { Connected } from './tenant.ts';

/** Each may hold providers and a copy of every plugin. */
const MAX_IDLE_HOSTS = 2;

export type Hosts = Pick<Connected, 'host' | 'sessionHost'>;

interface Entry {
  users: number;
  opened: Promise<{ hosts: Hosts; folder: string }>;
}

export class TenantHosts {
  /** The least recently used comes first. */
  readonly #entries = new Map<string, Entry>();
  readonly #optionsFor: (tenant: string) => HostOptions;
  #parent: Promise<string> | undefined;

  constructor(optionsFor: (tenant: string) => HostOptions) {
    this.#optionsFor = optionsFor;
  }

  async lend(tenant: string, work: (hosts: Hosts) => Promise<void>): Promise<void> {
    const entry = this.#entries.get(tenant) ?? { users: 0, opened: this.#open(tenant) };
    this.#entries.delete(tenant);
    this.#entries.set(tenant, entry);
    entry.opened.catch(() => this.#entries.delete(tenant));
    entry.users++;
    try {
      await work((await entry.opened).hosts);
    } finally {
      entry.users--;
      await this.#closeIdle(MAX_IDLE_HOSTS);
    }
  }

  async close(): Promise<void> {
    await this.#closeIdle(0);
    if (this.#parent) await removeTree(await this.#parent);
  }

  async #open(tenant: string): Promise<{ hosts: Hosts; folder: string }> {
    const options = this.#optionsFor(tenant);
    this.#parent ??= makeScratch(join(options.environment.TMPDIR || tmpdir(), `pool-${process.getuid?.() ?? 0}`));
    const folder = await mkdtemp(`${await this.#parent}/`);
    const own = { ...options, environment: { ...options.environment, TMPDIR: folder } };
    return { folder, hosts: { host: createProviderHost(own), sessionHost: createProviderHost(own) } };
  }

  async #closeIdle(kept: number): Promise<void> {
    const idle = [...this.#entries].filter(([, { users }]) => users === 0);
    const closing = idle.slice(0, Math.max(idle.length - kept, 0));
    for (const [tenant] of closing) this.#entries.delete(tenant);
    for (const [, { opened }] of closing) {
      const { hosts, folder } = await opened;
      for (const host of Object.values(hosts)) await host.close();
      await removeTree(folder);
    }
  }
}
