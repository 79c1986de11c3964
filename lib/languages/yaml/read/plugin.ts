// Reads a component plugin that is written in YAML: a folder whose PulumiPlugin.yaml says `runtime: yaml`. Each entry
// of `components` is a small program with inputs, and becomes a type of the plugin's package.
import { posix } from 'node:path';
import type { ProjectFiles } from '../../../model/program.ts';
import type { TypeSchema, WantedTypes } from '../../../model/schemas.ts';
import { MANIFESTS } from '../../../plugins/entry-point.ts';
import { entriesOf, readFields, textOf } from '../../project/fields.ts';
import type { MapEntry, MapNode } from '../../project/nodes.ts';
import { Problems } from '../../project/places.ts';
import { type RequiredPlugins, readPlugins } from '../../project/plugins.ts';
import { parseMapFile } from '../../project/project.ts';
import type { Settings } from '../../project/settings.ts';
import { quote } from '../../project/suggestions.ts';
import { referencedPaths } from '../analysis.ts';
import type { Template } from '../declarations.ts';
import { ANY } from '../shapes.ts';
import { TemplateReader } from './template.ts';

const COMPONENT_KEYS = ['name', 'description', 'pulumi', 'inputs', 'variables', 'resources', 'outputs'] as const;
const PROGRAM_KEYS = ['config', 'configuration', 'variables', 'resources', 'outputs'];

export interface Component {
  schema: TypeSchema;
  template: Template;
  /** By package. */
  wantedTypes: Record<string, WantedTypes>;
}

export interface ComponentPlugin {
  components: Component[];
  /** The files and folders that its components read, from the project's root. */
  paths: string[];
}

/** Gives the plugin's files, or none if the folder holds no plugin in YAML. As in Pulumi, every YAML file in it counts. */
function filesOf(files: ProjectFiles, folder: string): MapNode[] {
  const parse = (path: string): MapNode[] => {
    const bytes = files.read(path);
    return bytes ? [parseMapFile(path, bytes)] : [];
  };
  const [manifest] = MANIFESTS.flatMap((name) => parse(posix.join(folder, name)));
  const runtime = manifest?.entries.get('runtime')?.value;
  const name = runtime?.kind === 'map' ? runtime.entries.get('name')?.value : runtime;
  if (!manifest || name?.kind !== 'scalar' || name.text !== 'yaml') return [];
  const isPart = (path: string): boolean =>
    posix.dirname(path) === folder && /\.ya?ml$/.test(path) && !/^Pulumi(Plugin)?\./.test(posix.basename(path));
  return [manifest, ...files.list(folder).filter(isPart).flatMap(parse)];
}

/** Adds the mistakes in the plugin to `plugins.problems`, and the plugins that it uses to `plugins`. */
export function readComponentPlugin(
  files: ProjectFiles,
  { folder, packageName }: { folder: string; packageName: string },
  plugins: RequiredPlugins,
): ComponentPlugin | undefined {
  const { problems } = plugins;
  const roots = filesOf(files, folder);
  const [manifest] = roots;
  if (!manifest) return undefined;
  const nameNode = manifest.entries.get('name')?.value;
  const name = textOf(nameNode, 'name', problems) ?? packageName;
  if (name !== packageName) {
    const summary = `The plugin is named ${quote(name)} here, and ${quote(packageName)} in the project file`;
    problems.error(nameNode, summary, 'Use one name in both places.');
  }
  const entries = new Map<string, MapEntry>();
  for (const root of roots) {
    const fieldOf = (key: string): MapEntry['value'] | undefined => root.entries.get(key)?.value;
    readPlugins(plugins, { requiredProviders: fieldOf('requiredProviders'), packages: fieldOf('packages') }, folder);
    for (const entry of PROGRAM_KEYS.flatMap((key) => root.entries.get(key) ?? []))
      problems.error(entry, `A plugin has no ${quote(entry.key)} of its own`, 'Indent it under one of its components.');
    for (const entry of entriesOf(fieldOf('components'), 'components', problems)) {
      if (entries.has(entry.key))
        problems.error(entry, `The component ${quote(entry.key)} is declared twice`, 'Rename one.');
      entries.set(entry.key, entry);
    }
  }
  if (entries.size === 0)
    problems.error(manifest, `The plugin ${packageName} has no components`, 'Declare them under `components`.');
  const read = [...entries.values()].map((entry) => readComponent(files, packageName, entry, plugins));
  return { components: read.map(({ component }) => component), paths: read.flatMap(({ paths }) => paths) };
}

function readComponent(
  files: ProjectFiles,
  packageName: string,
  entry: MapEntry,
  plugins: RequiredPlugins,
): { component: Component; paths: string[] } {
  const { problems } = plugins;
  const findings = new Problems();
  const fields = readFields(entry.value, `The component ${quote(entry.key)}`, COMPONENT_KEYS, problems);
  const project = { name: packageName, file: entry.file.name };
  const source = new TemplateReader({ files, project, config: [], plugins, problems, findings });
  source.readComponent(fields);
  // Its user has no run in which to see these, if no stack makes the component yet.
  if (findings.failed) problems.include(findings);
  const { template, reader } = source;
  const inputs = [...template.names.values()].flatMap((each) => {
    if (each.kind !== 'config') return [];
    return [[each.name, { shape: each.shape ?? ANY, required: !each.computed, secret: each.secret }]];
  });
  const schema = {
    token: `${packageName}:index:${entry.key}`,
    inputs: Object.fromEntries(inputs),
    outputs: Object.fromEntries(template.outputs.map(({ name }) => [name, { shape: ANY }])),
    component: true,
  };
  return {
    component: { schema, template, wantedTypes: reader.wantedTypes },
    paths: referencedPaths(template, reader.fileCalls),
  };
}

/** Reads the project's own plugins that are in YAML, and those that they use in turn. Gives the files that they read. */
export function readOwnPlugins({ files, plugins }: Pick<Settings, 'files' | 'plugins'>): string[] {
  const seen = new Set<string>();
  const paths: string[] = [];
  for (;;) {
    const next = plugins.requirements.find(({ path }) => path !== undefined && !seen.has(path));
    if (next?.path === undefined) return paths;
    seen.add(next.path);
    paths.push(...(readComponentPlugin(files, { folder: next.path, packageName: next.package }, plugins)?.paths ?? []));
  }
}
