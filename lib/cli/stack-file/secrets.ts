// Encrypts and decrypts the secrets in a stack file. They are under the stack's key in the service, or under a
// passphrase if the file has a salt.
import { ApiError } from '../../client/calls.ts';
import type { StackFile } from '../../languages/project/stack-file.ts';
import { ciphertextsIn } from '../../languages/project/trees.ts';
import type { Config } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import type { StackName } from '../../model/names.ts';
import { openPassphraseCipher } from '../../secrets/passphrase.ts';
import type { CliContext } from '../context.ts';
import { findPassphrase } from '../input.ts';

export interface ConfigCipher {
  encrypt(plaintext: string): Promise<string>;
  /** Returns undefined if the ciphertext is damaged, or was not made by this cipher. */
  decrypt(ciphertext: string): Promise<string | undefined>;
}

export function serviceCipher(context: CliContext, stack: StackName): ConfigCipher {
  return {
    async encrypt(text: string): Promise<string> {
      const plaintext = Buffer.from(text).toString('base64');
      const client = await context.client();
      return (await client.call('encryptSecret', { stack, body: { plaintext } })).ciphertext;
    },
    async decrypt(ciphertext: string): Promise<string | undefined> {
      try {
        const client = await context.client();
        const { plaintext } = await client.call('decryptSecret', { stack, body: { ciphertext } });
        return Buffer.from(plaintext, 'base64').toString();
      } catch (error) {
        if (error instanceof ApiError && error.status === 400) return undefined;
        throw error;
      }
    },
  };
}

/** May ask for a passphrase, so call it only when there is a secret to open or to store. */
export async function cipherOf(context: CliContext, stack: StackName, file: StackFile): Promise<ConfigCipher> {
  if (file.salt === undefined) return serviceCipher(context, stack);
  const cipher = openPassphraseCipher(await findPassphrase(context, file.name), file.salt);
  return { encrypt: async (text) => cipher.encrypt(text), decrypt: async (text) => cipher.decrypt(text) };
}

/** Decrypts the secrets in `config`, and returns a map from each ciphertext to its text. */
export async function openSecrets(
  context: CliContext,
  stack: StackName,
  file: StackFile,
  config: Config,
): Promise<Map<string, string>> {
  const opened = new Map<string, string>();
  let cipher: ConfigCipher | undefined;
  for (const [key, value] of Object.entries(config)) {
    for (const ciphertext of ciphertextsIn(value)) {
      cipher ??= await cipherOf(context, stack, file);
      const text = await cipher.decrypt(ciphertext);
      if (text === undefined) {
        throw new UserError(
          `The secret ${key} in ${file.name} cannot be decrypted`,
          'It is damaged, or was encrypted for another stack or service. Set it again with `updraft config set --secret`.',
        );
      }
      opened.set(ciphertext, text);
    }
  }
  return opened;
}
