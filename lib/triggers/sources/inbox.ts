// Firings that come through the API: webhooks, and events that a person fires by hand. They go through the triggers
// queue like any other event, so once the sender has its answer they cannot be lost.

import { z } from 'zod';
import { NOTICE_SOURCE } from '../../contract/notices.ts';
import { decodeLoosely } from '../../encoding/text.ts';
import { UserError } from '../../model/diagnostics.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { TRIGGERS_QUEUE } from '../../model/topology.ts';
import type { Firing, TriggerMessage } from '../../model/triggers.ts';
import type { Store } from '../../store/store.ts';
import { type Trigger, TriggerStore } from '../../store/triggers.ts';
import { eventFiring, firingKey, parseBusEvent, valuesFor } from './firings.ts';
import { compilePattern } from './patterns.ts';

/** A request as API Gateway hands it to a function. */
const GatewayEventSchema = z.object({
  requestContext: z.object({ requestId: z.string() }),
  body: z.string(),
  isBase64Encoded: z.boolean().optional(),
});

export interface TriggerFiring {
  trigger: Trigger;
  firing: Firing;
}

export function parseWebhookBody(body: Uint8Array): unknown {
  try {
    return JSON.parse(decodeLoosely(body));
  } catch {
    throw new UserError('The body of the webhook is not JSON', 'On GitHub, choose the content type application/json.');
  }
}

/** Returns undefined if the trigger's pattern does not match the webhook's body. */
export function webhookFiring(trigger: Trigger, id: string, what: string, document: unknown): Firing | undefined {
  const { spec } = trigger;
  if (spec.on !== 'webhook' || (spec.pattern !== undefined && !compilePattern(spec.pattern)(document)))
    return undefined;
  return { key: firingKey(trigger, id), what, values: valuesFor(trigger, document) };
}

/**
 * Returns a function that gives each trigger's firing for an event from a file. A trigger fires only if the event is of
 * its kind and matches its pattern.
 */
function firingsOf(data: unknown): (trigger: Trigger) => Firing | undefined {
  const request = GatewayEventSchema.safeParse(data).data;
  if (request) {
    const document = parseWebhookBody(Buffer.from(request.body, request.isBase64Encoded ? 'base64' : 'utf8'));
    const id = request.requestContext.requestId.slice(0, 100);
    return (trigger) => webhookFiring(trigger, id, `webhook ${id}`, document);
  }
  const event = parseBusEvent(data);
  const isTick = event['detail-type'] === 'Scheduled Event';
  return (trigger) => {
    const { spec } = trigger;
    if (spec.on === 'event') return compilePattern(spec.pattern)(event) ? eventFiring(trigger, event) : undefined;
    const plain = { key: firingKey(trigger, event.id), what: spec.on, values: {} };
    // A sample event must never be what destroys a stack.
    if (spec.on === 'schedule') return isTick && spec.action !== 'destroy' ? plain : undefined;
    return spec.on === 'upstream' && event.source === NOTICE_SOURCE ? plain : undefined;
  };
}

export function firedByHand(triggers: Trigger[], data: unknown, author: string): TriggerFiring[] {
  const firingFor = firingsOf(data);
  return triggers.flatMap((trigger) => {
    const firing = firingFor(trigger);
    return firing ? [{ trigger, firing: { ...firing, what: `${firing.what}, fired by hand`, author } }] : [];
  });
}

/**
 * Sends the firings to the queue, and says of each whether it is new. A copy is sent too, because it prolongs a burst.
 */
export async function enqueueFirings(
  store: Store,
  stackId: string,
  all: TriggerFiring[],
  nowMs: number,
): Promise<boolean[]> {
  const keys = all.map(({ firing }) => firing.key);
  const seen = await store.open(TriggerStore).haveSeen(stackId, keys);
  const messages = all.map(
    ({ trigger, firing }, at): TriggerMessage => ({
      v: FORMAT_VERSION,
      kind: 'firing',
      stackId,
      triggerId: trigger.id,
      firing,
      // The queue keeps no order, so a fraction of a millisecond records each firing's position.
      receivedAtMs: nowMs + at / all.length,
    }),
  );
  await store.queues.send(
    TRIGGERS_QUEUE,
    messages.map((message) => JSON.stringify(message)),
  );
  return keys.map((key, at) => !seen[at] && keys.indexOf(key) === at);
}
