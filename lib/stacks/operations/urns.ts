// Rewrites URNs wherever a checkpoint holds one, and changes nothing else.

import { parseExactJson, toExactJson } from '../../encoding/exact-json.ts';
import type { Deployment, Resource } from '../../model/checkpoint.ts';
import { providerUrnOf, type StackName, type Urn, urnInStack } from '../../model/names.ts';
import {
  isReference,
  isSecret,
  mapChildren,
  mapValues,
  SIGNATURE,
  type Value,
  type ValueMap,
} from '../../model/values.ts';
import type { Cipher } from '../../secrets/cipher.ts';

type Move = (urn: Urn) => Urn;

/** Fields that hold a URN or a list of them. Only Pulumi writes the last two. */
const URN_FIELDS = ['urn', 'parent', 'dependencies', 'deletedWith', 'replaceWith', 'aliases', 'viewOf'];

function moveInField(field: unknown, move: Move): unknown {
  if (Array.isArray(field)) return field.map((item) => moveInField(item, move));
  return typeof field === 'string' && field.startsWith('urn:pulumi:') ? move(field) : field;
}

/** Decrypts a secret. Returns undefined if the pulumi CLI encrypted it with a passphrase or a key of the user's own. */
function textOf({ ciphertext }: ValueMap, cipher: Cipher): string | undefined {
  try {
    return cipher.decryptText(String(ciphertext));
  } catch {
    return undefined;
  }
}

function moveInValue(value: Value, move: Move, cipher: Cipher): Value {
  if (isReference(value)) return typeof value.urn === 'string' ? { ...value, urn: move(value.urn) } : value;
  if (!isSecret(value)) return mapChildren(value, (child) => moveInValue(child, move, cipher));
  const text = textOf(value, cipher);
  // Only a value with a signature key can hold a resource reference. Inside a JSON string the quotes would be escaped,
  // so this test does not match ordinary text.
  if (!text?.includes(`"${SIGNATURE}"`)) return value;
  const moved = moveInValue(parseExactJson(text) as Value, move, cipher);
  return { ...(value as ValueMap), ciphertext: cipher.encryptText(toExactJson(moved)) };
}

function moveInResource(resource: Resource, move: Move, cipher: Cipher): Resource {
  const { provider, propertyDependencies, inputs, outputs, replacementTrigger } = resource;
  const moved = { ...resource };
  for (const field of URN_FIELDS) if (field in resource) moved[field] = moveInField(resource[field], move);
  if (provider) moved.provider = move(providerUrnOf(provider)) + provider.slice(providerUrnOf(provider).length);
  if (propertyDependencies)
    moved.propertyDependencies = mapValues(propertyDependencies, (urns) => urns?.map(move) ?? null);
  if (inputs) moved.inputs = mapValues(inputs, (value) => moveInValue(value, move, cipher));
  if (outputs) moved.outputs = mapValues(outputs, (value) => moveInValue(value, move, cipher));
  if (replacementTrigger) moved.replacementTrigger = moveInValue(replacementTrigger, move, cipher);
  return moved;
}

/** Works on the stored form of a state. A secret is encrypted again only if it may hold a reference to a resource. */
export function moveUrns(deployment: Deployment, cipher: Cipher, move: Move): Deployment {
  return {
    ...deployment,
    resources: deployment.resources.map((resource) => moveInResource(resource, move, cipher)),
    ...(deployment.movedOut && { movedOut: deployment.movedOut.map((each) => ({ ...each, urn: move(each.urn) })) }),
    pending_operations: deployment.pending_operations.map((operation) => ({
      ...operation,
      resource: moveInResource(operation.resource, move, cipher),
    })),
  };
}

/**
 * Moves a state to another stack name. A URN of some other stack, as in a stack reference's outputs, stays as it is.
 */
export function moveToStack(deployment: Deployment, cipher: Cipher, from: StackName, to: StackName): Deployment {
  return moveUrns(deployment, cipher, (urn) => urnInStack(urn, from, to));
}
