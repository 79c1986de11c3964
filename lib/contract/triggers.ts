// The routes of a stack's triggers, of the config that their events have set, and of the webhooks that fire them.
import { z } from 'zod';
import { FormatVersion } from '../model/formats.ts';
import { NameSchema, RunIdSchema } from '../model/names.ts';
import {
  LastFiringSchema,
  MAX_FIRED_EVENTS,
  MAX_HELD_VALUES,
  SigningSecretSchema,
  TriggerSpecSchema,
} from '../model/triggers.ts';
import { type RouteTable, STACK_PATH } from './route.ts';

export const AddTriggerSchema = z.strictObject({
  v: FormatVersion,
  requestId: RunIdSchema,
  spec: TriggerSpecSchema,
  /** For a trigger on a webhook: the secret with which the sender signs. */
  secret: SigningSecretSchema.optional(),
  replace: z.boolean().optional(),
});
export type AddTrigger = z.infer<typeof AddTriggerSchema>;

export const TriggerInfoSchema = z.object({
  name: NameSchema,
  spec: TriggerSpecSchema,
  author: z.string(),
  createdAtMs: z.number(),
  /** For a trigger on a webhook: where to send the webhook. */
  url: z.string().optional(),
  nextAtMs: z.number().optional(),
  /** The trigger has fired, and this is why its run has not started. */
  waiting: z.string().optional(),
  last: LastFiringSchema.extend({ status: z.string().optional() }).optional(),
});
export type TriggerInfo = z.infer<typeof TriggerInfoSchema>;

/** A config value that a trigger has set from an event. */
export const HeldValueInfoSchema = z.object({
  key: z.string(),
  value: z.string(),
  trigger: z.string(),
  /** When the event happened. */
  atMs: z.number(),
  /** False until the run that uses the value has succeeded. Meanwhile the key may be listed twice. */
  inForce: z.boolean(),
});

export const TriggerListSchema = z.object({
  triggers: z.array(TriggerInfoSchema),
  config: z.array(HeldValueInfoSchema),
  /** The stacks that this stack reads. Without `outputs`, a change to any output counts. */
  upstreams: z.array(z.object({ stack: z.string(), outputs: z.array(z.string()).optional(), changed: z.boolean() })),
  /** Why no trigger of the stack can start a run now. */
  blocked: z.string().optional(),
});
export type TriggerList = z.infer<typeof TriggerListSchema>;

export const ClearHeldValuesSchema = z.strictObject({ keys: z.array(z.string()).max(MAX_HELD_VALUES).optional() });

export const FireRequestSchema = z.strictObject({
  events: z.array(z.unknown()).min(1).max(MAX_FIRED_EVENTS),
  /** Delivers the events only to the trigger of this name. */
  trigger: NameSchema.optional(),
});

export const FireAnswerSchema = z.object({
  deliveries: z.array(
    z.object({
      /** The event's index in the request's `events`. */
      event: z.int(),
      trigger: z.string(),
      status: z.enum(['delivered', 'duplicate']),
    }),
  ),
});
export type FireAnswer = z.infer<typeof FireAnswerSchema>;

const ReceiptSchema = z.object({ status: z.enum(['accepted', 'duplicate', 'ignored']) });

export const triggerRoutes = {
  listTriggers: {
    method: 'GET',
    path: `${STACK_PATH}/triggers`,
    summary: "List a stack's triggers, held config and upstream stacks",
    needs: 'read',
    answer: TriggerListSchema,
  },
  addTrigger: {
    method: 'PUT',
    path: `${STACK_PATH}/triggers/{name}`,
    summary: 'Add a trigger',
    notes: 'Safe to repeat with the same `requestId`.',
    needs: 'deploy',
    audit: 'trigger.add',
    body: AddTriggerSchema,
    answer: TriggerListSchema,
  },
  removeTrigger: {
    method: 'DELETE',
    path: `${STACK_PATH}/triggers/{name}`,
    summary: 'Remove a trigger',
    needs: 'deploy',
    audit: 'trigger.remove',
  },
  clearHeldConfig: {
    method: 'POST',
    path: `${STACK_PATH}/trigger-config/clear`,
    summary: 'Remove config that events have set',
    notes: 'All of it, without `keys`.',
    idempotent: true,
    needs: 'deploy',
    audit: 'trigger.clear',
    body: ClearHeldValuesSchema,
  },
  fireTriggers: {
    method: 'POST',
    path: `${STACK_PATH}/trigger-events`,
    summary: 'Fire events at the triggers by hand',
    idempotent: true,
    needs: 'deploy',
    audit: 'trigger.fire',
    body: FireRequestSchema,
    answer: FireAnswerSchema,
  },
  receiveWebhook: {
    method: 'POST',
    path: '/v1/hooks/{stackId}/{name}',
    summary: 'Receive a webhook',
    notes: 'It must be signed, in the header `webhook-signature` or `X-Hub-Signature-256`.',
    needs: 'nothing',
    unaudited: 'No person sends it, and the run that it starts names it as its cause',
    rawBody: 'Any JSON document',
    answer: ReceiptSchema,
    otherStatuses: { 202: 'It is new, and matches the trigger' },
  },
} as const satisfies RouteTable;
