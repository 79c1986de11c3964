// The conversation between a program and the engine.
import type { OpenConfig } from './config.ts';
import type { Diagnostic, SourceRange } from './diagnostics.ts';
import type { StackName, Urn } from './names.ts';
import type { PackageDescription, WantedTypes } from './schemas.ts';
import type { NodeTask, TextConfig } from './sessions.ts';
import type { Archive, Asset, Value, ValueMap } from './values.ts';

/** A project's files, on disk or in a bundle. Paths use `/` and start at the project's root. */
export interface ProjectFiles {
  read(path: string): Uint8Array | undefined;
  /** Every file under a folder, at any depth, sorted. */
  list(folder: string): string[];
  /** Throws a UserError that says how to send a missing file, if it is missing only from the bundle. */
  refuseLeftOut?(path: string): void;
  /** A hash that changes exactly when the content does. Throws a UserError for a missing file. */
  hash(asset: Asset | Archive): string;
}

/** Seconds. */
export interface Timeouts {
  create?: number;
  update?: number;
  delete?: number;
}

export interface ResourceOptions {
  protect?: boolean;
  ignoreChanges?: string[];
  replaceOnChanges?: string[];
  deleteBeforeReplace?: boolean;
  retainOnDelete?: boolean;
  deletedWith?: Urn;
  /** URNs that this resource had before, including those that follow from its parent's aliases. */
  aliases?: Urn[];
  /** The id of a live resource to adopt: a string, or a secret one. */
  import?: Value;
  additionalSecretOutputs?: string[];
  customTimeouts?: Timeouts;
  pool?: string;
}

/** What a program wants one resource to be. Every URN in it has already been answered. */
export interface Goal {
  urn: Urn;
  type: string;
  /** False for a component, which no provider backs. */
  custom: boolean;
  /** Set for a component that a plugin constructs: the providers that its children inherit, by package. */
  remote?: { providers: Record<string, Urn> };
  /** For a provider resource, its configuration. */
  inputs: ValueMap;
  /** Absent means the stack's root. */
  parent?: Urn;
  /** The URN of a provider resource. Absent means the package's default provider. */
  provider?: Urn;
  /** Every resource that this one refers to or `dependsOn`. */
  dependencies: Urn[];
  propertyDependencies: Record<string, Urn[]>;
  options: ResourceOptions;
  /** Set to read a resource without managing it: `get`, or a stack reference. */
  readId?: Value;
  range?: SourceRange;
}

export interface InvokeRequest {
  kind: 'invoke';
  /** A hash of the call, the same whenever the call is the same. */
  key: string;
  token: string;
  /** Fully known: a program answers a call with unknown arguments by itself. */
  args: ValueMap;
  provider?: Urn;
  range?: SourceRange;
  /** A failure is the program's to handle, and no error of the run. */
  catchable?: boolean;
  /** It may read what the plan is going to change, so the apply calls it again. */
  fleeting?: boolean;
  /** The secrets among arguments that came without their marks, for messages to hide. */
  hidden?: Value;
}

export type ProgramRequest =
  /** The rest is for a session to say, `done` or `failed` included. */
  | { kind: 'run'; task: NodeTask }
  /** Its key is the goal's URN. */
  | { kind: 'register'; goal: Goal }
  | InvokeRequest
  | { kind: 'diagnostic'; diagnostic: Diagnostic }
  | { kind: 'outputs'; outputs: ValueMap }
  /** Exactly one of these comes last, once no request is unanswered. `done` means that the resource list is whole. */
  | { kind: 'done' | 'failed' };

export type Answer =
  | {
      status: 'ok';
      /** A string, secret or unknown. Absent for components and invokes. */
      id?: Value;
      outputs: ValueMap;
      /** Outputs that are absent are unknown, not null. */
      partial?: boolean;
      /** A plan will change this resource, so an invoke that depends on it must wait for the apply. */
      changing?: boolean;
    }
  /** The engine has reported why. The program skips whatever uses it, without a further error. */
  | { status: 'failed' };

/** Pure and incremental: the same answers, in any order, lead to the same requests. */
export interface Program {
  /** If the program fails its checks, this gives only diagnostics and `failed`. */
  start(): ProgramRequest[];
  answer(key: string, answer: Answer): ProgramRequest[];
  /** The configuration of a package's default provider, from config. */
  providerConfig(packageName: string): ValueMap;
  /** All of the config, for a session. */
  textConfig?(): TextConfig;
  /** From alias to URN, whatever the scope, for a program that can tell without running. */
  renames?(): ReadonlyMap<Urn, Urn>;
  /**
   * The inputs that a resource not yet registered is going to have. What rests on an unanswered
   * request is unknown. Undefined if the program cannot tell, or has no such resource. `urn` may be an alias.
   */
  foresee(
    urn: Urn,
  ): (Pick<Goal, 'inputs' | 'propertyDependencies' | 'options' | 'readId'> & { renamedTo?: Urn }) | undefined;
}

export interface ProgramContext {
  stack: StackName;
  config: OpenConfig;
  /** By package. */
  packages: Record<string, PackageDescription>;
  /** `providers` registers only explicit providers and what they rest on, which is all that a destroy needs. */
  scope: 'all' | 'providers';
  /** Tells the engine of a text that the program has passed through `unsecret`. */
  disclose?(text: string): void;
}

/** A program as read from its files. */
export interface ProgramSource {
  /** By package. */
  wantedTypes: Record<string, WantedTypes>;
  /** A provider's configuration is stored as it is given, as Pulumi's engine would, and not in its schema's types. */
  verbatim?: boolean;
  /** Set if it looks emptied or cut short. That is an error for a stack that has resources to lose. */
  blank?: Diagnostic;
  instantiate(context: ProgramContext): Program;
}
