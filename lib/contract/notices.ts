// What the service tells the world, and the outgoing webhooks that it tells. `W` is
// /v1/stacks/{org}/{project}/{stack}/webhooks, or /v1/orgs/{org}/webhooks for all the stacks of an org.
import { z } from 'zod';
import { FormatVersion } from '../model/formats.ts';
import { NameSchema, RunIdSchema } from '../model/names.ts';
import { SigningSecretSchema } from '../model/triggers.ts';
import type { RunInfo } from './api.ts';

export const MAX_WEBHOOKS = 20;

/** The `source` of notices on EventBridge. */
export const NOTICE_SOURCE = 'updraft';

export const NoticeTypeSchema = z.enum([
  'run.succeeded',
  'run.failed',
  'run.cancelled',
  'run.stale',
  'run.refused',
  'drift.detected',
  'approval.waiting',
]);
export type NoticeType = z.infer<typeof NoticeTypeSchema>;

/** The body of a webhook, and the `detail` of an event. `type`, `timestamp` and `data` are as Standard Webhooks advises. */
export interface Notice {
  v: z.infer<typeof FormatVersion>;
  /** The same each time that it is delivered. */
  id: string;
  type: NoticeType;
  timestamp: string;
  data: { stack: string; run: RunInfo };
}

export function detailTypeOf(type: NoticeType): string {
  if (type === 'drift.detected') return 'Drift Detected';
  return type === 'approval.waiting' ? 'Approval Waiting' : 'Run Finished';
}

/** PUT W/{name}. Repeating it with the same `requestId` is harmless. */
export const AddWebhookSchema = z.strictObject({
  v: FormatVersion,
  requestId: RunIdSchema,
  url: z.string().max(2000),
  secret: SigningSecretSchema,
  /** Absent means all. */
  types: z.array(NoticeTypeSchema).min(1).max(NoticeTypeSchema.options.length).optional(),
  replace: z.boolean().optional(),
});
export type AddWebhook = z.infer<typeof AddWebhookSchema>;

export const LastDeliverySchema = z.object({ atMs: z.number(), problem: z.string().optional() });

export const WebhookInfoSchema = z.object({
  name: NameSchema,
  /** The rest of a URL is often a secret. */
  origin: z.string(),
  types: z.array(NoticeTypeSchema).optional(),
  author: z.string(),
  createdAtMs: z.number(),
  last: LastDeliverySchema.optional(),
});
export type WebhookInfo = z.infer<typeof WebhookInfoSchema>;

/** GET W */
export const WebhookListSchema = z.object({ webhooks: z.array(WebhookInfoSchema) });
