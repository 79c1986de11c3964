// Gathers a project whose runtime needs more than its own folder, as HCL needs modules and variables.
import type { Gathered, GatherRequest, GivenVariables, VariableFlag } from '../../languages/roles.ts';
import { runtimeNamed } from '../../languages/runtimes.ts';
import type { Config } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { MAX_SECRET_BYTES, megabytes } from '../../model/limits.ts';
import type { StackName } from '../../model/names.ts';
import type { ProjectFiles } from '../../model/program.ts';
import type { CliContext } from '../context.ts';
import { loadStackFile } from '../stack-file/read.ts';
import { serviceCipher } from '../stack-file/secrets.ts';

export interface GatherFlags {
  configFile?: string | undefined;
  frozenLockfile?: boolean | undefined;
  /** `--var` and `--var-file`, in the order of the command line. */
  variables?: VariableFlag[] | undefined;
}

/** The ciphertext of each set that is not empty. */
export type SealedVariables = Record<keyof GivenVariables, string[]>;

/** Gives undefined for a runtime that has nothing to gather. */
export async function gatherProject(
  context: CliContext,
  stack: StackName | undefined,
  flags: GatherFlags,
  more: Partial<Pick<GatherRequest, 'heldKeys' | 'lockMode'>> & { inherits?: boolean } = {},
): Promise<Gathered | undefined> {
  const { root, files, project } = await context.project();
  const { gatherer } = runtimeNamed(project.runtime);
  const { configFile, variables: variableFlags = [] } = flags;
  if (!gatherer && variableFlags.length > 0)
    throw new UserError('--var and --var-file are for HCL projects', 'Set a value with `updraft config set`.');
  if (!gatherer) return undefined;
  const config: Config = stack ? loadStackFile(context, { root, project, stack, configFile }).file.config : {};
  const inherited =
    stack && more.inherits ? await (await context.client()).call('getInheritedConfig', { stack }) : undefined;
  const { home, cwd, env: environment, fetch, output } = context;
  return gatherer.gather(
    {
      root,
      files,
      home,
      cwd,
      environment,
      fetch,
      note: (text) => output.note(text),
      report: (each) => output.report(each),
    },
    {
      stack: { project: project.name, stack: stack?.stack ?? 'default' },
      config,
      shared: Object.fromEntries(inherited?.shared.map(({ key, value }) => [key, value]) ?? []),
      variableFlags,
      heldKeys: more.heldKeys ?? [],
      lockMode: more.lockMode ?? (flags.frozenLockfile ? 'frozen' : 'use'),
    },
  );
}

/** The files from which a command that starts no run can load the whole program. */
export async function programFiles(
  context: CliContext,
  flags: GatherFlags,
  lockMode?: GatherRequest['lockMode'],
): Promise<ProjectFiles> {
  const { files, project } = await context.project();
  if (!runtimeNamed(project.runtime).gatherer) return files;
  const stack = await (context.options.stack === undefined ? context.selectedStack() : context.stack());
  const gathered = await gatherProject(context, stack, flags, { lockMode });
  if (gathered?.errors.length) throw new UserError(gathered.errors);
  return gathered?.files ?? files;
}

export async function sealVariables(
  context: CliContext,
  stack: StackName,
  given: GivenVariables,
): Promise<SealedVariables> {
  const seal = async (variables: GivenVariables['ambient']): Promise<string[]> => {
    if (variables.length === 0) return [];
    const text = JSON.stringify({ v: FORMAT_VERSION, variables });
    if (Buffer.byteLength(text) <= MAX_SECRET_BYTES) return [await serviceCipher(context, stack).encrypt(text)];
    throw new UserError(
      `The values of the variables come to over ${megabytes(MAX_SECRET_BYTES)}`,
      'Put large data in a file of the project, and read it with `file`.',
    );
  };
  const [ambient, flagged, ephemeral] = await Promise.all([
    seal(given.ambient),
    seal(given.flagged),
    seal(given.ephemeral),
  ]);
  return { ambient, flagged, ephemeral };
}
