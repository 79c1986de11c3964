// The one interface through which every provider is driven, whatever its protocol. An "adapter" implements it for one
// protocol, in lib/providers.

import { z } from 'zod';
import { type Diagnostic, UserError } from './diagnostics.ts';
import type { Clue } from './events.ts';
import type { Urn } from './names.ts';
import type { Path } from './paths.ts';
import type { Pin } from './pins.ts';
import type { SchemaEntry, TypeKind } from './schemas.ts';
import type { Archive, Asset } from './values.ts';
import { type ValueMap, ValueMapSchema } from './values.ts';

/** Values reach an adapter with their secret marks, and the adapter adds marks for what the schema calls sensitive. */
export const ResourceStateSchema = z.object({
  /** The id is never empty: an adapter gives a placeholder for one that is missing or sensitive. */
  id: z.string().min(1),
  inputs: ValueMapSchema,
  /** Keys that start with `__` are private to the adapter or the plugin. */
  outputs: ValueMapSchema,
  /** The resource's create or update failed half way. */
  tainted: z.boolean().optional(),
});
export type ResourceState = z.infer<typeof ResourceStateSchema>;

/** What a read has found. If the adapter has tidied that, `asRead` is how the provider gave it. */
export type LiveState = ResourceState & { asRead?: ResourceState };

/** Receives a call's warnings and log lines. */
export type Report = (diagnostic: Diagnostic) => void;

export interface ResourceCall {
  urn: Urn;
  type: string;
  report: Report;
  /** The `provider_meta` of the HCL module that the resource is in. */
  providerMeta?: ValueMap;
}

export interface PlanRequest extends ResourceCall {
  /** May hold unknowns when `preview` is set. Ignored paths already hold their old inputs. */
  inputs: ValueMap;
  /** These are laid over the inputs for the provider alone, and are in nothing that the call returns. */
  transient?: ValueMap;
  /** The program has Terraform's types. It can use a set that is partly known, and its ignored paths are as written. */
  native?: boolean;
  /**
   * The plan is a trial with the inputs of the record, some of them made unknown. The provider has checked those before,
   * and the files of their assets may be gone.
   */
  isRecorded?: boolean;
  /** The resource's current state. Without it, the plan is for a create. */
  old?: ResourceState;
  ignoreChanges: string[];
  /**
   * A random seed in hex. It is the same in the preview and in every retry, so that auto-generated names stay the same.
   */
  seed: string;
  /** The plan is only for show, and will not be applied. */
  preview: boolean;
  timeouts: { create?: number; update?: number };
}

export interface ResourcePlan {
  action: 'create' | 'same' | 'update' | 'replace';
  /** The inputs as the provider checked them, which are the ones that go into the state. */
  inputs: ValueMap;
  /**
   * The expected outputs, which may hold unknowns. For `same` they are the state to keep, and for `replace` they are
   * unused.
   */
  outputs: ValueMap;
  /** `outputs` is incomplete, so an output that is absent from it is unknown. */
  partial: boolean;
  /** What to show as the change. By default the old and new inputs are shown. */
  view?: { before: ValueMap; after: ValueMap };
  replacePaths: Path[];
  deleteBeforeReplace: boolean;
  /** Carries out a create or an update. Only this and `Provider.delete` change real infrastructure. */
  apply(): Promise<ResourceState>;
}

/**
 * A Pulumi plugin's `Construct` and `Call`, during which the plugin registers resources with a monitor as a program
 * does. Requests and responses are the protocol's own messages, since they only pass between the plugin and Pulumi's
 * SDK.
 */
export interface Components {
  /** Whether the plugin accepts output values, which carry their own dependencies. */
  readonly acceptsOutputs: boolean;
  request<Response>(method: 'Construct' | 'Call', request: object, report: Report): Promise<Response>;
}

/** The result of looking for what a create in doubt may have made. If there is no `state`, nothing was found. */
export interface SeekResult extends Clue {
  state?: ResourceState;
}

export interface CheckConfigCall {
  urn: Urn;
  config: ValueMap;
  transient?: ValueMap;
  previous?: ValueMap;
  /** Leave the values in the types that they are given in, and do not convert them to the schema's. */
  verbatim?: boolean;
  report: Report;
}

export interface InvokeCall extends Pick<ResourceCall, 'report' | 'providerMeta'> {
  token: string;
  args: ValueMap;
  /** Lists or calls the functions that a Terraform provider has for expressions. lib/providers/terraform/functions.ts says how. */
  mode?: 'signatures' | 'call';
}

/** The type that a resource was recorded with, and the source of that type's provider. */
export const FormerTypeSchema = z.object({ type: z.string(), source: z.string() });
export type MoveCall = ResourceCall & { old: ResourceState; from: z.infer<typeof FormerTypeSchema> };

/** What a provider needs in order to renew or close an ephemeral resource. */
export const LeaseSchema = z.object({ private: z.base64().optional(), renewAtMs: z.number().optional() });
export type Lease = z.infer<typeof LeaseSchema>;

/** An empty lease has nothing to renew, and refers to nothing in the process, so it keeps no worker. */
export const needsHold = (lease: Lease): boolean => lease.private !== undefined || lease.renewAtMs !== undefined;

export interface Opened {
  outputs: ValueMap;
  lease: Lease;
}

export interface Ephemerals {
  open(call: { token: string; args: ValueMap; report: Report }): Promise<Opened>;
  renew(call: { token: string; lease: Lease; report: Report }): Promise<Lease>;
  close(call: { token: string; lease: Lease; report: Report }): Promise<void>;
}

/** Where the files of a plugin in YAML are. Its messages name them from `directory`. */
export interface YamlSource {
  directory: string;
  folder: string;
}

export interface Provider {
  /** Validates a configuration, and says whether moving to it from `previous` replaces resources. */
  checkConfig(call: CheckConfigCall): Promise<{ config: ValueMap; replaces: boolean }>;
  /** This is called once, before any of the calls below. In a preview the configuration may hold unknowns. */
  configure(config: ValueMap): Promise<void>;
  plan(request: PlanRequest): Promise<ResourcePlan>;
  delete(call: ResourceCall & { old: ResourceState; timeoutSeconds?: number }): Promise<void>;
  /** Reads a known resource again. Returns undefined if it is gone, and `old` itself if the provider cannot read it. */
  refresh(call: ResourceCall & { old: ResourceState }): Promise<LiveState | undefined>;
  /**
   * Finds a live resource by its id, and gives it inputs that would plan as no change. `hints` are outputs that are
   * already known. `toDeclare` means that the inputs will be printed as a program, so whatever they lack is reported.
   */
  find(call: ResourceCall & { id: string; hints: ValueMap; toDeclare?: boolean }): Promise<ResourceState | undefined>;
  /** Looks for what a create with these inputs would make. Returns undefined if its plan knows no id or identity. */
  seek?(call: ResourceCall & { inputs: ValueMap }): Promise<SeekResult | undefined>;
  /** The paths at which lists in `values` are really sets. In a path, a wildcard stands for any item or key. */
  setsIn?(call: ResourceCall & { values: ValueMap[] }): Promise<Path[]>;
  invoke(call: InvokeCall): Promise<ValueMap>;
  /** Turns the state of another type into one of this type. */
  move?(call: MoveCall): Promise<ResourceState>;
  /** Only a Terraform provider has ephemeral resources. */
  ephemerals?: Ephemerals;
  /** Only a Pulumi plugin has components. */
  components?: Components;
  /** A plugin in YAML has this in place of `components`. */
  yaml?: YamlSource;
  /** Asks the calls in flight to return early. The provider cannot be used afterwards. */
  stop(): Promise<void>;
}

/** The provider answered with an error. `partial` is the state of a resource that exists in spite of the error. */
export class ProviderError extends UserError {
  readonly partial: ResourceState | undefined;

  constructor(diagnostics: Diagnostic[], partial?: ResourceState) {
    super(diagnostics);
    this.partial = partial;
  }
}

/** The call that would change real infrastructure was never made, whether or not its step had been claimed. */
export class NotBegunError extends Error {
  constructor() {
    super('The step was stopped before it began');
  }
}

/** The provider died or its connection broke, so what the call did is unknown. */
export class ProviderLostError extends Error {}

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
