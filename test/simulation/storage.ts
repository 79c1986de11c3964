// What DynamoDB, S3 and KMS hold. Every operation here is instant: ports.ts adds the time and the faults.
import { DYNAMODB_ITEM_BYTES } from '../../lib/model/limits.ts';
import type { Attribute, Condition, Item, Key, Query, Update } from '../../lib/store/ports.ts';
import type { Machine } from './machine.ts';
import type { Random } from './random.ts';

function holds(condition: Condition, item: Item | undefined): boolean {
  if ('absent' in condition) return item?.[condition.absent] === undefined;
  if ('present' in condition) return item?.[condition.present] !== undefined;
  if ('equals' in condition) return item?.[condition.equals[0]] === condition.equals[1];
  if ('below' in condition) return Number(item?.[condition.below[0]]) < condition.below[1];
  if ('all' in condition) return condition.all.every((each) => holds(each, item));
  return condition.any.some((each) => holds(each, item));
}

const bytesOf = (value: Attribute) => (typeof value === 'string' || value instanceof Uint8Array ? value.length : 21);

function sizeOf(item: Item | undefined): number {
  let bytes = 0;
  for (const name in item) bytes += name.length + bytesOf(item[name]);
  return bytes;
}

export type WriteListener = (item: Item, previous: Item | undefined, writer: Machine) => void;

export class MemoryTable {
  /** How many bytes the service has written and read. */
  bytesMoved = 0;
  readonly listeners: WriteListener[] = [];
  readonly #partitions = new Map<string, Map<string, Item>>();

  get({ pk, sk }: Key): Item | undefined {
    return this.#partitions.get(pk)?.get(sk);
  }

  read<T extends Item | undefined>(item: T): T {
    this.bytesMoved += sizeOf(item);
    return item;
  }

  put(writer: Machine, item: Item, condition?: Condition): boolean {
    const previous = this.get(item);
    if (condition && !holds(condition, previous)) return false;
    const bytes = sizeOf(item);
    this.bytesMoved += bytes;
    if (bytes > DYNAMODB_ITEM_BYTES) throw new Error(`the item ${item.pk} has ${bytes} bytes`);
    this.#partitions.set(item.pk, (this.#partitions.get(item.pk) ?? new Map()).set(item.sk, item));
    for (const listener of this.listeners) listener(item, previous, writer);
    return true;
  }

  update(writer: Machine, key: Key, { set, remove = [] }: Update, condition?: Condition): Item | undefined {
    const item = { ...(this.get(key) ?? key), ...set } as Item;
    for (const name of remove) delete item[name];
    return this.put(writer, item, condition) ? item : undefined;
  }

  delete(key: Key, condition?: Condition): void {
    if (!condition || holds(condition, this.get(key))) this.#partitions.get(key.pk)?.delete(key.sk);
  }

  query({ pk, from, reverse, limit }: Query): Item[] {
    const items = [...(this.#partitions.get(pk)?.values() ?? [])].sort((a, b) => (a.sk < b.sk ? -1 : 1));
    const wanted = items.filter(({ sk }) => from === undefined || (reverse ? sk <= from : sk >= from));
    return (reverse ? wanted.reverse() : wanted).slice(0, limit);
  }
}

export class MemoryBlobs {
  bytesMoved = 0;
  readonly listeners: ((key: string, body: Uint8Array, previous: Uint8Array | undefined) => void)[] = [];
  readonly objects = new Map<string, Uint8Array>();

  read(key: string): Uint8Array | undefined {
    this.bytesMoved += this.objects.get(key)?.length ?? 0;
    return this.objects.get(key);
  }

  put(key: string, body: Uint8Array): void {
    this.bytesMoved += body.length;
    const previous = this.objects.get(key);
    this.objects.set(key, body);
    for (const listener of this.listeners) listener(key, body, previous);
  }
}

export class MemoryKeys {
  readonly #random: Random;
  readonly #keys = new Map<string, { key: Uint8Array; context: string }>();

  constructor(random: Random) {
    this.#random = random;
  }

  generate(context: Record<string, string>): { key: Uint8Array; wrapped: Uint8Array } {
    const [key, wrapped] = [this.#random.bytes(32), this.#random.bytes(9)];
    this.#keys.set(wrapped.toString('base64'), { key, context: JSON.stringify(context) });
    return { key, wrapped };
  }

  unwrap(wrappedKey: string, context: Record<string, string>): Uint8Array {
    const found = this.#keys.get(wrappedKey);
    if (found?.context !== JSON.stringify(context)) throw new Error(`no such key for ${JSON.stringify(context)}`);
    return found.key;
  }
}
