// Secrets as Pulumi writes them in a state: finding them, decrypting those under a passphrase, and turning them into
// values. They may lie anywhere in the state, even in fields that updraft does not know.

import { z } from 'zod';
import { parseExactJson } from '../encoding/exact-json.ts';
import type { Deployment } from '../model/checkpoint.ts';
import { UserError } from '../model/diagnostics.ts';
import {
  isSecret,
  mapChildren,
  mapValues,
  SECRET_TAG,
  SIGNATURE,
  secret,
  type Value,
  type ValueMap,
} from '../model/values.ts';
import { mayBeOurs } from './cipher.ts';
import { openPassphraseCipher } from './passphrase.ts';

/** Either field holds the value as JSON. */
export interface StoredSecret {
  ciphertext?: string;
  plaintext?: string;
}

export const storedSecret = (fields: StoredSecret): StoredSecret => ({ [SIGNATURE]: SECRET_TAG, ...fields }) as object;

/** Returns the secret objects themselves and not copies, so changing one changes `json`. */
export function storedSecretsIn(json: unknown): StoredSecret[] {
  const found: StoredSecret[] = [];
  const waiting = [json];
  while (waiting.length > 0) {
    const next = waiting.pop();
    if (isSecret(next)) found.push(next as StoredSecret);
    else for (const child of Object.values(next ?? {})) if (typeof child === 'object') waiting.push(child);
  }
  return found;
}

export function setCiphertext(secret: StoredSecret, ciphertext: string): void {
  secret.ciphertext = ciphertext;
  delete secret.plaintext;
}

export function setPlaintext(secret: StoredSecret, plaintext: string): void {
  secret.plaintext = plaintext;
  delete secret.ciphertext;
}

const PassphraseStateSchema = z.object({ salt: z.string() });

export type SealedSecret = StoredSecret & { ciphertext: string };

export function sealedSecretsIn(json: unknown): SealedSecret[] {
  return storedSecretsIn(json).filter((each): each is SealedSecret => typeof each.ciphertext === 'string');
}

export function openWithPassphrase(
  provider: Deployment['secrets_providers'],
  secrets: SealedSecret[],
  passphrase: string,
): void {
  const salt = PassphraseStateSchema.safeParse(provider?.state).data?.salt ?? '';
  const cipher = openPassphraseCipher(passphrase, salt);
  for (const each of secrets) {
    const plaintext = cipher.decrypt(each.ciphertext);
    if (plaintext === undefined) {
      throw new UserError(
        `The secret that begins ${JSON.stringify(each.ciphertext.slice(0, 'v1:NONCE'.length))} cannot be decrypted with the state's passphrase`,
        'It is damaged, or was copied from another state.',
      );
    }
    setPlaintext(each, plaintext);
  }
}

function toValue(stored: Value, insideSecret: boolean): Value {
  if (!isSecret(stored)) return mapChildren(stored, (child) => toValue(child, insideSecret));
  const { plaintext, ciphertext } = stored as StoredSecret;
  // Pulumi does not encrypt a secret that is nested in another secret a second time, although it may still name the
  // field `ciphertext`.
  const json = plaintext ?? (insideSecret && !mayBeOurs(ciphertext ?? '') ? ciphertext : undefined);
  return secret(json === undefined ? null : toValue(parseExactJson(json) as Value, true));
}

/**
 * Turns a record's stored properties into values. A secret that has not been decrypted becomes a secret with the value
 * null.
 */
export function toValues(properties: Record<string, unknown>): ValueMap {
  return mapValues(properties, (value) => toValue(value as Value, false));
}
