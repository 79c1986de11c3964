// What is done to a stack's record without its lock: creating the stack, opening its key, and changing its tags.

import { randomUUID } from 'node:crypto';
import { UserError } from '../model/diagnostics.ts';
import { FORMAT_VERSION } from '../model/formats.ts';
import { formatStackName, type StackName } from '../model/names.ts';
import { DAY_MS } from '../model/retention.ts';
import type { StackSettings } from '../model/stacks.ts';
import { RESTORABLE_DAYS } from '../model/state-operations.ts';
import { Cipher } from '../secrets/cipher.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';

/**
 * A new stack keeps the approval rule of a recently removed stack of the same name. Without that, a CI job that creates
 * its stack when it finds none would deploy with no approval after a removal.
 */
async function inheritedSettings(store: Store, name: StackName): Promise<StackSettings> {
  const fullName = formatStackName(name);
  const removed = await store.stacks.listRemoved(fullName, Date.now() - RESTORABLE_DAYS * DAY_MS);
  const [last] = removed
    .filter((stack) => formatStackName(stack.name) === fullName)
    .sort((left, right) => (right.removed?.atMs ?? 0) - (left.removed?.atMs ?? 0));
  return last?.settings.approval ? { approval: last.settings.approval } : {};
}

/** Returns undefined if a stack of that name exists. What `furnish` adds is stored in the same write as the stack. */
export async function createStack(
  store: Store,
  name: StackName,
  id: string = randomUUID(),
  furnish = async (bare: StackRecord): Promise<StackRecord> => bare,
): Promise<StackRecord | undefined> {
  if (await store.stacks.find(name)) return undefined;
  const stack = await furnish({
    v: FORMAT_VERSION,
    id,
    name,
    revision: 0,
    version: 0,
    wrappedKey: await store.newKey({ stack: id }),
    queue: [],
    watched: [],
    settings: await inheritedSettings(store, name),
    beforeGrants: null,
    environment: [],
  });
  return (await store.stacks.create(stack)) ? stack : undefined;
}

export async function stackCipher(store: Store, stack: StackRecord): Promise<Cipher> {
  if (stack.erased) throw new UserError(`${formatStackName(stack.name)} has been erased`);
  return new Cipher(await store.unwrapKey(stack.wrappedKey, { stack: stack.id }));
}

export type Tags = Record<string, string>;

// The rules for a name and a value are the pulumi CLI's own, which it checks for every tag before an update.
const TAG_NAME = /^[\w.:-]{1,40}$/;
export const MAX_VALUE_BYTES = 256;
export const MAX_TAGS = 100;

export function checkTags(tags: Tags): void {
  const entries = Object.entries(tags);
  if (entries.length > MAX_TAGS) throw new UserError(`A stack may have at most ${MAX_TAGS} tags`);
  for (const [name, value] of entries) {
    if (!TAG_NAME.test(name)) {
      throw new UserError(
        `${JSON.stringify(name.slice(0, 100))} is not a tag name`,
        'Use 1 to 40 letters, digits, "-", "_", "." or ":".',
      );
    }
    if (Buffer.byteLength(value) > MAX_VALUE_BYTES) {
      throw new UserError(`The value of the tag ${name} is longer than the limit of ${MAX_VALUE_BYTES} bytes`);
    }
  }
}

/** `edit` is given the current tags, and is called again after a conflict, so concurrent changes are all kept. */
export function changeTags(store: Store, stackId: string, edit: (tags: Tags) => Tags): Promise<StackRecord> {
  return store.stacks.change(stackId, (stack) => {
    const tags = edit(stack.tags ?? {});
    checkTags(tags);
    return JSON.stringify(tags) === JSON.stringify(stack.tags ?? {}) ? undefined : { ...stack, tags };
  });
}

/** Replaces all of a stack's tags. */
export function setTags(store: Store, stackId: string, tags: Tags): Promise<StackRecord> {
  return changeTags(store, stackId, () => tags);
}
