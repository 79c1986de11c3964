// Manages a stack's triggers and the config that their events have set, and receives the webhooks that fire them.
import { z } from 'zod';
import type { TriggerList, triggerRoutes } from '../../contract/triggers.ts';
import { UserError } from '../../model/diagnostics.ts';
import { NameSchema } from '../../model/names.ts';
import { stackCipher } from '../../stacks/stack.ts';
import { TriggerStore } from '../../store/triggers.ts';
import { listTriggers } from '../../triggers/listing.ts';
import { addTrigger, clearHeldValues, removeTrigger } from '../../triggers/manage.ts';
import { enqueueFirings, firedByHand, parseWebhookBody, webhookFiring } from '../../triggers/sources/inbox.ts';
import { isSigned, proofOf } from '../../triggers/webhook-signatures.ts';
import { type Answers, type Call, Reply, stackOf, storeAndAmbient } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit } from '../guard.ts';
import { bodyBytes, originOf, readPath } from '../requests.ts';

const TriggerPathSchema = z.object({ name: NameSchema });
const HookPathSchema = z.object({ stackId: z.string().regex(/^[\w-]{1,64}$/), name: NameSchema });

export const triggerAnswers: Answers<typeof triggerRoutes> = {
  listTriggers: list,

  async addTrigger(call) {
    const { name } = readPath(call.event, TriggerPathSchema);
    const request = call.body();
    const stack = await stackOf(call);
    await audit(call, { action: 'trigger.add', detail: `${name}: ${request.spec.action} on ${request.spec.on}` });
    const { user: author, actors: coauthors, id: tokenId } = call.holder;
    await addTrigger(storeAndAmbient(call), { stack, name, request, author, coauthors, tokenId, nowMs: Date.now() });
    return list(call);
  },

  async removeTrigger(call) {
    const { name } = readPath(call.event, TriggerPathSchema);
    await audit(call, { action: 'trigger.remove', detail: name });
    await removeTrigger(call.store, await stackOf(call), name);
  },

  async clearHeldConfig(call) {
    const { keys } = call.body();
    await audit(call, { action: 'trigger.clear', detail: keys?.join(', ').slice(0, 300) ?? 'all' });
    await clearHeldValues(call.store, await stackOf(call), keys);
  },

  /** Every event is matched before any is delivered, so one faulty event means that none is delivered. */
  async fireTriggers(call) {
    const { events, trigger: only } = call.body();
    const stack = await stackOf(call);
    const all = (await call.store.open(TriggerStore).get(stack.id)).triggers;
    const triggers = all.filter(({ name }) => name === (only ?? name));
    if (only && triggers.length === 0) throw new HttpError(404, `The stack has no trigger named ${only}.`);
    const addressed = events.flatMap((data, event) => {
      try {
        return firedByHand(triggers, data, call.holder.user).map(({ trigger, firing }) => ({
          trigger,
          firing: { ...firing, coauthors: call.holder.actors },
          event,
        }));
      } catch (error) {
        if (!(error instanceof UserError) || events.length === 1) throw error;
        throw new HttpError(400, `Event ${event + 1} of ${events.length}: ${error.message}`);
      }
    });
    const isNew = await enqueueFirings(call.store, stack.id, addressed, Date.now());
    return {
      deliveries: addressed.map(({ event, trigger }, at) => ({
        event,
        trigger: trigger.name,
        status: isNew[at] ? 'delivered' : 'duplicate',
      })),
    };
  },

  async receiveWebhook({ store, event }) {
    if (!isSigned(event.headers))
      throw new HttpError(401, 'Sign the webhook, in the header webhook-signature or X-Hub-Signature-256.');
    const { stackId, name } = readPath(event, HookPathSchema);
    const { triggers } = await store.open(TriggerStore).get(stackId);
    const trigger = triggers.find((each) => each.name === name);
    const stack = trigger && (await store.stacks.get(stackId));
    if (!trigger?.secret || !stack || stack.removed) throw new HttpError(404, 'There is no such webhook.');
    const body = bodyBytes(event);
    const proof = proofOf((await stackCipher(store, stack)).decryptText(trigger.secret), event.headers, body);
    if ('refusal' in proof) throw new HttpError(401, proof.refusal);
    const document = parseWebhookBody(body);
    // GitHub sends a ping when the webhook is set up, and that must not start a run.
    const isPing = event.headers['x-github-event'] === 'ping';
    const firing = isPing ? undefined : webhookFiring(trigger, proof.id, proof.label, document);
    if (!firing) return { status: 'ignored' };
    const [isNew] = await enqueueFirings(store, stackId, [{ trigger, firing }], Date.now());
    return isNew ? new Reply(202, { status: 'accepted' }) : { status: 'duplicate' };
  },
};

async function list(call: Call): Promise<TriggerList> {
  return listTriggers(storeAndAmbient(call), await stackOf(call), originOf(call.event));
}
