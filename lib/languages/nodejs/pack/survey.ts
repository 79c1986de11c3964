// Finds what a Node.js project consists of on the user's machine: its own files, and the packages that its program and
// its plugins need.

import { existsSync, realpathSync } from 'node:fs';
import { join, posix } from 'node:path';
import { reading } from '../../../bundles/directory.ts';
import { readPatterns } from '../../../bundles/ignored.ts';
import type { PackedFile } from '../../../bundles/pack.ts';
import { foldersUp, insidePath } from '../../../bundles/paths.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { Problems } from '../../project/places.ts';
import { readProjectFile } from '../../project/project.ts';
import type { PackHost, ProgramNeeds } from '../../roles.ts';
import { readNodeProgram } from '../workload.ts';
import { Mappings } from './mapped.ts';
import { nodePlatform } from './native.ts';
import { packageNameIn, readPackageFile, SDK } from './package-file.ts';
import { type Package, Packages } from './packages.ts';
import { Sources } from './sources.ts';
import { gatherTsconfig } from './tsconfig.ts';

export interface Survey {
  root: string;
  sources: Sources;
  /** The files that are sent in place of those on disk, or beside them. */
  made: PackedFile[];
  /** The absolute paths of the tsconfig and of all that it extends. */
  tsconfigs: string[];
  mappings: Mappings;
  finder: Packages;
  /** All the packages that are needed, nearest first. The first is the project's root. */
  packages: Package[];
  /** Those of them that the code imports, directly or not. Only these ask for plugins. */
  loaded: Package[];
  /** The package that the program is part of. */
  program: Package;
}

const COMPILERS = ['typescript', 'ts-node'];

export function surveyProject(host: PackHost, needs: ProgramNeeds): Survey {
  const { files, platform, home } = host;
  const root = realpathSync.native(host.root);
  const { project, root: node } = readProjectFile(files);
  const { workload } = readNodeProgram({ files, project, root: node, problems: new Problems() });
  const plugins = needs.requirements.flatMap(({ path }) => (path === undefined ? [] : (insidePath(path) ?? [])));
  const preloaded = workload.nodeArguments.map((word) => word.replace(/^-[^=]*=?/, ''));
  const envFiles = [...workload.nodeArguments.join('\n').matchAll(/^--env-file[\w-]*[=\n](.+)$/gm)].map(
    ([, file = '']) => file,
  );
  const modules = [workload.entry, readPackageFile(join(root, workload.folder)).main ?? '.'];
  const sources = new Sources(root, {
    paths: [project.file, ...needs.referencedPaths, ...envFiles.map((each) => posix.join(workload.folder, each))],
    modules: [...modules, ...preloaded.filter((word) => word.startsWith('.'))].map((each) =>
      posix.join(workload.folder, each),
    ),
    running: [workload.folder, ...plugins],
    workingFolder: workload.folder,
    home,
  });
  const tsconfigPath = posix.join(workload.folder, workload.tsconfig ?? 'tsconfig.json');
  const tsconfig = gatherTsconfig(root, tsconfigPath);
  const mappings = new Mappings(root, tsconfigPath);

  const rules = readPackageRules(root);
  const finder = new Packages(root, nodePlatform(platform), rules.omitted);
  const packageOf = (folder: string): Package => finder.own(sources.packageFolderOf(posix.join(folder, '-')));
  const [top, program, running] = [finder.own(''), packageOf(workload.folder), plugins.map(packageOf)];
  const importers = [...sources.imports].map(([folder, names]) => [finder.own(folder), names] as const);
  for (const each of [program, ...running]) finder.linkDeclared(each);
  for (const [each, names] of importers) finder.link(each, names, each.file.optionalDependencies);
  const named = [...tsconfig.packages, ...preloaded.flatMap((word) => packageNameIn(word) ?? []), ...rules.added];
  finder.link(program, [SDK, ...(workload.typescript ? COMPILERS : []), ...named]);
  // The service starts the program with the SDK at the root, which must be the copy that the program loads.
  const sdk = program.needs.get(SDK);
  if (sdk) top.needs.set(SDK, sdk);
  const starts = [top, program, ...running, ...importers.map(([each]) => each)];
  mappings.follow(finder, sources);
  let packages: Package[];
  do packages = finder.reach([...starts, ...mappings.libraries]);
  while (packages.filter((each) => each.sources && mappings.follow(finder, each.sources, each)).length > 0);

  const imported = importers.flatMap(([each, names]) => needsNamed(each, names));
  const plugged = running.flatMap(({ needs }) => [...needs.values()]);
  const loaded = loadedFrom([...imported, ...needsNamed(program, named), ...plugged, ...mappings.libraries]);
  return {
    root,
    sources,
    made: [...mappings.pointedAtBundle(tsconfig.files), ...mappings.moduleTypes()],
    tsconfigs: tsconfig.locations,
    mappings,
    finder,
    packages,
    loaded: sources.hasComputedImport ? packages : packages.filter((each) => each.kind === 'own' || loaded.has(each)),
    program,
  };
}

const needsNamed = ({ needs }: Package, names: Iterable<string>): Package[] =>
  [...names].flatMap((name) => needs.get(name) ?? []);

/** The SDK of a component plugin names the packages whose resources the plugin makes, though it may not import them. */
function loadedFrom(imported: Package[]): Set<Package> {
  const loaded = new Set(imported);
  for (const each of loaded) {
    const { sources, file, needs } = each;
    const isSearched = sources && !sources.hasComputedImport && !file.pulumi;
    const names = isSearched ? [...sources.imports.values()].flatMap((set) => [...set]) : needs.keys();
    for (const next of needsNamed(each, names)) loaded.add(next);
  }
  return loaded;
}

const INSTALLERS = { 'pnpm-lock.yaml': 'pnpm', 'pnpm-workspace.yaml': 'pnpm', 'yarn.lock': 'yarn', 'bun.lock': 'bun' };

const isAbove = (folder: string, name: string): boolean =>
  foldersUp(folder).some((each) => existsSync(join(each, name)));

export function installerOf({ folder }: Package): string {
  return Object.entries(INSTALLERS).find(([file]) => isAbove(folder, file))?.[1] ?? 'npm';
}

export function requireSdk({ program }: Survey): void {
  if (program.needs.has(SDK)) return;
  if (['.pnp.cjs', '.pnp.js'].some((name) => isAbove(program.folder, name))) {
    throw new UserError(
      "This project uses Yarn's Plug'n'Play, and the service needs packages in node_modules",
      'Run `yarn config set nodeLinker node-modules`, then `yarn install`.',
    );
  }
  const installer = installerOf(program);
  const isNew = !existsSync(join(program.folder, 'node_modules')) || program.file.dependencies.includes(SDK);
  const command = isNew && existsSync(join(program.folder, 'package.json')) ? 'install' : `add ${SDK}`;
  throw new UserError(
    `${SDK} is not installed in this project`,
    `Run \`${installer} ${command}\` in ${program.folder}. The service installs nothing: it gets your packages from here.`,
  );
}

// What .updraftignore says about packages, in lines such as `node_modules/NAME` and `!node_modules/NAME`.

interface PackageRules {
  /** Each entry is the name of a package, or its name followed by a path inside it. */
  omitted: Set<string>;
  added: string[];
}

function readPackageRules(root: string): PackageRules {
  const file = join(root, '.updraftignore');
  const text = existsSync(file) ? reading(file, () => readPatterns(file)) : '';
  const lines = [...text.matchAll(/^(!?)\/?node_modules\/(\S+?)\/?[ \t]*$/gm)];
  return {
    omitted: new Set(lines.flatMap(([, keep, path = '']) => (keep ? [] : path))),
    added: lines.flatMap(([, keep, path = '']) => (keep && packageNameIn(path)) || []),
  };
}
