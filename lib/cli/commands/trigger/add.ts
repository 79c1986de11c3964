// `updraft trigger add`: checks the flags, and makes a trigger from them.

import assert from 'node:assert';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { AddTrigger } from '../../../contract/triggers.ts';
import { timestamp } from '../../../display/text.ts';
import { describeTrigger } from '../../../display/triggers.ts';
import { misspeltKeys } from '../../../languages/load.ts';
import { parseAddress } from '../../../languages/project/trees.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { FORMAT_VERSION } from '../../../model/formats.ts';
import { formatStackName } from '../../../model/names.ts';
import type { TriggerAction, TriggerSpec } from '../../../model/triggers.ts';
import type { CliContext } from '../../context.ts';
import { flagOf, MAX_LIFE_DAYS, secondsIn } from '../../options.ts';
import { checkName, parseData, readData, signingSecret } from './input.ts';

/** The choices of `--on`. `s3` is a shorthand for an `event` trigger with a ready-made pattern. */
export type TriggerKind = TriggerSpec['on'] | 's3';

export interface AddFlags {
  on: TriggerKind;
  action?: TriggerAction;
  approval?: boolean;
  pattern?: string;
  bus?: string;
  bucket?: string;
  prefix?: string;
  set?: string[];
  cron?: string;
  timeZone?: string;
  after?: string;
  at?: string;
  keepStack?: boolean;
  secretStdin?: boolean;
  replace?: boolean;
  json?: boolean;
}

const FLAGS_OF_KIND: Record<TriggerKind, (keyof AddFlags)[]> = {
  upstream: [],
  event: ['pattern', 'bus', 'set'],
  s3: ['bucket', 'prefix', 'set'],
  schedule: ['cron', 'timeZone'],
  ttl: ['after', 'at', 'keepStack'],
  webhook: ['pattern', 'set', 'secretStdin'],
};

function checkFlags(flags: AddFlags): void {
  const isStray = (flag: keyof AddFlags): boolean =>
    flags[flag] !== undefined && !FLAGS_OF_KIND[flags.on].includes(flag);
  const stray = Object.values(FLAGS_OF_KIND).flat().find(isStray);
  if (stray)
    throw new UserError(`${flagOf(stray)} has no meaning with --on ${flags.on}`, 'See `updraft trigger add --help`.');
}

function required(flags: AddFlags, flag: 'pattern' | 'bucket' | 'cron'): string {
  const value = flags[flag];
  if (value) return value;
  throw new UserError(`--on ${flags.on} needs ${flagOf(flag)}`, '`updraft trigger add --help` has an example.');
}

const patternOf = async (context: CliContext, text: string): Promise<unknown> =>
  text.startsWith('@') ? readData(context, text.slice(1)) : parseData('--pattern', Buffer.from(text));

function settingsOf(texts: string[], project: string): Record<string, string> {
  const settings = new Map<string, string>();
  for (const text of texts) {
    const [, name, field] = /^([^=]+)=(?:\$\.)?(.+)$/.exec(text) ?? [];
    if (!name || !field)
      throw new UserError(`--set ${text} is not KEY=FIELD`, 'Write it like imageTag=detail.image-tag.');
    const { key } = parseAddress(name, project, false);
    if (settings.has(key)) throw new UserError(`--set names ${key} twice`);
    settings.set(key, field);
  }
  return Object.fromEntries(settings);
}

function endOfLifeMs({ after, at }: AddFlags): number {
  if ((after === undefined) === (at === undefined)) throw new UserError('--on ttl needs either --after or --at');
  if (at !== undefined) {
    if (z.iso.datetime({ offset: true }).safeParse(at).success) return Date.parse(at);
    throw new UserError(`${JSON.stringify(at)} is not a time with a zone`, 'Write it like 2030-01-31T18:00:00+01:00.');
  }
  assert(after !== undefined);
  const seconds = secondsIn(after);
  if (seconds && seconds > MAX_LIFE_DAYS * 86_400) throw new UserError(`--after may be at most ${MAX_LIFE_DAYS}d`);
  if (!seconds) throw new UserError(`${JSON.stringify(after)} is not a duration`, 'Write it like 90m, 8h or 3d.');
  return Date.now() + seconds * 1000;
}

async function specOf(context: CliContext, flags: AddFlags, project: string): Promise<TriggerSpec> {
  const { on, action, approval, bus, prefix } = flags;
  const common = { action: action ?? 'up', approval };
  const set = flags.set && settingsOf(flags.set, project);
  switch (on) {
    case 'upstream':
      return { on, ...common };
    case 'event':
      return { on, ...common, pattern: await patternOf(context, required(flags, 'pattern')), bus, set };
    case 's3': {
      const detail = {
        bucket: { name: [required(flags, 'bucket')] },
        ...(prefix && { object: { key: [{ prefix }] } }),
      };
      return {
        on: 'event',
        ...common,
        pattern: { source: ['aws.s3'], 'detail-type': ['Object Created'], detail },
        set,
      };
    }
    case 'schedule':
      return {
        on,
        action: action ?? 'drift',
        approval,
        cron: required(flags, 'cron'),
        timeZone: flags.timeZone ?? 'UTC',
      };
    case 'ttl':
      return {
        on,
        action: action ?? 'destroy',
        approval,
        atMs: endOfLifeMs(flags),
        remove: flags.keepStack ? undefined : true,
      };
    case 'webhook':
      return {
        on,
        ...common,
        pattern: flags.pattern === undefined ? undefined : await patternOf(context, flags.pattern),
        set,
      };
  }
}

/**
 * Refuses a `--set` key that is nearly one that the program reads. Events would set the misspelt key, and it would then
 * fail every run until someone removed it.
 */
async function checkKeys(context: CliContext, name: string, spec: TriggerSpec): Promise<void> {
  const found = 'set' in spec && spec.set ? await context.findProject() : undefined;
  if (found?.project.name !== name || !('set' in spec)) return;
  const [slip] = misspeltKeys(found.files, Object.keys(spec.set ?? {}));
  if (slip) throw new UserError([slip]);
}

export async function addTrigger(context: CliContext, given: string | undefined, flags: AddFlags): Promise<void> {
  checkFlags(flags);
  const [{ output }, name] = [context, checkName(given ?? flags.on)];
  const [client, stack] = [await context.client(), await context.stack()];
  const spec = await specOf(context, flags, stack.project);
  await checkKeys(context, stack.project, spec);
  const secret = spec.on === 'webhook' ? await signingSecret(context, flags.secretStdin) : undefined;
  const body: AddTrigger = { v: FORMAT_VERSION, requestId: randomUUID(), spec, secret, replace: flags.replace };
  const list = await client.call('addTrigger', { stack, name, body });
  const added = list.triggers.find((each) => each.name === name);
  const madeSecret = flags.secretStdin ? undefined : secret;
  if (list.blocked) output.warn('It cannot start a run yet', `${list.blocked}.`);
  else if (spec.on === 'upstream' && list.upstreams.length === 0) output.warn('The stack reads no other stack yet');
  if (flags.json) return output.printJson({ ...added, secret: madeSecret });
  output.print(`Added the trigger ${name} to ${formatStackName(stack)}: ${describeTrigger(spec)}.`);
  if (spec.on === 'schedule' && added?.nextAtMs) output.print(`It is first due at ${timestamp(added.nextAtMs)}.`);
  if (flags.on === 's3')
    output.note("The bucket must send its events to EventBridge: that is one of the bucket's properties.");
  if (added?.url) output.print(`URL:    ${added.url}`);
  if (madeSecret) output.print(`Secret: ${madeSecret}`);
  if (madeSecret) output.note('Give both to the sender. The secret is shown only once.');
}
