// The notices that the service sends to EventBridge and to outgoing webhooks, and what is known of such a webhook.
import { z } from 'zod';
import type { FormatVersion } from '../model/formats.ts';
import { NameSchema } from '../model/names.ts';
import type { RunInfo } from './runs.ts';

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

/**
 * The body of an outgoing webhook, and the `detail` of an EventBridge event. `type`, `timestamp` and `data` are as
 * Standard Webhooks advises.
 */
export interface Notice {
  v: z.infer<typeof FormatVersion>;
  /** The id is the same in every delivery of the notice. */
  id: string;
  type: NoticeType;
  timestamp: string;
  data: { stack: string; run: RunInfo };
}

/** The `detail-type` of a notice on EventBridge. */
export function detailTypeOf(type: NoticeType): string {
  if (type === 'drift.detected') return 'Drift Detected';
  return type === 'approval.waiting' ? 'Approval Waiting' : 'Run Finished';
}

/** What came of the last attempt to deliver a notice. */
export const LastDeliverySchema = z.object({ atMs: z.number(), problem: z.string().optional() });

export const WebhookInfoSchema = z.object({
  name: NameSchema,
  /** Only the origin of the URL is shown, because the rest of a URL is often a secret. */
  origin: z.string(),
  types: z.array(NoticeTypeSchema).optional(),
  author: z.string(),
  createdAtMs: z.number(),
  last: LastDeliverySchema.optional(),
});
export type WebhookInfo = z.infer<typeof WebhookInfoSchema>;
