// What the engine needs of a program, in any language. A program makes requests, and the engine answers each by its key.

import type { Resource } from './checkpoint.ts';
import type { OpenConfig } from './config.ts';
import type { Diagnostic, SourceRange } from './diagnostics.ts';
import type { Goal } from './goal.ts';
import type { StackName, Urn } from './names.ts';
import type { PluginChoice } from './pins.ts';
import type { PlanBase } from './plan-base.ts';
import type { DestroyProvisioner, ProvisionRequest } from './provisioners.ts';
import type { RunOptions, RunWork } from './runs.ts';
import type { PackageDescription, WantedTypes } from './schemas.ts';
import type { Answer, ProgramWorkload, TextConfig } from './sessions.ts';
import type { Archive, Asset, Value, ValueMap } from './values.ts';
import type { LoadRequest, WrittenView } from './written-files.ts';

/** A project's files, on disk or in a bundle. Paths use `/` and start at the project's root. */
export interface ProjectFiles {
  read(path: string): Uint8Array | undefined;
  /** Every file under a folder, at any depth, sorted. */
  list(folder: string): string[];
  /** Throws a UserError that says how to send a missing file, if it is missing only from the bundle. */
  refuseLeftOut?(path: string): void;
  /** A hash that changes exactly when the content does. Throws a UserError for a missing file. */
  hash(asset: Asset | Archive): string;
  /** The same files, with written ones laid over them. */
  withWritten?(view: WrittenView): ProjectFiles;
}

export interface InvokeRequest {
  kind: 'invoke';
  /** A hash of the call, so that the same call always has the same key. */
  key: string;
  token: string;
  /** The arguments hold no unknown. A program answers a call with unknown arguments by itself. */
  args: ValueMap;
  provider?: Urn;
  /** Chooses among the default providers. */
  plugin?: PluginChoice;
  range?: SourceRange;
  /** The program handles a failure itself, so it is not an error of the run. */
  catchable?: boolean;
  /** The call may read what the plan is going to change, so the apply makes it again, and does not reuse the result. */
  fleeting?: boolean;
  /** The secrets among arguments that came without their marks. Messages must hide them. */
  hidden?: Value;
  /**
   * `open` opens an ephemeral resource, and must be `fleeting`. The other two list or call a Terraform provider's
   * functions. Those may be given unknowns, and with no `provider` they go to one that is not configured.
   */
  mode?: 'signatures' | 'call' | 'open';
  providerMeta?: ValueMap;
}

/** Tells a plan that a data source cannot be read before the apply. It gets no answer. */
export interface DeferRequest {
  kind: 'defer';
  /** The data source has no record. Its URN is made from its address, as a resource's is. */
  urn: Urn;
  inputs: ValueMap;
  /** Either its inputs are not all known, or it depends on a resource that is going to change. */
  reason: 'unknown' | 'dependency';
}

export type ProgramRequest =
  /** The program goes on in a session, which makes all further requests, including `done` or `failed`. */
  | { kind: 'run'; task: ProgramWorkload }
  /** The key of this request is the goal's URN. */
  | { kind: 'register'; goal: Goal }
  | InvokeRequest
  | ProvisionRequest
  | LoadRequest
  | DeferRequest
  | { kind: 'diagnostic'; diagnostic: Diagnostic }
  /** Only HCL gives the outputs' `types`, in the JSON notation of Terraform's state, and names the `sensitive` ones. */
  | { kind: 'outputs'; outputs: ValueMap; types?: Record<string, string>; sensitive?: string[] }
  /** Exactly one of these comes last, once no request is unanswered. `done` means that the resource list is whole. */
  | { kind: 'done' | 'failed' };

/** A program is pure and incremental: the same answers, in any order, lead to the same requests. */
export interface Program {
  /** If the program fails its checks, this gives only diagnostics and `failed`. */
  start(): ProgramRequest[];
  answer(key: string, answer: Answer): ProgramRequest[];
  /** The configuration of a package's default provider, from config. */
  providerConfig(packageName: string): ValueMap;
  /** All of the config, for a session. */
  textConfig?(): TextConfig;
  /** Maps each alias to its resource's URN, whatever the scope. Only a program that can tell without running has this. */
  renames?(): ReadonlyMap<Urn, Urn>;
  /**
   * Tells what a resource that is not yet registered is going to ask for. An input that rests on an unanswered request
   * is unknown. The result is undefined if the program cannot tell, or has no such resource. `urn` may be an alias.
   */
  foresee(urn: Urn): Foresight | undefined;
  /** The provisioners that run before a recorded resource is deleted. Each is evaluated when its turn has come. */
  destroyProvisioners?(resource: Resource): (() => DestroyProvisioner)[];
  /** What the module of a resource tells its provider in `provider_meta`. */
  providerMeta?(urn: Urn, packageName: string): ValueMap | undefined;
  /** In the order `graph`, says what becomes of a recorded resource that has not been registered. */
  fateOf?(resource: Resource): Fate;
  /** In the order `graph`, gives the references between the program's blocks, which are known without running it. */
  blockGraph?(): BlockGraph;
}

export interface BlockGraph {
  /** For each vertex, by its number, the vertices that it refers to. */
  needs: number[][];
  /** The block of a recorded resource, if the program still has it. */
  vertexOf(urn: Urn): number | undefined;
}

/** A resource is kept unless the program has got far enough to know that it has left. A diagnostic forbids its delete. */
export type Fate = 'keep' | 'delete' | 'forget' | Diagnostic;

export type Foresight = Pick<Goal, 'inputs' | 'propertyDependencies' | 'options' | 'readId'> & { renamedTo?: Urn };

export interface ProgramContext {
  stack: StackName;
  config: OpenConfig;
  /** The keys of `config` that an org or a project shares. They may be meant for other programs. */
  sharedKeys?: ReadonlySet<string>;
  /** By package, and for a pin beside the main one by `PACKAGE@VERSION`. */
  packages: Record<string, PackageDescription>;
  /** With `providers`, the program registers only explicit providers and what they rest on, which is all that a destroy needs. */
  scope: 'all' | 'providers';
  /** Tells the engine of a text that the program has passed through `unsecret`. */
  disclose?(text: string): void;
  /**
   * Gives the written files as they were when `site` first asked, or else as they are now. Only a run that may have
   * any has this.
   */
  written?(site: string | undefined): WrittenView;
  /** What a program may know of its run. */
  run: RunFacts;
}

/** These are the same whenever a pass's program is replayed. */
export interface RunFacts {
  kind: RunWork['kind'];
  isPlan: boolean;
  options: RunOptions;
  /** The state that the run began from. */
  recorded: readonly Resource[];
  /** When the program of this pass began, and when that of its plan did. */
  times(): { nowMs: number; plannedAtMs: number };
  /** The same text gives the same hash in a plan and its apply, and nobody can foretell it. */
  hash(text: string): string;
  /** Whether a name would show one of the run's secrets. */
  showsSecret(name: string): boolean;
}

/** A program as read from its files. */
export interface ProgramSource {
  /** By package. */
  wantedTypes: Record<string, WantedTypes>;
  /** The stack's config with the project file's defaults. It can be asked before any plugin has been described. */
  textConfig?(config: OpenConfig): TextConfig;
  /** A provider's configuration is stored as it is given, as Pulumi's engine would, and not in its schema's types. */
  verbatim?: boolean;
  /** The changes are made in OpenTofu's order, and the program itself leaves out what `--target` does not cover. */
  order?: 'graph';
  /** The program may ask for `RunFacts.times`, as one of the order `graph` always may, so the run must record them. */
  readsClock?: boolean;
  hasProvisioners?: boolean;
  /** Completes "To pin it, ..." with the way in which the program's language names a plugin. */
  howToPin?(packageName: string, version?: string): string;
  /** This is set if the program looks emptied or cut short. That is an error for a stack that has resources to lose. */
  blank?: Diagnostic;
  /**
   * The config keys that the program can read when it has these packages, and whole namespaces as `namespace:`. A
   * program in code has no such list, since any of its libraries may read any key.
   */
  readsConfig?(packages: string[]): string[];
  instantiate(context: ProgramContext): Program;
  /** What policies are told of the program itself. */
  outline?(context: Pick<ProgramContext, 'stack' | 'config'>): Pick<PlanBase, 'configuration' | 'variables'>;
}
