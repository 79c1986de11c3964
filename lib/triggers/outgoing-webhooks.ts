// Adds an outgoing webhook, and calls one with a notice.
import { z } from 'zod';
import { MAX_WEBHOOKS, type Notice } from '../contract/notices.ts';
import type { AddWebhook } from '../contract/webhooks.ts';
import { stableId } from '../encoding/hashes.ts';
import { UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION } from '../model/formats.ts';
import { RunConflictError } from '../runs/submit.ts';
import { Cipher } from '../secrets/cipher.ts';
import type { Store } from '../store/store.ts';
import { type WebhookRecord, WebhookStore } from '../store/webhooks.ts';
import type { TriggerServices } from './services.ts';
import { signedHeaders } from './webhook-signatures.ts';

export const DELIVERY_TIMEOUT_MS = 10_000;
const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

const SealedSchema = z.object({ url: z.string(), secret: z.string() });

const cipherOf = async (store: Store, { id, wrappedKey }: Pick<WebhookRecord, 'id' | 'wrappedKey'>): Promise<Cipher> =>
  new Cipher(await store.unwrapKey(wrappedKey, { webhook: id }));

/** No error message quotes the URL, because the URL may be a secret. */
function originOf(text: string): string {
  const url = URL.parse(text);
  if (url?.protocol !== 'https:' && !(url?.protocol === 'http:' && LOOPBACK.includes(url.hostname)))
    throw new UserError("A webhook's URL must begin with https://", 'Plain http is allowed only to localhost.');
  if (url.username || url.password)
    throw new UserError("A webhook's URL cannot hold a user or password", 'Have the receiver check the signature.');
  return url.origin;
}

export async function addWebhook(
  store: Store,
  scope: string,
  { name, request, author, nowMs }: { name: string; request: AddWebhook; author: string; nowMs: number },
): Promise<WebhookRecord> {
  const { url, secret, types, requestId, replace = false } = request;
  const origin = originOf(url);
  const webhooks = store.open(WebhookStore);
  if ((await webhooks.list(scope)).filter((each) => each.name !== name).length >= MAX_WEBHOOKS)
    throw new UserError(`A stack or an org may have ${MAX_WEBHOOKS} webhooks`, 'Remove one with `updraft webhook rm`.');
  const id = stableId(scope, name, requestId);
  const wrappedKey = await store.newKey({ webhook: id });
  const sealed = (await cipherOf(store, { id, wrappedKey })).encryptText(JSON.stringify({ url, secret }));
  const webhook: WebhookRecord = {
    v: FORMAT_VERSION,
    id,
    name,
    origin,
    types,
    author,
    createdAtMs: nowMs,
    wrappedKey,
    sealed,
  };
  if (await webhooks.put(scope, webhook, replace)) return webhook;
  throw new RunConflictError(
    `There is already a webhook named ${name}`,
    'Give this one another name, or pass --replace.',
  );
}

/** Returns what went wrong, if anything did. Only the status of the answer is read. */
export async function callWebhook(
  { store, clock, fetch }: TriggerServices,
  webhook: WebhookRecord,
  notice: Notice,
): Promise<string | undefined> {
  const { url, secret } = SealedSchema.parse(JSON.parse((await cipherOf(store, webhook)).decryptText(webhook.sealed)));
  const body = JSON.stringify(notice);
  const signature = signedHeaders(secret, notice.id, new Date(clock.nowMs()), body);
  const headers = { ...signature, 'content-type': 'application/json', 'user-agent': 'updraft' };
  try {
    const signal = AbortSignal.timeout(DELIVERY_TIMEOUT_MS);
    const {
      ok,
      status,
      body: unread,
    } = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal });
    await unread?.cancel();
    if (ok) return undefined;
    return `It answered with status ${status}${status < 400 ? ', and redirects are not followed' : ''}`;
  } catch (error) {
    const { name, cause } = error as Error & { cause?: { code?: string } };
    if (name === 'TimeoutError') return `It did not answer within ${DELIVERY_TIMEOUT_MS / 1000} seconds`;
    return `It could not be reached${cause?.code ? ` (${cause.code})` : ''}`;
  }
}
