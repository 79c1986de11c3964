// The bodies of SQS messages.
import { z } from 'zod';
import { UserError } from './diagnostics.ts';
import { FormatVersion, parseVersioned } from './formats.ts';
import { RunIdSchema } from './names.ts';
import { TicketAddressSchema } from './steps.ts';

export const WakeMessageSchema = z.object({
  v: FormatVersion,
  kind: z.literal('wake'),
  runId: RunIdSchema,
  /**
   * A coordinator that goes idle sends itself a delayed message with this field, which holds the heartbeats that it
   * last saw. SQS never delivers early, so a worker whose count is unchanged has been silent for the whole delay,
   * whatever any clock says.
   */
  timer: z
    .object({ id: z.string(), beats: z.array(z.object({ pool: z.string(), ticket: z.int(), beat: z.int() })) })
    .optional(),
});
export type WakeMessage = z.infer<typeof WakeMessageSchema>;

export const TicketMessageSchema = TicketAddressSchema.extend({
  v: FormatVersion,
  kind: z.literal('ticket'),
  /** The run's key for this pool, wrapped by KMS. */
  wrappedKey: z.base64(),
  /** The sealed payload. It is absent if the payload is in S3. */
  payload: z.base64().optional(),
  resent: z.boolean().optional(),
});
export type TicketMessage = z.infer<typeof TicketMessageSchema>;

export const MessageSchema = z.discriminatedUnion('kind', [WakeMessageSchema, TicketMessageSchema]);

export function parseMessage<T>(schema: z.ZodType<T>, body: string): T {
  let data: unknown;
  try {
    data = JSON.parse(body);
  } catch {
    throw new UserError('The queue message is not JSON');
  }
  return parseVersioned(schema, 'queue message', data);
}
