// Reads a project's program with the loader of its runtime, and says which plugins and files it needs.
import { type Diagnostic, UserError } from '../model/diagnostics.ts';
import type { ProgramSource, ProjectFiles } from '../model/program.ts';
import { howToPin } from './plugin-hints.ts';
import { textConfig } from './project/config.ts';
import { readSettings, type Settings } from './project/settings.ts';
import { quote } from './project/suggestions.ts';
import { misspeltConfig } from './project/unread-config.ts';
import type { ProgramNeeds, RuntimeProgram } from './roles.ts';
import { RUNTIMES, runtimeNamed } from './runtimes.ts';
import { readOwnPlugins } from './yaml/read/plugin.ts';

export const PULUMI_RUNTIMES = ['go', 'dotnet', 'java', 'bun'];

export interface LoadedProgram extends ProgramSource, ProgramNeeds {
  /**
   * Gives, by the name of each stack reference, the paths into the other stack's outputs that the program reads. A
   * stack reference that is missing from the map may be used to read any output.
   */
  outputsRead(): Map<string, string[][]>;
}

/** Throws a UserError if the program cannot be read. The mistakes of a readable program are reported by `start()`. */
export function loadProgram(files: ProjectFiles): LoadedProgram {
  const settings = readSettings(files);
  checkRuntime(settings);
  const ofPlugins = readOwnPlugins(settings);
  const program = runtimeNamed(settings.project.runtime).loader.load(settings);
  return finish(settings, { ...program, paths: [...program.paths, ...ofPlugins] });
}

/**
 * Loads only the project file's config and plugins. The result registers nothing, and works while the program is
 * broken.
 */
export function configOnlyProgram(files: ProjectFiles): LoadedProgram {
  const settings = readSettings(files);
  return finish(settings, { ...runtimeNamed(settings.project.runtime).loader.loadConfigOnly(settings), paths: [] });
}

/** Gives the errors that a run would report for these config keys, as far as that can be told without plugins. */
export function misspeltKeys(files: ProjectFiles, keys: string[]): Diagnostic[] {
  try {
    const settings = readSettings(files);
    return misspeltConfig(keys, runtimeNamed(settings.project.runtime).loader.load(settings).configUse(), {}, '');
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}

function checkRuntime({ project, root, problems }: Settings): void {
  if (Object.hasOwn(RUNTIMES, project.runtime)) return;
  const names = Object.keys(RUNTIMES).map((name) => `\`${name}\``);
  const ours = `${names.slice(0, -1).join(', ')} or ${names.at(-1)}`;
  const detail = PULUMI_RUNTIMES.includes(project.runtime)
    ? `Deploy it with the stock pulumi CLI, which can keep its state here: \`pulumi login URL\`, with the service's URL. See docs/move/pulumi-cli.md. updraft itself runs ${ours}.`
    : `Use ${ours}. The stock pulumi CLI can run any other, and keep its state here: see docs/move/pulumi-cli.md.`;
  problems.error(root.entries.get('runtime'), `The runtime ${quote(project.runtime)} is not supported`, detail);
}

function finish(settings: Settings, program: Omit<RuntimeProgram, 'configUse'>): LoadedProgram {
  const { project, problems, plugins } = settings;
  const declared = new Map(settings.config.map((each) => [each.key, each]));
  problems.throwIfFailed();
  const {
    wantedTypes,
    verbatim,
    order,
    readsClock,
    hasProvisioners,
    consulted,
    blank,
    readsConfig,
    instantiate,
    outline,
    paths,
    outputsRead = () => new Map(),
  } = program;
  const { requirements } = plugins;
  const pluginFolders = requirements.flatMap(({ path }) => path ?? []);
  const referencedPaths = [...new Set([project.file, ...paths, ...pluginFolders])].sort();
  return {
    wantedTypes,
    verbatim,
    order,
    readsClock,
    hasProvisioners,
    consulted,
    blank,
    readsConfig,
    instantiate,
    outline,
    outputsRead,
    howToPin: (packageName, version) => howToPin(project.runtime, packageName, version),
    requirements,
    referencedPaths,
    textConfig: (config) => textConfig(config, declared),
  };
}
