// A resource's customTimeouts, in the places where providers look for them.
import { isMap, isUnknown, mapValues, own, type ValueMap } from '../../model/values.ts';
import { absentValue, childOf, type ObjectType } from './types.ts';

type Seconds = Partial<Record<'create' | 'update' | 'delete', number>>;

/** Puts `customTimeouts` into the `timeouts` block, if the type has one. A value that the block already has wins. */
export function withTimeouts(type: ObjectType, value: ValueMap, seconds: Seconds): ValueMap {
  const block = type.fields.timeouts?.type;
  const given = childOf(value, 'timeouts');
  if (block?.kind !== 'object' || isUnknown(given)) return value;
  if (!Object.keys(block.fields).some((name) => own<number | undefined>(seconds, name))) return value;
  const timeouts = mapValues(block.fields, (field, name) => {
    const limit = own<number | undefined>(seconds, name);
    return childOf(given, name) ?? (limit ? `${limit}s` : absentValue(field));
  });
  return { ...value, timeouts };
}

const SDK_TIMEOUTS_KEY = 'e2bfb730-ecaa-11e6-8f88-34363bc7c4c0';

/**
 * The legacy SDK ignores the state's delete timeout. It reads one, in nanoseconds, from the JSON of its private data.
 */
export function withDeleteTimeout(privateBytes: Uint8Array | undefined, seconds: number): Uint8Array | undefined {
  const text = Buffer.from(privateBytes ?? []).toString();
  if (!text.startsWith(`{`) || !text.includes(`"${SDK_TIMEOUTS_KEY}":{`)) return privateBytes;
  const data: ValueMap = JSON.parse(text);
  const timeouts = data[SDK_TIMEOUTS_KEY];
  if (!isMap(timeouts)) return privateBytes;
  return Buffer.from(
    JSON.stringify({ ...data, [SDK_TIMEOUTS_KEY]: { ...timeouts, delete: Math.round(seconds * 1e9) } }),
  );
}
