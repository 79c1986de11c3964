// Every stored record and message carries its format version as `v`.
import { z } from 'zod';
import { UserError } from './diagnostics.ts';

export const FORMAT_VERSION = 1;
export const FormatVersion = z.literal(FORMAT_VERSION);

export class NewerFormatError extends UserError {}

/** Parses a stored record or a message. Data in a later release's format is refused, and never half read. */
export function parseVersioned<T>(schema: z.ZodType<T>, what: string, data: unknown, newest = FORMAT_VERSION): T {
  const version = (data as { v?: unknown } | null | undefined)?.v;
  if (typeof version === 'number' && version > newest) {
    throw new NewerFormatError(
      `The ${what} has format ${version}, and this release of updraft reads up to format ${newest}`,
      'Install the newest updraft, then upgrade the service with `updraft service install`.',
    );
  }
  const parsed = schema.safeParse(data);
  if (!parsed.success) throw new UserError(`The ${what} is malformed`, z.prettifyError(parsed.error));
  return parsed.data;
}
