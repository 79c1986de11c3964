// The plugins that a project asks for: in the project file's `requiredProviders`, `packages` and `plugins`.
import {
  BUILTIN_PACKAGE,
  isTerraformPackage,
  localPackageName,
  NAME_RULE,
  NameSchema,
  terraformPackage,
} from '../../model/names.ts';
import type { PluginRequirement } from '../../model/pins.ts';
import { entriesOf, type Fields, itemsOf, readFields, textOf } from './fields.ts';
import type { MapEntry, YamlNode } from './nodes.ts';
import { type Place, type Problems, rangeOf } from './places.ts';
import { projectPath } from './project.ts';
import { quote } from './suggestions.ts';

const PACKAGE_KEYS = ['source', 'version', 'pluginDownloadURL', 'checksums', 'parameters', 'extensions'] as const;

/** The service itself implements the types of these packages, so they need no plugin. */
export const isBuiltinPackage = (name: string): boolean => name === BUILTIN_PACKAGE || name === 'updraft';

/** Collects the requirements of the project file, and those that a program adds by naming a type. */
export class RequiredPlugins {
  readonly problems: Problems;
  /** The packages that have parameters, with their places. Their SDKs or declarations say which plugins they need. */
  readonly parameterised = new Map<string, Place>();
  readonly #requirements = new Map<string, PluginRequirement>();

  constructor(problems: Problems) {
    this.problems = problems;
  }

  get requirements(): PluginRequirement[] {
    return [...this.#requirements.values()];
  }

  /** Adds a requirement. Of several equal ones, the place of the first is kept for messages. */
  require(at: Place, requirement: PluginRequirement): void {
    const { package: name, source, constraint, downloadUrl, path, archives, version, parameterization } = requirement;
    if (isBuiltinPackage(name)) {
      if ((source ?? constraint ?? downloadUrl ?? path) === undefined) return;
      this.problems.error(
        at,
        `The package ${name} is built in and takes no version constraint or source`,
        'Remove it.',
      );
      return;
    }
    const key = JSON.stringify([name, source, constraint, downloadUrl, path, archives, version, parameterization]);
    if (this.#requirements.has(key)) return;
    const given = Object.entries(requirement).filter(([, value]) => value !== undefined);
    // No schema has said yet which inputs are secret, so a line that may hold any input is not quoted.
    const { source: line, ...position } = rangeOf(at);
    const range = /properties|arguments|fn::/i.test(line ?? 'fn::') ? position : { ...position, source: line };
    this.#requirements.set(key, { ...Object.fromEntries(given), package: name, range });
  }
}

/** `folder` is that of the file which holds the fields. */
export function readPlugins(
  plugins: RequiredPlugins,
  fields: Fields<'requiredProviders' | 'packages' | 'plugins'>,
  folder = '.',
): void {
  const { problems } = plugins;
  for (const entry of entriesOf(fields.requiredProviders, 'requiredProviders', problems)) readRequired(plugins, entry);
  for (const entry of entriesOf(fields.packages, 'packages', problems)) readPackage(plugins, entry, folder);
  const local = readFields(fields.plugins, 'plugins', ['providers', 'languages', 'analyzers'], problems);
  if (local.analyzers) problems.error(local.analyzers, 'Analyzer plugins are not supported', 'Remove them.');
  for (const item of itemsOf(local.providers, 'plugins.providers', problems)) readLocalPlugin(plugins, item);
}

function isName(plugins: RequiredPlugins, at: Place, name: string): boolean {
  if (NameSchema.safeParse(name).success) return true;
  plugins.problems.error(at, `${quote(name)} is not a package name`, `Use ${NAME_RULE}.`);
  return false;
}

function readRequired(plugins: RequiredPlugins, entry: MapEntry): void {
  const { problems } = plugins;
  const fields: Fields<'source' | 'version'> =
    entry.value.kind === 'scalar'
      ? { version: entry.value.type === 'null' ? undefined : entry.value }
      : readFields(entry.value, `The required provider ${quote(entry.key)}`, ['source', 'version'], problems);
  if (!isName(plugins, entry, entry.key)) return;
  plugins.require(fields.version ?? entry, {
    package: isBuiltinPackage(entry.key) ? entry.key : terraformPackage(localPackageName(entry.key)),
    source: textOf(fields.source, 'source', problems),
    constraint: textOf(fields.version, 'version', problems),
  });
}

function readPackage(plugins: RequiredPlugins, entry: MapEntry, folder: string): void {
  const { problems } = plugins;
  const fields: Fields<(typeof PACKAGE_KEYS)[number]> =
    entry.value.kind === 'scalar'
      ? { source: entry.value }
      : readFields(entry.value, `The package ${quote(entry.key)}`, PACKAGE_KEYS, problems);
  const isGiven = (node: YamlNode | undefined): boolean =>
    Boolean(node && !(node.kind === 'list' && node.items.length === 0));
  if (isGiven(fields.extensions)) problems.error(fields.extensions, "A package's extensions are not supported");
  if (fields.checksums) {
    const detail = 'Remove them. `updraft plugin install` pins the hash of each plugin in updraft.lock.json.';
    problems.error(fields.checksums, "A package's checksums are not supported", detail);
  }
  if (!isName(plugins, entry, entry.key)) return;
  const written = textOf(fields.source, 'source', problems) || entry.key;
  const isFolder = /^\.{0,2}[/\\]|^\.{1,2}$/.test(written);
  if (isGiven(fields.parameters)) {
    const detail = 'List the plugin under plugins.providers, and give its name as the source.';
    if (isFolder) problems.error(fields.source, 'A package with parameters cannot have a folder as its source', detail);
    plugins.parameterised.set(entry.key, entry);
    return;
  }
  if (isFolder) {
    plugins.require(entry, { package: entry.key, path: localFolder(plugins, entry, written, folder) });
    return;
  }
  const [, source = written, version] = /^(.+)@([^@/]+)$/.exec(written) ?? [];
  plugins.require(entry, {
    package: entry.key,
    source: source === entry.key && !isTerraformPackage(source) ? undefined : source,
    constraint: textOf(fields.version, 'version', problems) ?? version,
    downloadUrl: textOf(fields.pluginDownloadURL, 'pluginDownloadURL', problems),
  });
}

function readLocalPlugin(plugins: RequiredPlugins, node: YamlNode): void {
  const { problems } = plugins;
  const fields = readFields(node, 'A plugin', ['name', 'path', 'version'], problems);
  const [name, path] = [textOf(fields.name, 'name', problems), textOf(fields.path, 'path', problems)];
  if (name === undefined || path === undefined) problems.error(node, 'A plugin needs a name and a path');
  else if (isName(plugins, node, name)) {
    const constraint = textOf(fields.version, 'version', problems);
    plugins.require(node, { package: name, path: localFolder(plugins, fields.path ?? node, path), constraint });
  }
}

function localFolder(plugins: RequiredPlugins, at: Place, path: string, folder = '.'): string | undefined {
  const detail = "Only the project's folder is sent to the service. Move the plugin into it, or use --plugin-dir.";
  return projectPath(folder, path) ?? plugins.problems.error(at, `${quote(path)} is outside the project`, detail);
}
