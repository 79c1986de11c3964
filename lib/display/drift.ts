// Says which object has drifted, by what its record held when it was read.
import type { Drift } from '../model/events.ts';
import { NO_ID } from '../model/names.ts';
import { isSecret, type Value } from '../model/values.ts';
import { compareText } from './text.ts';

/** No schema says which properties tell one object from another, so this goes by the usual names, the best first. */
const IDENTIFYING = [
  /^id$/,
  /^(name|filename|path|bucket|identifier)$/,
  /^(arn|self_?link|url)$/i,
  /^(namespace|project|region|location|zone)$/,
  /(_name|Name|_path|Path)$/,
];
const MAX_PROPERTIES = 6;
const MAX_LENGTH = 2048;

const isShowable = (value: Value): boolean =>
  isSecret(value) || (typeof value === 'string' && value !== '' && value !== NO_ID && value.length <= MAX_LENGTH);

/** The id, and the properties that name the object. They were masked with the rest of the event. */
export function lastRecorded({ whole, values }: Drift): [name: string, value: Value][] {
  const rankOf = (name: string): number => IDENTIFYING.findIndex((pattern) => pattern.test(name));
  return Object.entries((whole ?? values)?.before ?? {})
    .filter(([name, value]) => rankOf(name) >= 0 && isShowable(value))
    .sort(([left], [right]) => rankOf(left) - rankOf(right) || compareText(left, right))
    .slice(0, MAX_PROPERTIES);
}
