// The routes of outgoing webhooks, which belong to one stack or to a whole org.
// A webhook makes the service call an address, so only an admin may manage webhooks.
import { z } from 'zod';
import { FormatVersion } from '../model/formats.ts';
import { RunIdSchema } from '../model/names.ts';
import { SigningSecretSchema } from '../model/triggers.ts';
import { NoticeTypeSchema, WebhookInfoSchema } from './notices.ts';
import { type RouteTable, STACK_PATH } from './route.ts';

export const AddWebhookSchema = z.strictObject({
  v: FormatVersion,
  requestId: RunIdSchema,
  url: z.string().max(2000),
  secret: SigningSecretSchema,
  /** Absent means every type of notice. */
  types: z.array(NoticeTypeSchema).min(1).max(NoticeTypeSchema.options.length).optional(),
  replace: z.boolean().optional(),
});
export type AddWebhook = z.infer<typeof AddWebhookSchema>;

export const WebhookListSchema = z.object({ webhooks: z.array(WebhookInfoSchema) });

const LIST = { method: 'GET', summary: 'List outgoing webhooks', needs: 'admin', answer: WebhookListSchema } as const;

const ADD = {
  method: 'PUT',
  summary: 'Add an outgoing webhook',
  notes: 'Safe to repeat with the same `requestId`.',
  needs: 'admin',
  audit: 'webhook.add',
  body: AddWebhookSchema,
  answer: WebhookInfoSchema,
} as const;

const REMOVE = {
  method: 'DELETE',
  summary: 'Remove an outgoing webhook',
  needs: 'admin',
  audit: 'webhook.remove',
} as const;

export const webhookRoutes = {
  listStackWebhooks: { ...LIST, path: `${STACK_PATH}/webhooks` },
  addStackWebhook: { ...ADD, path: `${STACK_PATH}/webhooks/{name}` },
  removeStackWebhook: { ...REMOVE, path: `${STACK_PATH}/webhooks/{name}` },
  listOrgWebhooks: { ...LIST, path: '/v1/orgs/{org}/webhooks' },
  addOrgWebhook: { ...ADD, path: '/v1/orgs/{org}/webhooks/{name}' },
  removeOrgWebhook: { ...REMOVE, path: '/v1/orgs/{org}/webhooks/{name}' },
} as const satisfies RouteTable;
