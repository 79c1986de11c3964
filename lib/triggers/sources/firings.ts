// Turns an EventBridge event into a firing, which holds only the little that a trigger needs of the event.
import { z } from 'zod';
import { NOTICE_SOURCE } from '../../contract/notices.ts';
import { stableId } from '../../encoding/hashes.ts';
import { UserError } from '../../model/diagnostics.ts';
import { parsePath } from '../../model/paths.ts';
import { type BusEvent, BusEventSchema, type Firing, MAX_HELD_VALUE_BYTES } from '../../model/triggers.ts';
import { mapValues, own } from '../../model/values.ts';
import { holdsCredential } from '../../secrets/credentials.ts';
import type { Trigger } from '../../store/triggers.ts';

const FROM_NOTICE = 'a notice from updraft';
const S3ObjectSchema = z.object({
  bucket: z.object({ name: z.string() }),
  object: z.object({ key: z.string(), sequencer: z.string().regex(/^[0-9A-Fa-f]{1,64}$/) }),
});
const NoticeCauseSchema = z.object({ data: z.object({ run: z.object({ cause: z.string() }) }) });

function scalarAt(document: unknown, path: string): Firing['values'][string] {
  const value = parsePath(path).reduce<unknown>(
    (inside, step) =>
      typeof inside === 'object' && inside ? own(inside as Record<string, unknown>, String(step)) : undefined,
    document,
  );
  if (value === undefined || value === null || value === '') throw new UserError(`The event has nothing at ${path}`);
  if (typeof value === 'object') throw new UserError(`The event has no single value at ${path}`);
  if (Buffer.byteLength(String(value)) > MAX_HELD_VALUE_BYTES)
    throw new UserError(`The event has more than ${MAX_HELD_VALUE_BYTES} bytes at ${path}`);
  if (holdsCredential(String(value)))
    throw new UserError(`The event has a credential at ${path}, and a value that a trigger sets is not secret`);
  // The last digits of such a number were lost when the JSON was parsed.
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    throw new UserError(`The event has a number at ${path} that is too big to be read exactly`);
  return { kind: typeof value === 'string' ? 'string' : 'plain', text: String(value) };
}

/**
 * Reads the config values that the trigger sets. Throws a UserError if a field is missing, because a run with only some
 * of its values would deploy the wrong thing.
 */
export function valuesFor({ spec }: Trigger, document: unknown): Firing['values'] {
  return mapValues(('set' in spec && spec.set) || {}, (path) => scalarAt(document, path));
}

export const firingKey = (trigger: Trigger, ...id: string[]): string => stableId(trigger.name, ...id);

export function parseBusEvent(data: unknown): BusEvent {
  const parsed = BusEventSchema.safeParse(data);
  if (parsed.success) return parsed.data;
  const fields = [...new Set(parsed.error.issues.flatMap(({ path }) => path.slice(0, 1)))].join(', ');
  throw new UserError(
    `It is not an EventBridge event${fields && `: it has no valid ${fields}`}`,
    'events/trigger-ecr-push.json shows one.',
  );
}

export function eventFiring(trigger: Trigger, event: BusEvent): Firing {
  const isNotice = event.source === NOTICE_SOURCE;
  if (isNotice && NoticeCauseSchema.safeParse(event.detail).data?.data.run.cause.includes(FROM_NOTICE))
    throw new UserError('The notice is of a run that a notice started, so acting on it could go on for ever');
  const s3 = event.source === 'aws.s3' ? S3ObjectSchema.safeParse(event.detail).data : undefined;
  const sequence = s3 && { of: stableId(s3.bucket.name, s3.object.key), place: s3.object.sequencer.toUpperCase() };
  const subject = s3 ? `s3://${s3.bucket.name}/${s3.object.key}` : event.id;
  return {
    // S3 may report one upload twice under two event ids, so its events are told apart by their sequence.
    key: sequence
      ? firingKey(trigger, sequence.of, sequence.place, event['detail-type'])
      : firingKey(trigger, event.id),
    what: `${isNotice ? FROM_NOTICE : event.source} ${event['detail-type']} (${subject})`.slice(0, 300),
    atMs: Date.parse(event.time),
    sequence,
    values: valuesFor(trigger, event),
  };
}
