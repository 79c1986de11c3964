// Evaluates one declaration of any kind: a config value, a variable, an output or a resource.
import { shortConfigKey } from '../../model/config.ts';
import { displayUrn, type Urn } from '../../model/names.ts';
import type { Shape } from '../../model/schemas.ts';
import { own } from '../../model/values.ts';
import { holdsSecret } from '../project/config.ts';
import { type Problems, rangeOf } from '../project/places.ts';
import { quote } from '../project/suggestions.ts';
import { configDatum } from './config-values.ts';
import { asSecret, type Datum, Marks, type Resource, Unknown } from './data.ts';
import type { ConfigDeclaration, Declaration } from './declarations.ts';
import type { Evaluation, World } from './evaluation.ts';
import { ExpressionEvaluator } from './expressions.ts';
import { type Instance, ResourceEvaluator } from './resources.ts';
import { ANY, describeShape } from './shapes.ts';

interface Evaluated {
  evaluation: Evaluation;
  /** The value of an output is always one of the model's plain values. */
  value: Datum;
  instances: Instance[];
  /** The resources that went into an output. */
  sources?: Set<Resource>;
}

export function evaluateDeclaration(world: World, declaration: Declaration): Evaluated {
  const evaluation = new ExpressionEvaluator(world, declaration);
  if (declaration.kind === 'resource') {
    const evaluator = new ResourceEvaluator(evaluation, declaration);
    return { evaluation, value: evaluator.evaluate(), instances: evaluator.instances };
  }
  if (declaration.kind === 'config') {
    const evaluate = world.context.component ? evaluateInput : evaluateConfig;
    return { evaluation, value: evaluate(evaluation, declaration), instances: [] };
  }
  const value = evaluation.evaluate(declaration.value);
  if (declaration.kind === 'variable') return { evaluation, value, instances: [] };
  const marks = new Marks();
  const use = { subject: `The output ${quote(declaration.name)}`, from: declaration.value, idsOnly: false, marks };
  return { evaluation, value: evaluation.conform(value, ANY, use), instances: [], sources: marks.sources };
}

function evaluateInput(evaluation: Evaluation, { name, at, shape = ANY, computed, secret }: ConfigDeclaration): Datum {
  const given = own(evaluation.context.component?.inputs, name) ?? (computed && evaluation.evaluate(computed));
  if (given === undefined)
    return evaluation.fail(at, `The component needs the input ${quote(name)}`, 'Give it where the component is used.');
  const marks = new Marks();
  const use = { subject: `The input ${quote(name)}`, from: computed ?? ({ kind: 'broken', at } as const), marks };
  const value = evaluation.conform(given, shape, use);
  marks.secret ||= secret === true;
  return marks.on(value);
}

function evaluateConfig(evaluation: Evaluation, declaration: ConfigDeclaration): Datum {
  const { key, at, shape = ANY, computed } = declaration;
  const name = shortConfigKey(key, evaluation.context.template.project);
  const command = setCommand(declaration, name);
  const given = own(evaluation.context.config, key);
  const value = given ?? declaration.fallback;
  const mark = (datum: Datum): Datum => (declaration.secret ? asSecret(datum) : datum);
  if (!value && computed) {
    return mark(shape === ANY ? evaluation.evaluate(computed) : evaluation.take(computed, shape, 'The default'));
  }
  const refuse = (fault: string, detail: string): Datum => {
    evaluation.problems.error(at, `Config ${quote(name)} ${fault}`, detail);
    return new Unknown(shape);
  };
  if (!value) return refuse('has no value in this stack', `Set it with \`${command}\`.`);
  if (given && declaration.secret && declaration.inProject && !holdsSecret(given)) {
    return refuse('is declared secret, and its value is stored in clear', `Set it again with \`${command}\`.`);
  }
  if (declaration.secret === false && !declaration.inProject && holdsSecret(value)) {
    return refuse('is declared not secret, and its value is encrypted', 'Remove `secret: false`.');
  }
  const datum = configDatum(value, shape);
  if (datum !== undefined) return mark(datum);
  const remedy = given ? `Correct it in the stack file, or with \`${command}\`.` : 'Correct its default.';
  return refuse(`must be ${describeShape(shape)}`, remedy);
}

const PATHS_INTO: Partial<Record<Shape['kind'], string>> = { list: '[0]', map: '.KEY' };

/** Gives the command that would set this config value. */
function setCommand({ secret, shape }: ConfigDeclaration, name: string): string {
  const inside = (shape && PATHS_INTO[shape.kind]) ?? '';
  const path = /^[\w:.-]+$/.test(name + inside) ? name + inside : `'${(name + inside).replaceAll("'", "'\\''")}'`;
  return `updraft config set ${secret ? '--secret ' : ''}${inside ? '--path ' : ''}${path}${secret ? '' : ' VALUE'}`;
}

/** Enters a resource under its URN, or reports that another resource has that URN. */
export function enterUrn(taken: Map<Urn, Instance>, instance: Instance, problems: Problems): void {
  const { urn, declaration } = instance.resource;
  if (urn === undefined) return;
  const first = taken.get(urn);
  if (!first) {
    taken.set(urn, instance);
    return;
  }
  const { file, line } = rangeOf(first.resource.declaration.at);
  const detail =
    first.resource.declaration === declaration
      ? 'Make its name differ for each item, with ${each.key}.'
      : `The other is on ${file} line ${line}. Give one of them another name.`;
  problems.error(declaration.at, `Two resources are both ${displayUrn(urn)}`, detail);
}
