// What the readers of a program's parts share: where mistakes go, and what the program turns out to need.
import { isProviderType } from '../../../model/names.ts';
import { hasVersions } from '../../../model/pins.ts';
import type { WantedTypes } from '../../../model/schemas.ts';
import { parseConstraint } from '../../../plugins/versions.ts';
import { textOf } from '../../project/fields.ts';
import type { YamlNode } from '../../project/nodes.ts';
import type { Problems } from '../../project/places.ts';
import { isBuiltinPackage, type RequiredPlugins } from '../../project/plugins.ts';
import type { Call, ResourceDeclaration, TemplateSettings } from '../declarations.ts';
import { readTypeName, reportBadTypeName, type TypeName } from '../tokens.ts';

const HINT = "A type with colons needs a Pulumi plugin; a Terraform provider's types are written like random_pet.";

export class Reader {
  /** These two are the lists of the project's settings, where their difference is explained. */
  readonly problems: Problems;
  readonly findings: Problems;
  readonly #wanted = new Map<string, Record<TypeName['kind'], Set<string>>>();
  readonly fileCalls: Call[] = [];
  readsClock = false;
  /** The resources that `fn::stackReference` stands for. */
  readonly implied = new Map<string, ResourceDeclaration>();
  readonly #plugins: RequiredPlugins;

  constructor({ problems, findings, plugins }: TemplateSettings) {
    this.problems = problems;
    this.findings = findings;
    this.#plugins = plugins;
  }

  /** The types and functions that have been named so far, by package. */
  get wantedTypes(): Record<string, WantedTypes> {
    const wanted = [...this.#wanted].map(([name, { resources, functions }]) => [
      name,
      { resources: [...resources].sort(), functions: [...functions].sort() },
    ]);
    return Object.fromEntries(wanted);
  }

  /** Reads a type or function name, and notes the plugin that it calls for. */
  typeName(
    node: YamlNode,
    kind: TypeName['kind'],
    options: { version?: YamlNode; pluginDownloadURL?: YamlNode },
  ): TypeName | undefined {
    const written = textOf(node, kind === 'resources' ? 'type' : 'function', this.problems);
    if (written === undefined) return undefined;
    const name = readTypeName(node, kind, written);
    if (!name) return reportBadTypeName(node, written, this.problems);
    const constraint = this.#literal(options.version, 'version');
    const isPulumi = hasVersions(name.package) && !isBuiltinPackage(name.package);
    // A range is a constraint on the package's main version.
    name.version = isPulumi && constraint ? parseConstraint(constraint)?.exact : undefined;
    this.#plugins.require(options.version ?? options.pluginDownloadURL ?? node, {
      package: name.package,
      ...(name.version ? { version: name.version } : { constraint }),
      hint: isPulumi && !constraint ? HINT : undefined,
      downloadUrl: this.#literal(options.pluginDownloadURL, 'pluginDownloadURL'),
    });
    if (isBuiltinPackage(name.package)) return name;
    const wanted = this.#wanted.get(name.package) ?? { resources: new Set(), functions: new Set() };
    if (!isProviderType(name.token)) wanted[kind].add(name.token);
    this.#wanted.set(name.package, wanted);
    return name;
  }

  #literal(node: YamlNode | undefined, what: string): string | undefined {
    const text = textOf(node, what, this.problems);
    // Only a version is refused: `${VERSION}`, `${OS}` and the like in a download URL are Pulumi's own placeholders.
    if (!node || what !== 'version' || !text?.includes('${')) return text || undefined;
    return this.problems.error(node, 'version cannot be an expression', 'Plugins are chosen before the program runs.');
  }
}
