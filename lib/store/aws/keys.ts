// The Keys port on KMS.
import { DecryptCommand, GenerateDataKeyCommand, type KMSClient } from '@aws-sdk/client-kms';
import type { Keys } from '../ports.ts';

export class KmsKeys implements Keys {
  readonly #client: KMSClient;
  readonly #keyId: string;

  constructor(client: KMSClient, keyId: string) {
    this.#client = client;
    this.#keyId = keyId;
  }

  async generate(context: Record<string, string>): Promise<{ key: Uint8Array; wrapped: Uint8Array }> {
    const { Plaintext: key, CiphertextBlob: wrapped } = await this.#client.send(
      new GenerateDataKeyCommand({ KeyId: this.#keyId, KeySpec: 'AES_256', EncryptionContext: context }),
    );
    if (!key || !wrapped) throw new Error('KMS answered without a data key');
    return { key, wrapped };
  }

  async unwrap(wrapped: Uint8Array, context: Record<string, string>): Promise<Uint8Array> {
    // Naming our key stops KMS from unwrapping a data key that some other KMS key wrapped.
    const { Plaintext: key } = await this.#client.send(
      new DecryptCommand({ KeyId: this.#keyId, CiphertextBlob: wrapped, EncryptionContext: context }),
    );
    if (!key) throw new Error('KMS answered without a data key');
    return key;
  }
}
