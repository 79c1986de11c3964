// Secrets as Pulumi writes them in a state. They may lie anywhere, even in fields that updraft does not know.
import { isSecret, SECRET_TAG, SIGNATURE } from '../model/values.ts';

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
