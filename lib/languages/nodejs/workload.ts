// Reads what the project file says about running a Node.js program.
import { posix } from 'node:path';
import type { ProjectFiles } from '../../model/program.ts';
import { blankEntry, locateMain, type ProjectFile, runtimeOptions } from '../code/entry.ts';
import type { CodeProgram } from '../code/loader.ts';
import { booleanOf, textOf } from '../project/fields.ts';
import { projectPath } from '../project/project.ts';
import type { NodeWorkload } from './runner.ts';

const OPTIONS = ['typescript', 'tsconfig', 'nodeargs', 'packagemanager'] as const;

/** Splits a text into words as a shell would. */
function wordsOf(text: string): string[] {
  const words = text.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

export function readNodeProgram(settings: ProjectFile): CodeProgram & { workload: NodeWorkload } {
  const { files, project, problems } = settings;
  const options = runtimeOptions(settings, OPTIONS);
  const workload: NodeWorkload = {
    kind: 'nodejs',
    ...locateMain(settings),
    typescript: booleanOf(options.typescript, 'typescript', problems) ?? true,
    tsconfig: textOf(options.tsconfig, 'tsconfig', problems),
    nodeArguments: wordsOf(textOf(options.nodeargs, 'nodeargs', problems) ?? ''),
  };
  // Node.js prefers index.js, so an old output of `tsc` would silently run in place of index.ts.
  const [first, second] = entryFiles(files, workload);
  if (workload.typescript && first && second) {
    const detail = `Only ${first.path} would run. Remove it, or name the one to run as \`main\` in ${project.file}.`;
    problems.error(undefined, `There is a program in both ${first.path} and ${second.path}`, detail);
  }
  return { workload, blank: blankEntry(first), paths: pathsOf(workload) };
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

function pathsOf({ folder, entry, tsconfig }: NodeWorkload): string[] {
  const inFolder = [entry === '.' ? 'package.json' : entry, tsconfig ?? 'tsconfig.json'];
  return ['package.json', ...inFolder.flatMap((name) => projectPath(folder, name) ?? [])];
}
