// The routes that encrypt and decrypt with a stack's key. Most are Pulumi's, which our own CLI uses too. Their schemas
// are not strict, because a newer pulumi CLI may send fields that we do not know.
import { z } from 'zod';
import { PULUMI_STACK_PATH, type RouteTable, STACK_PATH } from './route.ts';
import { ImportRequestSchema, UploadAnswerSchema } from './transfers.ts';

const MAX_BATCH = 50_000;

// The pulumi CLI is written in Go, which writes an empty slice as null.
const BytesSchema = z
  .base64()
  .nullable()
  .transform((text) => text ?? '');
const BatchSchema = z
  .array(BytesSchema)
  .max(MAX_BATCH)
  .nullable()
  .transform((list) => list ?? []);
const PlaintextSchema = z.object({ plaintext: BytesSchema });
const PlaintextsSchema = z.object({ plaintexts: BatchSchema });
const CiphertextSchema = z.object({ ciphertext: BytesSchema });
const CiphertextsSchema = z.object({ ciphertexts: BatchSchema });
const ShownSecretSchema = z.object({ secretName: z.string().optional(), commandName: z.string().optional() });

/** Describes a ciphertext that the client uploads. `key` is the client's own key of 32 bytes, in hex. */
export const LargeSecretSchema = ImportRequestSchema.extend({ key: z.string().regex(/^[0-9a-f]{64}$/) });

/** Once the upload is present, `url` says where to download the result. */
export const LargeSecretAnswerSchema = UploadAnswerSchema.extend({ url: z.string().optional() });
export type LargeSecretAnswer = z.infer<typeof LargeSecretAnswerSchema>;

const SHOW = 'secret.show';
const STORES_NOTHING = 'It stores nothing, and reveals nothing';
const RECORDS_ITSELF = 'It writes its own entry, before the secret leaves';
const TWO_CALLS =
  'The first call answers with `put`, where to upload that. The same call then answers with `url`, where to download the result.';

export const secretRoutes = {
  encryptSecret: {
    method: 'POST',
    path: `${PULUMI_STACK_PATH}/encrypt`,
    summary: "Encrypt a secret with the stack's key",
    notes: 'Bytes are in base64.',
    idempotent: true,
    needs: 'plan',
    unaudited: STORES_NOTHING,
    body: PlaintextSchema,
    answer: z.object({ ciphertext: z.base64() }),
  },
  encryptSecrets: {
    method: 'POST',
    path: `${PULUMI_STACK_PATH}/batch-encrypt`,
    summary: 'Encrypt several secrets',
    notes: 'Bytes are in base64. The answer keeps their order.',
    idempotent: true,
    needs: 'plan',
    unaudited: STORES_NOTHING,
    body: PlaintextsSchema,
    answer: z.object({ ciphertexts: z.array(z.base64()) }),
  },
  decryptSecret: {
    method: 'POST',
    path: `${PULUMI_STACK_PATH}/decrypt`,
    summary: 'Decrypt a secret',
    notes: 'Bytes are in base64.',
    idempotent: true,
    needs: 'read',
    secrets: true,
    unaudited: RECORDS_ITSELF,
    body: CiphertextSchema,
    answer: z.object({ plaintext: z.base64() }),
  },
  decryptSecrets: {
    method: 'POST',
    path: `${PULUMI_STACK_PATH}/batch-decrypt`,
    summary: 'Decrypt several secrets',
    notes:
      'Bytes are in base64. The answer is keyed by ciphertext. Unless the batch is empty, it needs the right to read secrets.',
    idempotent: true,
    needs: 'read',
    unaudited: RECORDS_ITSELF,
    body: CiphertextsSchema,
    answer: z.object({ plaintexts: z.record(z.string(), z.base64()) }),
  },
  pulumiLogDecryption: {
    method: 'POST',
    path: `${PULUMI_STACK_PATH}/decrypt/log-decryption`,
    summary: 'Record that a secret was shown',
    needs: 'read',
    audit: SHOW,
    body: ShownSecretSchema,
  },
  pulumiLogBatchDecryption: {
    method: 'POST',
    path: `${PULUMI_STACK_PATH}/decrypt/log-batch-decryption`,
    summary: 'Record that a command showed secrets',
    needs: 'read',
    audit: SHOW,
    body: ShownSecretSchema,
  },
  encryptLargeSecret: {
    method: 'POST',
    path: `${STACK_PATH}/large-secrets/encrypt`,
    summary: "Encrypt a state's secret that is too large for `batch-encrypt`",
    notes: `The body describes the secret encrypted under \`key\`, with AES-256-GCM: the byte 1, a nonce of 12 bytes, the data and the tag. ${TWO_CALLS}`,
    idempotent: true,
    needs: 'deploy',
    unaudited: 'It changes no state, and reveals nothing',
    body: LargeSecretSchema,
    answer: LargeSecretAnswerSchema,
  },
  decryptLargeSecret: {
    method: 'POST',
    path: `${STACK_PATH}/large-secrets/decrypt`,
    summary: "Decrypt a state's secret that is too large for `batch-decrypt`",
    notes: `The body describes the bytes of its ciphertext. ${TWO_CALLS} That is encrypted under \`key\`, in the form that \`large-secrets/encrypt\` takes.`,
    idempotent: true,
    needs: 'read',
    secrets: true,
    unaudited: 'It writes its own entry, before the secret leaves',
    body: LargeSecretSchema,
    answer: LargeSecretAnswerSchema,
  },
} as const satisfies RouteTable;
