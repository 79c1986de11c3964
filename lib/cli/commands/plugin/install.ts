// `updraft plugin install`: pins and installs the project's plugins, or installs one named plugin.

import type { StackInfo } from '../../../contract/stacks.ts';
import { loadProgram } from '../../../languages/load.ts';
import { pinProject } from '../../../languages/project/pins.ts';
import { runtimeNamed } from '../../../languages/runtimes.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, isSameStack, isTerraformPackage, localPackageName } from '../../../model/names.ts';
import { hasVersions, type Pin, PlatformSchema, type PluginRequirement } from '../../../model/pins.ts';
import { chooseVersion, isRequested } from '../../../plugins/choose-version.ts';
import { packageOfKey } from '../../../plugins/lock.ts';
import {
  displayName,
  isSamePlugin,
  type PluginName,
  packageFor,
  parseProviderName,
  parsePulumiName,
} from '../../../plugins/names.ts';
import { mergeNeeds, type Need } from '../../../plugins/needs.ts';
import { type LockMode, type PinOptions, pinPlugin } from '../../../plugins/pinning.ts';
import type { Copy } from '../../../plugins/supply.ts';
import { servesPlatform } from '../../../plugins/supply.ts';
import { isOlder, parseConstraint, parseVersion } from '../../../plugins/versions.ts';
import { type PluginWorkspace, pinOf, uploadPlugin } from '../../../plugins/workspace.ts';
import type { CliContext, CurrentProject } from '../../context.ts';
import type { PluginFlags } from '../../options.ts';
import { withPlugins } from '../../plugins.ts';
import { type GatherFlags, programFiles } from '../../run/gather.ts';
import { packHost } from '../../run/prepare.ts';
import { fetchStacks } from '../../stacks.ts';
import { type PluginWords, parseWords } from './argument.ts';

export interface InstallFlags extends PluginFlags, GatherFlags {
  exact?: boolean;
  add?: boolean;
  upgrade?: boolean;
  platform?: string[];
  server?: string;
  reupload?: boolean;
}

interface Job {
  context: CliContext;
  workspace: PluginWorkspace;
  flags: InstallFlags;
  words: PluginWords;
  platforms: PinOptions['platforms'];
}

export async function installPlugins(context: CliContext, args: string[], flags: InstallFlags): Promise<void> {
  const words = parseWords(args);
  const badPlatform = flags.platform?.find((each) => !PlatformSchema.safeParse(each).success);
  if (badPlatform !== undefined) {
    throw new UserError(
      `${JSON.stringify(badPlatform)} is not a platform`,
      'Write it like linux_amd64 or darwin_arm64.',
    );
  }
  if (words.name === undefined && (words.pulumi || flags.server)) throw new UserError('Name the plugin to install');
  const current = await (words.name === undefined || flags.add ? context.project() : context.findProject());
  const { platform } = (await context.client()).info;
  const platforms: Job['platforms'] = [platform, ...new Set(flags.platform?.filter((each) => each !== platform))];

  await withPlugins(context, { root: current?.root, pluginDir: flags.pluginDir }, async (workspace) => {
    const job = { context, workspace, flags, words, platforms };
    if (current && flags.add) return addVersion(job, current);
    const all = current ? await requirementsOf(job, current) : [];
    const requirements = words.name === undefined ? all : await requirementsNamed(job, words.name, all);
    if (current && (words.name === undefined || requirements.length > 0)) {
      return installForProject(job, current, requirements);
    }
    await installAlone(job, words.name ?? '');
  });
}

/** Pins a version that nothing on this machine names, such as one that a component plugin asks for. */
async function addVersion(job: Job, { root }: CurrentProject): Promise<void> {
  const { context, workspace, words, flags, platforms } = job;
  const version = words.constraint?.exact;
  if (words.name === undefined || version === undefined || !hasVersions(words.name) || words.name.includes('/'))
    throw new UserError(
      '--add takes a Pulumi plugin and one version',
      'Write it like `updraft plugin install resource aws 7.43.0 --add`.',
    );
  const adds = [{ package: words.name, version, downloadUrl: flags.server }];
  const plugins = await pinProject(workspace, {
    root,
    requirements: [],
    statePlugins: [],
    adds,
    mode: 'install',
    platforms,
  });
  for (const { pin, copy } of plugins) {
    context.output.print(`${pin.package} ${pin.version} (${pin.source})`);
    if (copy) await reupload(job, pin, copy);
  }
}

async function requirementsOf(job: Job, { project }: CurrentProject): Promise<PluginRequirement[]> {
  const { context, words, flags } = job;
  // To upgrade one plugin by name is no reason to upgrade modules.
  const program = loadProgram(await programFiles(context, flags, words.name === undefined ? modeOf(job) : undefined));
  const { packer } = runtimeNamed(project.runtime);
  const host = await packHost(context, words.name === undefined ? modeOf(job) : 'use');
  const found = (await packer?.findPlugins(host, program, words.name === undefined)) ?? [];
  return [...program.requirements, ...found];
}

function namedPlugin({ words, flags, workspace }: Job, name: string): PluginName {
  const pulumi = words.pulumi || flags.server !== undefined;
  return pulumi ? parsePulumiName(name, flags.server) : parseProviderName(name, workspace.sources.defaultHost);
}

/**
 * The program's requirements for the plugin that the command names. A name with no source is first looked up among the
 * names that the program uses.
 */
async function requirementsNamed(job: Job, name: string, all: PluginRequirement[]): Promise<PluginRequirement[]> {
  const needs = await mergeNeeds({ requirements: all, statePlugins: [], lock: {} });
  const bare = !job.words.pulumi && job.flags.server === undefined;
  const need =
    needs.find((each) => bare && localPackageName(each.package) === name) ??
    needs.find((each) => isSamePlugin(each.plugin, namedPlugin(job, name)));
  return all.filter((each) => each.package === need?.package);
}

function modeOf({ flags, words }: Job): LockMode {
  if (flags.upgrade) return 'upgrade';
  return flags.frozenLockfile || (flags.exact && words.name === undefined) ? 'frozen' : 'install';
}

async function installForProject(job: Job, current: CurrentProject, requirements: PluginRequirement[]): Promise<void> {
  const { context, workspace, words, flags, platforms } = job;
  const stacks = await fetchStacks(await context.client(), { project: current.project.name });
  const chosen = await (context.options.stack === undefined ? context.selectedStack() : context.stack());
  const state = stacks.find(({ name }) => isSameStack(name, chosen))?.state;
  const named = words.name !== undefined;
  const isInState = (name: string, version?: string): boolean =>
    stacks.some((stack) =>
      stack.state?.plugins.some((each) => each.package === name && (version ?? each.version) === each.version),
    );
  const isNamed = (name: string): boolean => !named || name === requirements[0]?.package;
  // An upgrade may change what the components ask for, so it lets go of the added versions that no stack uses.
  const staysAdded = (name: string, version: string): boolean =>
    !flags.upgrade || !isNamed(name) || isInState(name, version);
  const plugins = await pinProject(workspace, {
    root: current.root,
    requirements,
    statePlugins: (state?.plugins ?? []).filter((each) => !named || each.package === requirements[0]?.package),
    mode: modeOf(job),
    platforms,
    amend(need) {
      const asks = words.constraint ? [...need.asks, { constraint: words.constraint, range: undefined }] : need.asks;
      const plugin = flags.server === undefined ? need.plugin : parsePulumiName(need.package, flags.server);
      // The lock file serves every stack of the project, so the version in one stack's state is a minimum only if the
      // program allows that version.
      const floor = need.floor && isRequested({ ...need, asks }, need.floor) ? need.floor : undefined;
      return { ...need, asks, plugin, floor };
    },
    takesAdded: ({ package: name, version }) => isNamed(name) && staysAdded(name, version),
    keeps(key, { version }) {
      const name = packageOfKey(key);
      return !isNamed(name) || isInState(name, key === name ? undefined : version);
    },
  });
  for (const { pin, copy } of plugins) {
    const place = pin.artifact.kind === 'bundle' ? `the project's ${pin.artifact.path}` : pin.source;
    const from = pin.base ? `made by ${pin.base.name} ${pin.base.version}` : place;
    context.output.print(`${localPackageName(pin.package)} ${pin.version} (${from})`);
    const isNewest = !plugins.some(
      (other) => other.pin.package === pin.package && isOlder(pin.version, other.pin.version),
    );
    if (pin.artifact.kind === 'store' && !pin.base && isNewest) warnOfDowngrades(workspace, pin, stacks);
    if (copy) await reupload(job, pin, copy);
  }
  if (plugins.length === 0) context.output.note('The program needs no plugin.');
}

async function reupload({ context, workspace, flags }: Job, pin: Pin, copy: Copy): Promise<void> {
  if (flags.reupload) await uploadPlugin(await context.client(), workspace, pin, copy, true);
}

function warnOfDowngrades(workspace: PluginWorkspace, pin: Pin, stacks: StackInfo[]): void {
  for (const { name, state } of stacks) {
    const versions = state?.plugins.flatMap((each) => (each.package === pin.package && each.version) || []);
    const newer = versions?.find((version) => isOlder(pin.version, parseVersion(version) ?? pin.version));
    if (!newer) continue;
    const [verb, outlook] = isTerraformPackage(pin.package)
      ? ['goes back to', 'a run is refused if a stored schema version is too new']
      : ['cannot run on', 'a downgrade is refused'];
    workspace.watcher.warn(
      `${formatStackName(name)} ${verb} ${localPackageName(pin.package)} ${pin.version}`,
      `Its state was written by ${newer}, and ${outlook}.`,
    );
  }
}

/**
 * Installs a plugin that the project does not use, into the cache only. As in `pulumi`, a newer version that is already
 * installed is accepted in its place, unless `--exact` is given.
 */
async function installAlone(job: Job, name: string): Promise<void> {
  const { context, workspace, words, flags, platforms } = job;
  const plugin = namedPlugin(job, name);
  const needOf = (text: string): Need => ({
    package: packageFor(plugin),
    plugin,
    asks: [parseConstraint(text)].flatMap((constraint) => (text && constraint ? { constraint, range: undefined } : [])),
    floor: undefined,
    inProgram: true,
    folders: [],
    range: undefined,
  });
  const asked = needOf(words.constraint?.text ?? '');
  const options = await workspace.pinOptions(asked, flags.upgrade ? 'upgrade' : 'install', platforms);
  const offers = (await options.supply.atHand(plugin)).filter((offer) => servesPlatform(offer, platforms[0]));
  const atHand = offers.map((offer) => offer.version);
  const isExact = flags.exact || flags.reupload;
  const least = isExact || atHand.includes(words.constraint?.exact ?? '') ? undefined : words.constraint?.exact;
  const newer = least && chooseVersion(needOf(`>= ${least}`), atHand);
  if (newer) workspace.watcher.note(`${newer} is already installed. Pass --exact to install ${least} too.`);
  const { entry, copy } = await pinPlugin(newer ? needOf(newer) : asked, undefined, options);
  context.output.print(`${displayName(plugin)} ${entry.version}`);
  await reupload(job, pinOf(asked.package, entry), copy);
}
