// A YAML program as read from its files, before anything is evaluated: its syntax tree, and look-ups in it.

import { fullConfigKey, shortConfigKey } from '../../model/config.ts';
import type { Path } from '../../model/paths.ts';
import type { DeclaredConfig } from '../project/config.ts';
import { hideNode, type MapEntry, type YamlNode } from '../project/nodes.ts';
import { type Place, type Problems, rangeOf } from '../project/places.ts';
import type { OPTION_NAMES, Settings } from '../project/settings.ts';
import { quote } from '../project/suggestions.ts';
import type { CodeScan } from '../project/unread-config.ts';
import type { Access } from './interpolation.ts';
import type { Scalar } from './scalars.ts';
import type { TypeName } from './tokens.ts';

export type Reference = Access & { kind: 'reference'; at: Place; inSecret?: boolean };
export type MapExpression = { kind: 'map'; at: Place; entries: { key: Expression; value: Expression }[] };
export type Call = { kind: 'call'; at: Place; name: string; argument: Expression };
export interface Invoke {
  kind: 'invoke';
  at: Place;
  /**
   * Tells this invoke from the others of its declaration. Its place cannot, because a YAML alias may repeat one place.
   */
  number: number;
  function: TypeName;
  arguments: Expression;
  options: Partial<Record<'provider' | 'parent' | 'dependsOn', Expression>>;
  return?: { at: Place; field: string };
}
export type Expression =
  | { kind: 'literal'; at: Place; value: Scalar }
  /** Stands in for an expression whose mistake has been reported. Its value is unknown. */
  | { kind: 'broken'; at: Place }
  | Reference
  | { kind: 'template'; at: Place; parts: (string | Reference)[] }
  | { kind: 'list'; at: Place; items: Expression[] }
  | MapExpression
  | Call
  | Invoke;

export interface Declared {
  name: string;
  at: Place;
  /** The names that the declaration's expressions refer to. */
  uses: Set<string>;
  /** The packages that the declaration uses without naming a provider. */
  defaultedPackages: Set<string>;
}

export interface ConfigDeclaration extends Declared, DeclaredConfig {
  kind: 'config';
  /** Whether the key is declared in the project file's `config`, where a secret has to be stored encrypted. */
  inProject: boolean;
  /** A default that has to be evaluated. */
  computed?: Expression;
}

export interface ValueDeclaration extends Declared {
  kind: 'variable' | 'output';
  value: Expression;
}

export type OptionName = (typeof OPTION_NAMES)[number];

export interface ResourceDeclaration extends Declared {
  kind: 'resource';
  type: TypeName;
  /** The resource's `name` field, which takes the place of its key in the URN. */
  urnName?: Expression;
  /** The resource's `properties`, or its `get.state` if it is only read. */
  properties: Expression;
  readId?: Expression;
  options: Partial<Record<OptionName, Expression>>;
  defaultProvider: boolean;
  forEach?: Expression;
  key?: Expression;
  when?: Expression;
}

export type Declaration = ConfigDeclaration | ValueDeclaration | ResourceDeclaration;

export interface Template {
  project: string;
  /** The program's folder, from the project's root. */
  folder: string;
  /** Config, variables and resources, which share one namespace. */
  names: Map<string, Declaration>;
  outputs: ValueDeclaration[];
  /** Every key that the project file gives a value or a type, including the keys of other namespaces. */
  projectConfig: Map<string, ConfigDeclaration>;
  /** The providers that have `defaultProvider: true`, by package. */
  defaultProviders: Map<string, ResourceDeclaration>;
  /**
   * Warnings, and mistakes that leave the program readable. They are reported together with the type checker's errors.
   */
  findings: Problems;
  /** Set when the template holds only the config of a program in another language. */
  scanCode?: () => CodeScan;
}

export function declaredAt(entry: Pick<MapEntry, 'key' | 'file' | 'offset'>): Declared {
  return { name: entry.key, at: entry, uses: new Set(), defaultedPackages: new Set() };
}

export function configDeclaration(config: DeclaredConfig, inProject: boolean): ConfigDeclaration {
  return { ...config, kind: 'config', inProject, uses: new Set(), defaultedPackages: new Set() };
}

/** What a template needs of a project's settings. A plugin's component has these too. */
export type TemplateSettings = Pick<Settings, 'files' | 'config' | 'plugins' | 'problems' | 'findings'> & {
  project: Pick<Settings['project'], 'name' | 'file'>;
};

/** Starts a template with the config that the project file declares. */
export function templateOf({ project, config, findings }: TemplateSettings): Template {
  const names = new Map<string, Declaration>();
  const projectConfig = new Map<string, ConfigDeclaration>();
  for (const declaration of config.map((each) => configDeclaration(each, true))) {
    projectConfig.set(declaration.key, declaration);
    // A key of another namespace may be only described here. It then needs no value, and so gets no name.
    if (declaration.fallback || declaration.shape || !declaration.name.includes(':'))
      declare(names, declaration, findings);
  }
  return {
    project: project.name,
    folder: '.',
    names,
    outputs: [],
    projectConfig,
    defaultProviders: new Map(),
    findings,
  };
}

/** Enters a declaration under its name. Returns false, and reports why, if the name cannot be used. */
export function declare(names: Map<string, Declaration>, declaration: Declaration, findings: Problems): boolean {
  const { name, at } = declaration;
  const first = names.get(name);
  if (first) {
    const { file, line } = rangeOf(first.at);
    const detail = `It is also the ${first.kind} on ${file} line ${line}. Rename one of them.`;
    findings.error(at, `The name ${quote(name)} is declared twice`, detail);
  } else if (name === 'pulumi' && declaration.kind !== 'output') {
    findings.error(at, 'The name "pulumi" is reserved', 'Choose another.');
  } else {
    names.set(name, declaration);
  }
  return names.get(name) === declaration;
}

/** Looks up a name. `${project:key}` is another name for the config `${key}`. */
export function declarationNamed(template: Template, name: string): Declaration | undefined {
  const direct = template.names.get(name);
  if (direct || !name.includes(':')) return direct;
  const found = template.names.get(shortConfigKey(fullConfigKey(name, template.project) ?? name, template.project));
  return found?.kind === 'config' ? found : undefined;
}

function follow(expression: Expression, path: Path): { found: Expression; place: Place } {
  let [found, place] = [expression, expression.at];
  for (const step of path) {
    const entry = found.kind === 'map' && found.entries.find(({ key }) => 'value' in key && key.value === step);
    const next = entry ? entry.value : found.kind === 'list' && typeof step === 'number' && found.items[step];
    if (!next) break;
    [found, place] = [next, entry ? entry.key.at : next.at];
  }
  return { found, place };
}

/**
 * Finds where the part of a value at `path` was written. A path that goes on into a reference ends at the reference.
 */
export const locate = (expression: Expression, path: Path): Place => follow(expression, path).place;

/** Keeps the lines that spell out the value at `path` out of every excerpt. */
export function hideWritten(expression: Expression, path: Path): void {
  const { at } = follow(expression, path).found;
  if ('kind' in at) hideNode(at as YamlNode);
}
