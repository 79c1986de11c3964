// A new stack, and its key.
import { randomUUID } from 'node:crypto';
import { UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION } from '../model/formats.ts';
import { formatStackName, type StackName } from '../model/names.ts';
import type { StackSettings } from '../model/stacks.ts';
import { RESTORABLE_DAYS } from '../model/state-operations.ts';
import { Cipher } from '../secrets/cipher.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';

/** Otherwise a job that makes its stack when it finds none would deploy with no approval after a removal. */
async function inheritedSettings(store: Store, name: StackName): Promise<StackSettings> {
  const fullName = formatStackName(name);
  const removed = await store.stacks.listRemoved(fullName, Date.now() - RESTORABLE_DAYS * 24 * 60 * 60_000);
  const [last] = removed
    .filter((stack) => formatStackName(stack.name) === fullName)
    .sort((left, right) => (right.removed?.atMs ?? 0) - (left.removed?.atMs ?? 0));
  return last?.settings.approval ? { approval: last.settings.approval } : {};
}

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
    settings: await inheritedSettings(store, name),
    environment: [],
  };
  return (await store.stacks.create(stack)) ? stack : undefined;
}

export async function stackCipher(store: Store, stack: StackRecord): Promise<Cipher> {
  if (stack.erased) throw new UserError(`${formatStackName(stack.name)} has been erased`);
  return new Cipher(await store.unwrapKey(stack.wrappedKey, { stack: stack.id }));
}
