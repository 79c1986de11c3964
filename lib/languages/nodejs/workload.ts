// Reads what the project file says about running a Node.js program.
import { posix } from 'node:path';
import { type Diagnostic, errorDiagnostic } from '../../model/diagnostics.ts';
import type { ProjectFiles } from '../../model/program.ts';
import { booleanOf, readFields, textOf } from '../project/fields.ts';
import type { MapNode } from '../project/nodes.ts';
import type { Problems } from '../project/places.ts';
import { type Project, projectPath } from '../project/project.ts';
import { quote } from '../project/suggestions.ts';
import type { NodeWorkload } from './runner.ts';

const OPTIONS = ['typescript', 'tsconfig', 'nodeargs', 'packagemanager'] as const;
const YAML_KEYS = ['resources', 'variables', 'outputs', 'include'];

/** Splits a text into words as a shell would. */
function wordsOf(text: string): string[] {
  const words = text.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

/**
 * Gives the working folder and the entry point. As in Pulumi, a program runs in the folder that `main` names, or in the
 * folder of the file that it names.
 */
function locate(files: ProjectFiles, project: Project, root: MapNode, problems: Problems): [string, string] {
  const at = root.entries.get('main') ?? root;
  const main = projectPath('.', project.main ?? '.');
  if (main === undefined) {
    problems.error(at, `${quote(project.main ?? '')} is outside the project`, "Only the project's folder is sent.");
  } else if (main !== '.' && files.read(main)) return [posix.dirname(main), posix.basename(main)];
  else if (main === '.' || files.list(main).length > 0) return [main, '.'];
  else problems.error(at, `There is no program at ${quote(main)}`, 'If a build makes it, run the build first.');
  return ['.', '.'];
}

export function readNodeWorkload(
  files: ProjectFiles,
  project: Project,
  root: MapNode,
  problems: Problems,
): NodeWorkload {
  for (const entry of YAML_KEYS.flatMap((key) => root.entries.get(key) ?? []))
    problems.error(entry, `A nodejs project has no ${quote(entry.key)} here`, 'Move them into the program.');
  const runtime = root.entries.get('runtime')?.value;
  const written = runtime?.kind === 'map' ? runtime.entries.get('options')?.value : undefined;
  const options = readFields(written, 'runtime.options', OPTIONS, problems);
  const [folder, entry] = locate(files, project, root, problems);
  const workload: NodeWorkload = {
    kind: 'nodejs',
    folder,
    entry,
    typescript: booleanOf(options.typescript, 'typescript', problems) ?? true,
    tsconfig: textOf(options.tsconfig, 'tsconfig', problems),
    nodeArguments: wordsOf(textOf(options.nodeargs, 'nodeargs', problems) ?? ''),
  };
  // Node.js prefers index.js, so an old output of `tsc` would silently run in place of index.ts.
  const [first, second] = workload.typescript ? entryFiles(files, workload) : [];
  if (first && second) {
    const detail = `Only ${first.path} would run. Remove it, or name the one to run as \`main\` in ${project.file}.`;
    problems.error(undefined, `There is a program in both ${first.path} and ${second.path}`, detail);
  }
  return workload;
}

/**
 * Gives the entry files that exist, in the order in which Node.js tries them. Gives none if a package.json chooses the
 * entry.
 */
function entryFiles(files: ProjectFiles, { folder, entry }: NodeWorkload): { path: string; text: string }[] {
  const read = (name: string): { path: string; text: string }[] => {
    const path = posix.join(folder, name);
    const bytes = files.read(path);
    return bytes ? [{ path, text: new TextDecoder().decode(bytes) }] : [];
  };
  if (entry !== '.') return read(entry);
  const chooses = read('package.json').some(({ text }) => /"(main|exports)"\s*:/.test(text));
  return chooses ? [] : ['index.js', 'index.ts'].flatMap(read);
}

/** An empty entry file would run without error and register nothing, which would delete every resource. */
export function blankEntry(files: ProjectFiles, workload: NodeWorkload): Diagnostic | undefined {
  const [first] = entryFiles(files, workload);
  const detail = 'Restore it, or if that is meant, run `updraft destroy`.';
  return first?.text.trim() === '' ? errorDiagnostic(`${first.path} is empty`, detail) : undefined;
}

/** Gives the files that must be in the bundle even if they are ignored, as the output of a build often is. */
export function pathsOf({ folder, entry, tsconfig }: NodeWorkload): string[] {
  const inFolder = [entry === '.' ? 'package.json' : entry, tsconfig ?? 'tsconfig.json'];
  return ['package.json', ...inFolder.flatMap((name) => projectPath(folder, name) ?? [])];
}
