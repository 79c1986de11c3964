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
  /** The whole environment, before the adapter adds its protocol's variables. */
  environment: Record<string, string>;
  /** The pin's stored schema. `token` is the plugin's own spelling, or the provider's type. */
  schemaOf(kind: TypeKind, token: string): Promise<SchemaEntry | undefined>;
  /** Writes an asset as a file, or an archive as a zip, and returns its path from `directory`. */
  placeAsset(asset: Asset | Archive): Promise<string>;
}

export interface PluginProcess extends Provider {
  readonly alive: boolean;
  /** Asks the plugin for its whole schema. Slow for a big one, so it is done once per pin. */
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
  /** The SHA-256 of a second bundle, laid over the first. */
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
  /** Ends its process instead. */
  kill(): Promise<void>;
}

/** A worker's source of providers. A plugin that is missing or has changed throws a UserError. */
export interface ProviderHost {
  describe(context: PluginContext, wanted: WantedTypes): Promise<PackageDescription>;
  /** A provider for the caller alone: configured, or with no `config`, fit only for `checkConfig`. */
  acquire(context: PluginContext, config?: ValueMap): Promise<ProviderLease>;
}
