// The pulumi CLI edits a state by exporting and importing it, and loses two things on the way. It drops the fields that
// it does not know, and it rounds long numbers, because it holds every number as a double. The digits, and the fields
// that our engine acts on, are put back from the state that the import replaces.

import { isDeepStrictEqual } from 'node:util';
import { parseExactJson } from '../../encoding/exact-json.ts';
import type { Deployment, PendingOperation, Resource } from '../../model/checkpoint.ts';
import { UserError } from '../../model/diagnostics.ts';
import { optionsThatAre } from '../../model/options.ts';
import { isBigNumber, isMap, isSecret, mapValues, own, type Value, type ValueMap } from '../../model/values.ts';
import type { Cipher } from '../../secrets/cipher.ts';
import { type StoredSecret, storedSecretsIn } from '../../secrets/stored-secrets.ts';
import { stackCipher } from '../../stacks/stack.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';

const RECORD_FIELDS = [
  ...optionsThatAre('unknownToPulumi'),
  ...(['environment', 'lifecycle', 'outputTypes', 'sensitivePaths', 'undeclared', 'movedFrom'] as const),
] as const;

interface OwnFields {
  fields: Map<string, Partial<Resource> & Pick<PendingOperation, 'step' | 'providerChanged'>>;
  restoreDigits?: DigitRestorer;
  movedOut?: Deployment['movedOut'];
}

const keyOf = ({ urn, id }: Resource): string => JSON.stringify([urn, id]);

/** A damaged or oversized state gives no fields rather than an error, because an import is how it gets replaced. */
export async function ownFieldsOf(store: Store, stack: StackRecord): Promise<OwnFields> {
  const { checkpoint } = stack;
  try {
    if (!(await store.checkpoints.isSmall(checkpoint))) return { fields: new Map() };
    const { resources, pending_operations, movedOut } = await store.checkpoints.read(checkpoint);
    const records = [
      ...resources.map((resource) => ({ resource, step: undefined, providerChanged: undefined })),
      ...pending_operations,
    ];
    const fields = new Map(
      records.flatMap(({ resource, step, providerChanged }) => {
        const kept = Object.fromEntries(RECORD_FIELDS.map((name) => [name, resource[name]]));
        const fields = { ...kept, deletedWithID: resource.deletedWithID, step, providerChanged };
        return Object.values(fields).some(Boolean) ? [[keyOf(resource), fields]] : [];
      }),
    );
    const before = records.map(({ resource }) => resource);
    return { fields, movedOut, restoreDigits: await digitRestorer(before, () => stackCipher(store, stack)) };
  } catch (error) {
    if (error instanceof UserError) return { fields: new Map() };
    throw error;
  }
}

export function restoreOwnFields(deployment: Deployment, { fields, restoreDigits, movedOut }: OwnFields): void {
  const { resources, pending_operations } = deployment;
  if (movedOut) deployment.movedOut ??= movedOut;
  for (const resource of [...resources, ...pending_operations.map((operation) => operation.resource)]) {
    const kept = fields.get(keyOf(resource)) ?? {};
    restoreDigits?.(resource);
    for (const name of RECORD_FIELDS) if (kept[name]) Object.assign(resource, { [name]: resource[name] ?? kept[name] });
    if (kept.deletedWithID && resource.deletedWith) resource.deletedWithID ??= kept.deletedWithID;
  }
  for (const operation of pending_operations) {
    const { step, providerChanged } = fields.get(keyOf(operation.resource)) ?? {};
    if (providerChanged) operation.providerChanged = true;
    if (step) operation.step ??= step;
  }
}

/** Puts each long number back into a resource, wherever the resource now holds the rounded form of that number. */
type DigitRestorer = (resource: Resource) => void;

/** Finds a resource that was renamed: a rename changes the URN, but not the type or the id. */
const typeAndIdOf = ({ type, id, urn }: Resource): string => JSON.stringify([type, id ?? urn]);

async function digitRestorer(before: Resource[], openCipher: () => Promise<Cipher>): Promise<DigitRestorer> {
  const cipher = storedSecretsIn(before).length > 0 ? await openCipher() : undefined;

  /** A secret that is under a passphrase cannot be read, and counts as null. */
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
  const byId = new Map(exact.map((each) => [typeAndIdOf(each), each]));
  return (resource) => {
    const named = byUrn.get(resource.urn);
    const old = named && named.id === resource.id ? named : byId.get(typeAndIdOf(resource));
    if (old && resource.inputs) resource.inputs = restore(resource.inputs, old.inputs) as ValueMap;
    if (old && resource.outputs) resource.outputs = restore(resource.outputs, old.outputs) as ValueMap;
  };
}
