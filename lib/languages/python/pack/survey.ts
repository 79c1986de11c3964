// Finds what a Python project consists of: its interpreter, its own files, and the packages that it needs.
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { holds } from '../../../bundles/paths.ts';
import { PYTHON_PACKAGE } from '../../../model/pins.ts';
import { own } from '../../../model/values.ts';
import { lockPath, readLock } from '../../project/lock-file.ts';
import type { PackHost, ProgramNeeds } from '../../roles.ts';
import { type Distribution, readDistributions, withNeeded } from './distributions.ts';
import { type Installation, install } from './install.ts';
import { chooseMinor } from './interpreter.ts';
import { Pip } from './pip.ts';
import { poetryProject } from './poetry.ts';
import { findProject, type PythonProject } from './project.ts';
import { Sources } from './sources.ts';
import { type Target, targetOf } from './target.ts';
import type { Toolchain } from './toolchain.ts';
import { uvProject } from './uv-project.ts';

export const SDK = 'pulumi';

export interface Survey {
  project: PythonProject;
  target: Target;
  installation: Installation;
  sources: Sources;
  /** The packages to send, and those of them that the code imports or that those need, nearest first. */
  packages: Distribution[];
  imported: Distribution[];
}

function toolchainOf(host: PackHost, project: PythonProject, target: Target): Toolchain {
  if (project.toolchain === 'poetry') return poetryProject(project, target, host.environment);
  return project.toolchain === 'pip' ? new Pip(host, project) : uvProject(project);
}

export async function surveyProject(host: PackHost, needs: ProgramNeeds): Promise<Survey> {
  const project = findProject(host, needs);
  const { root, folder, plugins, omitted, added } = project;
  const locked = own(await readLock(lockPath(root)), PYTHON_PACKAGE)?.version;
  const target = targetOf(host, chooseMinor(host, project, locked));
  const installation = await install(host, project, toolchainOf(host, project, target), target);
  const all = readDistributions(installation.folder).filter(({ name }) => !omitted.includes(name));

  const declared = all.filter(({ name }) => !installation.development.includes(name) || [SDK, ...added].includes(name));
  const holdsProject = ({ editable }: Distribution): boolean =>
    editable !== undefined && holds(editable.folder, folder);
  const sources = new Sources(root, {
    paths: needs.referencedPaths,
    running: [folder, ...plugins],
    roots: [
      ...all.flatMap(({ name, editable }) => (editable?.roots ?? []).map((each) => ({ folder: each, owner: name }))),
      ...installation.importRoots.map((each) => ({ folder: each, owner: basename(each) })),
    ],
    // An installed package may import an editable one.
    modules: declared.flatMap((each) => (each.editable && !holdsProject(each) ? each.name.replaceAll('-', '_') : [])),
    home: host.home,
  });

  const provides = ({ modules, editable }: Distribution, module: string): boolean =>
    modules.includes(module) ||
    (editable?.roots ?? []).some((each) => ['', '.py'].some((ending) => existsSync(join(each, module + ending))));
  // What the project's own package depends on is only what is installed.
  const isImported = (each: Distribution): boolean =>
    added.includes(each.name) || (!holdsProject(each) && [...sources.modules].some((module) => provides(each, module)));
  const imported = withNeeded(all.filter(isImported), all);
  const packages = withNeeded([...imported, ...declared], all);
  return { project, target, installation, sources, packages, imported };
}
