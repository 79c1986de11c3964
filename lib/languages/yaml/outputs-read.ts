// Which outputs of other stacks a program reads, told without evaluating it.
import { STACK_REFERENCE_TYPE } from '../../model/names.ts';
import { scalarText } from './data.ts';
import type { Declaration, Expression, Reference, ResourceDeclaration, Template } from './declarations.ts';
import type { Step } from './interpolation.ts';

/** These take a resource for its place in the graph, and none of its values. */
const RELATIONS = ['dependsOn', 'parent', 'deletedWith'];
/** What a stack reference has besides the other stack's values. */
const OWN_PROPERTIES = ['name', 'id', 'urn'];

const keyOf = (step: Step | undefined): string | undefined => (typeof step === 'object' ? step.key : undefined);
const textOf = (expression: Expression | undefined): string | undefined =>
  expression?.kind === 'literal' ? scalarText(expression.value) : undefined;

function valuesIn(options: Partial<Record<string, Expression>>): Expression[] {
  return Object.entries(options).flatMap(([name, value]) => {
    const items = value?.kind === 'list' ? value.items : (value ?? []);
    const isRelation = (item: Expression): boolean =>
      RELATIONS.includes(name) && item.kind === 'reference' && item.steps.length === 0;
    return [items].flat().filter((item) => !isRelation(item));
  });
}

function expressionsOf(declaration: Declaration): (Expression | undefined)[] {
  if (declaration.kind === 'config') return [declaration.computed];
  if (declaration.kind !== 'resource') return [declaration.value];
  const { urnName, properties, readId, forEach, key, when, options } = declaration;
  return [urnName, properties, readId, forEach, key, when, ...valuesIn(options)];
}

function referencesIn(expression: Expression | undefined): Reference[] {
  switch (expression?.kind) {
    case undefined:
    case 'literal':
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
      return [{ ...from, steps: [...from.steps, { key }] }];
    }
  }
}

/** Each as far as its keys are written out. Undefined if any of the references may read any output. */
function pathsRead(references: Reference[]): string[][] | undefined {
  const paths = new Map<string, string[]>();
  for (const { steps } of references) {
    const end = steps.findIndex((step) => keyOf(step) === undefined);
    const [property = '', ...path] = (end < 0 ? steps : steps.slice(0, end)).map((step) => keyOf(step) ?? '');
    if (property === 'outputs' && path.length > 0) paths.set(JSON.stringify(path), path);
    else if (!OWN_PROPERTIES.includes(property)) return undefined;
  }
  return [...paths.values()];
}

const urnNameOf = ({ name, urnName, forEach }: ResourceDeclaration): string | undefined =>
  forEach ? undefined : urnName ? textOf(urnName) : name;

/** By the name in a stack reference's URN. A reference that is left out may read any output. */
export function outputsRead(template: Template): Map<string, string[][]> {
  const declarations = [...template.names.values(), ...template.outputs];
  const references = declarations.flatMap(expressionsOf).flatMap(referencesIn);
  const read = new Map<string, string[][] | undefined>();
  for (const declaration of declarations) {
    if (declaration.kind !== 'resource' || declaration.type.written !== STACK_REFERENCE_TYPE) continue;
    const urnName = urnNameOf(declaration);
    if (urnName === undefined) continue;
    // Two of one name, under different parents, cannot be told apart here.
    const paths = read.has(urnName) ? undefined : pathsRead(references.filter(({ root }) => root === declaration.name));
    read.set(urnName, paths);
  }
  return new Map([...read].flatMap(([urnName, paths]) => (paths ? [[urnName, paths]] : [])));
}
