// Moving a whole state in and out.
import { z } from 'zod';
import { Sha256Schema } from '../model/names.ts';

/** POST S/imports describes a gzip checkpoint whose secrets are under the stack's key, and gives an UploadAnswer. */
export const ImportRequestSchema = z.strictObject({ sha256: Sha256Schema, bytes: z.int().min(1) });

/** POST S/large-secrets/encrypt and decrypt describe a ciphertext, and give the client's key of 32 bytes in hex. */
export const LargeSecretSchema = ImportRequestSchema.extend({ key: z.string().regex(/^[0-9a-f]{64}$/) });

/** POST S/config-secret takes the ciphertext of a state's secret, and gives the same value as config holds it. */
export const ConfigSecretSchema = z.object({
  type: z.enum(['string', 'number', 'boolean', 'array', 'object']),
  ciphertext: z.string(),
});
export type ConfigSecret = z.infer<typeof ConfigSecretSchema>;

/** GET S/export */
export const ExportAnswerSchema = z.object({
  url: z.string(),
  /** The state is too large for a run in progress to be laid over it, so this is the committed checkpoint. */
  leavesOutRun: z.string().optional(),
});
export type ExportAnswer = z.infer<typeof ExportAnswerSchema>;
