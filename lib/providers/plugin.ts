// A running plugin, and the host from which a worker leases providers.

import type { Credentials } from '../model/assignments.ts';
import type { Pin } from '../model/pins.ts';
import type { Provider } from '../model/provider.ts';
import type { PackageDescription, SchemaEntry, WantedTypes } from '../model/schemas.ts';
import type { Links } from '../model/steps.ts';
import type { ValueMap } from '../model/values.ts';
import type { ParcelPost } from '../model/written-files.ts';

export interface PluginProcess extends Provider {
  readonly alive: boolean;
  /** Asks the plugin for its whole schema. That is slow for a big plugin, so it is done once for each pin. */
  fetchSchema(): Promise<Iterable<SchemaEntry>>;
  /** Ends the process at once, with its children. Calls in flight throw ProviderLostError. */
  kill(): Promise<void>;
}

/** The IAM role that a run's plugins and program act as. */
export interface CloudRole {
  arn: string;
  /** It is the deploy role, in a session that may only read. */
  cutDown?: boolean;
  /** The newest that the worker has. Throws a UserError if the role cannot be assumed. */
  credentials(): Promise<Credentials>;
}

/** How a run's own copy of the project gets the run's written files, and gives its own back. */
export interface WrittenAccess {
  /** The newest parcel that the copy must have. */
  parcel?: string;
  post: ParcelPost;
  /** No file of the copy is ever collected. */
  isOnlyRead?: boolean;
}

export interface Collected {
  parcel?: string;
  /** One of the paths leads out of the copy. */
  isAnyOutside?: boolean;
}

export type ProjectContext = Omit<PluginContext, 'pin'>;

/** Everything that decides which process may serve a step. */
export interface PluginContext {
  runId: string;
  pin: Pin;
  /** The SHA-256 of the bundle. */
  bundle: string;
  /** The SHA-256 of the bundle of dependencies, which is unpacked over the first bundle. */
  dependencies?: string;
  /** The dependencies are left packed, until `ProviderHost.updateCopy` asks for them. */
  withoutPackages?: boolean;
  /** The pin of the Python on which the project's code runs. */
  interpreter?: Pin;
  /** The stack's own variables. */
  environment: Record<string, string>;
  links: Links;
  role?: CloudRole;
  /** Only a run that may have written files has this. */
  written?: WrittenAccess;
}

export interface ProviderLease {
  provider: Provider;
  /** The process is worn out or otherwise unfit for further steps, and will be ended when it is released. */
  readonly isSpoiled: boolean;
  /** Hands an idle provider back for reuse. */
  release(): void;
  /** Ends the provider's process, instead of releasing it. */
  kill(): Promise<void>;
}

/** A worker's source of providers. Its methods throw a UserError if the plugin is missing or has changed. */
export interface ProviderHost {
  describe(context: PluginContext, wanted: WantedTypes): Promise<PackageDescription>;
  /**
   * Leases a provider to the caller alone. Without `config` it is not configured, and is good only for `checkConfig`.
   */
  acquire(context: PluginContext, config?: ValueMap): Promise<ProviderLease>;
  /** Adds the dependencies and the written files to the copy of the project in which a process is running. */
  updateCopy(context: ProjectContext): Promise<void>;
  /** Sends what has changed in that copy, at these paths or anywhere. */
  collectWritten(context: ProjectContext, paths: string[] | 'anywhere'): Promise<Collected>;
}
