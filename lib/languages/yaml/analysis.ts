// What can be told about a program without evaluating it: which outputs of other stacks, which files and which config
// it reads.
import { fullConfigKey } from '../../model/config.ts';
import { STACK_REFERENCE_TYPE } from '../../model/names.ts';
import { projectPath } from '../project/project.ts';
import type { ConfigUse } from '../project/unread-config.ts';
import type { Call, Declaration, Expression, Reference, ResourceDeclaration, Template } from './declarations.ts';
import type { Accessor } from './interpolation.ts';
import { scalarText } from './scalars.ts';

/** These options use a resource only for its place in the graph, and read none of its values. */
const RELATIONS = ['dependsOn', 'parent', 'deletedWith', 'replaceWith'];
/** These properties of a stack reference hold none of the other stack's values. */
const OWN_PROPERTIES = ['name', 'id', 'urn'];

const keyOf = (accessor: Accessor | undefined): string | undefined =>
  typeof accessor === 'object' ? accessor.key : undefined;
const textOf = (expression: Expression | undefined): string | undefined =>
  expression?.kind === 'literal' ? scalarText(expression.value) : undefined;

function valuesIn(options: Partial<Record<string, Expression>>): Expression[] {
  return Object.entries(options).flatMap(([name, value]) => {
    const items = value?.kind === 'list' ? value.items : (value ?? []);
    const isRelation = (item: Expression): boolean =>
      RELATIONS.includes(name) && item.kind === 'reference' && item.accessors.length === 0;
    return [items].flat().filter((item) => !isRelation(item));
  });
}

function expressionsOf(declaration: Declaration): (Expression | undefined)[] {
  if (declaration.kind === 'config') return [declaration.computed];
  if (declaration.kind !== 'resource') return [declaration.value];
  const { urnName, properties, readId, forEach, key, when, options } = declaration;
  return [urnName, properties, readId, forEach, key, when, ...valuesIn(options)];
}

export function referencesIn(expression: Expression | undefined): Reference[] {
  switch (expression?.kind) {
    case undefined:
    case 'literal':
    case 'broken':
      return [];
    case 'reference':
      return [expression];
    case 'template':
      return expression.parts.filter((part) => typeof part !== 'string');
    case 'list':
      return expression.items.flatMap(referencesIn);
    case 'map':
      return expression.entries.flatMap(({ key, value }) => [key, value].flatMap(referencesIn));
    case 'invoke':
      return [expression.arguments, ...valuesIn(expression.options)].flatMap(referencesIn);
    case 'call': {
      const { name, argument } = expression;
      const [choice, from] = name === 'select' && argument.kind === 'list' ? argument.items : [];
      const key = textOf(choice);
      if (key === undefined || from?.kind !== 'reference') return referencesIn(argument);
      return [{ ...from, accessors: [...from.accessors, { key }] }];
    }
  }
}

/**
 * Gives the paths into `outputs`, each as far as its keys are written out. Gives undefined if a reference may read any
 * output.
 */
function pathsRead(references: Reference[]): string[][] | undefined {
  const paths = new Map<string, string[]>();
  for (const { accessors } of references) {
    const end = accessors.findIndex((accessor) => keyOf(accessor) === undefined);
    const [property = '', ...path] = (end < 0 ? accessors : accessors.slice(0, end)).map(
      (accessor) => keyOf(accessor) ?? '',
    );
    if (property === 'outputs' && path.length > 0) paths.set(JSON.stringify(path), path);
    else if (!OWN_PROPERTIES.includes(property)) return undefined;
  }
  return [...paths.values()];
}

function urnNameOf({ name, urnName, forEach }: ResourceDeclaration): string | undefined {
  if (forEach) return undefined;
  return urnName ? textOf(urnName) : name;
}

/**
 * Gives the paths that are read, by the name in each stack reference's URN. A stack reference that is missing from the
 * map may be used to read any output.
 */
export function outputsRead(template: Template): Map<string, string[][]> {
  const declarations = [...template.names.values(), ...template.outputs];
  const references = declarations.flatMap(expressionsOf).flatMap(referencesIn);
  const read = new Map<string, string[][] | undefined>();
  for (const declaration of declarations) {
    if (declaration.kind !== 'resource' || declaration.type.written !== STACK_REFERENCE_TYPE) continue;
    const urnName = urnNameOf(declaration);
    if (urnName === undefined) continue;
    // Two stack references of one name, under different parents, cannot be told apart here.
    const paths = read.has(urnName) ? undefined : pathsRead(references.filter(({ root }) => root === declaration.name));
    read.set(urnName, paths);
  }
  return new Map([...read].flatMap(([urnName, paths]) => (paths ? [[urnName, paths]] : [])));
}

/** How many references are followed for one path. */
const MAX_LOOKUPS = 50;

interface Prefix {
  text: string;
  whole: boolean;
  /** Whether the path starts at the project's root, and not at the program's folder. */
  rooted?: boolean;
}

/**
 * Gives the paths that these calls of file functions may read. For a path that is only partly written out, that is the
 * folder that its known start leads to.
 */
export function referencedPaths(template: Template, calls: Call[]): string[] {
  return calls.flatMap(({ name, argument }) => {
    const first = (argument.kind === 'list' && argument.items[0]) || argument;
    const { text, whole, rooted } = prefixOf(first, template, { lookups: 0 });
    const written = whole ? text : text.slice(0, text.lastIndexOf('/') + 1);
    const path = projectPath(rooted ? '.' : template.folder, written);
    // A path that could be anywhere must not drag every ignored file into the bundle.
    return path === undefined || (path === '.' && (!whole || name === 'fileset')) ? [] : [path];
  });
}

function prefixOf(expression: Expression, template: Template, budget: { lookups: number }): Prefix {
  const none = { text: '', whole: false };
  if (expression.kind === 'literal') {
    const text = scalarText(expression.value);
    return text === undefined ? none : { text, whole: true };
  }
  if (expression.kind === 'template') {
    const prefix: Prefix = { text: '', whole: true };
    for (const part of expression.parts) {
      const next = typeof part === 'string' ? { text: part, whole: true } : prefixOf(part, template, budget);
      if (prefix.text === '') prefix.rooted = next.rooted;
      prefix.text += next.text;
      if (!next.whole) return { ...prefix, whole: false };
    }
    return prefix;
  }
  if (expression.kind !== 'reference' || ++budget.lookups > MAX_LOOKUPS) return none;
  if (expression.written === '${pulumi.cwd}') return { text: template.folder, whole: true, rooted: true };
  if (expression.written === '${pulumi.rootDirectory}') return { text: '.', whole: true, rooted: true };
  const target = expression.accessors.length === 0 ? template.names.get(expression.root) : undefined;
  if (target?.kind === 'variable') return prefixOf(target.value, template, budget);
  // A stack may set another value, but the default is the likely one.
  const fallback = target?.kind === 'config' ? target.fallback : undefined;
  return fallback && 'text' in fallback ? { text: fallback.text, whole: true } : none;
}

export function configUseOf({ project, names, outputs, projectConfig, scanCode }: Template): ConfigUse {
  const declarations = [...names.values(), ...outputs];
  const undeclared = declarations.flatMap(({ uses }) =>
    [...uses].filter((name) => !names.has(name) && name !== 'each' && name !== 'pulumi'),
  );
  const keys = [
    ...projectConfig.keys(),
    ...declarations.flatMap((each) => (each.kind === 'config' ? each.key : [])),
    ...undeclared.flatMap((name) => fullConfigKey(name, project) ?? []),
  ];
  return { project, keys, scanCode };
}
