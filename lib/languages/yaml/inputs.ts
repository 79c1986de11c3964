// Evaluates the inputs of a resource or an invoke, and checks them against its schema.
import { isProviderType, isTerraformPackage, packageOf } from '../../model/names.ts';
import type { TypeSchema } from '../../model/schemas.ts';
import { isMap, isSecret, mapValues, secret, UNKNOWN, type ValueMap } from '../../model/values.ts';
import { findName } from '../project/fields.ts';
import type { Place } from '../project/places.ts';
import { ALL_OPTIONS } from '../project/settings.ts';
import type { Mismatch } from './conform.ts';
import { describe, isDatumMap, isNothing, Marks, type Resource, Unknown } from './data.ts';
import { type Expression, hideWritten, locate } from './declarations.ts';
import type { Evaluation } from './evaluation.ts';
import { RESOURCE_KEYS } from './read/resource.ts';
import { ANY, fits, objectOf } from './shapes.ts';

export interface Inputs {
  inputs: ValueMap;
  /** The resources that went into each property. */
  sources: Map<string, Set<Resource>>;
}

interface Use {
  schema: TypeSchema;
  subject: string;
  /** The place at which to report a missing property. */
  at: Place;
}

export function takeInputs(evaluation: Evaluation, expression: Expression, use: Use): Inputs {
  const { schema, subject } = use;
  const whole = new Marks();
  const opened = whole.open(evaluation.evaluate(expression));
  const given = isNothing(opened) ? {} : opened;
  if (!isDatumMap(given)) {
    if (!(given instanceof Unknown && fits(given, { shape: { kind: 'map', item: ANY } }))) {
      const detail = Array.isArray(given) ? 'Remove the "- " before them.' : 'Write lines of `key: value`.';
      evaluation.fail(expression.at, `${subject} takes a map of properties, not ${describe(given)}`, detail);
    }
    // The map itself is unknown, so every input that the schema has may be set.
    const names = Object.keys(schema.inputs);
    const inputs = names.length > 0 ? mapValues(schema.inputs, () => UNKNOWN) : { unknown: UNKNOWN };
    return { inputs, sources: new Map(Object.keys(inputs).map((name) => [name, whole.sources])) };
  }
  const idsOnly = isTerraformPackage(packageOf(schema.token));
  const conformer = evaluation.conformer({ subject, definitions: schema.definitions, idsOnly });
  const taken = conformer.take(given, schema.open ? ANY : objectOf(schema.inputs), { path: [], hidden: whole.secret });
  const alsoSecret = (evaluation.self?.options.additionalSecretOutputs ?? []).filter((name) =>
    Object.hasOwn(given, name),
  );
  for (const path of [...conformer.secretPaths, ...alsoSecret.map((name) => [name])]) hideWritten(expression, path);
  // After the check, any new mismatch comes from a provider's output. The provider that receives the value judges it.
  if (evaluation.world.phase === 'check')
    for (const each of conformer.mismatches) report(evaluation, expression, use, each);

  const entries = Object.entries(isMap(taken) ? taken : {}).filter(([, value]) => value !== null);
  const sourcesOf = (name: string): Set<Resource> =>
    new Set([...whole.sources, ...(conformer.sources.get(name) ?? []), ...(conformer.sources.get('*') ?? [])]);
  return {
    inputs: Object.fromEntries(
      entries.map(([name, value]) => [name, whole.secret && !isSecret(value) ? secret(value) : value]),
    ),
    sources: new Map([...Object.keys(given)].map((name) => [name, sourcesOf(name)])),
  };
}

function report(evaluation: Evaluation, expression: Expression, use: Use, mismatch: Mismatch): void {
  const { path, summary, extra } = mismatch;
  // A provider may find a required setting in its environment.
  if (path.length === 0 && isProviderType(use.schema.token) && summary.includes('is missing the required')) return;
  const misplaced = path.length === 1 && extra !== undefined && evaluation.self?.declaration.properties === expression;
  let { detail } = mismatch;
  if (misplaced && findName(extra, ALL_OPTIONS)) detail = 'It belongs under "options".';
  else if (misplaced && !['name', 'type', 'key'].includes(extra) && findName(extra, RESOURCE_KEYS)) {
    detail = 'It belongs beside "properties", one level further left.';
  }
  evaluation.fail(path.length === 0 ? use.at : locate(expression, path), summary, detail);
}
