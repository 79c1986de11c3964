// The pulumi CLI holds every number as a double, so a state that it edits comes back with the longer ones rounded.
import { isDeepStrictEqual } from 'node:util';
import { parseExactJson } from '../../encoding/exact-json.ts';
import type { Resource } from '../../model/checkpoint.ts';
import { isBigNumber, isMap, isSecret, mapValues, own, type Value, type ValueMap } from '../../model/values.ts';
import type { Cipher } from '../../secrets/cipher.ts';
import { type StoredSecret, storedSecretsIn } from '../../secrets/stored-secrets.ts';

/** Gives a resource back the digits that it had, wherever it now holds their rounding. */
export type DigitRestorer = (resource: Resource) => void;

/** A rename changes the URN, and neither of these. */
const keyOf = ({ type, id, urn }: Resource): string => JSON.stringify([type, id ?? urn]);

export async function digitRestorer(before: Resource[], openCipher: () => Promise<Cipher>): Promise<DigitRestorer> {
  const cipher = storedSecretsIn(before).length > 0 ? await openCipher() : undefined;

  /** One that is under a passphrase cannot be read, and counts as null. */
  function jsonOf({ ciphertext = '' }: StoredSecret): string {
    try {
      return cipher?.decryptText(ciphertext) ?? 'null';
    } catch {
      return 'null';
    }
  }

  function hasDigits(value: Value | undefined): boolean {
    if (isSecret(value)) return hasDigits(parseExactJson(jsonOf(value as StoredSecret)) as Value);
    return isBigNumber(value) || ((Array.isArray(value) || isMap(value)) && Object.values(value).some(hasDigits));
  }

  function restore(now: Value, old: Value | undefined): Value {
    if (isBigNumber(old)) return now === Number(old.digits) ? old : now;
    if (isSecret(now) && isSecret(old) && hasDigits(old)) {
      const [rounded, wasRounded] = [now, old].map((each) => JSON.parse(jsonOf(each as StoredSecret)));
      return isDeepStrictEqual(rounded, wasRounded) ? old : now;
    }
    if (Array.isArray(now) && Array.isArray(old)) return now.map((item, index) => restore(item, old[index]));
    return isMap(now) && isMap(old) ? mapValues(now, (item, key) => restore(item, own(old, key))) : now;
  }

  const exact = before.filter(({ inputs, outputs }) => hasDigits(inputs) || hasDigits(outputs));
  const byUrn = new Map(exact.map((each) => [each.urn, each]));
  const byId = new Map(exact.map((each) => [keyOf(each), each]));
  return (resource) => {
    const named = byUrn.get(resource.urn);
    const old = named && named.id === resource.id ? named : byId.get(keyOf(resource));
    if (old && resource.inputs) resource.inputs = restore(resource.inputs, old.inputs) as ValueMap;
    if (old && resource.outputs) resource.outputs = restore(resource.outputs, old.outputs) as ValueMap;
  };
}
