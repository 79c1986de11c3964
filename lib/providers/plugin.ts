// A plugin's process: what an adapter needs to start one, and how a worker gets providers from them.
import type { Pin } from '../model/pins.ts';
import type { Provider } from '../model/provider.ts';
import type { PackageDescription, SchemaEntry, TypeKind, WantedTypes } from '../model/schemas.ts';
import type { Archive, Asset, ValueMap } from '../model/values.ts';

/** What an adapter needs to start a plugin. */
export interface PluginLaunch {
  pin: Pin;
  command: string;
  args: string[];
  /** The unpacked bundle. */
  directory: string;
  /** The plugin's whole environment, to which the adapter adds its protocol's variables. */
  environment: Record<string, string>;
  /** Looks up one type in the stored schema. `token` is as the plugin spells it, or is the provider's own type. */
  schemaOf(kind: TypeKind, token: string): Promise<SchemaEntry | undefined>;
  /** Writes an asset as a file, or an archive as a zip, and returns its path relative to `directory`. */
  placeAsset(asset: Asset | Archive): Promise<string>;
}

export interface PluginProcess extends Provider {
  readonly alive: boolean;
  /** Asks the plugin for its whole schema. That is slow for a big plugin, so it is done once for each pin. */
  fetchSchema(): Promise<Iterable<SchemaEntry>>;
  /** Ends the process at once, with its children. Calls in flight throw ProviderLostError. */
  kill(): Promise<void>;
}

/** Everything that decides which process may serve a step. */
export interface PluginContext {
  runId: string;
  pin: Pin;
  /** The SHA-256 of the bundle. */
  bundle: string;
  /** The SHA-256 of the bundle of dependencies, which is unpacked over the first bundle. */
  dependencies?: string;
  /** The stack's own variables. */
  environment: Record<string, string>;
  /** The IAM role to act as. */
  role?: string;
}

export interface ProviderLease {
  provider: Provider;
  /** Hands an idle provider back for reuse. */
  release(): void;
  /** Ends the provider's process, instead of releasing it. */
  kill(): Promise<void>;
}

/** A worker's source of providers. Both methods throw a UserError if the plugin is missing or has changed. */
export interface ProviderHost {
  describe(context: PluginContext, wanted: WantedTypes): Promise<PackageDescription>;
  /**
   * Leases a provider to the caller alone. Without `config` it is not configured, and is good only for `checkConfig`.
   */
  acquire(context: PluginContext, config?: ValueMap): Promise<ProviderLease>;
}
