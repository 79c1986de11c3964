// Manages the outgoing webhooks of a stack or of a whole org.
import { z } from 'zod';
import { type WebhookInfo, WebhookInfoSchema } from '../../contract/notices.ts';
import type { AddWebhook, webhookRoutes } from '../../contract/webhooks.ts';
import { NameSchema } from '../../model/names.ts';
import { orgScope, stackScope, WebhookStore } from '../../store/webhooks.ts';
import { addWebhook } from '../../triggers/outgoing-webhooks.ts';
import { type Answers, type Call, type ParsedCall, stackOf } from '../call.ts';
import { audit } from '../guard.ts';
import { readPath } from '../requests.ts';

const OwnerPathSchema = z.object({ org: NameSchema, stack: NameSchema.optional() });
const WebhookPathSchema = z.object({ name: NameSchema });

export const webhookAnswers: Answers<typeof webhookRoutes> = {
  listStackWebhooks: list,
  addStackWebhook: add,
  removeStackWebhook: remove,
  listOrgWebhooks: list,
  addOrgWebhook: add,
  removeOrgWebhook: remove,
};

/** The key under which the store keeps the webhooks of the stack or org that the path names. */
async function ownerOf(call: Call): Promise<string> {
  const { org, stack } = readPath(call.event, OwnerPathSchema);
  return stack === undefined ? orgScope(org) : stackScope((await stackOf(call)).id);
}

/** Parsing drops the fields of a stored webhook that must not leave the service, such as its secret. */
const infoOf = (stored: WebhookInfo): WebhookInfo => WebhookInfoSchema.parse(stored);

async function list(call: Call): Promise<{ webhooks: WebhookInfo[] }> {
  const webhooks = await call.store.open(WebhookStore).list(await ownerOf(call));
  return { webhooks: webhooks.map(infoOf) };
}

async function add(call: ParsedCall<AddWebhook>): Promise<WebhookInfo> {
  const { name } = readPath(call.event, WebhookPathSchema);
  const request = call.body();
  const addition = { name, request, author: call.holder.user, nowMs: Date.now() };
  const webhook = await addWebhook(call.store, await ownerOf(call), addition);
  await audit(call, { action: 'webhook.add', detail: `${name} to ${webhook.origin}` });
  return infoOf(webhook);
}

async function remove(call: Call): Promise<undefined> {
  const { name } = readPath(call.event, WebhookPathSchema);
  await audit(call, { action: 'webhook.remove', detail: name });
  await call.store.open(WebhookStore).remove(await ownerOf(call), name);
}
