// Reads a project's program, and says which plugins and files it needs.
import { type Diagnostic, errorDiagnostic, UserError } from '../model/diagnostics.ts';
import type { PluginRequirement } from '../model/pins.ts';
import type { ProgramContext, ProgramSource, ProjectFiles } from '../model/program.ts';
import type { NodeTask } from '../model/sessions.ts';
import { NodeProgram } from './nodejs/program.ts';
import { blankEntry, pathsOf, readNodeTask } from './nodejs/task.ts';
import { Problems } from './project/places.ts';
import { readProjectFile } from './project/project.ts';
import type { Template } from './yaml/declarations.ts';
import { outputsRead } from './yaml/outputs-read.ts';
import { YamlProgram } from './yaml/program.ts';
import { TemplateReader } from './yaml/read-template.ts';
import { referencedPaths } from './yaml/referenced-paths.ts';
import { misspeltConfig } from './yaml/unread-config.ts';

export type LoadedProgram = ProgramSource & {
  requirements: PluginRequirement[];
  /** The files and folders that the bundle must hold, ignored or not. From the project's root. */
  referencedPaths: string[];
  /** By the name of a stack reference, the paths into the outputs that it is used for. One that is left out may be used for any. */
  outputsRead(): Map<string, string[][]>;
};

/** Throws a UserError if the program cannot be read. The mistakes of a readable one are reported by `start()`. */
export function loadProgram(files: ProjectFiles): LoadedProgram {
  const { project, root } = readProjectFile(files);
  const source = new TemplateReader(files, project, root);
  if (project.runtime === 'nodejs') {
    source.readSettings();
    const task = readNodeTask(files, project, root, source.reader.problems);
    for (const path of pathsOf(task)) source.paths.add(path);
    return { ...onNode(loaded(files, source, source.template), task), blank: blankEntry(files, task) };
  }
  source.readProgram();
  const { problems, findings } = source.reader;
  if (problems.failed) problems.include(findings);
  const detail = 'Restore it. If that is meant, write `resources: {}`, or run `updraft destroy`.';
  const blank = source.hasResources ? undefined : errorDiagnostic('The program has no `resources`', detail);
  return { ...loaded(files, source, source.template), blank };
}

/** The project file's config and plugins alone: it registers nothing, and works while the program is broken. */
export function configOnlyProgram(files: ProjectFiles): LoadedProgram {
  const { project, root } = readProjectFile(files);
  const source = new TemplateReader(files, project, root);
  source.readSettings();
  const program = loaded(files, source, { ...source.template, names: new Map(), findings: new Problems() });
  return project.runtime === 'nodejs' ? onNode(program, undefined) : program;
}

/** What a run would say of these config keys, as far as a program that can be read tells without its plugins. */
export function misspeltKeys(files: ProjectFiles, keys: string[]): Diagnostic[] {
  try {
    const { project, root } = readProjectFile(files);
    const source = new TemplateReader(files, project, root);
    if (project.runtime === 'nodejs') source.readSettings();
    else source.readProgram();
    return misspeltConfig(keys, { template: source.template, files, packages: {} }, '');
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}

type LoadedYaml = Omit<LoadedProgram, 'instantiate'> & { instantiate(context: ProgramContext): YamlProgram };

function onNode(settings: LoadedYaml, task: NodeTask | undefined): LoadedProgram {
  return {
    ...settings,
    verbatim: true,
    instantiate: (context) =>
      new NodeProgram(settings.instantiate(context), context.scope === 'all' ? task : undefined),
  };
}

function loaded(files: ProjectFiles, { reader, paths }: TemplateReader, template: Template): LoadedYaml {
  reader.problems.throwIfFailed();
  const { requirements } = reader;
  const wanted = [...reader.wanted].map(([name, { resources, functions }]) => [
    name,
    { resources: [...resources].sort(), functions: [...functions].sort() },
  ]);
  const pluginFolders = requirements.flatMap(({ path }) => path ?? []);
  return {
    wantedTypes: Object.fromEntries(wanted),
    outputsRead: () => outputsRead(template),
    requirements,
    referencedPaths: [...new Set([...paths, ...pluginFolders, ...referencedPaths(template, reader.fileCalls)])].sort(),
    instantiate: (context) => new YamlProgram({ ...context, template, files }),
  };
}
