// A project's settings: the parts of the project file that mean the same in every runtime, which are its config, its
// plugins and its options. A runtime's loader starts from them, and adds what it reads of the program.
import { DATA_OPTIONS } from '../../model/options.ts';
import type { ProjectFiles } from '../../model/program.ts';
import { configValue, type DeclaredConfig, readConfigEntry, refuseCalls } from './config.ts';
import { entriesOf, type Fields, findName, readFields } from './fields.ts';
import { isAnchored, type MapEntry, type MapNode } from './nodes.ts';
import { Problems } from './places.ts';
import { RequiredPlugins, readPlugins } from './plugins.ts';
import { type Project, readProjectFile } from './project.ts';
import { editsBetween, nearest, quote, suggest } from './suggestions.ts';

/** A YAML program may be written in the project file, so these keys are known there whatever the runtime is. */
const PROGRAM_KEYS = ['config', 'configuration', 'variables', 'resources', 'outputs', 'include'] as const;
export const PLUGIN_KEYS = ['requiredProviders', 'packages', 'plugins'] as const;
const KEYS = [...PROGRAM_KEYS, ...PLUGIN_KEYS];
/** The project's own keys that change what a run does. */
const PROJECT_KEYS = ['runtime', 'main', 'stackConfigDir', 'options'];
/** At the top level these keys can only be a resource's that have lost their indentation. */
const RESOURCE_ONLY_KEYS = ['properties', 'protect', 'retainOnDelete', 'dependsOn', 'ignoreChanges', 'forEach'];
export type TopFields = Fields<(typeof KEYS)[number]>;

/** The options of a resource in YAML. The first four name other resources, and become fields of the goal. */
export const OPTION_NAMES = ['dependsOn', 'parent', 'provider', 'providers', ...DATA_OPTIONS] as const;
export const ALL_OPTIONS = [...OPTION_NAMES, 'version', 'pluginDownloadURL'] as const;

export interface Settings {
  files: ProjectFiles;
  project: Project;
  /** The top level of the project file. */
  root: MapNode;
  config: DeclaredConfig[];
  plugins: RequiredPlugins;
  /** The parts of a YAML program that the project file holds, still unread. */
  programFields: TopFields;
  /** Mistakes that leave the project unreadable. Loading ends with a UserError if there is any. */
  problems: Problems;
  /** Warnings, and mistakes that leave the project readable. A run reports them together with its type errors. */
  findings: Problems;
}

/**
 * Throws a UserError only if the project file cannot be parsed or its own keys are wrong. It collects other mistakes.
 */
export function readSettings(files: ProjectFiles): Settings {
  const { project, root } = readProjectFile(files);
  const [problems, findings] = [new Problems(), new Problems()];
  const fields = readTopFields(root, findings, PROJECT_KEYS);
  checkOptions(root, findings);
  const plugins = new RequiredPlugins(problems);
  readPlugins(plugins, fields);
  // `config` as text is the old spelling of `stackConfigDir`, and declares nothing.
  const entries = entriesOf(fields.config?.kind === 'scalar' ? undefined : fields.config, 'config', problems);
  const config = entries.flatMap((entry) => {
    const read = readConfigEntry(entry, project.name, problems);
    if (!read?.given) return read?.declared ?? [];
    refuseCalls(read.given, findings);
    return { ...read.declared, fallback: configValue(read.given, problems) };
  });
  const { configuration, variables, resources, outputs, include } = fields;
  const programFields = { configuration, variables, resources, outputs, include };
  return { files, project, root, config, plugins, programFields, problems, findings };
}

/** Reads the top level of the project file, or of a file of a YAML program. The caller itself reads `otherKeys`. */
export function readTopFields(root: MapNode, findings: Problems, otherKeys: string[] = []): TopFields {
  const known = [...KEYS, ...otherKeys];
  return readFields(root, root.file.name, KEYS, findings, (entry) => checkOtherKey(root, entry, known, findings));
}

/**
 * Unknown keys are allowed, as a home for YAML anchors. But a key that looks like a mistake is refused, because a
 * misspelt `resources` would delete the whole stack.
 */
function checkOtherKey(root: MapNode, entry: MapEntry, known: readonly string[], findings: Problems): void {
  const inside = entry.value.kind === 'map' ? [...entry.value.entries.keys()] : [];
  const near = entry.key.startsWith('x-') ? undefined : nearest(entry.key, known);
  const summary = `${root.file.name} has no key ${quote(entry.key)}`;
  if (entry.key === 'components' || entry.key === 'namespace') {
    const detail = 'Put it in the PulumiPlugin.yaml of a folder, and name that folder under `packages`.';
    findings.error(entry, `${quote(entry.key)} belongs to a plugin, and not to a program`, detail);
  } else if (isAnchored(entry)) {
    return;
  } else if (near === 'resources' && !root.entries.has(near)) {
    findings.error(entry, summary, `Did you mean ${quote(near)}?`);
  } else if (entry.key === 'options' && inside.some((key) => findName(key, ALL_OPTIONS))) {
    findings.error(entry, 'These options belong under a resource', 'Indent them to the level of its "type".');
  } else if (RESOURCE_ONLY_KEYS.includes(entry.key)) {
    findings.error(entry, summary, 'It belongs inside a resource: indent it.');
  } else if (inside.includes('type')) {
    findings.error(entry, summary, 'A resource belongs under "resources": indent it.');
  } else if (near && near !== entry.key && editsBetween(entry.key, near, 2) <= (near.length < 7 ? 1 : 2)) {
    findings.error(entry, summary, `Did you mean ${quote(near)}? Start a key of your own with "x-".`);
  }
}

function checkOptions(root: MapNode, findings: Problems): void {
  const entries = entriesOf(root.entries.get('options')?.value, 'options', findings);
  // If these are a resource's options that have slipped to the top level, `checkOtherKey` has reported them.
  for (const entry of entries.some(({ key }) => findName(key, ALL_OPTIONS)) ? [] : entries) {
    if (entry.key === 'refresh') continue;
    findings.error(entry, `A project has no option ${quote(entry.key)}`, suggest(entry.key, ['refresh'], 'options'));
  }
}
