// The provider processes of one ticket. Steps that have the same plugin and configuration share one process for as long
// as any of them is running, whenever they were added.

import type { Workplace } from '../bundles/left-out.ts';
import { hashOfJson } from '../encoding/hashes.ts';
import { UserError } from '../model/diagnostics.ts';
import type { Provider } from '../model/provider.ts';
import type { Links, TicketPayload } from '../model/steps.ts';
import { reveal } from '../model/values.ts';
import type { ParcelPost } from '../model/written-files.ts';
import type { CloudRole, Collected, PluginContext, ProjectContext, ProviderLease } from '../providers/plugin.ts';
import { dynamicVariables } from '../providers/pulumi/node-sdk.ts';
import type { ProjectHost } from './host/host.ts';

interface Entry {
  /** How many running steps may use the process. */
  users: number;
  lease?: Promise<ProviderLease>;
  /** The lease, once its process has started. */
  held?: ProviderLease;
}

/** The steps of one payload hold this until the last of them has ended. */
export interface ProviderUse {
  context(): PluginContext;
  /** The first call starts the process, unless the host has one. */
  provider(): Promise<Provider>;
  /** A place for a command to run in. The copy of the project stays until `end` is called. */
  workplace(): Promise<Workplace>;
  collectWritten(paths: string[] | 'anywhere'): Promise<Collected>;
  /** Kills the process, with the calls of every step that shares it. It may be called again. */
  kill(): void;
  end(): void;
}

export class Leases {
  readonly #host: ProjectHost;
  readonly #runId: string;
  readonly #entries = new Map<string, Entry>();
  readonly #role: CloudRole | undefined;
  /** The newest link to each object that the ticket's payloads have named. */
  readonly #links: Links = {};
  readonly #post: ParcelPost;

  constructor(host: ProjectHost, runId: string, role: CloudRole | undefined, post: ParcelPost) {
    this.#post = post;
    this.#role = role;
    this.#host = host;
    this.#runId = runId;
  }

  /** One of the processes should get no more work than it has. */
  get isAnySpoiled(): boolean {
    return [...this.#entries.values()].some(({ held }) => held?.isSpoiled);
  }

  use(payload: TicketPayload): ProviderUse {
    Object.assign(this.#links, payload.links);
    const key = hashOfJson([JSON.stringify(payload.pin), payload.config && reveal(payload.config)]);
    const entry = this.#entries.get(key) ?? { users: 0 };
    this.#entries.set(key, entry);
    entry.users++;
    let provider: Promise<Provider> | undefined;
    let place: Promise<Workplace> | undefined;
    return {
      workplace: () => {
        place ??= this.#host.workplace(this.#projectOf(payload));
        return place;
      },
      // Only a step that has started its process can have written anything.
      collectWritten: async (paths) =>
        payload.written && (entry.held || place) ? this.#host.collectWritten(this.#projectOf(payload), paths) : {},
      context: () => this.#contextOf(payload),
      provider: () => {
        provider ??= this.#providerOf(entry, payload);
        return provider;
      },
      kill: () => void entry.held?.kill().catch(() => {}),
      end: () => {
        void place?.then(({ close }) => close()).catch(() => {});
        // After a failed start, the next steps try again.
        if (--entry.users === 0 && !entry.held) this.#entries.delete(key);
      },
    };
  }

  /** Asks each provider to end its calls early. */
  stopAll(): void {
    for (const { lease } of this.#entries.values()) void lease?.then(({ provider }) => provider.stop()).catch(() => {});
  }

  async killAll(): Promise<void> {
    await Promise.allSettled([...this.#entries.values()].map(async ({ lease }) => (await lease)?.kill()));
  }

  /** Hands back the processes that no step is using. */
  releaseIdle(): void {
    for (const [key, { users, held }] of this.#entries) {
      if (users > 0) continue;
      this.#entries.delete(key);
      held?.release();
    }
  }

  async #providerOf(entry: Entry, payload: TicketPayload): Promise<Provider> {
    const context = this.#contextOf(payload);
    if (!entry.lease) {
      // The host can then configure the process that has checked the configuration, and need not start another.
      this.releaseIdle();
      entry.lease = this.#host.acquire(context, payload.config);
    }
    entry.held = await entry.lease;
    if (context.written || (context.dependencies && !context.withoutPackages)) await this.#host.updateCopy(context);
    return entry.held.provider;
  }

  #contextOf(payload: TicketPayload): PluginContext {
    if (!payload.pin) throw new UserError('The step names no plugin');
    return { ...this.#projectOf(payload), pin: payload.pin };
  }

  #projectOf({
    bundle,
    dependencies,
    withoutPackages,
    stack,
    config,
    written,
    ...payload
  }: TicketPayload): ProjectContext {
    const environment = { ...payload.environment, ...(stack && dynamicVariables(stack, config ?? {})) };
    return {
      runId: this.#runId,
      bundle,
      dependencies,
      withoutPackages,
      interpreter: payload.interpreter,
      environment,
      links: this.#links,
      role: this.#role,
      written: written && { ...written, post: this.#post },
    };
  }
}
