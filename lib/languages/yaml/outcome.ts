// Evaluates one declaration of any kind.
import { displayUrn, type Urn } from '../../model/names.ts';
import type { Problems } from '../project/places.ts';
import { rangeOf } from '../project/places.ts';
import { evaluateConfig } from './config.ts';
import type { Datum } from './data.ts';
import type { Declaration } from './declarations.ts';
import { Evaluation, type World } from './evaluation.ts';
import { type Instance, ResourceEvaluator } from './resources.ts';
import { ANY } from './shapes.ts';
import { quote } from './suggestions.ts';

export interface Outcome {
  evaluation: Evaluation;
  /** For an output, a plain value. */
  value: Datum;
  instances: Instance[];
}

export function evaluateDeclaration(world: World, declaration: Declaration): Outcome {
  const evaluation = new Evaluation(world, declaration);
  if (declaration.kind === 'resource') {
    const evaluator = new ResourceEvaluator(evaluation, declaration);
    return { evaluation, value: evaluator.evaluate(), instances: evaluator.instances };
  }
  if (declaration.kind === 'config')
    return { evaluation, value: evaluateConfig(evaluation, declaration), instances: [] };
  const value = evaluation.evaluate(declaration.value);
  if (declaration.kind === 'variable') return { evaluation, value, instances: [] };
  const use = { subject: `The output ${quote(declaration.name)}`, from: declaration.value, idsOnly: false };
  return { evaluation, value: evaluation.conform(value, ANY, use), instances: [] };
}

/** Enters a resource under its URN, unless another has it. */
export function claimUrn(claimed: Map<Urn, Instance>, instance: Instance, problems: Problems): void {
  const { urn, declaration } = instance.resource;
  const first = urn === undefined ? undefined : claimed.get(urn);
  if (urn === undefined) return;
  if (!first) {
    claimed.set(urn, instance);
    return;
  }
  const { file, line } = rangeOf(first.resource.declaration.at);
  const detail =
    first.resource.declaration === declaration
      ? 'Make its name differ for each item, with ${each.key}.'
      : `The other is on ${file} line ${line}. Give one of them another name.`;
  problems.error(declaration.at, `Two resources are both ${displayUrn(urn)}`, detail);
}
