// Webhook signatures. An incoming webhook may use the Standard Webhooks scheme or GitHub's. Outgoing webhooks are
// signed by the Standard Webhooks scheme.
import { createHmac, timingSafeEqual } from 'node:crypto';
import { Webhook, WebhookVerificationError } from 'standardwebhooks';
import { sha256Of } from '../encoding/hashes.ts';

type Headers = Record<string, string | undefined>;

/** `id` is the same for every copy or replay of the delivery, and is covered by the signature. */
export type Proof = { id: string; label: string } | { refusal: string };

const WRONG = { refusal: 'The signature is wrong.' };

function standardProof(secret: string, headers: Headers, body: Buffer): Proof {
  try {
    new Webhook(secret).verify(body, headers as Record<string, string>, { jsonParse: false });
  } catch (error) {
    if (!(error instanceof WebhookVerificationError)) throw error;
    return /timestamp/i.test(error.message)
      ? { refusal: 'The webhook-timestamp is not within five minutes of now.' }
      : WRONG;
  }
  const id = headers['webhook-id'] ?? '';
  return { id, label: `webhook ${id.slice(0, 100)}` };
}

/**
 * GitHub signs only the body, so whoever replays a delivery can change its id. The body's hash serves as the id
 * instead.
 */
function gitHubProof(secret: string, headers: Headers, body: Buffer): Proof {
  const expected = Buffer.from(`sha256=${createHmac('sha256', secret).update(body).digest('hex')}`);
  const given = Buffer.from(headers['x-hub-signature-256'] ?? '');
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) return WRONG;
  const label = ['GitHub webhook', headers['x-github-event'], headers['x-github-delivery']].filter(Boolean).join(' ');
  return { id: sha256Of(body), label: label.slice(0, 100) };
}

export const isSigned = (headers: Headers): boolean =>
  Boolean(headers['webhook-signature'] ?? headers['x-hub-signature-256']);

export function proofOf(secret: string, headers: Headers, body: Buffer): Proof {
  return (headers['webhook-signature'] ? standardProof : gitHubProof)(secret, headers, body);
}

export function signedHeaders(secret: string, id: string, at: Date, body: string): Record<string, string> {
  return {
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(at.getTime() / 1000)),
    'webhook-signature': new Webhook(secret).sign(id, at, body),
  };
}
