// Reads what the project file says of a Node.js program.
import { posix } from 'node:path';
import { type Diagnostic, errorDiagnostic } from '../../model/diagnostics.ts';
import type { ProjectFiles } from '../../model/program.ts';
import type { NodeTask } from '../../model/sessions.ts';
import type { MapNode } from '../nodes.ts';
import type { Problems } from '../places.ts';
import { type Project, projectPath } from '../project.ts';
import { booleanOf, readFields, textOf } from '../yaml/fields.ts';
import { quote } from '../yaml/suggestions.ts';

const OPTIONS = ['typescript', 'tsconfig', 'nodeargs', 'packagemanager'] as const;
const YAML_KEYS = ['resources', 'variables', 'outputs', 'include'];

/** Words as a shell would split them. */
function wordsOf(text: string): string[] {
  const words = text.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

/** As in Pulumi, a program runs in the folder that `main` names, or in the folder of the file that it names. */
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

export function readNodeTask(files: ProjectFiles, project: Project, root: MapNode, problems: Problems): NodeTask {
  for (const entry of YAML_KEYS.flatMap((key) => root.entries.get(key) ?? []))
    problems.error(entry, `A nodejs project has no ${quote(entry.key)} here`, 'Move them into the program.');
  const runtime = root.entries.get('runtime')?.value;
  const written = runtime?.kind === 'map' ? runtime.entries.get('options')?.value : undefined;
  const options = readFields(written, 'runtime.options', OPTIONS, problems);
  const [folder, entry] = locate(files, project, root, problems);
  return {
    kind: 'nodejs',
    folder,
    entry,
    typescript: booleanOf(options.typescript, 'typescript', problems) ?? true,
    tsconfig: textOf(options.tsconfig, 'tsconfig', problems),
    nodeArguments: wordsOf(textOf(options.nodeargs, 'nodeargs', problems) ?? ''),
  };
}

/** An empty file is a program that ends well and has no resources. */
export function blankEntry(files: ProjectFiles, { folder, entry }: NodeTask): Diagnostic | undefined {
  const found = (entry === '.' ? ['index.js', 'index.ts'] : [entry]).flatMap((name) => {
    const path = posix.join(folder, name);
    const bytes = files.read(path);
    return bytes ? [{ path, isEmpty: new TextDecoder().decode(bytes).trim() === '' }] : [];
  });
  const detail = 'Restore it, or if that is meant, run `updraft destroy`.';
  return found[0]?.isEmpty ? errorDiagnostic(`${found[0].path} is empty`, detail) : undefined;
}

/** What must be in the bundle even if it is ignored, as a build's output is. */
export function pathsOf({ folder, entry, tsconfig }: NodeTask): string[] {
  const inFolder = [entry === '.' ? 'package.json' : entry, tsconfig ?? 'tsconfig.json'];
  return ['package.json', ...inFolder.flatMap((name) => projectPath(folder, name) ?? [])];
}
