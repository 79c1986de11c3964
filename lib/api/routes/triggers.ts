// A stack's triggers, the config that their events have set, and the webhooks that fire them.
import { z } from 'zod';
import { UserError } from '../../model/diagnostics.ts';
import { NameSchema } from '../../model/names.ts';
import {
  AddTriggerSchema,
  ClearHeldValuesSchema,
  type FireAnswer,
  FireAnswerSchema,
  FireRequestSchema,
  type TriggerList,
  TriggerListSchema,
} from '../../model/triggers.ts';
import { stackCipher } from '../../stacks/create.ts';
import { AutomationStore } from '../../store/automation.ts';
import type { Store } from '../../store/store.ts';
import { enqueueFirings, firedByHand, parseWebhookBody, webhookFiring } from '../../triggers/inbox.ts';
import { hookPath, listTriggers } from '../../triggers/listing.ts';
import { addTrigger, clearHeldValues, removeTrigger } from '../../triggers/manage.ts';
import { isSigned, proofOf } from '../../triggers/signatures.ts';
import { HttpError } from '../errors.ts';
import { audit } from '../guard.ts';
import { bodyBytes, originOf, readPath } from '../requests.ts';
import { type Call, Reply, type Route, route, STACK_PATH, stackOf, type WithBody } from '../route.ts';

const TriggerPathSchema = z.object({ name: NameSchema });
const HookPathSchema = z.object({ stackId: z.string().regex(/^[\w-]{1,64}$/), name: NameSchema });
const ReceiptSchema = z.object({ status: z.enum(['accepted', 'duplicate', 'ignored']) });

const serviceOf = ({ store, environment }: Call): { store: Store; ambient?: string } => ({
  store,
  ambient: environment.UPDRAFT_AMBIENT_DIGEST,
});

const list = async (call: Call): Promise<TriggerList> =>
  listTriggers(serviceOf(call), await stackOf(call), originOf(call.event));

async function add(call: WithBody<typeof AddTriggerSchema>): Promise<TriggerList> {
  const { name } = readPath(call.event, TriggerPathSchema);
  const request = call.body();
  const stack = await stackOf(call);
  await audit(call, { action: 'trigger.add', detail: `${name}: ${request.spec.action} on ${request.spec.on}` });
  const { user: author, actors: coauthors, id: tokenId } = call.holder;
  await addTrigger(serviceOf(call), { stack, name, request, author, coauthors, tokenId, nowMs: Date.now() });
  return list(call);
}

async function remove(call: Call): Promise<undefined> {
  const { name } = readPath(call.event, TriggerPathSchema);
  await audit(call, { action: 'trigger.remove', detail: name });
  await removeTrigger(call.store, await stackOf(call), name);
}

async function clear(call: WithBody<typeof ClearHeldValuesSchema>): Promise<undefined> {
  const { keys } = call.body();
  await audit(call, { action: 'trigger.clear', detail: keys?.join(', ').slice(0, 300) ?? 'all' });
  await clearHeldValues(call.store, await stackOf(call), keys);
}

/** If one event is at fault, none is delivered. */
async function fire(call: WithBody<typeof FireRequestSchema>): Promise<FireAnswer> {
  const { events, trigger: only } = call.body();
  const stack = await stackOf(call);
  const all = (await new AutomationStore(call.store.aws.table).get(stack.id)).triggers;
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
}

async function receiveHook({ store, event }: Call): Promise<Reply<z.infer<typeof ReceiptSchema>>> {
  if (!isSigned(event.headers))
    throw new HttpError(401, 'Sign the webhook, in the header webhook-signature or X-Hub-Signature-256.');
  const { stackId, name } = readPath(event, HookPathSchema);
  const trigger = (await new AutomationStore(store.aws.table).get(stackId)).triggers.find((each) => each.name === name);
  const stack = trigger && (await store.stacks.get(stackId));
  if (!trigger?.secret || !stack || stack.removed) throw new HttpError(404, 'There is no such webhook.');
  const body = bodyBytes(event);
  const proof = proofOf((await stackCipher(store, stack)).decryptText(trigger.secret), event.headers, body);
  if ('refusal' in proof) throw new HttpError(401, proof.refusal);
  const document = parseWebhookBody(body);
  // GitHub sends a ping when the webhook is set up.
  const firing =
    event.headers['x-github-event'] === 'ping' ? undefined : webhookFiring(trigger, proof.id, proof.label, document);
  if (!firing) return new Reply(200, { status: 'ignored' });
  const [isNew] = await enqueueFirings(store, stackId, [{ trigger, firing }], Date.now());
  return isNew ? new Reply(202, { status: 'accepted' }) : new Reply(200, { status: 'duplicate' });
}

export const triggerRoutes: Route[] = [
  route({
    method: 'GET',
    path: `${STACK_PATH}/triggers`,
    summary: "List a stack's triggers, held config and upstream stacks",
    needs: 'read',
    gives: TriggerListSchema,
    answer: list,
  }),
  route({
    method: 'PUT',
    path: `${STACK_PATH}/triggers/{name}`,
    summary: 'Add a trigger',
    notes: 'Safe to repeat with the same `requestId`.',
    needs: 'deploy',
    audit: 'trigger.add',
    body: AddTriggerSchema,
    gives: TriggerListSchema,
    answer: add,
  }),
  route({
    method: 'DELETE',
    path: `${STACK_PATH}/triggers/{name}`,
    summary: 'Remove a trigger',
    needs: 'deploy',
    audit: 'trigger.remove',
    answer: remove,
  }),
  route({
    method: 'POST',
    path: `${STACK_PATH}/trigger-config/clear`,
    summary: 'Remove config that events have set',
    notes: 'All of it, without `keys`.',
    needs: 'deploy',
    audit: 'trigger.clear',
    body: ClearHeldValuesSchema,
    answer: clear,
  }),
  route({
    method: 'POST',
    path: `${STACK_PATH}/trigger-events`,
    summary: 'Fire events at the triggers by hand',
    needs: 'deploy',
    audit: 'trigger.fire',
    body: FireRequestSchema,
    gives: FireAnswerSchema,
    answer: fire,
  }),
  route({
    method: 'POST',
    path: hookPath('{stackId}', '{name}'),
    summary: 'Receive a webhook',
    notes: 'It must be signed, in the header `webhook-signature` or `X-Hub-Signature-256`.',
    needs: 'nothing',
    unaudited: 'no person sends it, and the run that it starts names it as its cause',
    rawBody: 'Any JSON document',
    gives: ReceiptSchema,
    replies: { 202: 'It is new, and matches the trigger' },
    answer: receiveHook,
  }),
];
