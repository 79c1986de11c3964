// What a trigger is, and the messages of the triggers queue.
import { z } from 'zod';
import { FormatVersion } from './formats.ts';
import { mapOf } from './values.ts';

export const MAX_TRIGGERS = 20;
export const MAX_TRIGGER_SETTINGS = 10;
/** A held value is config that an event has set. This limit and the next bound what events add to a stack's records. */
export const MAX_HELD_VALUES = 50;
export const MAX_HELD_VALUE_BYTES = 1024;
export const MAX_FIRED_EVENTS = 200;

/** `drift` reports what was changed by hand, and `repair` puts it back. */
export const TriggerActionSchema = z.enum(['preview', 'drift', 'repair', 'up', 'destroy']);
export type TriggerAction = z.infer<typeof TriggerActionSchema>;
export const changesStack = (action: TriggerAction): boolean => action !== 'preview' && action !== 'drift';

const ConfigKeySchema = z.string().regex(/^[^:]{1,100}:[^:]{1,100}$/, 'expected a config key as namespace:name');

const common = { action: TriggerActionSchema, approval: z.boolean().optional() };
/** Maps a config key to the path of the event's field that sets it. */
const set = z.record(ConfigKeySchema, z.string().max(200)).optional();

export const TriggerSpecSchema = z.discriminatedUnion('on', [
  z.strictObject({ on: z.literal('upstream'), ...common }),
  z.strictObject({
    on: z.literal('event'),
    ...common,
    pattern: z.unknown(),
    bus: z
      .string()
      .regex(/^[\w./-]{1,256}$/, "expected an event bus's name")
      .optional(),
    set,
  }),
  z.strictObject({ on: z.literal('schedule'), ...common, cron: z.string().max(200), timeZone: z.string().max(64) }),
  z.strictObject({
    on: z.literal('ttl'),
    ...common,
    atMs: z.int().min(0).max(Date.UTC(9999, 0)),
    /** The stack is removed too, once it holds nothing. */
    remove: z.literal(true).optional(),
  }),
  z.strictObject({ on: z.literal('webhook'), ...common, pattern: z.unknown().optional(), set }),
]);
export type TriggerSpec = z.infer<typeof TriggerSpecSchema>;

export const SigningSecretSchema = z
  .string()
  .regex(
    /^whsec_(?=.{32,88}$)(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/,
    'expected "whsec_" and then 24 to 64 bytes in base64',
  );

/** What came of the last time that a trigger fired: a run, or the reason for none. */
export const LastFiringSchema = z.object({
  atMs: z.number(),
  run: z.string().optional(),
  problem: z.string().optional(),
});

export const BusEventSchema = z.looseObject({
  id: z.string().min(1).max(256),
  source: z.string().min(1).max(256),
  'detail-type': z.string().max(256),
  time: z.iso.datetime({ offset: true }),
  detail: z.unknown(),
});
export type BusEvent = z.infer<typeof BusEventSchema>;

/** The text of a config value, with its kind as in ConfigValue. */
export const ScalarSchema = z.object({ kind: z.enum(['string', 'plain']), text: z.string() });

/** For each config key: the value that an event set, the trigger that set it, and when the event happened. */
export const EventValuesSchema = mapOf(z.object({ value: ScalarSchema, trigger: z.string(), atMs: z.number() }));
export type EventValues = z.infer<typeof EventValuesSchema>;

/** One occasion for a trigger to act, with everything that matters taken from its event. */
export const FiringSchema = z.object({
  /** Every copy of one event has the same key, so that duplicates can be dropped. */
  key: z.string(),
  /** A description of the event, for the run's history. */
  what: z.string(),
  /** When the event happened, if it says. */
  atMs: z.number().optional(),
  /** S3's own order among the events of one object. */
  sequence: z.object({ of: z.string(), place: z.string() }).optional(),
  values: mapOf(ScalarSchema),
  /** The person who fired the trigger by hand. */
  author: z.string().optional(),
  coauthors: z.array(z.string()).optional(),
});
export type Firing = z.infer<typeof FiringSchema>;

const addressed = {
  v: FormatVersion,
  stackId: z.string().min(1),
  triggerId: z.string(),
  /** When the event first reached the service, if that was before this message was sent. */
  receivedAtMs: z.number().optional(),
};

export const TriggerMessageSchema = z.discriminatedUnion('kind', [
  // A row of the outbox is due.
  z.object({ v: FormatVersion, kind: z.literal('task'), key: z.string().min(1) }),
  // A trigger's EventBridge rule sends this.
  z.object({ ...addressed, kind: z.literal('event'), event: z.unknown() }),
  // The API sends this for a webhook whose signature it has checked, and for `updraft trigger fire`.
  z.object({ ...addressed, kind: z.literal('firing'), firing: FiringSchema }),
]);
export type TriggerMessage = z.infer<typeof TriggerMessageSchema>;
