// `updraft config set`, `rm` and `refresh`.

import { editedBytes, rewriteFile } from '../../../languages/project/edit.ts';
import { type Address, ciphertextsIn, configAt, parseAddress } from '../../../languages/project/trees.ts';
import { runtimeNamed } from '../../../languages/runtimes.ts';
import type { ConfigValue } from '../../../model/config.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, type StackName } from '../../../model/names.ts';
import { projectOfScope } from '../../../model/shared.ts';
import { own } from '../../../model/values.ts';
import type { CliContext } from '../../context.ts';
import { readValue, refuseLikelySecret, refuseMask } from '../../input.ts';
import { sharedScope, warnIfUnused } from '../../shared-scope.ts';
import { isBlank, refuseToStartAnew, writeDeployedConfig } from '../../stack-file/deployed.ts';
import { openStackFile } from '../../stack-file/read.ts';
import { cipherOf } from '../../stack-file/secrets.ts';

/** The types of `--type`. Only the spellings that JSON and every version of YAML agree on are accepted. */
const TYPES = {
  bool: { form: /^(true|false)$/, example: 'true or false' },
  int: { form: /^-?(0|[1-9]\d*)$/, example: 'digits with no leading zero, such as 8080' },
  float: { form: /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/, example: 'a number such as 0.5' },
};

export interface ChangeOptions {
  configFile?: string;
  scope?: string;
  path?: boolean;
  secret?: boolean;
  plaintext?: boolean;
  type?: 'string' | keyof typeof TYPES;
}

function clearValue(
  { path }: Address,
  text: string,
  { type }: ChangeOptions,
): { kind: 'string' | 'plain'; text: string } {
  // A value inside an object has no declared type to convert it to, and a program would take the text "false" for true.
  // So `true` and `false` are stored there as booleans.
  if (!type && path.length > 0 && TYPES.bool.form.test(text)) return { kind: 'plain', text };
  if (type && type !== 'string') {
    if (TYPES[type].form.test(text)) return { kind: 'plain', text };
    throw new UserError(`The value is not of type ${type}`, `Write ${TYPES[type].example}.`);
  }
  return { kind: 'string', text };
}

/** Gives the text to store, once it is sure that a secret is not about to be stored in clear by mistake. */
async function textToStore(
  context: CliContext,
  { key, given, address, old }: { key: string; given?: string; address: Address; old?: ConfigValue },
  { secret, plaintext }: ChangeOptions,
  isSensitive?: () => boolean | undefined,
): Promise<string> {
  const text = given ?? (await readValue(context, key));
  if (!plaintext) refuseMask(key, text);
  if (secret || plaintext) return text;
  const wasSecret = old !== undefined && ciphertextsIn(old).length > 0;
  const name = String(address.path.at(-1) ?? address.key);
  refuseLikelySecret({ label: key, name, text, wasSecret, isSensitive: isSensitive?.() });
  return text;
}

async function findShared(
  context: CliContext,
  scope: string,
  key: string,
  { path }: ChangeOptions,
): Promise<{ address: Address; old?: ConfigValue }> {
  const address = parseAddress(key, projectOfScope(scope), path === true);
  const { shared } = await (await context.client()).call('listSharedConfig', { query: { scope } });
  return { address, old: configAt(shared.find((each) => each.key === address.key)?.value, address.path) };
}

async function setShared(
  context: CliContext,
  scope: string,
  key: string,
  given: string | undefined,
  options: ChangeOptions,
): Promise<void> {
  const { address, old } = await findShared(context, scope, key, options);
  const text = await textToStore(context, { key, given, address, old }, options);
  const value = options.secret ? ({ kind: 'secret', text } as const) : clearValue(address, text, options);
  await (await context.client()).call('setSharedConfig', {
    query: { scope },
    body: { key, path: options.path, value },
  });
  await warnIfUnused(context, scope, 'value');
}

export async function setConfig(
  context: CliContext,
  key: string,
  given: string | undefined,
  options: ChangeOptions,
): Promise<void> {
  // The user probably wrote KEY=VALUE. The error does not quote it, because the value may be a secret.
  if (given === undefined && /^[^[]*=/.test(key))
    throw new UserError('The key holds "=", and no value follows it', 'Write the key, a space, then the value.');
  const scope = sharedScope(context, options);
  if (scope !== undefined) return setShared(context, scope, key, given, options);
  const { root, project } = await context.project();
  const address = parseAddress(key, project.name, options.path === true);
  const { stack, path, file } = await openStackFile(context, options.configFile, { create: true });
  if (options.configFile === undefined) await refuseToStartAnew(context, { stack, path, file });
  const shared = own(file.config, address.key) ? undefined : await inheritedEntry(context, stack, address);
  const old = configAt(own(file.config, address.key) ?? shared?.value, address.path);
  const [namespace, variable = ''] = address.key.split(':');
  const isSensitive = (): boolean | undefined =>
    namespace === project.name && runtimeNamed(project.runtime).gatherer?.isSensitive(root, variable);
  const text = await textToStore(context, { key, given, address, old }, options, isSensitive);
  const value: ConfigValue = options.secret
    ? { kind: 'secure', ciphertext: await (await cipherOf(context, stack, file)).encrypt(text) }
    : clearValue(address, text, options);
  await rewriteFile(path, (bytes) => editedBytes(path, bytes, project.name, address, value));
  if (shared && address.path.length > 0)
    context.output.warn(
      `The stack's value now takes the place of the whole ${address.key} that ${shared.scope} shares`,
    );
}

async function inheritedEntry(
  context: CliContext,
  stack: StackName,
  { key }: Address,
): Promise<{ value: ConfigValue; scope: string } | undefined> {
  const { shared } = await (await context.client()).call('getInheritedConfig', { stack });
  return shared.find((each) => each.key === key);
}

async function removeShared(context: CliContext, scope: string, key: string, options: ChangeOptions): Promise<void> {
  if (!(await findShared(context, scope, key, options)).old)
    return context.output.note(`${key} is not set for ${scope}.`);
  await (await context.client()).call('removeSharedConfig', { query: { scope }, body: { key, path: options.path } });
}

export async function removeConfig(context: CliContext, key: string, options: ChangeOptions): Promise<void> {
  const scope = sharedScope(context, options);
  if (scope !== undefined) return removeShared(context, scope, key, options);
  const { project } = await context.project();
  const address = parseAddress(key, project.name, options.path === true);
  const { stack, path, file } = await openStackFile(context, options.configFile);
  const isSet = configAt(own(file.config, address.key), address.path);
  if (isSet) await rewriteFile(path, (bytes) => editedBytes(path, bytes, project.name, address, undefined));
  else context.output.note(`${key} is not set in ${file.name}.`);
  const shared = address.path.length === 0 && (await inheritedEntry(context, stack, address));
  if (shared) context.output.note(`${key} ${isSet ? 'now ' : ''}comes from ${shared.scope}: see --scope.`);
}

export async function refreshConfig(context: CliContext, options: ChangeOptions): Promise<void> {
  if (sharedScope(context, options) !== undefined)
    throw new UserError('Shared config has no file to write', 'Leave out --scope.');
  const { configFile } = options;
  const { stack, path, file } = await openStackFile(context, configFile, { create: true });
  if (!isBlank(file)) {
    throw new UserError(`There is a ${file.name} already`, 'Move it away, or name a new file with --config-file.');
  }
  if (!(await writeDeployedConfig(await context.client(), stack, path)))
    throw new UserError(`${formatStackName(stack)} was not deployed with any config, so there is none to write`);
  context.output.print(`Wrote ${file.name} with the config that ${formatStackName(stack)} was last deployed with.`);
}
