// What a runtime must provide. Each role is played in a different process, and is one file in the runtime's folder,
// named as the role is. scripts/build.ts keeps each role out of the bundles that do not play it.

import type { Command, Workplace } from '../bundles/left-out.ts';
import type { Bundle } from '../bundles/pack.ts';
import type { FilesWithTree } from '../bundles/source-tree.ts';
import type { Config } from '../model/config.ts';
import type { Diagnostic, SourceRange } from '../model/diagnostics.ts';
import type { InputVariable } from '../model/input-variables.ts';
import type { StackName } from '../model/names.ts';
import type { Pin, PluginRequirement, StatePlugin } from '../model/pins.ts';
import type { ProgramSource, ProjectFiles } from '../model/program.ts';
import type { RunWork } from '../model/runs.ts';
import type { ProgramWorkload, TextConfig } from '../model/sessions.ts';
import type { LockMode } from '../plugins/pinning.ts';
import type { Declaration } from '../providers/pulumi/monitor-protocol.ts';
import type { SchemaReply } from '../providers/terraform/protocol.ts';
import type { Settings } from './project/settings.ts';
import type { ConfigUse } from './project/unread-config.ts';

export interface Runtime {
  loader: Loader;
  /** Only a runtime whose programs cannot be loaded from the project's folder alone has a gatherer. */
  gatherer?: Gatherer;
  /** Without a gatherer or a packer, the CLI sends the project's folder as it is. */
  packer?: Packer;
  /** Only a runtime whose programs run in a session has a runner. */
  runner?: Runner;
  generator?: Generator;
  scaffolder: Scaffolder;
  /**
   * Matches the files that a program may import without naming them in the project file. A saved plan covers them all.
   */
  codeFiles?: RegExp;
  /** A user names a resource by its Terraform address. */
  namesByAddress?: boolean;
}

/** Reads a program without running it: in the coordinator, and in the CLI to learn what to send. */
export interface Loader {
  /** Adds its mistakes to `settings.problems`, and the plugins that it names to `settings.plugins`. */
  load(settings: Settings): RuntimeProgram;
  /**
   * Gives a program that registers nothing and only configures providers. It must work while the real one is broken.
   */
  loadConfigOnly(settings: Settings): ProgramSource;
}

export interface RuntimeProgram extends ProgramSource, Pick<ProgramNeeds, 'consulted'> {
  /** The files and folders that the bundle must hold even if they are ignored, from the project's root. */
  paths: string[];
  configUse(): ConfigUse;
  /** See `LoadedProgram.outputsRead`. A runtime that cannot tell leaves this out. */
  outputsRead?(): Map<string, string[][]>;
}

/** What a loaded program needs from the user's machine. */
export interface ProgramNeeds {
  requirements: PluginRequirement[];
  /** The files and folders that the bundle must hold even if they are ignored, from the project's root. */
  referencedPaths: string[];
  /** The packages that a provider's settings may come from. A destroy needs them even if the state has nothing of theirs. */
  consulted?: string[];
}

/** Gets together what a program needs on the user's machine, before the program is loaded. */
export interface Gatherer {
  /** Throws a UserError only for a mistake in the variables or the lock file. */
  gather(host: GatherHost, request: GatherRequest): Promise<Gathered>;
  /** Whether the project in this folder declares that a variable of this name holds a secret. */
  isSensitive(root: string, name: string): boolean;
  /** The variables that get a value from the environment, or from a file that is read unasked. */
  givenUnasked(root: string, environment: NodeJS.ProcessEnv): string[];
}

export interface GatherHost extends Pick<PackHost, 'root' | 'files' | 'home' | 'environment' | 'note' | 'report'> {
  /** Where the paths in flags start. */
  cwd: string;
  fetch: typeof fetch;
}

export interface VariableFlag {
  kind: 'var' | 'var-file';
  text: string;
}

export interface GatherRequest {
  stack: Pick<StackName, 'project' | 'stack'>;
  /** The stack file's config, and the keys that events have set. */
  config: Config;
  heldKeys: string[];
  /** The config of the stack's org and project, which every other value overrides. */
  shared?: Config;
  variableFlags: VariableFlag[];
  lockMode: LockMode;
}

/** No variable is in two of these. A saved plan keeps the first two, and its apply gives the last two again. */
export interface GivenVariables {
  /** From the environment, and from the files that are read unasked. */
  ambient: InputVariable[];
  flagged: InputVariable[];
  ephemeral: InputVariable[];
}

export interface Gathered {
  /** The program is loaded from these, unless there are `errors`. */
  files: FilesWithTree;
  errors: Diagnostic[];
  variables: GivenVariables;
  /** Gives the error for a first deployment, if another tool seems to have deployed this program. */
  foreignState(): Diagnostic | undefined;
  /** Call this once the program has been loaded. `named` are paths that must be sent even if they are ignored. */
  pack(named: string[], withModes: boolean): Bundle;
  /** The absolute paths of all that `pack` would send or look for, and of the files that set variables. */
  pathsUsed(named: string[]): string[];
  /** A hash of the program's own files, for a saved plan. */
  hashSources(): string;
  /** The program's resources and their references, for a saved plan. */
  outline(): object;
  /** `file` is that of the state that is being imported, unless the state was piped in. */
  formerHome(file: string | undefined): FormerHome;
}

/** Where another tool has been keeping the program's state. */
export interface FormerHome {
  /** The config that the stack needs for the program to see the same workspace. */
  setting?: { key: string; value: string };
  /** The address is missing if the backend's configuration is partial. */
  backend?: { address?: string };
}

/** Gathers a program's installed packages on the user's machine, and finds the plugins that they need. */
export interface Packer {
  /** Uploads the project and its packages, if a run of this kind will load them. */
  pack(
    host: PackHost,
    program: ProgramNeeds,
    run: { kind: RunWork['kind']; statePlugins: StatePlugin[] },
  ): Promise<Packed>;
  /** The absolute paths of the sources that `pack` would send, and of the files that decide which packages it sends. */
  pathsUsed(host: PackHost, program: ProgramNeeds): Promise<string[]>;
  /** Gives the plugins that the packages ask for. With `mustBeInstalled`, a project that lacks its SDK is an error. */
  findPlugins(
    host: PackHost,
    program: ProgramNeeds,
    mustBeInstalled: boolean,
  ): PluginRequirement[] | Promise<PluginRequirement[]>;
}

/** What the CLI lends a packer. */
export interface PackHost {
  /** The project's folder. */
  root: string;
  files: ProjectFiles;
  /** UPDRAFT_HOME. */
  home: string;
  /** The service's platform, such as `linux_amd64`. */
  platform: string;
  /** The service is this machine's local mode. */
  isLocal: boolean;
  environment: NodeJS.ProcessEnv;
  lockMode: LockMode;
  hasBundle(sha256: string): Promise<boolean>;
  uploadBundle(sha256: string, bytes: Uint8Array): Promise<unknown>;
  note(text: string): void;
  report(diagnostic: Diagnostic): void;
}

export interface Packed {
  /** The plugins that the packages ask for, besides those of the project file. */
  requirements: PluginRequirement[];
  /** The hashes of the two bundles, which the service now has. Absent if the run loads no package. */
  sent?: { bundle: string; dependencies: string };
}

/** Tells a session, in the program function, how to start a program and how to read what it says. */
export interface Runner {
  /** The session starts this command in the workload's folder, and adds the variables that every plugin gets. */
  command(launch: Launch): Command | Promise<Command>;
  /** `folder` is the program's, from the project's `root`. */
  traceReader(root: string, folder: string): TraceReader;
  /** The exit status of a program that has run to its end, if that is not 0. Then 0 is an early exit. */
  finishedStatus?: number;
  /** Says what to look for in a program that exits before it has registered its outputs. */
  earlyExitHint?: string;
  /** Matches the start of the report that the interpreter writes to stderr before it aborts for lack of memory. */
  outOfMemoryReport?: RegExp;
  /** Matches a warning that the SDK gives only because the program runs in a copy of its project. It is not shown. */
  falseWarning?: RegExp;
}

export interface Launch {
  /** As this runtime's loader made it. */
  workload: ProgramWorkload;
  place: Workplace;
  stack: StackName;
  config: TextConfig;
  preview: boolean;
  /** The address that serves both the resource monitor and Pulumi's `Engine` service, which takes log lines. */
  address: string;
  /** The session ends a process that uses more memory than this. */
  memoryMb: number;
}

/** Finds the user's own lines in the stack traces of an SDK. */
export interface TraceReader {
  /** Gives the place at which the user's code declares a resource. */
  rangeOf(declaration: Pick<Declaration, 'position' | 'trace'>): SourceRange | undefined;
  /** Gives the place that one line of a stack trace names, without its text, if that is in the user's code. */
  placeOf(frame: string): SourceRange | undefined;
  /** Names files from the project's root, cuts a trace down to the user's frames, and adds the language's own hints. */
  explain(diagnostic: Diagnostic): Diagnostic;
}

/** Writes a package for a Terraform provider, for `updraft gen-types`. */
export interface Generator {
  /** Gives the text of each file, by its name. `isChosen` picks the resources and data sources to include. */
  packageFiles(
    pin: Pick<Pin, 'package' | 'source' | 'version'>,
    reply: SchemaReply,
    isChosen: (type: string) => boolean,
  ): Record<string, string>;
  /** Gives the folder of a provider's package. `out` is the user's choice of a parent for it. All paths are absolute. */
  folderOf(project: { root: string; main: string; out: string | undefined }, packageName: string): string;
  /** Whether an earlier `gen-types` wrote the package in this folder, so that it may be overwritten. */
  isGenerated(folder: string): Promise<boolean>;
  /** Gives the statement by which the program at `main` imports the package in `folder`. Both paths are absolute. */
  importStatement(main: string, folder: string, packageName: string): string;
}

/** Supplies the projects that `updraft new` starts from. */
export interface Scaffolder {
  /** By the name that the user types, which must be unique among all runtimes. */
  templates: Record<string, ProjectTemplate>;
  /** The text of a .gitignore, which is written only if the folder has none. */
  gitignore?: string;
}

export interface ProjectTemplate {
  description: string;
  /** What follows the name, runtime and description in the project file. */
  projectFile: string;
  /** Gives the files beside the project file, by name. */
  files?(project: string): Record<string, string>;
  /** The commands to run before the first `updraft up`. */
  setup?: string[];
}
