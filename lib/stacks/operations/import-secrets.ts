// Checks the secrets of a state that is being imported. No secret may be stored in clear, or under a key that nobody
// has.

import type { ConfigSecret } from '../../contract/transfers.ts';
import { toExactJson } from '../../encoding/exact-json.ts';
import { type Deployment, foreignSecretsProvider } from '../../model/checkpoint.ts';
import { UserError } from '../../model/diagnostics.ts';
import { displayUrn } from '../../model/names.ts';
import { isBigNumber, reveal, SECRET_TAG, SIGNATURE, type Value, ValueSchema } from '../../model/values.ts';
import type { Cipher } from '../../secrets/cipher.ts';
import { decryptValue } from '../../secrets/deployments.ts';
import { isPassphraseCiphertext } from '../../secrets/passphrase.ts';
import { type StoredSecret, storedSecretsIn } from '../../secrets/stored-secrets.ts';
import type { Sliced } from '../../state/slices.ts';

const RESOURCES_PER_SLICE = 500;
const EXPORT_AGAIN =
  'Export the state with --show-secrets where it came from, and give that to `updraft stack import`.';

function faultOf(secret: StoredSecret, provider: string | undefined, cipher: Cipher): string | undefined {
  const { ciphertext } = secret;
  if (typeof ciphertext !== 'string' || Object.keys(secret).length > 2) return 'is not encrypted';
  // The service cannot open a secret that is under the user's own provider. The pulumi CLI can, so it is accepted.
  if (provider === 'passphrase' && !isPassphraseCiphertext(ciphertext)) return 'is not encrypted with a passphrase';
  if (provider) return undefined;
  try {
    // The secret is decrypted and parsed exactly as a run will do it.
    ValueSchema.parse(decryptValue(secret as Value, cipher));
    return undefined;
  } catch (error) {
    return error instanceof UserError
      ? "cannot be decrypted with this stack's key: it was encrypted for another stack or service, or is damaged"
      : 'does not hold a JSON value';
  }
}

export function* checkSecrets(deployment: Deployment, cipher: Cipher): Sliced<void> {
  const provider = foreignSecretsProvider(deployment)?.type;
  const check = (part: unknown, where: () => string): void => {
    for (const secret of storedSecretsIn(part)) {
      const fault = faultOf(secret, provider, cipher);
      if (fault)
        throw new UserError(`A secret ${where().slice(0, 1000)} ${fault}`, `Nothing was changed. ${EXPORT_AGAIN}`);
    }
  };
  for (const [index, resource] of deployment.resources.entries()) {
    check(resource, () => `of ${displayUrn(resource.urn)}`);
    if (index % RESOURCES_PER_SLICE === 0) yield;
  }
  check({ ...deployment, resources: [] }, () => "outside the state's resources");
}

function configTypeOf(value: Value): ConfigSecret['type'] {
  if (typeof value === 'number' || isBigNumber(value)) return 'number';
  if (typeof value === 'object') return Array.isArray(value) ? 'array' : 'object';
  return typeof value === 'boolean' ? 'boolean' : 'string';
}

/**
 * Converts a secret of the state into a secret of the config. A state encrypts a value's JSON, whereas config encrypts
 * its text. The service does the conversion, so that the user needs no right to read secrets.
 */
export function toConfigSecret(ciphertext: string, cipher: Cipher): ConfigSecret {
  const stored = { [SIGNATURE]: SECRET_TAG, ciphertext } as const;
  const fault = faultOf(stored, undefined, cipher);
  if (fault) throw new UserError(`That secret ${fault}`, "Give the `ciphertext` of a secret in this stack's state.");
  const value = reveal(decryptValue(stored, cipher));
  const text = typeof value === 'string' ? value : toExactJson(value);
  return { type: configTypeOf(value), ciphertext: cipher.encryptText(text) };
}
