// `updraft webhook add`, `ls` and `rm`.

import { randomUUID } from 'node:crypto';
import type { Client } from '../../../client/client.ts';
import { type NoticeType, NoticeTypeSchema, type WebhookInfo } from '../../../contract/notices.ts';
import type { AddWebhook } from '../../../contract/webhooks.ts';
import { table } from '../../../display/terminal/text.ts';
import { timestamp } from '../../../display/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { FORMAT_VERSION } from '../../../model/formats.ts';
import type { StackName } from '../../../model/names.ts';
import type { CliContext } from '../../context.ts';
import { type PageFlags, takePage } from '../../paging.ts';
import { checkName, signingSecret } from '../trigger/input.ts';

interface Flags extends PageFlags {
  org?: string;
  type?: string[];
  secretStdin?: boolean;
  replace?: boolean;
  json?: boolean;
}

/** A webhook belongs to a stack or to a whole org. */
type Owner = { stack: StackName } | { org: string };

async function ownerOf(context: CliContext, { org }: Flags): Promise<Owner> {
  if (org === undefined) return { stack: await context.stack() };
  if (context.options.stack !== undefined) throw new UserError('Pass --org or --stack, not both');
  return { org: checkName(org) };
}

async function fetchWebhooks(client: Client, owner: Owner): Promise<WebhookInfo[]> {
  return (await ('org' in owner ? client.call('listOrgWebhooks', owner) : client.call('listStackWebhooks', owner)))
    .webhooks;
}

function typeOf(text: string): NoticeType {
  const { data } = NoticeTypeSchema.safeParse(text);
  if (data) return data;
  throw new UserError(
    `${JSON.stringify(text)} is not a type of notice`,
    `There are ${NoticeTypeSchema.options.join(', ')}.`,
  );
}

export async function addWebhook(context: CliContext, name: string, url: string, flags: Flags): Promise<void> {
  const types = flags.type && [...new Set(flags.type)].map(typeOf);
  const webhook = { ...(await ownerOf(context, flags)), name: checkName(name) };
  const secret = await signingSecret(context, flags.secretStdin);
  const body: AddWebhook = { v: FORMAT_VERSION, requestId: randomUUID(), url, secret, types, replace: flags.replace };
  const client = await context.client();
  const added = await ('org' in webhook
    ? client.call('addOrgWebhook', { ...webhook, body })
    : client.call('addStackWebhook', { ...webhook, body }));
  const madeSecret = flags.secretStdin ? undefined : secret;
  if (flags.json) return context.output.printJson({ ...added, secret: madeSecret });
  context.output.print(`Added the webhook ${name}, to ${added.origin}.`);
  if (!madeSecret) return;
  context.output.print(`Secret: ${madeSecret}`);
  context.output.note('The receiver checks signatures with it, as Standard Webhooks describes. It is shown only once.');
}

const describeLast = ({ last }: WebhookInfo): string =>
  last ? `${timestamp(last.atMs)}: ${last.problem ? `${last.problem}. It will be tried again.` : 'delivered'}` : 'none';

export async function listWebhooks(context: CliContext, flags: Flags): Promise<void> {
  const webhooks = await fetchWebhooks(await context.client(), await ownerOf(context, flags));
  const page = await takePage(context, webhooks, flags);
  if (flags.json) return context.output.printJson(page);
  const rows = page.map((each) => [each.name, each.origin, each.types?.join(',') ?? 'all', describeLast(each)]);
  context.output.printRendered(table([['NAME', 'TO', 'TYPES', 'LAST DELIVERY'], ...rows]));
}

export async function removeWebhook(context: CliContext, name: string, flags: Flags): Promise<void> {
  const [client, owner] = [await context.client(), await ownerOf(context, flags)];
  if (!(await fetchWebhooks(client, owner)).some((each) => each.name === name))
    throw new UserError(
      `There is no webhook named ${name}`,
      '`updraft webhook ls` lists them, and with --org those of an org.',
    );
  if ('org' in owner) await client.call('removeOrgWebhook', { ...owner, name });
  else await client.call('removeStackWebhook', { ...owner, name });
  context.output.print(`Removed the webhook ${name}.`);
}
