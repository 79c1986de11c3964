// A new stack, and its key.
import { randomUUID } from 'node:crypto';
import { UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION } from '../model/formats.ts';
import { formatStackName, type StackName } from '../model/names.ts';
import { Cipher } from '../secrets/cipher.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';

/** Undefined if a stack of that name exists. */
export async function createStack(
  store: Store,
  name: StackName,
  id: string = randomUUID(),
): Promise<StackRecord | undefined> {
  if (await store.stacks.find(name)) return undefined;
  const stack: StackRecord = {
    v: FORMAT_VERSION,
    id,
    name,
    revision: 0,
    version: 0,
    wrappedKey: await store.newKey({ stack: id }),
    queue: [],
    watched: [],
    settings: {},
    environment: [],
  };
  return (await store.stacks.create(stack)) ? stack : undefined;
}

export async function stackCipher(store: Store, stack: StackRecord): Promise<Cipher> {
  if (stack.erased) throw new UserError(`${formatStackName(stack.name)} has been erased`);
  return new Cipher(await store.unwrapKey(stack.wrappedKey, { stack: stack.id }));
}
