// The host gives a worker its providers. For a pin it finds the plugin and checks its hash (binaries.ts), unpacks the
// project (bundles.ts), starts a process, and keeps that process for later tickets (processes.ts).

import { realpathSync } from 'node:fs';
import { chmod } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, posix, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { placeAsset } from '../../bundles/assets.ts';
import type { Command, Workplace } from '../../bundles/left-out.ts';
import { removeTree } from '../../disk/folders.ts';
import { sha256Of } from '../../encoding/hashes.ts';
import { DEFER_INVOKES_ARGUMENT } from '../../languages/nodejs/deferred-invokes.ts';
import { UNKNOWN_OUTPUTS_ARGUMENT } from '../../languages/nodejs/unknown-outputs.ts';
import { GUARD_OUTPUTS_ARGUMENT } from '../../languages/nodejs/withheld-outputs.ts';
import { UserError } from '../../model/diagnostics.ts';
import { isTerraformPackage } from '../../model/names.ts';
import { DYNAMIC_PACKAGE, isDynamicPackage, PYTHON_PACKAGE, pluginOfPin } from '../../model/pins.ts';
import type { PluginLaunch, YamlSource } from '../../model/provider.ts';
import type { PackageDescription, WantedTypes } from '../../model/schemas.ts';
import { containsUnknown, type ValueMap } from '../../model/values.ts';
import { type EntryPoint, entryPointIn, MANIFESTS } from '../../plugins/entry-point.ts';
import { startPlugin } from '../../providers/launch.ts';
import type { Collected, PluginContext, ProjectContext, ProviderHost, ProviderLease } from '../../providers/plugin.ts';
import { sdkCommand } from '../../providers/pulumi/node-sdk.ts';
import { schemaEntries } from '../../providers/pulumi/schema.ts';
import { checkHandedPaths } from '../../runs/steps/handed-paths.ts';
import { Binaries, labelOf, pinnedHash } from './binaries.ts';
import { Bundles, copyNames } from './bundles.ts';
import { RoleSession } from './credentials.ts';
import { describeTypes } from './describe.ts';
import { Downloads, type Open, openLink } from './downloads.ts';
import { pluginEnvironment } from './environment.ts';
import { guardFileOf } from './file-guard.ts';
import { makeFolders, type WorkerFolders } from './folders.ts';
import { Processes, type RunningPlugin } from './processes.ts';
import { Pythons, pythonElsewhere } from './pythons.ts';
import { type SchemaPlace, Schemas, type StoredSchema, schemaFolder } from './schemas.ts';

export interface HostOptions {
  schemas: SchemaPlace;
  platform: string;
  environment: NodeJS.ProcessEnv;
  openLink?: Open;
}

/** A host that can also prepare a place for a user's program or command to run in. */
export interface ProjectHost extends ProviderHost {
  workplace(context: ProjectContext): Promise<Workplace>;
  /** Like `describe`, but it leaves the plugin itself where it is, if its schema has been stored. */
  typesOf(context: PluginContext, wanted: WantedTypes): Promise<Omit<PackageDescription, 'origin'>>;
}

type Located = EntryPoint & Pick<PackageDescription, 'origin'>;

export type OwnHost = ProjectHost & { close(): Promise<void> };

/** A host serves one tenant. It touches the disk only when it is first used, and tries again on the next use if that fails. */
export function createProviderHost(options: HostOptions): OwnHost {
  let opened: Promise<Host> | undefined;
  function host(): Promise<Host> {
    opened ??= makeFolders(options.environment.TMPDIR || tmpdir()).then(
      (folders) => new Host(options, folders),
      (error: unknown) => {
        opened = undefined;
        throw error;
      },
    );
    return opened;
  }
  return {
    describe: async (context, wanted) => (await host()).describe(context, wanted),
    typesOf: async (context, wanted) => (await host()).typesOf(context, wanted),
    acquire: async (context, config) => (await host()).acquire(context, config),
    updateCopy: async (context) => (await host()).updateCopy(context),
    collectWritten: async (context, paths) => (await host()).collectWritten(context, paths),
    workplace: async (context) => (await host()).workplace(context),
    async close() {
      const closing = opened;
      opened = undefined;
      await (await closing)?.close();
    },
  };
}

/**
 * Two tickets may use the same process only if their keys are equal. The hash of the configuration comes last, so the
 * key of an unconfigured process is a prefix of the keys that it can have once it is configured. A role session is
 * named after one run, so a process with a role serves only that run. So does one in a run's own copy of the project.
 */
function processKey(context: PluginContext, config?: ValueMap): string {
  const { pin, interpreter, environment, role, runId } = context;
  const surroundings = sha256Of(
    JSON.stringify([pin, interpreter, copyNames(context), environment, role && [role.arn, runId]]),
  );
  return config ? surroundings + sha256Of(JSON.stringify(config)) : surroundings;
}

/** Messages name the files of the project's own plugin from the project's root. */
function yamlSourceOf({ file, origin }: Located, { directory }: Workplace): YamlSource {
  const folder = dirname(file);
  return origin === 'bundle'
    ? { directory, folder: relative(directory, folder) || '.' }
    : { directory: folder, folder: '.' };
}

class Host implements ProjectHost {
  readonly #processes = new Processes();
  /**
   * For each process that is running or starting, the names of the bundle copies and the plugin that it needs on disk.
   */
  readonly #filesInUse = new Set<string[]>();
  readonly #binaries: Binaries;
  readonly #bundles: Bundles;
  readonly #pythons: Pythons;
  readonly #schemas: Schemas;
  readonly #options: HostOptions;
  readonly #folders: WorkerFolders;

  constructor(options: HostOptions, folders: WorkerFolders) {
    this.#options = options;
    this.#folders = folders;
    const { environment } = options;
    const downloads = new Downloads(options.openLink ?? openLink);
    const inUse = (sha256: string): boolean => [...this.#filesInUse].some((hashes) => hashes.includes(sha256));
    this.#binaries = new Binaries({ downloads, folders, inUse, layers: environment.UPDRAFT_LAYERS_DIR || '/opt' });
    this.#bundles = new Bundles(downloads, folders.own, inUse);
    this.#pythons = new Pythons({
      binaries: this.#binaries,
      bundles: this.#bundles,
      folders,
      platform: options.platform,
    });
    this.#schemas = new Schemas(options.schemas);
  }

  async describe(context: PluginContext, wanted: WantedTypes): Promise<PackageDescription> {
    // A cold worker reads the stored schema while it fetches the plugin. If both fail, the plugin's fault says more.
    const described = this.typesOf(context, wanted);
    const located = this.#locate(context);
    await Promise.allSettled([described, located]);
    return { origin: (await located).origin, ...(await described) };
  }

  async typesOf(context: PluginContext, wanted: WantedTypes): Promise<Omit<PackageDescription, 'origin'>> {
    return describeTypes(context.pin, await this.#schemaOf(context), wanted);
  }

  /**
   * Lends a provider with this configuration. The best choice is an idle process that already has it, the next is an
   * idle process that has none, and the last is a new process. Without `config` the provider is good only for checking
   * a configuration.
   */
  async acquire(context: PluginContext, config?: ValueMap): Promise<ProviderLease> {
    await this.#schemaOf(context);
    const key = config ? processKey(context, config) : this.#keyForChecking(context);
    const configured = this.#processes.take(key);
    const running = configured ?? this.#processes.take(processKey(context)) ?? (await this.#start(context));
    try {
      if (context.role) await running.role?.follow(context.role);
      if (config && !configured) {
        // The configuration may name a file that was written after the process had started.
        if (context.written) await this.updateCopy(context);
        checkHandedPaths(running.leftOut, [config, context.environment], { settings: true });
        await running.plugin.configure(config);
      }
    } catch (error) {
      await this.#processes.end(running);
      throw error;
    }
    // A configuration with unknown values serves only one plan, so its process is not kept.
    return this.#processes.lend(running, config && containsUnknown(config) ? undefined : key);
  }

  async updateCopy(context: ProjectContext): Promise<void> {
    await this.#bundles.copy(context);
  }

  async collectWritten(context: ProjectContext, paths: string[] | 'anywhere'): Promise<Collected> {
    const { written } = context;
    return (written && (await (await this.#bundles.copy(context)).own?.collect(paths, written))) ?? {};
  }

  /**
   * Prepares what a process needs to run in the project: the project's copy, the role's credentials and the
   * environment. The copy stays on disk until `close` is called, and so do the plugins whose hashes are in `alsoInUse`.
   */
  async workplace(context: ProjectContext, ...alsoInUse: string[]): Promise<Workplace & { role?: RoleSession }> {
    const names = [...copyNames(context), ...alsoInUse];
    if (context.interpreter) names.push(pinnedHash(context.interpreter, this.#options.platform));
    let role: RoleSession | undefined;
    const close = async (): Promise<void> => {
      this.#filesInUse.delete(names);
      await role?.close();
    };
    this.#filesInUse.add(names);
    try {
      if (context.role) role = await RoleSession.open(context.role, this.#folders.own);
      const { top, directory, hashes, leftOut } = await this.#bundles.copy(context);
      const environment = pluginEnvironment({
        worker: this.#options.environment,
        folders: this.#folders,
        stack: context.environment,
        roleConfig: role?.configFile,
      });
      const isBundled = (path: string, sha256: string): boolean =>
        hashes.get(relative(directory, realpathSync(join(directory, path)))) === sha256;
      const guard = `--import=${pathToFileURL(guardFileOf(directory))}`;
      return {
        top,
        directory,
        environment,
        role,
        close,
        isBundled,
        leftOut,
        guard,
        python: () => this.#pythons.launcher(context, environment),
      };
    } catch (error) {
      await close();
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.#processes.endAll();
    await removeTree(this.#folders.own);
  }

  /**
   * The key of a process that can check a configuration. A Terraform provider gives the same answer whether or not it
   * has been configured, and a big provider is slow to start, so any idle process of that plugin will do.
   */
  #keyForChecking(context: PluginContext): string {
    const bare = processKey(context);
    if (!isTerraformPackage(context.pin.package)) return bare;
    return this.#processes.idleKeys().find((key) => key.startsWith(bare)) ?? bare;
  }

  #schemaOf(context: PluginContext): Promise<StoredSchema> {
    const { pin } = context;
    return this.#schemas.get(schemaFolder(pin, context, this.#hashOf(context)), async () => {
      if (isDynamicPackage(pin.package)) return schemaEntries(pin.package, '');
      // A schema needs no role, so it can be fetched even where the role cannot be assumed.
      const running = await this.#start({ ...context, role: undefined });
      const lease = this.#processes.lend(running, context.role ? undefined : processKey(context));
      try {
        const entries = await running.plugin.fetchSchema();
        // The process is kept for the steps that follow, unless they need one with a role.
        lease.release();
        return entries;
      } catch (error) {
        await lease.kill();
        throw error;
      }
    });
  }

  #hashOf({ pin, bundle }: PluginContext): string {
    return pin.artifact.kind === 'bundle' ? bundle : pinnedHash(pin, this.#options.platform);
  }

  /** Finds the file to execute, in a plugin from the store or in a plugin that is part of the project. */
  async #locate(context: PluginContext): Promise<Located> {
    const { pin } = context;
    if (pin.artifact.kind === 'store') {
      const { origin, content } = await this.#binaries.verified(pin, this.#hashOf(context), context.links);
      const [only, second] = content.files;
      if (pin.package === PYTHON_PACKAGE) return { origin, file: content.directory, runtime: 'python' };
      if (only && !second && !MANIFESTS.includes(only)) return { origin, file: join(content.directory, only) };
      const entry = await entryPointIn(content.directory, pluginOfPin(pin).name, `the plugin ${labelOf(pin)}`);
      if (entry.runtime !== 'python') return { origin, ...entry };
      throw pythonElsewhere(pin);
    }
    const path = posix.normalize(pin.artifact.path);
    const label = `the project's plugin ${pin.package} (${path})`;
    if (posix.isAbsolute(path) || path.split('/')[0] === '..') {
      throw new UserError(`The folder of ${label} is outside the project`, 'Move it into the project.');
    }
    const { directory } = await this.#bundles.copy(context);
    if (pin.package === DYNAMIC_PACKAGE)
      return { origin: 'bundle', file: sdkCommand(directory, 'dynamic-provider'), runtime: 'nodejs' };
    const entry = await entryPointIn(join(directory, path), pluginOfPin(pin).name, label);
    if (entry.runtime === 'python' && !context.interpreter) throw pythonElsewhere(pin);
    // Some checkouts and file systems lose the executable bit.
    if (!entry.runtime) await chmod(entry.file, 0o755);
    return { origin: 'bundle', ...entry };
  }

  async #start(context: PluginContext): Promise<RunningPlugin> {
    const place = await this.workplace(context, this.#hashOf(context));
    try {
      const entry = await this.#locate(context);
      const plugin =
        entry.runtime === 'yaml'
          ? (await import('./yaml-plugin.ts')).yamlPlugin(yamlSourceOf(entry, place), context.pin.package)
          : await startPlugin(await this.#launchOf(context, entry, place));
      return this.#processes.add({ plugin, role: place.role, leftOut: place.leftOut, close: place.close });
    } catch (error) {
      await place.close();
      throw error;
    }
  }

  async #commandOf(context: PluginContext, { file, runtime }: EntryPoint, place: Workplace): Promise<Command> {
    if (runtime === 'python') {
      const launcher = await place.python();
      const role = context.pin.package === PYTHON_PACKAGE ? ['dynamic'] : ['plugin', file];
      return { ...launcher, args: [...launcher.args, ...role] };
    }
    const args = [place.guard, DEFER_INVOKES_ARGUMENT, GUARD_OUTPUTS_ARGUMENT, UNKNOWN_OUTPUTS_ARGUMENT, file];
    return { ...(runtime ? { command: process.execPath, args } : { command: file, args: [] }), environment: {} };
  }

  async #launchOf(context: PluginContext, entry: EntryPoint, place: Workplace): Promise<PluginLaunch> {
    const { directory } = place;
    const { command, args, environment } = await this.#commandOf(context, entry, place);
    return {
      pin: context.pin,
      command,
      args,
      directory,
      environment: { ...place.environment, ...environment },
      schemaOf: async (kind, token) => (await this.#schemaOf(context)).entry(kind, token),
      placeAsset: (asset) => placeAsset(directory, asset),
    };
  }
}
