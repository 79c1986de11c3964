// `terraform_remote_state`: the outputs of another of this service's stacks.
import { UserError } from '../../model/diagnostics.ts';
import { parseStackName, type StackName } from '../../model/names.ts';
import { containsSecret, isMap, isSecret, mapValues, secret, type Value, type ValueMap } from '../../model/values.ts';

export type OutputReader = (stack: StackName) => Promise<ValueMap>;

function entriesOf(value: Value): ValueMap {
  if (isSecret(value)) return mapValues(entriesOf(value.value), secret);
  return isMap(value) ? value : {};
}

function stackIn(config: Value, from: StackName): StackName {
  if (containsSecret(config)) throw new UserError('The config of terraform_remote_state cannot be secret');
  const { name, organization, workspaces = null } = entriesOf(config);
  const [written, second] = [name, entriesOf(workspaces).name].filter(Boolean);
  if (typeof written !== 'string' || second !== undefined) {
    throw new UserError(
      'The config of terraform_remote_state must name one stack',
      'Write `config: { name: org/project/stack }`. A state in another backend has to be imported first.',
    );
  }
  return parseStackName(written, typeof organization === 'string' ? { ...from, org: organization } : from);
}

/** `terraform_remote_state`: reads the outputs of another stack of this service. */
export async function readRemoteState(args: ValueMap, from: StackName, outputsOf: OutputReader): Promise<ValueMap> {
  const { backend = null, config = null, defaults = null } = args;
  const outputs = Object.entries(await outputsOf(stackIn(config, from)));
  // Terraform's state holds no null outputs, so the default applies to an output that is null.
  const given = Object.fromEntries(outputs.filter(([, value]) => value !== null));
  return { backend, config, defaults, outputs: { ...entriesOf(defaults), ...given } };
}
