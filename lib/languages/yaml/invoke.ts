// Evaluates `fn::invoke`. Its result is unknown until the engine has answered the call.
import { hashOfJson } from '../../encoding/hashes.ts';
import { TERRAFORM_REMOTE_STATE } from '../../model/names.ts';
import type { InvokeRequest } from '../../model/program.ts';
import type { TypeSchema } from '../../model/schemas.ts';
import {
  containsSecret,
  containsUnknown,
  isMap,
  mapValues,
  mask,
  own,
  type Value,
  type ValueMap,
} from '../../model/values.ts';
import { rangeOf } from '../project/places.ts';
import { quote } from '../project/suggestions.ts';
import { AccessError, accessOne } from './access.ts';
import { asSecret, type Datum, Marks, type Resource, Unknown } from './data.ts';
import type { Invoke } from './declarations.ts';
import type { Evaluation } from './evaluation.ts';
import { takeInputs } from './inputs.ts';
import { noteOrigins, origins, stackOutputsIn } from './origins.ts';
import { chooseProvider, oneResource, resourceList } from './relations.ts';
import { ANY, objectOf } from './shapes.ts';
import { choiceOf, schemaFor } from './versions.ts';

export function evaluateInvoke(evaluation: Evaluation, invoke: Invoke): Datum {
  const schema = schemaFor(evaluation, invoke.function, invoke.options.provider);
  const marks = new Marks();
  const subject = `The call of ${invoke.function.written}`;
  const { inputs, sources } = takeInputs(evaluation, invoke.arguments, { schema, subject, at: invoke.at });
  for (const each of sources.values()) for (const source of each) marks.sources.add(source);
  for (const source of resourceList(evaluation, invoke.options.dependsOn, 'dependsOn', marks))
    marks.sources.add(source);
  const parent = oneResource(evaluation, invoke.options.parent, 'parent');
  const provider = chooseProvider(evaluation, invoke.function.package, invoke.options.provider, parent);
  const awaited = [...evaluation.withDescendants(marks.sources)];
  marks.secret = containsSecret(inputs);

  const ready =
    !containsUnknown(inputs) && !(provider instanceof Unknown) && awaited.every((each) => isSettled(evaluation, each));
  const call = { token: schema.token, args: inputs, provider: provider instanceof Unknown ? undefined : provider?.urn };
  const outputs = ready ? ask(evaluation, invoke, call, awaited) : undefined;
  const unknown = new Unknown(schema.open ? ANY : objectOf(schema.outputs), schema.definitions);
  if (!invoke.return) return marks.on(outputs ? resultOf(outputs, schema) : unknown);
  try {
    const accessor = { key: invoke.return.field };
    return marks.on(
      accessOne(outputs ? resultOf(outputs, schema) : unknown, accessor, evaluation.world.answers, false),
    );
  } catch (error) {
    if (!(error instanceof AccessError)) throw error;
    const summary = `${invoke.function.written} returns no ${quote(invoke.return.field)}`;
    return evaluation.fail(invoke.return.at, summary, error.detail);
  }
}

/** An invoke must not read a resource that the plan is going to change, until the apply has changed it. */
function isSettled({ world }: Evaluation, resource: Resource): boolean {
  const answer = world.answers.get(resource.urn ?? '');
  return answer?.status === 'ok' && !answer.changing;
}

type InvokeCall = Pick<InvokeRequest, 'token' | 'args' | 'provider'>;

function ask(evaluation: Evaluation, invoke: Invoke, call: InvokeCall, awaited: Resource[]): ValueMap | undefined {
  if (evaluation.world.phase === 'check' || evaluation.problems.failed) return undefined;
  const key = keyOf(evaluation, invoke, call, awaited);
  const answer = evaluation.world.answers.get(key);
  if (answer?.status === 'ok') return answer.partial ? undefined : answer.outputs;
  const { provider, ...rest } = call;
  if (answer) evaluation.blocked = true;
  else
    evaluation.unanswered.set(key, {
      kind: 'invoke',
      key,
      ...rest,
      ...(provider ? { provider } : choiceOf(invoke.function)),
      range: rangeOf(invoke.at),
    });
  return undefined;
}

/**
 * The same arguments make another call if it waits for other resources. A key is stored in clear, and the hash of a
 * short secret would give it away, so a call with secrets is told apart by where it is written instead.
 */
function keyOf(
  evaluation: Evaluation,
  invoke: Invoke,
  { token, args, provider }: InvokeCall,
  awaited: Resource[],
): string {
  const site = containsSecret(args)
    ? [invoke.number, evaluation.declaration.kind, evaluation.declaration.name, evaluation.each?.index]
    : null;
  const { version } = invoke.function;
  return hashOfJson([
    token,
    mask(args),
    provider,
    awaited.map(({ urn }) => urn).sort(),
    site,
    ...(version ? [version] : []),
  ]);
}

const field = (value: unknown, key: string): Value | undefined => (isMap(value) ? own(value, key) : undefined);

function resultOf(outputs: ValueMap, schema: TypeSchema): Datum {
  const visible = Object.fromEntries(Object.entries(outputs).filter(([name]) => !name.startsWith('__')));
  const result = mapValues(visible, (value, name): Datum => {
    const property = own(schema.outputs, name);
    if (property) noteOrigins(value, property.shape, schema.definitions);
    return property?.secret && value !== null ? asSecret(value) : value;
  });
  origins.set(result, { optional: schema.outputs });
  if (schema.token === TERRAFORM_REMOTE_STATE)
    result.outputs = stackOutputsIn(
      outputs,
      field(outputs.config, 'name') ?? field(field(outputs.config, 'workspaces'), 'name'),
    );
  return result;
}
