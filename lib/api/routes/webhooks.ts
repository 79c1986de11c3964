// Outgoing webhooks, of one stack or of a whole org. They have the service call an address, so they are an admin's.
import { z } from 'zod';
import { AddWebhookSchema, type WebhookInfo, WebhookInfoSchema, WebhookListSchema } from '../../contract/notices.ts';
import { NameSchema } from '../../model/names.ts';
import { orgScope, stackScope, WebhookStore } from '../../store/webhooks.ts';
import { addWebhook } from '../../triggers/webhooks.ts';
import { audit } from '../guard.ts';
import { readPath } from '../requests.ts';
import { type Call, type Route, route, STACK_PATH, stackOf, type WithBody } from '../route.ts';

const PathSchema = z.object({ org: NameSchema, stack: NameSchema.optional() });
const NamedPathSchema = z.object({ name: NameSchema });

async function scopeOf(call: Call): Promise<string> {
  const { org, stack } = readPath(call.event, PathSchema);
  return stack === undefined ? orgScope(org) : stackScope((await stackOf(call)).id);
}

async function list(call: Call): Promise<{ webhooks: WebhookInfo[] }> {
  const webhooks = await new WebhookStore(call.store.aws.table).list(await scopeOf(call));
  return { webhooks: webhooks.map((each) => WebhookInfoSchema.parse(each)) };
}

async function add(call: WithBody<typeof AddWebhookSchema>): Promise<WebhookInfo> {
  const { name } = readPath(call.event, NamedPathSchema);
  const request = call.body();
  const addition = { name, request, author: call.holder.user, nowMs: Date.now() };
  const webhook = await addWebhook(call.store, await scopeOf(call), addition);
  await audit(call, { action: 'webhook.add', detail: `${name} to ${webhook.origin}` });
  return WebhookInfoSchema.parse(webhook);
}

async function remove(call: Call): Promise<undefined> {
  const { name } = readPath(call.event, NamedPathSchema);
  await audit(call, { action: 'webhook.remove', detail: name });
  await new WebhookStore(call.store.aws.table).remove(await scopeOf(call), name);
}

export const webhookRoutes: Route[] = [STACK_PATH, '/v1/orgs/{org}'].flatMap((owner) => [
  route({
    method: 'GET',
    path: `${owner}/webhooks`,
    summary: 'List outgoing webhooks',
    needs: 'admin',
    gives: WebhookListSchema,
    answer: list,
  }),
  route({
    method: 'PUT',
    path: `${owner}/webhooks/{name}`,
    summary: 'Add an outgoing webhook',
    notes: 'Safe to repeat with the same `requestId`.',
    needs: 'admin',
    audit: 'webhook.add',
    body: AddWebhookSchema,
    gives: WebhookInfoSchema,
    answer: add,
  }),
  route({
    method: 'DELETE',
    path: `${owner}/webhooks/{name}`,
    summary: 'Remove an outgoing webhook',
    needs: 'admin',
    audit: 'webhook.remove',
    answer: remove,
  }),
]);
