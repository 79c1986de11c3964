// Reads a program's files into one template.
import type { ProjectFiles } from '../../model/program.ts';
import { hideNode, isAnchored, type MapEntry, type MapNode } from '../project/nodes.ts';
import { rangeOf } from '../project/places.ts';
import type { Project } from '../project/project.ts';
import type { Declaration, Template, ValueDeclaration } from './declarations.ts';
import { entriesOf, type Fields, findName, readFields } from './fields.ts';
import { ProgramFiles } from './program-files.ts';
import { readConfig } from './read-config.ts';
import { ExpressionReader, isCallKey } from './read-expression.ts';
import { readPlugins } from './read-plugins.ts';
import { ALL_OPTIONS, readResource } from './read-resource.ts';
import { Reader, usageOf } from './reader.ts';
import { editsBetween, nearest, quote, suggest } from './suggestions.ts';

const PROGRAM_KEYS = ['config', 'configuration', 'variables', 'resources', 'outputs', 'include'] as const;
const PLUGIN_KEYS = ['requiredProviders', 'packages', 'plugins'] as const;
const KEYS = [...PROGRAM_KEYS, ...PLUGIN_KEYS];
/** The project's own keys that change what a run does. */
const PROJECT_KEYS = ['runtime', 'main', 'stackConfigDir', 'options'];
/** Nobody means these as keys of their own. */
const RESOURCE_ONLY_KEYS = ['properties', 'protect', 'retainOnDelete', 'dependsOn', 'ignoreChanges', 'forEach'];
type TopFields = Fields<(typeof KEYS)[number]>;

export class TemplateReader {
  readonly reader = new Reader();
  readonly template: Template;
  /** The program's own files and folders. */
  readonly paths: Set<string>;
  /** Some file has a map of resources, if only an empty one. */
  hasResources = false;
  readonly #files: ProgramFiles;
  readonly #project: Project;
  readonly #root: MapNode;
  readonly #outputs = new Map<string, Declaration>();

  constructor(files: ProjectFiles, project: Project, root: MapNode) {
    this.#files = new ProgramFiles(files, this.reader.problems);
    this.paths = this.#files.paths;
    this.#project = project;
    this.#root = root;
    this.template = {
      project: project.name,
      runtime: project.runtime,
      folder: '.',
      names: new Map(),
      outputs: [],
      projectConfig: new Map(),
      defaultProviders: new Map(),
      findings: this.reader.findings,
    };
  }

  /** Reads the project file's config and plugins, and nothing of the program. */
  readSettings(): TopFields {
    const fields = this.#topFields(this.#root);
    this.paths.add(this.#project.file);
    this.#checkOptions();
    readPlugins(this.reader, fields);
    const config = fields.config?.kind === 'scalar' ? undefined : fields.config;
    for (const entry of entriesOf(config, 'config', this.reader.problems)) {
      const declaration = readConfig(this.reader, entry, this.#project.name, true);
      if (!declaration) continue;
      this.template.projectConfig.set(declaration.key, declaration);
      // Another namespace's key may be described here and left unset.
      if (declaration.fallback || declaration.shape || !declaration.name.includes(':')) this.#declare(declaration);
    }
    return { ...fields, config: undefined, requiredProviders: undefined, packages: undefined, plugins: undefined };
  }

  readProgram(): void {
    const own = this.readSettings();
    this.#checkRuntime();
    const main = this.#files.main(this.#project, this.#root);
    this.template.folder = this.#files.folder;
    const fields = main ? this.#topFields(main) : own;
    const included = this.#files.included(fields.include).map((root) => this.#topFields(root));
    if (main) this.#files.checkRivals(main);
    for (const { include } of included)
      if (include) this.reader.problems.error(include, 'Only the main file may include others');
    const parts = [fields, ...included];
    this.hasResources = parts.some(({ resources }) => resources);
    for (const part of parts) this.#readPart(part);
    for (const part of parts) this.#readLegacyConfig(part);
    for (const declaration of this.reader.implied.values()) this.#declare(declaration);
  }

  #topFields(root: MapNode): TopFields {
    return readFields(root, root.file.name, KEYS, this.reader.findings, (entry) => this.#checkOtherKey(root, entry));
  }

  /** Other keys are allowed, as a home for anchors. But a misspelt `resources` would delete the whole stack. */
  #checkOtherKey(root: MapNode, entry: MapEntry): void {
    const { findings } = this.reader;
    const inside = entry.value.kind === 'map' ? [...entry.value.entries.keys()] : [];
    const known = root === this.#root ? [...KEYS, ...PROJECT_KEYS] : KEYS;
    const near = entry.key.startsWith('x-') ? undefined : nearest(entry.key, known);
    const summary = `${root.file.name} has no key ${quote(entry.key)}`;
    if (entry.key === 'components' || entry.key === 'namespace') {
      findings.error(entry, `${quote(entry.key)} belongs to a component plugin in YAML, which updraft cannot run`);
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

  #checkOptions(): void {
    const { findings } = this.reader;
    const entries = entriesOf(this.#root.entries.get('options')?.value, 'options', findings);
    // A resource's options that have slipped to the top level are reported as such.
    for (const entry of entries.some(({ key }) => findName(key, ALL_OPTIONS)) ? [] : entries) {
      if (entry.key === 'refresh') continue;
      findings.error(entry, `A project has no option ${quote(entry.key)}`, suggest(entry.key, ['refresh'], 'options'));
    }
  }

  #checkRuntime(): void {
    const { problems } = this.reader;
    const runtime = this.#root.entries.get('runtime');
    if (!runtime) return;
    if (this.#project.runtime !== 'yaml') {
      problems.error(
        runtime,
        `The runtime ${quote(this.#project.runtime)} is not supported`,
        'Use `yaml` or `nodejs`.',
      );
    }
    const options = runtime.value.kind === 'map' ? runtime.value.entries.get('options')?.value : undefined;
    const compiler = options?.kind === 'map' && options.entries.get('compiler');
    const detail = 'Run the compiler first, and save its output as Main.yaml.';
    if (compiler) problems.error(compiler, 'runtime.options.compiler is not supported', detail);
  }

  #readPart(fields: TopFields): void {
    const { reader } = this;
    for (const key of PLUGIN_KEYS) {
      if (fields[key]) reader.problems.error(fields[key], `${key} belongs in ${this.#project.file}`);
    }
    let above: string | undefined;
    for (const entry of entriesOf(fields.resources, 'resources', reader.problems)) {
      const declaration = readResource(reader, entry, above);
      if (!declaration) continue;
      above = entry.key;
      this.#declare(declaration);
      if (!declaration.defaultProvider) continue;
      const { package: name } = declaration.type;
      if (this.template.defaultProviders.has(name)) reader.findings.error(entry, `${name} has two default providers`);
      else this.template.defaultProviders.set(name, declaration);
    }
    for (const entry of entriesOf(fields.variables, 'variables', reader.problems)) {
      this.#declare(this.#readValue('variable', entry));
    }
    for (const entry of entriesOf(fields.outputs, 'outputs', reader.problems)) {
      const output = this.#readValue('output', entry);
      if (this.#declare(output, this.#outputs)) this.template.outputs.push(output);
    }
  }

  /** Config declared by the program itself. The project file's own declaration of a key wins. */
  #readLegacyConfig({ config, configuration }: TopFields): void {
    const { reader, template } = this;
    if (configuration) reader.findings.warn(configuration, '"configuration" is deprecated', 'Rename it "config".');
    for (const entry of [config, configuration].flatMap((node) => entriesOf(node, 'config', reader.problems))) {
      const declaration = readConfig(reader, entry, template.project, false);
      const first = declaration && template.names.get(declaration.name);
      if (declaration && !(first?.kind === 'config' && first.inProject)) this.#declare(declaration);
    }
  }

  #readValue(kind: ValueDeclaration['kind'], entry: MapEntry): ValueDeclaration {
    const usage = usageOf(entry);
    if (isCallKey(entry.key)) {
      hideNode(entry.value);
      const summary = `This ${kind} has no name: ${quote(entry.key)} is a call`;
      this.reader.findings.error(entry, summary, 'Indent it under a name.');
    }
    return { ...usage, kind, value: new ExpressionReader(this.reader, usage).read(entry.value) };
  }

  #declare(declaration: Declaration, names = this.template.names): boolean {
    const { name, at } = declaration;
    const first = names.get(name);
    if (first) {
      const { file, line } = rangeOf(first.at);
      const detail = `It is also the ${first.kind} on ${file} line ${line}. Rename one of them.`;
      this.reader.findings.error(at, `The name ${quote(name)} is declared twice`, detail);
    } else if (name === 'pulumi' && declaration.kind !== 'output') {
      this.reader.findings.error(at, 'The name "pulumi" is reserved', 'Choose another.');
    } else {
      names.set(name, declaration);
    }
    return names.get(name) === declaration;
  }
}
