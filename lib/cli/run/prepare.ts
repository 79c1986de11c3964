// Gathers what a run needs from the project: its bundle, its config and its pinned plugins.

import { type Bundle, needsModes, packBundle } from '../../bundles/pack.ts';
import type { Client } from '../../client/client.ts';
import { configOnlyProgram, type LoadedProgram, loadProgram } from '../../languages/load.ts';
import type { Gathered, PackHost } from '../../languages/roles.ts';
import { runtimeNamed } from '../../languages/runtimes.ts';
import { type Diagnostic, UserError } from '../../model/diagnostics.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import type { StackName } from '../../model/names.ts';
import { type Pin, type PluginRequirement, PYTHON_PACKAGE, type StatePlugin } from '../../model/pins.ts';
import type { ProjectFiles } from '../../model/program.ts';
import type { RunRequest, RunWork } from '../../model/runs.ts';
import type { AddedVersion } from '../../plugins/lock.ts';
import { errorAt } from '../../plugins/needs.ts';
import type { CliContext } from '../context.ts';
import { isLoopback } from '../endpoint.ts';
import { preparePlugins } from '../plugins.ts';
import { configForRun, fetchDeployedConfig } from '../stack-file/deployed.ts';
import type { RunFlags } from './flags.ts';
import { gatherProject, type SealedVariables, sealVariables } from './gather.ts';
import { gatherProvenance } from './provenance.ts';

type ProgramNeeds = Pick<LoadedProgram, 'requirements' | 'referencedPaths' | 'blank' | 'consulted'>;

export interface Prepared {
  stack: StackName;
  request: Omit<RunRequest, 'work'>;
  /** The files and folders that the program names. */
  sources: string[];
  /** Adds versions to the lock file, and gives all the pins anew. It is absent if the command may not run twice. */
  pinMore?(adds: AddedVersion[]): Promise<Pin[]>;
  /** A destroy is to run the program. */
  runProgram?: true;
  /** Only a runtime with a gatherer has this. */
  gathered?: Pick<Gathered, 'hashSources' | 'outline'> & { variables: SealedVariables };
}

export async function prepareRun(
  context: CliContext,
  kind: RunWork['kind'],
  flags: RunFlags & { previewOnly?: boolean; markdown?: boolean },
  alsoNeeded: PluginRequirement[],
): Promise<Prepared> {
  const { root, files, project } = await context.project();
  const { gatherer, packer } = runtimeNamed(project.runtime);
  // Where it can be, the program is loaded first, so that its mistakes are shown without a service.
  const loaded = gatherer ? undefined : load(context, kind, { files, errors: [] });
  const [client, stack] = await Promise.all([context.client(), context.stack()]);
  if (stack.project !== project.name) {
    throw new UserError(
      `The stack is of project ${stack.project}, but ${root} holds project ${project.name}`,
      `Choose one of this project's stacks, or name the other project's folder with --cwd.`,
    );
  }
  const [info, provenance] = await Promise.all([client.stack(stack), gatherProvenance(root, context.env)]);
  const { state, heldConfig } = info;
  const gathered = await gatherProject(context, stack, flags, { heldKeys: heldConfig, inherits: true });
  const program = loaded ?? load(context, kind, gathered ?? { files, errors: [] });
  const foreign =
    kind === 'up' && !state?.resourceCount && !state?.fromTerraform ? gathered?.foreignState() : undefined;
  if (foreign && !(state && (await fetchDeployedConfig(client, stack)))) {
    if (!flags.previewOnly) throw new UserError([foreign]);
    context.output.report({ ...foreign, severity: 'warning' });
  }
  if (gathered) refuseRenamedPackages(program.requirements, state?.plugins ?? []);
  if (kind === 'up' && program.blank && state?.resourceCount) throw new UserError([program.blank]);
  if (heldConfig && kind === 'up') {
    const keys = heldConfig.join(', ');
    context.output.note(`Events have set ${keys}, whatever the stack file says: see \`updraft trigger config ls\`.`);
  }
  const config = await configForRun(context, { root, project, stack, configFile: flags.configFile }, kind, info);
  const host = await packHost(context, flags.frozenLockfile ? 'frozen' : 'use');
  // Only a runtime with a packer runs code, and it then needs all that an `up` does.
  const runProgram = (kind === 'destroy' && packer && (flags.runProgram || state?.hasDeleteHooks)) || undefined;
  const packed = await packer?.pack(host, program, {
    kind: runProgram ? 'up' : kind,
    statePlugins: state?.plugins ?? [],
  });
  // A refresh or a destroy touches only what is in the state, so it needs no plugin that only new resources would use.
  const isNeeded = ({ package: name }: PluginRequirement): boolean =>
    (kind !== 'refresh' && kind !== 'destroy') ||
    runProgram ||
    name === PYTHON_PACKAGE ||
    program.consulted?.includes(name) ||
    (state?.plugins ?? []).some((each) => each.package === name);
  const pin = (adds: AddedVersion[]): Promise<Pin[]> =>
    preparePlugins(context, {
      root,
      stack,
      requirements: [...program.requirements, ...(packed?.requirements ?? []), ...alsoNeeded].filter(isNeeded),
      statePlugins: state?.plugins ?? [],
      pluginDir: flags.pluginDir,
      frozenLockfile: flags.frozenLockfile,
      takesAdded: () => kind === 'up',
      adds,
    });
  const pins = await pin([]);
  const ownPlugins = pins.flatMap(({ artifact }) => (artifact.kind === 'bundle' ? [artifact.path] : []));
  const [named, withModes] = [[...program.referencedPaths, ...ownPlugins], needsModes(pins)];
  const sent =
    packed?.sent ??
    (await sendBundle(
      client,
      gathered?.pack(named, withModes) ?? (await packBundle(root, named, context.home, withModes)),
    ));
  const variables = gathered && (await sealVariables(context, stack, gathered.variables));
  const admission = { noWait: flags.wait === false || undefined, overrideFreeze: flags.overrideFreeze };
  return {
    stack,
    request: {
      v: FORMAT_VERSION,
      ...sent,
      ...config,
      inputVariables: variables && [...variables.ambient, ...variables.flagged, ...variables.ephemeral],
      pins,
      message: flags.message,
      provenance,
      ...admission,
    },
    sources: program.referencedPaths,
    pinMore: flags.frozenLockfile || flags.json || flags.markdown ? undefined : pin,
    runProgram,
    gathered: gathered && variables && { hashSources: gathered.hashSources, outline: gathered.outline, variables },
  };
}

/** Gives a runtime's packer what it needs of the command line and the service. */
export async function packHost(context: CliContext, lockMode: PackHost['lockMode']): Promise<PackHost> {
  const [{ root, files }, client] = [await context.project(), await context.client()];
  return {
    root,
    files,
    home: context.home,
    platform: client.info.platform,
    isLocal: isLoopback(client.url),
    environment: context.env,
    lockMode,
    hasBundle: (sha256) => client.has('bundle', sha256),
    uploadBundle: (sha256, bytes) => client.upload('bundle', sha256, bytes),
    note: (text) => context.output.note(text),
    report: (diagnostic) => context.output.report(diagnostic),
  };
}

async function sendBundle(client: Client, { sha256, bytes }: Bundle): Promise<{ bundle: string }> {
  await client.upload('bundle', sha256, bytes);
  return { bundle: sha256 };
}

/**
 * Loads the program. A user must be able to destroy or repair a stack whose program is broken, so such a run then loads
 * only its config.
 */
function load(
  context: CliContext,
  kind: RunWork['kind'],
  { files, errors }: { files: ProjectFiles; errors: Diagnostic[] },
): ProgramNeeds {
  try {
    if (errors.length > 0) throw new UserError(errors);
    return loadProgram(files);
  } catch (error) {
    if (!(error instanceof UserError) || kind === 'up' || kind === 'validate') throw error;
    for (const diagnostic of error.diagnostics) context.output.report({ ...diagnostic, severity: 'warning' });
    context.output.warn('The program has errors, so this run goes by the state and the config alone');
    return configOnlyProgram(files);
  }
}

/**
 * A provider outside `hashicorp` gets a longer package name once the program uses another of its type. Its resources
 * would then be handed to that other provider.
 */
function refuseRenamedPackages(requirements: PluginRequirement[], statePlugins: StatePlugin[]): void {
  const tail = (source = ''): string => source.split('/').slice(-2).join('/');
  for (const stored of statePlugins) {
    const isSame = ({ source }: PluginRequirement): boolean =>
      source !== undefined && tail(source) === tail(stored.source);
    const other = requirements.find((each) => each.package === stored.package && each.source && !isSame(each));
    if (!other || !requirements.some((each) => each.package !== stored.package && isSame(each))) continue;
    const detail = `Its resources of ${tail(stored.source)} would be taken for that one's. If this module means ${tail(stored.source)}, say so in its \`required_providers\`.`;
    throw errorAt(other.range, `The stack cannot start to use ${other.source} too`, detail);
  }
}
