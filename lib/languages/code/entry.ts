// Reads what the project file says about a program in code, whatever its language.
import { posix } from 'node:path';
import { type Diagnostic, errorDiagnostic } from '../../model/diagnostics.ts';
import { type Fields, readFields } from '../project/fields.ts';
import { projectPath } from '../project/project.ts';
import type { Settings } from '../project/settings.ts';
import { quote } from '../project/suggestions.ts';

export type ProjectFile = Pick<Settings, 'files' | 'project' | 'root' | 'problems'>;

const YAML_KEYS = ['resources', 'variables', 'outputs', 'include'];

/** Gives `runtime.options`, and refuses the keys that only a YAML program has. */
export function runtimeOptions<Name extends string>(
  { project, root, problems }: ProjectFile,
  names: readonly Name[],
): Fields<Name> {
  for (const entry of YAML_KEYS.flatMap((key) => root.entries.get(key) ?? [])) {
    const summary = `A ${project.runtime} project has no ${quote(entry.key)} here`;
    problems.error(entry, summary, 'Move them into the program.');
  }
  const runtime = root.entries.get('runtime')?.value;
  const written = runtime?.kind === 'map' ? runtime.entries.get('options')?.value : undefined;
  return readFields(written, 'runtime.options', names, problems);
}

/**
 * Gives the working folder, and the entry point from there, which is `.` for the folder itself. As in Pulumi, a program
 * runs in the folder that `main` names, or in the folder of the file that it names.
 */
export function locateMain({ files, project, root, problems }: ProjectFile): { folder: string; entry: string } {
  const at = root.entries.get('main') ?? root;
  const main = projectPath('.', project.main ?? '.');
  if (main === undefined) {
    problems.error(at, `${quote(project.main ?? '')} is outside the project`, "Only the project's folder is sent.");
  } else if (main !== '.' && files.read(main)) return { folder: posix.dirname(main), entry: posix.basename(main) };
  else if (main === '.' || files.list(main).length > 0) return { folder: main, entry: '.' };
  else problems.error(at, `There is no program at ${quote(main)}`, 'If a build makes it, run the build first.');
  return { folder: '.', entry: '.' };
}

/** An empty entry file would run without error and register nothing, which would delete every resource. */
export function blankEntry(file: { path: string; text: string } | undefined): Diagnostic | undefined {
  const detail = 'Restore it, or if that is meant, run `updraft destroy`.';
  return file?.text.trim() === '' ? errorDiagnostic(`${file.path} is empty`, detail) : undefined;
}
