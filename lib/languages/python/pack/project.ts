// Finds how a Python project gets its packages on the user's machine: by which tool, from which files, into which
// virtualenv.
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isVirtualenv, unlessAbsent } from '../../../bundles/directory.ts';
import { foldersUp, insidePath } from '../../../bundles/paths.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { Problems } from '../../project/places.ts';
import { readProjectFile } from '../../project/project.ts';
import type { PackHost, ProgramNeeds } from '../../roles.ts';
import { readPythonOptions, readPythonProgram } from '../workload.ts';
import { findUp, readText } from './files.ts';
import { installedCommit } from './git.ts';
import { canonicalName } from './specifiers.ts';

interface Virtualenv {
  folder: string;
  /** Of its Python, such as `3.12`. */
  minor: string;
  /** By the name of each installed package. */
  versions: Record<string, string>;
  /** Of those that came from git. */
  commits: Record<string, string>;
}

/** The paths are absolute, except where a field says otherwise. */
export interface PythonProject {
  root: string;
  /** The folder that the program runs in. */
  folder: string;
  /** The folders of the project's own plugins that are written in Python. */
  plugins: string[];
  toolchain: 'pip' | 'poetry' | 'uv';
  /** The file that lists the packages: uv.lock, poetry.lock, or for pip requirements.txt or pyproject.toml. */
  list: string;
  /** The nearest pyproject.toml. */
  pyproject: string | undefined;
  virtualenv: Virtualenv | undefined;
  /** The packages that .updraftignore names, in lines such as `site-packages/NAME` and `!site-packages/NAME`. */
  omitted: string[];
  added: string[];
}

/** As in Pulumi, a lock file at or above the program's folder decides, unless the project file does. */
function findList(root: string, folder: string, toolchain: string): Pick<PythonProject, 'toolchain' | 'list'> {
  for (const tool of ['uv', 'poetry'] as const) {
    const list = [tool, 'auto'].includes(toolchain) && findUp(folder, `${tool}.lock`);
    if (list) return { toolchain: tool, list };
  }
  const inProject = foldersUp(folder).filter((each) => each.length >= root.length);
  const [requirements, pyproject] = ['requirements.txt', 'pyproject.toml'].map((name) =>
    inProject.map((each) => join(each, name)).find(existsSync),
  );
  const settings = (pyproject && readText(pyproject)) ?? '';
  const tool = toolchain === 'auto' && /^\s*\[+tool\.poetry\b/m.test(settings) ? 'poetry' : toolchain;
  if (!requirements && (tool === 'uv' || tool === 'poetry'))
    throw new UserError(`The project has no ${tool}.lock`, `Run \`${tool} lock\`, and commit that file.`);
  // A pyproject.toml may hold nothing but the settings of a linter.
  const list = requirements ?? (/^\s*\[project\]/m.test(settings) ? pyproject : findUp(root, 'requirements.txt'));
  if (list) return { toolchain: 'pip', list };
  throw new UserError(
    'The project has no requirements.txt, uv.lock or poetry.lock',
    'Write a requirements.txt that names its packages, with a line such as `pulumi>=3.0.0,<4.0.0`.',
  );
}

function readVirtualenv(folder: string): Virtualenv | undefined {
  const namesIn = (path: string): string[] => unlessAbsent(path, () => readdirSync(path)) ?? [];
  const libraries = namesIn(join(folder, 'lib')).filter((name) => /^python3\.\d\d+$|^python3\.[2-9]$/.test(name));
  // An environment that was made again in place keeps the folder of its earlier Python.
  const stated = /^version(?:_info)? *= *(3\.\d+)/m.exec(readText(join(folder, 'pyvenv.cfg')) ?? '')?.[1];
  const minor = stated ?? libraries[0]?.slice('python'.length);
  if (!minor || !isVirtualenv(folder)) return undefined;
  const site = join(folder, `lib/python${minor}/site-packages`);
  const found: Virtualenv = { folder, minor, versions: {}, commits: {} };
  for (const entry of namesIn(site)) {
    const [, name, version] = /^([^-]+)-([^-]+)\.dist-info$/.exec(entry) ?? [];
    if (!name || !version) continue;
    found.versions[canonicalName(name)] = version;
    const commit = installedCommit(readText(join(site, entry, 'direct_url.json')) ?? '');
    if (commit) found.commits[canonicalName(name)] = commit;
  }
  return found;
}

export function findProject(host: PackHost, needs: ProgramNeeds): PythonProject {
  const { files, environment } = host;
  const root = realpathSync.native(host.root);
  const settings = { files, ...readProjectFile(files), problems: new Problems() };
  const options = readPythonOptions(settings);
  const folder = join(root, readPythonProgram(settings).workload.folder);
  const { toolchain, list } = findList(root, folder, options.toolchain);
  // Without the option, Pulumi runs the Python on the PATH, which is that of the active environment.
  const active = [environment.VIRTUAL_ENV, environment.CONDA_PREFIX].flatMap((each) => each || []);
  const usual = ['.venv', 'venv'].map((name) => join(dirname(list), name));
  const candidates = options.virtualenv ? [options.virtualenv] : toolchain === 'uv' ? usual : [...active, ...usual];
  const virtualenv = candidates
    .map((each) => readVirtualenv(resolve(root, each)))
    .find((each) => each && (each.versions.pulumi || !active.includes(each.folder)));
  const isPython = (plugin: string): boolean =>
    ['yaml', 'yml'].some((ending) => /\bpython\b/.test(readText(join(plugin, `PulumiPlugin.${ending}`)) ?? ''));
  const plugins = needs.requirements
    .flatMap(({ path }) => (path === undefined || insidePath(path) === undefined ? [] : join(root, path)))
    .filter(isPython);
  const rules = [
    ...(readText(join(root, '.updraftignore')) ?? '').matchAll(/^(!?)\/?site-packages\/([\w.-]+)\/?[ \t]*$/gm),
  ];
  const named = (mark: string): string[] =>
    rules.flatMap(([, keep, name = '']) => (keep === mark ? canonicalName(name) : []));
  const pyproject = findUp(folder, 'pyproject.toml');
  return { root, folder, plugins, toolchain, list, pyproject, virtualenv, omitted: named(''), added: named('!') };
}
