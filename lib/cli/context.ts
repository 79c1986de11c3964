// The context that every command is given. The service, the project and the stack are each looked up on first use, so a
// command that does not need them pays nothing for them.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Client } from '../client/client.ts';
import type { Project } from '../languages/project/project.ts';
import { UserError } from '../model/diagnostics.ts';
import { formatStackName, isSameStack, parseStackName, type StackName } from '../model/names.ts';
import type { ProjectFiles } from '../model/program.ts';
import { chooseEndpoint, isLoopback } from './endpoint.ts';
import { clearSelection, readSelection, selectionFile, writeSelection } from './home.ts';
import { flagOf } from './options.ts';
import { Output } from './output.ts';

/** The options that every command takes. A command must not declare them again. */
export interface GlobalOptions {
  cwd?: string;
  stack?: string;
  nonInteractive?: boolean;
}

export interface CurrentProject {
  /** The folder that holds the project file. */
  root: string;
  files: ProjectFiles;
  project: Project;
}

export type ImportFile = (path: string) => Promise<unknown>;

export class CliContext {
  readonly env = process.env;
  readonly stdin = process.stdin;
  output = new Output(process.stdout, process.stderr, process.env);
  /** The folder UPDRAFT_HOME, which may not exist yet. */
  readonly home = resolve(process.env.UPDRAFT_HOME || join(homedir(), '.updraft'));
  /** The arguments as `readCommandLine` rewrote them, in which each switch that is on has its long name. */
  args: string[] = [];
  options: GlobalOptions = {};
  /** A command that has already reported its failure sets this. Any other command fails by throwing a UserError. */
  exitCode = 0;
  /** Set once `client` has answered. */
  connected?: Client;
  /** Set by `becomeEntryPoint`. */
  nextEntryPoint?: string;
  #connection?: Promise<Client>;
  #search?: Promise<CurrentProject | undefined>;
  readonly #distDir: string;
  readonly #importFile?: ImportFile;

  /** `importFile` comes from the launcher, since code that runs from V8's cache cannot import an ES module. */
  constructor(distDir: string, importFile?: ImportFile) {
    this.#distDir = distDir;
    this.#importFile = importFile;
  }

  /** Where the command acts: `--cwd`, or else the working directory. Paths in arguments start here. */
  get cwd(): string {
    return resolve(this.options.cwd ?? '.');
  }

  /** Whether there is a person to ask. */
  get interactive(): boolean {
    return this.stdin.isTTY === true && this.output.stderr.isTTY === true && !this.options.nonInteractive;
  }

  /** The path of another built entry point, such as `local/serve.js`. */
  entryPoint(path: string): string {
    return join(this.#distDir, path);
  }

  /** Imports another built entry point, and returns its exports. */
  async load<Exports>(path: string): Promise<Exports> {
    if (!this.#importFile) throw new Error(`${path} can be loaded only by the updraft command`);
    return (await this.#importFile(this.entryPoint(path))) as Exports;
  }

  /**
   * Makes the launcher run another entry point in this same process, with these flags, once the command has returned.
   * The launcher must do the import, because code that runs from V8's cache cannot import an ES module.
   */
  becomeEntryPoint(path: string, flags: Record<string, string | string[] | number | boolean>): void {
    const args = Object.entries(flags).flatMap(([key, values]) =>
      [values].flat().map((value) => (value === true ? flagOf(key) : `${flagOf(key)}=${value}`)),
    );
    this.nextEntryPoint = this.entryPoint(path);
    process.argv = [process.execPath, this.nextEntryPoint, ...args];
  }

  /** Like the global `fetch`, but honours HTTPS_PROXY and the related variables. */
  readonly fetch: typeof fetch = async (input, init) =>
    (await import('../client/http.ts')).proxyAwareFetch(input, init);

  client(): Promise<Client> {
    this.#connection ??= Promise.all([import('../client/client.ts'), chooseEndpoint(this)]).then(
      async ([{ Client }, endpoint]) => {
        this.connected = await Client.connect({ ...endpoint, onBusy: (notice) => this.output.note(notice) });
        return this.connected;
      },
    );
    return this.#connection;
  }

  /** A context for another folder or stack, which shares this one's output and its connection to the service. */
  async with(options: GlobalOptions): Promise<CliContext> {
    const other = new CliContext(this.#distDir, this.#importFile);
    other.connected = await this.client();
    other.#connection = this.#connection;
    return Object.assign(other, { output: this.output, args: this.args, options: { ...this.options, ...options } });
  }

  findProject(): Promise<CurrentProject | undefined> {
    this.#search ??= findProjectFrom(this.cwd);
    return this.#search;
  }

  /** Makes the next look-up find a project file that has just been written or removed. */
  forgetProject(): void {
    this.#search = undefined;
  }

  async project(): Promise<CurrentProject> {
    const found = await this.findProject();
    if (found) return found;
    if (holdsHcl(this.cwd)) {
      const remedy =
        'Run `updraft stack init NAME` here. It adds a Pulumi.yaml of two lines, and changes nothing else.';
      throw new UserError(`${this.cwd} has .tf files, but is not a project yet`, remedy);
    }
    throw new UserError(
      `There is no Pulumi.yaml in ${this.cwd} or any folder above it`,
      'Start a project with `updraft new`, or name its folder with --cwd.',
    );
  }

  /**
   * Completes a stack's name with the default org and the current project. A name with all three parts needs no
   * project.
   */
  async stackNamed(text: string): Promise<StackName> {
    const project = text.split('/').length > 2 ? undefined : (await this.project()).project.name;
    return parseStackName(text, { org: (await this.client()).info.defaultOrg, project });
  }

  /** The stack that a command's argument names. If `--stack` is given too, it must name the same stack. */
  async stackArgument(text: string): Promise<StackName> {
    const [named, flagged] = [await this.stackNamed(text), this.options.stack];
    if (flagged === undefined || isSameStack(named, await this.stackNamed(flagged))) return named;
    throw new UserError(`Both ${text} and --stack ${flagged} name a stack`, 'Give only the one that you mean.');
  }

  /** The stack that `--stack` names, or else the selected one. This does not check that the stack exists. */
  async stack(): Promise<StackName> {
    if (this.options.stack !== undefined) return this.stackNamed(this.options.stack);
    const { project } = await this.project();
    const selected = await this.selectedStack();
    if (selected?.project === project.name) return selected;
    throw new UserError(
      selected
        ? `The selected stack ${formatStackName(selected)} is not of project ${project.name}`
        : 'No stack is selected',
      'Create one with `updraft stack init NAME`, choose one with `updraft stack select NAME`, or pass --stack.',
    );
  }

  async selectedStack(): Promise<StackName | undefined> {
    return readSelection(await this.#selectionFile());
  }

  async selectStack(name: StackName): Promise<void> {
    writeSelection(await this.#selectionFile(), name);
  }

  async clearSelection(): Promise<void> {
    clearSelection(await this.#selectionFile());
  }

  async #selectionFile(): Promise<string> {
    const [{ root }, { url }] = [await this.project(), await this.client()];
    // Local mode may start again on another port, so its URL cannot identify it.
    return selectionFile(this.home, root, isLoopback(url) ? 'local' : url);
  }
}

export function holdsHcl(folder: string): boolean {
  try {
    return readdirSync(folder).some((name) => /^[^.].*\.(tf|tofu)(\.json)?$/.test(name));
  } catch {
    return false;
  }
}

async function findProjectFrom(start: string): Promise<CurrentProject | undefined> {
  if (!statSync(start, { throwIfNoEntry: false })?.isDirectory()) throw new UserError(`${start} is not a folder`);
  const [{ PROJECT_FILE_NAMES, loadProject }, { directoryFiles }] = await Promise.all([
    import('../languages/project/project.ts'),
    import('../bundles/directory.ts'),
  ]);
  for (let root = start; ; root = dirname(root)) {
    if (PROJECT_FILE_NAMES.some((name) => existsSync(join(root, name)))) {
      const files = directoryFiles(root);
      return { root, files, project: loadProject(files) };
    }
    // A folder of .tf files is a root module of its own. To deploy a project above it would be a surprise.
    if (root === dirname(root) || (root === start && holdsHcl(root))) return undefined;
  }
}
