// Lays out a virtual environment beside a copy of a project: the pinned interpreter, the project's packages and the
// launcher. A program that starts `sys.executable` or `python` gets the same packages.
import { existsSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join, posix } from 'node:path';
import { directoryFiles } from '../../bundles/directory.ts';
import { type Command, explainLeftOut, type LeftOut } from '../../bundles/left-out.ts';
import { SITE_PACKAGES, withoutSlash } from '../../bundles/paths.ts';
import { UserError } from '../../model/diagnostics.ts';
import { locateMain } from '../code/entry.ts';
import { Problems } from '../project/places.ts';
import { readProjectFile } from '../project/project.ts';
import { SOME_PATH } from './launcher/files.ts';
import { FACTS_FILE, LAUNCHER_FILES, START_FILE } from './launcher/start.ts';

/** Of Python's own variables, a stack may set only these. The others could break the launcher, or a replay. */
const ALLOWED_VARIABLES = ['PYTHONPATH', 'PYTHONWARNINGS'];

export interface PythonLayout {
  /** A new folder for the environment. */
  folder: string;
  /** The folder that holds `bin/python3`. */
  interpreter: string;
  version: string;
  project: string;
  leftOut: LeftOut[];
  /** The folders that keep the compiled standard library and packages for later copies of the project. */
  bytecode: { standard: string; packages: string };
}

const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/** What the launcher's guard needs, with its messages. Each summary lacks its start, which says what the code did. */
function guardFacts(all: LeftOut[]): object {
  const leftOut = all.filter(({ reason }) => reason !== 'outside');
  const factsOf = (each: LeftOut): object => ({
    ...explainLeftOut(each, ''),
    mayHoldModules: each.reason !== 'tool' && (each.reason === 'link' || /(\/|\.py)$/.test(each.path)),
  });
  const paths = leftOut.filter(({ reason }) => reason !== 'tool').map(({ path }) => withoutSlash(path));
  return {
    leftOut: Object.fromEntries(leftOut.map((each) => [withoutSlash(each.path), factsOf(each)])),
    incomplete: Object.fromEntries(paths.reverse().map((path) => [posix.dirname(path).replace(/^\.$/, ''), path])),
    outside: explainLeftOut({ path: SOME_PATH, reason: 'outside' }, ''),
  };
}

function programFolder(project: string): string {
  const files = directoryFiles(project);
  return locateMain({ files, ...readProjectFile(files), problems: new Problems() }).folder;
}

export async function layOutPython(layout: PythonLayout): Promise<void> {
  const { folder, interpreter, version, project, leftOut, bytecode } = layout;
  const packages = join(project, SITE_PACKAGES);
  if (!existsSync(join(packages, 'pulumi/__init__.py'))) {
    const detail = 'The program and its dynamic providers run on that package. Add it, and try again.';
    throw new UserError("The project's dependencies do not include pulumi", detail);
  }
  const [cache, real, python] = [join(folder, 'bytecode'), join(folder, 'bin/.python'), join(folder, 'bin/python3')];
  // No bytecode may be written beside the source: the interpreter's folder is hashed, and a project's may be archived.
  const script = `#!/bin/sh\nexec ${quoted(real)} -X ${quoted(`pycache_prefix=${cache}`)} "$@"\n`;
  const files = {
    ...LAUNCHER_FILES,
    [FACTS_FILE]: JSON.stringify({ root: project, folder: programFolder(project), ...guardFacts(leftOut) }),
    'pyvenv.cfg': `home = ${join(interpreter, 'bin')}\ninclude-system-site-packages = false\n`,
    'bin/python3': script,
    'bin/python': script,
    [`lib/python${version.split('.', 2).join('.')}/site-packages/sitecustomize.py`]: [
      'import site, sys',
      `sys.executable = ${JSON.stringify(python)}`,
      `site.addsitedir(${JSON.stringify(packages)})`,
    ].join('\n'),
  };
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), text, { mode: text === script ? 0o755 : 0o644 });
  }
  await symlink(join(interpreter, 'bin/python3'), real);
  for (const [source, kept] of [
    [interpreter, bytecode.standard],
    [packages, bytecode.packages],
  ] as const) {
    await Promise.all([kept, dirname(join(cache, source))].map((each) => mkdir(each, { recursive: true })));
    await symlink(kept, join(cache, source));
  }
}

/** The command that starts the launcher in `folder`. Its variables are to be laid over `given`. */
export function launcherCommand(folder: string, given: Record<string, string>): Command {
  const barred = Object.keys(given).filter((name) => name.startsWith('PYTHON') && !ALLOWED_VARIABLES.includes(name));
  return {
    command: join(folder, 'bin/python3'),
    args: ['-u', '-X', 'utf8', join(folder, START_FILE)],
    environment: {
      // Python takes an empty variable for one that is not set.
      ...Object.fromEntries(barred.map((name) => [name, ''])),
      // The order of a set must be the same in every pass and every replay.
      PYTHONHASHSEED: '0',
      VIRTUAL_ENV: folder,
      PATH: [join(folder, 'bin'), given.PATH ?? []].flat().join(delimiter),
      // gRPC would send even a call to this machine through a proxy.
      no_grpc_proxy: ['127.0.0.1', given.no_grpc_proxy ?? given.no_proxy ?? []].flat().join(','),
      GRPC_VERBOSITY: given.GRPC_VERBOSITY ?? 'ERROR',
    },
  };
}
