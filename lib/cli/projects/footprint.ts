// Decides whether a branch has changed a project. Which files a project uses outside its folder is asked of the gatherer
// or the packer that would send them.
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { unlessAbsent } from '../../bundles/directory.ts';
import { holds, isStackFile } from '../../bundles/paths.ts';
import { loadProgram } from '../../languages/load.ts';
import { stackFilePaths } from '../../languages/project/stack-file.ts';
import { runtimeNamed } from '../../languages/runtimes.ts';
import { UserError } from '../../model/diagnostics.ts';
import type { StackName } from '../../model/names.ts';
import type { CliContext } from '../context.ts';
import type { RunFlags } from '../run/flags.ts';
import { gatherProject } from '../run/gather.ts';
import { packHost } from '../run/prepare.ts';
import type { Difference } from './git.ts';

/** The first of the folders above a path that passes the test. */
function nearestAbove(path: string, test: (folder: string) => boolean): string | undefined {
  for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder))
    if (test(folder)) return folder;
  return undefined;
}

/** Any file in the project's folder counts, but for those of other stacks and of the projects that lie inside it. */
export function ownChange(root: string, roots: Set<string>, { stack }: StackName, paths: string[]): string | undefined {
  const isOfOtherStack = (name: string): boolean =>
    isStackFile(name) && name.replace(/\.\w+$/, '') !== `Pulumi.${stack}`;
  return paths.find(
    (path) => nearestAbove(path, (folder) => roots.has(folder)) === root && !isOfOtherStack(basename(path)),
  );
}

/** Throws a UserError if the program is too broken to tell. */
export async function pathsUsed(context: CliContext, stack: StackName, flags: RunFlags): Promise<string[]> {
  const here = await context.project();
  const gathered = await gatherProject(context, stack, flags, { inherits: true });
  if (gathered?.errors.length) throw new UserError(gathered.errors);
  const program = loadProgram(gathered?.files ?? here.files);
  const { packer } = runtimeNamed(here.project.runtime);
  const packed = await packer?.pathsUsed(await packHost(context, flags.frozenLockfile ? 'frozen' : 'use'), program);
  const named = program.referencedPaths.map((path) => `${here.root}/${path}`);
  const paths = [
    ...stackFilePaths({ ...here, stack }),
    ...named,
    ...(gathered?.pathsUsed(program.referencedPaths) ?? []),
    ...(packed ?? []),
  ];
  // git names a link and its target apart, and a change to either counts.
  return paths.flatMap((path) => [path, unlessAbsent(path, () => realpathSync.native(path)) ?? path]);
}

/** The first changed path that the project at `root` uses, or may have used until it was deleted. */
export function sharedChange(root: string, used: string[], { paths, deleted }: Difference): string | undefined {
  // A submodule, or a link to a folder, changes as one path.
  const reached = new Set(used);
  for (const path of reached) reached.add(dirname(path));
  const homes = new Set([...used, ...used.map((path) => dirname(path))].filter((folder) => !holds(folder, root)));
  return paths.find(
    (path) => reached.has(path) || (deleted.has(path) && homes.has(nearestAbove(path, existsSync) ?? '')),
  );
}
