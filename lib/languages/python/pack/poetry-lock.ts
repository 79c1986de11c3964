// Reads a Poetry project, and picks the locked packages that the service's platform needs. A lock file of Poetry 1 says
// only what each package depends on, so the dependencies are followed from pyproject.toml.
import { dirname, join, relative } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../../model/diagnostics.ts';
import { readToml } from './files.ts';
import { markerHolds } from './markers.ts';
import { allows, allowsPython, canonicalName, compareVersions, parseRequirement } from './specifiers.ts';
import type { Target } from './target.ts';

const DetailsSchema = z.object({
  version: z.string().default(''),
  extras: z.array(z.string()).default([]),
  optional: z.boolean().default(false),
  markers: z.string().optional(),
  python: z.string().default(''),
  platform: z.string().optional(),
});
const DependenciesSchema = z
  .record(z.string(), z.union([z.string(), DetailsSchema, z.array(DetailsSchema)]))
  .default({});

const PyprojectSchema = z.object({
  project: z.object({ dependencies: z.array(z.string()).optional() }).default({}),
  'dependency-groups': z.record(z.string(), z.array(z.unknown())).default({}),
  tool: z
    .object({
      poetry: z
        .object({
          'package-mode': z.boolean().default(true),
          packages: z.array(z.object({ from: z.string().default('.') })).default([{ from: '.' }, { from: 'src' }]),
          dependencies: DependenciesSchema,
          'dev-dependencies': DependenciesSchema,
          group: z
            .record(z.string(), z.object({ optional: z.boolean().default(false), dependencies: DependenciesSchema }))
            .default({}),
        })
        .prefault({}),
    })
    .prefault({}),
});

const FilesSchema = z.array(z.object({ hash: z.string() }));
const LockedSchema = z.object({
  name: z.string().transform(canonicalName),
  version: z.string(),
  'python-versions': z.string().default(''),
  /** A table has one marker for each group. */
  markers: z.union([z.string(), z.record(z.string(), z.string())]).optional(),
  files: FilesSchema.optional(),
  dependencies: DependenciesSchema,
  extras: z.record(z.string(), z.array(z.string())).default({}),
  source: z
    .object({
      type: z.enum(['legacy', 'git', 'directory', 'file', 'url']),
      url: z.string(),
      /** The name of an index, or the branch that a commit was taken from. */
      reference: z.string().default(''),
      resolved_reference: z.string().optional(),
      subdirectory: z.string().optional(),
    })
    .optional(),
});
export type Locked = z.infer<typeof LockedSchema>;

const LockSchema = z.object({
  package: z.array(LockedSchema).default([]),
  metadata: z.object({ files: z.record(z.string(), FilesSchema).default({}) }),
});

interface Dependency extends z.infer<typeof DetailsSchema> {
  name: string;
}

export interface PoetryProject {
  packages: Locked[];
  /** The names of those that only a group of development needs. */
  development: string[];
  /** Where the project's own package is imported from. */
  importRoots: string[];
}

const fromTable = (table: z.infer<typeof DependenciesSchema>): Dependency[] =>
  Object.entries(table)
    .filter(([name]) => name !== 'python')
    .flatMap(([name, written]) =>
      [written].flat().map((each) => ({
        ...(typeof each === 'string' ? DetailsSchema.parse({ version: each }) : each),
        name: canonicalName(name),
      })),
    );

const fromList = (list: unknown[]): Dependency[] =>
  list.flatMap((text) => {
    const each = typeof text === 'string' ? parseRequirement(text) : undefined;
    return each
      ? {
          ...DetailsSchema.parse({ version: each.constraint, extras: each.extras, markers: each.marker }),
          name: each.name,
        }
      : [];
  });

/** The dependencies that count on the target, for a package that is installed with these extras. */
function applicable(all: Dependency[], target: Target, extras: string[], offered: Locked['extras']): Dependency[] {
  const wanted = Object.entries(offered).flatMap(([extra, list]) =>
    extras.includes(canonicalName(extra)) ? fromList(list) : [],
  );
  return all.filter(
    ({ name, optional, markers, python, platform }) =>
      (!optional || wanted.some((each) => each.name === name)) &&
      markerHolds(markers, target, extras) &&
      markerHolds(platform && `sys_platform == "${platform}"`, target) &&
      allowsPython(python, target.minor),
  );
}

/** Gives the packages that these dependencies reach, or the first dependency that the lock cannot meet. */
function follow(first: Dependency[], versions: Map<string, Locked[]>, target: Target): Locked[] | Dependency {
  const chosen = new Map<Locked, string[]>();
  const queue = applicable(first, target, [], {});
  for (const dependency of queue) {
    const all = versions.get(dependency.name) ?? [];
    // A package from a folder or a repository has taken the place of whatever version was asked for.
    const fitting = all.filter(
      ({ version, source }) => (source && source.type !== 'legacy') || allows(dependency.version, version),
    );
    const [best] = fitting;
    if (!best) return dependency;
    // A lock may have several versions, for different platforms. One that is ruled out may have been chosen already.
    versions.set(dependency.name, fitting);
    if (all[0] !== best && all[0] && chosen.has(all[0])) return follow(first, versions, target);
    const before = chosen.get(best);
    const extras = [...new Set([...(before ?? []), ...dependency.extras.map(canonicalName)])];
    chosen.set(best, extras);
    if (extras.length !== before?.length)
      queue.push(...applicable(fromTable(best.dependencies), target, extras, best.extras));
  }
  return [...chosen.keys()];
}

export function readPoetryProject(root: string, lockFile: string, target: Target): PoetryProject {
  const folder = dirname(lockFile);
  const {
    project,
    tool,
    'dependency-groups': groups,
  } = readToml(root, join(folder, 'pyproject.toml'), PyprojectSchema);
  const lock = readToml(root, lockFile, LockSchema);
  const files = new Map(Object.entries(lock.metadata.files).map(([name, each]) => [canonicalName(name), each]));
  const suits = ({ markers, 'python-versions': python }: Locked): boolean =>
    allowsPython(python, target.minor) && (typeof markers !== 'string' || markerHolds(markers, target));
  const versions = new Map<string, Locked[]>();
  for (const each of lock.package.toSorted(
    (left, right) => Number(suits(right)) - Number(suits(left)) || compareVersions(right.version, left.version),
  ))
    versions.set(each.name, [
      ...(versions.get(each.name) ?? []),
      { ...each, files: each.files ?? files.get(each.name) },
    ]);

  const { poetry } = tool;
  const main = project.dependencies ? fromList(project.dependencies) : fromTable(poetry.dependencies);
  const isInstalled = (group: string): boolean => !poetry.group[group]?.optional;
  const others = [
    ...fromTable(poetry['dev-dependencies']),
    ...Object.entries(poetry.group).flatMap(([name, { dependencies }]) =>
      isInstalled(name) ? fromTable(dependencies) : [],
    ),
    // Poetry locks these only since 2.2.
    ...Object.entries(groups).flatMap(([name, list]) =>
      isInstalled(name) ? fromList(list).filter((each) => versions.has(each.name)) : [],
    ),
  ];
  function reach(first: Dependency[]): Locked[] {
    const reached = follow(first, versions, target);
    if (Array.isArray(reached)) return reached;
    const asked = `${reached.name} ${reached.version}`.trim();
    throw new UserError(
      `${relative(root, lockFile)} lacks ${asked}, which the project needs`,
      'Run `poetry lock`, and commit that file.',
    );
  }
  const packages = reach([...main, ...others]);
  const needed = new Set(reach(main).map(({ name }) => name));
  return {
    packages,
    development: packages.map(({ name }) => name).filter((name) => !needed.has(name)),
    importRoots: poetry['package-mode'] ? poetry.packages.map(({ from }) => join(folder, from)) : [],
  };
}
