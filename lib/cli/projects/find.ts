// Finds the projects under a folder of a repository, their stacks of one name, and which of them a command is for.
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, relative } from 'node:path';
import { Writable } from 'node:stream';
import { directoryFiles } from '../../bundles/directory.ts';
import { holds, isInPackages } from '../../bundles/paths.ts';
import type { ProjectOutcome } from '../../display/projects.ts';
import { compareText } from '../../display/text.ts';
import { PULUMI_RUNTIMES } from '../../languages/load.ts';
import { loadProject, PROJECT_FILE_NAMES } from '../../languages/project/project.ts';
import { runtimeNamed } from '../../languages/runtimes.ts';
import { errorDiagnostic, UserError } from '../../model/diagnostics.ts';
import { formatStackName, parseStackName, type StackName } from '../../model/names.ts';
import type { CliContext } from '../context.ts';
import { Output } from '../output.ts';
import type { DeployFlags } from '../run/flags.ts';
import { ownChange, pathsUsed, sharedChange } from './footprint.ts';
import { type Difference, Repository } from './git.ts';

/** A project whose stack the command is to run. */
export interface Member extends Pick<ProjectOutcome, 'folder' | 'because'> {
  stack: string;
  context: CliContext;
  flags: DeployFlags;
}

export interface Found {
  members: Member[];
  /** The projects for which there will be no run. */
  settled: ProjectOutcome[];
  /** The stacks that each stack read when it was last deployed. The unchanged projects are here too. */
  reads: Map<string, Set<string>>;
}

function stackArgument({ options: { stack } }: CliContext): string {
  if (stack !== undefined && stack.split('/').length <= 2) return stack;
  throw new UserError(
    '--all and --changed-since need --stack, with a name that the projects share',
    'Write it as STACK or ORG/STACK, as in --stack prod.',
  );
}

/** What a packer remarks on a project is shown when that project runs, and not for one that is only looked at. */
async function silenced(context: CliContext): Promise<CliContext> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() }) as NodeJS.WriteStream;
  return Object.assign(await context.with({}), { output: new Output(nowhere, nowhere, context.env) });
}

class Search {
  readonly found: Found = { members: [], settled: [], reads: new Map() };
  /** The folder of each project, by the name of its stack. */
  readonly #folders = new Map<string, string[]>();
  readonly #context: CliContext;
  readonly #flags: DeployFlags;
  readonly #top: string;
  readonly #roots: Set<string>;
  readonly #difference: Difference | undefined;

  constructor(context: CliContext, flags: DeployFlags, top: string, roots: Set<string>, difference?: Difference) {
    this.#context = context;
    this.#flags = flags;
    this.#top = top;
    this.#roots = roots;
    this.#difference = difference;
  }

  async #stackOf(project: string): Promise<StackName> {
    const { defaultOrg: org } = (await this.#context.client()).info;
    return parseStackName(stackArgument(this.#context), { org, project });
  }

  #folderOf(root: string): string {
    return relative(this.#top, root) || '.';
  }

  async add(root: string): Promise<void> {
    const [difference, folder] = [this.#difference, this.#folderOf(root)];
    const named = { org: '', project: '', stack: stackArgument(this.#context).replace(/.*\//, '') };
    let change = difference && ownChange(root, this.#roots, named, difference.paths);
    let stack: string | undefined;
    try {
      const context = await this.#context.with({ cwd: root });
      const { project } = await context.project();
      const name = await this.#stackOf(project.name);
      stack = formatStackName(name);
      const info = await (await context.client()).findStack(name);
      this.#folders.set(stack, [...(this.#folders.get(stack) ?? []), folder]);
      if (!info) {
        const status = difference?.added.has(`${root}/${project.file}`) ? 'new' : 'no-stack';
        if (change || !difference) this.found.settled.push({ folder, stack, status, diagnostics: [] });
        return;
      }
      const { upstreams } = await (await context.client()).call('listTriggers', { stack: name });
      this.found.reads.set(stack, new Set(upstreams.map((each) => each.stack)));
      if (PULUMI_RUNTIMES.includes(project.runtime)) {
        if (change || !difference) this.found.settled.push({ folder, stack, status: 'unsupported', diagnostics: [] });
        return;
      }
      const flags = runtimeNamed(project.runtime).gatherer ? this.#flags : { ...this.#flags, variables: undefined };
      if (difference?.paths.length)
        change ??= sharedChange(root, await pathsUsed(await silenced(context), name, flags), difference);
      if (difference && !change) return;
      this.found.members.push({ folder, stack, context, flags, because: change && relative(this.#top, change) });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      // A repository may hold a template or a fixture that is no project. It matters only to whoever changes it.
      if (stack === undefined && difference && !change) return;
      const unsure = errorDiagnostic('Cannot tell whether the branch has changed this project');
      const diagnostics = [...(difference && !change ? [unsure] : []), ...error.diagnostics];
      this.found.settled.push({ folder, stack, status: 'failed', diagnostics });
    }
  }

  /** Call this once every project has been added, since one may only have moved. */
  async addDeleted(path: string, bytes: Buffer): Promise<void> {
    const files = {
      ...directoryFiles(this.#top),
      read: (name: string) => (name === basename(path) ? bytes : undefined),
    };
    try {
      const name = await this.#stackOf(loadProject(files).name);
      const stack = formatStackName(name);
      if (this.#folders.has(stack)) return;
      const left = (await (await this.#context.client()).findStack(name))?.state?.resourceCount ?? 0;
      this.found.settled.push({
        folder: this.#folderOf(dirname(path)),
        stack,
        status: 'deleted',
        left,
        diagnostics: [],
      });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.found.settled.push({ folder: this.#folderOf(dirname(path)), status: 'deleted', diagnostics: [] });
    }
  }

  /** Two programs on one stack would each delete the other's resources. */
  refuseTwins(): void {
    this.found.members = this.found.members.filter(({ folder, stack }) => {
      const folders = this.#folders.get(stack) ?? [];
      if (folders.length === 1) return true;
      const problem = errorDiagnostic(`${folders.join(' and ')} hold projects of one name`, 'Rename one of them.');
      this.found.settled.push({ folder, stack, status: 'failed', diagnostics: [problem] });
      return false;
    });
  }
}

export async function findProjects(context: CliContext, flags: DeployFlags): Promise<Found> {
  stackArgument(context);
  if (!existsSync(context.cwd)) throw new UserError(`${context.cwd} is not a folder`);
  const [here, repository] = [realpathSync.native(context.cwd), await Repository.around(context.cwd)];
  const difference = flags.changedSince === undefined ? undefined : await repository.changesSince(flags.changedSince);
  const isWanted = (path: string): boolean => holds(here, path) && !isInPackages(relative(here, path));
  const files = (await repository.filesNamed(PROJECT_FILE_NAMES)).filter((path) => isWanted(path) && existsSync(path));
  const roots = new Set(files.map((path) => dirname(path)).sort(compareText));
  const isProjectFile = (path: string): boolean => PROJECT_FILE_NAMES.some((name) => name === basename(path));
  const gone = [...(difference?.deleted ?? [])].filter((path) => isProjectFile(path) && isWanted(path));
  if (roots.size + gone.length === 0) throw new UserError(`There is no Pulumi.yaml in ${here} or any folder under it`);

  const search = new Search(context, flags, repository.top, roots, difference);
  for (const root of roots) await search.add(root);
  if (difference) for (const path of gone) await search.addDeleted(path, await repository.read(difference.base, path));
  search.refuseTwins();
  return search.found;
}
