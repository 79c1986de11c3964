// Has the service encrypt or decrypt a state's secrets with the stack's key, in batches.
import assert from 'node:assert';
import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { LargeSecretAnswer } from '../contract/secrets.ts';
import { sha256Of } from '../encoding/hashes.ts';
import { UserError } from '../model/diagnostics.ts';
import { MAX_SECRET_BYTES } from '../model/limits.ts';
import type { StackName } from '../model/names.ts';
import { own } from '../model/values.ts';
import { Cipher, OVERHEAD_BYTES } from '../secrets/cipher.ts';
import { type SealedSecret, setPlaintext } from '../secrets/stored-secrets.ts';
import type { Client } from './client.ts';

/** The size of a batch. It is well within Lambda's payload limit, even though the answer repeats each ciphertext. */
const BATCH_BYTES = 1024 * 1024;
const BATCH_COUNT = 500;
const BATCHES_AT_ONCE = 4;

export function inBatches(texts: string[]): string[][] {
  const batches: string[][] = [];
  let bytes = 0;
  for (const text of texts) {
    const last = batches.at(-1);
    bytes += text.length;
    if (last && last.length < BATCH_COUNT && bytes <= BATCH_BYTES) {
      last.push(text);
    } else {
      batches.push([text]);
      bytes = text.length;
    }
  }
  return batches;
}

/** How to encrypt, or how to decrypt. Texts are in base64. */
interface Conversion {
  batch(texts: string[]): Promise<(string | undefined)[]>;
  isLarge(text: string): boolean;
  large(text: string): Promise<string>;
}

/** Sends the texts in batches, and returns one answer for each text, in order. */
async function mapSecrets(texts: string[], conversion: Conversion): Promise<string[]> {
  const limit = pLimit(BATCHES_AT_ONCE);
  // A large text exceeds BATCH_BYTES, so it is always alone in its batch.
  const ask = async (batch: string[]): Promise<(string | undefined)[]> =>
    batch.some(conversion.isLarge) ? Promise.all(batch.map(conversion.large)) : conversion.batch(batch);
  const answers = await limit.map(inBatches(texts), ask).finally(() => limit.clearQueue());
  const complete = answers.flat().filter((answer) => answer !== undefined);
  if (complete.length !== texts.length) throw new UserError('The service did not answer for every secret');
  return complete;
}

/**
 * Encrypts or decrypts a secret that is too large for a request. It travels through the bucket, where it is never in
 * clear: it is under the stack's key, or under a key that is made for this one call.
 */
async function changeLarge(
  client: Client,
  stack: StackName,
  direction: 'encrypt' | 'decrypt',
  base64: string,
): Promise<string> {
  const key = randomBytes(32);
  const [cipher, given] = [new Cipher(key), Buffer.from(base64, 'base64')];
  const sent = direction === 'encrypt' ? cipher.encrypt(given) : given;
  const body = { sha256: sha256Of(sent), bytes: sent.length, key: key.toString('hex') };
  let url: string | undefined;
  const ask = async (): Promise<LargeSecretAnswer> => {
    const answer = await client.call(direction === 'encrypt' ? 'encryptLargeSecret' : 'decryptLargeSecret', {
      stack,
      body,
    });
    url = answer.url;
    return answer;
  };
  // Once the upload is there, the same call answers with the URL of the result.
  if (await client.uploadWhereTold('secret', sent, sent.length, ask)) await ask();
  if (url === undefined) throw new UserError('The service did not receive a large secret', 'Run the command again.');
  const received = await client.downloadBytes(url);
  return (direction === 'encrypt' ? received : cipher.decrypt(received)).toString('base64');
}

/** Encrypting does not need the right to read secrets. */
export function encryptTexts(client: Client, stack: StackName, texts: string[]): Promise<string[]> {
  const encoded = texts.map((text) => Buffer.from(text).toString('base64'));
  return mapSecrets(encoded, {
    isLarge: (plaintext) => Buffer.byteLength(plaintext, 'base64') > MAX_SECRET_BYTES,
    large: (plaintext) => changeLarge(client, stack, 'encrypt', plaintext),
    async batch(plaintexts) {
      return (await client.call('encryptSecrets', { stack, body: { plaintexts } })).ciphertexts;
    },
  });
}

/** Decrypts the secrets in place. If any cannot be decrypted, none is changed. */
export async function openWithService(client: Client, stack: StackName, secrets: SealedSecret[]): Promise<void> {
  const sealed = secrets.map(({ ciphertext }) => ciphertext);
  const opened = await mapSecrets(sealed, {
    isLarge: (ciphertext) => Buffer.byteLength(ciphertext, 'base64') > MAX_SECRET_BYTES + OVERHEAD_BYTES,
    large: (ciphertext) => changeLarge(client, stack, 'decrypt', ciphertext),
    async batch(ciphertexts) {
      const { plaintexts } = await client.call('decryptSecrets', { stack, body: { ciphertexts } });
      return ciphertexts.map((ciphertext) => own(plaintexts, ciphertext));
    },
  });
  for (const [index, each] of secrets.entries()) {
    const plaintext = opened[index];
    assert(plaintext !== undefined);
    setPlaintext(each, Buffer.from(plaintext, 'base64').toString());
  }
}
