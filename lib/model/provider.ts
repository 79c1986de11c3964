// The one interface that every kind of provider plugin is driven through.
import { z } from 'zod';
import { type Diagnostic, UserError } from './diagnostics.ts';
import type { Clue } from './events.ts';
import type { Urn } from './names.ts';
import type { Path } from './paths.ts';
import { type ValueMap, ValueMapSchema } from './values.ts';

/** Values reach an adapter with their secret marks. It adds marks for what its schema calls sensitive. */
export const ResourceStateSchema = z.object({
  /** Never empty: an adapter gives a placeholder for a missing or sensitive id. */
  id: z.string().min(1),
  inputs: ValueMapSchema,
  /** Keys that start with `__` are private to the adapter or the plugin. */
  outputs: ValueMapSchema,
  /** Its create or update broke off half way. */
  tainted: z.boolean().optional(),
});
export type ResourceState = z.infer<typeof ResourceStateSchema>;

/** Receives a call's warnings and log lines. */
export type Report = (diagnostic: Diagnostic) => void;

export interface ResourceCall {
  urn: Urn;
  type: string;
  report: Report;
}

export interface PlanRequest extends ResourceCall {
  /** May hold unknowns when `preview` is set. Ignored paths already hold their old inputs. */
  inputs: ValueMap;
  /** Absent plans a create. */
  old?: ResourceState;
  ignoreChanges: string[];
  /** Hex. The same from preview through every retry, so that automatic names hold. */
  seed: string;
  /** The plan is only for show, and will not be applied. */
  preview: boolean;
  timeouts: { create?: number; update?: number };
}

export interface ResourcePlan {
  action: 'create' | 'same' | 'update' | 'replace';
  /** The inputs as checked: these go into the state. */
  inputs: ValueMap;
  /** The outputs foreseen, with unknowns. For `same`, the state to keep. For `replace`, of no use. */
  outputs: ValueMap;
  /** Outputs that are absent are unknown. */
  partial: boolean;
  /** What to show as the change. Defaults to old and new inputs. */
  view?: { before: ValueMap; after: ValueMap };
  replacePaths: Path[];
  deleteBeforeReplace: boolean;
  /** Carries out a create or an update. The only call besides `delete` that changes the world. */
  apply(): Promise<ResourceState>;
}

/**
 * A plugin's `Construct` and `Call`. It registers resources at a monitor meanwhile, as a program does. Requests and
 * responses are the protocol's own messages, since they pass between the plugin and Pulumi's SDK.
 */
export interface Components {
  /** Whether it takes values that carry their own dependencies. */
  readonly acceptsOutputs: boolean;
  request<Response>(method: 'Construct' | 'Call', request: object, report: Report): Promise<Response>;
}

/** A look for what a create would have made. With no `state`, nothing was found. */
export interface Sought extends Clue {
  state?: ResourceState;
}

export interface Provider {
  /** Validates a configuration, and says whether moving to it from `previous` replaces resources. */
  checkConfig(call: {
    urn: Urn;
    config: ValueMap;
    previous?: ValueMap;
    /** Keep its values in the types that they are given in. */
    verbatim?: boolean;
    report: Report;
  }): Promise<{ config: ValueMap; replaces: boolean }>;
  /** Called once, before any call below. In a preview the configuration may hold unknowns. */
  configure(config: ValueMap): Promise<void>;
  plan(request: PlanRequest): Promise<ResourcePlan>;
  delete(call: ResourceCall & { old: ResourceState; timeoutSeconds?: number }): Promise<void>;
  /** Reads a known resource again. Undefined means that it is gone, and `old` itself that the provider cannot look. */
  refresh(call: ResourceCall & { old: ResourceState }): Promise<ResourceState | undefined>;
  /**
   * Finds a live resource by id, with inputs that would plan as no change. `hints` are outputs known already. With
   * `toDeclare` the inputs will be printed as a program, so whatever they lack is reported.
   */
  find(call: ResourceCall & { id: string; hints: ValueMap; toDeclare?: boolean }): Promise<ResourceState | undefined>;
  /** Looks for what a create with these inputs would make. Undefined if its plan knows no id or identity. */
  seek?(call: ResourceCall & { inputs: ValueMap }): Promise<Sought | undefined>;
  /** Where the lists in these properties of a type are sets. A wildcard stands for any item or key. */
  setsIn?(call: ResourceCall & { values: ValueMap[] }): Promise<Path[]>;
  invoke(call: { token: string; args: ValueMap; report: Report }): Promise<ValueMap>;
  /** Only a Pulumi plugin has components. */
  components?: Components;
  /** Asks the calls in flight to return early. The provider is of no further use. */
  stop(): Promise<void>;
}

/** The provider answered, and the answer is no. `partial` is what exists in spite of that. */
export class ProviderError extends UserError {
  readonly partial: ResourceState | undefined;

  constructor(diagnostics: Diagnostic[], partial?: ResourceState) {
    super(diagnostics);
    this.partial = partial;
  }
}

/** The call that would change the world was not made, whether or not its step had been claimed. */
export class NotBegunError extends Error {
  constructor() {
    super('The step was stopped before it began');
  }
}

/** The provider died or its connection broke, so what the call did is unknown. */
export class ProviderLostError extends Error {}
