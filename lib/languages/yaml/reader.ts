// What the readers of a program's parts share: where mistakes go, and what the program turns out to need.
import { isProviderType } from '../../model/names.ts';
import type { PluginRequirement } from '../../model/pins.ts';
import type { MapEntry, YamlNode } from '../project/nodes.ts';
import { type Place, Problems, rangeOf } from '../project/places.ts';
import type { Call, Declaration, ResourceDeclaration } from './declarations.ts';
import { textOf } from './fields.ts';
import { isBuiltinPackage, readTypeName, reportBadTypeName, type TypeName } from './tokens.ts';

export type Usage = Pick<Declaration, 'name' | 'at' | 'uses' | 'defaultedPackages'>;

export function usageOf(entry: Pick<MapEntry, 'key' | 'file' | 'offset'>): Usage {
  return { name: entry.key, at: entry, uses: new Set(), defaultedPackages: new Set() };
}

export class Reader {
  /** Mistakes that leave the program unreadable. */
  readonly problems = new Problems();
  readonly findings = new Problems();
  readonly wanted = new Map<string, Record<TypeName['kind'], Set<string>>>();
  readonly fileCalls: Call[] = [];
  /** The resources that `fn::stackReference` stands for. */
  readonly implied = new Map<string, ResourceDeclaration>();
  readonly #requirements = new Map<string, PluginRequirement>();

  get requirements(): PluginRequirement[] {
    return [...this.#requirements.values()];
  }

  /** Keeps the first place that asks for each distinct thing. */
  require(at: Place, requirement: PluginRequirement): void {
    const { package: name, source, constraint, downloadUrl, path } = requirement;
    if (isBuiltinPackage(name)) {
      if ((source ?? constraint ?? downloadUrl ?? path) === undefined) return;
      this.problems.error(
        at,
        `The package ${name} is built in and takes no version constraint or source`,
        'Remove it.',
      );
      return;
    }
    const key = JSON.stringify([name, source, constraint, downloadUrl, path]);
    if (this.#requirements.has(key)) return;
    const given = Object.entries(requirement).filter(([, value]) => value !== undefined);
    // No schema has said yet which inputs are secret, so a line that holds any is not quoted.
    const { source: line, ...position } = rangeOf(at);
    const range = /properties|arguments|fn::/i.test(line ?? 'fn::') ? position : { ...position, source: line };
    this.#requirements.set(key, { ...Object.fromEntries(given), package: name, range });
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
    this.require(options.version ?? options.pluginDownloadURL ?? node, {
      package: name.package,
      constraint: this.#literal(options.version, 'version'),
      downloadUrl: this.#literal(options.pluginDownloadURL, 'pluginDownloadURL'),
    });
    if (isBuiltinPackage(name.package)) return name;
    const wanted = this.wanted.get(name.package) ?? { resources: new Set(), functions: new Set() };
    if (!isProviderType(name.token)) wanted[kind].add(name.token);
    this.wanted.set(name.package, wanted);
    return name;
  }

  #literal(node: YamlNode | undefined, what: string): string | undefined {
    const text = textOf(node, what, this.problems);
    // ${VERSION}, ${OS} and the like in a download URL are Pulumi's own placeholders.
    if (!node || what !== 'version' || !text?.includes('${')) return text || undefined;
    return this.problems.error(node, 'version cannot be an expression', 'Plugins are chosen before the program runs.');
  }
}
