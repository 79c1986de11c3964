// `updraft stack` with no subcommand, and `stack output`. Both show the stack's committed state.
import type { Client } from '../../../client/client.ts';
import type { StackInfo } from '../../../contract/stacks.ts';
import { renderStack } from '../../../display/terminal/stack.ts';
import { shellWord, sortedEntries, toJson } from '../../../display/text.ts';
import { jsonValue, renderEntries } from '../../../display/values.ts';
import { resourcesInDoubt } from '../../../model/checkpoint.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, type StackName } from '../../../model/names.ts';
import {
  containsSecret,
  isMap,
  isSecret,
  mapValues,
  own,
  reveal,
  type Value,
  type ValueMap,
} from '../../../model/values.ts';
import { toValues } from '../../../secrets/stored-secrets.ts';
import type { CliContext } from '../../context.ts';
import { fetchDeployment, readOutputs, sealedOutputs } from '../../stacks.ts';

export interface ShowFlags {
  showUrns?: boolean;
  showIds?: boolean;
  showName?: boolean;
}

export interface OutputFlags {
  shell?: boolean;
  json?: boolean;
  showSecrets?: boolean;
}

async function currentStack(context: CliContext): Promise<{ client: Client; name: StackName; info: StackInfo }> {
  const name = await context.stack();
  const client = await context.client();
  return { client, name, info: await client.stack(name) };
}

export async function showStack(context: CliContext, { showName, ...flags }: ShowFlags): Promise<void> {
  const { client, name, info } = await currentStack(context);
  if (showName) return context.output.print(name.stack);
  // The `latest` state would show the creates of a run in progress as being in doubt.
  const [deployment, status] = await Promise.all([
    fetchDeployment(client, name, 'committed'),
    client.call('getStatus', { stack: name }),
  ]);
  const page = {
    ...flags,
    info,
    status,
    url: client.url,
    resources: deployment.resources,
    inDoubt: resourcesInDoubt(deployment).map(({ urn, inputs }) => ({ urn, inputs: toValues(inputs ?? {}) })),
    outputs: toValues(sealedOutputs(deployment)),
  };
  context.output.printRendered(renderStack(page, context.output.paint));
}

export async function showOutputs(context: CliContext, only: string | undefined, flags: OutputFlags): Promise<void> {
  const { output } = context;
  const { client, name } = await currentStack(context);
  const marked = await readOutputs(client, name, { decrypt: flags.showSecrets === true, only });
  const outputs = flags.showSecrets ? mapValues(marked, reveal) : marked;
  if (only === undefined) {
    if (flags.shell) return printAssignments(context, outputs);
    if (flags.json) return printAll(context, outputs);
    if (Object.keys(outputs).length === 0) return output.note(`${formatStackName(name)} has no outputs.`);
    return output.printRendered(renderEntries(outputs));
  }
  const found = own(outputs, only);
  if (found === undefined) {
    throw new UserError(
      `${formatStackName(name)} has no output named ${JSON.stringify(only)}`,
      '`updraft stack output` lists those it has.',
    );
  }
  // This fails rather than print the mask, which a script would mistake for the value.
  if (containsSecret(found))
    throw new UserError(`The output ${JSON.stringify(only)} ${secrecyOf(found)}`, 'Pass --show-secrets to print it.');
  if (flags.shell) printAssignments(context, outputs);
  else printOutput(context, jsonValue(found), flags);
}

const secrecyOf = (value: Value): string => (isSecret(value) ? 'is a secret' : 'holds a secret');

/** Drops each secret from a map. In a list a secret becomes null, so that the other items keep their positions. */
function withoutSecrets(value: Value): Value {
  if (Array.isArray(value)) return value.map((item) => (isSecret(item) ? null : withoutSecrets(item)));
  if (!isMap(value)) return value;
  return mapValues(Object.fromEntries(Object.entries(value).filter(([, item]) => !isSecret(item))), withoutSecrets);
}

function printAll({ output }: CliContext, outputs: ValueMap): void {
  output.printJson(jsonValue(withoutSecrets(outputs)));
  const names = sortedEntries(outputs).flatMap(([name, value]) => (containsSecret(value) ? [name] : []));
  if (names.length > 0) output.warn(`Secrets are left out: ${names.join(', ')}`, 'Pass --show-secrets to print them.');
}

function printAssignments({ output }: CliContext, outputs: ValueMap): void {
  for (const [name, marked] of sortedEntries(outputs)) {
    if (containsSecret(marked)) {
      const summary = `The output ${JSON.stringify(name)} is left out, as it ${secrecyOf(marked)}`;
      output.warn(summary, 'Pass --show-secrets to print it.');
    } else if (/^[A-Za-z_]\w*$/.test(name)) {
      const value = jsonValue(marked);
      output.printExact(`${name}=${shellWord(typeof value === 'string' ? value : toJson(value))}`);
    } else {
      output.warn(`The output ${JSON.stringify(name)} is left out, as no shell variable can have that name`);
    }
  }
}

function printOutput({ output }: CliContext, value: Value, { json }: OutputFlags): void {
  if (json) output.printJson(value);
  else if (typeof value !== 'string') output.print(toJson(value));
  else output.printValue(value);
}
