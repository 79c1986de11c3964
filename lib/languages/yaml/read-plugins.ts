// Reads the project file's `requiredProviders`, `packages` and `plugins`.
import { isTerraformPackage, localPackageName, NAME_RULE, NameSchema, terraformPackage } from '../../model/names.ts';
import type { MapEntry, YamlNode } from '../project/nodes.ts';
import type { Place } from '../project/places.ts';
import { projectPath } from '../project/project.ts';
import { entriesOf, type Fields, itemsOf, readFields, textOf } from './fields.ts';
import type { Reader } from './reader.ts';
import { quote } from './suggestions.ts';
import { isBuiltinPackage } from './tokens.ts';

const PACKAGE_KEYS = ['source', 'version', 'pluginDownloadURL', 'checksums', 'parameters', 'extensions'] as const;

export function readPlugins(reader: Reader, fields: Fields<'requiredProviders' | 'packages' | 'plugins'>): void {
  const { problems } = reader;
  for (const entry of entriesOf(fields.requiredProviders, 'requiredProviders', problems)) readRequired(reader, entry);
  for (const entry of entriesOf(fields.packages, 'packages', problems)) readPackage(reader, entry);
  const plugins = readFields(fields.plugins, 'plugins', ['providers', 'languages', 'analyzers'], problems);
  if (plugins.analyzers) problems.error(plugins.analyzers, 'Analyzer plugins are not supported', 'Remove them.');
  for (const item of itemsOf(plugins.providers, 'plugins.providers', problems)) readLocalPlugin(reader, item);
}

function isName(reader: Reader, at: Place, name: string): boolean {
  if (NameSchema.safeParse(name).success) return true;
  reader.problems.error(at, `${quote(name)} is not a package name`, `Use ${NAME_RULE}.`);
  return false;
}

function readRequired(reader: Reader, entry: MapEntry): void {
  const { problems } = reader;
  const fields: Fields<'source' | 'version'> =
    entry.value.kind === 'scalar'
      ? { version: entry.value.type === 'null' ? undefined : entry.value }
      : readFields(entry.value, `The required provider ${quote(entry.key)}`, ['source', 'version'], problems);
  if (!isName(reader, entry, entry.key)) return;
  reader.require(fields.version ?? entry, {
    package: isBuiltinPackage(entry.key) ? entry.key : terraformPackage(localPackageName(entry.key)),
    source: textOf(fields.source, 'source', problems),
    constraint: textOf(fields.version, 'version', problems),
  });
}

function readPackage(reader: Reader, entry: MapEntry): void {
  const { problems } = reader;
  const fields: Fields<(typeof PACKAGE_KEYS)[number]> =
    entry.value.kind === 'scalar'
      ? { source: entry.value }
      : readFields(entry.value, `The package ${quote(entry.key)}`, PACKAGE_KEYS, problems);
  const parameters = fields.parameters ?? fields.extensions;
  if (parameters && !(parameters.kind === 'list' && parameters.items.length === 0)) {
    const detail = 'Name a Terraform provider under requiredProviders, and use its own type names.';
    problems.error(parameters, 'Packages with parameters or extensions are not supported', detail);
  }
  if (fields.checksums) {
    const detail = 'Remove them. `updraft plugin install` pins the hash of each plugin in updraft.lock.json.';
    problems.error(fields.checksums, "A package's checksums are not supported", detail);
  }
  if (!isName(reader, entry, entry.key)) return;
  const written = textOf(fields.source, 'source', problems) || entry.key;
  if (/^\.{0,2}[/\\]|^\.{1,2}$/.test(written)) {
    reader.require(entry, { package: entry.key, path: localFolder(reader, entry, written) });
    return;
  }
  const [, source = written, version] = /^(.+)@([^@/]+)$/.exec(written) ?? [];
  reader.require(entry, {
    package: entry.key,
    source: source === entry.key && !isTerraformPackage(source) ? undefined : source,
    constraint: textOf(fields.version, 'version', problems) ?? version,
    downloadUrl: textOf(fields.pluginDownloadURL, 'pluginDownloadURL', problems),
  });
}

function readLocalPlugin(reader: Reader, node: YamlNode): void {
  const { problems } = reader;
  const fields = readFields(node, 'A plugin', ['name', 'path', 'version'], problems);
  const [name, path] = [textOf(fields.name, 'name', problems), textOf(fields.path, 'path', problems)];
  if (name === undefined || path === undefined) problems.error(node, 'A plugin needs a name and a path');
  else if (isName(reader, node, name)) {
    const constraint = textOf(fields.version, 'version', problems);
    reader.require(node, { package: name, path: localFolder(reader, fields.path ?? node, path), constraint });
  }
}

function localFolder(reader: Reader, at: Place, path: string): string | undefined {
  const detail = "Only the project's folder is sent to the service. Move the plugin into it, or use --plugin-dir.";
  return projectPath('.', path) ?? reader.problems.error(at, `${quote(path)} is outside the project`, detail);
}
