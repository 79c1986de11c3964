// AES-256-GCM under a data key. A ciphertext is a format byte, the nonce, the data and the tag.
import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { jsonInLines, parseJsonInLines } from '../encoding/json-lines.ts';
import { UserError } from '../model/diagnostics.ts';

const FORMAT = Buffer.of(1);
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const DATA_START = FORMAT.length + NONCE_BYTES;
/** How much longer a ciphertext is than its plaintext. */
export const OVERHEAD_BYTES = DATA_START + TAG_BYTES;

/** Whether base64 text has the form of this cipher's output, under any key. JSON text never has that form. */
export function mayBeOurs(ciphertext: string): boolean {
  const start = Buffer.from(ciphertext.slice(0, 64), 'base64');
  return ciphertext.startsWith('A') && start[0] === FORMAT[0] && start.length >= OVERHEAD_BYTES;
}

export class Cipher {
  readonly #key: Uint8Array;

  constructor(key: Uint8Array) {
    this.#key = key;
  }

  /** `label` binds the ciphertext to the place where it is used: it can be decrypted only with the same label. */
  encrypt(plaintext: Uint8Array, label = ''): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#key, nonce).setAAD(Buffer.from(label));
    return Buffer.concat([FORMAT, nonce, cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
  }

  decrypt(ciphertext: Uint8Array, label = ''): Buffer {
    try {
      if (ciphertext[0] !== FORMAT[0]) throw new Error('unknown format');
      const nonce = ciphertext.subarray(FORMAT.length, DATA_START);
      const decipher = createDecipheriv('aes-256-gcm', this.#key, nonce, { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(label)).setAuthTag(ciphertext.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(ciphertext.subarray(DATA_START, -TAG_BYTES)), decipher.final()]);
    } catch {
      throw new UserError(
        "A secret cannot be decrypted with this stack's key",
        'It was encrypted for another stack or service, or has been edited. Set it again.',
      );
    }
  }

  /** Encrypts text to base64, as stack files and checkpoints hold it. */
  encryptText(text: string): string {
    return this.encrypt(Buffer.from(text)).toString('base64');
  }

  decryptText(ciphertext: string): string {
    return this.decrypt(Buffer.from(ciphertext, 'base64')).toString();
  }

  /** A keyed digest. It tells equal texts from different ones, and reveals nothing else to anyone who lacks the key. */
  digest(text: string): string {
    const key = Buffer.from(hkdfSync('sha256', this.#key, '', 'digest', 32));
    return createHmac('sha256', key).update(text).digest('hex').slice(0, 32);
  }

  /** Compresses and encrypts a whole JSON document. */
  seal(document: unknown, label: string): Buffer {
    const members = Array.from(jsonInLines(document), (text) => gzipSync(text, { level: 1 }));
    return this.encrypt(Buffer.concat(members), label);
  }

  unseal(sealed: Uint8Array, label: string): unknown {
    return parseJsonInLines(gunzipSync(this.decrypt(sealed, label)));
  }
}
