// Reads what the project file says about running a Python program.
import { posix } from 'node:path';
import { z } from 'zod';
import { blankEntry, locateMain, type ProjectFile, runtimeOptions } from '../code/entry.ts';
import type { CodeProgram } from '../code/loader.ts';
import { textOf } from '../project/fields.ts';
import { quote, suggest } from '../project/suggestions.ts';

const OPTIONS = ['virtualenv', 'toolchain', 'typechecker'] as const;
const TOOLCHAINS = ['auto', 'pip', 'poetry', 'uv'] as const;
const TYPE_CHECKERS = ['mypy', 'pyright'] as const;

/** The loader makes this, and it reaches the runner in a ticket. */
export const PythonWorkloadSchema = z.object({
  kind: z.literal('python'),
  folder: z.string(),
  /** The entry point, from `folder`. It is `.` for the folder's `__main__.py`. */
  entry: z.string(),
});
type PythonWorkload = z.infer<typeof PythonWorkloadSchema>;

export const entryFile = ({ folder, entry }: PythonWorkload): string =>
  posix.join(folder, entry === '.' ? '__main__.py' : entry);

/** These say where the CLI finds the project's packages. The service needs neither. */
export interface PythonOptions {
  virtualenv: string | undefined;
  toolchain: (typeof TOOLCHAINS)[number];
}

export function readPythonOptions(settings: ProjectFile): PythonOptions {
  const { problems } = settings;
  const options = runtimeOptions(settings, OPTIONS);
  function oneOf<Name extends string>(key: keyof typeof options, names: readonly Name[]): Name | undefined {
    const text = textOf(options[key], key, problems);
    const name = names.find((each) => each === text);
    if (text && !name)
      problems.error(options[key], `There is no ${key} ${quote(text)}`, suggest(text, names, `${key}s`));
    return name;
  }
  const checker = oneOf('typechecker', TYPE_CHECKERS);
  if (checker && options.typechecker)
    problems.warn(options.typechecker, `The service does not check types, so run ${checker} yourself`);
  return {
    virtualenv: textOf(options.virtualenv, 'virtualenv', problems),
    toolchain: oneOf('toolchain', TOOLCHAINS) ?? 'auto',
  };
}

export function readPythonProgram(settings: ProjectFile): CodeProgram & { workload: PythonWorkload } {
  const { files, project, root, problems } = settings;
  readPythonOptions(settings);
  const workload: PythonWorkload = { kind: 'python', ...locateMain(settings) };
  const path = entryFile(workload);
  const bytes = files.read(path);
  if (!bytes && !problems.failed) {
    const detail = `Write the program in that file, or name its file or folder as \`main\` in ${project.file}.`;
    problems.error(root.entries.get('main'), `The project has no ${path}`, detail);
  }
  return { workload, blank: blankEntry(bytes && { path, text: new TextDecoder().decode(bytes) }), paths: [path] };
}
