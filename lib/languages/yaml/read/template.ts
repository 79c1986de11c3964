// Reads the files of a YAML program into one template.
import { readConfigEntry } from '../../project/config.ts';
import { entriesOf, type Fields } from '../../project/fields.ts';
import { hideNode, type MapEntry, type MapNode } from '../../project/nodes.ts';
import type { Problems } from '../../project/places.ts';
import { PLUGIN_KEYS, readTopFields, type Settings, type TopFields } from '../../project/settings.ts';
import { quote } from '../../project/suggestions.ts';
import {
  configDeclaration,
  type Declaration,
  declare,
  declaredAt,
  type Template,
  type TemplateSettings,
  templateOf,
  type ValueDeclaration,
} from '../declarations.ts';
import { ExpressionReader, isCallKey } from './expression.ts';
import { ProgramFiles } from './files.ts';
import { Reader } from './reader.ts';
import { readResource } from './resource.ts';

export class TemplateReader {
  readonly reader: Reader;
  readonly template: Template;
  /** The program's own files and folders. */
  readonly paths: Set<string>;
  /** Whether some file has a map of resources, even an empty one. */
  hasResources = false;
  readonly #settings: TemplateSettings;
  readonly #files: ProgramFiles;
  readonly #outputs = new Map<string, Declaration>();

  constructor(settings: TemplateSettings) {
    this.#settings = settings;
    this.reader = new Reader(settings);
    this.template = templateOf(settings);
    this.#files = new ProgramFiles(settings.files, settings.problems);
    this.paths = this.#files.paths.add(settings.project.file);
  }

  read({ project, root, programFields, problems, findings }: Settings): void {
    refuseCompiler(root, problems);
    const main = this.#files.main(project, root);
    this.template.folder = this.#files.folder;
    const fields = main ? readTopFields(main, findings) : programFields;
    const included = this.#files.included(fields.include).map((each) => readTopFields(each, findings));
    if (main) this.#files.checkRivals(main);
    for (const { include } of included) if (include) problems.error(include, 'Only the main file may include others');
    const parts = [fields, ...included];
    this.hasResources = parts.some(({ resources }) => resources);
    for (const part of parts) this.#readPart(part);
    for (const part of parts) this.#readLegacyConfig(part);
    for (const declaration of this.reader.implied.values()) this.#declare(declaration);
  }

  /** A component's inputs are declared as a program's config is. */
  readComponent({ inputs, ...fields }: Fields<'inputs' | 'variables' | 'resources' | 'outputs'>): void {
    this.#readPart(fields);
    this.#readLegacyConfig({ config: inputs });
    for (const declaration of this.reader.implied.values()) this.#declare(declaration);
  }

  #readPart(fields: TopFields): void {
    const { reader } = this;
    for (const key of PLUGIN_KEYS) {
      if (fields[key]) reader.problems.error(fields[key], `${key} belongs in ${this.#settings.project.file}`);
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
      if (declare(this.#outputs, output, reader.findings)) this.template.outputs.push(output);
    }
  }

  /**
   * Reads config that the program declares outside the project file's `config`. The project file's declaration of a key
   * wins.
   */
  #readLegacyConfig({ config, configuration }: TopFields): void {
    const { reader, template } = this;
    if (configuration) reader.findings.warn(configuration, '"configuration" is deprecated', 'Rename it "config".');
    for (const entry of [config, configuration].flatMap((node) => entriesOf(node, 'config', reader.problems))) {
      const read = readConfigEntry(entry, template.project, reader.problems);
      if (!read) continue;
      const declaration = configDeclaration(read.declared, false);
      if (read.given) declaration.computed = new ExpressionReader(reader, declaration).read(read.given);
      const first = template.names.get(declaration.name);
      if (!(first?.kind === 'config' && first.inProject)) this.#declare(declaration);
    }
  }

  #readValue(kind: ValueDeclaration['kind'], entry: MapEntry): ValueDeclaration {
    const declared = declaredAt(entry);
    if (isCallKey(entry.key)) {
      hideNode(entry.value);
      const summary = `This ${kind} has no name: ${quote(entry.key)} is a call`;
      this.reader.findings.error(entry, summary, 'Indent it under a name.');
    }
    return { ...declared, kind, value: new ExpressionReader(this.reader, declared).read(entry.value) };
  }

  #declare(declaration: Declaration): void {
    declare(this.template.names, declaration, this.reader.findings);
  }
}

function refuseCompiler(root: MapNode, problems: Problems): void {
  const runtime = root.entries.get('runtime')?.value;
  const options = runtime?.kind === 'map' ? runtime.entries.get('options')?.value : undefined;
  const compiler = options?.kind === 'map' && options.entries.get('compiler');
  const detail = 'Run the compiler first, and save its output as Main.yaml.';
  if (compiler) problems.error(compiler, 'runtime.options.compiler is not supported', detail);
}
