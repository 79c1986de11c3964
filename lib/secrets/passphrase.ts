// Pulumi's passphrase encryption, so that updraft can open Pulumi's stack files and states, and Pulumi can open ours.
import { createCipheriv, createDecipheriv, pbkdf2Sync, randomBytes } from 'node:crypto';
import { UserError } from '../model/diagnostics.ts';

const ROUNDS = 1_000_000;
const KEY_BYTES = 32;
const SALT_BYTES = 8;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** An `encryptionsalt` ends with this text, encrypted. That lets us tell a wrong passphrase from a damaged value. */
const CHECK_TEXT = 'pulumi';

const VALUE = /^v1:([A-Za-z0-9+/]{16}):([A-Za-z0-9+/]{22,}={0,2})$/;
const SALT = /^v1:([A-Za-z0-9+/]+={0,2}):(.*)$/;

export const isPassphraseCiphertext = (text: string): boolean => VALUE.test(text);

export interface PassphraseCipher {
  /** Returns `v1:NONCE:DATA`. */
  encrypt(plaintext: string): string;
  /** Returns undefined if the value is damaged or was encrypted with another key. */
  decrypt(ciphertext: string): string | undefined;
}

/** Deriving the key is slow by design, so make one cipher for each salt and keep it. */
function deriveCipher(passphrase: string, salt: Uint8Array): PassphraseCipher {
  const key = pbkdf2Sync(passphrase, salt, ROUNDS, KEY_BYTES, 'sha256');
  return {
    encrypt(plaintext: string): string {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv('aes-256-gcm', key, nonce);
      const data = Buffer.concat([cipher.update(plaintext, 'utf8'), cipher.final(), cipher.getAuthTag()]);
      return `v1:${nonce.toString('base64')}:${data.toString('base64')}`;
    },
    decrypt(ciphertext: string): string | undefined {
      const [, nonce, encoded] = VALUE.exec(ciphertext) ?? [];
      if (nonce === undefined || encoded === undefined) return undefined;
      const data = Buffer.from(encoded, 'base64');
      const decipher = createDecipheriv('aes-256-gcm', key, Buffer.from(nonce, 'base64'), { authTagLength: TAG_BYTES });
      decipher.setAuthTag(data.subarray(-TAG_BYTES));
      try {
        return Buffer.concat([decipher.update(data.subarray(0, -TAG_BYTES)), decipher.final()]).toString('utf8');
      } catch {
        return undefined;
      }
    },
  };
}

/** A fresh `encryptionsalt`, as a stack file or a state's `passphrase` provider holds it. */
export function newPassphraseSalt(passphrase: string): string {
  const salt = randomBytes(SALT_BYTES);
  return `v1:${salt.toString('base64')}:${deriveCipher(passphrase, salt).encrypt(CHECK_TEXT)}`;
}

/** Throws a UserError if the salt is malformed or the passphrase is not the one that made it. */
export function openPassphraseCipher(passphrase: string, encryptionSalt: string): PassphraseCipher {
  const [, salt, check] = SALT.exec(encryptionSalt) ?? [];
  if (salt === undefined || check === undefined || !VALUE.test(check)) {
    throw new UserError(
      'The encryption salt is damaged',
      'It should read v1:SALT:v1:NONCE:DATA. Restore it from version control.',
    );
  }
  const cipher = deriveCipher(passphrase, Buffer.from(salt, 'base64'));
  if (cipher.decrypt(check) !== CHECK_TEXT) {
    throw new UserError(
      'The passphrase is incorrect',
      'Set PULUMI_CONFIG_PASSPHRASE or PULUMI_CONFIG_PASSPHRASE_FILE to the one that encrypted these secrets.',
    );
  }
  return cipher;
}
