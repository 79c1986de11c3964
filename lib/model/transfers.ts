// Moving a whole state in and out.
import { z } from 'zod';
import type { Deployment } from './checkpoint.ts';
import { parseUrn, Sha256Schema, type StackName } from './names.ts';

export const StateImportSchema = z.strictObject({
  kind: z.literal('import-state'),
  /** The SHA-256 of what was sent to the URL that POST S/imports gave. */
  upload: Sha256Schema,
  /** What becomes of URNs that name another stack or project. Without this the import is refused. */
  otherUrns: z.enum(['rewrite', 'keep']).optional(),
  /** Without this, a state that leaves out a resource of the stack, or a create in doubt, is refused. */
  allowForget: z.boolean().optional(),
  /** Without this, a state that drops `protect` or `retainOnDelete`, or a protected resource, is refused. */
  allowUnprotect: z.boolean().optional(),
  /** The pulumi CLI has neither flag. Its import is judged by the version that it was exported from. */
  byPulumi: z.boolean().optional(),
});
export type StateImport = z.infer<typeof StateImportSchema>;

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

/** The stacks other than `name` that the state's resources belong to. URNs hold no org. */
export function otherStacksIn({ resources, pending_operations }: Deployment, name: StackName): StackName[] {
  const found = new Map<string, StackName>();
  for (const { urn } of [...resources, ...pending_operations.map(({ resource }) => resource)]) {
    const { project, stack } = parseUrn(urn);
    if (project !== name.project || stack !== name.stack)
      found.set(`${project}::${stack}`, { ...name, project, stack });
  }
  return [...found.values()];
}

/** How the stock pulumi CLI is told where to have a state's secrets decrypted. */
export function serviceSecretsProvider(url: string, name: StackName): NonNullable<Deployment['secrets_providers']> {
  return { type: 'service', state: { url, owner: name.org, project: name.project, stack: name.stack } };
}
