// Encrypts and decrypts with a stack's key, and records in the audit log each time that a secret leaves the service.
import type { LargeSecretAnswer, secretRoutes } from '../../contract/secrets.ts';
import { MAX_SECRET_BYTES, MAX_STATE_SECRET_BYTES } from '../../model/limits.ts';
import { Cipher, OVERHEAD_BYTES } from '../../secrets/cipher.ts';
import { stackCipher } from '../../stacks/stack.ts';
import type { StackRecord } from '../../store/stacks.ts';
import { type Answers, type BodyOf, type Call, type ParsedCall, stackOf } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit, demand } from '../guard.ts';

const REVEAL = 'secret.reveal';
const BURST_MS = 60_000;
const MAX_BURSTS = 1000;

export const secretAnswers: Answers<typeof secretRoutes> = {
  async encryptSecret(call) {
    const { plaintext } = call.body();
    return { ciphertext: encrypt(await cipherOf(call), plaintext) };
  },

  async encryptSecrets(call) {
    const { plaintexts } = call.body();
    const cipher = await cipherOf(call);
    return { ciphertexts: plaintexts.map((each) => encrypt(cipher, each)) };
  },

  async decryptSecret(call) {
    const { ciphertext } = call.body();
    const stack = await stackOf(call);
    const plaintext = decrypt(await stackCipher(call.store, stack), ciphertext);
    await recordSingleReveal(call, stack);
    return { plaintext };
  },

  async decryptSecrets(call) {
    const { ciphertexts } = call.body();
    const stack = await stackOf(call);
    // The pulumi CLI sends an empty batch whenever it reads a stack that has no secrets, so that must need no right.
    if (ciphertexts.length === 0) return { plaintexts: {} };
    demand(call, 'secrets', stack.name);
    const cipher = await stackCipher(call.store, stack);
    const plaintexts = Object.fromEntries(ciphertexts.map((each) => [each, decrypt(cipher, each)]));
    const detail = ciphertexts.length === 1 ? '1 secret' : `${ciphertexts.length} secrets`;
    await audit(call, { action: REVEAL, stack: stack.name, detail });
    return { plaintexts };
  },

  pulumiLogDecryption: recordShown,
  pulumiLogBatchDecryption: recordShown,
  encryptLargeSecret: (call) => changeKey(call, 'encrypt'),
  decryptLargeSecret: (call) => changeKey(call, 'decrypt'),
};

const cipherOf = async (call: Call): Promise<Cipher> => stackCipher(call.store, await stackOf(call));

function encrypt(cipher: Cipher, plaintext: string): string {
  const bytes = Buffer.from(plaintext, 'base64');
  if (bytes.length > MAX_SECRET_BYTES) throw new HttpError(413, `A secret may hold at most ${MAX_SECRET_BYTES} bytes.`);
  return cipher.encrypt(bytes).toString('base64');
}

const decrypt = (cipher: Cipher, ciphertext: string): string =>
  cipher.decrypt(Buffer.from(ciphertext, 'base64')).toString('base64');

/** For each token and stack, the time until which the last entry in the audit log covers further calls. */
const recordedUntilMs = new Map<string, number>();

/** The pulumi CLI makes a call for each secret, several times in a run, so one entry covers a minute of its calls. */
async function recordSingleReveal(call: Call, stack: StackRecord): Promise<void> {
  const entry = { action: REVEAL, stack: stack.name };
  if (!call.event.headers['user-agent']?.startsWith('pulumi-cli/'))
    return audit(call, { ...entry, detail: '1 secret' });
  const [burst, nowMs] = [`${call.holder.id} ${stack.id}`, Date.now()];
  if ((recordedUntilMs.get(burst) ?? 0) > nowMs) return;
  await audit(call, { ...entry, detail: '1 secret or more in this minute, to the pulumi CLI' });
  if (recordedUntilMs.size >= MAX_BURSTS) recordedUntilMs.clear();
  recordedUntilMs.set(burst, nowMs + BURST_MS);
}

/** The pulumi CLI reports the secrets that it has shown, even those under a passphrase, which the service never sees. */
async function recordShown(call: ParsedCall<BodyOf<typeof secretRoutes.pulumiLogDecryption>>): Promise<undefined> {
  const { secretName, commandName } = call.body();
  const stack = await stackOf(call);
  await audit(call, { action: 'secret.show', stack: stack.name, detail: secretName ?? commandName });
}

/**
 * A secret that is too large for a request goes through the bucket in both directions, and must never lie there in
 * clear. So it travels one way under the stack's key, and the other way under a key that the client makes for the
 * occasion and that the service never stores.
 */
async function changeKey(
  call: ParsedCall<BodyOf<typeof secretRoutes.encryptLargeSecret>>,
  direction: 'encrypt' | 'decrypt',
): Promise<LargeSecretAnswer> {
  const [{ key, ...content }, { checkpoints }] = [call.body(), call.store];
  if (content.bytes > MAX_STATE_SECRET_BYTES + OVERHEAD_BYTES)
    throw new HttpError(413, `A secret in a state may hold at most ${MAX_STATE_SECRET_BYTES} bytes.`);
  const stack = await stackOf(call);
  const put = await checkpoints.uploadUrl(stack.id, content);
  if (put) return { present: false, put };
  const [ofStack, ofClient] = [await stackCipher(call.store, stack), new Cipher(Buffer.from(key, 'hex'))];
  const [from, to] = direction === 'encrypt' ? [ofClient, ofStack] : [ofStack, ofClient];
  const plaintext = from.decrypt(await checkpoints.uploadedBytes(stack.id, content.sha256));
  if (direction === 'decrypt') await audit(call, { action: REVEAL, stack: stack.name, detail: '1 secret' });
  return { present: true, url: await checkpoints.downloadUrlOf(stack.id, to.encrypt(plaintext)) };
}
