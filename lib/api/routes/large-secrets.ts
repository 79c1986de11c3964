// A state's secret that is too large for a request. It goes through the bucket in both directions: one way under the
// stack's key, and the other way under a key that the client makes for the occasion and the service never stores.

import { type LargeSecretAnswer, LargeSecretAnswerSchema } from '../../contract/api.ts';
import { LargeSecretSchema } from '../../contract/transfers.ts';
import { MAX_STATE_SECRET_BYTES } from '../../model/limits.ts';
import { Cipher, OVERHEAD_BYTES } from '../../secrets/cipher.ts';
import { stackCipher } from '../../stacks/create.ts';
import { HttpError } from '../errors.ts';
import { audit } from '../guard.ts';
import { type Route, route, STACK_PATH, stackOf, type WithBody } from '../route.ts';

async function changeKey(
  call: WithBody<typeof LargeSecretSchema>,
  direction: 'encrypt' | 'decrypt',
): Promise<LargeSecretAnswer> {
  const [{ key, ...content }, { checkpoints }] = [call.body(), call.store];
  if (content.bytes > MAX_STATE_SECRET_BYTES + OVERHEAD_BYTES)
    throw new HttpError(413, `A secret in a state may hold at most ${MAX_STATE_SECRET_BYTES} bytes.`);
  const stack = await stackOf(call);
  const put = await checkpoints.uploadUrl(stack.id, content);
  if (put) return { present: false, put };
  const [ours, theirs] = [await stackCipher(call.store, stack), new Cipher(Buffer.from(key, 'hex'))];
  const [from, to] = direction === 'encrypt' ? [theirs, ours] : [ours, theirs];
  const plaintext = from.decrypt(await checkpoints.uploadedBytes(stack.id, content.sha256));
  if (direction === 'decrypt') await audit(call, { action: 'secret.reveal', stack: stack.name, detail: '1 secret' });
  return { present: true, url: await checkpoints.downloadUrlOf(stack.id, to.encrypt(plaintext)) };
}

const TWO_CALLS =
  'The first call answers with `put`, where to upload that. The same call then answers with `url`, where to download the result.';

export const largeSecretRoutes: Route[] = [
  route({
    method: 'POST',
    path: `${STACK_PATH}/large-secrets/encrypt`,
    summary: "Encrypt a state's secret that is too large for `batch-encrypt`",
    notes: `The body describes the secret encrypted under \`key\`, with AES-256-GCM: the byte 1, a nonce of 12 bytes, the data and the tag. ${TWO_CALLS}`,
    needs: 'deploy',
    unaudited: 'it changes no state, and reveals nothing',
    body: LargeSecretSchema,
    gives: LargeSecretAnswerSchema,
    answer: (call) => changeKey(call, 'encrypt'),
  }),
  route({
    method: 'POST',
    path: `${STACK_PATH}/large-secrets/decrypt`,
    summary: "Decrypt a state's secret that is too large for `batch-decrypt`",
    notes: `The body describes the bytes of its ciphertext. ${TWO_CALLS} That is encrypted under \`key\`, in the form that \`large-secrets/encrypt\` takes.`,
    needs: 'read',
    secrets: true,
    unaudited: 'It writes its own entry, before the secret leaves',
    body: LargeSecretSchema,
    gives: LargeSecretAnswerSchema,
    answer: (call) => changeKey(call, 'decrypt'),
  }),
];
