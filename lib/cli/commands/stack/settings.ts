// `updraft stack settings`, `freeze` and `unfreeze`. The settings are the roles and pools that a stack's runs use,
// which changes need approval, and which stacks may refer to it. grants.ts reads the flags that change its grants.
import { isDeepStrictEqual } from 'node:util';
import type { StackInfo } from '../../../contract/stacks.ts';
import { table } from '../../../display/terminal/text.ts';
import { sortedEntries } from '../../../display/text.ts';
import { readersOf } from '../../../model/access.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, localPackageName } from '../../../model/names.ts';
import { formatPoolGrant, grantPoolCommand } from '../../../model/stack-grants.ts';
import { FreezeSchema, type StackSettings, StackSettingsSchema } from '../../../model/stacks.ts';
import { isPrivatePool } from '../../../model/topology.ts';
import { own } from '../../../model/values.ts';
import type { CliContext } from '../../context.ts';
import { checkedReader, type GrantOptions, grantChanges } from './grants.ts';

interface SettingsOptions extends GrantOptions {
  deployRole?: string;
  readOnlyRole?: string;
  pool?: string[];
  clearDeployRole?: boolean;
  clearReadOnlyRole?: boolean;
  clearPool?: string[];
  spread?: string[];
  clearSpread?: string[];
  approval?: StackSettings['approval'] | 'none';
  reader?: string[];
  clearReader?: string[];
  defaultReaders?: boolean;
  backendAddress?: string;
  clearBackendAddress?: boolean;
  json?: boolean;
}

function checkedRole(arn: string | undefined): string | undefined {
  if (StackSettingsSchema.shape.deployRole.safeParse(arn).success) return arn;
  throw new UserError(
    `${JSON.stringify(arn)} is not the ARN of an IAM role`,
    'Write it like arn:aws:iam::123456789012:role/deploy.',
  );
}

function poolRule(text: string): [type: string, pool: string] {
  const [, type, pool] = /^([^=\s]+)=([^=\s]+)$/.exec(text) ?? [];
  if (type && pool) return [type, pool];
  throw new UserError(`${JSON.stringify(text)} is not TYPE=POOL`, 'Write it like aws_db_instance=long.');
}

/**
 * The first reader is added to the default, which is the stack's own org, so that granting one stack access never takes
 * it away from others.
 */
function changedReaders({ name, settings }: StackInfo, options: SettingsOptions): string[] | undefined {
  const { reader: added = [], clearReader: cleared = [] } = options;
  if (options.defaultReaders) return undefined;
  if (added.length + cleared.length === 0) return settings.readers;
  const before = readersOf(name, settings);
  const absent = cleared.find((pattern) => !before.includes(pattern));
  if (absent !== undefined) {
    throw new UserError(
      `${JSON.stringify(absent)} is not among the readers`,
      `They are: ${before.join(', ') || 'none'}.`,
    );
  }
  return [...new Set([...before.filter((pattern) => !cleared.includes(pattern)), ...added.map(checkedReader)])];
}

function changedSpread(
  { settings }: StackInfo,
  { spread = [], clearSpread = [] }: SettingsOptions,
): string[] | undefined {
  const before = settings.spread ?? [];
  const cleared = clearSpread.map(localPackageName);
  const absent = cleared.find((name) => !before.includes(name));
  if (absent !== undefined)
    throw new UserError(`${JSON.stringify(absent)} is not spread`, `These are: ${before.join(', ') || 'none'}.`);
  // The locks that this setting gives up are a whole provider's, so it cannot be for one type.
  const wrong = spread.find((name) => !/^[a-z0-9][a-z0-9-]{0,99}$/.test(name));
  if (wrong !== undefined)
    throw new UserError(`${JSON.stringify(wrong)} is not the name of a package`, 'Write it like aws or cloudflare.');
  const names = [...new Set([...before.filter((name) => !cleared.includes(name)), ...spread.map(localPackageName)])];
  return names.length > 0 ? names : undefined;
}

function changed(stack: StackInfo, options: SettingsOptions): StackSettings {
  const { settings } = stack;
  const kept = Object.entries(settings.pools ?? {}).filter(([type]) => !options.clearPool?.includes(type));
  const rules = [...kept, ...(options.pool ?? []).map(poolRule)];
  return {
    ...settings,
    deployRole: options.clearDeployRole ? undefined : (checkedRole(options.deployRole) ?? settings.deployRole),
    readOnlyRole: options.clearReadOnlyRole ? undefined : (checkedRole(options.readOnlyRole) ?? settings.readOnlyRole),
    pools: rules.length > 0 ? Object.fromEntries(rules) : undefined,
    spread: changedSpread(stack, options),
    approval: options.approval === 'none' ? undefined : (options.approval ?? settings.approval),
    readers: changedReaders(stack, options),
  };
}

function render({ name, settings, grants, backend }: StackInfo): string[] {
  const { deployRole, readOnlyRole, pools = {}, spread = [], approval } = settings;
  const rules = sortedEntries(pools);
  return table([
    ['Deploy role:', deployRole ?? 'none'],
    ['Read-only role:', readOnlyRole ?? (deployRole ? 'the deploy role' : 'none')],
    ['Pools:', rules.map(([type, pool]) => `${type}=${pool}`).join(', ') || 'none'],
    [
      'Granted pools:',
      sortedEntries(grants?.pools ?? {})
        .map(([pool, access]) => formatPoolGrant(pool, access))
        .join(', ') || 'none',
    ],
    ['Spread:', spread.join(', ') || 'none (one worker makes all the changes of a provider)'],
    ['Approval:', approval ?? 'none'],
    ['Readers:', readersOf(name, settings).join(', ') || 'none'],
    ['Secret readers:', grants?.secretReaders?.join(', ') || 'none'],
    ...(backend ? [['Backend address:', `${backend.address}, for the stacks of ${backend.scope}`]] : []),
  ]);
}

export async function runSettings(context: CliContext, options: SettingsOptions): Promise<void> {
  const client = await context.client();
  let stack = await client.stack(await context.stack());
  const [body, changes] = [changed(stack, options), grantChanges(stack, options, client.info)];
  if (!isDeepStrictEqual(body, changed(stack, {}))) {
    stack = await client.call('setSettings', { stack: stack.name, body });
  }
  if (changes) stack = await client.call('changeGrants', { stack: stack.name, body: changes });
  const address = options.clearBackendAddress ? null : options.backendAddress;
  if (address !== undefined) stack = await client.call('setBackendAddress', { stack: stack.name, body: { address } });
  const { settings, grants, backend } = stack;
  if (options.json)
    context.output.printJson({
      ...settings,
      backend,
      secretReaders: grants?.secretReaders,
      grantedPools: grants?.pools,
    });
  else context.output.printRendered(render(stack));
  warnOfGrants(context, stack, options);
}

function warnOfGrants({ output }: CliContext, { name, settings, grants }: StackInfo, options: SettingsOptions): void {
  for (const pool of new Set(Object.values(settings.pools ?? {}))) {
    if (!isPrivatePool(pool) || own(grants?.pools, pool)) continue;
    const command = grantPoolCommand(name, pool, settings.approval === 'all' ? 'propose' : 'deploy');
    output.warn(
      `The pool ${pool} has not been granted to this stack`,
      `Runs that need it fail until an admin runs \`${command}\`.`,
    );
  }
  for (const pattern of options.secretReader?.filter((each) => each.includes('*')) ?? [])
    output.note(`Whoever may create or preview a stack that matches ${pattern} can now read these secrets.`);
  if (options.clearSecretReader)
    output.note(
      'A former reader keeps in its state the secrets that it has read, so rotate those that it must not have.',
    );
}

export async function setFreeze(context: CliContext, reason: string | undefined): Promise<void> {
  if (reason !== undefined && !FreezeSchema.shape.reason.safeParse(reason.trim()).success) {
    throw new UserError(`--reason takes 1 to ${FreezeSchema.shape.reason.maxLength} characters`);
  }
  const name = await context.stack();
  const client = await context.client();
  const { queue } = await client.stack(name);
  if (reason === undefined) await client.call('unfreezeStack', { stack: name });
  else await client.call('freezeStack', { stack: name, body: { reason } });
  context.output.print(`${reason === undefined ? 'Unfroze' : 'Froze'} stack ${formatStackName(name)}.`);
  if (reason !== undefined && queue[0]) {
    context.output.warn(`Run ${queue[0].id} has already begun, and goes on`, '`updraft cancel` ends it.');
  }
}
