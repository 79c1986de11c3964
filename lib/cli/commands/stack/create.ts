// Creates a stack for `stack init` and `stack select --create`, perhaps as a copy of another and with a time to live.
import { randomUUID } from 'node:crypto';
import { ApiError } from '../../../client/calls.ts';
import type { StackInfo } from '../../../contract/stacks.ts';
import { plural, timestamp } from '../../../display/text.ts';
import { START_AFRESH_KEY } from '../../../languages/hcl/inputs/config.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { FORMAT_VERSION } from '../../../model/formats.ts';
import { formatStackName, type StackName } from '../../../model/names.ts';
import { grantPoolCommand } from '../../../model/stack-grants.ts';
import { own } from '../../../model/values.ts';
import type { CliContext } from '../../context.ts';
import { type CopiedConfig, readToCopy, writeCopy } from '../../stack-file/copy.ts';
import { isBlank } from '../../stack-file/deployed.ts';
import { loadStackFile, openStackFile } from '../../stack-file/read.ts';

export interface CreateFlags {
  copyConfigFrom?: string;
  /** In seconds. */
  ttl?: number;
}

interface Original {
  info: StackInfo;
  config: CopiedConfig;
}

const TTL_TRIGGER = 'ttl';

/** This comes first, so that a token which may not read the secrets leaves no stack behind. */
async function readOriginal(context: CliContext, name: StackName, from: string, flags: CreateFlags): Promise<Original> {
  const source = await openStackFile(await context.with({ stack: from }), undefined);
  if (source.stack.org !== name.org || source.stack.project !== name.project || source.stack.stack === name.stack) {
    throw new UserError(
      `${formatStackName(name)} cannot be a copy of ${formatStackName(source.stack)}`,
      'Name another stack of the same org and project.',
    );
  }
  const [info, config] = [await (await context.client()).stack(source.stack), await readToCopy(context, source)];
  // The program may still have the `backend` block of the original, whose state is not this stack's to import.
  if (flags.ttl !== undefined && info.state?.fromTerraform)
    config.values.push([
      { key: START_AFRESH_KEY, path: [] },
      { kind: 'plain', text: 'true' },
    ]);
  return { info, config };
}

/** Returns false if the stack already exists. */
async function create(context: CliContext, stack: StackName, original?: Original): Promise<boolean> {
  const client = await context.client();
  try {
    if (original) await client.call('copyStack', { stack, body: { from: original.info.name.stack } });
    else await client.call('createStack', { stack, body: {} });
    return true;
  } catch (error) {
    if (error instanceof ApiError && error.status === 409) return false;
    throw error;
  }
}

async function setTimeToLive(context: CliContext, stack: StackName, seconds: number, isNew: boolean): Promise<string> {
  const client = await context.client();
  // A slip in the name must not put an end to a stack that was meant to last.
  if (!isNew && (await client.stack(stack)).version > 0) {
    const { triggers } = await client.call('listTriggers', { stack });
    if (!triggers.some(({ name, spec }) => name === TTL_TRIGGER && spec.on === 'ttl')) {
      throw new UserError(
        `${formatStackName(stack)} is in use already, and has no time to live`,
        'If it is to be destroyed and removed, give it one with `updraft trigger add --on ttl`.',
      );
    }
  }
  const spec = { on: 'ttl', action: 'destroy', atMs: Date.now() + seconds * 1000, remove: true } as const;
  const body = { v: FORMAT_VERSION, requestId: randomUUID(), spec, replace: true } as const;
  await client.call('addTrigger', { stack, name: TTL_TRIGGER, body });
  return `It will be destroyed and removed at ${timestamp(spec.atMs)}.`;
}

async function describeCopy(context: CliContext, stack: StackName, { info }: Original): Promise<string[]> {
  const client = await context.client();
  const [{ settings, grants }, { variables }] = await Promise.all([
    client.stack(stack),
    client.call('listVariables', { stack }),
  ]);
  for (const [pool, access] of Object.entries(info.grants?.pools ?? {})) {
    if (own(grants?.pools, pool)) continue;
    const remedy = `Runs that need it fail until an admin runs \`${grantPoolCommand(stack, pool, access)}\`.`;
    context.output.warn(`The pool ${pool} has not been granted to this stack`, remedy);
  }
  const count = variables.filter(({ scope }) => scope === undefined).length;
  const parts = [
    count > 0 && plural(count, 'variable'),
    settings.deployRole && `the deploy role ${settings.deployRole}`,
    settings.readOnlyRole && `the read-only role ${settings.readOnlyRole}`,
    settings.pools && 'the pool rules',
  ].filter(Boolean);
  return parts.length > 0 ? [`From ${info.name.stack} it has ${parts.join(', ')}.`] : [];
}

/**
 * Gives the sentences that say what was done besides. With `mayExist` this is safe to repeat, as a pull request's job
 * does on each push: the time to live starts again, and a checkout that lacks the stack's file gets one.
 */
export async function createStack(
  context: CliContext,
  stack: StackName,
  flags: CreateFlags,
  { mayExist }: { mayExist: boolean },
): Promise<{ isNew: boolean; remarks: string[] }> {
  const { copyConfigFrom: from, ttl } = flags;
  const original = from === undefined ? undefined : await readOriginal(context, stack, from, flags);
  const dest = original && { stack, ...loadStackFile(context, { ...(await context.project()), stack }) };
  const attempt = (): Promise<boolean> => create(context, stack, original);
  const isNew = await (mayExist ? (await context.client()).retrying(attempt) : attempt());
  if (!isNew && !mayExist) return { isNew, remarks: [] };
  const remarks = ttl === undefined ? [] : [await setTimeToLive(context, stack, ttl, isNew)];
  if (original && dest && (isNew || isBlank(dest.file))) {
    await writeCopy(context, dest, original.config);
    const count = original.config.values.length;
    if (count > 0) remarks.push(`Copied ${plural(count, 'config value')} to ${dest.file.name}.`);
  }
  if (original && isNew) remarks.push(...(await describeCopy(context, stack, original)));
  return { isNew, remarks };
}
